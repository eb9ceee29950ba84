/* A B-tree, ordered by low bound. Each slot also has the highest bound below it, so a search enters only
 * nodes that hold a result or lie on the path to its own high bound. */
#include "match/intervals.h"

#include "base/memory.h"
#include "selector/value.h"

enum { WIDTH = 16 };

typedef struct {
    wn_bound low, high;
    void *below; /* In a leaf an interval, elsewhere a node. */
} slot;

/* Its slots lie field by field, as a search needs the texts only where keys are equal. */
typedef struct wn_interval_node {
    struct wn_interval_node *parent;
    uint32_t count;
    bool is_leaf;
    uint64_t low_keys[WIDTH], high_keys[WIDTH];
    void *below[WIDTH];
    const wn_node *low_texts[WIDTH], *high_texts[WIDTH];
} node;

static slot slot_at(const node *in, uint32_t at)
{
    return (slot){
        {in->low_keys[at], in->low_texts[at]}, {in->high_keys[at], in->high_texts[at]}, in->below[at]};
}

static void set_slot(node *in, uint32_t at, slot item)
{
    in->low_keys[at] = item.low.key;
    in->low_texts[at] = item.low.text;
    in->high_keys[at] = item.high.key;
    in->high_texts[at] = item.high.text;
    in->below[at] = item.below;
}

static inline int order(wn_bound a, wn_bound b)
{
    if (a.key != b.key)
        return a.key < b.key ? -1 : 1;
    if (a.text && b.text)
        return wn_text_order(wn_node_text(a.text), wn_node_text(b.text));
    /* A text lies strictly between the two ends that stand for no bound. */
    int rank = (a.text != NULL) - (b.text != NULL);
    return a.key == 0 ? rank : -rank;
}

int wn_bound_order(wn_bound a, wn_bound b)
{
    return order(a, b);
}

static uint32_t place_of(const node *holder, const void *below)
{
    uint32_t at = 0;
    while (holder->below[at] != below)
        at++;
    return at;
}

static slot summary_of(node *of)
{
    slot whole = {slot_at(of, 0).low, slot_at(of, 0).high, of};
    for (uint32_t i = 1; i < of->count; i++)
        if (order(slot_at(of, i).high, whole.high) > 0)
            whole.high = slot_at(of, i).high;
    return whole;
}

static void refresh_above(node *changed)
{
    for (; changed->parent; changed = changed->parent)
        set_slot(changed->parent, place_of(changed->parent, changed), summary_of(changed));
}

static void put(node *into, uint32_t at, slot item)
{
    for (uint32_t i = into->count++; i > at; i--)
        set_slot(into, i, slot_at(into, i - 1));
    set_slot(into, at, item);
    if (into->is_leaf)
        ((wn_interval *)item.below)->leaf = into;
    else
        ((node *)item.below)->parent = into;
}

static void move_end(node *from, uint32_t at, node *to)
{
    for (uint32_t i = at; i < from->count; i++)
        put(to, to->count, slot_at(from, i));
    from->count = at;
}

static node *new_node(bool is_leaf)
{
    node *made = wn_calloc(1, sizeof *made);
    made->is_leaf = is_leaf;
    return made;
}

static void insert(wn_intervals *tree, node *into, uint32_t at, slot item)
{
    if (into->count < WIDTH) {
        put(into, at, item);
        refresh_above(into);
        return;
    }
    /* Bounds often come in rising order, and then nothing more will go into the left part. */
    uint32_t kept = at == WIDTH ? WIDTH - 2 : WIDTH / 2;
    node *right = new_node(into->is_leaf);
    move_end(into, kept, right);
    put(at <= kept ? into : right, at <= kept ? at : at - kept, item);
    if (!into->parent) {
        tree->root = new_node(false);
        put(tree->root, 0, summary_of(into));
    }
    uint32_t place = place_of(into->parent, into);
    set_slot(into->parent, place, summary_of(into));
    insert(tree, into->parent, place + 1, summary_of(right));
}

static uint32_t count_not_above(const node *in, wn_bound bound)
{
    uint32_t count = 0;
    while (count < in->count && order(slot_at(in, count).low, bound) <= 0)
        count++;
    return count;
}

void wn_intervals_add(wn_intervals *tree, wn_interval *interval, wn_bound low, wn_bound high)
{
    if (tree->count++ == 0)
        tree->root = new_node(true);
    node *into = tree->root;
    uint32_t at = count_not_above(into, low);
    for (; !into->is_leaf; at = count_not_above(into, low))
        into = into->below[at > 0 ? at - 1 : 0];
    insert(tree, into, at, (slot){low, high, interval});
}

/* Empties the node at `at` of `parent` into the one before it, if they fit with room to spare. */
static node *merge_left(const node *parent, uint32_t at)
{
    if (at == 0 || at >= parent->count)
        return NULL;
    node *left = parent->below[at - 1];
    node *right = parent->below[at];
    if (left->count + right->count > WIDTH * 3 / 4)
        return NULL;
    move_end(right, 0, left);
    refresh_above(left);
    return right;
}

/* Removes a slot, and returns a node that has become empty, if any. */
static node *take(node *from, const void *below)
{
    uint32_t at = place_of(from, below);
    for (from->count--; at < from->count; at++)
        set_slot(from, at, slot_at(from, at + 1));
    if (from->count == 0)
        return from;
    refresh_above(from);
    if (!from->parent)
        return NULL;
    at = place_of(from->parent, from);
    node *emptied = merge_left(from->parent, at);
    return emptied ? emptied : merge_left(from->parent, at + 1);
}

void wn_intervals_remove(wn_intervals *tree, wn_interval *interval)
{
    tree->count--;
    for (node *empty = take(interval->leaf, interval), *next; empty; empty = next) {
        next = empty->parent ? take(empty->parent, empty) : (tree->root = NULL);
        free(empty);
    }
    for (node *top; (top = tree->root) && !top->is_leaf && top->count == 1; free(top)) {
        tree->root = top->below[0];
        tree->root->parent = NULL;
    }
}

typedef struct {
    wn_bound low, high;
    wn_interval_visit visit;
    void *context;
} search;

/* Given that their keys overlap. */
static bool overlaps(const node *in, uint32_t at, const search *sought)
{
    return (in->low_keys[at] < sought->high.key || order(slot_at(in, at).low, sought->high) <= 0) &&
           (in->high_keys[at] > sought->low.key || order(slot_at(in, at).high, sought->low) >= 0);
}

static bool find_in(const node *in, const search *sought)
{
    wn_prefetch(in, offsetof(node, low_texts));
    unsigned likely = 0;
    for (uint32_t at = 0; at < in->count; at++) /* With no branch that a key decides. */
        likely |= (unsigned)((in->low_keys[at] <= sought->high.key) & (in->high_keys[at] >= sought->low.key))
                  << at;
    for (; likely != 0; likely &= likely - 1) {
        uint32_t at = (uint32_t)__builtin_ctz(likely);
        if (overlaps(in, at, sought) &&
            !(in->is_leaf ? sought->visit(sought->context, in->below[at]) : find_in(in->below[at], sought)))
            return false;
    }
    return true;
}

void wn_intervals_find(const wn_intervals *tree, wn_bound low, wn_bound high, wn_interval_visit visit,
                       void *context)
{
    if (tree->root)
        find_in(tree->root, &(search){low, high, visit, context});
}

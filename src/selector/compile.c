/* compile.c: lays a checked tree out as a program. On the way it flattens nested AND and OR, gathers the
 * equalities that an OR has on one name into one list, and sorts lists. */
#include "base/buffer.h"
#include "base/memory.h"
#include "selector/id_text.h"
#include "selector/tree.h"
#include "selector/value.h"

enum { STEPS_PER_COST = 16, PATTERN_BYTES_PER_STEP = 4 };

typedef struct {
    wn_node *nodes;
    size_t count, capacity;
    uint8_t **texts; /* Of the literals that the source does not hold. */
    size_t text_count, text_capacity;
} program;

typedef struct {
    const wn_node *name, *literal;
} equality;

typedef struct {
    equality *items;
    size_t count, capacity;
} equalities;

static void emit_condition(program *out, const wn_term *term);

static size_t emit(program *out, wn_node node)
{
    out->nodes = wn_grow(out->nodes, &out->capacity, out->count + 1, sizeof node);
    out->nodes[out->count] = node;
    return out->count++;
}

static int literal_order(const void *left, const void *right)
{
    const wn_node *a = left;
    const wn_node *b = right;
    if (a->kind != b->kind)
        return a->kind - b->kind;
    if (a->kind == WN_NODE_STRING)
        return wn_text_order(wn_node_text(a), wn_node_text(b));
    if (a->kind == WN_NODE_DOUBLE)
        return (a->real > b->real) - (a->real < b->real);
    return (a->integer > b->integer) - (a->integer < b->integer);
}

/* A correlation id may read back otherwise than it was set, and a selector that names it means either form.
 * Gives the other one, if `literal` is compared with that header and has one. */
static bool find_other_form(program *out, const wn_node *name, const wn_node *literal, wn_node *other)
{
    if (name->kind != WN_NODE_NAME || literal->kind != WN_NODE_STRING ||
        !wn_bytes_is(wn_node_text(name), "JMSCorrelationID"))
        return false;
    wn_id_text id = wn_id_text_read(wn_node_text(literal));
    if (id.type == WN_ID_TEXT_PLAIN)
        return false;
    wn_buffer text = {0};
    wn_id_text_write(&id, WN_AS_CORRELATION_ID, &text);
    out->texts = wn_grow(out->texts, &out->text_capacity, out->text_count + 1, sizeof *out->texts);
    out->texts[out->text_count++] = text.data;
    *other = (wn_node){.kind = WN_NODE_STRING, .text = text.data, .len = (uint32_t)text.len};
    return !wn_bytes_equal(wn_node_text(other), wn_node_text(literal));
}

static void add_other_forms(program *out, size_t list, size_t first_literal)
{
    wn_node other;
    for (size_t i = first_literal, end = out->count; i < end; i++)
        if (find_other_form(out, &out->nodes[list + 1], &out->nodes[i], &other))
            emit(out, other);
}

/* Ends the node at `at`, whose operands have all been emitted. */
static void finish(program *out, size_t at)
{
    bool is_list = out->nodes[at].kind == WN_NODE_IN || out->nodes[at].kind == WN_NODE_ONE_OF;
    size_t first = (size_t)(wn_node_next(&out->nodes[at + 1]) - out->nodes);
    if (is_list)
        add_other_forms(out, at, first);
    wn_node *node = &out->nodes[at];
    node->below = out->count - at - 1;
    if (!is_list)
        return;
    qsort(&out->nodes[first], out->count - first, sizeof *node, literal_order);
    for (size_t i = first; i < out->count; i++) {
        node->listed |= (uint8_t)(1U << out->nodes[i].kind);
        node->lengths |= 1U << out->nodes[i].len % 32;
    }
}

/* Whether a condition is `name = literal`, either way round, or a name alone, which is `name = TRUE`. */
static bool is_equality(const wn_term *term, equality *found)
{
    static const wn_node true_literal = {.kind = WN_NODE_BOOL, .integer = 1};
    if (term->node.kind == WN_NODE_NAME) {
        *found = (equality){&term->node, &true_literal};
        return true;
    }
    if (term->node.kind != WN_NODE_COMPARE || term->node.op != WN_OP_EQUAL)
        return false;
    const wn_node *left = &term->first->node;
    const wn_node *right = &term->last->node;
    *found = left->kind == WN_NODE_NAME ? (equality){left, right} : (equality){right, left};
    return found->name->kind == WN_NODE_NAME && wn_node_is_literal(found->literal);
}

static int name_order(const void *left, const void *right)
{
    return wn_text_order(wn_node_text(((const equality *)left)->name),
                         wn_node_text(((const equality *)right)->name));
}

/* Emits one list for each run of equalities with the same name. */
static void emit_equalities(program *out, const equality *items, size_t count)
{
    for (size_t i = 0; i < count;) {
        const equality *first = &items[i];
        size_t list = emit(out, (wn_node){.kind = WN_NODE_ONE_OF});
        emit(out, *first->name);
        for (; i < count && name_order(first, &items[i]) == 0; i++)
            emit(out, *items[i].literal);
        finish(out, list);
    }
}

static void gather_equalities(const wn_term *term, equalities *found)
{
    equality item;
    if (term->node.kind == WN_NODE_OR) {
        for (const wn_term *operand = term->first; operand; operand = operand->next)
            gather_equalities(operand, found);
    } else if (is_equality(term, &item)) {
        found->items = wn_grow(found->items, &found->capacity, found->count + 1, sizeof item);
        found->items[found->count++] = item;
    }
}

/* Emits the operands of an AND or an OR, less the equalities of an OR. */
static void emit_flattened(program *out, const wn_term *junction)
{
    equality ignored;
    for (const wn_term *operand = junction->first; operand; operand = operand->next) {
        if (operand->node.kind == junction->node.kind)
            emit_flattened(out, operand);
        else if (junction->node.kind == WN_NODE_AND || !is_equality(operand, &ignored))
            emit_condition(out, operand);
    }
}

static void emit_junction(program *out, const wn_term *junction)
{
    size_t at = emit(out, junction->node);
    equalities found = {0};
    gather_equalities(junction, &found);
    if (found.count > 0) {
        qsort(found.items, found.count, sizeof *found.items, name_order);
        emit_equalities(out, found.items, found.count);
    }
    free(found.items);
    emit_flattened(out, junction);
    finish(out, at);
    wn_node *node = &out->nodes[at];
    if (wn_node_next(node + 1) == wn_node_next(node)) { /* One list is all that is left of it. */
        out->count--;
        memmove(node, node + 1, (out->count - at) * sizeof *node);
    }
}

static void emit_term(program *out, const wn_term *term)
{
    size_t at = emit(out, term->node);
    for (const wn_term *operand = term->first; operand; operand = operand->next) {
        if (term->node.kind == WN_NODE_NOT || operand->node.kind >= WN_NODE_COMPARE)
            emit_condition(out, operand);
        else
            emit_term(out, operand);
    }
    if (term->first)
        finish(out, at);
}

/* `name <> literal`, either way round, holds only if it also does for the literal's other form. */
static void emit_inequality(program *out, const wn_term *term)
{
    bool is_name_first = term->first->node.kind == WN_NODE_NAME;
    const wn_node *name = is_name_first ? &term->first->node : &term->last->node;
    wn_node other;
    if (!find_other_form(out, name, is_name_first ? &term->last->node : &term->first->node, &other)) {
        emit_term(out, term);
        return;
    }
    size_t both = emit(out, (wn_node){.kind = WN_NODE_AND});
    emit_term(out, term);
    size_t second = emit(out, term->node);
    emit(out, *name);
    emit(out, other);
    finish(out, second);
    finish(out, both);
}

static void emit_condition(program *out, const wn_term *term)
{
    equality found;
    if (term->node.kind == WN_NODE_AND || term->node.kind == WN_NODE_OR)
        emit_junction(out, term);
    else if (is_equality(term, &found))
        emit_equalities(out, &found, 1);
    else if (term->node.kind == WN_NODE_COMPARE && term->node.op == WN_OP_NOT_EQUAL)
        emit_inequality(out, term);
    else
        emit_term(out, term);
}

static uint32_t cost_of(const program *compiled)
{
    size_t steps = compiled->count;
    for (const wn_node *node = compiled->nodes; node < compiled->nodes + compiled->count; node++) {
        if (node->kind == WN_NODE_LIKE)
            steps += wn_node_next(node + 1)->len / PATTERN_BYTES_PER_STEP;
        if (node->kind != WN_NODE_IN && node->kind != WN_NODE_ONE_OF)
            continue;
        size_t literals = (size_t)(wn_node_next(node) - wn_node_next(node + 1));
        steps -= literals;
        for (; literals > 0; literals /= 2) /* A list is searched by halves. */
            steps++;
    }
    return (uint32_t)(1 + steps / STEPS_PER_COST);
}

static wn_selector *pack(const program *compiled, wn_bytes text)
{
    size_t memory = sizeof(wn_selector) + compiled->count * sizeof(wn_node) + text.len + 1;
    for (size_t i = 0; i < compiled->count; i++)
        memory += compiled->nodes[i].kind <= WN_NODE_NAME ? compiled->nodes[i].len : 0;
    wn_selector *selector = wn_malloc(memory);
    uint8_t *at = (uint8_t *)&selector->nodes[compiled->count];
    for (size_t i = 0; i < compiled->count; i++) {
        const wn_node *node = &compiled->nodes[i];
        selector->nodes[i] = *node;
        if (node->kind == WN_NODE_NAME || node->kind == WN_NODE_STRING) {
            selector->nodes[i].text = at;
            at = wn_put_bytes(at, wn_node_text(node));
        }
    }
    *wn_put_bytes(at, text) = '\0';
    selector->text = at;
    selector->text_len = (uint32_t)text.len;
    selector->references = 1;
    selector->memory = memory;
    selector->cost = cost_of(compiled);
    return selector;
}

wn_selector *wn_tree_compile(const wn_tree *tree, wn_bytes text)
{
    program compiled = {0};
    emit_condition(&compiled, tree->root);
    wn_selector *selector = pack(&compiled, text);
    free(compiled.nodes);
    for (size_t i = 0; i < compiled.text_count; i++)
        free(compiled.texts[i]);
    free(compiled.texts);
    return selector;
}

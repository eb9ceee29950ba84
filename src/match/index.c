/* Members with equal selectors share an entry, which is filed by its plan. What a search finds is only a
 * candidate, and is evaluated unless its plan is exact. */
#include "match/index.h"

#include "base/hash.h"
#include "match/filing.h"
#include "selector/shared.h"

typedef struct entry entry;

struct wn_index_member {
    void *owner;
    wn_link link; /* In a ring of the entry's members. */
    entry *entry;
    uint64_t earlier_type_misses, earlier_evaluations;
};

/* What a match touches comes last, beside the postings that lead to it. */
struct entry {
    wn_link link; /* In `filed` or `unfiled`. */
    entry *same_id;
    uint64_t type_misses;    /* Beyond those of its shape and guards, modulo 2^64. */
    wn_index_member founder; /* Has no entry once it has left. */
    wn_index_member *first;
    uint64_t evaluations;
    wn_selector *selector;
    wn_shape *shape; /* NULL if unfiled. */
    entry *next_candidate;
    uint32_t posting_count;
    bool is_exact, is_weak, is_candidate;
    wn_posting postings[];
};

struct wn_index {
    wn_filing filing;
    wn_idmap entries;
    wn_link filed, unfiled;
};

wn_index *wn_index_new(uint64_t hash_seed, wn_name_at name_at)
{
    wn_index *index = wn_calloc(1, sizeof *index);
    wn_filing_init(&index->filing, hash_seed, name_at);
    wn_list_init(&index->filed);
    wn_list_init(&index->unfiled);
    return index;
}

static uint64_t id_of(const wn_index *index, const wn_selector *selector)
{
    return wn_hash(wn_selector_identity(selector), index->filing.outermost.id);
}

static entry *new_entry(wn_index *index, wn_selector *selector, uint64_t id)
{
    wn_plan plan = wn_plan_make(selector, wn_filing_crowd, &index->filing);
    entry *made = wn_calloc(1, sizeof *made + plan.postings * sizeof(wn_posting));
    made->selector = wn_selector_ref(selector);
    made->is_exact = plan.is_exact;
    made->is_weak = plan.is_weak;
    made->posting_count = (uint32_t)plan.postings;
    if (plan.count > 0)
        made->shape = wn_filing_add(&index->filing, &plan, made->postings, made);
    free(plan.conditions);
    wn_list_append(made->shape ? &index->filed : &index->unfiled, &made->link);
    made->same_id = wn_idmap_get(&index->entries, id);
    wn_idmap_put(&index->entries, id, made);
    return made;
}

static void free_entry(wn_index *index, entry *gone)
{
    wn_idmap_unchain(&index->entries, id_of(index, gone->selector), gone, offsetof(entry, same_id));
    if (index->entries.count == 0)
        wn_idmap_free(&index->entries);
    wn_filing_remove(&index->filing, gone->postings, gone->posting_count, gone->shape);
    wn_link_remove(&gone->link);
    wn_selector_free(gone->selector);
    free(gone);
}

static uint64_t type_misses_of(const entry *shared)
{
    return shared->type_misses +
           (shared->shape ? shared->shape->misses + wn_filing_guard_misses(shared->postings) : 0);
}

uint64_t wn_index_type_misses(const wn_index_member *member)
{
    return type_misses_of(member->entry) - member->earlier_type_misses;
}

uint64_t wn_index_evaluated(const wn_index_member *member)
{
    return (member->entry->evaluations - member->earlier_evaluations) *
           wn_selector_cost(member->entry->selector);
}

bool wn_index_narrows(const wn_index_member *member)
{
    return !member->entry->is_weak;
}

size_t wn_index_memory(const wn_index_member *member)
{
    size_t in_a_map = 3 * sizeof(wn_idmap_slot);
    if (member != member->entry->first)
        return sizeof *member;
    return sizeof(entry) + in_a_map + member->entry->posting_count * (sizeof(wn_posting) + in_a_map);
}

static entry *find_entry(const wn_index *index, const wn_selector *selector, uint64_t id)
{
    entry *found = wn_idmap_get(&index->entries, id);
    while (found && !wn_selector_equal(found->selector, selector))
        found = found->same_id;
    return found;
}

wn_index_member *wn_index_add(wn_index *index, wn_selector *selector, void *owner)
{
    uint64_t id = id_of(index, selector);
    entry *shared = find_entry(index, selector, id);
    if (!shared)
        shared = new_entry(index, selector, id);
    wn_index_member *member = shared->founder.entry ? wn_malloc(sizeof *member) : &shared->founder;
    *member = (wn_index_member){.entry = shared,
                                .owner = owner,
                                .earlier_type_misses = type_misses_of(shared),
                                .earlier_evaluations = shared->evaluations};
    if (shared->first) {
        wn_list_append(&shared->first->link, &member->link);
    } else {
        wn_list_init(&member->link);
        shared->first = member;
    }
    return member;
}

static wn_index_member *member_after(const wn_index_member *member)
{
    return WN_CONTAINER(member->link.next, wn_index_member, link);
}

void *wn_index_find(const wn_index *index, const wn_selector *selector, bool (*is_sought)(const void *owner))
{
    const entry *shared = find_entry(index, selector, id_of(index, selector));
    for (const wn_index_member *member = shared ? shared->first : NULL; member;) {
        if (is_sought(member->owner))
            return member->owner;
        member = member_after(member) == shared->first ? NULL : member_after(member);
    }
    return NULL;
}

static void free_member(entry *shared, wn_index_member *member)
{
    if (member == &shared->founder)
        member->entry = NULL;
    else
        free(member);
}

void wn_index_remove(wn_index *index, wn_index_member *member)
{
    entry *shared = member->entry;
    bool is_last = wn_list_is_empty(&member->link);
    if (shared->first == member)
        shared->first = member_after(member);
    wn_link_remove(&member->link);
    free_member(shared, member);
    if (is_last)
        free_entry(index, shared);
}

void wn_index_free(wn_index *index)
{
    if (!index)
        return;
    for (wn_link *link; (link = wn_list_pop(&index->filed)) || (link = wn_list_pop(&index->unfiled));) {
        entry *gone = WN_CONTAINER(link, entry, link);
        WN_LIST_EACH (other, &gone->first->link)
            free_member(gone, WN_CONTAINER(other, wn_index_member, link));
        free_member(gone, gone->first);
        free_entry(index, gone);
    }
    free(index);
}

/* A short selector whole, and the start of the owner. */
static void expect_candidate(const void *owner)
{
    const entry *likely = owner;
    wn_prefetch(likely->selector, (size_t)3 * WN_CACHE_LINE);
    wn_prefetch(likely->first->owner, WN_CACHE_LINE + WN_CACHE_LINE / 2);
}

/* The context is the end of the list of candidates. */
static void add_candidate(void *context, void *owner)
{
    entry ***last = context;
    entry *found = owner;
    if (found->is_candidate)
        return;
    found->is_candidate = true;
    **last = found;
    *last = &found->next_candidate;
}

static void try_entry(entry *candidate, wn_lookup lookup, void *context, wn_matches *matches)
{
    if (!candidate->is_exact) {
        matches->evaluated += wn_selector_cost(candidate->selector);
        candidate->evaluations++;
        bool is_type_miss;
        if (wn_selector_evaluate_noting(candidate->selector, lookup, context, &is_type_miss) != WN_TRUE) {
            candidate->type_misses += is_type_miss;
            return;
        }
    }
    const wn_index_member *member = candidate->first;
    do {
        if (matches->count == matches->capacity)
            matches->owners =
                wn_grow(matches->owners, &matches->capacity, matches->count + 1, sizeof(void *));
        matches->owners[matches->count++] = member->owner;
    } while ((member = member_after(member)) != candidate->first);
}

void wn_index_match(wn_index *index, wn_lookup lookup, void *context, wn_matches *matches)
{
    matches->count = 0;
    entry *candidates = NULL;
    entry **last = &candidates;
    wn_filing_search(&index->filing, lookup, context,
                     &(wn_finder){expect_candidate, add_candidate, (void *)&last});
    *last = NULL;
    for (entry *candidate = candidates; candidate; candidate = candidate->next_candidate) {
        candidate->is_candidate = false;
        /* Another of its conditions holds, so the index has not ruled it out. */
        if (candidate->shape->missed_last == index->filing.searches)
            candidate->type_misses--;
        try_entry(candidate, lookup, context, matches);
    }
    WN_LIST_EACH (link, &index->unfiled)
        try_entry(WN_CONTAINER(link, entry, link), lookup, context, matches);
}

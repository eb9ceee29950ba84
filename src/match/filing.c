#include "match/filing.h"

#include "base/buffer.h"
#include "match/places.h"

/* Counting the intervals that meet a new one stops here, and then takes them all to. */
enum { MOST_COUNTED = 64 };

static void init_scope(wn_scope *scope, uint64_t id)
{
    wn_list_init(&scope->named);
    wn_list_init(&scope->probed);
    scope->id = id;
}

void wn_filing_init(wn_filing *filing, uint64_t seed, wn_name_at name_at)
{
    *filing = (wn_filing){.name_at = name_at};
    init_scope(&filing->outermost, seed);
}

static unsigned counted_type(const wn_node *literal)
{
    return literal->kind == WN_NODE_DOUBLE ? WN_INT : literal->kind;
}

static uint64_t ring_of(const wn_filed_name *field, const wn_condition *condition, size_t index)
{
    if (condition->kind != WN_IS_LISTED)
        return wn_ring_id(field->id, condition->kind, condition->prefix);
    wn_value value = wn_node_value(&condition->literals[index]);
    return wn_value_id(field->id, &value);
}

static bool count_interval(void *context, wn_interval *interval)
{
    (void)interval;
    return ++*(size_t *)context < MOST_COUNTED;
}

size_t wn_filing_crowd(void *context, const wn_plan *plan, const wn_condition *condition)
{
    const wn_filing *filing = context;
    const wn_scope *scope = &filing->outermost;
    const wn_filed_name *field;
    for (const wn_condition *guard = plan->guards; guard < plan->guards + plan->guard_count; guard++)
        if (!(field = wn_field_find(filing, scope, guard->name)) ||
            !(scope = wn_idmap_get(&filing->map, wn_scope_id(ring_of(field, guard, 0)))))
            return 0;
    if (!(field = wn_field_find(filing, scope, condition->name)))
        return 0;
    size_t crowd = 0;
    if (condition->kind == WN_IS_WITHIN) {
        const wn_intervals *tree = wn_condition_is_on_text(condition) ? &field->texts : &field->numbers;
        wn_intervals_find(tree, condition->low, condition->high, count_interval, &crowd);
        return crowd < MOST_COUNTED ? crowd : tree->count;
    }
    for (size_t i = 0; i < condition->count; i++) {
        const wn_posting *first = wn_idmap_get(&filing->map, ring_of(field, condition, i));
        crowd += first ? first->crowd : 0;
    }
    return crowd;
}

/* ---- Fields and scopes ---- */

static bool is_probed(const wn_filed_name *field)
{
    return field->marks[WN_IS_ABSENT] > 0 || wn_is_header_name((wn_bytes){field->name, field->name_len});
}

static void enlist(wn_filed_name *field)
{
    field->scope->named_count += !is_probed(field);
    wn_list_append(is_probed(field) ? &field->scope->probed : &field->scope->named, &field->link);
}

static void unlist(wn_filed_name *field)
{
    field->scope->named_count -= !is_probed(field);
    wn_link_remove(&field->link);
}

static wn_filed_name *field_named(wn_filing *filing, wn_scope *scope, wn_bytes name)
{
    wn_filed_name *field = wn_field_find(filing, scope, name);
    if (field)
        return field;
    field = wn_calloc(1, sizeof *field + name.len);
    field->id = wn_field_id(scope->id, name);
    field->scope = scope;
    field->name_len = (uint32_t)name.len;
    wn_put_bytes(field->name, name);
    wn_list_init(&field->tests);
    field->same_id = wn_idmap_get(&filing->map, field->id);
    wn_idmap_put(&filing->map, field->id, field);
    enlist(field);
    return field;
}

static wn_scope *scope_behind(wn_filing *filing, wn_scope *outer, const wn_condition *guard)
{
    wn_filed_name *field = field_named(filing, outer, guard->name);
    uint64_t id = wn_scope_id(ring_of(field, guard, 0));
    wn_scope *scope = wn_idmap_get(&filing->map, id);
    if (scope)
        return scope;
    scope = wn_calloc(1, sizeof *scope);
    init_scope(scope, id);
    scope->guard = field;
    scope->guard_type = counted_type(guard->literals);
    scope->shape =
        wn_shape_ref(&filing->shapes, filing->outermost.id, &(wn_test){&field->tests, guard->types}, 1);
    wn_idmap_put(&filing->map, id, scope);
    field->guards[scope->guard_type]++;
    field->uses++;
    return scope;
}

static void free_field(wn_filing *filing, wn_filed_name *field)
{
    wn_idmap_unchain(&filing->map, field->id, field, offsetof(wn_filed_name, same_id));
    unlist(field);
    free(field->prefixes);
    free(field);
}

static void release_field(wn_filing *filing, wn_filed_name *field)
{
    while (--field->uses == 0) {
        wn_scope *scope = field->scope;
        free_field(filing, field);
        if (!scope->guard || !wn_list_is_empty(&scope->named) || !wn_list_is_empty(&scope->probed))
            return;
        field = scope->guard;
        field->guards[scope->guard_type]--;
        wn_shape_unref(&filing->shapes, scope->shape);
        free(wn_idmap_remove(&filing->map, scope->id));
    }
}

/* ---- Postings ---- */

static void count_prefix(wn_filed_name *field, uint32_t len, int change)
{
    uint32_t at = 0;
    while (at < field->prefix_count && field->prefixes[at].len < len)
        at++;
    size_t size = sizeof *field->prefixes;
    if (at == field->prefix_count || field->prefixes[at].len != len) {
        field->prefixes = wn_realloc(field->prefixes, (field->prefix_count + 1) * size);
        memmove(&field->prefixes[at + 1], &field->prefixes[at], (field->prefix_count++ - at) * size);
        field->prefixes[at] = (wn_prefix_length){len, 0};
    }
    if ((field->prefixes[at].postings += (uint32_t)change) == 0)
        memmove(&field->prefixes[at], &field->prefixes[at + 1], (--field->prefix_count - at) * size);
}

static void count_posting(const wn_posting *posting, int change)
{
    wn_filed_name *field = posting->field;
    if (posting->literal) {
        field->values[counted_type(posting->literal)] += (uint32_t)change;
    } else if (posting->kind == WN_HAS_PREFIX) {
        count_prefix(field, posting->prefix_len, change);
    } else {
        unlist(field);
        field->marks[posting->kind] += (uint32_t)change;
        enlist(field);
    }
}

static wn_intervals *tree_of(const wn_posting *posting)
{
    return posting->is_on_text ? &posting->field->texts : &posting->field->numbers;
}

static void file_posting(wn_filing *filing, wn_posting *posting, const wn_condition *condition, size_t index)
{
    posting->field->uses++;
    if (condition->kind == WN_IS_WITHIN) {
        wn_intervals_add(tree_of(posting), &posting->interval, condition->low, condition->high);
        return;
    }
    posting->literal = condition->kind == WN_IS_LISTED ? &condition->literals[index] : NULL;
    posting->id = ring_of(posting->field, condition, index);
    wn_posting *first = wn_idmap_get(&filing->map, posting->id);
    if (first) {
        wn_list_append(&first->link, &posting->link);
    } else {
        wn_list_init(&posting->link);
        wn_idmap_put(&filing->map, posting->id, first = posting);
    }
    first->crowd++;
    count_posting(posting, 1);
}

static void unfile_posting(wn_filing *filing, wn_posting *posting)
{
    if (posting->kind == WN_IS_WITHIN) {
        wn_intervals_remove(tree_of(posting), &posting->interval);
        return;
    }
    wn_posting *first = wn_idmap_get(&filing->map, posting->id);
    if (--first->crowd == 0) {
        wn_idmap_remove(&filing->map, posting->id);
    } else if (first == posting) {
        first = WN_CONTAINER(posting->link.next, wn_posting, link);
        first->crowd = posting->crowd;
        wn_idmap_put(&filing->map, posting->id, first);
    }
    wn_link_remove(&posting->link);
    count_posting(posting, -1);
}

wn_shape *wn_filing_add(wn_filing *filing, const wn_plan *plan, wn_posting *postings, void *owner)
{
    wn_scope *scope = &filing->outermost;
    for (size_t i = 0; i < plan->guard_count; i++)
        scope = scope_behind(filing, scope, &plan->guards[i]);
    wn_test *tests = wn_calloc(plan->count, sizeof *tests);
    for (size_t i = 0; i < plan->count; i++) {
        const wn_condition *condition = &plan->conditions[i];
        wn_filed_name *field = field_named(filing, scope, condition->name);
        tests[i] = (wn_test){&field->tests, condition->types};
        for (size_t index = 0; index < condition->count; index++) {
            *postings = (wn_posting){.owner = owner,
                                     .field = field,
                                     .kind = (uint8_t)condition->kind,
                                     .prefix_len = (uint8_t)condition->prefix.len,
                                     .is_on_text = wn_condition_is_on_text(condition)};
            file_posting(filing, postings++, condition, index);
        }
    }
    wn_shape *shape = wn_shape_ref(&filing->shapes, filing->outermost.id, tests, plan->count);
    free(tests);
    return shape;
}

void wn_filing_remove(wn_filing *filing, wn_posting *postings, size_t count, wn_shape *shape)
{
    wn_shape_unref(&filing->shapes, shape);
    for (size_t i = 0; i < count; i++) {
        unfile_posting(filing, &postings[i]);
        release_field(filing, postings[i].field);
    }
    if (filing->map.count == 0)
        wn_idmap_free(&filing->map);
}

uint64_t wn_filing_guard_misses(const wn_posting *posting)
{
    uint64_t misses = 0;
    for (const wn_scope *scope = posting->field->scope; scope->guard; scope = scope->guard->scope)
        misses += scope->shape->misses;
    return misses;
}

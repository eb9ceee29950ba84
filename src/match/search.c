/* search.c: follows a message's values to the postings that they lead to. In a large index each step waits
 * for memory, so leads are gathered and then followed together, a step at a time. */
#include <math.h>

#include "match/places.h"

/* With more names than this in a scope, going through the message's own is quicker. */
enum { FEW_NAMES = 8 };

enum { MOST_LEADS = 16 };

/* A ring to look through, or one interval that has been found. */
typedef struct {
    const wn_posting *first;
    const wn_filed_name *field; /* NULL for an interval. */
    uint64_t id;
    wn_condition_kind kind;
    wn_value value; /* Only if it must be listed. */
} lead;

typedef struct {
    wn_filing *filing;
    wn_lookup lookup;
    void *message;
    const wn_finder *finder;
    size_t lead_count;
    lead leads[MOST_LEADS];
} search;

static void search_scope(search *s, const wn_scope *scope);

static bool is_equal(const wn_value *value, const wn_node *literal)
{
    wn_value listed = wn_node_value(literal);
    bool are_unlike;
    return wn_value_compare(value, WN_OP_EQUAL, &listed, &are_unlike) == WN_TRUE;
}

static void follow(const search *s, const lead *its)
{
    for (const wn_posting *posting = its->first; posting;) {
        if (!its->field || (posting->field == its->field && posting->kind == its->kind &&
                            (its->kind != WN_IS_LISTED || is_equal(&its->value, posting->literal))))
            s->finder->found(s->finder->context, posting->owner);
        posting = its->field ? WN_CONTAINER(posting->link.next, wn_posting, link) : posting;
        if (posting == its->first)
            break;
    }
}

static void prefetch_posting(const wn_posting *posting)
{
    wn_prefetch_around(posting, WN_FETCHED_BEFORE_POSTING, sizeof *posting);
}

static void follow_leads(search *s)
{
    const lead *end = s->leads + s->lead_count;
    for (lead *each = s->leads; each < end; each++)
        if (each->field && (each->first = wn_idmap_get(&s->filing->map, each->id)))
            prefetch_posting(each->first);
    for (const lead *each = s->leads; each < end; each++)
        if (each->first)
            s->finder->expect(each->first->owner);
    for (const lead *each = s->leads; each < end; each++)
        follow(s, each);
    s->lead_count = 0;
}

static lead *add_lead(search *s, const wn_filed_name *field)
{
    if (s->lead_count == MOST_LEADS)
        follow_leads(s);
    s->leads[s->lead_count].field = field;
    return &s->leads[s->lead_count++];
}

static void search_ring(search *s, const wn_filed_name *field, uint64_t id, wn_condition_kind kind,
                        const wn_value *value)
{
    wn_idmap_prefetch(&s->filing->map, id);
    lead *added = add_lead(s, field);
    added->id = id;
    added->kind = kind;
    if (value)
        added->value = *value;
}

static void search_marks(search *s, const wn_filed_name *field, wn_condition_kind kind)
{
    if (field->marks[kind] > 0)
        search_ring(s, field, wn_ring_id(field->id, kind, (wn_bytes){0}), kind, NULL);
}

static void search_values(search *s, const wn_filed_name *field, unsigned type, const wn_value *value)
{
    if (field->values[type] + field->guards[type] == 0)
        return;
    uint64_t id = wn_value_id(field->id, value);
    if (field->values[type] > 0)
        search_ring(s, field, id, WN_IS_LISTED, value);
    const wn_scope *scope = field->guards[type] > 0 ? wn_idmap_get(&s->filing->map, wn_scope_id(id)) : NULL;
    if (scope)
        search_scope(s, scope);
}

static bool visit_interval(void *context, wn_interval *interval)
{
    const wn_posting *posting = WN_CONTAINER(interval, wn_posting, interval);
    prefetch_posting(posting);
    add_lead(context, NULL)->first = posting;
    return true;
}

static void search_text(search *s, const wn_filed_name *field, const wn_value *value)
{
    wn_bytes text = value->text;
    search_values(s, field, WN_STRING, value);
    for (uint32_t i = 0; i < field->prefix_count && field->prefixes[i].len <= text.len; i++)
        search_ring(s, field,
                    wn_ring_id(field->id, WN_HAS_PREFIX, (wn_bytes){text.data, field->prefixes[i].len}),
                    WN_HAS_PREFIX, NULL);
    if (field->texts.count > 0) {
        wn_node string = {.kind = WN_NODE_STRING, .text = text.data, .len = (uint32_t)text.len};
        wn_bound point = {wn_text_key(text), &string};
        wn_intervals_find(&field->texts, point, point, visit_interval, s);
    }
}

static void search_number(search *s, const wn_filed_name *field, const wn_value *number)
{
    double real = wn_value_promoted(number);
    if (isnan(real))
        return;
    search_values(s, field, WN_INT, number);
    wn_bound point = {wn_number_key(real), NULL};
    wn_intervals_find(&field->numbers, point, point, visit_interval, s);
}

/* Untyped text is sought as a string, and as the number or boolean that it spells. */
static void search_field(search *s, wn_filed_name *field)
{
    wn_value value = s->lookup(s->message, (wn_bytes){field->name, field->name_len});
    search_marks(s, field, value.type == WN_ABSENT ? WN_IS_ABSENT : WN_IS_PRESENT);
    if (value.type == WN_ABSENT)
        return;
    unsigned unlike = 0;
    if (wn_value_is_text(&value))
        search_text(s, field, &value);
    else if (field->values[WN_STRING] + field->guards[WN_STRING] + field->prefix_count + field->texts.count >
             0)
        unlike |= 1U << WN_STRING;
    if (field->values[WN_INT] + field->guards[WN_INT] + field->numbers.count > 0) {
        wn_value number = wn_value_as_number(&value);
        if (number.type != WN_ABSENT)
            search_number(s, field, &number);
        else
            unlike |= 1U << WN_INT | 1U << WN_DOUBLE;
    }
    if (field->values[WN_BOOL] + field->guards[WN_BOOL] > 0) {
        wn_value flag = wn_value_as_bool(&value);
        if (flag.type != WN_ABSENT) {
            search_values(s, field, WN_BOOL, &flag);
        } else {
            search_marks(s, field, WN_IS_NO_BOOLEAN);
            unlike |= 1U << WN_BOOL;
        }
    }
    if (unlike != 0)
        wn_shapes_count_miss(&field->tests, unlike, s->filing->searches);
}

static void search_scope(search *s, const wn_scope *scope)
{
    WN_LIST_EACH (link, &scope->probed)
        search_field(s, WN_CONTAINER(link, wn_filed_name, link));
    if (scope->named_count <= FEW_NAMES) {
        WN_LIST_EACH (link, &scope->named)
            search_field(s, WN_CONTAINER(link, wn_filed_name, link));
        return;
    }
    wn_bytes name;
    for (size_t i = 0; s->filing->name_at(s->message, i, &name, NULL); i++) {
        wn_filed_name *field = wn_field_find(s->filing, scope, name);
        if (field && field->searched_last != s->filing->searches) { /* A message may repeat a name. */
            field->searched_last = s->filing->searches;
            search_field(s, field);
        }
    }
}

void wn_filing_search(wn_filing *filing, wn_lookup lookup, void *message, const wn_finder *finder)
{
    filing->searches++;
    search s; /* Its leads are many to zero. */
    s.filing = filing;
    s.lookup = lookup;
    s.message = message;
    s.finder = finder;
    s.lead_count = 0;
    search_scope(&s, &filing->outermost);
    follow_leads(&s);
}

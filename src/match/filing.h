/* filing.h: the places that the index files selectors in, and the search for those that a message leads to.
 *
 * A scope holds fields, one for each name. A field holds postings: by hash those for a value or a prefix, and
 * in trees those for intervals. A guard, which is one value of a field, leads to a scope of its own. A
 * place exists only while something is filed in it. A search may find too much, but only a posting for a
 * value is taken on trust, and that is compared as evaluation would compare it. */
#ifndef WN_MATCH_FILING_H
#define WN_MATCH_FILING_H

#include "match/index.h"
#include "match/plan.h"
#include "match/shape.h"

typedef struct wn_filed_name wn_filed_name;

typedef struct wn_scope {
    wn_link named;  /* Fields that matter only if the message has a property of that name. */
    wn_link probed; /* The rest: headers, and those that something waits to find absent. */
    size_t named_count;
    uint64_t id;
    wn_filed_name *guard; /* The field whose value leads here; NULL for the outermost. */
    wn_shape *shape;      /* Of that guard. */
    unsigned guard_type;
} wn_scope;

typedef struct {
    void *owner;
    wn_filed_name *field;
    union {
        wn_interval interval;
        wn_link link; /* A ring of those with one id. The map has the first. */
    };
    const wn_node *literal; /* Of a value. */
    uint64_t id;
    uint32_t crowd; /* In the first of a ring: its size. */
    uint8_t kind;   /* A wn_condition_kind. */
    uint8_t prefix_len;
    bool is_on_text;
} wn_posting;

typedef struct {
    wn_idmap map, shapes;
    wn_scope outermost;
    wn_name_at name_at;
    uint64_t searches;
} wn_filing;

void wn_filing_init(wn_filing *filing, uint64_t seed, wn_name_at name_at);

/* A wn_crowding, whose context is the filing. */
size_t wn_filing_crowd(void *context, const wn_plan *plan, const wn_condition *condition);

/* Fills and files plan->postings postings, which is at least one. Returns their shape. */
wn_shape *wn_filing_add(wn_filing *filing, const wn_plan *plan, wn_posting *postings, void *owner);
void wn_filing_remove(wn_filing *filing, wn_posting *postings, size_t count, wn_shape *shape);

/* The type misses that the guards before a posting have had. */
uint64_t wn_filing_guard_misses(const wn_posting *posting);

/* What an owner keeps this close before a posting is fetched with it. */
enum { WN_FETCHED_BEFORE_POSTING = 96 };

typedef struct {
    void (*expect)(const void *owner); /* It may soon be found, so its memory is worth fetching. */
    void (*found)(void *context, void *owner);
    void *context;
} wn_finder;

/* Finds the owner of each posting that the message leads to, perhaps more than once, and counts type misses
 * in the shapes. What the look-up gives must stay valid until it returns. */
void wn_filing_search(wn_filing *filing, wn_lookup lookup, void *message, const wn_finder *finder);

#endif

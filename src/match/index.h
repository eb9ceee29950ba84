/* index.h: many selectors against one message. The cost follows the matches, not the number of selectors.
 * It changes speed, never results: it finds exactly the selectors that evaluate to WN_TRUE. */
#ifndef WN_MATCH_INDEX_H
#define WN_MATCH_INDEX_H

#include <winnow/selector.h>

#include "base/bytes.h"

typedef struct wn_index wn_index;
typedef struct wn_index_member wn_index_member;

/* The owners that matched. Zero it once, reuse it, and free `owners` at the end. */
typedef struct {
    void **owners;
    size_t count, capacity;
    uint64_t evaluated; /* Rises by the cost of each selector that had to be evaluated. */
} wn_matches;

/* Gives the names of a message's properties, from index 0 until it returns false. The context is the
 * look-up's. Headers aside, a name that is not among them has no value, and `*value`, if it is asked for, is
 * what the look-up gives; or, if the name comes again, is overruled then. */
typedef bool (*wn_name_at)(void *context, size_t index, wn_bytes *name, wn_value *value);

static inline bool wn_is_header_name(wn_bytes name)
{
    return wn_bytes_starts_with(name, WN_LITERAL("JMS"));
}

wn_index *wn_index_new(uint64_t hash_seed, wn_name_at name_at);
void wn_index_free(wn_index *index); /* Accepts NULL. Its members are removed first. */

/* Takes a reference to `selector`. Members with equal selectors share one evaluation. */
wn_index_member *wn_index_add(wn_index *index, wn_selector *selector, void *owner);
void wn_index_remove(wn_index *index, wn_index_member *member);

/* The first owner of an equal selector that `is_sought` accepts, or NULL. */
void *wn_index_find(const wn_index *index, const wn_selector *selector, bool (*is_sought)(const void *owner));

/* How many messages the member has missed since it was added, where the test that ruled the message out met a
 * value of an unlike type. Of the operands of an AND, the index tries first the one that it is filed under.
 */
uint64_t wn_index_type_misses(const wn_index_member *member);

/* The cost of evaluating its selector since it was added. Members that share it are each charged in full. */
uint64_t wn_index_evaluated(const wn_index_member *member);

/* False if the member's selector is evaluated on every message, or on each that has some property. */
bool wn_index_narrows(const wn_index_member *member);

/* Its share of the index, roughly, without the selector. */
size_t wn_index_memory(const wn_index_member *member);

/* Replaces the contents of `matches` by the owner of each member that selects the message, once each, in an
 * order that does not depend on the seed. */
void wn_index_match(wn_index *index, wn_lookup lookup, void *context, wn_matches *matches);

#endif

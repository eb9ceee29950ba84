/* ranking.h: keeps the first rows of a list, in some order, out of however many are offered.
 * Rows are ordered by name if they are ranked by it, else by key, and then by id. */
#ifndef WN_HTTP_RANKING_H
#define WN_HTTP_RANKING_H

#include "base/buffer.h"

typedef struct {
    wn_bytes name; /* Empty unless they are ranked by name. */
    uint64_t key, id;
} wn_rank;

/* A zeroed one needs only its `limit`. */
typedef struct {
    size_t limit;
    wn_rank **rows; /* Each is the start of an allocation. */
    size_t count;
    bool has_more;
    wn_rank after;
    char *after_text;
} wn_ranking;

/* Leaves out the rows up to one that wn_rank_write() named. False if the text is no such thing. */
bool wn_ranking_start_after(wn_ranking *ranking, wn_bytes text);
void wn_rank_write(const wn_rank *rank, wn_buffer *out);

/* Whether a row of that rank would be kept, for now. If so, add it next. */
bool wn_ranking_admits(wn_ranking *ranking, const wn_rank *rank);
void wn_ranking_add_take(wn_ranking *ranking, wn_rank *row);

void wn_ranking_free(wn_ranking *ranking);

#endif

/* set_runs.h: the form of a set that has a few runs far apart, as a choosy subscription's backlog has.
 * It is one small allocation, where a Roaring bitmap is six. For set.h alone. */
#ifndef WN_BASE_SET_RUNS_H
#define WN_BASE_SET_RUNS_H

#include "base/range.h"

enum { WN_MOST_RUNS = 7 };

/* In order, with a gap between each two. The last place is for the one that is too many. */
typedef struct wn_runs {
    size_t count;
    wn_range items[WN_MOST_RUNS + 1];
} wn_runs;

/* Both need at most WN_MOST_RUNS to begin with, and a range that is not empty. */
void wn_runs_add(wn_runs *runs, wn_range range);
void wn_runs_remove(wn_runs *runs, wn_range range);

wn_range wn_runs_next_range(const wn_runs *runs, wn_range window);
uint64_t wn_runs_count_within(const wn_runs *runs, wn_range range);

#endif

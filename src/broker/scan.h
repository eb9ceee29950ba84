/* scan.h: says what selectors make of stored messages, from columns, without reading those messages.
 * Where there are no columns it has them built, once reading has cost about as much as that would. */
#ifndef WN_BROKER_SCAN_H
#define WN_BROKER_SCAN_H

#include "broker/state.h"

typedef struct {
    wn_topic *topic;
    wn_waiter *waiter; /* Is woken when a wait is over, and is put in no list. */
    wn_selector *selectors[WN_SELECTOR_SLOTS];
    const wn_set *wanted[2]; /* The messages that matter are in one of these. The second may be NULL. */
    uint64_t end;
    wn_scan_place *place;
    wn_scan **scan; /* What it keeps between calls. Scans that take turns may share it. */
} wn_scan_request;

typedef enum {
    WN_SCAN_WAITS,
    WN_SCAN_UNJUDGED,
    WN_SCAN_MISSES,
    WN_SCAN_TYPE_MISSES,
    WN_SCAN_MATCHES
} wn_scan_finding;

typedef struct {
    wn_scan_finding finding;
    wn_range offsets; /* It holds for those of them that matter. They need not end with an entry. */
} wn_scan_step;

/* The run that begins with `from`, a message that matters. The caller reads what is unjudged. */
wn_scan_step wn_scan_from(const wn_scan_request *request, uint64_t from);

/* Whether it has findings at or after `from`, or is getting them. */
bool wn_scan_is_ahead(const wn_scan *scan, uint64_t from);

void wn_scan_free(wn_scan **freed); /* Accepts a NULL scan, and leaves one. */

/* Fewer messages than this are simply read. */
static inline uint64_t wn_fewest_for_columns(const wn_topic *topic)
{
    return topic->shard->settings->column_rows / 32 + 1;
}

#endif

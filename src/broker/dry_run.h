/* dry_run.h: how many stored messages a selector would match, and what it would gain and lose against the one
 * in use. It works in slices (see slices.h), and changes nothing. */
#ifndef WN_BROKER_DRY_RUN_H
#define WN_BROKER_DRY_RUN_H

#include "broker/browse.h"

typedef struct wn_dry_run wn_dry_run;

enum { WN_SAMPLES_MAX = 100 };

typedef struct {
    wn_subject subject;
    wn_scope_kind scope;
    wn_selector *proposed, *current; /* It takes references. NULL matches everything. */
    bool has_current; /* If not, that is the subscription's assigned selector, or else its brought one. */
    size_t samples;
} wn_dry_run_request;

typedef struct {
    uint64_t count;
    wn_message_id samples[WN_SAMPLES_MAX]; /* The first. */
    size_t sample_count;
} wn_sampled;

typedef struct {
    uint64_t total, examined, read;
    uint64_t type_misses, unreadable;
    wn_sampled matched, gained, lost;
    wn_bytes current; /* Its text. */
} wn_dry_run_result;

wn_status wn_dry_run_open(const wn_dry_run_request *request, wn_dry_run **opened, wn_error *error);
void wn_dry_run_close(wn_dry_run *run); /* Accepts NULL. */

/* WN_OK once it is complete. With WN_AGAIN the slice is spent, or else the waiter, which is always the same,
 * will be woken. */
wn_status wn_dry_run_advance(wn_dry_run *run, wn_waiter *waiter);

const wn_dry_run_result *wn_dry_run_so_far(const wn_dry_run *run);

#endif

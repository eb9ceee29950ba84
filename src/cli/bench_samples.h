/* bench_samples.h: times an evenly spaced sample of a round's messages, so that the clock costs the load
 * little and memory does not grow with the run. */
#ifndef WN_CLI_BENCH_SAMPLES_H
#define WN_CLI_BENCH_SAMPLES_H

#include "cli/bench.h"

typedef struct wn_samples wn_samples;

/* `first` is the round's first message. */
wn_samples *wn_samples_new(const wn_bench_options *options, uint64_t first);
void wn_samples_free(wn_samples *samples); /* Accepts NULL. */

void wn_samples_sent(wn_samples *samples, uint64_t sequence, uint64_t due_ns); /* 0 stands for now. */
void wn_samples_delivered(wn_samples *samples, uint64_t sequence); /* Of several copies, the last counts. */
void wn_samples_confirmed(wn_samples *samples, uint64_t count);    /* The first `count` messages are. */

/* Once every message is confirmed and delivered. */
void wn_samples_summarise(wn_samples *samples, wn_bench_result *result);

#endif

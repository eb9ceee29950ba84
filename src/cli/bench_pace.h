/* bench_pace.h: a timetable for sending at a fixed rate. It never slips, so a broker that falls behind shows
 * in the latency. Messages leave at most every 100 microseconds, which the loop's own timers cannot do. */
#ifndef WN_CLI_BENCH_PACE_H
#define WN_CLI_BENCH_PACE_H

#include <stdbool.h>
#include <uv.h>

#include "base/error.h"

typedef struct wn_pace wn_pace;

wn_status wn_pace_new(uv_loop_t *loop, uint64_t per_second, wn_pace **out, wn_error *error);

/* Accepts NULL. Its memory is released on the loop's next turn. */
void wn_pace_free(wn_pace *pace);

/* Message 0 is due now. */
void wn_pace_restart(wn_pace *pace);

/* Gives the message's time, on the clock of uv_hrtime(). If that is still to come, the loop wakes then. */
bool wn_pace_is_due(wn_pace *pace, uint64_t index, uint64_t *due_ns);

/* Whether the last message asked about was not due. */
bool wn_pace_is_waiting(const wn_pace *pace);

#endif

/* shard.h: one single-threaded broker core with one log. It does no I/O of its own and knows no protocol.
 *
 * Time passes in turns: the server feeds the protocols, which call the broker, then calls wn_shard_turn().
 * A call changes the state at once, but the change is durable only later. So a protocol holds back each
 * reply until wn_shard_durable_turn() has reached the turn in which it made the call.
 *
 * A call that takes a waiter may return WN_AGAIN: repeat it when the waiter is woken. */
#ifndef WN_BROKER_SHARD_H
#define WN_BROKER_SHARD_H

#include <winnow/dispatcher.h>

#include "auth/role.h"
#include "base/env.h"
#include "base/list.h"
#include "base/settings.h"
#include "broker/names.h"

typedef struct wn_shard wn_shard;

/* Recovers from `folder`, blocking. `env`, `settings` and `factory` outlive the shard. */
wn_status wn_shard_open(wn_env *env, const wn_settings *settings, const char *folder,
                        const wn_factory *factory, wn_shard **opened, wn_error *error);

/* Does a bounded slice of the work that is due, and sends the turn's records to the disk.
 * Returns the monotonic time by which it wants another. It also wants one after any job has finished, after
 * any input, and for as long as it has work. */
uint64_t wn_shard_turn(wn_shard *shard);
bool wn_shard_has_work(const wn_shard *shard);

uint64_t wn_shard_current_turn(const wn_shard *shard);
uint64_t wn_shard_durable_turn(const wn_shard *shard);
void wn_shard_await_durable(wn_shard *shard, wn_waiter *waiter); /* Woken when the durable turn rises. */

/* Whether the disk is so far behind that producers should not be read from until the durable turn rises. */
bool wn_shard_is_behind(const wn_shard *shard);

/* Why nothing more can be stored, in which case the broker must stop; or NULL. */
const wn_error *wn_shard_failure(const wn_shard *shard);

/* WN_OK, or what an operator should look into. */
wn_status wn_shard_health(const wn_shard *shard, wn_error *error);

/* What counts against limits.state. */
uint64_t wn_state_bytes(const wn_shard *shard);

/* HOST:PORT that Pulsar clients are served on, for lookups that come by HTTP; NULL until it is set. */
void wn_shard_set_pulsar_address(wn_shard *shard, const char *address);
const char *wn_shard_pulsar_address(const wn_shard *shard);

wn_env *wn_shard_env(const wn_shard *shard);
const wn_settings *wn_shard_settings(const wn_shard *shard);

/* A clean stop: call stop, after which no client takes over from another; detach every client; let jobs
 * finish until it is idle; then free it. */
void wn_shard_stop(wn_shard *shard);
bool wn_shard_is_idle(const wn_shard *shard);
void wn_shard_free(wn_shard *shard); /* Accepts NULL. */

#endif

/* slices.h: time for operators' requests. However many there are, and whatever they ask, together they get
 * about half a millisecond of each turn, after the subscriptions have had theirs. */
#ifndef WN_BROKER_SLICES_H
#define WN_BROKER_SLICES_H

#include "broker/shard.h"

/* Wakes the waiter in a coming turn, to work until the slice is spent. Those who ask are served in turn. */
void wn_slice_request(wn_shard *shard, wn_waiter *waiter);

/* A unit is about a quarter of a microsecond. The broker charges for its own work. */
void wn_slice_charge(wn_shard *shard, size_t units);
bool wn_slice_is_spent(const wn_shard *shard);

void wn_slices_run(wn_shard *shard); /* The shard's, once a turn. */

#endif

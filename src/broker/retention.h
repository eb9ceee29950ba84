/* retention.h: decides which messages go. A sweep looks at the topics that changed or have something due:
 * it expires messages past their time to live, and drops what no subscription needs once it is past
 * retention.time or retention.size, or the disk is short. What a subscription needs is never dropped,
 * nor is what a compaction keeps. */
#ifndef WN_BROKER_RETENTION_H
#define WN_BROKER_RETENTION_H

#include "broker/state.h"

/* Does a bounded slice of a sweep, if one is due. Returns the monotonic time at which to call it again. */
uint64_t wn_retention_tend(wn_shard *shard, uint64_t now_ms);

/* Whether free space is near enough to limits.disk_free that retained messages should give way. */
bool wn_disk_is_short(const wn_shard *shard);

/* The bytes of the stored entries that some subscription needs. */
uint64_t wn_measure_backlog(wn_topic *topic);

#endif

/* counting.h: one partition's part in the stats, for the rest of this folder. Each call is charged to the
 * shard's budget. */
#ifndef WN_BROKER_COUNTING_H
#define WN_BROKER_COUNTING_H

#include "broker/state.h"
#include "broker/stats.h"

/* Both add to a sum that began zeroed. What is no count is that of the first. */
void wn_count_topic(const wn_topic *topic, wn_topic_stats *sum);
void wn_count_subscription(const wn_subscription *subscription, wn_subscription_stats *sum);

wn_consumer_stats wn_count_consumer(const wn_subscriber *subscriber, bool in_full);
uint64_t wn_count_unjudged(const wn_subscription *subscription);

/* With no consumer attached, nobody selects any of the backlog. */
static inline const wn_set *wn_unmatched_of(const wn_subscription *subscription)
{
    return subscription->routing ? &subscription->routing->parked : &subscription->pending;
}

/* Looks up when the oldest unmatched message was stored. False if that must wait for a read. */
bool wn_find_unmatched_age(wn_subscription *subscription, wn_waiter *waiter);

#endif

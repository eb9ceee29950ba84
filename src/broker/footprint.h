/* footprint.h: measures the memory that counts against limits.state. */
#ifndef WN_BROKER_FOOTPRINT_H
#define WN_BROKER_FOOTPRINT_H

#include "broker/state.h"

/* Measures it, after dropping what it remembers of finished messages. If it lacked room, it looks again. */
size_t wn_measure_subscription(wn_subscription *subscription);

/* Replaces the topic's share of the shard's total by a fresh measurement, given that of its subscriptions. */
void wn_measure_state(wn_topic *topic, size_t of_subscriptions);

/* What a subscriber that has just joined its lane has added. */
size_t wn_memory_of_newcomer(const wn_subscriber *subscriber);

#endif

/* footprint.h: measures the memory that counts against limits.state. */
#ifndef WN_BROKER_FOOTPRINT_H
#define WN_BROKER_FOOTPRINT_H

#include "broker/state.h"

/* Replaces the topic's share of the shard's total by a fresh measurement, and lets those who lacked room look
 * again. */
void wn_measure_state(wn_topic *topic);

/* What a subscriber that has just joined its lane has added. */
size_t wn_memory_of_newcomer(const wn_subscriber *subscriber);

#endif

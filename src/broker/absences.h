/* absences.h: finds the names that a topic's selectors use and that no message has carried.
 * It looks only at messages and blocks that selectors meet anyway, and at none once every name has been seen.
 * A topic follows a bounded number of names. */
#ifndef WN_BROKER_ABSENCES_H
#define WN_BROKER_ABSENCES_H

#include "broker/state.h"
#include "broker/stats.h"
#include "match/scan.h"

/* For a selector that comes into use, and goes out of it. Both accept NULL. */
void wn_absences_add(wn_topic *topic, const wn_selector *selector);
void wn_absences_remove(wn_topic *topic, const wn_selector *selector);

void wn_absences_meet_message(wn_topic *topic, wn_message *message); /* While it `has_unseen_names`. */
void wn_absences_meet_block(wn_topic *topic, const wn_query *query, const wn_block *summary);

/* Each adds what fits in `missing`: the names of all its selectors, or of one. A name counts
 * once it has been looked for in vain. */
void wn_absences_list(const wn_topic *topic, wn_missing *missing);
void wn_absences_list_of(const wn_topic *topic, const wn_selector *selector, wn_missing *missing);

/* Takes out those that this topic has seen. One partition may carry what another never does. */
void wn_absences_strike_seen(const wn_topic *topic, wn_missing *missing);

size_t wn_absences_memory(const wn_topic *topic);

#endif

/* publish.h: what decides whether a topic takes an entry, and storing one that no producer stands behind. */
#ifndef WN_BROKER_PUBLISH_H
#define WN_BROKER_PUBLISH_H

#include "broker/state.h"

/* WN_FULL if the disk, the broker's state or the topic's backlog has reached its limit, counting `ahead`
 * bytes that are to be published to it first. Its namespace may make that WN_HELD. Or WN_TERMINATED. */
wn_status wn_check_room_to_publish(wn_topic *topic, size_t ahead, wn_error *error);
wn_status wn_check_disk_room(const wn_shard *shard, size_t extra, wn_error *error);

/* Call after a change to its settings, or to whether it is terminated or its backlog too old. */
void wn_update_gate(wn_topic *topic);

/* Whether it is within the limits on one entry, as far as can be seen from outside a batch. */
wn_status wn_check_envelope(const wn_settings *settings, const wn_envelope *envelope, wn_error *error);

bool wn_drops_duplicates(const wn_topic *topic);

/* Checks nothing. */
void wn_topic_publish(wn_topic *topic, const wn_envelope *envelope, wn_label label);

#endif

/* catalog.h: finding and making topics and subscriptions, for the rest of this folder.
 * Roles have been checked by then. */
#ifndef WN_BROKER_CATALOG_H
#define WN_BROKER_CATALOG_H

#include "broker/state.h"

/* Each gives NULL if there is none. */
wn_topic *wn_topic_find(const wn_shard *shard, const wn_topic_name *name);
wn_family *wn_family_find(const wn_shard *shard, wn_bytes base_name);
wn_tenant *wn_tenant_find(const wn_shard *shard, wn_bytes name);
wn_namespace *wn_namespace_find(const wn_shard *shard, wn_bytes name);
wn_sequence *wn_sequence_find(const wn_topic *topic, wn_bytes producer);
wn_subscription *wn_subscription_find(const wn_topic *topic, wn_bytes name);

/* WN_NOT_FOUND if there is none. */
wn_status wn_topic_get(const wn_shard *, const wn_topic_name *, wn_topic **, wn_error *);

/* Both give WN_NOT_FOUND if it is missing; the second only if using it does not make it. */
wn_status wn_require_namespace(const wn_shard *shard, wn_bytes name, wn_error *error);
wn_status wn_check_namespace_use(const wn_shard *shard, wn_bytes name, wn_error *error);

/* For an administrator's call on a topic that must exist and be persistent. Records the acknowledgements. */
wn_status wn_check_stored_topic(wn_shard *, const wn_role *, const wn_topic_name *, bool may_be_partitioned,
                                wn_error *);

/* Makes it if it is missing and may be made. */
wn_status wn_topic_ensure(wn_shard *, const wn_topic_name *, wn_topic **, wn_error *);

/* Makes one that is missing, even a temporary one. */
wn_status wn_topic_add(wn_shard *, const wn_topic_name *, wn_topic **, wn_error *);

/* The shortest name for it, or for the partitioned topic that it is part of. */
wn_bytes wn_address_of(const wn_topic *topic, bool of_all_partitions);

/* Closes its clients, and deletes it with its subscriptions and messages. */
void wn_topic_remove(wn_topic *topic);

/* The topics that a name stands for: its partitions, or else itself. NULL if there is no such topic. */
uint32_t wn_member_count(const wn_shard *shard, const wn_topic_name *name);
wn_topic *wn_member(const wn_shard *shard, const wn_topic_name *name, uint32_t index);

/* WN_FULL if `extra` more bytes of state would pass limits.state. */
wn_status wn_check_state_room(const wn_shard *shard, size_t extra, wn_error *error);
wn_status wn_check_subscription_room(const wn_shard *shard, size_t count, wn_error *error);

/* Gives NULL for blank text. The error has the column and the reason. */
wn_status wn_compile_selector(const wn_shard *shard, wn_bytes text, wn_selector **selector, wn_error *error);

/* Checks that they can be stored, and gives the selector among them, or NULL. */
wn_status wn_check_properties(const wn_shard *shard, wn_properties properties, wn_selector **selector,
                              wn_error *error);

typedef struct {
    uint64_t offset;
    wn_start_form form;
} wn_start;

/* `topic` is NULL if it is yet to be made. Only a time can give WN_AGAIN. */
wn_status wn_position_resolve(wn_topic *topic, wn_position position, wn_waiter *waiter, wn_start *start);

/* Each commits a record. A new subscription has no backlog and no selector. */
wn_subscription *wn_subscription_add(wn_topic *topic, wn_bytes name, unsigned flags, uint64_t no_local);
void wn_subscription_configure(wn_subscription *, uint32_t type, const wn_selector *brought, wn_properties);
void wn_subscription_seek(wn_subscription *subscription, wn_start start);
void wn_subscription_remove(wn_subscription *subscription); /* Closes its consumers first. */
void wn_subscription_undo(wn_subscription *subscription);   /* The same, as if it had never been made. */

/* Closes its consumers, and seeks. A non-durable one waits a while for them to come back. */
void wn_subscription_move(wn_subscription *subscription, wn_start start);

/* Records those of `offsets` that are in the backlog as acknowledged, and returns how many they were. */
uint64_t wn_subscription_skip(wn_subscription *subscription, const wn_set *offsets);

/* Makes a Shared subscription if it is missing: the queue from the earliest message, another from the latest.
 * On a topic that stores nothing it does nothing. */
wn_status wn_shared_subscription_ensure(wn_topic *topic, wn_bytes name, wn_error *error);

/* Both tell each client, then free it. Neither deletes a non-durable subscription. */
void wn_close_subscribers(wn_subscription *subscription);
void wn_close_producers(wn_topic *topic);

void wn_disconnect_pulsar_clients(wn_topic *topic);

/* Tells the consumers of a terminated topic, if their backlog is empty. */
void wn_announce_end(const wn_topic *topic);

#endif

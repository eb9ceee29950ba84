/* topics.h: making, finding and deleting topics and their partitions. */
#ifndef WN_BROKER_TOPICS_H
#define WN_BROKER_TOPICS_H

#include "broker/shard.h"

wn_status wn_topic_create(wn_shard *, const wn_role *, const wn_topic_name *, wn_error *);

/* Refused while clients are attached, unless forced. */
wn_status wn_topic_delete(wn_shard *, const wn_role *, const wn_topic_name *, bool force, wn_error *);

/* Sets `*count` to 0 for a topic that is not partitioned, and also with WN_NOT_FOUND. */
wn_status wn_partitions_count(wn_shard *, const wn_role *, const wn_topic_name *, uint32_t *count,
                              wn_error *);
wn_status wn_partitions_create(wn_shard *, const wn_role *, const wn_topic_name *, uint32_t count,
                               wn_error *);

/* New partitions get the durable subscriptions, and their selectors, of the first. */
wn_status wn_partitions_grow(wn_shard *, const wn_role *, const wn_topic_name *, uint32_t count, wn_error *);
wn_status wn_partitions_delete(wn_shard *, const wn_role *, const wn_topic_name *, bool force, wn_error *);

typedef void (*wn_name_visitor)(void *context, const char *name);

/* With WN_LIST_PARTITIONED, the partitioned topics; without, the topics that hold messages.
 * A namespace that does not exist is empty, or with the last of these WN_NOT_FOUND. */
enum {
    WN_LIST_PERSISTENT = 1,
    WN_LIST_NON_PERSISTENT = 2,
    WN_LIST_PARTITIONED = 4,
    WN_LIST_NEEDS_NAMESPACE = 8
};

/* Visits full names, oldest first. They stay valid until the next call that changes anything. */
wn_status wn_topics_list(wn_shard *, const wn_role *, wn_bytes space, unsigned kinds, wn_name_visitor,
                         void *context, wn_error *);

#endif

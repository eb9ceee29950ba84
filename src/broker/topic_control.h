/* topic_control.h: what an administrator does to a topic that exists, and sees of its positions.
 * A call covers every partition unless it says otherwise. All but unloading need a persistent topic. */
#ifndef WN_BROKER_TOPIC_CONTROL_H
#define WN_BROKER_TOPIC_CONTROL_H

#include "base/range.h"
#include "broker/shard.h"

/* Closes its producers, and takes no message ever again. */
wn_status wn_topic_terminate(wn_shard *, const wn_role *, const wn_topic_name *, wn_error *);

/* Has its Pulsar clients attach again. AMQP consumers, which would not, are left alone. */
wn_status wn_topic_unload(wn_shard *, const wn_role *, const wn_topic_name *, wn_error *);

/* Only starts it. */
wn_status wn_topic_compact(wn_shard *, const wn_role *, const wn_topic_name *, wn_error *);

/* Of several partitions, the last of these that any has counts. */
typedef enum {
    WN_COMPACTION_DONE,
    WN_COMPACTION_NOT_RUN,
    WN_COMPACTION_FAILED,
    WN_COMPACTION_RUNNING
} wn_compaction_state;

/* `*failure` is empty if there was none, and valid until the next turn. */
wn_status wn_topic_compaction_state(wn_shard *, const wn_role *, const wn_topic_name *,
                                    wn_compaction_state *state, const char **failure, wn_error *);

typedef struct {
    uint64_t id;
    uint64_t next_offset;
    wn_range last_entry; /* The last that is stored, or empty. */
    uint64_t messages_in, stored_messages, stored_bytes;
    bool is_terminated, is_compacted;
    uint64_t compacted_messages; /* Those that the last compaction kept. */
} wn_topic_extent;

typedef struct {
    const char *name;
    uint64_t first_unacked; /* The topic's next offset if there is none. */
    uint64_t unsent_from;
    bool is_attended;
} wn_subscription_place;

typedef void (*wn_place_visitor)(void *context, const wn_subscription_place *);

/* Of one topic or partition. `visit` may be NULL. */
wn_status wn_topic_measure(wn_shard *, const wn_role *, const wn_topic_name *, wn_topic_extent *,
                           wn_place_visitor visit, void *context, wn_error *);

#endif

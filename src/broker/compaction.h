/* compaction.h: finds, for each key of a topic, the latest message and those that it supersedes.
 *
 * Nothing is rewritten. Retention keeps the latest messages, and all that came since, and treats the rest as
 * it always does. A consumer that reads compacted loses the superseded ones from its backlog when it becomes
 * the active one, and is not affected by a later compaction: it may have seen what a tombstone takes back. */
#ifndef WN_BROKER_COMPACTION_H
#define WN_BROKER_COMPACTION_H

#include "broker/state.h"

/* Never changed, and shared with the consumers that began with it. Tombstones are among them. */
typedef struct wn_superseded {
    size_t references;
    wn_set offsets;
} wn_superseded;

typedef struct wn_compaction {
    /* Durable. */
    uint64_t horizon; /* It covers the messages below this. */
    wn_set latest;
    wn_superseded *superseded; /* NULL until one has finished. */

    struct wn_compactor *running;
    char *failure; /* Of the last run, or NULL. */
    uint64_t failed_ms;
} wn_compaction;

/* If one is under way, another follows it. */
void wn_compaction_start(wn_topic *topic);

/* Whether it has been compacted, is being, or will be by its namespace's policy. */
static inline bool wn_is_compacted(const wn_topic *topic)
{
    const wn_compaction *compaction = topic->compaction;
    return (compaction && (compaction->superseded || compaction->running)) ||
           wn_policy_of(topic, WN_POLICY_COMPACTION_THRESHOLD, WN_UNLIMITED) != WN_UNLIMITED;
}

static inline uint64_t wn_compaction_horizon(const wn_topic *topic)
{
    return topic->compaction ? topic->compaction->horizon : 0;
}

/* For a consumer that reads compacted, as it becomes the active one. */
void wn_skip_superseded(wn_subscriber *subscriber);

static inline bool wn_has_skipped(const wn_subscriber *subscriber, uint64_t offset)
{
    return subscriber->skipped && wn_set_has(&subscriber->skipped->offsets, offset);
}

void wn_superseded_release(wn_superseded *superseded); /* Accepts NULL. */

/* The fields of the record, after the topic. */
void wn_write_compaction(wn_buffer *record, uint64_t horizon, const wn_set *latest, const wn_set *superseded);

size_t wn_compaction_memory(const wn_topic *topic);
void wn_compaction_free(wn_topic *topic);

#endif

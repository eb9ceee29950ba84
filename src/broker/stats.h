/* stats.h: counts for operators, taken from sets and counters: no message is scanned for them.
 * Counters begin at 0 when the broker starts. A partitioned topic's name stands for the sum of its
 * partitions. Texts stay valid until the next call that changes anything. */
#ifndef WN_BROKER_STATS_H
#define WN_BROKER_STATS_H

#include "broker/plugins.h"
#include "broker/subscriber.h"

typedef struct {
    uint64_t count;
    double rate; /* A second, over about the last five. */
} wn_flow;

typedef struct {
    wn_flow messages_in, bytes_in, messages_out, bytes_out;
} wn_traffic;

/* Names that selectors use, and that no message which they have met has carried. */
typedef struct {
    wn_bytes names[16];
    size_t count;
} wn_missing;

typedef struct {
    uint64_t id; /* Rises in the order of making. */
    wn_bytes short_name;
    uint32_t partitions;
    bool has_queue, is_dead_letter_queue;
    wn_traffic traffic;
    uint64_t stored, stored_bytes, column_bytes;
    uint64_t parsed, evaluated; /* Messages whose properties were decoded; the cost of selectors evaluated. */
    uint64_t producers, consumers;
} wn_topic_stats;

typedef struct {
    const char *name, *address;
    bool is_exclusive;
    const char *client_version; /* Or NULL. */
    wn_bytes metadata;          /* See wn_metadata_add(). */
} wn_producer_stats;

typedef struct {
    uint64_t id; /* Rises in the order of making. */
    const char *name;
    uint32_t type;   /* 0 if no consumer ever attached. */
    uint32_t serves; /* One of WN_SERVES_. */
    bool is_durable;
    const char *active_consumer; /* Or NULL. */
    wn_properties properties;
    wn_bytes brought_selector, assigned_selector; /* By a consumer, and by its property. */
    bool is_unindexed;                            /* Its selector is evaluated on most messages. */
    uint64_t consumers, backlog, unacked, delayed, unreadable;
    uint64_t unmatched, oldest_unmatched_age_ms;
    bool is_age_unknown; /* Until it is settled. */
    uint64_t unjudged;   /* Backlog that selectors have yet to see. Counts are exact when it is 0. */
    uint64_t messages_out, redelivered, expired, dropped, examined, dead_lettered, type_misses;
    uint64_t evaluated, keys_waiting, time_ns;
    double rate_out; /* Of the attached consumers. */

    wn_plugin_stats plugin; /* For this subscription alone. Its `factory` is NULL if none serves it. */
    uint64_t left;          /* Backlog that the plugin has left and nobody has been sent. */
    uint64_t keys_stalled;
    uint64_t stalled; /* On Exclusive and Failover: behind a message that was left, or with nobody active. */
} wn_subscription_stats;

typedef struct {
    uint64_t id;
    const char *name, *address;
    wn_bytes selector, metadata;
    bool is_unindexed, is_amqp;
    uint32_t type;
    int32_t partition;
    int64_t permits;
    uint64_t unacked, messages_out, keys_held;
    double rate_out;
    bool is_blocked; /* By limits.unacked. */

    /* These two take longer to count, and are left at 0 unless asked for. */
    uint64_t backlog, keys_waiting;
} wn_consumer_stats;

typedef struct {
    uint64_t uptime_ms, topics, subscriptions, consumers;
    wn_traffic traffic;
    uint64_t late_replies, dead_letters;
    uint64_t temporary_destinations, open_transactions, state_bytes;
    uint64_t disk_bytes, disk_free, column_memory, column_disk;
} wn_shard_stats;

wn_status wn_shard_get_stats(wn_shard *, const wn_role *, wn_shard_stats *, wn_error *);

/* A topic, or a subscription on it, and who is asking. */
typedef struct {
    wn_shard *shard;
    const wn_role *role;
    const wn_topic_name *topic;
    wn_bytes subscription;
} wn_subject;

/* In both, `missing` may be NULL. */
wn_status wn_topic_get_stats(const wn_subject *, wn_topic_stats *, wn_missing *, wn_error *);
wn_status wn_subscription_get_stats(const wn_subject *, wn_subscription_stats *, wn_missing *, wn_error *);

/* WN_AGAIN until the age of its oldest unmatched message is known; and, if it is to be `exact`, until its
 * selectors have caught up with its backlog. */
wn_status wn_subscription_settle(const wn_subject *, bool exact, wn_waiter *, wn_error *);

wn_status wn_producers_visit(const wn_subject *, void (*visit)(void *context, const wn_producer_stats *),
                             void *context, wn_error *);
wn_status wn_consumers_visit(const wn_subject *, bool in_full,
                             void (*visit)(void *context, const wn_consumer_stats *), void *context,
                             wn_error *);

wn_consumer_stats wn_subscriber_stats(const wn_subscriber *subscriber); /* In full. */

/* "Exclusive", "Shared", "Failover", "Key_Shared", or "None". */
const char *wn_type_name(uint32_t type);

#endif

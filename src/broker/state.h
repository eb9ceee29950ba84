/* state.h: the structures that the files of this folder share. Nothing outside it includes this.
 * Fields under "Durable" change only by applying a record (see records.h). */
#ifndef WN_BROKER_STATE_H
#define WN_BROKER_STATE_H

#include "broker/namespaces.h"
#include "broker/producer.h"
#include "broker/subscription_state.h"
#include "store/store.h"

/* What is kept under a topic's name without any partition suffix. All durable. */
typedef struct {
    UT_hash_handle hh;
    char *name;
    uint32_t partitions;
    wn_buffer *schemas;
    size_t schema_count, schema_capacity;
    uint64_t first_schema; /* The version of the first of those. */
} wn_family;

/* All durable. */
typedef struct {
    UT_hash_handle hh;
    char *name;
    bool is_made;
    wn_buffer description;
    size_t namespace_count;
} wn_tenant;

/* All durable. */
typedef struct {
    UT_hash_handle hh;
    char *name;
    bool is_made;
    wn_policies policies;
    wn_tenant *tenant;
    wn_link topics;
} wn_namespace;

/* The last sequence id stored under one producer name. All durable. */
typedef struct {
    UT_hash_handle hh;
    char *producer;
    uint64_t sequence, stored_ms;
} wn_sequence;

typedef enum {
    WN_TIMER_DELAY,     /* Of a topic: the entry at `offset` may be delivered. */
    WN_TIMER_EXPIRY,    /* Of a topic: the messages that it lists under this time expire. */
    WN_TIMER_RETRY,     /* Of a subscription: the message at `offset` has rested after `failures`. */
    WN_TIMER_REST,      /* Of a consumer: a plugin's WN_LATER has run out. */
    WN_TIMER_RECONSIDER /* Of a subscription: its plugin is to be asked again. */
} wn_timer_kind;

typedef struct {
    uint64_t due_ms;
    uint64_t owner_id, offset;
    wn_timer_kind kind;
    uint32_t failures;
} wn_timer;

typedef struct {
    wn_timer *heap; /* Soonest first. */
    size_t count, capacity;
} wn_timers;

enum { WN_NS_PER_UNIT_OF_WORK = 256, WN_INFLATED_PER_UNIT_OF_WORK = 1024 };

/* About a millisecond. */
enum { WN_STAGE_BUDGET = 4096 };

/* A subscription is at most one of these to JMS, and a message may be hidden from either. Stored. */
enum { WN_JMS_QUEUE = 1, WN_JMS_SUBSCRIBER = 2 };

/* What is stored beside an entry to say whom it is not for. */
typedef struct {
    unsigned hidden_from;
    uint64_t publisher; /* A mark of its client id, for no-local; or 0. */
} wn_label;

/* A sweep's pass over one topic's subscriptions, which may take many turns. */
typedef struct {
    wn_topic *topic; /* NULL if none is under way. */
    wn_subscription *next;
    wn_set spare; /* Stored when it began, and needed by none of those before `next`. */
    size_t state_bytes;
} wn_census;

typedef struct {
    wn_meter messages_in, bytes_in, messages_out, bytes_out;
} wn_meters;

struct wn_shard {
    wn_env *env;
    const wn_settings *settings;
    wn_store *store;
    const wn_factory *factory;
    wn_plugin plugin;
    uint64_t seed;
    char *pulsar_address;

    /* Durable. */
    wn_topic *topics;
    wn_family *families;
    wn_tenant *tenants;
    wn_namespace *namespaces;
    wn_idmap topics_by_id, subscriptions_by_id;
    uint64_t next_topic_id, next_subscription_id;
    uint64_t latest_stored_ms;
    wn_idmap named; /* JMS subscriptions, by the hash of their names: for each, the one on the first topic. */
    wn_timers timers; /* In wall time. */

    /* Plugins. */
    struct wn_instance *instances;
    size_t instance_count;
    wn_timers plugin_timers; /* In monotonic time. */
    wn_idmap resting;        /* Subscribers, by id. */
    struct wn_screen *screen;
    wn_properties offered; /* By the consumer that is attaching. */
    void **lent;           /* To the hook that is running. */
    size_t lent_count, lent_capacity;

    /* JMS clients. */
    struct wn_client_id *client_ids;
    wn_link jms_consumers, transactions;
    wn_topic *departed; /* In no table. It stands for every temporary destination that has gone. */
    uint64_t client_bytes, transaction_bytes, temporary_count, late_replies, dead_letters;

    /* Turns. */
    uint64_t turn, durable_turn;
    wn_buffer unsynced;   /* A queue of what ended turns are waiting to make visible. */
    wn_link published;    /* Topics written to in this turn. */
    wn_link acking;       /* Subscriptions with acknowledgements gathered in this turn. */
    wn_link tasks;        /* Waiters with work to do. */
    wn_link later_tasks;  /* Those of subscriptions that wait for more of the log to be durable. */
    uint32_t later_round; /* Rises, skipping 0, each time that those are let go. */
    wn_link awaiting_durable, awaiting_progress;
    int64_t budget; /* What the running task may still do, in about a message's worth of work. */
    wn_error failure;

    /* Housekeeping. */
    wn_link untidy;   /* Topics that changed since they were last swept. */
    wn_link sweeping; /* Those that the sweep under way has yet to reach. */
    wn_census census;
    wn_link lingering; /* Non-durable subscriptions that wait for a consumer to come back from a seek. */
    uint64_t next_sweep_ms, sweep_spent_ms, next_expiry_ms;
    uint64_t spare_bytes, state_bytes; /* Sums over the topics. */
    uint64_t family_bytes, index_bytes;

    /* For operators. */
    wn_link slices, searches;                    /* See slices.h and search.h. */
    uint64_t started_ms, turn_ms, task_began_ns; /* Monotonic. */
    uint64_t messages_in, bytes_in, messages_out, bytes_out, subscriber_count;
    wn_meters meters;

    /* Reading messages. */
    struct wn_columns *columns;
    wn_inflater *inflater;
    wn_link open_batches; /* Least recently used first. */
    size_t open_batch_bytes;
    wn_message message;
    wn_matches matches;
    wn_buffer converted;
    const wn_stored_entry *passing; /* The entry going through a non-persistent topic. */

    wn_buffer record;
    bool is_applying, is_stopping;
    uint64_t next_client_id;
};

/* What publishing touches comes first, up to `cold`. Fields marked D are durable. */
struct wn_topic {
    wn_shard *shard;
    wn_stream *stream;      /* D. NULL if it is neither persistent nor temporary. */
    uint64_t id;            /* D */
    uint64_t next_offset;   /* D */
    uint64_t visible_end;   /* Messages below it are durable. */
    wn_subscription *queue; /* D. The subscription that is the JMS queue, or NULL. */
    wn_link unfiltered;     /* Subscriptions with no subscription-level selector. */
    wn_index *filtered;     /* The others; NULL while there are none. */
    wn_link published, untidy;
    uint64_t backlog_bound; /* No less than the bytes that subscriptions need. */
    uint64_t backlog_gate;  /* While the bound is below this, nothing about the topic refuses a send. */
    bool is_backlog_exact, is_backlog_too_old;
    bool is_temporary;   /* D. Then none of its records is logged. */
    bool has_batches;    /* D */
    uint32_t window;     /* That of its meters, which are cold. */
    wn_namespace *space; /* D. NULL if it is temporary. */
    uint64_t messages_in, bytes_in;
    wn_topic_settings settings; /* With its namespace's policies. */

    union {
        UT_hash_handle hh;
        char cold;
    };

    /* Durable. */
    char *name;
    size_t space_from, space_to, base_len; /* As in wn_topic_name. */
    int32_t partition;
    uint64_t producer_epoch;
    bool is_terminated;
    wn_link in_namespace;
    struct wn_compaction *compaction; /* NULL until one is started. */
    wn_subscription *subscriptions;
    wn_sequence *sequences;
    wn_set delayed;
    struct wn_marks *marks; /* NULL until a message needs one. */

    const struct wn_jms_client *creator; /* Of a temporary one. */

    uint64_t recovered_end;              /* Messages below it are from before this run. */
    size_t filtered_count, reader_count; /* Of subscriptions. */
    wn_link withholding;                 /* Extras of routings that hold back a delayed message. */
    wn_idmap open_batches;
    struct wn_topic_columns *columns; /* NULL until a selector has gone over its backlog. */

    wn_producer *producers; /* Those that may write. */
    wn_link waiting_producers;
    size_t subscriber_count;

    wn_set spare; /* Whole entries that no subscription needed at the last sweep. */
    uint64_t spare_bytes, state_bytes, expiry_ms;
    wn_waiter expiring; /* For the page in which the time to live runs out. */

    uint64_t messages_out, bytes_out, parsed, evaluated;
    wn_meters meters;
    struct wn_absences *absences; /* NULL while no selector names anything. */
    bool has_unseen_names;
};

struct wn_producer {
    wn_link waiting;
    wn_topic *topic;
    UT_hash_handle hh;
    char *name;
    const char *address, *client_version;
    wn_bytes metadata;
    const wn_producer_port *port;
    void *owner;
    bool is_exclusive, has_epoch;
    uint64_t epoch;
};

wn_shard *wn_shard_new(wn_env *, const wn_settings *, const wn_factory *); /* It has no store yet. */

static inline uint64_t wn_policy_of(const wn_topic *topic, wn_policy policy, uint64_t otherwise)
{
    return topic->space ? wn_policies_get(&topic->space->policies, policy, otherwise) : otherwise;
}

static inline bool wn_is_queue(const wn_subscription *subscription)
{
    return subscription->topic->queue == subscription;
}

static inline bool wn_is_hidden(wn_label label, const wn_subscription *from)
{
    return (label.hidden_from & from->standing) || (label.publisher && label.publisher == from->no_local);
}

/* A Pulsar reader sees whatever is stored. */
static inline bool wn_heeds_expiry(const wn_subscription *subscription)
{
    return !subscription->is_reader || subscription->standing;
}

static inline uint32_t wn_redeliveries_of(const wn_subscription *subscription, uint64_t offset)
{
    return wn_tally_of(&subscription->redeliveries, offset);
}

/* Gives the subscription a slice of a coming turn. */
static inline void wn_schedule(wn_subscription *subscription)
{
    wn_shard *shard = subscription->topic->shard;
    if (!wn_link_is_listed(&subscription->task.link) || subscription->later_round == shard->later_round)
        wn_list_append(&shard->tasks, &subscription->task.link);
    subscription->later_round = 0;
}

/* The same, once more of the log is durable. A slice that comes sooner asks again if it must. */
static inline void wn_schedule_when_durable(wn_subscription *subscription)
{
    wn_shard *shard = subscription->topic->shard;
    if (wn_link_is_listed(&subscription->task.link))
        return;
    wn_list_append(&shard->later_tasks, &subscription->task.link);
    subscription->later_round = shard->later_round;
}

/* Notes that what the topic stores, or what its subscriptions need of it, has changed. */
static inline void wn_mark_untidy(wn_topic *topic)
{
    topic->is_backlog_exact = false;
    if (!wn_link_is_listed(&topic->untidy))
        wn_list_append(&topic->shard->untidy, &topic->untidy);
}

/* Counts memory against limits.state until the next sweep measures it. */
static inline void wn_charge_state(wn_topic *topic, size_t bytes)
{
    topic->state_bytes += bytes;
    topic->shard->state_bytes += bytes;
    wn_mark_untidy(topic);
}

#endif

/* state.h: the structures that the files of this folder share. Nothing outside it includes this.
 * Fields under "Durable" change only by applying a record (see records.h). */
#ifndef WN_BROKER_STATE_H
#define WN_BROKER_STATE_H

#include "base/idmap.h"
#include "base/table.h"
#include "base/tally.h"
#include "broker/namespaces.h"
#include "broker/producer.h"
#include "broker/subscriber.h"
#include "match/index.h"
#include "selector/shared.h"
#include "store/store.h"

typedef struct wn_topic wn_topic;
typedef struct wn_subscription wn_subscription;
typedef struct wn_routing wn_routing;
typedef struct wn_lane wn_lane;
typedef struct wn_scan wn_scan;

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

/* A wait that a plugin asks for again and again grows, for as long as `progress` does not. */
typedef struct {
    uint64_t progress, wait_ms;
} wn_backoff;

enum { WN_NS_PER_UNIT_OF_WORK = 256, WN_INFLATED_PER_UNIT_OF_WORK = 1024 };

/* About a millisecond. */
enum { WN_STAGE_BUDGET = 4096 };

/* Why a subscriber has no credit, whatever its permits. */
enum { WN_PAUSED_FOR_ROOM = 1, WN_PAUSED_BY_PLUGIN = 2 };

/* A subscription is at most one of these to JMS, and a message may be hidden from either. Stored. */
enum { WN_JMS_QUEUE = 1, WN_JMS_SUBSCRIBER = 2 };

/* What is stored beside an entry to say whom it is not for. */
typedef struct {
    unsigned hidden_from;
    uint64_t publisher; /* A mark of its client id, for no-local; or 0. */
} wn_label;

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
    wn_buffer unsynced; /* A queue of what ended turns are waiting to make visible. */
    wn_link published;  /* Topics written to in this turn. */
    wn_link acking;     /* Subscriptions with acknowledgements gathered in this turn. */
    wn_link tasks;      /* Waiters with work to do. */
    wn_link awaiting_durable, awaiting_progress;
    int64_t budget; /* What the running task may still do, in about a message's worth of work. */
    wn_error failure;

    /* Housekeeping. */
    wn_link untidy;    /* Topics that changed since they were last swept. */
    wn_link sweeping;  /* Those that the sweep under way has yet to reach. */
    wn_link lingering; /* Non-durable subscriptions that wait for a consumer to come back from a seek. */
    uint64_t next_sweep_ms, sweep_spent_ms, next_expiry_ms;
    uint64_t spare_bytes, state_bytes; /* Sums over the topics. */
    uint64_t family_bytes, index_bytes;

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

struct wn_topic {
    UT_hash_handle hh;
    wn_shard *shard;
    wn_topic_settings settings; /* With its namespace's policies. */

    /* Durable. */
    uint64_t id;
    char *name;
    size_t space_from, space_to, base_len; /* As in wn_topic_name. */
    int32_t partition;
    wn_stream *stream; /* NULL if it is neither persistent nor temporary. */
    bool is_temporary; /* Then none of its records is logged. */
    uint64_t next_offset, producer_epoch;
    bool has_batches, is_terminated;
    wn_namespace *space; /* NULL if it is temporary. */
    wn_link in_namespace;
    struct wn_compaction *compaction; /* NULL until one is started. */
    wn_subscription *subscriptions;
    wn_subscription *queue; /* The one of them that is the JMS queue, or NULL. */
    wn_sequence *sequences;
    wn_set delayed;
    struct wn_marks *marks; /* NULL until a message needs one. */

    const struct wn_jms_client *creator; /* Of a temporary one. */

    uint64_t visible_end;   /* Messages below it are durable. */
    uint64_t recovered_end; /* Those below it are from before this run. */
    wn_link published;
    wn_link unfiltered; /* Subscriptions with no subscription-level selector. */
    wn_index *filtered; /* The others; NULL while there are none. */
    size_t filtered_count;
    wn_link withholding; /* Routings that hold back a delayed message. */
    wn_idmap open_batches;
    struct wn_topic_columns *columns; /* NULL until a selector has gone over its backlog. */

    wn_producer *producers; /* Those that may write. */
    wn_link waiting_producers;
    size_t subscriber_count;

    wn_link untidy;
    wn_set spare; /* Whole entries that no subscription needed at the last sweep. */
    uint64_t spare_bytes, state_bytes, expiry_ms;
    wn_waiter expiring;     /* For the page in which the time to live runs out. */
    uint64_t backlog_bound; /* No less than the bytes that subscriptions need. */
    uint64_t backlog_gate;  /* While the bound is below this, nothing about the topic refuses a send. */
    bool is_backlog_exact, is_backlog_too_old;

    uint64_t messages_in, bytes_in, messages_out, bytes_out, parsed, evaluated;
};

struct wn_producer {
    UT_hash_handle hh;
    wn_link waiting;
    wn_topic *topic;
    char *name;
    const char *address;
    const wn_producer_port *port;
    void *owner;
    bool is_exclusive, has_epoch;
    uint64_t epoch;
};

/* A subscription has up to two subscription-level selectors, and both must match. */
enum { WN_BROUGHT, WN_ASSIGNED, WN_SELECTOR_SLOTS };

/* What a pass over stored messages knows of those ahead. Zero it when the pass begins. */
typedef struct {
    uint64_t unjudged_to; /* Below this, messages must be read. */
    uint64_t built_to;    /* Below this, it has had columns built once. */
} wn_scan_place;

/* Stored messages that a subscription took on without having matched them. They are pending meanwhile.
 * The selectors are those in force at the time, so the outcome does not depend on how fast the disk is. */
typedef struct {
    wn_range offsets;
    wn_selector *selectors[WN_SELECTOR_SLOTS];
    wn_scan_place place; /* These two are not durable. */
    wn_scan *scan;
} wn_sift;

/* The form that the entry at a start position must take, for the client to see where it starts.
 * The numbers are stored. */
typedef enum { WN_START_FREELY, WN_START_WITH_SINGLES, WN_START_WITH_BATCH } wn_start_form;

struct wn_subscription {
    UT_hash_handle hh;
    wn_topic *topic;

    /* Durable, if it is. */
    uint64_t id;
    char *name;
    uint32_t type;
    unsigned flags; /* See records.h. The next three follow from them and the name. */
    bool is_durable, is_reader;
    uint8_t standing;  /* WN_JMS_QUEUE for a queue and its browsers, WN_JMS_SUBSCRIBER, or 0. */
    uint64_t no_local; /* The publisher whose messages it ignores, or 0. */
    wn_selector *selectors[WN_SELECTOR_SLOTS];
    wn_properties properties; /* One allocation. */
    wn_set pending;           /* Not acknowledged. */
    wn_set unreadable;        /* Pending because its selectors could not see into them. */
    uint64_t trusted_from;    /* Pending messages from here on have passed the present selectors. */
    wn_sift *sift;
    wn_start_form start_form;
    uint64_t start_entry;
    uint64_t passed_by,
        passed_below; /* Whose cumulative acknowledgement left backlog behind it, and where. */

    wn_link unfiltered;
    wn_index_member *filtered;
    wn_dispatcher *dispatcher;  /* The default one. NULL until a consumer attaches. */
    struct wn_overlay *overlay; /* A plugin's, or NULL. */
    bool plugin_filters, plugin_chooses;
    uint64_t split_below; /* For a plugin's sake, no batch below it goes whole. */
    wn_routing *routing;  /* NULL while none is attached. */
    wn_waiter task, reading;

    wn_link acking;
    wn_set acked;          /* Gathered for this turn's record. */
    wn_tally redeliveries; /* Only those over AMQP are logged. */
    wn_set held_back;      /* With no consumer, yet not to be sent: in a transaction, resting, or dying. */
    wn_set *dying;         /* Dead letters yet to be moved: a set for each cause, or NULL. */

    uint64_t setup_turn; /* When it was made or configured, if it is durable and that was in this run. */
    wn_link lingering;
    uint64_t linger_until_ms;
    uint64_t aged_offset, aged_ms; /* The stored time of one message, kept for stats. */
    uint64_t messages_out, redelivered, expired, dropped, examined, dead_lettered;
    uint64_t type_misses, evaluated; /* Less those that an index still counts for it. */
};

/* The consumers of one subscription that have the same consumer-level selector, or none; or one of them
 * alone, once it has passed over a message. */
struct wn_lane {
    UT_hash_handle hh;
    wn_selector *selector;
    wn_index_member *member;
    const wn_consumer **consumers;
    size_t consumer_count, consumer_capacity;
    size_t hungry; /* Consumers with credit. */
    wn_set ready;  /* What it selects of `wanted`. */
    wn_range scan; /* Routed before it came, and not yet looked at for it. */
    wn_scan_place place;
    struct wn_ranks *ranks; /* Over `ready`. */
    wn_link busy, scanning;
    bool is_private;
    uint8_t private_key[1 + sizeof(uint64_t)];
};

/* Where an attended subscription's pending messages are. Each is in exactly one of `unrouted`, `withheld`,
 * `wanted`, `parked`, a consumer's `unacked`, on Shared a consumer's `waiting`, and the subscription's
 * `acked` and `held_back`. */
struct wn_routing {
    wn_subscription *subscription;
    wn_set unrouted;   /* New or returned: not yet matched against the lanes. */
    wn_set withheld;   /* Delayed. */
    wn_set wanted;     /* Some lane selects them. */
    wn_set parked;     /* No lane does. */
    wn_set unreadable; /* Found so while routing; may hold messages that have since gone. */
    wn_set left;       /* By the plugin, for any consumer; the same. */
    wn_set bound;      /* Members of groups that have been in a `waiting`; the same. */

    wn_lane *lanes;
    wn_lane **plain; /* Those without a selector. */
    size_t plain_count, plain_capacity;
    wn_index *index; /* The other lanes; NULL while there are none. */
    wn_link busy;    /* Lanes that may have both messages and credit. */
    wn_link scanning;
    wn_scan *scan;      /* For the first of those. */
    bool is_fresh;      /* Nothing has been routed since it began or restarted. */
    bool lanes_overlap; /* While false, no wanted message is in two lanes, so nobody need look for the others.
                         */

    wn_link subscribers;
    size_t subscriber_count, hungry;
    wn_link doubting;      /* Subscribers with acknowledgements still to be checked. */
    wn_link owed;          /* Subscribers that may have messages in their `waiting`. */
    wn_subscriber *active; /* On Exclusive and Failover. */
    uint64_t resume_turn;  /* There, nothing is sent until this turn is durable. */
    bool have_consumers_changed;
    uint64_t turns_served;

    struct wn_keys *keys;     /* On Key_Shared. */
    wn_idmap chunk_takers;    /* On Shared: who gets the rest of each chunked message. */
    struct wn_groups *groups; /* On a queue, once a message has had one. */
    bool has_had_jms;         /* Then it heeds priorities, groups and expiry, as a queue does. */
    const wn_consumer **candidates;
    size_t candidate_capacity;

    wn_waiter durable;
    wn_link withholding;
};

struct wn_subscriber {
    wn_consumer view;
    wn_subscription *subscription;
    wn_lane *lane;
    wn_link link, doubting, owed;
    const char *address;
    const wn_subscriber_port *port;
    void *owner;
    wn_selector *brought; /* The subscription-level selector that it came with. */
    wn_key_range *key_ranges;
    size_t key_range_count;
    wn_encoding encoding;
    bool wants_singles, acks_on_send, was_blocked, knows_its_activity, has_passed_over;
    bool reads_compacted;
    uint8_t pauses;
    struct wn_superseded *skipped; /* The compaction that it reads by, or NULL. */

    /* For plugins. */
    wn_selector *stated; /* The selector that it came with, at either level. */
    char *metadata;      /* Names and values in turn, each ended by a NUL, and then an empty name; or NULL. */
    size_t metadata_size;
    void *plugin_states[2];
    uint64_t rests_until_ms;
    wn_backoff backoff;

    int64_t permits, unacked_limit;
    wn_set unacked;
    wn_set waiting; /* Those that wait for its credit. On Key_Shared it may hold some that have since gone. */
    struct wn_ranks *waiting_ranks;
    wn_set refused;    /* Those that it will not or cannot take, though it selects them. */
    wn_set left;       /* Those that a plugin has left for it. */
    wn_tally releases; /* How often it has released each message. */
    wn_link groups;    /* Those that it owns. */
    wn_set doubtful;   /* Acknowledged by it, but not known to match its selectors. */
    /* Its client silently drops what lies below its last cumulative acknowledgement, so that is not for it.
     */
    uint64_t acked_below;
    uint64_t sent_below;
    wn_set late;           /* Unmatched until a selector changed, so perhaps sent after later messages. */
    uint64_t late_until;   /* Those later messages lie below this. */
    uint64_t *chunked_ids; /* Its entries in `chunk_takers`. */
    size_t chunked_count, chunked_capacity;
    wn_idmap half_sent; /* Chunked messages of which it has been sent some, but not the last. */
    uint64_t keys_held;

    /* The search for its last match: `found` is the answer below `known_to`, and `left` is still to be read.
     */
    struct {
        uint64_t found, known_to, searching_to;
        wn_range left;
    } last;
};

wn_shard *wn_shard_new(wn_env *, const wn_settings *, const wn_factory *); /* It has no store yet. */

static inline wn_subscriber *wn_subscriber_of(const wn_consumer *view)
{
    return WN_CONTAINER(view, wn_subscriber, view);
}

static inline uint64_t wn_policy_of(const wn_topic *topic, wn_policy policy, uint64_t otherwise)
{
    return topic->space ? wn_policies_get(&topic->space->policies, policy, otherwise) : otherwise;
}

static inline bool wn_is_shared_type(uint32_t type)
{
    return type == WN_SHARED || type == WN_KEY_SHARED;
}

static inline bool wn_is_filtered(const wn_subscription *subscription)
{
    return subscription->selectors[WN_BROUGHT] || subscription->selectors[WN_ASSIGNED];
}

static inline bool wn_passes_over(const wn_subscriber *subscriber, uint64_t offset)
{
    return subscriber->has_passed_over &&
           (wn_set_has(&subscriber->refused, offset) || wn_set_has(&subscriber->left, offset));
}

/* `why` is its `refused` or its `left`. */
static inline void wn_pass_over_from_now(wn_subscriber *subscriber, wn_set *why, wn_range offsets)
{
    subscriber->has_passed_over = true;
    wn_set_add(why, offsets);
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
    if (!wn_link_is_listed(&subscription->task.link))
        wn_list_append(&subscription->topic->shard->tasks, &subscription->task.link);
}

/* The same, once more of the log is durable. */
static inline void wn_schedule_when_durable(wn_routing *routing)
{
    if (!wn_link_is_listed(&routing->durable.link))
        wn_list_append(&routing->subscription->topic->shard->awaiting_durable, &routing->durable.link);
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

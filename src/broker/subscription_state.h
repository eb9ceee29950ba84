/* subscription_state.h: the part of state.h that there may be a million of: a subscription, its routing and
 * lanes, and its consumers.
 *
 * What every message touches comes first in each, up to `cold`, so that it can be fetched ahead. What most
 * never need is in their `extras`: read those through the pointer, and write them through the accessor. */
#ifndef WN_BROKER_SUBSCRIPTION_STATE_H
#define WN_BROKER_SUBSCRIPTION_STATE_H

#include "base/idmap.h"
#include "base/meter.h"
#include "base/table.h"
#include "base/tally.h"
#include "broker/subscriber.h"
#include "match/index.h"
#include "selector/shared.h"

typedef struct wn_topic wn_topic;
typedef struct wn_subscription wn_subscription;
typedef struct wn_routing wn_routing;
typedef struct wn_lane wn_lane;
typedef struct wn_scan wn_scan;

/* A wait that a plugin asks for again and again grows, for as long as `progress` does not. */
typedef struct {
    uint64_t progress, wait_ms;
} wn_backoff;

/* Why a subscriber has no credit, whatever its permits. */
enum { WN_PAUSED_FOR_ROOM = 1, WN_PAUSED_BY_PLUGIN = 2 };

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

/* Fields marked D are durable, if the subscription is. */
struct wn_subscription {
    /* For publishing. */
    wn_waiter task;
    wn_topic *topic;
    wn_routing *routing;                       /* NULL while no consumer is attached. */
    wn_set pending;                            /* D. Not acknowledged. */
    wn_set unrouted;                           /* New or returned: its routing has yet to match them. */
    wn_selector *selectors[WN_SELECTOR_SLOTS]; /* D */
    wn_link unfiltered;
    uint32_t later_round;       /* The shard's, while its task is in `later_tasks`. */
    uint8_t standing;           /* D. WN_JMS_QUEUE for a queue and its browsers, WN_JMS_SUBSCRIBER, or 0. */
    bool is_durable, is_reader; /* D. These and `standing` follow from `flags` and the name. */

    /* For acknowledging. */
    uint32_t type;  /* D */
    unsigned flags; /* D. See records.h. */
    uint64_t id;    /* D */
    wn_link acking;
    wn_set acked;          /* Gathered for this turn's record. */
    wn_set unreadable;     /* D. Pending because its selectors could not see into them. */
    wn_set held_back;      /* With no consumer, yet not to be sent: in a transaction, resting, or dying. */
    wn_tally redeliveries; /* Only those over AMQP are logged. */

    /* For delivering. */
    uint64_t trusted_from;      /* D. Pending messages from here on have passed the present selectors. */
    wn_sift *sift;              /* D */
    wn_set *dying;              /* Dead letters yet to be moved: a set for each cause, or NULL. */
    wn_dispatcher *dispatcher;  /* The default one. NULL until a consumer attaches. */
    struct wn_overlay *overlay; /* A plugin's, or NULL. */
    bool plugin_filters, plugin_chooses;
    wn_start_form start_form; /* D */
    uint64_t messages_out, time_ns;
    uint64_t evaluated, type_misses; /* Both less those that an index still counts for it. */

    union {
        UT_hash_handle hh;
        char cold;
    };
    uint64_t no_local;        /* D. The publisher whose messages it ignores, or 0. */
    wn_properties properties; /* D. One allocation. */
    uint64_t start_entry;     /* D. Where it began or last sought, or the start of the entry there. */
    uint64_t passed_by,
        passed_below; /* D. Whose cumulative acknowledgement left backlog behind it, and where. */
    wn_index_member *filtered;
    uint64_t split_below; /* For a plugin's sake, no batch below it goes whole. */
    wn_waiter reading;
    uint64_t setup_turn; /* When it was made or configured, if it is durable and that was in this run. */
    wn_link lingering;
    uint64_t linger_until_ms;
    uint64_t aged_offset, aged_ms; /* The stored time of one message, kept for stats. */
    uint64_t redelivered, expired, dropped, examined, dead_lettered;
    struct wn_fates *fates; /* NULL until a message leaves other than by an acknowledgement. */
    char name[];            /* D */
};

/* The consumers of one subscription that have the same consumer-level selector, or none; or one of them
 * alone, once it has passed over a message. */
struct wn_lane {
    wn_set ready;  /* What it selects of `wanted`. */
    wn_range scan; /* Routed before it came, and not yet looked at for it. */
    wn_link busy;
    struct wn_ranks *ranks; /* Over `ready`. */
    const wn_consumer **consumers, *first_consumer;
    uint32_t consumer_count, consumer_capacity;
    uint32_t hungry; /* Consumers with credit. */
    bool is_private;

    union {
        wn_link link;
        char cold;
    };
    wn_selector *selector;
    wn_index_member *member;
    wn_scan_place place;
    wn_link scanning;
};

typedef struct {
    wn_routing *routing;
    wn_set withheld;   /* Delayed. */
    wn_set unreadable; /* Found so while routing; may hold messages that have since gone. */
    wn_set left;       /* By the plugin, for any consumer; the same. */
    wn_set bound;      /* Members of groups that have been in a `waiting`; the same. */
    wn_link withholding;
    wn_link doubting;         /* Extras of subscribers with acknowledgements still to be checked. */
    wn_idmap chunk_takers;    /* On Shared: who gets the rest of each chunked message. */
    struct wn_groups *groups; /* On a queue, once a message has had one. */
    const wn_consumer **candidates;
    size_t candidate_capacity;
} wn_routing_extras;

/* Where an attended subscription's pending messages are. Each is in exactly one of `withheld`, `wanted`,
 * `parked`, a consumer's `unacked`, on Shared a consumer's `waiting`, and the subscription's `unrouted`,
 * `acked` and `held_back`. */
struct wn_routing {
    wn_subscription *subscription;
    const wn_routing_extras *extras;
    wn_set wanted; /* Some lane selects them. */

    wn_lane **plain, *first_plain; /* The lanes without a selector. */
    uint32_t plain_count, plain_capacity;
    wn_index *index; /* The other lanes; NULL while there are none. */
    wn_link busy;    /* Lanes that may have both messages and credit. */
    wn_link scanning;
    wn_link owed; /* Subscribers that may have messages in their `waiting`. */
    wn_link subscribers;
    wn_subscriber *active; /* On Exclusive and Failover. */
    uint64_t resume_turn;  /* There, nothing is sent until this turn is durable. */
    struct wn_keys *keys;  /* On Key_Shared. */
    uint64_t turns_served;
    uint32_t hungry;
    bool is_fresh;      /* Nothing has been routed since it began or restarted. */
    bool lanes_overlap; /* While false, no wanted message is in two lanes. */
    bool have_consumers_changed;
    bool has_had_jms; /* Then it heeds priorities, groups and expiry, as a queue does. */

    union {
        wn_set parked; /* No lane selects them. */
        char cold;
    };
    wn_link lanes;
    uint32_t lane_count, subscriber_count;
    wn_scan *scan; /* For the first lane in `scanning`. */
};

/* The search for a consumer's last match: `found` is the answer below `known_to`, and `left` is still to be
 * read. */
typedef struct {
    uint64_t found, known_to, searching_to;
    wn_range left;
} wn_last_search;

typedef struct {
    wn_subscriber *subscriber;
    wn_key_range *key_ranges;
    size_t key_range_count;
    uint64_t keys_held;

    /* For plugins. */
    void *plugin_states[2];
    uint64_t rests_until_ms;
    wn_backoff backoff;
    wn_set left; /* Those that a plugin has left for it. */

    wn_set refused;    /* Those that it will not or cannot take, though it selects them. */
    wn_tally releases; /* How often it has released each message. */
    wn_link groups;    /* Those that it owns. */
    wn_set doubtful;   /* Acknowledged by it, but not known to match its selectors. */
    wn_link doubting;
    wn_set late;           /* Unmatched until a selector changed, so perhaps sent after later messages. */
    uint64_t late_until;   /* Those later messages lie below this. */
    uint64_t *chunked_ids; /* Its entries in `chunk_takers`. */
    size_t chunked_count, chunked_capacity;
    wn_idmap half_sent; /* Chunked messages of which it has been sent some, but not the last. */
    wn_last_search last;
} wn_subscriber_extras;

struct wn_subscriber {
    wn_consumer view;
    wn_subscription *subscription;
    wn_lane *lane;
    const wn_subscriber_extras *extras;
    const wn_subscriber_port *port;
    void *owner;
    int64_t permits, unacked_limit;
    wn_set unacked;
    wn_set waiting; /* Those that wait for its credit. On Key_Shared it may hold some that have since gone. */
    uint64_t acked_below; /* Its client silently drops what lies below its last cumulative acknowledgement. */
    uint64_t sent_below;
    wn_meter meter;
    struct wn_superseded *skipped; /* The compaction that it reads by, or NULL. */
    wn_encoding encoding;
    bool wants_singles, acks_on_send, was_blocked, knows_its_activity, has_passed_over;
    bool reads_compacted;
    uint8_t pauses;
    uint32_t texts_size;

    union {
        wn_link link;
        char cold;
    };
    wn_link owed;
    struct wn_ranks *waiting_ranks;
    const char *address;
    wn_selector *brought; /* The subscription-level selector that it came with. */
    wn_selector *stated;  /* The selector that it came with, at either level. */
    /* Its metadata for plugins: names and values in turn, each ended by a NUL, and then an empty name. Its
     * own name follows. */
    char texts[];
};

/* The extras that all share until they need their own. */
extern const wn_routing_extras wn_no_routing_extras;
extern const wn_subscriber_extras wn_no_subscriber_extras;

void wn_routing_make_extras(wn_routing *routing);
void wn_subscriber_make_extras(wn_subscriber *subscriber);
void wn_routing_free_extras(wn_routing *routing);
void wn_subscriber_free_extras(wn_subscriber *subscriber);

/* Both are NULL while it has none of its own, and so nothing there to clear or to take away from. */
static inline wn_routing_extras *wn_routing_extras_if_any(wn_routing *routing)
{
    return routing->extras->routing ? (wn_routing_extras *)routing->extras : NULL;
}

static inline wn_subscriber_extras *wn_extras_if_any(wn_subscriber *subscriber)
{
    return subscriber->extras->subscriber ? (wn_subscriber_extras *)subscriber->extras : NULL;
}

static inline wn_routing_extras *wn_routing_extras_of(wn_routing *routing)
{
    if (!routing->extras->routing)
        wn_routing_make_extras(routing);
    return (wn_routing_extras *)routing->extras;
}

static inline wn_subscriber_extras *wn_extras_of(wn_subscriber *subscriber)
{
    if (!subscriber->extras->subscriber)
        wn_subscriber_make_extras(subscriber);
    return (wn_subscriber_extras *)subscriber->extras;
}

static inline wn_lane *wn_lane_of(const wn_link *link)
{
    return WN_CONTAINER(link, wn_lane, link);
}

static inline wn_subscriber *wn_subscriber_of(const wn_consumer *view)
{
    return WN_CONTAINER(view, wn_subscriber, view);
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
    return subscriber->has_passed_over && (wn_set_has(&subscriber->extras->refused, offset) ||
                                           wn_set_has(&subscriber->extras->left, offset));
}

/* `why` is the `refused` or the `left` of its extras. */
static inline void wn_pass_over_from_now(wn_subscriber *subscriber, wn_set *why, wn_range offsets)
{
    subscriber->has_passed_over = true;
    wn_set_add(why, offsets);
}

#endif

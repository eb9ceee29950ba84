/* subscriber.h: a consumer attached to a subscription. Every call acts as the role that attached.
 * It is sent only durable messages that its selectors match, and never more than its permits allow, except
 * that a batch sent whole may overdraw them. */
#ifndef WN_BROKER_SUBSCRIBER_H
#define WN_BROKER_SUBSCRIBER_H

#include "broker/subscription.h"

typedef struct wn_subscriber wn_subscriber;

typedef enum {
    WN_AS_STORED, /* The envelope's bytes: the entry, or one message of it in the consumer's encoding. */
    WN_AS_SINGLE, /* One message, cut out of `batch`. */
    WN_AS_MASKED  /* `batch`, with only `members` filled in. */
} wn_form;

/* Valid during the call that it is passed to. */
typedef struct {
    wn_form form;
    wn_range entry;  /* The offsets of the stored entry. */
    uint64_t offset; /* Of a single, or of the first message. */
    const wn_envelope *envelope;
    const wn_batch *batch;
    const wn_set *members; /* Those of the entry's messages that count, or NULL for all. */
    uint32_t redeliveries;
    size_t size; /* In bytes, near enough. */
} wn_delivery;

/* The broker's calls to a protocol. None may call a function that changes the broker. */
typedef struct {
    /* False if the connection has no room: nothing more comes until wn_subscriber_resume(). */
    bool (*deliver)(void *owner, const wn_delivery *);
    void (*activity_changed)(void *owner, bool is_active); /* On Failover. */
    void (*closed)(void *owner);                           /* The broker is about to free it. */
    void (*reached_end)(void *owner); /* Of a terminated topic. It may come again, and may be NULL. */
    /* If set, fetches what `deliver` needs beyond the owner: one pointer away, and later two. */
    void (*warm)(const void *owner, unsigned steps);
} wn_subscriber_port;

/* What happens to a message that the consumer's own selector misses. */
typedef enum {
    WN_MISS_BY_TYPE, /* It stays on Shared and Key_Shared, and is ignored on the others. */
    WN_MISS_IGNORED,
    WN_MISS_STAYS
} wn_miss;

/* What only jms.h asks for. */
typedef struct {
    const struct wn_jms_client *client;
    unsigned flags; /* Of a new subscription, besides being durable or a reader's. */
    uint64_t no_local;
    bool acks_on_send;
} wn_jms_wishes;

typedef struct {
    const wn_jms_wishes *jms; /* NULL for a Pulsar consumer. */
    const wn_topic_name *topic;
    wn_bytes subscription, name;
    uint32_t type, priority;
    bool is_durable, may_create_topic;
    bool is_reader; /* It changes nothing: it has no limit on what it leaves unacknowledged, and no expiry. */
    bool wants_singles;   /* Never send it a readable batch whole. */
    bool reads_compacted; /* On Exclusive and Failover. */
    wn_position start;    /* Of a new subscription. */
    wn_bytes selector;    /* Blank for none. */
    wn_miss miss;
    wn_properties subscription_properties;
    wn_bytes metadata;              /* For plugins: see wn_metadata_add(). */
    const wn_key_range *key_ranges; /* NULL unless it is sticky. */
    size_t key_range_count;
    const char *address; /* Outlives the subscriber. */
    const wn_subscriber_port *port;
    void *owner;
} wn_subscriber_request;

/* A refusal leaves nothing behind. WN_BUSY if the attached consumers are in the way, WN_EXISTS if the
 * default dispatcher will not have it. */
wn_status wn_subscriber_attach(wn_shard *, const wn_role *, const wn_subscriber_request *, wn_waiter *,
                               wn_subscriber **, wn_error *);

/* What it left unacknowledged goes back, with no redelivery counted. */
void wn_subscriber_detach(wn_subscriber *subscriber);

/* The same, for a client that has said that this consumer will not be back. */
void wn_subscriber_close(wn_subscriber *subscriber);

uint64_t wn_subscriber_topic_id(const wn_subscriber *subscriber);

void wn_subscriber_grant(wn_subscriber *subscriber, uint32_t permits);
void wn_subscriber_resume(wn_subscriber *subscriber);

/* The offsets of the stored entry that holds `offset`, or an empty range. */
wn_range wn_subscriber_entry_at(const wn_subscriber *subscriber, uint64_t offset);

/* Both remove only messages that this consumer's selectors match, whether or not it was sent them. */
void wn_subscriber_ack(wn_subscriber *subscriber, wn_range offsets);
wn_status wn_subscriber_ack_below(wn_subscriber *subscriber, uint64_t end, wn_error *error);

/* WN_AGAIN while an acknowledged message must still be read to see whether the selectors match it. */
wn_status wn_subscriber_settle_acks(wn_subscriber *subscriber, wn_waiter *waiter);

/* Sends again what it holds unacknowledged among `offsets`, counting a redelivery. */
void wn_subscriber_return(wn_subscriber *subscriber, wn_range offsets);

/* On success both close every consumer of the subscription, this one included. */
wn_status wn_subscriber_unsubscribe(wn_subscriber *subscriber, bool force, wn_error *error);
wn_status wn_subscriber_seek(wn_subscriber *subscriber, wn_position position, wn_waiter *waiter,
                             wn_error *error);

typedef struct {
    uint64_t offset; /* WN_NO_OFFSET if no stored message matches. */
    wn_range entry;
    bool is_in_batch; /* It will arrive inside its batch, not cut out of it. */

    /* Where the entry of the first unacknowledged message begins; WN_NO_OFFSET if none comes by `offset`. */
    uint64_t unacked_from;
} wn_last_match;

/* The topic's last message that this consumer selects. */
wn_status wn_subscriber_last_match(wn_subscriber *subscriber, wn_waiter *waiter, wn_last_match *last);

#endif

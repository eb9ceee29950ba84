/* jms.h: the broker as JMS sees it: queues, topics, named subscriptions, temporary destinations and
 * transactions, over the same topics that Pulsar clients use. It knows AMQP's messages, but not its frames.
 *
 * Every call acts as the role that connected. What a call changed is durable once the shard's durable turn
 * has reached the turn of the call. A partitioned topic is one destination. */
#ifndef WN_BROKER_JMS_H
#define WN_BROKER_JMS_H

#include "broker/subscription.h"

typedef struct wn_jms_client wn_jms_client;
typedef struct wn_jms_temporary wn_jms_temporary;
typedef struct wn_jms_sender wn_jms_sender;
typedef struct wn_jms_consumer wn_jms_consumer;
typedef struct wn_transaction wn_transaction;

typedef enum { WN_KIND_UNSTATED, WN_KIND_QUEUE, WN_KIND_TOPIC } wn_jms_kind;

/* As the client wrote it: a topic's name or `topic::subscription`, perhaps after `queue://` or `topic://`. */
typedef struct {
    wn_bytes text;
    wn_jms_kind kind;
} wn_jms_address;

/* ---- Clients ---- */

/* WN_EXISTS if the id is in use, and either its user or this client wants it alone. `peer` outlives it. */
wn_status wn_jms_connect(wn_shard *, const wn_role *, wn_bytes client_id, bool wants_id_alone,
                         const char *peer, wn_jms_client **, wn_error *);

/* After its senders, consumers, transactions and temporary destinations have ended. */
void wn_jms_disconnect(wn_jms_client *client);

/* Counts memory that its connection keeps against limits.state. The first little is free, so that consumers
 * can still come to a broker that is full. Give all of it back before disconnecting. */
wn_status wn_jms_reserve(wn_jms_client *client, size_t size, wn_error *error);
void wn_jms_unreserve(wn_jms_client *client, size_t size);

/* ---- Temporary destinations ---- */

wn_status wn_jms_temporary_create(wn_jms_client *, wn_jms_kind, wn_jms_temporary **, wn_error *);
const char *wn_jms_temporary_address(const wn_jms_temporary *temporary);
void wn_jms_temporary_delete(wn_jms_temporary *temporary); /* Closes its consumers. */

/* ---- Transactions ---- */

wn_status wn_transaction_begin(wn_jms_client *, wn_transaction **, wn_error *);

/* Makes its commit fail with this reason, unless it already has one. */
void wn_transaction_doom(wn_transaction *transaction, const char *reason);

/* Both free it. A commit that fails has rolled back. A rollback fails each delivery that it had settled. */
wn_status wn_transaction_commit(wn_transaction *transaction, wn_error *error);
void wn_transaction_roll_back(wn_transaction *transaction);

/* ---- Sending ---- */

/* With no address, each message names its own. Otherwise the destination is made if it is missing. */
wn_status wn_jms_sender_open(wn_jms_client *, const wn_jms_address *, wn_jms_sender **, wn_error *);
void wn_jms_sender_close(wn_jms_sender *sender);

/* Copies the sections of one AMQP message. `transaction` may be NULL; a refusal dooms it. */
wn_status wn_jms_send(wn_jms_sender *, wn_transaction *transaction, wn_bytes message, wn_error *);

/* ---- Consuming ---- */

/* Names one delivery to its consumer. */
typedef struct {
    uint64_t offset;
    uint32_t partition;
} wn_jms_ticket;

/* The message is `header` and then `rest`, which are valid during the call. */
typedef struct {
    wn_jms_ticket ticket;
    wn_bytes header, rest;
} wn_jms_delivery;

/* The broker's calls to the protocol, from inside any call or turn. None may call the broker. */
typedef struct {
    /* Uses one credit. False if the connection has no room: nothing more comes until it is resumed. */
    bool (*deliver)(void *owner, const wn_jms_delivery *);
    void (*drained)(void *owner); /* Its credit is now 0. */

    /* It gets nothing more, as its destination or subscription was deleted or moved. Its owner still
     * closes it. */
    void (*ended)(void *owner);
} wn_jms_consumer_port;

typedef struct {
    wn_jms_address address;
    wn_bytes name;     /* For stats. */
    wn_bytes selector; /* Blank for none. */
    wn_bytes metadata; /* For plugins: see wn_metadata_add(). */
    bool no_local;     /* Only on a topic. */
    bool is_browser;   /* Only on a queue. */
    bool acks_on_send; /* No delivery will be settled. */

    /* Only on a topic. With either of the first two, `subscription` names it: for this client id alone,
     * unless it is global. */
    bool is_durable, is_shared, is_global;
    wn_bytes subscription;

    const wn_jms_consumer_port *port;
    void *owner;
} wn_jms_consumer_request;

/* A refusal leaves nothing behind. It starts with no credit. */
wn_status wn_jms_consumer_open(wn_jms_client *, const wn_jms_consumer_request *, wn_jms_consumer **,
                               wn_error *);

/* What the address turned out to be. */
wn_jms_kind wn_jms_consumer_kind(const wn_jms_consumer *consumer);

/* Once this turn is durable, a crash cannot undo its subscription, or bring back an old selector. */
uint64_t wn_jms_consumer_setup_turn(const wn_jms_consumer *consumer);

/* What it has not settled goes back: as failed deliveries if the client was lost, else as never seen. */
void wn_jms_consumer_close(wn_jms_consumer *consumer, bool is_lost);

/* Sets its credit. With `drain`, `drained` follows in a later turn, once the credit is used or it has been
 * sent all that it selects of what is published by now; unless another call comes first. */
void wn_jms_consumer_flow(wn_jms_consumer *consumer, uint32_t credit, bool drain);
void wn_jms_consumer_resume(wn_jms_consumer *consumer);

typedef enum {
    WN_ACCEPTED,
    WN_UNSEEN,      /* It goes back as it was. */
    WN_RELEASED,    /* The same, but this consumer may do that to it only redelivery.max times. */
    WN_FAILED,      /* It goes back with a delivery counted. */
    WN_NOT_HERE,    /* Unseen, and never again for this consumer. */
    WN_FAILED_HERE, /* Failed, and never again for this consumer. */
    WN_REJECTED     /* It becomes a dead letter. */
} wn_outcome;

/* For those that are about to settle, as warming.h describes. */
void wn_jms_warm_consumers(const wn_jms_consumer *const *consumers, size_t count);

/* `transaction` may be NULL. Does nothing if the consumer no longer holds that message. */
void wn_jms_settle(wn_jms_consumer *, wn_transaction *transaction, wn_jms_ticket, wn_outcome);

/* ---- Durable subscriptions ---- */

/* Valid until the next call that changes anything. */
typedef struct {
    wn_bytes address, selector;
    bool no_local, is_shared;
} wn_jms_subscription;

/* Both give WN_NOT_FOUND if there is none. The second gives WN_BUSY while it has consumers. */
wn_status wn_jms_subscription_find(wn_jms_client *, wn_bytes name, bool is_global, wn_jms_subscription *,
                                   wn_error *);
wn_status wn_jms_unsubscribe(wn_jms_client *, wn_bytes name, bool is_global, wn_error *);

#endif

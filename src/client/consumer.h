/* consumer.h: hands each message of a durable subscription to a callback, then acknowledges it.
 * As stock clients do, it checks checksums, acknowledges each frame by its id in grouped ACK commands, and
 * returns permits once half its queue is used. A frame that it cannot read fails the connection. */
#ifndef WN_CLIENT_CONSUMER_H
#define WN_CLIENT_CONSUMER_H

#include "client/connection.h"
#include "client/message.h"

typedef struct wn_client_consumer wn_client_consumer;

typedef struct {
    const char *topic, *subscription, *name;
    int type;           /* WN_PULSAR_SHARED and the like. */
    bool from_earliest; /* Otherwise a new subscription starts at the topic's end. */
    bool is_pipelined;  /* Opening does not wait for the answer, so a refusal goes unseen. */
    const wn_client_property *properties;
    size_t property_count;
    uint32_t queue_size; /* The permits that the broker holds at most. */
    void (*on_message)(void *context, const wn_client_message *message);
    void *context;
    bool is_reader;
    /* In place of `on_message`: gets each MESSAGE frame, acknowledges for itself, and returns the permits
     * used. */
    uint32_t (*on_frame)(void *context, const wn_pulsar_frame *frame);
} wn_consumer_options;

wn_status wn_consumer_open(wn_connection *connection, const wn_consumer_options *options,
                           wn_client_consumer **out, wn_error *error);

/* Holds an acknowledgement, to be sent with others. */
void wn_consumer_ack(wn_client_consumer *consumer, uint64_t ledger, uint64_t entry);

/* Sends the acknowledgements that are still held, and waits for the broker's receipt. */
wn_status wn_consumer_confirm_acks(wn_client_consumer *consumer, wn_error *error);

/* The messages of its subscription that the broker counts as unacknowledged. */
wn_status wn_consumer_backlog(wn_client_consumer *consumer, uint64_t *backlog, wn_error *error);

/* Either ends the consumer. Unsubscribing also deletes the subscription, and is for its last consumer. */
wn_status wn_consumer_close(wn_client_consumer *consumer, wn_error *error);
wn_status wn_consumer_unsubscribe(wn_client_consumer *consumer, wn_error *error);

/* Accepts NULL. Its memory is released on the loop's next turn. */
void wn_consumer_free(wn_client_consumer *consumer);

#endif

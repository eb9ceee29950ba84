/* amqp_consumer.h: hands each message of a queue or a topic to a callback, then acknowledges it.
 * As Qpid JMS does, it sends one disposition for each message, and renews its credit once 70% is used. */
#ifndef WN_CLIENT_AMQP_CONSUMER_H
#define WN_CLIENT_AMQP_CONSUMER_H

#include "client/amqp_client.h"
#include "client/message.h"

typedef struct wn_amqp_client_consumer wn_amqp_client_consumer;

typedef enum {
    WN_AMQP_TAKING,
    WN_AMQP_BROWSING,
    WN_AMQP_STREAMING /* A stream of RabbitMQ from its first message, with the selector as its SQL filter. */
} wn_amqp_reading;

typedef struct {
    wn_amqp_node node;
    const char *selector; /* NULL for none. */
    uint32_t credit;
    /* Returning false leaves the message unacknowledged, so that the broker keeps it. */
    bool (*on_message)(void *context, const wn_client_message *message);
    void *context;
    wn_amqp_reading reading;
} wn_amqp_consumer_options;

/* Opening takes two calls, so that many consumers can await their answers together. The second fails also if
 * the broker ignores the selector. */
wn_amqp_client_consumer *wn_amqp_client_consumer_new(wn_amqp_client *client,
                                                     const wn_amqp_consumer_options *options);
wn_status wn_amqp_client_consumer_start(wn_amqp_client_consumer *consumer, wn_error *error);
void wn_amqp_client_consumer_free(wn_amqp_client_consumer *consumer); /* Accepts NULL. */

/* Asks the queue for one message, and gives it back if it comes. */
wn_status wn_amqp_client_probe(wn_amqp_client *client, const char *queue, bool *has_message, wn_error *error);

#endif

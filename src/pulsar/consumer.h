/* consumer.h: a connection's end of one subscriber. */
#ifndef WN_PULSAR_CONSUMER_H
#define WN_PULSAR_CONSUMER_H

#include "broker/subscriber.h"
#include "pulsar/replies.h"

typedef struct {
    wn_link link;
    wn_stall stalled;
    wn_connection *connection;
    wn_subscriber *attached;
    uint64_t id, topic_id;
    int32_t partition;
    bool is_unsubscribing, knows_the_end;
    bool
        has_epoch; /* The Java client drops messages sent before its last request for redelivery, by epoch. */
    uint64_t epoch;
} wn_pulsar_consumer;

#define WN_NO_SUCH_CONSUMER "the consumer is closed"

static inline wn_pulsar_consumer *wn_find_consumer(const wn_connection *connection, uint64_t id)
{
    return wn_idmap_get(&connection->consumers_by_id, id);
}

/* The `deliver` of its port. */
bool wn_write_delivery(void *owner, const wn_delivery *delivery);

#endif

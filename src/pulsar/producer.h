/* producer.h: a connection's end of one producer. */
#ifndef WN_PULSAR_PRODUCER_H
#define WN_PULSAR_PRODUCER_H

#include "broker/producer.h"
#include "pulsar/replies.h"

typedef struct {
    wn_link link;
    wn_connection *connection;
    wn_producer *attached;
    uint64_t id, request, topic_id;
    wn_schema_version schema_version;
    /* Once set, the code for every later send: none may overtake one that will be sent again. */
    int32_t refusal;
    wn_buffer metadata;
} wn_pulsar_producer;

#endif

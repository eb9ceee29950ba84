/* look.h: an operator's look at one stored message. It changes nothing, and counts in no stats. */
#ifndef WN_BROKER_LOOK_H
#define WN_BROKER_LOOK_H

#include "broker/stats.h"
#include "message/convert.h"

typedef struct {
    uint64_t topic_id, offset;
} wn_message_id;

/* Takes LEDGER:ENTRY[:PARTITION[:BATCH_INDEX]], also after ID:, or with commas in brackets. */
wn_status wn_message_id_parse(wn_bytes text, wn_message_id *id, wn_error *error);

/* A Pulsar producer sends to all. A JMS one sends to a queue, a topic, or TOPIC::SUBSCRIPTION. */
typedef enum { WN_TO_ALL, WN_TO_THE_QUEUE, WN_TO_SUBSCRIBERS, WN_TO_A_SUBSCRIPTION } wn_audience;

/* Valid until the next call into the broker. It must not be copied. */
typedef struct {
    wn_message_id id;
    wn_bytes topic; /* In full, without the partition. */
    int32_t partition;
    wn_audience audience;
    bool is_readable; /* If not, the view shows what is outside its batch. */
    wn_message *message;
    wn_whereabouts where;
    wn_envelope envelope;
} wn_sight;

wn_status wn_look_at(const wn_subject *, wn_message_id, wn_waiter *, wn_sight *, wn_error *);

#endif

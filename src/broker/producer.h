/* producer.h: who may write to a topic, and writing to it. */
#ifndef WN_BROKER_PRODUCER_H
#define WN_BROKER_PRODUCER_H

#include "base/set.h"
#include "broker/shard.h"
#include "message/envelope.h"

typedef struct wn_producer wn_producer;

typedef enum {
    WN_ACCESS_SHARED,
    WN_ACCESS_EXCLUSIVE,
    WN_ACCESS_WAIT, /* Exclusive, once the others have gone. */
    WN_ACCESS_FENCE /* Exclusive, now: the others are closed. */
} wn_access;

/* The broker's calls to a protocol. Neither may call a function that changes the broker. */
typedef struct {
    void (*admitted)(void *owner); /* It was waiting, and may now write. */
    void (*closed)(void *owner);   /* The broker is about to free it. */
} wn_producer_port;

typedef struct {
    const wn_topic_name *topic;
    wn_bytes name; /* Made up if empty. */
    wn_access access;
    bool has_epoch; /* It had the topic to itself before, in `epoch`. */
    uint64_t epoch;
    wn_bytes initial_subscription; /* Made if missing, so that what is sent is kept. */
    const char *address;           /* Outlives the producer. */

    /* For stats. They outlive it too, and may be empty. */
    const char *client_version;
    wn_bytes metadata; /* See wn_metadata_add(). */

    const wn_producer_port *port;
    void *owner;
} wn_producer_request;

typedef struct {
    const char *name;
    uint64_t topic_id;     /* Never used for another topic. */
    int32_t partition;     /* Or -1. */
    int64_t last_sequence; /* The last stored under this name while duplicates were dropped, or -1. */
    uint64_t epoch;
    bool is_exclusive, is_waiting, drops_duplicates;
} wn_producer_info;

/* Makes the topic if it is missing. */
wn_status wn_producer_attach(wn_shard *, const wn_role *, const wn_producer_request *, wn_producer **,
                             wn_error *);
void wn_producer_detach(wn_producer *producer);
wn_producer_info wn_producer_describe(const wn_producer *producer);

/* Stores an entry, as the role that attached. `*offsets` is empty if it was dropped, as a duplicate or a late
 * reply. WN_FULL, WN_HELD and WN_TERMINATED are about the topic or the broker; any other refusal is about
 * this entry. */
wn_status wn_producer_publish(wn_producer *, const wn_envelope *, wn_range *offsets, wn_error *);

#endif

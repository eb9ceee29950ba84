/* connection.h: one client's connection, as the files of this folder share it.
 * Every request gets a reply or ends the connection. Replies that confirm something are held back, in order,
 * until it is durable; messages for consumers are durable already, and pass them. */
#ifndef WN_PULSAR_CONNECTION_H
#define WN_PULSAR_CONNECTION_H

#include "base/channel.h"
#include "base/idmap.h"
#include "base/stalls.h"
#include "base/warnings.h"
#include "broker/shard.h"
#include "wire/pulsar.h"

/* Clients differ in what they make of a refused send. */
typedef enum { WN_OTHER_CLIENT, WN_CPP_CLIENT, WN_GO_CLIENT } wn_client_kind;

typedef struct {
    wn_shard *shard;
    wn_channel *channel;
    const wn_role *role; /* NULL until CONNECT. */
    wn_client_kind client;
    char client_version[96];
    bool is_closing;

    wn_idmap producers_by_id, consumers_by_id;
    wn_link producers, consumers;
    wn_stalls stalled;

    wn_buffer held;
    wn_buffer held_turns; /* A queue of where each turn's replies begin in `held`. */
    uint64_t last_held_turn;
    wn_waiter durable;

    wn_buffer deferred; /* Frames whose commands must be tried again. */
    wn_waiter retry;
    bool is_retrying;

    uint64_t opened_ms, heard_ms;
    size_t unused_input;
    wn_warnings warnings;
    bool was_heard, is_pinged;
} wn_connection;

/* A handler returns WN_OK once it has replied, WN_AGAIN to be called again when `retry` is woken, or any
 * other status, with `error` saying why, to end the connection. `command` is the unpacked message of its
 * type. */
typedef wn_status wn_handler(wn_connection *, const void *command, wn_error *error);

wn_handler wn_on_partitions, wn_on_lookup, wn_on_topics, wn_on_get_schema, wn_on_add_schema;
wn_handler wn_on_producer, wn_on_close_producer;
wn_handler wn_on_subscribe, wn_on_close_consumer, wn_on_unsubscribe, wn_on_seek, wn_on_last_id;
wn_handler wn_on_consumer_stats, wn_on_redeliver;

/* These get the wn_pulsar_frame itself, and read it in place. */
wn_handler wn_on_send, wn_on_ack, wn_on_flow;

/* Registers a schema that came with a command, if it is one to keep. `version` is left empty otherwise. */
typedef struct {
    uint8_t bytes[8];
    size_t len;
} wn_schema_version;

wn_status wn_register_schema(wn_connection *, const wn_topic_name *, const Wn__Pb__Schema *,
                             wn_schema_version *version, wn_error *);

/* Whether a client with that schema, which may be NULL, may attach. */
wn_status wn_check_schema(wn_connection *, const wn_topic_name *, const Wn__Pb__Schema *, wn_error *);

/* Has what the next frames need fetched into the cache. Returns how many bytes that covers. */
size_t wn_look_ahead(const wn_connection *connection, wn_bytes input);

void wn_drop_producers(wn_connection *connection);
void wn_drop_consumers(wn_connection *connection);
void wn_resume_consumers(wn_connection *connection);

#endif

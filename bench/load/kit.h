/* kit.h: what the loads share: a broker on loopback, its CPU time, and sending to it over Pulsar's protocol.
 * Any failure, a wrong delivery included, ends the program with status 2. */
#ifndef WN_BENCH_KIT_H
#define WN_BENCH_KIT_H

#include "client/consumer.h"
#include "client/producer.h"

typedef struct {
    uv_loop_t *loop;
    wn_url url;
    int pid;
    wn_connection *connection;      /* Over Pulsar's protocol. */
    const wn_client_socket *socket; /* Waiting ends if it fails. */
    wn_error error;
} wn_kit;

#define WN_LOAD_TOPIC "persistent://public/default/load"
enum { WN_LOAD_PATIENCE_MS = 120000, WN_LOAD_WINDOW = 1000 };

__attribute__((format(printf, 1, 2))) _Noreturn void wn_kit_fail(const char *format, ...);

/* `status` comes from a call that was given `&kit->error`. */
void wn_kit_check(const wn_kit *kit, wn_status status);
wn_connection *wn_kit_connect(wn_kit *kit);

/* Of all the broker's threads. */
double wn_kit_cpu_ns(const wn_kit *kit);
double wn_kit_resident_bytes(const wn_kit *kit);

/* One turn of the loop. `progress` must change now and then. */
void wn_kit_turn(const wn_kit *kit, uint64_t progress);

/* Runs the loop until `*count` has reached `target`. */
void wn_kit_await(wn_kit *kit, const uint64_t *count, uint64_t target);

/* Four properties, to be filled in with wn_draft_set(). The body is 100 bytes. */
typedef struct {
    wn_client_property properties[4];
    char texts[4][32];
} wn_draft;

__attribute__((format(printf, 4, 5))) void wn_draft_set(wn_draft *draft, size_t index, const char *name,
                                                        const char *format, ...);

typedef struct {
    uint64_t count;
    size_t batch;
    void (*write)(void *context, uint64_t sequence, wn_draft *draft);
    void *context;
    const uint64_t *received; /* If set, sending pauses while it is far behind. */
} wn_sending;

/* Fails unless the message has the body and the properties that were sent. */
void wn_kit_check_content(const wn_client_message *message, void (*write)(void *, uint64_t, wn_draft *),
                          void *context);

/* Returns once all are confirmed. */
void wn_kit_send(wn_kit *kit, const wn_sending *sending);

/* Fills in the topic, the selector and the queue. `selector` may be NULL. */
wn_client_consumer *wn_kit_subscribe(wn_kit *kit, wn_connection *connection, wn_consumer_options options,
                                     const char *selector);

/* Makes a Shared subscription that keeps all that is sent from now on. */
void wn_kit_keep_backlog(wn_kit *kit, const char *subscription);

/* The same for the same arguments. */
uint64_t wn_kit_random(uint64_t sequence, uint64_t below);

/* Each prints its figures, one "name value" to a line. */
void wn_load_replay(wn_kit *kit, uint64_t messages);
void wn_load_take(wn_kit *kit, uint64_t depth);
void wn_load_fan_out(wn_kit *kit, uint64_t subscriptions);

/* Over AMQP: a queue and its browser, or a stream of RabbitMQ. A replay follows a fill of the same size. */
void wn_load_queue_fill(wn_kit *kit, uint64_t messages);
void wn_load_queue_replay(wn_kit *kit, uint64_t messages);
void wn_load_stream_fill(wn_kit *kit, uint64_t messages);
void wn_load_stream_replay(wn_kit *kit, uint64_t messages);

#endif

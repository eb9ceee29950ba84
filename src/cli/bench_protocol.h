/* bench_protocol.h: what a run needs of a protocol: one producer, the consumers, and their connections.
 * The run makes the messages, judges the deliveries and keeps the time. Calls that return a status run the
 * loop until they have an answer. */
#ifndef WN_CLI_BENCH_PROTOCOL_H
#define WN_CLI_BENCH_PROTOCOL_H

#include <uv.h>

#include "cli/bench_workload.h"

/* A consumer, as the run knows it. */
typedef struct {
    struct wn_bench_runner *runner;
    size_t index;
} wn_bench_receiver;

/* Takes a wn_bench_receiver. False if the message fails a check, or an earlier one did. */
bool wn_bench_deliver(void *receiver, const wn_client_message *message);

/* All of it outlives the clients. */
typedef struct {
    uv_loop_t *loop;
    const wn_bench_options *options;
    const char *name; /* Unique to the run. */
    wn_workload *workload;
    wn_bench_receiver *receivers; /* Number i goes on connection i % options->connections. */
} wn_bench_plan;

/* `clients` is what `create` returned. */
typedef struct {
    void *(*create)(const wn_bench_plan *plan);
    void (*destroy)(void *clients);

    /* Afterwards every consumer is ready for the first message. */
    wn_status (*open)(void *clients, wn_error *error);
    const wn_error *(*failure)(const void *clients); /* Of any connection, or NULL. */

    bool (*has_room)(const void *clients); /* For a batch. */
    void (*send)(void *clients, const wn_client_message *message);
    void (*end_batch)(void *clients);            /* NULL if there are no batches. */
    uint64_t (*confirmed)(const void *clients);  /* How many of the first messages are. */
    uint64_t (*bytes_read)(const void *clients); /* By the consumers. */

    /* Waits until the broker has every acknowledgement. */
    wn_status (*confirm_acks)(void *clients, wn_error *error);
    /* After that: fails if the broker still holds a message for these consumers. */
    wn_status (*check_nothing_left)(void *clients, wn_error *error);
    /* Comes last, however far the run got. Adds to an earlier failure rather than hide it. */
    wn_status (*clean_up)(void *clients, wn_status earlier, wn_error *error);
} wn_bench_protocol;

extern const wn_bench_protocol wn_bench_pulsar, wn_bench_amqp;

#endif

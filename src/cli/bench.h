/* bench.h: the parts of `winnow bench`: its options, the run, and the report. */
#ifndef WN_CLI_BENCH_H
#define WN_CLI_BENCH_H

#include <stdbool.h>
#include <stdint.h>

#include "client/url.h"

/* The first four are Pulsar's types of subscription, by their numbers on the wire. */
enum {
    WN_BENCH_EXCLUSIVE,
    WN_BENCH_SHARED,
    WN_BENCH_FAILOVER,
    WN_BENCH_KEY_SHARED, /* Over AMQP, a queue whose messages are in groups. */
    WN_BENCH_QUEUE,
    WN_BENCH_TOPIC
};

typedef struct {
    const char *url, *topic, *selector;
    wn_url broker; /* What `url` says. */
    uint64_t messages, size, batch, window, consumers, connections, queue, ahead, timeout_s;
    uint64_t one_in, rounds, seconds, rate, pid; /* The last three are 0 if not given. */
    uint64_t compression;                        /* A wn_codec. */
    uint64_t type;
    bool split, non_persistent, json, help;
} wn_bench_options;

/* Whether every consumer gets every message. */
static inline bool wn_bench_fans_out(const wn_bench_options *options)
{
    return options->type == WN_BENCH_TOPIC && !options->split;
}

/* Indexed by their numbers, and ended by NULL. */
extern const char *const wn_bench_compressions[];
extern const char *const wn_bench_types[];

wn_status wn_bench_parse_options(int argc, char **argv, wn_bench_options *options, wn_error *error);
void wn_bench_print_help(void);

typedef struct {
    double p50_ms, p99_ms, p999_ms, max_ms;
} wn_bench_latency;

typedef struct {
    uint64_t messages;
    uint64_t started_ms; /* Unix time. */
    double seconds;      /* From the first send until the broker has the last acknowledgement. */
    double cpu_seconds;  /* Of the process that the options name, in that time. */
    uint64_t bytes_read; /* By the consumers. */
    wn_bench_latency confirm, delivery;
    uint64_t *received; /* By each consumer. The caller frees it. */
} wn_bench_result;

/* Fills in a zeroed result for each round. WN_OK only if every message was confirmed, delivered once and
 * intact where it belongs, and acknowledged. */
wn_status wn_bench_run(const wn_bench_options *options, wn_bench_result *results, wn_error *error);

#endif

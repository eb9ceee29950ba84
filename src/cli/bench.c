/* bench.c: `winnow bench`, and its report. */
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "cli/bench.h"
#include "cli/commands.h"

static json_t *latency_json(const wn_bench_latency *latency)
{
    return json_pack("{sf sf sf sf}", "p50", latency->p50_ms, "p99", latency->p99_ms, "p99.9",
                     latency->p999_ms, "max", latency->max_ms);
}

static void print_json(const wn_bench_options *options, const wn_bench_result *result)
{
    json_t *received = json_array();
    for (size_t i = 0; i < options->consumers; i++)
        json_array_append_new(received, json_integer((json_int_t)result->received[i]));
    json_t *report = json_pack("{sI sI sI ss ss sb}", "messages", (json_int_t)result->messages, "size",
                               (json_int_t)options->size, "batch", (json_int_t)options->batch, "compression",
                               wn_bench_compressions[options->compression], "type",
                               wn_bench_types[options->type], "split", options->split);
    json_object_set_new(report, "received", received);
    json_object_set_new(report, "started_ms", json_integer((json_int_t)result->started_ms));
    json_object_set_new(report, "seconds", json_real(result->seconds));
    json_object_set_new(report, "messages_per_second", json_real((double)result->messages / result->seconds));
    json_object_set_new(report, "bytes_received", json_integer((json_int_t)result->bytes_read));
    if (options->pid)
        json_object_set_new(report, "broker_cpu_seconds", json_real(result->cpu_seconds));
    json_object_set_new(report, "confirm_ms", latency_json(&result->confirm));
    json_object_set_new(report, "delivery_ms", latency_json(&result->delivery));
    json_dumpf(report, stdout, JSON_REAL_PRECISION(9));
    (void)putchar('\n');
    json_decref(report);
}

static void print_latency(const char *name, const wn_bench_latency *latency)
{
    (void)printf("%-18s%10.2f%10.2f%10.2f%10.2f\n", name, latency->p50_ms, latency->p99_ms, latency->p999_ms,
                 latency->max_ms);
}

static void print_received(const uint64_t *counts, size_t consumers)
{
    enum { LISTED_MAX = 16 };
    uint64_t least = counts[0];
    uint64_t most = counts[0];
    for (size_t i = 0; i < consumers; i++) {
        least = WN_MIN(least, counts[i]);
        most = WN_MAX(most, counts[i]);
        if (consumers <= LISTED_MAX)
            (void)printf(" %" PRIu64, counts[i]);
    }
    if (consumers > LISTED_MAX)
        (void)printf(" %" PRIu64 " to %" PRIu64, least, most);
}

static void print_text(const wn_bench_options *options, const wn_bench_result *result)
{
    double rate = (double)result->messages / result->seconds;
    (void)printf("%" PRIu64 " messages of %" PRIu64
                 " bytes confirmed, received once and acknowledged in %.3f s\n"
                 "%.0f messages/s, %.1f MB/s of bodies\nreceived by each consumer:",
                 result->messages, options->size, result->seconds, rate, rate * (double)options->size / 1e6);
    print_received(result->received, options->consumers);
    if (options->pid)
        (void)printf("\nbroker CPU: %.3f us a message", result->cpu_seconds * 1e6 / (double)result->messages);
    (void)printf("\n\n%-18s%10s%10s%10s%10s\n", "latency, ms", "p50", "p99", "p99.9", "max");
    print_latency("send to confirm", &result->confirm);
    print_latency("send to delivery", &result->delivery);
}

/* An error may quote the broker, whose text must not drive the terminal. */
static void print_error(wn_error *error)
{
    for (char *at = error->text; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7f)
            *at = '?';
    (void)fprintf(stderr, "winnow bench: %s\n", error->text);
}

int wn_bench_command(int argc, char **argv)
{
    wn_bench_options options;
    wn_error error;
    if (wn_bench_parse_options(argc, argv, &options, &error) != WN_OK) {
        print_error(&error);
        (void)fputs("`winnow bench --help` lists the options.\n", stderr);
        return WN_EXIT_USAGE;
    }
    if (options.help) {
        wn_bench_print_help();
        return EXIT_SUCCESS;
    }
    wn_bench_result *results = wn_calloc(options.rounds, sizeof *results);
    wn_status status = wn_bench_run(&options, results, &error);
    for (size_t i = 0; i < options.rounds; i++) {
        if (status == WN_OK && i > 0 && !options.json)
            (void)putchar('\n');
        if (status == WN_OK)
            (options.json ? print_json : print_text)(&options, &results[i]);
        free(results[i].received);
    }
    free(results);
    if (status == WN_OK && fflush(stdout) != 0)
        status = wn_fail(&error, WN_IO, "cannot write the result: %s", strerror(errno));
    if (status != WN_OK)
        print_error(&error);
    return status == WN_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

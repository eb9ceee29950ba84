/* bench_options.c: one table gives the parsing, the ranges, the defaults and the help. */
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "cli/bench.h"
#include "cli/commands.h"
#include "wire/compression.h"

enum { BATCH_BYTES_MAX = 256 << 20, PULSAR_BATCH = 100, CONNECTIONS_MAX = 500, MESSAGES_MAX = 2000000000 };

const char *const wn_bench_compressions[] = {"none", "lz4", "zlib", "zstd", "snappy", NULL};
const char *const wn_bench_types[] = {"exclusive", "shared", "failover", "key_shared",
                                      "queue",     "topic",  NULL};

typedef enum { FLAG, TEXT, NUMBER, CHOICE } option_kind;

typedef struct {
    const char *name, *placeholder;
    option_kind kind;
    size_t offset;
    const char *initial, *help;
    uint64_t min, max;
    const char *const *choices;
} option;

#define AT(field) offsetof(wn_bench_options, field)

static const option table[] = {
    {"--url", "URL", TEXT, AT(url), "pulsar://127.0.0.1:6650",
     .help = "the broker; or amqp://[USER:PASSWORD@]HOST[:PORT]"},
    {"--topic", "NAME", TEXT, AT(topic),
     .help = "a topic or queue that nobody else uses (winnow-bench, or winnow-bench-amqp)"},
    {"--messages", "N", NUMBER, AT(messages), "1000000", "messages to send", .min = 1, .max = MESSAGES_MAX},
    {"--seconds", "N", NUMBER, AT(seconds), NULL, "stop sending after this long, even if messages remain",
     .min = 1, .max = 86400},
    {"--rate", "N", NUMBER, AT(rate), NULL, "messages a second; latency then counts from when each was due",
     .min = 1, .max = 100000000},
    {"--rounds", "N", NUMBER, AT(rounds), "1",
     "do it all this often with the same consumers, and report each round", .min = 1, .max = 1000},
    {"--pid", "PID", NUMBER, AT(pid), NULL, "the broker's process on this machine, to report its CPU time",
     .min = 1, .max = INT32_MAX},
    {"--size", "BYTES", NUMBER, AT(size), "100", "size of each body", .max = 64 << 20},
    {"--batch", "N", NUMBER, AT(batch), NULL, "messages in a send; 1 is unbatched (100; over AMQP, 1)",
     .min = 1, .max = 100000},
    {"--compression", "CODEC", CHOICE, AT(compression), "none", .choices = wn_bench_compressions},
    {"--non-persistent", "", FLAG, AT(non_persistent),
     .help = "over AMQP, send messages that are not durable"},
    {"--window", "N", NUMBER, AT(window), "1000", "most sends that await confirmation", .min = 1,
     .max = 1000000},
    {"--ahead", "N", NUMBER, AT(ahead), "100000", "pause while this many messages are sent but not received",
     .min = 1, .max = 2000000000},
    {"--type", "TYPE", CHOICE, AT(type), "shared", .choices = wn_bench_types},
    {"--consumers", "N", NUMBER, AT(consumers), NULL, "consumers (1, or 2 with --split)", .min = 1,
     .max = 100000},
    {"--connections", "N", NUMBER, AT(connections), NULL,
     "connections that the consumers are spread over (one each, up to 500)", .min = 1,
     .max = CONNECTIONS_MAX},
    {"--queue", "N", NUMBER, AT(queue), "1000", "each consumer's receiver queue, or credit", .min = 1,
     .max = 10000000},
    {"--split", "", FLAG, AT(split), .help = "selectors (side = 'x', side = 'y', ...) divide the messages"},
    {"--one-in", "N", NUMBER, AT(one_in), "1",
     "one consumer selects one message in N, and the rest are ignored", .min = 1, .max = 100000},
    {"--selector", "TEXT", TEXT, AT(selector),
     .help = "a further condition for every consumer, which all messages must meet"},
    {"--timeout", "SECONDS", NUMBER, AT(timeout_s), "10", "fail after this long without progress", .min = 1,
     .max = 86400},
    {"--json", "", FLAG, AT(json), .help = "print each round as a JSON object on a line"},
    {"--help", "", FLAG, AT(help), .help = "print this help"},
};

static void list_choices(const option *row, wn_buffer *out)
{
    for (size_t i = 0; row->choices[i]; i++) {
        const char *separator = row->choices[i + 1] ? ", " : " or ";
        wn_buffer_printf(out, "%s%s", i == 0 ? "" : separator, row->choices[i]);
    }
}

void wn_bench_print_help(void)
{
    wn_buffer text = {0};
    for (const option *row = table; row < table + WN_COUNT(table); row++) {
        wn_buffer_printf(&text, "  %s %-*s", row->name, 21 - (int)strlen(row->name), row->placeholder);
        if (row->kind == CHOICE)
            list_choices(row, &text);
        else
            wn_buffer_printf(&text, "%s", row->help);
        if (row->initial)
            wn_buffer_printf(&text, " (%s)", row->initial);
        wn_buffer_printf(&text, "\n");
    }
    (void)printf(
        "Usage: winnow bench [OPTIONS]\n\n"
        "Sends messages through a running broker, as fast as it takes them. Checks that each arrives once,\n"
        "intact and at the right consumer, and prints the rate and the latencies under that load. A message\n"
        "has the properties side, region, price (0 to 1023) and run.\n\n"
        "Over Pulsar it makes a subscription of the given type, and then deletes it. Over AMQP 1.0 it works\n"
        "with any broker, and the type is queue (or shared), which must be empty; key_shared, a queue with\n"
        "message groups; or topic, where each consumer has a subscription of its own.\n\n"
        "Options, with their defaults:\n%s\n"
        "Examples:\n"
        "  winnow bench\n"
        "  winnow bench --split --compression lz4\n"
        "  winnow bench --type key_shared --consumers 4 --json\n"
        "  winnow bench --type exclusive --one-in 100 --seconds 5\n"
        "  winnow bench --batch 1 --ahead 1 --messages 1000    # latency, one message at a time\n"
        "  winnow bench --url amqp://127.0.0.1:5672 --selector 'price >= 0'\n"
        "  winnow bench --url amqp://127.0.0.1:5672 --type topic --split --consumers 1000 --connections "
        "10\n\n"
        "Exit status: 0 if every check held, 1 on a miss, a stall or an error, 2 on bad options.\n",
        (const char *)text.data);
    wn_buffer_free(&text);
}

static wn_status parse_number(const option *row, const char *text, uint64_t *number, wn_error *error)
{
    *number = strtoull(text, NULL, 10); /* An overflow gives the largest value, which is out of range. */
    if (!*text || text[strspn(text, "0123456789")] || *number < row->min || *number > row->max)
        return wn_fail(error, WN_INVALID, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                       row->name, row->min, row->max, text);
    return WN_OK;
}

static wn_status parse_choice(const option *row, const char *text, uint64_t *index, wn_error *error)
{
    for (*index = 0; row->choices[*index]; ++*index)
        if (strcasecmp(text, row->choices[*index]) == 0)
            return WN_OK;
    wn_buffer choices = {0};
    list_choices(row, &choices);
    wn_error_set(error, WN_INVALID, "%s takes %s, not '%s'", row->name, (const char *)choices.data, text);
    wn_buffer_free(&choices);
    return WN_INVALID;
}

/* `value` is NULL if none was given. */
static wn_status set_option(const option *row, const char *value, wn_bench_options *options, wn_error *error)
{
    void *field = (char *)options + row->offset;
    if (row->kind == FLAG) {
        *(bool *)field = true;
        return value ? wn_fail(error, WN_INVALID, "%s takes no value", row->name) : WN_OK;
    }
    if (!value || !*value)
        return wn_fail(error, WN_INVALID, "%s needs a value", row->name);
    if (row->kind == NUMBER)
        return parse_number(row, value, field, error);
    if (row->kind == CHOICE)
        return parse_choice(row, value, field, error);
    *(const char **)field = value;
    return WN_OK;
}

static const option *find_option(wn_bytes name)
{
    if (wn_bytes_is(name, "-h"))
        name = WN_LITERAL("--help");
    for (const option *row = table; row < table + WN_COUNT(table); row++)
        if (wn_bytes_is(name, row->name))
            return row;
    return NULL;
}

static void fill_in_defaults(wn_bench_options *options)
{
    bool is_amqp = options->broker.scheme == WN_SCHEME_AMQP;
    if (is_amqp && options->type == WN_BENCH_SHARED)
        options->type = WN_BENCH_QUEUE;
    if (!options->topic) /* They differ, or a new queue would begin with what a run over Pulsar had sent. */
        options->topic = is_amqp ? "winnow-bench-amqp" : "winnow-bench";
    if (options->batch == 0)
        options->batch = is_amqp ? 1 : PULSAR_BATCH;
    if (options->consumers == 0)
        options->consumers = options->split ? 2 : 1;
    if (options->connections == 0)
        options->connections = WN_MIN(options->consumers, CONNECTIONS_MAX);
}

static bool has_one_active_consumer(const wn_bench_options *options)
{
    return options->type == WN_BENCH_EXCLUSIVE || options->type == WN_BENCH_FAILOVER;
}

/* Each of these gives NULL, or why the options do not go together. */
static const char *fault_over_amqp(const wn_bench_options *options)
{
    if (options->batch > 1)
        return "--batch must be 1 over AMQP, which sends each message by itself";
    if (options->compression != WN_UNCOMPRESSED)
        return "--compression must be none over AMQP, which has no compression";
    if (has_one_active_consumer(options))
        return "--type must be queue, key_shared or topic over AMQP, which has no exclusive or failover "
               "subscriptions";
    return NULL;
}

static const char *fault_over_pulsar(const wn_bench_options *options)
{
    if (options->type == WN_BENCH_QUEUE || options->type == WN_BENCH_TOPIC)
        return "--type queue and --type topic need an amqp:// URL: Pulsar has subscriptions instead";
    if (options->non_persistent)
        return "--non-persistent needs an amqp:// URL: over Pulsar, name a non-persistent:// topic";
    if (options->split && has_one_active_consumer(options))
        return "--split needs --type shared or key_shared";
    if (options->type == WN_BENCH_EXCLUSIVE && options->consumers > 1)
        return "--type exclusive allows only 1 consumer";
    return NULL;
}

static wn_status check_combination(const wn_bench_options *options, wn_error *error)
{
    const char *fault =
        options->broker.scheme == WN_SCHEME_AMQP ? fault_over_amqp(options) : fault_over_pulsar(options);
    if (fault)
        return wn_fail(error, WN_INVALID, "%s", fault);
    if (options->split && options->consumers < 2)
        return wn_fail(error, WN_INVALID, "--split needs at least 2 consumers");
    if (options->one_in > 1 &&
        (options->consumers > 1 || !(has_one_active_consumer(options) || options->type == WN_BENCH_TOPIC)))
        return wn_fail(error, WN_INVALID,
                       "--one-in needs a single consumer, and --type exclusive, failover or topic");
    if (options->messages * options->rounds > MESSAGES_MAX)
        return wn_fail(error, WN_INVALID, "--messages times --rounds is over %d", MESSAGES_MAX);
    if (options->connections > options->consumers)
        return wn_fail(error, WN_INVALID, "--connections cannot be more than --consumers");
    if (options->size * options->batch > BATCH_BYTES_MAX)
        return wn_fail(error, WN_INVALID, "--size times --batch is over %d MiB", BATCH_BYTES_MAX >> 20);
    return WN_OK;
}

wn_status wn_bench_parse_options(int argc, char **argv, wn_bench_options *options, wn_error *error)
{
    *options = (wn_bench_options){0};
    for (const option *row = table; row < table + WN_COUNT(table); row++)
        if (row->initial && set_option(row, row->initial, options, error) != WN_OK)
            return WN_INVALID;
    for (int i = 1; i < argc; i++) {
        size_t name_len = strcspn(argv[i], "=");
        const option *row = find_option((wn_bytes){(const uint8_t *)argv[i], name_len});
        if (!row)
            return wn_fail(error, WN_INVALID, "there is no option '%s'", argv[i]);
        const char *value = argv[i][name_len] ? argv[i] + name_len + 1 : NULL;
        if (!value && row->kind != FLAG && i + 1 < argc && strncmp(argv[i + 1], "--", 2) != 0)
            value = argv[++i];
        if (set_option(row, value, options, error) != WN_OK)
            return WN_INVALID;
    }
    if (options->help)
        return WN_OK;
    if (wn_url_parse(options->url, &options->broker, error) != WN_OK)
        return WN_INVALID;
    fill_in_defaults(options);
    return check_combination(options, error);
}

bool wn_bench_option_at(size_t index, wn_option *out)
{
    if (index >= WN_COUNT(table))
        return false;
    const option *row = &table[index];
    *out = (wn_option){.name = row->name,
                       .placeholder = row->kind == FLAG ? NULL : row->placeholder,
                       .help = row->help,
                       .initial = row->initial,
                       .choices = row->choices};
    return true;
}

/* stats.c: `winnow stats`, which shows one thing and lists its parts: the broker's topics, a topic's
 * subscriptions, or a subscription's consumers. */
#include "base/memory.h"
#include "cli/api.h"
#include "cli/table.h"
#include "cli/terminal.h"

typedef struct {
    wn_remote_options remote;
    const char *subscription, *search;
    uint64_t sort, count;
    bool wants_all, wants_unmatched, wants_json;
} stats_request;

static const wn_table_column topic_columns[] = {
    {"TOPIC", WN_CELL_TEXT, "shortName"},        {"STORED", WN_CELL_COUNT, "msgStored"},
    {"SIZE", WN_CELL_SIZE, "storageSize"},       {"IN/S", WN_CELL_COUNT, "msgRateIn"},
    {"OUT/S", WN_CELL_COUNT, "msgRateOut"},      {"SUBS", WN_CELL_COUNT, "subscriptions"},
    {"CONSUMERS", WN_CELL_COUNT, "consumers"},   {"BACKLOG", WN_CELL_COUNT, "msgBacklog"},
    {"UNMATCHED", WN_CELL_COUNT, "msgUnmatched"}};

static const wn_table_column subscription_columns[] = {
    {"SUBSCRIPTION", WN_CELL_TEXT, "name"},          {"TYPE", WN_CELL_TEXT, "type"},
    {"CONSUMERS", WN_CELL_COUNT, "consumers"},       {"OUT/S", WN_CELL_COUNT, "msgRateOut"},
    {"BACKLOG", WN_CELL_COUNT, "msgBacklog"},        {"UNMATCHED", WN_CELL_COUNT, "msgUnmatched"},
    {"OLDEST", WN_CELL_AGE, "oldestUnmatchedAgeMs"}, {"SELECTOR", WN_CELL_LONG_TEXT, "selector"}};

static const wn_table_column consumer_columns[] = {
    {"CONSUMER", WN_CELL_TEXT, "consumerName"},    {"PROTOCOL", WN_CELL_TEXT, "protocol"},
    {"ADDRESS", WN_CELL_TEXT, "address"},          {"OUT/S", WN_CELL_COUNT, "msgRateOut"},
    {"CREDIT", WN_CELL_COUNT, "availablePermits"}, {"UNACKED", WN_CELL_COUNT, "unackedMessages"},
    {"SELECTOR", WN_CELL_LONG_TEXT, "selector"}};

/* What a terminal is told of the thing itself. */
static const wn_table_column broker_facts[] = {
    {"VERSION", WN_CELL_TEXT, "version"},      {"UP", WN_CELL_AGE, "uptimeMs"},
    {"TOPICS", WN_CELL_COUNT, "topics"},       {"SUBS", WN_CELL_COUNT, "subscriptions"},
    {"CONSUMERS", WN_CELL_COUNT, "consumers"}, {"IN/S", WN_CELL_COUNT, "msgRateIn"},
    {"OUT/S", WN_CELL_COUNT, "msgRateOut"},    {"DISK", WN_CELL_SIZE, "diskBytes"},
    {"FREE", WN_CELL_SIZE, "diskFreeBytes"}};

static const char *const sorts[] = {"name", "backlog", "unmatched", "rate", NULL};

typedef struct {
    const char *name, *route; /* Of the thing. */
    const wn_table_column *facts;
    size_t fact_count;
    const char *parts; /* Their name, and their route. */
    const wn_table_column *columns;
    size_t column_count;
    const char *sorts[WN_COUNT(sorts) - 1];
} level;

#define ALL_OF(columns) columns, WN_COUNT(columns)

static const level levels[] = {
    {"broker",
     "stats",
     ALL_OF(broker_facts),
     "topics",
     ALL_OF(topic_columns),
     {"name", "msgBacklog", "msgUnmatched", "msgRateIn"}},
    {"topic",
     "topic",
     ALL_OF(topic_columns),
     "subscriptions",
     ALL_OF(subscription_columns),
     {"name", "msgBacklog", "msgUnmatched", "msgRateOut"}},
    {"subscription",
     "subscription",
     ALL_OF(subscription_columns),
     "consumers",
     ALL_OF(consumer_columns),
     {"name", "unackedMessages", NULL, "msgRateOut"}},
};

/* A message must match both of a subscription's selectors, so one cell shows them as one. */
static void join_selectors(json_t *row)
{
    const char *assigned = json_string_value(json_object_get(row, "assignedSelector"));
    const char *brought = json_string_value(json_object_get(row, "selector"));
    if (assigned)
        json_object_set_new(row, "selector",
                            brought ? json_sprintf("(%s) AND (%s)", assigned, brought)
                                    : json_string(assigned));
}

static int print_rows(const wn_table_column *columns, size_t count, json_t *rows)
{
    wn_table table = wn_table_of(columns, count);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        join_selectors(json_array_get(rows, i));
        wn_table_add_object(&table, json_array_get(rows, i));
    }
    int status = wn_table_print(&table);
    wn_table_free(&table);
    return status;
}

/* The usual causes of a selector that matches nothing. */
static void write_warnings(const json_t *row, wn_buffer *out)
{
    const json_t *missing = json_object_get(row, "missingProperties");
    if (!json_object_get(row, "typeMisses"))
        return; /* It is no subscription. */
    for (size_t i = 0; i < json_array_size(missing); i++) {
        wn_write_value(out, json_object_get(row, "name"));
        wn_buffer_printf(out, ": a selector names '");
        wn_write_value(out, json_array_get(missing, i));
        wn_buffer_printf(out, "', which no message has carried\n");
    }
    if (wn_json_count(row, "typeMisses") > 0) {
        wn_write_value(out, json_object_get(row, "name"));
        wn_buffer_printf(out, ": misses on a value of the wrong type: ");
        wn_write_count(out, wn_json_count(row, "typeMisses"));
        wn_write_u8(out, '\n');
    }
}

static int print_for_person(const level *shown, json_t *thing, json_t *parts)
{
    wn_buffer text = {0};
    json_t *alone = json_pack("[O]", thing);
    int status = print_rows(shown->facts, shown->fact_count, alone);
    json_decref(alone);
    wn_buffer_printf(&text, json_array_size(parts) > 0 ? "\n" : "\nNo %s.\n", shown->parts);
    if (status == 0)
        status = wn_print(&text);
    if (status == 0)
        status = print_rows(shown->columns, shown->column_count, parts);
    wn_write_u8(&text, '\n');
    write_warnings(thing, &text);
    for (size_t i = 0; i < json_array_size(parts); i++)
        write_warnings(json_array_get(parts, i), &text);
    if (status == 0 && text.len > 1)
        status = wn_print(&text);
    wn_buffer_free(&text);
    return status;
}

static int show(wn_remote *remote, void *context, const wn_words *operands)
{
    const stats_request *request = context;
    const level *shown = &levels[operands->count + (request->subscription != NULL)];
    const char *topic = operands->count > 0 ? operands->items[0].text : NULL;
    const char *const names[] = {"topic", topic, "subscription", request->subscription, NULL};
    const char *const query[] = {"topic",
                                 topic,
                                 "subscription",
                                 request->subscription,
                                 "search",
                                 request->search,
                                 "sort",
                                 shown->sorts[request->sort],
                                 "unmatched",
                                 request->wants_unmatched ? "true" : NULL,
                                 NULL};
    json_t *thing = NULL;
    json_t *parts = NULL;
    int status = wn_api_get(remote, shown->route, names, &thing);
    if (status == 0)
        status = wn_api_gather(remote, shown->parts, query, request->wants_all ? UINT64_MAX : request->count,
                               &parts);
    if (status == 0 && request->wants_json) {
        json_t *both = json_pack("{sO sO}", shown->name, thing, shown->parts, parts);
        status = wn_print_json(both);
        json_decref(both);
    } else if (status == 0) {
        status = wn_terminal_columns() > 0 ? print_for_person(shown, thing, parts)
                                           : print_rows(shown->columns, shown->column_count, parts);
    }
    if (status == 0 && json_array_size(parts) == 0 && (request->search || request->wants_unmatched))
        status = WN_EXIT_NO;
    json_decref(thing);
    json_decref(parts);
    return status;
}

static int run(void *context, const wn_words *operands)
{
    const stats_request *request = context;
    if (request->subscription && operands->count == 0)
        return wn_complain(WN_EXIT_USAGE, "--subscription needs a TOPIC");
    if (request->subscription && (request->wants_unmatched || !levels[2].sorts[request->sort]))
        return wn_complain(WN_EXIT_USAGE,
                           "unmatched messages belong to no consumer, so leave out --subscription");
    return wn_remote_run(context, WN_SCHEME_HTTP, operands, show);
}

#define AT(field) offsetof(stats_request, field)

static const wn_option options[] = {
    {"--subscription", "SUBSCRIPTION", WN_OPTION_TEXT, AT(subscription),
     .help = "show this one, and list its consumers", .letter = 's'},
    {"--search", "TEXT", WN_OPTION_TEXT, AT(search),
     .help = "list only those whose name or selector holds this text"},
    {"--unmatched", NULL, WN_OPTION_FLAG, AT(wants_unmatched),
     .help = "list only those with unmatched messages"},
    {"--sort", "COLUMN", WN_OPTION_CHOICE, AT(sort), .help = "the order of the list", .initial = "name",
     .choices = sorts},
    {"--count", "N", WN_OPTION_NUMBER, AT(count), .help = "list at most this many", .letter = 'n',
     .initial = "1000", .min = 1, .max = INT64_MAX},
    {"--all", NULL, WN_OPTION_FLAG, AT(wants_all), .help = "list them all", .letter = 'a'},
    {"--json", NULL, WN_OPTION_FLAG, AT(wants_json),
     .help = "print one JSON object, with every field of the API"},
    WN_REMOTE_OPTIONS(WN_HTTP_URL),
};

const wn_command wn_stats_command = {
    .name = "stats",
    .summary = "show topics, subscriptions and consumers",
    .operands = "[TOPIC]",
    .most_operands = 1,
    .description =
        "Shows the broker and lists its topics; or shows TOPIC and lists its subscriptions; or, with "
        "`--subscription`, shows that and lists its consumers.\n"
        "BACKLOG is what is not acknowledged. UNMATCHED is the part of it that no attached consumer selects, "
        "and OLDEST is the age of that part's oldest message.",
    .examples = "winnow stats --sort backlog\n"
                "winnow stats albums --unmatched\n"
                "winnow stats albums -s shop --json",
    .statuses = "0 if it could show them; 1 if `--search` or `--unmatched` leaves none; 2 for a wrong "
                "argument; " WN_API_STATUSES ".",
    .options = options,
    .option_count = WN_COUNT(options),
    .request_size = sizeof(stats_request),
    .run = run,
};

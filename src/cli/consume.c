/* consume.c: `winnow consume`. A message is acknowledged only once it has been written out. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/memory.h"
#include "cli/interrupt.h"
#include "cli/message_json.h"
#include "cli/remote.h"
#include "cli/selector_argument.h"
#include "cli/terminal.h"

enum { PERMITS = 1000, FROM_LATEST = 0, FROM_EARLIEST };

typedef struct {
    wn_remote_options remote;
    wn_message_format format;
    const char *subscription, *selector, *name;
    uint64_t type, from, count, idle_ms;
} consume_request;

typedef struct {
    const consume_request *request;
    wn_message_printer printer;
    uint64_t printed, unreadable, heard_at_ns;
    int status; /* Not 0 once something has failed. */
    bool is_closing;
} receiver;

/* One partition's. */
typedef struct {
    receiver *owner;
    const char *topic;
    wn_client_consumer *consumer;
    wn_delivery_reader *reader;
} feed;

static bool has_enough(const receiver *self)
{
    return self->request->count > 0 && self->printed == self->request->count;
}

static bool wants_more(const receiver *self)
{
    return self->status == 0 && !self->is_closing && !has_enough(self) && !wn_interruption();
}

static bool take(void *context, const wn_client_delivery *delivery)
{
    const feed *source = context;
    receiver *self = source->owner;
    if (!wants_more(self))
        return false;
    if (!delivery->body.data) {
        self->unreadable++;
        (void)wn_complain(
            0, "%" PRIu64 ":%" PRIu64 " is encrypted or does not decompress, and is not acknowledged",
            delivery->ledger, delivery->entry);
        return false;
    }
    json_t *message = wn_message_json_of_delivery(delivery, source->topic);
    wn_message_printer_add(&self->printer, message);
    json_decref(message);
    self->status = wn_message_printer_print(&self->printer);
    self->printed += self->status == 0;
    return self->status == 0;
}

static uint32_t on_frame(void *context, const wn_pulsar_frame *frame)
{
    feed *source = context;
    receiver *self = source->owner;
    uint32_t permits = 0;
    wn_error error;
    if (wants_more(self) &&
        wn_delivery_read(source->reader, source->consumer, frame, &permits, &error) != WN_OK)
        self->status = wn_remote_complain(&error);
    self->heard_at_ns = uv_hrtime();
    return wants_more(self) ? permits : 0;
}

static wn_status subscribe(receiver *self, const wn_partition *partition, const char *reader_name,
                           feed *source, wn_error *error)
{
    const consume_request *request = self->request;
    *source = (feed){self, partition->topic, .reader = wn_delivery_reader_new(take, source)};
    /* Split batches let it acknowledge exactly what it has printed. */
    const wn_client_property properties[] = {
        {.name = WN_LITERAL("winnow.batches"), .value = WN_LITERAL("split")},
        {.name = WN_LITERAL("jms.selector"), .value = wn_bytes_of(request->selector)}};
    wn_consumer_options wanted = {
        .topic = partition->topic,
        .subscription = request->subscription ? request->subscription : reader_name,
        .name = request->name,
        .type = request->subscription ? (int)request->type : WN_PULSAR_EXCLUSIVE,
        .from_earliest = request->from == FROM_EARLIEST,
        .properties = properties,
        .property_count = request->selector ? 2 : 1,
        .queue_size = request->count > 0 ? (uint32_t)WN_MIN(request->count, PERMITS) : PERMITS,
        .context = source,
        .is_reader = !request->subscription,
        .on_frame = on_frame,
    };
    return wn_consumer_open(partition->connection, &wanted, &source->consumer, error);
}

static void receive(receiver *self, wn_remote *remote)
{
    const consume_request *request = self->request;
    if (!request->subscription && request->from == FROM_LATEST && !request->idle_ms && isatty(STDERR_FILENO))
        (void)wn_complain(0, "waiting for new messages; --from earliest begins with those that are stored");
    self->heard_at_ns = uv_hrtime();
    while (wants_more(self) && !wn_remote_failure(remote)) {
        (void)wn_remote_turn(remote, -1);
        if (request->idle_ms > 0 && uv_hrtime() - self->heard_at_ns > request->idle_ms * 1000000)
            break;
    }
    if (self->status == 0 && wn_remote_failure(remote))
        self->status = wn_remote_complain(wn_remote_failure(remote));
}

/* Closing gives back what was not printed, before a script's next command can ask for it. */
static void leave(receiver *self, wn_remote *remote, const feed *source)
{
    wn_error error;
    if (source->consumer && !wn_remote_failure(remote) &&
        (wn_consumer_confirm_acks(source->consumer, &error) != WN_OK ||
         wn_consumer_close(source->consumer, &error) != WN_OK))
        self->status = wn_remote_complain(&error);
    wn_consumer_free(source->consumer);
    wn_delivery_reader_free(source->reader);
}

static int consume(wn_remote *remote, void *request, const wn_words *operands)
{
    const wn_partition *partitions = NULL;
    size_t count = 0;
    wn_error error;
    if (wn_remote_find_topic(remote, operands->items[0].text, &partitions, &count, &error) != WN_OK)
        return wn_remote_complain(&error);
    receiver self = {.request = request};
    self.printer = wn_message_printer_of(self.request->format, false);
    char reader_name[64];
    (void)snprintf(reader_name, sizeof reader_name, "winnow-consume-%d-%" PRIx64, (int)getpid(), uv_hrtime());
    feed *feeds = wn_calloc(count, sizeof *feeds);
    wn_catch_interrupts();
    for (size_t i = 0; wants_more(&self) && i < count; i++)
        if (subscribe(&self, &partitions[i], reader_name, &feeds[i], &error) != WN_OK)
            self.status = wn_remote_complain(&error);
    if (self.status == 0)
        receive(&self, remote);
    self.is_closing = true;
    for (size_t i = 0; i < count; i++)
        leave(&self, remote, &feeds[i]);
    free(feeds);
    wn_message_printer_free(&self.printer);
    bool is_short = self.printed < self.request->count || (self.printed == 0 && !wn_interruption());
    return self.status == 0 && (is_short || self.unreadable > 0) ? WN_EXIT_NO : self.status;
}

static int run(void *request, const wn_words *operands)
{
    if (!wn_selector_argument_is_sound(((const consume_request *)request)->selector))
        return WN_EXIT_USAGE;
    return wn_remote_run(request, WN_SCHEME_PULSAR, operands, consume);
}

#define AT(field) offsetof(consume_request, field)

/* In the order of their numbers. */
static const char *const types[] = {"exclusive", "shared", "failover", "key_shared", NULL};
static const char *const starts[] = {"latest", "earliest", NULL};

static const wn_option options[] = {
    {"--selector", "SELECTOR", WN_OPTION_TEXT, AT(selector),
     .help = "receive only the messages that it matches"},
    {"--subscription", "SUBSCRIPTION", WN_OPTION_TEXT, AT(subscription),
     .help = "take messages from this subscription, which is made if it is missing; a JMS queue is jms-queue",
     .letter = 's'},
    {"--type", "TYPE", WN_OPTION_CHOICE, AT(type), .help = "the subscription's type", .initial = "shared",
     .choices = types},
    {"--from", "WHERE", WN_OPTION_CHOICE, AT(from),
     .help = "where to begin, unless the subscription is already there", .initial = "latest",
     .choices = starts},
    {"--count", "N", WN_OPTION_NUMBER, AT(count), .help = "stop after this many messages", .letter = 'n',
     .min = 1, .max = INT64_MAX},
    {"--idle", "TIME", WN_OPTION_TIME, AT(idle_ms),
     .help = "stop once none has come for this long, such as 2s", .min = 1, .max = UINT64_C(86400000) * 365},
    {"--name", "NAME", WN_OPTION_TEXT, AT(name), .help = "the consumer's name in stats",
     .initial = "winnow-consume"},
    WN_MESSAGE_FORMAT_OPTIONS(AT(format)),
    WN_REMOTE_OPTIONS(WN_PULSAR_URL),
};

const wn_command wn_consume_command = {
    .name = "consume",
    .summary = "print messages as they arrive",
    .operands = "TOPIC",
    .least_operands = 1,
    .most_operands = 1,
    .description =
        "Prints the messages of TOPIC as they arrive, until `--count`, `--idle` or Ctrl-C stops it. By "
        "itself it only "
        "reads, and takes nothing from anyone.\n"
        "With `--subscription` it is a consumer like any other, and acknowledges each message once it has "
        "printed it. On shared and key_shared, what the selector misses stays for other consumers. On "
        "exclusive "
        "and failover the subscription keeps the selector, and ignores what it misses. A selector that an "
        "earlier "
        "consumer left in that way is replaced or removed.",
    .examples = "winnow consume albums --from earliest --selector 'releaseYear < 1980' --idle 1s\n"
                "winnow consume albums -s shop --from earliest --count 2 --json",
    .statuses =
        "0 if messages came; 1 if none did, or fewer than `--count`, or one could not be read; 2 for a wrong "
        "argument or selector; " WN_REMOTE_STATUSES ".",
    .options = options,
    .option_count = WN_COUNT(options),
    .request_size = sizeof(consume_request),
    .run = run,
};

/* fan_out.c: a topic with many subscriptions, each with a consumer and a selector in one of five shapes. A
 * message is sent by itself, and matches one of them, picked at random. */
#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "kit.h"

enum { MESSAGES = 500000, FEWEST_CONNECTIONS = 10, MOST_ON_A_CONNECTION = 20000, PIPELINED = 1000 };

typedef struct fan_out fan_out;

typedef struct {
    fan_out *of;
    uint64_t next_sequence;
    wn_client_consumer *last_of_connection; /* Its consumer, if it is that. */
} receiver;

struct fan_out {
    receiver *receivers;
    uint64_t count, received;
};

static void write_selector(char *text, size_t size, uint64_t n)
{
    if (n % 5 == 0)
        (void)snprintf(text, size, "user = 'u%" PRIu64 "'", n);
    else if (n % 5 == 1)
        (void)snprintf(text, size, "type = 'order' AND user = 'u%" PRIu64 "'", n);
    else if (n % 5 == 2)
        (void)snprintf(text, size, "amount BETWEEN %" PRIu64 "0 AND %" PRIu64 "9", n, n);
    else if (n % 5 == 3)
        (void)snprintf(text, size, "path LIKE '/t/%" PRIu64 "/%%'", n);
    else
        (void)snprintf(text, size, "user IN ('u%" PRIu64 "', 'v%" PRIu64 "') AND amount >= 0", n, n);
}

static void write_order(void *context, uint64_t sequence, wn_draft *draft)
{
    uint64_t n = wn_kit_random(sequence, ((const fan_out *)context)->count);
    wn_draft_set(draft, 0, "type", "order");
    wn_draft_set(draft, 1, "user", "u%" PRIu64, n);
    wn_draft_set(draft, 2, "amount", "%" PRIu64, 10 * n + 3);
    wn_draft_set(draft, 3, "path", "/t/%" PRIu64 "/x", n);
}

static void check_order(void *context, const wn_client_message *message)
{
    receiver *self = context;
    if (&self->of->receivers[wn_kit_random(message->sequence, self->of->count)] != self ||
        message->sequence < self->next_sequence)
        wn_kit_fail("message %" PRIu64 " came twice, out of order or to the wrong consumer",
                    message->sequence);
    wn_kit_check_content(message, write_order, self->of);
    self->next_sequence = message->sequence + 1;
    self->of->received++;
}

static void subscribe_all(wn_kit *kit, fan_out *self)
{
    uint64_t on_each = WN_MIN((self->count - 1) / FEWEST_CONNECTIONS + 1, MOST_ON_A_CONNECTION);
    wn_connection *connection = NULL;
    for (uint64_t n = 0; n < self->count; n++) {
        char name[24];
        char selector[128];
        (void)snprintf(name, sizeof name, "s%" PRIu64, n);
        write_selector(selector, sizeof selector, n);
        if (n % on_each == 0)
            connection = wn_kit_connect(kit);
        self->receivers[n].of = self;
        bool is_last = (n + 1) % on_each == 0 || n + 1 == self->count;
        wn_consumer_options options = {.subscription = name,
                                       .is_pipelined = (n + 1) % PIPELINED != 0 && !is_last,
                                       .on_message = check_order,
                                       .context = &self->receivers[n]};
        wn_client_consumer *consumer = wn_kit_subscribe(kit, connection, options, selector);
        self->receivers[n].last_of_connection = is_last ? consumer : NULL;
    }
}

/* A connection's frames are taken in order, so one answer covers the acknowledgements before it. */
static void await_acknowledgements(wn_kit *kit, const fan_out *self)
{
    for (uint64_t n = 0; n < self->count; n++) {
        wn_client_consumer *consumer = self->receivers[n].last_of_connection;
        uint64_t backlog = 0;
        if (!consumer)
            continue;
        wn_kit_check(kit, wn_consumer_confirm_acks(consumer, &kit->error));
        wn_kit_check(kit, wn_consumer_backlog(consumer, &backlog, &kit->error));
        if (backlog > 0)
            wn_kit_fail("subscription %" PRIu64 " still has a backlog", n);
    }
}

static double ns_for_each(wn_kit *kit, fan_out *self, uint64_t messages)
{
    self->received = 0;
    for (uint64_t n = 0; n < self->count; n++)
        self->receivers[n].next_sequence = 0;
    double before = wn_kit_cpu_ns(kit);
    wn_kit_send(kit, &(wn_sending){messages, 1, write_order, self, &self->received});
    wn_kit_await(kit, &self->received, messages);
    await_acknowledgements(kit, self);
    return (wn_kit_cpu_ns(kit) - before) / (double)messages;
}

void wn_load_fan_out(wn_kit *kit, uint64_t subscriptions)
{
    static fan_out self;
    self = (fan_out){.receivers = wn_calloc(subscriptions, sizeof(receiver)), .count = subscriptions};
    double before = wn_kit_resident_bytes(kit);
    subscribe_all(kit, &self);
    printf("subscription_bytes %f\n", (wn_kit_resident_bytes(kit) - before) / (double)subscriptions);
    (void)ns_for_each(kit, &self, MESSAGES / 10);
    printf("message_ns %f\n", ns_for_each(kit, &self, MESSAGES));
}

#include "kit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_AHEAD = 100000 };

void wn_kit_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    (void)fputc('\n', stderr);
    _exit(2);
}

void wn_kit_check(const wn_kit *kit, wn_status status)
{
    if (status != WN_OK)
        wn_kit_fail("%s", kit->error.text);
}

wn_connection *wn_kit_connect(wn_kit *kit)
{
    wn_connection *connection = NULL;
    wn_kit_check(kit,
                 wn_connection_open(kit->loop, &kit->url, WN_LOAD_PATIENCE_MS, &connection, &kit->error));
    return connection;
}

double wn_kit_cpu_ns(const wn_kit *kit)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(kit->pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        wn_kit_fail("cannot read the CPU time of process %d", kit->pid);
    return (double)used.tv_sec * 1e9 + (double)used.tv_nsec;
}

double wn_kit_resident_bytes(const wn_kit *kit)
{
    char text[128];
    (void)snprintf(text, sizeof text, "/proc/%d/statm", kit->pid);
    FILE *file = fopen(text, "re");
    if (!file || !fgets(text, sizeof text, file) || !strchr(text, ' '))
        wn_kit_fail("cannot read the memory of process %d", kit->pid);
    (void)fclose(file);
    return strtod(strchr(text, ' '), NULL) * (double)sysconf(_SC_PAGESIZE);
}

void wn_kit_turn(const wn_kit *kit, uint64_t progress)
{
    static uint64_t last_progress;
    static uint64_t changed_ms;
    uv_run(kit->loop, UV_RUN_ONCE);
    if (wn_client_socket_failure(kit->socket))
        wn_kit_fail("%s", wn_client_socket_failure(kit->socket)->text);
    if (progress != last_progress || changed_ms == 0)
        changed_ms = uv_now(kit->loop);
    last_progress = progress;
    if (uv_now(kit->loop) - changed_ms > WN_LOAD_PATIENCE_MS)
        wn_kit_fail("the broker stalled at %" PRIu64, progress);
}

void wn_kit_await(wn_kit *kit, const uint64_t *count, uint64_t target)
{
    while (*count < target)
        wn_kit_turn(kit, *count + target);
}

void wn_draft_set(wn_draft *draft, size_t index, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(draft->texts[index], sizeof draft->texts[index], format, arguments);
    va_end(arguments);
    draft->properties[index] =
        (wn_client_property){.name = wn_bytes_of(name), .value = wn_bytes_of(draft->texts[index])};
}

static const uint8_t body[100];

void wn_kit_check_content(const wn_client_message *message, void (*write)(void *, uint64_t, wn_draft *),
                          void *context)
{
    wn_draft sent;
    write(context, message->sequence, &sent);
    bool is_same =
        message->property_count == 4 && wn_bytes_equal(message->body, (wn_bytes){body, sizeof body});
    for (size_t i = 0; is_same && i < message->property_count; i++)
        is_same = wn_bytes_equal(message->properties[i].name, sent.properties[i].name) &&
                  wn_bytes_equal(message->properties[i].value, sent.properties[i].value);
    if (!is_same)
        wn_kit_fail("message %" PRIu64 " has changed", message->sequence);
}

void wn_kit_send(wn_kit *kit, const wn_sending *sending)
{
    wn_client_producer *producer = NULL;
    wn_producer_options options = {WN_LOAD_TOPIC, sending->batch, WN_LOAD_WINDOW, WN_UNCOMPRESSED};
    wn_kit_check(kit, wn_producer_open(kit->connection, &options, &producer, &kit->error));
    wn_draft draft;
    for (uint64_t sequence = 0; sequence < sending->count; sequence++) {
        while (!wn_producer_has_room(producer) ||
               (sending->received && sequence > *sending->received + MOST_AHEAD))
            wn_kit_turn(kit, sequence);
        sending->write(sending->context, sequence, &draft);
        wn_producer_send(producer, &(wn_client_message){.properties = draft.properties,
                                                        .property_count = 4,
                                                        .body = {body, sizeof body}});
    }
    wn_producer_flush(producer);
    while (wn_producer_confirmed(producer) < sending->count)
        wn_kit_turn(kit, wn_producer_confirmed(producer));
    wn_kit_check(kit, wn_producer_close(producer, &kit->error));
    wn_producer_free(producer);
}

wn_client_consumer *wn_kit_subscribe(wn_kit *kit, wn_connection *connection, wn_consumer_options options,
                                     const char *selector)
{
    wn_client_property property = {.name = WN_LITERAL("jms.selector"), .value = wn_bytes_of(selector)};
    options.topic = WN_LOAD_TOPIC;
    options.properties = &property;
    options.property_count = selector != NULL;
    options.queue_size = WN_LOAD_WINDOW;
    wn_client_consumer *consumer = NULL;
    wn_kit_check(kit, wn_consumer_open(connection, &options, &consumer, &kit->error));
    return consumer;
}

void wn_kit_keep_backlog(wn_kit *kit, const char *subscription)
{
    wn_client_consumer *consumer =
        wn_kit_subscribe(kit, kit->connection,
                         (wn_consumer_options){.subscription = subscription, .type = WN_PULSAR_SHARED}, NULL);
    wn_kit_check(kit, wn_consumer_close(consumer, &kit->error));
    wn_consumer_free(consumer);
}

uint64_t wn_kit_random(uint64_t sequence, uint64_t below)
{
    sequence = (sequence + 1) * 0x9e3779b97f4a7c15U;
    sequence = (sequence ^ sequence >> 31) * 0xd6e8feb86659fd93U;
    return (sequence >> 20) % below;
}

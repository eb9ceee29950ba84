/* amqp_replay.c: the events of a replay over AMQP, with typed properties, for Winnow and RabbitMQ alike.
 * Neither way of reading removes a message, so one fill serves many replays. */
#include <inttypes.h>
#include <stdio.h>

#include "client/amqp_consumer.h"
#include "client/amqp_producer.h"
#include "events.h"
#include "kit.h"
#include "wire/amqp.h"

static const wn_amqp_node queue = {.address = "events"};
static const wn_amqp_node stream = {.address = "/queues/events"};
static const uint8_t body[100];

static wn_amqp_client *open_client(wn_kit *kit)
{
    wn_amqp_client *client = NULL;
    wn_kit_check(
        kit, wn_amqp_client_open(kit->loop, &kit->url, "load", WN_LOAD_PATIENCE_MS, &client, &kit->error));
    kit->socket = wn_amqp_client_socket(client);
    return client;
}

static void send_event(wn_amqp_client_producer *producer, wn_event event)
{
    static wn_buffer price;
    static wn_buffer premium;
    price.len = premium.len = 0;
    wn_amqp_write_double(&price, (double)event.cents / 100);
    wn_amqp_write_boolean(&premium, event.is_premium);
    wn_client_property properties[] = {
        {.name = WN_LITERAL("region"), .value = wn_bytes_of(event.region)},
        {.name = WN_LITERAL("price"), .value = wn_buffer_bytes(&price), .is_encoded = true},
        {.name = WN_LITERAL("premium"), .value = wn_buffer_bytes(&premium), .is_encoded = true},
        {.name = WN_LITERAL("kind"), .value = wn_bytes_of(event.kind)},
    };
    wn_amqp_client_send(
        producer,
        &(wn_client_message){.properties = properties, .property_count = 4, .body = {body, sizeof body}});
}

static void fill(wn_kit *kit, wn_amqp_node node, uint64_t messages)
{
    wn_events events = wn_events_of(messages);
    wn_amqp_client *client = open_client(kit);
    wn_amqp_client_producer *producer = NULL;
    wn_amqp_producer_options options = {node, "ID:load-", true, WN_LOAD_WINDOW};
    wn_kit_check(kit, wn_amqp_client_producer_open(client, &options, &producer, &kit->error));
    for (uint64_t sequence = 0; sequence < events.messages; sequence++) {
        while (!wn_amqp_client_has_room(producer))
            wn_kit_turn(kit, sequence);
        send_event(producer, wn_events_at(&events, sequence));
    }
    while (wn_amqp_client_confirmed(producer) < events.messages)
        wn_kit_turn(kit, wn_amqp_client_confirmed(producer));
    wn_kit_check(kit, wn_amqp_client_close(client, &kit->error));
    wn_amqp_client_producer_free(producer);
    wn_amqp_client_free(client);
}

static bool check_match(void *context, const wn_client_message *message)
{
    wn_events_check(context, message->sequence);
    if (message->property_count != 4 || !wn_bytes_equal(message->body, (wn_bytes){body, sizeof body}))
        wn_kit_fail("message %" PRIu64 " has changed", message->sequence);
    return true;
}

static void replay(wn_kit *kit, wn_amqp_node node, wn_amqp_reading reading, uint64_t messages)
{
    wn_events events = wn_events_of(messages);
    wn_amqp_client *client = open_client(kit);
    wn_amqp_consumer_options options = {node, WN_RARE_KIND, WN_LOAD_WINDOW, check_match, &events, reading};
    double before = wn_kit_cpu_ns(kit);
    wn_amqp_client_consumer *consumer = wn_amqp_client_consumer_new(client, &options);
    wn_kit_check(kit, wn_amqp_client_consumer_start(consumer, &kit->error));
    wn_kit_await(kit, &events.received, WN_MATCHES);
    wn_kit_check(kit, wn_amqp_client_detach_all(client, &kit->error));
    printf("replay_ns %f\n", (wn_kit_cpu_ns(kit) - before) / (double)events.messages);
    wn_kit_check(kit, wn_amqp_client_close(client, &kit->error));
    wn_amqp_client_consumer_free(consumer);
    wn_amqp_client_free(client);
}

void wn_load_queue_fill(wn_kit *kit, uint64_t messages)
{
    fill(kit, queue, messages);
}

void wn_load_queue_replay(wn_kit *kit, uint64_t messages)
{
    replay(kit, queue, WN_AMQP_BROWSING, messages);
}

void wn_load_stream_fill(wn_kit *kit, uint64_t messages)
{
    fill(kit, stream, messages);
}

void wn_load_stream_replay(wn_kit *kit, uint64_t messages)
{
    replay(kit, stream, WN_AMQP_STREAMING, messages);
}

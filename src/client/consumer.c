#include "client/consumer.h"

#include "base/memory.h"
#include "client/unpack.h"

enum { ACK_GROUP_MAX = 1000, ACK_DELAY_MS = 5, ACK_INDIVIDUAL = 0 };

struct wn_client_consumer {
    wn_endpoint endpoint;
    wn_connection *connection;
    wn_unpacker *unpacker;
    uint32_t queue_size, used_permits;
    uint32_t (*take_frame)(void *context, const wn_pulsar_frame *frame);
    void *context;

    uv_timer_t ack_timer;
    wn_buffer acks; /* The id fields of the next ACK command. */
    size_t ack_count;
    bool has_acked;
    uint64_t last_ledger, last_entry;
};

static void write_flow(wn_client_consumer *consumer, uint32_t permits)
{
    wn_buffer *out = wn_connection_output(consumer->connection);
    uint8_t *frame = wn_buffer_reserve(out, WN_PULSAR_SHORT_FRAME_MAX);
    uint8_t *fields = wn_pulsar_open_frame(frame, WN_PULSAR_FLOW);
    uint8_t *end = wn_put_varint_field(wn_put_varint_field(fields, 1, consumer->endpoint.id), 2, permits);
    wn_pulsar_close_frame(frame, fields, end, end);
    wn_buffer_commit(out, end);
}

/* A `request` other than 0 asks for a receipt. */
static void write_acks(wn_client_consumer *consumer, uint64_t request)
{
    uint8_t head[2 * WN_FIELD_MAX];
    uint8_t *head_end =
        wn_put_varint_field(wn_put_varint_field(head, 1, consumer->endpoint.id), 2, ACK_INDIVIDUAL);
    wn_bytes first_fields = {head, (size_t)(head_end - head)};
    wn_buffer *ids = &consumer->acks;
    if (request != 0)
        wn_buffer_commit(ids, wn_put_varint_field(wn_buffer_reserve(ids, WN_FIELD_MAX), 8, request));

    wn_buffer *out = wn_connection_output(consumer->connection);
    uint8_t *frame = wn_buffer_reserve(out, WN_PULSAR_SHORT_FRAME_MAX + ids->len);
    uint8_t *at = wn_put_varint_field(frame + 8, 1, WN_PULSAR_ACK);
    at = wn_put_varint(wn_put_varint(at, WN_BYTES_TAG(WN_PULSAR_ACK)), first_fields.len + ids->len);
    at = wn_put_bytes(wn_put_bytes(at, first_fields), wn_buffer_bytes(ids));
    wn_put_u32(wn_put_u32(frame, (uint32_t)(at - frame - 4)), (uint32_t)(at - frame - 8));
    wn_buffer_commit(out, at);
    ids->len = consumer->ack_count = 0;
    uv_timer_stop(&consumer->ack_timer);
}

static void on_ack_delay(uv_timer_t *timer)
{
    write_acks(timer->data, 0);
}

static void hold_ack(wn_client_consumer *consumer, uint64_t ledger, uint64_t entry)
{
    if (consumer->ack_count == ACK_GROUP_MAX)
        write_acks(consumer, 0);
    uint8_t *fields = wn_open_short_field(wn_buffer_reserve(&consumer->acks, (size_t)3 * WN_FIELD_MAX), 3);
    uint8_t *end = wn_put_varint_field(wn_put_varint_field(fields, 1, ledger), 2, entry);
    wn_close_short_field(fields, end);
    wn_buffer_commit(&consumer->acks, end);
    if (consumer->ack_count++ == 0)
        uv_timer_start(&consumer->ack_timer, on_ack_delay, ACK_DELAY_MS, 0);
    consumer->has_acked = true;
    consumer->last_ledger = ledger;
    consumer->last_entry = entry;
}

void wn_consumer_ack(wn_client_consumer *consumer, uint64_t ledger, uint64_t entry)
{
    hold_ack(consumer, ledger, entry);
}

static void use_permits(wn_client_consumer *consumer, uint32_t count)
{
    consumer->used_permits += count;
    if (consumer->used_permits > 0 && consumer->used_permits >= consumer->queue_size / 2) {
        write_flow(consumer, consumer->used_permits);
        consumer->used_permits = 0;
    }
}

static void take_message(wn_client_consumer *consumer, const wn_pulsar_frame *frame)
{
    uint32_t count = 0;
    wn_error error;
    if (wn_unpack(consumer->unpacker, frame->section, &count, &error) != WN_OK) {
        wn_connection_fail(consumer->connection, error.status, "cannot read a delivery: %s", error.text);
        return;
    }
    wn_bytes id = wn_find_field(frame->command, WN_BYTES_TAG(2)).bytes;
    hold_ack(consumer, wn_find_field(id, WN_VARINT_TAG(1)).value, wn_find_field(id, WN_VARINT_TAG(2)).value);
    use_permits(consumer, count);
}

static void on_frame(wn_endpoint *endpoint, const wn_pulsar_frame *frame)
{
    wn_client_consumer *consumer = WN_CONTAINER(endpoint, wn_client_consumer, endpoint);
    if (frame->type == WN_PULSAR_MESSAGE && consumer->take_frame)
        use_permits(consumer, consumer->take_frame(consumer->context, frame));
    else if (frame->type == WN_PULSAR_MESSAGE)
        take_message(consumer, frame);
    else if (frame->type == WN_PULSAR_CLOSE_CONSUMER)
        wn_connection_fail(consumer->connection, WN_IO, "the broker closed the consumer");
}

static wn_status subscribe(wn_client_consumer *consumer, const wn_consumer_options *options, wn_error *error)
{
    Wn__Pb__Subscribe command = WN__PB__SUBSCRIBE__INIT;
    command.topic = wn_binary_of(wn_bytes_of(options->topic));
    command.subscription = wn_binary_of(wn_bytes_of(options->subscription));
    command.type = options->type;
    command.consumer = consumer->endpoint.id;
    command.request = wn_connection_new_request(consumer->connection);
    command.has_from_earliest = command.from_earliest = options->from_earliest;
    command.has_consumer_name = options->name != NULL;
    command.consumer_name = wn_binary_of(wn_bytes_of(options->name));
    Wn__Pb__Id start = WN__PB__ID__INIT;
    start.ledger = start.entry = options->from_earliest ? -1 : INT64_MAX;
    command.start = options->is_reader ? &start : NULL;
    command.has_durable = options->is_reader;
    command.durable = !options->is_reader;

    Wn__Pb__Property *properties = wn_calloc(options->property_count, sizeof *properties);
    command.properties = wn_calloc(options->property_count, sizeof(Wn__Pb__Property *));
    command.n_properties = options->property_count;
    for (size_t i = 0; i < options->property_count; i++) {
        wn__pb__property__init(&properties[i]);
        properties[i].key = wn_binary_of(options->properties[i].name);
        properties[i].value = wn_binary_of(options->properties[i].value);
        command.properties[i] = &properties[i];
    }
    wn_pulsar_write_frame(wn_connection_output(consumer->connection), WN_PULSAR_SUBSCRIBE, &command.base);
    free(command.properties);
    free(properties);
    return options->is_pipelined ? WN_OK : wn_connection_await(consumer->connection, "subscribe", error);
}

wn_status wn_consumer_open(wn_connection *connection, const wn_consumer_options *options,
                           wn_client_consumer **out, wn_error *error)
{
    wn_client_consumer *consumer = wn_calloc(1, sizeof *consumer);
    consumer->endpoint.on_frame = on_frame;
    consumer->connection = connection;
    consumer->unpacker = wn_unpacker_new(options->on_message, options->context);
    consumer->queue_size = options->queue_size;
    consumer->take_frame = options->on_frame;
    consumer->context = options->context;
    uv_timer_init(wn_connection_loop(connection), &consumer->ack_timer);
    consumer->ack_timer.data = consumer;
    wn_connection_attach(connection, &consumer->endpoint);
    wn_status status = subscribe(consumer, options, error);
    if (status != WN_OK) {
        wn_consumer_free(consumer);
        return status;
    }
    write_flow(consumer, options->queue_size);
    *out = consumer;
    return WN_OK;
}

wn_status wn_consumer_confirm_acks(wn_client_consumer *consumer, wn_error *error)
{
    if (!consumer->has_acked)
        return WN_OK;
    /* Only an acknowledgement can ask for a receipt, and repeating one does no harm. */
    if (consumer->ack_count == 0)
        hold_ack(consumer, consumer->last_ledger, consumer->last_entry);
    write_acks(consumer, wn_connection_new_request(consumer->connection));
    return wn_connection_await(consumer->connection, "confirm the acknowledgements", error);
}

wn_status wn_consumer_backlog(wn_client_consumer *consumer, uint64_t *backlog, wn_error *error)
{
    Wn__Pb__ConsumerStats command = WN__PB__CONSUMER_STATS__INIT;
    command.consumer = consumer->endpoint.id;
    command.request = wn_connection_new_request(consumer->connection);
    wn_status status = wn_connection_call(consumer->connection, WN_PULSAR_CONSUMER_STATS, &command.base,
                                          "count the backlog", error);
    *backlog = wn_connection_answer(consumer->connection, WN_VARINT_TAG(15)).value;
    return status;
}

/* Nothing may follow the consumer's last command, so what is still on its way here is left unread. */
static void stop(wn_client_consumer *consumer)
{
    if (consumer->ack_count > 0)
        write_acks(consumer, 0);
    wn_connection_detach(consumer->connection, &consumer->endpoint);
}

wn_status wn_consumer_close(wn_client_consumer *consumer, wn_error *error)
{
    stop(consumer);
    return wn_connection_close_endpoint(consumer->connection, &consumer->endpoint, WN_PULSAR_CLOSE_CONSUMER,
                                        error);
}

wn_status wn_consumer_unsubscribe(wn_client_consumer *consumer, wn_error *error)
{
    stop(consumer);
    Wn__Pb__Unsubscribe command = WN__PB__UNSUBSCRIBE__INIT;
    command.consumer = consumer->endpoint.id;
    command.request = wn_connection_new_request(consumer->connection);
    return wn_connection_call(consumer->connection, WN_PULSAR_UNSUBSCRIBE, &command.base, "unsubscribe",
                              error);
}

static void on_timer_closed(uv_handle_t *timer)
{
    free(timer->data);
}

void wn_consumer_free(wn_client_consumer *consumer)
{
    if (!consumer)
        return;
    wn_connection_detach(consumer->connection, &consumer->endpoint);
    wn_unpacker_free(consumer->unpacker);
    wn_buffer_free(&consumer->acks);
    uv_close((uv_handle_t *)&consumer->ack_timer, on_timer_closed);
}

/* connection.c: cuts the input into frames, hands each to its handler, and keeps the connection alive. */
#include <inttypes.h>

#include "pulsar/protocol.h"
#include "pulsar/replies.h"

/* Room for the command and metadata around a payload, and all that a frame may be before CONNECT. */
enum { FRAME_OVERHEAD = 64 * 1024 };

/* Unpacking turns a few bytes into a structure, so what it may allocate beyond the bytes themselves is
 * bounded. */
enum { UNPACKED_EXTRA_MAX = 32 << 20 };

/* A connection with costly commands gives way to the others after this long. */
enum { SLICE_MS = 2, QUICK_FRAMES_PER_LOOK = 8, SHORT_ACK = 64 };

enum { DEFERRED_MAX = 4 << 20, REPLIES_MAX = 1 << 20 };

static wn_status on_connect(wn_connection *connection, const void *command, wn_error *error)
{
    const Wn__Pb__Connect *connect = command;
    if (connection->role)
        return wn_fail(error, WN_INVALID, "it sent CONNECT twice");
    connection->role = &wn_anonymous_role;
    wn_bytes version = wn_bytes_of_binary(connect->client_version);
    wn_put_bytes((uint8_t *)connection->client_version,
                 (wn_bytes){version.data, WN_MIN(version.len, sizeof connection->client_version - 1)});
    if (wn_bytes_starts_with(version, WN_LITERAL("Pulsar-CPP")))
        connection->client = WN_CPP_CLIENT;
    else if (wn_bytes_starts_with(version, WN_LITERAL("Pulsar Go")) ||
             wn_bytes_starts_with(version, WN_LITERAL("Pulsar-Go")))
        connection->client = WN_GO_CLIENT;

    Wn__Pb__Features features = WN__PB__FEATURES__INIT;
    features.has_partitions_without_creating = features.partitions_without_creating = true;
    Wn__Pb__Connected reply = WN__PB__CONNECTED__INIT;
    reply.server_version = "Winnow " WN_VERSION;
    reply.has_protocol_version = reply.has_max_message_size = true;
    reply.protocol_version = WN_MIN(connect->protocol_version, WN_PULSAR_PROTOCOL_VERSION);
    reply.max_message_size = (int32_t)wn_shard_settings(connection->shard)->limits_message_size;
    reply.features = &features;
    wn_reply_now(connection, WN_PULSAR_CONNECTED, &reply);
    return WN_OK;
}

static wn_status on_ping(wn_connection *connection, const void *command, wn_error *error)
{
    (void)error;
    if (((const wn_pulsar_frame *)command)->type == WN_PULSAR_PING)
        wn_reply_now(connection, WN_PULSAR_PONG, &(Wn__Pb__Empty)WN__PB__EMPTY__INIT);
    return WN_OK;
}

/* Each transaction command has a reply of its own, numbered one higher, and clients look only for that. */
static void refuse_transaction(wn_connection *connection, uint32_t type, uint64_t request)
{
    unsigned code_field = type + 1 == WN_PULSAR_LAST_TRANSACTION_COMMAND ? 2 : 4;
    wn_buffer *out = wn_held_replies(connection);
    uint8_t *frame = wn_buffer_reserve(out, WN_PULSAR_SHORT_FRAME_MAX);
    uint8_t *fields = wn_pulsar_open_frame(frame, type + 1);
    uint8_t *at = wn_put_varint_field(fields, 1, request);
    at = wn_put_varint_field(at, code_field, WN_PULSAR_NOT_ALLOWED);
    at = wn_put_bytes_field(at, code_field + 1, WN_LITERAL("Pulsar transactions are not supported"));
    wn_pulsar_close_frame(frame, fields, at, at);
    wn_buffer_commit(out, at);
}

/* Requests put their id in their first field. */
static wn_status on_unsupported(wn_connection *connection, const void *command, wn_error *error)
{
    const wn_pulsar_frame *frame = command;
    uint64_t request = UINT64_MAX;
    wn_reader reader = wn_reader_of(frame->command);
    for (wn_field field; wn_read_field(&reader, &field);)
        if (field.tag == WN_VARINT_TAG(1))
            request = field.value;
    wn_error_set(error, WN_UNSUPPORTED, "the Pulsar command %u is not supported", frame->type);
    wn_warn(connection, "%s", error->text);
    if (frame->type >= WN_PULSAR_FIRST_TRANSACTION_COMMAND &&
        frame->type < WN_PULSAR_LAST_TRANSACTION_COMMAND && frame->type % 2 == 0)
        refuse_transaction(connection, frame->type, request);
    else
        wn_reply_error(connection, request, WN_PULSAR_NOT_ALLOWED, error->text);
    return WN_OK;
}

static const struct {
    wn_handler *handle;
    const ProtobufCMessageDescriptor *shape; /* NULL if it is read in place. */
} commands[] = {
    [WN_PULSAR_CONNECT] = {on_connect, &wn__pb__connect__descriptor},
    [WN_PULSAR_PING] = {on_ping, NULL},
    [WN_PULSAR_PONG] = {on_ping, NULL},
    [WN_PULSAR_PARTITIONS] = {wn_on_partitions, &wn__pb__partitions__descriptor},
    [WN_PULSAR_LOOKUP] = {wn_on_lookup, &wn__pb__lookup__descriptor},
    [WN_PULSAR_TOPICS] = {wn_on_topics, &wn__pb__topics__descriptor},
    [WN_PULSAR_GET_SCHEMA] = {wn_on_get_schema, &wn__pb__get_schema__descriptor},
    [WN_PULSAR_ADD_SCHEMA] = {wn_on_add_schema, &wn__pb__add_schema__descriptor},
    [WN_PULSAR_PRODUCER] = {wn_on_producer, &wn__pb__producer__descriptor},
    [WN_PULSAR_SEND] = {wn_on_send, NULL},
    [WN_PULSAR_CLOSE_PRODUCER] = {wn_on_close_producer, &wn__pb__handle__descriptor},
    [WN_PULSAR_SUBSCRIBE] = {wn_on_subscribe, &wn__pb__subscribe__descriptor},
    [WN_PULSAR_FLOW] = {wn_on_flow, NULL},
    [WN_PULSAR_ACK] = {wn_on_ack, NULL},
    [WN_PULSAR_REDELIVER] = {wn_on_redeliver, &wn__pb__redeliver__descriptor},
    [WN_PULSAR_SEEK] = {wn_on_seek, &wn__pb__seek__descriptor},
    [WN_PULSAR_LAST_ID] = {wn_on_last_id, &wn__pb__handle__descriptor},
    [WN_PULSAR_CONSUMER_STATS] = {wn_on_consumer_stats, &wn__pb__consumer_stats__descriptor},
    [WN_PULSAR_UNSUBSCRIBE] = {wn_on_unsubscribe, &wn__pb__unsubscribe__descriptor},
    [WN_PULSAR_CLOSE_CONSUMER] = {wn_on_close_consumer, &wn__pb__handle__descriptor},
};

static void *allocate_within(void *allowance, size_t size)
{
    size_t *left = allowance;
    size_t cost = size + 2 * sizeof(size_t);
    if (cost > *left)
        return NULL;
    *left -= cost;
    return wn_malloc(size);
}

static void release(void *allowance, void *memory)
{
    (void)allowance;
    free(memory);
}

static wn_status handle(wn_connection *connection, const wn_pulsar_frame *frame, wn_error *error)
{
    if (!connection->role && frame->type != WN_PULSAR_CONNECT)
        return wn_fail(error, WN_INVALID, "it sent the command %u before CONNECT", frame->type);
    if (frame->type >= WN_COUNT(commands) || !commands[frame->type].handle)
        return on_unsupported(connection, frame, error);
    const ProtobufCMessageDescriptor *shape = commands[frame->type].shape;
    if (!shape)
        return commands[frame->type].handle(connection, frame, error);

    size_t allowance = UNPACKED_EXTRA_MAX + frame->command.len;
    ProtobufCAllocator allocator = {allocate_within, release, &allowance};
    ProtobufCMessage *command =
        protobuf_c_message_unpack(shape, &allocator, frame->command.len, frame->command.data);
    if (!command)
        return wn_fail(error, WN_INVALID, "malformed frame: its %s command cannot be read",
                       shape->short_name);
    wn_status status = commands[frame->type].handle(connection, command, error);
    protobuf_c_message_free_unpacked(command, &allocator);
    return status;
}

static void end_connection(wn_connection *connection, const char *reason)
{
    connection->is_closing = true;
    connection->channel->close(connection->channel, reason);
}

static void run_frame(wn_connection *connection, const uint8_t *bytes, const wn_pulsar_frame *frame)
{
    wn_error error;
    wn_status status = handle(connection, frame, &error);
    if (status == WN_AGAIN)
        wn_write_bytes(&connection->deferred, (wn_bytes){bytes, frame->size});
    else if (status != WN_OK)
        end_connection(connection, error.text);
}

/* Input waits while the client does not read its replies, or its producers are far ahead of the disk. */
static bool must_pause(const wn_connection *connection)
{
    const wn_channel *channel = connection->channel;
    size_t largest_delivery =
        (size_t)wn_shard_settings(connection->shard)->limits_message_size + FRAME_OVERHEAD;
    size_t deliveries = connection->consumers_by_id.count > 0 ? largest_delivery : 0;
    return channel->out.len > deliveries + REPLIES_MAX || connection->held.len > REPLIES_MAX ||
           connection->deferred.len > DEFERRED_MAX ||
           (connection->producers_by_id.count > 0 && wn_shard_is_behind(connection->shard));
}

static void review_pause(wn_connection *connection)
{
    wn_channel *channel = connection->channel;
    bool is_paused = must_pause(connection);
    if (is_paused && wn_shard_is_behind(connection->shard))
        wn_shard_await_durable(connection->shard, &connection->durable);
    if (channel->is_input_paused != is_paused) {
        channel->is_input_paused = is_paused;
        channel->touch(channel);
    }
}

static void retry_deferred(wn_waiter *waiter)
{
    wn_connection *connection = WN_CONTAINER(waiter, wn_connection, retry);
    wn_buffer frames = connection->deferred;
    connection->deferred = (wn_buffer){0};
    wn_pulsar_frame frame;
    wn_error error;
    connection->is_retrying = true;
    for (size_t at = 0; at < frames.len && !connection->is_closing; at += frame.size) {
        wn_pulsar_read_frame((wn_bytes){frames.data + at, frames.len - at}, SIZE_MAX, &frame, &error);
        run_frame(connection, frames.data + at, &frame);
    }
    connection->is_retrying = false;
    wn_buffer_free(&frames);
    review_pause(connection);
}

static void on_durable(wn_waiter *waiter)
{
    wn_connection *connection = WN_CONTAINER(waiter, wn_connection, durable);
    wn_release_replies(connection);
    review_pause(connection);
}

/* A SUBSCRIBE may hold two selectors, whatever the limit on messages. */
static size_t largest_frame(const wn_connection *connection, wn_bytes input)
{
    const wn_settings *settings = wn_shard_settings(connection->shard);
    if (!connection->role)
        return FRAME_OVERHEAD;
    bool is_send = input.len > 9 && input.data[8] == WN_VARINT_TAG(1) && input.data[9] == WN_PULSAR_SEND;
    uint64_t selectors = is_send ? 0 : 2 * settings->limits_selector_size;
    return (size_t)WN_MAX(settings->limits_message_size, selectors) + FRAME_OVERHEAD;
}

static void refuse_frame(wn_connection *connection, const wn_error *error)
{
    wn_error described = *error;
    if (error->status == WN_LIMIT)
        wn_error_set(&described, WN_LIMIT, "%s %s", error->text,
                     connection->role ? "that follows from limits.message_size"
                                      : "before CONNECT (is this a Pulsar client, without TLS?)");
    end_connection(connection, described.text);
}

static size_t receive(void *context, wn_bytes input)
{
    wn_connection *connection = context;
    size_t used = 0;
    connection->was_heard |= input.len > connection->unused_input;
    connection->channel->expected = 0;
    wn_env *env = wn_shard_env(connection->shard);
    uint64_t deadline_ms = env->monotonic_ms(env) + SLICE_MS;
    for (size_t count = 1, seen = 0; !connection->is_closing && !must_pause(connection); count++) {
        wn_bytes rest = {input.data + used, input.len - used};
        if (used >= seen)
            seen = used + wn_look_ahead(connection, rest);
        wn_pulsar_frame frame;
        wn_error error;
        wn_status status = wn_pulsar_read_frame(rest, largest_frame(connection, rest), &frame, &error);
        if (status == WN_AGAIN) {
            connection->channel->expected = frame.size;
            break;
        }
        if (status != WN_OK) {
            refuse_frame(connection, &error);
            break;
        }
        run_frame(connection, rest.data, &frame);
        used += frame.size;
        bool is_quick =
            frame.type == WN_PULSAR_SEND || (frame.type == WN_PULSAR_ACK && frame.size < SHORT_ACK);
        if ((!is_quick || count % QUICK_FRAMES_PER_LOOK == 0) && env->monotonic_ms(env) > deadline_ms) {
            connection->channel->has_yielded = true;
            break;
        }
    }
    connection->unused_input = input.len - used;
    review_pause(connection);
    return used;
}

static void drained(void *context)
{
    wn_connection *connection = context;
    /* A client that is taking its messages is alive, though a PING would have to queue behind them. */
    connection->was_heard |= !wn_stalls_are_empty(&connection->stalled);
    wn_resume_consumers(connection);
    review_pause(connection);
}

static void tick(void *context, uint64_t now_ms)
{
    wn_connection *connection = context;
    const wn_settings *settings = wn_shard_settings(connection->shard);
    /* Silence is not the client's doing while it is the broker that is not listening. */
    if (connection->was_heard ||
        (connection->channel->is_input_paused && connection->channel->out.len == 0)) {
        connection->heard_ms = now_ms;
        connection->was_heard = connection->is_pinged = false;
    }
    uint64_t silent_ms = now_ms - connection->heard_ms;
    if (!connection->role) {
        if (now_ms - connection->opened_ms > settings->limits_handshake_time)
            end_connection(connection, "it did not send CONNECT within limits.handshake_time");
    } else if (connection->is_pinged && silent_ms >= 2 * settings->pulsar_keep_alive) {
        end_connection(connection, "it did not answer a PING within pulsar.keep_alive");
    } else if (!connection->is_pinged && silent_ms >= settings->pulsar_keep_alive) {
        connection->is_pinged = true;
        connection->heard_ms = now_ms - settings->pulsar_keep_alive;
        wn_reply_now(connection, WN_PULSAR_PING, &(Wn__Pb__Empty)WN__PB__EMPTY__INIT);
    }
}

static void *open_connection(void *context, wn_channel *channel)
{
    wn_connection *connection = wn_calloc(1, sizeof *connection);
    wn_env *env = wn_shard_env(context);
    connection->shard = context;
    connection->channel = channel;
    connection->producers_by_id.seed = connection->consumers_by_id.seed = env->random(env);
    connection->opened_ms = connection->heard_ms = env->monotonic_ms(env);
    connection->durable.wake = on_durable;
    connection->retry.wake = retry_deferred;
    wn_list_init(&connection->producers);
    wn_list_init(&connection->consumers);
    wn_stalls_init(&connection->stalled);
    return connection;
}

static void free_connection(void *context)
{
    wn_connection *connection = context;
    connection->is_closing = true;
    wn_drop_consumers(connection);
    wn_drop_producers(connection);
    wn_link_remove(&connection->durable.link);
    wn_link_remove(&connection->retry.link);
    wn_idmap_free(&connection->producers_by_id);
    wn_idmap_free(&connection->consumers_by_id);
    wn_buffer_free(&connection->held);
    wn_buffer_free(&connection->held_turns);
    wn_buffer_free(&connection->deferred);
    free(connection);
}

const wn_protocol wn_pulsar_protocol = {"pulsar", open_connection, receive, drained,
                                        tick,     free_connection, NULL};

#include "client/connection.h"

#include <inttypes.h>

#include "base/idmap.h"
#include "base/memory.h"

enum { KEEP_ALIVE_MS = 30000, DEFAULT_MAX_MESSAGE_SIZE = 5 * 1024 * 1024, FRAME_OVERHEAD_MAX = 1024 * 1024 };

/* Where each kind of answer keeps its request id, and an error's code and text. 0 is nowhere. */
typedef struct {
    uint32_t type;
    unsigned request, code, text;
} answer_layout;

static const answer_layout answer_layouts[] = {
    {WN_PULSAR_CONNECTED, 0, 0, 0},
    {WN_PULSAR_SUCCESS, 1, 0, 0},
    {WN_PULSAR_ERROR, 1, 2, 3},
    {WN_PULSAR_PRODUCER_SUCCESS, 1, 0, 0},
    {WN_PULSAR_PARTITIONS_RESPONSE, 2, 4, 5},
    {WN_PULSAR_LOOKUP_RESPONSE, 4, 6, 7},
    {WN_PULSAR_CONSUMER_STATS_RESPONSE, 1, 2, 3},
    {WN_PULSAR_ACK_RESPONSE, 6, 4, 5},
};

struct wn_connection {
    wn_client_socket *socket;
    uint64_t timeout_ms, heard_at_ms;
    bool pinged;
    size_t max_message_size;

    wn_idmap endpoints;
    uint64_t last_endpoint;
    uint64_t request; /* 0 during the handshake. */
    bool is_answered;
    const answer_layout *layout; /* Of the answer. */
    wn_buffer answer;
};

wn_field wn_find_field(wn_bytes fields, uint64_t tag)
{
    wn_reader reader = wn_reader_of(fields);
    for (wn_field field; wn_read_field(&reader, &field);)
        if (field.tag == tag)
            return field;
    return (wn_field){0};
}

wn_client_socket *wn_connection_socket(const wn_connection *connection)
{
    return connection->socket;
}

uv_loop_t *wn_connection_loop(const wn_connection *connection)
{
    return wn_client_socket_loop(connection->socket);
}

size_t wn_connection_max_message_size(const wn_connection *connection)
{
    return connection->max_message_size;
}

wn_buffer *wn_connection_output(wn_connection *connection)
{
    return wn_client_socket_output(connection->socket);
}

const wn_error *wn_connection_failure(const wn_connection *connection)
{
    return wn_client_socket_failure(connection->socket);
}

void wn_connection_fail(wn_connection *connection, wn_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    wn_client_socket_vfail(connection->socket, status, format, arguments);
    va_end(arguments);
}

void wn_connection_attach(wn_connection *connection, wn_endpoint *endpoint)
{
    endpoint->id = ++connection->last_endpoint;
    wn_idmap_put(&connection->endpoints, endpoint->id, endpoint);
}

void wn_connection_detach(wn_connection *connection, const wn_endpoint *endpoint)
{
    wn_idmap_remove(&connection->endpoints, endpoint->id);
}

static void write_empty_command(wn_connection *connection, uint32_t type)
{
    Wn__Pb__Empty empty = WN__PB__EMPTY__INIT;
    wn_pulsar_write_frame(wn_connection_output(connection), type, &empty.base);
}

static void take_answer(wn_connection *connection, const wn_pulsar_frame *frame)
{
    for (size_t i = 0; i < WN_COUNT(answer_layouts) && !connection->is_answered; i++) {
        const answer_layout *layout = &answer_layouts[i];
        if (layout->type != frame->type)
            continue;
        uint64_t request = wn_find_field(frame->command, WN_VARINT_TAG(layout->request)).value;
        if (connection->request != 0 && request != connection->request)
            return;
        connection->is_answered = true;
        connection->layout = layout;
        connection->answer.len = 0;
        wn_write_bytes(&connection->answer, frame->command);
    }
}

static void route_frame(wn_connection *connection, const wn_pulsar_frame *frame)
{
    switch (frame->type) {
    case WN_PULSAR_MESSAGE:
    case WN_PULSAR_SEND_RECEIPT:
    case WN_PULSAR_SEND_ERROR:
    case WN_PULSAR_CLOSE_PRODUCER:
    case WN_PULSAR_CLOSE_CONSUMER: {
        uint64_t id = wn_find_field(frame->command, WN_VARINT_TAG(1)).value;
        wn_endpoint *endpoint = wn_idmap_get(&connection->endpoints, id);
        if (endpoint)
            endpoint->on_frame(endpoint, frame);
        break;
    }
    case WN_PULSAR_PING:
        write_empty_command(connection, WN_PULSAR_PONG);
        break;
    default:
        take_answer(connection, frame);
    }
}

static size_t on_input(void *owner, wn_bytes bytes)
{
    wn_connection *connection = owner;
    connection->heard_at_ms = uv_now(wn_connection_loop(connection));
    connection->pinged = false;
    wn_reader input = wn_reader_of(bytes);
    size_t max_size = connection->max_message_size + FRAME_OVERHEAD_MAX;
    wn_error error;
    while (!wn_connection_failure(connection)) {
        wn_pulsar_frame frame;
        wn_status status = wn_pulsar_read_frame((wn_bytes){input.at, input.left}, max_size, &frame, &error);
        if (status == WN_AGAIN)
            break;
        if (status != WN_OK) {
            wn_connection_fail(connection, status, "the reply is not Pulsar's protocol: %s", error.text);
            break;
        }
        route_frame(connection, &frame);
        wn_read_bytes(&input, frame.size);
    }
    return bytes.len - input.left;
}

static void on_tick(void *owner)
{
    wn_connection *connection = owner;
    uint64_t silence_ms = uv_now(wn_connection_loop(connection)) - connection->heard_at_ms;
    if (silence_ms < KEEP_ALIVE_MS)
        return;
    if (!connection->pinged)
        write_empty_command(connection, WN_PULSAR_PING);
    else if (silence_ms > KEEP_ALIVE_MS + WN_MAX(connection->timeout_ms, KEEP_ALIVE_MS))
        wn_connection_fail(connection, WN_IO, "the broker does not answer a ping");
    connection->pinged = true;
}

uint64_t wn_connection_new_request(wn_connection *connection)
{
    connection->is_answered = false;
    return ++connection->request;
}

wn_field wn_connection_answer(const wn_connection *connection, uint64_t tag)
{
    return wn_find_field(wn_buffer_bytes(&connection->answer), tag);
}

wn_status wn_connection_await(wn_connection *connection, const char *action, wn_error *error)
{
    wn_status status = wn_client_socket_await(connection->socket, &connection->is_answered, action, error);
    if (status != WN_OK)
        return status;
    const answer_layout *layout = connection->layout;
    wn_field code = wn_connection_answer(connection, WN_VARINT_TAG(layout->code));
    if (!code.tag)
        return WN_OK;
    wn_bytes text = wn_connection_answer(connection, WN_BYTES_TAG(layout->text)).bytes;
    return wn_fail(error, WN_DENIED, "the broker refused to %s: %.*s (error %" PRIu64 ")", action,
                   WN_SHOW(text), code.value);
}

wn_status wn_connection_call(wn_connection *connection, uint32_t type, const ProtobufCMessage *command,
                             const char *action, wn_error *error)
{
    wn_pulsar_write_frame(wn_connection_output(connection), type, command);
    return wn_connection_await(connection, action, error);
}

wn_status wn_connection_close_endpoint(wn_connection *connection, const wn_endpoint *endpoint, uint32_t type,
                                       wn_error *error)
{
    Wn__Pb__Handle command = WN__PB__HANDLE__INIT;
    command.id = endpoint->id;
    command.request = wn_connection_new_request(connection);
    const char *action = type == WN_PULSAR_CLOSE_PRODUCER ? "close the producer" : "close the consumer";
    return wn_connection_call(connection, type, &command.base, action, error);
}

void wn_connection_free(wn_connection *connection)
{
    if (!connection)
        return;
    wn_client_socket_free(connection->socket);
    wn_buffer_free(&connection->answer);
    wn_idmap_free(&connection->endpoints);
    free(connection);
}

static wn_status shake_hands(wn_connection *connection, wn_error *error)
{
    connection->heard_at_ms = uv_now(wn_connection_loop(connection));
    Wn__Pb__Connect hello = WN__PB__CONNECT__INIT;
    hello.client_version = wn_binary_of(WN_LITERAL("winnow-" WN_VERSION));
    hello.has_protocol_version = true;
    hello.protocol_version = WN_PULSAR_PROTOCOL_VERSION;
    wn_status status = wn_connection_call(connection, WN_PULSAR_CONNECT, &hello.base, "connect", error);
    uint64_t max_size = wn_connection_answer(connection, WN_VARINT_TAG(3)).value;
    if (status == WN_OK && max_size > 0 && max_size <= INT32_MAX)
        connection->max_message_size = (size_t)max_size;
    return status;
}

wn_status wn_connection_open(uv_loop_t *loop, const wn_url *url, uint64_t timeout_ms, wn_connection **out,
                             wn_error *error)
{
    wn_connection *connection = wn_calloc(1, sizeof *connection);
    connection->timeout_ms = timeout_ms;
    connection->max_message_size = DEFAULT_MAX_MESSAGE_SIZE;
    wn_socket_hooks hooks = {.on_input = on_input, .on_tick = on_tick, .owner = connection};
    wn_status status = wn_client_socket_open(loop, url, timeout_ms, hooks, &connection->socket, error);
    if (status == WN_OK)
        status = shake_hands(connection, error);
    if (status == WN_OK)
        *out = connection;
    else
        wn_connection_free(connection);
    return status;
}

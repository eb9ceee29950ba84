#include "pulsar/replies.h"

enum { KEPT_HELD_ROOM = 64 * 1024 };

typedef struct {
    uint64_t turn;
    size_t from;
} held_turn;

wn_buffer *wn_held_replies(wn_connection *connection)
{
    uint64_t turn = wn_shard_current_turn(connection->shard);
    if (connection->last_held_turn != turn) {
        held_turn mark = {turn, connection->held.len};
        wn_write_bytes(&connection->held_turns, (wn_bytes){(const uint8_t *)&mark, sizeof mark});
        connection->last_held_turn = turn;
        wn_shard_await_durable(connection->shard, &connection->durable);
    }
    return &connection->held;
}

void wn_release_replies(wn_connection *connection)
{
    held_turn *marks = (held_turn *)(void *)connection->held_turns.data;
    size_t count = connection->held_turns.len / sizeof *marks;
    size_t done = 0;
    while (done < count && marks[done].turn <= wn_shard_durable_turn(connection->shard))
        done++;
    size_t released = done < count ? marks[done].from : connection->held.len;
    for (size_t i = done; i < count; i++)
        marks[i].from -= released;
    wn_write_bytes(&connection->channel->out, (wn_bytes){connection->held.data, released});
    wn_buffer_drop_front(&connection->held, released);
    wn_buffer_drop_front(&connection->held_turns, done * sizeof *marks);
    if (done < count)
        wn_shard_await_durable(connection->shard, &connection->durable);
    else if (connection->held.capacity > KEPT_HELD_ROOM)
        wn_buffer_free(&connection->held);
    connection->channel->touch(connection->channel);
}

void wn_reply(wn_connection *connection, uint32_t type, const void *command)
{
    wn_pulsar_write_frame(wn_held_replies(connection), type, command);
}

void wn_reply_now(wn_connection *connection, uint32_t type, const void *command)
{
    wn_pulsar_write_frame(&connection->channel->out, type, command);
    connection->channel->touch(connection->channel);
}

void wn_reply_success(wn_connection *connection, uint64_t request)
{
    Wn__Pb__Success reply = WN__PB__SUCCESS__INIT;
    reply.request = request;
    wn_reply(connection, WN_PULSAR_SUCCESS, &reply);
}

void wn_reply_error(wn_connection *connection, uint64_t request, int32_t code, const char *text)
{
    Wn__Pb__Error reply = WN__PB__ERROR__INIT;
    reply.request = request;
    reply.code = code;
    reply.text = (char *)text;
    wn_reply(connection, WN_PULSAR_ERROR, &reply);
}

int32_t wn_error_code(wn_status status)
{
    switch (status) {
    case WN_NOT_FOUND:
        return WN_PULSAR_TOPIC_NOT_FOUND;
    case WN_DENIED:
        return WN_PULSAR_AUTHORIZATION_ERROR;
    case WN_FENCED:
        return WN_PULSAR_PRODUCER_FENCED;
    case WN_HELD:
        return WN_PULSAR_QUOTA_HOLDS;
    case WN_TERMINATED:
        return WN_PULSAR_TOPIC_TERMINATED;
    case WN_INCOMPATIBLE:
        return WN_PULSAR_INCOMPATIBLE_SCHEMA;
    default:
        return WN_PULSAR_NOT_ALLOWED;
    }
}

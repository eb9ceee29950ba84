#include "amqp/replies.h"

enum { KEPT_HELD_ROOM = 64 * 1024, ERROR_FRAME_OVERHEAD = 160 };

typedef struct {
    uint64_t turn;
    wn_amqp_reply *make; /* NULL for a verdict, whose subject is its session. */
    void *subject;
    wn_amqp_verdict verdict;
} held_reply;

static void make_reply(wn_amqp_connection *connection, const held_reply *reply)
{
    if (reply->make)
        reply->make(connection, reply->subject);
    else
        wn_amqp_send_verdict(reply->subject, &reply->verdict, NULL);
}

static void hold(wn_amqp_connection *connection, const held_reply *reply)
{
    if (connection->held.len == 0) {
        if (reply->turn <= wn_shard_durable_turn(connection->shard)) {
            make_reply(connection, reply);
            return;
        }
        wn_shard_await_durable(connection->shard, &connection->durable);
    }
    wn_write_bytes(&connection->held, (wn_bytes){(const uint8_t *)reply, sizeof *reply});
}

void wn_amqp_hold(wn_amqp_connection *connection, uint64_t turn, wn_amqp_reply *make, void *subject)
{
    hold(connection, &(held_reply){.turn = turn, .make = make, .subject = subject});
}

static bool continues(const wn_amqp_verdict *before, const wn_amqp_verdict *next)
{
    return before->is_of_sends == next->is_of_sends && before->outcome == next->outcome &&
           before->transaction_id == next->transaction_id && before->last < next->first &&
           before->last + 1 == next->first;
}

void wn_amqp_hold_verdict(wn_amqp_session *session, uint64_t turn, const wn_amqp_verdict *verdict)
{
    wn_buffer *held = &session->connection->held;
    held_reply *last = held->len > 0 ? (held_reply *)(void *)(held->data + held->len) - 1 : NULL;
    if (last && last->turn == turn && !last->make && last->subject == session &&
        continues(&last->verdict, verdict))
        last->verdict.last = verdict->last;
    else
        hold(session->connection, &(held_reply){turn, NULL, session, *verdict});
}

size_t wn_amqp_held_count(const wn_amqp_connection *connection)
{
    return connection->held.len / sizeof(held_reply);
}

void wn_amqp_release_replies(wn_amqp_connection *connection)
{
    const held_reply *replies = (const held_reply *)(const void *)connection->held.data;
    size_t count = wn_amqp_held_count(connection);
    uint64_t durable_turn = wn_shard_durable_turn(connection->shard);
    size_t done = 0;
    for (; done < count && replies[done].turn <= durable_turn; done++)
        make_reply(connection, &replies[done]);
    wn_buffer_drop_front(&connection->held, done * sizeof *replies);
    if (done < count)
        wn_shard_await_durable(connection->shard, &connection->durable);
    else if (connection->held.capacity > KEPT_HELD_ROOM)
        wn_buffer_free(&connection->held);
}

static const char *condition_of(const wn_amqp_fault *fault)
{
    if (fault->condition)
        return fault->condition;
    switch (fault->error.status) {
    case WN_NOT_FOUND:
        return "amqp:not-found";
    case WN_DENIED:
        return "amqp:unauthorized-access";
    case WN_LIMIT:
    case WN_FULL:
    case WN_HELD:
        return "amqp:resource-limit-exceeded";
    case WN_TERMINATED:
        return "amqp:not-allowed";
    case WN_INVALID:
        return "amqp:invalid-field";
    case WN_UNSUPPORTED:
        return "amqp:not-implemented";
    case WN_BUSY:
    case WN_EXISTS:
    case WN_FENCED:
        return "amqp:resource-locked";
    default:
        return "amqp:internal-error";
    }
}

static void fit_text(const wn_amqp_connection *connection, wn_amqp_fault *fault)
{
    size_t room = connection->peer_frame_max - ERROR_FRAME_OVERHEAD;
    if (room < sizeof fault->error.text)
        fault->error.text[room] = '\0';
    wn_error_text(&fault->error);
}

void wn_amqp_set_condition(const wn_amqp_connection *connection, pn_condition_t *condition,
                           wn_amqp_fault *fault)
{
    fit_text(connection, fault);
    pn_condition_set_name(condition, condition_of(fault));
    pn_condition_set_description(condition, fault->error.text);
}

static size_t open_composite(wn_buffer *out, uint64_t type)
{
    wn_amqp_write_descriptor(out, type);
    return wn_amqp_open_list(out);
}

static void write_outcome(wn_buffer *out, uint64_t outcome, const wn_amqp_fault *fault)
{
    size_t fields = open_composite(out, outcome);
    if (fault) {
        size_t error = open_composite(out, WN_AMQP_ERROR);
        wn_amqp_write_symbol(out, wn_bytes_of(condition_of(fault)));
        wn_amqp_write_string(out, wn_bytes_of(fault->error.text));
        wn_amqp_close_items(out, error, 2);
    }
    wn_amqp_close_items(out, fields, fault != NULL);
}

static void write_transactional(wn_buffer *out, const wn_amqp_verdict *verdict, const wn_amqp_fault *fault)
{
    bool declares = verdict->outcome == WN_AMQP_DECLARED;
    uint8_t name[sizeof verdict->transaction_id];
    wn_put_u64(name, verdict->transaction_id);
    size_t fields = open_composite(out, declares ? WN_AMQP_DECLARED : WN_AMQP_TRANSACTIONAL_STATE);
    wn_amqp_write_binary(out, (wn_bytes){name, sizeof name});
    if (!declares)
        write_outcome(out, verdict->outcome, fault);
    wn_amqp_close_items(out, fields, declares ? 1 : 2);
}

void wn_amqp_send_verdict(wn_amqp_session *session, const wn_amqp_verdict *verdict, wn_amqp_fault *fault)
{
    if (fault)
        fit_text(session->connection, fault);
    wn_buffer *out = wn_amqp_output(session->connection);
    size_t started = wn_amqp_start_frame(out, session->own_channel, WN_AMQP_DISPOSITION);
    wn_amqp_write_boolean(out, verdict->is_of_sends);
    wn_amqp_write_uint(out, verdict->first);
    wn_amqp_write_uint(out, verdict->last);
    wn_amqp_write_boolean(out, true);
    if (verdict->transaction_id != 0)
        write_transactional(out, verdict, fault);
    else
        write_outcome(out, verdict->outcome, fault);
    wn_amqp_finish_frame(out, started, 5);
}

void wn_amqp_log_parting(wn_amqp_connection *connection, const char *what, const wn_amqp_parting *parting)
{
    if (parting->has_error)
        wn_amqp_warn(connection, "it %s with the error %.*s: %.*s", what, WN_SHOW(parting->condition),
                     WN_SHOW(parting->description));
}

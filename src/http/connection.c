/* connection.c: HTTP/1.1 on one connection. It serves one request at a time, and answers only once all that
 * the answer tells of is durable. */
#include <http_parser.h>
#include <inttypes.h>

#include "base/text.h"
#include "http/call.h"
#include "http/json.h"
#include "http/protocol.h"

/* Stats wait this long for selectors to catch up with a backlog, and then say how far they have got. */
enum { PATIENCE_MS = 5000, IDLE_MS = 120000 };

enum { HEADER_KEPT = 32, BODY_OVERHEAD = 64 * 1024 };

typedef enum { BETWEEN_REQUESTS, READING, ROUTING, AWAITING_ROOM, HOLDING, SENDING, CLOSING } phase;

typedef struct {
    wn_shard *shard;
    wn_channel *channel;
    http_parser parser;
    phase phase;
    uint64_t phase_since_ms;
    wn_buffer url, body, response;
    wn_buffer header; /* The start of the present one, as NAME:VALUE. */
    bool is_in_value, expects_continue, is_from_a_page, is_too_large, keeps_alive;
    uint64_t held_turn;
    wn_waiter waiter;
} connection;

static void enter(connection *self, phase next)
{
    wn_env *env = wn_shard_env(self->shard);
    self->phase = next;
    self->phase_since_ms = env->monotonic_ms(env);
    self->channel->is_input_paused = next > READING;
    self->channel->touch(self->channel);
}

static int code_of(wn_status status)
{
    switch (status) {
    case WN_INVALID:
        return 400;
    case WN_DENIED:
        return 403;
    case WN_NOT_FOUND:
        return 404;
    case WN_UNSUPPORTED:
        return 405;
    case WN_EXISTS:
        return 409;
    case WN_BUSY:
    case WN_LIMIT:
    case WN_FULL:
        return 412;
    default:
        return 503;
    }
}

static int append_json(const char *text, size_t len, void *out)
{
    wn_write_bytes(out, (wn_bytes){(const uint8_t *)text, len});
    return 0;
}

/* Takes the answer's `reply` and `content`. */
static void respond(connection *self, int code, wn_http_call *answer)
{
    wn_buffer body = answer->content;
    wn_buffer *out = &self->response;
    if (answer->reply) {
        answer->content_type = "application/json";
        json_dump_callback(answer->reply, append_json, &body, JSON_ENCODE_ANY | JSON_COMPACT);
        wn_write_u8(&body, '\n');
        json_decref(answer->reply);
    }
    wn_link_remove(&self->waiter.link);
    /* Only a GET has a long answer, and it can be asked again when its turn comes. */
    if (code == 200 && self->parser.method == HTTP_GET && !self->channel->has_room(self->channel, body.len)) {
        wn_buffer_free(&body);
        enter(self, AWAITING_ROOM);
        return;
    }
    wn_buffer_printf(out, "HTTP/1.1 %d %s\r\n", code, http_status_str((enum http_status)code));
    if (answer->content_type)
        wn_buffer_printf(out,
                         "Content-Type: %s\r\nX-Content-Type-Options: nosniff\r\nContent-Length: %zu\r\n",
                         answer->content_type, body.len);
    wn_write_bytes(out, wn_buffer_bytes(&answer->headers));
    wn_buffer_printf(out, "Connection: %s\r\n\r\n", self->keeps_alive ? "keep-alive" : "close");
    if (self->parser.method != HTTP_HEAD)
        wn_write_bytes(out, wn_buffer_bytes(&body));
    wn_buffer_free(&body);
    wn_buffer_free(&self->url);
    wn_buffer_free(&self->body);
    self->channel->input_kept = 0;
    self->channel->output_kept = out->len;
    self->held_turn = wn_shard_current_turn(self->shard);
    wn_shard_await_durable(self->shard, &self->waiter);
    enter(self, HOLDING);
}

static void refuse(connection *self, int code, const char *reason)
{
    respond(self, code,
            &(wn_http_call){.reply = json_pack("{s:o}", "reason", wn_json_text(wn_bytes_of(reason)))});
}

/* For a request that cannot be followed to its end. */
static void give_up(connection *self, int code, const char *reason)
{
    wn_report(wn_shard_env(self->shard), WN_LEVEL_WARN, "http client %s: closed: %s", self->channel->peer,
              reason);
    self->keeps_alive = false;
    refuse(self, code, reason);
}

static wn_bytes url_part(const connection *self, const struct http_parser_url *url,
                         enum http_parser_url_fields part)
{
    if (!(url->field_set & 1U << part))
        return WN_LITERAL("");
    return (wn_bytes){self->url.data + url->field_data[part].off, url->field_data[part].len};
}

static void route(connection *self, bool may_wait)
{
    struct http_parser_url url;
    http_parser_url_init(&url);
    if (self->url.len == 0 || self->url.len > UINT16_MAX ||
        http_parser_parse_url((const char *)self->url.data, self->url.len, 0, &url) != 0) {
        refuse(self, 400, "the URL cannot be read");
        return;
    }
    enum http_method method =
        self->parser.method == HTTP_HEAD ? HTTP_GET : (enum http_method)self->parser.method;
    if (self->is_from_a_page && method != HTTP_GET) {
        refuse(self, 403, "a web page may not change the broker: the request has an Origin header");
        return;
    }
    wn_http_call call = {.shard = self->shard,
                         .role = &wn_anonymous_role,
                         .method = http_method_str(method),
                         .path = url_part(self, &url, UF_PATH),
                         .query = url_part(self, &url, UF_QUERY),
                         .body = wn_buffer_bytes(&self->body),
                         .host = wn_bytes_of(self->channel->local),
                         .waiter = may_wait ? &self->waiter : NULL,
                         .reader = &self->waiter};
    wn_status status = wn_http_route(&call);
    if (status == WN_OK) {
        respond(self, call.reply || call.content_type ? 200 : 204, &call);
    } else {
        json_decref(call.reply);
        wn_buffer_free(&call.content);
    }
    wn_buffer_free(&call.headers);
    if (status != WN_OK && status != WN_AGAIN)
        refuse(self, call.status_code ? call.status_code : code_of(status), call.error.text);
}

static void on_wake(wn_waiter *waiter)
{
    connection *self = WN_CONTAINER(waiter, connection, waiter);
    if (self->phase == ROUTING) {
        route(self, true);
    } else if (wn_shard_durable_turn(self->shard) < self->held_turn) {
        wn_shard_await_durable(self->shard, waiter);
    } else {
        wn_write_bytes(&self->channel->out, wn_buffer_bytes(&self->response));
        wn_buffer_free(&self->response);
        self->channel->output_kept = 0;
        enter(self, self->keeps_alive ? SENDING : CLOSING);
        if (!self->keeps_alive)
            self->channel->close(self->channel, NULL);
    }
}

static int on_begin(http_parser *parser)
{
    connection *self = parser->data;
    self->header.len = 0;
    self->is_in_value = self->expects_continue = self->is_from_a_page = false;
    enter(self, READING);
    return 0;
}

static int on_url(http_parser *parser, const char *text, size_t len)
{
    connection *self = parser->data;
    wn_write_bytes(&self->url, (wn_bytes){(const uint8_t *)text, len});
    self->channel->input_kept = self->url.len;
    return 0;
}

static void end_header(connection *self)
{
    wn_bytes header = wn_buffer_bytes(&self->header);
    self->expects_continue |= wn_bytes_is_any_case(header, "expect:100-continue");
    self->is_from_a_page |=
        header.len > 0 && wn_bytes_is_any_case(wn_text_before(header, wn_text_find(header, ':')), "origin");
    self->header.len = 0;
    self->is_in_value = false;
}

static void keep_header_text(connection *self, const char *text, size_t len)
{
    wn_write_bytes(&self->header,
                   (wn_bytes){(const uint8_t *)text, WN_MIN(len, HEADER_KEPT - self->header.len)});
}

static int on_header_name(http_parser *parser, const char *text, size_t len)
{
    connection *self = parser->data;
    if (self->is_in_value)
        end_header(self);
    keep_header_text(self, text, len);
    return 0;
}

static int on_header_value(http_parser *parser, const char *text, size_t len)
{
    connection *self = parser->data;
    if (!self->is_in_value)
        keep_header_text(self, ":", 1);
    self->is_in_value = true;
    keep_header_text(self, text, len);
    return 0;
}

/* The largest thing that a body holds is a selector, which escapes can double. */
static uint64_t largest_body(const connection *self)
{
    return 2 * wn_shard_settings(self->shard)->limits_selector_size + BODY_OVERHEAD;
}

static int on_headers_end(http_parser *parser)
{
    connection *self = parser->data;
    end_header(self);
    self->is_too_large = (parser->flags & F_CONTENTLENGTH) && parser->content_length > largest_body(self);
    if (self->is_too_large)
        return -1;
    if (self->expects_continue) {
        wn_write_bytes(&self->channel->out, WN_LITERAL("HTTP/1.1 100 Continue\r\n\r\n"));
        self->channel->touch(self->channel);
    }
    /* Clients offer to upgrade to HTTP/2 and expect to be ignored. */
    parser->flags &= ~(unsigned)(F_UPGRADE | F_CONNECTION_UPGRADE) & 0xff;
    parser->upgrade = 0;
    return 0;
}

static int on_body(http_parser *parser, const char *text, size_t len)
{
    connection *self = parser->data;
    self->is_too_large = self->body.len + len > largest_body(self);
    if (!self->is_too_large)
        wn_write_bytes(&self->body, (wn_bytes){(const uint8_t *)text, len});
    self->channel->input_kept = self->url.len + self->body.len;
    return self->is_too_large;
}

static int on_end(http_parser *parser)
{
    connection *self = parser->data;
    self->keeps_alive = http_should_keep_alive(parser) && parser->method != HTTP_CONNECT;
    http_parser_pause(parser, 1);
    enter(self, ROUTING);
    return 0;
}

static const http_parser_settings callbacks = {.on_message_begin = on_begin,
                                               .on_url = on_url,
                                               .on_header_field = on_header_name,
                                               .on_header_value = on_header_value,
                                               .on_headers_complete = on_headers_end,
                                               .on_body = on_body,
                                               .on_message_complete = on_end};

static size_t receive(void *context, wn_bytes input)
{
    connection *self = context;
    if (self->phase > READING || input.len == 0)
        return 0;
    size_t used = http_parser_execute(&self->parser, &callbacks, (const char *)input.data, input.len);
    enum http_errno fault = HTTP_PARSER_ERRNO(&self->parser);
    wn_error error;
    if (self->phase == ROUTING) {
        http_parser_pause(&self->parser, 0);
        route(self, true);
    } else if (self->is_too_large) {
        wn_error_set(&error, WN_LIMIT,
                     "the body is over the %" PRIu64 " bytes that follow from limits.selector_size",
                     largest_body(self));
        give_up(self, 413, error.text);
    } else if (fault != HPE_OK) {
        wn_error_set(&error, WN_INVALID, "malformed HTTP request: %s", http_errno_description(fault));
        give_up(self, 400, error.text);
    }
    return used;
}

static void drained(void *context)
{
    connection *self = context;
    if (self->phase == SENDING) {
        enter(self, BETWEEN_REQUESTS);
    } else if (self->phase == AWAITING_ROOM) {
        enter(self, ROUTING);
        route(self, false);
    }
}

static void tick(void *context, uint64_t now_ms)
{
    connection *self = context;
    uint64_t spent_ms = now_ms - self->phase_since_ms;
    bool is_new = self->phase == BETWEEN_REQUESTS && self->held_turn == 0;
    if (self->phase == ROUTING && spent_ms > PATIENCE_MS)
        route(self, false);
    else if ((self->phase == READING || is_new) &&
             spent_ms > wn_shard_settings(self->shard)->limits_handshake_time)
        self->channel->close(self->channel, "it did not finish a request within limits.handshake_time");
    else if (self->phase == BETWEEN_REQUESTS && spent_ms > IDLE_MS)
        self->channel->close(self->channel, NULL);
    else if (self->phase >= SENDING && spent_ms > IDLE_MS)
        self->channel->close(self->channel, "it did not read its response");
}

static void *open_connection(void *context, wn_channel *channel)
{
    connection *self = wn_calloc(1, sizeof *self);
    self->shard = context;
    self->channel = channel;
    self->waiter.wake = on_wake;
    http_parser_init(&self->parser, HTTP_REQUEST);
    self->parser.data = self;
    enter(self, BETWEEN_REQUESTS);
    return self;
}

static void free_connection(void *context)
{
    connection *self = context;
    wn_link_remove(&self->waiter.link);
    wn_buffer_free(&self->url);
    wn_buffer_free(&self->body);
    wn_buffer_free(&self->header);
    wn_buffer_free(&self->response);
    free(self);
}

const wn_protocol wn_http_protocol = {"http", open_connection, receive, drained, tick, free_connection, NULL};

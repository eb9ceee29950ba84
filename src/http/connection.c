/* connection.c: HTTP/1.1 on one connection. It serves one request at a time, and answers only once all that
 * the answer tells of is durable. A job's long answer goes out in parts, each made once the last is written.
 */
#include <http_parser.h>
#include <inttypes.h>

#include "base/text.h"
#include "broker/slices.h"
#include "http/guard.h"
#include "http/job.h"
#include "http/json.h"
#include "http/protocol.h"

enum { IDLE_MS = 120000 };

enum { HEADER_KEPT = 320, BODY_OVERHEAD = 64 * 1024, PART_SIZE = 56 * 1024 };

typedef enum { BETWEEN_REQUESTS, READING, ROUTING, AWAITING_ROOM, HOLDING, SENDING, CLOSING } phase;

typedef struct {
    wn_shard *shard;
    wn_channel *channel;
    http_parser parser;
    phase phase;
    uint64_t phase_since_ms;
    wn_buffer url, body, response;
    wn_buffer header; /* The start of the present one, as NAME:VALUE. */
    wn_http_guard guard;
    bool is_in_value, expects_continue, is_too_large, keeps_alive;
    uint64_t held_turn;
    wn_waiter waiter;

    wn_http_job *job;
    bool is_under_way; /* The head of its answer has gone. */
    wn_waiter job_waiter, slice;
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
    case WN_HELD:
    case WN_TERMINATED:
        return 412;
    default:
        return 503;
    }
}

static void end_job(connection *self)
{
    wn_http_job_free(self->job);
    self->job = NULL;
    self->is_under_way = false;
    wn_link_remove(&self->job_waiter.link);
    wn_link_remove(&self->slice.link);
}

/* Only a GET can be asked again when its turn comes. */
static bool must_await_room(connection *self, size_t size)
{
    if (self->parser.method != HTTP_GET || self->channel->has_room(self->channel, size))
        return false;
    enter(self, AWAITING_ROOM);
    return true;
}

/* Its caller adds any more headers, and the empty line. */
static void begin_head(connection *self, int code, const char *content_type)
{
    wn_buffer *out = &self->response;
    wn_buffer_printf(out, "HTTP/1.1 %d %s\r\nConnection: %s\r\n", code,
                     http_status_str((enum http_status)code), self->keeps_alive ? "keep-alive" : "close");
    if (content_type)
        wn_buffer_printf(out, "Content-Type: %s\r\n" WN_GUARD_HEADERS, content_type);
    if (content_type && strcmp(content_type, WN_JSON_TYPE) == 0)
        wn_buffer_printf(out, "Cache-Control: no-store\r\n");
    wn_buffer_free(&self->url);
    wn_buffer_free(&self->body);
    self->channel->input_kept = 0;
}

static void hold(connection *self)
{
    wn_link_remove(&self->waiter.link);
    self->channel->output_kept = self->response.len;
    self->held_turn = wn_shard_current_turn(self->shard);
    wn_shard_await_durable(self->shard, &self->waiter);
    enter(self, HOLDING);
}

/* Takes the answer's `reply` and `content`. */
static void respond(connection *self, int code, wn_http_call *answer)
{
    wn_buffer body = answer->content;
    wn_buffer *out = &self->response;
    if (answer->reply) {
        answer->content_type = WN_JSON_TYPE;
        wn_json_write_take(&body, answer->reply);
        wn_write_u8(&body, '\n');
    }
    wn_link_remove(&self->waiter.link);
    if (code != 200 || !must_await_room(self, body.len)) {
        begin_head(self, code, answer->content_type);
        if (answer->content_type)
            wn_buffer_printf(out, "Content-Length: %zu\r\n", body.len);
        wn_write_bytes(out, wn_buffer_bytes(&answer->headers));
        wn_write_bytes(out, WN_LITERAL("\r\n"));
        if (self->parser.method != HTTP_HEAD)
            wn_write_bytes(out, wn_buffer_bytes(&body));
        hold(self);
    }
    wn_buffer_free(&body);
}

/* Takes `details`, which may be NULL. */
static void refuse_with(connection *self, int code, const char *reason, json_t *details)
{
    json_t *reply = details ? details : json_object();
    wn_json_put_string(reply, "reason", reason);
    respond(self, code, &(wn_http_call){.reply = reply});
}

static void refuse(connection *self, int code, const char *reason)
{
    refuse_with(self, code, reason, NULL);
}

/* HTTP/1.0 has no chunks: there the end of the connection ends the answer. */
static void send_part(connection *self, bool is_last)
{
    wn_buffer *out = &self->response;
    wn_buffer *part = &self->job->out;
    bool has_chunks = self->parser.http_major == 1 && self->parser.http_minor > 0;
    if (!self->is_under_way && must_await_room(self, part->len)) {
        end_job(self);
        return;
    }
    if (!self->is_under_way) {
        self->keeps_alive &= has_chunks;
        begin_head(self, 200, self->job->content_type);
        wn_buffer_printf(out, "%s\r\n", has_chunks ? "Transfer-Encoding: chunked\r\n" : "");
        self->is_under_way = true;
    }
    bool has_body = self->parser.method != HTTP_HEAD;
    if (has_body && part->len > 0) {
        if (has_chunks)
            wn_buffer_printf(out, "%zx\r\n", part->len);
        wn_write_bytes(out, wn_buffer_bytes(part));
        wn_write_bytes(out, wn_bytes_of(has_chunks ? "\r\n" : ""));
    }
    if (has_body && has_chunks && is_last)
        wn_write_bytes(out, WN_LITERAL("0\r\n\r\n"));
    wn_buffer_free(part);
    wn_link_remove(&self->slice.link);
    if (is_last || !has_body)
        end_job(self);
    hold(self);
}

static void on_slice(wn_waiter *slice)
{
    connection *self = WN_CONTAINER(slice, connection, slice);
    wn_http_job *job = self->job;
    wn_status status = job->advance(job);
    if (status == WN_AGAIN && job->out.len < PART_SIZE) {
        if (wn_slice_is_spent(self->shard))
            wn_slice_request(self->shard, slice);
    } else if (status == WN_AGAIN || (status == WN_OK && self->is_under_way)) {
        send_part(self, status == WN_OK);
    } else if (status == WN_OK) {
        wn_http_call answer = {.content_type = job->content_type, .content = job->out};
        job->out = (wn_buffer){0};
        end_job(self);
        respond(self, 200, &answer);
    } else {
        if (self->is_under_way) {
            enter(self, CLOSING);
            self->channel->close(self->channel, job->error.text);
        } else {
            refuse(self, code_of(status), job->error.text);
        }
        end_job(self);
    }
}

static void on_job_woken(wn_waiter *waiter)
{
    connection *self = WN_CONTAINER(waiter, connection, job_waiter);
    if (self->phase == ROUTING)
        wn_slice_request(self->shard, &self->slice);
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
    wn_error error;
    wn_status verdict =
        wn_guard_check(&self->guard, wn_shard_settings(self->shard), method == HTTP_GET, &error);
    if (verdict != WN_OK) {
        refuse(self, code_of(verdict), error.text);
        return;
    }
    wn_bytes host = wn_buffer_bytes(&self->guard.host);
    wn_http_call call = {.shard = self->shard,
                         .role = &wn_anonymous_role,
                         .method = http_method_str(method),
                         .path = url_part(self, &url, UF_PATH),
                         .query = url_part(self, &url, UF_QUERY),
                         .body = wn_buffer_bytes(&self->body),
                         .host = host.len > 0 ? host : wn_bytes_of(self->channel->local),
                         .waiter = may_wait ? &self->waiter : NULL,
                         .reader = &self->waiter};
    wn_status status = wn_http_route(&call);
    if (status == WN_OK && call.job) {
        self->job = call.job;
        self->job->waiter = &self->job_waiter;
        wn_slice_request(self->shard, &self->slice);
    } else if (status == WN_OK) {
        respond(self, call.reply || call.content_type ? 200 : 204, &call);
    } else {
        wn_http_job_free(call.job);
        json_decref(call.reply);
        wn_buffer_free(&call.content);
    }
    wn_buffer_free(&call.headers);
    if (status != WN_OK && status != WN_AGAIN)
        refuse_with(self, call.status_code ? call.status_code : code_of(status), call.error.text,
                    call.details);
    else
        json_decref(call.details);
}

static void on_wake(wn_waiter *waiter)
{
    connection *self = WN_CONTAINER(waiter, connection, waiter);
    if (self->phase == ROUTING) {
        route(self, true);
    } else if (wn_shard_durable_turn(self->shard) < self->held_turn) {
        wn_shard_await_durable(self->shard, waiter);
    } else {
        bool goes_on = self->keeps_alive || self->job;
        wn_write_bytes(&self->channel->out, wn_buffer_bytes(&self->response));
        wn_buffer_free(&self->response);
        self->channel->output_kept = 0;
        enter(self, goes_on ? SENDING : CLOSING);
        if (!goes_on)
            self->channel->close(self->channel, NULL);
    }
}

static int on_begin(http_parser *parser)
{
    connection *self = parser->data;
    self->header.len = 0;
    self->is_in_value = self->expects_continue = false;
    wn_guard_reset(&self->guard);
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
    size_t colon = wn_text_find(header, ':');
    if (header.len > 0)
        wn_guard_note(&self->guard, wn_text_before(header, colon), wn_text_from(header, colon + 1));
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
    if (self->phase == SENDING && self->job) {
        enter(self, ROUTING);
        wn_slice_request(self->shard, &self->slice);
    } else if (self->phase == SENDING) {
        enter(self, BETWEEN_REQUESTS);
    } else if (self->phase == AWAITING_ROOM) {
        enter(self, ROUTING);
        route(self, true);
    }
}

static void tick(void *context, uint64_t now_ms)
{
    connection *self = context;
    uint64_t spent_ms = now_ms - self->phase_since_ms;
    bool is_new = self->phase == BETWEEN_REQUESTS && self->held_turn == 0;
    if (self->phase == ROUTING && self->job) /* Its time may have run out. */
        wn_slice_request(self->shard, &self->slice);
    else if (self->phase == ROUTING && spent_ms > WN_HTTP_PATIENCE_MS)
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
    self->job_waiter.wake = on_job_woken;
    self->slice.wake = on_slice;
    http_parser_init(&self->parser, HTTP_REQUEST);
    self->parser.data = self;
    enter(self, BETWEEN_REQUESTS);
    return self;
}

static void free_connection(void *context)
{
    connection *self = context;
    end_job(self);
    wn_guard_reset(&self->guard);
    wn_link_remove(&self->waiter.link);
    wn_buffer_free(&self->url);
    wn_buffer_free(&self->body);
    wn_buffer_free(&self->header);
    wn_buffer_free(&self->response);
    free(self);
}

const wn_protocol wn_http_protocol = {"http", open_connection, receive, drained, tick, free_connection, NULL};

#include "client/http_client.h"

#include <ctype.h>
#include <http_parser.h>

enum { ANSWER_MAX_MIB = 512 };

typedef struct {
    wn_client_socket *socket;
    http_parser parser;
    wn_http_answer *answer;
    bool is_complete;
} exchange;

void wn_http_write_encoded(wn_buffer *out, wn_bytes text)
{
    for (size_t i = 0; i < text.len; i++) {
        uint8_t byte = text.data[i];
        bool is_plain = isalnum(byte) || byte == '-' || byte == '_' || byte == '.' || byte == '~';
        wn_buffer_printf(out, is_plain ? "%c" : "%%%02X", byte);
    }
}

static int on_body(http_parser *parser, const char *bytes, size_t len)
{
    exchange *self = parser->data;
    if (self->answer->body.len + len > (size_t)ANSWER_MAX_MIB << 20)
        wn_client_socket_fail(self->socket, WN_IO, "the answer is over %d MiB", ANSWER_MAX_MIB);
    else
        wn_write_bytes(&self->answer->body, (wn_bytes){(const uint8_t *)bytes, len});
    return wn_client_socket_failure(self->socket) != NULL;
}

static int on_complete(http_parser *parser)
{
    exchange *self = parser->data;
    self->answer->status = parser->status_code;
    self->is_complete = true;
    return 0;
}

static size_t on_input(void *owner, wn_bytes input)
{
    static const http_parser_settings hooks = {.on_body = on_body, .on_message_complete = on_complete};
    exchange *self = owner;
    if (!self->is_complete &&
        http_parser_execute(&self->parser, &hooks, (const char *)input.data, input.len) < input.len)
        wn_client_socket_fail(self->socket, WN_IO, "the answer is not HTTP");
    return input.len;
}

static void on_tick(void *owner)
{
    (void)owner;
}

static void write_request(wn_buffer *out, const wn_url *url, const wn_http_request *request)
{
    bool is_ipv6 = strchr(url->address.host, ':') != NULL;
    wn_buffer_printf(out,
                     "%s %s HTTP/1.1\r\nHost: %s%s%s:%u\r\nUser-Agent: winnow/" WN_VERSION
                     "\r\nConnection: close\r\n",
                     request->method, request->target, is_ipv6 ? "[" : "", url->address.host,
                     is_ipv6 ? "]" : "", url->address.port);
    if (request->json.len > 0)
        wn_buffer_printf(out, "Content-Type: application/json\r\nContent-Length: %zu\r\n", request->json.len);
    wn_buffer_printf(out, "\r\n");
    wn_write_bytes(out, request->json);
}

wn_status wn_http_client_call(uv_loop_t *loop, const wn_url *url, uint64_t timeout_ms,
                              const wn_http_request *request, wn_http_answer *answer, wn_error *error)
{
    *answer = (wn_http_answer){0};
    exchange self = {.answer = answer};
    http_parser_init(&self.parser, HTTP_RESPONSE);
    self.parser.data = &self;
    wn_socket_hooks hooks = {.on_input = on_input, .on_tick = on_tick, .owner = &self};
    wn_status status = wn_client_socket_open(loop, url, timeout_ms, hooks, &self.socket, error);
    if (status != WN_OK)
        return status;
    write_request(wn_client_socket_output(self.socket), url, request);
    status = wn_client_socket_await(self.socket, &self.is_complete, "its HTTP API", error);
    wn_client_socket_free(self.socket);
    return status;
}

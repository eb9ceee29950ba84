#include "client/socket.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"

enum {
    TICK_MS = 100, /* Also wakes whoever waits, to look at its deadline. */
    READ_SIZE = 256 * 1024
};

struct wn_client_socket {
    uv_tcp_t tcp;
    uv_timer_t tick;
    uv_prepare_t flusher; /* Active while the hooks are. */
    unsigned open_handles;
    uv_connect_t connecting;
    uv_write_t write;
    wn_buffer input, output, writing;

    wn_socket_hooks hooks;
    char *url;
    uint64_t timeout_ms, bytes_read;
    bool is_connected;
    wn_error failure;
};

uv_loop_t *wn_client_socket_loop(const wn_client_socket *socket)
{
    return socket->tcp.loop;
}

uint64_t wn_client_socket_bytes_read(const wn_client_socket *socket)
{
    return socket->bytes_read;
}

wn_buffer *wn_client_socket_output(wn_client_socket *socket)
{
    return &socket->output;
}

const wn_error *wn_client_socket_failure(const wn_client_socket *socket)
{
    return socket->failure.status == WN_OK ? NULL : &socket->failure;
}

void wn_client_socket_vfail(wn_client_socket *socket, wn_status status, const char *format, va_list arguments)
{
    if (wn_client_socket_failure(socket))
        return;
    char reason[sizeof socket->failure.text];
    (void)vsnprintf(reason, sizeof reason, format, arguments);
    wn_error_set(&socket->failure, status, "%s: %s", socket->url, reason);
    uv_read_stop((uv_stream_t *)&socket->tcp);
    uv_prepare_stop(&socket->flusher);
}

void wn_client_socket_fail(wn_client_socket *socket, wn_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    wn_client_socket_vfail(socket, status, format, arguments);
    va_end(arguments);
}

static void on_allocate(uv_handle_t *tcp, size_t suggested, uv_buf_t *room)
{
    (void)suggested;
    wn_client_socket *socket = tcp->data;
    *room = uv_buf_init((char *)wn_buffer_reserve(&socket->input, READ_SIZE), READ_SIZE);
}

static void on_read(uv_stream_t *tcp, ssize_t count, const uv_buf_t *room)
{
    (void)room;
    wn_client_socket *socket = tcp->data;
    if (count == UV_EOF) {
        wn_client_socket_fail(socket, WN_IO, "the broker closed the connection");
    } else if (count < 0) {
        wn_client_socket_fail(socket, WN_IO, "the connection broke: %s", uv_strerror((int)count));
    } else if (count > 0) {
        socket->input.len += (size_t)count;
        socket->bytes_read += (size_t)count;
        size_t used = socket->hooks.on_input(socket->hooks.owner, wn_buffer_bytes(&socket->input));
        wn_buffer_drop_front(&socket->input, used);
    }
}

static void on_written(uv_write_t *write, int result)
{
    wn_client_socket *socket = WN_CONTAINER(write, wn_client_socket, write);
    socket->writing.len = 0;
    if (result < 0)
        wn_client_socket_fail(socket, WN_IO, "the connection broke: %s", uv_strerror(result));
}

static void on_flush(uv_prepare_t *flusher)
{
    wn_client_socket *socket = flusher->data;
    if (socket->hooks.before_write)
        socket->hooks.before_write(socket->hooks.owner);
    if (socket->output.len == 0 || socket->writing.len > 0)
        return;
    wn_buffer spare = socket->writing;
    socket->writing = socket->output;
    socket->output = spare;
    uv_buf_t bytes = {.base = (char *)socket->writing.data, .len = socket->writing.len};
    int result = uv_write(&socket->write, (uv_stream_t *)&socket->tcp, &bytes, 1, on_written);
    if (result < 0)
        on_written(&socket->write, result);
}

static void on_tick(uv_timer_t *tick)
{
    wn_client_socket *socket = tick->data;
    if (uv_is_active((uv_handle_t *)&socket->flusher))
        socket->hooks.on_tick(socket->hooks.owner);
}

wn_status wn_client_socket_await(wn_client_socket *socket, const bool *done, const char *action,
                                 wn_error *error)
{
    uv_loop_t *loop = wn_client_socket_loop(socket);
    uv_update_time(loop);
    uint64_t deadline_ms = uv_now(loop) + socket->timeout_ms;
    while (!*done && !wn_client_socket_failure(socket) && uv_now(loop) < deadline_ms)
        uv_run(loop, UV_RUN_ONCE);
    if (*done)
        return WN_OK;
    wn_client_socket_fail(socket, WN_IO, "no answer in %" PRIu64 " ms to the request to %s",
                          socket->timeout_ms, action);
    *error = socket->failure;
    return error->status;
}

static void on_closed(uv_handle_t *handle)
{
    wn_client_socket *socket = handle->data;
    if (--socket->open_handles > 0)
        return;
    wn_buffer_free(&socket->input);
    wn_buffer_free(&socket->output);
    wn_buffer_free(&socket->writing);
    free(socket->url);
    free(socket);
}

void wn_client_socket_free(wn_client_socket *socket)
{
    if (!socket)
        return;
    wn_client_socket_fail(socket, WN_IO, "closed"); /* So that cancelled requests touch no handle. */
    uv_close((uv_handle_t *)&socket->tcp, on_closed);
    uv_close((uv_handle_t *)&socket->tick, on_closed);
    uv_close((uv_handle_t *)&socket->flusher, on_closed);
}

static wn_client_socket *new_socket(uv_loop_t *loop, const wn_url *url, uint64_t timeout_ms)
{
    wn_client_socket *socket = wn_calloc(1, sizeof *socket);
    socket->url = wn_strdup(url->shown);
    socket->timeout_ms = timeout_ms;
    uv_tcp_init(loop, &socket->tcp);
    uv_tcp_nodelay(&socket->tcp, true);
    uv_timer_init(loop, &socket->tick);
    uv_prepare_init(loop, &socket->flusher);
    socket->open_handles = 3;
    socket->tcp.data = socket->tick.data = socket->flusher.data = socket;
    uv_timer_start(&socket->tick, on_tick, TICK_MS, TICK_MS);
    return socket;
}

static void on_connected(uv_connect_t *connecting, int result)
{
    wn_client_socket *socket = WN_CONTAINER(connecting, wn_client_socket, connecting);
    socket->is_connected = result == 0;
    if (result < 0)
        wn_client_socket_fail(socket, WN_IO, "cannot connect: %s", uv_strerror(result));
}

static wn_status connect_to(wn_client_socket *socket, const struct sockaddr *address, wn_error *error)
{
    int result = uv_tcp_connect(&socket->connecting, &socket->tcp, address, on_connected);
    if (result < 0)
        on_connected(&socket->connecting, result);
    return wn_client_socket_await(socket, &socket->is_connected, "connect", error);
}

static void start_traffic(wn_client_socket *socket, wn_socket_hooks hooks)
{
    socket->hooks = hooks;
    uv_prepare_start(&socket->flusher, on_flush);
    int result = uv_read_start((uv_stream_t *)&socket->tcp, on_allocate, on_read);
    if (result < 0)
        on_connected(&socket->connecting, result);
}

wn_status wn_client_socket_open(uv_loop_t *loop, const wn_url *url, uint64_t timeout_ms,
                                wn_socket_hooks hooks, wn_client_socket **out, wn_error *error)
{
    char port[8];
    (void)snprintf(port, sizeof port, "%u", url->address.port);
    uv_getaddrinfo_t found;
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    int result = uv_getaddrinfo(loop, &found, NULL, url->address.host, port, &hints);
    if (result < 0)
        return wn_fail(error, WN_IO, "%s: cannot find the host: %s", url->shown, uv_strerror(result));

    /* A name such as localhost may stand for several addresses, of which the broker listens on one. */
    wn_status status = WN_OK;
    for (const struct addrinfo *each = found.addrinfo; each; each = each->ai_next) {
        wn_client_socket *socket = new_socket(loop, url, timeout_ms);
        status = connect_to(socket, each->ai_addr, error);
        if (status == WN_OK) {
            start_traffic(socket, hooks);
            *out = socket;
            break;
        }
        wn_client_socket_free(socket);
    }
    uv_freeaddrinfo(found.addrinfo);
    return status;
}

/* socket.h: the TCP connection under either protocol: buffers, a tick, and waiting with a time-out.
 * Calls that return a status run the loop, so they are never made from a callback.
 * The first failure sticks, and ends all traffic. The program must ignore SIGPIPE. */
#ifndef WN_CLIENT_SOCKET_H
#define WN_CLIENT_SOCKET_H

#include <stdarg.h>
#include <uv.h>

#include "base/buffer.h"
#include "client/url.h"

/* With this much unwritten, a producer lets the loop write before it makes more. */
enum { WN_UNWRITTEN_MAX = 256 * 1024 };

typedef struct wn_client_socket wn_client_socket;

/* None is called during wn_client_socket_open(), or after a failure. */
typedef struct {
    size_t (*on_input)(void *owner, wn_bytes input); /* Returns how much it used. The rest comes again. */
    void (*on_tick)(void *owner);                    /* Ten times a second. */
    void (*before_write)(void *owner);               /* Optional: its last chance to add to the output. */
    void *owner;
} wn_socket_hooks;

/* `timeout_ms` bounds connecting, and then each wait. */
wn_status wn_client_socket_open(uv_loop_t *loop, const wn_url *url, uint64_t timeout_ms,
                                wn_socket_hooks hooks, wn_client_socket **out, wn_error *error);

/* Accepts NULL. Its memory is released on the loop's next turn. */
void wn_client_socket_free(wn_client_socket *socket);

uv_loop_t *wn_client_socket_loop(const wn_client_socket *socket);
uint64_t wn_client_socket_bytes_read(const wn_client_socket *socket);

/* What is appended here leaves in one write before the loop next waits. */
wn_buffer *wn_client_socket_output(wn_client_socket *socket);

/* NULL while all is well. The text begins with the URL. */
const wn_error *wn_client_socket_failure(const wn_client_socket *socket);
__attribute__((format(printf, 3, 4))) void wn_client_socket_fail(wn_client_socket *socket, wn_status status,
                                                                 const char *format, ...);
__attribute__((format(printf, 3, 0))) void wn_client_socket_vfail(wn_client_socket *socket, wn_status status,
                                                                  const char *format, va_list arguments);

/* Runs the loop until `*done`. `action` completes "no answer to the request to ...". */
wn_status wn_client_socket_await(wn_client_socket *socket, const bool *done, const char *action,
                                 wn_error *error);

#endif

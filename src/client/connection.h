/* connection.h: one connection to a Pulsar broker: frames in and out, requests, keep-alive and time-outs.
 * Calls that return a status run the loop until they have an answer, so they are never made from a callback.
 * The first failure sticks, and ends all traffic. The program must ignore SIGPIPE. */
#ifndef WN_CLIENT_CONNECTION_H
#define WN_CLIENT_CONNECTION_H

#include "client/socket.h"
#include "wire/pulsar.h"

typedef struct wn_connection wn_connection;

/* `timeout_ms` bounds connecting, and then each request. */
wn_status wn_connection_open(uv_loop_t *loop, const wn_url *url, uint64_t timeout_ms, wn_connection **out,
                             wn_error *error);

/* Accepts NULL. Its endpoints go first. */
void wn_connection_free(wn_connection *connection);

wn_client_socket *wn_connection_socket(const wn_connection *connection);
uv_loop_t *wn_connection_loop(const wn_connection *connection);
size_t wn_connection_max_message_size(const wn_connection *connection);

/* NULL while all is well. */
const wn_error *wn_connection_failure(const wn_connection *connection);
__attribute__((format(printf, 3, 4))) void wn_connection_fail(wn_connection *connection, wn_status status,
                                                              const char *format, ...);

/* Append whole frames here. They leave in one write before the loop next waits. */
wn_buffer *wn_connection_output(wn_connection *connection);

/* A producer or a consumer. It is given the frames that the broker pushes with its id. */
typedef struct wn_endpoint {
    uint64_t id;
    void (*on_frame)(struct wn_endpoint *, const wn_pulsar_frame *);
} wn_endpoint;

void wn_connection_attach(wn_connection *connection, wn_endpoint *endpoint); /* Sets its id. */
void wn_connection_detach(wn_connection *connection, const wn_endpoint *endpoint);

/* Asks the broker to close it; `type` is CLOSE_PRODUCER or CLOSE_CONSUMER. */
wn_status wn_connection_close_endpoint(wn_connection *connection, const wn_endpoint *endpoint, uint32_t type,
                                       wn_error *error);

/* The id of the next request. Only one is open at a time. */
uint64_t wn_connection_new_request(wn_connection *connection);

/* Waits for the answer to the request just written. `action` completes "the broker refused to ...".
 * A refusal is WN_DENIED, and leaves the connection usable. */
wn_status wn_connection_await(wn_connection *connection, const char *action, wn_error *error);

/* Writes a request and waits. */
wn_status wn_connection_call(wn_connection *connection, uint32_t type, const ProtobufCMessage *command,
                             const char *action, wn_error *error);

/* A field of the last answer, valid until the next request. Its tag is 0 if the answer lacks it. */
wn_field wn_connection_answer(const wn_connection *connection, uint64_t tag);

/* The first field of `fields` with that tag; all zero if there is none. */
wn_field wn_find_field(wn_bytes fields, uint64_t tag);

#endif

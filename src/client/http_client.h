/* http_client.h: one HTTP request and its answer, on a connection of their own. The rules of socket.h hold.
 */
#ifndef WN_CLIENT_HTTP_CLIENT_H
#define WN_CLIENT_HTTP_CLIENT_H

#include "client/socket.h"

typedef struct {
    const char *method, *target;
    wn_bytes json; /* The body; empty for none. */
} wn_http_request;

typedef struct {
    unsigned status;
    wn_buffer body; /* The caller frees it, after a failure too. */
} wn_http_answer;

/* Any answer is WN_OK, whatever its status. */
wn_status wn_http_client_call(uv_loop_t *loop, const wn_url *url, uint64_t timeout_ms,
                              const wn_http_request *request, wn_http_answer *answer, wn_error *error);

/* Appends text as one segment of a path, or one value of a query. */
void wn_http_write_encoded(wn_buffer *out, wn_bytes text);

#endif

/* call.h: one HTTP request on its way through a route. A refusal is {"reason": ...}. */
#ifndef WN_HTTP_CALL_H
#define WN_HTTP_CALL_H

#include <jansson.h>

#include "base/buffer.h"
#include "broker/shard.h"

enum { WN_HTTP_ARGUMENTS_MAX = 2 };

typedef struct {
    wn_shard *shard;
    const wn_role *role;
    const char *method;
    wn_bytes path, query, body;
    wn_bytes host;     /* HOST:PORT or HOST, as the client knows the broker. */
    wn_waiter *waiter; /* NULL once the call has waited long enough, and must answer with what it has. */
    wn_waiter *reader; /* The same waiter, but never NULL: for what has no answer until the disk is read. */

    /* Taken from the path, by the routes that have them. */
    const char *pattern;
    wn_bytes tenant, space, subscription;
    wn_topic_name topic;
    wn_bytes arguments[WN_HTTP_ARGUMENTS_MAX];

    /* With neither `reply` nor `content_type`, the answer is "204 No Content". The caller frees all three. */
    json_t *reply;
    const char *content_type;
    wn_buffer content;
    wn_buffer headers;       /* Whole lines, each ended by CR LF. They are not sent with a refusal. */
    struct wn_http_job *job; /* Set by wn_http_job_begin(): then that gives the answer. */
    json_t *details;         /* An object whose fields go beside a refusal's reason. The caller frees it. */
    int status_code;         /* Set only where the handler's status does not say enough. */
    wn_error error;
} wn_http_call;

/* WN_AGAIN means: call it again when the waiter is woken. */
typedef wn_status wn_http_handler(wn_http_call *call);

/* In a pattern, {domain}, {tenant}, {namespace}, {topic} and {subscription} fill the call's names; a topic
 * with no domain is persistent. Any other {word} fills the next of its `arguments`. */
typedef struct {
    const char *method, *pattern;
    unsigned rights; /* The role needs one of them over what the path names; 0 lets anyone in. */
    wn_http_handler *handle;
} wn_http_route_row;

/* Every route. The first that fits is taken. */
extern const wn_http_route_row wn_http_routes[];
extern const size_t wn_http_route_count;

wn_http_handler wn_http_route;

#endif

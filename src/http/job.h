/* job.h: an answer that is made in slices (see broker/slices.h), and sent in parts if it is long.
 * A handler only begins one. It must keep nothing of its call, which is gone by the first slice. */
#ifndef WN_HTTP_JOB_H
#define WN_HTTP_JOB_H

#include "http/call.h"

#define WN_JSON_TYPE "application/json"

/* A request waits this long for selectors or the disk, and then answers with what it has. */
enum { WN_HTTP_PATIENCE_MS = 5000 };

typedef struct wn_http_job wn_http_job;

/* Appends to `out`. With WN_AGAIN the slice is spent, or else `waiter` will be woken; it may be called
 * sooner. */
typedef wn_status wn_http_advance(wn_http_job *job);

struct wn_http_job {
    wn_http_advance *advance;
    void (*release)(wn_http_job *); /* May be NULL. It is called even if the handler fails. */
    wn_shard *shard;
    const wn_role *role;
    wn_waiter *waiter;
    uint64_t deadline_ms;
    const char *content_type;
    wn_buffer out;
    wn_error error;
};

/* Gives `size` zeroed bytes, which begin with a job whose answer is JSON. */
void *wn_http_job_begin(wn_http_call *call, size_t size, wn_http_advance *advance,
                        void (*release)(wn_http_job *));
void wn_http_job_free(wn_http_job *job); /* Accepts NULL. */

void wn_http_job_allow(wn_http_job *job, uint64_t ms); /* From now. */
bool wn_http_job_is_overdue(const wn_http_job *job);

/* These append, and charge the slice for it. The second and third take the value. */
void wn_http_job_write(wn_http_job *job, const char *text);
void wn_http_job_write_value(wn_http_job *job, json_t *value);
void wn_http_job_write_fields(wn_http_job *job, json_t *object); /* Without its braces. */

/* Appends a comma, unless this is the first item. */
void wn_http_job_separate(wn_http_job *job, size_t *items);

#endif

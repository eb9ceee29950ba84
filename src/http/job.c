#include "http/job.h"

#include "broker/slices.h"
#include "http/json.h"

/* Building a value, writing it and freeing it. Long texts are cheaper than this, and so go in smaller parts.
 */
enum { BYTES_PER_UNIT_OF_WORK = 8 };

void *wn_http_job_begin(wn_http_call *call, size_t size, wn_http_advance *advance,
                        void (*release)(wn_http_job *))
{
    wn_http_job *job = call->job = wn_calloc(1, size);
    job->advance = advance;
    job->release = release;
    job->shard = call->shard;
    job->role = call->role;
    job->content_type = WN_JSON_TYPE;
    wn_http_job_allow(job, WN_HTTP_PATIENCE_MS);
    return job;
}

void wn_http_job_free(wn_http_job *job)
{
    if (!job)
        return;
    if (job->release)
        job->release(job);
    wn_buffer_free(&job->out);
    free(job);
}

static uint64_t now_ms(const wn_http_job *job)
{
    wn_env *env = wn_shard_env(job->shard);
    return env->monotonic_ms(env);
}

void wn_http_job_allow(wn_http_job *job, uint64_t ms)
{
    job->deadline_ms = now_ms(job) + ms;
}

bool wn_http_job_is_overdue(const wn_http_job *job)
{
    return now_ms(job) >= job->deadline_ms;
}

void wn_http_job_write(wn_http_job *job, const char *text)
{
    wn_write_bytes(&job->out, wn_bytes_of(text));
}

void wn_http_job_write_value(wn_http_job *job, json_t *value)
{
    size_t before = job->out.len;
    wn_json_write_take(&job->out, value);
    wn_slice_charge(job->shard, 1 + (job->out.len - before) / BYTES_PER_UNIT_OF_WORK);
}

void wn_http_job_write_fields(wn_http_job *job, json_t *object)
{
    size_t start = job->out.len;
    wn_http_job_write_value(job, object);
    job->out.len -= 2;
    memmove(job->out.data + start, job->out.data + start + 1, job->out.len - start);
}

void wn_http_job_separate(wn_http_job *job, size_t *items)
{
    if ((*items)++ > 0)
        wn_http_job_write(job, ",");
}

#include "server/real_env.h"

#include <stdio.h>
#include <time.h>

#include "base/memory.h"
#include "http/json.h"

enum { WORKERS = 4 };

typedef struct {
    wn_job *first, *last;
} job_list;

typedef struct real_env real_env;

/* Threads are started only when a job would otherwise have to wait. */
typedef struct {
    real_env *owner;
    uv_cond_t has_work;
    job_list waiting;
    uv_thread_t threads[WORKERS];
    size_t thread_count, thread_limit, jobs_out;
} pool;

struct real_env {
    wn_env env;
    wn_level level;
    bool logs_json;
    uv_async_t finished;
    uv_mutex_t lock; /* Guards the pools, `done` and `is_closing`. */
    pool pools[2];   /* By wn_job_queue. */
    job_list done;
    bool is_closing;
};

static void push(job_list *list, wn_job *job)
{
    job->next = NULL;
    if (list->first)
        list->last->next = job;
    else
        list->first = job;
    list->last = job;
}

static void work(void *context)
{
    pool *from = context;
    real_env *self = from->owner;
    uv_mutex_lock(&self->lock);
    while (!self->is_closing) {
        wn_job *job = from->waiting.first;
        if (!job) {
            uv_cond_wait(&from->has_work, &self->lock);
            continue;
        }
        from->waiting.first = job->next;
        uv_mutex_unlock(&self->lock);
        job->work(job);
        uv_mutex_lock(&self->lock);
        from->jobs_out--;
        push(&self->done, job);
        uv_mutex_unlock(&self->lock);
        uv_async_send(&self->finished);
        uv_mutex_lock(&self->lock);
    }
    uv_mutex_unlock(&self->lock);
}

static void submit(wn_env *env, wn_job_queue queue, wn_job *job)
{
    real_env *self = WN_CONTAINER(env, real_env, env);
    pool *into = &self->pools[queue];
    uv_mutex_lock(&self->lock);
    push(&into->waiting, job);
    bool is_short_handed = ++into->jobs_out > into->thread_count && into->thread_count < into->thread_limit;
    uv_mutex_unlock(&self->lock);
    uv_cond_signal(&into->has_work);
    if (is_short_handed && uv_thread_create(&into->threads[into->thread_count], work, into) == 0)
        into->thread_count++;
    if (into->thread_count == 0) {
        wn_report(env, WN_LEVEL_ERROR, "cannot start a thread");
        abort();
    }
}

static void on_finished(uv_async_t *handle)
{
    real_env *self = handle->data;
    uv_mutex_lock(&self->lock);
    wn_job *job = self->done.first;
    self->done.first = NULL;
    uv_mutex_unlock(&self->lock);
    for (wn_job *next; job; job = next) {
        next = job->next;
        job->done(job);
    }
}

static uint64_t read_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t wall_ms(wn_env *env)
{
    (void)env;
    return read_clock_ns(CLOCK_REALTIME) / 1000000;
}

static uint64_t monotonic_ns(wn_env *env)
{
    (void)env;
    return read_clock_ns(CLOCK_MONOTONIC);
}

static uint64_t monotonic_ms(wn_env *env)
{
    return monotonic_ns(env) / 1000000;
}

static uint64_t random_number(wn_env *env)
{
    uint64_t number = 0;
    int result = uv_random(NULL, NULL, &number, sizeof number, 0, NULL);
    if (result != 0) {
        wn_report(env, WN_LEVEL_ERROR, "cannot get random numbers: %s", uv_strerror(result));
        abort();
    }
    return number;
}

static void report(wn_env *env, wn_level level, const char *line)
{
    static const char *const names[] = {[WN_LEVEL_ERROR] = "error",
                                        [WN_LEVEL_WARN] = "warn",
                                        [WN_LEVEL_INFO] = "info",
                                        [WN_LEVEL_DEBUG] = "debug"};
    const real_env *self = WN_CONTAINER(env, real_env, env);
    if (level > self->level)
        return;
    uint64_t now_ms = wall_ms(env);
    time_t seconds = (time_t)(now_ms / 1000);
    struct tm parts;
    char stamp[32];
    (void)strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    unsigned millis = (unsigned)(now_ms % 1000);
    if (!self->logs_json) {
        (void)fprintf(stderr, "%s.%03uZ %-5s %s\n", stamp, millis, names[level], line);
        return;
    }
    json_t *message = wn_json_text(wn_bytes_of(line));
    char *quoted = json_dumps(message, JSON_ENCODE_ANY);
    if (!quoted)
        wn_out_of_memory();
    (void)fprintf(stderr, "{\"time\":\"%s.%03uZ\",\"level\":\"%s\",\"message\":%s}\n", stamp, millis,
                  names[level], quoted);
    free(quoted);
    json_decref(message);
}

wn_env *wn_real_env_new(uv_loop_t *loop, wn_level level, bool logs_json)
{
    real_env *self = wn_calloc(1, sizeof *self);
    self->env = (wn_env){.wall_ms = wall_ms,
                         .monotonic_ms = monotonic_ms,
                         .monotonic_ns = monotonic_ns,
                         .random = random_number,
                         .submit = submit,
                         .report = report};
    wn_real_disk_install(&self->env);
    self->level = level;
    self->logs_json = logs_json;
    int failed = uv_mutex_init(&self->lock) || uv_async_init(loop, &self->finished, on_finished);
    self->finished.data = self;
    for (size_t i = 0; i < WN_COUNT(self->pools); i++) {
        self->pools[i].owner = self;
        self->pools[i].thread_limit = i == WN_JOB_SYNC ? 1 : WORKERS;
        failed |= uv_cond_init(&self->pools[i].has_work);
    }
    if (failed)
        wn_out_of_memory();
    return &self->env;
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

void wn_real_env_close(wn_env *env)
{
    real_env *self = WN_CONTAINER(env, real_env, env);
    uv_mutex_lock(&self->lock);
    self->is_closing = true;
    uv_mutex_unlock(&self->lock);
    for (size_t i = 0; i < WN_COUNT(self->pools); i++) {
        uv_cond_broadcast(&self->pools[i].has_work);
        for (size_t thread = 0; thread < self->pools[i].thread_count; thread++)
            uv_thread_join(&self->pools[i].threads[thread]);
        uv_cond_destroy(&self->pools[i].has_work);
    }
    uv_mutex_destroy(&self->lock);
    uv_close((uv_handle_t *)&self->finished, on_closed);
}

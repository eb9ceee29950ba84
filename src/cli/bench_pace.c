#include "cli/bench_pace.h"

#include <errno.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/memory.h"

enum { STEP_NS = 100000, SECOND_NS = 1000000000 };

struct wn_pace {
    uv_poll_t poll;
    int timer;
    uint64_t per_second, start_ns, armed_ns;
    bool is_waiting;
};

static void on_timer(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    wn_pace *pace = poll->data;
    uint64_t expiries;
    if (read(pace->timer, &expiries, sizeof expiries) > 0)
        pace->armed_ns = 0;
}

wn_status wn_pace_new(uv_loop_t *loop, uint64_t per_second, wn_pace **out, wn_error *error)
{
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (timer < 0)
        return wn_fail(error, WN_IO, "cannot make a timer: %s", strerror(errno));
    wn_pace *pace = wn_calloc(1, sizeof *pace);
    int code = uv_poll_init(loop, &pace->poll, timer);
    if (code < 0) {
        close(timer);
        free(pace);
        return wn_fail(error, WN_IO, "cannot watch a timer: %s", uv_strerror(code));
    }
    pace->poll.data = pace;
    pace->timer = timer;
    pace->per_second = per_second;
    uv_poll_start(&pace->poll, UV_READABLE, on_timer);
    *out = pace;
    return WN_OK;
}

static void on_closed(uv_handle_t *poll)
{
    wn_pace *pace = poll->data;
    close(pace->timer);
    free(pace);
}

void wn_pace_free(wn_pace *pace)
{
    if (pace)
        uv_close((uv_handle_t *)&pace->poll, on_closed);
}

void wn_pace_restart(wn_pace *pace)
{
    pace->start_ns = uv_hrtime();
}

bool wn_pace_is_due(wn_pace *pace, uint64_t index, uint64_t *due_ns)
{
    *due_ns = pace->start_ns + index * SECOND_NS / pace->per_second / STEP_NS * STEP_NS;
    pace->is_waiting = *due_ns > uv_hrtime();
    if (pace->is_waiting && pace->armed_ns != *due_ns) {
        struct itimerspec when = {.it_value = {(time_t)(*due_ns / SECOND_NS), (long)(*due_ns % SECOND_NS)}};
        timerfd_settime(pace->timer, TFD_TIMER_ABSTIME, &when, NULL);
        pace->armed_ns = *due_ns;
    }
    return !pace->is_waiting;
}

bool wn_pace_is_waiting(const wn_pace *pace)
{
    return pace->is_waiting;
}

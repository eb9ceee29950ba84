/* bench_run.c: drives the load on one loop, over either protocol, and judges what comes back. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

#include "base/memory.h"
#include "cli/bench_pace.h"
#include "cli/bench_protocol.h"
#include "cli/bench_samples.h"

static const int stop_signals[] = {SIGINT, SIGTERM};

typedef struct wn_bench_runner {
    const wn_bench_options *options;
    wn_bench_result *result; /* Of this round. */
    uv_loop_t loop;
    uv_signal_t signals[WN_COUNT(stop_signals)];
    char id[9], name[32];
    wn_bench_plan plan;
    const wn_bench_protocol *protocol;
    void *clients;
    wn_samples *samples;
    wn_pace *pace;                    /* NULL without a rate. */
    uint64_t copies;                  /* How many consumers get each message. */
    uint64_t to_send, sent, received; /* In all rounds so far. */
    uint64_t round_start;             /* Its first message. */
    bool is_interrupted;
    wn_error fault; /* The first that a delivery showed. */
} runner;

bool wn_bench_deliver(void *receiver, const wn_client_message *message)
{
    const wn_bench_receiver *to = receiver;
    runner *self = to->runner;
    if (self->fault.status != WN_OK ||
        wn_workload_check(self->plan.workload, to->index, message, &self->fault) != WN_OK)
        return false;
    wn_samples_delivered(self->samples, message->sequence);
    self->result->received[to->index]++;
    self->received++;
    return true;
}

/* An interrupted run takes back what it has sent, and cleans up. A second signal ends the program. */
static void on_signal(uv_signal_t *handle, int number)
{
    (void)number;
    runner *self = handle->data;
    self->is_interrupted = true;
    self->to_send = self->sent;
}

static wn_status first_failure(const runner *self, wn_error *error)
{
    const wn_error *failure =
        self->fault.status != WN_OK ? &self->fault : self->protocol->failure(self->clients);
    if (!failure)
        return WN_OK;
    *error = *failure;
    return error->status;
}

/* How many deliveries that many messages make. */
static uint64_t deliveries_of(const runner *self, uint64_t messages)
{
    return (messages + self->options->one_in - 1) / self->options->one_in * self->copies;
}

static void send_what_fits(runner *self)
{
    const wn_bench_protocol *protocol = self->protocol;
    uint64_t arrived = self->received / self->copies * self->options->one_in;
    uint64_t end = WN_MIN(self->to_send, arrived + self->options->ahead);
    while (self->sent < end && protocol->has_room(self->clients)) {
        uint64_t due_ns = 0;
        if (self->pace && !wn_pace_is_due(self->pace, self->sent - self->round_start, &due_ns))
            return;
        uint64_t batch_end = WN_MIN(self->sent + self->options->batch, self->to_send);
        for (; self->sent < batch_end; self->sent++) {
            wn_samples_sent(self->samples, self->sent, due_ns);
            protocol->send(self->clients, wn_workload_message(self->plan.workload, self->sent));
        }
        if (protocol->end_batch)
            protocol->end_batch(self->clients);
    }
}

static wn_status report_stall(const runner *self, uint64_t confirmed, wn_error *error)
{
    uint64_t missing = wn_workload_first_missing(self->plan.workload);
    const char *fate = missing < confirmed      ? "delivered"
                       : confirmed < self->sent ? "confirmed"
                                                : "sent, for want of credit";
    return wn_fail(error, WN_IO,
                   "stalled for %" PRIu64 " s with %" PRIu64 " sent, %" PRIu64 " confirmed and %" PRIu64
                   " received: message %" PRIu64 " was not %s",
                   self->options->timeout_s, self->sent, confirmed, self->received,
                   WN_MIN(missing, confirmed), fate);
}

static wn_status exchange_messages(runner *self, wn_error *error)
{
    const wn_bench_options *options = self->options;
    uint64_t progress = 0; /* Confirmations and deliveries. */
    uv_update_time(&self->loop);
    uint64_t started_ms = uv_now(&self->loop);
    uint64_t progress_at_ms = started_ms;
    while (progress < self->to_send + deliveries_of(self, self->to_send)) {
        send_what_fits(self);
        bool is_resting = self->pace && wn_pace_is_waiting(self->pace) &&
                          progress == self->sent + deliveries_of(self, self->sent);
        uv_run(&self->loop, UV_RUN_ONCE);
        wn_status status = first_failure(self, error);
        if (status != WN_OK)
            return status;
        uint64_t now_ms = uv_now(&self->loop);
        if (options->seconds && now_ms - started_ms >= options->seconds * 1000 &&
            self->sent > self->round_start)
            self->to_send = self->sent;
        uint64_t confirmed = self->protocol->confirmed(self->clients);
        wn_samples_confirmed(self->samples, confirmed);
        if (confirmed + self->received > progress || is_resting) {
            progress = confirmed + self->received;
            progress_at_ms = now_ms;
        } else if (now_ms - progress_at_ms >= options->timeout_s * 1000) {
            return report_stall(self, confirmed, error);
        }
    }
    return WN_OK;
}

/* Of all the threads of the process that the options name, if they name one. */
static wn_status read_cpu_seconds(const runner *self, double *seconds, wn_error *error)
{
    clockid_t clock;
    struct timespec used = {0};
    pid_t pid = (pid_t)self->options->pid;
    if (pid && (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0))
        return wn_fail(error, WN_IO, "cannot read the CPU time of process %d", pid);
    *seconds = (double)used.tv_sec + (double)used.tv_nsec / 1e9;
    return WN_OK;
}

static void start_round(runner *self, wn_bench_result *result)
{
    result->received = wn_calloc(self->options->consumers, sizeof(uint64_t));
    self->result = result;
    wn_samples_free(self->samples);
    self->samples = wn_samples_new(self->options, self->sent);
    self->round_start = self->sent;
}

static wn_status measure_round(runner *self, wn_error *error)
{
    wn_bench_result *result = self->result;
    uint64_t bytes_before = self->protocol->bytes_read(self->clients);
    double cpu_before = 0;
    wn_status status = read_cpu_seconds(self, &cpu_before, error);
    result->started_ms = wn_client_wall_ms();
    uint64_t start_ns = uv_hrtime();
    self->to_send += self->options->messages;
    if (self->pace)
        wn_pace_restart(self->pace);
    if (status == WN_OK)
        status = exchange_messages(self, error);
    if (status == WN_OK)
        status = self->protocol->confirm_acks(self->clients, error);
    result->seconds = (double)(uv_hrtime() - start_ns) / 1e9;
    if (status == WN_OK)
        status = read_cpu_seconds(self, &result->cpu_seconds, error);
    result->cpu_seconds -= cpu_before;
    result->messages = self->sent - self->round_start;
    result->bytes_read = self->protocol->bytes_read(self->clients) - bytes_before;
    wn_samples_summarise(self->samples, result);
    return status;
}

static wn_status measure(runner *self, wn_bench_result *results, wn_error *error)
{
    wn_status status = WN_OK;
    for (size_t i = 0; i < self->options->rounds && status == WN_OK && !self->is_interrupted; i++) {
        if (i > 0)
            start_round(self, &results[i]);
        status = measure_round(self, error);
    }
    if (status == WN_OK)
        status = self->protocol->check_nothing_left(self->clients, error);
    if (self->fault.status != WN_OK) { /* A duplicate may have followed the last message. */
        *error = self->fault;
        return error->status;
    }
    return status == WN_OK && self->is_interrupted ? wn_fail(error, WN_IO, "interrupted") : status;
}

static void start(runner *self)
{
    const wn_bench_options *options = self->options;
    uint32_t id = (uint32_t)uv_hrtime();
    (void)uv_random(NULL, NULL, &id, sizeof id, 0, NULL); /* If it fails, the clock will do. */
    (void)snprintf(self->id, sizeof self->id, "%08" PRIx32, id);
    (void)snprintf(self->name, sizeof self->name, "winnow-bench-%s", self->id);
    self->plan = (wn_bench_plan){&self->loop, options, self->name, wn_workload_new(options, self->id),
                                 wn_calloc(options->consumers, sizeof(wn_bench_receiver))};
    for (size_t i = 0; i < options->consumers; i++)
        self->plan.receivers[i] = (wn_bench_receiver){self, i};
    self->protocol = options->broker.scheme == WN_SCHEME_AMQP ? &wn_bench_amqp : &wn_bench_pulsar;
    self->clients = self->protocol->create(&self->plan);
    self->copies = wn_bench_fans_out(options) ? options->consumers : 1;
    (void)signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < WN_COUNT(stop_signals); i++) {
        uv_signal_init(&self->loop, &self->signals[i]);
        self->signals[i].data = self;
        uv_signal_start_oneshot(&self->signals[i], on_signal, stop_signals[i]);
    }
}

static void finish(runner *self)
{
    self->protocol->destroy(self->clients);
    wn_pace_free(self->pace);
    for (size_t i = 0; i < WN_COUNT(stop_signals); i++)
        uv_close((uv_handle_t *)&self->signals[i], NULL);
    uv_run(&self->loop, UV_RUN_DEFAULT);
    uv_loop_close(&self->loop);
    wn_workload_free(self->plan.workload);
    wn_samples_free(self->samples);
    free(self->plan.receivers);
}

wn_status wn_bench_run(const wn_bench_options *options, wn_bench_result *results, wn_error *error)
{
    runner self = {.options = options};
    int code = uv_loop_init(&self.loop);
    if (code < 0)
        return wn_fail(error, WN_IO, "cannot start an event loop: %s", uv_strerror(code));
    start(&self);
    start_round(&self, results); /* Before the consumers open, since a message may be waiting. */
    wn_status status = options->rate ? wn_pace_new(&self.loop, options->rate, &self.pace, error) : WN_OK;
    if (status == WN_OK)
        status = self.protocol->open(self.clients, error);
    if (status == WN_OK)
        status = measure(&self, results, error);
    status = self.protocol->clean_up(self.clients, status, error);
    finish(&self);
    return status;
}

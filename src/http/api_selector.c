/* api_selector.c: trying a selector out: its syntax, on one message, and on all that are stored. */
#include "broker/dry_run.h"
#include "broker/slices.h"
#include "http/api.h"
#include "http/clause_json.h"
#include "http/inputs.h"
#include "http/job.h"

enum { USUAL_SAMPLES = 5 };

wn_status wn_api_check_selector(wn_http_call *call)
{
    wn_inputs inputs = wn_inputs_of_body(call);
    wn_selector_free(wn_input_selector(&inputs, "selector", WN_REQUIRED));
    if (call->details)
        inputs.status = WN_OK; /* Here that is the answer. */
    wn_status status = wn_inputs_end(&inputs);
    wn_inputs_free(&inputs);
    call->reply = json_pack("{s:b}", "isValid", !call->details);
    json_object_update(call->reply, call->details);
    return status;
}

wn_status wn_api_evaluate(wn_http_call *call)
{
    wn_inputs inputs = wn_inputs_of_body(call);
    wn_selector *selector = wn_input_selector(&inputs, "selector", WN_REQUIRED);
    wn_input_topic(&inputs, WN_REQUIRED, &call->topic);
    wn_message_id id = wn_input_id(&inputs);
    wn_status status = wn_inputs_end(&inputs);
    wn_inputs_free(&inputs);
    wn_sight sight;
    if (status == WN_OK)
        status = wn_look_at(&(wn_subject){.shard = call->shard, .role = call->role, .topic = &call->topic},
                            id, call->reader, &sight, &call->error);
    if (status == WN_OK && !sight.is_readable)
        status =
            wn_fail(&call->error, WN_UNSUPPORTED, "the message is in a batch that selectors cannot read");
    if (!selector)
        selector = wn_selector_compile("", 0, NULL, NULL);
    if (status == WN_OK)
        call->reply = wn_json_evaluation(selector, sight.message);
    wn_selector_free(selector);
    return wn_unless_overdue(call, status);
}

typedef struct {
    wn_http_job job;
    wn_topic_name name;
    wn_dry_run *run;
    bool compares, is_counted, is_in_list;
    size_t list, next, written; /* The list of samples that is being written, and how far. */
} trial;

static void write_counts(trial *self, bool is_complete)
{
    const wn_dry_run_result *result = wn_dry_run_so_far(self->run);
    json_t *counts = json_object();
    wn_json_put_count(counts, "total", WN_MAX(result->total, result->examined));
    wn_json_put_count(counts, "examined", result->examined);
    wn_json_put_flag(counts, "isComplete", is_complete);
    wn_json_put_count(counts, "matched", result->matched.count);
    wn_json_put_count(counts, "typeMisses", result->type_misses);
    wn_json_put_count(counts, "unreadable", result->unreadable);
    wn_json_put_count(counts, "read", result->read);
    wn_http_job_write(&self->job, "{");
    wn_http_job_write_fields(&self->job, counts);
}

static void write_change(trial *self)
{
    const wn_dry_run_result *result = wn_dry_run_so_far(self->run);
    uint64_t kept = result->matched.count - result->gained.count;
    json_t *counts = json_object();
    wn_json_put_text(counts, "currentSelector", result->current);
    wn_json_put_count(counts, "matched", kept + result->lost.count);
    wn_json_put_count(counts, "kept", kept);
    wn_json_put_count(counts, "gained", result->gained.count);
    wn_json_put_count(counts, "lost", result->lost.count);
    wn_http_job_write(&self->job, ",\"change\":{");
    wn_http_job_write_fields(&self->job, counts);
}

/* False if it must be called again. */
static bool write_samples(trial *self, const char *name, const wn_sampled *sampled)
{
    wn_http_job *job = &self->job;
    if (!self->is_in_list) {
        wn_buffer_printf(&job->out, ",\"%s\":[", name);
        self->next = self->written = 0;
        self->is_in_list = true;
    }
    for (; self->next < sampled->sample_count; self->next++) {
        if (wn_slice_is_spent(job->shard))
            return false;
        wn_sight sight;
        wn_status status =
            wn_look_at(&(wn_subject){.shard = job->shard, .role = job->role, .topic = &self->name},
                       sampled->samples[self->next], job->waiter, &sight, &job->error);
        if (status == WN_AGAIN && !wn_http_job_is_overdue(job))
            return false;
        if (status == WN_OK) {
            wn_http_job_separate(job, &self->written);
            wn_http_job_write_value(job, wn_json_message(&sight, WN_USUAL_BODY_BYTES));
        }
    }
    wn_http_job_write(job, "]");
    self->is_in_list = false;
    return true;
}

static wn_status advance(wn_http_job *job)
{
    trial *self = WN_CONTAINER(job, trial, job);
    if (!self->is_counted) {
        bool is_complete = wn_dry_run_advance(self->run, job->waiter) == WN_OK;
        if (!is_complete && !wn_http_job_is_overdue(job))
            return WN_AGAIN;
        write_counts(self, is_complete);
        wn_http_job_allow(job, WN_HTTP_PATIENCE_MS);
        self->is_counted = true;
    }
    const wn_dry_run_result *result = wn_dry_run_so_far(self->run);
    static const char *const names[] = {"samples", "gainedSamples", "lostSamples"};
    const wn_sampled *lists[] = {&result->matched, &result->gained, &result->lost};
    for (; self->list < (self->compares ? WN_COUNT(lists) : 1); self->list++) {
        if (self->list == 1 && !self->is_in_list)
            write_change(self);
        if (!write_samples(self, names[self->list], lists[self->list]))
            return WN_AGAIN;
    }
    wn_http_job_write(job, self->compares ? "}}\n" : "}\n");
    return WN_OK;
}

static void release(wn_http_job *job)
{
    wn_dry_run_close(WN_CONTAINER(job, trial, job)->run);
}

wn_status wn_api_dry_run(wn_http_call *call)
{
    static const char *const scopes[] = {[WN_ALL_STORED] = "stored",
                                         [WN_WHOLE_BACKLOG] = "backlog",
                                         [WN_UNMATCHED_BACKLOG] = "unmatched",
                                         NULL};
    trial *self = wn_http_job_begin(call, sizeof *self, advance, release);
    wn_inputs inputs = wn_inputs_of_body(call);
    wn_input_topic(&inputs, WN_REQUIRED, &self->name);
    wn_dry_run_request request = {
        .subject = {.shard = call->shard, .role = call->role, .topic = &self->name}};
    request.proposed = wn_input_selector(&inputs, "selector", WN_REQUIRED);
    request.subject.subscription = wn_input_text(&inputs, "subscription", WN_OPTIONAL);
    request.has_current = json_is_string(json_object_get(inputs.given, "currentSelector"));
    request.current = wn_input_selector(&inputs, "currentSelector", WN_OPTIONAL);
    request.scope = (wn_scope_kind)wn_input_choice(&inputs, "scope", scopes);
    request.samples = (size_t)wn_input_count(&inputs, "samples", 0, WN_SAMPLES_MAX, USUAL_SAMPLES);
    wn_http_job_allow(&self->job, wn_input_timeout_ms(&inputs));
    self->compares = request.has_current || request.subject.subscription.data;
    wn_status status = wn_inputs_end(&inputs);
    if (status == WN_OK)
        status = wn_dry_run_open(&request, &self->run, &call->error);
    wn_selector_free(request.proposed);
    wn_selector_free(request.current);
    wn_inputs_free(&inputs);
    return status;
}

/* api_browse.c: one stored message, and pages of them. */
#include <inttypes.h>

#include "base/text.h"
#include "broker/browse.h"
#include "broker/slices.h"
#include "http/api.h"
#include "http/inputs.h"
#include "http/job.h"
#include "http/message_json.h"
#include "selector/shared.h"

enum { USUAL_LIMIT = 100, HIGHEST_LIMIT = 1000, BODY_BYTES_OF_ONE = 65536, MOST_BODY_BYTES = 256 << 20 };
enum { INFLATED_PER_UNIT_OF_WORK = 256 };

typedef struct {
    wn_http_job job;
    wn_topic_name name;
    wn_browse *browse;
    size_t limit, body_bytes, written;
    bool is_begun;
} page;

wn_status wn_api_message(wn_http_call *call)
{
    wn_inputs inputs = wn_inputs_of_query(call);
    wn_input_topic(&inputs, WN_REQUIRED, &call->topic);
    wn_message_id id = wn_input_id(&inputs);
    size_t body_bytes = (size_t)wn_input_count(&inputs, "bodyBytes", 0, MOST_BODY_BYTES, BODY_BYTES_OF_ONE);
    wn_status status = wn_inputs_end(&inputs);
    wn_inputs_free(&inputs);
    wn_sight sight;
    if (status == WN_OK)
        status = wn_look_at(&(wn_subject){.shard = call->shard, .role = call->role, .topic = &call->topic},
                            id, call->reader, &sight, &call->error);
    if (status == WN_OK)
        call->reply = wn_json_message(&sight, body_bytes);
    return wn_unless_overdue(call, status);
}

/* WN_NOT_FOUND at the end. */
static wn_status write_next(page *self)
{
    wn_http_job *job = &self->job;
    wn_message_id id;
    wn_status status = wn_browse_peek(self->browse, job->waiter, &id);
    if (status != WN_OK)
        return status;
    wn_sight sight;
    status = wn_look_at(&(wn_subject){.shard = job->shard, .role = job->role, .topic = &self->name}, id,
                        job->waiter, &sight, &job->error);
    if (status == WN_AGAIN)
        return status;
    if (status == WN_OK) { /* Else it has just been dropped. */
        wn_slice_charge(job->shard, sight.envelope.is_batch
                                        ? 0
                                        : sight.envelope.inflated_size / INFLATED_PER_UNIT_OF_WORK);
        wn_http_job_separate(job, &self->written);
        wn_http_job_write_value(job, wn_json_message(&sight, self->body_bytes));
    }
    wn_browse_pass(self->browse);
    return WN_OK;
}

static wn_status advance(wn_http_job *job)
{
    page *self = WN_CONTAINER(job, page, job);
    if (!self->is_begun)
        wn_http_job_write(job, "{\"items\":[");
    self->is_begun = true;
    wn_status status = WN_OK;
    while (status == WN_OK && self->written < self->limit)
        status = write_next(self);
    if (status == WN_AGAIN && !wn_http_job_is_overdue(job))
        return WN_AGAIN;
    wn_browse_place place;
    wn_http_job_write(job, "]");
    if (status != WN_NOT_FOUND && wn_browse_tell(self->browse, &place))
        wn_buffer_printf(&job->out, ",\"next\":\"%u.%" PRIu64 "\"", place.partition,
                         WN_MIN(place.edge, (uint64_t)INT64_MAX));
    wn_http_job_write(job, "}\n");
    return WN_OK;
}

static void release(wn_http_job *job)
{
    wn_browse_close(WN_CONTAINER(job, page, job)->browse);
}

static bool take_place(wn_inputs *inputs, wn_browse_place *place)
{
    wn_bytes after = wn_input_text(inputs, "after", WN_OPTIONAL);
    if (!after.data)
        return false;
    size_t dot = wn_text_find(after, '.');
    wn_value partition = wn_spelled_number(wn_text_before(after, dot));
    wn_value edge = wn_spelled_number(wn_text_from(after, dot + 1));
    if (partition.type != WN_INT || edge.type != WN_INT || (uint64_t)partition.integer > INT32_MAX ||
        edge.integer < 0)
        wn_inputs_refuse(inputs, "'after' must be the 'next' of the page before");
    *place = (wn_browse_place){(uint32_t)partition.integer, (uint64_t)edge.integer};
    return true;
}

wn_status wn_api_browse(wn_http_call *call)
{
    page *self = wn_http_job_begin(call, sizeof *self, advance, release);
    wn_inputs inputs = wn_inputs_of_query(call);
    wn_input_topic(&inputs, WN_REQUIRED, &self->name);
    wn_browse_request request = {.subject = {.shard = call->shard, .role = call->role, .topic = &self->name}};
    request.selector = wn_input_selector(&inputs, "selector", WN_OPTIONAL);
    request.subject.subscription = wn_input_text(&inputs, "subscription", WN_OPTIONAL);
    request.scope = request.subject.subscription.data ? WN_WHOLE_BACKLOG : WN_ALL_STORED;
    if (wn_input_flag(&inputs, "unmatched"))
        request.scope = WN_UNMATCHED_BACKLOG;
    request.goes_backwards =
        wn_input_choice(&inputs, "order", (const char *const[]){"oldest", "newest", NULL}) == 1;
    self->limit = (size_t)wn_input_count(&inputs, "limit", 1, HIGHEST_LIMIT, USUAL_LIMIT);
    wn_browse_place start;
    request.start = take_place(&inputs, &start) ? &start : NULL;
    self->body_bytes = (size_t)wn_input_count(&inputs, "bodyBytes", 0, MOST_BODY_BYTES, WN_USUAL_BODY_BYTES);
    wn_status status = wn_inputs_end(&inputs);
    if (status == WN_OK)
        status = wn_browse_open(&request, &self->browse, &call->error);
    wn_selector_free(request.selector);
    wn_inputs_free(&inputs);
    return status;
}

/* api_publish.c: publishing one message, and moving dead letters back. */
#include "broker/browse.h"
#include "broker/by_hand.h"
#include "broker/slices.h"
#include "http/api.h"
#include "http/inputs.h"
#include "http/job.h"
#include "http/message_json.h"
#include "message/base64.h"
#include "message/starlight.h"

#define LONGEST_DELAY_MS (UINT64_C(36500) * 24 * 60 * 60 * 1000)

enum { PROBLEMS_SHOWN = 20 };

static void write_property(wn_inputs *inputs, const char *name, const json_t *given, wn_buffer *out)
{
    if (json_is_string(given)) {
        wn_starlight_write_string(out, wn_bytes_of(name), wn_bytes_of(json_string_value(given)));
        return;
    }
    wn_value value = {.type = WN_BOOL, .integer = json_is_true(given)};
    if (json_is_integer(given))
        value = (wn_value){.type = WN_INT, .integer = json_integer_value(given)};
    else if (json_is_real(given))
        value = (wn_value){.type = WN_DOUBLE, .real = json_real_value(given)};
    else if (!json_is_boolean(given))
        wn_inputs_refuse(inputs, "the property '%.200s' must be a string, a number or a boolean", name);
    wn_buffer text = {0};
    wn_value_write(&value, &text);
    wn_starlight_write_property(out, wn_bytes_of(name), wn_buffer_bytes(&text),
                                value.type == WN_INT      ? "long"
                                : value.type == WN_DOUBLE ? "double"
                                                          : "boolean");
    wn_buffer_free(&text);
}

/* As a Pulsar producer would. Text for a JMS destination says so, and arrives as a TextMessage. */
static void write_entry(wn_inputs *inputs, wn_audience audience, wn_buffer *out)
{
    wn_env *env = wn_shard_env(inputs->call->shard);
    uint64_t now_ms = env->wall_ms(env);
    wn_bytes body = wn_input_text(inputs, "body", WN_OPTIONAL);
    wn_bytes encoded = wn_input_text(inputs, "bodyBase64", WN_OPTIONAL);
    wn_buffer decoded = {0};
    if (encoded.data && body.data)
        wn_inputs_refuse(inputs, "give 'body' or 'bodyBase64', not both");
    else if (encoded.data && !wn_base64_decode(encoded, &decoded))
        wn_inputs_refuse(inputs, "'bodyBase64' is not base64, with its padding");

    size_t opened = wn_starlight_open(out);
    wn_starlight_write_bytes(out, WN_META_PRODUCER, WN_LITERAL("winnow-api"));
    wn_starlight_write_number(out, WN_META_SEQUENCE, 0);
    wn_starlight_write_number(out, WN_META_PUBLISH_TIME, now_ms);
    wn_bytes key = wn_input_text(inputs, "key", WN_OPTIONAL);
    if (key.data)
        wn_starlight_write_bytes(out, WN_META_KEY, key);
    if (audience != WN_TO_ALL && !encoded.data)
        wn_starlight_write_property(out, WN_LITERAL(WN_BODY_KIND_PROPERTY),
                                    wn_bytes_of(wn_starlight_body_name(WN_BODY_TEXT)), NULL);
    json_t *properties = wn_input(inputs, "properties", JSON_OBJECT, WN_OPTIONAL);
    const char *name;
    json_t *value;
    json_object_foreach (properties, name, value)
        write_property(inputs, name, value, out);
    uint64_t delay_ms = wn_input_count(inputs, "delayMs", 0, LONGEST_DELAY_MS, 0);
    if (delay_ms > 0)
        wn_starlight_write_number(out, WN_META_DELIVER_AT, now_ms + delay_ms);
    wn_starlight_close(out, opened, encoded.data ? wn_buffer_bytes(&decoded) : body);
    wn_buffer_free(&decoded);
}

wn_status wn_api_publish(wn_http_call *call)
{
    static const char *const audiences[] = {
        [WN_TO_ALL] = "all", [WN_TO_THE_QUEUE] = "queue", [WN_TO_SUBSCRIBERS] = "topic", NULL};
    wn_inputs inputs = wn_inputs_of_body(call);
    wn_input_topic(&inputs, WN_REQUIRED, &call->topic);
    wn_audience audience = (wn_audience)wn_input_choice(&inputs, "sendTo", audiences);
    wn_buffer entry = {0};
    write_entry(&inputs, audience, &entry);
    wn_envelope envelope;
    const char *fault = wn_envelope_read(wn_buffer_bytes(&entry), &envelope);
    if (fault)
        wn_inputs_refuse(&inputs, "that makes no valid message: %s", fault);
    wn_message_id id = {0};
    int32_t partition = -1;
    wn_status status = wn_inputs_end(&inputs);
    if (status == WN_OK)
        status =
            wn_publish_by_hand(&(wn_subject){.shard = call->shard, .role = call->role, .topic = &call->topic},
                               audience, &envelope, &id, &partition, &call->error);
    if (status == WN_OK) {
        call->reply = json_object();
        wn_json_put_id(call->reply, id);
        wn_json_put_text(call->reply, "topic", wn_topic_name_base(&call->topic));
        if (partition >= 0)
            wn_json_put_count(call->reply, "partition", (uint64_t)partition);
    }
    wn_buffer_free(&entry);
    wn_inputs_free(&inputs);
    return status;
}

/* It goes through `ids`, or else through `browse`. */
typedef struct {
    wn_http_job job;
    wn_topic_name name;
    wn_browse *browse;
    wn_message_id *ids;
    size_t id_count;
    uint64_t moved, skipped;
    json_t *problems;
} removal;

/* WN_NOT_FOUND at the end. */
static wn_status move_next(removal *self)
{
    wn_http_job *job = &self->job;
    wn_message_id id = {0};
    wn_status status = WN_OK;
    if (self->browse)
        status = wn_browse_peek(self->browse, job->waiter, &id);
    else if (self->moved + self->skipped == self->id_count)
        status = WN_NOT_FOUND;
    else if (wn_slice_is_spent(job->shard))
        status = WN_AGAIN;
    else
        id = self->ids[self->moved + self->skipped];
    if (status != WN_OK)
        return status;
    status =
        wn_move_dead_letter_back(&(wn_subject){.shard = job->shard, .role = job->role, .topic = &self->name},
                                 id, job->waiter, &job->error);
    if (status == WN_AGAIN)
        return status;
    self->moved += status == WN_OK;
    if (status != WN_OK && self->skipped++ < PROBLEMS_SHOWN) {
        json_t *problem = json_object();
        wn_json_put_id(problem, id);
        wn_json_put_string(problem, "reason", job->error.text);
        json_array_append_new(self->problems, problem);
    }
    if (self->browse)
        wn_browse_pass(self->browse);
    return WN_OK;
}

static wn_status advance(wn_http_job *job)
{
    removal *self = WN_CONTAINER(job, removal, job);
    wn_status status;
    do
        status = move_next(self);
    while (status == WN_OK);
    if (status == WN_AGAIN && !wn_http_job_is_overdue(job))
        return WN_AGAIN;
    json_t *reply = json_object();
    wn_json_put_count(reply, "moved", self->moved);
    wn_json_put_count(reply, "skipped", self->skipped);
    json_object_set(reply, "problems", self->problems);
    wn_json_put_flag(reply, "isComplete", status != WN_AGAIN);
    wn_http_job_write_value(job, reply);
    wn_http_job_write(job, "\n");
    return WN_OK;
}

static void release(wn_http_job *job)
{
    removal *self = WN_CONTAINER(job, removal, job);
    wn_browse_close(self->browse);
    json_decref(self->problems);
    free(self->ids);
}

static void take_ids(removal *self, wn_inputs *inputs, const json_t *given)
{
    self->ids = wn_calloc(json_array_size(given), sizeof *self->ids);
    for (; self->id_count < json_array_size(given) && inputs->status == WN_OK; self->id_count++) {
        const char *text = json_string_value(json_array_get(given, self->id_count));
        if (text)
            inputs->status =
                wn_message_id_parse(wn_bytes_of(text), &self->ids[self->id_count], &inputs->call->error);
        else
            wn_inputs_refuse(inputs, "'ids' must hold strings");
    }
}

wn_status wn_api_move_back(wn_http_call *call)
{
    removal *self = wn_http_job_begin(call, sizeof *self, advance, release);
    self->problems = json_array();
    wn_inputs inputs = wn_inputs_of_body(call);
    wn_input_topic(&inputs, WN_REQUIRED, &self->name);
    wn_browse_request request = {.subject = {call->shard, call->role, &self->name, WN_LITERAL(WN_QUEUE_NAME)},
                                 .scope = WN_WHOLE_BACKLOG};
    const json_t *ids = wn_input(&inputs, "ids", JSON_ARRAY, WN_OPTIONAL);
    take_ids(self, &inputs, ids);
    request.selector = wn_input_selector(&inputs, "selector", WN_OPTIONAL);
    if (ids && request.selector)
        wn_inputs_refuse(&inputs, "give 'ids' or 'selector', not both");
    wn_http_job_allow(&self->job, wn_input_timeout_ms(&inputs));
    wn_status status = wn_inputs_end(&inputs);
    if (status == WN_OK)
        status = wn_check_dead_letter_queue(&request.subject, &call->error);
    if (status == WN_OK && !ids)
        status = wn_browse_open(&request, &self->browse, &call->error);
    wn_selector_free(request.selector);
    wn_inputs_free(&inputs);
    return status;
}

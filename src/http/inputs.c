#include "http/inputs.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "http/job.h"
#include "http/json.h"
#include "http/request.h"
#include "selector/shared.h"

enum { LONGEST_TIMEOUT_MS = 300000, PARAMETERS_MAX = 32 };

void wn_inputs_refuse(wn_inputs *inputs, const char *format, ...)
{
    if (inputs->status != WN_OK)
        return;
    wn_error *error = &inputs->call->error;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    inputs->status = error->status = WN_INVALID;
}

static void add_parameter(wn_inputs *inputs, wn_bytes pair)
{
    size_t equals = wn_text_find(pair, '=');
    wn_buffer value = {0};
    char *name = wn_bytes_dup(wn_text_before(pair, equals));
    if (!wn_http_decode(wn_text_from(pair, equals + 1), true, &value))
        wn_inputs_refuse(inputs, "a %% in '%.200s' must be followed by two hexadecimal digits; write %%25",
                         name);
    else if (json_object_get(inputs->given, name))
        wn_inputs_refuse(inputs, "'%.200s' is given twice", name);
    else if (json_object_size(inputs->given) < PARAMETERS_MAX)
        json_object_set_new_nocheck(inputs->given, name,
                                    json_stringn_nocheck((const char *)value.data, value.len));
    free(name);
    wn_buffer_free(&value);
}

wn_inputs wn_inputs_of_query(wn_http_call *call)
{
    wn_inputs inputs = {.call = call, .given = json_object(), .taken = json_object(), .is_query = true};
    for (wn_bytes rest = call->query; rest.len > 0;) {
        size_t end = wn_text_find(rest, '&');
        if (end > 0)
            add_parameter(&inputs, wn_text_before(rest, end));
        rest = wn_text_from(rest, end + 1);
    }
    return inputs;
}

wn_inputs wn_inputs_of_body(wn_http_call *call)
{
    wn_inputs inputs = {.call = call, .taken = json_object()};
    inputs.status = wn_http_read_body(call, &inputs.given);
    if (!json_is_object(inputs.given))
        wn_inputs_refuse(&inputs, "the body must be a JSON object");
    if (call->query.len > 0)
        wn_inputs_refuse(&inputs, "%.*s takes its inputs in the body, not in the URL", WN_SHOW(call->path));
    return inputs;
}

wn_status wn_inputs_end(wn_inputs *inputs)
{
    const char *name;
    json_t *value;
    json_object_foreach (inputs->given, name, value) {
        if (json_object_get(inputs->taken, name))
            continue;
        wn_buffer known = {0};
        const char *other;
        json_object_foreach (inputs->taken, other, value)
            wn_buffer_printf(&known, "%s%s", known.len > 0 ? ", " : "", other);
        inputs->status = WN_OK; /* It may be why another is missing. */
        wn_inputs_refuse(
            inputs, "there is no %s '%.200s' here; %s%s", inputs->is_query ? "parameter" : "field", name,
            known.len > 0 ? "there are " : "there are none", known.len > 0 ? (const char *)known.data : "");
        wn_buffer_free(&known);
        break;
    }
    return inputs->status;
}

void wn_inputs_free(wn_inputs *inputs)
{
    json_decref(inputs->given);
    json_decref(inputs->taken);
}

static json_t *take(wn_inputs *inputs, const char *name)
{
    json_object_set_new(inputs->taken, name, json_null());
    json_t *value = json_object_get(inputs->given, name);
    bool is_empty = json_is_null(value) || (json_is_string(value) && json_string_length(value) == 0);
    return is_empty || inputs->status != WN_OK ? NULL : value;
}

json_t *wn_input(wn_inputs *inputs, const char *name, json_type type, wn_need need)
{
    json_t *value = take(inputs, name);
    if (!value && need == WN_REQUIRED)
        wn_inputs_refuse(inputs, "'%s' is missing", name);
    if (!value || json_typeof(value) == type)
        return value;
    wn_inputs_refuse(inputs, "'%s' must be %s", name,
                     type == JSON_STRING  ? "a string"
                     : type == JSON_ARRAY ? "an array"
                                          : "an object");
    return NULL;
}

static wn_bytes text_of(const json_t *value)
{
    return (wn_bytes){(const uint8_t *)json_string_value(value), json_string_length(value)};
}

wn_bytes wn_input_text(wn_inputs *inputs, const char *name, wn_need need)
{
    return text_of(wn_input(inputs, name, JSON_STRING, need));
}

uint64_t wn_input_count(wn_inputs *inputs, const char *name, uint64_t least, uint64_t most, uint64_t usual)
{
    const json_t *value = take(inputs, name);
    if (!value)
        return usual;
    wn_value number = {.type = json_is_integer(value) ? WN_INT : WN_ABSENT,
                       .integer = json_integer_value(value)};
    if (inputs->is_query)
        number = wn_spelled_number(text_of(value));
    if (number.type == WN_INT && number.integer >= (int64_t)least && (uint64_t)number.integer <= most)
        return (uint64_t)number.integer;
    wn_inputs_refuse(inputs, "'%s' must be a whole number from %" PRIu64 " to %" PRIu64, name, least, most);
    return usual;
}

size_t wn_input_choice(wn_inputs *inputs, const char *name, const char *const *choices)
{
    wn_bytes text = wn_input_text(inputs, name, WN_OPTIONAL);
    for (size_t i = 0; choices[i]; i++)
        if (!text.data || wn_bytes_is_any_case(text, choices[i]))
            return i;
    wn_buffer known = {0};
    for (size_t i = 0; choices[i]; i++)
        wn_buffer_printf(&known, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    wn_inputs_refuse(inputs, "'%s' cannot be '%.*s': it takes %.*s", name, WN_SHOW(text), WN_SHOW(known));
    wn_buffer_free(&known);
    return 0;
}

bool wn_input_flag(wn_inputs *inputs, const char *name)
{
    return wn_input_choice(inputs, name, (const char *const[]){"false", "true", NULL}) == 1;
}

bool wn_input_topic(wn_inputs *inputs, wn_need need, wn_topic_name *name)
{
    wn_bytes text = wn_input_text(inputs, "topic", need);
    if (text.data)
        inputs->status = wn_topic_name_parse(text, name, &inputs->call->error);
    return text.data && inputs->status == WN_OK;
}

wn_message_id wn_input_id(wn_inputs *inputs)
{
    wn_message_id id = {0};
    wn_bytes text = wn_input_text(inputs, "id", WN_REQUIRED);
    if (text.data)
        inputs->status = wn_message_id_parse(text, &id, &inputs->call->error);
    return id;
}

json_t *wn_json_selector_error(const wn_selector_error *fault)
{
    json_t *described = json_object();
    wn_json_put_count(described, "column", fault->column);
    wn_json_put_string(described, "reason", fault->reason);
    wn_json_put_string(described, "hint", fault->hint);
    return described;
}

wn_selector *wn_input_selector(wn_inputs *inputs, const char *name, wn_need need)
{
    wn_http_call *call = inputs->call;
    bool is_given = json_is_string(json_object_get(inputs->given, name)); /* A blank one is a selector too. */
    wn_bytes text = wn_input_text(inputs, name, is_given ? WN_OPTIONAL : need);
    wn_selector *selector = NULL;
    wn_selector_error fault;
    if (!text.data)
        return NULL;
    inputs->status = wn_compile_selector_noting(call->shard, text, &selector, &fault, &call->error);
    if (inputs->status != WN_OK)
        call->details = json_pack("{s:o}", "selectorError", wn_json_selector_error(&fault));
    return selector;
}

uint64_t wn_input_timeout_ms(wn_inputs *inputs)
{
    return wn_input_count(inputs, "timeoutMs", 1, LONGEST_TIMEOUT_MS, WN_HTTP_PATIENCE_MS);
}

wn_status wn_unless_overdue(wn_http_call *call, wn_status status)
{
    if (status == WN_AGAIN && !call->waiter)
        return wn_fail(&call->error, WN_IO, "the message has not come from the disk; see the broker's log");
    return status;
}

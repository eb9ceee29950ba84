#include "http/request.h"

#include <inttypes.h>

#include "base/text.h"
#include "selector/shared.h"

static int hex_value(uint8_t digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    digit |= 0x20;
    return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

bool wn_http_decode(wn_bytes text, bool is_query, wn_buffer *out)
{
    uint8_t *at = wn_buffer_reserve(out, text.len);
    for (size_t i = 0; i < text.len; i++) {
        *at++ = is_query && text.data[i] == '+' ? ' ' : text.data[i];
        if (text.data[i] != '%')
            continue;
        if (text.len - i < 3 || hex_value(text.data[i + 1]) < 0 || hex_value(text.data[i + 2]) < 0)
            return false;
        at[-1] = (uint8_t)(hex_value(text.data[i + 1]) * 16 + hex_value(text.data[i + 2]));
        i += 2;
    }
    wn_buffer_commit(out, at);
    return true;
}

bool wn_http_parameter(const wn_http_call *call, const char *name, wn_buffer *value)
{
    value->len = 0;
    for (wn_bytes rest = call->query; rest.len > 0;) {
        wn_bytes pair = wn_text_before(rest, wn_text_find(rest, '&'));
        size_t equals = wn_text_find(pair, '=');
        if (wn_bytes_is_any_case(wn_text_before(pair, equals), name))
            return wn_http_decode(wn_text_from(pair, equals + 1), true, value);
        rest = wn_text_from(rest, pair.len + 1);
    }
    return false;
}

bool wn_http_parameter_is(const wn_http_call *call, const char *name, const char *text)
{
    wn_buffer value = {0};
    bool is_so = wn_http_parameter(call, name, &value) && wn_bytes_is_any_case(wn_buffer_bytes(&value), text);
    wn_buffer_free(&value);
    return is_so;
}

wn_status wn_http_number(wn_http_call *call, wn_bytes text, const char *what, int64_t least, int64_t *number)
{
    wn_value value = wn_spelled_number(text);
    if (value.type != WN_INT || value.integer < least)
        return wn_fail(&call->error, WN_INVALID,
                       "%s is '%.*s'; it must be a whole number from %" PRId64 " up", what, WN_SHOW(text),
                       least);
    *number = value.integer;
    return WN_OK;
}

/* A parsed value takes up to 80 times the bytes that spell it, and only properties come in numbers. */
static wn_status check_value_count(wn_http_call *call, wn_bytes json)
{
    enum { OTHER_VALUES_MAX = 32 };
    uint64_t limit = wn_shard_settings(call->shard)->limits_properties;
    uint64_t count = 0;
    bool is_quoted = false;
    for (size_t i = 0; i < json.len; i++) {
        uint8_t byte = json.data[i];
        is_quoted ^= byte == '"';
        count += !is_quoted && (byte == ',' || byte == '[' || byte == '{');
        i += byte == '\\';
    }
    if (count > limit + OTHER_VALUES_MAX)
        return wn_fail(&call->error, WN_LIMIT,
                       "a body with %" PRIu64 " values is over limits.properties (%" PRIu64 ")", count,
                       limit);
    return WN_OK;
}

wn_status wn_http_read_body(wn_http_call *call, json_t **body)
{
    wn_buffer text = {0};
    json_error_t fault;
    *body = NULL;
    wn_status status = call->body.len > 0 ? wn_text_to_utf8(call->body, &text, &call->error) : WN_OK;
    if (status == WN_OK)
        status = check_value_count(call, wn_buffer_bytes(&text));
    if (status == WN_OK && (text.len == 0 || wn_text_trim(wn_buffer_bytes(&text)).len == 0))
        *body = json_null();
    else if (status == WN_OK &&
             !(*body = json_loadb((const char *)text.data, text.len, JSON_DECODE_ANY, &fault)))
        status = wn_fail(&call->error, WN_INVALID, "the body is not JSON: line %d, column %d: %s", fault.line,
                         fault.column, fault.text);
    wn_buffer_free(&text);
    return status;
}

wn_status wn_http_read_properties(wn_http_call *call, json_t *object, wn_properties *properties)
{
    if (object && !json_is_null(object) && !json_is_object(object))
        return wn_fail(&call->error, WN_INVALID, "properties must be a JSON object");
    wn_property *items = wn_calloc(json_object_size(object), sizeof *items);
    *properties = (wn_properties){items, 0};
    const char *name;
    json_t *value;
    json_object_foreach (object, name, value) {
        if (!json_is_string(value))
            return wn_fail(&call->error, WN_INVALID, "the property '%.200s' must be a string", name);
        items[properties->count++] = (wn_property){wn_bytes_of(name), wn_bytes_of(json_string_value(value))};
    }
    return WN_OK;
}

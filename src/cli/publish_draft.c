#include "cli/publish_draft.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/message_json.h"
#include "cli/row.h"
#include "cli/terminal.h"
#include "message/base64.h"
#include "message/pulsar_view.h"

wn_status wn_draft_init(wn_draft *draft, const wn_draft_options *options, wn_error *error)
{
    *draft = (wn_draft){.options = options, .given = json_object()};
    if (!wn_utf8_is_valid(wn_bytes_of(options->key)))
        return wn_fail(error, WN_INVALID, "the key is not UTF-8");
    if (options->has_envelopes && options->key_field)
        return wn_fail(error, WN_INVALID,
                       "--key-field does not go with --envelopes, which have their own keys");
    for (size_t i = 0; i < options->properties.count; i++) {
        wn_bytes pair = wn_bytes_of(options->properties.items[i].text);
        size_t equals = wn_text_find(pair, '=');
        wn_bytes name = wn_text_trim(wn_text_before(pair, equals));
        if (equals == pair.len || name.len == 0 || !wn_utf8_is_valid(pair))
            return wn_fail(error, WN_INVALID, "--property %.*s: write NAME=VALUE, in UTF-8", WN_SHOW(pair));
        json_object_setn_new(draft->given, (const char *)name.data, name.len,
                             json_string((const char *)pair.data + equals + 1));
    }
    return WN_OK;
}

void wn_draft_free(wn_draft *draft)
{
    json_decref(draft->given);
    wn_buffer_free(&draft->pairs);
    wn_buffer_free(&draft->key);
    wn_buffer_free(&draft->body);
    free(draft->properties);
}

static wn_bytes name_at(void *field)
{
    return (wn_bytes){(const uint8_t *)json_object_iter_key(field), json_object_iter_key_len(field)};
}

static bool has_field(const json_t *object, wn_bytes name)
{
    return json_object_getn(object, (const char *)name.data, name.len) != NULL;
}

/* A string as it is, and anything else as JSON. */
static void write_text(wn_buffer *out, const json_t *value)
{
    if (json_is_string(value))
        wn_write_bytes(out, wn_json_bytes(value));
    else
        wn_write_json(out, value);
}

/* NULL if the text alone says it. */
static const char *type_of(const json_t *value, bool are_strings_typed)
{
    if (json_is_integer(value))
        return json_integer_value(value) == (int32_t)json_integer_value(value) ? "int" : "long";
    if (json_is_string(value))
        return are_strings_typed && wn_spells_a_value(wn_json_bytes(value)) ? "string" : NULL;
    return json_is_real(value) ? "double" : "boolean";
}

static void add_pair(wn_draft *draft, wn_bytes name, wn_bytes text)
{
    wn_write_sized(&draft->pairs, name);
    wn_write_sized(&draft->pairs, text);
}

static void add_fields(wn_draft *draft, json_t *object, bool are_strings_typed)
{
    wn_buffer text = {0};
    for (void *field = json_object_iter(object); field; field = json_object_iter_next(object, field)) {
        wn_bytes name = name_at(field);
        const json_t *value = json_object_iter_value(field);
        wn_bytes typed_name =
            wn_text_before(name, name.len - (wn_has_type_suffix(name) ? WN_TYPE_SUFFIX.len : 0));
        bool is_overridden =
            object != draft->given && (has_field(draft->given, name) || has_field(draft->given, typed_name));
        if (json_is_null(value) || json_is_object(value) || json_is_array(value) || is_overridden)
            continue;
        text.len = 0;
        write_text(&text, value);
        add_pair(draft, name, wn_buffer_bytes(&text));
        text.len = 0;
        wn_write_bytes(&text, name);
        wn_write_bytes(&text, WN_TYPE_SUFFIX);
        const char *type = type_of(value, are_strings_typed);
        if (type && !has_field(object, wn_buffer_bytes(&text)) &&
            !has_field(draft->given, wn_buffer_bytes(&text)))
            add_pair(draft, wn_buffer_bytes(&text), wn_bytes_of(type));
    }
    wn_buffer_free(&text);
}

static void finish(wn_draft *draft, wn_bytes body)
{
    add_fields(draft, draft->given, false);
    size_t count = 0;
    for (wn_reader pairs = wn_reader_of(wn_buffer_bytes(&draft->pairs)); wn_reader_has_more(&pairs);
         count++) {
        draft->properties =
            wn_grow(draft->properties, &draft->property_capacity, count + 1, sizeof *draft->properties);
        draft->properties[count] = (wn_client_property){.name = wn_read_sized(&pairs)};
        draft->properties[count].value = wn_read_sized(&pairs);
    }
    wn_bytes key = draft->key.len > 0 ? wn_buffer_bytes(&draft->key) : wn_bytes_of(draft->options->key);
    draft->message = (wn_client_message){
        .key = key, .properties = draft->properties, .property_count = count, .body = body};
}

void wn_draft_from_body(wn_draft *draft, wn_bytes body)
{
    draft->pairs.len = 0;
    finish(draft, body);
}

static wn_status read_key(wn_draft *draft, const json_t *row, const char *field, bool is_needed,
                          wn_error *error)
{
    const json_t *value = json_object_get(row, field);
    if (json_is_object(value) || json_is_array(value))
        return wn_fail(error, WN_INVALID, "the field '%s' cannot be a key: it is an object or an array",
                       field);
    if (value && !json_is_null(value))
        write_text(&draft->key, value);
    else if (is_needed)
        return wn_fail(error, WN_INVALID,
                       "there is no field '%s' to be the key; --key gives one for such lines", field);
    return WN_OK;
}

static wn_status read_row(wn_draft *draft, json_t *row, wn_bytes line, wn_error *error)
{
    const wn_draft_options *options = draft->options;
    add_fields(draft, row, true);
    if (wn_utf8_is_valid(line))
        wn_write_bytes(&draft->body, line);
    else if (wn_text_to_utf8(line, &draft->body, error) != WN_OK)
        return WN_INVALID;
    return options->key_field ? read_key(draft, row, options->key_field, !options->key, error) : WN_OK;
}

static wn_status check_envelope(json_t *envelope, wn_error *error)
{
    for (void *field = json_object_iter(envelope); field; field = json_object_iter_next(envelope, field))
        if (!wn_message_json_has_field(name_at(field)))
            return wn_fail(error, WN_INVALID,
                           "an envelope has body or bodyBase64, key and properties, but no '%.*s'",
                           WN_SHOW(name_at(field)));
    if (json_is_true(json_object_get(envelope, "isCut")))
        return wn_fail(error, WN_INVALID, "the message was cut short when it was printed");
    if (!json_object_get(envelope, "body") == !json_object_get(envelope, "bodyBase64"))
        return wn_fail(error, WN_INVALID, "an envelope needs either body or bodyBase64");
    json_t *properties = json_object_get(envelope, "properties");
    if (properties && !json_is_object(properties))
        return wn_fail(error, WN_INVALID, "its properties are not an object");
    for (void *field = json_object_iter(properties); field; field = json_object_iter_next(properties, field))
        if (json_is_object(json_object_iter_value(field)) || json_is_array(json_object_iter_value(field)))
            return wn_fail(error, WN_INVALID, "the property '%.*s' is an object or an array",
                           WN_SHOW(name_at(field)));
    return WN_OK;
}

static wn_status read_envelope(wn_draft *draft, json_t *envelope, wn_error *error)
{
    if (check_envelope(envelope, error) != WN_OK)
        return WN_INVALID;
    const json_t *encoded = json_object_get(envelope, "bodyBase64");
    if (!encoded)
        write_text(&draft->body, json_object_get(envelope, "body"));
    else if (!json_is_string(encoded) || !wn_base64_decode(wn_json_bytes(encoded), &draft->body))
        return wn_fail(error, WN_INVALID, "its bodyBase64 is not base64");
    add_fields(draft, json_object_get(envelope, "properties"), false);
    return read_key(draft, envelope, "key", false, error);
}

wn_status wn_draft_from_line(wn_draft *draft, wn_bytes line, wn_error *error)
{
    json_t *row = NULL;
    draft->pairs.len = draft->key.len = draft->body.len = 0;
    wn_status status = wn_row_load(line, &row, error);
    if (status == WN_OK)
        status = draft->options->has_envelopes ? read_envelope(draft, row, error)
                                               : read_row(draft, row, line, error);
    if (status == WN_OK)
        finish(draft, wn_buffer_bytes(&draft->body));
    json_decref(row);
    return status;
}

#include "cli/message_json.h"

#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "cli/terminal.h"
#include "http/json.h"
#include "message/base64.h"
#include "message/pulsar_view.h"
#include "selector/shared.h"

bool wn_message_json_has_field(wn_bytes name)
{
    static const char *const names[] = {"id",   "topic",      "timeMs", "key",        "headers",
                                        "body", "bodyBase64", "isCut",  "properties", "deadLetter"};
    for (size_t i = 0; i < WN_COUNT(names); i++)
        if (wn_bytes_is(name, names[i]))
            return true;
    return false;
}

bool wn_spells_a_value(wn_bytes text)
{
    return wn_spelled_number(text).type != WN_ABSENT || wn_bytes_is_any_case(text, "true") ||
           wn_bytes_is_any_case(text, "false");
}

static void set_take(json_t *object, wn_bytes name, wn_bytes suffix, json_t *value)
{
    wn_buffer key = {0};
    wn_utf8_write_repaired(&key, name);
    wn_write_bytes(&key, suffix);
    json_object_setn_new(object, (const char *)key.data, key.len, value);
    wn_buffer_free(&key);
}

/* `text` is how the value is spelled. */
static void add_property(json_t *properties, wn_bytes name, wn_value value, wn_bytes text)
{
    json_t *typed = NULL;
    if (value.type == WN_INT)
        typed = json_integer(value.integer);
    else if (value.type == WN_BOOL)
        typed = json_boolean(value.integer);
    else if (value.type == WN_DOUBLE && isfinite(value.real))
        typed = json_real(value.real);
    else if (value.type == WN_ABSENT)
        typed = json_null();
    set_take(properties, name, WN_LITERAL(""), typed ? typed : wn_json_text(text));
    if (!typed && (value.type == WN_DOUBLE || (value.type == WN_STRING && wn_spells_a_value(text))))
        set_take(properties, name, WN_TYPE_SUFFIX,
                 json_string(value.type == WN_DOUBLE ? "double" : "string"));
}

static json_t *properties_of_stored(const json_t *values)
{
    static const char *const types[][2] = {
        {"integer", "long"}, {"real", "double"}, {"boolean", "boolean"}, {"string", "string"}};
    json_t *properties = json_object();
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *each = json_array_get(values, i);
        wn_bytes text = wn_json_field(each, "value");
        wn_value value = {.type = text.data ? WN_UNTYPED : WN_ABSENT};
        for (size_t j = 0; j < WN_COUNT(types); j++)
            if (wn_bytes_is(wn_json_field(each, "type"), types[j][0]))
                value = wn_pulsar_view_typed(text, wn_bytes_of(types[j][1]));
        add_property(properties, wn_json_field(each, "name"), value, text);
    }
    return properties;
}

static json_t *json_of_stored(const json_t *stored)
{
    const json_t *values = json_object_get(stored, "properties");
    const json_t *body = json_object_get(stored, "body");
    json_t *message = json_pack("{sO* sO* sO* sO* so so}", "id", json_object_get(stored, "id"), "topic",
                                json_object_get(stored, "topic"), "timeMs",
                                json_object_get(stored, "storedMs"), "key", json_object_get(stored, "key"),
                                "headers", properties_of_stored(json_object_get(stored, "headers")),
                                "properties", properties_of_stored(values));
    wn_bytes encoding = wn_json_field(body, "encoding");
    if (!wn_bytes_is(encoding, "none"))
        json_object_set(message, wn_bytes_is(encoding, "base64") ? "bodyBase64" : "body",
                        json_object_get(body, "data"));
    if (json_is_true(json_object_get(body, "isCut")) ||
        wn_json_count(stored, "propertyCount") > json_array_size(values))
        json_object_set_new(message, "isCut", json_true());
    if (json_object_get(stored, "deadLetter"))
        json_object_set(message, "deadLetter", json_object_get(stored, "deadLetter"));
    return message;
}

static json_t *properties_of_view(wn_message *view)
{
    json_t *properties = json_object();
    wn_bytes name;
    wn_value value;
    for (size_t i = 0; wn_message_name_at(view, i, &name, NULL); i++) {
        wn_bytes text = view->properties[i].text;
        if (wn_has_type_suffix(name) &&
            wn_message_find(view, (wn_bytes){name.data, name.len - WN_TYPE_SUFFIX.len}))
            continue;
        /* A look-up would turn a header into what JMS makes of it, and that is not what was sent. */
        wn_buffer type_name = {0};
        wn_write_bytes(&type_name, name);
        wn_write_bytes(&type_name, WN_TYPE_SUFFIX);
        const wn_property *type = view->has_types ? wn_message_find(view, wn_buffer_bytes(&type_name)) : NULL;
        wn_buffer_free(&type_name);
        value = type ? wn_pulsar_view_typed(text, type->text) : (wn_value){.type = WN_UNTYPED};
        add_property(properties, name, value, text);
    }
    return properties;
}

json_t *wn_message_json_of_delivery(const wn_client_delivery *delivery, const char *topic)
{
    wn_message *view = delivery->message;
    wn_field key = wn_find_field(view->metadata, WN_BYTES_TAG(view->batch ? WN_MEMBER_KEY : WN_META_KEY));
    json_t *message = json_pack(
        "{so so sI so* so}", "id", json_sprintf("%" PRIu64 ":%" PRIu64, delivery->ledger, delivery->entry),
        "topic", wn_json_text(wn_bytes_of(topic)), "timeMs",
        (json_int_t)(view->envelope->publish_ms & INT64_MAX), "key", key.tag ? wn_json_text(key.bytes) : NULL,
        "properties", properties_of_view(view));
    wn_buffer encoded = {0};
    bool is_text = wn_utf8_is_valid(delivery->body);
    if (!is_text)
        wn_base64_encode(delivery->body, &encoded);
    json_object_set_new(message, is_text ? "body" : "bodyBase64",
                        wn_json_text(is_text ? delivery->body : wn_buffer_bytes(&encoded)));
    wn_buffer_free(&encoded);
    return message;
}

wn_message_printer wn_message_printer_of(wn_message_format format, bool may_cut)
{
    static const wn_table_column whole[] = {{"ID", WN_CELL_TEXT, NULL},
                                            {"TIME", WN_CELL_TIME, NULL},
                                            {"KEY", WN_CELL_TEXT, NULL},
                                            {"PROPERTIES", WN_CELL_TEXT, NULL},
                                            {"BODY", WN_CELL_TEXT, NULL}};
    static const wn_table_column cut[] = {{"ID", WN_CELL_TEXT, NULL},
                                          {"TIME", WN_CELL_TIME, NULL},
                                          {"KEY", WN_CELL_LONG_TEXT, NULL},
                                          {"PROPERTIES", WN_CELL_LONG_TEXT, NULL},
                                          {"BODY", WN_CELL_LONG_TEXT, NULL}};
    return (wn_message_printer){.format = format,
                                .table = wn_table_of(may_cut ? cut : whole, WN_COUNT(whole))};
}

void wn_message_printer_free(wn_message_printer *printer)
{
    wn_table_free(&printer->table);
    wn_buffer_free(&printer->text);
}

/* As NAME=VALUE. A string is quoted if it would otherwise run into the next, or pass for a number. */
static void write_properties(json_t *properties, wn_buffer *out)
{
    for (void *at = json_object_iter(properties); at; at = json_object_iter_next(properties, at)) {
        wn_bytes name = {(const uint8_t *)json_object_iter_key(at), json_object_iter_key_len(at)};
        const json_t *value = json_object_iter_value(at);
        if (wn_has_type_suffix(name))
            continue;
        wn_buffer type_name = {0};
        wn_write_bytes(&type_name, name);
        wn_write_bytes(&type_name, WN_TYPE_SUFFIX);
        wn_bytes type =
            wn_json_bytes(json_object_getn(properties, (const char *)type_name.data, type_name.len));
        wn_buffer_free(&type_name);
        bool is_quoted =
            json_is_string(value) && (wn_bytes_is(type, "string") || json_string_length(value) == 0 ||
                                      strchr(json_string_value(value), ' '));
        wn_buffer_printf(out, "%s", out->len > 0 ? " " : "");
        wn_write_bytes(out, name);
        wn_buffer_printf(out, "=%s", is_quoted ? "'" : "");
        wn_write_value(out, value);
        wn_buffer_printf(out, "%s", is_quoted ? "'" : "");
    }
}

static void add_row(wn_table *table, const json_t *message, wn_bytes body)
{
    wn_buffer properties = {0};
    write_properties(json_object_get(message, "properties"), &properties);
    wn_table_add(table, json_object_get(message, "id"));
    wn_table_add(table, json_object_get(message, "timeMs"));
    wn_table_add(table, json_object_get(message, "key"));
    wn_table_add_text(table, wn_buffer_bytes(&properties));
    wn_table_add_text(table, body.data ? body : WN_LITERAL("(encrypted, or a chunk)"));
    wn_buffer_free(&properties);
}

void wn_message_printer_add(wn_message_printer *printer, const json_t *message)
{
    wn_buffer decoded = {0};
    wn_bytes body = wn_json_field(message, "body");
    if (!body.data && !printer->format.wants_json &&
        wn_base64_decode(wn_json_field(message, "bodyBase64"), &decoded))
        body = wn_buffer_bytes(&decoded);
    if (printer->format.wants_json)
        wn_write_json(&printer->text, message);
    else if (printer->format.wants_bodies)
        (printer->table.terminal > 0 ? wn_write_safe : wn_write_bytes)(&printer->text, body);
    else
        add_row(&printer->table, message, body);
    if (printer->format.wants_json || printer->format.wants_bodies)
        wn_write_u8(&printer->text, '\n');
    wn_buffer_free(&decoded);
}

int wn_message_printer_print(wn_message_printer *printer)
{
    return printer->text.len > 0 ? wn_print(&printer->text) : wn_table_print(&printer->table);
}

void wn_message_printer_add_stored(wn_message_printer *printer, const json_t *stored)
{
    json_t *message = json_of_stored(stored);
    wn_message_printer_add(printer, message);
    json_decref(message);
}

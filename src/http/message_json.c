#include "http/message_json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/utf8.h"
#include "message/base64.h"
#include "message/body.h"
#include "message/pulsar_view.h"
#include "message/starlight.h"
#include "selector/shared.h"

const char *const wn_header_names[] = {"JMSMessageID",   "JMSCorrelationID",  "JMSType",
                                       "JMSTimestamp",   "JMSPriority",       "JMSDeliveryMode",
                                       "JMSXGroupID",    "JMSXGroupSeq",      "JMSXUserID",
                                       "JMSRedelivered", "JMSXDeliveryCount", NULL};

void wn_json_put_id(json_t *object, wn_message_id id)
{
    json_object_set_new(object, "id",
                        json_sprintf("%" PRIu64 ":%" PRIu64, id.topic_id, wn_id_of_single(id.offset)));
}

/* With the fewest digits that read back the same. */
static void write_real(double real, wn_buffer *out)
{
    if (!isfinite(real)) {
        wn_buffer_printf(out, "%s", isnan(real) ? "NaN" : real < 0 ? "-Infinity" : "Infinity");
        return;
    }
    char text[32];
    int digits = 15;
    do
        (void)snprintf(text, sizeof text, "%.*g", digits++, real);
    while (digits <= 17 && strtod(text, NULL) != real);
    wn_buffer_printf(out, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

void wn_value_write(const wn_value *value, wn_buffer *out)
{
    if (value->type == WN_BOOL)
        wn_buffer_printf(out, "%s", value->integer ? "true" : "false");
    else if (value->type == WN_INT)
        wn_buffer_printf(out, "%" PRId64, value->integer);
    else if (value->type == WN_DOUBLE)
        write_real(value->real, out);
    else
        wn_write_bytes(out, value->text);
}

json_t *wn_json_value(wn_bytes name, const wn_value *value, size_t most_bytes)
{
    static const char *const types[] = {
        [WN_ABSENT] = "absent", [WN_BOOL] = "boolean",    [WN_INT] = "integer",  [WN_DOUBLE] = "real",
        [WN_STRING] = "string", [WN_UNTYPED] = "untyped", [WN_OPAQUE] = "opaque"};
    json_t *described = json_object();
    json_object_set_new(described, "name", wn_json_text(name));
    wn_json_put_string(described, "type", types[value->type]);
    if (value->type == WN_ABSENT || value->type == WN_OPAQUE)
        return described;
    wn_value shown = *value;
    shown.text = wn_text_cut(value->text, most_bytes);
    wn_buffer text = {0};
    wn_value_write(&shown, &text);
    json_object_set_new(described, "value", wn_json_text(wn_buffer_bytes(&text)));
    wn_buffer_free(&text);
    if (shown.text.len < value->text.len)
        wn_json_put_flag(described, "isCut", true);
    return described;
}

static json_t *describe_headers(wn_message *message)
{
    json_t *headers = json_array();
    for (const char *const *name = wn_header_names; *name; name++) {
        wn_value value = wn_message_lookup(message, wn_bytes_of(*name));
        if (value.type != WN_ABSENT)
            json_array_append_new(headers, wn_json_value(wn_bytes_of(*name), &value, SIZE_MAX));
    }
    return headers;
}

/* Leaves out those of a Pulsar message that only give another's type, or stand for a header. */
static void put_properties(json_t *described, wn_message *message)
{
    json_t *properties = json_array();
    size_t count = 0;
    wn_bytes name;
    for (size_t i = 0; wn_message_name_at(message, i, &name, NULL); i++) {
        if (message->envelope->encoding == WN_PULSAR &&
            (wn_has_type_suffix(name) || wn_starlight_is_header(name)))
            continue;
        wn_value value;
        if (count++ < WN_PROPERTIES_SHOWN && wn_message_name_at(message, i, &name, &value))
            json_array_append_new(properties, wn_json_value(name, &value, SIZE_MAX));
    }
    json_object_set_new(described, "properties", properties);
    wn_json_put_count(described, "propertyCount", count);
}

static bool is_text(wn_bytes bytes)
{
    for (size_t i = 0; i < bytes.len; i++)
        if (bytes.data[i] < ' ' && bytes.data[i] != '\t' && bytes.data[i] != '\n' && bytes.data[i] != '\r')
            return false;
    return wn_utf8_is_valid(bytes);
}

static json_t *describe_body(const wn_sight *sight, size_t most_bytes)
{
    wn_buffer room = {0};
    wn_bytes body = wn_message_body(sight->message, sight->where.inflater, sight->where.inflated_max, &room);
    wn_bytes shown = wn_text_cut(body, most_bytes);
    wn_buffer encoded = {0};
    bool is_binary = !is_text(shown);
    if (is_binary) {
        shown.len = WN_MIN(body.len, most_bytes);
        wn_base64_encode(shown, &encoded);
    }
    json_t *described = json_object();
    wn_json_put_string(described, "encoding", !body.data ? "none" : is_binary ? "base64" : "text");
    wn_json_put_count(described, "size", body.data ? body.len : sight->envelope.payload.len);
    json_object_set_new(described, "data", wn_json_text(is_binary ? wn_buffer_bytes(&encoded) : shown));
    wn_json_put_flag(described, "isCut", shown.len < body.len);
    wn_buffer_free(&encoded);
    wn_buffer_free(&room);
    return described;
}

static void put_dead_letter(json_t *described, wn_message *message)
{
    wn_dead_letter_notes notes = wn_read_dead_letter_notes(message);
    if (notes.origin.len > 0)
        json_object_set_new(described, "deadLetter",
                            json_pack("{s:o,s:o,s:o}", "origin", wn_json_text(notes.origin), "subscription",
                                      wn_json_text(notes.subscription), "reason",
                                      wn_json_text(notes.reason)));
}

json_t *wn_json_message(const wn_sight *sight, size_t body_bytes)
{
    static const char *const audiences[] = {[WN_TO_ALL] = "all",
                                            [WN_TO_THE_QUEUE] = "queue",
                                            [WN_TO_SUBSCRIBERS] = "topic",
                                            [WN_TO_A_SUBSCRIPTION] = "subscription"};
    const wn_envelope *envelope = &sight->envelope;
    wn_message *message = sight->message;
    json_t *described = json_object();
    wn_json_put_id(described, sight->id);
    wn_json_put_text(described, "topic", sight->topic);
    if (sight->partition >= 0)
        wn_json_put_count(described, "partition", (uint64_t)sight->partition);
    wn_json_put_string(described, "protocol", envelope->encoding == WN_AMQP ? "amqp" : "pulsar");
    wn_json_put_string(described, "sentTo", audiences[sight->audience]);
    wn_json_put_count(described, "storedMs", sight->where.stored_ms);
    if (envelope->deliver_at_ms > sight->where.stored_ms)
        wn_json_put_count(described, "deliverAtMs", envelope->deliver_at_ms);
    uint64_t expires_ms = wn_message_traits(message, sight->where.stored_ms).expires_ms;
    if (expires_ms > 0)
        wn_json_put_count(described, "expiresMs", expires_ms);
    wn_json_put_text(described, "key", wn_message_ordering_key(message));
    if (envelope->encoding == WN_PULSAR)
        wn_json_put_text(described, "producer", envelope->producer);
    wn_json_put_flag(described, "isReadable", sight->is_readable);
    json_object_set_new(described, "headers", describe_headers(message));
    put_properties(described, message);
    json_object_set_new(described, "body", describe_body(sight, body_bytes));
    put_dead_letter(described, message);
    return described;
}

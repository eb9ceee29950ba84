#include "message/amqp_view.h"

#include <math.h>
#include <stdio.h>

#include <utf8proc.h>

#include "base/memory.h"
#include "selector/shared.h"
#include "wire/amqp_inline.h"

__extension__ typedef unsigned __int128 uint128;

/* IEEE 754's decimal formats, with a binary coefficient: the sign, the exponent and the coefficient, except
 * that after the sign 11 moves the exponent right and stands for a coefficient that begins 100. */
static double decimal_to_double(wn_bytes bytes)
{
    bool is_negative = bytes.data[0] & 0x80;
    if ((bytes.data[0] & 0x78) == 0x78)
        return bytes.data[0] & 0x04 ? NAN : is_negative ? -INFINITY : INFINITY;
    unsigned width = bytes.len == 4 ? 32 : bytes.len == 8 ? 64 : 128;
    unsigned exponent_bits = width / 16 + 6;
    int bias = bytes.len == 4 ? 101 : bytes.len == 8 ? 398 : 6176;
    uint128 bits = 0;
    for (size_t i = 0; i < bytes.len; i++)
        bits = bits << 8 | bytes.data[i];
    bool is_large = (bytes.data[0] & 0x60) == 0x60;
    unsigned coefficient_bits = width - (is_large ? 3 : 1) - exponent_bits;
    uint128 unit = (uint128)1 << coefficient_bits;
    uint128 coefficient = bits % unit + (is_large ? 4 * unit : 0);
    int exponent = (int)(bits >> coefficient_bits & ((1U << exponent_bits) - 1)) - bias;

    /* By way of text, which is rounded correctly: 0.1 must equal the literal 0.1. */
    const uint64_t split = UINT64_C(1000000000000000000);
    char text[64];
    (void)snprintf(text, sizeof text, "%s%llu%018llue%d", is_negative ? "-" : "",
                   (unsigned long long)(coefficient / split), (unsigned long long)(coefficient % split),
                   exponent);
    return strtod(text, NULL);
}

static wn_value text_value(wn_bytes text)
{
    return (wn_value){.type = text.data ? WN_STRING : WN_ABSENT, .text = text};
}

static wn_value integer_value(int64_t integer)
{
    return (wn_value){.type = WN_INT, .integer = integer};
}

wn_value wn_amqp_view_value(wn_amqp_value value, uint8_t room[WN_UUID_TEXT_SIZE])
{
    if (wn_amqp_is_text(value.type))
        return text_value(value.bytes);
    if (wn_amqp_is_signed(value.type) || value.type == WN_AMQP_TIMESTAMP)
        return integer_value(value.integer);
    if (wn_amqp_is_unsigned(value.type))
        return wn_unsigned_value(value.number);
    switch (value.type) {
    case WN_AMQP_NULL:
        return (wn_value){0};
    case WN_AMQP_BOOLEAN:
        return (wn_value){.type = WN_BOOL, .integer = value.integer};
    case WN_AMQP_FLOAT:
    case WN_AMQP_DOUBLE:
        return (wn_value){.type = WN_DOUBLE, .real = value.real};
    case WN_AMQP_DECIMAL:
        return (wn_value){.type = WN_DOUBLE, .real = decimal_to_double(value.bytes)};
    case WN_AMQP_UUID:
        return text_value((wn_bytes){room, (size_t)(wn_put_uuid_text(room, value.bytes.data) - room)});
    case WN_AMQP_CHAR:
        if (utf8proc_codepoint_valid((int32_t)value.number))
            return text_value((wn_bytes){room, (size_t)utf8proc_encode_char((int32_t)value.number, room)});
        return (wn_value){.type = WN_OPAQUE};
    default:
        return (wn_value){.type = WN_OPAQUE};
    }
}

/* Returns its encoding, which is empty if it is malformed. */
INLINE wn_bytes pass_value(wn_amqp_scan *scan)
{
    uint64_t from = scan->at;
    scan_pass(scan);
    return scan->at <= scan->bytes.len ? (wn_bytes){scan->bytes.data + from, (size_t)(scan->at - from)}
                                       : (wn_bytes){0};
}

/* Every name is a string, or the message was refused. A property's `text` is its encoding. */
static void decode_properties(wn_message *message)
{
    wn_amqp_items pairs = wn_section_items(message->envelope, WN_AMQP_APPLICATION_PROPERTIES);
    size_t count = pairs.left / 2;
    if (count > message->property_capacity)
        message->properties =
            wn_grow(message->properties, &message->property_capacity, count, sizeof(wn_property));
    wn_amqp_scan scan = {.bytes = {pairs.reader.at, pairs.reader.left}};
    for (size_t i = 0; i < count; i++) {
        wn_property *property = &message->properties[i];
        property->name = pass_value(&scan);
        size_t head = property->name.len > 0 && property->name.data[0] == WN_CODE_STRING8 ? 2 : 5;
        property->name = property->name.len >= head
                             ? (wn_bytes){property->name.data + head, property->name.len - head}
                             : (wn_bytes){0};
        property->text = pass_value(&scan);
    }
    message->property_count = count;
    message->is_decoded = true;
    message->decodes++;
}

wn_value wn_amqp_view_property(wn_message *message, const wn_property *property)
{
    wn_bytes encoded = property->text;
    if (encoded.len >= 2 && encoded.data[0] == WN_CODE_STRING8)
        return text_value((wn_bytes){encoded.data + 2, encoded.len - 2});
    if (encoded.len == 1 && (encoded.data[0] == WN_CODE_TRUE || encoded.data[0] == WN_CODE_FALSE))
        return (wn_value){.type = WN_BOOL, .integer = encoded.data[0] == WN_CODE_TRUE};
    wn_reader reader = wn_reader_of(encoded);
    if (encoded.len > 0 && encoded.data[0] == WN_CODE_DOUBLE)
        return (wn_value){.type = WN_DOUBLE, .real = read_plain(&reader, 1, WN_CODE_DOUBLE).real};
    if (encoded.len > 0 && encoded.data[0] == WN_CODE_INT)
        return integer_value(read_plain(&reader, 1, WN_CODE_INT).integer);
    wn_amqp_value value = wn_amqp_read_any(&reader);
    if (value.type != WN_AMQP_UUID && value.type != WN_AMQP_CHAR)
        return wn_amqp_view_value(value, NULL);
    /* Each property has a place of its own, so that no text moves while the view stays. */
    uint8_t *rooms = wn_buffer_reserve(&message->spelled, message->property_count * WN_UUID_TEXT_SIZE);
    return wn_amqp_view_value(value, rooms + (property - message->properties) * WN_UUID_TEXT_SIZE);
}

static wn_value property_value(wn_message *message, wn_bytes name)
{
    if (!message->is_decoded)
        decode_properties(message);
    const wn_property *property = wn_message_find(message, name);
    return property ? wn_amqp_view_property(message, property) : (wn_value){0};
}

static wn_value id_value(wn_amqp_value field, wn_id_role role, wn_buffer *text)
{
    wn_id_text id = {.type = WN_ID_TEXT_STRING, .number = field.number, .bytes = field.bytes};
    if (wn_amqp_is_unsigned(field.type) || wn_amqp_is_signed(field.type))
        id.type = WN_ID_TEXT_ULONG;
    else if (field.type == WN_AMQP_UUID)
        id.type = WN_ID_TEXT_UUID;
    else if (field.type == WN_AMQP_BINARY)
        id.type = WN_ID_TEXT_BINARY;
    else if (!wn_amqp_is_text(field.type))
        return (wn_value){.type = field.type == WN_AMQP_NULL ? WN_ABSENT : WN_OPAQUE};
    text->len = 0;
    wn_id_text_write(&id, role, text);
    return text_value(wn_buffer_bytes(text));
}

static uint8_t priority_of(const wn_envelope *envelope)
{
    return WN_MIN(envelope->amqp.priority, WN_PRIORITIES - 1);
}

static wn_value group_sequence(wn_amqp_value field)
{
    return wn_field_is_integer(field) ? integer_value((int32_t)field.number) : (wn_value){0};
}

static int64_t earlier_deliveries(const wn_message *message)
{
    return (int64_t)wn_section_header(message->envelope).delivery_count + message->redeliveries;
}

static wn_value header_value(wn_message *message, wn_bytes name)
{
    const wn_envelope *envelope = message->envelope;
    if (wn_bytes_is(name, "JMSCorrelationID"))
        return id_value(wn_section_field(envelope, WN_FIELD_CORRELATION_ID), WN_AS_CORRELATION_ID,
                        &message->correlation_id);
    if (wn_bytes_is(name, "JMSMessageID"))
        return id_value(wn_section_field(envelope, WN_FIELD_MESSAGE_ID), WN_AS_MESSAGE_ID,
                        &message->message_id);
    if (wn_bytes_is(name, "JMSType"))
        return text_value(wn_field_text(wn_section_field(envelope, WN_FIELD_SUBJECT)));
    if (wn_bytes_is(name, "JMSPriority"))
        return integer_value(priority_of(envelope));
    if (wn_bytes_is(name, "JMSTimestamp"))
        return integer_value((int64_t)envelope->publish_ms);
    if (wn_bytes_is(name, "JMSDeliveryMode"))
        return text_value(
            wn_bytes_of(wn_section_header(envelope).is_durable ? "PERSISTENT" : "NON_PERSISTENT"));
    if (wn_bytes_is(name, "JMSRedelivered"))
        return (wn_value){.type = WN_BOOL, .integer = earlier_deliveries(message) > 0};
    if (wn_bytes_is(name, "JMSXDeliveryCount"))
        return integer_value(earlier_deliveries(message) + 1);
    if (wn_bytes_is(name, "JMSXGroupID"))
        return text_value(envelope->amqp.group);
    if (wn_bytes_is(name, "JMSXGroupSeq"))
        return group_sequence(wn_section_field(envelope, WN_FIELD_GROUP_SEQUENCE));
    if (wn_bytes_is(name, "JMSXUserID")) {
        wn_amqp_value user = wn_section_field(envelope, WN_FIELD_USER_ID);
        if (user.type == WN_AMQP_BINARY && user.bytes.len > 0)
            return text_value(user.bytes);
    }
    return property_value(message, name);
}

wn_value wn_amqp_view_lookup(wn_message *message, wn_bytes name)
{
    return wn_bytes_starts_with(name, WN_LITERAL("JMS")) ? header_value(message, name)
                                                         : property_value(message, name);
}

wn_traits wn_amqp_view_traits(const wn_envelope *envelope, uint64_t stored_ms)
{
    const wn_amqp_notes *notes = &envelope->amqp;
    bool counts_ttl = notes->expires_ms == 0 && notes->ttl_ms > 0;
    return (wn_traits){.priority = priority_of(envelope),
                       .closes_group = notes->closes_group,
                       .expires_ms = counts_ttl ? stored_ms + notes->ttl_ms : notes->expires_ms,
                       .group = notes->group};
}

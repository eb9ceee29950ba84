#include "message/message.h"

#include <math.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "message/amqp_view.h"
#include "message/base64.h"
#include "message/pulsar_view.h"
#include "selector/shared.h"
#include "wire/protobuf.h"

enum { NON_PERSISTENT_MODE = 1 };

void wn_message_free(wn_message *message)
{
    free(message->properties);
    wn_buffer_free(&message->key);
    wn_buffer_free(&message->correlation_id);
    wn_buffer_free(&message->message_id);
    wn_buffer_free(&message->spelled);
}

void wn_message_point(wn_message *message, const wn_envelope *envelope, const wn_batch *batch, uint32_t index,
                      bool is_persistent)
{
    message->metadata = batch ? wn_batch_metadata(batch, index) : envelope->metadata;
    message->envelope = envelope;
    message->batch = batch;
    message->index = index;
    message->is_persistent = is_persistent;
    message->is_decoded = false;
    message->redeliveries = 0;
}

__attribute__((always_inline)) static inline wn_property read_property(wn_bytes pair)
{
    /* The shape that every client writes when both are short: the name's field, then the text's. */
    const uint8_t *at = pair.data;
    size_t text_at = pair.len >= 4 ? (size_t)at[1] + 4 : SIZE_MAX;
    if (text_at <= pair.len && pair.len < 128 && at[0] == WN_BYTES_TAG(1) &&
        at[text_at - 2] == WN_BYTES_TAG(2) && at[text_at - 1] == pair.len - text_at)
        return (wn_property){{at + 2, at[1]}, {at + text_at, pair.len - text_at}};

    wn_property property = {.text = WN_LITERAL("")};
    if (!at)
        return property;
    wn_reader reader = wn_reader_of(pair);
    for (wn_field field; wn_read_field(&reader, &field);) {
        if (field.tag == WN_BYTES_TAG(1))
            property.name = field.bytes;
        else if (field.tag == WN_BYTES_TAG(2))
            property.text = field.bytes;
    }
    return property;
}

wn_property wn_pulsar_view_property(wn_bytes pair)
{
    return read_property(pair);
}

static void decode_properties(wn_message *message)
{
    uint64_t tag = WN_BYTES_TAG(message->batch ? WN_MEMBER_PROPERTY : WN_META_PROPERTY);
    size_t count = 0;
    bool has_types = false;
    wn_reader reader = wn_reader_of(message->metadata);
    for (wn_field field; wn_read_field(&reader, &field);) {
        if (field.tag != tag)
            continue;
        if (count == message->property_capacity)
            message->properties =
                wn_grow(message->properties, &message->property_capacity, count + 1, sizeof(wn_property));
        wn_property property = read_property(field.bytes);
        has_types |= wn_has_type_suffix(property.name);
        message->properties[count++] = property;
    }
    message->property_count = count;
    message->has_types = has_types;
    message->is_decoded = true;
    message->decodes++;
}

void wn_pulsar_view_decode(wn_message *message)
{
    if (!message->is_decoded)
        decode_properties(message);
}

static const wn_property *find_type(const wn_message *message, wn_bytes name)
{
    for (size_t i = message->property_count; i-- > 0;) {
        wn_bytes candidate = message->properties[i].name;
        if (candidate.len == name.len + WN_TYPE_SUFFIX.len && wn_has_type_suffix(candidate) &&
            wn_bytes_starts_with(candidate, name))
            return &message->properties[i];
    }
    return NULL;
}

static wn_value string_value(wn_bytes text)
{
    return (wn_value){.type = WN_STRING, .text = text};
}

static wn_value integer_value(int64_t integer)
{
    return (wn_value){.type = WN_INT, .integer = integer};
}

static wn_value real_value(wn_bytes text, bool is_float)
{
    wn_value number = wn_spelled_number(text);
    double real = number.type == WN_INT ? (double)number.integer : number.real;
    if (wn_bytes_is(text, "NaN"))
        real = NAN;
    else if (wn_bytes_is(text, "Infinity") || wn_bytes_is(text, "-Infinity"))
        real = text.data[0] == '-' ? -INFINITY : INFINITY;
    else if (number.type == WN_ABSENT)
        return string_value(text);
    return (wn_value){.type = WN_DOUBLE, .real = is_float ? (double)(float)real : real};
}

wn_value wn_pulsar_view_typed(wn_bytes text, wn_bytes type)
{
    if (wn_bytes_is_any_case(type, "int") || wn_bytes_is_any_case(type, "long") ||
        wn_bytes_is_any_case(type, "short") || wn_bytes_is_any_case(type, "byte")) {
        wn_value number = wn_spelled_number(text);
        return number.type == WN_INT ? number : string_value(text);
    }
    bool is_float = wn_bytes_is_any_case(type, "float");
    if (is_float || wn_bytes_is_any_case(type, "double"))
        return real_value(text, is_float);
    bool is_true = wn_bytes_is_any_case(text, "true");
    if (wn_bytes_is_any_case(type, "boolean") && (is_true || wn_bytes_is_any_case(text, "false")))
        return (wn_value){.type = WN_BOOL, .integer = is_true};
    return wn_bytes_is_any_case(type, "null") ? (wn_value){0} : string_value(text);
}

static wn_value property_value(wn_message *message, wn_bytes name)
{
    if (!message->is_decoded)
        decode_properties(message);
    const wn_property *property = wn_message_find(message, name);
    if (!property)
        return (wn_value){0};
    const wn_property *type = message->has_types ? find_type(message, name) : NULL;
    return type ? wn_pulsar_view_typed(property->text, type->text)
                : (wn_value){.type = WN_UNTYPED, .text = property->text};
}

bool wn_pulsar_view_integer(wn_message *message, const char *name, int64_t *integer)
{
    wn_value value = property_value(message, wn_bytes_of(name));
    if (value.type == WN_UNTYPED || value.type == WN_STRING)
        value = wn_spelled_number(value.text);
    *integer = value.integer;
    return value.type == WN_INT;
}

typedef struct {
    wn_bytes key, ordering_key;
    uint64_t event_ms;
    bool key_is_base64;
} addressing;

static addressing read_addressing(const wn_message *message)
{
    bool inner = message->batch != NULL;
    addressing found = {0};
    wn_reader reader = wn_reader_of(message->metadata);
    for (wn_field field; wn_read_field(&reader, &field);) {
        if (field.tag == WN_BYTES_TAG(inner ? WN_MEMBER_KEY : WN_META_KEY))
            found.key = field.bytes;
        else if (field.tag == WN_BYTES_TAG(inner ? WN_MEMBER_ORDERING_KEY : WN_META_ORDERING_KEY))
            found.ordering_key = field.bytes;
        else if (field.tag == WN_VARINT_TAG(inner ? WN_MEMBER_EVENT_TIME : WN_META_EVENT_TIME))
            found.event_ms = field.value;
        else if (field.tag == WN_VARINT_TAG(inner ? WN_MEMBER_KEY_IS_BASE64 : WN_META_KEY_IS_BASE64))
            found.key_is_base64 = field.value != 0;
    }
    return found;
}

wn_bytes wn_message_ordering_key(wn_message *message)
{
    if (message->envelope->encoding == WN_AMQP) {
        wn_bytes group = wn_field_text(wn_section_field(message->envelope, WN_FIELD_GROUP_ID));
        return group.len > 0 ? group : (wn_bytes){0};
    }
    addressing found = read_addressing(message);
    if (found.ordering_key.data)
        return found.ordering_key;
    if (found.key.data && found.key_is_base64 && wn_base64_decode(found.key, &message->key))
        return wn_buffer_bytes(&message->key);
    return found.key;
}

wn_bytes wn_message_key(wn_message *message)
{
    return message->envelope->encoding == WN_AMQP ? wn_message_ordering_key(message)
                                                  : read_addressing(message).key;
}

/* May also say so where the name is only part of a key, a text or another name. */
static bool may_have_traits(wn_bytes metadata)
{
    const uint8_t *end = metadata.data + metadata.len;
    for (const uint8_t *at = metadata.data; (at = memchr(at, 'J', (size_t)(end - at))); at++) {
        wn_bytes rest = {at, (size_t)(end - at)};
        if (wn_bytes_starts_with(rest, WN_LITERAL("JMSPriority")) ||
            wn_bytes_starts_with(rest, WN_LITERAL("JMSExpiration")) ||
            wn_bytes_starts_with(rest, WN_LITERAL("JMSXGroup")))
            return true;
    }
    return false;
}

wn_traits wn_message_traits(wn_message *message, uint64_t stored_ms)
{
    if (message->envelope->encoding == WN_AMQP)
        return wn_amqp_view_traits(message->envelope, stored_ms);
    wn_traits traits = {.priority = WN_DEFAULT_PRIORITY, .group = read_addressing(message).key};
    if (!may_have_traits(message->metadata))
        return traits;
    int64_t number;
    if (wn_pulsar_view_integer(message, "JMSPriority", &number) && number >= 0 && number < WN_PRIORITIES)
        traits.priority = (uint8_t)number;
    if (wn_pulsar_view_integer(message, "JMSExpiration", &number) && number > 0)
        traits.expires_ms = (uint64_t)number;
    traits.closes_group = wn_pulsar_view_integer(message, "JMSXGroupSeq", &number) && number < 0;
    const wn_property *group = wn_message_find(message, WN_LITERAL("JMSXGroupID"));
    if (group)
        traits.group = group->text;
    return traits;
}

/* The property is a number, or the name itself. */
static wn_value delivery_mode(const wn_message *message, wn_value stated)
{
    wn_value number = stated.type == WN_UNTYPED ? wn_spelled_number(stated.text) : stated;
    if (stated.type != WN_ABSENT && number.type != WN_INT)
        return string_value(stated.text);
    bool is_persistent =
        number.type == WN_INT ? number.integer != NON_PERSISTENT_MODE : message->is_persistent;
    return string_value(is_persistent ? WN_LITERAL("PERSISTENT") : WN_LITERAL("NON_PERSISTENT"));
}

/* Starlight for JMS writes it in base64. What does not decode to text came from elsewhere, as it stands. */
static wn_value correlation_id(wn_message *message, wn_bytes stated)
{
    wn_buffer *decoded = &message->correlation_id;
    bool is_encoded = wn_base64_decode(stated, decoded) && wn_utf8_is_plain(wn_buffer_bytes(decoded));
    return string_value(is_encoded ? wn_buffer_bytes(decoded) : stated);
}

static wn_value header_default(wn_message *message, wn_bytes name)
{
    if (wn_bytes_is(name, "JMSPriority"))
        return integer_value(WN_DEFAULT_PRIORITY);
    if (wn_bytes_is(name, "JMSMessageID"))
        return property_value(message, WN_LITERAL("JMSMessageId"));
    addressing found = read_addressing(message);
    if (wn_bytes_is(name, "JMSTimestamp"))
        return integer_value((int64_t)(found.event_ms ? found.event_ms : message->envelope->publish_ms));
    if (wn_bytes_is(name, "JMSXGroupID") && found.key.data)
        return string_value(found.key);
    return (wn_value){0};
}

static wn_value header_value(wn_message *message, wn_bytes name)
{
    if (wn_bytes_is(name, "JMSRedelivered"))
        return (wn_value){.type = WN_BOOL, .integer = message->redeliveries > 0};
    if (wn_bytes_is(name, "JMSXDeliveryCount"))
        return integer_value((int64_t)message->redeliveries + 1);
    wn_value value = property_value(message, name);
    if (wn_bytes_is(name, "JMSDeliveryMode"))
        return delivery_mode(message, value);
    if (value.type == WN_ABSENT)
        value = header_default(message, name);
    if (value.type == WN_UNTYPED && wn_bytes_is(name, "JMSCorrelationID"))
        return correlation_id(message, value.text);
    bool is_string =
        wn_bytes_is(name, "JMSType") || wn_bytes_is(name, "JMSMessageID") || wn_bytes_is(name, "JMSXGroupID");
    return value.type == WN_UNTYPED && is_string ? string_value(value.text) : value;
}

wn_value wn_message_lookup(void *context, wn_bytes name)
{
    if (((const wn_message *)context)->envelope->encoding == WN_AMQP)
        return wn_amqp_view_lookup(context, name);
    return wn_bytes_starts_with(name, WN_LITERAL("JMS")) ? header_value(context, name)
                                                         : property_value(context, name);
}

bool wn_message_name_at(void *context, size_t index, wn_bytes *name, wn_value *value)
{
    wn_message *message = context;
    if (!message->is_decoded)
        wn_message_lookup(message, WN_LITERAL("")); /* Any look-up of a property decodes them all. */
    if (index >= message->property_count)
        return false;
    *name = message->properties[index].name;
    if (value && message->envelope->encoding == WN_PULSAR && !message->has_types)
        *value = (wn_value){.type = WN_UNTYPED, .text = message->properties[index].text};
    else if (value && message->envelope->encoding == WN_AMQP &&
             !wn_bytes_starts_with(*name, WN_LITERAL("JMS")))
        *value = wn_amqp_view_property(message, &message->properties[index]);
    else if (value)
        *value = wn_message_lookup(message, *name);
    return true;
}

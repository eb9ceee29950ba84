#include "client/amqp_message.h"

#include "base/memory.h"
#include "wire/amqp.h"

enum { JMS_QUEUE = 0, JMS_TOPIC = 1, JMS_BYTES_MESSAGE = 3 };
enum { FIELDS_BEFORE_GROUP = 10, ID_PREFIX_MAX = 100, DIGITS_MAX = 20 };

static size_t open_list_section(wn_buffer *out, uint64_t descriptor)
{
    wn_amqp_write_descriptor(out, descriptor);
    return wn_amqp_open_list(out);
}

static size_t open_map_section(wn_buffer *out, uint64_t descriptor)
{
    wn_amqp_write_descriptor(out, descriptor);
    return wn_amqp_open_map(out);
}

static void write_annotations(wn_buffer *out, bool is_topic)
{
    size_t map = open_map_section(out, WN_AMQP_MESSAGE_ANNOTATIONS);
    wn_amqp_write_symbol(out, WN_LITERAL("x-opt-jms-dest"));
    wn_amqp_write_byte(out, is_topic ? JMS_TOPIC : JMS_QUEUE);
    wn_amqp_write_symbol(out, WN_LITERAL("x-opt-jms-msg-type"));
    wn_amqp_write_byte(out, JMS_BYTES_MESSAGE);
    wn_amqp_close_items(out, map, 4);
}

static void write_id(wn_buffer *out, wn_bytes prefix, uint64_t sequence)
{
    uint8_t room[ID_PREFIX_MAX + DIGITS_MAX];
    uint8_t *end = room + sizeof room;
    uint8_t *start = end;
    do {
        *--start = (uint8_t)('0' + sequence % 10);
        sequence /= 10;
    } while (sequence > 0);
    prefix.len = WN_MIN(prefix.len, (size_t)ID_PREFIX_MAX);
    start -= prefix.len;
    wn_put_bytes(start, prefix);
    wn_amqp_write_string(out, (wn_bytes){start, (size_t)(end - start)});
}

static void write_nulls(wn_buffer *out, unsigned count)
{
    while (count-- > 0)
        wn_amqp_write_null(out);
}

static void write_properties(wn_buffer *out, const wn_amqp_heading *heading, uint64_t sequence,
                             uint64_t created_ms, wn_bytes group)
{
    size_t list = open_list_section(out, WN_AMQP_PROPERTIES);
    write_id(out, heading->id_prefix, sequence);
    write_nulls(out, 1); /* user-id */
    wn_amqp_write_string(out, heading->to);
    write_nulls(out, 3); /* subject, reply-to, correlation-id */
    wn_amqp_write_symbol(out, WN_LITERAL("application/octet-stream"));
    write_nulls(out, 2); /* content-encoding, absolute-expiry-time */
    wn_amqp_write_timestamp(out, (int64_t)created_ms);
    if (group.len > 0)
        wn_amqp_write_string(out, group);
    wn_amqp_close_items(out, list, FIELDS_BEFORE_GROUP + (group.len > 0));
}

static void write_application_properties(wn_buffer *out, const wn_client_message *message)
{
    size_t map = open_map_section(out, WN_AMQP_APPLICATION_PROPERTIES);
    for (size_t i = 0; i < message->property_count; i++) {
        const wn_client_property *property = &message->properties[i];
        wn_amqp_write_string(out, property->name);
        if (property->is_int)
            wn_amqp_write_int(out, property->integer);
        else if (property->is_encoded)
            wn_write_bytes(out, property->value);
        else
            wn_amqp_write_string(out, property->value);
    }
    wn_amqp_close_items(out, map, 2 * (uint32_t)message->property_count);
}

void wn_amqp_client_encode(wn_buffer *out, const wn_amqp_heading *heading, uint64_t sequence,
                           uint64_t created_ms, const wn_client_message *message)
{
    if (heading->is_durable) { /* Otherwise the header would hold only defaults. */
        size_t list = open_list_section(out, WN_AMQP_HEADER);
        wn_amqp_write_boolean(out, true);
        wn_amqp_close_items(out, list, 1);
    }
    write_annotations(out, heading->is_topic);
    write_properties(out, heading, sequence, created_ms, message->key);
    write_application_properties(out, message);
    wn_amqp_write_descriptor(out, WN_AMQP_DATA);
    wn_amqp_write_binary(out, message->body);
}

static uint64_t sequence_in(wn_amqp_value id)
{
    if (id.type != WN_AMQP_STRING)
        return WN_NO_SEQUENCE;
    uint64_t sequence = 0;
    uint64_t weight = 1;
    for (size_t i = id.bytes.len; i-- > 0 && id.bytes.data[i] >= '0' && id.bytes.data[i] <= '9';
         weight *= 10) {
        if (id.bytes.len - i == DIGITS_MAX)
            return WN_NO_SEQUENCE;
        sequence += weight * (uint64_t)(id.bytes.data[i] - '0');
    }
    return weight > 1 ? sequence : WN_NO_SEQUENCE;
}

static bool read_properties(wn_amqp_value section, wn_client_message *message)
{
    wn_amqp_items fields = wn_amqp_items_of(section);
    message->sequence = sequence_in(wn_amqp_next(&fields));
    wn_amqp_skip_items(&fields, FIELDS_BEFORE_GROUP - 1);
    message->key = wn_amqp_next_bytes(&fields);
    return !fields.reader.failed;
}

static bool read_application_properties(wn_amqp_value section, wn_amqp_decoded *decoded)
{
    wn_amqp_items items = wn_amqp_items_of(section);
    size_t count = 0;
    for (; section.type == WN_AMQP_MAP && wn_amqp_has_next(&items); count++) {
        if (count == decoded->property_capacity)
            decoded->properties = wn_grow(decoded->properties, &decoded->property_capacity, count + 1,
                                          sizeof(wn_client_property));
        wn_client_property *property = &decoded->properties[count];
        *property = (wn_client_property){.name = wn_amqp_next_bytes(&items)};
        const uint8_t *start = items.reader.at;
        wn_amqp_value value = wn_amqp_next(&items);
        property->is_int = value.type == WN_AMQP_INT;
        property->is_encoded = !property->is_int && value.type != WN_AMQP_STRING;
        if (property->is_int)
            property->integer = (int32_t)value.integer;
        else if (property->is_encoded)
            property->value = (wn_bytes){start, (size_t)(items.reader.at - start)};
        else
            property->value = value.bytes;
    }
    decoded->message.properties = decoded->properties;
    decoded->message.property_count = count;
    return !items.reader.failed;
}

bool wn_amqp_client_decode(wn_bytes bytes, wn_amqp_decoded *decoded)
{
    decoded->message = (wn_client_message){.sequence = WN_NO_SEQUENCE};
    for (wn_reader reader = wn_reader_of(bytes); reader.left > 0;) {
        wn_amqp_value section = wn_amqp_read(&reader);
        if (reader.failed || !section.is_described)
            return false;
        if (section.descriptor == WN_AMQP_PROPERTIES && !read_properties(section, &decoded->message))
            return false;
        if (section.descriptor == WN_AMQP_APPLICATION_PROPERTIES &&
            !read_application_properties(section, decoded))
            return false;
        if (section.descriptor == WN_AMQP_DATA)
            decoded->message.body = section.bytes;
    }
    return true;
}

void wn_amqp_decoded_free(wn_amqp_decoded *decoded)
{
    free(decoded->properties);
}

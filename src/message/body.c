#include "message/body.h"

#include "wire/amqp.h"
#include "wire/amqp_descriptors.h"
#include "wire/protobuf.h"

static wn_bytes amqp_body(wn_bytes sections, wn_buffer *room)
{
    wn_bytes body = WN_LITERAL("");
    wn_reader reader = wn_reader_of(sections);
    while (wn_reader_has_more(&reader)) {
        wn_amqp_value section = wn_amqp_read(&reader);
        if (section.descriptor == WN_AMQP_FOOTER || section.type == WN_AMQP_NULL)
            continue;
        if (section.type != WN_AMQP_BINARY && !wn_amqp_is_text(section.type))
            return sections;
        if (body.len > 0 && section.bytes.len > 0) {
            if (body.data != room->data)
                wn_write_bytes(room, body);
            wn_write_bytes(room, section.bytes);
            body = wn_buffer_bytes(room);
        } else if (section.bytes.len > 0) {
            body = section.bytes;
        }
    }
    return body;
}

wn_bytes wn_message_body(const wn_message *message, wn_inflater *inflater, uint64_t inflated_max,
                         wn_buffer *room)
{
    const wn_envelope *envelope = message->envelope;
    if (message->batch)
        return wn_batch_payload(message->batch, message->index);
    room->len = 0;
    if (envelope->encoding == WN_AMQP)
        return amqp_body(envelope->payload, room);
    if (envelope->is_batch || envelope->is_encrypted || envelope->chunked_id.len > 0)
        return (wn_bytes){0};
    if (envelope->codec == WN_UNCOMPRESSED)
        return envelope->payload.len > 0 ? envelope->payload : WN_LITERAL("");
    size_t size = (size_t)envelope->inflated_size;
    if (size > inflated_max ||
        !wn_inflate(inflater, envelope->codec, envelope->payload, wn_buffer_reserve(room, size), size))
        return (wn_bytes){0};
    return (wn_bytes){room->data, size};
}

bool wn_message_is_empty(const wn_message *message)
{
    const wn_envelope *envelope = message->envelope;
    if (message->batch)
        return wn_batch_payload(message->batch, message->index).len == 0;
    if (envelope->encoding == WN_AMQP) {
        wn_buffer room = {0};
        bool is_empty = amqp_body(envelope->payload, &room).len == 0;
        wn_buffer_free(&room);
        return is_empty;
    }
    /* An encrypted body is never of no bytes. */
    wn_reader reader = wn_reader_of(envelope->is_encrypted ? envelope->metadata : (wn_bytes){0});
    for (wn_field field; wn_read_field(&reader, &field);)
        if (field.tag == WN_VARINT_TAG(WN_META_NULL_VALUE)
                ? field.value != 0
                : field.tag == WN_VARINT_TAG(WN_META_INFLATED_SIZE) && field.value == 0)
            return true;
    return envelope->inflated_size == 0;
}

int64_t wn_envelope_schema_version(const wn_envelope *envelope)
{
    wn_reader reader = wn_reader_of(envelope->encoding == WN_PULSAR ? envelope->metadata : (wn_bytes){0});
    for (wn_field field; wn_read_field(&reader, &field);)
        if (field.tag == WN_BYTES_TAG(WN_META_SCHEMA_VERSION) && field.bytes.len == sizeof(uint64_t))
            return (int64_t)(wn_load_u64(field.bytes.data) & INT64_MAX);
    return -1;
}

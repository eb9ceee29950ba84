/* redelivery.c: a message that comes again, in its own encoding: with a higher count, or as a dead letter. */
#include <assert.h>

#include "base/memory.h"
#include "base/text.h"
#include "message/pulsar_view.h"
#include "message/sections.h"
#include "message/starlight.h"
#include "wire/pulsar.h"

#define NOTE_PREFIX "JMS_Winnow"

enum { NOTES = 3 };

void wn_stamp_amqp(const wn_envelope *envelope, uint32_t redeliveries, wn_stamped *stamped)
{
    wn_reader reader = wn_reader_of(envelope->bytes);
    stamped->header = wn_read_bytes(&reader, wn_section_bytes(envelope, WN_AMQP_HEADER).len);
    wn_read_bytes(&reader, wn_section_bytes(envelope, WN_AMQP_DELIVERY_ANNOTATIONS).len);
    stamped->rest = wn_read_rest(&reader);
    if (redeliveries == 0)
        return;
    wn_header header = wn_section_header(envelope);
    header.delivery_count += WN_MIN(redeliveries, UINT32_MAX - header.delivery_count);
    wn_buffer room = {stamped->room, 0, sizeof stamped->room}; /* Any header fits, so it never grows. */
    wn_section_write_header(&room, header);
    assert(room.data == stamped->room);
    stamped->header = wn_buffer_bytes(&room);
}

/* Appends the pairs whose names do not begin with `unwanted`, and returns how many items that makes. */
static uint32_t copy_pairs(const wn_envelope *envelope, unsigned section, wn_bytes unwanted, wn_buffer *out)
{
    uint32_t count = 0;
    for (wn_amqp_items pairs = wn_section_items(envelope, section); wn_amqp_has_next(&pairs);) {
        wn_bytes name = wn_amqp_next_encoded(&pairs);
        wn_bytes value = wn_amqp_next_encoded(&pairs);
        wn_reader reader = wn_reader_of(name);
        if (wn_bytes_starts_with(wn_field_text(wn_amqp_read(&reader)), unwanted))
            continue;
        wn_write_bytes(out, name);
        wn_write_bytes(out, value);
        count += 2;
    }
    return count;
}

static void copy_fields_but_expiry(const wn_envelope *envelope, wn_buffer *out)
{
    wn_amqp_write_descriptor(out, WN_AMQP_PROPERTIES);
    size_t list = wn_amqp_open_list(out);
    uint32_t count = 0;
    for (wn_amqp_items fields = wn_section_items(envelope, WN_AMQP_PROPERTIES); wn_amqp_has_next(&fields);) {
        wn_bytes field = wn_amqp_next_encoded(&fields);
        if (count++ == WN_FIELD_EXPIRY_TIME)
            wn_amqp_write_null(out);
        else
            wn_write_bytes(out, field);
    }
    wn_amqp_close_items(out, list, count);
}

static void write_amqp(const wn_envelope *envelope, const wn_property *notes, uint32_t note_count,
                       wn_buffer *out)
{
    wn_header header = wn_section_header(envelope);
    wn_section_write_header(out, (wn_header){.is_durable = header.is_durable, .priority = header.priority});

    wn_amqp_write_descriptor(out, WN_AMQP_MESSAGE_ANNOTATIONS);
    size_t map = wn_amqp_open_map(out);
    wn_amqp_close_items(out, map,
                        copy_pairs(envelope, WN_AMQP_MESSAGE_ANNOTATIONS, WN_DELIVERY_TIME_ANNOTATION, out));
    copy_fields_but_expiry(envelope, out);

    wn_amqp_write_descriptor(out, WN_AMQP_APPLICATION_PROPERTIES);
    map = wn_amqp_open_map(out);
    uint32_t count = copy_pairs(envelope, WN_AMQP_APPLICATION_PROPERTIES, WN_LITERAL(NOTE_PREFIX), out);
    for (size_t i = 0; i < note_count; i++) {
        wn_amqp_write_string(out, notes[i].name);
        wn_amqp_write_repaired(out, notes[i].text);
    }
    wn_amqp_close_items(out, map, count + 2 * note_count);
    wn_write_bytes(out, envelope->payload);
}

static bool is_left_behind(const wn_field *field)
{
    if (field->tag != WN_BYTES_TAG(WN_META_PROPERTY))
        return field->tag == WN_VARINT_TAG(WN_META_DELIVER_AT);
    wn_bytes name = wn_pulsar_view_property(field->bytes).name;
    if (wn_has_type_suffix(name))
        name = wn_text_before(name, name.len - WN_TYPE_SUFFIX.len);
    return wn_bytes_starts_with(name, WN_LITERAL(NOTE_PREFIX)) || wn_bytes_is(name, "JMSExpiration") ||
           wn_bytes_is(name, "JMSDeliveryTime") || wn_bytes_is(name, "JMSXDeliveryCount");
}

static void write_pulsar(wn_message *message, const wn_whereabouts *where, const wn_property *notes,
                         uint32_t note_count, wn_buffer *out)
{
    wn_pulsar_section entry = {.metadata = message->envelope->metadata,
                               .payload = message->envelope->payload};
    wn_buffer single = {0};
    if (message->batch) {
        wn_batch_write_single(message->batch, message->index, &single);
        wn_pulsar_read_section(wn_buffer_bytes(&single), &entry);
    }
    size_t opened = wn_starlight_open(out);
    wn_reader reader = wn_reader_of(entry.metadata);
    const uint8_t *start = reader.at;
    for (wn_field field; wn_read_field(&reader, &field); start = reader.at)
        if (!is_left_behind(&field))
            wn_write_bytes(out, (wn_bytes){start, (size_t)(reader.at - start)});
    /* It keeps the id under which its consumers have seen it fail. */
    if (wn_message_lookup(message, WN_LITERAL("JMSMessageID")).type == WN_ABSENT) {
        wn_buffer id = {0};
        wn_starlight_write_id(&id, where);
        wn_starlight_write_property(out, WN_LITERAL("JMSMessageId"), wn_buffer_bytes(&id), NULL);
        wn_buffer_free(&id);
    }
    for (size_t i = 0; i < note_count; i++)
        wn_starlight_write_string(out, notes[i].name, notes[i].text);
    wn_starlight_close(out, opened, entry.payload);
    wn_buffer_free(&single);
}

void wn_write_dead_letter(wn_message *message, const wn_whereabouts *where, wn_bytes subscription,
                          wn_bytes reason, wn_buffer *out)
{
    const wn_property notes[NOTES] = {{WN_LITERAL(NOTE_PREFIX "Origin"), where->address},
                                      {WN_LITERAL(NOTE_PREFIX "Subscription"), subscription},
                                      {WN_LITERAL(NOTE_PREFIX "Reason"), reason}};
    if (message->envelope->encoding == WN_AMQP)
        write_amqp(message->envelope, notes, NOTES, out);
    else
        write_pulsar(message, where, notes, NOTES, out);
}

void wn_write_returned_letter(wn_message *message, const wn_whereabouts *where, wn_buffer *out)
{
    if (message->envelope->encoding == WN_AMQP)
        write_amqp(message->envelope, NULL, 0, out);
    else
        write_pulsar(message, where, NULL, 0, out);
}

wn_dead_letter_notes wn_read_dead_letter_notes(wn_message *message)
{
    return (wn_dead_letter_notes){wn_message_lookup(message, WN_LITERAL(NOTE_PREFIX "Origin")).text,
                                  wn_message_lookup(message, WN_LITERAL(NOTE_PREFIX "Subscription")).text,
                                  wn_message_lookup(message, WN_LITERAL(NOTE_PREFIX "Reason")).text};
}

#include "message/batch.h"

#include "base/memory.h"
#include "wire/pulsar.h"

enum { INFLATED_MAX = 1 << 30 }; /* The highest limits.batch_size. */

/* Each member says where the next begins, so without this the walk would wait for memory at every one. */
enum { FETCHED_AHEAD = 1024 };

typedef struct {
    uint32_t metadata_at, payload_at; /* The payload ends four bytes before the next member's metadata. */
} member;

/* One allocation: this, the members and one past the last, any inflated bytes, the common fields. */
struct wn_batch {
    size_t memory;
    uint32_t count, most_properties;
    uint64_t outer_sequence, last_sequence;
    const uint8_t *bytes;
    wn_bytes common; /* The outer fields that hold for every member, encoded. */
    member members[];
};

/* The rest of the outer metadata describes the batch, or only its first message. */
static bool holds_for_every_member(uint64_t tag)
{
    return tag == WN_BYTES_TAG(WN_META_PRODUCER) || tag == WN_VARINT_TAG(WN_META_PUBLISH_TIME) ||
           tag == WN_BYTES_TAG(WN_META_REPLICATED_FROM) || tag == WN_BYTES_TAG(WN_META_SCHEMA_VERSION) ||
           tag == WN_VARINT_TAG(WN_META_DELIVER_AT) || tag == WN_BYTES_TAG(WN_META_SCHEMA_ID);
}

static wn_bytes copy_common_fields(wn_bytes metadata, uint8_t *into)
{
    uint8_t *end = into;
    wn_reader reader = wn_reader_of(metadata);
    const uint8_t *start = reader.at;
    for (wn_field field; wn_read_field(&reader, &field); start = reader.at)
        if (holds_for_every_member(field.tag))
            end = wn_put_bytes(end, (wn_bytes){start, (size_t)(reader.at - start)});
    return (wn_bytes){into, (size_t)(end - into)};
}

/* Returns the size of the member's payload, or more than any batch holds if its metadata is bad. */
static uint64_t survey_member(wn_batch *batch, wn_bytes metadata)
{
    uint64_t payload_size = UINT64_MAX;
    uint32_t properties = 0;
    wn_reader reader = wn_reader_of(metadata);
    for (wn_field field; wn_read_field(&reader, &field);) {
        if (field.tag == WN_BYTES_TAG(WN_MEMBER_PROPERTY))
            properties++;
        else if (field.tag == WN_VARINT_TAG(WN_MEMBER_PAYLOAD_SIZE))
            payload_size = field.value;
        else if (field.tag == WN_VARINT_TAG(WN_MEMBER_SEQUENCE))
            batch->last_sequence = field.value;
    }
    batch->most_properties = WN_MAX(batch->most_properties, properties);
    return reader.failed ? UINT64_MAX : payload_size;
}

static bool find_members(wn_batch *batch, size_t size)
{
    wn_reader reader = wn_reader_of((wn_bytes){batch->bytes, size});
    for (uint32_t i = 0; i < batch->count && !reader.failed; i++) {
        wn_prefetch_around(reader.at + WN_MIN(reader.left, FETCHED_AHEAD), (size_t)2 * WN_CACHE_LINE, 1);
        uint32_t metadata_size = wn_read_u32(&reader);
        batch->members[i].metadata_at = (uint32_t)(size - reader.left);
        wn_bytes metadata = wn_read_bytes(&reader, metadata_size);
        batch->members[i].payload_at = (uint32_t)(size - reader.left);
        wn_read_bytes(&reader, survey_member(batch, metadata));
    }
    batch->members[batch->count].metadata_at = (uint32_t)(size - reader.left + 4);
    return !reader.failed;
}

wn_batch *wn_batch_open(const wn_envelope *envelope, wn_inflater *inflater)
{
    if (envelope->is_encrypted || envelope->inflated_size > INFLATED_MAX)
        return NULL;
    size_t size = (size_t)envelope->inflated_size;
    size_t head = sizeof(wn_batch) + ((size_t)envelope->count + 1) * sizeof(member);
    size_t owned = envelope->codec == WN_UNCOMPRESSED ? 0 : size;
    size_t memory = head + owned + envelope->metadata.len;
    wn_batch *batch = wn_malloc(memory);
    uint8_t *bytes = (uint8_t *)batch + head;
    *batch = (wn_batch){.memory = memory,
                        .count = envelope->count,
                        .outer_sequence = envelope->sequence,
                        .last_sequence = envelope->sequence,
                        .bytes = bytes,
                        .common = copy_common_fields(envelope->metadata, bytes + owned)};
    wn_batch_follow(batch, envelope);
    bool is_whole = envelope->codec == WN_UNCOMPRESSED ||
                    wn_inflate(inflater, envelope->codec, envelope->payload, bytes, size);
    if (is_whole && find_members(batch, size))
        return batch;
    free(batch);
    return NULL;
}

void wn_batch_free(wn_batch *batch)
{
    free(batch);
}

void wn_batch_follow(wn_batch *batch, const wn_envelope *envelope)
{
    if (envelope->codec == WN_UNCOMPRESSED)
        batch->bytes = envelope->payload.data;
}

size_t wn_batch_memory(const wn_batch *batch)
{
    return batch->memory;
}

uint32_t wn_batch_most_properties(const wn_batch *batch)
{
    return batch->most_properties;
}

uint64_t wn_batch_last_sequence(const wn_batch *batch)
{
    return batch->last_sequence;
}

wn_bytes wn_batch_metadata(const wn_batch *batch, uint32_t index)
{
    const member *at = &batch->members[index];
    return (wn_bytes){batch->bytes + at->metadata_at, at->payload_at - at->metadata_at};
}

wn_bytes wn_batch_payload(const wn_batch *batch, uint32_t index)
{
    const member *at = &batch->members[index];
    return (wn_bytes){batch->bytes + at->payload_at, at[1].metadata_at - 4 - at->payload_at};
}

/* The number that a member's field has in an entry's metadata, or 0 if it has no place there. */
static unsigned outer_number(uint64_t tag)
{
    switch (tag) {
    case WN_BYTES_TAG(WN_MEMBER_PROPERTY):
        return WN_META_PROPERTY;
    case WN_BYTES_TAG(WN_MEMBER_KEY):
        return WN_META_KEY;
    case WN_VARINT_TAG(WN_MEMBER_EVENT_TIME):
        return WN_META_EVENT_TIME;
    case WN_VARINT_TAG(WN_MEMBER_KEY_IS_BASE64):
        return WN_META_KEY_IS_BASE64;
    case WN_BYTES_TAG(WN_MEMBER_ORDERING_KEY):
        return WN_META_ORDERING_KEY;
    case WN_VARINT_TAG(WN_MEMBER_NULL_VALUE):
        return WN_META_NULL_VALUE;
    case WN_VARINT_TAG(WN_MEMBER_NULL_KEY):
        return WN_META_NULL_KEY;
    default:
        return 0;
    }
}

/* Properties come first, and differ from an entry's only in their tags, so they are copied together. */
static uint8_t *put_leading_properties(uint8_t *into, wn_reader *reader)
{
    wn_put_bytes(into, (wn_bytes){reader->at, reader->left});
    const uint8_t *start = reader->at;
    for (wn_field field; wn_reader_has_more(reader) && *reader->at == WN_BYTES_TAG(WN_MEMBER_PROPERTY);) {
        into[reader->at - start] = WN_BYTES_TAG(WN_META_PROPERTY);
        wn_read_field(reader, &field);
    }
    return into + (reader->at - start);
}

void wn_batch_write_single(const wn_batch *batch, uint32_t index, wn_buffer *out)
{
    wn_bytes metadata = wn_batch_metadata(batch, index);
    wn_bytes payload = wn_batch_payload(batch, index);
    /* Renumbering adds at most one byte to a field, and a field has at least two. */
    uint8_t *section = wn_buffer_reserve(out, WN_PULSAR_SECTION_HEAD + batch->common.len + 2 * metadata.len +
                                                  2 * (size_t)WN_FIELD_MAX + payload.len);
    uint8_t *fields = section + WN_PULSAR_SECTION_HEAD;
    uint8_t *at = wn_put_bytes(fields, batch->common);
    uint64_t sequence = batch->outer_sequence + index;
    wn_reader reader = wn_reader_of(metadata);
    at = put_leading_properties(at, &reader);
    for (wn_field field; wn_read_field(&reader, &field);) {
        unsigned number = outer_number(field.tag);
        if (number != 0 && field.bytes.data)
            at = wn_put_bytes_field(at, number, field.bytes);
        else if (number != 0)
            at = wn_put_varint_field(at, number, field.value);
        else if (field.tag == WN_VARINT_TAG(WN_MEMBER_SEQUENCE))
            sequence = field.value;
    }
    at = wn_put_varint_field(at, WN_META_SEQUENCE, sequence);
    at = wn_put_varint_field(at, WN_META_INFLATED_SIZE, payload.len);
    uint8_t *end = wn_put_bytes(at, payload);
    wn_pulsar_seal_section(section, (size_t)(at - fields), end);
    wn_buffer_commit(out, end);
}

void wn_batch_write_masked(const wn_batch *batch, uint64_t first_offset, const wn_set *kept, wn_buffer *out)
{
    static const uint8_t emptied[] = {0, 0, 0, 2, WN_VARINT_TAG(WN_MEMBER_PAYLOAD_SIZE), 0};
    wn_buffer payload = {0};
    for (uint32_t i = 0; i < batch->count; i++) {
        const member *at = &batch->members[i];
        wn_bytes whole = {batch->bytes + at->metadata_at - 4, at[1].metadata_at - at->metadata_at};
        wn_write_bytes(&payload,
                       wn_set_has(kept, first_offset + i) ? whole : (wn_bytes){emptied, sizeof emptied});
    }
    uint8_t *section = wn_buffer_reserve(out, WN_PULSAR_SECTION_HEAD + batch->common.len +
                                                  3 * (size_t)WN_FIELD_MAX + payload.len);
    uint8_t *fields = section + WN_PULSAR_SECTION_HEAD;
    uint8_t *at = wn_put_bytes(fields, batch->common);
    at = wn_put_varint_field(at, WN_META_SEQUENCE, batch->outer_sequence);
    at = wn_put_varint_field(at, WN_META_INFLATED_SIZE, payload.len);
    at = wn_put_varint_field(at, WN_META_BATCH_COUNT, batch->count);
    uint8_t *end = wn_put_bytes(at, wn_buffer_bytes(&payload));
    wn_pulsar_seal_section(section, (size_t)(at - fields), end);
    wn_buffer_commit(out, end);
    wn_buffer_free(&payload);
}

#include "client/delivery.h"

#include "base/memory.h"
#include "message/body.h"
#include "message/ids.h"

enum { BODY_MAX = 1 << 30, UNFINISHED_MAX = 16 };

/* A chunked message, as far as it has come. */
typedef struct {
    wn_buffer id, payload;
    wn_buffer entries; /* The entry id of each chunk, as a u64. */
} unfinished;

struct wn_delivery_reader {
    bool (*take)(void *context, const wn_client_delivery *);
    void *context;
    wn_inflater *inflater;
    wn_message view;
    wn_buffer inflated;
    unfinished chunked[UNFINISHED_MAX];
    size_t next_to_reuse;
};

wn_delivery_reader *wn_delivery_reader_new(bool (*take)(void *context, const wn_client_delivery *),
                                           void *context)
{
    wn_delivery_reader *reader = wn_malloc(sizeof *reader);
    *reader = (wn_delivery_reader){.take = take, .context = context, .inflater = wn_inflater_new()};
    return reader;
}

static void forget(unfinished *message)
{
    wn_buffer_free(&message->id);
    wn_buffer_free(&message->payload);
    wn_buffer_free(&message->entries);
}

void wn_delivery_reader_free(wn_delivery_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < UNFINISHED_MAX; i++)
        forget(&reader->chunked[i]);
    wn_inflater_free(reader->inflater);
    wn_message_free(&reader->view);
    wn_buffer_free(&reader->inflated);
    free(reader);
}

static bool offer(wn_delivery_reader *reader, const wn_envelope *envelope, uint64_t ledger, uint64_t entry)
{
    wn_batch *batch = envelope->is_batch ? wn_batch_open(envelope, reader->inflater) : NULL;
    bool is_taken = true;
    for (uint32_t i = 0; is_taken && i < (batch ? envelope->count : 1); i++) {
        wn_message_point(&reader->view, envelope, batch, i, true);
        wn_client_delivery delivery = {
            ledger, wn_id_of_single(wn_id_offset((int64_t)entry) + i), &reader->view,
            wn_message_body(&reader->view, reader->inflater, BODY_MAX, &reader->inflated)};
        is_taken = reader->take(reader->context, &delivery);
    }
    wn_batch_free(batch);
    return is_taken;
}

/* The message that this chunk is the next of, or NULL. */
static unfinished *place_of(wn_delivery_reader *reader, const wn_envelope *chunk)
{
    uint64_t index = wn_find_field(chunk->metadata, WN_VARINT_TAG(WN_META_CHUNK_INDEX)).value;
    unfinished *found = NULL;
    unfinished *vacant = NULL;
    for (unfinished *each = reader->chunked; each < reader->chunked + UNFINISHED_MAX; each++) {
        found = wn_bytes_equal(wn_buffer_bytes(&each->id), chunk->chunked_id) ? each : found;
        vacant = each->id.len == 0 ? each : vacant;
    }
    if (index > 0)
        return found && found->entries.len / sizeof(uint64_t) == index ? found : NULL;
    if (!found)
        found = vacant ? vacant : &reader->chunked[reader->next_to_reuse++ % UNFINISHED_MAX];
    forget(found);
    wn_write_bytes(&found->id, chunk->chunked_id);
    return found;
}

static void join(wn_delivery_reader *reader, wn_client_consumer *consumer, wn_envelope envelope,
                 uint64_t ledger, uint64_t entry)
{
    unfinished *message = place_of(reader, &envelope);
    if (!message || message->payload.len + envelope.payload.len > BODY_MAX)
        return;
    wn_write_bytes(&message->payload, envelope.payload);
    wn_write_u64(&message->entries, entry);
    if (!envelope.is_last_chunk)
        return;
    envelope.payload = wn_buffer_bytes(&message->payload);
    envelope.chunked_id = (wn_bytes){0};
    if (offer(reader, &envelope, ledger, entry))
        for (wn_reader entries = wn_reader_of(wn_buffer_bytes(&message->entries));
             wn_reader_has_more(&entries);)
            wn_consumer_ack(consumer, ledger, wn_read_u64(&entries));
    forget(message);
}

wn_status wn_delivery_read(wn_delivery_reader *reader, wn_client_consumer *consumer,
                           const wn_pulsar_frame *frame, uint32_t *permits, wn_error *error)
{
    wn_pulsar_section parts;
    if (!wn_pulsar_read_section(frame->section, &parts) ||
        (parts.has_checksum && wn_crc32c(0, parts.checked) != parts.checksum))
        return wn_fail(error, WN_DAMAGED, "a delivery does not match its checksum");
    wn_envelope envelope;
    const char *fault = wn_envelope_read(frame->section, &envelope);
    if (fault)
        return wn_fail(error, WN_DAMAGED, "cannot read a delivery: %s", fault);
    wn_bytes id = wn_find_field(frame->command, WN_BYTES_TAG(2)).bytes;
    uint64_t ledger = wn_find_field(id, WN_VARINT_TAG(1)).value;
    uint64_t entry = wn_find_field(id, WN_VARINT_TAG(2)).value;
    if (envelope.chunked_id.len > 0)
        join(reader, consumer, envelope, ledger, entry);
    else if (offer(reader, &envelope, ledger, entry))
        wn_consumer_ack(consumer, ledger, entry);
    *permits = envelope.count;
    return WN_OK;
}

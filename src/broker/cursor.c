#include "broker/cursor.h"

#include <inttypes.h>

#include "broker/absences.h"
#include "broker/catalog.h"

enum { MEMORY_SHARE = 8 };

/* What the allocator and the topic's map spend on an open batch, which for a small one is as much again. */
enum { BOOKKEEPING = 80 };

/* The first byte of an entry's note. Stored. */
enum { ENCODING_BITS = 15, HIDDEN_SHIFT = 4, HIDDEN_BITS = 3, HAS_PUBLISHER = 64 };

typedef struct {
    wn_link link;
    wn_topic *topic;
    uint64_t first_offset;
    wn_batch *batch; /* NULL if it cannot be read, which is worth remembering too. */
    uint32_t most_properties;
    uint32_t count, codec; /* Of its entry, as is the size. */
    size_t size;
} open_batch;

static size_t memory_of(const open_batch *open)
{
    return sizeof *open + BOOKKEEPING + (open->batch ? wn_batch_memory(open->batch) : 0);
}

static void close_batch(open_batch *open)
{
    open->topic->shard->open_batch_bytes -= memory_of(open);
    wn_idmap_remove(&open->topic->open_batches, open->first_offset);
    wn_link_remove(&open->link);
    wn_batch_free(open->batch);
    free(open);
}

void wn_batch_forget(wn_topic *topic, uint64_t first_offset)
{
    open_batch *open = wn_idmap_get(&topic->open_batches, first_offset);
    if (open)
        close_batch(open);
}

void wn_batches_forget_topic(wn_topic *topic)
{
    if (topic->open_batches.count > 0) {
        WN_LIST_EACH (link, &topic->shard->open_batches) {
            open_batch *open = WN_CONTAINER(link, open_batch, link);
            if (open->topic == topic)
                close_batch(open);
        }
    }
    wn_idmap_free(&topic->open_batches);
}

static bool is_stored(const open_batch *open)
{
    return open->topic->stream && wn_set_has(wn_stream_offsets(open->topic->stream), open->first_offset);
}

static open_batch *open_anew(const wn_cursor *entry)
{
    wn_shard *shard = entry->topic->shard;
    uint64_t size = entry->envelope.inflated_size;
    WN_LIST_EACH (link, &shard->open_batches) {
        open_batch *oldest = WN_CONTAINER(link, open_batch, link);
        if (shard->open_batch_bytes + size <= shard->settings->limits_memory / MEMORY_SHARE &&
            is_stored(oldest))
            break;
        close_batch(oldest);
    }

    open_batch *open = wn_calloc(1, sizeof *open);
    open->topic = entry->topic;
    open->first_offset = entry->offsets.from;
    open->count = entry->envelope.count;
    open->codec = entry->envelope.codec;
    open->size = entry->envelope.payload.len;
    open->batch = wn_batch_open(&entry->envelope, shard->inflater);
    open->most_properties = open->batch ? wn_batch_most_properties(open->batch) : 0;
    /* It came in unopened, and no setting would have let it in. Its view would take 16 times its size. */
    if (open->most_properties > WN_PROPERTIES_MAX) {
        wn_batch_free(open->batch);
        open->batch = NULL;
    }
    wn_idmap_put(&entry->topic->open_batches, open->first_offset, open);
    shard->open_batch_bytes += memory_of(open);
    shard->budget -= (int64_t)(size / WN_INFLATED_PER_UNIT_OF_WORK);
    return open;
}

/* Only a log that contradicts itself has two entries at one offset. */
static bool is_of(const open_batch *open, const wn_envelope *envelope)
{
    return open->count == envelope->count && open->codec == envelope->codec &&
           open->size == envelope->payload.len;
}

bool wn_cursor_open(wn_cursor *entry)
{
    if (!entry->envelope.is_batch)
        return true;
    if (!entry->is_opened) {
        open_batch *open = wn_idmap_get(&entry->topic->open_batches, entry->offsets.from);
        if (open && !is_of(open, &entry->envelope)) {
            close_batch(open);
            open = NULL;
        }
        if (!open)
            open = open_anew(entry);
        wn_list_append(&entry->topic->shard->open_batches, &open->link);
        if (open->batch)
            wn_batch_follow(open->batch, &entry->envelope);
        entry->batch = open->batch;
        entry->most_properties = open->most_properties;
        entry->is_opened = true;
    }
    return entry->batch != NULL;
}

static void aim(wn_cursor *entry, wn_topic *topic, wn_range offsets, uint64_t stored_ms)
{
    entry->topic = topic;
    entry->offsets = offsets;
    entry->stored_ms = stored_ms;
    entry->batch = NULL;
    entry->is_opened = entry->is_type_miss = false;
    entry->viewed = entry->matched = WN_NO_OFFSET;
}

void wn_cursor_init(wn_cursor *entry, wn_topic *topic, wn_range offsets, uint64_t stored_ms,
                    const wn_envelope *envelope, wn_label label)
{
    aim(entry, topic, offsets, stored_ms);
    entry->envelope = *envelope;
    entry->label = label;
}

uint8_t *wn_cursor_put_note(const wn_cursor *entry, uint8_t *at)
{
    uint64_t publisher = entry->label.publisher;
    *at++ = (uint8_t)(entry->envelope.encoding | entry->label.hidden_from << HIDDEN_SHIFT |
                      (publisher ? HAS_PUBLISHER : 0));
    return publisher ? wn_put_u64(at, publisher) : at;
}

const char *wn_cursor_point(wn_cursor *entry, wn_topic *topic, const wn_stored_entry *stored, wn_reader *note)
{
    aim(entry, topic, stored->offsets, stored->stored_ms);
    *note = wn_reader_of(stored->note);
    unsigned head = wn_read_u8(note);
    entry->label =
        (wn_label){head >> HIDDEN_SHIFT & HIDDEN_BITS, head & HAS_PUBLISHER ? wn_read_u64(note) : 0};
    if ((head & ENCODING_BITS) == WN_PULSAR)
        return wn_envelope_read(stored->data, &entry->envelope);
    return (head & ENCODING_BITS) == WN_AMQP ? wn_envelope_reread_amqp(stored->data, &entry->envelope)
                                             : "its encoding is unknown";
}

bool wn_cursor_load(wn_cursor *entry, wn_topic *topic, uint64_t offset, wn_waiter *waiter)
{
    wn_stored_entry stored;
    wn_status status = WN_OK;
    if (topic->stream)
        status = wn_stream_read(topic->stream, offset, waiter, &stored);
    else
        stored = *topic->shard->passing;
    if (status == WN_AGAIN)
        return false;
    /* Neither can happen unless the log and its checksums lie. Waiting for ever loses nothing. */
    wn_reader note;
    const char *fault =
        status == WN_OK ? wn_cursor_point(entry, topic, &stored, &note) : "it is not in the log";
    if (!fault && (offset - stored.offsets.from >= entry->envelope.count ||
                   stored.offsets.to - stored.offsets.from != entry->envelope.count))
        fault = "its entry does not hold the messages that the log says";
    if (fault) {
        wn_report(topic->shard->env, WN_LEVEL_ERROR, "cannot read message %" PRIu64 " of %s: %s", offset,
                  topic->name, fault);
        return false;
    }
    topic->shard->budget--;
    return true;
}

wn_message *wn_cursor_view(wn_cursor *entry, uint64_t offset, uint32_t redeliveries)
{
    wn_message *message = &entry->topic->shard->message;
    if (entry->viewed != offset) {
        wn_cursor_open(entry);
        wn_message_point(message, &entry->envelope, entry->batch, (uint32_t)(offset - entry->offsets.from),
                         entry->topic->stream && !entry->topic->is_temporary);
        entry->viewed = offset;
    }
    message->redeliveries = redeliveries;
    return message;
}

static void charge(wn_topic *topic, uint64_t decodes_before, uint64_t evaluated)
{
    if (topic->has_unseen_names)
        wn_absences_meet_message(topic, &topic->shard->message);
    topic->parsed += topic->shard->message.decodes - decodes_before;
    topic->evaluated += evaluated;
    topic->shard->budget -= (int64_t)WN_MAX(evaluated, 1);
}

wn_traits wn_cursor_traits(wn_cursor *entry, uint64_t offset)
{
    wn_message *message = wn_cursor_view(entry, offset, 0);
    uint64_t decodes = message->decodes;
    wn_traits traits = wn_message_traits(message, entry->stored_ms);
    entry->topic->parsed += message->decodes - decodes;
    return traits;
}

wn_whereabouts wn_cursor_whereabouts(const wn_cursor *entry, const wn_subscription *from, uint64_t offset)
{
    const wn_topic *topic = entry->topic;
    return (wn_whereabouts){.address = wn_address_of(topic, true),
                            .is_queue = from ? from->standing != WN_JMS_SUBSCRIBER
                                             : !(entry->label.hidden_from & WN_JMS_QUEUE),
                            .topic_id = topic->id,
                            .offset = offset,
                            .stored_ms = entry->stored_ms,
                            .inflated_max = topic->shard->settings->limits_batch_size,
                            .inflater = topic->shard->inflater};
}

bool wn_cursor_passes(wn_cursor *entry, const wn_selector *selector)
{
    if (!selector)
        return true;
    wn_message *message = &entry->topic->shard->message;
    uint64_t decodes = message->decodes;
    entry->is_type_miss = false;
    wn_truth truth = wn_selector_evaluate_noting(selector, wn_message_lookup, message, &entry->is_type_miss);
    charge(entry->topic, decodes, wn_selector_cost(selector));
    return truth == WN_TRUE;
}

bool wn_cursor_passes_both(wn_cursor *entry, uint64_t offset, wn_selector *const selectors[WN_SELECTOR_SLOTS])
{
    wn_cursor_view(entry, offset, 0);
    return wn_cursor_passes(entry, selectors[WN_BROUGHT]) && wn_cursor_passes(entry, selectors[WN_ASSIGNED]);
}

const wn_matches *wn_cursor_match(wn_cursor *entry, wn_index *index)
{
    wn_shard *shard = entry->topic->shard;
    uint64_t decodes = shard->message.decodes;
    shard->matches.evaluated = 0;
    wn_index_match(index, wn_message_lookup, &shard->message, &shard->matches);
    charge(entry->topic, decodes, shard->matches.evaluated);
    return &shard->matches;
}

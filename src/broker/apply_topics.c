/* apply_topics.c: applies the records about schemas and topics. */
#include "broker/catalog.h"
#include "broker/columns.h"
#include "broker/compaction.h"
#include "broker/cursor.h"
#include "broker/fates.h"
#include "broker/marks.h"
#include "broker/records.h"
#include "broker/search.h"
#include "broker/timers.h"

/* More offsets, and more topics, than the unsynced end of a log can hold. */
#define SKIPPED_OFFSETS ((uint64_t)1 << 32)
#define SKIPPED_TOPIC_IDS ((uint64_t)1 << 24)

/* A non-persistent topic's offsets are not logged. They start from the clock, scaled so that the next
 * start is always further on. */
enum { OFFSETS_PER_MS_BITS = 17 };

wn_topic *wn_read_topic(wn_shard *shard, wn_reader *reader)
{
    wn_topic *topic = wn_idmap_get(&shard->topics_by_id, wn_read_varint(reader));
    reader->failed |= !topic;
    return reader->failed ? NULL : topic;
}

static wn_topic *read_persistent_topic(wn_shard *shard, wn_reader *reader)
{
    wn_topic *topic = wn_read_topic(shard, reader);
    reader->failed |= topic && !topic->stream;
    return reader->failed ? NULL : topic;
}

static wn_family *ensure_family(wn_shard *shard, wn_bytes name)
{
    wn_family *family = wn_family_find(shard, name);
    if (!family) {
        family = wn_calloc(1, sizeof *family);
        family->name = wn_bytes_dup(name);
        WN_TABLE_ADD(shard->families, shard->seed, wn_bytes_of(family->name), family);
        shard->family_bytes += sizeof *family + strlen(family->name);
    }
    return family;
}

static void forget_schemas(wn_shard *shard, wn_family *family)
{
    for (size_t i = 0; i < family->schema_count; i++) {
        shard->family_bytes -= family->schemas[i].capacity;
        wn_buffer_free(&family->schemas[i]);
    }
    family->schema_count = 0;
}

static void free_family(wn_shard *shard, wn_family *family)
{
    shard->family_bytes -= sizeof *family + strlen(family->name);
    WN_TABLE_REMOVE(shard->families, family);
    forget_schemas(shard, family);
    free(family->schemas);
    free(family->name);
    free(family);
}

void wn_apply_partitions(wn_shard *shard, wn_reader *reader)
{
    wn_bytes name = wn_read_sized(reader);
    uint64_t count = wn_read_varint(reader);
    if (!reader->failed)
        ensure_family(shard, name)->partitions = (uint32_t)count;
}

void wn_apply_schema(wn_shard *shard, wn_reader *reader)
{
    wn_bytes name = wn_read_sized(reader);
    wn_bytes schema = wn_read_sized(reader);
    if (reader->failed)
        return;
    wn_family *family = ensure_family(shard, name);
    family->schemas =
        wn_grow(family->schemas, &family->schema_capacity, family->schema_count + 1, sizeof(wn_buffer));
    wn_buffer *added = &family->schemas[family->schema_count++];
    *added = (wn_buffer){0};
    wn_write_bytes(added, schema);
    shard->family_bytes += added->capacity;
}

void wn_apply_schemas_deleted(wn_shard *shard, wn_reader *reader)
{
    wn_bytes name = wn_read_sized(reader);
    uint64_t next_version = wn_read_varint(reader);
    reader->failed |= next_version > INT64_MAX;
    if (reader->failed)
        return;
    wn_family *family = ensure_family(shard, name);
    forget_schemas(shard, family);
    family->first_schema = next_version;
}

void wn_apply_family_deleted(wn_shard *shard, wn_reader *reader)
{
    wn_family *family = wn_family_find(shard, wn_read_sized(reader));
    if (family)
        free_family(shard, family);
    else
        reader->failed = true;
}

void wn_apply_topic(wn_shard *shard, wn_reader *reader)
{
    uint64_t id = wn_read_varint(reader);
    wn_topic_name name;
    wn_error error;
    if (wn_topic_name_parse(wn_read_sized(reader), &name, &error) != WN_OK || wn_topic_find(shard, &name) ||
        wn_idmap_get(&shard->topics_by_id, id)) {
        reader->failed = true;
        return;
    }
    wn_topic *topic = wn_calloc(1, sizeof *topic);
    topic->shard = shard;
    topic->id = id;
    topic->name = wn_strdup(name.full);
    topic->space_from = name.space_from;
    topic->space_to = name.space_to;
    topic->base_len = name.base_len;
    topic->partition = name.partition;
    topic->expiry_ms = WN_NEVER;
    topic->is_temporary = name.is_temporary;
    shard->temporary_count += name.is_temporary;
    if (name.is_persistent)
        topic->stream = wn_stream_new(shard->store, id);
    else if (name.is_temporary)
        topic->stream = wn_stream_new_in_memory(shard->store, id);
    else
        topic->visible_end = topic->next_offset = shard->env->wall_ms(shard->env) << OFFSETS_PER_MS_BITS;
    wn_enter_namespace(topic);
    wn_list_init(&topic->unfiltered);
    wn_list_init(&topic->withholding);
    wn_list_init(&topic->waiting_producers);
    WN_TABLE_ADD(shard->topics, shard->seed, wn_bytes_of(topic->name), topic);
    wn_idmap_put(&shard->topics_by_id, id, topic);
    shard->next_topic_id = WN_MAX(shard->next_topic_id, id + 1);
    wn_charge_state(topic, sizeof *topic);
}

void wn_sequence_note(wn_topic *topic, wn_bytes producer, uint64_t sequence, uint64_t stored_ms)
{
    wn_sequence *last = wn_sequence_find(topic, producer);
    if (!last) {
        last = wn_calloc(1, sizeof *last);
        last->producer = wn_bytes_dup(producer);
        WN_TABLE_ADD(topic->sequences, topic->shard->seed, wn_bytes_of(last->producer), last);
        wn_charge_state(topic, sizeof *last + producer.len);
    }
    last->sequence = sequence;
    last->stored_ms = stored_ms;
}

void wn_sequence_free(wn_topic *topic, wn_sequence *sequence)
{
    WN_TABLE_REMOVE(topic->sequences, sequence);
    free(sequence->producer);
    free(sequence);
}

/* Leaves the stream, which only a deletion may take from the store. */
static void free_topic(wn_topic *topic)
{
    wn_shard *shard = topic->shard;
    for (wn_subscription *each = topic->subscriptions, *next; each; each = next) {
        next = each->hh.next;
        wn_subscription_free(each);
    }
    for (wn_sequence *each = topic->sequences, *next; each; each = next) {
        next = each->hh.next;
        wn_sequence_free(topic, each);
    }
    wn_searches_forget_topic(topic);
    wn_batches_forget_topic(topic);
    wn_columns_forget_topic(topic);
    wn_marks_free(topic);
    wn_compaction_free(topic);
    wn_leave_namespace(topic);
    wn_set_clear(&topic->delayed);
    wn_set_clear(&topic->spare);
    if (shard->census.topic == topic) {
        wn_set_clear(&shard->census.spare);
        shard->census.topic = NULL;
    }
    wn_link_remove(&topic->published);
    wn_link_remove(&topic->untidy);
    wn_link_remove(&topic->expiring.link);
    shard->spare_bytes -= topic->spare_bytes;
    shard->state_bytes -= topic->state_bytes;
    shard->temporary_count -= topic->is_temporary;
    wn_idmap_remove(&shard->topics_by_id, topic->id);
    WN_TABLE_REMOVE(shard->topics, topic);
    free(topic->name);
    free(topic);
}

void wn_apply_topic_deleted(wn_shard *shard, wn_reader *reader)
{
    wn_topic *topic = wn_read_topic(shard, reader);
    if (!topic)
        return;
    wn_stream *stream = topic->stream;
    free_topic(topic);
    if (stream)
        wn_stream_delete(stream);
}

void wn_catalog_free(wn_shard *shard)
{
    for (wn_topic *each = shard->topics, *next; each; each = next) {
        next = each->hh.next;
        free_topic(each);
    }
    for (wn_family *each = shard->families, *next; each; each = next) {
        next = each->hh.next;
        free_family(shard, each);
    }
    wn_namespaces_free(shard);
    wn_idmap_free(&shard->topics_by_id);
    wn_idmap_free(&shard->subscriptions_by_id);
    wn_idmap_free(&shard->named);
    free(shard->timers.heap);
    free(shard->plugin_timers.heap);
}

void wn_apply_epoch(wn_shard *shard, wn_reader *reader)
{
    wn_topic *topic = wn_read_topic(shard, reader);
    if (topic)
        topic->producer_epoch = wn_read_varint(reader);
}

void wn_apply_drop(wn_shard *shard, wn_reader *reader)
{
    wn_topic *topic = read_persistent_topic(shard, reader);
    wn_set dropped = {0};
    wn_set_read(&dropped, reader);
    if (topic && !reader->failed) {
        /* Only a reader can still have them, and only when the disk is short. */
        for (wn_subscription *each = topic->subscriptions; each && topic->reader_count > 0;
             each = each->hh.next)
            if (each->is_reader)
                wn_subscription_discard(each, &dropped);
        wn_marks_forget(topic, &dropped);
        wn_set_remove_all(&topic->delayed, &dropped);
        wn_set_remove_all(&topic->spare, &dropped);
        wn_stream_drop(topic->stream, &dropped);
        topic->is_backlog_exact = false;
    }
    wn_set_clear(&dropped);
}

static void expire(wn_topic *topic, const wn_set *expired)
{
    for (wn_subscription *each = topic->subscriptions; each; each = each->hh.next) {
        uint64_t count = 0;
        if (wn_heeds_expiry(each) && !wn_set_is_empty(&each->pending)) {
            WN_SET_EACH_RANGE (run, expired, WN_EVERY_OFFSET)
                count += wn_set_count_within(&each->pending, run);
        }
        if (count > 0) {
            wn_fates_note(each, WN_FATE_EXPIRED, expired);
            wn_subscription_discard(each, expired);
        }
        each->expired += count;
    }
}

void wn_apply_expire(wn_shard *shard, wn_reader *reader)
{
    wn_topic *topic = read_persistent_topic(shard, reader);
    wn_set expired = {.range = {0, wn_read_varint(reader)}};
    if (topic && !reader->failed)
        expire(topic, &expired);
}

void wn_apply_expired(wn_shard *shard, wn_reader *reader)
{
    wn_topic *topic = read_persistent_topic(shard, reader);
    wn_set expired = {0};
    wn_set_read(&expired, reader);
    if (topic && !reader->failed) {
        wn_mark_expired(topic, &expired);
        expire(topic, &expired);
    }
    wn_set_clear(&expired);
}

void wn_apply_traits(wn_shard *shard, wn_reader *reader)
{
    wn_topic *topic = read_persistent_topic(shard, reader);
    while (topic && wn_reader_has_more(reader)) {
        uint64_t offset = wn_read_varint(reader);
        uint64_t priority = wn_read_varint(reader);
        uint64_t expires_ms = wn_read_varint(reader);
        reader->failed |= priority >= WN_PRIORITIES;
        if (!reader->failed)
            wn_mark_traits(topic, offset, (unsigned)priority, expires_ms);
    }
}

void wn_apply_marks(wn_shard *shard, wn_reader *reader)
{
    wn_topic *topic = read_persistent_topic(shard, reader);
    if (topic)
        wn_marks_read(topic, reader);
}

void wn_apply_expiring(wn_shard *shard, wn_reader *reader)
{
    wn_topic *topic = read_persistent_topic(shard, reader);
    uint64_t due_ms = wn_read_varint(reader);
    wn_set offsets = {0};
    wn_set_read(&offsets, reader);
    if (topic && !reader->failed)
        wn_mark_expiring(topic, &offsets, due_ms);
    wn_set_clear(&offsets);
}

void wn_apply_skip_ids(wn_shard *shard, wn_reader *reader)
{
    (void)reader;
    shard->next_topic_id += SKIPPED_TOPIC_IDS;
    for (wn_topic *topic = shard->topics; topic; topic = topic->hh.next)
        if (topic->stream)
            topic->next_offset += SKIPPED_OFFSETS;
}

void wn_apply_shard_state(wn_shard *shard, wn_reader *reader)
{
    shard->next_topic_id = wn_read_varint(reader);
    shard->next_subscription_id = wn_read_varint(reader);
    shard->latest_stored_ms = wn_read_varint(reader);
}

void wn_apply_topic_state(wn_shard *shard, wn_reader *reader)
{
    wn_topic *topic = wn_read_topic(shard, reader);
    if (!topic)
        return;
    topic->producer_epoch = wn_read_varint(reader);
    if (!topic->stream)
        return;
    topic->next_offset = wn_read_varint(reader);
    topic->has_batches = wn_read_varint(reader) != 0;
    wn_stream_read_sets(topic->stream, reader);
}

void wn_apply_sequence(wn_shard *shard, wn_reader *reader)
{
    wn_topic *topic = wn_read_topic(shard, reader);
    wn_bytes producer = wn_read_sized(reader);
    uint64_t sequence = wn_read_varint(reader);
    uint64_t stored_ms = wn_read_varint(reader);
    if (topic && !reader->failed)
        wn_sequence_note(topic, producer, sequence, stored_ms);
}

void wn_apply_delay(wn_shard *shard, wn_reader *reader)
{
    wn_topic *topic = read_persistent_topic(shard, reader);
    uint64_t offset = wn_read_varint(reader);
    uint64_t due_ms = wn_read_varint(reader);
    if (topic && !reader->failed)
        wn_delay_add(topic, wn_stream_entry_at(topic->stream, offset), due_ms);
}

/* revival.c: makes topics and subscriptions again whose records are lost, from what older segments tell.
 * When in doubt it keeps too much: a message may come twice, but none is left out. */
#include <inttypes.h>

#include "broker/catalog.h"
#include "broker/inspection_state.h"

#define FOUND_NAME "lost-and-found-%" PRIu64

static wn_memory *remember(wn_memories *memories, uint64_t id)
{
    id = WN_MIN(id, WN_NO_OFFSET - 1); /* No broker issues either, and a set cannot hold the first. */
    wn_memory *memory = wn_idmap_get(&memories->by_id, id);
    if (!memory) {
        memory = wn_calloc(1, sizeof *memory);
        wn_idmap_put(&memories->by_id, id, memory);
        wn_set_add(&memories->ids, wn_range_of(id));
    }
    return memory;
}

void wn_memories_free(wn_memories *memories)
{
    for (uint64_t id = 0; (id = wn_set_next(&memories->ids, id)) != WN_NO_OFFSET; id++) {
        wn_memory *memory = wn_idmap_get(&memories->by_id, id);
        wn_buffer_free(&memory->record);
        wn_set_clear(&memory->held);
        wn_set_clear(&memory->starts);
        free(memory);
    }
    wn_set_clear(&memories->ids);
    wn_idmap_free(&memories->by_id);
}

void wn_recall_record(void *context, wn_bytes record)
{
    wn_inspection *self = context;
    wn_reader reader = wn_reader_of(record);
    uint8_t type = wn_read_u8(&reader);
    bool is_of_topic = type == WN_RECORD_TOPIC || type == WN_RECORD_TOPIC_DELETED;
    if (!is_of_topic && type != WN_RECORD_SUBSCRIPTION && type != WN_RECORD_SUBSCRIPTION_DELETED)
        return;
    wn_memory *memory =
        remember(is_of_topic ? &self->topic_memories : &self->subscription_memories, wn_read_varint(&reader));
    memory->is_deleted = type == WN_RECORD_TOPIC_DELETED || type == WN_RECORD_SUBSCRIPTION_DELETED;
    memory->record.len = 0;
    if (!memory->is_deleted)
        wn_write_bytes(&memory->record, record);
}

void wn_recall_entry(void *context, uint64_t topic_id, wn_range offsets)
{
    wn_memory *memory = remember(&((wn_inspection *)context)->topic_memories, topic_id);
    wn_set_add(&memory->held, offsets);
    wn_set_add(&memory->starts, wn_range_of(offsets.from));
}

/* Whether it made `id` in `by_id`. The record's own verdict does not tell: it may fail after that, or name
 * another id. */
static bool apply_memory(wn_shard *shard, const wn_memory *memory, const wn_idmap *by_id, uint64_t id)
{
    if (!memory || wn_idmap_get(by_id, id))
        return false;
    wn_error ignored;
    (void)wn_record_apply(shard, wn_buffer_bytes(&memory->record), &ignored);
    return wn_idmap_get(by_id, id) != NULL;
}

/* False if the name is taken. */
static bool make_topic(wn_shard *shard, uint64_t id, wn_bytes name)
{
    wn_memory made = {0};
    wn_write_u8(&made.record, WN_RECORD_TOPIC);
    wn_write_varint(&made.record, id);
    wn_write_sized(&made.record, name);
    bool is_made = apply_memory(shard, &made, &shard->topics_by_id, id);
    wn_buffer_free(&made.record);
    return is_made;
}

wn_topic *wn_revive_topic(wn_inspection *self, uint64_t id)
{
    wn_shard *shard = self->shard;
    wn_topic *topic = wn_idmap_get(&shard->topics_by_id, id);
    if (topic)
        return topic;
    if (!apply_memory(shard, wn_idmap_get(&self->topic_memories.by_id, id), &shard->topics_by_id, id)) {
        wn_buffer name = {0};
        wn_buffer_printf(&name, "persistent://public/default/" FOUND_NAME, id);
        for (size_t tries = 2, plain_len = name.len; !make_topic(shard, id, wn_buffer_bytes(&name));
             tries++) {
            name.len = plain_len;
            wn_buffer_printf(&name, "-%zu", tries);
        }
        wn_note_change(self, "The name of topic %" PRIu64 " is lost. It is now %s.", id,
                       (const char *)name.data);
        wn_buffer_free(&name);
    }
    if (self->has_hole_in_checkpoint)
        wn_set_add(&self->stateless_topics, wn_range_of(id));
    if (!self->has_hole_in_checkpoint || self->is_past_checkpoint)
        wn_set_add(&self->doubtful, wn_range_of(id));
    return wn_idmap_get(&shard->topics_by_id, id);
}

void wn_restore_topic(wn_inspection *self, wn_topic *topic)
{
    if (!wn_set_has(&self->stateless_topics, topic->id))
        return;
    wn_set_remove(&self->stateless_topics, wn_range_of(topic->id));
    if (!topic->stream)
        return;
    wn_set_add(&self->open_ended, wn_range_of(topic->id));
    wn_note_change(
        self,
        "The list of what %s stores is lost. It gets all its messages that are on the disk, which may "
        "include some that retention had dropped. Only those in a backlog can be listed as lost.",
        topic->name);
    const wn_memory *memory = remember(&self->topic_memories, topic->id);
    wn_buffer sets = {0};
    wn_set_write(&memory->held, &sets);
    wn_set_write(&memory->starts, &sets);
    wn_reader reader = wn_reader_of(wn_buffer_bytes(&sets));
    wn_stream_read_sets(topic->stream, &reader);
    wn_buffer_free(&sets);
    topic->has_batches = true;
    if (!wn_set_is_empty(&memory->held))
        topic->next_offset = wn_set_previous(&memory->held, WN_NO_OFFSET) + 1;
}

static void restore_subscription(wn_inspection *self, const wn_subscription *subscription)
{
    if (!subscription->topic->stream)
        return;
    wn_restore_topic(self, subscription->topic);
    wn_buffer *record = wn_record_begin(self->shard, WN_RECORD_SEEK);
    wn_write_varint(record, subscription->id);
    wn_write_varint(record, 0);
    wn_write_varint(record, WN_START_FREELY);
    wn_record_commit(self->shard, false);
    wn_note_change(self,
                   "The backlog of the subscription %s of %s is lost. It gets every stored message again.",
                   subscription->name, subscription->topic->name);
}

/* If its topic is known, its backlog can be kept under another name. */
static bool make_nameless(wn_inspection *self, uint64_t id)
{
    const wn_topic *topic = wn_idmap_get(&self->shard->topics_by_id, self->last_topic_id);
    if (!topic)
        return false;
    wn_buffer name = {0};
    wn_buffer_printf(&name, FOUND_NAME, id);
    wn_memory made = {0};
    wn_write_u8(&made.record, WN_RECORD_SUBSCRIPTION);
    wn_write_subscription(&made.record, id, topic, wn_buffer_bytes(&name), WN_SUBSCRIPTION_IS_DURABLE, 0);
    bool is_made = apply_memory(self->shard, &made, &self->shard->subscriptions_by_id, id);
    if (is_made)
        wn_note_change(self, "The name of a subscription of %s is lost. It is now %s.", topic->name,
                       (const char *)name.data);
    wn_buffer_free(&made.record);
    wn_buffer_free(&name);
    return is_made;
}

static wn_subscription *settle_revived(wn_inspection *self, uint64_t id)
{
    wn_subscription *subscription = wn_idmap_get(&self->shard->subscriptions_by_id, id);
    wn_restore_topic(self, subscription->topic);
    if (self->is_past_checkpoint)
        restore_subscription(self, subscription);
    else
        wn_set_add(&self->stateless_subscriptions, wn_range_of(id));
    return subscription;
}

uint64_t wn_topic_of_subscription_record(wn_bytes record)
{
    wn_reader reader = wn_reader_of(record);
    (void)wn_read_u8(&reader);
    (void)wn_read_varint(&reader);
    return wn_read_varint(&reader);
}

wn_subscription *wn_revive_subscription(wn_inspection *self, uint64_t id)
{
    wn_subscription *subscription = wn_idmap_get(&self->shard->subscriptions_by_id, id);
    if (subscription || wn_set_has(&self->lost_subscriptions, id))
        return subscription;
    const wn_memory *memory = wn_idmap_get(&self->subscription_memories.by_id, id);
    if (memory && !memory->is_deleted)
        wn_revive_topic(self, wn_topic_of_subscription_record(wn_buffer_bytes(&memory->record)));
    if (apply_memory(self->shard, memory, &self->shard->subscriptions_by_id, id) || make_nameless(self, id))
        return settle_revived(self, id);
    wn_set_add(&self->lost_subscriptions, wn_range_of(id));
    wn_note_change(self,
                   "Subscription number %" PRIu64 " is lost, with its name. Make it again from the earliest "
                   "message, before retention drops what it had not acknowledged.",
                   id);
    return NULL;
}

/* Those that no later record names may have been deleted, or may have been in the hole. */
static void revive_unnamed(wn_inspection *self)
{
    wn_shard *shard = self->shard;
    for (uint64_t id = 0; (id = wn_set_next(&self->topic_memories.ids, id)) != WN_NO_OFFSET; id++) {
        const wn_memory *memory = wn_idmap_get(&self->topic_memories.by_id, id);
        if (memory->is_deleted || wn_idmap_get(&shard->topics_by_id, id))
            continue;
        if (memory->record.len == 0)
            wn_revive_topic(self, id);
        else if (apply_memory(shard, memory, &shard->topics_by_id, id))
            wn_set_add(&self->stateless_topics, wn_range_of(id));
    }
    for (uint64_t id = 0; (id = wn_set_next(&self->subscription_memories.ids, id)) != WN_NO_OFFSET; id++)
        if (apply_memory(shard, wn_idmap_get(&self->subscription_memories.by_id, id),
                         &shard->subscriptions_by_id, id))
            settle_revived(self, id);
}

void wn_revive_rest(void *context)
{
    wn_inspection *self = context;
    wn_shard *shard = self->shard;
    if (self->has_unknown_in_checkpoint)
        revive_unnamed(self);
    for (wn_topic *topic = shard->topics; topic; topic = topic->hh.next) {
        wn_restore_topic(self, topic);
        if (self->has_unknown_past_checkpoint && topic->stream)
            wn_set_add(&self->doubtful, wn_range_of(topic->id));
        for (const wn_subscription *each = topic->subscriptions; each; each = each->hh.next)
            if (wn_set_has(&self->stateless_subscriptions, each->id))
                restore_subscription(self, each);
    }
    self->is_past_checkpoint = true;
    self->last_topic_id = 0;
}

/* The rest of the broker counts on every partition being there. */
wn_status wn_revive_partitions(wn_inspection *self, wn_error *error)
{
    wn_shard *shard = self->shard;
    uint64_t made = 0;
    for (const wn_family *family = shard->families; family; family = family->hh.next) {
        wn_topic_name base;
        wn_error ignored;
        if (wn_topic_name_parse(wn_bytes_of(family->name), &base, &ignored) != WN_OK)
            continue;
        for (uint32_t i = 0; i < family->partitions; i++) {
            wn_topic_name name;
            wn_topic_name_of_partition(&base, i, &name);
            if (!make_topic(shard, wn_fresh_topic_id(shard), wn_bytes_of(name.full)))
                continue;
            if (++made > shard->settings->limits_topics)
                return wn_fail(error, WN_LIMIT,
                               "the log gives %s %" PRIu32 " partitions, and more of them are missing than "
                               "limits.topics (%" PRIu64 ")",
                               family->name, family->partitions, shard->settings->limits_topics);
            wn_note_change(self, "The partition %s is made again, empty and with no subscription.",
                           name.full);
        }
    }
    return WN_OK;
}

#include "broker/compaction.h"

#include "broker/catalog.h"
#include "broker/fates.h"
#include "broker/flight.h"
#include "broker/records.h"
#include "message/body.h"

enum { KEY_BYTES_PER_UNIT_OF_WORK = 128 };

/* A set of texts that is freed in one go, however large. Each is in `texts` after its length, and
 * `places` goes from its hash, or from the next free one, to one past where it stands. */
typedef struct {
    wn_idmap places;
    wn_buffer texts;
} text_set;

/* It reads backwards, so the first message that it meets of a key is the latest. */
typedef struct wn_compactor {
    wn_topic *topic;
    wn_waiter task, reading;
    uint64_t horizon;
    uint64_t unread_to;
    text_set keys;
    text_set superseded_chunks; /* The ids of chunked messages whose last chunk was superseded. */
    wn_set latest, superseded;
    size_t charged;
    bool is_due_again;
} compactor;

/* Whether the set has the text. With `adds` it has afterwards. */
static bool look_up(text_set *set, wn_bytes text, uint64_t seed, bool adds)
{
    uint64_t hash = wn_hash(text, seed);
    for (uintptr_t place; (place = (uintptr_t)wn_idmap_get(&set->places, hash)) != 0; hash++) {
        wn_reader reader = wn_reader_of((wn_bytes){set->texts.data + place - 1, set->texts.len - place + 1});
        if (wn_bytes_equal(wn_read_sized(&reader), text))
            return true;
    }
    if (adds) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the texts move as they grow. */
        wn_idmap_put(&set->places, hash, (void *)(uintptr_t)(set->texts.len + 1));
        wn_write_sized(&set->texts, text);
    }
    return false;
}

static size_t memory_of_texts(const text_set *set)
{
    return set->places.capacity * sizeof(wn_idmap_slot) + set->texts.capacity;
}

static void free_texts(text_set *set)
{
    wn_idmap_free(&set->places);
    wn_buffer_free(&set->texts);
}

static size_t memory_of_run(const compactor *self)
{
    return sizeof *self + memory_of_texts(&self->keys) + memory_of_texts(&self->superseded_chunks) +
           wn_set_memory(&self->latest) + wn_set_memory(&self->superseded);
}

static void end_run(wn_compaction *compaction)
{
    compactor *self = compaction->running;
    if (!self)
        return;
    compaction->running = NULL;
    wn_link_remove(&self->task.link);
    wn_link_remove(&self->reading.link);
    free_texts(&self->keys);
    free_texts(&self->superseded_chunks);
    wn_set_clear(&self->latest);
    wn_set_clear(&self->superseded);
    free(self);
}

/* A chunk shares the fate of its message's last chunk, and is kept if that has yet to come. */
static void judge_message(compactor *self, wn_cursor *entry, uint64_t offset)
{
    wn_message *message = wn_cursor_view(entry, offset, 0);
    wn_bytes key = wn_message_key(message);
    wn_bytes chunked_id = entry->envelope.chunked_id;
    uint64_t seed = self->topic->shard->seed;
    if (key.len == 0)
        return;
    self->topic->shard->budget -= (int64_t)(key.len / KEY_BYTES_PER_UNIT_OF_WORK);
    bool is_superseded = chunked_id.len > 0 && !entry->envelope.is_last_chunk
                             ? look_up(&self->superseded_chunks, chunked_id, seed, false)
                             : look_up(&self->keys, key, seed, true) || wn_message_is_empty(message);
    if (is_superseded && chunked_id.len > 0)
        look_up(&self->superseded_chunks, chunked_id, seed, true);
    wn_set_add(is_superseded ? &self->superseded : &self->latest, wn_range_of(offset));
}

/* What an earlier run superseded, or found no key in, is not read again. */
static uint64_t previous_unread(const compactor *self)
{
    const wn_compaction *earlier = self->topic->compaction;
    uint64_t offset = wn_set_previous(wn_stream_offsets(self->topic->stream), self->unread_to);
    if (offset != WN_NO_OFFSET && offset >= earlier->horizon)
        return offset;
    return wn_set_previous(&earlier->latest, self->unread_to);
}

/* A batch that cannot be read may hold the latest of any key. */
static void judge_entry(compactor *self, wn_cursor *entry, uint64_t offset)
{
    if (!wn_cursor_open(entry)) {
        wn_set_add(&self->latest, entry->offsets);
        self->unread_to = entry->offsets.from;
        return;
    }
    int64_t least_budget = wn_cursor_least_budget(entry);
    do {
        judge_message(self, entry, offset);
        self->unread_to = offset;
        offset = previous_unread(self);
    } while (--self->topic->shard->budget > least_budget && offset != WN_NO_OFFSET &&
             offset >= entry->offsets.from);
}

static void finish(compactor *self)
{
    wn_topic *topic = self->topic;
    const wn_superseded *earlier = topic->compaction->superseded;
    bool is_due_again = self->is_due_again;
    if (earlier)
        wn_set_add_all(&self->superseded, &earlier->offsets);
    wn_set_keep_only(&self->superseded, wn_stream_offsets(topic->stream));
    wn_write_compaction(wn_topic_record_begin(topic, WN_RECORD_COMPACTED), self->horizon, &self->latest,
                        &self->superseded);
    wn_topic_record_commit(topic);
    end_run(topic->compaction);
    if (is_due_again)
        wn_compaction_start(topic);
}

/* It gives up while there is still room to double, rather than have sends refused. */
static bool keep_within_limit(compactor *self)
{
    wn_topic *topic = self->topic;
    size_t memory = memory_of_run(self);
    if (memory > self->charged)
        wn_charge_state(topic, memory - self->charged);
    self->charged = WN_MAX(self->charged, memory);
    wn_error error;
    if (wn_check_state_room(topic->shard, memory, &error) == WN_OK)
        return true;
    wn_report(topic->shard->env, WN_LEVEL_WARN, "%s was not compacted, for want of room for its keys: %s",
              topic->name, error.text);
    topic->compaction->failure = wn_strdup(error.text);
    topic->compaction->failed_ms = topic->shard->env->wall_ms(topic->shard->env);
    end_run(topic->compaction);
    wn_mark_untidy(topic);
    return false;
}

static void run_slice(wn_waiter *task)
{
    compactor *self = WN_CONTAINER(task, compactor, task);
    wn_shard *shard = self->topic->shard;
    if (!keep_within_limit(self))
        return;
    /* What was published in the turn that it began in must be durable first. */
    if (self->topic->visible_end < self->horizon) {
        wn_shard_await_durable(shard, &self->reading);
        return;
    }
    for (int64_t least_budget = shard->budget - WN_STAGE_BUDGET; shard->budget > least_budget;) {
        uint64_t offset = previous_unread(self);
        wn_cursor entry;
        if (offset == WN_NO_OFFSET) {
            finish(self);
            return;
        }
        if (!wn_cursor_load(&entry, self->topic, offset, &self->reading))
            return;
        judge_entry(self, &entry, offset);
    }
    wn_list_append(&shard->tasks, &task->link);
}

static void wake_after_reading(wn_waiter *reading)
{
    compactor *self = WN_CONTAINER(reading, compactor, reading);
    wn_list_append(&self->topic->shard->tasks, &self->task.link);
}

static wn_compaction *ensure_compaction(wn_topic *topic)
{
    if (!topic->compaction)
        topic->compaction = wn_calloc(1, sizeof *topic->compaction);
    return topic->compaction;
}

void wn_compaction_start(wn_topic *topic)
{
    wn_compaction *compaction = ensure_compaction(topic);
    if (compaction->running) {
        compaction->running->is_due_again |= compaction->running->horizon < topic->next_offset;
        return;
    }
    free(compaction->failure);
    compaction->failure = NULL;
    compaction->failed_ms = 0;
    compactor *self = compaction->running = wn_calloc(1, sizeof *self);
    self->topic = topic;
    self->horizon = self->unread_to = topic->next_offset;
    self->task.wake = run_slice;
    self->reading.wake = wake_after_reading;
    wn_set_keep_only(&compaction->latest,
                     wn_stream_offsets(topic->stream)); /* A repair may have lost some. */
    wn_set_clear(&topic->spare);                        /* What was spare is needed now. */
    wn_list_append(&topic->shard->tasks, &self->task.link);
}

void wn_superseded_release(wn_superseded *superseded)
{
    if (!superseded || --superseded->references > 0)
        return;
    wn_set_clear(&superseded->offsets);
    free(superseded);
}

void wn_skip_superseded(wn_subscriber *subscriber)
{
    const wn_compaction *compaction = subscriber->subscription->topic->compaction;
    if (!compaction || !compaction->superseded)
        return;
    compaction->superseded->references++;
    wn_superseded_release(subscriber->skipped);
    subscriber->skipped = compaction->superseded;
    wn_subscriber_forget_searches(subscriber);
    wn_record_acks(subscriber->subscription->topic->shard);
    wn_fates_note(subscriber->subscription, WN_FATE_SUPERSEDED, &subscriber->skipped->offsets);
    wn_subscription_skip(subscriber->subscription, &subscriber->skipped->offsets);
}

void wn_write_compaction(wn_buffer *record, uint64_t horizon, const wn_set *latest, const wn_set *superseded)
{
    wn_write_varint(record, horizon);
    wn_set_write(latest, record);
    wn_set_write(superseded, record);
}

void wn_apply_compacted(wn_shard *shard, wn_reader *reader)
{
    wn_topic *topic = wn_read_topic(shard, reader);
    uint64_t horizon = wn_read_varint(reader);
    wn_set latest = {0};
    wn_superseded *superseded = wn_calloc(1, sizeof *superseded);
    superseded->references = 1;
    wn_set_read(&latest, reader);
    wn_set_read(&superseded->offsets, reader);
    reader->failed |= topic && !topic->stream;
    if (!topic || reader->failed) {
        wn_set_clear(&latest);
        wn_superseded_release(superseded);
        return;
    }
    wn_compaction *compaction = ensure_compaction(topic);
    wn_set_clear(&compaction->latest);
    wn_superseded_release(compaction->superseded);
    compaction->horizon = horizon;
    compaction->latest = latest;
    compaction->superseded = superseded;
    wn_mark_untidy(topic);
}

size_t wn_compaction_memory(const wn_topic *topic)
{
    const wn_compaction *compaction = topic->compaction;
    if (!compaction)
        return 0;
    return sizeof *compaction + wn_set_memory(&compaction->latest) +
           (compaction->superseded ? wn_set_memory(&compaction->superseded->offsets) : 0) +
           (compaction->running ? memory_of_run(compaction->running) : 0);
}

void wn_compaction_free(wn_topic *topic)
{
    wn_compaction *compaction = topic->compaction;
    if (!compaction)
        return;
    end_run(compaction);
    wn_set_clear(&compaction->latest);
    wn_superseded_release(compaction->superseded);
    free(compaction->failure);
    free(compaction);
}

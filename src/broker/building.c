#include "broker/building.h"

#include "broker/cursor.h"

/* With the entry that takes it over, a portion mostly fits 256 KiB, and so a core's own cache. */
enum { PORTION = 224 * 1024, ENTRIES_PER_UNIT_OF_WORK = 4, BYTES_PER_UNIT_OF_WORK = 1024 };

enum { FETCHED_AHEAD = 1024 };

/* In a portion, each is followed by its note and its data. */
typedef struct {
    wn_range offsets;
    size_t note_len, data_len;
} copied_entry;

typedef struct wn_building {
    wn_columns *columns;
    wn_waiter task, reading;
    wn_range offsets;
    uint64_t next;

    /* The job's. */
    wn_job job;
    wn_buffer portion;
    bool is_last, is_stored;
    wn_column_file file;
    wn_block_maker *maker;
    wn_block *made;
    wn_inflater *inflater;
    wn_message message;
} building;

static void begin_next(wn_columns *columns);

/* ---- On a worker ---- */

static void add_entry(building *b, const wn_stored_entry *stored)
{
    wn_cursor entry;
    wn_reader note;
    bool is_readable = !wn_cursor_point(&entry, NULL, stored, &note) &&
                       entry.envelope.count == stored->offsets.to - stored->offsets.from;
    wn_batch *batch = NULL;
    if (is_readable && entry.envelope.is_batch)
        is_readable = (batch = wn_batch_open(&entry.envelope, b->inflater)) != NULL;
    uint64_t end = WN_MIN(stored->offsets.to, b->offsets.to);
    for (uint64_t offset = WN_MAX(stored->offsets.from, b->offsets.from); offset < end; offset++) {
        uint32_t row = (uint32_t)(offset - b->offsets.from);
        if (!is_readable) {
            wn_block_add_unread(b->maker, row);
            continue;
        }
        wn_message_point(&b->message, &entry.envelope, batch, (uint32_t)(offset - stored->offsets.from),
                         true);
        wn_block_add(b->maker, row, wn_message_lookup, wn_message_name_at, &b->message);
    }
    wn_batch_free(batch);
}

static void add_portion(wn_job *job)
{
    building *b = WN_CONTAINER(job, building, job);
    copied_entry copied;
    for (size_t at = 0; at < b->portion.len; at += sizeof copied + copied.note_len + copied.data_len) {
        memcpy(&copied, b->portion.data + at, sizeof copied);
        const uint8_t *note = b->portion.data + at + sizeof copied;
        /* Another core may have written it. */
        wn_prefetch(b->portion.data + WN_MIN(at + FETCHED_AHEAD, b->portion.len), (size_t)4 * WN_CACHE_LINE);
        add_entry(b, &(wn_stored_entry){.offsets = copied.offsets,
                                        .note = {note, copied.note_len},
                                        .data = {note + copied.note_len, copied.data_len}});
    }
    if (!b->is_last)
        return;
    size_t size;
    b->made = wn_block_finish(b->maker, (uint32_t)(b->offsets.to - b->offsets.from),
                              (uint64_t[2]){b->file.stream_id, b->file.first_offset}, &size);
    b->file.size = size;
    b->is_stored = b->is_stored && wn_column_file_write(b->columns->shard->env, b->columns->folder, b->file,
                                                        (uint8_t *)b->made);
    if (b->is_stored) {
        wn_block *whole = b->made;
        b->made = memcpy(wn_malloc(whole->summary_size), whole, whole->summary_size);
        free(whole);
    }
}

/* ---- On the loop ---- */

static wn_topic *topic_of(const building *b)
{
    return wn_idmap_get(&b->columns->shard->topics_by_id, b->file.stream_id);
}

void wn_building_free(wn_columns *columns)
{
    building *b = columns->building;
    if (!b)
        return;
    wn_link_remove(&b->task.link);
    wn_link_remove(&b->reading.link);
    wn_buffer_free(&b->portion);
    wn_block_maker_free(b->maker);
    wn_inflater_free(b->inflater);
    wn_message_free(&b->message);
    free(b);
    columns->building = NULL;
}

static void end_order(wn_build_order *order)
{
    wn_link_remove(&order->link);
    order->end(order);
}

/* The first order ends even if it has not been served, so that none is tried for ever. */
static void end_building(building *b)
{
    wn_columns *columns = b->columns;
    if (!wn_list_is_empty(&columns->build_orders)) {
        wn_build_order *first = WN_CONTAINER(columns->build_orders.next, wn_build_order, link);
        if (first->topic->id == b->file.stream_id &&
            first->offset - b->offsets.from < b->offsets.to - b->offsets.from)
            end_order(first);
    }
    wn_building_free(columns);
    begin_next(columns);
}

static void schedule(building *b)
{
    wn_list_append(&b->columns->shard->tasks, &b->task.link);
}

static void after_portion(wn_job *job)
{
    building *b = WN_CONTAINER(job, building, job);
    b->columns->jobs_out--;
    b->portion.len = 0;
    if (!b->is_last) {
        schedule(b);
        return;
    }
    wn_topic *topic = topic_of(b);
    if (topic)
        topic->parsed += b->message.decodes;
    wn_columns_put(b->columns, topic, b->file, b->made, b->is_stored);
    end_building(b);
}

static void submit_portion(building *b)
{
    wn_shard *shard = b->columns->shard;
    b->is_last = b->next >= b->offsets.to;
    b->is_stored =
        b->offsets.to - b->offsets.from == shard->settings->column_rows && wn_columns_may_store(b->columns);
    b->job = (wn_job){.work = add_portion, .done = after_portion};
    b->columns->jobs_out++;
    shard->env->submit(shard->env, WN_JOB_WORKER, &b->job);
}

static void gather(wn_waiter *task)
{
    building *b = WN_CONTAINER(task, building, task);
    wn_shard *shard = b->columns->shard;
    const wn_topic *topic = topic_of(b);
    if (!topic || shard->is_stopping) {
        end_building(b);
        return;
    }
    size_t entries = 0;
    size_t len_before = b->portion.len;
    wn_stored_entry stored;
    while ((b->next = wn_set_next(wn_stream_offsets(topic->stream), b->next)) < b->offsets.to &&
           b->portion.len < PORTION &&
           wn_stream_read(topic->stream, b->next, &b->reading, &stored) == WN_OK) {
        copied_entry copied = {stored.offsets, stored.note.len, stored.data.len};
        wn_write_bytes(&b->portion, (wn_bytes){(const uint8_t *)&copied, sizeof copied});
        wn_write_bytes(&b->portion, stored.note);
        wn_write_bytes(&b->portion, stored.data);
        b->next = stored.offsets.to;
        entries++;
    }
    shard->budget -= (int64_t)(entries / ENTRIES_PER_UNIT_OF_WORK +
                               (b->portion.len - len_before) / BYTES_PER_UNIT_OF_WORK);
    if (b->next >= b->offsets.to || b->portion.len >= PORTION)
        submit_portion(b);
}

static void wake_after_reading(wn_waiter *reading)
{
    schedule(WN_CONTAINER(reading, building, reading));
}

static void begin(wn_columns *columns, const wn_build_order *order)
{
    wn_topic *topic = order->topic;
    wn_columns_ask_for(topic, order->query->names, order->query->name_count);
    building *b = columns->building = wn_calloc(1, sizeof *b);
    b->columns = columns;
    b->task.wake = gather;
    b->reading.wake = wake_after_reading;
    b->offsets = wn_block_around(topic, order->offset);
    b->offsets.to = WN_MIN(b->offsets.to, topic->visible_end);
    b->next = b->offsets.from;
    b->file = (wn_column_file){topic->id, b->offsets.from, 0};
    b->maker = wn_block_begin(columns->shard->seed, topic->columns->asked, topic->columns->asked_count);
    b->inflater = wn_inflater_new();
    schedule(b);
}

static void begin_next(wn_columns *columns)
{
    while (!columns->building && !wn_list_is_empty(&columns->build_orders)) {
        wn_build_order *order = WN_CONTAINER(columns->build_orders.next, wn_build_order, link);
        const wn_held_block *block =
            wn_columns_find(order->topic, wn_block_around(order->topic, order->offset).from);
        if (columns->shard->is_stopping || wn_held_block_serves(block, order->offset, order->query))
            end_order(order);
        else
            begin(columns, order);
    }
}

void wn_building_order(wn_build_order *order)
{
    wn_columns *columns = order->topic->shard->columns;
    wn_columns_ask_for(order->topic, order->query->names, order->query->name_count);
    wn_list_append(&columns->build_orders, &order->link);
    begin_next(columns);
}

void wn_building_tend(wn_columns *columns)
{
    building *b = columns->building;
    if (b && wn_link_is_listed(&b->reading.link) &&
        (!topic_of(b) || wn_store_get_stats(columns->shard->store).damaged_pages > 0))
        end_building(b);
}

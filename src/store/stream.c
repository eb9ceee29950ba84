/* stream.c: a stream's sets and its row of pages, and the counts of live bytes that follow from them. */
#include <assert.h>

#include "store/state.h"

wn_stream *wn_stream_new(wn_store *store, uint64_t id)
{
    assert(!wn_idmap_get(&store->streams_by_id, id));
    wn_stream *stream = wn_calloc(1, sizeof *stream);
    stream->store = store;
    stream->id = id;
    wn_list_append(&store->streams, &stream->link);
    wn_idmap_put(&store->streams_by_id, id, stream);
    return stream;
}

/* The sizes of single entries are on disk, so a page's bytes are shared out evenly among its messages. */
static void set_held(wn_stream *stream, wn_page *page, uint64_t held)
{
    const wn_page_row *row = &page->row;
    uint64_t live_bytes = held >= row->messages ? row->bytes : row->bytes * held / row->messages;
    uint64_t change = live_bytes - page->live_bytes; /* A fall wraps round, and so do the sums. */
    page->held = (uint32_t)held;
    page->live_bytes = (uint32_t)live_bytes;
    stream->live_bytes += change;
    page->segment->live_bytes += change;
    if (page->segment->span.from >= stream->store->log->checkpoint.from)
        stream->store->recent_live_bytes += change;
}

static void join_segment(wn_page *page, wn_segment *segment, const wn_page_row *row,
                         const wn_indexed_page *indexed)
{
    page->row = *row;
    page->segment = segment;
    page->indexed = indexed;
    wn_list_append(&segment->pages, &page->link);
}

static void leave_segment(wn_stream *stream, wn_page *page)
{
    wn_store *store = stream->store;
    set_held(stream, page, 0);
    wn_link_remove(&page->link);
    if (wn_list_is_empty(&page->segment->pages) && page->segment != store->open_segment)
        store->upkeep.is_due = true;
}

static wn_page *insert_page(wn_stream *stream, size_t index)
{
    size_t count = stream->page_count;
    if (stream->skipped + count == stream->capacity) {
        wn_page **memory = stream->pages ? stream->pages - stream->skipped : NULL;
        if (memory)
            memmove(memory, stream->pages, count * sizeof(wn_page *));
        stream->pages = wn_grow(memory, &stream->capacity, count + count / 2 + 1, sizeof(wn_page *));
        stream->skipped = 0;
    }
    memmove(stream->pages + index + 1, stream->pages + index, (count - index) * sizeof(wn_page *));
    stream->page_count++;
    stream->store->page_count++;
    return stream->pages[index] = wn_calloc(1, sizeof(wn_page));
}

static void free_page(wn_stream *stream, wn_page *page)
{
    wn_store *store = stream->store;
    leave_segment(stream, page);
    wn_cache_forget(store, page);
    store->damaged_pages -= page->is_damaged;
    store->page_count--;
    free(page);
}

/* Frees the pages from `from` up to `to` that hold nothing, and closes the gap from its shorter side. */
static void sweep_pages(wn_stream *stream, size_t from, size_t to)
{
    wn_page **pages = stream->pages;
    size_t kept = from;
    for (size_t i = from; i < to; i++) {
        if (pages[i]->held > 0)
            pages[kept++] = pages[i];
        else
            free_page(stream, pages[i]);
    }
    size_t gap = to - kept;
    if (gap == 0)
        return;
    if (kept < stream->page_count - to) {
        memmove(pages + gap, pages, kept * sizeof(wn_page *));
        stream->pages += gap;
        stream->skipped += gap;
    } else {
        memmove(pages + kept, pages + to, (stream->page_count - to) * sizeof(wn_page *));
    }
    stream->page_count -= gap;
}

size_t wn_stream_find_page(const wn_stream *stream, uint64_t offset)
{
    size_t low = 0;
    for (size_t high = stream->page_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (stream->pages[middle]->row.offsets.to <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void wn_stream_hold(wn_stream *stream, wn_range offsets)
{
    wn_set_add(&stream->held, offsets);
    wn_set_add(&stream->starts, wn_range_of(offsets.from));
}

static wn_page *last_page(const wn_stream *stream)
{
    return stream->page_count ? stream->pages[stream->page_count - 1] : NULL;
}

void wn_stream_append(wn_stream *stream, const wn_stored_entry *entry)
{
    if (stream->kept) {
        wn_memory_append(stream, entry);
        return;
    }
    wn_store *store = stream->store;
    uint64_t count = entry->offsets.to - entry->offsets.from;
    wn_page *page = last_page(stream);
    assert(store->is_open && count > 0 && count <= INT32_MAX);
    assert(!page || entry->offsets.from >= page->row.offsets.to);

    wn_log_place place = wn_entry_append(store->log, WN_KIND_ENTRY, stream->id, entry);
    wn_segment *segment = store->open_segment;
    const wn_indexed_page *indexed =
        wn_page_index_add(&segment->index, WN_KIND_ENTRY, stream->id, entry, place);
    if (page && page->indexed == indexed) {
        page->row = indexed->row;
    } else {
        page = insert_page(stream, stream->page_count);
        join_segment(page, segment, &indexed->row, indexed);
    }
    set_held(stream, page, page->held + count);
    wn_stream_hold(stream, entry->offsets);
}

/* One pointer further in each loop, so that the waits for all the streams overlap. */
void wn_warm_streams(const wn_stream *const *streams, size_t count)
{
    for (size_t i = 0; i < count; i++)
        wn_prefetch(streams[i], sizeof(wn_stream));
    for (size_t i = 0; i < count; i++) {
        const wn_stream *stream = streams[i];
        if (stream->page_count > 0)
            wn_prefetch(&stream->pages[stream->page_count - 1], 1);
        wn_idmap_prefetch(&stream->store->open_segment->index.growing, stream->id);
        wn_prefetch(wn_set_bits(&stream->starts), WN_CACHE_LINE);
    }
    for (size_t i = 0; i < count; i++)
        wn_prefetch(last_page(streams[i]), sizeof(wn_page));
    for (size_t i = 0; i < count; i++)
        if (last_page(streams[i]))
            wn_prefetch(last_page(streams[i])->indexed, sizeof(wn_indexed_page));
    for (size_t i = 0; i < count; i++) {
        const wn_page *page = last_page(streams[i]);
        if (page && page->indexed)
            wn_prefetch(page->indexed->slots + page->indexed->row.entries, 1);
    }
}

void wn_stream_load_page(wn_stream *stream, wn_segment *segment, const wn_page_row *row,
                         const wn_indexed_page *indexed)
{
    uint64_t held = wn_set_count_within(&stream->held, row->offsets);
    if (held == 0)
        return;
    size_t from = wn_stream_find_page(stream, row->offsets.from);
    size_t to = from;
    while (to < stream->page_count && stream->pages[to]->row.offsets.from < row->offsets.to)
        set_held(stream, stream->pages[to++], 0);
    wn_page *page = from < to ? stream->pages[from] : insert_page(stream, from);
    join_segment(page, segment, row, indexed);
    set_held(stream, page, held);
    sweep_pages(stream, from, to);
}

void wn_stream_move_page(wn_stream *stream, wn_page *page, const wn_indexed_page *copy)
{
    assert(copy->row.messages == page->held);
    leave_segment(stream, page);
    join_segment(page, stream->store->open_segment, &copy->row, copy);
    set_held(stream, page, copy->row.messages);
}

/* Returns the indexes of the pages, from the first that is now empty to the last. */
static wn_range recount_pages(wn_stream *stream, const wn_set *dropped)
{
    wn_range emptied = {0};
    for (uint64_t offset = wn_set_next(dropped, 0); offset != WN_NO_OFFSET;) {
        size_t index = wn_stream_find_page(stream, offset);
        if (index == stream->page_count)
            break;
        wn_page *page = stream->pages[index];
        set_held(stream, page, wn_set_count_within(&stream->held, page->row.offsets));
        if (page->held == 0)
            emptied = (wn_range){emptied.to ? emptied.from : index, index + 1};
        offset = wn_set_next(dropped, page->row.offsets.to);
    }
    return emptied;
}

void wn_stream_drop(wn_stream *stream, const wn_set *offsets)
{
    static const wn_set everything = {.range = {0, WN_NO_OFFSET}};
    if (offsets == &stream->held)
        offsets = &everything;
    if (stream->kept)
        wn_memory_drop(stream, offsets);
    wn_set_remove_all(&stream->held, offsets);
    wn_set_remove_all(&stream->starts, offsets);
    wn_range emptied = recount_pages(stream, offsets);
    sweep_pages(stream, (size_t)emptied.from, (size_t)emptied.to);
}

void wn_stream_delete(wn_stream *stream)
{
    if (stream->kept)
        wn_memory_drop(stream, &stream->held);
    for (size_t i = 0; i < stream->page_count; i++)
        free_page(stream, stream->pages[i]);
    if (stream->pages)
        free(stream->pages - stream->skipped);
    wn_set_clear(&stream->held);
    wn_set_clear(&stream->starts);
    wn_link_remove(&stream->link);
    wn_idmap_remove(&stream->store->streams_by_id, stream->id);
    free(stream->kept);
    free(stream);
}

void wn_stream_write_sets(const wn_stream *stream, wn_buffer *out)
{
    wn_set_write(&stream->held, out);
    wn_set_write(&stream->starts, out);
}

void wn_stream_read_sets(wn_stream *stream, wn_reader *reader)
{
    wn_set_read(&stream->held, reader);
    wn_set_read(&stream->starts, reader);
}

const wn_set *wn_stream_offsets(const wn_stream *stream)
{
    return &stream->held;
}

wn_range wn_stream_entry_at(const wn_stream *stream, uint64_t offset)
{
    if (!wn_set_has(&stream->held, offset))
        return (wn_range){0};
    uint64_t from = wn_set_has(&stream->starts, offset) ? offset : wn_set_previous(&stream->starts, offset);
    wn_range rest = {offset, wn_set_next(&stream->starts, offset + 1)};
    if (rest.to == WN_NO_OFFSET || !wn_set_has(&stream->held, rest.to - 1))
        rest = wn_set_next_range(&stream->held, rest);
    return (wn_range){from, rest.to};
}

size_t wn_stream_page_count(const wn_stream *stream)
{
    return stream->page_count;
}

wn_page_summary wn_stream_page(const wn_stream *stream, size_t index)
{
    const wn_page *page = stream->pages[index];
    return (wn_page_summary){page->row.offsets, page->held, page->live_bytes,
                             page->row.latest_ms[WN_STORED_TIME]};
}

size_t wn_stream_memory(const wn_stream *stream)
{
    return wn_set_memory(&stream->held) + wn_set_memory(&stream->starts);
}

uint64_t wn_stream_bytes(const wn_stream *stream)
{
    return stream->live_bytes;
}

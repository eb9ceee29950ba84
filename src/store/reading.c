/* reading.c: finds an entry by offset or by time: in its cached page, else in the log's tail, else on disk.
 */
#include <assert.h>

#include "store/state.h"

static bool contains(wn_range range, uint64_t offset)
{
    return offset >= range.from && offset < range.to;
}

static wn_page *page_holding(wn_stream *stream, uint64_t offset)
{
    size_t recent = stream->recent_page;
    if (recent >= stream->page_count || !contains(stream->pages[recent]->row.offsets, offset)) {
        bool is_next =
            recent + 1 < stream->page_count && contains(stream->pages[recent + 1]->row.offsets, offset);
        stream->recent_page = is_next ? recent + 1 : wn_stream_find_page(stream, offset);
        stream->recent_entry = 0;
    }
    assert(stream->recent_page < stream->page_count);
    return stream->pages[stream->recent_page];
}

typedef uint64_t start_of_item(const void *items, size_t index);

static uint64_t start_of_entry(const void *entries, size_t index)
{
    return ((const wn_stored_entry *)entries)[index].offsets.from;
}

static uint64_t start_of_slot(const void *slots, size_t index)
{
    return ((const wn_log_place *)slots)[index].label;
}

/* The last item that starts at or below `target`, or else the first. Reading in order takes two steps. */
static inline size_t find_item(const void *items, size_t count, start_of_item *start_of, uint64_t target,
                               size_t guess)
{
    size_t low = 0;
    size_t high = count;
    if (guess < count && start_of(items, guess) <= target) {
        low = guess;
        if (guess + 2 < count && start_of(items, guess + 2) > target)
            high = guess + 2;
    }
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (start_of(items, middle) <= target)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static bool read_from_cache(wn_stream *stream, const wn_page *page, uint64_t offset, wn_stored_entry *entry)
{
    const wn_page_content *content = wn_cache_use(stream->store, page);
    if (!content || content->count == 0)
        return false;
    size_t index = find_item(content->entries, content->count, start_of_entry, offset, stream->recent_entry);
    if (!contains(content->entries[index].offsets, offset))
        return false; /* The page has grown since it was read. */
    *entry = content->entries[index];
    bool is_moving_on = index > stream->recent_entry || content->count == 1;
    stream->recent_entry = index;
    if (is_moving_on && stream->recent_page + 1 < stream->page_count)
        wn_cache_read_ahead(stream->store, page, stream->pages[stream->recent_page + 1]);
    return true;
}

static bool read_from_tail(wn_stream *stream, const wn_indexed_page *indexed, uint64_t offset,
                           wn_stored_entry *entry)
{
    wn_log *log = stream->store->log;
    stream->recent_entry = find_item(indexed->slots, indexed->row.entries, start_of_slot,
                                     offset - indexed->row.offsets.from, stream->recent_entry);
    wn_log_record record;
    uint64_t stream_id = 0;
    return log->calls->peek(log, indexed->slots[stream->recent_entry], &record) &&
           wn_entry_parse(&record, &stream_id, entry);
}

wn_status wn_stream_read(wn_stream *stream, uint64_t offset, wn_waiter *waiter, wn_stored_entry *entry)
{
    if (!wn_set_has(&stream->held, offset))
        return WN_NOT_FOUND;
    if (stream->kept) {
        *entry = wn_memory_read(stream, offset);
        return WN_OK;
    }
    wn_page *page = page_holding(stream, offset);
    if (page->cached && read_from_cache(stream, page, offset, entry))
        return WN_OK;
    if (page->indexed && read_from_tail(stream, page->indexed, offset, entry))
        return WN_OK;
    wn_cache_request(stream->store, page, waiter);
    return WN_AGAIN;
}

static wn_status find_time_in_page(wn_stream *stream, wn_page *page, wn_clock clock, uint64_t time_ms,
                                   wn_waiter *waiter, uint64_t *offset)
{
    uint64_t latest_ms = 0;
    for (uint64_t at = wn_set_next(&stream->held, page->row.offsets.from); at < page->row.offsets.to;) {
        wn_stored_entry entry;
        wn_status status = wn_stream_read(stream, at, waiter, &entry);
        if (status != WN_OK)
            return status;
        uint64_t entry_ms = clock == WN_STORED_TIME ? entry.stored_ms : entry.published_ms;
        if (entry_ms >= time_ms) {
            *offset = at;
            return WN_OK;
        }
        latest_ms = WN_MAX(latest_ms, entry_ms);
        at = wn_set_next(&stream->held, entry.offsets.to);
    }
    /* The later entries were dropped. Noting that keeps a search that has to wait from coming back here. */
    page->row.latest_ms[clock] = latest_ms;
    return WN_OK;
}

static size_t first_page_stored_since(const wn_stream *stream, uint64_t time_ms)
{
    size_t index = 0;
    for (size_t step = stream->page_count; step > 0; step /= 2)
        while (index + step <= stream->page_count &&
               stream->pages[index + step - 1]->row.latest_ms[WN_STORED_TIME] < time_ms)
            index += step;
    return index;
}

wn_status wn_stream_find_time(wn_stream *stream, wn_clock clock, uint64_t time_ms, wn_waiter *waiter,
                              uint64_t *offset)
{
    *offset = stream->kept ? wn_memory_find_time(stream, clock, time_ms) : WN_NO_OFFSET;
    wn_status status = WN_OK;
    size_t index = clock == WN_STORED_TIME ? first_page_stored_since(stream, time_ms) : 0;
    for (; index < stream->page_count && status == WN_OK && *offset == WN_NO_OFFSET; index++)
        if (stream->pages[index]->row.latest_ms[clock] >= time_ms)
            status = find_time_in_page(stream, stream->pages[index], clock, time_ms, waiter, offset);
    return status;
}

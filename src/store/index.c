#include "store/index.h"

enum { FIRST_SLOTS = 4 };

static bool has_room(const wn_indexed_page *page, uint64_t stream_id, wn_range offsets)
{
    const wn_page_row *row = &page->row;
    return row->stream_id == stream_id && row->entries < WN_PAGE_ENTRIES && row->bytes < WN_PAGE_BYTES &&
           offsets.from >= row->offsets.to && offsets.to - row->offsets.from <= UINT32_MAX;
}

static wn_indexed_page *begin_page(wn_page_index *index, uint64_t stream_id, uint64_t from)
{
    wn_indexed_page *page = wn_calloc(1, sizeof *page);
    page->row.stream_id = stream_id;
    page->row.offsets.from = from;
    index->pages = wn_grow(index->pages, &index->capacity, index->count + 1, sizeof(wn_indexed_page *));
    index->pages[index->count++] = page;
    index->memory += sizeof *page + sizeof(wn_indexed_page *) + sizeof(wn_idmap_slot);
    return page;
}

/* A copy holds no more than its source did, so it always has room. */
static wn_indexed_page *page_for(wn_page_index *index, wn_record_kind kind, uint64_t stream_id,
                                 wn_range offsets)
{
    wn_indexed_page *page = kind == WN_KIND_ENTRY ? wn_idmap_get(&index->growing, stream_id) : index->copying;
    if (page && kind != WN_KIND_FIRST_COPY && has_room(page, stream_id, offsets))
        return page;
    page = begin_page(index, stream_id, offsets.from);
    if (kind == WN_KIND_ENTRY)
        wn_idmap_put(&index->growing, stream_id, page);
    else
        index->copying = page;
    return page;
}

const wn_indexed_page *wn_page_index_add(wn_page_index *index, wn_record_kind kind, uint64_t stream_id,
                                         const wn_stored_entry *entry, wn_log_place place)
{
    wn_indexed_page *page = page_for(index, kind, stream_id, entry->offsets);
    wn_page_row *row = &page->row;
    if (row->entries == page->capacity) {
        page->slots =
            wn_grow(page->slots, &page->capacity, WN_MAX(row->entries + 1, FIRST_SLOTS), sizeof place);
        index->memory += (page->capacity - row->entries) * sizeof place;
    }
    place.label = (uint32_t)(entry->offsets.from - row->offsets.from);
    page->slots[row->entries++] = place;
    row->offsets.to = entry->offsets.to;
    row->messages += (uint32_t)(entry->offsets.to - entry->offsets.from);
    row->bytes += place.size;
    row->latest_ms[WN_STORED_TIME] = WN_MAX(row->latest_ms[WN_STORED_TIME], entry->stored_ms);
    row->latest_ms[WN_PUBLISHED_TIME] = WN_MAX(row->latest_ms[WN_PUBLISHED_TIME], entry->published_ms);
    return page;
}

wn_status wn_page_index_add_record(wn_page_index *index, const wn_log_record *record, uint64_t *stream_id,
                                   wn_stored_entry *entry, wn_error *error)
{
    if (!wn_entry_parse(record, stream_id, entry))
        return wn_fail(error, WN_DAMAGED, "a record of kind %u is no entry that this version can read",
                       record->kind);
    wn_page_index_add(index, (wn_record_kind)record->kind, *stream_id, entry, record->place);
    return WN_OK;
}

static wn_status add_scanned(void *context, const wn_log_record *record, wn_error *error)
{
    uint64_t stream_id = 0;
    wn_stored_entry entry;
    return record->kind == WN_KIND_RECORD
               ? WN_OK
               : wn_page_index_add_record(context, record, &stream_id, &entry, error);
}

wn_status wn_page_index_build(wn_page_index *index, const wn_segment_site *site, wn_error *error)
{
    return site->log->calls->scan(site->log, site->span.from, add_scanned, index, error);
}

void wn_page_index_free(wn_page_index *index)
{
    for (size_t i = 0; i < index->count; i++) {
        free(index->pages[i]->slots);
        free(index->pages[i]);
    }
    free(index->pages);
    wn_idmap_free(&index->growing);
    *index = (wn_page_index){0};
}

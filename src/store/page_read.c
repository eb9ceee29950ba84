#include "store/page_read.h"

#include <inttypes.h>

/* Pages above this gain less from being read together than the copy costs. */
enum { SMALL_PAGE = WN_PAGE_BYTES / 4 };

static wn_status fail_mismatch(wn_page_read *read)
{
    return wn_fail(&read->error, WN_DAMAGED,
                   "segment %016" PRIx64 " of %s does not hold the entries that its index names",
                   read->site.span.from, read->site.folder);
}

/* The file is written again too, so that the segment's other pages need no scan. */
static wn_status scan_for_slots(wn_page_read *read)
{
    wn_page_index index = {0};
    wn_status status = wn_page_index_build(&index, &read->site, &read->error);
    if (status == WN_OK) {
        wn_error ignored;
        (void)wn_page_index_write(&index, &read->site, &ignored);
        for (size_t i = 0; i < index.count && !read->rebuilt_index; i++) {
            const wn_indexed_page *page = index.pages[i];
            read->rebuilt_index =
                page->row.slots_at == read->row.slots_at && page->row.entries == read->row.entries;
            if (read->rebuilt_index)
                memcpy(read->slots, page->slots, page->row.entries * sizeof *page->slots);
        }
        status = read->rebuilt_index ? WN_OK : fail_mismatch(read);
    }
    wn_page_index_free(&index);
    return status;
}

static wn_status find_slots(wn_page_read *read, wn_index_file *index)
{
    if (read->slots)
        return WN_OK;
    read->slots = wn_calloc(read->row.entries, sizeof *read->slots);
    if (wn_page_index_read_slots(&read->site, index, &read->row, read->slots, &read->error) == WN_OK)
        return WN_OK;
    wn_index_file_close(&read->site, index);
    return scan_for_slots(read);
}

/* Whether the records are the page's own, and hold all that is wanted. */
static bool parse_entries(wn_page_read *read, const wn_log_record *records)
{
    uint64_t messages = 0;
    for (size_t i = 0; i < read->content.count; i++) {
        wn_stored_entry *entry = &read->content.entries[i];
        uint64_t stream_id = 0;
        if (!wn_entry_parse(&records[i], &stream_id, entry) || stream_id != read->row.stream_id ||
            entry->offsets.from != read->row.offsets.from + read->slots[i].label)
            return false;
        messages += entry->offsets.to - entry->offsets.from;
    }
    return messages == wn_set_count(&read->wanted);
}

/* Keeps the slots of the entries that are wanted, and makes room for those. Returns their bytes. */
static size_t make_room(wn_page_read *read)
{
    size_t count = 0;
    size_t bytes = 0;
    for (size_t i = 0; i < read->row.entries; i++) {
        if (wn_set_has(&read->wanted, read->row.offsets.from + read->slots[i].label)) {
            bytes += read->slots[i].size;
            read->slots[count++] = read->slots[i];
        }
    }
    size_t entries_size = count * sizeof(wn_stored_entry);
    wn_stored_entry *entries = wn_malloc(entries_size + bytes);
    read->content = (wn_page_content){entries, count, (uint8_t *)(entries + count), entries_size + bytes};
    return bytes;
}

static void read_alone(wn_page_read *read)
{
    wn_page_content *content = &read->content;
    wn_log_record *records = wn_calloc(content->count, sizeof *records);
    const wn_log *log = read->site.log;
    wn_status status = WN_OK;
    if (content->count > 0)
        status = log->calls->read(log, read->site.span.from, read->slots, content->count, content->data,
                                  records, &read->error);
    read->error.status = status == WN_OK && !parse_entries(read, records) ? fail_mismatch(read) : status;
    free(records);
}

static int compare_places(const void *left, const void *right)
{
    uint64_t a = ((const wn_log_place *)left)->sequence;
    uint64_t b = ((const wn_log_place *)right)->sequence;
    return (a > b) - (a < b);
}

/* Moves the page's records, which begin at `found`, into its own memory. */
static void take_records(wn_page_read *read, wn_log_record *records, const uint8_t *const *found)
{
    uint8_t *at = read->content.data;
    for (size_t i = 0; i < read->content.count; i++) {
        records[i].payload.data = at + (records[i].payload.data - found[i]);
        at = wn_put_bytes(at, (wn_bytes){found[i], records[i].place.size});
    }
    read->error.status = parse_entries(read, records) ? WN_OK : fail_mismatch(read);
}

/* Topics that took turns have their entries side by side, so one pass over the segment serves many pages.
 * False, with nothing changed, if any of it cannot be read. */
static bool read_together(wn_page_read *reads, size_t read_count, size_t bytes)
{
    size_t count = 0;
    for (size_t i = 0; i < read_count; i++)
        count += reads[i].content.count;
    wn_log_place *places = wn_malloc(count * sizeof *places);
    uint32_t label = 0;
    for (const wn_page_read *read = reads; read < reads + read_count; read++)
        for (size_t i = 0; i < read->content.count; i++, label++)
            places[label] = (wn_log_place){read->slots[i].sequence, read->slots[i].size, label};
    qsort(places, count, sizeof *places, compare_places);

    const wn_log *log = reads->site.log;
    wn_log_record *records = wn_malloc(2 * count * sizeof *records);
    uint8_t *room = wn_malloc(bytes);
    wn_error ignored;
    bool was_read =
        log->calls->read(log, reads->site.span.from, places, count, room, records, &ignored) == WN_OK;
    if (was_read) {
        wn_log_record *by_label = records + count;
        const uint8_t **found = wn_malloc(count * sizeof *found);
        for (size_t i = 0, at = 0; i < count; at += places[i++].size) {
            by_label[places[i].label] = records[i];
            found[places[i].label] = room + at;
        }
        for (size_t i = 0, first = 0; i < read_count; first += reads[i++].content.count)
            if (reads[i].error.status == WN_OK)
                take_records(&reads[i], by_label + first, found + first);
        free(found);
    }
    free(room);
    free(records);
    free(places);
    return was_read;
}

void wn_page_reads_run(wn_page_read *reads, size_t count)
{
    wn_index_file index = {0};
    size_t bytes = 0;
    for (wn_page_read *read = reads; read < reads + count; read++) {
        read->error.status = find_slots(read, &index);
        if (read->error.status == WN_OK)
            bytes += make_room(read);
    }
    wn_index_file_close(&reads->site, &index);
    if (count > 1 && bytes > 0 && bytes / count < SMALL_PAGE && read_together(reads, count, bytes))
        return;
    for (wn_page_read *read = reads; read < reads + count; read++)
        if (read->error.status == WN_OK)
            read_alone(read);
}

void wn_page_content_clear(wn_page_content *content)
{
    free(content->entries);
    *content = (wn_page_content){0};
}

void wn_page_read_clear(wn_page_read *read)
{
    free(read->slots);
    read->slots = NULL;
    wn_set_clear(&read->wanted);
    wn_page_content_clear(&read->content);
}

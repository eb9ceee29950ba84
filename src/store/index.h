/* index.h: where the entries of one segment are, page by page, in memory and in the file beside it.
 * An index follows from its segment's records alone, and not from what is still live. So one that is built
 * again is the same byte for byte, and an index file needs no sync. Calls that take a site block. */
#ifndef WN_STORE_INDEX_H
#define WN_STORE_INDEX_H

#include "base/idmap.h"
#include "store/entry.h"

enum { WN_PAGE_ENTRIES = 512, WN_PAGE_BYTES = 512 << 10 };

/* A row of the directory. */
typedef struct {
    uint64_t stream_id;
    wn_range offsets;      /* Fewer than 2^32. */
    uint64_t latest_ms[2]; /* By wn_clock. */
    uint32_t entries, messages, bytes;
    uint32_t slots_len; /* In the index file. Both are known once that has been written or read. */
    uint64_t slots_at;
} wn_page_row;

/* A slot is an entry's place, labelled with its first offset less the page's. */
typedef struct {
    wn_page_row row;
    wn_log_place *slots;
    size_t capacity;
} wn_indexed_page;

/* A zeroed index is empty. */
typedef struct {
    wn_indexed_page **pages; /* In the order in which they were begun. */
    size_t count, capacity;
    wn_idmap growing;         /* Each stream's last page that is no copy. */
    wn_indexed_page *copying; /* The last page that is one. */
    size_t memory;
} wn_page_index;

/* A sealed segment, and all that a job needs to reach it. */
typedef struct {
    wn_env *env;
    const wn_log *log;
    const char *folder;
    wn_range span;
} wn_segment_site;

/* Returns the page that the entry went into. */
const wn_indexed_page *wn_page_index_add(wn_page_index *index, wn_record_kind kind, uint64_t stream_id,
                                         const wn_stored_entry *entry, wn_log_place place);

/* Parses a record that is not the caller's own, and adds it. */
wn_status wn_page_index_add_record(wn_page_index *index, const wn_log_record *record, uint64_t *stream_id,
                                   wn_stored_entry *entry, wn_error *error);

wn_status wn_page_index_build(wn_page_index *index, const wn_segment_site *site, wn_error *error);
void wn_page_index_free(wn_page_index *index); /* Leaves it empty. */

/* Sets `slots_at` and `slots_len` in every row, even if it fails, and changes nothing else. */
wn_status wn_page_index_write(const wn_page_index *index, const wn_segment_site *site, wn_error *error);

/* Finds the first byte at which the file is not what writing the index would make it, or WN_NO_OFFSET. */
wn_status wn_page_index_compare(const wn_page_index *index, const wn_segment_site *site, uint64_t *differs_at,
                                wn_error *error);

/* Where the file says that its segment ends. Nothing is checked. */
wn_status wn_page_index_read_end(const wn_segment_site *site, uint64_t *end, wn_error *error);

/* Shows the rows in order, or none if the file is not sound. */
wn_status wn_page_index_read_rows(const wn_segment_site *site,
                                  void (*each)(void *context, const wn_page_row *), void *context,
                                  wn_error *error);

/* Kept open from one page to the next. Zeroed, it is closed. */
typedef struct {
    wn_file *file;
    uint64_t size;
    wn_buffer
        window; /* What was last read. Small pages of neighbouring streams have their slots side by side. */
    uint64_t window_at;
} wn_index_file;

void wn_index_file_close(const wn_segment_site *site, wn_index_file *index);

/* Fills `row->entries` slots. */
wn_status wn_page_index_read_slots(const wn_segment_site *site, wn_index_file *index, const wn_page_row *row,
                                   wn_log_place *slots, wn_error *error);

#endif

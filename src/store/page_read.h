/* page_read.h: reads the live entries of one page. It works from a snapshot that the loop takes, so the page
 * and its stream may go meanwhile; only the segment must stay. */
#ifndef WN_STORE_PAGE_READ_H
#define WN_STORE_PAGE_READ_H

#include "store/index.h"

typedef struct {
    wn_stored_entry *entries; /* In order. They point into `data`, which follows them. */
    size_t count;
    uint8_t *data;
    size_t memory;
} wn_page_content;

typedef struct {
    wn_segment_site site;
    wn_page_row row;
    wn_log_place *slots; /* `row.entries` of them, or NULL if they are in the index file. */
    wn_set wanted;

    wn_page_content content;
    bool rebuilt_index;
    wn_error error; /* Why it failed, if its status says so; or else why the index was rebuilt. */
} wn_page_read;

/* From a job's `work`. The pages lie in one segment, and each succeeds or fails by itself. */
void wn_page_reads_run(wn_page_read *reads, size_t count);

void wn_page_read_clear(wn_page_read *read);
void wn_page_content_clear(wn_page_content *content);

#endif

/* browse.c: searches a window at a time, so that it can go backwards too. Windows grow, since a page is often
 * full after the first, and only a long one is worth columns. */
#include "broker/browse.h"

#include "broker/search.h"

enum { FIRST_WINDOW = 64, WIDEST_WINDOW = 64 * WN_COLUMN_ROWS };

struct wn_browse {
    wn_search search;
    bool goes_backwards, is_searching;
    wn_browse_place place;
    wn_range window; /* Empty between windows. */
    uint64_t width;
    wn_set found; /* In the window, and yet to be passed. */
};

static void begin_partition(wn_browse *browse, uint32_t partition)
{
    browse->place = (wn_browse_place){partition, browse->goes_backwards ? WN_NO_OFFSET : 0};
    browse->width = FIRST_WINDOW;
}

wn_status wn_browse_open(const wn_browse_request *request, wn_browse **opened, wn_error *error)
{
    wn_browse *browse = wn_calloc(1, sizeof *browse);
    browse->goes_backwards = request->goes_backwards;
    begin_partition(browse, 0);
    if (request->start)
        browse->place = *request->start;
    wn_status status = wn_search_open(&browse->search, &request->subject, request->scope,
                                      (wn_selector *[WN_SEARCH_SELECTORS]){request->selector}, error);
    if (status == WN_OK)
        *opened = browse;
    else
        wn_browse_close(browse);
    return status;
}

void wn_browse_close(wn_browse *browse)
{
    if (!browse)
        return;
    wn_search_close(&browse->search);
    wn_set_clear(&browse->found);
    free(browse);
}

/* The next message in scope in the partition that the search is aimed at, or WN_NO_OFFSET. */
static uint64_t next_in_scope(const wn_browse *browse)
{
    const wn_search *search = &browse->search;
    uint64_t next = browse->goes_backwards
                        ? wn_set_previous(wn_search_scope(search), WN_MIN(browse->place.edge, search->end))
                        : wn_set_next(wn_search_scope(search), browse->place.edge);
    return next < search->end ? next : WN_NO_OFFSET;
}

/* Windows lie on multiples of their width, and so on whole blocks once they are wide. */
static wn_status begin_window(wn_browse *browse, wn_waiter *waiter)
{
    wn_search *search = &browse->search;
    if (browse->place.partition >= search->partitions)
        return WN_NOT_FOUND;
    wn_search_aim(search, browse->place.partition, WN_EVERY_OFFSET);
    if (wn_search_must_wait(search, waiter))
        return WN_AGAIN;
    uint64_t next = next_in_scope(browse);
    if (next == WN_NO_OFFSET) {
        begin_partition(browse, browse->place.partition + 1);
        return WN_OK;
    }
    uint64_t start = next - next % browse->width;
    browse->window =
        browse->goes_backwards ? (wn_range){start, next + 1} : (wn_range){next, start + browse->width};
    browse->width = WN_MIN(2 * browse->width, WIDEST_WINDOW);
    browse->is_searching = true;
    search->left = wn_range_overlap(search->left, browse->window);
    browse->window = search->left;
    return WN_OK;
}

static wn_status search_window(wn_browse *browse, wn_waiter *waiter)
{
    wn_run run;
    wn_status status;
    while ((status = wn_search_next(&browse->search, waiter, &run)) == WN_OK)
        if (run.matches & 1)
            wn_set_add_within(&browse->found, wn_search_scope(&browse->search), run.offsets);
    browse->is_searching = status == WN_AGAIN;
    return browse->is_searching ? WN_AGAIN : WN_OK;
}

static uint64_t first_found(const wn_browse *browse)
{
    return browse->goes_backwards ? wn_set_previous(&browse->found, WN_NO_OFFSET)
                                  : wn_set_next(&browse->found, 0);
}

wn_status wn_browse_peek(wn_browse *browse, wn_waiter *waiter, wn_message_id *id)
{
    wn_status status = WN_OK;
    while (status == WN_OK) {
        if (browse->search.subject.shard->budget <= 0)
            return WN_AGAIN;
        if (browse->is_searching) {
            status = search_window(browse, waiter);
        } else if (!wn_set_is_empty(&browse->found) && browse->search.topic) {
            *id = (wn_message_id){browse->search.topic->id, first_found(browse)};
            return WN_OK;
        } else if (browse->window.from < browse->window.to) {
            browse->place.edge = browse->goes_backwards ? browse->window.from : browse->window.to;
            browse->window = (wn_range){0};
            wn_set_clear(&browse->found);
        } else {
            status = begin_window(browse, waiter);
        }
    }
    return status;
}

void wn_browse_pass(wn_browse *browse)
{
    uint64_t offset = first_found(browse);
    wn_set_remove(&browse->found, wn_range_of(offset));
    browse->place.edge = browse->goes_backwards ? offset : offset + 1;
}

bool wn_browse_tell(wn_browse *browse, wn_browse_place *place)
{
    *place = browse->place;
    bool is_in_window = browse->window.from < browse->window.to;
    return !is_in_window || place->partition + 1 < browse->search.partitions ||
           next_in_scope(browse) != WN_NO_OFFSET;
}

#include "broker/retention.h"

#include "broker/catalog.h"
#include "broker/columns.h"
#include "broker/compaction.h"
#include "broker/footprint.h"
#include "broker/publish.h"
#include "broker/records.h"

enum { COMPACTION_RETRY_MS = 60000 };
enum { SWEEP_EVERY_MS = 1000, SWEEP_BUDGET = 8192, SWEEP_SHARE_OF_TIME = 20 };
enum { COST_OF_A_TOPIC = 8, COST_OF_A_SUBSCRIPTION = 4 };

static uint64_t comfortable_free_space(const wn_shard *shard)
{
    return shard->settings->limits_disk_free + shard->settings->limits_disk_free / 4;
}

bool wn_disk_is_short(const wn_shard *shard)
{
    return wn_store_free_space(shard->store) < comfortable_free_space(shard);
}

static uint64_t after(uint64_t time_ms, uint64_t wait_ms)
{
    return wait_ms > WN_NEVER - time_ms ? WN_NEVER : time_ms + wait_ms;
}

/* A batch stays whole while any of it is needed. */
static void keep_whole_entries(const wn_topic *topic, wn_set *offsets)
{
    wn_set whole = {0};
    wn_range window = WN_EVERY_OFFSET;
    for (wn_range run; run = wn_set_next_range(offsets, window), run.from < run.to;) {
        wn_range first = wn_stream_entry_at(topic->stream, run.from);
        wn_range last = run.to <= first.to ? first : wn_stream_entry_at(topic->stream, run.to - 1);
        wn_set_add(&whole, (wn_range){first.from == run.from ? run.from : first.to,
                                      last.to == run.to ? run.to : last.from});
        window.from = last.to;
    }
    wn_set_clear(offsets);
    *offsets = whole;
}

/* Fills `spare` with the entries that no subscription needs. */
static void find_spare(const wn_topic *topic, bool readers_count, wn_set *spare)
{
    wn_set_clear(spare);
    wn_set_add_all(spare, wn_stream_offsets(topic->stream));
    for (const wn_subscription *each = topic->subscriptions; each && !wn_set_is_empty(spare);
         each = each->hh.next)
        if (readers_count || !each->is_reader)
            wn_set_remove_all(spare, &each->pending);
    if (topic->has_batches)
        keep_whole_entries(topic, spare);
}

static uint64_t bytes_in_page(const wn_page_summary *page, const wn_set *offsets)
{
    uint64_t count = wn_set_count_within(offsets, page->offsets);
    return count >= page->messages ? page->bytes : page->bytes * count / page->messages;
}

static uint64_t bytes_of(const wn_topic *topic, const wn_set *offsets)
{
    uint64_t bytes = 0;
    for (size_t i = 0, count = wn_set_is_empty(offsets) ? 0 : wn_stream_page_count(topic->stream); i < count;
         i++) {
        wn_page_summary page = wn_stream_page(topic->stream, i);
        bytes += bytes_in_page(&page, offsets);
    }
    return bytes;
}

static void count_spare(wn_topic *topic)
{
    topic->shard->spare_bytes -= topic->spare_bytes;
    topic->spare_bytes = bytes_of(topic, &topic->spare);
    topic->shard->spare_bytes += topic->spare_bytes;
}

static void drop_spare_below(wn_topic *topic, uint64_t end)
{
    wn_set dropped = {0};
    wn_set_add_all(&dropped, &topic->spare);
    wn_set_remove(&dropped, (wn_range){end, WN_NO_OFFSET});
    if (!wn_set_is_empty(&dropped)) {
        wn_set_write(&dropped, wn_topic_record_begin(topic, WN_RECORD_DROP));
        wn_topic_record_commit(topic);
    }
    wn_set_clear(&dropped);
}

uint64_t wn_measure_backlog(wn_topic *topic)
{
    wn_record_acks(topic->shard);
    if (!topic->is_backlog_exact) {
        /* It has no pages to measure by, and keeps nothing spare. */
        if (topic->is_temporary) {
            find_spare(topic, true, &topic->spare);
            drop_spare_below(topic, topic->visible_end);
        }
        wn_set spare = {0};
        find_spare(topic, false, &spare);
        uint64_t stored = wn_stream_bytes(topic->stream);
        uint64_t unneeded = bytes_of(topic, &spare);
        topic->backlog_bound = stored - WN_MIN(unneeded, stored);
        topic->is_backlog_exact = true;
        wn_set_clear(&spare);
    }
    return topic->backlog_bound;
}

/* The end of the pages that hold nothing younger than `age_ms`. It reads nothing. */
static uint64_t end_of_pages_older_than(const wn_topic *topic, uint64_t age_ms, uint64_t wall_ms)
{
    uint64_t end = 0;
    for (size_t i = 0, count = wn_stream_page_count(topic->stream); i < count; i++) {
        wn_page_summary page = wn_stream_page(topic->stream, i);
        if (after(page.newest_ms, age_ms) > wall_ms)
            break;
        end = page.offsets.to;
    }
    return WN_MIN(end, topic->visible_end);
}

static uint64_t first_expirable(const wn_topic *topic)
{
    uint64_t first = WN_NO_OFFSET;
    for (const wn_subscription *each = topic->subscriptions; each; each = each->hh.next) {
        uint64_t its_first = wn_heeds_expiry(each) ? wn_set_next(&each->pending, 0) : WN_NO_OFFSET;
        first = WN_MIN(first, its_first);
    }
    return first;
}

static void go_on_expiring(wn_waiter *waiter);

/* Returns when to look again. */
static uint64_t expire(wn_topic *topic, uint64_t wall_ms)
{
    uint64_t ttl = topic->settings.ttl;
    uint64_t first = first_expirable(topic);
    wn_stored_entry oldest;
    if (first == WN_NO_OFFSET)
        return WN_NEVER;
    topic->expiring.wake = go_on_expiring;
    if (wn_stream_read(topic->stream, first, &topic->expiring, &oldest) == WN_OK &&
        after(oldest.stored_ms, ttl) > wall_ms)
        return after(oldest.stored_ms, ttl);
    uint64_t end = 0;
    if (ttl > wall_ms || wn_stream_find_time(topic->stream, WN_STORED_TIME, wall_ms - ttl + 1,
                                             &topic->expiring, &end) != WN_OK)
        end = end_of_pages_older_than(topic, ttl, wall_ms);
    end = WN_MIN(end, topic->visible_end);
    if (first < end) {
        wn_write_varint(wn_topic_record_begin(topic, WN_RECORD_EXPIRE), end);
        wn_topic_record_commit(topic);
    }
    return wall_ms;
}

/* Has sends refused while the backlog is older than its quota. Returns when to look again. */
static uint64_t check_backlog_age(wn_topic *topic, uint64_t wall_ms)
{
    uint64_t age_ms = wn_policy_of(topic, WN_POLICY_BACKLOG_AGE, WN_UNLIMITED);
    if (age_ms == WN_UNLIMITED)
        return WN_NEVER;
    uint64_t first = first_expirable(topic);
    wn_stored_entry oldest = {.stored_ms = WN_NEVER};
    topic->expiring.wake = go_on_expiring;
    if (first != WN_NO_OFFSET && wn_stream_read(topic->stream, first, &topic->expiring, &oldest) != WN_OK)
        return wall_ms;
    uint64_t due_ms = after(oldest.stored_ms, age_ms);
    topic->is_backlog_too_old = due_ms <= wall_ms;
    wn_update_gate(topic);
    return topic->is_backlog_too_old ? WN_NEVER : due_ms;
}

/* At once, since a busy cache would not keep the page until the next sweep. */
static void go_on_expiring(wn_waiter *waiter)
{
    wn_topic *topic = WN_CONTAINER(waiter, wn_topic, expiring);
    wn_shard *shard = topic->shard;
    if (shard->is_stopping)
        return;
    wn_record_acks(shard);
    uint64_t wall_ms = shard->env->wall_ms(shard->env);
    if (topic->settings.ttl != WN_UNLIMITED)
        expire(topic, wall_ms);
    check_backlog_age(topic, wall_ms);
}

/* Drops the oldest spare pages until at most `size` bytes are spare. Returns when the oldest one left was
 * stored. */
static uint64_t fit_spare(wn_topic *topic, uint64_t size)
{
    uint64_t left = bytes_of(topic, &topic->spare);
    uint64_t end = 0;
    uint64_t oldest_ms = WN_NEVER;
    for (size_t i = 0, count = left > 0 ? wn_stream_page_count(topic->stream) : 0;
         i < count && oldest_ms == WN_NEVER; i++) {
        wn_page_summary page = wn_stream_page(topic->stream, i);
        if (left > size) {
            left -= bytes_in_page(&page, &topic->spare);
            end = page.offsets.to;
        } else if (wn_set_has_any(&topic->spare, page.offsets)) {
            oldest_ms = page.newest_ms;
        }
    }
    drop_spare_below(topic, end);
    return oldest_ms;
}

/* When the first page with a message from `offset` on is past retention.time. */
static uint64_t retention_end_from(const wn_topic *topic, uint64_t offset)
{
    for (size_t i = 0, count = wn_stream_page_count(topic->stream); i < count; i++) {
        wn_page_summary page = wn_stream_page(topic->stream, i);
        if (page.offsets.to > offset)
            return after(page.newest_ms, topic->settings.retention_time);
    }
    return WN_NEVER;
}

/* What came since a compaction is kept for the next, so that starts when retention would drop any of it. To
 * pay for reading the latest messages again, there must be half as many new ones. Returns when to look again.
 */
static uint64_t compact_if_due(wn_topic *topic, uint64_t wall_ms)
{
    const wn_compaction *last = topic->compaction;
    wn_set since = {.range = {wn_compaction_horizon(topic), WN_NO_OFFSET}};
    uint64_t count = wn_set_count_within(wn_stream_offsets(topic->stream), since.range);
    if (count == 0 || (last && last->running))
        return WN_NEVER;
    if (last && last->failed_ms > 0 && after(last->failed_ms, COMPACTION_RETRY_MS) > wall_ms)
        return after(last->failed_ms, COMPACTION_RETRY_MS);
    uint64_t bytes = bytes_of(topic, &since);
    uint64_t due_ms = WN_NEVER;
    if (!last || 2 * count >= wn_set_count(&last->latest))
        due_ms = bytes > topic->settings.retention_size || wn_disk_is_short(topic->shard)
                     ? wall_ms
                     : retention_end_from(topic, since.range.from);
    if (due_ms > wall_ms && bytes <= wn_policy_of(topic, WN_POLICY_COMPACTION_THRESHOLD, WN_UNLIMITED))
        return due_ms;
    wn_compaction_start(topic);
    return WN_NEVER;
}

static void keep_for_compaction(wn_topic *topic, uint64_t wall_ms)
{
    wn_set_remove(&topic->spare, (wn_range){wn_compaction_horizon(topic), WN_NO_OFFSET});
    if (topic->compaction)
        wn_set_remove_all(&topic->spare, &topic->compaction->latest);
    if (topic->has_batches)
        keep_whole_entries(topic, &topic->spare);
    uint64_t due_ms = compact_if_due(topic, wall_ms);
    topic->expiry_ms = WN_MIN(topic->expiry_ms, due_ms);
}

static void begin_census(wn_topic *topic, uint64_t wall_ms)
{
    topic->expiry_ms = WN_NEVER;
    if (topic->stream && topic->settings.ttl != WN_UNLIMITED)
        topic->expiry_ms = expire(topic, wall_ms);
    wn_link_remove(&topic->untidy);
    wn_census *census = &topic->shard->census;
    *census = (wn_census){.topic = topic, .next = topic->subscriptions};
    if (topic->stream)
        wn_set_add_all(&census->spare, wn_stream_offsets(topic->stream));
}

/* False if the budget ran out first. A backlog gains older messages only when it is new, and so comes last,
 * or by a seek, which tells the census. */
static bool take_census(wn_shard *shard)
{
    wn_census *census = &shard->census;
    bool readers_count = !wn_disk_is_short(shard);
    for (; census->next && shard->budget > 0; census->next = census->next->hh.next) {
        if (readers_count || !census->next->is_reader)
            wn_set_remove_all(&census->spare, &census->next->pending);
        census->state_bytes += wn_measure_subscription(census->next);
        shard->budget -= COST_OF_A_SUBSCRIPTION;
    }
    return !census->next;
}

/* After its census. */
static void sweep_topic(wn_topic *topic, uint64_t wall_ms)
{
    wn_shard *shard = topic->shard;
    bool has_changed_meanwhile = wn_link_is_listed(&topic->untidy);
    wn_set_clear(&topic->spare);
    topic->spare = shard->census.spare;
    shard->census.spare = (wn_set){0};
    shard->census.topic = NULL;
    if (topic->stream) {
        wn_set_keep_only(&topic->spare, wn_stream_offsets(topic->stream));
        if (topic->has_batches)
            keep_whole_entries(topic, &topic->spare);
        uint64_t too_old_ms = check_backlog_age(topic, wall_ms);
        topic->expiry_ms = WN_MIN(topic->expiry_ms, too_old_ms);
        if (topic->is_terminated)
            wn_announce_end(topic);
        if (wn_is_compacted(topic))
            keep_for_compaction(topic, wall_ms);
        if (wn_set_next(&topic->spare, topic->visible_end) != WN_NO_OFFSET) {
            wn_set_remove(&topic->spare, (wn_range){topic->visible_end, WN_NO_OFFSET});
            topic->expiry_ms = wall_ms;
        }
        if (topic->is_temporary)
            drop_spare_below(topic, WN_NO_OFFSET);
        else if (!wn_set_is_empty(&topic->spare))
            drop_spare_below(topic, end_of_pages_older_than(topic, topic->settings.retention_time, wall_ms));
        uint64_t oldest_ms = fit_spare(topic, topic->settings.retention_size);
        topic->expiry_ms = WN_MIN(topic->expiry_ms, after(oldest_ms, topic->settings.retention_time));
        count_spare(topic);
        wn_columns_sweep(topic);
        shard->budget -= (int64_t)wn_stream_page_count(topic->stream);
    }
    shard->next_expiry_ms = WN_MIN(shard->next_expiry_ms, topic->expiry_ms);
    wn_measure_state(topic, shard->census.state_bytes);
    if (!has_changed_meanwhile)
        wn_link_remove(&topic->untidy);
    shard->budget -= COST_OF_A_TOPIC;
}

typedef struct {
    uint64_t stored_ms, end, bytes;
    wn_topic *topic;
} spare_page;

static int compare_age(const void *left, const void *right)
{
    const spare_page *a = left;
    const spare_page *b = right;
    if (a->stored_ms != b->stored_ms)
        return a->stored_ms < b->stored_ms ? -1 : 1;
    if (a->topic != b->topic)
        return a->topic->id < b->topic->id ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

/* A topic with a retention.size of its own is not counted in the broker's. */
static bool shares_retention(const wn_topic *topic)
{
    return topic->settings.retention_size == topic->shard->settings->topic.retention_size &&
           !(topic->space && topic->space->policies.is_set[WN_POLICY_RETENTION_SIZE]);
}

static spare_page *list_spare_pages(wn_shard *shard, bool of_every_topic, size_t *count, uint64_t *bytes)
{
    spare_page *pages = NULL;
    size_t capacity = 0;
    for (wn_topic *topic = shard->topics; topic; topic = topic->hh.next) {
        if (wn_set_is_empty(&topic->spare) || !(of_every_topic || shares_retention(topic)))
            continue;
        for (size_t i = 0, pages_held = wn_stream_page_count(topic->stream); i < pages_held; i++) {
            wn_page_summary page = wn_stream_page(topic->stream, i);
            uint64_t spare = bytes_in_page(&page, &topic->spare);
            if (spare == 0)
                continue;
            pages = wn_grow(pages, &capacity, *count + 1, sizeof *pages);
            pages[(*count)++] = (spare_page){page.newest_ms, page.offsets.to, spare, topic};
            *bytes += spare;
        }
    }
    return pages;
}

/* Drops the oldest spare pages of all, until they fit retention.size and the disk has room. */
static void fit_all_spare(wn_shard *shard)
{
    bool is_short = wn_disk_is_short(shard);
    uint64_t size = shard->settings->topic.retention_size;
    if (shard->spare_bytes == 0 || (!is_short && shard->spare_bytes <= size))
        return;
    size_t count = 0;
    uint64_t bytes = 0;
    spare_page *pages = list_spare_pages(shard, is_short, &count, &bytes);
    uint64_t excess = bytes > size ? bytes - size : 0;
    /* Space comes back a segment at a time. */
    if (is_short)
        excess = comfortable_free_space(shard) - wn_store_free_space(shard->store) +
                 shard->settings->data_segment_size;
    if (count > 0)
        qsort(pages, count, sizeof *pages, compare_age);
    size_t doomed = 0;
    for (uint64_t freed = 0; doomed < count && freed < excess; doomed++)
        freed += pages[doomed].bytes;
    /* Newest first, so that one record covers all of a topic's. */
    while (doomed-- > 0) {
        wn_topic *topic = pages[doomed].topic;
        if (wn_set_next(&topic->spare, 0) < pages[doomed].end) {
            drop_spare_below(topic, pages[doomed].end);
            count_spare(topic);
        }
    }
    free(pages);
}

static void begin_sweep(wn_shard *shard, uint64_t wall_ms)
{
    bool is_short = wn_disk_is_short(shard);
    if (wall_ms >= shard->next_expiry_ms || is_short) {
        shard->next_expiry_ms = WN_NEVER;
        for (wn_topic *topic = shard->topics; topic; topic = topic->hh.next) {
            if (topic->expiry_ms <= wall_ms || (is_short && topic->subscriber_count > 0))
                wn_mark_untidy(topic);
            else
                shard->next_expiry_ms = WN_MIN(shard->next_expiry_ms, topic->expiry_ms);
        }
    }
    wn_list_move(&shard->sweeping, &shard->untidy);
    shard->sweep_spent_ms = 0;
    shard->index_bytes = wn_store_get_stats(shard->store).index_bytes;
}

static bool is_sweeping(const wn_shard *shard)
{
    return shard->census.topic || !wn_list_is_empty(&shard->sweeping);
}

uint64_t wn_retention_tend(wn_shard *shard, uint64_t now_ms)
{
    if (now_ms < shard->next_sweep_ms)
        return shard->next_sweep_ms;
    uint64_t wall_ms = shard->env->wall_ms(shard->env);
    wn_record_acks(shard);
    if (!is_sweeping(shard))
        begin_sweep(shard, wall_ms);
    for (shard->budget = SWEEP_BUDGET; shard->budget > 0 && is_sweeping(shard);) {
        if (!shard->census.topic)
            begin_census(WN_CONTAINER(shard->sweeping.next, wn_topic, untidy), wall_ms);
        if (take_census(shard))
            sweep_topic(shard->census.topic, wall_ms);
    }
    bool is_done = !is_sweeping(shard);
    if (is_done)
        fit_all_spare(shard);
    shard->sweep_spent_ms += shard->env->monotonic_ms(shard->env) - now_ms;
    if (is_done)
        shard->next_sweep_ms = now_ms + WN_MAX(SWEEP_EVERY_MS, shard->sweep_spent_ms * SWEEP_SHARE_OF_TIME);
    return shard->next_sweep_ms;
}

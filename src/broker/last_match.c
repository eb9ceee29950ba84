/* last_match.c: finds the last stored message that a consumer selects, so that a reader knows when it has
 * read everything. The search runs backwards in slices, and remembers what it has ruled out. */
#include "broker/compaction.h"
#include "broker/flight.h"
#include "broker/records.h"
#include "broker/work.h"

enum { SEARCH_BUDGET = 8192 };

static bool is_for(const wn_subscriber *subscriber, wn_cursor *entry, uint64_t offset)
{
    return !wn_has_skipped(subscriber, offset) && wn_subscriber_selects(subscriber, entry, offset);
}

/* Looks below `*end`, and lowers that past what it rules out. */
static uint64_t last_match_in(const wn_subscriber *subscriber, wn_cursor *entry, uint64_t *end)
{
    int64_t least_budget = wn_cursor_least_budget(entry);
    for (*end = WN_MIN(*end, entry->offsets.to); *end > entry->offsets.from;) {
        if (is_for(subscriber, entry, *end - 1))
            return *end - 1;
        *end = wn_cursor_open(entry) ? *end - 1 : entry->offsets.from;
        if (entry->topic->shard->budget <= least_budget)
            break;
    }
    return WN_NO_OFFSET;
}

/* Covers what was stored when the search began. False if it must be called again. */
static bool search(wn_subscriber *subscriber, wn_waiter *waiter)
{
    wn_topic *topic = subscriber->subscription->topic;
    const wn_set *stored = wn_stream_offsets(topic->stream);
    wn_last_search *last = &wn_extras_of(subscriber)->last;
    wn_range *left = &last->left;
    if (last->found != WN_NO_OFFSET && !wn_set_has(stored, last->found))
        wn_subscriber_forget_searches(subscriber);
    if (last->searching_to == last->known_to) {
        last->searching_to = topic->visible_end;
        *left = (wn_range){last->known_to, topic->visible_end};
    }
    topic->shard->budget = SEARCH_BUDGET;
    for (uint64_t offset;
         (offset = wn_set_previous(stored, left->to)) != WN_NO_OFFSET && offset >= left->from;) {
        if (topic->shard->budget <= 0) {
            wn_list_append(&topic->shard->tasks, &waiter->link);
            return false;
        }
        wn_cursor entry;
        if (!wn_cursor_load(&entry, topic, offset, waiter))
            return false;
        uint64_t match = last_match_in(subscriber, &entry, &left->to);
        if (match != WN_NO_OFFSET) {
            last->found = match;
            break;
        }
    }
    last->known_to = last->searching_to;
    return true;
}

static bool arrives_in_batch(const wn_subscriber *subscriber, wn_cursor *entry)
{
    if (entry->envelope.count == 1)
        return entry->envelope.is_batch;
    if (wn_must_send_masked(subscriber->subscription, entry->offsets))
        return true;
    bool is_whole = wn_may_send_whole(subscriber, entry->offsets);
    for (uint64_t offset = entry->offsets.from; is_whole && offset < entry->offsets.to; offset++)
        is_whole = is_for(subscriber, entry, offset);
    return is_whole || !wn_cursor_open(entry);
}

wn_status wn_subscriber_last_match(wn_subscriber *subscriber, wn_waiter *waiter, wn_last_match *last)
{
    wn_subscription *subscription = subscriber->subscription;
    wn_topic *topic = subscription->topic;
    *last = (wn_last_match){.offset = WN_NO_OFFSET, .unacked_from = WN_NO_OFFSET};
    if (!topic->stream)
        return WN_OK;
    wn_record_acks(topic->shard);
    if (!search(subscriber, waiter))
        return WN_AGAIN;
    if (subscriber->extras->last.found == WN_NO_OFFSET)
        return WN_OK;
    wn_cursor entry;
    if (!wn_cursor_load(&entry, topic, subscriber->extras->last.found, waiter))
        return WN_AGAIN;
    last->offset = subscriber->extras->last.found;
    last->entry = entry.offsets;
    last->is_in_batch = arrives_in_batch(subscriber, &entry);
    uint64_t first_unacked = wn_set_next(&subscription->pending, 0);
    if (first_unacked <= last->offset)
        last->unacked_from = wn_stream_entry_at(topic->stream, first_unacked).from;
    return WN_OK;
}

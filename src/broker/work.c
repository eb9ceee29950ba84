#include "broker/work.h"

#include "broker/delivery.h"
#include "broker/keys.h"
#include "broker/outcomes.h"
#include "broker/rates.h"
#include "broker/records.h"
#include "broker/routing.h"
#include "broker/scan.h"

/* What a slice of a sift has found. */
typedef struct {
    wn_set misses, unreadable;
    wn_buffer traits; /* Of Pulsar messages, which were not looked into unless their topic had a queue. */
} findings;

static void note_traits(wn_cursor *entry, uint64_t offset, wn_buffer *out)
{
    wn_traits traits = wn_cursor_traits(entry, offset);
    if (traits.priority == WN_DEFAULT_PRIORITY && traits.expires_ms == 0)
        return;
    wn_write_varint(out, offset);
    wn_write_varint(out, traits.priority);
    wn_write_varint(out, traits.expires_ms);
}

/* Returns the offset that it reached. */
static uint64_t sift_entry(wn_subscription *subscription, wn_cursor *entry, uint64_t from, findings *found)
{
    if (wn_is_hidden(entry->label, subscription)) {
        wn_set_add(&found->misses, entry->offsets);
        return entry->offsets.to;
    }
    if (!wn_cursor_open(entry)) {
        wn_set_add_within(&found->unreadable, &subscription->pending, entry->offsets);
        return entry->offsets.to;
    }
    int64_t least_budget = wn_cursor_least_budget(entry);
    WN_SET_EACH_RANGE (run, &subscription->pending, ((wn_range){from, entry->offsets.to})) {
        for (uint64_t offset = run.from; offset < run.to; offset++) {
            if (entry->topic->shard->budget <= least_budget)
                return offset;
            subscription->examined++;
            if (wn_is_queue(subscription) && entry->envelope.encoding == WN_PULSAR)
                note_traits(entry, offset, &found->traits);
            if (!wn_cursor_passes_both(entry, offset, subscription->sift->selectors)) {
                wn_set_add(&found->misses, wn_range_of(offset));
                subscription->type_misses += entry->is_type_miss;
            }
        }
    }
    return entry->offsets.to;
}

/* Takes the sift past one entry or one run. False if it must wait. Columns know nothing of whom an entry is
 * hidden from, nor of what a queue must note about it. */
static bool sift_further(wn_subscription *subscription, uint64_t *reached, findings *found)
{
    uint64_t from = *reached;
    wn_sift *sift = subscription->sift;
    wn_scan_request request = {subscription->topic,
                               &subscription->reading,
                               {sift->selectors[0], sift->selectors[1]},
                               {&subscription->pending},
                               sift->offsets.to,
                               &sift->place,
                               &sift->scan};
    wn_scan_step step = {.finding = WN_SCAN_UNJUDGED};
    if (!wn_is_queue(subscription))
        step = wn_scan_from(&request, from);
    if (step.finding == WN_SCAN_WAITS)
        return false;
    if (step.finding == WN_SCAN_UNJUDGED ||
        (step.finding == WN_SCAN_MATCHES && (subscription->standing || subscription->no_local))) {
        wn_cursor entry;
        if (!wn_cursor_load(&entry, subscription->topic, from, &subscription->reading))
            return false;
        step.offsets.to = sift_entry(subscription, &entry, from, found);
    } else if (step.finding != WN_SCAN_MATCHES) {
        wn_set_add(&found->misses, step.offsets);
    }
    if (step.finding == WN_SCAN_TYPE_MISSES)
        subscription->type_misses += wn_set_count_within(&subscription->pending, step.offsets);
    *reached = step.offsets.to;
    return true;
}

/* Applies subscription-level selectors to messages that were stored before the subscription took them on. */
static void sift(wn_subscription *subscription)
{
    wn_shard *shard = subscription->topic->shard;
    wn_range left = subscription->sift->offsets;
    findings found = {0};
    do
        left.from = WN_MIN(wn_set_next(&subscription->pending, left.from), left.to);
    while (left.from < left.to && shard->budget > 0 && sift_further(subscription, &left.from, &found));
    if (found.traits.len > 0) {
        wn_write_bytes(wn_topic_record_begin(subscription->topic, WN_RECORD_TRAITS),
                       wn_buffer_bytes(&found.traits));
        wn_topic_record_commit(subscription->topic);
    }
    if (left.from > subscription->sift->offsets.from) {
        wn_buffer *record = wn_record_begin(shard, WN_RECORD_SIFTED);
        wn_set_keep_only(&found.unreadable, &subscription->pending);
        wn_write_varint(record, subscription->id);
        wn_write_varint(record, left.from);
        wn_set_write(&found.misses, record);
        wn_set_write(&found.unreadable, record);
        wn_record_commit(shard, subscription->is_durable);
    }
    wn_set_clear(&found.misses);
    wn_set_clear(&found.unreadable);
    wn_buffer_free(&found.traits);
}

static void (*const stages[])(wn_routing *) = {wn_elect, wn_check_doubtful_acks, wn_route_arrivals,
                                               wn_route_for_new_lanes, wn_deliver};

/* Returns what the stage spent. One that spent it all may have more to do. */
static int64_t end_stage(wn_subscription *subscription)
{
    wn_shard *shard = subscription->topic->shard;
    int64_t spent = WN_STAGE_BUDGET - shard->budget;
    if (shard->budget <= 0)
        wn_schedule(subscription);
    shard->budget = WN_STAGE_BUDGET;
    return spent;
}

/* Takes what it spent from the turn's budget. */
static void run_slice(wn_waiter *task)
{
    wn_subscription *subscription = WN_CONTAINER(task, wn_subscription, task);
    wn_shard *shard = subscription->topic->shard;
    int64_t left_in_turn = shard->budget - 1;
    uint64_t evaluated_before = subscription->topic->evaluated;
    shard->budget = WN_STAGE_BUDGET;
    subscription->later_round = 0;
    if (subscription->sift)
        sift(subscription);
    if (subscription->dying)
        wn_move_dead_letters(subscription);
    left_in_turn -= end_stage(subscription);
    for (size_t i = 0; subscription->routing && i < WN_COUNT(stages); i++) {
        stages[i](subscription->routing);
        left_in_turn -= end_stage(subscription);
    }
    subscription->evaluated += subscription->topic->evaluated - evaluated_before;
    subscription->time_ns += wn_end_task(shard);
    shard->budget = left_in_turn;
    if (subscription->overlay)
        subscription->overlay->is_mid_round =
            (wn_link_is_listed(&task->link) && subscription->later_round != shard->later_round) ||
            wn_link_is_listed(&subscription->reading.link);
}

static void wake_after_reading(wn_waiter *reading)
{
    wn_schedule(WN_CONTAINER(reading, wn_subscription, reading));
}

void wn_work_init(wn_subscription *subscription)
{
    subscription->task.wake = run_slice;
    subscription->reading.wake = wake_after_reading;
}

const wn_subscription *wn_work_subscription_of(const wn_waiter *task)
{
    return task->wake == run_slice ? WN_CONTAINER(task, wn_subscription, task) : NULL;
}

void wn_work_pass_through(wn_subscription *subscription)
{
    wn_routing *routing = subscription->routing;
    subscription->topic->shard->budget = INT64_MAX;
    uint64_t evaluated_before = subscription->topic->evaluated;
    wn_elect(routing);
    wn_route_arrivals(routing);
    wn_deliver(routing);
    subscription->evaluated += subscription->topic->evaluated - evaluated_before;
    if (wn_set_is_empty(&subscription->pending))
        return;
    subscription->dropped += wn_set_count(&subscription->pending);
    wn_set_clear(&subscription->pending);
    wn_set_clear(&subscription->unreadable);
    wn_routing_restart(routing);
}

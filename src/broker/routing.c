#include "broker/routing.h"

#include "broker/keys.h"
#include "broker/scan.h"

enum { LONGEST_RUN = 4096, FEW_SCANS = 16 };

static void offer(wn_routing *routing, wn_lane *lane, wn_range offsets)
{
    wn_set_add(&lane->ready, offsets);
    if (lane->ranks)
        wn_ranks_add(lane->ranks, routing->subscription->topic, offsets);
    wn_lane_wake(routing, lane);
}

static void offer_to_plain_lanes(wn_routing *routing, wn_range offsets)
{
    for (size_t i = 0; i < routing->plain_count; i++)
        offer(routing, routing->plain[i], offsets);
    routing->lanes_overlap |= routing->plain_count > 1;
}

static void want(wn_routing *routing, wn_range offsets)
{
    wn_set_add(&routing->wanted, offsets);
    if (routing->keys)
        wn_keys_offer(routing->keys, offsets);
}

/* What cannot be read goes only to consumers that brought no selector at either level. */
static bool takes_unreadable(const wn_routing *routing, const wn_lane *lane)
{
    return !lane->selector && !routing->subscription->selectors[WN_BROUGHT];
}

static void route_unreadable(wn_routing *routing, wn_range offsets)
{
    wn_set_add(&wn_routing_extras_of(routing)->unreadable, offsets);
    if (routing->plain_count > 0 && takes_unreadable(routing, routing->plain[0])) {
        offer_to_plain_lanes(routing, offsets);
        want(routing, offsets);
    } else {
        wn_set_add(&routing->parked, offsets);
    }
}

/* Backlog from before a change of selector has yet to pass the new one. */
static bool passes_subscription(const wn_subscription *subscription, wn_cursor *entry, uint64_t offset)
{
    return offset >= subscription->trusted_from ||
           wn_cursor_passes_both(entry, offset, subscription->selectors);
}

static void route_message(wn_routing *routing, wn_cursor *entry, uint64_t offset)
{
    wn_subscription *subscription = routing->subscription;
    size_t takers = 0;
    subscription->examined++;
    if (passes_subscription(subscription, entry, offset)) {
        if (routing->index) {
            wn_cursor_view(entry, offset, wn_redeliveries_of(subscription, offset));
            const wn_matches *lanes = wn_cursor_match(entry, routing->index);
            for (size_t i = 0; i < lanes->count; i++)
                offer(routing, lanes->owners[i], wn_range_of(offset));
            takers = lanes->count;
        }
        offer_to_plain_lanes(routing, wn_range_of(offset));
        takers += routing->plain_count;
    }
    routing->lanes_overlap |= takers > 1;
    if (takers > 0)
        want(routing, wn_range_of(offset));
    else
        wn_set_add(&routing->parked, wn_range_of(offset));
}

static bool route_entry(wn_routing *routing, uint64_t offset)
{
    wn_cursor entry;
    if (!wn_cursor_load(&entry, routing->subscription->topic, offset, &routing->subscription->reading))
        return false;
    bool is_readable = wn_cursor_open(&entry);
    int64_t least_budget = wn_cursor_least_budget(&entry);
    WN_SET_EACH_RANGE (run, &routing->subscription->unrouted, entry.offsets) {
        if (!is_readable)
            route_unreadable(routing, run);
        for (uint64_t each = run.from; is_readable && each < run.to; each++) {
            if (entry.topic->shard->budget <= least_budget) {
                wn_set_remove(&routing->subscription->unrouted, (wn_range){entry.offsets.from, each});
                return true;
            }
            route_message(routing, &entry, each);
        }
    }
    wn_set_remove(&routing->subscription->unrouted, entry.offsets);
    return true;
}

/* Shortens `run` to where it is all inside `set` or all outside, and says which. */
static bool cut_at_change(wn_range *run, const wn_set *set)
{
    wn_range inside = wn_set_next_range(set, *run);
    if (inside.from == inside.to)
        return false;
    run->to = inside.from == run->from ? inside.to : inside.from;
    return inside.from == run->from;
}

/* The run of unrouted messages from `from` on. It stops short, but between entries, since finding where a
 * long run ends can cost more than routing what is then cut from it. */
static wn_range run_from(const wn_routing *routing, uint64_t from, uint64_t limit)
{
    const wn_stream *stream = routing->subscription->topic->stream;
    wn_range window = {from, stream ? WN_MIN(from + LONGEST_RUN, limit) : limit};
    wn_range run = wn_set_next_range(&routing->subscription->unrouted, window);
    if (run.to < window.to || run.to == limit)
        return run;
    window.to = wn_stream_entry_at(stream, run.to - 1).to;
    return wn_set_next_range(&routing->subscription->unrouted, (wn_range){from, WN_MIN(window.to, limit)});
}

/* With only plain lanes and nothing in doubt, a run is routed without reading any of it. */
static bool route_from(wn_routing *routing, uint64_t from, uint64_t limit)
{
    wn_subscription *subscription = routing->subscription;
    wn_topic *topic = subscription->topic;
    bool honours_delays = wn_is_shared_type(subscription->type);
    bool is_delayed = honours_delays && wn_set_has(&topic->delayed, from);
    bool is_passed = routing->active && from < routing->active->acked_below;
    if (!is_delayed && !is_passed && (routing->index || from < subscription->trusted_from))
        return route_entry(routing, from);

    wn_range run = run_from(routing, from, is_passed ? WN_MIN(routing->active->acked_below, limit) : limit);
    if (honours_delays && cut_at_change(&run, &topic->delayed)) {
        wn_set_add(&wn_routing_extras_of(routing)->withheld, run);
        wn_list_append(&topic->withholding, &wn_routing_extras_of(routing)->withholding);
    } else if (is_passed) {
        wn_set_add(&routing->parked, run);
    } else if (cut_at_change(&run, &subscription->unreadable)) {
        route_unreadable(routing, run);
    } else {
        offer_to_plain_lanes(routing, run);
        want(routing, run);
    }
    wn_set_remove(&subscription->unrouted, run);
    topic->shard->budget--;
    return true;
}

/* A sift may have stopped inside an entry, none of which is routed yet. */
static uint64_t end_of_sifted(const wn_subscription *subscription)
{
    if (!subscription->sift)
        return WN_NO_OFFSET;
    uint64_t reached = subscription->sift->offsets.from;
    wn_range entry = wn_stream_entry_at(subscription->topic->stream, reached);
    return entry.from < entry.to ? entry.from : reached;
}

/* For a few selectors, a scan of columns each beats reading a backlog once. */
static void leave_backlog_to_scans(wn_routing *routing, uint64_t limit)
{
    const wn_topic *topic = routing->subscription->topic;
    wn_range backlog = {0, limit};
    if (!routing->index || routing->plain_count > 0 || routing->active || routing->lane_count > FEW_SCANS ||
        !topic->stream || topic->is_temporary ||
        wn_set_count_within(&routing->subscription->unrouted, backlog) < wn_fewest_for_columns(topic))
        return;
    wn_set_add_within(&routing->parked, &routing->subscription->unrouted, backlog);
    wn_set_remove_all(&routing->parked, &topic->delayed);
    wn_set_remove_all(&routing->subscription->unrouted, &routing->parked);
    wn_set_add_within(&wn_routing_extras_of(routing)->unreadable, &routing->subscription->unreadable,
                      backlog);
    WN_LIST_EACH (link, &routing->lanes) {
        wn_lane *lane = wn_lane_of(link);
        lane->scan = backlog;
        wn_list_append(&routing->scanning, &lane->scanning);
    }
}

void wn_route_arrivals(wn_routing *routing)
{
    wn_subscription *subscription = routing->subscription;
    wn_topic *topic = subscription->topic;
    /* A queue's sift is what finds the priorities of Pulsar messages, and the last may have the highest. */
    if (subscription->standing == WN_JMS_QUEUE && topic->queue && topic->queue->sift)
        return;
    uint64_t sifted = end_of_sifted(subscription);
    uint64_t limit = WN_MIN(topic->visible_end, sifted);
    routing->lanes_overlap &= !wn_set_is_empty(&routing->wanted);
    if (routing->is_fresh)
        leave_backlog_to_scans(routing, limit);
    routing->is_fresh = false;
    while (topic->shard->budget > 0) {
        uint64_t from = wn_set_next(&subscription->unrouted, 0);
        if (from >= limit || !route_from(routing, from, limit))
            break;
    }
    if (wn_set_next(&subscription->unrouted, topic->visible_end) != WN_NO_OFFSET)
        wn_schedule_when_durable(subscription);
}

static uint64_t next_routed(const wn_routing *routing, uint64_t from)
{
    uint64_t wanted = wn_set_next(&routing->wanted, from);
    uint64_t parked = wn_set_next(&routing->parked, from);
    return WN_MIN(wanted, parked);
}

static bool lane_selects(const wn_routing *routing, const wn_lane *lane, wn_cursor *entry, uint64_t offset)
{
    if (!wn_cursor_open(entry))
        return takes_unreadable(routing, lane);
    if (!passes_subscription(routing->subscription, entry, offset))
        return false;
    wn_cursor_view(entry, offset, wn_redeliveries_of(routing->subscription, offset));
    return wn_cursor_passes(entry, lane->selector);
}

static void offer_routed(wn_routing *routing, wn_lane *lane, wn_range offsets)
{
    WN_SET_EACH_RANGE (run, &routing->wanted, offsets) {
        offer(routing, lane, run);
        routing->lanes_overlap = true;
    }
    WN_SET_EACH_RANGE (run, &routing->parked, offsets) {
        offer(routing, lane, run);
        wn_set_remove(&routing->parked, run);
        want(routing, run);
    }
}

/* Looks at the rest of the entry that holds `from`. False if it must wait for it. */
static bool read_for_lane(wn_routing *routing, wn_lane *lane, uint64_t from)
{
    wn_subscription *subscription = routing->subscription;
    wn_cursor entry;
    if (!wn_cursor_load(&entry, subscription->topic, from, &subscription->reading))
        return false;
    if (!wn_cursor_open(&entry) && lane->selector) {
        wn_set_add(&wn_routing_extras_of(routing)->unreadable, entry.offsets);
        lane->scan.from = entry.offsets.to;
        return true;
    }
    int64_t least_budget = wn_cursor_least_budget(&entry);
    uint64_t offset = from;
    for (; offset < entry.offsets.to && entry.topic->shard->budget > least_budget; offset++) {
        if (!wn_set_has(&routing->parked, offset) && !wn_set_has(&routing->wanted, offset))
            continue;
        subscription->examined++;
        if (lane_selects(routing, lane, &entry, offset))
            offer_routed(routing, lane, wn_range_of(offset));
        else
            subscription->type_misses += entry.is_type_miss;
    }
    lane->scan.from = offset;
    return true;
}

/* Takes the lane's scan past one entry or one run. False if it must wait. */
static bool scan_further(wn_routing *routing, wn_lane *lane)
{
    wn_subscription *subscription = routing->subscription;
    uint64_t from = lane->scan.from = next_routed(routing, lane->scan.from);
    if (from >= lane->scan.to)
        return true;
    wn_scan_request request = {
        subscription->topic, &subscription->reading, {lane->selector}, {&routing->parked, &routing->wanted},
        lane->scan.to,       &lane->place,           &routing->scan};
    wn_scan_step step = wn_scan_from(&request, from);
    if (step.finding == WN_SCAN_UNJUDGED ||
        (step.finding == WN_SCAN_MATCHES && from < subscription->trusted_from))
        return read_for_lane(routing, lane, from);
    if (step.finding == WN_SCAN_MATCHES)
        offer_routed(routing, lane, step.offsets);
    if (step.finding == WN_SCAN_TYPE_MISSES)
        subscription->type_misses += wn_set_count_within(&routing->parked, step.offsets) +
                                     wn_set_count_within(&routing->wanted, step.offsets);
    lane->scan.from = step.offsets.to;
    return step.finding != WN_SCAN_WAITS;
}

void wn_route_for_new_lanes(wn_routing *routing)
{
    const wn_topic *topic = routing->subscription->topic;
    bool has_moved = true;
    /* They take turns by entry, so lanes that joined together share each read; or by job, with columns. */
    while (has_moved && topic->shard->budget > 0 && !wn_list_is_empty(&routing->scanning)) {
        wn_lane *lane = WN_CONTAINER(routing->scanning.next, wn_lane, scanning);
        has_moved = scan_further(routing, lane);
        wn_lane_wake(routing, lane);
        bool is_done = lane->scan.from >= lane->scan.to;
        if (!is_done && (!has_moved || wn_scan_is_ahead(routing->scan, lane->scan.from)))
            continue;
        wn_scan_free(&routing->scan);
        if (is_done)
            wn_link_remove(&lane->scanning);
        else
            wn_list_append(&routing->scanning, &lane->scanning);
    }
}

uint64_t wn_routing_horizon(const wn_routing *routing)
{
    uint64_t horizon = wn_set_next(&routing->subscription->unrouted, 0);
    /* AMQP consumers may have left messages resting or in a transaction, from when the type was Shared. */
    if (routing->subscription->type != WN_SHARED)
        horizon = WN_MIN(horizon, wn_set_next(&routing->subscription->held_back, 0));
    WN_LIST_EACH (link, &routing->scanning)
        horizon = WN_MIN(horizon, wn_lane_horizon(WN_CONTAINER(link, wn_lane, scanning)));
    return horizon;
}

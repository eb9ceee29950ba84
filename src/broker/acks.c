/* acks.c: acknowledgements. They are gathered through a turn and recorded together.
 * Applications can make up ids, so a consumer removes only what its own selectors match. */
#include "broker/flight.h"
#include "broker/records.h"
#include "broker/routing.h"
#include "broker/stats.h"
#include "broker/work.h"

static void ack_held(wn_subscriber *subscriber, wn_range offsets)
{
    wn_land(subscriber, offsets);
    wn_finish(subscriber->subscription, offsets);
}

static void ack_anywhere(wn_subscription *subscription, const wn_set *offsets)
{
    if (wn_set_is_empty(offsets))
        return;
    wn_routing_forget(subscription->routing, offsets);
    WN_SET_EACH_RANGE (run, offsets, WN_EVERY_OFFSET)
        wn_finish(subscription, run);
}

bool wn_subscriber_selects(const wn_subscriber *subscriber, wn_cursor *entry, uint64_t offset)
{
    const wn_subscription *subscription = subscriber->subscription;
    const wn_selector *own = subscriber->lane->selector;
    wn_selector *const selectors[WN_SELECTOR_SLOTS] = {
        [WN_BROUGHT] = subscriber->brought, [WN_ASSIGNED] = subscription->selectors[WN_ASSIGNED]};
    if (!own && !selectors[WN_BROUGHT] && !selectors[WN_ASSIGNED])
        return true;
    if (!wn_cursor_open(entry))
        return !own && !subscriber->brought;
    if (!wn_cursor_passes_both(entry, offset, selectors))
        return false;
    wn_cursor_view(entry, offset, wn_redeliveries_of(subscription, offset));
    return wn_cursor_passes(entry, own);
}

/* For pending messages that the consumer does not hold, as when it acknowledges after reconnecting. */
static void ack_unheld(wn_subscriber *subscriber, wn_range offsets)
{
    wn_subscription *subscription = subscriber->subscription;
    wn_routing *routing = subscription->routing;
    wn_set claimed = {0};
    wn_set_add_within(&claimed, &subscription->pending, offsets);
    wn_set_remove_all(&claimed, &subscription->acked);
    if (!subscriber->lane->selector && !subscriber->brought && !subscription->selectors[WN_ASSIGNED]) {
        ack_anywhere(subscription, &claimed);
    } else {
        /* What is parked does not match its selectors, unless it was parked for having been passed over. */
        if (wn_lane_horizon(subscriber->lane) == WN_NO_OFFSET && !subscriber->has_passed_over &&
            (wn_is_shared_type(subscription->type) || routing->active == subscriber))
            wn_set_remove_all(&claimed, &routing->parked);
        if (!wn_set_is_empty(&claimed)) {
            wn_set_add_all(&wn_extras_of(subscriber)->doubtful, &claimed);
            wn_list_append(&wn_routing_extras_of(routing)->doubting, &wn_extras_of(subscriber)->doubting);
            wn_schedule(subscription);
        }
    }
    wn_set_clear(&claimed);
}

void wn_subscriber_ack(wn_subscriber *subscriber, wn_range offsets)
{
    wn_subscription *subscription = subscriber->subscription;
    offsets.to = WN_MIN(offsets.to, subscription->topic->visible_end);
    if (offsets.from >= offsets.to)
        return;
    if (wn_set_has_all(&subscriber->unacked, offsets)) {
        ack_held(subscriber, offsets);
        return;
    }
    WN_SET_EACH_RANGE (run, &subscriber->unacked, offsets)
        ack_held(subscriber, run);
    if (wn_set_count_within(&subscription->pending, offsets) >
        wn_set_count_within(&subscription->acked, offsets))
        ack_unheld(subscriber, offsets);
}

/* Tells a client's consumer from others when it reconnects. Stored. */
static uint64_t identity_of(const wn_subscriber *subscriber)
{
    uint64_t name = wn_hash(wn_bytes_of(subscriber->view.name), 0);
    return subscriber->brought ? wn_hash(wn_selector_identity(subscriber->brought), name) : name;
}

static void record_passing(const wn_subscriber *subscriber, uint64_t below)
{
    const wn_subscription *subscription = subscriber->subscription;
    wn_write_passing(wn_record_begin(subscription->topic->shard, WN_RECORD_PASSED), subscription->id,
                     identity_of(subscriber), below);
    wn_record_commit(subscription->topic->shard, subscription->is_durable);
}

void wn_recall_cumulative_ack(wn_subscriber *subscriber)
{
    const wn_subscription *subscription = subscriber->subscription;
    if (!wn_is_shared_type(subscription->type) && subscription->passed_by == identity_of(subscriber))
        subscriber->acked_below = subscription->passed_below;
}

void wn_subscriber_close(wn_subscriber *subscriber)
{
    if (subscriber->subscription->passed_below > 0 &&
        subscriber->subscription->passed_by == identity_of(subscriber))
        record_passing(subscriber, 0);
    wn_subscriber_detach(subscriber);
}

/* A cumulative acknowledgement means "all that came before this one", which late messages did not. */
static void ack_in_order_sent(wn_subscriber *subscriber, uint64_t end)
{
    wn_range left = {subscriber->acked_below, end};
    if (end > 0 && wn_set_has(&subscriber->extras->late, end - 1)) {
        WN_SET_EACH_RANGE (run, &subscriber->unacked, ((wn_range){0, end}))
            ack_held(subscriber, run);
    } else if (end <= subscriber->extras->late_until) {
        WN_SET_EACH_RANGE (run, &subscriber->extras->late, left) {
            wn_subscriber_ack(subscriber, (wn_range){left.from, run.from});
            left.from = run.to;
        }
    }
    wn_subscriber_ack(subscriber, left);
}

wn_status wn_subscriber_ack_below(wn_subscriber *subscriber, uint64_t end, wn_error *error)
{
    const wn_subscription *subscription = subscriber->subscription;
    if (wn_is_shared_type(subscription->type))
        return wn_fail(error, WN_INVALID, "a %s subscription takes no cumulative acknowledgement",
                       wn_type_name(subscription->type));
    end = WN_MIN(end, subscription->topic->visible_end);
    ack_in_order_sent(subscriber, end);
    if (end <= subscriber->acked_below)
        return WN_OK;
    subscriber->acked_below = end;
    wn_range below = {0, end};
    if (wn_set_count_within(&subscription->pending, below) >
        wn_set_count_within(&subscription->acked, below) +
            wn_set_count_within(&subscriber->extras->doubtful, below))
        record_passing(subscriber, end);
    return WN_OK;
}

/* Adds those that pass to `confirmed`. False if it stopped short. */
static bool check_doubts(wn_subscriber_extras *extras, wn_set *confirmed)
{
    const wn_subscriber *subscriber = extras->subscriber;
    wn_subscription *subscription = subscriber->subscription;
    wn_set_keep_only(&extras->doubtful, &subscription->pending);
    for (uint64_t first; (first = wn_set_next(&extras->doubtful, 0)) != WN_NO_OFFSET;) {
        wn_cursor entry;
        if (subscription->topic->shard->budget <= 0 ||
            !wn_cursor_load(&entry, subscription->topic, first, &subscription->reading))
            return false;
        WN_SET_EACH_RANGE (run, &extras->doubtful, entry.offsets) {
            for (uint64_t offset = run.from; offset < run.to; offset++)
                if (wn_subscriber_selects(subscriber, &entry, offset))
                    wn_set_add(confirmed, wn_range_of(offset));
        }
        wn_set_remove(&extras->doubtful, entry.offsets);
    }
    return true;
}

void wn_check_doubtful_acks(wn_routing *routing)
{
    if (!wn_routing_extras_if_any(routing))
        return;
    wn_set confirmed = {0};
    WN_LIST_EACH (link, &routing->extras->doubting) {
        if (!check_doubts(WN_CONTAINER(link, wn_subscriber_extras, doubting), &confirmed))
            break;
        wn_link_remove(link);
    }
    ack_anywhere(routing->subscription, &confirmed);
    wn_set_clear(&confirmed);
}

wn_status wn_subscriber_settle_acks(wn_subscriber *subscriber, wn_waiter *waiter)
{
    if (wn_set_is_empty(&subscriber->extras->doubtful))
        return WN_OK;
    wn_list_append(&subscriber->subscription->topic->shard->awaiting_progress, &waiter->link);
    return WN_AGAIN;
}

wn_range wn_subscriber_entry_at(const wn_subscriber *subscriber, uint64_t offset)
{
    const wn_stream *stream = subscriber->subscription->topic->stream;
    return stream ? wn_stream_entry_at(stream, offset) : (wn_range){0};
}

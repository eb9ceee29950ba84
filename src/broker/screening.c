#include "broker/screening.h"

#include "broker/fates.h"
#include "broker/flight.h"
#include "broker/keys.h"
#include "broker/routing.h"
#include "broker/timers.h"

enum { SHORTEST_WAIT_MS = 10, LONGEST_BACKOFF_MS = 1000, LONGEST_WAIT_MS = 24 * 60 * 60 * 1000 };
enum { PAUSE_PER_MESSAGE_NS = 5000, PAUSE_PER_TIME_IN_HOOKS = 10 };
enum { SHOWN_AT_ONCE = 1024 };

/* Made once. Only the offsets and the verdicts change from one hook to the next. */
typedef struct wn_screen {
    wn_showing showing;
    wn_entry entries[SHOWN_AT_ONCE];
    const wn_entry *pointers[SHOWN_AT_ONCE];
    wn_verdict verdicts[SHOWN_AT_ONCE];
    size_t count, accepted; /* Shown, and those before the first with another verdict. */
    uint32_t wait_ms;
} screen;

static screen *screen_for(wn_subscription *subscription, wn_cursor *entry)
{
    wn_shard *shard = subscription->topic->shard;
    if (!shard->screen) {
        shard->screen = wn_malloc(sizeof(screen));
        for (size_t i = 0; i < SHOWN_AT_ONCE; i++) {
            shard->screen->entries[i].in = &shard->screen->showing;
            shard->screen->pointers[i] = &shard->screen->entries[i];
        }
    }
    shard->screen->showing = (wn_showing){entry, subscription};
    return shard->screen;
}

void wn_screening_free(wn_shard *shard)
{
    free(shard->screen);
    free(shard->lent);
    wn_idmap_free(&shard->resting);
}

/* `progress` is a count that rises whenever something comes of asking. */
static uint64_t floored(wn_backoff *backoff, uint32_t asked_ms, uint64_t progress)
{
    if (asked_ms >= SHORTEST_WAIT_MS)
        return WN_MIN(asked_ms, LONGEST_WAIT_MS);
    bool is_fresh = backoff->wait_ms == 0 || backoff->progress != progress;
    *backoff = (wn_backoff){progress,
                            is_fresh ? SHORTEST_WAIT_MS : WN_MIN(2 * backoff->wait_ms, LONGEST_BACKOFF_MS)};
    return backoff->wait_ms;
}

static void rest(wn_subscriber *subscriber, uint32_t asked_ms)
{
    const wn_overlay *overlay = subscriber->subscription->overlay;
    wn_shard *shard = overlay->instance->shard;
    wn_subscriber_extras *extras = wn_extras_of(subscriber);
    extras->rests_until_ms =
        overlay->view.now_ms + floored(&extras->backoff, asked_ms, subscriber->view.sent);
    subscriber->pauses |= WN_PAUSED_BY_PLUGIN;
    wn_update_credit(subscriber);
    wn_idmap_put(&shard->resting, subscriber->view.id, subscriber);
    wn_timer_add(&shard->plugin_timers,
                 (wn_timer){extras->rests_until_ms, subscriber->view.id, 0, WN_TIMER_REST, 0});
}

static void end_rest(wn_subscriber *subscriber)
{
    wn_idmap_remove(&subscriber->subscription->topic->shard->resting, subscriber->view.id);
    subscriber->pauses &= (uint8_t)~WN_PAUSED_BY_PLUGIN;
    wn_update_credit(subscriber);
}

static void leave(wn_subscriber *subscriber, wn_cursor *entry, wn_range offsets)
{
    wn_subscription *subscription = subscriber->subscription;
    wn_routing *routing = subscription->routing;
    if (entry->topic->stream)
        wn_set_add(&wn_routing_extras_of(routing)->left, offsets);
    else
        wn_set_remove(&wn_extras_of(subscriber)->left,
                      (wn_range){0, entry->offsets.from}); /* Those are gone. */
    wn_pass_over_from_now(subscriber, &wn_extras_of(subscriber)->left, offsets);
    if (subscription->type == WN_SHARED && wn_set_has(&subscriber->waiting, offsets.from)) {
        wn_set_remove(&subscriber->waiting, offsets);
        wn_set_add(&subscription->unrouted, offsets);
        wn_schedule(subscription);
    } else if (subscription->type == WN_SHARED || (!entry->topic->stream && !routing->keys)) {
        wn_routing_pass_over(routing, subscriber, entry, offsets);
    }
}

/* On anything but WN_ACCEPT. Returns the verdict as it was taken. */
static wn_verdict act(wn_subscriber *subscriber, wn_cursor *entry, const wn_set *offsets, wn_verdict verdict,
                      uint32_t wait_ms)
{
    wn_subscription *subscription = subscriber->subscription;
    wn_overlay *overlay = subscription->overlay;
    uint64_t count = wn_set_count(offsets);
    if (verdict == WN_LATER) {
        WN_COUNT_FOR_PLUGIN(overlay, later, count);
        rest(subscriber, wait_ms);
        return WN_LATER;
    }
    if (verdict == WN_REJECT && wn_cursor_open(entry)) {
        WN_COUNT_FOR_PLUGIN(overlay, rejected, count);
        wn_range only = wn_range_of(wn_set_next(offsets, 0)); /* Readable messages are judged one by one. */
        wn_unwant(subscriber, entry, only);
        wn_fates_note_one(subscription, WN_FATE_REJECTED, only.from);
        wn_finish(subscription, only);
        return WN_REJECT;
    }
    WN_COUNT_FOR_PLUGIN(overlay, left, count);
    WN_COUNT_FOR_PLUGIN(overlay, unknown_verdicts, verdict > WN_LATER ? count : 0);
    WN_SET_EACH_RANGE (run, offsets, WN_EVERY_OFFSET)
        leave(subscriber, entry, run);
    return WN_LEAVE;
}

/* Shows the first messages that `source` holds within `window`, up to `most`. */
static void show(screen *on, const wn_subscriber *subscriber, const wn_set *source, wn_range window,
                 size_t most)
{
    size_t count = 0;
    most = WN_MIN(WN_MIN(most, SHOWN_AT_ONCE), subscriber->view.credit);
    WN_SET_EACH_RANGE (run, source, window) {
        for (uint64_t offset = run.from, end = WN_MIN(run.to, run.from + (most - count)); offset < end;
             offset++)
            on->entries[count++].offset = offset;
        if (count == most)
            break;
    }
    wn_overlay *overlay = subscriber->subscription->overlay;
    on->wait_ms = wn_overlay_filter(overlay, subscriber, on->pointers, count, on->verdicts);
    size_t accepted = 0;
    while (accepted < count && on->verdicts[accepted] == WN_ACCEPT)
        accepted++;
    on->count = count;
    on->accepted = accepted;
    WN_COUNT_FOR_PLUGIN(overlay, accepted, accepted);
}

/* One verdict stands for all that `source` holds of an entry that cannot be read. */
static wn_verdict screen_as_one(wn_subscriber *subscriber, wn_cursor *entry, const wn_set *source,
                                wn_range window)
{
    screen *on = screen_for(subscriber->subscription, entry);
    show(on, subscriber, source, window, 1);
    if (on->accepted == 1)
        return WN_ACCEPT;
    /* Part of a chunked message is of no use to anyone, so one that has begun to go is finished. */
    if (on->verdicts[0] != WN_LATER && wn_is_half_sent(subscriber, entry)) {
        WN_COUNT_FOR_PLUGIN(subscriber->subscription->overlay, accepted, 1);
        return WN_ACCEPT;
    }
    wn_set judged = {0};
    wn_set_add_within(&judged, source, window);
    wn_verdict verdict = act(subscriber, entry, &judged, on->verdicts[0], on->wait_ms);
    wn_set_clear(&judged);
    return verdict;
}

wn_verdict wn_screen_one(wn_subscriber *subscriber, wn_cursor *entry, uint64_t offset)
{
    return screen_as_one(subscriber, entry, &subscriber->lane->ready,
                         wn_cursor_open(entry) ? wn_range_of(offset) : entry->offsets);
}

static bool send_one(wn_subscriber *subscriber, wn_cursor *entry, uint64_t offset)
{
    wn_subscription *subscription = subscriber->subscription;
    subscription->split_below = WN_MAX(subscription->split_below, entry->offsets.to);
    return subscriber->view.credit > 0 && wn_send_single(subscriber, entry, offset);
}

/* Acts on the verdicts in order, until one stops the rest. False if an accepted message could not be sent. */
static bool follow_verdicts(const screen *on, wn_subscriber *subscriber, wn_cursor *entry)
{
    wn_subscription *subscription = subscriber->subscription;
    bool keeps_order = !wn_is_shared_type(subscription->type) && entry->topic->stream;
    for (size_t i = 0; i < on->count; i++) {
        uint64_t offset = on->entries[i].offset;
        if (on->verdicts[i] == WN_ACCEPT) {
            WN_COUNT_FOR_PLUGIN(subscription->overlay, accepted, i > on->accepted);
            if (!send_one(subscriber, entry, offset))
                return false;
            continue;
        }
        wn_verdict verdict =
            act(subscriber, entry, &(wn_set){.range = wn_range_of(offset)}, on->verdicts[i], on->wait_ms);
        if (verdict == WN_LATER || (verdict == WN_LEAVE && keeps_order))
            break;
    }
    return true;
}

/* A batch that must go masked cannot be parted, so whatever stops one of its messages stops the first. */
static void hold_up_masked(const screen *on, wn_subscriber *subscriber, wn_cursor *entry, uint64_t first)
{
    wn_verdict verdict = on->verdicts[on->accepted];
    uint64_t offset = verdict == WN_REJECT ? on->entries[on->accepted].offset : first;
    act(subscriber, entry, &(wn_set){.range = wn_range_of(offset)}, verdict, on->wait_ms);
}

bool wn_send_screened(wn_subscriber *subscriber, wn_cursor *entry, const wn_set *source, wn_range window,
                      bool is_together)
{
    /* Whether a batch can be read shows only by opening it, which a plugin that never looks should not pay
     * for. */
    if (is_together &&
        (entry->envelope.count == 1 || entry->envelope.is_encrypted || (entry->is_opened && !entry->batch)))
        return screen_as_one(subscriber, entry, source, window) != WN_ACCEPT ||
               wn_send_together(subscriber, entry, source);
    screen *on = screen_for(subscriber->subscription, entry);
    wn_range rest_of_window = window;
    do {
        show(on, subscriber, source, rest_of_window, SIZE_MAX);
        rest_of_window.from = on->entries[on->count - 1].offset + 1;
    } while (is_together && on->accepted == on->count && wn_set_has_any(source, rest_of_window));
    if (is_together && on->accepted == on->count)
        return wn_send_together(subscriber, entry, source);
    if (!wn_cursor_open(entry))
        return wn_send_screened(subscriber, entry, source, window, true);
    if (wn_must_send_masked(subscriber->subscription, entry->offsets)) {
        hold_up_masked(on, subscriber, entry, wn_set_next(source, window.from));
        return true;
    }
    /* Of a batch that was larger than the credit, what an earlier hook accepted goes first. */
    for (uint64_t offset = window.from; (offset = wn_set_next(source, offset)) < on->entries[0].offset;
         offset++)
        if (!send_one(subscriber, entry, offset))
            return false;
    return follow_verdicts(on, subscriber, entry);
}

static void set_reconsidering(wn_overlay *overlay, uint64_t due_ms)
{
    overlay->reconsider_ms = due_ms;
    wn_timer_add(&overlay->instance->shard->plugin_timers,
                 (wn_timer){due_ms, overlay->subscription->id, 0, WN_TIMER_RECONSIDER, 0});
}

static uint64_t progress_of(const wn_overlay *overlay)
{
    return overlay->subscription->messages_out + overlay->counts.rejected;
}

void wn_plan_reconsidering(wn_overlay *overlay, uint32_t after_ms)
{
    bool is_planned = overlay->reconsider_ms != WN_NEVER;
    uint64_t progress = progress_of(overlay);
    uint64_t wait_ms = is_planned && after_ms < SHORTEST_WAIT_MS && overlay->backoff.wait_ms > 0 &&
                               overlay->backoff.progress == progress
                           ? overlay->backoff.wait_ms
                           : floored(&overlay->backoff, after_ms, progress);
    if (overlay->view.now_ms + wait_ms < overlay->reconsider_ms)
        set_reconsidering(overlay, overlay->view.now_ms + wait_ms);
}

static void forget_leaves(wn_routing *routing)
{
    WN_LIST_EACH (link, &routing->subscribers) {
        wn_subscriber_extras *extras = wn_extras_if_any(WN_CONTAINER(link, wn_subscriber, link));
        if (extras)
            wn_set_clear(&extras->left);
    }
    if (!wn_set_is_empty(&routing->extras->left))
        wn_set_clear(&wn_routing_extras_of(routing)->left);
    wn_keys_reconsider(routing->keys);
    wn_schedule(routing->subscription);
}

void wn_ask_plugin_again(wn_routing *routing)
{
    const wn_subscription *subscription = routing->subscription;
    if (!wn_is_shared_type(subscription->type))
        forget_leaves(routing);
    else if (subscription->type == WN_SHARED && subscription->plugin_chooses)
        wn_routing_choose_again(routing);
}

/* Failover keeps its active consumer, since a change would deliver what that one holds a second time. */
void wn_forget_verdicts(wn_routing *routing)
{
    WN_LIST_EACH (link, &routing->subscribers)
        end_rest(WN_CONTAINER(link, wn_subscriber, link));
    forget_leaves(routing);
    if (routing->subscription->type == WN_SHARED)
        wn_routing_choose_again(routing);
    routing->have_consumers_changed |= routing->subscription->type == WN_FAILOVER && !routing->active;
}

/* Several times what the last round took. What came since does not count, or a stream could put it off for
 * ever. */
static uint64_t pause_between_rounds_ms(const wn_overlay *overlay)
{
    const wn_subscription *subscription = overlay->subscription;
    const wn_routing *routing = subscription->routing;
    wn_range asked = {0, overlay->reconsidered_below};
    uint64_t refusals = 0;
    WN_LIST_EACH (link, &routing->subscribers)
        refusals += wn_set_count_within(&WN_CONTAINER(link, wn_subscriber, link)->extras->left, asked);
    refusals = WN_MAX(refusals, wn_set_count_within(&routing->extras->left, asked));
    bool rereads_all =
        routing->index || routing->keys || (subscription->type == WN_SHARED && subscription->plugin_chooses);
    uint64_t reread = rereads_all ? wn_set_count_within(&subscription->pending, asked) : 0;
    const wn_plugin_counts *counts = &overlay->counts;
    uint64_t answers = counts->accepted + counts->left + counts->rejected + counts->later + counts->choices;
    uint64_t in_hooks_ns = refusals * (counts->time_ns / WN_MAX(answers, 1));
    return (WN_MAX(reread, refusals) * PAUSE_PER_MESSAGE_NS + in_hooks_ns * PAUSE_PER_TIME_IN_HOOKS) /
           1000000;
}

static void reconsider(wn_overlay *overlay, uint64_t now_ms)
{
    wn_subscription *subscription = overlay->subscription;
    wn_routing *routing = subscription->routing;
    overlay->reconsider_ms = WN_NEVER;
    if (!routing)
        return;
    uint64_t earliest_ms = overlay->reconsidered_ms + pause_between_rounds_ms(overlay);
    /* Beginning again with nothing gained, it might never get past what is left to what would be taken. */
    if (overlay->is_mid_round && overlay->reconsidered_progress == progress_of(overlay))
        earliest_ms = WN_MAX(earliest_ms, now_ms + SHORTEST_WAIT_MS);
    if (now_ms < earliest_ms) {
        set_reconsidering(overlay, earliest_ms);
        return;
    }
    overlay->reconsidered_ms = now_ms;
    overlay->reconsidered_below = subscription->topic->next_offset;
    overlay->reconsidered_progress = progress_of(overlay);
    if (subscription->type == WN_SHARED &&
        (subscription->plugin_chooses || !wn_set_is_empty(&routing->extras->left)))
        wn_routing_choose_again(routing);
    forget_leaves(routing);
    routing->have_consumers_changed |= subscription->type == WN_FAILOVER && subscription->plugin_chooses;
}

void wn_plugin_timer_fire(wn_shard *shard, const wn_timer *timer)
{
    if (timer->kind == WN_TIMER_REST) {
        wn_subscriber *subscriber = wn_idmap_get(&shard->resting, timer->owner_id);
        if (subscriber && subscriber->extras->rests_until_ms == timer->due_ms)
            end_rest(subscriber);
        return;
    }
    const wn_subscription *subscription = wn_idmap_get(&shard->subscriptions_by_id, timer->owner_id);
    if (subscription && subscription->overlay && subscription->overlay->reconsider_ms == timer->due_ms)
        reconsider(subscription->overlay, shard->env->monotonic_ms(shard->env));
}

#include "broker/timers.h"

#include "broker/marks.h"
#include "broker/outcomes.h"
#include "broker/screening.h"

enum { FIRED_PER_TURN = 4096 };

/* Ties go by offset, so that messages due together keep their order. */
static bool is_sooner(const wn_timer *a, const wn_timer *b)
{
    return a->due_ms != b->due_ms ? a->due_ms < b->due_ms : a->offset < b->offset;
}

void wn_timer_add(wn_timers *timers, wn_timer added)
{
    timers->heap = wn_grow(timers->heap, &timers->capacity, timers->count + 1, sizeof added);
    size_t at = timers->count++;
    for (; at > 0 && is_sooner(&added, &timers->heap[(at - 1) / 2]); at = (at - 1) / 2)
        timers->heap[at] = timers->heap[(at - 1) / 2];
    timers->heap[at] = added;
}

static wn_timer pop_soonest(wn_timers *timers)
{
    wn_timer *heap = timers->heap;
    wn_timer soonest = heap[0];
    wn_timer moved = heap[--timers->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < timers->count; at = child) {
        child += child + 1 < timers->count && is_sooner(&heap[child + 1], &heap[child]);
        if (!is_sooner(&heap[child], &moved))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
    return soonest;
}

void wn_delay_add(wn_topic *topic, wn_range entry, uint64_t due_ms)
{
    wn_set_add(&topic->delayed, entry);
    wn_timer_add(&topic->shard->timers, (wn_timer){due_ms, topic->id, entry.from, WN_TIMER_DELAY, 0});
}

static void end_delay(wn_topic *topic, wn_range entry)
{
    wn_set_remove(&topic->delayed, entry);
    WN_LIST_EACH (link, &topic->withholding) {
        wn_routing_extras *extras = WN_CONTAINER(link, wn_routing_extras, withholding);
        wn_subscription *subscription = extras->routing->subscription;
        if (wn_set_has_any(&extras->withheld, entry)) {
            wn_set_add_within(&subscription->unrouted, &extras->withheld, entry);
            wn_set_remove(&extras->withheld, entry);
            wn_schedule(subscription);
        }
        if (wn_set_is_empty(&extras->withheld))
            wn_link_remove(link);
    }
}

/* The topic or subscription that the timer still has work for, or NULL. */
static void *subject_of(wn_shard *shard, const wn_timer *timer)
{
    if (timer->kind == WN_TIMER_RETRY) {
        wn_subscription *subscription = wn_idmap_get(&shard->subscriptions_by_id, timer->owner_id);
        return subscription && wn_is_resting(subscription, timer->offset, timer->failures) ? subscription
                                                                                           : NULL;
    }
    wn_topic *topic = wn_idmap_get(&shard->topics_by_id, timer->owner_id);
    if (topic && timer->kind == WN_TIMER_DELAY)
        return wn_set_has(&topic->delayed, timer->offset) ? topic : NULL;
    return topic && wn_expiring_at(topic, timer->due_ms) ? topic : NULL;
}

static void fire_for_messages(wn_shard *shard, const wn_timer *due)
{
    void *subject = subject_of(shard, due);
    if (subject && due->kind == WN_TIMER_RETRY)
        wn_conclude(subject, &(wn_set){.range = wn_range_of(due->offset)}, WN_UNSEEN);
    else if (subject && due->kind == WN_TIMER_EXPIRY)
        wn_expire_marked(subject, due->due_ms);
    else if (subject)
        end_delay(subject, wn_stream_entry_at(((wn_topic *)subject)->stream, due->offset));
}

static void fire_due(wn_shard *shard, wn_timers *timers, uint64_t now_ms,
                     void (*fire)(wn_shard *, const wn_timer *))
{
    for (size_t done = 0; timers->count > 0; done++) {
        if (timers->heap[0].due_ms > now_ms || done == FIRED_PER_TURN)
            return;
        wn_timer due = pop_soonest(timers);
        fire(shard, &due);
    }
    free(timers->heap);
    *timers = (wn_timers){0};
}

void wn_timers_fire(wn_shard *shard, uint64_t now_ms)
{
    if (shard->timers.count > 0)
        fire_due(shard, &shard->timers, shard->env->wall_ms(shard->env), fire_for_messages);
    if (shard->plugin_timers.count > 0)
        fire_due(shard, &shard->plugin_timers, now_ms, wn_plugin_timer_fire);
}

uint64_t wn_timers_due(const wn_shard *shard, uint64_t now_ms)
{
    uint64_t due_ms = shard->plugin_timers.count > 0 ? shard->plugin_timers.heap[0].due_ms : WN_NEVER;
    if (shard->timers.count == 0)
        return due_ms;
    uint64_t wall_ms = shard->env->wall_ms(shard->env);
    return WN_MIN(due_ms, now_ms + (WN_MAX(shard->timers.heap[0].due_ms, wall_ms) - wall_ms));
}

void wn_timers_prune(wn_shard *shard)
{
    wn_timers *timers = &shard->timers;
    size_t count = timers->count;
    timers->count = 0;
    for (size_t i = 0; i < count; i++)
        if (subject_of(shard, &timers->heap[i]))
            wn_timer_add(timers, timers->heap[i]);
}

/* sharing.c: delivery on Shared. Lanes take turns. A message that is bound to a consumer without credit, by
 * its group, its earlier chunks or the dispatcher, is set aside for that one and holds up nobody else. */
#include "broker/delivery.h"
#include "broker/fates.h"
#include "broker/flight.h"
#include "broker/groups.h"
#include "broker/records.h"
#include "broker/routing.h"
#include "broker/screening.h"

static void forget_chunked(wn_routing *routing, wn_subscriber *taker, size_t index)
{
    wn_subscriber_extras *extras = wn_extras_of(taker);
    wn_idmap_remove(&wn_routing_extras_of(routing)->chunk_takers, extras->chunked_ids[index]);
    memmove(&extras->chunked_ids[index], &extras->chunked_ids[index + 1],
            (--extras->chunked_count - index) * sizeof(uint64_t));
}

/* Returns who it was, or NULL. */
static wn_subscriber *forget_taker(wn_routing *routing, uint64_t id)
{
    wn_subscriber *taker = wn_idmap_get(&routing->extras->chunk_takers, id);
    if (taker) {
        size_t index = 0;
        while (taker->extras->chunked_ids[index] != id)
            index++;
        forget_chunked(routing, taker, index);
    }
    return taker;
}

/* Only once the last chunk has gone: it can be set aside while an earlier one has yet to be given out. */
static void finish_chunked(wn_routing *routing, const wn_subscriber *taker, const wn_cursor *chunk)
{
    uint64_t offset = chunk->offsets.from;
    if (chunk->envelope.is_last_chunk && !wn_set_has(&taker->lane->ready, offset) &&
        !wn_set_has(&taker->waiting, offset) && !wn_passes_over(taker, offset))
        forget_taker(routing, wn_chunked_id_of(chunk));
}

/* All the chunks of a message go to whoever got the first. */
static wn_subscriber *choose_for_chunk(wn_routing *routing, wn_cursor *entry, wn_candidates candidates)
{
    uint64_t id = wn_chunked_id_of(entry);
    wn_subscriber *taker = forget_taker(routing, id);
    if (!taker || !wn_set_has(&taker->lane->ready, entry->offsets.from)) {
        /* It has left this chunk, and later ones may have been set aside for it. */
        wn_range later = {entry->offsets.to, WN_NO_OFFSET};
        if (taker && wn_set_has_any(&taker->waiting, later)) {
            wn_set_add_within(&routing->subscription->unrouted, &taker->waiting, later);
            wn_set_remove(&taker->waiting, later);
            wn_schedule(routing->subscription);
        }
        taker = wn_dispatcher_choose(routing->subscription, entry, entry->offsets.from, candidates);
    }
    if (!taker)
        return NULL;
    wn_subscriber_extras *extras = wn_extras_of(taker);
    if (extras->chunked_count == WN_CHUNKED_MESSAGES_MAX)
        forget_chunked(routing, taker, 0);
    extras->chunked_ids =
        wn_grow(extras->chunked_ids, &extras->chunked_capacity, extras->chunked_count + 1, sizeof id);
    extras->chunked_ids[extras->chunked_count++] = id;
    wn_idmap_put(&wn_routing_extras_of(routing)->chunk_takers, id, taker);
    return taker;
}

/* Takes messages out of the lanes, to wait for the chosen consumer's credit; or parks them if none was
 * chosen. */
static void set_aside(wn_routing *routing, wn_subscriber *chosen, wn_lane *lane, wn_cursor *entry,
                      wn_range window)
{
    WN_SET_EACH_RANGE (run, &lane->ready, window) {
        wn_routing_withdraw(routing, lane, entry, run);
        wn_set_remove(&routing->wanted, run);
        wn_set_add(chosen ? &chosen->waiting : &routing->parked, run);
        if (!chosen && routing->subscription->overlay && entry->topic->stream)
            wn_set_add(&wn_routing_extras_of(routing)->left, run);
        if (chosen && chosen->waiting_ranks)
            wn_ranks_add(chosen->waiting_ranks, entry->topic, run);
    }
    if (chosen)
        wn_list_append(&routing->owed, &chosen->owed);
}

static uint64_t first_owed(wn_subscriber *subscriber)
{
    return wn_first_of(subscriber->subscription, &subscriber->waiting, &subscriber->waiting_ranks);
}

/* Whether the consumer is due nothing before the first message of `lane`. */
static bool is_next_for(wn_subscriber *subscriber, const wn_lane *lane, uint64_t offset)
{
    const wn_subscription *subscription = subscriber->subscription;
    if (subscriber->lane != lane &&
        wn_goes_before(subscription, wn_lane_first(subscription->routing, subscriber->lane), offset))
        return false;
    return wn_set_is_empty(&subscriber->waiting) ||
           wn_goes_before(subscription, offset, first_owed(subscriber));
}

/* Zeroed where nobody would heed them. */
static inline wn_traits traits_of(const wn_routing *routing, wn_cursor *entry, uint64_t offset)
{
    bool is_heeded = (routing->has_had_jms || entry->envelope.encoding == WN_AMQP) && wn_cursor_open(entry);
    return is_heeded ? wn_cursor_traits(entry, offset) : (wn_traits){0};
}

static inline bool has_expired(const wn_subscription *subscription, const wn_traits *traits)
{
    wn_env *env = subscription->topic->shard->env;
    return traits->expires_ms > 0 && wn_heeds_expiry(subscription) && traits->expires_ms <= env->wall_ms(env);
}

static void expire(wn_subscriber *selecting, wn_cursor *entry, uint64_t offset)
{
    wn_unwant(selecting, entry, wn_range_of(offset));
    wn_finish(selecting->subscription, wn_range_of(offset));
    wn_fates_note_one(selecting->subscription, WN_FATE_EXPIRED, offset);
    selecting->subscription->expired++;
}

/* Wherever JMS consumers can compete. */
static bool keeps_groups(const wn_subscription *subscription)
{
    return subscription->routing->has_had_jms && !subscription->is_reader &&
           (subscription->standing != WN_JMS_SUBSCRIBER || (subscription->flags & WN_SUBSCRIPTION_IS_SHARED));
}

/* False if it is still in `source`, though not by a plugin's verdict. */
static inline bool send(wn_subscriber *subscriber, wn_cursor *entry, const wn_set *source, uint64_t offset,
                        bool is_together)
{
    if (subscriber->subscription->plugin_filters)
        return wn_send_screened(subscriber, entry, source, is_together ? entry->offsets : wn_range_of(offset),
                                is_together);
    return is_together ? wn_send_together(subscriber, entry, source)
                       : wn_send_single(subscriber, entry, offset);
}

/* False if it does not pass over the message. */
static inline bool pass_over(wn_routing *routing, wn_subscriber *subscriber, wn_cursor *entry,
                             uint64_t offset)
{
    if (!wn_passes_over(subscriber, offset))
        return false;
    wn_routing_pass_over(routing, subscriber, entry,
                         wn_cursor_open(entry) ? wn_range_of(offset) : entry->offsets);
    return true;
}

/* A plugin is shown all who select a message, however far behind they are. None, if the lanes have just
 * changed. */
static wn_candidates candidates_for(wn_routing *routing, const wn_lane *lane, wn_cursor *entry,
                                    uint64_t offset)
{
    bool is_for_plugin = routing->subscription->plugin_chooses;
    wn_candidates candidates = routing->lanes_overlap
                                   ? wn_routing_candidates(routing, entry, offset, !is_for_plugin)
                                   : (wn_candidates){lane->consumers, lane->consumer_count};
    for (size_t i = 0; is_for_plugin && i < candidates.count; i++)
        if (pass_over(routing, wn_subscriber_of(candidates.consumers[i]), entry, offset))
            return (wn_candidates){0};
    return candidates;
}

/* Gives away the lane's first message, or its whole entry if that goes together. */
static void share_next(wn_routing *routing, wn_lane *lane, wn_cursor *entry, uint64_t offset)
{
    wn_subscription *subscription = routing->subscription;
    wn_traits traits = traits_of(routing, entry, offset);
    if (has_expired(subscription, &traits)) {
        expire(wn_subscriber_of(lane->consumers[0]), entry, offset);
        return;
    }
    bool is_chunk = entry->envelope.chunked_id.len > 0;
    bool is_grouped = traits.group.len > 0 && keeps_groups(subscription);
    wn_candidates candidates = candidates_for(routing, lane, entry, offset);
    if (candidates.count == 0)
        return;
    wn_subscriber *chosen = NULL;
    bool is_bound = is_chunk;
    if (is_chunk)
        chosen = choose_for_chunk(routing, entry, candidates);
    else if (is_grouped)
        chosen = wn_groups_choose(routing, entry, offset, &traits, candidates, &is_bound);
    else
        chosen = wn_dispatcher_choose(subscription, entry, offset, candidates);

    if (chosen && pass_over(routing, chosen, entry, offset)) {
        if (is_grouped && !is_bound)
            wn_groups_retract(routing->extras->groups, chosen, offset);
        return;
    }
    bool is_together = chosen ? wn_goes_together(chosen, entry, &lane->ready) : !wn_cursor_open(entry);
    if (chosen && chosen->view.credit > 0 && is_next_for(chosen, lane, offset)) {
        bool is_settled = send(chosen, entry, &lane->ready, offset, is_together);
        if (!is_chunk && !is_grouped)
            return;
        if (is_chunk)
            finish_chunked(routing, chosen, entry);
        /* It stays if the connection had no room, or a plugin said later. */
        bool stays = !is_settled || wn_set_has(&chosen->lane->ready, offset);
        if (!is_bound && (stays || wn_passes_over(chosen, offset)))
            wn_groups_retract(routing->extras->groups, chosen, offset);
        if (!is_bound || !stays)
            return;
    }
    if (chosen && is_grouped)
        wn_set_add(&wn_routing_extras_of(routing)->bound, is_together ? entry->offsets : wn_range_of(offset));
    set_aside(routing, chosen, lane, entry, is_together ? entry->offsets : wn_range_of(offset));
}

/* What has come back goes before what followed it, and what has a higher priority before both. */
static inline bool must_await_routing(const wn_routing *routing, uint64_t offset)
{
    uint64_t unrouted = wn_set_next(&routing->subscription->unrouted, 0);
    return unrouted <= offset ||
           (routing->has_had_jms &&
            wn_may_be_outranked(routing->subscription, offset,
                                (wn_range){unrouted, routing->subscription->topic->visible_end}));
}

/* False if it must wait, for the disk or for routing. */
static bool pay_what_is_owed(wn_routing *routing, wn_subscriber *subscriber)
{
    wn_subscription *subscription = routing->subscription;
    while (subscriber->view.credit > 0 && !wn_set_is_empty(&subscriber->waiting)) {
        uint64_t offset = first_owed(subscriber);
        if (wn_goes_before(subscription, wn_lane_first(routing, subscriber->lane), offset))
            return true;
        wn_cursor entry;
        if (subscription->topic->shard->budget <= 0 || must_await_routing(routing, offset) ||
            !wn_cursor_load(&entry, subscription->topic, offset, &subscription->reading))
            return false;
        wn_traits traits = traits_of(routing, &entry, offset);
        if (has_expired(subscription, &traits))
            expire(subscriber, &entry, offset);
        else
            send(subscriber, &entry, &subscriber->waiting, offset,
                 wn_goes_together(subscriber, &entry, &subscriber->waiting));
        if (entry.envelope.chunked_id.len > 0)
            finish_chunked(routing, subscriber, &entry);
    }
    wn_link_remove(&subscriber->owed);
    return true;
}

/* Sends from the lane's first entry. False if it must wait, for the disk or for routing. */
static bool serve_lane(wn_routing *routing, wn_lane *lane)
{
    wn_subscription *subscription = routing->subscription;
    uint64_t offset = wn_lane_first(routing, lane);
    if (lane->hungry == 0 || offset >= wn_lane_horizon(lane) ||
        (routing->has_had_jms && wn_may_be_outranked(subscription, offset, lane->scan))) {
        wn_link_remove(&lane->busy);
        return true;
    }
    wn_cursor entry;
    if (must_await_routing(routing, offset) ||
        !wn_cursor_load(&entry, subscription->topic, offset, &subscription->reading))
        return false;
    int64_t least_budget = wn_cursor_least_budget(&entry);
    /* The next message of a batch may have a lower priority, and must then pass the checks above itself. */
    do {
        share_next(routing, lane, &entry, offset);
        offset = wn_lane_first(routing, lane);
    } while (lane->hungry > 0 && offset >= entry.offsets.from && offset < entry.offsets.to &&
             offset < wn_lane_horizon(lane) && wn_list_is_empty(&routing->owed) &&
             !wn_heeds_priorities(subscription) && entry.topic->shard->budget > least_budget);
    wn_list_append(&routing->busy, &lane->busy);
    return true;
}

void wn_deliver_shared(wn_routing *routing)
{
    const wn_shard *shard = routing->subscription->topic->shard;
    do {
        WN_LIST_EACH (link, &routing->owed) {
            if (!pay_what_is_owed(routing, WN_CONTAINER(link, wn_subscriber, owed)))
                return;
        }
    } while (shard->budget > 0 && !wn_list_is_empty(&routing->busy) &&
             serve_lane(routing, WN_CONTAINER(routing->busy.next, wn_lane, busy)));
}

#include "broker/stats.h"

#include "broker/catalog.h"
#include "broker/columns.h"
#include "broker/cursor.h"
#include "broker/keys.h"
#include "broker/overlay.h"
#include "broker/records.h"

const char *wn_type_name(uint32_t type)
{
    static const char *const names[] = {"None", [WN_EXCLUSIVE] = "Exclusive", [WN_SHARED] = "Shared",
                                        [WN_FAILOVER] = "Failover", [WN_KEY_SHARED] = "Key_Shared"};
    return names[type < WN_COUNT(names) ? type : 0];
}

static uint64_t count_visible(const wn_subscription *subscription, const wn_set *offsets)
{
    return wn_set_count_within(offsets, (wn_range){0, subscription->topic->visible_end});
}

static uint64_t count_unjudged(const wn_subscription *subscription)
{
    const wn_routing *routing = subscription->routing;
    if (!routing)
        return subscription->sift ? wn_set_count_within(&subscription->pending, subscription->sift->offsets)
                                  : 0;
    uint64_t unscanned = 0;
    WN_LIST_EACH (link, &routing->scanning) {
        wn_range scan = WN_CONTAINER(link, wn_lane, scanning)->scan;
        uint64_t count = wn_set_count_within(&routing->parked, scan);
        unscanned = WN_MAX(unscanned, count);
    }
    return count_visible(subscription, &routing->subscription->unrouted) + unscanned;
}

/* With no consumer attached, nobody selects any of the backlog. */
static const wn_set *unmatched_of(const wn_subscription *subscription)
{
    return subscription->routing ? &subscription->routing->parked : &subscription->pending;
}

/* Looks up when the oldest unmatched message was stored. False if that must wait for a read. */
static bool find_age(wn_subscription *subscription, wn_waiter *waiter)
{
    uint64_t oldest = wn_set_next(unmatched_of(subscription), 0);
    if (oldest == WN_NO_OFFSET || oldest == subscription->aged_offset)
        return true;
    wn_cursor entry;
    if (!wn_cursor_load(&entry, subscription->topic, oldest, waiter))
        return false;
    subscription->aged_offset = oldest;
    subscription->aged_ms = entry.stored_ms;
    return true;
}

static wn_status get_topic(wn_shard *shard, const wn_role *role, const wn_topic_name *name, wn_topic **topic,
                           wn_error *error)
{
    wn_record_acks(shard);
    wn_status status = wn_role_check(role, WN_MAY_ADMINISTER, name->full, error);
    return status == WN_OK ? wn_topic_get(shard, name, topic, error) : status;
}

wn_status wn_topic_settle(wn_shard *shard, const wn_role *role, const wn_topic_name *name, wn_waiter *waiter,
                          wn_error *error)
{
    wn_topic *topic = NULL;
    wn_status status = get_topic(shard, role, name, &topic, error);
    if (status != WN_OK)
        return status;
    for (wn_subscription *each = topic->subscriptions; each; each = each->hh.next) {
        if (count_unjudged(each) > 0) {
            wn_list_append(&shard->awaiting_progress, &waiter->link);
            return WN_AGAIN;
        }
        if (!find_age(each, waiter))
            return WN_AGAIN;
    }
    return WN_OK;
}

wn_consumer_stats wn_subscriber_stats(const wn_subscriber *subscriber)
{
    const wn_subscription *subscription = subscriber->subscription;
    const wn_selector *selector = subscriber->brought ? subscriber->brought : subscriber->lane->selector;
    const wn_index_member *filed = subscriber->brought ? subscription->filtered : subscriber->lane->member;
    return (wn_consumer_stats){
        .name = subscriber->view.name,
        .address = subscriber->address,
        .selector = selector ? wn_selector_text(selector) : (wn_bytes){0},
        .is_unindexed = filed && !wn_index_narrows(filed),
        .type = subscription->type,
        .permits = subscriber->permits,
        .unacked = subscriber->view.unacked,
        .messages_out = subscriber->view.sent,
        .backlog = count_visible(subscription, &subscription->pending) - wn_set_count(&subscription->acked),
        .is_blocked = subscriber->view.unacked >= subscriber->unacked_limit,
        .keys_held = subscriber->extras->keys_held,
        .keys_waiting =
            subscriber->extras->keys_held > 0 ? wn_keys_waiting(subscription->routing->keys, subscriber) : 0};
}

static void add_routing(const wn_routing *routing, wn_subscription_stats *stats)
{
    wn_set unreadable = {0};
    wn_set_add_all(&unreadable, &routing->extras->unreadable);
    wn_set_keep_only(&unreadable, &routing->subscription->pending);
    wn_set_add_all(&unreadable, &routing->subscription->unreadable);
    stats->unreadable = count_visible(routing->subscription, &unreadable);
    wn_set_clear(&unreadable);
    stats->active_consumer = routing->active ? routing->active->view.name : NULL;
    stats->delayed = wn_set_count(&routing->extras->withheld);
    stats->keys_waiting = wn_keys_waiting(routing->keys, NULL);
    WN_LIST_EACH (link, &routing->lanes)
        stats->type_misses += wn_lane_of(link)->member ? wn_index_type_misses(wn_lane_of(link)->member) : 0;
    WN_LIST_EACH (link, &routing->subscribers)
        stats->unacked += WN_CONTAINER(link, wn_subscriber, link)->view.unacked;
}

static void add_plugin(const wn_subscription *subscription, wn_subscription_stats *stats)
{
    const wn_overlay *overlay = subscription->overlay;
    const wn_routing *routing = subscription->routing;
    stats->plugin =
        (wn_plugin_stats){overlay->instance->section, overlay->instance->factory.name, overlay->counts};
    if (!routing)
        return;
    wn_set left = {0};
    wn_set_add_all(&left, &routing->extras->left);
    wn_set_keep_only(&left, subscription->type == WN_SHARED ? &routing->parked : &routing->wanted);
    stats->left = wn_set_count(&left);
    wn_set_clear(&left);
    if (subscription->type == WN_SHARED)
        stats->unmatched -= stats->left;
    stats->keys_stalled = wn_keys_stalled(routing->keys);
    stats->is_stalled = !wn_is_shared_type(subscription->type) && (stats->left > 0 || !routing->active);
}

static void visit_subscription(const wn_subscription *subscription, uint64_t wall_ms,
                               const wn_stats_visitor *visitor)
{
    const wn_selector *brought = subscription->selectors[WN_BROUGHT];
    wn_subscription_stats stats = {.name = subscription->name,
                                   .type = subscription->type,
                                   .is_durable = subscription->is_durable,
                                   .properties = subscription->properties,
                                   .brought_selector = brought ? wn_selector_text(brought) : (wn_bytes){0},
                                   .backlog = count_visible(subscription, &subscription->pending),
                                   .unreadable = count_visible(subscription, &subscription->unreadable),
                                   .unmatched = count_visible(subscription, unmatched_of(subscription)),
                                   .unjudged = count_unjudged(subscription),
                                   .messages_out = subscription->messages_out,
                                   .redelivered = subscription->redelivered,
                                   .expired = subscription->expired,
                                   .dropped = subscription->dropped,
                                   .examined = subscription->examined,
                                   .dead_lettered = subscription->dead_lettered,
                                   .type_misses = subscription->type_misses,
                                   .evaluated = subscription->evaluated};
    if (subscription->filtered) {
        stats.type_misses += wn_index_type_misses(subscription->filtered);
        stats.evaluated += wn_index_evaluated(subscription->filtered);
        stats.is_unindexed = !wn_index_narrows(subscription->filtered);
    }
    if (subscription->overlay)
        add_plugin(subscription, &stats);
    if (stats.unmatched > 0 && subscription->aged_offset == wn_set_next(unmatched_of(subscription), 0))
        stats.oldest_unmatched_age_ms = wall_ms - WN_MIN(subscription->aged_ms, wall_ms);
    const wn_routing *routing = subscription->routing;
    if (routing)
        add_routing(routing, &stats);
    visitor->subscription(visitor->context, &stats);
    if (!routing)
        return;
    WN_LIST_EACH (link, &routing->subscribers) {
        wn_consumer_stats consumer = wn_subscriber_stats(WN_CONTAINER(link, wn_subscriber, link));
        visitor->consumer(visitor->context, &consumer);
    }
}

wn_status wn_topic_visit(wn_shard *shard, const wn_role *role, const wn_topic_name *name,
                         const wn_stats_visitor *visitor, wn_error *error)
{
    wn_topic *topic = NULL;
    wn_status status = get_topic(shard, role, name, &topic, error);
    if (status != WN_OK)
        return status;
    wn_topic_stats stats = {.messages_in = topic->messages_in,
                            .bytes_in = topic->bytes_in,
                            .messages_out = topic->messages_out,
                            .bytes_out = topic->bytes_out,
                            .stored_bytes = topic->stream ? wn_stream_bytes(topic->stream) : 0,
                            .column_bytes = topic->columns ? topic->columns->disk_bytes : 0,
                            .parsed = topic->parsed,
                            .evaluated = topic->evaluated};
    visitor->topic(visitor->context, &stats);
    for (const wn_producer *each = topic->producers; each; each = each->hh.next)
        visitor->producer(visitor->context,
                          &(wn_producer_stats){each->name, each->address, each->is_exclusive});
    uint64_t wall_ms = shard->env->wall_ms(shard->env);
    for (const wn_subscription *each = topic->subscriptions; each; each = each->hh.next)
        visit_subscription(each, wall_ms, visitor);
    return WN_OK;
}

wn_status wn_shard_get_stats(wn_shard *shard, const wn_role *role, wn_shard_stats *stats, wn_error *error)
{
    *stats = (wn_shard_stats){.late_replies = shard->late_replies,
                              .dead_letters = shard->dead_letters,
                              .temporary_destinations = shard->temporary_count,
                              .state_bytes = wn_state_bytes(shard),
                              .column_memory = shard->columns->memory,
                              .column_disk = shard->columns->disk_bytes};
    WN_LIST_EACH (link, &shard->transactions)
        stats->open_transactions++;
    return wn_role_check(role, WN_MAY_ADMINISTER, "the broker", error);
}

#include "broker/counting.h"

#include "broker/catalog.h"
#include "broker/columns.h"
#include "broker/keys.h"
#include "broker/outcomes.h"
#include "broker/overlay.h"
#include "broker/rates.h"

/* Most of it is waiting for memory. */
enum { COST_OF_COUNTING = 2 };

void wn_count_topic(const wn_topic *topic, wn_topic_stats *sum)
{
    if (sum->id == 0) {
        sum->id = topic->id;
        sum->is_dead_letter_queue = wn_is_dead_letter_queue(topic);
    }
    wn_add_topic_traffic(topic, &sum->traffic);
    if (topic->stream) {
        sum->stored +=
            wn_set_count_within(wn_stream_offsets(topic->stream), (wn_range){0, topic->visible_end});
        sum->stored_bytes += wn_stream_bytes(topic->stream);
    }
    sum->has_queue |= topic->queue != NULL;
    sum->column_bytes += topic->columns ? topic->columns->disk_bytes : 0;
    sum->parsed += topic->parsed;
    sum->evaluated += topic->evaluated;
    sum->producers += HASH_COUNT(topic->producers);
    sum->consumers += topic->subscriber_count;
    topic->shard->budget -= 2 * COST_OF_COUNTING;
}

static uint64_t count_visible(const wn_subscription *subscription, const wn_set *offsets)
{
    if (wn_set_is_empty(offsets))
        return 0;
    subscription->topic->shard->budget--;
    return wn_set_count_within(offsets, (wn_range){0, subscription->topic->visible_end});
}

uint64_t wn_count_unjudged(const wn_subscription *subscription)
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
    return count_visible(subscription, &subscription->unrouted) + unscanned;
}

bool wn_find_unmatched_age(wn_subscription *subscription, wn_waiter *waiter)
{
    uint64_t oldest = wn_set_next(wn_unmatched_of(subscription), 0);
    if (oldest == WN_NO_OFFSET || oldest == subscription->aged_offset)
        return true;
    wn_cursor entry;
    if (!wn_cursor_load(&entry, subscription->topic, oldest, waiter))
        return false;
    subscription->aged_offset = oldest;
    subscription->aged_ms = entry.stored_ms;
    return true;
}

static wn_bytes text_of(const wn_selector *selector)
{
    return selector ? wn_selector_text(selector) : (wn_bytes){0};
}

wn_consumer_stats wn_count_consumer(const wn_subscriber *subscriber, bool in_full)
{
    const wn_subscription *subscription = subscriber->subscription;
    const wn_index_member *filed = subscriber->brought ? subscription->filtered : subscriber->lane->member;
    wn_consumer_stats stats = {
        .id = subscriber->view.id,
        .name = subscriber->view.name,
        .address = subscriber->address,
        .metadata = {(const uint8_t *)subscriber->texts,
                     (size_t)(subscriber->view.name - subscriber->texts) - 1},
        .selector = text_of(subscriber->brought ? subscriber->brought : subscriber->lane->selector),
        .is_unindexed = filed && !wn_index_narrows(filed),
        .is_amqp = subscriber->encoding == WN_AMQP,
        .type = subscription->type,
        .partition = subscription->topic->partition,
        .permits = subscriber->permits,
        .unacked = subscriber->view.unacked,
        .messages_out = subscriber->view.sent,
        .keys_held = subscriber->extras->keys_held,
        .rate_out = wn_subscriber_rate(subscriber),
        .is_blocked = subscriber->view.unacked >= subscriber->unacked_limit};
    if (in_full) {
        stats.backlog =
            count_visible(subscription, &subscription->pending) - wn_set_count(&subscription->acked);
        if (subscriber->extras->keys_held > 0)
            stats.keys_waiting = wn_keys_waiting(subscription->routing->keys, subscriber);
    }
    subscription->topic->shard->budget -= COST_OF_COUNTING;
    return stats;
}

static uint64_t count_unreadable(const wn_subscription *subscription)
{
    if (!subscription->routing || wn_set_is_empty(&subscription->routing->extras->unreadable))
        return count_visible(subscription, &subscription->unreadable);
    wn_set unreadable = {0};
    wn_set_add_all(&unreadable, &subscription->routing->extras->unreadable);
    wn_set_keep_only(&unreadable, &subscription->pending);
    wn_set_add_all(&unreadable, &subscription->unreadable);
    uint64_t count = count_visible(subscription, &unreadable);
    wn_set_clear(&unreadable);
    return count;
}

static void add_routing(const wn_routing *routing, wn_subscription_stats *sum)
{
    if (!sum->active_consumer && routing->active)
        sum->active_consumer = routing->active->view.name;
    uint64_t keys_waiting = wn_keys_waiting(routing->keys, NULL);
    sum->consumers += routing->subscriber_count;
    sum->delayed += wn_set_count(&routing->extras->withheld);
    sum->keys_waiting += keys_waiting;
    WN_LIST_EACH (link, &routing->lanes)
        sum->type_misses += wn_lane_of(link)->member ? wn_index_type_misses(wn_lane_of(link)->member) : 0;
    WN_LIST_EACH (link, &routing->subscribers) {
        const wn_subscriber *subscriber = WN_CONTAINER(link, wn_subscriber, link);
        sum->unacked += subscriber->view.unacked;
        sum->rate_out += wn_subscriber_rate(subscriber);
    }
    routing->subscription->topic->shard->budget -=
        (int64_t)(COST_OF_COUNTING + routing->subscriber_count + keys_waiting / 8);
}

static void add_plugin_counts(wn_plugin_counts *sum, const wn_plugin_counts *part)
{
    sum->accepted += part->accepted;
    sum->left += part->left;
    sum->rejected += part->rejected;
    sum->later += part->later;
    sum->unknown_verdicts += part->unknown_verdicts;
    sum->choices += part->choices;
    sum->chose_nobody += part->chose_nobody;
    sum->bad_choices += part->bad_choices;
    sum->calls += part->calls;
    sum->time_ns += part->time_ns;
}

/* Returns how many of the parked messages it has left. */
static uint64_t add_plugin(const wn_subscription *subscription, wn_subscription_stats *sum)
{
    const wn_overlay *overlay = subscription->overlay;
    const wn_routing *routing = subscription->routing;
    sum->plugin.section = overlay->instance->section;
    sum->plugin.factory = overlay->instance->factory.name;
    add_plugin_counts(&sum->plugin.counts, &overlay->counts);
    if (!routing)
        return 0;
    wn_set left = {0};
    wn_set_add_all(&left, &routing->extras->left);
    wn_set_keep_only(&left, subscription->type == WN_SHARED ? &routing->parked : &routing->wanted);
    uint64_t count = wn_set_count(&left);
    wn_set_clear(&left);
    sum->left += count;
    sum->keys_stalled += wn_keys_stalled(routing->keys);
    sum->stalled += !wn_is_shared_type(subscription->type) && (count > 0 || !routing->active);
    return subscription->type == WN_SHARED ? count : 0;
}

static void add_age(const wn_subscription *subscription, wn_subscription_stats *sum)
{
    if (subscription->aged_offset != wn_set_next(wn_unmatched_of(subscription), 0)) {
        sum->is_age_unknown = true;
        return;
    }
    wn_env *env = subscription->topic->shard->env;
    uint64_t wall_ms = env->wall_ms(env);
    uint64_t age_ms = wall_ms - WN_MIN(subscription->aged_ms, wall_ms);
    sum->oldest_unmatched_age_ms = WN_MAX(sum->oldest_unmatched_age_ms, age_ms);
}

static uint32_t what_it_serves(const wn_subscription *subscription)
{
    if (subscription->is_reader)
        return WN_SERVES_READER;
    if (subscription->standing)
        return subscription->standing == WN_JMS_QUEUE ? WN_SERVES_JMS_QUEUE : WN_SERVES_JMS_TOPIC;
    return WN_SERVES_SUBSCRIPTION;
}

void wn_count_subscription(const wn_subscription *subscription, wn_subscription_stats *sum)
{
    if (!sum->name) {
        sum->id = subscription->id;
        sum->name = subscription->name;
        sum->type = subscription->type;
        sum->serves = what_it_serves(subscription);
        sum->is_durable = subscription->is_durable;
        sum->properties = subscription->properties;
        sum->brought_selector = text_of(subscription->selectors[WN_BROUGHT]);
        sum->assigned_selector = text_of(subscription->selectors[WN_ASSIGNED]);
    }
    sum->backlog += count_visible(subscription, &subscription->pending);
    sum->unreadable += count_unreadable(subscription);
    sum->unjudged += wn_count_unjudged(subscription);
    sum->messages_out += subscription->messages_out;
    sum->redelivered += subscription->redelivered;
    sum->expired += subscription->expired;
    sum->dropped += subscription->dropped;
    sum->examined += subscription->examined;
    sum->dead_lettered += subscription->dead_lettered;
    sum->type_misses += subscription->type_misses;
    sum->evaluated += subscription->evaluated;
    sum->time_ns += subscription->time_ns;
    if (subscription->filtered) {
        sum->type_misses += wn_index_type_misses(subscription->filtered);
        sum->evaluated += wn_index_evaluated(subscription->filtered);
        sum->is_unindexed |= !wn_index_narrows(subscription->filtered);
    }
    if (subscription->routing)
        add_routing(subscription->routing, sum);
    uint64_t unmatched = count_visible(subscription, wn_unmatched_of(subscription));
    if (subscription->overlay)
        unmatched -= add_plugin(subscription, sum);
    sum->unmatched += unmatched;
    if (unmatched > 0)
        add_age(subscription, sum);
    subscription->topic->shard->budget -= COST_OF_COUNTING;
}

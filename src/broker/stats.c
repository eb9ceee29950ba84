#include "broker/stats.h"

#include "broker/absences.h"
#include "broker/catalog.h"
#include "broker/columns.h"
#include "broker/counting.h"
#include "broker/members.h"
#include "broker/rates.h"

const char *wn_type_name(uint32_t type)
{
    static const char *const names[] = {"None", [WN_EXCLUSIVE] = "Exclusive", [WN_SHARED] = "Shared",
                                        [WN_FAILOVER] = "Failover", [WN_KEY_SHARED] = "Key_Shared"};
    return names[type < WN_COUNT(names) ? type : 0];
}

wn_status wn_shard_get_stats(wn_shard *shard, const wn_role *role, wn_shard_stats *stats, wn_error *error)
{
    *stats = (wn_shard_stats){.uptime_ms = shard->env->monotonic_ms(shard->env) - shard->started_ms,
                              .topics = shard->topics_by_id.count,
                              .subscriptions = shard->subscriptions_by_id.count,
                              .consumers = shard->subscriber_count,
                              .traffic = wn_shard_traffic(shard),
                              .late_replies = shard->late_replies,
                              .dead_letters = shard->dead_letters,
                              .temporary_destinations = shard->temporary_count,
                              .state_bytes = wn_state_bytes(shard),
                              .disk_bytes = wn_store_get_stats(shard->store).disk_bytes,
                              .disk_free = wn_store_free_space(shard->store),
                              .column_memory = shard->columns->memory,
                              .column_disk = shard->columns->disk_bytes};
    WN_LIST_EACH (link, &shard->transactions)
        stats->open_transactions++;
    return wn_role_check(role, WN_MAY_ADMINISTER, "the broker", error);
}

static void strike_seen(const wn_subject *subject, wn_missing *missing)
{
    if (missing && missing->count > 0) {
        WN_EACH_MEMBER (topic, subject)
            wn_absences_strike_seen(topic, missing);
    }
}

wn_status wn_topic_get_stats(const wn_subject *subject, wn_topic_stats *stats, wn_missing *missing,
                             wn_error *error)
{
    wn_topic *first = NULL;
    wn_status status = wn_subject_find_topic(subject, &first, error);
    if (status != WN_OK)
        return status;
    bool is_partitioned = first->partition != subject->topic->partition;
    *stats =
        (wn_topic_stats){.short_name = wn_address_of(first, is_partitioned),
                         .partitions = is_partitioned ? wn_member_count(subject->shard, subject->topic) : 0};
    WN_EACH_MEMBER (topic, subject) {
        wn_count_topic(topic, stats);
        if (missing)
            wn_absences_list(topic, missing);
    }
    strike_seen(subject, missing);
    return WN_OK;
}

static void list_missing(const wn_subscription *subscription, wn_missing *missing)
{
    const wn_topic *topic = subscription->topic;
    if (!topic->has_unseen_names)
        return;
    for (size_t i = 0; i < WN_SELECTOR_SLOTS; i++)
        wn_absences_list_of(topic, subscription->selectors[i], missing);
    if (!subscription->routing)
        return;
    WN_LIST_EACH (link, &subscription->routing->lanes)
        wn_absences_list_of(topic, wn_lane_of(link)->selector, missing);
}

wn_status wn_subscription_get_stats(const wn_subject *subject, wn_subscription_stats *stats,
                                    wn_missing *missing, wn_error *error)
{
    wn_status status = wn_subject_find_subscription(subject, NULL, error);
    if (status != WN_OK)
        return status;
    *stats = (wn_subscription_stats){0};
    WN_EACH_MEMBER (topic, subject) {
        const wn_subscription *subscription = wn_subscription_find(topic, subject->subscription);
        if (subscription)
            wn_count_subscription(subscription, stats);
        if (subscription && missing)
            list_missing(subscription, missing);
    }
    strike_seen(subject, missing);
    return WN_OK;
}

wn_status wn_subscription_settle(const wn_subject *subject, bool exact, wn_waiter *waiter, wn_error *error)
{
    wn_status status = wn_subject_find_subscription(subject, NULL, error);
    if (status != WN_OK)
        return status;
    WN_EACH_MEMBER (topic, subject) {
        wn_subscription *subscription = wn_subscription_find(topic, subject->subscription);
        if (subscription && exact && wn_count_unjudged(subscription) > 0) {
            wn_list_append(&subject->shard->awaiting_progress, &waiter->link);
            return WN_AGAIN;
        }
        if (subscription && !wn_find_unmatched_age(subscription, waiter))
            return WN_AGAIN;
    }
    return WN_OK;
}

wn_status wn_producers_visit(const wn_subject *subject, void (*visit)(void *, const wn_producer_stats *),
                             void *context, wn_error *error)
{
    wn_status status = wn_subject_find_topic(subject, NULL, error);
    if (status != WN_OK)
        return status;
    WN_EACH_MEMBER (topic, subject) {
        for (const wn_producer *each = topic->producers; each; each = each->hh.next)
            visit(context, &(wn_producer_stats){each->name, each->address, each->is_exclusive,
                                                each->client_version, each->metadata});
    }
    return WN_OK;
}

wn_status wn_consumers_visit(const wn_subject *subject, bool in_full,
                             void (*visit)(void *, const wn_consumer_stats *), void *context, wn_error *error)
{
    wn_status status = wn_subject_find_subscription(subject, NULL, error);
    if (status != WN_OK)
        return status;
    WN_EACH_MEMBER (topic, subject) {
        const wn_subscription *subscription = wn_subscription_find(topic, subject->subscription);
        if (!subscription || !subscription->routing)
            continue;
        WN_LIST_EACH (link, &subscription->routing->subscribers) {
            wn_consumer_stats stats = wn_count_consumer(WN_CONTAINER(link, wn_subscriber, link), in_full);
            visit(context, &stats);
        }
    }
    return WN_OK;
}

wn_consumer_stats wn_subscriber_stats(const wn_subscriber *subscriber)
{
    return wn_count_consumer(subscriber, true);
}

#include "http/stats_json.h"

void wn_json_put_traffic(json_t *object, const wn_traffic *traffic)
{
    wn_json_put_count(object, "msgInCounter", traffic->messages_in.count);
    wn_json_put_count(object, "bytesInCounter", traffic->bytes_in.count);
    wn_json_put_count(object, "msgOutCounter", traffic->messages_out.count);
    wn_json_put_count(object, "bytesOutCounter", traffic->bytes_out.count);
    wn_json_put_rate(object, "msgRateIn", traffic->messages_in.rate);
    wn_json_put_rate(object, "msgRateOut", traffic->messages_out.rate);
    wn_json_put_rate(object, "msgThroughputIn", traffic->bytes_in.rate);
    wn_json_put_rate(object, "msgThroughputOut", traffic->bytes_out.rate);
}

void wn_json_put_missing(json_t *object, const wn_missing *missing)
{
    json_t *names = json_array();
    for (size_t i = 0; i < missing->count; i++)
        json_array_append_new(names, wn_json_text(missing->names[i]));
    json_object_set_new(object, "missingProperties", names);
}

json_t *wn_json_plugin(const wn_plugin_stats *stats)
{
    json_t *plugin = json_object();
    const wn_plugin_counts *counts = &stats->counts;
    wn_json_put_string(plugin, "section", stats->section);
    wn_json_put_string(plugin, "factory", stats->factory);
    wn_json_put_count(plugin, "accepted", counts->accepted);
    wn_json_put_count(plugin, "left", counts->left);
    wn_json_put_count(plugin, "rejected", counts->rejected);
    wn_json_put_count(plugin, "later", counts->later);
    wn_json_put_count(plugin, "unknownVerdicts", counts->unknown_verdicts);
    wn_json_put_count(plugin, "choices", counts->choices);
    wn_json_put_count(plugin, "choseNobody", counts->chose_nobody);
    wn_json_put_count(plugin, "badChoices", counts->bad_choices);
    wn_json_put_count(plugin, "calls", counts->calls);
    wn_json_put_count(plugin, "timeNs", counts->time_ns);
    return plugin;
}

static void put_selector(json_t *object, const char *name, wn_bytes text, size_t most)
{
    wn_json_put_text(object, name, wn_text_cut(text, most));
    if (text.len > most)
        wn_json_put_flag(object, "isSelectorCut", true);
}

json_t *wn_json_subscription_counts(const wn_subscription_stats *stats, size_t selector_max)
{
    json_t *counts = json_object();
    wn_json_put_string(counts, "type", wn_type_name(stats->type));
    wn_json_put_flag(counts, "isDurable", stats->is_durable);
    wn_json_put_string(counts, "activeConsumerName", stats->active_consumer);
    put_selector(counts, "selector", stats->brought_selector, selector_max);
    wn_json_put_flag(counts, "selectorUnindexed", stats->is_unindexed);
    wn_json_put_count(counts, "msgBacklog", stats->backlog);
    wn_json_put_count(counts, "unackedMessages", stats->unacked);
    wn_json_put_count(counts, "msgDelayed", stats->delayed);
    wn_json_put_count(counts, "msgUnmatched", stats->unmatched);
    wn_json_put_count(counts, "oldestUnmatchedAgeMs", stats->oldest_unmatched_age_ms);
    wn_json_put_count(counts, "msgUnreadable", stats->unreadable);
    wn_json_put_count(counts, "msgUnexamined", stats->unjudged);
    wn_json_put_count(counts, "msgExamined", stats->examined);
    wn_json_put_count(counts, "selectorsEvaluated", stats->evaluated);
    wn_json_put_rate(counts, "msgRateOut", stats->rate_out);
    wn_json_put_count(counts, "msgOutCounter", stats->messages_out);
    wn_json_put_count(counts, "msgRedeliverCounter", stats->redelivered);
    wn_json_put_count(counts, "totalMsgExpired", stats->expired);
    wn_json_put_count(counts, "msgDropped", stats->dropped);
    wn_json_put_count(counts, "msgDeadLettered", stats->dead_lettered);
    wn_json_put_count(counts, "typeMisses", stats->type_misses);
    wn_json_put_count(counts, "keysWaiting", stats->keys_waiting);
    wn_json_put_count(counts, "timeNs", stats->time_ns);
    if (stats->plugin.factory) {
        json_t *plugin = wn_json_plugin(&stats->plugin);
        wn_json_put_count(plugin, "msgLeft", stats->left);
        wn_json_put_count(plugin, "keysStalled", stats->keys_stalled);
        wn_json_put_count(plugin, "stalled", stats->stalled);
        json_object_set_new(counts, "dispatcher", plugin);
    }
    return counts;
}

json_t *wn_json_consumer_counts(const wn_consumer_stats *stats, size_t selector_max)
{
    json_t *counts = json_object();
    wn_json_put_string(counts, "consumerName", stats->name);
    wn_json_put_string(counts, "address", stats->address);
    put_selector(counts, "selector", stats->selector, selector_max);
    wn_json_put_flag(counts, "selectorUnindexed", stats->is_unindexed);
    json_object_set_new(counts, "availablePermits", json_integer(stats->permits));
    wn_json_put_count(counts, "unackedMessages", stats->unacked);
    wn_json_put_flag(counts, "blockedConsumerOnUnackedMsgs", stats->is_blocked);
    wn_json_put_count(counts, "msgOutCounter", stats->messages_out);
    wn_json_put_rate(counts, "msgRateOut", stats->rate_out);
    wn_json_put_count(counts, "keysHeld", stats->keys_held);
    return counts;
}

wn_status wn_json_topic_row(const wn_subject *subject, const wn_survey_sums *sums, json_t **row,
                            wn_error *error)
{
    wn_topic_stats stats;
    wn_missing missing = {.count = 0};
    wn_status status = wn_topic_get_stats(subject, &stats, &missing, error);
    if (status != WN_OK)
        return status;
    json_t *topic = *row = json_object();
    wn_json_put_string(topic, "name", subject->topic->full);
    wn_json_put_text(topic, "shortName", stats.short_name);
    wn_json_put_count(topic, "partitions", stats.partitions);
    wn_json_put_flag(topic, "isPersistent", subject->topic->is_persistent);
    wn_json_put_flag(topic, "isTemporary", subject->topic->is_temporary);
    wn_json_put_flag(topic, "hasQueue", stats.has_queue);
    wn_json_put_flag(topic, "isDeadLetterQueue", stats.is_dead_letter_queue);
    wn_json_put_count(topic, "msgStored", stats.stored);
    wn_json_put_count(topic, "storageSize", stats.stored_bytes);
    wn_json_put_traffic(topic, &stats.traffic);
    wn_json_put_count(topic, "producers", stats.producers);
    wn_json_put_count(topic, "subscriptions", sums->subscriptions);
    wn_json_put_count(topic, "consumers", stats.consumers);
    wn_json_put_count(topic, "msgBacklog", sums->backlog);
    wn_json_put_count(topic, "msgUnmatched", sums->unmatched);
    wn_json_put_missing(topic, &missing);
    return WN_OK;
}

wn_status wn_json_subscription_row(const wn_subject *subject, bool exact, wn_waiter *waiter, json_t **row,
                                   wn_error *error)
{
    static const char *const kinds[] = {[WN_SERVES_SUBSCRIPTION] = "pulsar",
                                        [WN_SERVES_JMS_QUEUE] = "queue",
                                        [WN_SERVES_JMS_TOPIC] = "jms-topic",
                                        [WN_SERVES_READER] = "reader"};
    wn_subscription_stats stats;
    wn_missing missing = {.count = 0};
    wn_status status = waiter ? wn_subscription_settle(subject, exact, waiter, error) : WN_OK;
    if (status == WN_OK)
        status = wn_subscription_get_stats(subject, &stats, &missing, error);
    if (status != WN_OK)
        return status;
    size_t selector_max = exact ? SIZE_MAX : WN_LISTED_SELECTOR_MAX;
    *row = json_object();
    wn_json_put_string(*row, "topic", subject->topic->full);
    wn_json_put_string(*row, "name", stats.name);
    wn_json_put_string(*row, "kind", kinds[stats.serves]);
    put_selector(*row, "assignedSelector", stats.assigned_selector, selector_max);
    wn_json_put_count(*row, "consumers", stats.consumers);
    json_object_update_new(*row, wn_json_subscription_counts(&stats, selector_max));
    wn_json_put_missing(*row, &missing);
    return WN_OK;
}

#include "broker/soundness.h"

/* Message ids are four times an offset, and signed. */
#define NUMBER_MAX ((uint64_t)1 << 60)

static bool is_stored(const wn_topic *topic, const wn_set *offsets)
{
    WN_SET_EACH_RANGE (run, offsets, WN_EVERY_OFFSET)
        if (!topic->stream || !wn_set_has_all(wn_stream_offsets(topic->stream), run))
            return false;
    return true;
}

static const char *fault_of_subscription(const wn_subscription *subscription)
{
    const wn_topic *topic = subscription->topic;
    const wn_sift *sift = subscription->sift;
    if (subscription->id == 0 || subscription->id >= topic->shard->next_subscription_id)
        return "its id has not been issued";
    if (!subscription->is_durable || subscription->is_reader ||
        subscription->start_form > WN_START_WITH_BATCH)
        return "it is of no kind that is stored";
    if (sift &&
        (!topic->stream || sift->offsets.from >= sift->offsets.to || sift->offsets.to > topic->next_offset))
        return "it is to sift messages that were never sent";
    return is_stored(topic, &subscription->pending) ? NULL : "its backlog has messages that are not stored";
}

static const char *fault_of_topic(const wn_topic *topic)
{
    if (topic->id == 0 || topic->id >= topic->shard->next_topic_id)
        return "its id has not been issued";
    if (topic->is_temporary)
        return "it is temporary";
    if (topic->stream && (topic->next_offset > NUMBER_MAX ||
                          wn_set_next(wn_stream_offsets(topic->stream), topic->next_offset) != WN_NO_OFFSET))
        return "it has offsets that have not been issued";
    return NULL;
}

wn_status wn_check_recovered(const wn_shard *shard, wn_error *error)
{
    if (shard->next_topic_id == 0 || WN_MAX(shard->next_topic_id, shard->next_subscription_id) > NUMBER_MAX)
        return wn_fail(error, WN_DAMAGED, "the log's records do not fit together: its ids are out of range");
    for (const wn_topic *topic = shard->topics; topic; topic = topic->hh.next) {
        const char *fault = fault_of_topic(topic);
        if (fault)
            return wn_fail(error, WN_DAMAGED, "the log's records of %s do not fit together: %s", topic->name,
                           fault);
        for (const wn_subscription *each = topic->subscriptions; each; each = each->hh.next)
            if ((fault = fault_of_subscription(each)))
                return wn_fail(error, WN_DAMAGED, "the log's records of '%s' on %s do not fit together: %s",
                               each->name, topic->name, fault);
    }
    return WN_OK;
}

wn_status wn_check_pages(const wn_shard *shard, wn_error *error)
{
    for (const wn_topic *topic = shard->topics; topic; topic = topic->hh.next) {
        size_t count = topic->stream ? wn_stream_page_count(topic->stream) : 0;
        if (count > 0 && wn_stream_page(topic->stream, count - 1).offsets.to > topic->next_offset)
            return wn_fail(error, WN_DAMAGED,
                           "the log or its index has offsets of %s that have not been issued", topic->name);
    }
    return WN_OK;
}

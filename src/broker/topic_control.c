#include "broker/topic_control.h"

#include "broker/catalog.h"
#include "broker/compaction.h"
#include "broker/publish.h"
#include "broker/records.h"

static wn_status check_topic(wn_shard *shard, const wn_role *role, const wn_topic_name *name, wn_error *error)
{
    uint32_t partitions = 0;
    wn_status status = wn_role_check(role, WN_MAY_ADMINISTER, name->full, error);
    return status == WN_OK ? wn_partitions_count(shard, role, name, &partitions, error) : status;
}

wn_status wn_check_stored_topic(wn_shard *shard, const wn_role *role, const wn_topic_name *name,
                                bool may_be_partitioned, wn_error *error)
{
    wn_status status = check_topic(shard, role, name, error);
    if (status != WN_OK)
        return status;
    if (!name->is_persistent)
        return wn_fail(error, WN_UNSUPPORTED, "%s is not persistent, and stores nothing", name->full);
    if (!may_be_partitioned && !wn_topic_find(shard, name))
        return wn_fail(error, WN_UNSUPPORTED, "%s is partitioned: name one of its partitions", name->full);
    wn_record_acks(shard);
    return WN_OK;
}

static void for_each_member(const wn_shard *shard, const wn_topic_name *name, void (*act)(wn_topic *))
{
    for (uint32_t i = 0, count = wn_member_count(shard, name); i < count; i++) {
        wn_topic *topic = wn_member(shard, name, i);
        if (topic)
            act(topic);
    }
}

void wn_apply_terminated(wn_shard *shard, wn_reader *reader)
{
    wn_topic *topic = wn_read_topic(shard, reader);
    if (!topic)
        return;
    topic->is_terminated = true;
    wn_update_gate(topic);
    wn_mark_untidy(topic);
}

static void terminate(wn_topic *topic)
{
    if (topic->is_terminated)
        return;
    wn_topic_record_begin(topic, WN_RECORD_TERMINATED);
    wn_topic_record_commit(topic);
    wn_close_producers(topic);
}

wn_status wn_topic_terminate(wn_shard *shard, const wn_role *role, const wn_topic_name *name, wn_error *error)
{
    wn_status status = wn_check_stored_topic(shard, role, name, true, error);
    if (status == WN_OK)
        for_each_member(shard, name, terminate);
    return status;
}

void wn_announce_end(const wn_topic *topic)
{
    for (const wn_subscription *each = topic->subscriptions; each; each = each->hh.next) {
        if (!each->routing || !wn_set_is_empty(&each->pending))
            continue;
        WN_LIST_EACH (link, &each->routing->subscribers) {
            const wn_subscriber *subscriber = WN_CONTAINER(link, wn_subscriber, link);
            if (subscriber->port->reached_end)
                subscriber->port->reached_end(subscriber->owner);
        }
    }
}

/* Its last consumer may take the subscription along, so they are counted first. */
static void disconnect_consumers(wn_subscription *subscription)
{
    wn_link *link = subscription->routing->subscribers.next;
    for (size_t left = subscription->routing->subscriber_count; left > 0; left--) {
        wn_subscriber *subscriber = WN_CONTAINER(link, wn_subscriber, link);
        link = link->next;
        if (subscriber->encoding == WN_PULSAR) {
            subscriber->port->closed(subscriber->owner);
            wn_subscriber_detach(subscriber);
        }
    }
}

/* Each goes as if its connection had dropped, so a producer that was waiting may take over. */
void wn_disconnect_pulsar_clients(wn_topic *topic)
{
    for (size_t left = HASH_COUNT(topic->producers); left > 0 && topic->producers; left--) {
        wn_producer *producer = topic->producers;
        producer->port->closed(producer->owner);
        wn_producer_detach(producer);
    }
    for (wn_subscription *each = topic->subscriptions, *next; each; each = next) {
        next = each->hh.next;
        if (each->routing)
            disconnect_consumers(each);
    }
}

wn_status wn_topic_unload(wn_shard *shard, const wn_role *role, const wn_topic_name *name, wn_error *error)
{
    wn_status status = check_topic(shard, role, name, error);
    if (status == WN_OK)
        for_each_member(shard, name, wn_disconnect_pulsar_clients);
    return status;
}

wn_status wn_topic_compact(wn_shard *shard, const wn_role *role, const wn_topic_name *name, wn_error *error)
{
    wn_status status = wn_check_stored_topic(shard, role, name, true, error);
    if (status == WN_OK)
        for_each_member(shard, name, wn_compaction_start);
    return status;
}

static wn_compaction_state state_of(const wn_compaction *compaction)
{
    if (compaction && compaction->running)
        return WN_COMPACTION_RUNNING;
    if (compaction && compaction->failure)
        return WN_COMPACTION_FAILED;
    return compaction && compaction->superseded ? WN_COMPACTION_DONE : WN_COMPACTION_NOT_RUN;
}

wn_status wn_topic_compaction_state(wn_shard *shard, const wn_role *role, const wn_topic_name *name,
                                    wn_compaction_state *state, const char **failure, wn_error *error)
{
    wn_status status = wn_check_stored_topic(shard, role, name, true, error);
    *state = WN_COMPACTION_DONE;
    *failure = "";
    for (uint32_t i = 0, count = status == WN_OK ? wn_member_count(shard, name) : 0; i < count; i++) {
        const wn_topic *topic = wn_member(shard, name, i);
        const wn_compaction *compaction = topic ? topic->compaction : NULL;
        *state = WN_MAX(*state, state_of(compaction));
        if (compaction && compaction->failure)
            *failure = compaction->failure;
    }
    return status;
}

static wn_subscription_place place_of(const wn_subscription *subscription)
{
    uint64_t first = WN_MIN(wn_set_next(&subscription->pending, 0), subscription->topic->next_offset);
    wn_subscription_place place = {subscription->name, first, first, subscription->routing != NULL};
    if (subscription->routing) {
        WN_LIST_EACH (link, &subscription->routing->subscribers)
            place.unsent_from =
                WN_MAX(place.unsent_from, WN_CONTAINER(link, wn_subscriber, link)->sent_below);
    }
    return place;
}

wn_status wn_topic_measure(wn_shard *shard, const wn_role *role, const wn_topic_name *name,
                           wn_topic_extent *extent, wn_place_visitor visit, void *context, wn_error *error)
{
    wn_status status = wn_check_stored_topic(shard, role, name, false, error);
    if (status != WN_OK)
        return status;
    const wn_topic *topic = wn_topic_find(shard, name);
    const wn_set *stored = wn_stream_offsets(topic->stream);
    uint64_t last = wn_set_previous(stored, WN_NO_OFFSET);
    bool is_compacted = topic->compaction && topic->compaction->superseded;
    *extent = (wn_topic_extent){
        .id = topic->id,
        .next_offset = topic->next_offset,
        .last_entry = last == WN_NO_OFFSET ? (wn_range){0} : wn_stream_entry_at(topic->stream, last),
        .messages_in = topic->messages_in,
        .stored_messages = wn_set_count(stored),
        .stored_bytes = wn_stream_bytes(topic->stream),
        .is_terminated = topic->is_terminated,
        .is_compacted = is_compacted,
        .compacted_messages = is_compacted ? wn_set_count(&topic->compaction->latest) : 0};
    for (const wn_subscription *each = topic->subscriptions; visit && each; each = each->hh.next) {
        wn_subscription_place place = place_of(each);
        visit(context, &place);
    }
    return WN_OK;
}

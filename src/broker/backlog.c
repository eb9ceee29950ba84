#include "broker/backlog.h"

#include <inttypes.h>

#include "broker/catalog.h"
#include "broker/fates.h"
#include "broker/records.h"
#include "broker/routing.h"

/* The call's subscription on one of its topic's members, or NULL. */
static wn_subscription *subscription_on(const wn_backlog_call *call, uint32_t index)
{
    return wn_subscription_find(wn_member(call->shard, call->topic, index), call->subscription);
}

static wn_status check_call(const wn_backlog_call *call, bool may_be_partitioned)
{
    wn_properties unused;
    wn_status status =
        wn_check_stored_topic(call->shard, call->role, call->topic, may_be_partitioned, call->error);
    if (status != WN_OK || !call->subscription.data)
        return status;
    return wn_subscription_get_properties(call->shard, call->role, call->topic, call->subscription, &unused,
                                          call->error);
}

/* A consumer's seek takes another topic's id for one end or the other. Here that can only be a mistake. */
static wn_status check_position(const wn_backlog_call *call, wn_position position)
{
    bool names_message =
        position.kind != WN_AT_EARLIEST && position.kind != WN_AT_LATEST && position.kind != WN_AT_TIME;
    wn_status status = check_call(call, !names_message);
    if (status != WN_OK || !names_message)
        return status;
    uint64_t id = wn_topic_find(call->shard, call->topic)->id;
    if (position.topic_id != id)
        return wn_fail(call->error, WN_NOT_FOUND, "the ledger of %s is %" PRIu64 ", not %" PRIu64,
                       call->topic->full, id, position.topic_id);
    return WN_OK;
}

/* Finds every member's start before any is acted on, since one may have to wait. The caller frees them. */
static wn_status resolve_all(const wn_backlog_call *call, wn_position position, wn_clock clock,
                             wn_start **starts)
{
    uint32_t count = wn_member_count(call->shard, call->topic);
    *starts = wn_calloc(count, sizeof **starts);
    wn_status status = WN_OK;
    for (uint32_t i = 0; i < count && status == WN_OK; i++) {
        wn_topic *topic = wn_member(call->shard, call->topic, i);
        wn_start *start = &(*starts)[i];
        status = topic && position.kind == WN_AT_TIME && clock == WN_STORED_TIME
                     ? wn_stream_find_time(topic->stream, clock, position.value, call->waiter, &start->offset)
                     : wn_position_resolve(topic, position, call->waiter, start);
    }
    return status;
}

static bool has_amqp_consumer(const wn_subscription *subscription)
{
    if (!subscription || !subscription->routing)
        return false;
    WN_LIST_EACH (link, &subscription->routing->subscribers)
        if (WN_CONTAINER(link, wn_subscriber, link)->encoding == WN_AMQP)
            return true;
    return false;
}

wn_status wn_backlog_reset(const wn_backlog_call *call, wn_position position)
{
    wn_status status = check_position(call, position);
    if (status != WN_OK)
        return status;
    uint32_t count = wn_member_count(call->shard, call->topic);
    for (uint32_t i = 0; i < count; i++)
        if (has_amqp_consumer(subscription_on(call, i)))
            return wn_fail(call->error, WN_BUSY,
                           "the subscription '%.*s' has AMQP consumers, which a reset would end: close them",
                           WN_SHOW(call->subscription));
    wn_start *starts = NULL;
    status = resolve_all(call, position, WN_PUBLISHED_TIME, &starts);
    for (uint32_t i = 0; i < count && status == WN_OK; i++) {
        wn_subscription *subscription = subscription_on(call, i);
        if (subscription)
            wn_subscription_move(subscription, starts[i]);
    }
    free(starts);
    return status;
}

uint64_t wn_subscription_skip(wn_subscription *subscription, const wn_set *offsets)
{
    wn_shard *shard = subscription->topic->shard;
    wn_record_acks(shard);
    wn_set_add_all(&subscription->acked, offsets);
    wn_set_keep_only(&subscription->acked, &subscription->pending);
    uint64_t count = wn_set_count(&subscription->acked);
    if (count == 0)
        return 0;
    if (subscription->routing) {
        wn_routing_forget(subscription->routing, &subscription->acked);
        /* If this makes a batch go out as singles, a crash must not make it whole again. */
        subscription->routing->resume_turn = shard->turn;
    }
    wn_list_append(&shard->acking, &subscription->acking);
    wn_record_acks(shard);
    return count;
}

/* What is not yet durable has not been confirmed to its sender, and so comes after the call. */
static uint64_t skip_below(wn_subscription *subscription, uint64_t end)
{
    wn_set below = {0};
    wn_set_add_within(&below, &subscription->pending,
                      (wn_range){0, WN_MIN(end, subscription->topic->visible_end)});
    uint64_t count = wn_subscription_skip(subscription, &below);
    wn_set_clear(&below);
    return count;
}

static void expire_below(wn_subscription *subscription, uint64_t end)
{
    wn_record_acks(subscription->topic->shard);
    wn_fates_note(subscription, WN_FATE_EXPIRED,
                  &(wn_set){.range = {0, WN_MIN(end, subscription->topic->visible_end)}});
    subscription->expired += skip_below(subscription, end);
}

/* The offset at that index of the backlog, or WN_NO_OFFSET. WN_AGAIN while selectors have yet to say. */
static wn_status find_in_backlog(const wn_subscription *subscription, uint64_t index, wn_waiter *waiter,
                                 uint64_t *offset)
{
    wn_range within = {0, subscription->topic->visible_end};
    *offset = WN_NO_OFFSET;
    if (wn_set_count_within(&subscription->pending, within) > index) {
        while (within.to - within.from > 1) {
            uint64_t middle = within.from + (within.to - within.from) / 2;
            if (wn_set_count_within(&subscription->pending, (wn_range){0, middle}) > index)
                within.to = middle;
            else
                within.from = middle;
        }
        *offset = within.from;
    }
    if (*offset == WN_NO_OFFSET || !subscription->sift || *offset < subscription->sift->offsets.from)
        return WN_OK;
    wn_list_append(&subscription->topic->shard->awaiting_progress, &waiter->link);
    return WN_AGAIN;
}

wn_status wn_backlog_skip(const wn_backlog_call *call, uint64_t count)
{
    wn_status status = check_call(call, false);
    if (status != WN_OK || count == 0)
        return status;
    wn_subscription *subscription = subscription_on(call, 0);
    uint64_t last = 0;
    status = find_in_backlog(subscription, count - 1, call->waiter, &last);
    if (status == WN_OK)
        skip_below(subscription, last == WN_NO_OFFSET ? last : last + 1);
    return status;
}

wn_status wn_backlog_clear(const wn_backlog_call *call)
{
    wn_status status = check_call(call, true);
    for (uint32_t i = 0; status == WN_OK && i < wn_member_count(call->shard, call->topic); i++) {
        wn_subscription *subscription = subscription_on(call, i);
        if (subscription)
            skip_below(subscription, WN_NO_OFFSET);
    }
    return status;
}

wn_status wn_backlog_expire(const wn_backlog_call *call, wn_position position)
{
    wn_start *ends = NULL;
    wn_status status = check_position(call, position);
    if (status == WN_OK)
        status = resolve_all(call, position, WN_STORED_TIME, &ends);
    for (uint32_t i = 0; status == WN_OK && i < wn_member_count(call->shard, call->topic); i++) {
        const wn_topic *topic = wn_member(call->shard, call->topic, i);
        wn_subscription *named = subscription_on(call, i);
        if (named)
            expire_below(named, ends[i].offset);
        for (wn_subscription *each = topic && !call->subscription.data ? topic->subscriptions : NULL; each;
             each = each->hh.next)
            if (wn_heeds_expiry(each))
                expire_below(each, ends[i].offset);
    }
    free(ends);
    return status;
}

static wn_status peek(const wn_backlog_call *call, uint64_t offset, bool wants_batch, wn_peeked *peeked)
{
    wn_topic *topic = wn_topic_find(call->shard, call->topic);
    wn_cursor entry;
    if (!wn_cursor_load(&entry, topic, offset, call->waiter))
        return wn_link_is_listed(&call->waiter->link)
                   ? WN_AGAIN
                   : wn_fail(call->error, WN_DAMAGED,
                             "the message cannot be read; the broker's log says why");
    *peeked = (wn_peeked){topic->id, wn_id_of_entry(entry.offsets), entry.stored_ms, {0}};
    if (entry.envelope.encoding == WN_AMQP) {
        wn_whereabouts where = wn_cursor_whereabouts(&entry, NULL, offset);
        wn_convert_to_pulsar(wn_cursor_view(&entry, offset, 0), &where, &peeked->bytes);
    } else if (entry.envelope.is_batch && !wants_batch && wn_cursor_open(&entry)) {
        peeked->entry_id = wn_id_of_single(offset);
        wn_batch_write_single(entry.batch, (uint32_t)(offset - entry.offsets.from), &peeked->bytes);
    } else {
        wn_write_bytes(&peeked->bytes, entry.envelope.bytes);
    }
    return WN_OK;
}

wn_status wn_backlog_peek(const wn_backlog_call *call, uint64_t index, wn_peeked *peeked)
{
    uint64_t offset = 0;
    wn_status status = check_call(call, false);
    if (status == WN_OK)
        status = find_in_backlog(subscription_on(call, 0), index, call->waiter, &offset);
    if (status == WN_OK && offset == WN_NO_OFFSET)
        return wn_fail(call->error, WN_NOT_FOUND, "the backlog has no message at position %" PRIu64,
                       index + 1);
    return status == WN_OK ? peek(call, offset, false, peeked) : status;
}

wn_status wn_topic_peek(const wn_backlog_call *call, wn_position position, wn_peeked *peeked)
{
    wn_status status = check_call(call, false);
    if (status == WN_OK)
        status = check_position(call, position);
    if (status != WN_OK)
        return status;
    wn_topic *topic = wn_topic_find(call->shard, call->topic);
    uint64_t offset = position.value;
    if (position.kind == WN_AT_TIME)
        status = wn_stream_find_time(topic->stream, WN_PUBLISHED_TIME, position.value, call->waiter, &offset);
    if (status != WN_OK)
        return status;
    wn_range entry = offset < topic->visible_end ? wn_stream_entry_at(topic->stream, offset) : (wn_range){0};
    bool is_batch = position.kind == WN_AT_ENTRY && entry.from == offset && !wn_range_is_single(entry);
    if (entry.from == entry.to ||
        !(is_batch || position.kind == WN_AT_MESSAGE || position.kind == WN_AT_TIME))
        return wn_fail(call->error, WN_NOT_FOUND, "%s stores no such message", call->topic->full);
    return peek(call, offset, position.kind != WN_AT_MESSAGE, peeked);
}

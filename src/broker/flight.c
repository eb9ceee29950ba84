#include "broker/flight.h"

#include <inttypes.h>

#include "broker/keys.h"
#include "broker/rates.h"
#include "broker/routing.h"

enum { BYTES_PER_UNIT_OF_WORK = 4096 };

/* Pulsar clients drop the connection at a frame that is 10 KiB over the largest message. */
enum { PULSAR_FRAME_SLACK = 9 * 1024 };

static void report_blocked(wn_subscriber *subscriber)
{
    const wn_subscription *subscription = subscriber->subscription;
    const wn_shard *shard = subscription->topic->shard;
    subscriber->was_blocked = true;
    wn_report(shard->env, WN_LEVEL_WARN,
              "consumer '%s' of '%s' on %s has reached limits.unacked (%" PRIu64
              "), and gets more only as it acknowledges",
              subscriber->view.name, subscription->name, subscription->topic->name,
              shard->settings->limits_unacked);
}

static void note_hunger(wn_subscriber *subscriber)
{
    wn_routing *routing = subscriber->subscription->routing;
    if (subscriber->view.credit > 0) {
        subscriber->lane->hungry++;
        routing->hungry++;
        wn_lane_wake(routing, subscriber->lane);
        if (!wn_set_is_empty(&subscriber->waiting))
            wn_list_append(&routing->owed, &subscriber->owed);
        wn_schedule(subscriber->subscription);
        return;
    }
    subscriber->lane->hungry--;
    routing->hungry--;
    if (subscriber->view.unacked >= subscriber->unacked_limit && !subscriber->was_blocked)
        report_blocked(subscriber);
}

void wn_update_credit(wn_subscriber *subscriber)
{
    int64_t credit = WN_MIN(subscriber->permits, subscriber->unacked_limit - subscriber->view.unacked);
    bool was_hungry = subscriber->view.credit > 0;
    bool is_hungry = credit > 0 && !subscriber->pauses;
    subscriber->view.credit = is_hungry ? (uint32_t)credit : 0;
    if (is_hungry != was_hungry)
        note_hunger(subscriber);
}

void wn_subscriber_grant(wn_subscriber *subscriber, uint32_t permits)
{
    subscriber->permits = WN_MIN(subscriber->permits + permits, INT32_MAX);
    wn_update_credit(subscriber);
}

void wn_subscriber_resume(wn_subscriber *subscriber)
{
    subscriber->pauses &= (uint8_t)~WN_PAUSED_FOR_ROOM;
    wn_update_credit(subscriber);
}

bool wn_may_send_whole(const wn_subscriber *subscriber, wn_range entry)
{
    const wn_subscription *subscription = subscriber->subscription;
    if (subscriber->wants_singles || subscription->type == WN_KEY_SHARED ||
        subscription->routing->has_had_jms || entry.from < subscription->split_below ||
        (subscription->start_form == WN_START_WITH_SINGLES && subscription->start_entry == entry.from))
        return false;
    /* Clients return and dead-letter a batch as one, so where that can happen only plain first tries go
     * whole. */
    return subscription->type != WN_SHARED ||
           (!wn_is_filtered(subscription) && !subscription->routing->index &&
            wn_redeliveries_of(subscription, entry.from) == 0);
}

bool wn_must_send_masked(const wn_subscription *subscription, wn_range entry)
{
    return subscription->is_reader && !wn_is_shared_type(subscription->type) &&
           subscription->start_form == WN_START_WITH_BATCH && subscription->start_entry == entry.from;
}

static bool goes_whole(const wn_subscriber *subscriber, const wn_cursor *entry, const wn_set *source)
{
    return entry->envelope.count == 1 ||
           (wn_may_send_whole(subscriber, entry->offsets) && wn_set_has_all(source, entry->offsets));
}

bool wn_goes_together(const wn_subscriber *subscriber, wn_cursor *entry, const wn_set *source)
{
    return goes_whole(subscriber, entry, source) || !wn_cursor_open(entry) ||
           wn_must_send_masked(subscriber->subscription, entry->offsets);
}

void wn_unwant(wn_subscriber *subscriber, wn_cursor *entry, wn_range offsets)
{
    wn_routing *routing = subscriber->subscription->routing;
    wn_routing_withdraw(routing, subscriber->lane, entry, offsets);
    wn_set_remove(&routing->wanted, offsets);
    if (!wn_set_is_empty(&subscriber->waiting))
        wn_set_remove(&subscriber->waiting, offsets);
}

/* Into the shard's buffer. */
static bool convert(const wn_subscriber *subscriber, wn_cursor *entry, uint64_t offset,
                    wn_envelope *converted)
{
    wn_buffer *out = &entry->topic->shard->converted;
    if (!wn_cursor_open(entry))
        return false;
    out->len = 0;
    wn_message *message = wn_cursor_view(entry, offset, 0);
    wn_whereabouts where = wn_cursor_whereabouts(entry, subscriber->subscription, offset);
    if (subscriber->encoding == WN_AMQP)
        return wn_convert_to_amqp(message, &where, out) &&
               !wn_envelope_read_amqp(wn_buffer_bytes(out), converted);
    wn_convert_to_pulsar(message, &where, out);
    *converted = (wn_envelope){.encoding = WN_PULSAR, .bytes = wn_buffer_bytes(out)};
    return out->len <= entry->topic->shard->settings->limits_message_size + PULSAR_FRAME_SLACK;
}

static void leave_for_others(wn_subscriber *subscriber, wn_cursor *entry, const wn_set *offsets)
{
    wn_routing *routing = subscriber->subscription->routing;
    if (wn_set_is_empty(&subscriber->extras->refused) && entry->topic->stream)
        wn_report(entry->topic->shard->env, WN_LEVEL_WARN,
                  "message %" PRIu64 " of %s stays, as consumer '%s' cannot be sent it: %s",
                  wn_set_next(offsets, 0), entry->topic->name, subscriber->view.name,
                  subscriber->encoding == WN_AMQP
                      ? "it is encrypted, in chunks, or does not decompress within limits.batch_size"
                      : "in Pulsar's encoding it is over limits.message_size");
    WN_SET_EACH_RANGE (run, offsets, entry->offsets) {
        wn_unwant(subscriber, entry, run);
        wn_pass_over_from_now(subscriber, &wn_extras_of(subscriber)->refused, run);
        wn_set_add(&wn_routing_extras_of(routing)->unreadable, run);
        wn_set_add(&routing->subscription->unrouted, run);
    }
    wn_schedule(subscriber->subscription);
}

static bool hand_over(wn_subscriber *subscriber, const wn_delivery *delivery)
{
    if (!subscriber->port->deliver(subscriber->owner, delivery)) {
        subscriber->pauses |= WN_PAUSED_FOR_ROOM;
        wn_update_credit(subscriber);
        return false;
    }
    wn_topic *topic = subscriber->subscription->topic;
    subscriber->view.last_turn = ++subscriber->subscription->routing->turns_served;
    wn_rates_before_delivery(topic, subscriber);
    topic->bytes_out += delivery->size;
    topic->shard->bytes_out += delivery->size;
    topic->shard->budget -= 1 + (int64_t)(delivery->size / BYTES_PER_UNIT_OF_WORK);
    return true;
}

static bool hand_over_converted(wn_subscriber *subscriber, wn_cursor *entry, const wn_delivery *delivery,
                                const wn_set *members)
{
    wn_envelope converted;
    if (!convert(subscriber, entry, delivery->offset, &converted)) {
        leave_for_others(subscriber, entry, members);
        return false;
    }
    return hand_over(subscriber, &(wn_delivery){.form = WN_AS_STORED,
                                                .entry = wn_range_of(delivery->offset),
                                                .offset = delivery->offset,
                                                .envelope = &converted,
                                                .redeliveries = delivery->redeliveries,
                                                .size = converted.bytes.len});
}

void wn_finish(wn_subscription *subscription, wn_range offsets)
{
    if (!subscription->topic->stream) {
        wn_set_remove(&subscription->pending, offsets);
        return;
    }
    wn_set_add(&subscription->acked, offsets);
    if (!wn_link_is_listed(&subscription->acking))
        wn_list_append(&subscription->topic->shard->acking, &subscription->acking);
}

static void take_off(wn_subscriber *subscriber, wn_cursor *entry, wn_range offsets)
{
    wn_subscription *subscription = subscriber->subscription;
    uint64_t count = offsets.to - offsets.from;
    wn_unwant(subscriber, entry, offsets);
    if (subscription->topic->stream && !subscriber->acks_on_send) {
        wn_set_add(&subscriber->unacked, offsets);
        subscriber->view.unacked += (uint32_t)count;
    } else {
        wn_finish(subscription, offsets);
    }
    subscriber->sent_below = WN_MAX(subscriber->sent_below, offsets.to);
    subscriber->permits -= (int64_t)count;
    subscriber->view.sent += count;
    subscription->messages_out += count;
    subscription->topic->messages_out += count;
    subscription->topic->shard->messages_out += count;
    wn_update_credit(subscriber);
}

static void note_chunk_sent(wn_subscriber *subscriber, const wn_cursor *chunk)
{
    wn_idmap *half_sent = &wn_extras_of(subscriber)->half_sent;
    wn_idmap_remove(half_sent, wn_chunked_id_of(chunk));
    if (chunk->envelope.is_last_chunk)
        return;
    if (half_sent->count == WN_CHUNKED_MESSAGES_MAX)
        wn_idmap_free(half_sent);
    wn_idmap_put(half_sent, wn_chunked_id_of(chunk), subscriber);
}

bool wn_send_together(wn_subscriber *subscriber, wn_cursor *entry, const wn_set *source)
{
    wn_delivery delivery = {.form = WN_AS_STORED, .entry = entry->offsets, .envelope = &entry->envelope};
    wn_set members = {.range = entry->offsets};
    if (!goes_whole(subscriber, entry, source)) {
        members = (wn_set){0};
        wn_set_add_within(&members, source, entry->offsets);
        delivery.members = wn_set_has_all(&members, entry->offsets) ? NULL : &members;
        delivery.form = wn_cursor_open(entry) ? WN_AS_MASKED : WN_AS_STORED;
        delivery.batch = entry->batch;
        if (!delivery.members)
            delivery.form = WN_AS_STORED;
    }
    delivery.offset = wn_set_next(&members, 0);
    delivery.redeliveries = wn_redeliveries_of(subscriber->subscription, delivery.offset);
    delivery.size =
        delivery.form == WN_AS_MASKED ? (size_t)entry->envelope.inflated_size : entry->envelope.bytes.len;
    bool is_sent = entry->envelope.encoding == subscriber->encoding
                       ? hand_over(subscriber, &delivery)
                       : hand_over_converted(subscriber, entry, &delivery, &members);
    if (is_sent) {
        WN_SET_EACH_RANGE (run, &members, entry->offsets)
            take_off(subscriber, entry, run);
        if (entry->envelope.chunked_id.len > 0)
            note_chunk_sent(subscriber, entry);
    }
    wn_set_clear(&members);
    return is_sent;
}

bool wn_send_single(wn_subscriber *subscriber, wn_cursor *entry, uint64_t offset)
{
    uint32_t index = (uint32_t)(offset - entry->offsets.from);
    wn_delivery delivery = {.form = WN_AS_SINGLE,
                            .entry = entry->offsets,
                            .offset = offset,
                            .envelope = &entry->envelope,
                            .batch = entry->batch,
                            .redeliveries = wn_redeliveries_of(subscriber->subscription, offset)};
    delivery.size = wn_batch_metadata(entry->batch, index).len + wn_batch_payload(entry->batch, index).len;
    if (subscriber->encoding == WN_PULSAR
            ? !hand_over(subscriber, &delivery)
            : !hand_over_converted(subscriber, entry, &delivery, &(wn_set){.range = wn_range_of(offset)}))
        return false;
    take_off(subscriber, entry, wn_range_of(offset));
    return true;
}

void wn_land(wn_subscriber *subscriber, wn_range offsets)
{
    const wn_subscription *subscription = subscriber->subscription;
    wn_set_remove(&subscriber->unacked, offsets);
    subscriber->view.unacked -= (uint32_t)(offsets.to - offsets.from);
    if (subscription->type == WN_KEY_SHARED)
        wn_keys_release(subscription->routing->keys, offsets);
    wn_update_credit(subscriber);
}

void wn_land_among(wn_subscriber *subscriber, const wn_set *offsets)
{
    if (wn_set_is_empty(&subscriber->unacked))
        return;
    wn_set held = {0};
    wn_set_add_all(&held, &subscriber->unacked);
    wn_set_keep_only(&held, offsets);
    WN_SET_EACH_RANGE (run, &held, WN_EVERY_OFFSET)
        wn_land(subscriber, run);
    wn_set_clear(&held);
}

static void take_back(wn_subscriber *subscriber, wn_range window, bool counts)
{
    wn_subscription *subscription = subscriber->subscription;
    WN_SET_EACH_RANGE (run, &subscriber->unacked, window) {
        wn_land(subscriber, run);
        wn_set_add(&subscription->unrouted, run);
        if (counts) {
            wn_tally_raise(&subscription->redeliveries, &(wn_set){.range = run});
            subscription->redelivered += run.to - run.from;
        }
    }
    /* If an acknowledgement makes a batch go out as singles, a crash must not make it whole again. */
    subscription->routing->resume_turn = subscription->topic->shard->turn;
    wn_schedule(subscription);
}

void wn_take_back_all(wn_subscriber *subscriber)
{
    take_back(subscriber, WN_EVERY_OFFSET, false);
}

void wn_subscriber_return(wn_subscriber *subscriber, wn_range offsets)
{
    take_back(subscriber, offsets, true);
}

void wn_subscriber_forget_searches(wn_subscriber *subscriber)
{
    wn_subscriber_extras *extras = wn_extras_if_any(subscriber);
    if (extras)
        extras->last = wn_no_subscriber_extras.last;
}

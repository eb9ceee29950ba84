#include "broker/publish.h"

#include <inttypes.h>

#include "broker/catalog.h"
#include "broker/marks.h"
#include "broker/rates.h"
#include "broker/records.h"
#include "broker/retention.h"
#include "broker/timers.h"
#include "broker/work.h"

wn_sequence *wn_sequence_find(const wn_topic *topic, wn_bytes producer)
{
    wn_sequence *sequence = NULL;
    WN_TABLE_FIND(topic->sequences, topic->shard->seed, producer, sequence);
    return sequence;
}

bool wn_drops_duplicates(const wn_topic *topic)
{
    return topic->stream && topic->settings.deduplication;
}

wn_status wn_check_disk_room(const wn_shard *shard, size_t extra, wn_error *error)
{
    if (wn_store_free_space(shard->store) < shard->settings->limits_disk_free + extra)
        return wn_fail(error, WN_FULL,
                       "the disk has less free space than limits.disk_free (%" PRIu64 " bytes)",
                       shard->settings->limits_disk_free);
    return WN_OK;
}

void wn_update_gate(wn_topic *topic)
{
    topic->backlog_gate =
        topic->is_terminated || topic->is_backlog_too_old ? 0 : topic->settings.limits_backlog;
}

static wn_status refusal_by(const wn_topic *topic, wn_policy holds)
{
    return wn_policy_of(topic, holds, false) ? WN_HELD : WN_FULL;
}

static wn_status check_past_gate(wn_topic *topic, size_t ahead, wn_error *error)
{
    if (topic->is_terminated)
        return wn_fail(error, WN_TERMINATED, "%s has been terminated, and takes no more messages",
                       topic->name);
    if (topic->is_backlog_too_old)
        return wn_fail(error, refusal_by(topic, WN_POLICY_BACKLOG_AGE_HOLDS),
                       "the backlog of %s is older than its namespace's backlogQuota (%" PRIu64 " s)",
                       topic->name, wn_policy_of(topic, WN_POLICY_BACKLOG_AGE, 0) / 1000);
    if (wn_measure_backlog(topic) + ahead < topic->settings.limits_backlog)
        return WN_OK;
    return wn_fail(error, refusal_by(topic, WN_POLICY_BACKLOG_SIZE_HOLDS),
                   "the backlog of %s has reached %s (%" PRIu64 " bytes)", topic->name,
                   wn_policy_of(topic, WN_POLICY_BACKLOG_SIZE, 0) ? "its namespace's backlogQuota"
                                                                  : "limits.backlog",
                   topic->settings.limits_backlog);
}

wn_status wn_check_room_to_publish(wn_topic *topic, size_t ahead, wn_error *error)
{
    const wn_shard *shard = topic->shard;
    if (!topic->stream)
        return WN_OK;
    if (!topic->is_temporary && wn_check_disk_room(shard, 0, error) != WN_OK)
        return WN_FULL;
    if (topic->backlog_bound + ahead >= topic->backlog_gate && check_past_gate(topic, ahead, error) != WN_OK)
        return error->status;
    return wn_check_state_room(shard, 0, error);
}

/* On a non-persistent topic the subscription is put in `reached`, to be served at once. */
static void give(wn_subscription *subscription, const wn_cursor *entry, wn_range offsets, wn_link *reached)
{
    if (wn_is_hidden(entry->label, subscription))
        return;
    wn_set_add(&subscription->pending, offsets);
    if (!subscription->routing)
        return;
    wn_set_add(&subscription->unrouted, offsets);
    if (reached)
        wn_list_append(reached, &subscription->task.link);
    else
        wn_schedule_when_durable(subscription);
}

static void give_to_filtered(wn_cursor *entry, wn_link *reached)
{
    wn_topic *topic = entry->topic;
    if (!wn_cursor_open(entry)) {
        for (wn_subscription *each = topic->subscriptions; each; each = each->hh.next) {
            if (each->filtered) {
                wn_set_add(&each->unreadable, entry->offsets);
                give(each, entry, entry->offsets, reached);
            }
        }
        return;
    }
    for (uint64_t offset = entry->offsets.from; offset < entry->offsets.to; offset++) {
        wn_cursor_view(entry, offset, 0);
        const wn_matches *matches = wn_cursor_match(entry, topic->filtered);
        for (size_t i = 0; i < matches->count; i++) {
            wn_subscription *subscription = matches->owners[i];
            const wn_selector *second =
                subscription->selectors[WN_BROUGHT] ? subscription->selectors[WN_ASSIGNED] : NULL;
            if (second)
                subscription->evaluated += wn_selector_cost(second);
            if (!second || wn_cursor_passes(entry, second))
                give(subscription, entry, wn_range_of(offset), reached);
        }
    }
}

static void give_to_subscriptions(wn_cursor *entry, wn_link *reached)
{
    wn_topic *topic = entry->topic;
    topic->next_offset = entry->offsets.to;
    WN_LIST_EACH (link, &topic->unfiltered)
        give(WN_CONTAINER(link, wn_subscription, unfiltered), entry, entry->offsets, reached);
    if (topic->filtered)
        give_to_filtered(entry, reached);
}

static void mark(wn_cursor *entry)
{
    wn_mark_hidden(entry->topic, entry->offsets, entry->label.hidden_from);
    if (!wn_cursor_open(entry))
        return;
    for (uint64_t offset = entry->offsets.from; offset < entry->offsets.to; offset++) {
        wn_traits traits = wn_cursor_traits(entry, offset);
        wn_mark_traits(entry->topic, offset, traits.priority, traits.expires_ms);
    }
}

/* The same live and at a restart. If duplicates are dropped, the note ends in a sequence id and a producer.
 */
static bool apply_entry(wn_cursor *entry, wn_reader reader)
{
    wn_topic *topic = entry->topic;
    if (wn_reader_has_more(&reader)) {
        uint64_t sequence = wn_read_varint(&reader);
        wn_sequence_note(topic, wn_read_rest(&reader), sequence, entry->stored_ms);
    }
    topic->shard->latest_stored_ms = WN_MAX(topic->shard->latest_stored_ms, entry->stored_ms);
    topic->has_batches |= entry->envelope.count > 1;
    if (entry->envelope.deliver_at_ms > entry->stored_ms)
        wn_delay_add(topic, entry->offsets, entry->envelope.deliver_at_ms);
    /* Only a queue is worth looking into Pulsar messages for. */
    if (entry->envelope.encoding == WN_AMQP || topic->queue)
        mark(entry);
    give_to_subscriptions(entry, NULL);
    wn_mark_untidy(topic);
    return !reader.failed;
}

wn_status wn_apply_stored_entry(wn_shard *shard, uint64_t topic_id, const wn_stored_entry *stored,
                                wn_error *error)
{
    wn_topic *topic = wn_idmap_get(&shard->topics_by_id, topic_id);
    wn_cursor entry;
    wn_reader note;
    if (topic && stored->offsets.from >= topic->next_offset &&
        !wn_cursor_point(&entry, topic, stored, &note) &&
        entry.envelope.count == stored->offsets.to - stored->offsets.from && apply_entry(&entry, note))
        return WN_OK;
    return wn_fail(error, WN_DAMAGED, "a stored message does not fit what came before it");
}

static wn_status check_properties(const wn_settings *settings, uint32_t count, wn_error *error)
{
    if (count > settings->limits_properties)
        return wn_fail(error, WN_LIMIT,
                       "a message with %u properties is over limits.properties (%" PRIu64 ")", count,
                       settings->limits_properties);
    return WN_OK;
}

wn_status wn_check_envelope(const wn_settings *settings, const wn_envelope *envelope, wn_error *error)
{
    if (envelope->is_transactional)
        return wn_fail(error, WN_UNSUPPORTED, "Pulsar transactions are not supported");
    if (envelope->payload.len > settings->limits_message_size)
        return wn_fail(error, WN_LIMIT, "a payload of %zu bytes is over limits.message_size (%" PRIu64 ")",
                       envelope->payload.len, settings->limits_message_size);
    if (envelope->is_batch && envelope->inflated_size > settings->limits_batch_size)
        return wn_fail(error, WN_LIMIT,
                       "a batch of %" PRIu64 " bytes is over limits.batch_size (%" PRIu64 ")",
                       envelope->inflated_size, settings->limits_batch_size);
    return check_properties(settings, envelope->property_count, error);
}

/* Properties inside a batch are counted only where it is opened anyway. */
static wn_status check_entry(wn_cursor *entry, wn_error *error)
{
    const wn_topic *topic = entry->topic;
    wn_status status = wn_check_envelope(topic->shard->settings, &entry->envelope, error);
    if (status != WN_OK || !entry->envelope.is_batch || !(topic->filtered || topic->queue))
        return status;
    wn_cursor_open(entry);
    return check_properties(topic->shard->settings, entry->most_properties, error);
}

/* Clients differ on which of a batch's sequence ids stands outside it, so look inside for the last. */
static uint64_t highest_sequence(wn_cursor *entry)
{
    uint64_t highest = WN_MAX(entry->envelope.sequence, entry->envelope.highest_sequence);
    if (entry->envelope.count > 1 && entry->envelope.highest_sequence == 0 && wn_cursor_open(entry))
        highest = WN_MAX(highest, wn_batch_last_sequence(entry->batch));
    return highest;
}

static void store(wn_cursor *entry, const wn_stored_entry *stored, wn_bytes sequence)
{
    wn_topic *topic = entry->topic;
    uint64_t bytes_before = wn_stream_bytes(topic->stream);
    wn_stream_append(topic->stream, stored);
    apply_entry(entry, wn_reader_of(sequence));
    uint64_t added = wn_stream_bytes(topic->stream) - bytes_before;
    topic->backlog_bound += added;
    if (topic->is_temporary)
        wn_charge_state(topic, added);
    if (!wn_link_is_listed(&topic->published))
        wn_list_append(&topic->shard->published, &topic->published);
}

static void pass_through(wn_cursor *entry, const wn_stored_entry *passing)
{
    wn_topic *topic = entry->topic;
    wn_link reached;
    wn_list_init(&reached);
    give_to_subscriptions(entry, &reached);
    topic->visible_end = topic->next_offset;
    topic->shard->passing = passing;
    for (wn_link *link; (link = wn_list_pop(&reached));)
        wn_work_pass_through(WN_CONTAINER(link, wn_subscription, task.link));
    topic->shard->passing = NULL;
    wn_batch_forget(topic, entry->offsets.from);
}

/* With a producer's name, the sequence id is noted under it. */
static void publish(wn_cursor *entry, const char *producer, uint64_t sequence)
{
    wn_topic *topic = entry->topic;
    uint8_t note[WN_NOTE_HEAD_MAX + WN_VARINT_MAX + WN_NAME_MAX];
    uint8_t *rest = wn_cursor_put_note(entry, note);
    uint8_t *end = producer ? wn_put_bytes(wn_put_varint(rest, sequence), wn_bytes_of(producer)) : rest;
    wn_stored_entry stored = {.offsets = entry->offsets,
                              .stored_ms = entry->stored_ms,
                              .published_ms =
                                  entry->envelope.publish_ms ? entry->envelope.publish_ms : entry->stored_ms,
                              .note = {note, (size_t)(end - note)},
                              .data = entry->envelope.bytes,
                              .data_crc = entry->envelope.crc};
    if (topic->stream)
        store(entry, &stored, (wn_bytes){rest, (size_t)(end - rest)});
    else
        pass_through(entry, &stored);
    wn_count_arrival(topic, entry->envelope.count, entry->envelope.bytes.len);
}

static void point_at_end(wn_cursor *entry, wn_topic *topic, const wn_envelope *envelope, wn_label label)
{
    wn_shard *shard = topic->shard;
    uint64_t now_ms = shard->env->wall_ms(shard->env);
    wn_cursor_init(entry, topic, (wn_range){topic->next_offset, topic->next_offset + envelope->count},
                   WN_MAX(now_ms, shard->latest_stored_ms), envelope, label);
}

void wn_topic_publish(wn_topic *topic, const wn_envelope *envelope, wn_label label)
{
    wn_cursor entry;
    point_at_end(&entry, topic, envelope, label);
    publish(&entry, NULL, 0);
}

/* False if it is a duplicate. The chunks of a message share a sequence id, which counts at the last. */
static bool publish_once(const wn_producer *producer, wn_cursor *entry)
{
    if (!wn_drops_duplicates(producer->topic)) {
        publish(entry, NULL, 0);
        return true;
    }
    uint64_t sequence = highest_sequence(entry);
    const wn_sequence *last = wn_sequence_find(producer->topic, wn_bytes_of(producer->name));
    if (last && (int64_t)sequence <= (int64_t)last->sequence)
        return false;
    publish(entry, entry->envelope.is_last_chunk ? producer->name : NULL, sequence);
    return true;
}

wn_status wn_producer_publish(wn_producer *producer, const wn_envelope *envelope, wn_range *offsets,
                              wn_error *error)
{
    wn_topic *topic = producer->topic;
    *offsets = (wn_range){0};
    if (wn_link_is_listed(&producer->waiting))
        return wn_fail(error, WN_BUSY, "the producer is still waiting to have %s to itself", topic->name);
    if (topic == topic->shard->departed) {
        topic->shard->late_replies += envelope->count;
        return WN_OK;
    }
    wn_cursor entry;
    point_at_end(&entry, topic, envelope, (wn_label){0});
    wn_status status = wn_check_room_to_publish(topic, 0, error);
    if (status == WN_OK)
        status = check_entry(&entry, error);
    if (status == WN_OK && publish_once(producer, &entry))
        *offsets = entry.offsets;
    else
        wn_batch_forget(topic, entry.offsets.from); /* Its offsets will go to another entry. */
    return status;
}

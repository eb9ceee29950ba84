/* apply_subscriptions.c: applies the records about subscriptions. */
#include "broker/absences.h"
#include "broker/catalog.h"
#include "broker/fates.h"
#include "broker/marks.h"
#include "broker/outcomes.h"
#include "broker/overlay.h"
#include "broker/records.h"
#include "broker/routing.h"
#include "broker/scan.h"
#include "broker/timers.h"
#include "broker/work.h"

/* A stored selector was accepted under the limits of its day, so only the highest that can be set apply. */
static const wn_selector_limits stored_limits = {.max_size = SIZE_MAX, .max_depth = 1024};

static wn_subscription *read_subscription(wn_shard *shard, wn_reader *reader)
{
    wn_subscription *subscription = wn_idmap_get(&shard->subscriptions_by_id, wn_read_varint(reader));
    reader->failed |= !subscription;
    return reader->failed ? NULL : subscription;
}

/* Blank text gives NULL. `current` is used again if it has that text. */
static wn_selector *compile_stored(wn_bytes text, wn_selector *current, wn_reader *reader)
{
    if (text.len == 0)
        return NULL;
    if (current && wn_bytes_equal(wn_selector_text(current), text))
        return wn_selector_ref(current);
    wn_selector *selector = wn_selector_compile((const char *)text.data, text.len, &stored_limits, NULL);
    reader->failed |= !selector;
    if (selector && wn_selector_identity(selector).len > 0)
        return selector;
    wn_selector_free(selector);
    return NULL;
}

static void leave_index(wn_subscription *subscription)
{
    wn_topic *topic = subscription->topic;
    wn_link_remove(&subscription->unfiltered);
    if (!subscription->filtered)
        return;
    subscription->type_misses += wn_index_type_misses(subscription->filtered);
    subscription->evaluated += wn_index_evaluated(subscription->filtered);
    wn_index_remove(topic->filtered, subscription->filtered);
    subscription->filtered = NULL;
    if (--topic->filtered_count == 0) {
        wn_index_free(topic->filtered);
        topic->filtered = NULL;
    }
}

/* Filed under one of its selectors. Publishing checks the other, if it has both. */
static void enter_index(wn_subscription *subscription)
{
    wn_topic *topic = subscription->topic;
    if (!wn_is_filtered(subscription)) {
        wn_list_append(&topic->unfiltered, &subscription->unfiltered);
        return;
    }
    if (topic->filtered_count++ == 0)
        topic->filtered = wn_index_new(topic->shard->seed, wn_message_name_at);
    wn_selector *const *selectors = subscription->selectors;
    wn_selector *filed = selectors[WN_BROUGHT] ? selectors[WN_BROUGHT] : selectors[WN_ASSIGNED];
    subscription->filtered = wn_index_add(topic->filtered, filed, subscription);
}

static void wake_browsers(const wn_topic *topic)
{
    for (wn_subscription *each = topic->subscriptions; each; each = each->hh.next)
        if (each->standing == WN_JMS_QUEUE && each->is_reader)
            wn_schedule(each);
}

static void end_sift(wn_subscription *subscription)
{
    if (subscription->sift && subscription->standing == WN_JMS_QUEUE)
        wake_browsers(subscription->topic);
    for (size_t i = 0; subscription->sift && i < WN_SELECTOR_SLOTS; i++)
        wn_selector_free(subscription->sift->selectors[i]);
    if (subscription->sift)
        wn_scan_free(&subscription->sift->scan);
    free(subscription->sift);
    subscription->sift = NULL;
}

static wn_sift *begin_sift(wn_subscription *subscription, wn_range offsets)
{
    end_sift(subscription);
    subscription->sift = wn_calloc(1, sizeof(wn_sift));
    subscription->sift->offsets = offsets;
    wn_schedule(subscription);
    return subscription->sift;
}

static uint64_t name_hash(const wn_subscription *subscription)
{
    return wn_hash(wn_bytes_of(subscription->name), subscription->topic->shard->seed);
}

static void take_standing(wn_subscription *subscription)
{
    wn_topic *topic = subscription->topic;
    if (strcmp(subscription->name, WN_QUEUE_NAME) == 0) {
        topic->queue = subscription;
        subscription->standing = WN_JMS_QUEUE;
    } else if (subscription->flags & WN_SUBSCRIPTION_IS_JMS) {
        subscription->standing = subscription->is_reader ? WN_JMS_QUEUE : WN_JMS_SUBSCRIBER;
    }
    if ((subscription->flags & WN_SUBSCRIPTION_IS_NAMED) &&
        !wn_idmap_get(&topic->shard->named, name_hash(subscription)))
        wn_idmap_put(&topic->shard->named, name_hash(subscription), subscription);
}

static void lose_standing(wn_subscription *subscription)
{
    wn_topic *topic = subscription->topic;
    if (wn_is_queue(subscription))
        topic->queue = NULL;
    if ((subscription->flags & WN_SUBSCRIPTION_IS_NAMED) &&
        wn_idmap_get(&topic->shard->named, name_hash(subscription)) == subscription)
        wn_idmap_remove(&topic->shard->named, name_hash(subscription));
}

void wn_apply_subscription(wn_shard *shard, wn_reader *reader)
{
    uint64_t id = wn_read_varint(reader);
    wn_topic *topic = wn_read_topic(shard, reader);
    wn_bytes name = wn_read_sized(reader);
    unsigned flags = (unsigned)wn_read_varint(reader);
    uint64_t no_local = wn_read_varint(reader);
    if (!topic || reader->failed || wn_subscription_find(topic, name) ||
        wn_idmap_get(&shard->subscriptions_by_id, id)) {
        reader->failed = true;
        return;
    }
    wn_subscription *subscription = wn_calloc(1, sizeof *subscription + name.len + 1);
    subscription->topic = topic;
    subscription->id = id;
    wn_put_bytes((uint8_t *)subscription->name, name);
    subscription->is_durable = flags & WN_SUBSCRIPTION_IS_DURABLE;
    subscription->is_reader = flags & WN_SUBSCRIPTION_IS_READER;
    topic->reader_count += subscription->is_reader;
    subscription->flags = flags;
    subscription->no_local = no_local;
    subscription->aged_offset = WN_NO_OFFSET;
    subscription->start_entry = topic->next_offset;
    take_standing(subscription);
    wn_work_init(subscription);
    WN_TABLE_ADD(topic->subscriptions, shard->seed, wn_bytes_of(subscription->name), subscription);
    wn_idmap_put(&shard->subscriptions_by_id, id, subscription);
    shard->next_subscription_id = WN_MAX(shard->next_subscription_id, id + 1);
    enter_index(subscription);
    wn_charge_state(topic, sizeof *subscription + name.len);
}

void wn_subscription_free(wn_subscription *subscription)
{
    wn_topic *topic = subscription->topic;
    if (topic->shard->census.next == subscription)
        topic->shard->census.next = subscription->hh.next;
    wn_dispatchers_free(subscription);
    topic->reader_count -= subscription->is_reader;
    lose_standing(subscription);
    leave_index(subscription);
    end_sift(subscription);
    for (size_t i = 0; i < WN_SELECTOR_SLOTS; i++) {
        wn_absences_remove(topic, subscription->selectors[i]);
        wn_selector_free(subscription->selectors[i]);
    }
    wn_fates_forget(subscription);
    wn_set_clear(&subscription->pending);
    wn_set_clear(&subscription->unreadable);
    wn_set_clear(&subscription->acked);
    wn_tally_clear(&subscription->redeliveries);
    wn_forget_held_back(subscription, &(wn_set){.range = WN_EVERY_OFFSET});
    wn_link_remove(&subscription->task.link);
    wn_link_remove(&subscription->reading.link);
    wn_link_remove(&subscription->acking);
    wn_link_remove(&subscription->lingering);
    wn_idmap_remove(&topic->shard->subscriptions_by_id, subscription->id);
    WN_TABLE_REMOVE(topic->subscriptions, subscription);
    wn_mark_untidy(topic);
    free((void *)subscription->properties.items);
    free(subscription);
}

void wn_apply_subscription_deleted(wn_shard *shard, wn_reader *reader)
{
    wn_subscription *subscription = read_subscription(shard, reader);
    bool is_undone = wn_read_varint(reader) != 0;
    if (!subscription)
        return;
    /* The next send makes the queue again, from the earliest message. */
    wn_topic *topic = subscription->topic;
    if (wn_is_queue(subscription) && topic->stream && !is_undone) {
        WN_SET_EACH_RANGE (run, wn_stream_offsets(topic->stream), WN_EVERY_OFFSET)
            wn_mark_hidden(topic, run, WN_JMS_QUEUE);
    }
    wn_subscription_free(subscription);
}

/* They are the rest of the record. The result is one allocation: the pairs, then the bytes they point to. */
static wn_properties read_properties(wn_reader *reader)
{
    uint64_t count = wn_read_varint(reader);
    wn_bytes encoded = wn_read_rest(reader);
    reader->failed |= count > encoded.len;
    if (reader->failed || count == 0)
        return (wn_properties){0};
    wn_property *items = wn_malloc((size_t)count * sizeof *items + encoded.len);
    uint8_t *copy = (uint8_t *)(items + count);
    wn_put_bytes(copy, encoded);
    wn_reader pairs = wn_reader_of((wn_bytes){copy, encoded.len});
    for (size_t i = 0; i < count; i++) {
        items[i].name = wn_read_sized(&pairs);
        items[i].text = wn_read_sized(&pairs);
    }
    reader->failed |= pairs.failed;
    return (wn_properties){items, (size_t)count};
}

void wn_apply_configure(wn_shard *shard, wn_reader *reader)
{
    size_t record_size = reader->left;
    wn_subscription *subscription = read_subscription(shard, reader);
    if (!subscription)
        return;
    wn_topic *topic = subscription->topic;
    uint64_t type = wn_read_varint(reader);
    wn_bytes texts[WN_SELECTOR_SLOTS] = {[WN_BROUGHT] = wn_read_sized(reader)};
    wn_properties properties = read_properties(reader);
    texts[WN_ASSIGNED] = wn_properties_get(properties, WN_SELECTOR_PROPERTY);
    wn_selector *selectors[WN_SELECTOR_SLOTS];
    for (size_t i = 0; i < WN_SELECTOR_SLOTS; i++)
        selectors[i] = compile_stored(texts[i], subscription->selectors[i], reader);
    /* A repair goes on past a record that fails, which must then have changed nothing. */
    reader->failed |= type > WN_KEY_SHARED;
    if (reader->failed) {
        for (size_t i = 0; i < WN_SELECTOR_SLOTS; i++)
            wn_selector_free(selectors[i]);
        free((void *)properties.items);
        return;
    }
    subscription->type = (uint32_t)type;
    free((void *)subscription->properties.items);
    subscription->properties = properties;
    wn_charge_state(topic, record_size);

    bool has_changed = false;
    for (size_t i = 0; i < WN_SELECTOR_SLOTS; i++) {
        wn_selector *selector = selectors[i];
        has_changed |= !wn_selector_equal(selector, subscription->selectors[i]);
        wn_absences_add(topic, selector);
        wn_absences_remove(topic, subscription->selectors[i]);
        wn_selector_free(subscription->selectors[i]);
        subscription->selectors[i] = selector;
        wn_charge_state(topic, selector ? wn_selector_memory(selector) : 0);
    }
    if (!has_changed)
        return;
    wn_fates_note_new_selector(subscription);
    leave_index(subscription);
    enter_index(subscription);
    subscription->trusted_from = wn_is_filtered(subscription) ? topic->next_offset : 0;
    if (subscription->routing)
        wn_routing_restart(subscription->routing);
}

void wn_apply_seek(wn_shard *shard, wn_reader *reader)
{
    wn_subscription *subscription = read_subscription(shard, reader);
    uint64_t from = wn_read_varint(reader);
    uint64_t form = wn_read_varint(reader);
    reader->failed |= form > WN_START_WITH_BATCH || (subscription && !subscription->topic->stream);
    if (!subscription || reader->failed)
        return;
    wn_topic *topic = subscription->topic;
    wn_set_clear(&subscription->pending);
    wn_set_clear(&subscription->unreadable);
    wn_tally_clear(&subscription->redeliveries);
    wn_forget_held_back(subscription, &(wn_set){.range = WN_EVERY_OFFSET});
    end_sift(subscription);
    if (from < topic->next_offset) {
        wn_set_add_all(&subscription->pending, wn_stream_offsets(topic->stream));
        wn_set_remove(&subscription->pending, (wn_range){0, from});
        wn_remove_hidden(subscription);
    }
    subscription->trusted_from = subscription->passed_below = 0;
    subscription->start_form = (wn_start_form)form;
    wn_range entry = wn_stream_entry_at(topic->stream, from);
    subscription->start_entry = entry.from == entry.to && form == WN_START_FREELY ? from : entry.from;
    wn_fates_forget(subscription);
    wn_charge_state(topic, wn_set_memory(&subscription->pending));

    if (!wn_set_is_empty(&subscription->pending)) {
        /* What was spare may be needed again. */
        wn_set_clear(&topic->spare);
        if (shard->census.topic == topic)
            wn_set_remove_all(&shard->census.spare, &subscription->pending);
        topic->backlog_bound = wn_stream_bytes(topic->stream);
        if (wn_is_filtered(subscription) || subscription->no_local || wn_is_queue(subscription)) {
            wn_sift *sift = begin_sift(subscription, (wn_range){from, topic->next_offset});
            for (size_t i = 0; i < WN_SELECTOR_SLOTS; i++)
                sift->selectors[i] = wn_selector_ref(subscription->selectors[i]);
        }
    }
    if (subscription->routing)
        wn_routing_restart(subscription->routing);
}

static void remove_pending(wn_subscription *subscription, const wn_set *offsets)
{
    wn_set_remove_all(&subscription->pending, offsets);
    wn_set_remove_all(&subscription->unreadable, offsets);
    wn_tally_forget(&subscription->redeliveries, offsets);
    if (!wn_set_is_empty(&subscription->held_back))
        wn_forget_held_back(subscription, offsets);
    wn_mark_untidy(subscription->topic);
}

void wn_subscription_discard(wn_subscription *subscription, const wn_set *offsets)
{
    if (subscription->routing)
        wn_routing_forget(subscription->routing, offsets);
    remove_pending(subscription, offsets);
}

void wn_apply_sifted(wn_shard *shard, wn_reader *reader)
{
    wn_subscription *subscription = read_subscription(shard, reader);
    uint64_t reached = wn_read_varint(reader);
    if (!subscription || !subscription->sift) {
        reader->failed = true;
        return;
    }
    wn_set misses = {0};
    wn_set_read(&misses, reader);
    wn_set_read(&subscription->unreadable, reader);
    /* Routing stops at the sift, so the misses can be nowhere else. */
    if (subscription->routing)
        wn_set_remove_all(&subscription->unrouted, &misses);
    remove_pending(subscription, &misses);
    wn_set_clear(&misses);
    subscription->sift->offsets.from = reached;
    if (reached >= subscription->sift->offsets.to)
        end_sift(subscription);
}

void wn_apply_passed(wn_shard *shard, wn_reader *reader)
{
    wn_subscription *subscription = read_subscription(shard, reader);
    if (!subscription)
        return;
    subscription->passed_by = wn_read_varint(reader);
    subscription->passed_below = wn_read_varint(reader);
}

void wn_apply_acks(wn_shard *shard, wn_reader *reader)
{
    while (wn_reader_has_more(reader)) {
        wn_subscription *subscription = read_subscription(shard, reader);
        wn_set acked = {0};
        wn_set_read(&acked, reader);
        if (subscription && !reader->failed)
            remove_pending(subscription, &acked);
        wn_set_clear(&acked);
    }
}

void wn_apply_subscription_state(wn_shard *shard, wn_reader *reader)
{
    wn_subscription *subscription = read_subscription(shard, reader);
    if (!subscription)
        return;
    wn_set_read(&subscription->pending, reader);
    wn_set_read(&subscription->unreadable, reader);
    subscription->trusted_from = wn_read_varint(reader);
    subscription->start_form = (wn_start_form)wn_read_varint(reader);
    subscription->start_entry = wn_read_varint(reader);
    if (!wn_reader_has_more(reader))
        return;
    uint64_t from = wn_read_varint(reader);
    wn_sift *sift = begin_sift(subscription, (wn_range){from, wn_read_varint(reader)});
    for (size_t i = 0; i < WN_SELECTOR_SLOTS; i++)
        sift->selectors[i] = compile_stored(wn_read_sized(reader), subscription->selectors[i], reader);
}

static void rest(wn_subscription *subscription, uint64_t offset, uint64_t due_ms)
{
    wn_set_add(&subscription->held_back, wn_range_of(offset));
    wn_timer_add(&subscription->topic->shard->timers,
                 (wn_timer){due_ms, subscription->id, offset, WN_TIMER_RETRY,
                            wn_redeliveries_of(subscription, offset)});
}

void wn_apply_failed(wn_shard *shard, wn_reader *reader)
{
    wn_subscription *subscription = read_subscription(shard, reader);
    uint64_t due_ms = wn_read_varint(reader);
    wn_set failed = {0};
    wn_set_read(&failed, reader);
    if (subscription && !reader->failed) {
        wn_set_keep_only(&failed, &subscription->pending);
        wn_tally_raise(&subscription->redeliveries, &failed);
        wn_set_remove_all(&subscription->held_back, &failed); /* The end of an earlier rest was not logged. */
        for (uint64_t offset = 0; due_ms > 0 && (offset = wn_set_next(&failed, offset)) != WN_NO_OFFSET;
             offset++)
            rest(subscription, offset, due_ms);
    }
    wn_set_clear(&failed);
}

void wn_apply_redeliveries(wn_shard *shard, wn_reader *reader)
{
    wn_subscription *subscription = read_subscription(shard, reader);
    if (subscription)
        wn_tally_read(&subscription->redeliveries, reader);
}

void wn_apply_resting(wn_shard *shard, wn_reader *reader)
{
    wn_subscription *subscription = read_subscription(shard, reader);
    uint64_t offset = wn_read_varint(reader);
    uint64_t due_ms = wn_read_varint(reader);
    if (subscription && !reader->failed)
        rest(subscription, offset, due_ms);
}

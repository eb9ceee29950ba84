#include "broker/outcomes.h"

#include <inttypes.h>
#include <stdio.h>

#include "broker/catalog.h"
#include "broker/fates.h"
#include "broker/flight.h"
#include "broker/publish.h"
#include "broker/records.h"

#define DEAD_LETTER_PREFIX "DLQ."

typedef enum { FAILED_TOO_OFTEN, RELEASED_TOO_OFTEN, REJECTED, CAUSES } cause;

/* The rest of a message that its dead-letter queue could not take. */
enum { UNMOVED_REST_MS = 1000 };

void wn_hold_back(wn_subscriber *subscriber, wn_range offsets)
{
    wn_land(subscriber, offsets);
    wn_set_add(&subscriber->subscription->held_back, offsets);
}

bool wn_is_dying(const wn_subscription *subscription, uint64_t offset)
{
    bool is_found = false;
    for (size_t i = 0; subscription->dying && i < CAUSES; i++)
        is_found |= wn_set_has(&subscription->dying[i], offset);
    return is_found;
}

bool wn_is_resting(const wn_subscription *subscription, uint64_t offset, uint32_t failures)
{
    return wn_set_has(&subscription->held_back, offset) &&
           wn_redeliveries_of(subscription, offset) == failures && !wn_is_dying(subscription, offset);
}

static void spare(wn_subscription *subscription, const wn_set *offsets)
{
    bool is_any_left = false;
    for (size_t i = 0; subscription->dying && i < CAUSES; i++) {
        wn_set_remove_all(&subscription->dying[i], offsets);
        is_any_left |= !wn_set_is_empty(&subscription->dying[i]);
    }
    if (!is_any_left) {
        free(subscription->dying);
        subscription->dying = NULL;
    }
}

void wn_forget_held_back(wn_subscription *subscription, const wn_set *offsets)
{
    wn_set_remove_all(&subscription->held_back, offsets);
    spare(subscription, offsets);
    if (subscription->routing && subscription->type != WN_SHARED)
        wn_schedule(subscription); /* Later messages were waiting for them. */
}

static void put_back(wn_subscription *subscription, const wn_set *offsets)
{
    wn_set_remove_all(&subscription->held_back, offsets);
    if (subscription->routing) {
        wn_set_add_all(&subscription->unrouted, offsets);
        wn_schedule(subscription);
    }
}

static void finish(wn_subscription *subscription, const wn_set *offsets)
{
    wn_forget_held_back(subscription, offsets);
    WN_SET_EACH_RANGE (run, offsets, WN_EVERY_OFFSET)
        wn_finish(subscription, run);
}

static const char *own_name_of(const wn_topic *topic)
{
    return topic->name + topic->space_to + 1;
}

bool wn_is_dead_letter_queue(const wn_topic *topic)
{
    return wn_bytes_starts_with(wn_bytes_of(own_name_of(topic)), WN_LITERAL(DEAD_LETTER_PREFIX));
}

static void condemn(wn_subscription *subscription, const wn_set *offsets, cause why)
{
    if (wn_set_is_empty(offsets))
        return;
    if (subscription->topic->is_temporary) {
        subscription->dropped += wn_set_count(offsets);
        finish(subscription, offsets);
        return;
    }
    if (!subscription->dying)
        subscription->dying = wn_calloc(CAUSES, sizeof(wn_set));
    wn_set_add_all(&subscription->dying[why], offsets);
    wn_set_add_all(&subscription->held_back, offsets);
    wn_schedule(subscription);
}

/* With a rest they stay held back, until their timers fire. */
static void count_failure(wn_subscription *subscription, const wn_set *offsets, uint64_t rest_ms)
{
    wn_shard *shard = subscription->topic->shard;
    wn_buffer *record = wn_record_begin(shard, WN_RECORD_FAILED);
    wn_write_varint(record, subscription->id);
    wn_write_varint(record, rest_ms > 0 ? shard->env->wall_ms(shard->env) + rest_ms : 0);
    wn_set_write(offsets, record);
    wn_record_commit(shard, subscription->is_durable);
    subscription->redelivered += wn_set_count(offsets);
}

static void fail(wn_subscription *subscription, wn_set *offsets)
{
    const wn_topic *topic = subscription->topic;
    count_failure(subscription, offsets, topic->settings.redelivery_delay);
    wn_set exhausted = {0};
    uint64_t offset = wn_is_dead_letter_queue(topic) ? WN_NO_OFFSET : wn_set_next(offsets, 0);
    for (; offset != WN_NO_OFFSET; offset = wn_set_next(offsets, offset + 1))
        if (wn_redeliveries_of(subscription, offset) >= topic->settings.redelivery_max)
            wn_set_add(&exhausted, wn_range_of(offset));
    wn_set_remove_all(offsets, &exhausted);
    condemn(subscription, &exhausted, FAILED_TOO_OFTEN);
    wn_set_clear(&exhausted);
    if (topic->settings.redelivery_delay == 0)
        put_back(subscription, offsets);
}

void wn_conclude(wn_subscription *subscription, const wn_set *offsets, wn_outcome outcome)
{
    const wn_topic *topic = subscription->topic;
    wn_set held = {0};
    WN_SET_EACH_RANGE (run, offsets, WN_EVERY_OFFSET)
        wn_set_add_within(&held, &subscription->held_back, run);
    wn_set_remove_all(&held, &subscription->acked); /* By a Pulsar consumer, in this turn. */
    if (wn_set_is_empty(&held))
        return;
    if (outcome == WN_UNSEEN || outcome == WN_NOT_HERE || topic->shard->is_stopping)
        put_back(subscription, &held);
    else if (outcome == WN_ACCEPTED)
        finish(subscription, &held);
    else if (outcome == WN_FAILED || outcome == WN_FAILED_HERE)
        fail(subscription, &held);
    else if (wn_is_dead_letter_queue(topic))
        count_failure(subscription, &held, UNMOVED_REST_MS);
    else
        condemn(subscription, &held, outcome == WN_REJECTED ? REJECTED : RELEASED_TOO_OFTEN);
    wn_set_clear(&held);
}

static wn_status find_dead_letter_queue(wn_topic *origin, uint64_t offset, wn_topic **found, wn_error *error)
{
    char text[WN_NAME_MAX + sizeof DEAD_LETTER_PREFIX];
    size_t own_from = origin->space_to + 1;
    (void)snprintf(text, sizeof text, "%.*s" DEAD_LETTER_PREFIX "%.*s", (int)own_from, origin->name,
                   (int)(origin->base_len - own_from), own_name_of(origin));
    wn_topic_name name;
    wn_status status = wn_topic_name_parse(wn_bytes_of(text), &name, error);
    if (status != WN_OK)
        return status;
    *found = wn_member(origin->shard, &name, (uint32_t)(offset % wn_member_count(origin->shard, &name)));
    if (!*found)
        status = wn_topic_ensure(origin->shard, &name, found, error);
    if (status == WN_OK)
        status = wn_check_room_to_publish(*found, 0, error);
    return status == WN_OK ? wn_shared_subscription_ensure(*found, WN_LITERAL(WN_QUEUE_NAME), error) : status;
}

static void describe(const wn_subscription *subscription, uint64_t offset, cause why, char *out, size_t size)
{
    uint64_t most = subscription->topic->settings.redelivery_max;
    if (why == FAILED_TOO_OFTEN)
        (void)snprintf(out, size, "its delivery failed %u times, and redelivery.max is %" PRIu64,
                       wn_redeliveries_of(subscription, offset), most);
    else if (why == RELEASED_TOO_OFTEN)
        (void)snprintf(out, size, "one consumer released it redelivery.max (%" PRIu64 ") times", most);
    else
        (void)snprintf(out, size, "a consumer rejected it");
}

static wn_status move(wn_subscription *subscription, wn_cursor *entry, uint64_t offset, cause why,
                      wn_error *error)
{
    wn_topic *queue = NULL;
    wn_status status = find_dead_letter_queue(entry->topic, offset, &queue, error);
    if (status != WN_OK)
        return status;
    char reason[128];
    describe(subscription, offset, why, reason, sizeof reason);
    wn_buffer letter = {0};
    wn_whereabouts where = wn_cursor_whereabouts(entry, subscription, offset);
    wn_write_dead_letter(wn_cursor_view(entry, offset, 0), &where, wn_bytes_of(subscription->name),
                         wn_bytes_of(reason), &letter);
    wn_envelope envelope;
    const char *fault = entry->envelope.encoding == WN_AMQP
                            ? wn_envelope_read_amqp(wn_buffer_bytes(&letter), &envelope)
                            : wn_envelope_read(wn_buffer_bytes(&letter), &envelope);
    if (!fault)
        wn_topic_publish(queue, &envelope, (wn_label){.hidden_from = WN_JMS_SUBSCRIBER});
    queue->shard->budget -= (int64_t)(letter.len / 1024);
    wn_buffer_free(&letter);
    return fault ? wn_fail(error, WN_INVALID, "%s", fault) : WN_OK;
}

void wn_move_dead_letters(wn_subscription *subscription)
{
    wn_topic *topic = subscription->topic;
    wn_shard *shard = topic->shard;
    wn_record_acks(shard); /* A Pulsar consumer may have acknowledged one meanwhile. */
    for (bool has_warned = false; subscription->dying && shard->budget > 0;) {
        cause why = FAILED_TOO_OFTEN;
        while (wn_set_is_empty(&subscription->dying[why]))
            why++;
        uint64_t offset = wn_set_next(&subscription->dying[why], 0);
        wn_cursor entry;
        if (!wn_cursor_load(&entry, topic, offset, &subscription->reading))
            return;
        wn_set one = {.range = wn_range_of(offset)};
        wn_error error;
        if (move(subscription, &entry, offset, why, &error) == WN_OK) {
            wn_fates_note_one(subscription, WN_FATE_DEAD_LETTERED, offset);
            finish(subscription, &one);
            subscription->dead_lettered++;
            shard->dead_letters++;
            continue;
        }
        if (!has_warned)
            wn_report(shard->env, WN_LEVEL_WARN,
                      "a dead letter of '%s' on %s stays there, to be delivered again: %s",
                      subscription->name, topic->name, error.text);
        has_warned = true;
        spare(subscription, &one);
        count_failure(subscription, &one, UNMOVED_REST_MS);
    }
}

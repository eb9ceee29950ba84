#include "broker/by_hand.h"

#include "broker/catalog.h"
#include "broker/fates.h"
#include "broker/flight.h"
#include "broker/looking.h"
#include "broker/members.h"
#include "broker/outcomes.h"
#include "broker/publish.h"
#include "broker/routing.h"

enum { COST_OF_PUBLISHING = 16, BYTES_PER_UNIT_OF_WORK = 256, SUBSCRIPTIONS_PER_UNIT_OF_WORK = 4 };

/* A key goes where a JMS sender would put that group. */
static uint32_t choose_partition(wn_shard *shard, const wn_topic_name *name, const wn_envelope *envelope)
{
    wn_message_point(&shard->message, envelope, NULL, 0, true);
    wn_bytes key = wn_message_ordering_key(&shard->message);
    return (uint32_t)((key.len > 0 ? wn_hash(key, 0) : shard->next_client_id++) %
                      wn_member_count(shard, name));
}

wn_status wn_publish_by_hand(const wn_subject *subject, wn_audience audience, const wn_envelope *envelope,
                             wn_message_id *id, int32_t *partition, wn_error *error)
{
    static const unsigned hidden_from[] = {[WN_TO_THE_QUEUE] = WN_JMS_SUBSCRIBER,
                                           [WN_TO_SUBSCRIBERS] = WN_JMS_QUEUE,
                                           [WN_TO_A_SUBSCRIPTION] = WN_JMS_QUEUE | WN_JMS_SUBSCRIBER};
    wn_shard *shard = subject->shard;
    wn_topic_name name = *subject->topic;
    uint32_t index = choose_partition(shard, &name, envelope);
    const wn_topic *member = wn_member(shard, &name, index);
    if (member && member->partition != name.partition)
        wn_topic_name_of_partition(subject->topic, index, &name);
    if (!member && name.is_temporary)
        return wn_fail(error, WN_NOT_FOUND, "the temporary destination %s does not exist", name.full);

    /* As a producer, so that it is refused wherever one would be. It is gone before its port could be used.
     */
    wn_producer *producer = NULL;
    wn_status status = wn_check_envelope(shard->settings, envelope, error);
    if (status == WN_OK)
        status = wn_producer_attach(shard, subject->role,
                                    &(wn_producer_request){.topic = &name, .address = ""}, &producer, error);
    if (status != WN_OK)
        return status;
    wn_topic *topic = producer->topic;
    wn_producer_detach(producer);
    status = wn_check_room_to_publish(topic, 0, error);
    if (status == WN_OK && audience == WN_TO_THE_QUEUE)
        status = wn_shared_subscription_ensure(topic, WN_LITERAL(WN_QUEUE_NAME), error);
    if (status != WN_OK)
        return status;
    *id = (wn_message_id){topic->id, topic->next_offset};
    *partition = topic->partition;
    wn_topic_publish(topic, envelope, (wn_label){.hidden_from = hidden_from[audience]});
    return WN_OK;
}

wn_status wn_check_dead_letter_queue(const wn_subject *subject, wn_error *error)
{
    wn_topic *topic = NULL;
    wn_status status = wn_subject_find_topic(subject, &topic, error);
    if (status == WN_OK && !wn_is_dead_letter_queue(topic))
        return wn_fail(error, WN_INVALID, "%s is not a dead-letter queue: those are named DLQ.NAME",
                       subject->topic->full);
    return status;
}

static wn_status check_at_rest(const wn_subscription *queue, uint64_t offset, wn_error *error)
{
    if (!queue || !wn_set_has(&queue->pending, offset))
        return wn_fail(error, WN_NOT_FOUND, "it is no longer in the dead-letter queue");
    if (wn_set_has(&queue->held_back, offset))
        return wn_fail(error, WN_BUSY, "it is in a consumer's transaction, or rests after a failed delivery");
    if (!queue->routing)
        return WN_OK;
    WN_LIST_EACH (link, &queue->routing->subscribers) {
        const wn_subscriber *each = WN_CONTAINER(link, wn_subscriber, link);
        if (wn_set_has(&each->unacked, offset))
            return wn_fail(error, WN_BUSY, "the consumer '%s' has it", each->view.name);
    }
    return WN_OK;
}

/* The subscription that is to get the letter, if it would: else the move would lose it. */
static wn_status find_home(const wn_subject *origin, const wn_envelope *letter, wn_subscription **home,
                           wn_error *error)
{
    wn_status status = wn_subject_find_subscription(origin, home, error);
    if (status != WN_OK)
        return status;
    wn_subscription *chosen = wn_subscription_find(
        wn_member(origin->shard, origin->topic, choose_partition(origin->shard, origin->topic, letter)),
        origin->subscription);
    *home = chosen ? chosen : *home;
    wn_topic *topic = (*home)->topic;
    status = wn_look_allow(origin->role, topic, error);
    if (status != WN_OK)
        return status;
    wn_cursor entry;
    wn_cursor_init(&entry, topic, wn_range_of(topic->next_offset), 0, letter, (wn_label){0});
    wn_cursor_view(&entry, topic->next_offset, 0);
    if (!wn_look_passes(&entry, (*home)->selectors[WN_BROUGHT]) ||
        !wn_look_passes(&entry, (*home)->selectors[WN_ASSIGNED]))
        return wn_fail(error, WN_INVALID, "the selector of '%s' on %s no longer matches it", (*home)->name,
                       topic->name);
    return wn_check_room_to_publish(topic, 0, error);
}

static void finish(wn_subscription *subscription, uint64_t offset)
{
    if (subscription->routing)
        wn_routing_forget(subscription->routing, &(wn_set){.range = wn_range_of(offset)});
    wn_finish(subscription, wn_range_of(offset));
}

/* The other subscriptions have had it already. A reader sees whatever is stored. */
static void publish_for(const wn_subscription *home, const wn_envelope *letter)
{
    wn_topic *topic = home->topic;
    uint64_t offset = topic->next_offset;
    wn_topic_publish(
        topic, letter,
        (wn_label){.hidden_from = (WN_JMS_QUEUE | WN_JMS_SUBSCRIBER) & ~(unsigned)home->standing});
    for (wn_subscription *each = topic->subscriptions; each; each = each->hh.next) {
        if (each != home && !each->is_reader && wn_set_has(&each->pending, offset)) {
            wn_fates_note_one(each, WN_FATE_ANOTHERS, offset);
            finish(each, offset);
        }
    }
    topic->shard->budget -= (int64_t)(COST_OF_PUBLISHING + letter->bytes.len / BYTES_PER_UNIT_OF_WORK +
                                      HASH_COUNT(topic->subscriptions) / SUBSCRIPTIONS_PER_UNIT_OF_WORK);
}

static wn_status send_home(const wn_subject *subject, wn_cursor *entry, uint64_t offset, wn_error *error)
{
    wn_message *message = wn_cursor_view(entry, offset, 0);
    wn_dead_letter_notes notes = wn_read_dead_letter_notes(message);
    wn_topic_name origin;
    if (entry->envelope.is_batch && !wn_cursor_open(entry))
        return wn_fail(error, WN_INVALID, "it is in a batch that cannot be read");
    if (notes.subscription.len == 0 || wn_topic_name_parse(notes.origin, &origin, error) != WN_OK)
        return wn_fail(error, WN_INVALID,
                       "it does not say where it came from, so the broker did not put it there");
    char *subscription = wn_bytes_dup(notes.subscription);
    wn_buffer written = {0};
    wn_whereabouts where = wn_cursor_whereabouts(entry, entry->topic->queue, offset);
    wn_write_returned_letter(message, &where, &written);
    wn_envelope letter;
    const char *fault = entry->envelope.encoding == WN_AMQP
                            ? wn_envelope_read_amqp(wn_buffer_bytes(&written), &letter)
                            : wn_envelope_read(wn_buffer_bytes(&written), &letter);
    wn_subscription *home = NULL;
    wn_subject target = {subject->shard, subject->role, &origin, wn_bytes_of(subscription)};
    wn_status status =
        fault ? wn_fail(error, WN_INVALID, "%s", fault) : find_home(&target, &letter, &home, error);
    if (status == WN_OK)
        publish_for(home, &letter);
    wn_buffer_free(&written);
    free(subscription);
    return status;
}

wn_status wn_move_dead_letter_back(const wn_subject *subject, wn_message_id id, wn_waiter *waiter,
                                   wn_error *error)
{
    wn_cursor entry;
    wn_status status = wn_check_dead_letter_queue(subject, error);
    if (status == WN_OK)
        status = wn_look_find(subject, id, waiter, &entry, error);
    if (status == WN_OK)
        status = check_at_rest(entry.topic->queue, id.offset, error);
    if (status == WN_OK)
        status = send_home(subject, &entry, id.offset, error);
    if (status == WN_OK)
        finish(entry.topic->queue, id.offset);
    return status;
}

/* jms_consumer.c: an AMQP consumer, as a subscriber on each partition of its destination. They share its
 * credit. Every one is on a Shared subscription, which alone honours delays and acknowledges in any order. */
#include <inttypes.h>

#include "broker/catalog.h"
#include "broker/flight.h"
#include "broker/jms_client.h"
#include "broker/outcomes.h"
#include "broker/records.h"
#include "broker/routing.h"
#include "broker/warming.h"

typedef struct {
    wn_jms_consumer *consumer;
    wn_subscriber *subscriber; /* NULL once the broker has closed it. */
    uint32_t index;
    uint64_t drain_below;
    bool has_made_subscription;
} part;

struct wn_jms_consumer {
    wn_link link;
    wn_shard *shard;
    const wn_jms_consumer_port *port;
    void *owner;
    part **parts;
    size_t part_count, part_capacity, next_part;
    uint32_t credit;
    wn_waiter draining;
    bool is_queue, has_ended;

    /* What a partition is attached with. */
    wn_jms_wishes wishes;
    bool is_durable, is_browser;
    char *topic;
    wn_buffer subscription, browsed, name, selector, metadata;
};

static bool deliver(void *owner, const wn_delivery *delivery)
{
    const part *from = owner;
    wn_jms_consumer *consumer = from->consumer;
    if (consumer->credit == 0 || consumer->has_ended)
        return false;
    wn_stamped stamped;
    wn_stamp_amqp(delivery->envelope, delivery->redeliveries, &stamped);
    wn_jms_delivery out = {{delivery->offset, from->index}, stamped.header, stamped.rest};
    if (!consumer->port->deliver(consumer->owner, &out))
        return false;
    consumer->credit--;
    consumer->next_part = from->index + 1;
    return true;
}

static void end(wn_jms_consumer *consumer)
{
    wn_link_remove(&consumer->draining.link);
    if (!consumer->has_ended) {
        consumer->has_ended = true;
        consumer->port->ended(consumer->owner);
    }
}

static void on_closed(void *owner)
{
    part *closed = owner;
    closed->subscriber = NULL;
    end(closed->consumer);
}

static void warm(const void *owner, unsigned steps)
{
    const wn_jms_consumer *consumer = ((const part *)owner)->consumer;
    if (steps == 1)
        wn_prefetch(consumer, offsetof(wn_jms_consumer, wishes));
    else
        wn_prefetch(consumer->owner, (size_t)4 * WN_CACHE_LINE);
}

static const wn_subscriber_port port = {.deliver = deliver, .closed = on_closed, .warm = warm};

/* ---- Attaching ---- */

static wn_subscriber_request request_of(const wn_jms_consumer *consumer, const wn_topic_name *topic)
{
    wn_bytes subscription = wn_buffer_bytes(&consumer->subscription);
    return (wn_subscriber_request){
        .jms = &consumer->wishes,
        .topic = topic,
        .subscription = subscription,
        .name = wn_buffer_bytes(&consumer->name),
        .type = WN_SHARED,
        .is_durable = consumer->is_durable,
        .may_create_topic = true,
        .is_reader = consumer->is_browser,
        .wants_singles = true,
        .start = {.kind = wn_bytes_is(subscription, WN_QUEUE_NAME) ? WN_AT_EARLIEST : WN_AT_LATEST},
        .selector = wn_buffer_bytes(&consumer->selector),
        .metadata = wn_buffer_bytes(&consumer->metadata),
        .miss = consumer->is_queue ? WN_MISS_STAYS : WN_MISS_IGNORED,
        .address = consumer->wishes.client->peer,
        .port = &port};
}

/* A browser's subscription is never logged, so it can simply be given a copy of the backlog. */
static wn_status fill_browser(wn_subscription *browser, wn_bytes browsed_name, wn_error *error)
{
    wn_status status = wn_shared_subscription_ensure(browser->topic, browsed_name, error);
    const wn_subscription *browsed = wn_subscription_find(browser->topic, browsed_name);
    if (status != WN_OK || !browsed)
        return status;
    wn_subscription_configure(browser, WN_SHARED, browsed->selectors[WN_BROUGHT], browsed->properties);
    wn_set_add_all(&browser->pending, &browsed->pending);
    wn_set_add_all(&browser->unreadable, &browsed->unreadable);
    wn_tally_copy(&browser->redeliveries, &browsed->redeliveries);
    browser->trusted_from = WN_MAX(browsed->trusted_from, browsed->sift ? browsed->sift->offsets.to : 0);
    wn_routing_restart(browser->routing);
    return WN_OK;
}

static wn_status add_part(wn_jms_consumer *consumer, const wn_topic_name *name, wn_error *error)
{
    part *added = wn_malloc(sizeof *added);
    *added = (part){.consumer = consumer, .index = (uint32_t)consumer->part_count};
    consumer->parts =
        wn_grow(consumer->parts, &consumer->part_capacity, consumer->part_count + 1, sizeof(part *));
    consumer->parts[consumer->part_count++] = added;
    wn_topic_name partition;
    if (consumer->wishes.flags & WN_SUBSCRIPTION_SPANS_PARTITIONS) {
        wn_topic_name_of_partition(name, added->index, &partition);
        name = &partition;
    }
    wn_subscriber_request request = request_of(consumer, name);
    request.owner = added;
    added->has_made_subscription =
        !wn_subscription_find(wn_topic_find(consumer->shard, name), request.subscription);
    wn_status status = wn_subscriber_attach(consumer->shard, consumer->wishes.client->role, &request, NULL,
                                            &added->subscriber, error);
    if (status == WN_OK && consumer->is_browser)
        status = fill_browser(added->subscriber->subscription, wn_buffer_bytes(&consumer->browsed), error);
    return status;
}

static wn_status add_parts(wn_jms_consumer *consumer, const wn_topic_name *name, wn_error *error)
{
    wn_status status = WN_OK;
    for (uint32_t count = wn_member_count(consumer->shard, name);
         consumer->part_count < count && status == WN_OK;)
        status = add_part(consumer, name, error);
    return status;
}

void wn_jms_follow_partitions(wn_shard *shard, const wn_topic_name *name)
{
    WN_LIST_EACH (link, &shard->jms_consumers) {
        wn_jms_consumer *consumer = WN_CONTAINER(link, wn_jms_consumer, link);
        if (consumer->has_ended || strcmp(consumer->topic, name->full) != 0)
            continue;
        wn_error error;
        if (add_parts(consumer, name, &error) == WN_OK) {
            wn_jms_consumer_resume(consumer);
            continue;
        }
        wn_report(shard->env, WN_LEVEL_WARN,
                  "closed a consumer that cannot read the new partitions of %s: %s", name->full, error.text);
        end(consumer);
    }
}

/* Deletes the subscription of that name if it is to be made anew, but only once nothing else can be refused.
 */
static wn_status take_name(wn_jms_consumer *consumer, const wn_jms_consumer_request *request,
                           const wn_topic_name *topic, wn_error *error)
{
    const wn_jms_client *client = consumer->wishes.client;
    if (request->is_durable && !topic->is_persistent)
        return wn_fail(error, WN_UNSUPPORTED, "%s keeps nothing, so it has no durable subscriptions",
                       topic->full);
    consumer->is_durable = request->is_durable;
    consumer->wishes.flags |= WN_SUBSCRIPTION_IS_NAMED | (request->is_shared ? WN_SUBSCRIPTION_IS_SHARED : 0);
    wn_subscription *existing = wn_named_find(client, request->subscription, request->is_durable,
                                              request->is_global, &consumer->subscription);
    if (!existing)
        return WN_OK;
    wn_selector *selector = NULL;
    bool is_replaced = false;
    wn_subscriber_request joining = request_of(consumer, topic);
    wn_status status = wn_role_check(client->role, WN_MAY_CONSUME, topic->full, error);
    if (status == WN_OK)
        status = wn_compile_selector(client->shard, request->selector, &selector, error);
    if (status == WN_OK)
        status = wn_named_check(existing, &joining, selector, &is_replaced, error);
    wn_selector_free(selector);
    if (status == WN_OK && is_replaced)
        status = wn_check_state_room(client->shard, request->selector.len, error);
    if (status == WN_OK && is_replaced)
        wn_named_remove(existing);
    return status;
}

static wn_status choose_subscription(wn_jms_consumer *consumer, const wn_jms_consumer_request *request,
                                     const wn_destination *destination, wn_error *error)
{
    uint64_t number = ++consumer->shard->next_client_id;
    consumer->is_queue = destination->is_queue;
    if (!destination->is_queue) {
        consumer->wishes.flags |= WN_SUBSCRIPTION_IS_JMS;
        consumer->wishes.no_local = request->no_local ? consumer->wishes.client->mark : 0;
        if (request->is_durable || request->is_shared)
            return take_name(consumer, request, &destination->topic, error);
        wn_buffer_printf(&consumer->subscription, "jms-topic:%" PRIu64, number);
    } else if (request->is_browser) {
        consumer->is_browser = consumer->wishes.acks_on_send = true;
        consumer->wishes.flags |=
            wn_bytes_is(destination->subscription, WN_QUEUE_NAME) ? WN_SUBSCRIPTION_IS_JMS : 0;
        wn_write_bytes(&consumer->browsed, destination->subscription);
        wn_buffer_printf(&consumer->subscription, WN_BROWSER_PREFIX "%" PRIu64 "|", number);
        wn_write_bytes(&consumer->subscription, destination->subscription);
    } else {
        consumer->is_durable = !destination->topic.is_temporary;
        wn_write_bytes(&consumer->subscription, destination->subscription);
    }
    return WN_OK;
}

static void look_at_drain(wn_waiter *waiter);

static void undo_parts(const wn_jms_consumer *consumer)
{
    for (size_t i = 0; i < consumer->part_count; i++)
        if (consumer->parts[i]->subscriber && consumer->parts[i]->has_made_subscription)
            wn_subscription_undo(consumer->parts[i]->subscriber->subscription);
}

wn_status wn_jms_consumer_open(wn_jms_client *client, const wn_jms_consumer_request *request,
                               wn_jms_consumer **opened, wn_error *error)
{
    wn_destination destination;
    wn_status status = wn_destination_parse(&request->address, &destination, error);
    if (status != WN_OK)
        return status;
    const wn_family *family = wn_family_find(client->shard, wn_bytes_of(destination.topic.full));
    wn_jms_consumer *consumer = wn_malloc(sizeof *consumer);
    *consumer = (wn_jms_consumer){
        .shard = client->shard,
        .port = request->port,
        .owner = request->owner,
        .draining.wake = look_at_drain,
        .wishes = {.client = client,
                   .flags = family && family->partitions > 0 ? WN_SUBSCRIPTION_SPANS_PARTITIONS : 0,
                   .acks_on_send = request->acks_on_send},
        .topic = wn_strdup(destination.topic.full)};
    wn_write_bytes(&consumer->name, request->name);
    wn_write_bytes(&consumer->selector, request->selector);
    wn_write_bytes(&consumer->metadata, request->metadata);
    wn_metadata_add(&consumer->metadata, WN_LITERAL("jms.clientId"), client->id);
    status = choose_subscription(consumer, request, &destination, error);
    if (status == WN_OK)
        status = add_parts(consumer, &destination.topic, error);
    if (status != WN_OK) {
        consumer->has_ended = true;
        undo_parts(consumer);
        wn_jms_consumer_close(consumer, false);
        return status;
    }
    wn_list_append(&client->shard->jms_consumers, &consumer->link);
    *opened = consumer;
    return WN_OK;
}

wn_jms_kind wn_jms_consumer_kind(const wn_jms_consumer *consumer)
{
    return consumer->is_queue ? WN_KIND_QUEUE : WN_KIND_TOPIC;
}

uint64_t wn_jms_consumer_setup_turn(const wn_jms_consumer *consumer)
{
    uint64_t turn = 0;
    for (size_t i = 0; i < consumer->part_count; i++)
        turn = WN_MAX(turn, consumer->parts[i]->subscriber->subscription->setup_turn);
    return turn;
}

/* ---- Credit ---- */

/* Partitions are served in the order in which they get credit, so that begins after the last to be served. */
void wn_jms_consumer_resume(wn_jms_consumer *consumer)
{

    for (size_t i = 0; i < consumer->part_count; i++) {
        wn_subscriber *subscriber =
            consumer->parts[(consumer->next_part + i) % consumer->part_count]->subscriber;
        if (subscriber) {
            subscriber->permits = WN_MIN(consumer->credit, INT32_MAX);
            wn_subscriber_resume(subscriber);
        }
    }
}

void wn_jms_consumer_flow(wn_jms_consumer *consumer, uint32_t credit, bool drain)
{
    bool was_draining = wn_link_is_listed(&consumer->draining.link);
    consumer->credit = credit;
    wn_jms_consumer_resume(consumer);
    wn_link_remove(&consumer->draining.link);
    if (!drain || consumer->has_ended)
        return;
    for (size_t i = 0; i < consumer->part_count && !was_draining; i++)
        consumer->parts[i]->drain_below = consumer->parts[i]->subscriber->subscription->topic->next_offset;
    wn_list_append(&consumer->shard->awaiting_progress, &consumer->draining.link);
}

static bool has_caught_up(const part *drained)
{
    const wn_subscriber *subscriber = drained->subscriber;
    const wn_subscription *subscription = subscriber->subscription;
    if (subscriber->view.unacked >= subscriber->unacked_limit ||
        ((subscriber->pauses & WN_PAUSED_BY_PLUGIN) && !subscription->is_reader))
        return true;
    return wn_set_next(&subscription->unrouted, 0) >= drained->drain_below &&
           wn_lane_horizon(subscriber->lane) == WN_NO_OFFSET &&
           wn_set_next(&subscriber->lane->ready, 0) >= drained->drain_below &&
           wn_set_is_empty(&subscriber->waiting);
}

static void look_at_drain(wn_waiter *waiter)
{
    wn_jms_consumer *consumer = WN_CONTAINER(waiter, wn_jms_consumer, draining);
    for (size_t i = 0; i < consumer->part_count && consumer->credit > 0; i++) {
        if (!has_caught_up(consumer->parts[i])) {
            wn_list_append(&consumer->shard->awaiting_progress, &waiter->link);
            return;
        }
    }
    consumer->credit = 0;
    wn_jms_consumer_resume(consumer);
    consumer->port->drained(consumer->owner);
}

/* ---- Settling and leaving ---- */

static bool is_released_too_often(wn_subscriber *subscriber, const wn_set *one)
{
    wn_tally_raise(&wn_extras_of(subscriber)->releases, one);
    return wn_tally_of(&subscriber->extras->releases, one->range.from) >=
           subscriber->subscription->topic->settings.redelivery_max;
}

void wn_jms_warm_consumers(const wn_jms_consumer *const *consumers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        wn_prefetch(consumers[i], offsetof(wn_jms_consumer, credit));
    for (size_t i = 0; i < count; i++)
        wn_prefetch(consumers[i]->parts, sizeof(part *));
    for (size_t i = 0; i < count; i++)
        wn_prefetch(consumers[i]->part_count == 1 ? consumers[i]->parts[0] : NULL, sizeof(part));
    wn_subscriber *subscribers[WN_MOST_WARMED];
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (consumers[i]->part_count == 1 && (subscribers[found] = consumers[i]->parts[0]->subscriber))
            found++;
    wn_warm_subscribers(subscribers, found);
}

void wn_jms_settle(wn_jms_consumer *consumer, wn_transaction *transaction, wn_jms_ticket ticket,
                   wn_outcome outcome)
{
    wn_subscriber *subscriber =
        ticket.partition < consumer->part_count ? consumer->parts[ticket.partition]->subscriber : NULL;
    if (!subscriber || !wn_set_has(&subscriber->unacked, ticket.offset)) {
        /* It may be delivered again, so what the transaction made of it must not stand. */
        if (transaction && !subscriber)
            wn_transaction_doom(transaction,
                                "it acknowledged a message of a consumer that the broker had closed");
        return;
    }
    wn_set one = {.range = wn_range_of(ticket.offset)};
    if (outcome == WN_ACCEPTED && !transaction) {
        wn_subscriber_ack(subscriber, one.range);
        return;
    }
    if (outcome == WN_RELEASED && !is_released_too_often(subscriber, &one))
        outcome = WN_UNSEEN;
    if (outcome == WN_NOT_HERE || outcome == WN_FAILED_HERE)
        wn_pass_over_from_now(subscriber, &wn_extras_of(subscriber)->refused, one.range);
    wn_hold_back(subscriber, one.range);
    if (transaction)
        wn_transaction_add_outcome(transaction, subscriber->subscription, ticket.offset, outcome);
    else
        wn_conclude(subscriber->subscription, &one, outcome);
}

static void fail_unsettled(const wn_jms_consumer *consumer)
{
    for (size_t i = 0; i < consumer->part_count; i++) {
        wn_subscriber *subscriber = consumer->parts[i]->subscriber;
        if (!subscriber)
            continue;
        wn_set held = {0};
        wn_set_add_all(&held, &subscriber->unacked);
        WN_SET_EACH_RANGE (run, &held, WN_EVERY_OFFSET)
            wn_hold_back(subscriber, run);
        wn_conclude(subscriber->subscription, &held, WN_FAILED);
        wn_set_clear(&held);
    }
}

void wn_jms_fail_all(wn_shard *shard)
{
    wn_transactions_fail_all(shard);
    WN_LIST_EACH (link, &shard->jms_consumers)
        fail_unsettled(WN_CONTAINER(link, wn_jms_consumer, link));
}

void wn_jms_consumer_close(wn_jms_consumer *consumer, bool is_lost)
{
    if (is_lost)
        fail_unsettled(consumer);
    for (size_t i = 0; i < consumer->part_count; i++) {
        if (consumer->parts[i]->subscriber)
            wn_subscriber_detach(consumer->parts[i]->subscriber);
        free(consumer->parts[i]);
    }
    wn_link_remove(&consumer->link);
    wn_link_remove(&consumer->draining.link);
    wn_buffer *texts[] = {&consumer->subscription, &consumer->browsed, &consumer->name, &consumer->selector,
                          &consumer->metadata};
    for (size_t i = 0; i < WN_COUNT(texts); i++)
        wn_buffer_free(texts[i]);
    free(consumer->topic);
    free(consumer->parts);
    free(consumer);
}

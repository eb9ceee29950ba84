#include "broker/subscriber.h"

#include "broker/catalog.h"
#include "broker/compaction.h"
#include "broker/flight.h"
#include "broker/footprint.h"
#include "broker/ranks.h"
#include "broker/records.h"
#include "broker/routing.h"
#include "broker/stats.h"
#include "broker/work.h"

/* How long a non-durable subscription waits for its consumer to come back after a seek. */
enum { LINGER_MS = 60000 };

/* A request whose selectors have been compiled and given their levels. */
typedef struct {
    const wn_subscriber_request *request;
    wn_selector *brought, *own, *assigned;
    bool names_assigned; /* Its subscription properties say what the selector is, even if blank. */
} application;

static wn_status compile_selectors(const wn_shard *shard, application *applying, wn_error *error)
{
    const wn_subscriber_request *request = applying->request;
    bool is_shared = wn_is_shared_type(request->type);
    bool stays = request->miss == WN_MISS_STAYS || (request->miss == WN_MISS_BY_TYPE && is_shared);
    wn_status status =
        wn_compile_selector(shard, request->selector, stays ? &applying->own : &applying->brought, error);
    if (status != WN_OK)
        return status;
    if (applying->own && !is_shared)
        return wn_fail(
            error, WN_INVALID,
            "jms.selector.reject.action=reschedule needs a Shared or Key_Shared subscription: on %s, a "
            "cumulative acknowledgement would lose the messages that stayed",
            wn_type_name(request->type));
    applying->names_assigned =
        wn_properties_get(request->subscription_properties, WN_SELECTOR_PROPERTY).data != NULL;
    return wn_check_properties(shard, request->subscription_properties, &applying->assigned, error);
}

static bool changes_assigned(const wn_subscription *subscription, const application *applying)
{
    return applying->names_assigned &&
           !wn_selector_equal(applying->assigned, subscription->selectors[WN_ASSIGNED]);
}

static unsigned jms_flags_of(const wn_subscriber_request *request)
{
    return request->jms ? request->jms->flags : 0;
}

static wn_status check_jms_rules(const wn_topic *topic, const application *applying, wn_error *error)
{
    const wn_subscriber_request *request = applying->request;
    if (topic && topic->is_temporary && (!request->jms || request->jms->client != topic->creator))
        return wn_fail(error, WN_DENIED,
                       "only the connection that made the temporary destination %s may consume from it",
                       topic->name);
    if (!wn_bytes_is(request->subscription, WN_QUEUE_NAME))
        return WN_OK;
    if (request->type != WN_SHARED || (!request->jms && (request->is_reader || !request->is_durable)))
        return wn_fail(error, WN_INVALID,
                       "'" WN_QUEUE_NAME "' is the topic's JMS queue, which is always durable and Shared");
    if (applying->brought ||
        (applying->names_assigned &&
         !wn_selector_equal(applying->assigned,
                            topic && topic->queue ? topic->queue->selectors[WN_ASSIGNED] : NULL)))
        return wn_fail(error, WN_INVALID,
                       "'" WN_QUEUE_NAME
                       "' is the topic's JMS queue, where a consumer's selector cannot drop what it misses: "
                       "use the consumer property " WN_SELECTOR_PROPERTY " alone");
    return WN_OK;
}

static wn_status check_fit(const wn_subscription *subscription, const application *applying, wn_error *error)
{
    const wn_subscriber_request *request = applying->request;
    if ((subscription->flags ^ jms_flags_of(request)) & WN_SUBSCRIPTION_IS_JMS)
        return wn_fail(error, WN_INVALID, "the subscription '%s' %s", subscription->name,
                       subscription->standing ? "belongs to JMS consumers"
                                              : "exists, and was not made by a JMS consumer");
    if (subscription->topic->stream && subscription->is_durable != request->is_durable)
        return wn_fail(error, WN_INVALID, "a %s subscription named '%s' already exists",
                       subscription->is_durable ? "durable" : "non-durable", subscription->name);
    if (!subscription->routing)
        return WN_OK;
    if (subscription->type != request->type)
        return wn_fail(error, WN_BUSY, "the subscription '%s' is %s while its consumers are attached",
                       subscription->name, wn_type_name(subscription->type));
    if (subscription->type == WN_EXCLUSIVE)
        return wn_fail(error, WN_BUSY, "the Exclusive subscription '%s' already has a consumer",
                       subscription->name);
    if (changes_assigned(subscription, applying) ||
        (subscription->type != WN_FAILOVER &&
         !wn_selector_equal(applying->brought, subscription->selectors[WN_BROUGHT])))
        return wn_fail(
            error, WN_INVALID,
            "the subscription '%s' has other consumers, so its subscription-level selector cannot change",
            subscription->name);
    return WN_OK;
}

/* Stored properties stay, except that a consumer may change the selector among them. */
static void configure_for(wn_subscription *subscription, const application *applying)
{
    const wn_subscriber_request *request = applying->request;
    const wn_selector *brought =
        subscription->routing ? subscription->selectors[WN_BROUGHT] : applying->brought;
    wn_properties stored = subscription->properties;
    bool adopts = stored.count == 0 && request->subscription_properties.count > 0;
    if (adopts || !changes_assigned(subscription, applying)) {
        if (adopts || subscription->type != request->type ||
            !wn_selector_equal(brought, subscription->selectors[WN_BROUGHT]))
            wn_subscription_configure(subscription, request->type, brought,
                                      adopts ? request->subscription_properties : stored);
        return;
    }
    wn_property *merged = wn_calloc(stored.count + 1, sizeof *merged);
    size_t count = 0;
    for (size_t i = 0; i < stored.count; i++)
        if (!wn_bytes_is(stored.items[i].name, WN_SELECTOR_PROPERTY))
            merged[count++] = stored.items[i];
    merged[count++] =
        (wn_property){WN_LITERAL(WN_SELECTOR_PROPERTY),
                      wn_properties_get(request->subscription_properties, WN_SELECTOR_PROPERTY)};
    wn_subscription_configure(subscription, request->type, brought, (wn_properties){merged, count});
    free(merged);
}

static wn_subscriber *new_subscriber(wn_shard *shard, const wn_role *role, const application *applying)
{
    const wn_subscriber_request *request = applying->request;
    size_t texts_size = request->metadata.len + 1 + request->name.len + 1;
    wn_subscriber *subscriber = wn_calloc(1, sizeof *subscriber + texts_size);
    uint8_t *name = wn_put_bytes((uint8_t *)subscriber->texts, request->metadata) + 1;
    wn_put_bytes(name, request->name);
    subscriber->texts_size = (uint32_t)texts_size;
    subscriber->extras = &wn_no_subscriber_extras;
    subscriber->view = (wn_consumer){.id = ++shard->next_client_id,
                                     .name = (const char *)name,
                                     .role = role->name,
                                     .priority = request->priority};
    subscriber->address = request->address;
    subscriber->port = request->port;
    subscriber->owner = request->owner;
    subscriber->brought = wn_selector_ref(applying->brought);
    subscriber->wants_singles = request->wants_singles;
    subscriber->reads_compacted = request->reads_compacted;
    subscriber->encoding = request->jms ? WN_AMQP : WN_PULSAR;
    subscriber->acks_on_send = request->jms && request->jms->acks_on_send;
    subscriber->stated = wn_selector_ref(applying->own ? applying->own : applying->brought);
    if (request->key_ranges) {
        size_t size = request->key_range_count * sizeof(wn_key_range);
        wn_extras_of(subscriber)->key_ranges = memcpy(wn_malloc(size), request->key_ranges, size);
        wn_extras_of(subscriber)->key_range_count = request->key_range_count;
    }
    return subscriber;
}

static void free_subscriber(wn_subscriber *subscriber)
{
    wn_set_clear(&subscriber->waiting);
    wn_ranks_free(&subscriber->waiting_ranks);
    wn_selector_free(subscriber->stated);
    wn_selector_free(subscriber->brought);
    wn_superseded_release(subscriber->skipped);
    wn_subscriber_free_extras(subscriber);
    free(subscriber);
}

/* The subscription compiled its own from the record, and one copy is enough. */
static void share_selector(wn_selector **held, wn_selector *stored)
{
    if (*held == stored || !*held || !stored ||
        !wn_bytes_equal(wn_selector_text(*held), wn_selector_text(stored)))
        return;
    wn_selector_free(*held);
    *held = wn_selector_ref(stored);
}

static void enter(wn_subscription *subscription, wn_subscriber *subscriber, wn_selector *own)
{
    wn_link_remove(&subscription->lingering);
    if (!subscription->routing)
        subscription->routing = wn_routing_new(subscription);
    subscriber->subscription = subscription;
    subscriber->unacked_limit =
        subscription->is_reader ? INT64_MAX : (int64_t)subscription->topic->shard->settings->limits_unacked;
    subscription->topic->subscriber_count++;
    subscription->topic->shard->subscriber_count++;
    share_selector(&subscriber->brought, subscription->selectors[WN_BROUGHT]);
    share_selector(&subscriber->stated, subscription->selectors[WN_BROUGHT]);
    wn_recall_cumulative_ack(subscriber);
    wn_routing_join(subscription->routing, subscriber, own);
    wn_charge_state(subscription->topic, wn_memory_of_newcomer(subscriber));
    if (subscription->routing->subscriber_count == 1)
        wn_elect(subscription->routing);
}

/* Makes the topic and the subscription if they are missing, and removes them again if the dispatcher refuses.
 */
static wn_status admit(wn_shard *shard, const application *applying, wn_start start,
                       wn_subscriber *subscriber, wn_error *error)
{
    const wn_subscriber_request *request = applying->request;
    bool is_new_topic = !wn_topic_find(shard, request->topic);
    wn_topic *topic = NULL;
    wn_status status = request->may_create_topic ? wn_topic_ensure(shard, request->topic, &topic, error)
                                                 : wn_topic_get(shard, request->topic, &topic, error);
    if (status != WN_OK)
        return status == WN_EXISTS
                   ? wn_fail(error, WN_INVALID, "%s is partitioned: name a partition", request->topic->full)
                   : status;
    wn_subscription *subscription = wn_subscription_find(topic, request->subscription);
    bool is_new = !subscription;
    if (is_new) {
        unsigned flags = request->is_durable && topic->stream ? WN_SUBSCRIPTION_IS_DURABLE : 0;
        subscription = wn_subscription_add(topic, request->subscription,
                                           (request->is_reader ? WN_SUBSCRIPTION_IS_READER : flags) |
                                               jms_flags_of(request),
                                           request->jms ? request->jms->no_local : 0);
    }
    status =
        wn_dispatchers_add(subscription, request->type, subscriber, request->subscription_properties, error);
    if (status != WN_OK) {
        if (is_new_topic)
            wn_topic_remove(topic);
        else if (is_new)
            wn_subscription_undo(subscription);
        return status;
    }
    configure_for(subscription, applying);
    if (is_new && topic->stream && start.offset < topic->next_offset)
        wn_subscription_seek(subscription, start);
    enter(subscription, subscriber, applying->own);
    return WN_OK;
}

static wn_status check_application(wn_shard *shard, application *applying, wn_waiter *waiter, wn_start *start,
                                   wn_error *error)
{
    const wn_subscriber_request *request = applying->request;
    wn_status status = wn_name_check("subscription", request->subscription, error);
    if (status == WN_OK)
        status = compile_selectors(shard, applying, error);
    wn_topic *topic = wn_topic_find(shard, request->topic);
    if (status == WN_OK)
        status = check_jms_rules(topic, applying, error);
    if (status == WN_OK)
        status = wn_check_state_room(shard, request->name.len + request->selector.len + request->metadata.len,
                                     error);
    const wn_subscription *subscription = wn_subscription_find(topic, request->subscription);
    /* Draining a backlog is how state shrinks, so a full broker still lets a consumer be the first on one. */
    if (status == WN_FULL && subscription && !subscription->routing && !applying->names_assigned)
        status = WN_OK;
    if (status != WN_OK)
        return status;
    if (subscription)
        return check_fit(subscription, applying, error);
    status = wn_check_subscription_room(shard, 1, error);
    return status == WN_OK ? wn_position_resolve(topic, request->start, waiter, start) : status;
}

wn_status wn_subscriber_attach(wn_shard *shard, const wn_role *role, const wn_subscriber_request *request,
                               wn_waiter *waiter, wn_subscriber **attached, wn_error *error)
{
    application applying = {.request = request};
    wn_start start = {0};
    wn_status status = wn_role_check(role, WN_MAY_CONSUME, request->topic->full, error);
    if (status == WN_OK)
        status = check_application(shard, &applying, waiter, &start, error);
    if (status == WN_OK) {
        wn_subscriber *subscriber = new_subscriber(shard, role, &applying);
        status = admit(shard, &applying, start, subscriber, error);
        if (status == WN_OK)
            *attached = subscriber;
        else
            free_subscriber(subscriber);
    }
    wn_selector_free(applying.brought);
    wn_selector_free(applying.own);
    wn_selector_free(applying.assigned);
    return status;
}

static void remove_subscriber(wn_subscriber *subscriber)
{
    wn_subscription *subscription = subscriber->subscription;
    wn_routing *routing = subscription->routing;
    wn_routing_leave(routing, subscriber);
    wn_dispatchers_remove(subscription, subscriber);
    if (routing->active == subscriber)
        routing->active = NULL;
    subscription->topic->subscriber_count--;
    subscription->topic->shard->subscriber_count--;
    wn_mark_untidy(subscription->topic);
    free_subscriber(subscriber);
    if (routing->subscriber_count == 0) {
        wn_routing_free(routing);
        subscription->routing = NULL;
    }
}

void wn_subscriber_detach(wn_subscriber *subscriber)
{
    wn_subscription *subscription = subscriber->subscription;
    remove_subscriber(subscriber);
    bool is_kept =
        subscription->is_durable || (subscription->topic->is_temporary && wn_is_queue(subscription));
    if (!subscription->routing && !is_kept)
        wn_subscription_remove(subscription);
}

void wn_close_subscribers(wn_subscription *subscription)
{
    while (subscription->routing) {
        wn_subscriber *subscriber =
            WN_CONTAINER(wn_list_pop(&subscription->routing->subscribers), wn_subscriber, link);
        assert(subscriber->subscription == subscription);
        subscriber->port->closed(subscriber->owner);
        remove_subscriber(subscriber);
    }
}

uint64_t wn_subscriber_topic_id(const wn_subscriber *subscriber)
{
    return subscriber->subscription->topic->id;
}

wn_status wn_subscriber_unsubscribe(wn_subscriber *subscriber, bool force, wn_error *error)
{
    wn_subscription *subscription = subscriber->subscription;
    if (subscription->routing->subscriber_count > 1 && !force)
        return wn_fail(error, WN_BUSY, "the subscription '%s' has other consumers", subscription->name);
    wn_subscription_remove(subscription);
    return WN_OK;
}

void wn_subscription_move(wn_subscription *subscription, wn_start start)
{
    wn_shard *shard = subscription->topic->shard;
    wn_close_subscribers(subscription);
    wn_subscription_seek(subscription, start);
    if (!subscription->is_durable) {
        subscription->linger_until_ms = shard->env->monotonic_ms(shard->env) + LINGER_MS;
        wn_list_append(&shard->lingering, &subscription->lingering);
    }
}

wn_status wn_subscriber_seek(wn_subscriber *subscriber, wn_position position, wn_waiter *waiter,
                             wn_error *error)
{
    wn_subscription *subscription = subscriber->subscription;
    wn_topic *topic = subscription->topic;
    if (!topic->stream)
        return wn_fail(error, WN_UNSUPPORTED, "a non-persistent topic keeps nothing to seek in");
    /* A reader's client trims the batch itself, and alone knows whether the start is included. A consumer's
     * would trim it too, but never acknowledge what it trimmed. */
    if (subscription->is_reader)
        position.member = 0;
    wn_start start;
    wn_status status = wn_position_resolve(topic, position, waiter, &start);
    if (status != WN_OK)
        return status;
    wn_subscription_move(subscription, start);
    return WN_OK;
}

#include "broker/producer.h"

#include <inttypes.h>
#include <stdio.h>

#include "broker/catalog.h"
#include "broker/publish.h"
#include "broker/records.h"

static bool has_exclusive(const wn_topic *topic)
{
    return topic->producers && topic->producers->is_exclusive;
}

static bool is_name_taken(const wn_topic *topic, wn_bytes name)
{
    wn_producer *found = NULL;
    WN_TABLE_FIND(topic->producers, topic->shard->seed, name, found);
    return found != NULL;
}

static wn_status check_access(const wn_topic *topic, const wn_producer_request *request, wn_error *error)
{
    if (request->access == WN_ACCESS_SHARED) {
        if (has_exclusive(topic) || !wn_list_is_empty(&topic->waiting_producers))
            return wn_fail(error, WN_BUSY, "%s has an exclusive producer, or one waiting to be", topic->name);
        if (is_name_taken(topic, request->name))
            return wn_fail(error, WN_BUSY, "%s already has a producer named '%.*s'", topic->name,
                           WN_SHOW(request->name));
        return WN_OK;
    }
    if (request->has_epoch && request->epoch < topic->producer_epoch)
        return wn_fail(error, WN_FENCED, "another producer has had %s to itself since this one did",
                       topic->name);
    if (request->access == WN_ACCESS_EXCLUSIVE && topic->producers)
        return wn_fail(error, WN_FENCED, "%s already has the producer '%s'", topic->name,
                       topic->producers->name);
    return WN_OK;
}

static void admit(wn_producer *producer)
{
    wn_topic *topic = producer->topic;
    wn_link_remove(&producer->waiting);
    WN_TABLE_ADD(topic->producers, topic->shard->seed, wn_bytes_of(producer->name), producer);
    if (!producer->is_exclusive)
        return;
    if (!producer->has_epoch || producer->epoch < topic->producer_epoch)
        producer->epoch = topic->producer_epoch + 1;
    if (producer->epoch != topic->producer_epoch) {
        wn_write_varint(wn_topic_record_begin(topic, WN_RECORD_EPOCH), producer->epoch);
        wn_topic_record_commit(topic);
    }
}

static void free_producer(wn_producer *producer)
{
    if (wn_link_is_listed(&producer->waiting))
        wn_link_remove(&producer->waiting);
    else
        WN_TABLE_REMOVE(producer->topic->producers, producer);
    free(producer->name);
    free(producer);
}

static void close_producer(wn_producer *producer)
{
    producer->port->closed(producer->owner);
    free_producer(producer);
}

void wn_close_producers(wn_topic *topic)
{
    WN_LIST_EACH (link, &topic->waiting_producers)
        close_producer(WN_CONTAINER(link, wn_producer, waiting));
    for (wn_producer *each = topic->producers, *next; each; each = next) {
        next = each->hh.next;
        close_producer(each);
    }
}

static char *name_for(wn_shard *shard, wn_bytes given)
{
    if (given.len > 0)
        return wn_bytes_dup(given);
    char name[32];
    (void)snprintf(name, sizeof name, "winnow-%016" PRIx64, shard->env->random(shard->env));
    return wn_strdup(name);
}

static wn_status check_request(const wn_shard *shard, const wn_role *role, const wn_producer_request *request,
                               wn_error *error)
{
    wn_status status = wn_role_check(role, WN_MAY_PRODUCE, request->topic->full, error);
    if (status == WN_OK && request->name.len > 0)
        status = wn_name_check("producer", request->name, error);
    const wn_bytes subscription = request->initial_subscription;
    if (status != WN_OK || subscription.len == 0 ||
        wn_subscription_find(wn_topic_find(shard, request->topic), subscription))
        return status;
    status = wn_role_check(role, WN_MAY_CONSUME, request->topic->full, error);
    if (status == WN_OK)
        status = wn_name_check("subscription", subscription, error);
    return status == WN_OK ? wn_check_subscription_room(shard, 1, error) : status;
}

/* A reply may come after its asker has gone, which is no fault of the sender's. */
static wn_topic *departed_topic(wn_shard *shard)
{
    if (!shard->departed) {
        shard->departed = wn_malloc(sizeof(wn_topic));
        *shard->departed = (wn_topic){.shard = shard,
                                      .name = "a temporary destination that has gone",
                                      .partition = -1,
                                      .is_temporary = true};
        wn_list_init(&shard->departed->waiting_producers);
    }
    return shard->departed;
}

wn_status wn_producer_attach(wn_shard *shard, const wn_role *role, const wn_producer_request *request,
                             wn_producer **attached, wn_error *error)
{
    wn_topic *topic = NULL;
    wn_status status = check_request(shard, role, request, error);
    wn_producer_request late;
    if (status == WN_OK && request->topic->is_temporary && !wn_topic_find(shard, request->topic)) {
        /* It contends with nobody there, for a name or for access. */
        late = (wn_producer_request){.topic = request->topic,
                                     .address = request->address,
                                     .port = request->port,
                                     .owner = request->owner};
        request = &late;
        topic = departed_topic(shard);
    } else if (status == WN_OK) {
        status = wn_topic_ensure(shard, request->topic, &topic, error);
    }
    if (status == WN_OK)
        status = check_access(topic, request, error);
    /* Some clients learn why their sends are refused only from this. */
    if (status == WN_OK)
        status = wn_check_room_to_publish(topic, 0, error);
    if (status != WN_OK)
        return status;

    if (request->initial_subscription.len > 0 && request->topic->is_persistent &&
        !wn_subscription_find(topic, request->initial_subscription))
        wn_subscription_seek(
            wn_subscription_add(topic, request->initial_subscription, WN_SUBSCRIPTION_IS_DURABLE, 0),
            (wn_start){0});
    if (request->access == WN_ACCESS_FENCE)
        wn_close_producers(topic);

    wn_producer *producer = wn_malloc(sizeof *producer);
    *producer = (wn_producer){.topic = topic,
                              .name = name_for(shard, request->name),
                              .address = request->address,
                              .client_version = request->client_version,
                              .metadata = request->metadata,
                              .port = request->port,
                              .owner = request->owner,
                              .is_exclusive = request->access != WN_ACCESS_SHARED,
                              .has_epoch = request->has_epoch,
                              .epoch = request->epoch};
    if (request->access == WN_ACCESS_WAIT && topic->producers)
        wn_list_append(&topic->waiting_producers, &producer->waiting);
    else
        admit(producer);
    wn_charge_state(topic, sizeof *producer + strlen(producer->name) + producer->metadata.len);
    *attached = producer;
    return WN_OK;
}

void wn_producer_detach(wn_producer *producer)
{
    wn_topic *topic = producer->topic;
    free_producer(producer);
    wn_mark_untidy(topic);
    wn_link *waiting =
        topic->producers || topic->shard->is_stopping ? NULL : wn_list_pop(&topic->waiting_producers);
    if (!waiting)
        return;
    wn_producer *next = WN_CONTAINER(waiting, wn_producer, waiting);
    admit(next);
    next->port->admitted(next->owner);
}

wn_producer_info wn_producer_describe(const wn_producer *producer)
{
    const wn_topic *topic = producer->topic;
    /* Also while duplicates are kept: a client that began again from 0 would lose its sends once they are
     * not. */
    const wn_sequence *last = wn_sequence_find(topic, wn_bytes_of(producer->name));
    return (wn_producer_info){.name = producer->name,
                              .topic_id = topic->id,
                              .partition = topic->partition,
                              .last_sequence = last ? (int64_t)last->sequence : -1,
                              .epoch = producer->epoch,
                              .is_exclusive = producer->is_exclusive,
                              .is_waiting = wn_link_is_listed(&producer->waiting),
                              .drops_duplicates = wn_drops_duplicates(topic)};
}

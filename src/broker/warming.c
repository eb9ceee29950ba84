#include "broker/warming.h"

#include "broker/work.h"

void wn_warm_producers(wn_producer *const *producers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        wn_prefetch(producers[i], offsetof(wn_producer, hh));
    for (size_t i = 0; i < count; i++)
        wn_prefetch(producers[i]->topic, offsetof(wn_topic, cold));
    const wn_stream *streams[WN_MOST_WARMED];
    size_t stream_count = 0;
    for (size_t i = 0; i < count; i++) {
        const wn_topic *topic = producers[i]->topic;
        if (!topic->stream)
            continue;
        streams[stream_count++] = topic->stream;
        if (!wn_list_is_empty(&topic->unfiltered))
            wn_prefetch(WN_CONTAINER(topic->unfiltered.next, wn_subscription, unfiltered),
                        offsetof(wn_subscription, type));
    }
    wn_warm_streams(streams, stream_count);
}

void wn_warm_subscribers(wn_subscriber *const *subscribers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        wn_prefetch(subscribers[i], offsetof(wn_subscriber, cold));
    for (size_t i = 0; i < count; i++)
        wn_prefetch(subscribers[i]->subscription, offsetof(wn_subscription, trusted_from));
    for (size_t i = 0; i < count; i++) {
        const wn_subscription *subscription = subscribers[i]->subscription;
        wn_idmap_prefetch(&subscription->topic->shard->subscriptions_by_id, subscription->id);
    }
}

/* The routing of the task at `*link`, if it has one. Moves on to the next task. */
static const wn_routing *next_routing(const wn_shard *shard, const wn_link **link)
{
    if (*link == &shard->tasks)
        return NULL;
    const wn_subscription *subscription = wn_work_subscription_of(WN_CONTAINER(*link, wn_waiter, link));
    *link = (*link)->next;
    return subscription ? subscription->routing : NULL;
}

static const wn_subscriber *first_subscriber(const wn_routing *routing)
{
    return WN_CONTAINER(routing->subscribers.next, wn_subscriber, link);
}

/* The furthest task is the first to be touched, and needs each step before the next can be taken. */
void wn_warm_tasks(const wn_shard *shard)
{
    const wn_link *link = shard->tasks.next;
    const wn_routing *routing;
    for (unsigned steps = 2; steps > 0; steps--)
        if ((routing = next_routing(shard, &link)) && first_subscriber(routing)->port->warm)
            first_subscriber(routing)->port->warm(first_subscriber(routing)->owner, steps);
    if ((routing = next_routing(shard, &link)))
        wn_prefetch(first_subscriber(routing)->owner, WN_CACHE_LINE + WN_CACHE_LINE / 2);
    if ((routing = next_routing(shard, &link))) {
        wn_prefetch(first_subscriber(routing), offsetof(wn_subscriber, cold));
        wn_prefetch(routing->first_plain, offsetof(wn_lane, cold));
        if (routing->subscription->type == WN_SHARED)
            wn_prefetch(routing->subscription->dispatcher, sizeof(wn_dispatcher));
    }
    if ((routing = next_routing(shard, &link)))
        wn_prefetch(routing, offsetof(wn_routing, cold));
    wn_prefetch(link, offsetof(wn_subscription, cold));
}

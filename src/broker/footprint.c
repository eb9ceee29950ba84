#include "broker/footprint.h"

#include "broker/absences.h"
#include "broker/compaction.h"
#include "broker/fates.h"
#include "broker/groups.h"
#include "broker/keys.h"
#include "broker/ranks.h"

/* What a connection keeps for each consumer, near enough. */
enum { IN_ITS_PROTOCOL = 128 };

static size_t selector_memory(const wn_selector *selector)
{
    return selector ? wn_selector_memory(selector) : 0;
}

static size_t filing_memory(const wn_index_member *member)
{
    return member ? wn_index_memory(member) : 0;
}

static size_t lane_memory(const wn_lane *lane)
{
    return sizeof *lane + selector_memory(lane->selector) + wn_set_memory(&lane->ready) +
           wn_ranks_memory(lane->ranks) + filing_memory(lane->member);
}

static size_t subscriber_memory(const wn_subscriber *subscriber)
{
    const wn_subscriber_extras *extras = subscriber->extras;
    size_t bytes = sizeof *subscriber + subscriber->texts_size + IN_ITS_PROTOCOL +
                   wn_set_memory(&subscriber->unacked) + wn_set_memory(&subscriber->waiting) +
                   wn_ranks_memory(subscriber->waiting_ranks);
    if (subscriber->brought != subscriber->subscription->selectors[WN_BROUGHT])
        bytes += selector_memory(subscriber->brought);
    if (extras->subscriber)
        bytes += sizeof *extras + wn_set_memory(&extras->left) + wn_set_memory(&extras->refused) +
                 wn_tally_memory(&extras->releases);
    return bytes;
}

static size_t routing_memory(const wn_routing *routing)
{
    const wn_routing_extras *extras = routing->extras;
    size_t bytes = sizeof *routing + sizeof(wn_dispatcher) + wn_set_memory(&routing->subscription->unrouted) +
                   wn_set_memory(&routing->wanted) + wn_set_memory(&routing->parked) +
                   wn_keys_memory(routing->keys);
    if (extras->routing)
        bytes += sizeof *extras + wn_set_memory(&extras->withheld) + wn_groups_memory(extras->groups) +
                 wn_set_memory(&extras->left) + wn_set_memory(&extras->bound);
    WN_LIST_EACH (link, &routing->lanes)
        bytes += lane_memory(wn_lane_of(link));
    WN_LIST_EACH (link, &routing->subscribers)
        bytes += subscriber_memory(WN_CONTAINER(link, wn_subscriber, link));
    return bytes;
}

size_t wn_memory_of_newcomer(const wn_subscriber *subscriber)
{
    const wn_routing *routing = subscriber->subscription->routing;
    if (routing->subscriber_count == 1)
        return routing_memory(routing);
    return subscriber_memory(subscriber) +
           (subscriber->lane->consumer_count == 1 ? lane_memory(subscriber->lane) : 0);
}

static size_t subscription_memory(const wn_subscription *subscription)
{
    size_t bytes = sizeof *subscription + subscription->hh.keylen + wn_set_memory(&subscription->pending) +
                   wn_set_memory(&subscription->unreadable) + filing_memory(subscription->filtered);
    for (size_t i = 0; i < WN_SELECTOR_SLOTS; i++)
        bytes += selector_memory(subscription->selectors[i]);
    for (size_t i = 0; i < subscription->properties.count; i++)
        bytes += sizeof(wn_property) + subscription->properties.items[i].name.len +
                 subscription->properties.items[i].text.len;
    bytes += wn_tally_memory(&subscription->redeliveries) + wn_set_memory(&subscription->held_back) +
             wn_fates_memory(subscription);
    return subscription->routing ? bytes + routing_memory(subscription->routing) : bytes;
}

/* Nothing tells a consumer when another has finished a message that it left or released. */
static void forget_finished(wn_routing *routing)
{
    const wn_set *pending = &routing->subscription->pending;
    wn_routing_extras *shared = wn_routing_extras_if_any(routing);
    if (shared) {
        wn_set_keep_only(&shared->left, pending);
        wn_set_keep_only(&shared->bound, pending);
    }
    WN_LIST_EACH (link, &routing->subscribers) {
        wn_subscriber_extras *own = wn_extras_if_any(WN_CONTAINER(link, wn_subscriber, link));
        if (own) {
            wn_set_keep_only(&own->left, pending);
            wn_set_keep_only(&own->refused, pending);
            wn_tally_keep_only(&own->releases, pending);
        }
    }
}

size_t wn_measure_subscription(wn_subscription *subscription)
{
    if (subscription->routing)
        forget_finished(subscription->routing);
    if (subscription->routing && wn_keys_lack_room(subscription->routing->keys))
        wn_schedule(subscription);
    return subscription_memory(subscription);
}

void wn_measure_state(wn_topic *topic, size_t of_subscriptions)
{
    size_t bytes = sizeof *topic + topic->hh.keylen + wn_set_memory(&topic->delayed) +
                   wn_set_memory(&topic->spare) + wn_marks_memory(topic) + wn_compaction_memory(topic) +
                   wn_absences_memory(topic) + (topic->stream ? wn_stream_memory(topic->stream) : 0) +
                   (topic->is_temporary && topic->stream ? wn_stream_bytes(topic->stream) : 0);
    bytes += of_subscriptions;
    for (const wn_sequence *each = topic->sequences; each; each = each->hh.next)
        bytes += sizeof *each + each->hh.keylen;
    for (const wn_producer *each = topic->producers; each; each = each->hh.next)
        bytes += sizeof *each + each->hh.keylen + each->metadata.len;
    topic->shard->state_bytes = topic->shard->state_bytes - topic->state_bytes + bytes;
    topic->state_bytes = bytes;
}

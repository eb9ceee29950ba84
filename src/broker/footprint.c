#include "broker/footprint.h"

#include "broker/compaction.h"
#include "broker/groups.h"
#include "broker/keys.h"
#include "broker/ranks.h"

static size_t selector_memory(const wn_selector *selector)
{
    return selector ? wn_selector_memory(selector) : 0;
}

static size_t filing_memory(const wn_index_member *member)
{
    return member ? wn_index_memory(member) : 0;
}

static size_t routing_memory(const wn_routing *routing)
{
    size_t bytes = sizeof *routing + wn_set_memory(&routing->unrouted) + wn_set_memory(&routing->withheld) +
                   wn_set_memory(&routing->wanted) + wn_set_memory(&routing->parked) +
                   wn_keys_memory(routing->keys) + wn_groups_memory(routing->groups) +
                   wn_set_memory(&routing->left) + wn_set_memory(&routing->bound);
    for (const wn_lane *lane = routing->lanes; lane; lane = lane->hh.next)
        bytes += sizeof *lane + selector_memory(lane->selector) + wn_set_memory(&lane->ready) +
                 wn_ranks_memory(lane->ranks) + filing_memory(lane->member);
    WN_LIST_EACH (link, &routing->subscribers) {
        const wn_subscriber *subscriber = WN_CONTAINER(link, wn_subscriber, link);
        bytes += sizeof *subscriber + strlen(subscriber->view.name) + selector_memory(subscriber->brought) +
                 wn_set_memory(&subscriber->unacked) + wn_set_memory(&subscriber->waiting) +
                 wn_ranks_memory(subscriber->waiting_ranks) + wn_set_memory(&subscriber->left) +
                 wn_set_memory(&subscriber->refused) + subscriber->metadata_size +
                 wn_tally_memory(&subscriber->releases);
    }
    return bytes;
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
    bytes += wn_tally_memory(&subscription->redeliveries) + wn_set_memory(&subscription->held_back);
    return subscription->routing ? bytes + routing_memory(subscription->routing) : bytes;
}

/* Nothing tells a consumer when another has finished a message that it left or released. */
static void forget_finished(wn_routing *routing)
{
    const wn_set *pending = &routing->subscription->pending;
    wn_set_keep_only(&routing->left, pending);
    wn_set_keep_only(&routing->bound, pending);
    WN_LIST_EACH (link, &routing->subscribers) {
        wn_subscriber *subscriber = WN_CONTAINER(link, wn_subscriber, link);
        wn_set_keep_only(&subscriber->left, pending);
        wn_set_keep_only(&subscriber->refused, pending);
        wn_tally_keep_only(&subscriber->releases, pending);
    }
}

void wn_measure_state(wn_topic *topic)
{
    size_t bytes = sizeof *topic + topic->hh.keylen + wn_set_memory(&topic->delayed) +
                   wn_set_memory(&topic->spare) + wn_marks_memory(topic) + wn_compaction_memory(topic) +
                   (topic->stream ? wn_stream_memory(topic->stream) : 0) +
                   (topic->is_temporary && topic->stream ? wn_stream_bytes(topic->stream) : 0);
    for (wn_subscription *each = topic->subscriptions; each; each = each->hh.next) {
        if (each->routing)
            forget_finished(each->routing);
        bytes += subscription_memory(each);
        if (each->routing && wn_keys_lack_room(each->routing->keys))
            wn_schedule(each);
    }
    for (const wn_sequence *each = topic->sequences; each; each = each->hh.next)
        bytes += sizeof *each + each->hh.keylen;
    for (const wn_producer *each = topic->producers; each; each = each->hh.next)
        bytes += sizeof *each + each->hh.keylen;
    topic->shard->state_bytes = topic->shard->state_bytes - topic->state_bytes + bytes;
    topic->state_bytes = bytes;
}

#include "broker/delivery.h"

#include "broker/flight.h"
#include "broker/keys.h"
#include "broker/routing.h"
#include "broker/screening.h"

/* Sends what `source` holds of the entry, in order, as far as credit goes. */
static void send_entry(wn_subscriber *subscriber, wn_cursor *entry, const wn_set *source)
{
    bool is_together = wn_goes_together(subscriber, entry, source);
    if (subscriber->subscription->plugin_filters) {
        wn_send_screened(subscriber, entry, source, entry->offsets, is_together);
        return;
    }
    if (is_together) {
        wn_send_together(subscriber, entry, source);
        return;
    }
    for (uint64_t offset = entry->offsets.from;
         subscriber->view.credit > 0 && (offset = wn_set_next(source, offset)) < entry->offsets.to; offset++)
        wn_send_single(subscriber, entry, offset);
}

static void deliver_in_order(wn_routing *routing)
{
    wn_subscription *subscription = routing->subscription;
    wn_topic *topic = subscription->topic;
    if (topic->stream && routing->resume_turn > topic->shard->durable_turn) {
        wn_schedule_when_durable(subscription);
        return;
    }
    wn_subscriber *active = routing->active;
    while (active && active->view.credit > 0 && topic->shard->budget > 0) {
        uint64_t horizon = wn_routing_horizon(routing);
        wn_cursor entry;
        uint64_t offset = wn_set_next(&active->lane->ready, 0);
        /* If later messages passed one that it passes over, a cumulative acknowledgement would lose it. */
        if (wn_passes_over(active, offset))
            return;
        /* An entry's form depends on all of it, so none of it goes before all is routed. */
        if (offset >= horizon || !wn_cursor_load(&entry, topic, offset, &subscription->reading) ||
            entry.offsets.to > horizon)
            return;
        send_entry(active, &entry, &active->lane->ready);
    }
}

void wn_deliver(wn_routing *routing)
{
    if (routing->keys)
        wn_keys_deliver(routing->keys);
    else if (routing->subscription->type == WN_SHARED)
        wn_deliver_shared(routing);
    else
        deliver_in_order(routing);
}

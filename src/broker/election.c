/* election.c: decides who is active on Exclusive and Failover, once for all who came and went in a turn. */
#include "broker/catalog.h"
#include "broker/compaction.h"
#include "broker/flight.h"
#include "broker/routing.h"
#include "broker/screening.h"
#include "broker/work.h"

/* A consumer with another selector stands by for as long as anyone has the subscription's own. */
static wn_subscriber *choose_active(wn_routing *routing)
{
    wn_subscription *subscription = routing->subscription;
    const wn_lane *lane = routing->plain[0];
    if (subscription->type == WN_EXCLUSIVE)
        return wn_subscriber_of(lane->consumers[0]);
    const wn_consumer **equals = wn_routing_room_for(routing, lane->consumer_count);
    size_t count = 0;
    for (size_t i = 0; i < lane->consumer_count; i++)
        if (wn_selector_equal(wn_subscriber_of(lane->consumers[i])->brought,
                              subscription->selectors[WN_BROUGHT]))
            equals[count++] = lane->consumers[i];
    wn_candidates candidates =
        count > 0 ? (wn_candidates){equals, count} : (wn_candidates){lane->consumers, lane->consumer_count};
    return wn_dispatcher_choose(subscription, NULL, 0, candidates);
}

static void hand_over(wn_routing *routing, wn_subscriber *active)
{
    wn_subscription *subscription = routing->subscription;
    if (routing->active)
        wn_take_back_all(routing->active);
    routing->active = active;
    if (active && !wn_selector_equal(active->brought, subscription->selectors[WN_BROUGHT]))
        wn_subscription_configure(subscription, subscription->type, active->brought,
                                  subscription->properties);
    if (active && active->reads_compacted)
        wn_skip_superseded(active);
    /* What lay behind one consumer's cumulative acknowledgement may not lie behind the next one's. */
    if (!wn_set_is_empty(&routing->parked) ||
        (active && wn_set_has_any(&routing->wanted, (wn_range){0, active->acked_below})))
        wn_routing_restart(routing);
}

void wn_elect(wn_routing *routing)
{
    uint32_t type = routing->subscription->type;
    if (!routing->have_consumers_changed)
        return;
    routing->have_consumers_changed = false;
    if (routing->subscription->overlay)
        wn_ask_plugin_again(routing);
    if (wn_is_shared_type(type))
        return;
    wn_subscriber *former = routing->active;
    wn_subscriber *active = choose_active(routing);
    if (active != former)
        hand_over(routing, active);
    WN_LIST_EACH (link, &routing->subscribers) {
        wn_subscriber *each = WN_CONTAINER(link, wn_subscriber, link);
        if (type == WN_FAILOVER && (!each->knows_its_activity || (each == active) != (each == former)))
            each->port->activity_changed(each->owner, each == active);
        each->knows_its_activity = true;
    }
}

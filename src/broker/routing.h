/* routing.h: sorts an attended subscription's messages into the lanes whose selectors match them.
 * A message is matched once when it arrives or comes back, and once for each lane that joins while it waits.
 * One that no lane selects is parked, and costs nothing until then. */
#ifndef WN_BROKER_ROUTING_H
#define WN_BROKER_ROUTING_H

#include "broker/overlay.h"
#include "broker/ranks.h"

/* For the first consumer, and after the last. */
wn_routing *wn_routing_new(wn_subscription *subscription);
void wn_routing_free(wn_routing *routing);

/* Puts the subscriber in the lane of its consumer-level selector, which may be NULL. */
void wn_routing_join(wn_routing *routing, wn_subscriber *subscriber, wn_selector *selector);
void wn_routing_leave(wn_routing *routing, wn_subscriber *subscriber);

/* Routes all that is not in flight afresh, after the backlog or a subscription-level selector has changed. */
void wn_routing_restart(wn_routing *routing);

/* The same on Shared, so that a plugin is asked again. A group's messages go on waiting for its consumer, as
 * nothing else remembers whose it was if it has ended. */
void wn_routing_choose_again(wn_routing *routing);

/* Takes messages that are leaving the backlog out of wherever they are. */
void wn_routing_forget(wn_routing *routing, const wn_set *offsets);

/* Each goes on until it is done, the budget is spent, or it must wait. */
void wn_route_arrivals(wn_routing *routing);
void wn_route_for_new_lanes(wn_routing *routing);

/* Below this, `lane->ready` is complete as far as the lane's own scan goes. */
static inline uint64_t wn_lane_horizon(const wn_lane *lane)
{
    return lane->scan.from < lane->scan.to ? lane->scan.from : WN_NO_OFFSET;
}

/* Below this, every message has been matched against every lane, and none that must go first is held back. */
uint64_t wn_routing_horizon(const wn_routing *routing);

/* Notes that the lane may now have both messages and credit. */
static inline void wn_lane_wake(wn_routing *routing, wn_lane *lane)
{
    if (lane->hungry > 0 && !wn_link_is_listed(&lane->busy))
        wn_list_append(&routing->busy, &lane->busy);
}

/* The message that it is to send next, or WN_NO_OFFSET. */
static inline uint64_t wn_lane_first(const wn_routing *routing, wn_lane *lane)
{
    return wn_first_of(routing->subscription, &lane->ready, &lane->ranks);
}

/* Takes messages of one entry from one consumer alone, and parks them if no other selects them.
 * On Shared the consumer moves to a lane of its own, if it has none; no lane is freed. */
void wn_routing_pass_over(wn_routing *routing, wn_subscriber *subscriber, wn_cursor *entry, wn_range offsets);

/* The routing's one list of candidates, with what it held, and room for `count`. */
const wn_consumer **wn_routing_room_for(wn_routing *routing, size_t count);

/* The consumers whose selectors match a wanted message, valid until the next call. With `in_lane_order`,
 * only those of lanes that have nothing earlier to send. */
wn_candidates wn_routing_candidates(wn_routing *routing, wn_cursor *entry, uint64_t offset,
                                    bool in_lane_order);

/* Takes messages of one entry out of the lane that they came from, and any other. More than one go together
 * only from a plain lane. */
void wn_routing_withdraw(wn_routing *routing, wn_lane *from, wn_cursor *entry, wn_range offsets);

#endif

/* work.h: a subscription's slice of a turn. Each stage has a budget of its own, so that a deep backlog or a
 * costly selector holds up neither the other stages nor other subscriptions. */
#ifndef WN_BROKER_WORK_H
#define WN_BROKER_WORK_H

#include "broker/cursor.h"

void wn_work_init(wn_subscription *subscription);

/* NULL if the task is not a subscription's. */
const wn_subscription *wn_work_subscription_of(const wn_waiter *task);

/* For a non-persistent topic: sends what can go at once, and drops and counts the rest. */
void wn_work_pass_through(wn_subscription *subscription);

void wn_elect(wn_routing *routing);

/* Checks acknowledgements of messages that their consumers were not sent. */
void wn_check_doubtful_acks(wn_routing *routing);

/* Gives a consumer that is reconnecting the cumulative acknowledgement with which it left backlog behind. */
void wn_recall_cumulative_ack(wn_subscriber *subscriber);

/* Whether all of a consumer's selectors, of both levels, match a message. */
bool wn_subscriber_selects(const wn_subscriber *subscriber, wn_cursor *entry, uint64_t offset);

#endif

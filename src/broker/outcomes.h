/* outcomes.h: what becomes of messages that an AMQP consumer has had: they are done, go back, rest after a
 * failure, or move to a dead-letter queue. Between the consumer and that end they are held back. */
#ifndef WN_BROKER_OUTCOMES_H
#define WN_BROKER_OUTCOMES_H

#include "broker/jms.h"
#include "broker/state.h"

/* Takes messages from the consumer that holds them. */
void wn_hold_back(wn_subscriber *subscriber, wn_range offsets);

/* Acts on those of `offsets` that are still held back. WN_RELEASED stands for one release too many. */
void wn_conclude(wn_subscription *subscription, const wn_set *offsets, wn_outcome outcome);

/* Whether the timer that was set after so many failures is still the one to end its rest. */
bool wn_is_resting(const wn_subscription *subscription, uint64_t offset, uint32_t failures);

bool wn_is_dying(const wn_subscription *subscription, uint64_t offset);
bool wn_is_dead_letter_queue(const wn_topic *topic);

/* Whether an open transaction has settled the message. */
bool wn_is_in_transaction(const wn_subscription *subscription, uint64_t offset);

/* Part of applying a record. */
void wn_forget_held_back(wn_subscription *subscription, const wn_set *offsets);

/* A message joins its dead-letter queue and leaves the backlog in one turn, and so in one group of the log.
 * Goes on until all are moved, the budget is spent, or it must wait. */
void wn_move_dead_letters(wn_subscription *subscription);

#endif

/* by_hand.h: messages that an operator publishes: a new one, or a dead letter that goes back. */
#ifndef WN_BROKER_BY_HAND_H
#define WN_BROKER_BY_HAND_H

#include "broker/look.h"

/* Makes the topic, and the queue if it is for that, if they are missing. `*partition` may be -1. */
wn_status wn_publish_by_hand(const wn_subject *, wn_audience, const wn_envelope *, wn_message_id *id,
                             int32_t *partition, wn_error *);

/* WN_OK if the subject is a dead-letter queue that the role may administer. */
wn_status wn_check_dead_letter_queue(const wn_subject *subject, wn_error *error);

/* Takes a message out of that queue, and gives it to the subscription that it came from and to no other. Both
 * happen in this turn, and so in one group of the log. After a refusal it stays where it was. */
wn_status wn_move_dead_letter_back(const wn_subject *, wn_message_id, wn_waiter *, wn_error *);

#endif

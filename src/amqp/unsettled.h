/* unsettled.h: the deliveries of a session that await an outcome, in the order they were sent. A zeroed one
 * is empty. A settled one leaves a gap until the next sweep, so that positions hold while outcomes are
 * applied. */
#ifndef WN_AMQP_UNSETTLED_H
#define WN_AMQP_UNSETTLED_H

#include "broker/jms.h"

typedef struct {
    uint64_t number;           /* Its delivery-id, which here does not wrap. */
    struct wn_amqp_link *link; /* NULL in a gap. */
    wn_jms_ticket ticket;
} wn_amqp_delivery;

typedef struct {
    wn_amqp_delivery *items;
    size_t count, capacity, gaps;
    uint64_t warmed_below; /* A number. */
} wn_amqp_unsettled;

void wn_unsettled_add(wn_amqp_unsettled *, wn_amqp_delivery); /* Its number is the highest yet. */

/* The position of the first whose number is at least this, or the count. */
size_t wn_unsettled_find(const wn_amqp_unsettled *, uint64_t number);

void wn_unsettled_remove(wn_amqp_unsettled *, size_t position);

/* Closes the gaps once they are most of it. */
void wn_unsettled_sweep(wn_amqp_unsettled *);

#endif

/* events.h: the orders that a replay passes over. Each tenth of them ends in two planted ones: a match for
 * WN_RARE_MIX, and then one for WN_RARE_KIND. No other event matches either. */
#ifndef WN_BENCH_EVENTS_H
#define WN_BENCH_EVENTS_H

#include <stdbool.h>
#include <stdint.h>

enum { WN_MATCHES = 10 };

/* Only planted messages are of the kind 'order.created', so a block without one can be skipped. */
#define WN_RARE_KIND \
    "region IN ('AMER', 'EMEA', 'APJ') AND (price >= 99.99 OR premium = TRUE) AND kind = 'order.created'"

/* Any two clauses hold in every block, and all three only for planted messages. */
#define WN_RARE_MIX "price >= 99.99 AND region = 'APJ' AND kind = 'order.refunded'"

typedef struct {
    const char *region, *kind;
    uint64_t cents;
    bool is_premium;
} wn_event;

typedef struct {
    uint64_t messages, received;
    uint64_t from_end; /* Of each tenth: where the planted message is that is expected. */
} wn_events;

/* About that many. */
wn_events wn_events_of(uint64_t messages);
wn_event wn_events_at(const wn_events *events, uint64_t sequence);

/* Counts a delivery, which must be the next match. */
void wn_events_check(wn_events *events, uint64_t sequence);

#endif

/* fates.h: remembers, for explain, which messages left a backlog other than by an acknowledgement.
 * It is only in memory, and only for about the last million offsets at which that happened. */
#ifndef WN_BROKER_FATES_H
#define WN_BROKER_FATES_H

#include "broker/state.h"

typedef enum {
    WN_FATE_EXPIRED,
    WN_FATE_DEAD_LETTERED,
    WN_FATE_REJECTED,
    WN_FATE_SUPERSEDED,
    WN_FATE_ANOTHERS, /* A dead letter that was moved back to another subscription. */
    WN_FATE_UNNOTED
} wn_fate;

/* Both come before the messages leave. Only those that are pending count. */
void wn_fates_note(wn_subscription *subscription, wn_fate fate, const wn_set *offsets);
void wn_fates_note_one(wn_subscription *subscription, wn_fate fate, uint64_t offset);

void wn_fates_note_new_selector(wn_subscription *subscription);
void wn_fates_forget(wn_subscription *subscription);

wn_fate wn_fate_of(const wn_subscription *subscription, uint64_t offset);

/* Whether a fate of that message would have been remembered. */
bool wn_fates_cover(const wn_subscription *subscription, uint64_t offset);

/* Whether its subscription-level selectors are known to have changed since that message came. */
bool wn_fates_had_other_selector(const wn_subscription *subscription, uint64_t offset);

size_t wn_fates_memory(const wn_subscription *subscription);

#endif

/* keys.h: delivery on Key_Shared. A key with unacknowledged messages has one holder, and its wanted messages
 * go out in offset order. A key that must wait queues its messages, and holds up no other key. */
#ifndef WN_BROKER_KEYS_H
#define WN_BROKER_KEYS_H

#include "broker/cursor.h"

typedef struct wn_keys wn_keys;

wn_keys *wn_keys_new(wn_routing *routing);
void wn_keys_free(wn_keys *keys); /* Accepts NULL. Nothing is in flight by then. */

void wn_keys_offer(wn_keys *keys, wn_range offsets);   /* They have become wanted. */
void wn_keys_release(wn_keys *keys, wn_range offsets); /* They are no longer in flight. */

/* Forgets who waits for whom, but not who holds what, after consumers or selectors have changed.
 * Accepts NULL. */
void wn_keys_reconsider(wn_keys *keys);

void wn_keys_forget(wn_keys *keys, const wn_set *offsets); /* They are no longer wanted. Accepts NULL. */

/* Whether it has stopped looking ahead because of limits.state, and should be given another slice later. */
bool wn_keys_lack_room(const wn_keys *keys);

void wn_keys_deliver(wn_keys *keys);

/* The keys with messages queued: those held by `holder`, or all if it is NULL. These accept NULL keys. */
uint64_t wn_keys_waiting(const wn_keys *keys, const wn_subscriber *holder);
uint64_t wn_keys_stalled(const wn_keys *keys); /* Those whose next message a plugin has left. */
size_t wn_keys_memory(const wn_keys *keys);

/* How a waiting message's key stands. */
typedef struct {
    const wn_subscriber *holder; /* Or NULL. */
    uint64_t first;              /* The message of that key that is to go next, which may be this one. */
    bool has_queue, is_decided;  /* The latter once `first` has been looked at. */
} wn_key_standing;

wn_key_standing wn_keys_standing(const wn_keys *keys, wn_cursor *entry, uint64_t offset);

#endif

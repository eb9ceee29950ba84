/* browse.h: finds the stored messages that a selector matches, one after another, in slices (see slices.h).
 * It changes nothing. Partitions come in turn. */
#ifndef WN_BROKER_BROWSE_H
#define WN_BROKER_BROWSE_H

#include "broker/look.h"

typedef struct wn_browse wn_browse;

/* The last two are of the subject's subscription. */
typedef enum { WN_ALL_STORED, WN_WHOLE_BACKLOG, WN_UNMATCHED_BACKLOG } wn_scope_kind;

/* In that partition, what is left lies from `edge` on; or, going backwards, below it. */
typedef struct {
    uint32_t partition;
    uint64_t edge;
} wn_browse_place;

typedef struct {
    wn_subject subject;
    wn_scope_kind scope;
    wn_selector *selector; /* Or NULL. It takes a reference. */
    bool goes_backwards;
    const wn_browse_place *start; /* Or NULL. */
} wn_browse_request;

wn_status wn_browse_open(const wn_browse_request *request, wn_browse **opened, wn_error *error);
void wn_browse_close(wn_browse *browse); /* Accepts NULL. */

/* Gives the same message until it is passed, and WN_NOT_FOUND at the end. With WN_AGAIN the slice is spent,
 * or else the waiter, which is always the same, will be woken. */
wn_status wn_browse_peek(wn_browse *browse, wn_waiter *waiter, wn_message_id *id);
void wn_browse_pass(wn_browse *browse);

/* Where another would go on. False if it is known that nothing is left. */
bool wn_browse_tell(wn_browse *browse, wn_browse_place *place);

#endif

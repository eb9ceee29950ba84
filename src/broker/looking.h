/* looking.h: the one gate between operators and stored messages, for the rest of this folder.
 * Browsing, the dry run, explain and moving dead letters read a message only through wn_look_load(), and
 * judge one from columns only in a search (see search.h), which asks wn_look_allow() first. */
#ifndef WN_BROKER_LOOKING_H
#define WN_BROKER_LOOKING_H

#include "broker/cursor.h"
#include "broker/look.h"

/* Whether the role may look at the topic's messages. */
wn_status wn_look_allow(const wn_role *role, const wn_topic *topic, wn_error *error);

/* Points the cursor and its view at a durable message. */
wn_status wn_look_load(const wn_role *, wn_topic *, uint64_t offset, wn_waiter *, wn_cursor *, wn_error *);

/* The same, in whichever partition of the subject the id names. */
wn_status wn_look_find(const wn_subject *, wn_message_id, wn_waiter *, wn_cursor *, wn_error *);

void wn_look_show(wn_cursor *entry, uint64_t offset, wn_sight *sight);

/* Whether the selector, which may be NULL, matches the message in view. Only the budget is charged. */
bool wn_look_passes(wn_cursor *entry, const wn_selector *selector);

#endif

/* subscription.h: subscriptions, as an administrator sees them.
 * On a partitioned topic each call covers every partition. */
#ifndef WN_BROKER_SUBSCRIPTION_H
#define WN_BROKER_SUBSCRIPTION_H

#include <winnow/selector.h>

#include "broker/position.h"
#include "broker/topics.h"
#include "message/message.h"

/* The property that holds a subscription's selector, or a consumer's. */
#define WN_SELECTOR_PROPERTY "jms.selector"

typedef struct {
    const wn_property *items;
    size_t count;
} wn_properties;

/* Of two with one name the last counts. `data` is NULL if there is none. */
wn_bytes wn_properties_get(wn_properties properties, const char *name);

/* Appends to what a client says of itself: names and texts in turn, each ended by a NUL. It is left out if it
 * is the selector or holds a NUL. */
void wn_metadata_add(wn_buffer *metadata, wn_bytes name, wn_bytes text);

/* Refuses a name that is nearly the selector's, since ignoring it would deliver everything in silence. */
wn_status wn_check_selector_spelling(wn_properties properties, wn_error *error);

/* Compiles it within the limits, and gives NULL for blank text. With WN_INVALID it fills `fault` too. */
wn_status wn_compile_selector_noting(const wn_shard *, wn_bytes text, wn_selector **,
                                     wn_selector_error *fault, wn_error *);

/* Makes the topic if it is missing. `start` is not a time. */
wn_status wn_subscription_create(wn_shard *, const wn_role *, const wn_topic_name *, wn_bytes name,
                                 wn_position start, wn_properties, wn_error *);

/* Refused while consumers are attached, unless forced. */
wn_status wn_subscription_delete(wn_shard *, const wn_role *, const wn_topic_name *, wn_bytes name,
                                 bool force, wn_error *);

/* Replaces them all. The backlog stays, whatever a new selector makes of it. */
wn_status wn_subscription_set_properties(wn_shard *, const wn_role *, const wn_topic_name *, wn_bytes name,
                                         wn_properties, wn_error *);

/* They stay valid until the next call that changes anything. */
wn_status wn_subscription_get_properties(wn_shard *, const wn_role *, const wn_topic_name *, wn_bytes name,
                                         wn_properties *, wn_error *);

/* A name is visited once for each partition that has it. */
wn_status wn_subscriptions_list(wn_shard *, const wn_role *, const wn_topic_name *, wn_name_visitor,
                                void *context, wn_error *);

#endif

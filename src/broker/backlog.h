/* backlog.h: an administrator moves a subscription, takes messages out of its backlog, or looks at one.
 * A call covers every partition, unless it counts messages or names one. Messages are counted one by one,
 * inside batches too, and in the order they were stored. */
#ifndef WN_BROKER_BACKLOG_H
#define WN_BROKER_BACKLOG_H

#include "broker/subscription.h"

/* Whom a call is made by, and what about. */
typedef struct {
    wn_shard *shard;
    const wn_role *role;
    const wn_topic_name *topic;
    wn_bytes subscription;
    wn_waiter *waiter;
    wn_error *error;
} wn_backlog_call;

/* As a consumer's seek. WN_BUSY while it has AMQP consumers, which would not come back. */
wn_status wn_backlog_reset(const wn_backlog_call *, wn_position position);

wn_status wn_backlog_skip(const wn_backlog_call *, uint64_t count);
wn_status wn_backlog_clear(const wn_backlog_call *);

/* Takes out what lies before the position, where a time is that of storing. With no `data` in the call's
 * subscription, it does so for all but readers. */
wn_status wn_backlog_expire(const wn_backlog_call *, wn_position position);

typedef struct {
    uint64_t topic_id, entry_id;
    uint64_t stored_ms;
    wn_buffer bytes; /* A Pulsar entry, whatever it was stored as. The caller frees it. */
} wn_peeked;

/* The message at that index of the backlog, alone unless its batch cannot be read. */
wn_status wn_backlog_peek(const wn_backlog_call *, uint64_t index, wn_peeked *peeked);

/* The stored message or batch that an id names, or the first published from a time on. It takes no
 * subscription. */
wn_status wn_topic_peek(const wn_backlog_call *, wn_position position, wn_peeked *peeked);

#endif

/* explain.h: what has become of a stored message on a subscription, and why. It reads the state as it is, and
 * asks no plugin anything. */
#ifndef WN_BROKER_EXPLAIN_H
#define WN_BROKER_EXPLAIN_H

#include "broker/look.h"

typedef enum {
    /* In the backlog. A consumer with an earlier reason is nearer to getting it. */
    WN_WHY_IN_FLIGHT,
    WN_WHY_QUEUED,
    WN_WHY_NOT_READING,
    WN_WHY_NO_CREDIT,
    WN_WHY_UNACKED_LIMIT,
    WN_WHY_PAUSED_BY_PLUGIN,
    WN_WHY_BEHIND,
    WN_WHY_KEY_HELD,
    WN_WHY_DELAYED,
    WN_WHY_RESTING,
    WN_WHY_IN_TRANSACTION,
    WN_WHY_DYING,
    WN_WHY_LEFT_BY_PLUGIN,
    WN_WHY_KEY_UNASSIGNED,
    WN_WHY_REFUSED,
    WN_WHY_TAKEN_BY_ANOTHER,
    WN_WHY_STANDBY,
    WN_WHY_UNREADABLE,
    WN_WHY_NOT_SELECTED, /* Or out of the backlog, by a subscription-level selector. */
    WN_WHY_NO_CONSUMER,

    /* Out of it. */
    WN_WHY_ACKNOWLEDGED,
    WN_WHY_EXPIRED,
    WN_WHY_DEAD_LETTERED,
    WN_WHY_REJECTED_BY_PLUGIN,
    WN_WHY_SUPERSEDED,
    WN_WHY_BEFORE_START,
    WN_WHY_NOT_ADDRESSED,
    WN_WHY_COUNT
} wn_why;

typedef struct {
    wn_why why;
    uint64_t id;
    const char *name;            /* NULL if it is about no one consumer. */
    const char *holder;          /* Who has the message, its key or its group, or is active; or NULL. */
    bool holds_the_key;          /* The consumer is itself the holder. */
    const wn_selector *selector; /* Its consumer-level one, or NULL. */
} wn_account;

enum { WN_ACCOUNTS_MAX = 50 };

/* Valid until the next call into the broker. It must not be copied. */
typedef struct {
    wn_sight sight;
    wn_account main;
    bool is_in_backlog;
    const wn_selector *assigned, *brought; /* Either may be NULL. */
    bool fails_subscription;               /* One of those two does not select it. */
    const char *plugin;                    /* Its factory, or NULL. */
    uint32_t redeliveries;
    uint64_t due_ms; /* If it is delayed. */

    /* Why the reason for being out of the backlog may be wrong. */
    bool had_other_selector, is_forgotten;

    size_t consumer_count, account_count;
    wn_account accounts[WN_ACCOUNTS_MAX]; /* Nearest first. */
} wn_explanation;

/* `consumer` is the name or else the id of an attached one, or empty for all. */
wn_status wn_explain(const wn_subject *, wn_message_id, wn_bytes consumer, wn_waiter *, wn_explanation *,
                     wn_error *);

#endif

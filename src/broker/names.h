/* names.h: what topics, namespaces, subscriptions and producers may be called. */
#ifndef WN_BROKER_NAMES_H
#define WN_BROKER_NAMES_H

#include "base/bytes.h"
#include "base/error.h"

enum { WN_NAME_MAX = 1024 };

/* The subscription that is a topic's JMS queue. */
#define WN_QUEUE_NAME "jms-queue"

/* A browser's subscription goes on with a number, a bar, and the name of the one that it browses. */
#define WN_BROWSER_PREFIX "jms-browser:"

/* A topic's name in full: `persistent://tenant/namespace/name`, or the same with `non-persistent`. */
typedef struct {
    char full[WN_NAME_MAX + 64];
    size_t space_from, space_to; /* Where `tenant/namespace` stands. */
    size_t base_len;             /* Without any `-partition-N`. */
    int32_t partition;           /* That N, or -1. */
    bool is_persistent, is_temporary;
} wn_topic_name;

/* Also takes `name` and `tenant/namespace/name`. */
wn_status wn_topic_name_parse(wn_bytes text, wn_topic_name *name, wn_error *error);

/* The name of one partition of a topic that is not itself a partition. */
void wn_topic_name_of_partition(const wn_topic_name *base, uint32_t index, wn_topic_name *partition);

static inline wn_bytes wn_topic_name_base(const wn_topic_name *name)
{
    return (wn_bytes){(const uint8_t *)name->full, name->base_len};
}

static inline wn_bytes wn_topic_name_space(const wn_topic_name *name)
{
    return (wn_bytes){(const uint8_t *)name->full + name->space_from, name->space_to - name->space_from};
}

/* Whether a topic's full name lies in `tenant/namespace`. */
bool wn_is_in_namespace(const char *full_name, wn_bytes space);

wn_status wn_tenant_check(wn_bytes tenant, wn_error *error);

/* `tenant/namespace`. */
wn_status wn_namespace_check(wn_bytes space, wn_error *error);

/* Any other name: not empty, not too long, and printable text. `kind` says whose it is. */
wn_status wn_name_check(const char *kind, wn_bytes name, wn_error *error);

#endif

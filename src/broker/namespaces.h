/* namespaces.h: tenants, namespaces, and the policies by which a namespace overrides its topics' settings.
 *
 * One that was made lasts until it is deleted. One that nobody made exists for as long as a topic is in it,
 * unless namespaces.auto_create is off, which refuses that topic. `public/default` always exists. */
#ifndef WN_BROKER_NAMESPACES_H
#define WN_BROKER_NAMESPACES_H

#include "broker/topics.h"

#define WN_DEFAULT_TENANT "public"
#define WN_DEFAULT_NAMESPACE WN_DEFAULT_TENANT "/default"

/* Times are milliseconds and sizes bytes, of each topic, or WN_UNLIMITED. The numbers are stored. */
typedef enum {
    WN_POLICY_DEDUPLICATION, /* 0 or 1. */
    WN_POLICY_TTL,
    WN_POLICY_RETENTION_TIME,
    WN_POLICY_RETENTION_SIZE,
    WN_POLICY_BACKLOG_SIZE,
    WN_POLICY_BACKLOG_SIZE_HOLDS, /* 1 if a producer that it refuses should wait rather than fail. */
    WN_POLICY_BACKLOG_AGE,
    WN_POLICY_BACKLOG_AGE_HOLDS,
    WN_POLICY_COMPACTION_THRESHOLD,
    WN_POLICY_SCHEMA_STRATEGY, /* See schemas.h. */
    WN_POLICY_COUNT
} wn_policy;

/* Zeroed, it has none. */
typedef struct {
    bool is_set[WN_POLICY_COUNT];
    uint64_t values[WN_POLICY_COUNT];
} wn_policies;

static inline void wn_policies_put(wn_policies *policies, wn_policy policy, uint64_t value)
{
    policies->is_set[policy] = true;
    policies->values[policy] = value;
}

static inline uint64_t wn_policies_get(const wn_policies *policies, wn_policy policy, uint64_t otherwise)
{
    return policies->is_set[policy] ? policies->values[policy] : otherwise;
}

/* A tenant's description is opaque, and valid until the next call that changes anything. */
wn_status wn_tenant_create(wn_shard *, const wn_role *, wn_bytes name, wn_bytes description, wn_error *);
wn_status wn_tenant_update(wn_shard *, const wn_role *, wn_bytes name, wn_bytes description, wn_error *);
wn_status wn_tenant_get(wn_shard *, const wn_role *, wn_bytes name, wn_bytes *description, wn_error *);
wn_status wn_tenants_list(wn_shard *, const wn_role *, wn_name_visitor, void *context, wn_error *);

wn_status wn_namespace_create(wn_shard *, const wn_role *, wn_bytes name, const wn_policies *, wn_error *);
wn_status wn_namespaces_list(wn_shard *, const wn_role *, wn_bytes name, wn_name_visitor, void *context,
                             wn_error *);

/* Both give WN_EXISTS while anything is in it, unless forced to delete that too. */
wn_status wn_tenant_delete(wn_shard *, const wn_role *, wn_bytes name, bool force, wn_error *);
wn_status wn_namespace_delete(wn_shard *, const wn_role *, wn_bytes name, bool force, wn_error *);

/* As wn_topic_unload(), for each of its topics. */
wn_status wn_namespace_unload(wn_shard *, const wn_role *, wn_bytes name, wn_error *);

/* Gives no policies with a failure. */
wn_status wn_namespace_get(wn_shard *, const wn_role *, wn_bytes name, wn_policies *, wn_error *);

/* Replaces all its policies, and makes it if nobody has. */
wn_status wn_namespace_set(wn_shard *, const wn_role *, wn_bytes name, const wn_policies *, wn_error *);

#endif

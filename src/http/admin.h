/* admin.h: the handlers of Pulsar's admin routes. Each is named for its method and what it acts on. */
#ifndef WN_HTTP_ADMIN_H
#define WN_HTTP_ADMIN_H

#include "broker/backlog.h"
#include "broker/namespaces.h"
#include "http/call.h"

/* The name of the one cluster, which is that of a Pulsar that runs alone. */
#define WN_CLUSTER "standalone"

/* ---- admin.c ---- */

wn_http_handler wn_http_get_health, wn_http_get_broker_health;
wn_http_handler wn_http_get_topics, wn_http_get_partitioned_topics, wn_http_get_namespace_topics;
wn_http_handler wn_http_put_topic, wn_http_delete_topic;
wn_http_handler wn_http_get_partitions, wn_http_put_partitions, wn_http_post_partitions,
    wn_http_delete_partitions;
wn_http_handler wn_http_get_subscriptions, wn_http_put_subscription, wn_http_delete_subscription;
wn_http_handler wn_http_get_properties, wn_http_put_properties;

/* ---- admin_namespaces.c ---- */

wn_http_handler wn_http_get_clusters, wn_http_get_tenants;
wn_http_handler wn_http_get_tenant, wn_http_put_tenant, wn_http_post_tenant, wn_http_delete_tenant;
wn_http_handler wn_http_get_namespaces;
wn_http_handler wn_http_get_namespace, wn_http_put_namespace, wn_http_delete_namespace;
wn_http_handler wn_http_put_namespace_unload;

/* ---- admin_policies.c: the end of the route's pattern says which ---- */

wn_http_handler wn_http_get_policy, wn_http_set_policy, wn_http_delete_policy;
wn_http_handler wn_http_get_quotas, wn_http_post_quota, wn_http_delete_quota;

/* All of them, under the names that they have in a namespace's description. */
wn_status wn_http_read_policies(wn_http_call *call, json_t *description, wn_policies *policies);
json_t *wn_http_describe_policies(const wn_policies *policies);

const char *wn_http_strategy_name(uint64_t strategy);

/* ---- admin_topics.c ---- */

wn_http_handler wn_http_get_lookup, wn_http_put_unload;
wn_http_handler wn_http_post_terminate, wn_http_post_terminate_partitions;
wn_http_handler wn_http_get_compaction, wn_http_put_compaction;
wn_http_handler wn_http_get_last_id, wn_http_get_internal_stats, wn_http_get_partitioned_internal_stats;

json_t *wn_http_message_id(uint64_t ledger, int64_t entry, int32_t partition);

/* ---- admin_backlog.c ---- */

wn_http_handler wn_http_post_reset_to_id, wn_http_post_reset_to_time;
wn_http_handler wn_http_post_skip, wn_http_post_skip_all;
wn_http_handler wn_http_post_expire_by_id, wn_http_post_expire_by_age;

/* From an object with ledgerId and entryId, and perhaps batchIndex and excluded. */
wn_status wn_http_read_position(wn_http_call *call, const json_t *id, wn_position *position);

static inline wn_backlog_call wn_http_backlog_call(wn_http_call *call)
{
    return (wn_backlog_call){call->shard,        call->role,   &call->topic,
                             call->subscription, call->reader, &call->error};
}

/* ---- admin_peek.c ---- */

wn_http_handler wn_http_get_position, wn_http_get_entry, wn_http_get_id_at_time;

/* ---- admin_schemas.c ---- */

wn_http_handler wn_http_get_schema, wn_http_get_schemas, wn_http_post_schema, wn_http_delete_schema;
wn_http_handler wn_http_post_schema_version, wn_http_post_schema_compatibility;

#endif

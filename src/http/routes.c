/* routes.c: the one table of routes, with the right that each needs. */
#include "http/admin.h"
#include "http/api.h"
#include "http/console.h"

#define SPACE "/admin/v2/{domain}/{tenant}/{namespace}"
#define TOPIC SPACE "/{topic}"
#define SUBSCRIPTION TOPIC "/subscription/{subscription}"
#define TENANT "/admin/v2/tenants/{tenant}"
#define NAMESPACE "/admin/v2/namespaces/{tenant}/{namespace}"
#define SCHEMAS "/admin/v2/schemas/{tenant}/{namespace}/{topic}"

enum {
    ANYONE = 0,
    ADMIN = WN_MAY_ADMINISTER,
    USER = WN_MAY_PRODUCE | WN_MAY_CONSUME | WN_MAY_ADMINISTER /* What a client with an http:// URL asks. */
};

const wn_http_route_row wn_http_routes[] = {
    /* Winnow's own. */
    {"GET", "/", ANYONE, wn_http_console},
    {"GET", "/console/{file}", ANYONE, wn_http_console},
    {"GET", "/console/{folder}/{file}", ANYONE, wn_http_console},
    {"GET", "/healthz", ANYONE, wn_http_get_health},
    {"GET", "/metrics", ADMIN, wn_api_metrics},
    {"GET", "/api/v1/openapi.json", ANYONE, wn_api_description},
    {"GET", "/api/v1/stats", ADMIN, wn_api_broker},
    {"GET", "/api/v1/topics", ADMIN, wn_api_topics},
    {"GET", "/api/v1/topic", ADMIN, wn_api_topic},
    {"GET", "/api/v1/subscriptions", ADMIN, wn_api_subscriptions},
    {"GET", "/api/v1/subscription", ADMIN, wn_api_subscription},
    {"GET", "/api/v1/consumers", ADMIN, wn_api_consumers},
    {"GET", "/api/v1/messages", ADMIN, wn_api_browse},
    {"POST", "/api/v1/messages", ADMIN, wn_api_publish},
    {"GET", "/api/v1/message", ADMIN, wn_api_message},
    {"GET", "/api/v1/explain", ADMIN, wn_api_explain},
    {"POST", "/api/v1/selector/check", ADMIN, wn_api_check_selector},
    {"POST", "/api/v1/selector/evaluate", ADMIN, wn_api_evaluate},
    {"POST", "/api/v1/selector/dry-run", ADMIN, wn_api_dry_run},
    {"POST", "/api/v1/dead-letters/move-back", ADMIN, wn_api_move_back},

    /* Pulsar's. */
    {"GET", SPACE, USER, wn_http_get_topics},
    {"GET", SPACE "/partitioned", USER, wn_http_get_partitioned_topics},
    {"PUT", TOPIC, ADMIN, wn_http_put_topic},
    {"DELETE", TOPIC, ADMIN, wn_http_delete_topic},
    {"GET", TOPIC "/partitions", USER, wn_http_get_partitions},
    {"PUT", TOPIC "/partitions", ADMIN, wn_http_put_partitions},
    {"POST", TOPIC "/partitions", ADMIN, wn_http_post_partitions},
    {"DELETE", TOPIC "/partitions", ADMIN, wn_http_delete_partitions},
    {"GET", TOPIC "/stats", ADMIN, wn_http_topic_stats},
    {"GET", TOPIC "/partitioned-stats", ADMIN, wn_http_partitioned_stats},
    {"GET", TOPIC "/subscriptions", ADMIN, wn_http_get_subscriptions},
    {"PUT", SUBSCRIPTION, ADMIN, wn_http_put_subscription},
    {"DELETE", SUBSCRIPTION, ADMIN, wn_http_delete_subscription},
    {"GET", SUBSCRIPTION "/properties", ADMIN, wn_http_get_properties},
    {"PUT", SUBSCRIPTION "/properties", ADMIN, wn_http_put_properties},
    {"POST", SUBSCRIPTION "/resetcursor", ADMIN, wn_http_post_reset_to_id},
    {"POST", SUBSCRIPTION "/resetcursor/{time}", ADMIN, wn_http_post_reset_to_time},
    {"POST", SUBSCRIPTION "/skip/{count}", ADMIN, wn_http_post_skip},
    {"POST", SUBSCRIPTION "/skip_all", ADMIN, wn_http_post_skip_all},
    {"POST", SUBSCRIPTION "/expireMessages", ADMIN, wn_http_post_expire_by_id},
    {"POST", SUBSCRIPTION "/expireMessages/{seconds}", ADMIN, wn_http_post_expire_by_age},
    {"POST", TOPIC "/all_subscription/expireMessages/{seconds}", ADMIN, wn_http_post_expire_by_age},
    {"GET", SUBSCRIPTION "/position/{position}", ADMIN, wn_http_get_position},
    {"GET", TOPIC "/ledger/{ledger}/entry/{entry}", ADMIN, wn_http_get_entry},
    {"GET", TOPIC "/messageid/{time}", ADMIN, wn_http_get_id_at_time},
    {"GET", TOPIC "/lastMessageId", ADMIN, wn_http_get_last_id},
    {"GET", TOPIC "/internalStats", ADMIN, wn_http_get_internal_stats},
    {"GET", TOPIC "/partitioned-internalStats", ADMIN, wn_http_get_partitioned_internal_stats},
    {"PUT", TOPIC "/unload", ADMIN, wn_http_put_unload},
    {"POST", TOPIC "/terminate", ADMIN, wn_http_post_terminate},
    {"POST", TOPIC "/terminate/partitions", ADMIN, wn_http_post_terminate_partitions},
    {"GET", TOPIC "/compaction", ADMIN, wn_http_get_compaction},
    {"PUT", TOPIC "/compaction", ADMIN, wn_http_put_compaction},
    {"GET", "/lookup/v2/topic/{domain}/{tenant}/{namespace}/{topic}", USER, wn_http_get_lookup},

    {"GET", SCHEMAS "/schema", USER, wn_http_get_schema},
    {"GET", SCHEMAS "/schema/{version}", USER, wn_http_get_schema},
    {"GET", SCHEMAS "/schemas", USER, wn_http_get_schemas},
    {"POST", SCHEMAS "/schema", ADMIN, wn_http_post_schema},
    {"DELETE", SCHEMAS "/schema", ADMIN, wn_http_delete_schema},
    {"POST", SCHEMAS "/version", USER, wn_http_post_schema_version},
    {"POST", SCHEMAS "/compatibility", ADMIN, wn_http_post_schema_compatibility},

    {"GET", "/admin/v2/brokers/health", ANYONE, wn_http_get_broker_health},
    {"GET", "/admin/v2/clusters", USER, wn_http_get_clusters},
    {"GET", "/admin/v2/tenants", ADMIN, wn_http_get_tenants},
    {"GET", TENANT, ADMIN, wn_http_get_tenant},
    {"PUT", TENANT, ADMIN, wn_http_put_tenant},
    {"POST", TENANT, ADMIN, wn_http_post_tenant},
    {"DELETE", TENANT, ADMIN, wn_http_delete_tenant},
    {"GET", "/admin/v2/namespaces/{tenant}", ADMIN, wn_http_get_namespaces},
    {"GET", NAMESPACE, ADMIN, wn_http_get_namespace},
    {"PUT", NAMESPACE, ADMIN, wn_http_put_namespace},
    {"DELETE", NAMESPACE, ADMIN, wn_http_delete_namespace},
    {"GET", NAMESPACE "/topics", USER, wn_http_get_namespace_topics},
    {"PUT", NAMESPACE "/unload", ADMIN, wn_http_put_namespace_unload},
    {"GET", NAMESPACE "/deduplication", ADMIN, wn_http_get_policy},
    {"POST", NAMESPACE "/deduplication", ADMIN, wn_http_set_policy},
    {"DELETE", NAMESPACE "/deduplication", ADMIN, wn_http_delete_policy},
    {"GET", NAMESPACE "/messageTTL", ADMIN, wn_http_get_policy},
    {"POST", NAMESPACE "/messageTTL", ADMIN, wn_http_set_policy},
    {"DELETE", NAMESPACE "/messageTTL", ADMIN, wn_http_delete_policy},
    {"GET", NAMESPACE "/retention", ADMIN, wn_http_get_policy},
    {"POST", NAMESPACE "/retention", ADMIN, wn_http_set_policy},
    {"DELETE", NAMESPACE "/retention", ADMIN, wn_http_delete_policy},
    {"GET", NAMESPACE "/compactionThreshold", ADMIN, wn_http_get_policy},
    {"PUT", NAMESPACE "/compactionThreshold", ADMIN, wn_http_set_policy},
    {"DELETE", NAMESPACE "/compactionThreshold", ADMIN, wn_http_delete_policy},
    {"GET", NAMESPACE "/schemaCompatibilityStrategy", ADMIN, wn_http_get_policy},
    {"PUT", NAMESPACE "/schemaCompatibilityStrategy", ADMIN, wn_http_set_policy},
    {"GET", NAMESPACE "/backlogQuotaMap", ADMIN, wn_http_get_quotas},
    {"POST", NAMESPACE "/backlogQuota", ADMIN, wn_http_post_quota},
    {"DELETE", NAMESPACE "/backlogQuota", ADMIN, wn_http_delete_quota},
};

const size_t wn_http_route_count = WN_COUNT(wn_http_routes);

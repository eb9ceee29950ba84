/* routes.c: the one table of routes, with the right that each needs. */
#include "http/admin.h"

#define SPACE "/admin/v2/{domain}/{tenant}/{namespace}"
#define TOPIC SPACE "/{topic}"
#define SUBSCRIPTION TOPIC "/subscription/{subscription}"
#define NAMESPACE "/admin/v2/namespaces/{tenant}/{namespace}"

enum {
    ANYONE = 0,
    ADMIN = WN_MAY_ADMINISTER,
    USER = WN_MAY_PRODUCE | WN_MAY_CONSUME | WN_MAY_ADMINISTER /* What a client with an http:// URL asks. */
};

const wn_http_route_row wn_http_routes[] = {
    /* Winnow's own. */
    {"GET", "/healthz", ANYONE, wn_http_get_health},
    {"GET", "/api/v1/stats", ADMIN, wn_http_broker_stats},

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
    {"GET", NAMESPACE "/deduplication", ADMIN, wn_http_get_deduplication},
    {"POST", NAMESPACE "/deduplication", ADMIN, wn_http_post_deduplication},
    {"DELETE", NAMESPACE "/deduplication", ADMIN, wn_http_delete_deduplication},
};

const size_t wn_http_route_count = WN_COUNT(wn_http_routes);

/* admin.h: the handlers of the admin routes. Each is named for its method and what it acts on. */
#ifndef WN_HTTP_ADMIN_H
#define WN_HTTP_ADMIN_H

#include "http/call.h"

wn_http_handler wn_http_get_health;
wn_http_handler wn_http_get_topics, wn_http_get_partitioned_topics;
wn_http_handler wn_http_put_topic, wn_http_delete_topic;
wn_http_handler wn_http_get_partitions, wn_http_put_partitions, wn_http_post_partitions,
    wn_http_delete_partitions;
wn_http_handler wn_http_get_subscriptions, wn_http_put_subscription, wn_http_delete_subscription;
wn_http_handler wn_http_get_properties, wn_http_put_properties;
wn_http_handler wn_http_get_deduplication, wn_http_post_deduplication, wn_http_delete_deduplication;

#endif

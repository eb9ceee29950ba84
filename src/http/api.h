/* api.h: the handlers of Winnow's own API, which openapi.json describes, and of Pulsar's stats. */
#ifndef WN_HTTP_API_H
#define WN_HTTP_API_H

#include "http/call.h"

wn_http_handler wn_api_description, wn_api_broker, wn_api_topic, wn_api_subscription; /* api_stats.c */
wn_http_handler wn_api_topics, wn_api_subscriptions, wn_api_consumers;                /* api_lists.c */
wn_http_handler wn_api_browse, wn_api_message;                                        /* api_browse.c */
wn_http_handler wn_api_explain;                                                       /* api_explain.c */
wn_http_handler wn_api_check_selector, wn_api_evaluate, wn_api_dry_run;               /* api_selector.c */
wn_http_handler wn_api_publish, wn_api_move_back;                                     /* api_publish.c */
wn_http_handler wn_api_metrics;                                                       /* metrics.c */
wn_http_handler wn_http_topic_stats, wn_http_partitioned_stats;                       /* stats.c */

#endif

/* metrics_table.h: the families of /metrics, each with its name, its help and where its value comes from. */
#ifndef WN_HTTP_METRICS_TABLE_H
#define WN_HTTP_METRICS_TABLE_H

#include "broker/survey.h"

/* Over every subscription, with a series or not. */
typedef struct {
    uint64_t backlog, unmatched, unmatched_beside_consumers, oldest_unmatched_age_ms;
    uint64_t omitted_topics, omitted_subscriptions;
    uint64_t state_limit, disk_reserve, is_healthy;
    wn_shard_stats shard;
} wn_broker_figures;

/* The texts in the stats of these two are not kept. */
typedef struct {
    wn_topic_stats stats;
    wn_survey_sums sums;
    uint64_t missing;
} wn_topic_figures;

typedef struct {
    wn_subscription_stats stats;
    uint64_t missing;
} wn_subscription_figures;

/* One whose name ends in _total is a counter, and any other a gauge. */
typedef struct {
    const char *name;
    size_t offset; /* Of a uint64_t among the figures. */
    double unit;
    const char *help;
} wn_metric;

/* Each ends with a zeroed one. The last is of a wn_plugin_counts. */
extern const wn_metric wn_broker_metrics[], wn_topic_metrics[], wn_subscription_metrics[],
    wn_plugin_metrics[];

#endif

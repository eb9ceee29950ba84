/* stats_json.h: stats as JSON. Our own API and Pulsar's use the same names for the same things. */
#ifndef WN_HTTP_STATS_JSON_H
#define WN_HTTP_STATS_JSON_H

#include "broker/survey.h"
#include "http/json.h"

/* In a list, a selector ends after this many bytes. */
enum { WN_LISTED_SELECTOR_MAX = 2048 };

void wn_json_put_traffic(json_t *object, const wn_traffic *traffic);
void wn_json_put_missing(json_t *object, const wn_missing *missing);
json_t *wn_json_plugin(const wn_plugin_stats *stats);

/* The fields that both APIs have. */
json_t *wn_json_subscription_counts(const wn_subscription_stats *stats, size_t selector_max);
json_t *wn_json_consumer_counts(const wn_consumer_stats *stats, size_t selector_max);

/* Rows of our own API. Each fails if the subject has gone. */
wn_status wn_json_topic_row(const wn_subject *, const wn_survey_sums *, json_t **row, wn_error *);

/* With a waiter, WN_AGAIN until the age is known. An `exact` one has whole selectors, and waits for them too.
 */
wn_status wn_json_subscription_row(const wn_subject *, bool exact, wn_waiter *, json_t **row, wn_error *);

#endif

/* rates.h: keeps the meters turned, and times tasks. A message pays one comparison for all its meters. */
#ifndef WN_BROKER_RATES_H
#define WN_BROKER_RATES_H

#include "broker/state.h"
#include "broker/stats.h"

static inline uint32_t wn_present_window(const wn_shard *shard)
{
    return shard->meters.messages_in.window;
}

void wn_turn_shard_meters(wn_shard *shard, uint32_t window);
void wn_turn_topic_meters(wn_topic *topic);

static inline void wn_rates_tend(wn_shard *shard, uint64_t now_ms)
{
    shard->turn_ms = now_ms;
    if (wn_meter_window_at(now_ms) != wn_present_window(shard))
        wn_turn_shard_meters(shard, wn_meter_window_at(now_ms));
}

static inline void wn_count_arrival(wn_topic *topic, uint64_t messages, uint64_t bytes)
{
    if (topic->window != wn_present_window(topic->shard))
        wn_turn_topic_meters(topic);
    topic->messages_in += messages;
    topic->bytes_in += bytes;
    topic->shard->messages_in += messages;
    topic->shard->bytes_in += bytes;
}

static inline void wn_rates_before_delivery(wn_topic *topic, wn_subscriber *subscriber)
{
    if (subscriber->meter.window == wn_present_window(topic->shard))
        return;
    wn_meter_turn(&subscriber->meter, wn_present_window(topic->shard), subscriber->view.sent);
    wn_turn_topic_meters(topic);
}

/* Returns how long the task took. The next begins as it ends, so each costs one look at the clock. */
static inline uint64_t wn_end_task(wn_shard *shard)
{
    uint64_t began_ns = shard->task_began_ns;
    shard->task_began_ns = shard->env->monotonic_ns(shard->env);
    return shard->task_began_ns - began_ns;
}

/* These are as of the present turn. */
void wn_add_topic_traffic(const wn_topic *topic, wn_traffic *sum);
wn_traffic wn_shard_traffic(const wn_shard *shard);
double wn_subscriber_rate(const wn_subscriber *subscriber);

#endif

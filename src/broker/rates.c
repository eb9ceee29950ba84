#include "broker/rates.h"

void wn_turn_shard_meters(wn_shard *shard, uint32_t window)
{
    wn_meter_turn(&shard->meters.messages_in, window, shard->messages_in);
    wn_meter_turn(&shard->meters.bytes_in, window, shard->bytes_in);
    wn_meter_turn(&shard->meters.messages_out, window, shard->messages_out);
    wn_meter_turn(&shard->meters.bytes_out, window, shard->bytes_out);
}

void wn_turn_topic_meters(wn_topic *topic)
{
    uint32_t window = topic->window = wn_present_window(topic->shard);
    wn_meter_turn(&topic->meters.messages_in, window, topic->messages_in);
    wn_meter_turn(&topic->meters.bytes_in, window, topic->bytes_in);
    wn_meter_turn(&topic->meters.messages_out, window, topic->messages_out);
    wn_meter_turn(&topic->meters.bytes_out, window, topic->bytes_out);
}

static void add_flow(wn_flow *sum, const wn_shard *shard, wn_meter meter, uint64_t count)
{
    sum->count += count;
    sum->rate += wn_meter_rate(meter, shard->turn_ms, count);
}

void wn_add_topic_traffic(const wn_topic *topic, wn_traffic *sum)
{
    add_flow(&sum->messages_in, topic->shard, topic->meters.messages_in, topic->messages_in);
    add_flow(&sum->bytes_in, topic->shard, topic->meters.bytes_in, topic->bytes_in);
    add_flow(&sum->messages_out, topic->shard, topic->meters.messages_out, topic->messages_out);
    add_flow(&sum->bytes_out, topic->shard, topic->meters.bytes_out, topic->bytes_out);
}

wn_traffic wn_shard_traffic(const wn_shard *shard)
{
    wn_traffic traffic = {0};
    add_flow(&traffic.messages_in, shard, shard->meters.messages_in, shard->messages_in);
    add_flow(&traffic.bytes_in, shard, shard->meters.bytes_in, shard->bytes_in);
    add_flow(&traffic.messages_out, shard, shard->meters.messages_out, shard->messages_out);
    add_flow(&traffic.bytes_out, shard, shard->meters.bytes_out, shard->bytes_out);
    return traffic;
}

double wn_subscriber_rate(const wn_subscriber *subscriber)
{
    return wn_meter_rate(subscriber->meter, subscriber->subscription->topic->shard->turn_ms,
                         subscriber->view.sent);
}

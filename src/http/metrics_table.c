#include "http/metrics_table.h"

#define MS 1e-3
#define NS 1e-9

/* clang-format off */
#define BROKER(name, field, unit, help) {"winnow_" name, offsetof(wn_broker_figures, field), unit, help}
#define TOPIC(name, field, help) {"winnow_topic_" name, offsetof(wn_topic_figures, field), 1, help}
#define SUBSCRIPTION(name, field, unit, help) \
    {"winnow_subscription_" name, offsetof(wn_subscription_figures, field), unit, help}
#define PLUGIN(name, field, unit, help) {"winnow_plugin_" name, offsetof(wn_plugin_counts, field), unit, help}
/* clang-format on */

const wn_metric wn_broker_metrics[] = {
    BROKER("healthy", is_healthy, 1, "0 while a part of the log cannot be read."),
    BROKER("uptime_seconds", shard.uptime_ms, MS, "Time since the broker started."),
    BROKER("topics", shard.topics, 1, "Topics, each partition counting."),
    BROKER("subscriptions", shard.subscriptions, 1, "Subscriptions, once for each partition."),
    BROKER("consumers", shard.consumers, 1, "Attached consumers, once for each partition."),
    BROKER("messages_in_total", shard.traffic.messages_in.count, 1, "Messages published."),
    BROKER("bytes_in_total", shard.traffic.bytes_in.count, 1, "Bytes published."),
    BROKER("messages_out_total", shard.traffic.messages_out.count, 1, "Messages delivered."),
    BROKER("bytes_out_total", shard.traffic.bytes_out.count, 1, "Bytes delivered."),
    BROKER("backlog_messages", backlog, 1, "Unacknowledged messages, summed over all subscriptions."),
    BROKER("unmatched_messages", unmatched, 1,
           "Backlog that no attached consumer selects, over all subscriptions."),
    BROKER("unselected_messages", unmatched_beside_consumers, 1,
           "The same, only where a consumer is attached."),
    BROKER("oldest_unmatched_age_seconds", oldest_unmatched_age_ms, MS,
           "Age of the oldest unmatched message."),
    BROKER("dead_letters_total", shard.dead_letters, 1, "Messages moved to a dead-letter queue."),
    BROKER("late_replies_total", shard.late_replies, 1,
           "Messages dropped as their temporary destination had gone."),
    BROKER("temporary_destinations", shard.temporary_destinations, 1, "Temporary queues and topics."),
    BROKER("open_transactions", shard.open_transactions, 1, "Transactions that are open."),
    BROKER("state_bytes", shard.state_bytes, 1, "What counts against limits.state."),
    BROKER("state_limit_bytes", state_limit, 1, "The setting limits.state."),
    BROKER("log_bytes", shard.disk_bytes, 1, "Size of the log on disk."),
    BROKER("disk_free_bytes", shard.disk_free, 1, "Free space on the disk of the data folder."),
    BROKER("disk_reserve_bytes", disk_reserve, 1,
           "The setting limits.disk_free, below which sends are refused."),
    BROKER("columns_memory_bytes", shard.column_memory, 1, "Memory that columns take."),
    BROKER("columns_disk_bytes", shard.column_disk, 1, "Disk that columns take."),
    BROKER("metrics_omitted_topics", omitted_topics, 1, "Topics without series, past limits.metrics_topics."),
    BROKER("metrics_omitted_subscriptions", omitted_subscriptions, 1,
           "Durable subscriptions without series, past limits.metrics_subscriptions."),
    {0}};

const wn_metric wn_topic_metrics[] = {
    TOPIC("messages_in_total", stats.traffic.messages_in.count, "Messages published."),
    TOPIC("bytes_in_total", stats.traffic.bytes_in.count, "Bytes published."),
    TOPIC("messages_out_total", stats.traffic.messages_out.count, "Messages delivered."),
    TOPIC("bytes_out_total", stats.traffic.bytes_out.count, "Bytes delivered."),
    TOPIC("stored_messages", stats.stored, "Messages that are stored."),
    TOPIC("stored_bytes", stats.stored_bytes, "Their size on disk."),
    TOPIC("producers", stats.producers, "Attached producers."),
    TOPIC("consumers", stats.consumers, "Attached consumers."),
    TOPIC("subscriptions", sums.subscriptions, "Subscriptions."),
    TOPIC("backlog_messages", sums.backlog, "Unacknowledged messages, summed over its subscriptions."),
    TOPIC("unmatched_messages", sums.unmatched,
          "Backlog that no attached consumer selects, summed likewise."),
    TOPIC("selector_evaluations_total", stats.evaluated,
          "Evaluations that the index could not spare, weighted by size."),
    TOPIC("missing_properties", missing,
          "Names that its selectors use and no message has carried, up to 16."),
    {0}};

const wn_metric wn_subscription_metrics[] = {
    SUBSCRIPTION("consumers", stats.consumers, 1, "Attached consumers."),
    SUBSCRIPTION("backlog_messages", stats.backlog, 1, "Unacknowledged messages, those in flight included."),
    SUBSCRIPTION("unacked_messages", stats.unacked, 1, "Messages in flight."),
    SUBSCRIPTION("delayed_messages", stats.delayed, 1, "Messages that a delay holds back."),
    SUBSCRIPTION("unmatched_messages", stats.unmatched, 1, "Backlog that no attached consumer selects."),
    SUBSCRIPTION("oldest_unmatched_age_seconds", stats.oldest_unmatched_age_ms, MS,
                 "Age of the oldest of those."),
    SUBSCRIPTION("unreadable_messages", stats.unreadable, 1, "Backlog that cannot be read or converted."),
    SUBSCRIPTION("messages_out_total", stats.messages_out, 1, "Messages delivered."),
    SUBSCRIPTION("redeliveries_total", stats.redelivered, 1, "Messages that came back from a consumer."),
    SUBSCRIPTION("expired_total", stats.expired, 1, "Messages that expired in its backlog."),
    SUBSCRIPTION("dead_letters_total", stats.dead_lettered, 1, "Messages moved to a dead-letter queue."),
    SUBSCRIPTION("type_misses_total", stats.type_misses, 1,
                 "Times that a selector missed on a value of the wrong type."),
    SUBSCRIPTION("missing_properties", missing, 1,
                 "Names that its selectors use and no message has carried, up to 16."),
    SUBSCRIPTION("busy_seconds_total", stats.time_ns, NS,
                 "The broker's time spent routing and sending for it."),
    {0}};

const wn_metric wn_plugin_metrics[] = {
    PLUGIN("accepted_total", accepted, 1, "Messages that the plugin accepted."),
    PLUGIN("left_total", left, 1, "Messages that it left."),
    PLUGIN("rejected_total", rejected, 1, "Messages that it rejected."),
    PLUGIN("later_total", later, 1, "Messages that it put off."),
    PLUGIN("unknown_verdicts_total", unknown_verdicts, 1, "Verdicts that meant nothing."),
    PLUGIN("bad_choices_total", bad_choices, 1, "Choices of a consumer that was not on offer."),
    PLUGIN("calls_total", calls, 1, "Calls of its hooks."),
    PLUGIN("busy_seconds_total", time_ns, NS, "Time spent in its hooks."),
    {0}};

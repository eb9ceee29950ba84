#include "base/settings_table.h"

#include "base/memory.h"

#define KIB(count) ((uint64_t)(count) << 10)
#define MIB(count) ((uint64_t)(count) << 20)
#define GIB(count) ((uint64_t)(count) << 30)
#define TIB(count) ((uint64_t)(count) << 40)
#define HOURS(count) (UINT64_C(3600000) * (count))
#define DAYS(count) HOURS(24 * (count))

/* clang-format off */
#define ROW(name, field, kind, initial, min, max, bound, help) \
    {name, offsetof(wn_settings, field), WN_SETTING_##kind, initial, min, max, WN_SETTING_##bound, help}
/* clang-format on */

/* A section's rows stand together. Its name has no underscore, which ends it in a variable's name. */
const wn_setting wn_setting_table[] = {
    ROW("listen.pulsar", listen_pulsar, ADDRESS, "127.0.0.1:6650", 0, 65535, OR_NONE,
        "Where Pulsar clients connect. Port 0 takes a free one."),
    ROW("listen.amqp", listen_amqp, ADDRESS, "127.0.0.1:5672", 0, 65535, OR_NONE,
        "Where JMS and other AMQP 1.0 clients connect. Port 0 takes a free one."),
    ROW("listen.http", listen_http, ADDRESS, "127.0.0.1:8080", 0, 65535, OR_NONE,
        "Where the console, the APIs and the metrics are served. Port 0 takes a free one."),
    ROW("listen.http_hosts", listen_http_hosts, HOSTS, "none", 0, 0, OR_NONE,
        "The names by which HTTP clients may call the broker, besides localhost and IP addresses."),
    ROW("advertise.pulsar", advertise_pulsar, ADDRESS, "none", 1, 65535, OR_NONE,
        "Where lookups send clients. With none, to the address that they came by."),
    ROW("data.dir", data_dir, PATH, "./data", 0, 0, BOUNDED,
        "The folder that holds the log. It is made if it is missing."),
    ROW("data.segment_size", data_segment_size, SIZE, "64MiB", KIB(64), GIB(1), BOUNDED,
        "The size at which the log begins a new file. Disk is given back a file at a time."),
    ROW("data.cleaner_rate", data_cleaner_rate, SIZE, "32MiB", KIB(1), TIB(1), BOUNDED,
        "How much the cleaner may copy each second out of files that are mostly dead."),
    ROW("data.columns_size", data_columns_size, SIZE, "4GiB", 0, TIB(1), BOUNDED,
        "The disk for columns, which speed up selectors over a backlog. The least recently used give way."),
    ROW("log.level", log_level, LEVEL, "info", 0, 0, BOUNDED,
        "The least serious events that are written to standard error."),
    ROW("log.format", log_format, FORMAT, "text", 0, 0, BOUNDED,
        "Whether each event is a line of text or a JSON object."),
    ROW("namespaces.auto_create", namespaces_auto_create, SWITCH, "true", 0, 0, BOUNDED,
        "Whether a topic may be in a tenant and namespace that nobody made."),
    ROW("pulsar.keep_alive", pulsar_keep_alive, TIME, "30s", 10, DAYS(1), BOUNDED,
        "A connection silent for this long is pinged, and then closed if it stays silent."),
    ROW("amqp.idle_timeout", amqp_idle_timeout, TIME, "60s", 100, DAYS(1), BOUNDED,
        "An AMQP connection silent for this long is closed. Clients are asked for a sign of life twice as "
        "often."),
    ROW("redelivery.max", topic.redelivery_max, COUNT, "10", 1, 1000000000, OR_NONE,
        "After this many failed AMQP deliveries, a message moves to the queue DLQ.NAME."),
    ROW("redelivery.delay", topic.redelivery_delay, TIME, "0s", 0, DAYS(365), BOUNDED,
        "How long a message waits after a failed AMQP delivery."),
    ROW("retention.time", topic.retention_time, TIME, "24h", 0, DAYS(36500), OR_UNLIMITED,
        "How long messages that no subscription needs stay replayable."),
    ROW("retention.size", topic.retention_size, SIZE, "1GiB", 0, TIB(1024), OR_UNLIMITED,
        "How many bytes of such messages are kept."),
    ROW("topic.ttl", topic.ttl, TIME, "none", 1, DAYS(36500), OR_NONE,
        "The age at which a message leaves every backlog, acknowledged or not."),
    ROW("topic.deduplication", topic.deduplication, SWITCH, "false", 0, 0, BOUNDED,
        "Whether a message is dropped when its producer has already sent that sequence id."),
    ROW("limits.message_size", limits_message_size, SIZE, "5MiB", 256, MIB(256), BOUNDED,
        "The largest message or batch, as it is sent."),
    ROW("limits.batch_size", limits_batch_size, SIZE, "64MiB", 256, GIB(1), BOUNDED,
        "The largest batch, once decompressed."),
    ROW("limits.properties", limits_properties, COUNT, "4096", 1, WN_PROPERTIES_MAX, BOUNDED,
        "The most properties on one message."),
    ROW("limits.memory", limits_memory, SIZE, "256MiB", MIB(8), TIB(1), BOUNDED,
        "Memory for caches and buffers."),
    ROW("limits.state", limits_state, SIZE, "2GiB", KIB(1), TIB(1), BOUNDED,
        "Memory for subscriptions, selectors, timers, open transactions and temporary destinations."),
    ROW("limits.disk_free", limits_disk_free, SIZE, "256MiB", 0, TIB(1024 * 1024), BOUNDED,
        "With less free disk than this, sends are refused."),
    ROW("limits.backlog", topic.limits_backlog, SIZE, "none", 1, TIB(1024), OR_NONE,
        "Bytes of unacknowledged messages on one topic. Past it, sends are refused."),
    ROW("limits.topics", limits_topics, COUNT, "100000", 1, 100000000, BOUNDED, "The most topics."),
    ROW("limits.subscriptions", limits_subscriptions, COUNT, "2000000", 1, 1000000000, BOUNDED,
        "The most subscriptions, over all topics."),
    ROW("limits.selector_size", limits_selector_size, SIZE, "1MiB", 1, MIB(64), BOUNDED,
        "The longest selector."),
    ROW("limits.selector_depth", limits_selector_depth, COUNT, "256", 1, 1024, BOUNDED,
        "How deeply a selector may nest. A flat chain of AND or OR counts as 1."),
    ROW("limits.connections", limits_connections, COUNT, "10000", 1, 1000000, BOUNDED,
        "The most open connections."),
    ROW("limits.consumers", limits_consumers, COUNT, "20000", 1, 10000000, BOUNDED,
        "The most consumers on one connection."),
    ROW("limits.producers", limits_producers, COUNT, "20000", 1, 10000000, BOUNDED,
        "The most producers on one connection."),
    ROW("limits.unacked", limits_unacked, COUNT, "200000", 1, 1000000000, BOUNDED,
        "The most messages that one consumer may hold unacknowledged."),
    ROW("limits.transaction_size", limits_transaction_size, SIZE, "256MiB", KIB(1), GIB(1), BOUNDED,
        "The most that one transaction may send and acknowledge."),
    ROW("limits.handshake_time", limits_handshake_time, TIME, "10s", 10, HOURS(1), BOUNDED,
        "How long a new connection has to introduce itself before it is closed."),
    ROW("limits.metrics_topics", limits_metrics_topics, COUNT, "1000", 0, 100000, BOUNDED,
        "The most topics with series of their own in /metrics. The rest count only in the totals."),
    ROW("limits.metrics_subscriptions", limits_metrics_subscriptions, COUNT, "1000", 0, 100000, BOUNDED,
        "The same for subscriptions."),
};

const size_t wn_setting_count = WN_COUNT(wn_setting_table);

static const wn_setting plugin_rows[] = {
    {.name = "dispatcher.factory",
     .kind = WN_SETTING_TEXT,
     .initial = "default",
     .help = "The factory that makes dispatchers: the built-in one, or a plugin's, by its name."},
    {.name = "dispatcher.path",
     .kind = WN_SETTING_PATH,
     .initial = "none",
     .bound = WN_SETTING_OR_NONE,
     .help = "The shared library that has that factory."},
    {.name = "dispatcher.settings.NAME",
     .kind = WN_SETTING_TEXT,
     .initial = "unset",
     .help = "A setting of the plugin's own. One that it does not ask for is refused."},
};

const wn_setting *wn_setting_at(size_t index)
{
    if (index < wn_setting_count)
        return &wn_setting_table[index];
    index -= wn_setting_count;
    return index < WN_COUNT(plugin_rows) ? &plugin_rows[index] : NULL;
}

const char *wn_setting_topic_key(const wn_setting *setting)
{
    size_t start = offsetof(wn_settings, topic);
    if (setting->offset < start || setting->offset >= start + sizeof(wn_topic_settings))
        return NULL;
    wn_bytes prefix = WN_LITERAL("topic.");
    return setting->name + (wn_bytes_starts_with(wn_bytes_of(setting->name), prefix) ? prefix.len : 0);
}

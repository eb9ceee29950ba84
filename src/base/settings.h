/* settings.h: every setting, with its default, range and help, in one table.
 * Sizes are bytes and times are milliseconds. Nothing here touches a file or the environment. */
#ifndef WN_BASE_SETTINGS_H
#define WN_BASE_SETTINGS_H

#include "base/bytes.h"
#include "base/error.h"

/* What `none` or `unlimited` reads as: for a topic's ttl, backlog, retention and redeliveries. Do not add to
 * it. */
#define WN_UNLIMITED UINT64_MAX

enum { WN_COLUMN_ROWS = 8192 };
enum { WN_PROPERTIES_MAX = 1000000 }; /* The highest limits.properties. */

typedef struct {
    char host[256]; /* Without brackets. Empty if the setting is `none`. */
    uint16_t port;
} wn_address;

/* What a [topic:GLOB] section may set. */
typedef struct {
    uint64_t ttl;
    uint64_t retention_time, retention_size;
    uint64_t redelivery_max, redelivery_delay;
    uint64_t limits_backlog; /* Bytes. */
    bool deduplication;
} wn_topic_settings;

typedef struct {
    char **items;
    size_t count;
} wn_strings;

/* [dispatcher] or a [dispatcher:NAME]. */
typedef struct wn_plugin_section {
    struct wn_plugin_section *next;
    char *name;                       /* As in its heading. */
    char *factory, *path;             /* Once checked, `path` is NULL only for the default factory. */
    wn_strings topics, subscriptions; /* Globs. Those of topics are full. */
    wn_strings setting_names, setting_values;
    bool is_from_file;
} wn_plugin_section;

enum { WN_LOG_AS_TEXT, WN_LOG_AS_JSON };

typedef struct {
    wn_address listen_pulsar, listen_amqp, listen_http;
    char *listen_http_hosts; /* Separated by commas, with no spaces. Empty for none. */
    wn_address advertise_pulsar;
    char *data_dir;
    uint64_t data_segment_size;
    uint64_t data_cleaner_rate; /* Bytes a second. */
    uint64_t data_columns_size;
    uint64_t column_rows; /* The messages in a column block. Only tests change it. */
    uint64_t log_level;   /* A wn_level. */
    uint64_t log_format;
    bool namespaces_auto_create;
    uint64_t pulsar_keep_alive, amqp_idle_timeout;
    uint64_t limits_message_size, limits_batch_size, limits_properties;
    uint64_t limits_memory, limits_disk_free, limits_state;
    uint64_t limits_topics, limits_subscriptions;
    uint64_t limits_selector_size, limits_selector_depth;
    uint64_t limits_connections, limits_consumers, limits_producers, limits_unacked;
    uint64_t limits_transaction_size, limits_handshake_time;
    uint64_t limits_metrics_topics, limits_metrics_subscriptions;
    wn_topic_settings topic;                 /* For topics that no section fits. */
    struct wn_topic_section *topic_sections; /* The first that fits wins. */
    wn_plugin_section *plugin_sections;      /* Likewise; the broker-wide one, if there is one, is last. */
} wn_settings;

wn_settings *wn_settings_new(void); /* The defaults. */
void wn_settings_free(wn_settings *settings);

/* `name` is SECTION.KEY, topic:GLOB.KEY or dispatcher:NAME.KEY. A refused value changes nothing. */
wn_status wn_settings_set(wn_settings *settings, const char *name, const char *value, wn_error *error);

/* Applies the bytes of an INI file, up to its first fault. `path` is only for the error, with the line. */
wn_status wn_settings_read_ini(wn_settings *settings, const char *path, wn_bytes contents, wn_error *error);

/* Applies one NAME=VALUE of the environment, if NAME is WINNOW_ and then a section. */
wn_status wn_settings_read_variable(wn_settings *settings, const char *variable, wn_error *error);

/* Once all sources are read, refuses settings that make no sense together. */
wn_status wn_settings_check(const wn_settings *settings, wn_error *error);

/* The name of a setting, other than a plugin's, in which the two differ; NULL if there is none. */
const char *wn_settings_difference(const wn_settings *a, const wn_settings *b);

/* The settings of a topic, given its full name without any partition suffix. */
wn_topic_settings wn_settings_for_topic(const wn_settings *settings, const char *topic);

#endif

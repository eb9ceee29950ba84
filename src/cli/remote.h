/* remote.h: the broker that a command talks to. All connecting is here, over Pulsar's protocol and HTTP, as
 * are the options that say where and how. */
#ifndef WN_CLI_REMOTE_H
#define WN_CLI_REMOTE_H

#include <jansson.h>

#include "cli/commands.h"
#include "client/connection.h"

/* The first member of such a command's request. */
typedef struct {
    const char *url;
    uint64_t timeout_ms;
} wn_remote_options;

#define WN_PULSAR_URL "pulsar://127.0.0.1:6650"
#define WN_HTTP_URL "http://127.0.0.1:8080"

/* clang-format off */
#define WN_REMOTE_OPTIONS(usual_url) \
    {"--url", "URL", WN_OPTION_TEXT, offsetof(wn_remote_options, url), .help = "the broker", \
     .initial = usual_url, .variable = "WINNOW_URL"}, \
    {"--timeout", "TIME", WN_OPTION_TIME, offsetof(wn_remote_options, timeout_ms), \
     .help = "how long the broker may take to answer", .initial = "30s", .min = 1, .max = 86400000}
/* clang-format on */

#define WN_REMOTE_STATUSES "3 if the broker cannot be reached; 4 if it refuses"

typedef struct wn_remote wn_remote;

/* Takes the URL of that scheme from those given, and connects if it is Pulsar's. */
wn_status wn_remote_open(const wn_remote_options *options, wn_scheme scheme, wn_remote **out,
                         wn_error *error);

/* Accepts NULL. Producers and consumers go first. */
void wn_remote_free(wn_remote *remote);

/* Opens the broker, runs `work` on it, and returns the exit status. */
int wn_remote_run(void *request, wn_scheme scheme, const wn_words *operands,
                  int (*work)(wn_remote *remote, void *request, const wn_words *operands));

/* Says what failed, and returns the exit status that stands for it. */
int wn_remote_complain(const wn_error *error);

/* ---- Pulsar's protocol ---- */

typedef struct {
    char *topic; /* In full. */
    wn_connection *connection;
} wn_partition;

/* A topic without partitions has one. They belong to `remote`, which finds one topic only. */
wn_status wn_remote_find_topic(wn_remote *remote, const char *topic, const wn_partition **partitions,
                               size_t *count, wn_error *error);

size_t wn_remote_max_message_size(const wn_remote *remote);

/* Lets the connections work, and waits at most a tenth of a second for them or for input on `descriptor`,
 * which may be -1. Returns whether that has input. */
bool wn_remote_turn(wn_remote *remote, int descriptor);

/* NULL while all its connections are well. */
const wn_error *wn_remote_failure(const wn_remote *remote);

/* ---- HTTP ---- */

/* A GET, or a POST if there is a body. A refusal fails with the broker's reason. The caller owns the answer.
 */
wn_status wn_remote_ask(wn_remote *remote, const wn_buffer *target, const json_t *body, json_t **answer,
                        wn_error *error);

#endif

#include "cli/remote.h"

#include <poll.h>
#include <signal.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"
#include "broker/names.h"
#include "cli/terminal.h"
#include "client/http_client.h"
#include "client/lookup.h"

enum { TURN_MS = 100, PARTITIONS_MAX = 1000000 };

typedef struct route {
    struct route *next;
    wn_address address;
    wn_connection *connection;
} route;

struct wn_remote {
    uv_loop_t loop;
    wn_url url;
    uint64_t timeout_ms;
    wn_connection *first; /* To `url`. */
    route *routes;        /* Every connection. */
    wn_partition *partitions;
    size_t partition_count;
};

/* Several may be given, as the broker's ready line has them, so that one variable serves every command. */
static wn_status choose_url(const char *urls, wn_scheme scheme, wn_url *url, wn_error *error)
{
    const char *prefix = scheme == WN_SCHEME_HTTP ? "http://" : "pulsar://";
    static const char separators[] = " ,\t\r\n";
    for (const char *at = urls; *(at += strspn(at, separators)); at += strcspn(at, separators)) {
        if (strncasecmp(at, prefix, strlen(prefix)) != 0)
            continue;
        char *text = wn_bytes_dup(wn_text_before(wn_bytes_of(at), strcspn(at, separators)));
        wn_status status = (scheme == WN_SCHEME_HTTP ? wn_url_parse_http : wn_url_parse)(text, url, error);
        free(text);
        return status;
    }
    return wn_fail(error, WN_INVALID, "--url or WINNOW_URL must give the broker's %s URL, such as %s", prefix,
                   scheme == WN_SCHEME_HTTP ? WN_HTTP_URL : WN_PULSAR_URL);
}

static wn_status connect_to(wn_remote *remote, const wn_url *url, wn_connection **out, wn_error *error)
{
    for (const route *each = remote->routes; each; each = each->next) {
        if (each->address.port == url->address.port && strcmp(each->address.host, url->address.host) == 0) {
            *out = each->connection;
            return WN_OK;
        }
    }
    wn_status status = wn_connection_open(&remote->loop, url, remote->timeout_ms, out, error);
    if (status != WN_OK) /* Whatever answered there, if it did not refuse us, is no broker. */
        return error->status = status == WN_DENIED ? WN_DENIED : WN_IO;
    route *added = wn_malloc(sizeof *added);
    *added = (route){remote->routes, url->address, *out};
    remote->routes = added;
    return WN_OK;
}

wn_status wn_remote_open(const wn_remote_options *options, wn_scheme scheme, wn_remote **out, wn_error *error)
{
    wn_remote *remote = wn_calloc(1, sizeof *remote);
    if (uv_loop_init(&remote->loop) != 0) {
        free(remote);
        return wn_fail(error, WN_IO, "cannot make an event loop");
    }
    (void)signal(SIGPIPE, SIG_IGN);
    remote->timeout_ms = options->timeout_ms;
    wn_status status = choose_url(options->url, scheme, &remote->url, error);
    if (status == WN_OK && scheme == WN_SCHEME_PULSAR)
        status = connect_to(remote, &remote->url, &remote->first, error);
    if (status == WN_OK)
        *out = remote;
    else
        wn_remote_free(remote);
    return status;
}

void wn_remote_free(wn_remote *remote)
{
    if (!remote)
        return;
    for (route *each = remote->routes, *next; each; each = next) {
        next = each->next;
        wn_connection_free(each->connection);
        free(each);
    }
    for (size_t i = 0; i < remote->partition_count; i++)
        free(remote->partitions[i].topic);
    free(remote->partitions);
    uv_run(&remote->loop, UV_RUN_DEFAULT);
    uv_loop_close(&remote->loop);
    free(remote);
}

int wn_remote_run(void *request, wn_scheme scheme, const wn_words *operands,
                  int (*work)(wn_remote *remote, void *request, const wn_words *operands))
{
    wn_remote *remote = NULL;
    wn_error error;
    int status = wn_remote_open(request, scheme, &remote, &error) == WN_OK ? work(remote, request, operands)
                                                                           : wn_remote_complain(&error);
    wn_remote_free(remote);
    return status;
}

int wn_remote_complain(const wn_error *error)
{
    int status = WN_EXIT_REFUSED;
    if (error->status == WN_INVALID)
        status = WN_EXIT_USAGE;
    else if (error->status == WN_NOT_FOUND)
        status = WN_EXIT_NOT_FOUND;
    else if (error->status == WN_IO || error->status == WN_DAMAGED)
        status = WN_EXIT_UNREACHABLE;
    return wn_complain(status, "%s", error->text);
}

static wn_status find_owner(wn_remote *remote, wn_partition *partition, wn_error *error)
{
    char *named = NULL;
    wn_url url = remote->url;
    wn_status status = wn_lookup_broker(remote->first, partition->topic, &named, error);
    if (named)
        status = wn_url_parse(named, &url, error);
    free(named);
    return status == WN_OK ? connect_to(remote, &url, &partition->connection, error) : status;
}

wn_status wn_remote_find_topic(wn_remote *remote, const char *topic, const wn_partition **partitions,
                               size_t *count, wn_error *error)
{
    wn_topic_name parsed;
    uint64_t stated = 0;
    wn_status status = wn_topic_name_parse(wn_bytes_of(topic), &parsed, error);
    if (status == WN_OK)
        status = wn_lookup_partitions(remote->first, parsed.full, &stated, error);
    if (status == WN_OK && stated > PARTITIONS_MAX)
        status = wn_fail(error, WN_LIMIT, "the topic has over %d partitions", PARTITIONS_MAX);
    if (status == WN_OK) {
        remote->partition_count = WN_MAX(stated, 1);
        remote->partitions = wn_calloc(remote->partition_count, sizeof *remote->partitions);
    }
    for (size_t i = 0; status == WN_OK && i < remote->partition_count; i++) {
        wn_buffer name = {0};
        wn_buffer_printf(&name, "%s", parsed.full);
        if (stated > 0)
            wn_buffer_printf(&name, "-partition-%zu", i);
        remote->partitions[i].topic = (char *)name.data;
        status = find_owner(remote, &remote->partitions[i], error);
    }
    *partitions = remote->partitions;
    *count = remote->partition_count;
    return status;
}

size_t wn_remote_max_message_size(const wn_remote *remote)
{
    return wn_connection_max_message_size(remote->first);
}

bool wn_remote_turn(wn_remote *remote, int descriptor)
{
    if (descriptor < 0) {
        uv_run(&remote->loop, UV_RUN_ONCE);
        return false;
    }
    /* libuv would make the descriptor non-blocking, for every process that shares it. */
    uv_run(&remote->loop, UV_RUN_NOWAIT);
    struct pollfd watched[] = {{.fd = descriptor, .events = POLLIN},
                               {.fd = uv_backend_fd(&remote->loop), .events = POLLIN}};
    return poll(watched, WN_COUNT(watched), TURN_MS) > 0 && watched[0].revents != 0;
}

const wn_error *wn_remote_failure(const wn_remote *remote)
{
    const wn_error *failure = NULL;
    for (const route *each = remote->routes; each && !failure; each = each->next)
        failure = wn_connection_failure(each->connection);
    return failure;
}

static wn_status read_answer(const wn_remote *remote, const wn_http_answer *answer, json_t **out,
                             wn_error *error)
{
    json_t *value = json_loadb(answer->body.len ? (const char *)answer->body.data : "", answer->body.len,
                               JSON_ALLOW_NUL, NULL);
    const json_t *reason = json_object_get(value, "reason");
    if (answer->status == 200 && json_is_object(value)) {
        *out = value;
        return WN_OK;
    }
    if (json_is_string(reason))
        wn_error_set(error,
                     answer->status == 400   ? WN_INVALID
                     : answer->status == 404 ? WN_NOT_FOUND
                                             : WN_DENIED,
                     "%s", json_string_value(reason));
    else
        wn_error_set(error, WN_IO, "%s: the answer, with status %u, is not that of Winnow's API",
                     remote->url.shown, answer->status);
    json_decref(value);
    return error->status;
}

wn_status wn_remote_ask(wn_remote *remote, const wn_buffer *target, const json_t *body, json_t **answer,
                        wn_error *error)
{
    char *path = wn_bytes_dup(wn_buffer_bytes(target));
    char *text = body ? json_dumps(body, JSON_COMPACT) : NULL;
    wn_http_request request = {body ? "POST" : "GET", path, wn_bytes_of(text)};
    wn_http_answer raw;
    wn_status status =
        wn_http_client_call(&remote->loop, &remote->url, remote->timeout_ms, &request, &raw, error);
    if (status == WN_OK)
        status = read_answer(remote, &raw, answer, error);
    wn_buffer_free(&raw.body);
    free(text);
    free(path);
    return status;
}

/* router.c: finds the route for a method and path, takes the names out of the path, and checks the role. */
#include <stdio.h>

#include "base/text.h"
#include "http/request.h"

enum { SEGMENTS_MAX = 12 };

typedef struct {
    wn_bytes segments[SEGMENTS_MAX], raw[SEGMENTS_MAX];
    size_t count; /* Past SEGMENTS_MAX if there were too many to keep. */
    wn_buffer decoded, space, topic, subscription;
} split_path;

/* Those that a pattern lacks have no `data`. */
typedef struct {
    wn_bytes domain, tenant, space, topic, subscription;
    wn_bytes raw_topic;
    wn_bytes arguments[WN_HTTP_ARGUMENTS_MAX];
    size_t argument_count;
} path_names;

/* Segments are cut before they are decoded, so that a name may hold an encoded slash. */
static bool split(wn_bytes text, split_path *path)
{
    wn_buffer_reserve(&path->decoded, text.len); /* So that the segments never move. */
    for (wn_bytes rest = wn_text_from(text, 1); rest.len > 0 && path->count <= SEGMENTS_MAX; path->count++) {
        size_t end = wn_text_find(rest, '/');
        size_t start = path->decoded.len;
        if (!wn_http_decode(wn_text_before(rest, end), false, &path->decoded))
            return false;
        if (path->count < SEGMENTS_MAX) {
            path->raw[path->count] = wn_text_before(rest, end);
            path->segments[path->count] = (wn_bytes){path->decoded.data + start, path->decoded.len - start};
        }
        rest = wn_text_from(rest, end + 1);
    }
    return true;
}

static bool take_segment(wn_bytes wanted, wn_bytes segment, path_names *names)
{
    if (!wn_bytes_starts_with(wanted, WN_LITERAL("{")))
        return wn_bytes_equal(wanted, segment);
    if (wn_bytes_is(wanted, "{domain}")) {
        names->domain = segment;
        return wn_bytes_is(segment, "persistent") || wn_bytes_is(segment, "non-persistent");
    }
    if (wn_bytes_is(wanted, "{tenant}"))
        names->tenant = segment;
    else if (wn_bytes_is(wanted, "{namespace}"))
        names->space = segment;
    else if (wn_bytes_is(wanted, "{topic}"))
        names->topic = segment;
    else if (wn_bytes_is(wanted, "{subscription}"))
        names->subscription = segment;
    else if (names->argument_count < WN_HTTP_ARGUMENTS_MAX)
        names->arguments[names->argument_count++] = segment;
    return true;
}

static bool fits(const char *pattern, const split_path *path, path_names *names)
{
    *names = (path_names){.domain = WN_LITERAL("persistent")};
    size_t index = 0;
    for (wn_bytes rest = wn_bytes_of(pattern + 1); rest.len > 0; index++) {
        wn_bytes wanted = wn_text_before(rest, wn_text_find(rest, '/'));
        rest = wn_text_from(rest, wanted.len + 1);
        if (index >= WN_MIN(path->count, SEGMENTS_MAX) || !take_segment(wanted, path->segments[index], names))
            return false;
        if (wn_bytes_is(wanted, "{topic}"))
            names->raw_topic = path->raw[index];
    }
    return index == path->count;
}

static wn_status take_names(wn_http_call *call, const path_names *names, wn_buffer *space)
{
    call->tenant = names->tenant;
    call->subscription = names->subscription;
    memcpy(call->arguments, names->arguments, sizeof call->arguments);
    if (!names->space.data)
        return WN_OK;
    wn_write_bytes(space, names->tenant);
    wn_write_u8(space, '/');
    wn_write_bytes(space, names->space);
    call->space = wn_buffer_bytes(space);
    call->topic.is_persistent = wn_bytes_is(names->domain, "persistent");
    wn_status status = wn_namespace_check(call->space, &call->error);
    if (status != WN_OK || !names->topic.data)
        return status;
    wn_buffer name = {0};
    wn_write_bytes(&name, names->domain);
    wn_write_bytes(&name, WN_LITERAL("://"));
    wn_write_bytes(&name, call->space);
    wn_write_u8(&name, '/');
    wn_write_bytes(&name, names->topic);
    status = wn_topic_name_parse(wn_buffer_bytes(&name), &call->topic, &call->error);
    wn_buffer_free(&name);
    return status;
}

static bool has_subscription(wn_http_call *call, wn_bytes name)
{
    wn_properties unused;
    wn_error ignored;
    return wn_subscription_get_properties(call->shard, call->role, &call->topic, name, &unused, &ignored) ==
           WN_OK;
}

/* Pulsar's clients write a space in a topic's name as a plus sign, and encode a subscription's name twice.
 * One that is encoded once still finds a subscription that exists. */
static wn_status take_pulsar_names(wn_http_call *call, path_names *names, split_path *path)
{
    if (names->topic.len > 0 && wn_http_decode(names->raw_topic, true, &path->topic))
        names->topic = wn_buffer_bytes(&path->topic);
    wn_status status = take_names(call, names, &path->space);
    if (status != WN_OK || call->subscription.len == 0 ||
        !wn_http_decode(call->subscription, true, &path->subscription))
        return status;
    wn_bytes twice = wn_buffer_bytes(&path->subscription);
    bool is_creation =
        strcmp(call->method, "PUT") == 0 && strcmp(strrchr(call->pattern, '/'), "/{subscription}") == 0;
    if (is_creation || has_subscription(call, twice) || !has_subscription(call, call->subscription))
        call->subscription = twice;
    return WN_OK;
}

static wn_status check_rights(wn_http_call *call, unsigned rights)
{
    char resource[WN_NAME_MAX + 1] = "the broker";
    if (call->tenant.data)
        (void)snprintf(resource, sizeof resource, "%.*s",
                       WN_SHOW(call->space.data ? call->space : call->tenant));
    return rights == 0 ? WN_OK
                       : wn_role_check(call->role, rights, call->topic.full[0] ? call->topic.full : resource,
                                       &call->error);
}

static wn_status dispatch(wn_http_call *call, split_path *path)
{
    bool is_known = false;
    bool is_pulsars = path->count > 0 &&
                      (wn_bytes_is(path->segments[0], "admin") || wn_bytes_is(path->segments[0], "lookup"));
    for (size_t i = 0; i < wn_http_route_count; i++) {
        const wn_http_route_row *route = &wn_http_routes[i];
        path_names names;
        if (!fits(route->pattern, path, &names))
            continue;
        is_known = true;
        if (strcmp(route->method, call->method) != 0)
            continue;
        call->pattern = route->pattern;
        wn_status status =
            is_pulsars ? take_pulsar_names(call, &names, path) : take_names(call, &names, &path->space);
        if (status == WN_OK)
            status = check_rights(call, route->rights);
        return status == WN_OK ? route->handle(call) : status;
    }
    if (is_known)
        return wn_fail(&call->error, WN_UNSUPPORTED, "%.*s does not take %s", WN_SHOW(call->path),
                       call->method);
    if (is_pulsars) {
        call->status_code = 501;
        return wn_fail(&call->error, WN_UNSUPPORTED, "%s %.*s is not implemented", call->method,
                       WN_SHOW(call->path));
    }
    return wn_fail(&call->error, WN_NOT_FOUND, "there is nothing at %.*s", WN_SHOW(call->path));
}

wn_status wn_http_route(wn_http_call *call)
{
    split_path path = {0};
    wn_status status = split(call->path, &path)
                           ? dispatch(call, &path)
                           : wn_fail(&call->error, WN_INVALID,
                                     "a %% in the path must be followed by two hexadecimal digits");
    wn_buffer_free(&path.decoded);
    wn_buffer_free(&path.space);
    wn_buffer_free(&path.topic);
    wn_buffer_free(&path.subscription);
    return status;
}

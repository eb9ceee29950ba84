#include "http/guard.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"

enum { PORT_DIGITS_MAX = 5, HOST_MAX = 255 };

void wn_guard_reset(wn_http_guard *guard)
{
    wn_buffer_free(&guard->host);
    wn_buffer_free(&guard->origin);
    *guard = (wn_http_guard){0};
}

static void keep(wn_http_guard *guard, bool *is_there, wn_buffer *kept, wn_bytes value)
{
    guard->has_repeats |= *is_there;
    *is_there = true;
    kept->len = 0;
    wn_write_bytes(kept, value);
}

void wn_guard_note(wn_http_guard *guard, wn_bytes name, wn_bytes value)
{
    value = wn_text_trim(value);
    if (wn_bytes_is_any_case(name, "host"))
        keep(guard, &guard->has_host, &guard->host, value);
    else if (wn_bytes_is_any_case(name, "origin"))
        keep(guard, &guard->has_origin, &guard->origin, value);
    else if (wn_bytes_is_any_case(name, "sec-fetch-site"))
        guard->is_from_another_site |= !wn_bytes_is(value, "same-origin") && !wn_bytes_is(value, "none");
    else if (wn_bytes_is_any_case(name, "sec-fetch-dest"))
        guard->opens_a_page = wn_bytes_is(value, "document");
}

static bool is_made_of(wn_bytes text, int (*belongs)(int), const char *others)
{
    for (size_t i = 0; i < text.len; i++)
        if (!belongs(text.data[i]) && (text.data[i] == 0 || !strchr(others, text.data[i])))
            return false;
    return text.len > 0;
}

static bool is_same(wn_bytes a, wn_bytes b)
{
    return a.len == b.len && a.len > 0 && strncasecmp((const char *)a.data, (const char *)b.data, a.len) == 0;
}

static wn_bytes without_port(wn_bytes authority)
{
    size_t colon = wn_text_find_last(authority, ':');
    wn_bytes port = wn_text_from(authority, colon + 1);
    return is_made_of(port, isdigit, "") && port.len <= PORT_DIGITS_MAX ? wn_text_before(authority, colon)
                                                                        : authority;
}

/* No site can own an address, nor localhost and the names under it. */
static bool is_nobodys(wn_bytes host)
{
    if (host.len > 2 && host.data[0] == '[' && host.data[host.len - 1] == ']')
        return is_made_of((wn_bytes){host.data + 1, host.len - 2}, isxdigit, ":.");
    size_t dot = wn_text_find_last(host, '.');
    return is_made_of(host, isdigit, ".") ||
           (is_made_of(host, isalnum, ".-_") &&
            wn_bytes_is_any_case(dot < host.len ? wn_text_from(host, dot + 1) : host, "localhost"));
}

static bool is_ours(wn_bytes host, const wn_settings *settings)
{
    for (wn_bytes rest = wn_bytes_of(settings->listen_http_hosts); rest.len > 0;) {
        size_t comma = wn_text_find(rest, ',');
        if (is_same(host, wn_text_before(rest, comma)))
            return true;
        rest = wn_text_from(rest, comma + 1);
    }
    return host.len <= HOST_MAX &&
           (is_nobodys(host) || is_same(host, wn_bytes_of(settings->listen_http.host)));
}

/* Behind a proxy that ends TLS, the page came by https. */
static bool is_own_origin(wn_bytes origin, wn_bytes host)
{
    size_t scheme = wn_bytes_starts_with(origin, WN_LITERAL("http://"))    ? strlen("http://")
                    : wn_bytes_starts_with(origin, WN_LITERAL("https://")) ? strlen("https://")
                                                                           : origin.len;
    return is_same(wn_text_from(origin, scheme), host);
}

wn_status wn_guard_check(const wn_http_guard *guard, const wn_settings *settings, bool only_reads,
                         wn_error *error)
{
    wn_bytes host = wn_buffer_bytes(&guard->host);
    wn_bytes origin = wn_buffer_bytes(&guard->origin);
    if (guard->has_repeats)
        return wn_fail(error, WN_INVALID, "the request has more than one Host or Origin header");
    if (host.len > 0 && !is_ours(without_port(host), settings))
        return wn_fail(error, WN_DENIED,
                       "the request is for the host '%.*s'; if that is this broker, add its name to "
                       "listen.http_hosts",
                       WN_SHOW(host));
    if (guard->has_origin && !is_own_origin(origin, host))
        return wn_fail(error, WN_DENIED, "a web page from '%.*s' may not use the broker at '%.*s'",
                       WN_SHOW(origin), WN_SHOW(host));
    if (guard->is_from_another_site && !(only_reads && guard->opens_a_page))
        return wn_fail(error, WN_DENIED, "another web site may link to the broker, but not use it");
    return WN_OK;
}

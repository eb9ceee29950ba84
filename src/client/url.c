#include "client/url.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "base/memory.h"
#include "base/text.h"

static const struct {
    const char *prefix;
    uint16_t port;
} schemes[] = {[WN_SCHEME_PULSAR] = {"pulsar://", 6650}, [WN_SCHEME_AMQP] = {"amqp://", 5672}};

static bool parse_scheme(const char *text, wn_url *url)
{
    for (size_t i = 0; i < WN_COUNT(schemes); i++) {
        if (strncasecmp(text, schemes[i].prefix, strlen(schemes[i].prefix)) == 0) {
            url->scheme = (wn_scheme)i;
            url->address.port = schemes[i].port;
            return true;
        }
    }
    return false;
}

static bool parse_port(const char *text, uint16_t *port)
{
    if (*text == ':') {
        text++;
        unsigned long number = strtoul(text, NULL, 10);
        size_t digits = strspn(text, "0123456789");
        if (digits == 0 || number == 0 || number > UINT16_MAX)
            return false;
        *port = (uint16_t)number;
        text += digits;
    }
    return *text == '\0' || strcmp(text, "/") == 0;
}

static wn_status parse_address(const char *host, wn_url *url, wn_error *error)
{
    bool bracketed = *host == '[';
    host += bracketed;
    size_t len = strcspn(host, bracketed ? "]" : ":/");
    if (len == 0 || len >= sizeof url->address.host || (bracketed && host[len] != ']'))
        return wn_fail(error, WN_INVALID, "the URL '%s' names no valid host", url->shown);
    if (!parse_port(host + len + bracketed, &url->address.port))
        return wn_fail(error, WN_INVALID, "the URL '%s' must end with its host, or a port from 1 to 65535",
                       url->shown);
    memcpy(url->address.host, host, len);
    return WN_OK;
}

/* Into zeroed room. Returns NULL, or what is wrong with the text. */
static const char *decode(wn_bytes text, char *out, size_t size)
{
    size_t len = 0;
    for (wn_reader reader = wn_reader_of(text); wn_reader_has_more(&reader);) {
        uint8_t byte = wn_read_u8(&reader);
        if (byte == '%') {
            uint8_t digits[3] = {0};
            digits[0] = wn_read_u8(&reader);
            digits[1] = wn_read_u8(&reader);
            byte = (uint8_t)strtoul((const char *)digits, NULL, 16);
            if (!isxdigit(digits[0]) || !isxdigit(digits[1]) || byte == 0)
                return "has a % that does not begin %01 to %FF: write a percent sign as %25";
        }
        if (len + 1 == size)
            return "is too long";
        out[len++] = (char)byte;
    }
    return len > 0 ? NULL : "is missing: write amqp://USER:PASSWORD@HOST";
}

static wn_status parse_login(wn_bytes login, wn_url *url, wn_error *error)
{
    if (url->scheme != WN_SCHEME_AMQP)
        return wn_fail(error, WN_INVALID, "only an amqp:// URL takes a user and a password");
    size_t colon = wn_text_find(login, ':');
    const char *fault = decode(wn_text_before(login, colon), url->user, sizeof url->user);
    if (fault)
        return wn_fail(error, WN_INVALID, "the user in the URL %s", fault);
    fault = decode(wn_text_from(login, colon + 1), url->password, sizeof url->password);
    return fault ? wn_fail(error, WN_INVALID, "the password in the URL %s", fault) : WN_OK;
}

wn_status wn_url_parse(const char *text, wn_url *url, wn_error *error)
{
    *url = (wn_url){0};
    const char *separator = strstr(text, "://");
    const char *login = separator ? separator + 3 : text;
    const char *at_sign = strrchr(login, '@'); /* The last, since a password may hold one. */
    const char *host = at_sign ? at_sign + 1 : login;
    (void)snprintf(url->shown, sizeof url->shown, "%.*s%s", (int)(login - text), text, host);

    if (!parse_scheme(text, url))
        return wn_fail(error, WN_INVALID, "the URL '%s' does not start with pulsar:// or amqp://",
                       url->shown);
    wn_status status = parse_address(host, url, error);
    if (status != WN_OK || !at_sign)
        return status;
    return parse_login((wn_bytes){(const uint8_t *)login, (size_t)(at_sign - login)}, url, error);
}

wn_status wn_url_parse_http(const char *text, wn_url *url, wn_error *error)
{
    static const char prefix[] = "http://";
    *url = (wn_url){.scheme = WN_SCHEME_HTTP, .address.port = 80};
    if (strchr(text, '@'))
        return wn_fail(error, WN_INVALID, "only an amqp:// URL takes a user and a password");
    (void)snprintf(url->shown, sizeof url->shown, "%s", text);
    if (strncasecmp(text, prefix, strlen(prefix)) != 0)
        return wn_fail(error, WN_INVALID, "the URL '%s' does not start with http://", url->shown);
    return parse_address(text + strlen(prefix), url, error);
}

/* url.h: reads a broker's URL. Its errors never quote a user or a password. */
#ifndef WN_CLIENT_URL_H
#define WN_CLIENT_URL_H

#include "base/settings.h"

typedef enum { WN_SCHEME_PULSAR, WN_SCHEME_AMQP, WN_SCHEME_HTTP } wn_scheme;

typedef struct {
    wn_scheme scheme;
    wn_address address;
    char user[256], password[1024]; /* Decoded; empty if there is none. */
    char shown[300];                /* The URL without them, for messages. */
} wn_url;

/* Takes pulsar://HOST[:PORT][/] or amqp://[USER:PASSWORD@]HOST[:PORT][/], with an IPv6 host in brackets.
 * In the user and the password, %XX stands for a byte. */
wn_status wn_url_parse(const char *text, wn_url *url, wn_error *error);

/* The same for http://HOST[:PORT][/]. */
wn_status wn_url_parse_http(const char *text, wn_url *url, wn_error *error);

#endif

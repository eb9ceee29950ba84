/* guard.h: keeps other web sites from driving or reading the broker through a user's browser.
 * A browser says where a request comes from, in Origin and Sec-Fetch-Site. A site that has pointed its own
 * name at the broker passes for the broker itself, but its name stands in Host. Other clients send only Host.
 */
#ifndef WN_HTTP_GUARD_H
#define WN_HTTP_GUARD_H

#include "base/buffer.h"
#include "base/settings.h"

/* For every answer with a body: no other site may frame it, or load it as a script or an image. */
#define WN_GUARD_HEADERS                                           \
    "X-Content-Type-Options: nosniff\r\nX-Frame-Options: DENY\r\n" \
    "Cross-Origin-Resource-Policy: same-origin\r\n"

/* What one request's headers said. A zeroed one is ready. */
typedef struct {
    wn_buffer host, origin;
    bool has_host, has_origin, has_repeats;
    bool is_from_another_site, opens_a_page;
} wn_http_guard;

void wn_guard_reset(wn_http_guard *guard); /* Also frees its memory. */
void wn_guard_note(wn_http_guard *guard, wn_bytes name, wn_bytes value);
wn_status wn_guard_check(const wn_http_guard *guard, const wn_settings *settings, bool only_reads,
                         wn_error *error);

#endif

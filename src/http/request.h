/* request.h: reading a call's body, query and arguments. Each failure fills the call's error. */
#ifndef WN_HTTP_REQUEST_H
#define WN_HTTP_REQUEST_H

#include "broker/subscription.h"
#include "http/call.h"

/* Appends `text` with its percent escapes undone, and in a query its plus signs. False if one is malformed.
 */
bool wn_http_decode(wn_bytes text, bool is_query, wn_buffer *out);

/* Replaces the contents of `value` with a query parameter, decoded. False if it is absent or malformed. */
bool wn_http_parameter(const wn_http_call *call, const char *name, wn_buffer *value);

/* Whether a query parameter is `text`, in any letter case. */
bool wn_http_parameter_is(const wn_http_call *call, const char *name, const char *text);

static inline bool wn_http_flag(const wn_http_call *call, const char *name)
{
    return wn_http_parameter_is(call, name, "true");
}

/* Reads `text` as a whole number of at least `least`. `what` names it in the error. */
wn_status wn_http_number(wn_http_call *call, wn_bytes text, const char *what, int64_t least, int64_t *number);

/* Gives JSON null for an empty body, and NULL with a failure. The caller releases it. */
wn_status wn_http_read_body(wn_http_call *call, json_t **body);

/* They point into `object`, which may be absent or null. The caller frees `items`, after a failure too. */
wn_status wn_http_read_properties(wn_http_call *call, json_t *object, wn_properties *properties);

#endif

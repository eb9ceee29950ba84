/* json.h: JSON values made from the broker's bytes and numbers. */
#ifndef WN_HTTP_JSON_H
#define WN_HTTP_JSON_H

#include <jansson.h>

#include "broker/subscription.h"

/* Bytes that are not UTF-8 become U+FFFD. */
json_t *wn_json_text(wn_bytes text);

void wn_json_put_property(json_t *object, wn_property property);
json_t *wn_json_properties(wn_properties properties);

#endif

/* json.h: JSON values made from the broker's bytes and numbers. */
#ifndef WN_HTTP_JSON_H
#define WN_HTTP_JSON_H

#include <jansson.h>

#include "broker/subscription.h"

/* Bytes that are not UTF-8 become U+FFFD. */
json_t *wn_json_text(wn_bytes text);

void wn_json_put_property(json_t *object, wn_property property);
json_t *wn_json_properties(wn_properties properties);

/* Each sets a field of an object. Text without `data` sets none. */
void wn_json_put_count(json_t *object, const char *name, uint64_t count);
void wn_json_put_rate(json_t *object, const char *name, double rate);
void wn_json_put_flag(json_t *object, const char *name, bool flag);
void wn_json_put_text(json_t *object, const char *name, wn_bytes text);
void wn_json_put_string(json_t *object, const char *name, const char *text);

/* Appends the value's compact text, and releases it. */
void wn_json_write_take(wn_buffer *out, json_t *value);

/* At most `most` bytes of it, without part of a character at the end. */
wn_bytes wn_text_cut(wn_bytes text, size_t most);

#endif

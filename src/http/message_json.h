/* message_json.h: a stored message and its values, as JSON. */
#ifndef WN_HTTP_MESSAGE_JSON_H
#define WN_HTTP_MESSAGE_JSON_H

#include "broker/look.h"
#include "http/json.h"

enum { WN_USUAL_BODY_BYTES = 1024, WN_PROPERTIES_SHOWN = 1000 };

/* The headers that a selector can name, and then NULL. */
extern const char *const wn_header_names[];

void wn_json_put_id(json_t *object, wn_message_id id);

/* Appends its text, which is nothing for one that is absent or opaque. */
void wn_value_write(const wn_value *value, wn_buffer *out);

json_t *wn_json_value(wn_bytes name, const wn_value *value, size_t most_bytes);
json_t *wn_json_message(const wn_sight *sight, size_t body_bytes);

#endif

#include "http/json.h"

#include <math.h>

#include "base/utf8.h"

json_t *wn_json_text(wn_bytes text)
{
    wn_buffer repaired = {0};
    wn_utf8_write_repaired(&repaired, text);
    json_t *string = json_stringn(repaired.len ? (const char *)repaired.data : "", repaired.len);
    wn_buffer_free(&repaired);
    return string;
}

void wn_json_put_property(json_t *object, wn_property property)
{
    json_t *name = wn_json_text(property.name);
    json_object_setn_new(object, json_string_value(name), json_string_length(name),
                         wn_json_text(property.text));
    json_decref(name);
}

json_t *wn_json_properties(wn_properties properties)
{
    json_t *object = json_object();
    for (size_t i = 0; i < properties.count; i++)
        wn_json_put_property(object, properties.items[i]);
    return object;
}

void wn_json_put_count(json_t *object, const char *name, uint64_t count)
{
    json_object_set_new_nocheck(object, name, json_integer((json_int_t)WN_MIN(count, (uint64_t)INT64_MAX)));
}

void wn_json_put_rate(json_t *object, const char *name, double rate)
{
    json_object_set_new_nocheck(object, name, json_real(round(rate * 1000) / 1000));
}

void wn_json_put_flag(json_t *object, const char *name, bool flag)
{
    json_object_set_new_nocheck(object, name, json_boolean(flag));
}

void wn_json_put_text(json_t *object, const char *name, wn_bytes text)
{
    if (text.data)
        json_object_set_new_nocheck(object, name, wn_json_text(text));
}

void wn_json_put_string(json_t *object, const char *name, const char *text)
{
    wn_json_put_text(object, name, wn_bytes_of(text));
}

static int append(const char *text, size_t len, void *out)
{
    wn_write_bytes(out, (wn_bytes){(const uint8_t *)text, len});
    return 0;
}

void wn_json_write_take(wn_buffer *out, json_t *value)
{
    json_dump_callback(value, append, out, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(value);
}

wn_bytes wn_text_cut(wn_bytes text, size_t most)
{
    if (text.len <= most)
        return text;
    for (int i = 0; i < 3 && most > 0 && (text.data[most] & 0xc0) == 0x80; i++)
        most--;
    return (wn_bytes){text.data, most};
}

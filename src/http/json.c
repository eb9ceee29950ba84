#include "http/json.h"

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

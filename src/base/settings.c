/* settings.c: finds the setting that a name means, and keeps the [topic:GLOB] sections. */
#include "base/settings_table.h"

#include <assert.h>

#include "base/glob.h"
#include "base/memory.h"
#include "base/settings_plugins.h"
#include "base/text.h"

/* Sections from the command stand before those from the file. */
typedef struct wn_topic_section {
    struct wn_topic_section *next;
    wn_settings_source source;
    char *glob;
    uint64_t keys; /* The keys that it sets: a bit for each field's offset. */
    wn_topic_settings values;
} topic_section;

static_assert(sizeof(wn_topic_settings) <= 64, "a section's keys must fit in its bits");

static size_t offset_in_topic(const wn_setting *setting)
{
    return setting->offset - offsetof(wn_settings, topic);
}

static wn_bytes section_of(wn_bytes name)
{
    return wn_text_before(name, wn_text_find(name, '.'));
}

static wn_bytes last_word_of(wn_bytes name)
{
    size_t dot = wn_text_find_last(name, '.');
    return dot < name.len ? wn_text_from(name, dot + 1) : name;
}

/* The ways to name a row. One that yields no bytes leaves the row out. */
typedef wn_bytes naming(const wn_setting *);

static wn_bytes by_name(const wn_setting *setting)
{
    return wn_bytes_of(setting->name);
}

static wn_bytes by_section(const wn_setting *setting)
{
    return section_of(by_name(setting));
}

static wn_bytes by_topic_key(const wn_setting *setting)
{
    return wn_bytes_of(wn_setting_topic_key(setting));
}

/* Finds the row whose name is most like `name`, and says whether it is the same. */
static bool find_nearest(naming *name_of, wn_bytes name, const wn_setting **nearest)
{
    size_t least = SIZE_MAX;
    *nearest = &wn_setting_table[0];
    for (size_t i = 0; wn_setting_at(i); i++) {
        wn_bytes known = name_of(wn_setting_at(i));
        size_t distance = wn_text_distance(name, known);
        if (distance > 2 && wn_text_distance(last_word_of(name), last_word_of(known)) == 0)
            distance = 2; /* The right key in the wrong section. */
        if (known.len > 0 && distance < least) {
            least = distance;
            *nearest = wn_setting_at(i);
        }
    }
    return least == 0;
}

static wn_status find(naming *name_of, const char *what, wn_bytes name, const wn_setting **found,
                      wn_error *error)
{
    if (find_nearest(name_of, name, found))
        return WN_OK;
    wn_bytes nearest = name_of(*found);
    return wn_fail(error, WN_NOT_FOUND, "there is no %s '%.*s'; the nearest is '%.*s'", what, WN_SHOW(name),
                   WN_SHOW(nearest));
}

/* Whether `section` is topic:GLOB. */
static bool has_glob(wn_bytes section, wn_bytes *glob)
{
    size_t colon = wn_text_find(section, ':');
    *glob = wn_text_unquote(wn_text_trim(wn_text_from(section, colon + 1)));
    return colon < section.len && wn_bytes_is_any_case(wn_text_trim(wn_text_before(section, colon)), "topic");
}

static topic_section *ensure_section_take(wn_settings *settings, wn_settings_source source, char *glob)
{
    topic_section **place = &settings->topic_sections;
    for (; *place && (*place)->source >= source; place = &(*place)->next) {
        if ((*place)->source == source && strcmp((*place)->glob, glob) == 0) {
            free(glob);
            return *place;
        }
    }
    topic_section *section = wn_malloc(sizeof *section);
    *section = (topic_section){.next = *place, .source = source, .glob = glob};
    *place = section;
    return section;
}

static wn_status put_for_topics(wn_settings *settings, wn_settings_source source, wn_bytes glob, wn_bytes key,
                                wn_bytes value, wn_error *error)
{
    const wn_setting *setting;
    char *full_glob;
    if (find(by_topic_key, "[topic:GLOB] setting", key, &setting, error) != WN_OK ||
        wn_glob_of_topics(glob, &full_glob, error) != WN_OK)
        return error->status;
    topic_section *section = ensure_section_take(settings, source, full_glob);
    size_t offset = offset_in_topic(setting);
    wn_status status = wn_setting_parse(setting, value, (char *)&section->values + offset, error);
    if (status == WN_OK)
        section->keys |= UINT64_C(1) << offset;
    return status;
}

static wn_status put_for_broker(wn_settings *settings, wn_bytes name, wn_bytes value, wn_error *error)
{
    const wn_setting *setting;
    wn_status status = find(by_name, "setting", name, &setting, error);
    return status == WN_OK ? wn_setting_parse(setting, value, (char *)settings + setting->offset, error)
                           : status;
}

wn_status wn_settings_put(wn_settings *settings, wn_settings_source source, wn_bytes section, wn_bytes key,
                          wn_bytes value, wn_error *error)
{
    wn_bytes glob;
    if (has_glob(section, &glob))
        return put_for_topics(settings, source, glob, key, value, error);
    wn_buffer name = {0};
    wn_write_bytes(&name, section);
    wn_write_bytes(&name, wn_bytes_of(section.len > 0 ? "." : ""));
    wn_write_bytes(&name, key);
    wn_bytes whole = wn_buffer_bytes(&name);
    wn_status status = wn_plugin_settings_own(whole)
                           ? wn_plugin_settings_put(settings, source, whole, value, error)
                           : put_for_broker(settings, whole, value, error);
    wn_buffer_free(&name);
    return status;
}

wn_status wn_settings_check_section(wn_bytes section, wn_error *error)
{
    wn_bytes glob;
    const wn_setting *setting;
    if (!has_glob(section, &glob))
        return find(by_section, "section", section, &setting, error);
    char *full_glob = NULL;
    wn_status status = wn_glob_of_topics(glob, &full_glob, error);
    free(full_glob);
    return status;
}

/* Both a glob and a key may hold dots. The key is the last word, or the last two if a section's name is
 * the first of them and the last alone is no key. Returns the dot before the key. */
static size_t end_of_glob(wn_bytes name)
{
    const wn_setting *setting;
    size_t last = wn_text_find_last(name, '.');
    wn_bytes head = wn_text_before(name, last);
    size_t earlier = wn_text_find_last(head, '.');
    bool has_two_words = !find_nearest(by_topic_key, wn_text_from(name, last + 1), &setting) &&
                         find_nearest(by_section, wn_text_from(head, earlier + 1), &setting);
    return has_two_words ? earlier : last;
}

wn_status wn_settings_set(wn_settings *settings, const char *name, const char *value, wn_error *error)
{
    wn_bytes key = wn_text_trim(wn_bytes_of(name));
    wn_bytes section = {0};
    wn_bytes glob;
    if (has_glob(key, &glob)) {
        section = wn_text_before(key, end_of_glob(key));
        key = wn_text_from(key, section.len + 1);
    }
    return wn_settings_put(settings, WN_FROM_COMMAND, section, key,
                           wn_text_unquote(wn_text_trim(wn_bytes_of(value))), error);
}

wn_settings *wn_settings_new(void)
{
    wn_settings *settings = wn_calloc(1, sizeof *settings);
    settings->column_rows = WN_COLUMN_ROWS;
    for (size_t i = 0; i < wn_setting_count; i++) {
        const wn_setting *setting = &wn_setting_table[i];
        wn_error error;
        if (wn_setting_parse(setting, wn_bytes_of(setting->initial), (char *)settings + setting->offset,
                             &error) != WN_OK)
            assert(false && "a default is outside its own range");
    }
    return settings;
}

void wn_settings_free(wn_settings *settings)
{
    if (!settings)
        return;
    for (topic_section *section = settings->topic_sections, *next; section; section = next) {
        next = section->next;
        free(section->glob);
        free(section);
    }
    wn_plugin_settings_free(settings);
    free(settings->data_dir);
    free(settings->listen_http_hosts);
    free(settings);
}

static bool is_same(const wn_setting *setting, const void *a, const void *b, size_t offset)
{
    const void *one = (const char *)a + offset;
    const void *other = (const char *)b + offset;
    if (setting->kind == WN_SETTING_PATH || setting->kind == WN_SETTING_HOSTS)
        return strcmp(*(char *const *)one, *(char *const *)other) == 0;
    if (setting->kind == WN_SETTING_ADDRESS) {
        const wn_address *here = one;
        const wn_address *there = other;
        return here->port == there->port && strcmp(here->host, there->host) == 0;
    }
    return memcmp(one, other, setting->kind == WN_SETTING_SWITCH ? sizeof(bool) : sizeof(uint64_t)) == 0;
}

static bool is_same_section(const topic_section *a, const topic_section *b)
{
    for (size_t i = 0; i < wn_setting_count; i++) {
        const wn_setting *setting = &wn_setting_table[i];
        if (wn_setting_topic_key(setting) &&
            !is_same(setting, &a->values, &b->values, offset_in_topic(setting)))
            return false;
    }
    return a->keys == b->keys && strcmp(a->glob, b->glob) == 0;
}

const char *wn_settings_difference(const wn_settings *a, const wn_settings *b)
{
    for (size_t i = 0; i < wn_setting_count; i++)
        if (!is_same(&wn_setting_table[i], a, b, wn_setting_table[i].offset))
            return wn_setting_table[i].name;
    const topic_section *one = a->topic_sections;
    const topic_section *other = b->topic_sections;
    for (; one && other && is_same_section(one, other); one = one->next)
        other = other->next;
    return one || other ? "[topic:GLOB]" : NULL;
}

wn_topic_settings wn_settings_for_topic(const wn_settings *settings, const char *topic)
{
    wn_topic_settings result = settings->topic;
    uint64_t decided = 0;
    for (const topic_section *section = settings->topic_sections; section; section = section->next) {
        if (!wn_glob_fits(wn_bytes_of(section->glob), wn_bytes_of(topic)))
            continue;
        for (size_t i = 0; i < wn_setting_count; i++) {
            const wn_setting *setting = &wn_setting_table[i];
            size_t offset = offset_in_topic(setting);
            if (wn_setting_topic_key(setting) && (section->keys & ~decided) >> offset & 1)
                memcpy((char *)&result + offset, (const char *)&section->values + offset,
                       setting->kind == WN_SETTING_SWITCH ? sizeof(bool) : sizeof(uint64_t));
        }
        decided |= section->keys;
    }
    return result;
}

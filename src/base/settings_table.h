/* settings_table.h: the table behind settings.h. Parsing, ranges, defaults, `winnow serve --help` and
 * docs/settings.md all come from it, so a new setting is one field and one row. */
#ifndef WN_BASE_SETTINGS_TABLE_H
#define WN_BASE_SETTINGS_TABLE_H

#include "base/buffer.h"
#include "base/settings.h"

typedef enum {
    WN_SETTING_COUNT, /* These five are held as uint64_t. */
    WN_SETTING_SIZE,
    WN_SETTING_TIME,
    WN_SETTING_LEVEL,
    WN_SETTING_FORMAT,
    WN_SETTING_SWITCH,  /* bool */
    WN_SETTING_ADDRESS, /* wn_address; the range is the port's. */
    WN_SETTING_PATH,    /* char *, owned */
    WN_SETTING_HOSTS,   /* The same. */
    WN_SETTING_TEXT     /* Any. */
} wn_setting_kind;

typedef enum {
    WN_SETTING_BOUNDED,
    WN_SETTING_OR_NONE,     /* `none` or `unlimited` lifts the bound. */
    WN_SETTING_OR_UNLIMITED /* Only `unlimited` does, because `none` could be taken for zero. */
} wn_setting_bound;

typedef struct {
    const char *name; /* SECTION.KEY */
    size_t offset;    /* In wn_settings. */
    wn_setting_kind kind;
    const char *initial; /* As a user would write it. */
    uint64_t min, max;
    wn_setting_bound bound;
    const char *help;
} wn_setting;

extern const wn_setting wn_setting_table[];
extern const size_t wn_setting_count;

/* The table's rows, then those of [dispatcher], then NULL. The latter have no field: settings_plugins.c reads
 * them. */
const wn_setting *wn_setting_at(size_t index);

/* Its key in a [topic:GLOB] section, or NULL if it cannot stand there. */
const char *wn_setting_topic_key(const wn_setting *setting);

/* Stores the value that `text` spells in `field`, or leaves that alone and says what to write instead. */
wn_status wn_setting_parse(const wn_setting *setting, wn_bytes text, void *field, wn_error *error);

/* Appends the values that it takes, such as "64KiB to 1GiB". */
void wn_setting_describe(const wn_setting *setting, wn_buffer *out);

/* For the readers of files and variables. `section` is empty, or as in a heading. */
typedef enum { WN_FROM_FILE, WN_FROM_COMMAND } wn_settings_source;
wn_status wn_settings_check_section(wn_bytes section, wn_error *error);
wn_status wn_settings_put(wn_settings *settings, wn_settings_source source, wn_bytes section, wn_bytes key,
                          wn_bytes value, wn_error *error);

#endif

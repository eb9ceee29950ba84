/* settings.c: a step is an INI file, a variable or the value of --set, and all go into one set of settings.
 */
#include <ctype.h>
#include <unistd.h>

#include "base/settings_table.h"
#include "cli/serve_options.h"
#include "mutation.h"
#include "script.h"

enum { INI, VARIABLE, SET, SOURCES };

static wn_status apply(wn_settings *settings, step next, wn_error *error)
{
    char *text = wn_bytes_dup(next.bytes);
    wn_bytes file = exact_copy(next.bytes);
    wn_settings_options given = {.assignments = {.items = &(struct wn_word){"--set", text}, .count = 1}};
    wn_status status = WN_OK;
    if (next.control % SOURCES == INI)
        status = wn_settings_read_ini(settings, "winnow.ini", file, error);
    else if (next.control % SOURCES == VARIABLE)
        status = wn_settings_read_variable(settings, text, error);
    else
        status = wn_settings_gather(&given, settings, error);
    free_exact(file);
    free(text);
    return status;
}

static void expect_within_range(const wn_settings *settings, const wn_setting *row)
{
    if (row->kind != WN_SETTING_COUNT && row->kind != WN_SETTING_SIZE && row->kind != WN_SETTING_TIME)
        return;
    uint64_t value = 0;
    memcpy(&value, (const char *)settings + row->offset, sizeof value);
    expect((value >= row->min && value <= row->max) ||
           (value == WN_UNLIMITED && row->bound != WN_SETTING_BOUNDED));
}

static void run(wn_bytes input)
{
    static char *no_variables[] = {NULL};
    environ = no_variables; /* --set would bring those of this process with it. */
    wn_settings *settings = wn_settings_new();
    wn_error error;
    wn_reader script = wn_reader_of(input);
    for (step next; script_next(&script, &next);)
        expect_reason(apply(settings, next, &error), &error);
    expect_reason(wn_settings_check(settings, &error), &error);
    settings->topic = wn_settings_for_topic(settings, "persistent://public/default/albums");
    for (size_t i = 0; i < wn_setting_count; i++)
        expect_within_range(settings, &wn_setting_table[i]);
    expect(!wn_settings_difference(settings, settings));
    wn_settings_free(settings);
}

static void mutate_step(step picked, wn_buffer *out)
{
    mutate_bytes(picked.bytes, out);
}

static void mutate(wn_bytes input, wn_buffer *out)
{
    script_mutate(input, mutate_step, out);
}

static void add_text(wn_buffer *script, uint8_t source, wn_buffer *text)
{
    script_add(script, (step){source, wn_buffer_bytes(text)});
    wn_buffer_free(text);
}

static void sow_row(const wn_setting *row)
{
    wn_buffer script = {0};
    wn_buffer text = {0};
    int dot = (int)strcspn(row->name, ".");
    wn_buffer_printf(&text, "[%.*s]\n%s = \"%s\" ; why\n", dot, row->name, row->name + dot + 1, row->initial);
    if (wn_setting_topic_key(row))
        wn_buffer_printf(&text, "[topic:alb*]\r\n%s: %s\r\n", wn_setting_topic_key(row), row->initial);
    add_text(&script, INI, &text);
    wn_buffer_printf(&text, "WINNOW_");
    for (const char *at = row->name; *at; at++)
        wn_buffer_printf(&text, "%c", *at == '.' ? '_' : toupper(*at));
    wn_buffer_printf(&text, "=%s", row->initial);
    add_text(&script, VARIABLE, &text);
    wn_buffer_printf(&text, "%s=%s", row->name, row->initial);
    add_text(&script, SET, &text);
    add_seed_take(&script);
    add_words(row->name + dot + 1);
}

static void sow(void)
{
    for (size_t i = 0; wn_setting_at(i); i++)
        sow_row(wn_setting_at(i));
    const step others[] = {
        {INI, WN_LITERAL("[dispatcher:a]\nfactory = f\npath = ./f.so\ntopics = alb*, b?\nsubscriptions = *\n"
                         "settings.rule = genre = 'a ; b' # why\n")},
        {INI, WN_LITERAL("\xff\xfe[\0l\0o\0g\0]\0\n\0\x3d\xd8\0\xde")},
        {INI, WN_LITERAL("\0\0\xfe\xff\0\0\0#\0\0\0\n")},
        {VARIABLE, WN_LITERAL("WINNOW_PULSAR_PORT=tcp://broker:6650")},
        {SET, WN_LITERAL("topic:persistent://*/a=b*.ttl=1.5h")},
        {SET, WN_LITERAL("listen.http=[::1]:0")},
        {SET, WN_LITERAL("dispatcher:b.settings.k=v")}};
    for (size_t i = 0; i < WN_COUNT(others); i++) {
        wn_buffer script = {0};
        script_add(&script, others[i]);
        add_seed_take(&script);
    }
    add_words("none unlimited KiB MB GiB TiB ms s m h d true off debug 18446744073709551615 0.5 [topic: "
              "[dispatcher] settings. \xef\xbb\xbf \xe2\x80\x9c \xe2\x80\x9d \xc2\xa0");
}

const fuzz_target settings_target = {run, sow, mutate, script_splice};

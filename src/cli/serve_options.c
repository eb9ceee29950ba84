#include "cli/serve_options.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/settings_plugins.h"
#include "base/settings_table.h"
#include "base/text.h"

enum { FILE_MAX_MIB = 1, READ_BYTES = 16384 };

static wn_status read_whole_file(const char *path, wn_buffer *contents, wn_error *error)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return wn_fail(error, WN_IO, "cannot open the settings file '%s': %s", path, strerror(errno));
    wn_status status = WN_OK;
    while (status == WN_OK && !feof(file)) {
        uint8_t *room = wn_buffer_reserve(contents, READ_BYTES);
        wn_buffer_commit(contents, room + fread(room, 1, READ_BYTES, file));
        if (ferror(file))
            status = wn_fail(error, WN_IO, "cannot read the settings file '%s': %s", path, strerror(errno));
        else if (contents->len > FILE_MAX_MIB << 20)
            status = wn_fail(error, WN_LIMIT, "the settings file '%s' is over %dMiB", path, FILE_MAX_MIB);
    }
    (void)fclose(file);
    return status;
}

static wn_status apply_file(wn_settings *settings, const char *path, wn_error *error)
{
    wn_buffer contents = {0};
    wn_status status = read_whole_file(path, &contents, error);
    if (status == WN_OK)
        status = wn_settings_read_ini(settings, path, wn_buffer_bytes(&contents), error);
    wn_buffer_free(&contents);
    return status;
}

static wn_status apply_set(wn_settings *settings, const char *text, wn_error *error)
{
    /* A glob may hold an equals sign, but no value of a topic's does. */
    wn_bytes whole = wn_bytes_of(text);
    bool has_glob = !wn_plugin_settings_own(whole) && wn_text_find(whole, ':') < wn_text_find(whole, '=');
    size_t equals = has_glob ? wn_text_find_last(whole, '=') : wn_text_find(whole, '=');
    if (equals == whole.len)
        return wn_fail(error, WN_INVALID, "write SECTION.KEY=VALUE");
    char *name = wn_bytes_dup(wn_text_before(whole, equals));
    wn_status status = wn_settings_set(settings, name, text + equals + 1, error);
    free(name);
    return status;
}

static wn_status apply_assignment(wn_settings *settings, struct wn_word given, wn_error *error)
{
    wn_error fault;
    wn_bytes text = wn_bytes_of(given.text);
    wn_status status =
        strcmp(given.option, "--set") == 0
            ? apply_set(settings, given.text, &fault)
            : wn_settings_put(settings, WN_FROM_COMMAND, WN_LITERAL("data"), WN_LITERAL("dir"), text, &fault);
    return status == WN_OK ? WN_OK
                           : wn_fail(error, status, "%s %.*s: %s", given.option, WN_SHOW(text), fault.text);
}

wn_status wn_settings_gather(const wn_settings_options *given, wn_settings *settings, wn_error *error)
{
    wn_status status = given->config ? apply_file(settings, given->config, error) : WN_OK;
    for (char **variable = environ; status == WN_OK && *variable; variable++)
        status = wn_settings_read_variable(settings, *variable, error);
    for (size_t i = 0; status == WN_OK && i < given->assignments.count; i++)
        status = apply_assignment(settings, given->assignments.items[i], error);
    return status == WN_OK ? wn_settings_check(settings, error) : status;
}

wn_status wn_settings_gather_again(const wn_settings_options *given, wn_settings *settings, wn_error *error)
{
    struct stat facts;
    /* A pipe would block, or seem empty and so take every plugin away. */
    if (given->config && stat(given->config, &facts) == 0 && !S_ISREG(facts.st_mode))
        return wn_fail(error, WN_IO, "'%s' is not a file, so it cannot be read again", given->config);
    return wn_settings_gather(given, settings, error);
}

/* serve_options.h: gathers the settings of `winnow serve` from its file, its variables and its arguments.
 * `winnow check` and `winnow repair` take theirs in the same way. */
#ifndef WN_CLI_SERVE_OPTIONS_H
#define WN_CLI_SERVE_OPTIONS_H

#include "base/settings.h"
#include "cli/commands.h"

/* The first member of such a command's request. */
typedef struct {
    const char *config;
    wn_words assignments;
} wn_settings_options;

/* clang-format off */
#define WN_SETTINGS_OPTIONS \
    {"--config", "FILE", WN_OPTION_TEXT, offsetof(wn_settings_options, config), \
     .help = "read settings from an INI file"}, \
    {"--data-dir", "DIR", WN_OPTION_LIST, offsetof(wn_settings_options, assignments), \
     .help = "the data folder, which is the setting data.dir"}, \
    {"--set", "SECTION.KEY=VALUE", WN_OPTION_LIST, offsetof(wn_settings_options, assignments), \
     .help = "change one setting; may be repeated"}
/* clang-format on */

wn_status wn_settings_gather(const wn_settings_options *given, wn_settings *settings, wn_error *error);

/* Reads the same sources into new settings, once the broker runs. */
wn_status wn_settings_gather_again(const wn_settings_options *given, wn_settings *settings, wn_error *error);

#endif

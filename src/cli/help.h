/* help.h: the tables of commands and of settings, written out for people. */
#ifndef WN_CLI_HELP_H
#define WN_CLI_HELP_H

#include <stdio.h>

#include "base/settings_table.h"
#include "cli/commands.h"

#define WN_ABOUT "a message broker that delivers only what each consumer asked for"

void wn_help_list_commands(FILE *out);

/* Both return the exit status. */
int wn_help_print(const wn_command *command);
int wn_help_refuse_command(const char *name);

/* "winnow NAME OPERANDS [OPTIONS]", and "-n, --count N". */
void wn_help_write_usage(const wn_command *command, wn_buffer *out);
void wn_help_write_option(const wn_option *option, wn_buffer *out);

/* Breaks text into lines at its spaces. The first goes on from what `out` holds, and `indent` begins the
 * rest. */
void wn_help_wrap(wn_buffer *out, wn_bytes text, const char *indent);

/* Takes a line off the front of `text`. False at its end. */
bool wn_help_next_line(const char **text, wn_bytes *line);

/* What a setting is for and which values it takes, wrapped in the same way. */
void wn_help_explain_setting(const wn_setting *setting, wn_buffer *out, const char *indent);

/* Whole documents. */
void wn_write_man_page(wn_buffer *out);
void wn_write_commands_markdown(wn_buffer *out);
void wn_write_settings_text(wn_buffer *out);
void wn_write_settings_markdown(wn_buffer *out);
void wn_write_settings_file(wn_buffer *out);

#endif

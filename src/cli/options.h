/* options.h: reads a command's arguments into its request, by its rows in the table of commands.h.
 * Options and operands may come in any order, and `--` ends the options. */
#ifndef WN_CLI_OPTIONS_H
#define WN_CLI_OPTIONS_H

#include "base/buffer.h"
#include "base/error.h"
#include "cli/commands.h"

typedef struct {
    void *request;
    wn_words operands;
    bool wants_help; /* Then the rest may be unread. */
} wn_arguments;

/* argv[0] is the command's name. Free the arguments after a failure too. */
wn_status wn_arguments_read(const wn_command *command, int argc, char **argv, wn_arguments *arguments,
                            wn_error *error);
void wn_arguments_free(const wn_command *command, wn_arguments *arguments);

/* Finds the option that a word such as --count, --count=5, -n or -n5 names. `value` is NULL unless the word
 * holds one. Returns the option's index, or -1. */
int wn_option_find(const wn_command *command, const char *word, wn_option *option, const char **value);

/* Appends "a, b or c". */
void wn_option_write_choices(const wn_option *option, wn_buffer *out);

/* Appends its help, its choices and its default. */
void wn_option_describe(const wn_option *option, wn_buffer *out);

#endif

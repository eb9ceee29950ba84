/* commands.h: the table of subcommands and their options. Parsing, --help, the man page, the shells'
 * completion and the reference in docs/commands.md all come from it, so a new option is one field and one
 * row. */
#ifndef WN_CLI_COMMANDS_H
#define WN_CLI_COMMANDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Of the commands that talk to a broker. The others share only WN_EXIT_USAGE. */
enum { WN_EXIT_NO = 1, WN_EXIT_USAGE, WN_EXIT_UNREACHABLE, WN_EXIT_REFUSED, WN_EXIT_NOT_FOUND };

/* Arguments in the order given. They point into argv. */
typedef struct {
    struct wn_word {
        const char *option; /* NULL for an operand. */
        const char *text;
    } * items;
    size_t count, capacity;
} wn_words;

typedef enum {
    WN_OPTION_FLAG,   /* bool */
    WN_OPTION_TEXT,   /* const char * */
    WN_OPTION_LIST,   /* wn_words. It may be repeated, and several options may share one list. */
    WN_OPTION_NUMBER, /* These three are held as uint64_t. */
    WN_OPTION_TIME,   /* Milliseconds. */
    WN_OPTION_CHOICE  /* The index in `choices`. */
} wn_option_kind;

typedef struct {
    const char *name;
    const char *placeholder; /* Of its value. complete.c knows some, such as FILE and TOPIC. */
    wn_option_kind kind;
    size_t offset; /* In the command's request. */
    const char *help;
    char letter;          /* Of its short form, if it has one. */
    const char *initial;  /* As a user would write it. */
    const char *variable; /* Of the environment, which overrides `initial`. */
    uint64_t min, max;
    const char *const *choices; /* Ended by NULL. */
} wn_option;

typedef struct {
    const char *name, *summary;
    const char *operands; /* As the usage line shows them. */
    size_t least_operands, most_operands;
    bool begins_with_selector;          /* Which may begin with a minus, as `-a > 5` does. */
    const char *description, *statuses; /* A paragraph a line. */
    const char *examples;               /* A shell command a line. */
    bool lists_settings, is_hidden;

    const wn_option *options;
    size_t option_count;
    size_t request_size;
    int (*run)(void *request, const wn_words *operands); /* Returns the exit status. */

    /* In place of the last four, for a command that reads its own arguments and prints its own help. */
    int (*run_alone)(int argc, char **argv);
    bool (*option_at)(size_t index, wn_option *option);
} wn_command;

/* Each gives NULL, or false, if there is none. A command's last option is --help. */
const wn_command *wn_command_at(size_t index);
const wn_command *wn_command_named(const char *name);
bool wn_command_option_at(const wn_command *command, size_t index, wn_option *option);

extern const wn_command wn_serve_command, wn_publish_command, wn_consume_command, wn_browse_command,
    wn_stats_command, wn_explain_command, wn_match_command, wn_check_command, wn_repair_command,
    wn_help_command, wn_complete_command;

int wn_bench_command(int argc, char **argv);
bool wn_bench_option_at(size_t index, wn_option *option);

#endif

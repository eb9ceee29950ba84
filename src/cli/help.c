/* help.c: --help, and `winnow help`. */
#include "cli/help.h"

#include "base/memory.h"
#include "base/text.h"
#include "cli/options.h"
#include "cli/terminal.h"

enum { LINE_COLUMNS = 80, NEAR_LETTERS = 2 };

#define OPTION_INDENT "                             "

bool wn_help_next_line(const char **text, wn_bytes *line)
{
    if (!*text || !**text)
        return false;
    *line = wn_text_before(wn_bytes_of(*text), strcspn(*text, "\n"));
    *text += line->len + ((*text)[line->len] == '\n');
    return true;
}

static size_t column_of(const wn_buffer *out)
{
    size_t line_end = wn_text_find_last(wn_buffer_bytes(out), '\n');
    return line_end == out->len ? out->len : out->len - line_end - 1;
}

void wn_help_wrap(wn_buffer *out, wn_bytes text, const char *indent)
{
    for (bool is_first = true; text.len > 0; is_first = false) {
        wn_bytes word = wn_text_before(text, wn_text_find(text, ' '));
        if (!is_first && column_of(out) + 1 + word.len >= LINE_COLUMNS)
            wn_buffer_printf(out, "\n%s", indent);
        else if (!is_first)
            wn_write_u8(out, ' ');
        wn_write_bytes(out, word);
        text = wn_text_from(text, word.len + 1);
    }
    wn_write_u8(out, '\n');
}

void wn_help_write_usage(const wn_command *command, wn_buffer *out)
{
    wn_buffer_printf(out, "winnow %s", command->name);
    if (command->operands)
        wn_buffer_printf(out, " %s", command->operands);
    if (command->options || command->option_at)
        wn_buffer_printf(out, " [OPTIONS]");
}

void wn_help_write_option(const wn_option *option, wn_buffer *out)
{
    if (option->letter)
        wn_buffer_printf(out, "-%c, ", option->letter);
    wn_buffer_printf(out, "%s", option->name);
    if (option->placeholder)
        wn_buffer_printf(out, " %s", option->placeholder);
}

static void write_options(const wn_command *command, wn_buffer *out)
{
    wn_option option;
    for (size_t i = 0; wn_command_option_at(command, i, &option); i++) {
        wn_buffer_printf(out, "%s", option.letter ? "  " : "      ");
        wn_help_write_option(&option, out);
        if (column_of(out) + 2 > strlen(OPTION_INDENT))
            wn_write_u8(out, '\n');
        wn_buffer_printf(out, "%s", &OPTION_INDENT[column_of(out)]);
        wn_buffer description = {0};
        wn_option_describe(&option, &description);
        wn_help_wrap(out, wn_buffer_bytes(&description), OPTION_INDENT);
        wn_buffer_free(&description);
    }
}

int wn_help_print(const wn_command *command)
{
    if (command->run_alone)
        return command->run_alone(2, (char *[]){(char *)command->name, "--help", NULL});
    wn_buffer out = {0};
    wn_bytes line;
    wn_buffer_printf(&out, "Usage: ");
    wn_help_write_usage(command, &out);
    wn_write_u8(&out, '\n');
    for (const char *rest = command->description; wn_help_next_line(&rest, &line);) {
        wn_write_u8(&out, '\n');
        wn_help_wrap(&out, line, "");
    }
    wn_buffer_printf(&out, "\nOptions, with their defaults:\n");
    write_options(command, &out);
    wn_buffer_printf(&out, "\nExamples:\n");
    for (const char *rest = command->examples; wn_help_next_line(&rest, &line);)
        wn_buffer_printf(&out, "  %.*s\n", WN_SHOW(line));
    wn_buffer_printf(&out, "\nExit status: ");
    wn_help_wrap(&out, wn_bytes_of(command->statuses), "");
    if (command->lists_settings) {
        wn_buffer_printf(&out, "\nSettings, with their defaults:\n");
        wn_write_settings_text(&out);
    }
    return wn_print_take(&out);
}

void wn_help_list_commands(FILE *out)
{
    (void)fputs("Winnow is " WN_ABOUT ".\n\nUsage: winnow COMMAND [ARGUMENTS]\n\n", out);
    const wn_command *command;
    for (size_t i = 0; (command = wn_command_at(i)); i++)
        if (!command->is_hidden)
            (void)fprintf(out, "  %-9s%s\n", command->name, command->summary);
    (void)fputs("\n`winnow COMMAND --help` describes a command, with examples.\n"
                "`winnow --version` prints the version.\n",
                out);
}

int wn_help_refuse_command(const char *name)
{
    const wn_command *command;
    for (size_t i = 0; (command = wn_command_at(i)); i++)
        if (!command->is_hidden &&
            wn_text_distance(wn_bytes_of(name), wn_bytes_of(command->name)) <= NEAR_LETTERS)
            return wn_complain(WN_EXIT_USAGE, "there is no command '%s'; the nearest is '%s'", name,
                               command->name);
    return wn_complain(WN_EXIT_USAGE, "there is no command '%s'; `winnow --help` lists them", name);
}

static const char *const documents[] = {"winnow.1", "winnow.ini", "commands.md", "settings.md", NULL};
static void (*const writers[])(wn_buffer *) = {wn_write_man_page, wn_write_settings_file,
                                               wn_write_commands_markdown, wn_write_settings_markdown};

typedef struct {
    const char *document;
} help_request;

static int run(void *request, const wn_words *operands)
{
    const char *document = ((const help_request *)request)->document;
    if (operands->count > 0 && document)
        return wn_complain(WN_EXIT_USAGE, "give a command or --print, not both");
    if (operands->count > 0) {
        const wn_command *command = wn_command_named(operands->items[0].text);
        return command ? wn_help_print(command) : wn_help_refuse_command(operands->items[0].text);
    }
    if (!document) {
        wn_help_list_commands(stdout);
        return 0;
    }
    for (size_t i = 0; documents[i]; i++) {
        if (strcmp(document, documents[i]) != 0)
            continue;
        wn_buffer out = {0};
        writers[i](&out);
        return wn_print_take(&out);
    }
    return wn_complain(WN_EXIT_USAGE, "there is no document '%s'; see `winnow help --help`", document);
}

static const wn_option options[] = {
    {"--print", "DOCUMENT", WN_OPTION_TEXT, offsetof(help_request, document),
     .help = "print the man page, a commented settings file, or a reference in Markdown",
     .choices = documents},
};

const wn_command wn_help_command = {
    .name = "help",
    .summary = "describe a command, or print the man page or a settings file",
    .operands = "[COMMAND]",
    .most_operands = 1,
    .description = "Lists the commands, or describes one.",
    .examples = "winnow help explain\n"
                "winnow help --print winnow.ini > winnow.ini",
    .statuses = "0, or 2 for a wrong argument.",
    .options = options,
    .option_count = WN_COUNT(options),
    .request_size = sizeof(help_request),
    .run = run,
};

#include "cli/options.h"

#include <assert.h>
#include <strings.h>

#include "base/memory.h"
#include "base/settings_table.h"
#include "base/text.h"

enum { NEAR_LETTERS = 2, OPTIONS_MAX = 64 };

void wn_option_write_choices(const wn_option *option, wn_buffer *out)
{
    for (size_t i = 0; option->choices[i]; i++) {
        const char *separator = option->choices[i + 1] ? ", " : " or ";
        wn_buffer_printf(out, "%s%s", i == 0 ? "" : separator, option->choices[i]);
    }
}

void wn_option_describe(const wn_option *option, wn_buffer *out)
{
    if (option->help)
        wn_buffer_printf(out, "%s%s", option->help, option->choices ? ": " : "");
    if (option->choices)
        wn_option_write_choices(option, out);
    if (option->variable)
        wn_buffer_printf(out, " ($%s%s%s)", option->variable, option->initial ? ", or else " : "",
                         option->initial ? option->initial : "");
    else if (option->initial)
        wn_buffer_printf(out, " (%s)", option->initial);
}

int wn_option_find(const wn_command *command, const char *word, wn_option *option, const char **value)
{
    wn_bytes name = wn_text_before(wn_bytes_of(word), strcspn(word, "="));
    for (size_t i = 0; word[0] == '-' && wn_command_option_at(command, i, option); i++) {
        if (wn_bytes_is(name, option->name))
            *value = word[name.len] ? word + name.len + 1 : NULL;
        else if (option->letter && word[1] == option->letter && (option->placeholder || !word[2]))
            *value = word[2] ? word + 2 : NULL;
        else
            continue;
        return (int)i;
    }
    return -1;
}

static void add_word(wn_words *words, const char *option, const char *text)
{
    words->items = wn_grow(words->items, &words->capacity, words->count + 1, sizeof *words->items);
    words->items[words->count++] = (struct wn_word){option, text};
}

static wn_status parse_choice(const wn_option *option, const char *text, uint64_t *index, wn_error *error)
{
    for (*index = 0; option->choices[*index]; ++*index)
        if (strcasecmp(text, option->choices[*index]) == 0)
            return WN_OK;
    wn_buffer choices = {0};
    wn_option_write_choices(option, &choices);
    wn_error_set(error, WN_INVALID, "%s cannot be '%.200s': it takes %s", option->name, text,
                 (const char *)choices.data);
    wn_buffer_free(&choices);
    return WN_INVALID;
}

static wn_status set_option(const wn_option *option, const char *text, void *request, wn_error *error)
{
    void *field = (char *)request + option->offset;
    switch (option->kind) {
    case WN_OPTION_FLAG:
        *(bool *)field = true;
        return WN_OK;
    case WN_OPTION_TEXT:
        *(const char **)field = text;
        return WN_OK;
    case WN_OPTION_LIST:
        add_word(field, option->name, text);
        return WN_OK;
    case WN_OPTION_CHOICE:
        return parse_choice(option, text, field, error);
    default: {
        wn_setting like = {.name = option->name,
                           .kind = option->kind == WN_OPTION_TIME ? WN_SETTING_TIME : WN_SETTING_COUNT,
                           .min = option->min,
                           .max = option->max};
        return wn_setting_parse(&like, wn_bytes_of(text), field, error);
    }
    }
}

static wn_status refuse(const wn_command *command, const char *word, const char *fault, wn_error *error)
{
    return wn_fail(error, WN_INVALID, "'%.200s' %s; see `winnow %s --help`", word, fault, command->name);
}

static wn_status refuse_unknown(const wn_command *command, const char *word, wn_error *error)
{
    wn_bytes name = wn_text_before(wn_bytes_of(word), strcspn(word, "="));
    wn_option option;
    for (size_t i = 0; wn_command_option_at(command, i, &option); i++)
        if (wn_text_distance(name, wn_bytes_of(option.name)) <= NEAR_LETTERS)
            return wn_fail(error, WN_INVALID, "'%.*s' is not an option; the nearest is '%s'", WN_SHOW(name),
                           option.name);
    return refuse(command, word, "is not an option", error);
}

static bool is_operand(const wn_command *command, const char *word)
{
    if (word[0] != '-' || word[1] == '\0')
        return true;
    return command->begins_with_selector &&
           word[strspn(word, "-abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")] != '\0';
}

typedef struct {
    const wn_command *command;
    char **next, **end;
    bool is_given[OPTIONS_MAX];
} reading;

static wn_status read_option(reading *line, const char *word, wn_arguments *arguments, wn_error *error)
{
    const wn_command *command = line->command;
    wn_option option;
    const char *value = NULL;
    int index = wn_option_find(command, word, &option, &value);
    if (index < 0)
        return refuse_unknown(command, word, error);
    if (!option.placeholder && value)
        return refuse(command, option.name, "takes no value", error);
    if ((size_t)index == command->option_count) {
        arguments->wants_help = true;
        return WN_OK;
    }
    if (option.placeholder && !value) {
        if (line->next == line->end || strncmp(*line->next, "--", 2) == 0)
            return refuse(command, word, "needs a value", error);
        value = *line->next++;
    }
    if (line->is_given[index] && option.placeholder && option.kind != WN_OPTION_LIST)
        return refuse(command, option.name, "may be given only once", error);
    line->is_given[index] = true;
    return set_option(&option, value ? value : "", arguments->request, error);
}

static wn_status set_defaults(const reading *line, void *request, wn_error *error)
{
    wn_status status = WN_OK;
    for (size_t i = 0; status == WN_OK && i < line->command->option_count; i++) {
        const wn_option *option = &line->command->options[i];
        const char *text = option->variable ? getenv(option->variable) : NULL;
        if (!text || !*text)
            text = option->initial;
        if (text && !line->is_given[i])
            status = set_option(option, text, request, error);
    }
    return status;
}

static wn_status count_operands(const wn_command *command, const wn_words *operands, wn_error *error)
{
    if (operands->count < command->least_operands)
        return wn_fail(error, WN_INVALID, "%.*s is needed; see `winnow %s --help`",
                       (int)strcspn(command->operands, " "), command->operands, command->name);
    if (operands->count <= command->most_operands)
        return WN_OK;
    return refuse(command, operands->items[command->most_operands].text,
                  command->operands ? "is left over: text with spaces goes in quotes" : "is not an option",
                  error);
}

wn_status wn_arguments_read(const wn_command *command, int argc, char **argv, wn_arguments *arguments,
                            wn_error *error)
{
    assert(command->option_count <= OPTIONS_MAX);
    *arguments = (wn_arguments){.request = wn_calloc(1, command->request_size)};
    reading line = {.command = command, .next = argv + 1, .end = argv + argc};
    wn_status status = WN_OK;
    for (bool options_ended = false; status == WN_OK && !arguments->wants_help && line.next < line.end;) {
        const char *word = *line.next++;
        if (options_ended || is_operand(command, word))
            add_word(&arguments->operands, NULL, word);
        else if (strcmp(word, "--") == 0)
            options_ended = true;
        else
            status = read_option(&line, word, arguments, error);
    }
    if (status != WN_OK || arguments->wants_help)
        return status;
    status = count_operands(command, &arguments->operands, error);
    return status == WN_OK ? set_defaults(&line, arguments->request, error) : status;
}

static void free_words(wn_words *words)
{
    free(words->items);
    *words = (wn_words){0};
}

void wn_arguments_free(const wn_command *command, wn_arguments *arguments)
{
    for (size_t i = 0; i < command->option_count; i++)
        if (command->options[i].kind == WN_OPTION_LIST)
            free_words((void *)((char *)arguments->request + command->options[i].offset));
    free_words(&arguments->operands);
    free(arguments->request);
}

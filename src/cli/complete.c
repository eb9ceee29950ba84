/* complete.c: `winnow complete -- WORDS`, which the shells' scripts in packaging/completion call with the
 * words after `winnow`, up to the cursor. The first line of its answer is `words`, `prefixes` (no space is to
 * follow), `files` or `folders`. Each further line is a whole word, and perhaps a tab and a description. */
#include <stdio.h>

#include "base/memory.h"
#include "base/settings_table.h"
#include "cli/options.h"
#include "cli/remote.h"
#include "cli/terminal.h"
#include "client/http_client.h"

enum { BROKER_WAIT_MS = 1000 };

typedef struct {
    wn_bytes lead,
        typed; /* The word under the cursor: an option and its equals sign, if any, and the rest. */
    const char *topic, *url;
    const char *kind;
    wn_buffer lines;
} completion;

static void offer(completion *self, wn_bytes word, const char *suffix, const char *description)
{
    if (!wn_bytes_starts_with(word, self->typed))
        return;
    wn_write_bytes(&self->lines, self->lead);
    wn_write_bytes(&self->lines, word);
    wn_buffer_printf(&self->lines, "%s%s%s\n", suffix, description ? "\t" : "",
                     description ? description : "");
}

static void offer_commands(completion *self)
{
    const wn_command *command;
    for (size_t i = 0; (command = wn_command_at(i)); i++)
        if (!command->is_hidden)
            offer(self, wn_bytes_of(command->name), "", command->summary);
}

/* Only a name that is safe to show as it is. */
static void offer_names(completion *self, const json_t *rows, const char *field)
{
    wn_buffer shown = {0};
    for (size_t i = 0; i < json_array_size(rows); i++) {
        wn_bytes name = wn_json_field(json_array_get(rows, i), field);
        shown.len = 0;
        wn_write_safe(&shown, name);
        if (name.len > 0 && wn_bytes_equal(name, wn_buffer_bytes(&shown)))
            offer(self, name, "", NULL);
    }
    wn_buffer_free(&shown);
}

/* The topics, or the subscriptions of `topic`. A broker that does not answer has none. */
static void offer_from_broker(completion *self, const char *topic)
{
    const char *url = self->url ? self->url : getenv("WINNOW_URL");
    wn_remote_options where = {.url = url && *url ? url : WN_HTTP_URL, .timeout_ms = BROKER_WAIT_MS};
    wn_buffer target = {0};
    wn_buffer_printf(&target, "/api/v1/%s?limit=1000", topic ? "subscriptions" : "topics");
    if (topic) {
        wn_buffer_printf(&target, "&topic=");
        wn_http_write_encoded(&target, wn_bytes_of(topic));
    }
    if (self->typed.len > 0) {
        wn_buffer_printf(&target, "&search=");
        wn_http_write_encoded(&target, self->typed);
    }
    wn_remote *remote = NULL;
    json_t *page = NULL;
    wn_error ignored;
    if (wn_remote_open(&where, WN_SCHEME_HTTP, &remote, &ignored) == WN_OK &&
        wn_remote_ask(remote, &target, NULL, &page, &ignored) == WN_OK)
        offer_names(self, json_object_get(page, "items"), topic ? "name" : "shortName");
    json_decref(page);
    wn_remote_free(remote);
    wn_buffer_free(&target);
}

static void offer_values(completion *self, wn_bytes placeholder)
{
    if (wn_bytes_is(placeholder, "FILE") || wn_bytes_is(placeholder, "DIR")) {
        self->kind = wn_bytes_is(placeholder, "FILE") ? "files" : "folders";
    } else if (wn_bytes_is(placeholder, "COMMAND")) {
        offer_commands(self);
    } else if (wn_bytes_is(placeholder, "TOPIC")) {
        offer_from_broker(self, NULL);
    } else if (wn_bytes_is(placeholder, "SUBSCRIPTION") && self->topic) {
        offer_from_broker(self, self->topic);
    } else if (wn_bytes_is(placeholder, "SECTION.KEY=VALUE")) {
        self->kind = "prefixes";
        for (size_t i = 0; wn_setting_at(i); i++)
            offer(self, wn_bytes_of(wn_setting_at(i)->name), "=", wn_setting_at(i)->help);
    }
}

static void offer_for_option(completion *self, const wn_option *option)
{
    for (size_t i = 0; option->choices && option->choices[i]; i++)
        offer(self, wn_bytes_of(option->choices[i]), "", NULL);
    offer_values(self, wn_bytes_of(option->placeholder));
}

/* From a usage line such as "TOPIC [BODY]...". */
static wn_bytes operand_at(const char *operands, size_t index)
{
    for (; operands && index > 0; index--)
        operands = strchr(operands + 1, ' ');
    operands = operands ? operands + strspn(operands, " [") : "";
    return (wn_bytes){(const uint8_t *)operands, strcspn(operands, " ]")};
}

static void complete_arguments(completion *self, const wn_command *command, const struct wn_word *words,
                               size_t count)
{
    wn_option option;
    const char *value = NULL;
    size_t operands = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        if (wn_option_find(command, words[i].text, &option, &value) < 0) {
            if (words[i].text[0] != '-' && operands++ == 0)
                self->topic = words[i].text;
        } else if (option.placeholder && !value && ++i + 1 == count) {
            offer_for_option(self, &option);
            return;
        } else if (strcmp(option.name, "--url") == 0) {
            self->url = value ? value : words[i].text;
        }
    }
    const char *last = words[count - 1].text;
    wn_bytes operand = operand_at(command->operands, operands);
    if (wn_option_find(command, last, &option, &value) >= 0 && value) {
        self->lead = (wn_bytes){(const uint8_t *)last, (size_t)(value - last)};
        self->typed = wn_bytes_of(value);
        offer_for_option(self, &option);
    } else if (last[0] == '-' || operand.len == 0) {
        for (size_t i = 0; wn_command_option_at(command, i, &option); i++)
            offer(self, wn_bytes_of(option.name), "", option.help);
    } else {
        offer_values(self, operand);
    }
}

static int run(void *request, const wn_words *words)
{
    (void)request;
    completion self = {.typed = wn_bytes_of(words->items[words->count - 1].text), .kind = "words"};
    const wn_command *command = wn_command_named(words->items[0].text);
    if (words->count == 1 && words->items[0].text[0] == '-') {
        offer(&self, WN_LITERAL("--help"), "", "list the commands");
        offer(&self, WN_LITERAL("--version"), "", "print the version");
    } else if (words->count == 1) {
        offer_commands(&self);
    } else if (command) {
        complete_arguments(&self, command, words->items + 1, words->count - 1);
    }
    (void)puts(self.kind);
    return wn_print_take(&self.lines);
}

const wn_command wn_complete_command = {
    .name = "complete",
    .operands = "WORD...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .description = "Prints what the last word could become, for a shell's completion script.",
    .examples = "winnow complete -- consume albums --ty",
    .statuses = "0, or 2 for a wrong argument.",
    .is_hidden = true,
    .run = run,
};

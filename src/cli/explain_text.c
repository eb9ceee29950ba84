#include "cli/explain_text.h"

#include <inttypes.h>

#include "base/memory.h"
#include "cli/message_json.h"
#include "cli/terminal.h"

enum { INDENT = 2, DEPTH_SHOWN_MAX = 40 };

/* Writes `pattern`, with the object's safe field in place of each {name}. */
static void fill_in(wn_buffer *out, const json_t *object, const char *pattern)
{
    while (*pattern) {
        size_t len = strcspn(pattern, "{}");
        if (pattern[len] != '}')
            wn_write_bytes(out, (wn_bytes){(const uint8_t *)pattern, len});
        else if (json_is_integer(json_object_getn(object, pattern, len)))
            wn_write_count(out, (uint64_t)json_integer_value(json_object_getn(object, pattern, len)));
        else
            wn_write_value(out, json_object_getn(object, pattern, len));
        pattern += len + (pattern[len] != '\0');
    }
}

static bool says(const json_t *object, const char *field, const char *text)
{
    return wn_bytes_is(wn_json_field(object, field), text);
}

static void write_seen(wn_buffer *out, const json_t *value)
{
    if (says(value, "type", "absent"))
        fill_in(out, value,
                json_object_get(value, "nearest") ? "{name} is absent, but there is {nearest}"
                                                  : "{name} is absent");
    else if (says(value, "type", "opaque"))
        fill_in(out, value, "{name} compares with nothing");
    else if (says(value, "type", "string"))
        fill_in(out, value, "{name} is the string '{value}'");
    else
        fill_in(out, value, says(value, "type", "untyped") ? "{name} is '{value}'" : "{name} is {value}");
    if (json_is_true(json_object_get(value, "isCut")))
        wn_buffer_printf(out, "...");
}

static void write_truth(wn_buffer *out, const json_t *clause)
{
    const char *word = says(clause, "truth", "true")    ? "true"
                       : says(clause, "truth", "false") ? "false"
                                                        : "unknown";
    const char *no_colour = getenv("NO_COLOR");
    if (wn_terminal_columns() > 0 && !(no_colour && *no_colour) &&
        !wn_bytes_is(wn_bytes_of(getenv("TERM")), "dumb"))
        wn_buffer_printf(out, "  \033[%dm%-7s\033[m", word[0] == 't' ? 32 : word[0] == 'f' ? 31 : 33, word);
    else
        wn_buffer_printf(out, "  %-7s", word);
}

static void write_clause(wn_buffer *out, const json_t *clause, int depth)
{
    const json_t *values = json_object_get(clause, "values");
    const json_t *operands = json_object_get(clause, "operands");
    int indent = INDENT * (1 + WN_MIN(depth, DEPTH_SHOWN_MAX));
    write_truth(out, clause);
    wn_buffer_printf(out, "%*s", indent, "");
    if (says(clause, "kind", "test"))
        fill_in(out, clause, "{text}");
    else
        wn_buffer_printf(out, "%s",
                         says(clause, "kind", "and")  ? "AND"
                         : says(clause, "kind", "or") ? "OR"
                                                      : "NOT");
    for (size_t i = 0; i < json_array_size(values); i++) {
        wn_buffer_printf(out, i == 0 ? "    (" : "; ");
        write_seen(out, json_array_get(values, i));
    }
    if (json_array_size(values) > 0)
        wn_buffer_printf(out,
                         json_is_true(json_object_get(clause, "isWrongType")) ? "; the wrong type)" : ")");
    if (wn_json_count(clause, "operandsOmitted") > 0)
        fill_in(out, clause, "    ({operandsOmitted} operands are not shown)");
    wn_write_u8(out, '\n');
    for (size_t i = 0; i < json_array_size(operands); i++)
        write_clause(out, json_array_get(operands, i), depth + 1);
}

int wn_print_evaluation(const json_t *evaluation)
{
    wn_buffer out = {0};
    fill_in(&out, evaluation, "{summary}\n\n");
    write_clause(&out, json_object_get(evaluation, "clause"), 0);
    return wn_print_take(&out);
}

/* Prints what `out` holds, and then the API's messages. */
static int print_messages(wn_buffer *out, const json_t *stored)
{
    wn_message_printer printer = wn_message_printer_of((wn_message_format){0}, true);
    int status = wn_print(out);
    for (size_t i = 0; i < json_array_size(stored); i++)
        wn_message_printer_add_stored(&printer, json_array_get(stored, i));
    if (status == 0)
        status = wn_message_printer_print(&printer);
    wn_message_printer_free(&printer);
    return status;
}

static void write_reasons(wn_buffer *out, const json_t *explanation)
{
    const json_t *selectors = json_object_get(explanation, "selectors");
    const json_t *consumers = json_object_get(explanation, "consumers");
    for (size_t i = 0; i < json_array_size(selectors); i++) {
        const json_t *each = json_array_get(selectors, i);
        wn_buffer_printf(out, "\nThe selector %s:\n",
                         says(each, "level", "assigned") ? "in the subscription's properties"
                                                         : "of the subscription");
        write_clause(out, json_object_get(each, "clause"), 0);
    }
    for (size_t i = 0; i < json_array_size(consumers); i++) {
        const json_t *each = json_array_get(consumers, i);
        const json_t *selector = json_object_get(each, "selector");
        bool says_more =
            !json_equal(json_object_get(each, "summary"), json_object_get(explanation, "summary")) &&
            !(selector && says(each, "state", "not_selected"));
        fill_in(out, each,
                says_more ? "\nConsumer {consumerName}: {state}. {summary}\n"
                          : "\nConsumer {consumerName}: {state}\n");
        if (selector)
            write_clause(out, json_object_get(selector, "clause"), 0);
    }
    if (wn_json_count(explanation, "consumerCount") > json_array_size(consumers) &&
        json_array_size(consumers) > 0)
        fill_in(out, explanation, "\nThere are {consumerCount} consumers in all; --consumer picks one.\n");
}

int wn_print_explanation(const json_t *explanation)
{
    wn_buffer out = {0};
    json_t *alone = json_pack("[O*]", json_object_get(explanation, "message"));
    fill_in(&out, explanation, "{state}: {summary}\n\n");
    int status = print_messages(&out, alone);
    json_decref(alone);
    if (status == 0)
        write_reasons(&out, explanation);
    int printed = wn_print_take(&out);
    return status != 0 ? status : printed;
}

int wn_print_explanations(const json_t *explanations)
{
    static const wn_table_column columns[] = {{"SUBSCRIPTION", WN_CELL_TEXT, "subscription"},
                                              {"STATE", WN_CELL_TEXT, "state"},
                                              {"WHY", WN_CELL_TEXT, "summary"}};
    wn_table table = wn_table_of(columns, WN_COUNT(columns));
    for (size_t i = 0; i < json_array_size(explanations); i++)
        wn_table_add_object(&table, json_array_get(explanations, i));
    int status = wn_table_print(&table);
    wn_table_free(&table);
    return status;
}

static void write_counts(wn_buffer *out, const json_t *dry_run)
{
    const json_t *change = json_object_get(dry_run, "change");
    fill_in(out, dry_run, "It matches {matched} of {examined} messages.\n");
    if (!json_is_true(json_object_get(dry_run, "isComplete")))
        fill_in(out, dry_run, "Time ran out before the rest of all {total}; --timeout gives it longer.\n");
    if (wn_json_count(dry_run, "typeMisses") > 0)
        fill_in(out, dry_run, "Misses on a value of the wrong type: {typeMisses}.\n");
    if (wn_json_count(dry_run, "unreadable") > 0)
        fill_in(out, dry_run, "In batches that selectors cannot see into: {unreadable}.\n");
    if (!change)
        return;
    fill_in(out, change,
            says(change, "currentSelector", "")
                ? "With no selector, {matched} match.\n"
                : "The current selector, {currentSelector}, matches {matched}.\n");
    fill_in(out, change, "The change would keep {kept}, gain {gained} and lose {lost}.\n");
}

int wn_print_dry_run(const json_t *dry_run)
{
    const json_t *change = json_object_get(dry_run, "change");
    const struct {
        const char *heading;
        const json_t *messages;
    } samples[] = {{"matches", change ? NULL : json_object_get(dry_run, "samples")},
                   {"gains", json_object_get(change, "gainedSamples")},
                   {"losses", json_object_get(change, "lostSamples")}};
    wn_buffer out = {0};
    write_counts(&out, dry_run);
    int status = wn_print(&out);
    for (size_t i = 0; status == 0 && i < WN_COUNT(samples); i++) {
        if (json_array_size(samples[i].messages) == 0)
            continue;
        wn_buffer_printf(&out, "\nThe first %s:\n", samples[i].heading);
        status = print_messages(&out, samples[i].messages);
    }
    wn_buffer_free(&out);
    return status;
}

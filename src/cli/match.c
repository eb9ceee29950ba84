/* match.c: `winnow match`, which is grep with a selector for its pattern and JSON Lines for its input. */
#include <errno.h>
#include <stdio.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/lines.h"
#include "cli/row.h"
#include "cli/selector_argument.h"
#include "cli/terminal.h"

enum { EXIT_MATCHED = 0, EXIT_NO_MATCH = 1, EXIT_TROUBLE = 2 };

/* Matches leave whenever the input pauses, so a pipe sees them at once and a file costs few writes. */
static bool flush_matches(void *context)
{
    (void)context;
    (void)fflush(stdout);
    return true;
}

static void print_line(wn_bytes line, bool is_on_terminal)
{
    wn_buffer safe = {0};
    if (is_on_terminal) {
        wn_write_safe_json(&safe, wn_text_trim(line));
        line = wn_buffer_bytes(&safe);
    }
    (void)fwrite(line.data, 1, line.len, stdout);
    (void)putchar('\n');
    wn_buffer_free(&safe);
}

static int print_matches(const wn_selector *selector, wn_lines *lines)
{
    bool is_on_terminal = wn_terminal_columns() > 0;
    int outcome = EXIT_NO_MATCH;
    wn_error error;
    wn_bytes line;
    wn_status status = WN_OK;
    while (!ferror(stdout) && (status = wn_lines_next(lines, &line, &error)) == WN_OK) {
        wn_bytes row = wn_text_trim(line);
        wn_truth truth = WN_FALSE;
        if (row.len > 0 && wn_row_evaluate(row, selector, &truth, &error) != WN_OK) {
            (void)fflush(stdout);
            outcome = wn_complain(EXIT_TROUBLE, "%s: line %zu: %s", lines->name, lines->number, error.text);
        } else if (truth == WN_TRUE) {
            print_line(line, is_on_terminal);
            outcome = outcome == EXIT_TROUBLE ? EXIT_TROUBLE : EXIT_MATCHED;
        }
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        return wn_complain(EXIT_TROUBLE, "cannot write the output: %s", strerror(errno));
    return status == WN_NOT_FOUND ? outcome : wn_complain(EXIT_TROUBLE, "%s: %s", lines->name, error.text);
}

static int run(void *request, const wn_words *operands)
{
    (void)request;
    wn_selector *selector = wn_selector_argument_compile(operands->items[0].text);
    if (!selector)
        return EXIT_TROUBLE;
    wn_lines lines = {.before_reading = flush_matches};
    wn_error error;
    int status = wn_lines_open(&lines, operands->count > 1 ? operands->items[1].text : "-", &error) == WN_OK
                     ? print_matches(selector, &lines)
                     : wn_complain(EXIT_TROUBLE, "%s", error.text);
    wn_lines_close(&lines);
    wn_selector_free(selector);
    return status;
}

const wn_command wn_match_command = {
    .name = "match",
    .summary = "print the JSON Lines that a selector matches",
    .operands = "SELECTOR [FILE]",
    .least_operands = 1,
    .most_operands = 2,
    .begins_with_selector = true,
    .description =
        "Prints the lines of FILE whose top-level fields match SELECTOR, a JMS message selector. Each line "
        "is one JSON object. Without FILE, or with -, it reads standard input.\n"
        "A field has its JSON type: 7 is a number, \"7\" a string and true a boolean. A field that is "
        "missing, null, an object or an array is NULL. A bad line is reported with its number, and the "
        "rest are still read.",
    .examples = "winnow match 'releaseYear < 1980' albums.jsonl\n"
                "winnow match \"origin = 'JFK' AND carrier IN ('AA', 'DL')\" flights.jsonl\n"
                "tail -f app.jsonl | winnow match \"\\\"trace-id\\\" LIKE 'a1%' AND status >= 500\"",
    .statuses = "0 if a line matched; 1 if none did; 2 after any error.",
    .run = run,
};

#include "cli/selector_argument.h"

#include <stdio.h>
#include <utf8proc.h>

#include "base/memory.h"
#include "cli/terminal.h"
#include "selector/source.h"

enum { SHOWN_BEFORE = 50, SHOWN_AFTER = 25 }; /* Characters around the column of an error. */

/* Prints the part of the selector around the column on one line, with a caret under it. */
static void point_at(const char *selector, size_t column)
{
    wn_source source = {.text = wn_bytes_of(selector)};
    size_t first = column > SHOWN_BEFORE ? column - SHOWN_BEFORE : 1;
    int indent = fprintf(stderr, "  %s", first > 1 ? "..." : "");
    size_t at = 0;
    for (size_t number = 1; at < source.text.len && number <= column + SHOWN_AFTER; number++) {
        int32_t code_point = 0;
        size_t len = wn_source_character(&source, at, &code_point);
        bool is_visible = len > 0 && wn_is_visible(code_point);
        if (number >= first) {
            (void)fprintf(stderr, "%.*s", is_visible ? (int)len : 1, is_visible ? selector + at : " ");
            if (number < column)
                indent += is_visible ? utf8proc_charwidth(code_point) : 1;
        }
        at += WN_MAX(len, 1);
    }
    (void)fprintf(stderr, "%s\n%*s^\n", at < source.text.len ? "..." : "", indent, "");
}

wn_selector *wn_selector_argument_compile(const char *text)
{
    wn_selector_error error;
    wn_selector *selector = wn_selector_compile(text, strlen(text), NULL, &error);
    if (selector)
        return selector;
    (void)wn_complain(0, "bad selector: column %zu: %s", error.column, error.reason);
    point_at(text, error.column);
    if (error.hint[0])
        (void)fprintf(stderr, "hint: %s\n", error.hint);
    return NULL;
}

bool wn_selector_argument_is_sound(const char *text)
{
    wn_selector *selector = wn_selector_argument_compile(text ? text : "");
    bool is_sound = selector != NULL;
    wn_selector_free(selector);
    return is_sound;
}

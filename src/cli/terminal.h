/* terminal.h: what the commands print. Text from a message, a broker or a file passes through here, and comes
 * out with nothing that could move a cursor, set a title or reverse the reading order. */
#ifndef WN_CLI_TERMINAL_H
#define WN_CLI_TERMINAL_H

#include <jansson.h>

#include "base/buffer.h"

/* Appends it on one line. Such characters, and bytes that are not UTF-8, become escapes: \n, \x1b, \u202e. */
void wn_write_safe(wn_buffer *out, wn_bytes text);

/* Appends JSON text with \u escapes for those that JSON allows in a string. It means what it meant. */
void wn_write_safe_json(wn_buffer *out, wn_bytes json);

/* Appends a value as such JSON on one line, with no line end. */
void wn_write_json(wn_buffer *out, const json_t *value);

/* Appends a string as safe text, nothing for NULL or null, and any other value as JSON. */
void wn_write_value(wn_buffer *out, const json_t *value);

/* No bytes unless it is a string. */
wn_bytes wn_json_bytes(const json_t *string);
wn_bytes wn_json_field(const json_t *object, const char *name);

/* 0 unless the field is an integer. */
uint64_t wn_json_count(const json_t *object, const char *name);

/* The longest start of safe text that takes at most `*columns`, which become those that it takes. */
wn_bytes wn_text_fitting(wn_bytes text, size_t *columns);

/* The width of the terminal that is standard output, or 0 if that is no terminal. */
size_t wn_terminal_columns(void);

/* Writes and flushes `text`, and empties it. Returns 0, or an exit status once it has said why not. A reader
 * that has gone, as `head` does, is not worth a word. */
int wn_print(wn_buffer *text);
int wn_print_take(wn_buffer *text); /* Frees it too. */

/* The same for one value, on a line of its own. */
int wn_print_json(const json_t *value);

/* Prints a safe line on standard error, after "winnow COMMAND: ", and returns `status`. */
__attribute__((format(printf, 2, 3))) int wn_complain(int status, const char *format, ...);
void wn_complain_as(const char *command);

#endif

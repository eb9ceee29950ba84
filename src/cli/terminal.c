#include "cli/terminal.h"

#include <errno.h>
#include <float.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8proc.h>

#include "base/memory.h"
#include "cli/commands.h"

enum { USUAL_COLUMNS = 80, NOT_UTF8 = -1, EXIT_BY_SIGNAL = 128, COMPLAINT_MAX = 4096 };

static const char *command_name;

/* Takes one character off the front of `text`, or else one byte. */
static wn_bytes take_character(wn_bytes *text, int32_t *code)
{
    utf8proc_ssize_t len = utf8proc_iterate(text->data, (utf8proc_ssize_t)text->len, code);
    if (len <= 0)
        *code = NOT_UTF8;
    wn_bytes taken = {text->data, len > 0 ? (size_t)len : 1};
    *text = (wn_bytes){text->data + taken.len, text->len - taken.len};
    return taken;
}

static bool is_safe(int32_t code)
{
    if (code < 0xa0)
        return code >= ' ' && code < 0x7f;
    bool ends_line = code == 0x2028 || code == 0x2029;
    bool sets_direction = code == 0x061c || code == 0x200e || code == 0x200f ||
                          (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return !ends_line && !sets_direction;
}

void wn_write_safe(wn_buffer *out, wn_bytes text)
{
    for (int32_t code = 0; text.len > 0;) {
        wn_bytes character = take_character(&text, &code);
        if (is_safe(code))
            wn_write_bytes(out, character);
        else if (code == '\n' || code == '\r' || code == '\t')
            wn_buffer_printf(out, "\\%c", code == '\n' ? 'n' : code == '\r' ? 'r' : 't');
        else if (character.len == 1)
            wn_buffer_printf(out, "\\x%02x", character.data[0]);
        else
            wn_buffer_printf(out, "\\u%04x", (unsigned)code);
    }
}

void wn_write_safe_json(wn_buffer *out, wn_bytes json)
{
    for (int32_t code = 0; json.len > 0;) {
        wn_bytes character = take_character(&json, &code);
        if (is_safe(code))
            wn_write_bytes(out, character);
        else if (code >= 0 && code < ' ') /* Valid JSON has these only as white space. */
            wn_write_u8(out, ' ');
        else
            wn_buffer_printf(out, "\\u%04x", code == NOT_UTF8 ? 0xfffdU : (unsigned)code);
    }
}

/* Jansson's 17 digits would turn 0.1 into 0.10000000000000001. */
static bool fits_short_reals(json_t *value)
{
    bool fits = true;
    if (json_is_real(value)) {
        char text[32];
        (void)snprintf(text, sizeof text, "%.*g", DBL_DIG, json_real_value(value));
        fits = strtod(text, NULL) == json_real_value(value);
    }
    for (size_t i = 0; fits && i < json_array_size(value); i++)
        fits = fits_short_reals(json_array_get(value, i));
    for (void *at = json_object_iter(value); fits && at; at = json_object_iter_next(value, at))
        fits = fits_short_reals(json_object_iter_value(at));
    return fits;
}

void wn_write_json(wn_buffer *out, const json_t *value)
{
    size_t digits = fits_short_reals((json_t *)value) ? JSON_REAL_PRECISION(DBL_DIG) : 0;
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | digits);
    wn_write_safe_json(out, wn_bytes_of(text));
    free(text);
}

wn_bytes wn_json_bytes(const json_t *string)
{
    return (wn_bytes){(const uint8_t *)json_string_value(string), json_string_length(string)};
}

wn_bytes wn_json_field(const json_t *object, const char *name)
{
    return wn_json_bytes(json_object_get(object, name));
}

uint64_t wn_json_count(const json_t *object, const char *name)
{
    return (uint64_t)json_integer_value(json_object_get(object, name));
}

void wn_write_value(wn_buffer *out, const json_t *value)
{
    if (json_is_string(value))
        wn_write_safe(out, wn_json_bytes(value));
    else if (value && !json_is_null(value))
        wn_write_json(out, value);
}

wn_bytes wn_text_fitting(wn_bytes text, size_t *columns)
{
    size_t used = 0;
    size_t len = 0;
    for (wn_bytes rest = text; rest.len > 0; len = text.len - rest.len) {
        int32_t code = 0;
        (void)take_character(&rest, &code);
        size_t width = code == NOT_UTF8 ? 1 : (size_t)utf8proc_charwidth(code);
        if (width > *columns - used)
            break;
        used += width;
    }
    *columns = used;
    return (wn_bytes){text.data, len};
}

size_t wn_terminal_columns(void)
{
    struct winsize size;
    if (!isatty(STDOUT_FILENO))
        return 0;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : USUAL_COLUMNS;
}

int wn_print(wn_buffer *text)
{
    bool is_written = text->len == 0 || fwrite(text->data, 1, text->len, stdout) == text->len;
    text->len = 0;
    if (is_written && fflush(stdout) == 0)
        return 0;
    if (errno == EPIPE)
        return EXIT_BY_SIGNAL + SIGPIPE;
    return wn_complain(WN_EXIT_USAGE, "cannot write the output: %s", strerror(errno));
}

int wn_print_take(wn_buffer *text)
{
    int status = wn_print(text);
    wn_buffer_free(text);
    return status;
}

int wn_print_json(const json_t *value)
{
    wn_buffer line = {0};
    wn_write_json(&line, value);
    wn_write_u8(&line, '\n');
    return wn_print_take(&line);
}

void wn_complain_as(const char *command)
{
    command_name = command;
}

int wn_complain(int status, const char *format, ...)
{
    char text[COMPLAINT_MAX];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    wn_buffer line = {0};
    wn_buffer_printf(&line, "winnow%s%s: ", command_name ? " " : "", command_name ? command_name : "");
    wn_write_safe(&line, wn_bytes_of(text));
    wn_write_u8(&line, '\n');
    (void)fwrite(line.data, 1, line.len, stderr);
    wn_buffer_free(&line);
    return status;
}

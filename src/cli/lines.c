#include "cli/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"

enum { READ_SIZE = 64 * 1024, MOST_HELD_MIB = 256 };

wn_status wn_lines_open(wn_lines *lines, const char *path, wn_error *error)
{
    bool is_standard = strcmp(path, "-") == 0;
    lines->name = is_standard ? "standard input" : path;
    lines->descriptor = is_standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    return lines->descriptor < 0 ? wn_fail(error, WN_IO, "%s: %s", path, strerror(errno)) : WN_OK;
}

void wn_lines_close(wn_lines *lines)
{
    if (lines->descriptor > STDIN_FILENO)
        (void)close(lines->descriptor);
    wn_buffer_free(&lines->buffer);
}

static wn_bytes unread(const wn_lines *lines)
{
    return wn_text_from(wn_buffer_bytes(&lines->buffer), lines->start);
}

static wn_status read_more(wn_lines *lines, wn_error *error)
{
    wn_buffer_drop_front(&lines->buffer, lines->start);
    lines->start = 0;
    if (lines->buffer.len > (size_t)MOST_HELD_MIB << 20)
        return wn_fail(error, WN_LIMIT, "line %zu: more than %d MiB without a line end in UTF-8",
                       lines->number + 1, MOST_HELD_MIB);
    if (lines->before_reading && !lines->before_reading(lines->context))
        return wn_fail(error, WN_BUSY, "the reading was broken off");
    ssize_t len = read(lines->descriptor, wn_buffer_reserve(&lines->buffer, READ_SIZE), READ_SIZE);
    if (len < 0)
        return errno == EINTR ? WN_OK : wn_fail(error, WN_IO, "%s", strerror(errno));
    lines->buffer.len += (size_t)len;
    lines->ended = len == 0;
    return WN_OK;
}

/* Reads until a whole line is held. Its length does not count the LF. */
static wn_status read_line(wn_lines *lines, size_t *len, wn_error *error)
{
    for (*len = 0;;) {
        *len += wn_text_find(wn_text_from(unread(lines), *len), '\n');
        if (*len < unread(lines).len || lines->ended)
            return WN_OK;
        wn_status status = read_more(lines, error);
        if (status != WN_OK)
            return status;
    }
}

/* JSON begins with ASCII, which in the wide encodings has a zero byte beside it. */
static bool needs_converting(wn_bytes held, size_t first_line_len)
{
    if (wn_bytes_starts_with(held, WN_LITERAL("\xff\xfe")) ||
        wn_bytes_starts_with(held, WN_LITERAL("\xfe\xff")))
        return true;
    if (held.len >= 2 && (held.data[0] == 0 || held.data[1] == 0))
        return true;
    return first_line_len == held.len && wn_text_find(held, '\r') < held.len;
}

static wn_status convert_all(wn_lines *lines, wn_error *error)
{
    wn_status status = WN_OK;
    while (status == WN_OK && !lines->ended)
        status = read_more(lines, error);
    if (status != WN_OK)
        return status;
    wn_buffer raw = lines->buffer;
    lines->buffer = (wn_buffer){0};
    status = wn_text_to_utf8(wn_buffer_bytes(&raw), &lines->buffer, error);
    wn_buffer_free(&raw);
    return status;
}

wn_status wn_lines_next(wn_lines *lines, wn_bytes *line, wn_error *error)
{
    size_t len = 0;
    wn_status status = read_line(lines, &len, error);
    if (status == WN_OK && lines->number == 0 && needs_converting(unread(lines), len)) {
        status = convert_all(lines, error);
        len = wn_text_find(unread(lines), '\n');
    }
    if (status != WN_OK)
        return status;
    wn_bytes held = unread(lines);
    if (held.len == 0)
        return WN_NOT_FOUND;
    lines->start += len + (len < held.len);
    lines->number++;
    *line = wn_text_before(held, len);
    /* Files that were joined have a mark at the start of each. */
    const wn_bytes mark = WN_LITERAL("\xef\xbb\xbf");
    while (wn_bytes_starts_with(*line, mark))
        *line = wn_text_from(*line, mark.len);
    return WN_OK;
}

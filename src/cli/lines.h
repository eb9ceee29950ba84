/* lines.h: the lines of a file or a pipe, each as soon as it has arrived.
 * UTF-8 is streamed. UTF-16, UTF-32 and text whose lines end in CR alone are read whole and converted. */
#ifndef WN_CLI_LINES_H
#define WN_CLI_LINES_H

#include "base/buffer.h"
#include "base/error.h"

/* Zero it, but for the first two members. */
typedef struct {
    bool (*before_reading)(void *context); /* Optional. False ends the reading with WN_BUSY. */
    void *context;
    int descriptor;
    const char *name; /* For messages. */
    size_t number;    /* Of the last line, from 1. */
    wn_buffer buffer;
    size_t start; /* Of the next line, in `buffer`. */
    bool ended;
} wn_lines;

/* The path - is standard input. Close it after a failure too. */
wn_status wn_lines_open(wn_lines *lines, const char *path, wn_error *error);
void wn_lines_close(wn_lines *lines);

/* Gives the next line without its LF or byte-order mark, valid until the next call; WN_NOT_FOUND at the end.
 */
wn_status wn_lines_next(wn_lines *lines, wn_bytes *line, wn_error *error);

#endif

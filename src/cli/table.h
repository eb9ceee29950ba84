/* table.h: rows of safe text. A terminal gets aligned columns under headings. Anything else gets the cells
 * whole, with tabs between them, no headings, and numbers and times in their plain forms. */
#ifndef WN_CLI_TABLE_H
#define WN_CLI_TABLE_H

#include <jansson.h>

#include "base/buffer.h"

enum { WN_TABLE_COLUMNS_MAX = 12 };

typedef enum {
    WN_CELL_TEXT,
    WN_CELL_LONG_TEXT, /* Cut short where the terminal is too narrow. */
    WN_CELL_COUNT,     /* Or a rate. This and the next two stand to the right. */
    WN_CELL_SIZE,      /* Bytes. */
    WN_CELL_AGE,       /* Milliseconds. */
    WN_CELL_TIME       /* Milliseconds since 1970. */
} wn_cell_kind;

typedef struct {
    const char *heading;
    wn_cell_kind kind;
    const char *field; /* For wn_table_add_object(). */
} wn_table_column;

typedef struct {
    const wn_table_column *columns;
    size_t column_count;
    size_t terminal; /* Its width, or 0. */
    bool has_headings;
    size_t widths[WN_TABLE_COLUMNS_MAX]; /* They only grow, so that later rows line up with earlier ones. */
    wn_buffer cells;                     /* Each ends with a tab. */
    size_t cell_count;
} wn_table;

wn_table wn_table_of(const wn_table_column *columns, size_t count);
void wn_table_free(wn_table *table);

/* Each fills the next cell, row after row. A value that is NULL or null leaves it empty. */
void wn_table_add(wn_table *table, const json_t *value);
void wn_table_add_text(wn_table *table, wn_bytes text);

/* Fills the rest of the row with the object's fields. */
void wn_table_add_object(wn_table *table, const json_t *object);

/* Prints the rows added since the last call. Returns what wn_print() does. */
int wn_table_print(wn_table *table);

/* Appends 1234567 as "1,234,567". */
void wn_write_count(wn_buffer *out, uint64_t count);

#endif

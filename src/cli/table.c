#include "cli/table.h"

#include <assert.h>
#include <inttypes.h>
#include <time.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/terminal.h"

enum { GAP = 2, CUT_TO_AT_LEAST = 12, PADDED_TO_AT_MOST = 200 };

wn_table wn_table_of(const wn_table_column *columns, size_t count)
{
    assert(count > 0 && count <= WN_TABLE_COLUMNS_MAX);
    return (wn_table){.columns = columns, .column_count = count, .terminal = wn_terminal_columns()};
}

void wn_table_free(wn_table *table)
{
    wn_buffer_free(&table->cells);
}

void wn_write_count(wn_buffer *out, uint64_t count)
{
    if (count >= 1000)
        wn_write_count(out, count / 1000);
    wn_buffer_printf(out, count >= 1000 ? ",%03" PRIu64 : "%" PRIu64, count % 1000);
}

static void write_size(wn_buffer *out, double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < WN_COUNT(units); unit++)
        bytes /= 1024;
    wn_buffer_printf(out, "%.*f %s", unit > 0, bytes, units[unit]);
}

static void write_age(wn_buffer *out, uint64_t ms)
{
    static const struct {
        const char *name;
        uint64_t ms;
    } units[] = {{"d", 86400000}, {"h", 3600000}, {"m", 60000}, {"s", 1000}, {"ms", 1}};
    size_t unit = 0;
    while (unit + 1 < WN_COUNT(units) && ms < 2 * units[unit].ms)
        unit++;
    if (ms > 0)
        wn_buffer_printf(out, "%" PRIu64 "%s", ms / units[unit].ms, units[unit].name);
}

/* A person gets local time, and a script ISO 8601 in UTC. */
static void write_time(wn_buffer *out, uint64_t ms, bool is_for_person)
{
    char text[64];
    time_t seconds = (time_t)(ms / 1000);
    struct tm parts;
    if (!(is_for_person ? localtime_r : gmtime_r)(&seconds, &parts) ||
        !strftime(text, sizeof text, is_for_person ? "%F %T" : "%FT%T", &parts))
        wn_buffer_printf(out, "%" PRIu64, ms);
    else if (is_for_person)
        wn_buffer_printf(out, "%s", text);
    else
        wn_buffer_printf(out, "%s.%03" PRIu64 "Z", text, ms % 1000);
}

static void write_number(wn_table *table, wn_cell_kind kind, const json_t *value)
{
    double number = json_number_value(value);
    uint64_t whole = json_is_integer(value) ? (uint64_t)json_integer_value(value) : (uint64_t)(number + 0.5);
    if (kind == WN_CELL_TIME)
        write_time(&table->cells, whole, table->terminal > 0);
    else if (json_is_real(value) && (table->terminal == 0 || number < 100))
        wn_buffer_printf(&table->cells, "%.1f", number);
    else if (table->terminal == 0)
        wn_buffer_printf(&table->cells, "%" PRIu64, whole);
    else if (kind == WN_CELL_SIZE)
        write_size(&table->cells, number);
    else if (kind == WN_CELL_AGE)
        write_age(&table->cells, whole);
    else
        wn_write_count(&table->cells, whole);
}

static void end_cell(wn_table *table)
{
    wn_write_u8(&table->cells, '\t');
    table->cell_count++;
}

void wn_table_add(wn_table *table, const json_t *value)
{
    wn_cell_kind kind = table->columns[table->cell_count % table->column_count].kind;
    double number = json_is_number(value) ? json_number_value(value) : -1;
    if (kind >= WN_CELL_COUNT && number >= 0 && number < 1e19)
        write_number(table, kind, value);
    else
        wn_write_value(&table->cells, value);
    end_cell(table);
}

void wn_table_add_text(wn_table *table, wn_bytes text)
{
    wn_write_safe(&table->cells, text);
    end_cell(table);
}

void wn_table_add_object(wn_table *table, const json_t *object)
{
    for (size_t i = table->cell_count % table->column_count; i < table->column_count; i++)
        wn_table_add(table, json_object_get(object, table->columns[i].field));
}

static wn_bytes take_cell(wn_bytes *cells)
{
    wn_bytes cell = wn_text_before(*cells, wn_text_find(*cells, '\t'));
    *cells = wn_text_from(*cells, cell.len + 1);
    return cell;
}

static size_t width_of(wn_bytes text)
{
    size_t columns = SIZE_MAX;
    (void)wn_text_fitting(text, &columns);
    return columns;
}

/* Then narrows the widest of those that may be cut, until the rows fit or none can give more. */
static void measure(wn_table *table)
{
    wn_bytes cells = wn_buffer_bytes(&table->cells);
    for (size_t i = 0; cells.len > 0; i = (i + 1) % table->column_count) {
        size_t width = width_of(take_cell(&cells));
        width = WN_MAX(width, strlen(table->columns[i].heading));
        width =
            WN_MIN(width, table->columns[i].kind == WN_CELL_LONG_TEXT ? table->terminal : PADDED_TO_AT_MOST);
        table->widths[i] = WN_MAX(table->widths[i], width);
    }
    for (;;) {
        size_t total = 0;
        size_t *widest = NULL;
        for (size_t i = 0; i < table->column_count; i++) {
            total += table->widths[i] + (i > 0 ? GAP : 0);
            if (table->columns[i].kind == WN_CELL_LONG_TEXT && (!widest || table->widths[i] > *widest))
                widest = &table->widths[i];
        }
        if (total <= table->terminal || !widest || *widest <= CUT_TO_AT_LEAST)
            return;
        --*widest;
    }
}

static void write_aligned(const wn_table *table, size_t column, wn_bytes cell, wn_buffer *out)
{
    wn_cell_kind kind = table->columns[column].kind;
    size_t room = table->widths[column];
    size_t width = width_of(cell);
    const char *mark = "";
    if (kind == WN_CELL_LONG_TEXT && width > room && room > 0) {
        width = room - 1;
        cell = wn_text_fitting(cell, &width);
        mark = "…";
        width++;
    }
    int padding = width < room ? (int)(room - width) : 0;
    bool is_right = kind >= WN_CELL_COUNT && kind != WN_CELL_TIME;
    wn_buffer_printf(out, "%*s", is_right ? padding : 0, "");
    wn_write_bytes(out, cell);
    wn_buffer_printf(out, "%s%*s", mark, (is_right ? 0 : padding) + GAP, "");
    if (column + 1 < table->column_count)
        return;
    while (out->len > 0 && out->data[out->len - 1] == ' ')
        out->len--;
    wn_write_u8(out, '\n');
}

int wn_table_print(wn_table *table)
{
    wn_buffer out = {0};
    if (table->terminal > 0 && table->cell_count > 0) {
        measure(table);
        for (size_t i = 0; !table->has_headings && i < table->column_count; i++)
            write_aligned(table, i, wn_bytes_of(table->columns[i].heading), &out);
        table->has_headings = true;
    }
    wn_bytes cells = wn_buffer_bytes(&table->cells);
    for (size_t i = 0; cells.len > 0; i = (i + 1) % table->column_count) {
        if (table->terminal > 0) {
            write_aligned(table, i, take_cell(&cells), &out);
        } else {
            wn_write_bytes(&out, take_cell(&cells));
            wn_write_u8(&out, i + 1 < table->column_count ? '\t' : '\n');
        }
    }
    table->cells.len = table->cell_count = 0;
    return wn_print_take(&out);
}

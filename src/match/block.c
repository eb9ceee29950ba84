#include "match/block.h"

#include "base/hash.h"
#include "selector/value.h"

uint32_t wn_block_summary_crc(const wn_block *block)
{
    size_t skipped = offsetof(wn_block, summary_size);
    return wn_crc32c(0, (wn_bytes){(const uint8_t *)block + skipped, block->summary_size - skipped});
}

uint32_t wn_column_codes_size(const wn_column_summary *column, uint32_t rows)
{
    return (rows + 63) / 64 * (wn_column_is_wide(column) ? 128 : 64);
}

uint32_t wn_column_head_size(const wn_column_summary *column, uint32_t rows)
{
    size_t keys = wn_column_is_wide(column) ? wn_column_key_page_count(column) * sizeof(wn_key_page)
                                            : wn_column_code_count(column) * sizeof(uint64_t);
    return wn_column_codes_size(column, rows) + (uint32_t)keys;
}

static bool lies_within(uint64_t at, uint64_t len, uint64_t size)
{
    return at % sizeof(uint64_t) == 0 && at + len <= size;
}

static bool is_column_in_bounds(const wn_block *block, const wn_column_summary *column, uint64_t size)
{
    uint64_t count = WN_FIRST_CODE;
    for (size_t i = 0; i < WN_CLASSES; count = column->class_ends[i++])
        if (column->class_ends[i] < count)
            return false;
    return count <= WN_FIRST_CODE + WN_BLOCK_ROWS && column->bloom_pairs > 0 &&
           column->codes.size >= wn_column_head_size(column, block->rows) &&
           lies_within(column->name_at, column->name_len, block->summary_size) &&
           lies_within(column->bloom_at, 2 * sizeof(uint64_t) * column->bloom_pairs, block->summary_size) &&
           lies_within(column->codes.at, column->codes.size, size) &&
           lies_within(column->values.at, column->values.size, size);
}

bool wn_block_is_in_bounds(const wn_block *block, uint64_t size)
{
    bool is_in_bounds =
        lies_within(sizeof *block, block->column_count * sizeof *block->columns, block->summary_size) &&
        (block->unread_at == 0 || lies_within(block->unread_at, sizeof(wn_rows), block->summary_size));
    for (uint32_t i = 0; is_in_bounds && i < block->column_count; i++)
        is_in_bounds = is_column_in_bounds(block, &block->columns[i], size);
    return is_in_bounds;
}

const wn_column_summary *wn_block_column(const wn_block *block, wn_bytes name)
{
    for (const wn_column_summary *each = block->columns; each < block->columns + block->column_count; each++)
        if (wn_bytes_equal((wn_bytes){(const uint8_t *)block + each->name_at, each->name_len}, name))
            return each;
    return NULL;
}

bool wn_block_knows(const wn_block *block, wn_bytes name)
{
    return (block->is_complete && !wn_is_header_name(name)) || wn_block_column(block, name);
}

wn_column wn_column_view(const wn_block *block, const wn_column_summary *summary, const uint8_t *bytes)
{
    wn_column column = {.summary = summary, .codes = bytes};
    const void *after_codes = bytes + wn_column_codes_size(summary, block->rows);
    if (wn_column_is_wide(summary))
        column.key_pages = after_codes;
    else
        column.keys[0] = after_codes;
    if (summary->values.size == 0)
        wn_column_view_values(&column, bytes + wn_column_head_size(summary, block->rows));
    return column;
}

void wn_column_view_values(wn_column *column, const uint8_t *bytes)
{
    column->value_ends = (const void *)bytes;
    column->values = (const uint8_t *)(column->value_ends + wn_column_code_count(column->summary));
}

static uint8_t *put_word(uint8_t *at, const void *word)
{
    return wn_put_bytes(at, (wn_bytes){word, sizeof(uint64_t)});
}

uint8_t *wn_column_put_value(uint8_t *at, const wn_value *value)
{
    *at++ = (uint8_t)value->type;
    if (wn_value_is_text(value))
        return wn_put_bytes(at, value->text);
    if (value->type == WN_DOUBLE)
        at = put_word(at, &value->real);
    bool has_integer = value->type == WN_BOOL || wn_value_is_number(value);
    return has_integer && value->integer != 0 ? put_word(at, &value->integer) : at;
}

wn_value wn_column_read_value(wn_bytes encoded)
{
    wn_value value = {.type = encoded.data[0]};
    const uint8_t *at = encoded.data + 1;
    if (wn_value_is_text(&value)) {
        value.text = (wn_bytes){at, encoded.len - 1};
        return value;
    }
    if (value.type == WN_DOUBLE) {
        memcpy(&value.real, at, sizeof value.real);
        at += sizeof value.real;
    }
    if (at < encoded.data + encoded.len)
        memcpy(&value.integer, at, sizeof value.integer);
    return value;
}

wn_value wn_column_value(const wn_column *column, uint32_t code)
{
    if (code < WN_FIRST_CODE)
        return (wn_value){0};
    uint32_t from = column->value_ends[code - 1];
    return wn_column_read_value((wn_bytes){column->values + from, column->value_ends[code] - from});
}

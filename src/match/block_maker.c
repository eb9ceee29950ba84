/* block_maker.c: gives each message's values to the dictionaries of their names, and lays the block out. */
#include "base/memory.h"
#include "base/short_text.h"
#include "match/dictionary.h"

enum { MOST_COLUMNS = WN_MOST_ASKED_NAMES + WN_MOST_FOUND_NAMES, ROOM_FOR_VALUES = 1 << 20 };

typedef struct {
    wn_bytes name;
    wn_dictionary *dictionary;
} column;

struct wn_block_maker {
    uint64_t seed;
    column columns[MOST_COLUMNS]; /* Headers first. */
    size_t count, header_count, most;
    uint8_t usual[WN_MOST_FOUND_NAMES]; /* The column of each property of the last message. */
    size_t room;
    bool is_incomplete, has_unread;
    wn_rows described, unread;
};

static column *add_column(wn_block_maker *maker, wn_bytes name)
{
    column *added = &maker->columns[maker->count++];
    *added = (column){{(const uint8_t *)wn_bytes_dup(name), name.len}, wn_dictionary_new(maker->seed)};
    return added;
}

wn_block_maker *wn_block_begin(uint64_t seed, const wn_bytes *asked, size_t count)
{
    wn_block_maker *maker = wn_calloc(1, sizeof *maker);
    maker->seed = seed;
    maker->room = ROOM_FOR_VALUES;
    maker->most = count + WN_MOST_FOUND_NAMES;
    for (size_t i = 0; i < count; i++)
        if (wn_is_header_name(asked[i]))
            add_column(maker, asked[i]);
    maker->header_count = maker->count;
    for (size_t i = 0; i < count; i++)
        if (!wn_is_header_name(asked[i]))
            add_column(maker, asked[i]);
    return maker;
}

void wn_block_maker_free(wn_block_maker *maker)
{
    for (size_t i = 0; maker && i < maker->count; i++) {
        free((void *)maker->columns[i].name.data);
        wn_dictionary_free(maker->columns[i].dictionary);
    }
    free(maker);
}

static const column *column_of(wn_block_maker *maker, size_t position, wn_bytes name)
{
    uint8_t *usual = &maker->usual[position % WN_COUNT(maker->usual)];
    if (*usual < maker->count && wn_names_equal(maker->columns[*usual].name, name))
        return &maker->columns[*usual];
    if (wn_is_header_name(name))
        return NULL;
    for (*usual = 0; *usual < maker->count; ++*usual)
        if (wn_names_equal(maker->columns[*usual].name, name))
            return &maker->columns[*usual];
    bool fits = maker->count < maker->most && name.len <= WN_LONGEST_COLUMN_TEXT;
    maker->is_incomplete |= !fits;
    return fits ? add_column(maker, name) : NULL;
}

void wn_block_add(wn_block_maker *maker, uint32_t row, wn_lookup lookup, wn_name_at name_at, void *message)
{
    maker->described.words[row / 64] |= UINT64_C(1) << row % 64;
    wn_value value;
    for (const column *header = maker->columns; header < maker->columns + maker->header_count; header++) {
        value = lookup(message, header->name);
        wn_dictionary_set(header->dictionary, row, &value, &maker->room);
    }
    wn_bytes name;
    for (size_t position = 0; name_at(message, position, &name, &value); position++) {
        const column *into = column_of(maker, position, name);
        if (into && into >= maker->columns + maker->header_count)
            wn_dictionary_set(into->dictionary, row, &value, &maker->room);
    }
}

void wn_block_add_unread(wn_block_maker *maker, uint32_t row)
{
    maker->has_unread = true;
    maker->described.words[row / 64] |= UINT64_C(1) << row % 64;
    maker->unread.words[row / 64] |= UINT64_C(1) << row % 64;
}

static uint32_t take(uint32_t *end, size_t size)
{
    uint32_t at = *end;
    *end += (uint32_t)(size + 7) / 8 * 8;
    return at;
}

wn_block *wn_block_finish(wn_block_maker *maker, uint32_t rows, const uint64_t label[2], size_t *size)
{
    wn_column_summary summaries[MOST_COLUMNS];
    memset(summaries, 0, sizeof summaries);
    uint32_t end = (uint32_t)(sizeof(wn_block) + maker->count * sizeof *summaries);
    for (size_t i = 0; i < maker->count; i++) {
        summaries[i].name_len = (uint32_t)maker->columns[i].name.len;
        summaries[i].name_at = take(&end, summaries[i].name_len);
        wn_dictionary_measure(maker->columns[i].dictionary, rows, &summaries[i]);
    }
    for (size_t i = 0; i < maker->count; i++)
        summaries[i].bloom_at = take(&end, 2 * sizeof(uint64_t) * summaries[i].bloom_pairs);
    wn_block head = {.magic = WN_BLOCK_MAGIC,
                     .rows = rows,
                     .label = {label[0], label[1]},
                     .seed = maker->seed,
                     .described = maker->described,
                     .column_count = (uint32_t)maker->count,
                     .unread_at = maker->has_unread ? take(&end, sizeof maker->unread) : 0,
                     .is_complete = !maker->is_incomplete};
    head.summary_size = end;
    uint32_t keys_at[MOST_COLUMNS];
    for (size_t i = 0; i < maker->count; i++) {
        size_t keys_apart = wn_column_is_wide(&summaries[i]) ? wn_column_code_count(&summaries[i]) : 0;
        summaries[i].codes.at = take(&end, summaries[i].codes.size);
        keys_at[i] = take(&end, keys_apart * sizeof(uint64_t));
        summaries[i].values.at = take(&end, summaries[i].values.size);
    }

    wn_block *block = wn_calloc(1, *size = end);
    *block = head;
    memcpy(block->columns, summaries, maker->count * sizeof *summaries);
    if (maker->has_unread)
        memcpy((uint8_t *)block + block->unread_at, &maker->unread, sizeof maker->unread);
    for (size_t i = 0; i < maker->count; i++) {
        wn_put_bytes((uint8_t *)block + summaries[i].name_at, maker->columns[i].name);
        wn_dictionary_write(maker->columns[i].dictionary, block, &block->columns[i], keys_at[i]);
    }
    block->crc = wn_block_summary_crc(block);
    return block;
}

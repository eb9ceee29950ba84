#include "match/dictionary.h"

#include <math.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/short_text.h"
#include "match/order.h"
#include "selector/value.h"

enum { SLOTS = 2 * WN_BLOCK_ROWS, KEYS_IN_A_BLOOM_PAIR = 8, FEW_KEYS = 24, FEW_VALUE_BYTES = 4096 };

typedef struct {
    wn_short_text mark; /* Its bytes if they are few, or else their hash. */
    uint64_t key;
    uint32_t at;
    uint16_t len;
    uint8_t class, type;
} word;

struct wn_dictionary {
    uint64_t seed;
    word *words; /* By code, from WN_FIRST_CODE. */
    size_t count, capacity;
    wn_buffer values;
    uint32_t class_sizes[WN_CLASSES];
    uint16_t codes[WN_BLOCK_ROWS];
    uint16_t slots[SLOTS];
};

wn_dictionary *wn_dictionary_new(uint64_t seed)
{
    wn_dictionary *dictionary = wn_calloc(1, sizeof *dictionary);
    dictionary->seed = seed;
    dictionary->count = dictionary->class_sizes[WN_CLASS_ODD] = WN_FIRST_CODE;
    return dictionary;
}

void wn_dictionary_free(wn_dictionary *dictionary)
{
    free(dictionary->words);
    wn_buffer_free(&dictionary->values);
    free(dictionary);
}

static word classify(const wn_value *value, uint64_t seed)
{
    wn_value number = wn_value_as_number(value);
    if (number.type != WN_ABSENT && !isnan(wn_value_promoted(&number)))
        return (word){.key = wn_number_key(wn_value_promoted(&number)),
                      .class = value->type == WN_UNTYPED ? WN_CLASS_SPELLED : WN_CLASS_NUMBER};
    if (wn_value_is_text(value) && number.type == WN_ABSENT && wn_value_as_bool(value).type == WN_ABSENT)
        return (word){.key = wn_hash(value->text, seed), .class = WN_CLASS_TEXT};
    return (word){.class = WN_CLASS_ODD};
}

static size_t slot_of(wn_short_text mark, uint64_t seed)
{
    uint64_t mixed = (mark.first ^ seed) * 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ mixed >> 32 ^ mark.last) * 0xd6e8feb86659fd93U;
    return (size_t)((mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15U >> 48) % SLOTS;
}

static uint16_t code_of(wn_dictionary *dictionary, const wn_value *value, size_t *room)
{
    uint8_t fixed[1 + 2 * sizeof(uint64_t)];
    wn_bytes body = value->text;
    if (!wn_value_is_text(value))
        body = (wn_bytes){fixed + 1, (size_t)(wn_column_put_value(fixed, value) - fixed - 1)};
    if (body.len > WN_LONGEST_COLUMN_TEXT)
        return WN_CODE_UNKEPT;
    bool is_short = body.len <= WN_SHORT_TEXT_MAX;
    wn_short_text mark =
        is_short ? wn_short_text_of(body) : (wn_short_text){wn_hash(body, dictionary->seed), 0};
    size_t slot = slot_of(mark, dictionary->seed);
    for (uint16_t code; (code = dictionary->slots[slot]); slot = (slot + 1) % SLOTS) {
        const word *known = &dictionary->words[code];
        if (known->mark.first == mark.first && known->mark.last == mark.last && known->len == 1 + body.len &&
            known->type == value->type &&
            (is_short || memcmp(dictionary->values.data + known->at + 1, body.data, body.len) == 0))
            return code;
    }
    if (*room <= body.len || dictionary->count == WN_FIRST_CODE + WN_BLOCK_ROWS)
        return WN_CODE_UNKEPT;
    *room -= 1 + body.len;
    word added = classify(value, dictionary->seed);
    added.mark = mark;
    added.type = (uint8_t)value->type;
    added.at = (uint32_t)dictionary->values.len;
    added.len = (uint16_t)(1 + body.len);
    wn_buffer_commit(&dictionary->values,
                     wn_column_put_value(wn_buffer_reserve(&dictionary->values, added.len), value));
    if (dictionary->count >= dictionary->capacity)
        dictionary->words =
            wn_grow(dictionary->words, &dictionary->capacity, dictionary->count + 1, sizeof added);
    dictionary->words[dictionary->count] = added;
    dictionary->class_sizes[added.class]++;
    return dictionary->slots[slot] = (uint16_t)dictionary->count++;
}

void wn_dictionary_set(wn_dictionary *dictionary, uint32_t row, const wn_value *value, size_t *room)
{
    dictionary->codes[row] = value->type == WN_ABSENT ? WN_CODE_ABSENT : code_of(dictionary, value, room);
}

void wn_dictionary_measure(const wn_dictionary *dictionary, uint32_t rows, wn_column_summary *summary)
{
    uint32_t end = 0;
    for (size_t class = 0; class < WN_CLASSES; class ++)
        summary->class_ends[class] = (uint16_t)(end += dictionary->class_sizes[class]);
    summary->bloom_pairs = end / KEYS_IN_A_BLOOM_PAIR + 1;
    summary->codes.size = wn_column_head_size(summary, rows);
    summary->values.size = (uint32_t)(end * sizeof(uint32_t) + dictionary->values.len + 7) / 8 * 8;
    if (summary->values.size <= FEW_VALUE_BYTES) {
        summary->codes.size += summary->values.size;
        summary->values.size = 0;
    }
}

/* ---- Sorting ---- */

typedef struct {
    uint64_t key;
    uint16_t code;
} ranked;

static void sort_few(ranked *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        ranked item = items[i];
        size_t at = i;
        for (; at > 0 && items[at - 1].key > item.key; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

/* Deals them into buckets that divide their range evenly, and sorts each. A level takes at least four bits
 * off that range, which bounds the depth. */
static void sort_by_key(ranked *items, ranked *spare, size_t count)
{
    if (count <= FEW_KEYS) {
        sort_few(items, count);
        return;
    }
    uint64_t least = UINT64_MAX;
    uint64_t most = 0;
    for (size_t i = 0; i < count; i++) {
        least = WN_MIN(least, items[i].key);
        most = WN_MAX(most, items[i].key);
    }
    if (least == most)
        return;
    int bits = WN_MIN(64 - __builtin_clzll(count), 13);
    int shift = WN_MAX(64 - __builtin_clzll(most - least) - bits, 0);
    size_t buckets = (size_t)((most - least) >> shift) + 1;
    uint16_t *ends = wn_calloc(buckets + 1, sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[((items[i].key - least) >> shift) + 1]++;
    for (size_t i = 1; i < buckets; i++)
        ends[i] = (uint16_t)(ends[i] + ends[i - 1]);
    memcpy(spare, items, count * sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[ends[(spare[i].key - least) >> shift]++] = spare[i];
    for (size_t i = 0, from = 0; i < buckets; from = ends[i++])
        if (ends[i] - from > FEW_KEYS)
            sort_by_key(items + from, spare, ends[i] - from);
    free(ends);
    sort_few(items, count);
}

static ranked *rank_words(const wn_dictionary *dictionary, const wn_column_summary *summary)
{
    ranked *order = wn_calloc(2 * dictionary->count, sizeof *order);
    size_t next[WN_CLASSES] = {WN_FIRST_CODE};
    for (size_t class = 1; class < WN_CLASSES; class ++)
        next[class] = summary->class_ends[class - 1];
    for (size_t code = WN_FIRST_CODE; code < dictionary->count; code++)
        order[next[dictionary->words[code].class]++] = (ranked){dictionary->words[code].key, (uint16_t)code};
    for (size_t class = 1; class < WN_CLASSES; class ++)
        sort_by_key(order + summary->class_ends[class - 1], order + dictionary->count,
                    dictionary->class_sizes[class]);
    return order;
}

/* ---- Writing ---- */

static void summarise(const word *item, wn_bytes encoded, uint64_t *bloom, wn_column_summary *summary)
{
    if (item->class == WN_CLASS_NUMBER || item->class == WN_CLASS_SPELLED) {
        summary->least_number = WN_MIN(summary->least_number, item->key);
        summary->most_number = WN_MAX(summary->most_number, item->key);
    }
    if (item->class == WN_CLASS_SPELLED || item->class == WN_CLASS_TEXT) {
        uint64_t key = wn_text_key((wn_bytes){encoded.data + 1, encoded.len - 1});
        summary->least_text = WN_MIN(summary->least_text, key);
        summary->most_text = WN_MAX(summary->most_text, key);
    }
    wn_bloom_probe probe = wn_bloom_probe_of(item->key, summary->bloom_pairs);
    bloom[2 * (size_t)probe.pair] |= probe.bits[0];
    bloom[2 * (size_t)probe.pair + 1] |= probe.bits[1];
}

static void write_codes(const wn_dictionary *dictionary, const uint16_t *renumbered, uint32_t rows, void *out,
                        wn_column_summary *summary)
{
    bool is_wide = wn_column_is_wide(summary);
    for (uint32_t row = 0; row < rows; row++) {
        uint16_t code = renumbered[dictionary->codes[row]];
        if (code < WN_FIRST_CODE)
            *(code == WN_CODE_ABSENT ? &summary->has_absent : &summary->has_unkept) = true;
        if (is_wide)
            ((uint16_t *)out)[row] = code;
        else
            ((uint8_t *)out)[row] = (uint8_t)code;
    }
}

static void describe_key_pages(const wn_block *block, const wn_column_summary *summary, uint32_t keys_at,
                               wn_key_page *pages)
{
    uint32_t count = wn_column_code_count(summary);
    for (uint32_t first = 0; first < count; first += WN_KEYS_IN_A_PAGE, pages++) {
        pages->part.at = keys_at + first * (uint32_t)sizeof(uint64_t);
        pages->part.size = WN_MIN(count - first, WN_KEYS_IN_A_PAGE) * (uint32_t)sizeof(uint64_t);
        const uint8_t *keys = (const uint8_t *)block + pages->part.at;
        pages->part.crc = wn_crc32c(0, (wn_bytes){keys, pages->part.size});
        memcpy(&pages->first_key, keys, sizeof pages->first_key);
    }
}

void wn_dictionary_write(const wn_dictionary *dictionary, wn_block *block, wn_column_summary *summary,
                         uint32_t keys_at)
{
    uint8_t *bytes = (uint8_t *)block + summary->codes.at;
    wn_column column = wn_column_view(block, summary, bytes);
    if (!column.values)
        wn_column_view_values(&column, (uint8_t *)block + summary->values.at);
    uint64_t *keys = column.key_pages ? (void *)((uint8_t *)block + keys_at) : (void *)column.keys[0];
    ranked *order = rank_words(dictionary, summary);
    uint16_t *renumbered = wn_calloc(dictionary->count, sizeof *renumbered);
    renumbered[WN_CODE_UNKEPT] = WN_CODE_UNKEPT;
    summary->least_number = summary->least_text = UINT64_MAX;
    uint32_t end = 0;
    for (size_t code = WN_FIRST_CODE; code < dictionary->count; code++) {
        const word *item = &dictionary->words[order[code].code];
        wn_bytes encoded = {dictionary->values.data + item->at, item->len};
        renumbered[order[code].code] = (uint16_t)code;
        wn_put_bytes((uint8_t *)column.values + end, encoded);
        keys[code] = item->key;
        ((uint32_t *)column.value_ends)[code] = end += item->len;
        summarise(item, encoded, (void *)((uint8_t *)block + summary->bloom_at), summary);
    }
    if (column.key_pages)
        describe_key_pages(block, summary, keys_at, (wn_key_page *)column.key_pages);
    write_codes(dictionary, renumbered, block->rows, bytes, summary);
    summary->codes.crc = wn_crc32c(0, (wn_bytes){bytes, summary->codes.size});
    summary->values.crc =
        wn_crc32c(0, (wn_bytes){(uint8_t *)block + summary->values.at, summary->values.size});
    free(renumbered);
    free(order);
}

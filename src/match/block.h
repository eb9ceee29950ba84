/* block.h: the properties of a run of messages, as columns. A message is a row.
 *
 * A block is plain bytes: a summary, and then the columns, which can be read one at a time. The summary alone
 * often shows that no row can match. A column is a dictionary of its distinct values, and a code for each
 * row. Integers are in the machine's own order; the magic number of any other layout differs. */
#ifndef WN_MATCH_BLOCK_H
#define WN_MATCH_BLOCK_H

#include "base/buffer.h"
#include "base/settings.h"
#include "match/index.h"

enum {
    WN_BLOCK_MAGIC = 0x574e4303, /* Change it with the layout, or with what a look-up gives. */
    WN_BLOCK_ROWS = WN_COLUMN_ROWS,
    WN_ROW_WORDS = WN_BLOCK_ROWS / 64,
    WN_MOST_ASKED_NAMES = 64,
    WN_MOST_FOUND_NAMES = 32,
    WN_LARGEST_BLOCK = 16 << 20,
    WN_LONGEST_COLUMN_TEXT = 256 /* A name or a value. */
};

/* A dictionary is sorted by class, and then by key. */
typedef enum {
    WN_CLASS_ODD,     /* The two codes below, booleans, NaN and the opaque. No keys. */
    WN_CLASS_NUMBER,  /* The key is that of order.h. */
    WN_CLASS_SPELLED, /* Untyped text that spells a number, with the key of that number. */
    WN_CLASS_TEXT,    /* The key is a hash. */
    WN_CLASSES
} wn_value_class;

enum { WN_CODE_ABSENT, WN_CODE_UNKEPT, WN_FIRST_CODE };

enum { WN_KEYS_IN_A_PAGE = 256, WN_MOST_KEY_PAGES = (WN_FIRST_CODE + WN_BLOCK_ROWS) / WN_KEYS_IN_A_PAGE + 1 };

typedef struct {
    uint64_t words[WN_ROW_WORDS];
} wn_rows;

typedef struct {
    uint32_t at, size, crc;
} wn_block_part;

/* A wide column's keys are most of it, and a predicate needs few of them. So they are read a page at a time.
 */
typedef struct {
    uint64_t first_key;
    wn_block_part part;
} wn_key_page;

typedef struct {
    uint64_t least_number, most_number, least_text, most_text; /* Keys of order.h. */
    uint32_t name_at, name_len, bloom_at, bloom_pairs;         /* In the summary. */
    /* After the codes come the keys, or in a wide column their wn_key_pages; and then the values, if they are
     * few. */
    wn_block_part codes, values;
    uint16_t class_ends[WN_CLASSES];
    bool has_absent, has_unkept;
} wn_column_summary;

typedef struct {
    uint32_t magic, crc; /* Of all that follows in the summary. */
    uint32_t summary_size, rows;
    uint64_t label[2]; /* The maker's. */
    uint64_t seed;
    uint32_t column_count;
    uint32_t unread_at;   /* A bit for each row whose message could not be read, or 0 if there is none. */
    uint64_t is_complete; /* A name without a column is absent in every row, unless it is a header's. */
    wn_rows described;    /* Those that it was given. */
    wn_column_summary columns[];
} wn_block;

/* A view of a column's bytes. */
typedef struct {
    const wn_column_summary *summary; /* NULL if the name is absent in every row. */
    const void *codes;            /* Padded to 64 rows. Each is one byte if that is enough, or else two. */
    const wn_key_page *key_pages; /* NULL unless it is wide. */
    const uint64_t *keys[WN_MOST_KEY_PAGES]; /* By page; NULL until that is needed. */
    const uint32_t *value_ends;
    const uint8_t *values; /* NULL until they are needed, if they are a part of their own. */
} wn_column;

static inline uint32_t wn_block_words(const wn_block *block)
{
    return (block->rows + 63) / 64;
}

static inline uint32_t wn_column_code_count(const wn_column_summary *column)
{
    return column->class_ends[WN_CLASSES - 1];
}

static inline bool wn_column_is_wide(const wn_column_summary *column)
{
    return wn_column_code_count(column) > 256;
}

static inline uint32_t wn_column_key_page_count(const wn_column_summary *column)
{
    return (wn_column_code_count(column) + WN_KEYS_IN_A_PAGE - 1) / WN_KEYS_IN_A_PAGE;
}

/* Of the codes, and of those with what follows them up to the values. */
uint32_t wn_column_codes_size(const wn_column_summary *column, uint32_t rows);
uint32_t wn_column_head_size(const wn_column_summary *column, uint32_t rows);

static inline uint32_t wn_column_code(const wn_column *column, uint32_t row)
{
    return wn_column_is_wide(column->summary) ? ((const uint16_t *)column->codes)[row]
                                              : ((const uint8_t *)column->codes)[row];
}

/* The two words of a Bloom filter that stand for a key. */
typedef struct {
    uint32_t pair;
    uint64_t bits[2];
} wn_bloom_probe;

static inline wn_bloom_probe wn_bloom_probe_of(uint64_t key, uint32_t pairs)
{
    key = (key ^ key >> 32) * 0x9e3779b97f4a7c15U;
    key = (key ^ key >> 29) * 0xd6e8feb86659fd93U;
    key ^= key >> 32;
    const uint64_t one = 1;
    return (wn_bloom_probe){(uint32_t)((key >> 48) * pairs >> 16),
                            {one << key % 64 | one << (key >> 6) % 64 | one << (key >> 12) % 64,
                             one << (key >> 18) % 64 | one << (key >> 24) % 64 | one << (key >> 30) % 64}};
}

uint32_t wn_block_summary_crc(const wn_block *block);

/* Whether a summary points only into itself and a block of that size. Its parts are trusted by their
 * checksums. */
bool wn_block_is_in_bounds(const wn_block *block, uint64_t size);

/* NULL if there is none. */
const wn_column_summary *wn_block_column(const wn_block *block, wn_bytes name);

/* Whether the block says what each row has under that name. */
bool wn_block_knows(const wn_block *block, wn_bytes name);

/* `bytes` are those of the column's part, aligned to 8. */
wn_column wn_column_view(const wn_block *block, const wn_column_summary *summary, const uint8_t *bytes);
void wn_column_view_values(wn_column *column, const uint8_t *bytes);

/* Writes a value as a dictionary holds it, and returns the end of that. */
enum { WN_COLUMN_VALUE_MAX = 1 + WN_LONGEST_COLUMN_TEXT };
uint8_t *wn_column_put_value(uint8_t *at, const wn_value *value);
wn_value wn_column_read_value(wn_bytes encoded);
wn_value wn_column_value(const wn_column *column, uint32_t code);

/* ---- Making one ---- */

typedef struct wn_block_maker wn_block_maker;

/* The block has a column for each of `asked`, and for the first few other names that its messages have.
 * Whatever its messages hold, it stays under WN_LARGEST_BLOCK. */
wn_block_maker *wn_block_begin(uint64_t seed, const wn_bytes *asked, size_t count);
void wn_block_maker_free(wn_block_maker *maker); /* Accepts NULL. */

/* A row that neither call names is not described, and scans as if it had no properties. */
void wn_block_add(wn_block_maker *maker, uint32_t row, wn_lookup lookup, wn_name_at name_at, void *message);
void wn_block_add_unread(wn_block_maker *maker, uint32_t row);

/* Returns the whole block, for the caller to free, and its size. */
wn_block *wn_block_finish(wn_block_maker *maker, uint32_t rows, const uint64_t label[2], size_t *size);

#endif

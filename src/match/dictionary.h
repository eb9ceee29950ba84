/* dictionary.h: one column while it is being made: its distinct values in the order in which they came. */
#ifndef WN_MATCH_DICTIONARY_H
#define WN_MATCH_DICTIONARY_H

#include "match/block.h"

typedef struct wn_dictionary wn_dictionary;

wn_dictionary *wn_dictionary_new(uint64_t seed);
void wn_dictionary_free(wn_dictionary *dictionary);

/* A new value takes its size from `*room`. One that is too long, or does not fit, is not kept. */
void wn_dictionary_set(wn_dictionary *dictionary, uint32_t row, const wn_value *value, size_t *room);

/* Sets the summary's `class_ends`, `bloom_pairs` and sizes. */
void wn_dictionary_measure(const wn_dictionary *dictionary, uint32_t rows, wn_column_summary *summary);

/* Writes the column and its Bloom filter at the zeroed places that the summary names, and completes that. */
void wn_dictionary_write(const wn_dictionary *dictionary, wn_block *block, wn_column_summary *summary,
                         uint32_t keys_at); /* That is where a wide column has its keys. */

#endif

/* set.h: sets of 64-bit offsets. A zeroed set is empty.
 *
 * A set takes one of four forms as it changes. One unbroken range is held inline and allocates nothing.
 * Members that lie close together, as those in flight do, are plain bits. A few runs far apart are a list.
 * Anything else is Roaring bitmaps. The calls that run for every message are inline for the first two. */
#ifndef WN_BASE_SET_H
#define WN_BASE_SET_H

#include "base/buffer.h"
#include "base/set_bits.h"

enum { WN_SET_OF_BITS = 1, WN_SET_OF_RUNS, WN_SET_OF_BITMAPS };

/* The other forms pose as a range that runs backwards, from a pointer down to its tag. What it points to
 * is not empty. */
typedef union {
    wn_range range;
    struct {
        void *body;
        uint64_t tag;
    };
} wn_set;

_Static_assert(sizeof(void *) == sizeof(uint64_t), "a set keeps a pointer in the place of an offset");

static inline bool wn_set_is_range(const wn_set *set)
{
    return set->range.from <= set->range.to;
}

/* NULL unless the set has that form. */
static inline wn_bits *wn_set_bits(const wn_set *set)
{
    return !wn_set_is_range(set) && set->tag == WN_SET_OF_BITS ? set->body : NULL;
}

static inline bool wn_set_is_empty(const wn_set *set)
{
    return set->range.from == set->range.to;
}

void wn_set_clear(wn_set *set); /* Also frees its memory. */

/* What the inline calls fall back on, for the cases that they leave. */
void wn_set_add_slowly(wn_set *set, wn_range range);
void wn_set_remove_slowly(wn_set *set, wn_range range);
bool wn_set_has_slowly(const wn_set *set, uint64_t offset);
uint64_t wn_set_next_slowly(const wn_set *set, uint64_t from);

static inline void wn_set_add(wn_set *set, wn_range range)
{
    wn_bits *bits = wn_set_bits(set);
    if (bits && wn_range_is_single(range) && wn_bits_add_quickly(bits, range.from))
        return;
    if (range.from < range.to && wn_set_is_empty(set))
        set->range = range;
    else if (range.from == set->range.to && range.from < range.to && wn_set_is_range(set))
        set->range.to = range.to;
    else
        wn_set_add_slowly(set, range);
}

static inline void wn_set_remove(wn_set *set, wn_range range)
{
    wn_bits *bits = wn_set_bits(set);
    if (bits && wn_range_is_single(range) && wn_bits_remove_quickly(bits, range.from))
        return;
    if (range.from == set->range.from && range.from < range.to && range.to <= set->range.to)
        set->range.from = range.to;
    else
        wn_set_remove_slowly(set, range);
}

static inline bool wn_set_has(const wn_set *set, uint64_t offset)
{
    if (wn_set_is_range(set))
        return offset >= set->range.from && offset < set->range.to;
    const wn_bits *bits = wn_set_bits(set);
    return bits ? wn_bits_word(bits, offset) >> offset % 64 & 1 : wn_set_has_slowly(set, offset);
}

/* The least member at or above `from`, or WN_NO_OFFSET. */
static inline uint64_t wn_set_next(const wn_set *set, uint64_t from)
{
    if (wn_set_is_range(set)) {
        from = WN_MAX(from, set->range.from);
        return from < set->range.to ? from : WN_NO_OFFSET;
    }
    const wn_bits *bits = wn_set_bits(set);
    return bits && from == 0 ? wn_bits_least(bits) : wn_set_next_slowly(set, from);
}

/* The greatest member below `to`, or WN_NO_OFFSET. */
uint64_t wn_set_previous(const wn_set *set, uint64_t to);

uint64_t wn_set_count(const wn_set *set);
uint64_t wn_set_count_within(const wn_set *set, wn_range range);
bool wn_set_has_any(const wn_set *set, wn_range range);

static inline bool wn_set_has_all(const wn_set *set, wn_range range)
{
    if (range.from >= range.to)
        return true;
    if (range.to - range.from == 1)
        return wn_set_has(set, range.from);
    return wn_set_count_within(set, range) == range.to - range.from;
}

/* The first unbroken run of members within `window`; empty if there is none. */
wn_range wn_set_next_range(const wn_set *set, wn_range window);

/* Walks the runs within `window`. The body may change the set at or below `run`. */
#define WN_SET_EACH_RANGE(run, set, window)                                              \
    for (wn_range run##_window = (window), run = wn_set_next_range((set), run##_window); \
         (run).from < (run).to; (run) = wn_set_next_range((set), (wn_range){(run).to, run##_window.to}))

/* For each member in `window`, sets the bit that is as far from the start of `words`. */
void wn_set_get_words(const wn_set *set, wn_range window, uint64_t *words);

/* `set` and `other` differ. */
void wn_set_add_all(wn_set *set, const wn_set *other);
void wn_set_add_within(wn_set *set, const wn_set *other, wn_range window);
void wn_set_remove_all(wn_set *set, const wn_set *other);
void wn_set_keep_only(wn_set *set, const wn_set *other);

/* Heap bytes, roughly. */
size_t wn_set_memory(const wn_set *set);

/* Plain ranges, which owe nothing to the bitmap library: pairs of varints (length, gap since the last
 * member), ended by a zero length. Where short runs crowd, a pair after the first has no gap, and is followed
 * by that length of bytes, whose bits, lowest first, stand for the offsets after the last member. Reading
 * adds to `set`, and fails the reader on bad input. */
void wn_set_write(const wn_set *set, wn_buffer *out);
void wn_set_read(wn_set *set, wn_reader *reader);

#endif

#include "base/set.h"

#include "base/set_bitmaps.h"

/* Below this share of a set, copying run by run beats copying all of it and trimming. */
enum { FEW_OF_MANY = 1024 };

/* Both leave the set empty if given NULL. */
static void hold_bits(wn_set *set, wn_bits *bits)
{
    *set = (wn_set){.body = bits, .tag = bits ? WN_SET_OF_BITS : 0};
}

static void hold_bitmaps(wn_set *set, wn_bitmaps *bitmaps)
{
    *set = (wn_set){.body = bitmaps, .tag = bitmaps ? WN_SET_OF_BITMAPS : 0};
}

void wn_set_clear(wn_set *set)
{
    if (!wn_set_is_range(set)) {
        free(wn_set_bits(set));
        wn_bitmaps_free(wn_set_bitmaps(set));
    }
    set->range = (wn_range){0};
}

/* The caller goes on to make sure that it is not empty. */
static void become_bitmaps(wn_set *set)
{
    if (wn_set_bitmaps(set))
        return;
    wn_bitmaps *all = NULL;
    WN_SET_EACH_RANGE (run, set, WN_EVERY_OFFSET)
        all = wn_bitmaps_add(all, run);
    wn_set_clear(set);
    hold_bitmaps(set, all);
}

/* Takes the cheapest form that can have gaps, with room for `extra` more members within `span`. */
static void make_room(wn_set *set, wn_range span, uint64_t extra)
{
    wn_range had = wn_set_is_range(set) ? set->range : (wn_range){0};
    if (had.from < had.to) {
        span = (wn_range){WN_MIN(span.from, had.from), WN_MAX(span.to, had.to)};
        extra += had.to - had.from;
    }
    wn_bits *bits = wn_set_bits(set);
    if (wn_set_bitmaps(set) || !wn_bits_make_room(&bits, span, extra)) {
        become_bitmaps(set);
        return;
    }
    if (had.from < had.to)
        wn_bits_add(bits, had);
    hold_bits(set, bits);
}

void wn_set_add_slowly(wn_set *set, wn_range range)
{
    if (range.from >= range.to)
        return;
    if (wn_set_is_empty(set)) {
        set->range = range;
    } else if (wn_set_is_range(set) && range.from <= set->range.to && range.to >= set->range.from) {
        set->range = (wn_range){WN_MIN(range.from, set->range.from), WN_MAX(range.to, set->range.to)};
    } else {
        make_room(set, range, range.to - range.from);
        if (wn_set_bits(set))
            wn_bits_add(wn_set_bits(set), range);
        else
            hold_bitmaps(set, wn_bitmaps_add(wn_set_bitmaps(set), range));
    }
}

void wn_set_remove_slowly(wn_set *set, wn_range range)
{
    if (wn_set_is_range(set)) {
        range = wn_range_overlap(range, set->range);
        if (range.from == range.to)
            return;
        if (range.from == set->range.from) {
            set->range.from = range.to;
            return;
        }
        if (range.to == set->range.to) {
            set->range.to = range.from;
            return;
        }
        make_room(set, set->range, 0);
    }
    if (wn_set_bits(set))
        hold_bits(set, wn_bits_remove(wn_set_bits(set), range));
    else if (wn_set_bitmaps(set))
        hold_bitmaps(set, wn_bitmaps_remove(wn_set_bitmaps(set), range));
}

bool wn_set_has_slowly(const wn_set *set, uint64_t offset)
{
    return wn_bitmaps_has(wn_set_bitmaps(set), offset);
}

uint64_t wn_set_next_slowly(const wn_set *set, uint64_t from)
{
    return wn_set_bits(set) ? wn_bits_next(wn_set_bits(set), from)
                            : wn_bitmaps_next(wn_set_bitmaps(set), from);
}

bool wn_set_has_any(const wn_set *set, wn_range range)
{
    return wn_set_next(set, range.from) < range.to;
}

uint64_t wn_set_count(const wn_set *set)
{
    return wn_set_bits(set) ? wn_set_bits(set)->count : wn_set_count_within(set, WN_EVERY_OFFSET);
}

uint64_t wn_set_count_within(const wn_set *set, wn_range range)
{
    if (wn_set_bits(set))
        return wn_bits_count_within(wn_set_bits(set), range);
    if (wn_set_bitmaps(set))
        return wn_bitmaps_count_within(wn_set_bitmaps(set), range);
    range = wn_range_overlap(range, set->range);
    return range.to - range.from;
}

uint64_t wn_set_previous(const wn_set *set, uint64_t to)
{
    if (wn_set_is_range(set)) {
        to = WN_MIN(to, set->range.to);
        return to > set->range.from ? to - 1 : WN_NO_OFFSET;
    }
    if (wn_set_next(set, 0) >= to)
        return WN_NO_OFFSET;
    /* Step back by doubling until a member lies ahead, then close in on the last one. */
    uint64_t found = WN_NO_OFFSET;
    for (uint64_t step = 1; found >= to; step = step > UINT64_MAX / 2 ? UINT64_MAX : step * 2)
        found = wn_set_next(set, step < to ? to - step : 0);
    while (to - found > 1) {
        uint64_t middle = found + (to - found) / 2;
        uint64_t next = wn_set_next(set, middle);
        if (next < to)
            found = next;
        else
            to = middle;
    }
    return found;
}

wn_range wn_set_next_range(const wn_set *set, wn_range window)
{
    if (wn_set_bits(set))
        return wn_bits_next_range(wn_set_bits(set), window);
    return wn_set_bitmaps(set) ? wn_bitmaps_next_range(wn_set_bitmaps(set), window)
                               : wn_range_overlap(set->range, window);
}

static void add_runs(wn_set *set, const wn_set *other, wn_range window)
{
    WN_SET_EACH_RANGE (run, other, window)
        wn_set_add(set, run);
}

void wn_set_get_words(const wn_set *set, wn_range window, uint64_t *words)
{
    if (wn_set_bitmaps(set)) {
        wn_bitmaps_get_words(wn_set_bitmaps(set), window, words);
        return;
    }
    WN_SET_EACH_RANGE (run, set, window)
        for (uint64_t bit = run.from - window.from; bit < run.to - window.from; bit++)
            words[bit / 64] |= (uint64_t)1 << bit % 64;
}

void wn_set_add_all(wn_set *set, const wn_set *other)
{
    if (wn_set_bitmaps(other)) {
        become_bitmaps(set);
        hold_bitmaps(set, wn_bitmaps_add_all(wn_set_bitmaps(set), wn_set_bitmaps(other)));
        return;
    }
    if (wn_set_bits(other))
        make_room(set, wn_bits_span(wn_set_bits(other)), wn_set_bits(other)->count);
    if (wn_set_bits(set) && wn_set_bits(other))
        wn_bits_add_all(wn_set_bits(set), wn_set_bits(other));
    else
        add_runs(set, other, WN_EVERY_OFFSET);
}

void wn_set_add_within(wn_set *set, const wn_set *other, wn_range window)
{
    if (wn_set_next(other, 0) >= window.from && wn_set_next(other, window.to) == WN_NO_OFFSET)
        wn_set_add_all(set, other);
    else
        add_runs(set, other, window);
}

void wn_set_remove_all(wn_set *set, const wn_set *other)
{
    if (wn_set_is_range(other)) {
        wn_set_remove(set, other->range);
        return;
    }
    if (wn_set_is_range(set)) {
        if (!wn_set_has_any(other, set->range))
            return;
        if (wn_set_bitmaps(other))
            become_bitmaps(set);
        else
            make_room(set, set->range, 0);
    }
    if (wn_set_bitmaps(set) && wn_set_bitmaps(other)) {
        hold_bitmaps(set, wn_bitmaps_remove_all(wn_set_bitmaps(set), wn_set_bitmaps(other)));
    } else if (wn_set_bits(set) && wn_set_bits(other)) {
        hold_bits(set, wn_bits_filter(wn_set_bits(set), wn_set_bits(other), false));
    } else {
        WN_SET_EACH_RANGE (run, other, wn_set_bits(set) ? wn_bits_span(wn_set_bits(set)) : WN_EVERY_OFFSET)
            wn_set_remove(set, run);
    }
}

/* Works from `other`, since the range may be far too long to turn into bitmaps. */
static void keep_only_in_range(wn_set *set, const wn_set *other)
{
    wn_range range = set->range;
    uint64_t kept = wn_set_count_within(other, range);
    if (kept == range.to - range.from)
        return;
    set->range = (wn_range){0};
    if (kept < wn_set_count(other) / FEW_OF_MANY) {
        wn_set_add_within(set, other, range);
        return;
    }
    wn_set_add_all(set, other);
    wn_set_keep_only(set, &(wn_set){.range = range});
}

void wn_set_keep_only(wn_set *set, const wn_set *other)
{
    if (wn_set_is_range(other)) {
        wn_set_remove(set, (wn_range){0, other->range.from});
        wn_set_remove(set, (wn_range){other->range.to, WN_NO_OFFSET});
    } else if (wn_set_is_range(set)) {
        keep_only_in_range(set, other);
    } else if (wn_set_bitmaps(set) && wn_set_bitmaps(other)) {
        hold_bitmaps(set, wn_bitmaps_keep_only(wn_set_bitmaps(set), wn_set_bitmaps(other)));
    } else if (wn_set_bits(set) && wn_set_bits(other)) {
        hold_bits(set, wn_bits_filter(wn_set_bits(set), wn_set_bits(other), true));
    } else {
        wn_set both = {0};
        WN_SET_EACH_RANGE (run, wn_set_bits(set) ? set : other, WN_EVERY_OFFSET)
            add_runs(&both, wn_set_bits(set) ? other : set, run);
        wn_set_clear(set);
        *set = both;
    }
}

size_t wn_set_memory(const wn_set *set)
{
    if (wn_set_bits(set))
        return sizeof(wn_bits) + wn_set_bits(set)->capacity * sizeof(uint64_t);
    return wn_set_bitmaps(set) ? wn_bitmaps_memory(wn_set_bitmaps(set)) : 0;
}

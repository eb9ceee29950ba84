#include "base/set.h"

#include "base/set_bitmaps.h"
#include "base/set_runs.h"

/* Below this share of a set, copying run by run beats copying all of it and trimming. */
enum { FEW_OF_MANY = 1024 };

/* Longer than this, a run is cheaper to list than to spell out in bits. */
enum { LONG_RUN = 4096 };

static wn_runs *runs_of(const wn_set *set)
{
    return !wn_set_is_range(set) && set->tag == WN_SET_OF_RUNS ? set->body : NULL;
}

static wn_bitmaps *bitmaps_of(const wn_set *set)
{
    return !wn_set_is_range(set) && set->tag == WN_SET_OF_BITMAPS ? set->body : NULL;
}

/* One range, or a list of them. */
static bool is_plain(const wn_set *set)
{
    return wn_set_is_range(set) || runs_of(set);
}

static wn_range span_of_plain(const wn_set *set)
{
    const wn_runs *runs = runs_of(set);
    return runs ? (wn_range){runs->items[0].from, runs->items[runs->count - 1].to} : set->range;
}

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
    if (bitmaps_of(set))
        wn_bitmaps_free(set->body);
    else if (!wn_set_is_range(set))
        free(set->body);
    set->range = (wn_range){0};
}

/* The caller goes on to make sure that it is not empty. */
static void become_bitmaps(wn_set *set)
{
    if (bitmaps_of(set))
        return;
    wn_bitmaps *all = NULL;
    WN_SET_EACH_RANGE (run, set, WN_EVERY_OFFSET)
        all = wn_bitmaps_add(all, run);
    wn_set_clear(set);
    hold_bitmaps(set, all);
}

/* Makes it bits, with room for `extra` more members within `span`. False, with nothing changed, if those
 * would not be worth it. */
static bool become_bits(wn_set *set, wn_range span, uint64_t extra)
{
    wn_bits *bits = wn_set_bits(set);
    if (bitmaps_of(set))
        return false;
    if (!bits && !wn_set_is_empty(set)) {
        wn_range had = span_of_plain(set);
        span = (wn_range){WN_MIN(span.from, had.from), WN_MAX(span.to, had.to)};
        extra += wn_set_count(set);
    }
    bool was_bits = bits != NULL;
    if (!wn_bits_make_room(&bits, span, extra))
        return false;
    if (!was_bits) {
        WN_SET_EACH_RANGE (run, set, WN_EVERY_OFFSET)
            wn_bits_add(bits, run);
        wn_set_clear(set);
    }
    hold_bits(set, bits);
    return true;
}

/* Takes the cheapest form that can have a gap in its range, or `range` added. */
static void make_room(wn_set *set, wn_range range, uint64_t extra)
{
    bool has_long_run = wn_set_is_range(set) && set->range.to - set->range.from + extra > LONG_RUN;
    if (runs_of(set) || (!has_long_run && become_bits(set, range, extra)))
        return;
    if (!wn_set_is_range(set)) {
        become_bitmaps(set);
        return;
    }
    wn_runs *runs = wn_malloc(sizeof *runs);
    runs->count = 1;
    runs->items[0] = set->range;
    *set = (wn_set){.body = runs, .tag = WN_SET_OF_RUNS};
}

/* Changes a list of runs, and takes another form if it has become too short or too long. */
static void change_runs(wn_set *set, void (*change)(wn_runs *, wn_range), wn_range range)
{
    wn_runs *runs = set->body;
    change(runs, range);
    if (runs->count <= 1) {
        set->range = runs->count == 1 ? runs->items[0] : (wn_range){0};
        free(runs);
    } else if (runs->count > WN_MOST_RUNS && !become_bits(set, runs->items[0], 0)) {
        become_bitmaps(set);
    }
}

void wn_set_add_slowly(wn_set *set, wn_range range)
{
    if (range.from >= range.to)
        return;
    if (wn_set_is_range(set) && range.from <= set->range.to && range.to >= set->range.from) {
        set->range = (wn_range){WN_MIN(range.from, set->range.from), WN_MAX(range.to, set->range.to)};
    } else {
        make_room(set, range, range.to - range.from);
        if (wn_set_bits(set))
            wn_bits_add(set->body, range);
        else if (runs_of(set))
            change_runs(set, wn_runs_add, range);
        else
            hold_bitmaps(set, wn_bitmaps_add(set->body, range));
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
        hold_bits(set, wn_bits_remove(set->body, range));
    else if (bitmaps_of(set))
        hold_bitmaps(set, wn_bitmaps_remove(set->body, range));
    else if (runs_of(set) && range.from < range.to)
        change_runs(set, wn_runs_remove, range);
}

bool wn_set_has_slowly(const wn_set *set, uint64_t offset)
{
    return runs_of(set) ? wn_runs_count_within(set->body, wn_range_of(offset)) > 0
                        : wn_bitmaps_has(set->body, offset);
}

uint64_t wn_set_next_slowly(const wn_set *set, uint64_t from)
{
    if (!runs_of(set))
        return wn_set_bits(set) ? wn_bits_next(set->body, from) : wn_bitmaps_next(set->body, from);
    wn_range run = wn_runs_next_range(set->body, (wn_range){from, WN_NO_OFFSET});
    return run.from < run.to ? run.from : WN_NO_OFFSET;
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
        return wn_bits_count_within(set->body, range);
    if (bitmaps_of(set))
        return wn_bitmaps_count_within(set->body, range);
    if (runs_of(set))
        return wn_runs_count_within(set->body, range);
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
        return wn_bits_next_range(set->body, window);
    if (runs_of(set))
        return wn_runs_next_range(set->body, window);
    return bitmaps_of(set) ? wn_bitmaps_next_range(set->body, window) : wn_range_overlap(set->range, window);
}

static void add_runs(wn_set *set, const wn_set *other, wn_range window)
{
    WN_SET_EACH_RANGE (run, other, window)
        wn_set_add(set, run);
}

void wn_set_get_words(const wn_set *set, wn_range window, uint64_t *words)
{
    if (bitmaps_of(set)) {
        wn_bitmaps_get_words(set->body, window, words);
        return;
    }
    WN_SET_EACH_RANGE (run, set, window)
        for (uint64_t bit = run.from - window.from; bit < run.to - window.from; bit++)
            words[bit / 64] |= (uint64_t)1 << bit % 64;
}

void wn_set_add_all(wn_set *set, const wn_set *other)
{
    if (bitmaps_of(other)) {
        become_bitmaps(set);
        hold_bitmaps(set, wn_bitmaps_add_all(set->body, bitmaps_of(other)));
        return;
    }
    const wn_bits *bits = wn_set_bits(other);
    if (bits && become_bits(set, wn_bits_span(bits), bits->count))
        wn_bits_add_all(set->body, bits);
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
    if (is_plain(set) && !runs_of(other)) {
        wn_range span = span_of_plain(set);
        if (!wn_set_has_any(other, span))
            return;
        if (bitmaps_of(other) || !become_bits(set, span, 0))
            become_bitmaps(set);
    }
    if (bitmaps_of(set) && bitmaps_of(other)) {
        hold_bitmaps(set, wn_bitmaps_remove_all(set->body, bitmaps_of(other)));
    } else if (wn_set_bits(set) && wn_set_bits(other)) {
        hold_bits(set, wn_bits_filter(set->body, wn_set_bits(other), false));
    } else {
        WN_SET_EACH_RANGE (run, other, wn_set_bits(set) ? wn_bits_span(set->body) : WN_EVERY_OFFSET)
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
    if (is_plain(other)) {
        uint64_t end = 0;
        WN_SET_EACH_RANGE (run, other, WN_EVERY_OFFSET) {
            wn_set_remove(set, (wn_range){end, run.from});
            end = run.to;
        }
        wn_set_remove(set, (wn_range){end, WN_NO_OFFSET});
    } else if (wn_set_is_range(set)) {
        keep_only_in_range(set, other);
    } else if (bitmaps_of(set) && bitmaps_of(other)) {
        hold_bitmaps(set, wn_bitmaps_keep_only(set->body, bitmaps_of(other)));
    } else if (wn_set_bits(set) && wn_set_bits(other)) {
        hold_bits(set, wn_bits_filter(set->body, wn_set_bits(other), true));
    } else {
        wn_set both = {0};
        WN_SET_EACH_RANGE (run, bitmaps_of(set) ? other : set, WN_EVERY_OFFSET)
            add_runs(&both, bitmaps_of(set) ? set : other, run);
        wn_set_clear(set);
        *set = both;
    }
}

size_t wn_set_memory(const wn_set *set)
{
    if (wn_set_bits(set))
        return sizeof(wn_bits) + wn_set_bits(set)->capacity * sizeof(uint64_t);
    if (runs_of(set))
        return sizeof(wn_runs);
    return bitmaps_of(set) ? wn_bitmaps_memory(set->body) : 0;
}

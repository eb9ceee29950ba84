#include "base/set_runs.h"

#include <string.h>

/* Puts `parts` in the place of the runs from `first` up to `end`. */
static void replace(wn_runs *runs, size_t first, size_t end, const wn_range *parts, size_t part_count)
{
    memmove(&runs->items[first + part_count], &runs->items[end], (runs->count - end) * sizeof(wn_range));
    for (size_t i = 0; i < part_count; i++)
        runs->items[first + i] = parts[i];
    runs->count = runs->count - (end - first) + part_count;
}

/* The first run that ends at or above `offset`. */
static size_t first_reaching(const wn_runs *runs, uint64_t offset)
{
    size_t index = 0;
    while (index < runs->count && runs->items[index].to < offset)
        index++;
    return index;
}

void wn_runs_add(wn_runs *runs, wn_range range)
{
    size_t first = first_reaching(runs, range.from);
    size_t end = first;
    for (; end < runs->count && runs->items[end].from <= range.to; end++)
        range = (wn_range){WN_MIN(range.from, runs->items[end].from), WN_MAX(range.to, runs->items[end].to)};
    replace(runs, first, end, &range, 1);
}

void wn_runs_remove(wn_runs *runs, wn_range range)
{
    size_t first = first_reaching(runs, range.from + 1);
    size_t end = first;
    while (end < runs->count && runs->items[end].from < range.to)
        end++;
    if (first == end)
        return;
    wn_range kept[2];
    size_t kept_count = 0;
    if (runs->items[first].from < range.from)
        kept[kept_count++] = (wn_range){runs->items[first].from, range.from};
    if (runs->items[end - 1].to > range.to)
        kept[kept_count++] = (wn_range){range.to, runs->items[end - 1].to};
    replace(runs, first, end, kept, kept_count);
}

wn_range wn_runs_next_range(const wn_runs *runs, wn_range window)
{
    size_t index = window.from < window.to ? first_reaching(runs, window.from + 1) : runs->count;
    return index < runs->count ? wn_range_overlap(runs->items[index], window) : (wn_range){0};
}

uint64_t wn_runs_count_within(const wn_runs *runs, wn_range range)
{
    uint64_t count = 0;
    for (size_t i = 0; i < runs->count; i++) {
        wn_range part = wn_range_overlap(runs->items[i], range);
        count += part.to - part.from;
    }
    return count;
}

#include "base/idmap.h"

#include <assert.h>

#include "base/memory.h"

enum { SMALLEST = 8, SHRINKS_ABOVE = 4096 };

static size_t home_of(const wn_idmap *map, uint64_t id)
{
    uint64_t mixed = (id ^ map->seed) * 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93U;
    return (size_t)(mixed >> 32) & (map->capacity - 1);
}

/* The slot that holds `id`, or the free one where it would go. */
static wn_idmap_slot *probe(const wn_idmap *map, uint64_t id)
{
    size_t at = home_of(map, id);
    while (map->slots[at].value && map->slots[at].id != id)
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

static void resize(wn_idmap *map, size_t capacity)
{
    wn_idmap old = *map;
    map->slots = wn_calloc(capacity, sizeof *map->slots);
    map->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *probe(map, old.slots[i].id) = old.slots[i];
    free(old.slots);
}

void *wn_idmap_get(const wn_idmap *map, uint64_t id)
{
    return map->count ? probe(map, id)->value : NULL;
}

void wn_idmap_put(wn_idmap *map, uint64_t id, void *value)
{
    if (map->count >= map->capacity / 2)
        resize(map, WN_MAX(map->capacity * 2, SMALLEST));
    wn_idmap_slot *slot = probe(map, id);
    map->count += !slot->value;
    *slot = (wn_idmap_slot){id, value};
}

void *wn_idmap_remove(wn_idmap *map, uint64_t id)
{
    if (map->count == 0)
        return NULL;
    wn_idmap_slot *slot = probe(map, id);
    void *value = slot->value;
    if (!value)
        return NULL;
    /* Move later items back into the gap, so that no probe ends early. */
    size_t mask = map->capacity - 1;
    size_t gap = (size_t)(slot - map->slots);
    for (size_t at = (gap + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
        if (((at - home_of(map, map->slots[at].id)) & mask) >= ((at - gap) & mask)) {
            map->slots[gap] = map->slots[at];
            gap = at;
        }
    }
    map->slots[gap].value = NULL;
    if (--map->count < map->capacity / 16 && map->capacity > SHRINKS_ABOVE)
        resize(map, map->capacity / 4);
    return value;
}

void wn_idmap_unchain(wn_idmap *map, uint64_t id, void *item, size_t next_at)
{
    void *first = wn_idmap_remove(map, id);
    void **place = &first;
    assert(item);
    while (*place != item) {
        assert(*place);
        place = (void **)((char *)*place + next_at);
    }
    *place = *(void **)((char *)item + next_at);
    if (first)
        wn_idmap_put(map, id, first);
}

void wn_idmap_prefetch(const wn_idmap *map, uint64_t id)
{
    if (map->count > 0)
        wn_prefetch(&map->slots[home_of(map, id)], 2 * sizeof *map->slots);
}

void wn_idmap_free(wn_idmap *map)
{
    free(map->slots);
    *map = (wn_idmap){.seed = map->seed};
}

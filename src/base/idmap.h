/* idmap.h: a map from 64-bit ids to pointers, with no allocation per item. A zeroed map is empty.
 * It cannot be walked, so hash order never shows. */
#ifndef WN_BASE_IDMAP_H
#define WN_BASE_IDMAP_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t id;
    void *value;
} wn_idmap_slot;

typedef struct {
    wn_idmap_slot *slots;
    size_t count, capacity;
    uint64_t seed; /* Set it, while the map is empty, if clients choose the ids. */
} wn_idmap;

void *wn_idmap_get(const wn_idmap *map, uint64_t id);       /* NULL if absent. */
void wn_idmap_put(wn_idmap *map, uint64_t id, void *value); /* `value` is not NULL. */
void *wn_idmap_remove(wn_idmap *map, uint64_t id);          /* Returns what it held, or NULL. */
void wn_idmap_free(wn_idmap *map);                          /* Leaves it empty and usable. */

/* Items whose ids collide may be chained, with the first in the map. Takes one out of its chain, whose links
 * lie `next_at` bytes into each item. */
void wn_idmap_unchain(wn_idmap *map, uint64_t id, void *item, size_t next_at);

/* Starts to fetch the memory that a look-up of `id` will need. */
void wn_idmap_prefetch(const wn_idmap *map, uint64_t id);

#endif

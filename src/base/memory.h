/* memory.h: allocation that cannot fail. Running out of memory aborts: the limits keep that away,
 * and the log makes it safe. Release with free(). */
#ifndef WN_BASE_MEMORY_H
#define WN_BASE_MEMORY_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define WN_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define WN_CONTAINER(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define WN_MIN(a, b) ((a) < (b) ? (a) : (b))
#define WN_MAX(a, b) ((a) > (b) ? (a) : (b))

#define WN_ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

_Noreturn void wn_out_of_memory(void);
WN_ALLOCATES void *wn_malloc(size_t size);
WN_ALLOCATES void *wn_calloc(size_t count, size_t size);
WN_ALLOCATES void *wn_realloc(void *memory, size_t size);
WN_ALLOCATES char *wn_strdup(const char *text);

/* Returns `items`, moved if need be, with room for at least `needed` of them. */
WN_ALLOCATES void *wn_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* The same for an array of pointers that starts out as the one at `first`, which is not on the heap. */
WN_ALLOCATES void *wn_grow_from(void *items, const void *first, uint32_t *capacity, size_t needed);

enum { WN_CACHE_LINE = 64 };

/* Starts to bring memory into the processor's cache, from `before` bytes ahead of it. It never faults,
 * whatever the address. */
static inline void wn_prefetch_around(const void *memory, size_t before, size_t size)
{
    uintptr_t from = (uintptr_t)memory - before;
    // NOLINTBEGIN(performance-no-int-to-ptr): the address need not be that of any object.
#pragma GCC unroll 12
    for (size_t done = 0; done < before + size; done += WN_CACHE_LINE)
        __builtin_prefetch((const void *)(from + done));
    __builtin_prefetch((const void *)(from + before + size - 1));
    // NOLINTEND(performance-no-int-to-ptr)
}

static inline void wn_prefetch(const void *memory, size_t size)
{
    wn_prefetch_around(memory, 0, size);
}

#endif

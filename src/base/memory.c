#include "base/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

_Noreturn void wn_out_of_memory(void)
{
    (void)fputs("winnow: out of memory\n", stderr);
    abort();
}

static void *checked(void *memory)
{
    if (!memory)
        wn_out_of_memory();
    return memory;
}

void *wn_malloc(size_t size)
{
    return checked(malloc(size ? size : 1));
}

void *wn_calloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *wn_realloc(void *memory, size_t size)
{
    return checked(realloc(memory, size ? size : 1));
}

char *wn_strdup(const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(wn_malloc(size), text, size);
}

void *wn_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    if (items && needed <= *capacity)
        return items;
    size_t grown = WN_MAX(needed, *capacity * 2);
    if (grown > SIZE_MAX / item_size)
        wn_out_of_memory();
    *capacity = grown;
    return wn_realloc(items, grown * item_size);
}

void *wn_grow_from(void *items, const void *first, uint32_t *capacity, size_t needed)
{
    if (needed <= *capacity)
        return items;
    *capacity = (uint32_t)(2 * needed);
    void *grown = wn_realloc(items == first ? NULL : items, *capacity * sizeof(void *));
    return items == first ? memcpy(grown, first, sizeof(void *)) : grown;
}

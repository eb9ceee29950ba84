#include "http/ranking.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/text.h"
#include "selector/value.h"

static bool is_before(const wn_rank *a, const wn_rank *b)
{
    int order = a->name.len + b->name.len > 0 ? wn_text_order(a->name, b->name) : 0;
    if (order != 0)
        return order < 0;
    return a->key != b->key ? a->key < b->key : a->id < b->id;
}

void wn_rank_write(const wn_rank *rank, wn_buffer *out)
{
    wn_buffer_printf(out, "%" PRIx64 ".%" PRIx64 ".", rank->key, rank->id);
    for (size_t i = 0; i < rank->name.len; i++) /* A consumer's name may be any bytes. */
        wn_buffer_printf(out, "%02x", rank->name.data[i]);
}

bool wn_ranking_start_after(wn_ranking *ranking, wn_bytes text)
{
    char *at = ranking->after_text = wn_bytes_dup(text);
    ranking->after.key = strtoull(at, &at, 16);
    if (*at != '.')
        return false;
    ranking->after.id = strtoull(at + 1, &at, 16);
    if (*at++ != '.')
        return false;
    uint8_t *name = (uint8_t *)ranking->after_text;
    size_t len = 0;
    for (; strspn(at, "0123456789abcdef") >= 2; at += 2)
        name[len++] = (uint8_t)strtoul((char[]){at[0], at[1], '\0'}, NULL, 16);
    ranking->after.name = (wn_bytes){name, len};
    return *at == '\0';
}

bool wn_ranking_admits(wn_ranking *ranking, const wn_rank *rank)
{
    if (ranking->after_text && !is_before(&ranking->after, rank))
        return false;
    if (ranking->count < ranking->limit)
        return true;
    ranking->has_more = true;
    return is_before(rank, ranking->rows[ranking->count - 1]);
}

void wn_ranking_add_take(wn_ranking *ranking, wn_rank *row)
{
    if (!ranking->rows)
        ranking->rows = wn_calloc(ranking->limit, sizeof(wn_rank *));
    if (ranking->count == ranking->limit)
        free(ranking->rows[--ranking->count]);
    size_t low = 0;
    for (size_t high = ranking->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (is_before(row, ranking->rows[middle]))
            high = middle;
        else
            low = middle + 1;
    }
    memmove(&ranking->rows[low + 1], &ranking->rows[low], (ranking->count++ - low) * sizeof(wn_rank *));
    ranking->rows[low] = row;
}

void wn_ranking_free(wn_ranking *ranking)
{
    while (ranking->count > 0)
        free(ranking->rows[--ranking->count]);
    free(ranking->rows);
    free(ranking->after_text);
}

#include "broker/fates.h"

enum { SPAN = 1 << 20 };

typedef struct wn_fates {
    wn_set met[WN_FATE_UNNOTED];
    uint64_t forgotten_below, selector_changed_at;
} wn_fates;

static wn_fates *fates_of(wn_subscription *subscription)
{
    if (!subscription->fates)
        subscription->fates = wn_calloc(1, sizeof(wn_fates));
    return subscription->fates;
}

void wn_fates_note(wn_subscription *subscription, wn_fate fate, const wn_set *offsets)
{
    if (!subscription->topic->stream || wn_set_is_empty(offsets))
        return;
    wn_fates *fates = fates_of(subscription);
    uint64_t last = WN_MIN(wn_set_previous(offsets, WN_NO_OFFSET), subscription->topic->next_offset);
    if (last > fates->forgotten_below + 2 * (uint64_t)SPAN) {
        fates->forgotten_below = last - SPAN;
        for (size_t i = 0; i < WN_COUNT(fates->met); i++)
            wn_set_remove(&fates->met[i], (wn_range){0, fates->forgotten_below});
    }
    WN_SET_EACH_RANGE (run, offsets, ((wn_range){fates->forgotten_below, WN_NO_OFFSET}))
        wn_set_add_within(&fates->met[fate], &subscription->pending, run);
}

void wn_fates_note_one(wn_subscription *subscription, wn_fate fate, uint64_t offset)
{
    wn_fates_note(subscription, fate, &(wn_set){.range = wn_range_of(offset)});
}

void wn_fates_note_new_selector(wn_subscription *subscription)
{
    if (subscription->topic->stream && subscription->topic->next_offset > subscription->start_entry)
        fates_of(subscription)->selector_changed_at = subscription->topic->next_offset;
}

void wn_fates_forget(wn_subscription *subscription)
{
    for (size_t i = 0; subscription->fates && i < WN_FATE_UNNOTED; i++)
        wn_set_clear(&subscription->fates->met[i]);
    free(subscription->fates);
    subscription->fates = NULL;
}

wn_fate wn_fate_of(const wn_subscription *subscription, uint64_t offset)
{
    for (size_t i = 0; subscription->fates && i < WN_FATE_UNNOTED; i++)
        if (wn_set_has(&subscription->fates->met[i], offset))
            return (wn_fate)i;
    return WN_FATE_UNNOTED;
}

bool wn_fates_cover(const wn_subscription *subscription, uint64_t offset)
{
    return offset >= subscription->topic->recovered_end &&
           (!subscription->fates || offset >= subscription->fates->forgotten_below);
}

bool wn_fates_had_other_selector(const wn_subscription *subscription, uint64_t offset)
{
    return offset < subscription->trusted_from ||
           (subscription->fates && offset < subscription->fates->selector_changed_at);
}

size_t wn_fates_memory(const wn_subscription *subscription)
{
    size_t bytes = subscription->fates ? sizeof(wn_fates) : 0;
    for (size_t i = 0; subscription->fates && i < WN_FATE_UNNOTED; i++)
        bytes += wn_set_memory(&subscription->fates->met[i]);
    return bytes;
}

#include "events.h"

#include <inttypes.h>

#include "base/memory.h"
#include "kit.h"

wn_events wn_events_of(uint64_t messages)
{
    return (wn_events){.messages = WN_MAX(messages / WN_MATCHES, 2) * WN_MATCHES};
}

wn_event wn_events_at(const wn_events *events, uint64_t sequence)
{
    static const char *const regions[] = {"APJ", "AMER", "EMEA", "LATAM", "ANZ", "MEA"};
    static const char *const kinds[] = {"order.refunded", "order.paid", "order.shipped", "order.cancelled"};
    uint64_t tenth = events->messages / WN_MATCHES;
    uint64_t from_end = tenth - 1 - sequence % tenth;
    uint64_t region = from_end < 2 ? 0 : wn_kit_random(4 * sequence, 6);
    uint64_t cents = from_end < 2 ? 15000 : wn_kit_random(4 * sequence + 1, 20000);
    uint64_t kind = wn_kit_random(4 * sequence + 2, 4);
    kind += kind == 0 && region == 0 && cents >= 9999;
    return (wn_event){.region = regions[region],
                      .kind = from_end == 0 ? "order.created" : kinds[from_end == 1 ? 0 : kind],
                      .cents = cents,
                      .is_premium = wn_kit_random(4 * sequence + 3, 10) == 0};
}

void wn_events_check(wn_events *events, uint64_t sequence)
{
    if (sequence != ++events->received * (events->messages / WN_MATCHES) - 1 - events->from_end)
        wn_kit_fail("message %" PRIu64 " is not the next match", sequence);
}

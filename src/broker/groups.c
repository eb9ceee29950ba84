#include "broker/groups.h"

#include "broker/routing.h"
#include "broker/work.h"

enum { IDLE_GROUPS_KEPT = 100000 };

/* One consumer's hold on a group. */
typedef struct claim {
    struct claim *next; /* On the same group, and younger. */
    wn_link of_owner, by_use;
    wn_subscriber *owner;
    uint64_t hash, last_offset;
} claim;

struct wn_groups {
    wn_idmap by_hash;
    wn_link by_use; /* Least recently used first. */
    size_t count;
};

static void drop_claim(wn_groups *groups, claim *dropped)
{
    wn_idmap_unchain(&groups->by_hash, dropped->hash, dropped, offsetof(claim, next));
    wn_link_remove(&dropped->of_owner);
    wn_link_remove(&dropped->by_use);
    groups->count--;
    free(dropped);
}

/* Looks at two, so that it outpaces the one that is added. */
static void forget_idle(wn_groups *groups)
{
    for (int i = 0; i < 2 && groups->count >= IDLE_GROUPS_KEPT; i++) {
        claim *oldest = WN_CONTAINER(wn_list_pop(&groups->by_use), claim, by_use);
        const wn_subscriber *owner = oldest->owner;
        if (wn_set_has(&owner->subscription->pending, oldest->last_offset))
            wn_list_append(&groups->by_use, &oldest->by_use);
        else
            drop_claim(groups, oldest);
    }
}

static claim *add_claim(wn_groups *groups, uint64_t hash, wn_subscriber *owner)
{
    forget_idle(groups);
    claim *added = wn_calloc(1, sizeof *added);
    added->hash = hash;
    added->owner = owner;
    wn_list_append(&wn_extras_of(owner)->groups, &added->of_owner);
    groups->count++;
    claim *last = wn_idmap_get(&groups->by_hash, hash);
    while (last && last->next)
        last = last->next;
    if (last)
        last->next = added;
    else
        wn_idmap_put(&groups->by_hash, hash, added);
    return added;
}

static bool would_take(wn_routing *routing, const wn_subscriber *owner, wn_cursor *entry, uint64_t offset)
{
    if (wn_set_has(&owner->lane->ready, offset))
        return true;
    if (offset < wn_lane_horizon(owner->lane) || wn_passes_over(owner, offset) ||
        !wn_subscriber_selects(owner, entry, offset))
        return false;
    routing->lanes_overlap = true; /* Its lane has yet to come across it. */
    return true;
}

wn_subscriber *wn_groups_choose(wn_routing *routing, wn_cursor *entry, uint64_t offset,
                                const wn_traits *traits, wn_candidates candidates, bool *was_bound)
{
    wn_routing_extras *extras = wn_routing_extras_of(routing);
    if (!extras->groups) {
        extras->groups = wn_calloc(1, sizeof(wn_groups));
        wn_list_init(&extras->groups->by_use);
    }
    wn_groups *groups = extras->groups;
    uint64_t hash = wn_hash(traits->group, entry->topic->shard->seed);
    claim *held = wn_idmap_get(&groups->by_hash, hash);
    while (held && !would_take(routing, held->owner, entry, offset))
        held = held->next;
    *was_bound = held != NULL;
    wn_subscriber *chosen =
        held ? held->owner : wn_dispatcher_choose(routing->subscription, entry, offset, candidates);
    if (traits->closes_group) {
        while ((held = wn_idmap_get(&groups->by_hash, hash)))
            drop_claim(groups, held);
    } else if (chosen) {
        held = held ? held : add_claim(groups, hash, chosen);
        held->last_offset = offset;
        wn_list_append(&groups->by_use, &held->by_use);
    }
    return chosen;
}

void wn_groups_retract(wn_groups *groups, const wn_subscriber *chosen, uint64_t offset)
{
    if (wn_list_is_empty(&groups->by_use))
        return;
    claim *latest = WN_CONTAINER(groups->by_use.previous, claim, by_use);
    if (latest->owner == chosen && latest->last_offset == offset)
        drop_claim(groups, latest);
}

void wn_groups_leave(wn_groups *groups, wn_subscriber *subscriber)
{
    wn_subscriber_extras *extras = wn_extras_if_any(subscriber);
    for (wn_link *link; extras && (link = wn_list_pop(&extras->groups));)
        drop_claim(groups, WN_CONTAINER(link, claim, of_owner));
}

void wn_groups_free(wn_groups *groups)
{
    if (groups)
        wn_idmap_free(&groups->by_hash);
    free(groups);
}

size_t wn_groups_memory(const wn_groups *groups)
{
    return groups ? groups->count * sizeof(claim) + groups->by_hash.capacity * sizeof(wn_idmap_slot) : 0;
}

#include "broker/keys.h"

#include "broker/catalog.h"
#include "broker/flight.h"
#include "broker/routing.h"
#include "broker/screening.h"

/* This many messages may always queue. More may only while the broker is under limits.state. */
enum { QUEUED_IN_ANY_CASE = 10000 };

enum { CONSUMERS_PER_UNIT_OF_WORK = 64 };

/* A key that is held, or has messages queued, or both. */
typedef struct {
    uint64_t hash;
    wn_subscriber *holder;
    uint64_t in_flight;
    uint64_t chosen_in; /* The era in which the dispatcher last chose its holder. */
    wn_link waiting;    /* Listed while the queue is not empty. */
    uint64_t *queue;    /* In order, from `head` up to `end`. */
    size_t head, end, capacity;
} key;

/* The head of each queue is in `fresh`, or in the `waiting` set of the consumer whose credit it needs, or
 * else waits for the key's holder to let go. */
struct wn_keys {
    wn_routing *routing;
    wn_set fresh; /* Wanted messages to look at, lowest first. */
    wn_idmap by_hash, by_offset_in_flight;
    wn_link waiting;
    size_t queued;
    uint64_t frontier; /* No message from here on has been looked at. */
    bool must_start_over, must_prune, lacks_room;
    uint64_t era; /* Rises whenever the dispatcher might choose differently. */
};

wn_keys *wn_keys_new(wn_routing *routing)
{
    wn_keys *keys = wn_calloc(1, sizeof *keys);
    keys->routing = routing;
    wn_list_init(&keys->waiting);
    return keys;
}

static void free_if_unused(wn_keys *keys, key *unused)
{
    if (unused->holder || wn_link_is_listed(&unused->waiting))
        return;
    wn_idmap_remove(&keys->by_hash, unused->hash);
    free(unused);
}

static void empty_queue(wn_keys *keys, key *emptied)
{
    keys->queued -= emptied->end - emptied->head;
    free(emptied->queue);
    emptied->queue = NULL;
    emptied->head = emptied->end = emptied->capacity = 0;
    wn_link_remove(&emptied->waiting);
}

static void empty_all_queues(wn_keys *keys)
{
    for (wn_link *link; (link = wn_list_pop(&keys->waiting));) {
        key *each = WN_CONTAINER(link, key, waiting);
        empty_queue(keys, each);
        free_if_unused(keys, each);
    }
    wn_set_clear(&keys->fresh);
}

void wn_keys_free(wn_keys *keys)
{
    if (!keys)
        return;
    empty_all_queues(keys);
    wn_idmap_free(&keys->by_hash);
    wn_idmap_free(&keys->by_offset_in_flight);
    free(keys);
}

void wn_keys_reconsider(wn_keys *keys)
{
    if (keys)
        keys->must_start_over = true;
}

static void start_over(wn_keys *keys)
{
    keys->era++;
    keys->frontier = 0;
    empty_all_queues(keys);
    for (wn_link *link; (link = wn_list_pop(&keys->routing->owed));)
        wn_set_clear(&WN_CONTAINER(link, wn_subscriber, owed)->waiting);
    wn_set_add_all(&keys->fresh, &keys->routing->wanted);
}

void wn_keys_forget(wn_keys *keys, const wn_set *offsets)
{
    if (!keys)
        return;
    wn_set_remove_all(&keys->fresh, offsets);
    keys->must_prune = true;
}

bool wn_keys_lack_room(const wn_keys *keys)
{
    return keys && keys->lacks_room;
}

void wn_keys_offer(wn_keys *keys, wn_range offsets)
{
    wn_set_add(&keys->fresh, offsets);
}

void wn_keys_release(wn_keys *keys, wn_range offsets)
{
    for (uint64_t offset = offsets.from; offset < offsets.to; offset++) {
        key *held = wn_idmap_remove(&keys->by_offset_in_flight, offset);
        if (!held || --held->in_flight > 0)
            continue;
        wn_extras_of(held->holder)->keys_held--;
        held->holder = NULL;
        if (held->queue) {
            wn_set_add(&keys->fresh, wn_range_of(held->queue[held->head]));
            wn_schedule(keys->routing->subscription);
        }
        free_if_unused(keys, held);
    }
}

/* Does nothing if it is there already. It nearly always goes last. */
static void enqueue(wn_keys *keys, key *into, uint64_t offset)
{
    size_t at = into->end;
    if (into->queue && offset <= into->queue[into->end - 1]) {
        for (at = into->head; into->queue[at] < offset;)
            at++;
        if (into->queue[at] == offset)
            return;
    }
    into->queue = wn_grow(into->queue, &into->capacity, into->end + 1, sizeof offset);
    memmove(&into->queue[at + 1], &into->queue[at], (into->end++ - at) * sizeof offset);
    into->queue[at] = offset;
    keys->queued++;
    if (!wn_link_is_listed(&into->waiting))
        wn_list_append(&keys->waiting, &into->waiting);
}

static void await_credit(wn_keys *keys, wn_subscriber *taker, uint64_t offset)
{
    wn_set_add(&taker->waiting, wn_range_of(offset));
    if (!wn_link_is_listed(&taker->owed))
        wn_list_append(&keys->routing->owed, &taker->owed);
}

/* Drops the head of the queue, if there is one, and has the next that is still wanted looked at. */
static void advance(wn_keys *keys, key *moved)
{
    if (!moved->queue)
        return;
    do {
        keys->queued--;
        moved->head++;
    } while (moved->head < moved->end && !wn_set_has(&keys->routing->wanted, moved->queue[moved->head]));
    if (moved->head == moved->end) {
        empty_queue(keys, moved);
        return;
    }
    if (moved->head > moved->end / 2) {
        moved->end -= moved->head;
        memmove(moved->queue, &moved->queue[moved->head], moved->end * sizeof *moved->queue);
        moved->head = 0;
    }
    if (moved->holder)
        await_credit(keys, moved->holder, moved->queue[moved->head]);
    else
        wn_set_add(&keys->fresh, wn_range_of(moved->queue[moved->head]));
}

/* Moves on each queue whose head has expired or been acknowledged. */
static void prune(wn_keys *keys)
{
    const wn_set *wanted = &keys->routing->wanted;
    WN_LIST_EACH (link, &keys->routing->owed)
        wn_set_keep_only(&WN_CONTAINER(link, wn_subscriber, owed)->waiting, wanted);
    WN_LIST_EACH (link, &keys->waiting) {
        key *each = WN_CONTAINER(link, key, waiting);
        if (!wn_set_has(wanted, each->queue[each->head])) {
            advance(keys, each);
            free_if_unused(keys, each);
        }
    }
}

static inline uint64_t hash_of_key(wn_cursor *entry, uint64_t offset)
{
    return wn_hash(wn_message_ordering_key(wn_cursor_view(entry, offset, 0)), entry->topic->shard->seed);
}

wn_key_standing wn_keys_standing(const wn_keys *keys, wn_cursor *entry, uint64_t offset)
{
    const key *its = wn_idmap_get(&keys->by_hash, hash_of_key(entry, offset));
    bool has_queue = its && its->queue;
    uint64_t first = has_queue ? WN_MIN(its->queue[its->head], offset) : offset;
    return (wn_key_standing){.holder = its ? its->holder : NULL,
                             .first = first,
                             .has_queue = has_queue,
                             .is_decided = !keys->must_start_over && !wn_set_has(&keys->fresh, first) &&
                                           wn_set_has(&keys->routing->wanted, first)};
}

static key *ensure_key(wn_keys *keys, wn_cursor *entry, uint64_t offset)
{
    uint64_t hash = hash_of_key(entry, offset);
    key *found = wn_idmap_get(&keys->by_hash, hash);
    if (!found) {
        found = wn_calloc(1, sizeof *found);
        found->hash = hash;
        wn_idmap_put(&keys->by_hash, hash, found);
    }
    return found;
}

static bool send(wn_keys *keys, key *sent, wn_subscriber *taker, wn_cursor *entry, uint64_t offset)
{
    const wn_set *source = &taker->lane->ready;
    if (taker->view.credit == 0 ||
        !(wn_goes_together(taker, entry, source) ? wn_send_together(taker, entry, source)
                                                 : wn_send_single(taker, entry, offset)))
        return false;
    if (entry->topic->stream) {
        wn_extras_of(taker)->keys_held += sent->in_flight++ == 0;
        sent->holder = taker;
        wn_idmap_put(&keys->by_offset_in_flight, offset, sent);
    }
    return true;
}

static wn_candidates without_leavers(wn_routing *routing, wn_candidates all, uint64_t offset)
{
    const wn_consumer **kept = wn_routing_room_for(routing, all.count); /* It may be where they are. */
    size_t count = 0;
    for (size_t i = 0; i < all.count; i++)
        if (!wn_passes_over(wn_subscriber_of(all.consumers[i]), offset))
            kept[count++] = all.consumers[i];
    return (wn_candidates){kept, count};
}

/* The default is asked about a held key after the consumers have changed, so that a newcomer gets its share.
 * But part of a chunked message is never acknowledged, so its key could not drain. */
static wn_subscriber *choose(wn_keys *keys, const key *its, wn_cursor *entry, uint64_t offset)
{
    wn_routing *routing = keys->routing;
    wn_subscription *subscription = routing->subscription;
    if (its->holder &&
        (its->chosen_in == keys->era || subscription->plugin_chooses || wn_is_half_sent(its->holder, entry)))
        return its->holder;
    wn_candidates candidates = wn_routing_candidates(routing, entry, offset, false);
    if (subscription->plugin_filters || wn_set_has(&routing->extras->unreadable, offset))
        candidates = without_leavers(routing, candidates, offset);
    return wn_dispatcher_choose(subscription, entry, offset, candidates);
}

/* False if the one that was chosen has just left it, so that another is to be tried. */
static bool try_to_give(wn_keys *keys, key *its, wn_cursor *entry, uint64_t offset)
{
    wn_routing *routing = keys->routing;
    wn_subscriber *taker = choose(keys, its, entry, offset);
    /* A key that belongs elsewhere drains first. Feeding its holder would keep a busy key there for ever. */
    if (taker && its->holder &&
        (taker != its->holder || !wn_set_has(&taker->lane->ready, offset) || wn_passes_over(taker, offset))) {
        enqueue(keys, its, offset);
        return true;
    }
    /* What a plugin gives to nobody holds back the rest of its key. */
    if (!taker && routing->subscription->overlay) {
        wn_set_add(&wn_routing_extras_of(routing)->left,
                   entry->topic->stream ? wn_range_of(offset) : (wn_range){0});
        enqueue(keys, its, offset);
        return true;
    }
    if (taker)
        its->chosen_in = keys->era;
    wn_verdict verdict = WN_ACCEPT;
    if (taker && routing->subscription->plugin_filters && taker->view.credit > 0)
        verdict = wn_screen_one(taker, entry, offset);
    if (verdict == WN_LEAVE)
        return false;
    /* What the default gives to nobody is passed over until the consumers change. */
    if (!taker || verdict == WN_REJECT || send(keys, its, taker, entry, offset)) {
        advance(keys, its);
        free_if_unused(keys, its);
    } else {
        enqueue(keys, its, offset);
        await_credit(keys, taker, offset);
    }
    return true;
}

static void consider(wn_keys *keys, wn_cursor *entry, uint64_t offset)
{
    key *its = ensure_key(keys, entry, offset);
    if (its->queue) {
        enqueue(keys, its, offset);
        if (its->queue[its->head] != offset)
            return;
    }
    while (!try_to_give(keys, its, entry, offset)) {
    }
}

/* The set with the lowest message that is worth a look. */
static wn_set *next_source(wn_keys *keys, uint64_t *offset)
{
    wn_topic *topic = keys->routing->subscription->topic;
    wn_error ignored;
    wn_set *source = &keys->fresh;
    *offset = wn_set_next(source, 0);
    keys->lacks_room = keys->queued > QUEUED_IN_ANY_CASE && *offset >= keys->frontier &&
                       *offset != WN_NO_OFFSET && wn_check_state_room(topic->shard, 0, &ignored) != WN_OK;
    if (keys->lacks_room) {
        *offset = WN_NO_OFFSET;
        wn_mark_untidy(topic);
    }
    WN_LIST_EACH (link, &keys->routing->owed) {
        wn_subscriber *subscriber = WN_CONTAINER(link, wn_subscriber, owed);
        uint64_t waiting = wn_set_next(&subscriber->waiting, 0);
        if (waiting == WN_NO_OFFSET) {
            wn_link_remove(link);
        } else if (waiting < *offset && subscriber->view.credit > 0) {
            *offset = waiting;
            source = &subscriber->waiting;
        }
    }
    return source;
}

void wn_keys_deliver(wn_keys *keys)
{
    wn_routing *routing = keys->routing;
    wn_subscription *subscription = routing->subscription;
    wn_shard *shard = subscription->topic->shard;
    if (keys->must_start_over)
        start_over(keys);
    else if (keys->must_prune)
        prune(keys);
    keys->must_start_over = keys->must_prune = false;
    uint64_t horizon = wn_routing_horizon(routing);
    wn_cursor entry = {0};
    while (routing->hungry > 0 && shard->budget > 0) {
        uint64_t offset;
        wn_set *source = next_source(keys, &offset);
        if (offset >= horizon)
            return;
        shard->budget -= 1 + (int64_t)(routing->subscriber_count / CONSUMERS_PER_UNIT_OF_WORK);
        bool is_wanted = wn_set_has(&routing->wanted, offset);
        if (is_wanted && (offset < entry.offsets.from || offset >= entry.offsets.to) &&
            !wn_cursor_load(&entry, subscription->topic, offset, &subscription->reading))
            return;
        /* What cannot be read counts as one message, with the key that is outside it. */
        bool is_single = !is_wanted || wn_cursor_open(&entry);
        wn_set_remove(source, is_single ? wn_range_of(offset) : entry.offsets);
        keys->frontier = WN_MAX(keys->frontier, offset + 1);
        if (is_wanted)
            consider(keys, &entry, offset);
    }
}

uint64_t wn_keys_waiting(const wn_keys *keys, const wn_subscriber *holder)
{
    uint64_t count = 0;
    if (keys) {
        WN_LIST_EACH (link, &keys->waiting)
            count += !holder || WN_CONTAINER(link, key, waiting)->holder == holder;
    }
    return count;
}

uint64_t wn_keys_stalled(const wn_keys *keys)
{
    uint64_t count = 0;
    if (keys && !wn_set_is_empty(&keys->routing->extras->left)) {
        WN_LIST_EACH (link, &keys->waiting) {
            const key *each = WN_CONTAINER(link, key, waiting);
            count += wn_set_has(&keys->routing->extras->left, each->queue[each->head]);
        }
    }
    return count;
}

size_t wn_keys_memory(const wn_keys *keys)
{
    if (!keys)
        return 0;
    return keys->by_hash.count * sizeof(key) + keys->queued * 2 * sizeof(uint64_t) +
           wn_set_memory(&keys->fresh) +
           (keys->by_hash.capacity + keys->by_offset_in_flight.capacity) * sizeof(wn_idmap_slot);
}

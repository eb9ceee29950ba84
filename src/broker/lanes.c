/* lanes.c: keeps a subscription's lanes in step with its consumers and its backlog. */
#include "broker/absences.h"
#include "broker/flight.h"
#include "broker/groups.h"
#include "broker/keys.h"
#include "broker/routing.h"
#include "broker/scan.h"

/* With more lanes than this, asking the index which ones hold a message beats asking each. */
enum { FEW_LANES = 8 };

wn_routing *wn_routing_new(wn_subscription *subscription)
{
    wn_routing *routing = wn_calloc(1, sizeof *routing);
    routing->subscription = subscription;
    routing->extras = &wn_no_routing_extras;
    routing->plain = &routing->first_plain;
    routing->plain_capacity = 1;
    wn_list_init(&routing->lanes);
    wn_list_init(&routing->busy);
    wn_list_init(&routing->scanning);
    wn_list_init(&routing->subscribers);
    wn_list_init(&routing->owed);
    if (subscription->type == WN_KEY_SHARED)
        routing->keys = wn_keys_new(routing);
    wn_routing_restart(routing);
    return routing;
}

static void clear_places(wn_routing *routing)
{
    wn_set_clear(&routing->subscription->unrouted);
    wn_set_clear(&routing->wanted);
    wn_set_clear(&routing->parked);
    wn_scan_free(&routing->scan);
    wn_routing_extras *extras = wn_routing_extras_if_any(routing);
    if (extras) {
        wn_set_clear(&extras->withheld);
        wn_set_clear(&extras->unreadable);
        wn_link_remove(&extras->withholding);
    }
}

void wn_routing_free(wn_routing *routing)
{
    clear_places(routing);
    wn_keys_free(routing->keys);
    wn_routing_free_extras(routing);
    if (routing->plain != &routing->first_plain)
        free(routing->plain);
    free(routing);
}

void wn_routing_restart(wn_routing *routing)
{
    if (!wn_set_is_empty(&routing->extras->bound))
        wn_set_clear(&wn_routing_extras_of(routing)->bound);
    wn_routing_choose_again(routing);
}

void wn_routing_choose_again(wn_routing *routing)
{
    wn_subscription *subscription = routing->subscription;
    if (routing->active) {
        wn_subscriber_extras *extras = wn_extras_of(routing->active);
        extras->late_until = routing->active->sent_below;
        wn_set_add_within(&extras->late, &routing->parked, (wn_range){0, extras->late_until});
    }
    clear_places(routing);
    wn_set_add_all(&subscription->unrouted, &subscription->pending);
    wn_set_remove_all(&subscription->unrouted, &subscription->acked);
    wn_set_remove_all(&subscription->unrouted, &subscription->held_back);
    WN_LIST_EACH (link, &routing->lanes) {
        wn_lane *lane = wn_lane_of(link);
        wn_set_clear(&lane->ready);
        wn_ranks_free(&lane->ranks);
        lane->scan = (wn_range){0};
        lane->place = (wn_scan_place){0};
        wn_link_remove(&lane->scanning);
    }
    WN_LIST_EACH (link, &routing->subscribers) {
        wn_subscriber *subscriber = WN_CONTAINER(link, wn_subscriber, link);
        wn_set_remove_all(&subscription->unrouted, &subscriber->unacked);
        wn_set_keep_only(&subscriber->waiting, &routing->extras->bound);
        wn_set_remove_all(&subscription->unrouted, &subscriber->waiting);
        wn_subscriber_forget_searches(subscriber);
    }
    wn_keys_reconsider(routing->keys);
    routing->resume_turn = subscription->topic->shard->turn;
    routing->is_fresh = true;
    wn_schedule(subscription);
}

void wn_routing_forget(wn_routing *routing, const wn_set *offsets)
{
    WN_LIST_EACH (link, &routing->subscribers) {
        wn_subscriber *subscriber = WN_CONTAINER(link, wn_subscriber, link);
        wn_land_among(subscriber, offsets);
        wn_set_remove_all(&subscriber->waiting, offsets);
    }
    wn_set_remove_all(&routing->subscription->unrouted, offsets);
    if (!wn_set_is_empty(&routing->extras->withheld))
        wn_set_remove_all(&wn_routing_extras_of(routing)->withheld, offsets);
    wn_set_remove_all(&routing->parked, offsets);
    uint64_t wanted = wn_set_count(&routing->wanted);
    wn_set_remove_all(&routing->wanted, offsets);
    if (wn_set_count(&routing->wanted) != wanted) {
        WN_LIST_EACH (link, &routing->lanes)
            wn_set_remove_all(&wn_lane_of(link)->ready, offsets);
        wn_keys_forget(routing->keys, offsets);
    }
    wn_schedule(routing->subscription);
}

/* A lane without a selector takes, unread, all that is known to pass the subscription's selectors. */
static void fill_plain_lane(wn_routing *routing, wn_lane *lane)
{
    const wn_subscription *subscription = routing->subscription;
    wn_range trusted = {subscription->trusted_from, WN_NO_OFFSET};
    /* What cannot be read is parked without having passed. */
    if (subscription->selectors[WN_BROUGHT] && !wn_set_is_empty(&routing->extras->unreadable))
        trusted.from = subscription->topic->next_offset;
    routing->lanes_overlap |= !wn_set_is_empty(&routing->wanted);
    wn_set_add_within(&routing->wanted, &routing->parked, trusted);
    wn_set_remove(&routing->parked, trusted);
    wn_set_add_all(&lane->ready, &routing->wanted);
    lane->scan.to = wn_set_is_empty(&routing->parked) ? 0 : trusted.from;
}

static wn_lane *add_lane(wn_routing *routing, wn_selector *selector)
{
    wn_topic *topic = routing->subscription->topic;
    wn_lane *lane = wn_calloc(1, sizeof *lane);
    lane->selector = wn_selector_ref(selector);
    lane->consumers = &lane->first_consumer;
    lane->consumer_capacity = 1;
    wn_list_append(&routing->lanes, &lane->link);
    routing->lane_count++;
    wn_absences_add(topic, selector);
    if (selector) {
        if (!routing->index)
            routing->index = wn_index_new(topic->shard->seed, wn_message_name_at);
        lane->member = wn_index_add(routing->index, selector, lane);
    } else {
        routing->plain = wn_grow_from(routing->plain, &routing->first_plain, &routing->plain_capacity,
                                      routing->plain_count + 1);
        routing->plain[routing->plain_count++] = lane;
    }
    return lane;
}

static bool is_shared(const void *lane)
{
    return !((const wn_lane *)lane)->is_private;
}

static wn_lane *find_shared_lane(const wn_routing *routing, const wn_selector *selector)
{
    if (selector)
        return routing->index ? wn_index_find(routing->index, selector, is_shared) : NULL;
    for (size_t i = 0; i < routing->plain_count; i++)
        if (is_shared(routing->plain[i]))
            return routing->plain[i];
    return NULL;
}

static wn_lane *add_shared_lane(wn_routing *routing, wn_selector *selector)
{
    wn_lane *lane = add_lane(routing, selector);
    if (!selector)
        fill_plain_lane(routing, lane);
    else if (!wn_set_is_empty(&routing->wanted) || !wn_set_is_empty(&routing->parked))
        lane->scan.to = routing->subscription->topic->visible_end;
    if (lane->scan.to > 0)
        wn_list_append(&routing->scanning, &lane->scanning);
    return lane;
}

static void enter_lane(wn_lane *lane, wn_subscriber *subscriber)
{
    lane->consumers = wn_grow_from(lane->consumers, &lane->first_consumer, &lane->consumer_capacity,
                                   lane->consumer_count + 1);
    lane->consumers[lane->consumer_count++] = &subscriber->view;
    lane->hungry += subscriber->view.credit > 0;
    subscriber->lane = lane;
}

static void leave_lane(const wn_subscriber *subscriber)
{
    wn_lane *lane = subscriber->lane;
    size_t index = 0;
    while (lane->consumers[index] != &subscriber->view)
        index++;
    lane->consumers[index] = lane->consumers[--lane->consumer_count];
    lane->hungry -= subscriber->view.credit > 0;
}

/* Whoever comes later with the same selector will not find it, and so sees what it has passed over. */
static void make_lane_private(wn_routing *routing, wn_subscriber *subscriber)
{
    wn_lane *shared = subscriber->lane;
    wn_lane *lane = shared;
    if (shared->consumer_count > 1) {
        lane = add_lane(routing, shared->selector);
        wn_set_add_all(&lane->ready, &shared->ready);
        lane->scan = shared->scan;
        lane->place = shared->place;
        if (wn_link_is_listed(&shared->scanning))
            wn_list_append(&routing->scanning, &lane->scanning);
        leave_lane(subscriber);
        enter_lane(lane, subscriber);
        wn_lane_wake(routing, lane);
        routing->lanes_overlap = true;
    }
    lane->is_private = true;
}

static void remove_lane(wn_routing *routing, wn_lane *lane)
{
    wn_link_remove(&lane->link);
    routing->lane_count--;
    /* Park what it alone wanted. A lane that is still scanning will find its share of that there. */
    for (const wn_link *other = routing->lanes.next;
         other != &routing->lanes && !wn_set_is_empty(&lane->ready); other = other->next)
        wn_set_remove_all(&lane->ready, &wn_lane_of(other)->ready);
    wn_set_remove_all(&routing->wanted, &lane->ready);
    wn_set_add_all(&routing->parked, &lane->ready);
    wn_set_clear(&lane->ready);

    wn_ranks_free(&lane->ranks);
    if (lane->member) {
        routing->subscription->type_misses += wn_index_type_misses(lane->member);
        wn_index_remove(routing->index, lane->member);
    } else {
        size_t index = 0;
        while (routing->plain[index] != lane)
            index++;
        routing->plain[index] = routing->plain[--routing->plain_count];
    }
    if (routing->lane_count == routing->plain_count) {
        wn_index_free(routing->index);
        routing->index = NULL;
    }
    wn_link_remove(&lane->busy);
    if (routing->scanning.next == &lane->scanning)
        wn_scan_free(&routing->scan);
    wn_link_remove(&lane->scanning);
    wn_absences_remove(routing->subscription->topic, lane->selector);
    wn_selector_free(lane->selector);
    if (lane->consumers != &lane->first_consumer)
        free(lane->consumers);
    free(lane);
}

void wn_routing_join(wn_routing *routing, wn_subscriber *subscriber, wn_selector *selector)
{
    wn_lane *lane = find_shared_lane(routing, selector);
    enter_lane(lane ? lane : add_shared_lane(routing, selector), subscriber);
    routing->has_had_jms |= subscriber->encoding == WN_AMQP || routing->subscription->standing;
    wn_list_append(&routing->subscribers, &subscriber->link);
    routing->subscriber_count++;
    routing->have_consumers_changed = true;
    wn_keys_reconsider(routing->keys);
    wn_schedule(routing->subscription);
}

/* On Shared, what was set aside for a consumer has left the lanes, so it must be matched again. */
static void release_set_aside(wn_routing *routing, wn_subscriber *subscriber)
{
    for (size_t i = 0; i < subscriber->extras->chunked_count; i++)
        wn_idmap_remove(&wn_routing_extras_of(routing)->chunk_takers, subscriber->extras->chunked_ids[i]);
    wn_groups_leave(routing->extras->groups, subscriber);
    if (!routing->keys)
        wn_set_add_all(&routing->subscription->unrouted, &subscriber->waiting);
}

void wn_routing_leave(wn_routing *routing, wn_subscriber *subscriber)
{
    wn_idmap_remove(&routing->subscription->topic->shard->resting, subscriber->view.id);
    subscriber->pauses |= WN_PAUSED_FOR_ROOM;
    wn_update_credit(subscriber);
    wn_take_back_all(subscriber);
    release_set_aside(routing, subscriber);
    wn_link_remove(&subscriber->link);
    wn_link_remove(&subscriber->owed);
    routing->subscriber_count--;
    routing->have_consumers_changed = true;

    leave_lane(subscriber);
    if (subscriber->lane->consumer_count == 0)
        remove_lane(routing, subscriber->lane);
    wn_keys_reconsider(routing->keys);
    wn_schedule(routing->subscription);
}

/* The lanes that may hold a message. */
typedef struct {
    wn_lane *few[FEW_LANES];
    wn_lane *const *first; /* Those few, or else the plain lanes. */
    size_t first_count;
    void *const *matched;
    size_t count;
} lane_list;

static void list_lanes(const wn_routing *routing, wn_cursor *entry, uint64_t offset, lane_list *list)
{
    list->first_count = list->count = 0;
    list->matched = NULL;
    if (routing->lane_count <= FEW_LANES) {
        list->first = list->few;
        WN_LIST_EACH (link, &routing->lanes)
            list->few[list->first_count++] = wn_lane_of(link);
    } else {
        list->first = routing->plain;
        list->first_count = routing->plain_count;
        if (routing->index && wn_cursor_open(entry)) {
            if (entry->matched != offset) {
                wn_cursor_view(entry, offset, wn_redeliveries_of(routing->subscription, offset));
                wn_cursor_match(entry, routing->index);
                entry->matched = offset;
            }
            list->matched = entry->topic->shard->matches.owners;
            list->count = entry->topic->shard->matches.count;
        }
    }
    list->count += list->first_count;
}

static wn_lane *lane_at(const lane_list *list, size_t index)
{
    return index < list->first_count ? list->first[index] : list->matched[index - list->first_count];
}

void wn_routing_pass_over(wn_routing *routing, wn_subscriber *subscriber, wn_cursor *entry, wn_range offsets)
{
    if (!subscriber->lane->is_private && routing->subscription->type == WN_SHARED) {
        make_lane_private(routing, subscriber);
        entry->matched = WN_NO_OFFSET;
    }
    wn_set_remove(&subscriber->lane->ready, offsets);
    for (uint64_t offset = offsets.from; offset < offsets.to; offset++) {
        lane_list lanes = {.count = 0};
        if (routing->lanes_overlap)
            list_lanes(routing, entry, offset, &lanes);
        size_t i = 0;
        while (i < lanes.count && !wn_set_has(&lane_at(&lanes, i)->ready, offset))
            i++;
        if (i == lanes.count && wn_set_has(&routing->wanted, offset)) {
            wn_set_remove(&routing->wanted, wn_range_of(offset));
            wn_set_add(&routing->parked, wn_range_of(offset));
        }
    }
}

const wn_consumer **wn_routing_room_for(wn_routing *routing, size_t count)
{
    wn_routing_extras *extras = wn_routing_extras_of(routing);
    extras->candidates =
        wn_grow(extras->candidates, &extras->candidate_capacity, count, sizeof(wn_consumer *));
    return extras->candidates;
}

wn_candidates wn_routing_candidates(wn_routing *routing, wn_cursor *entry, uint64_t offset,
                                    bool in_lane_order)
{
    lane_list lanes;
    list_lanes(routing, entry, offset, &lanes);
    wn_candidates found = {0};
    for (size_t i = 0; i < lanes.count; i++) {
        wn_lane *lane = lane_at(&lanes, i);
        if (in_lane_order ? offset >= wn_lane_horizon(lane) || wn_lane_first(routing, lane) != offset
                          : !wn_set_has(&lane->ready, offset))
            continue;
        if (found.count == 0) {
            found = (wn_candidates){lane->consumers, lane->consumer_count};
            continue;
        }
        bool is_borrowed = found.consumers != routing->extras->candidates;
        size_t size = sizeof *lane->consumers;
        const wn_consumer **all = wn_routing_room_for(routing, found.count + lane->consumer_count);
        if (is_borrowed)
            memcpy(all, found.consumers, found.count * size);
        memcpy(all + found.count, lane->consumers, lane->consumer_count * size);
        found = (wn_candidates){all, found.count + lane->consumer_count};
    }
    return found;
}

void wn_routing_withdraw(wn_routing *routing, wn_lane *from, wn_cursor *entry, wn_range offsets)
{
    if (!routing->lanes_overlap) {
        wn_set_remove(&from->ready, offsets);
        return;
    }
    lane_list lanes;
    list_lanes(routing, entry, offsets.from, &lanes);
    for (size_t i = 0; i < lanes.count; i++)
        wn_set_remove(&lane_at(&lanes, i)->ready, offsets);
}

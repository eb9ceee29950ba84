#include "broker/search.h"

#include "broker/catalog.h"
#include "broker/counting.h"
#include "broker/looking.h"
#include "broker/marks.h"
#include "broker/members.h"

static const wn_set nothing;

wn_status wn_search_open(wn_search *search, const wn_subject *subject, wn_scope_kind scope,
                         wn_selector *const selectors[WN_SEARCH_SELECTORS], wn_error *error)
{
    *search = (wn_search){.subject = *subject, .name = *subject->topic, .scope = scope};
    search->subject.topic = &search->name;
    search->subject.subscription.data = (const uint8_t *)wn_bytes_dup(subject->subscription);
    for (size_t i = 0; i < WN_SEARCH_SELECTORS; i++)
        search->criteria[i].selector = wn_selector_ref(selectors[i]);
    wn_list_append(&subject->shard->searches, &search->link);

    if (scope != WN_ALL_STORED && subject->subscription.len == 0)
        return wn_fail(error, WN_INVALID,
                       "only a subscription has a backlog, or unmatched messages: name one");
    wn_status status = subject->subscription.len > 0 ? wn_subject_find_subscription(subject, NULL, error)
                                                     : wn_subject_find_topic(subject, NULL, error);
    if (status != WN_OK)
        return status;
    search->ends = wn_calloc(wn_member_count(subject->shard, subject->topic), sizeof *search->ends);
    WN_EACH_MEMBER (topic, subject) {
        status = wn_look_allow(subject->role, topic, error);
        if (status != WN_OK)
            return status;
        search->ends[search->partitions++] = topic->visible_end;
    }
    return WN_OK;
}

static void end_scans(wn_search *search)
{
    for (wn_criterion *each = search->criteria; each < search->criteria + WN_SEARCH_SELECTORS; each++) {
        wn_scan_free(&each->scan);
        *each = (wn_criterion){.selector = each->selector};
    }
}

void wn_search_close(wn_search *search)
{
    end_scans(search);
    for (size_t i = 0; i < WN_SEARCH_SELECTORS; i++)
        wn_selector_free(search->criteria[i].selector);
    wn_link_remove(&search->link);
    free((void *)search->subject.subscription.data);
    free(search->ends);
}

void wn_searches_forget_topic(const wn_topic *topic)
{
    WN_LIST_EACH (link, &topic->shard->searches) {
        wn_search *search = WN_CONTAINER(link, wn_search, link);
        if (search->topic == topic) {
            end_scans(search);
            search->topic = NULL;
        }
    }
}

void wn_search_aim(wn_search *search, uint32_t partition, wn_range offsets)
{
    const wn_subject *subject = &search->subject;
    end_scans(search);
    search->topic = wn_member(subject->shard, subject->topic, partition);
    const wn_subscription *subscription =
        subject->subscription.len > 0 ? wn_subscription_find(search->topic, subject->subscription) : NULL;
    search->subscription_id = subscription ? subscription->id : 0;
    search->end = search->topic ? WN_MIN(search->ends[partition], search->topic->visible_end) : 0;
    search->left = wn_range_overlap(offsets, (wn_range){0, search->end});
    subject->shard->budget -= 4;
}

static const wn_subscription *subscription_of(const wn_search *search)
{
    return search->subscription_id
               ? wn_idmap_get(&search->subject.shard->subscriptions_by_id, search->subscription_id)
               : NULL;
}

const wn_set *wn_search_scope(const wn_search *search)
{
    if (search->scope == WN_ALL_STORED)
        return search->topic ? wn_stream_offsets(search->topic->stream) : &nothing;
    const wn_subscription *subscription = subscription_of(search);
    if (!subscription)
        return &nothing;
    return search->scope == WN_UNMATCHED_BACKLOG ? wn_unmatched_of(subscription) : &subscription->pending;
}

/* A backlog has none of these. */
static const wn_set *hidden_of(const wn_search *search, const wn_subscription *subscription)
{
    if (search->scope != WN_ALL_STORED || !subscription || !subscription->standing || !search->topic->marks)
        return &nothing;
    return &search->topic->marks->hidden[subscription->standing == WN_JMS_SUBSCRIBER];
}

uint64_t wn_search_count(const wn_search *search)
{
    return wn_set_count_within(wn_search_scope(search), search->left) -
           wn_set_count_within(hidden_of(search, subscription_of(search)), search->left);
}

bool wn_search_must_wait(const wn_search *search, wn_waiter *waiter)
{
    const wn_subscription *subscription = search->scope == WN_ALL_STORED ? NULL : subscription_of(search);
    if (!subscription)
        return false;
    const wn_routing *routing = search->scope == WN_UNMATCHED_BACKLOG ? subscription->routing : NULL;
    bool must_wait =
        subscription->sift || (routing && (!wn_list_is_empty(&routing->scanning) ||
                                           wn_set_next(&subscription->unrouted, 0) < search->end));
    if (must_wait)
        wn_list_append(&search->subject.shard->awaiting_progress, &waiter->link);
    return must_wait;
}

static wn_status read_one(wn_search *search, uint64_t offset, wn_waiter *waiter, wn_run *run)
{
    wn_cursor entry;
    wn_error ignored;
    *run = (wn_run){.offsets = wn_range_of(offset), .was_read = true};
    wn_status status = wn_look_load(search->subject.role, search->topic, offset, waiter, &entry, &ignored);
    if (status != WN_OK)
        return status == WN_AGAIN ? WN_AGAIN : WN_OK; /* What it may not see is not in scope. */
    const wn_subscription *subscription = subscription_of(search);
    run->count = 1;
    run->is_unreadable = !wn_cursor_open(&entry);
    wn_cursor_view(&entry, offset, subscription ? wn_redeliveries_of(subscription, offset) : 0);
    for (unsigned i = 0; i < WN_SEARCH_SELECTORS; i++) {
        const wn_selector *selector = search->criteria[i].selector;
        if (selector && run->is_unreadable)
            continue;
        run->matches |= (unsigned)wn_look_passes(&entry, selector) << i;
        run->type_misses |= (unsigned)entry.is_type_miss << i;
    }
    return WN_OK;
}

/* The run from `run->offsets.from` on over which every selector has one finding. */
static wn_status judge(wn_search *search, const wn_set *scope, wn_waiter *waiter, wn_run *run)
{
    uint64_t from = run->offsets.from;
    for (unsigned i = 0; i < WN_SEARCH_SELECTORS; i++) {
        wn_criterion *each = &search->criteria[i];
        if (!each->selector) {
            run->matches |= 1U << i;
            continue;
        }
        if (from >= each->step.offsets.to) {
            wn_scan_request request = {search->topic,   waiter,       {each->selector}, {scope},
                                       search->left.to, &each->place, &each->scan};
            each->step = wn_scan_from(&request, from);
        }
        if (each->step.finding == WN_SCAN_WAITS)
            return WN_AGAIN;
        if (each->step.finding == WN_SCAN_UNJUDGED)
            return read_one(search, from, waiter, run);
        run->matches |= (unsigned)(each->step.finding == WN_SCAN_MATCHES) << i;
        run->type_misses |= (unsigned)(each->step.finding == WN_SCAN_TYPE_MISSES) << i;
        run->offsets.to = WN_MIN(run->offsets.to, each->step.offsets.to);
    }
    return WN_OK;
}

wn_status wn_search_next(wn_search *search, wn_waiter *waiter, wn_run *run)
{
    wn_shard *shard = search->subject.shard;
    if (shard->budget-- <= 0 || wn_search_must_wait(search, waiter))
        return WN_AGAIN;
    const wn_set *scope = wn_search_scope(search);
    search->left.from = WN_MIN(wn_set_next(scope, search->left.from), search->left.to);
    if (search->left.from == search->left.to)
        return WN_NOT_FOUND;
    const wn_set *hidden = hidden_of(search, subscription_of(search));
    *run = (wn_run){
        .offsets = {search->left.from, WN_MIN(wn_set_next(hidden, search->left.from), search->left.to)}};
    if (run->offsets.from == run->offsets.to) {
        run->offsets = wn_set_next_range(hidden, search->left);
    } else if (judge(search, scope, waiter, run) == WN_AGAIN) {
        return WN_AGAIN;
    } else if (!run->was_read) {
        run->count = wn_range_is_single(run->offsets) ? 1 : wn_set_count_within(scope, run->offsets);
    }
    search->left.from = run->offsets.to;
    return WN_OK;
}

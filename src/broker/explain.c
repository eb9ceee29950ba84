#include "broker/explain.h"

#include "broker/catalog.h"
#include "broker/fates.h"
#include "broker/keys.h"
#include "broker/looking.h"
#include "broker/members.h"
#include "broker/outcomes.h"
#include "broker/overlay.h"

/* What is found out once for all the consumers. */
typedef struct {
    wn_cursor entry;
    uint64_t offset;
    const wn_subscription *subscription;
    const wn_routing *routing;
    bool is_readable;
    wn_why obstacle;            /* Of the message itself; WN_WHY_QUEUED if there is none. */
    const wn_subscriber *owner; /* Has it in flight. */
    wn_key_standing key;
    const wn_subscriber *awaited; /* For whose credit it waits, or the first of its key does. */
} inquiry;

static const char *name_of(const wn_subscriber *subscriber)
{
    return subscriber ? subscriber->view.name : NULL;
}

static wn_why why_it_is_out(const inquiry *q, wn_explanation *told)
{
    static const wn_why by_fate[] = {[WN_FATE_EXPIRED] = WN_WHY_EXPIRED,
                                     [WN_FATE_DEAD_LETTERED] = WN_WHY_DEAD_LETTERED,
                                     [WN_FATE_REJECTED] = WN_WHY_REJECTED_BY_PLUGIN,
                                     [WN_FATE_SUPERSEDED] = WN_WHY_SUPERSEDED,
                                     [WN_FATE_ANOTHERS] = WN_WHY_NOT_ADDRESSED};
    const wn_subscription *subscription = q->subscription;
    wn_fate fate = wn_fate_of(subscription, q->offset);
    if (fate != WN_FATE_UNNOTED)
        return by_fate[fate];
    if (wn_is_hidden(q->entry.label, subscription))
        return WN_WHY_NOT_ADDRESSED;
    if (q->offset < subscription->start_entry)
        return WN_WHY_BEFORE_START;
    told->had_other_selector = wn_fates_had_other_selector(subscription, q->offset);
    if (told->fails_subscription)
        return WN_WHY_NOT_SELECTED;
    told->is_forgotten = !wn_fates_cover(subscription, q->offset);
    return WN_WHY_ACKNOWLEDGED;
}

static wn_why find_obstacle(const inquiry *q, const wn_explanation *told)
{
    const wn_subscription *subscription = q->subscription;
    if (wn_is_dying(subscription, q->offset))
        return WN_WHY_DYING;
    if (wn_set_has(&subscription->held_back, q->offset))
        return wn_is_in_transaction(subscription, q->offset) ? WN_WHY_IN_TRANSACTION : WN_WHY_RESTING;
    if (told->fails_subscription)
        return WN_WHY_NOT_SELECTED;
    return told->due_ms > 0 ? WN_WHY_DELAYED : WN_WHY_QUEUED;
}

static void find_holders(inquiry *q)
{
    q->key = (wn_key_standing){.first = q->offset};
    if (q->routing->keys)
        q->key = wn_keys_standing(q->routing->keys, &q->entry, q->offset);
    WN_LIST_EACH (link, &q->routing->subscribers) {
        const wn_subscriber *each = WN_CONTAINER(link, wn_subscriber, link);
        if (wn_set_has(&each->unacked, q->offset))
            q->owner = each;
        if (wn_set_has(&each->waiting, q->key.first))
            q->awaited = each;
    }
}

/* Once the budget is spent, it goes by what routing has found. */
static bool selects(inquiry *q, const wn_subscriber *consumer)
{
    if (q->entry.topic->shard->budget > 0 || !consumer->lane->selector)
        return wn_look_passes(&q->entry, consumer->lane->selector);
    return consumer == q->awaited || wn_set_has(&consumer->lane->ready, q->offset) ||
           wn_passes_over(consumer, q->offset);
}

/* Each of the next three gives WN_WHY_QUEUED if it finds nothing in the way. */
static wn_why why_in_order(const inquiry *q, const wn_subscriber *consumer, const wn_subscriber **holder)
{
    if (consumer != q->routing->active) {
        *holder = q->routing->active;
        return WN_WHY_STANDBY;
    }
    if (q->offset < consumer->acked_below)
        return WN_WHY_REFUSED;
    uint64_t first = wn_set_next(&consumer->lane->ready, 0);
    return first < q->offset && wn_passes_over(consumer, first) ? WN_WHY_BEHIND : WN_WHY_QUEUED;
}

static wn_why why_on_shared(const inquiry *q, const wn_subscriber *consumer, const wn_subscriber **holder)
{
    const wn_routing *routing = q->routing;
    bool is_grouped = wn_set_has(&routing->extras->bound, q->offset);
    if (q->awaited && (is_grouped || q->awaited != consumer))
        *holder = q->awaited;
    if (q->awaited && q->awaited != consumer)
        return is_grouped ? WN_WHY_KEY_HELD : WN_WHY_TAKEN_BY_ANOTHER;
    return wn_set_has(&routing->extras->left, q->offset) && wn_set_has(&routing->parked, q->offset)
               ? WN_WHY_LEFT_BY_PLUGIN
               : WN_WHY_QUEUED;
}

static wn_why why_by_key(const inquiry *q, const wn_subscriber *consumer, const wn_subscriber **holder)
{
    const wn_key_standing *key = &q->key;
    *holder = key->holder;
    if (key->holder && key->holder != consumer)
        return WN_WHY_KEY_HELD;
    if (q->awaited && q->awaited != consumer) {
        *holder = q->awaited;
        return key->first == q->offset ? WN_WHY_TAKEN_BY_ANOTHER : WN_WHY_BEHIND;
    }
    if (q->awaited || !key->is_decided)
        return WN_WHY_QUEUED;
    if (key->first < q->offset)
        return WN_WHY_BEHIND;
    if (wn_set_has(&q->routing->extras->left, q->offset))
        return WN_WHY_LEFT_BY_PLUGIN;
    return key->holder && key->has_queue ? WN_WHY_KEY_HELD : WN_WHY_KEY_UNASSIGNED;
}

static wn_why why_by_credit(const wn_subscriber *consumer)
{
    if (consumer->pauses & WN_PAUSED_BY_PLUGIN)
        return WN_WHY_PAUSED_BY_PLUGIN;
    if (consumer->view.unacked >= consumer->unacked_limit)
        return WN_WHY_UNACKED_LIMIT;
    if (consumer->permits <= 0)
        return WN_WHY_NO_CREDIT;
    return consumer->pauses ? WN_WHY_NOT_READING : WN_WHY_QUEUED;
}

static wn_why why_for(inquiry *q, const wn_subscriber *consumer, const wn_subscriber **holder)
{
    uint32_t type = q->subscription->type;
    if (consumer == q->owner) {
        *holder = consumer;
        return WN_WHY_IN_FLIGHT;
    }
    if (!q->is_readable && (consumer->lane->selector || consumer->brought))
        return WN_WHY_UNREADABLE;
    if (q->obstacle == WN_WHY_NOT_SELECTED || !selects(q, consumer))
        return WN_WHY_NOT_SELECTED;
    if (wn_passes_over(consumer, q->offset))
        return wn_set_has(&consumer->extras->left, q->offset) ? WN_WHY_LEFT_BY_PLUGIN : WN_WHY_REFUSED;
    if (q->owner && wn_is_shared_type(type)) {
        *holder = q->owner;
        return WN_WHY_TAKEN_BY_ANOTHER;
    }
    if (q->obstacle != WN_WHY_QUEUED)
        return q->obstacle;
    wn_why why = type == WN_SHARED       ? why_on_shared(q, consumer, holder)
                 : type == WN_KEY_SHARED ? why_by_key(q, consumer, holder)
                                         : why_in_order(q, consumer, holder);
    return why == WN_WHY_QUEUED ? why_by_credit(consumer) : why;
}

static void add_account(wn_explanation *told, wn_account account)
{
    size_t at = told->account_count;
    while (at > 0 && told->accounts[at - 1].why > account.why)
        at--;
    if (at == WN_ACCOUNTS_MAX)
        return;
    told->account_count = WN_MIN(told->account_count + 1, WN_ACCOUNTS_MAX);
    memmove(&told->accounts[at + 1], &told->accounts[at], (told->account_count - 1 - at) * sizeof account);
    told->accounts[at] = account;
}

static wn_account account_of(inquiry *q, const wn_subscriber *consumer)
{
    const wn_subscriber *holder = NULL;
    wn_why why = why_for(q, consumer, &holder);
    return (wn_account){why,
                        consumer->view.id,
                        consumer->view.name,
                        name_of(holder),
                        holder == consumer,
                        consumer->lane->selector};
}

static void explain_backlog(inquiry *q, const wn_subscriber *asked, wn_explanation *told)
{
    q->obstacle = find_obstacle(q, told);
    told->main.why = q->obstacle == WN_WHY_QUEUED ? WN_WHY_NO_CONSUMER : q->obstacle;
    if (!q->routing)
        return;
    find_holders(q);
    wn_cursor_view(&q->entry, q->offset, told->redeliveries);
    if (asked) {
        add_account(told, account_of(q, asked));
    } else {
        WN_LIST_EACH (link, &q->routing->subscribers)
            add_account(told, account_of(q, WN_CONTAINER(link, wn_subscriber, link)));
    }
    if (asked || q->owner || q->obstacle == WN_WHY_QUEUED || q->obstacle == WN_WHY_DELAYED)
        told->main = told->accounts[0];
}

/* Those that are not on the message's own partition could never get it. */
static wn_status find_consumer(const wn_subscription *subscription, wn_bytes name,
                               const wn_subscriber **found, wn_error *error)
{
    wn_value number = wn_spelled_number(name);
    if (subscription->routing) {
        WN_LIST_EACH (link, &subscription->routing->subscribers) {
            const wn_subscriber *each = WN_CONTAINER(link, wn_subscriber, link);
            if (wn_bytes_is(name, each->view.name)) {
                *found = each;
                return WN_OK;
            }
            if (number.type == WN_INT && (uint64_t)number.integer == each->view.id)
                *found = each;
        }
    }
    return *found ? WN_OK
                  : wn_fail(error, WN_NOT_FOUND, "no consumer '%.*s' is attached to '%s' on %s",
                            WN_SHOW(name), subscription->name, subscription->topic->name);
}

wn_status wn_explain(const wn_subject *subject, wn_message_id id, wn_bytes consumer, wn_waiter *waiter,
                     wn_explanation *told, wn_error *error)
{
    inquiry q = {.offset = id.offset};
    wn_status status = wn_look_find(subject, id, waiter, &q.entry, error);
    if (status != WN_OK)
        return status;
    wn_topic *topic = q.entry.topic;
    const wn_subscription *subscription = q.subscription = wn_subscription_find(topic, subject->subscription);
    if (!subscription)
        return wn_fail(error, WN_NOT_FOUND, "there is no subscription '%.*s' on %s",
                       WN_SHOW(subject->subscription), topic->name);
    const wn_subscriber *asked = NULL;
    if (consumer.len > 0 && (status = find_consumer(subscription, consumer, &asked, error)) != WN_OK)
        return status;

    topic->shard->budget = WN_STAGE_BUDGET;
    q.routing = subscription->routing;
    q.is_readable = wn_cursor_open(&q.entry);
    *told = (wn_explanation){.is_in_backlog = wn_set_has(&subscription->pending, id.offset),
                             .assigned = subscription->selectors[WN_ASSIGNED],
                             .brought = subscription->selectors[WN_BROUGHT],
                             .plugin =
                                 subscription->overlay ? subscription->overlay->instance->factory.name : NULL,
                             .redeliveries = wn_redeliveries_of(subscription, id.offset),
                             .consumer_count = q.routing ? q.routing->subscriber_count : 0};
    told->fails_subscription = q.is_readable && !(wn_look_passes(&q.entry, told->brought) &&
                                                  wn_look_passes(&q.entry, told->assigned));
    if (wn_is_shared_type(subscription->type) && wn_set_has(&topic->delayed, id.offset))
        told->due_ms = q.entry.envelope.deliver_at_ms;
    if (told->is_in_backlog)
        explain_backlog(&q, asked, told);
    else
        told->main.why = why_it_is_out(&q, told);
    wn_look_show(&q.entry, id.offset, &told->sight);
    return WN_OK;
}

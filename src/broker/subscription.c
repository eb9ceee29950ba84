#include "broker/subscription.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/utf8.h"
#include "broker/catalog.h"
#include "broker/records.h"

wn_bytes wn_properties_get(wn_properties properties, const char *name)
{
    for (size_t i = properties.count; i-- > 0;)
        if (wn_bytes_is(properties.items[i].name, name))
            return properties.items[i].text.data ? properties.items[i].text : WN_LITERAL("");
    return (wn_bytes){0};
}

wn_status wn_check_selector_spelling(wn_properties properties, wn_error *error)
{
    for (size_t i = 0; i < properties.count; i++) {
        wn_bytes name = properties.items[i].name;
        if (name.len > 0 && name.len < 2 * sizeof WN_SELECTOR_PROPERTY &&
            !wn_bytes_is(name, WN_SELECTOR_PROPERTY) &&
            wn_text_distance(wn_text_trim(name), WN_LITERAL(WN_SELECTOR_PROPERTY)) <= 2)
            return wn_fail(error, WN_INVALID,
                           "'%.*s' would filter nothing; the name is exactly '" WN_SELECTOR_PROPERTY "'",
                           WN_SHOW(name));
    }
    return WN_OK;
}

wn_subscription *wn_subscription_find(const wn_topic *topic, wn_bytes name)
{
    wn_subscription *subscription = NULL;
    if (topic)
        WN_TABLE_FIND(topic->subscriptions, topic->shard->seed, name, subscription);
    return subscription;
}

wn_status wn_check_subscription_room(const wn_shard *shard, size_t count, wn_error *error)
{
    if (shard->subscriptions_by_id.count + count > shard->settings->limits_subscriptions)
        return wn_fail(error, WN_LIMIT,
                       "there would be more subscriptions than limits.subscriptions (%" PRIu64 ")",
                       shard->settings->limits_subscriptions);
    return wn_check_state_room(shard, count * sizeof(wn_subscription), error);
}

wn_status wn_compile_selector_noting(const wn_shard *shard, wn_bytes text, wn_selector **selector,
                                     wn_selector_error *fault, wn_error *error)
{
    *selector = NULL;
    if (text.len == 0)
        return WN_OK;
    wn_selector_limits limits = {(size_t)shard->settings->limits_selector_size,
                                 (size_t)shard->settings->limits_selector_depth};
    wn_selector *compiled = wn_selector_compile((const char *)text.data, text.len, &limits, fault);
    if (!compiled) {
        char description[sizeof *fault + 64];
        wn_selector_describe_error(fault, description, sizeof description);
        return wn_fail(error, WN_INVALID, "invalid selector at %s", description);
    }
    if (wn_selector_identity(compiled).len > 0)
        *selector = compiled;
    else
        wn_selector_free(compiled);
    return WN_OK;
}

wn_status wn_compile_selector(const wn_shard *shard, wn_bytes text, wn_selector **selector, wn_error *error)
{
    wn_selector_error fault;
    return wn_compile_selector_noting(shard, text, selector, &fault, error);
}

wn_status wn_check_properties(const wn_shard *shard, wn_properties properties, wn_selector **selector,
                              wn_error *error)
{
    *selector = NULL;
    if (properties.count > shard->settings->limits_properties)
        return wn_fail(error, WN_LIMIT,
                       "%zu subscription properties are more than limits.properties (%" PRIu64 ")",
                       properties.count, shard->settings->limits_properties);
    size_t size = 0;
    for (size_t i = 0; i < properties.count; i++) {
        const wn_property *property = &properties.items[i];
        if (!wn_utf8_is_plain(property->name) || !wn_utf8_is_valid(property->text))
            return wn_fail(error, WN_INVALID, "subscription property %zu is not UTF-8 text", i + 1);
        size += property->name.len + property->text.len;
    }
    wn_status status = wn_check_selector_spelling(properties, error);
    if (status == WN_OK && size > 0)
        status = wn_check_state_room(shard, size, error);
    if (status != WN_OK)
        return status;
    return wn_compile_selector(shard, wn_properties_get(properties, WN_SELECTOR_PROPERTY), selector, error);
}

static wn_start start_at_offset(const wn_topic *topic, wn_position position)
{
    if (position.topic_id != topic->id)
        return (wn_start){position.topic_id < topic->id ? 0 : topic->next_offset, WN_START_FREELY};
    wn_range entry = wn_stream_entry_at(topic->stream, position.value);
    if (entry.from == entry.to)
        return (wn_start){WN_MIN(position.value, topic->next_offset), WN_START_FREELY};
    if (position.kind == WN_AFTER_ENTRY)
        return (wn_start){entry.to, WN_START_FREELY};
    if (position.kind != WN_AT_ENTRY || position.value != entry.from)
        return (wn_start){position.value, WN_START_WITH_SINGLES};
    if (position.member > 0)
        return (wn_start){WN_MIN(entry.from + position.member, entry.to), WN_START_WITH_SINGLES};
    return (wn_start){entry.from, WN_START_WITH_BATCH};
}

wn_status wn_position_resolve(wn_topic *topic, wn_position position, wn_waiter *waiter, wn_start *start)
{
    *start = (wn_start){topic ? topic->next_offset : 0, WN_START_FREELY};
    if (!topic || !topic->stream || position.kind == WN_AT_LATEST)
        return WN_OK;
    if (position.kind == WN_AT_TIME) {
        wn_status status =
            wn_stream_find_time(topic->stream, WN_PUBLISHED_TIME, position.value, waiter, &start->offset);
        start->offset = WN_MIN(start->offset, topic->next_offset);
        return status;
    }
    *start = position.kind == WN_AT_EARLIEST ? (wn_start){0} : start_at_offset(topic, position);
    return WN_OK;
}

wn_subscription *wn_subscription_add(wn_topic *topic, wn_bytes name, unsigned flags, uint64_t no_local)
{
    wn_shard *shard = topic->shard;
    wn_write_subscription(wn_record_begin(shard, WN_RECORD_SUBSCRIPTION), shard->next_subscription_id, topic,
                          name, flags, no_local);
    wn_record_commit(shard, flags & WN_SUBSCRIPTION_IS_DURABLE);
    wn_subscription *added = wn_subscription_find(topic, name);
    added->setup_turn = added->is_durable ? shard->turn : 0;
    return added;
}

void wn_subscription_configure(wn_subscription *subscription, uint32_t type, const wn_selector *brought,
                               wn_properties properties)
{
    wn_shard *shard = subscription->topic->shard;
    wn_write_configuration(wn_record_begin(shard, WN_RECORD_CONFIGURE), subscription->id, type, brought,
                           properties);
    wn_record_commit(shard, subscription->is_durable);
    subscription->setup_turn = subscription->is_durable ? shard->turn : 0;
}

void wn_subscription_seek(wn_subscription *subscription, wn_start start)
{
    wn_shard *shard = subscription->topic->shard;
    wn_buffer *record = wn_record_begin(shard, WN_RECORD_SEEK);
    wn_write_varint(record, subscription->id);
    wn_write_varint(record, start.offset);
    wn_write_varint(record, start.form);
    wn_record_commit(shard, subscription->is_durable);
}

static void remove_subscription(wn_subscription *subscription, bool is_undone)
{
    wn_shard *shard = subscription->topic->shard;
    wn_close_subscribers(subscription);
    wn_buffer *record = wn_record_begin(shard, WN_RECORD_SUBSCRIPTION_DELETED);
    wn_write_varint(record, subscription->id);
    wn_write_varint(record, is_undone);
    wn_record_commit(shard, subscription->is_durable);
}

void wn_subscription_remove(wn_subscription *subscription)
{
    remove_subscription(subscription, false);
}

void wn_subscription_undo(wn_subscription *subscription)
{
    remove_subscription(subscription, true);
}

wn_status wn_shared_subscription_ensure(wn_topic *topic, wn_bytes name, wn_error *error)
{
    if (!topic->stream || wn_subscription_find(topic, name))
        return WN_OK;
    wn_status status = wn_check_subscription_room(topic->shard, 1, error);
    if (status != WN_OK)
        return status;
    wn_subscription *made =
        wn_subscription_add(topic, name, topic->is_temporary ? 0 : WN_SUBSCRIPTION_IS_DURABLE, 0);
    wn_subscription_configure(made, WN_SHARED, NULL, (wn_properties){0});
    if (wn_is_queue(made) && topic->next_offset > 0)
        wn_subscription_seek(made, (wn_start){0});
    return WN_OK;
}

static wn_status check_storable(const wn_shard *shard, wn_properties properties, wn_error *error)
{
    wn_selector *selector = NULL;
    wn_status status = wn_check_properties(shard, properties, &selector, error);
    wn_selector_free(selector);
    return status;
}

wn_status wn_subscription_create(wn_shard *shard, const wn_role *role, const wn_topic_name *topic_name,
                                 wn_bytes name, wn_position start, wn_properties properties, wn_error *error)
{
    wn_status status = wn_role_check(role, WN_MAY_ADMINISTER, topic_name->full, error);
    if (status == WN_OK && !topic_name->is_persistent)
        return wn_fail(error, WN_UNSUPPORTED,
                       "a non-persistent topic has subscriptions only while they have consumers");
    if (status == WN_OK)
        status = wn_name_check("subscription", name, error);
    if (status == WN_OK)
        status = check_storable(shard, properties, error);
    if (status != WN_OK)
        return status;

    uint32_t count = wn_member_count(shard, topic_name);
    size_t missing = 0;
    for (uint32_t i = 0; i < count; i++)
        missing += !wn_subscription_find(wn_member(shard, topic_name, i), name);
    if (missing == 0)
        return wn_fail(error, WN_EXISTS, "the subscription '%.*s' already exists", WN_SHOW(name));
    status = wn_check_subscription_room(shard, missing, error);

    wn_topic *topic = NULL;
    if (status == WN_OK && !wn_member(shard, topic_name, 0))
        status = wn_topic_ensure(shard, topic_name, &topic, error);
    for (uint32_t i = 0; i < count && status == WN_OK; i++) {
        topic = wn_member(shard, topic_name, i);
        if (wn_subscription_find(topic, name))
            continue;
        wn_start resolved;
        status = wn_position_resolve(topic, start, NULL, &resolved);
        wn_subscription *subscription = wn_subscription_add(topic, name, WN_SUBSCRIPTION_IS_DURABLE, 0);
        wn_subscription_configure(subscription, 0, NULL, properties);
        wn_subscription_seek(subscription, resolved);
    }
    return status;
}

/* Checks the role, and finds the subscription on the first of the topic's members that has it. */
static wn_status find_first(const wn_shard *shard, const wn_role *role, const wn_topic_name *topic,
                            wn_bytes name, wn_subscription **found, wn_error *error)
{
    wn_status status = wn_role_check(role, WN_MAY_ADMINISTER, topic->full, error);
    if (status != WN_OK)
        return status;
    for (uint32_t i = 0, count = wn_member_count(shard, topic); i < count; i++)
        if ((*found = wn_subscription_find(wn_member(shard, topic, i), name)))
            return WN_OK;
    return wn_fail(error, WN_NOT_FOUND, "there is no subscription '%.*s' on %s", WN_SHOW(name), topic->full);
}

wn_status wn_subscription_delete(wn_shard *shard, const wn_role *role, const wn_topic_name *topic,
                                 wn_bytes name, bool force, wn_error *error)
{
    wn_subscription *subscription = NULL;
    wn_status status = find_first(shard, role, topic, name, &subscription, error);
    uint32_t count = status == WN_OK ? wn_member_count(shard, topic) : 0;
    for (uint32_t i = 0; i < count && !force; i++)
        if ((subscription = wn_subscription_find(wn_member(shard, topic, i), name)) && subscription->routing)
            return wn_fail(error, WN_BUSY,
                           "the subscription '%.*s' has consumers: close them, or force the deletion",
                           WN_SHOW(name));
    for (uint32_t i = 0; i < count; i++)
        if ((subscription = wn_subscription_find(wn_member(shard, topic, i), name)))
            wn_subscription_remove(subscription);
    return status;
}

wn_status wn_subscription_set_properties(wn_shard *shard, const wn_role *role, const wn_topic_name *topic,
                                         wn_bytes name, wn_properties properties, wn_error *error)
{
    wn_subscription *subscription = NULL;
    wn_status status = find_first(shard, role, topic, name, &subscription, error);
    if (status == WN_OK)
        status = check_storable(shard, properties, error);
    uint32_t count = status == WN_OK ? wn_member_count(shard, topic) : 0;
    for (uint32_t i = 0; i < count; i++)
        if ((subscription = wn_subscription_find(wn_member(shard, topic, i), name)))
            wn_subscription_configure(subscription, subscription->type, subscription->selectors[WN_BROUGHT],
                                      properties);
    return status;
}

wn_status wn_subscription_get_properties(wn_shard *shard, const wn_role *role, const wn_topic_name *topic,
                                         wn_bytes name, wn_properties *properties, wn_error *error)
{
    wn_subscription *subscription = NULL;
    wn_status status = find_first(shard, role, topic, name, &subscription, error);
    if (status == WN_OK)
        *properties = subscription->properties;
    return status;
}

wn_status wn_subscriptions_list(wn_shard *shard, const wn_role *role, const wn_topic_name *name,
                                wn_name_visitor visit, void *context, wn_error *error)
{
    uint32_t partitions = 0;
    wn_status status = wn_role_check(role, WN_MAY_ADMINISTER, name->full, error);
    if (status == WN_OK)
        status = wn_partitions_count(shard, role, name, &partitions, error);
    for (uint32_t i = 0; status == WN_OK && i < WN_MAX(partitions, 1); i++) {
        const wn_topic *topic = wn_member(shard, name, i);
        for (const wn_subscription *each = topic ? topic->subscriptions : NULL; each; each = each->hh.next)
            visit(context, each->name);
    }
    return status;
}

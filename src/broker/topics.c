#include "broker/topics.h"

#include <inttypes.h>

#include "base/text.h"
#include "broker/catalog.h"
#include "broker/jms_client.h"
#include "broker/records.h"

#define ANY_RIGHT (WN_MAY_PRODUCE | WN_MAY_CONSUME | WN_MAY_ADMINISTER)

wn_topic *wn_topic_find(const wn_shard *shard, const wn_topic_name *name)
{
    wn_topic *topic = NULL;
    WN_TABLE_FIND(shard->topics, shard->seed, wn_bytes_of(name->full), topic);
    return topic;
}

wn_family *wn_family_find(const wn_shard *shard, wn_bytes base_name)
{
    wn_family *family = NULL;
    WN_TABLE_FIND(shard->families, shard->seed, base_name, family);
    return family;
}

static uint32_t partitions_of(const wn_shard *shard, wn_bytes base_name)
{
    const wn_family *family = wn_family_find(shard, base_name);
    return family ? family->partitions : 0;
}

uint32_t wn_member_count(const wn_shard *shard, const wn_topic_name *name)
{
    return WN_MAX(partitions_of(shard, wn_bytes_of(name->full)), 1);
}

wn_topic *wn_member(const wn_shard *shard, const wn_topic_name *name, uint32_t index)
{
    if (partitions_of(shard, wn_bytes_of(name->full)) == 0)
        return wn_topic_find(shard, name);
    wn_topic_name partition;
    wn_topic_name_of_partition(name, index, &partition);
    return wn_topic_find(shard, &partition);
}

wn_status wn_topic_get(const wn_shard *shard, const wn_topic_name *name, wn_topic **topic, wn_error *error)
{
    *topic = wn_topic_find(shard, name);
    if (*topic)
        return WN_OK;
    if (partitions_of(shard, wn_bytes_of(name->full)) > 0)
        return wn_fail(error, WN_NOT_FOUND, "%s is partitioned: name one of its partitions", name->full);
    return wn_fail(error, WN_NOT_FOUND, "there is no topic %s", name->full);
}

uint64_t wn_state_bytes(const wn_shard *shard)
{
    return shard->state_bytes + shard->family_bytes + shard->index_bytes + shard->client_bytes +
           shard->transaction_bytes + (shard->timers.count + shard->plugin_timers.count) * sizeof(wn_timer);
}

wn_status wn_check_state_room(const wn_shard *shard, size_t extra, wn_error *error)
{
    if (wn_state_bytes(shard) + extra <= shard->settings->limits_state)
        return WN_OK;
    return wn_fail(error, WN_FULL, "the broker's state has reached limits.state (%" PRIu64 " bytes)",
                   shard->settings->limits_state);
}

static wn_status check_new_topics(const wn_shard *shard, const wn_topic_name *name, size_t count,
                                  wn_error *error)
{
    if (!name->is_temporary && wn_check_namespace_use(shard, wn_topic_name_space(name), error) != WN_OK)
        return WN_NOT_FOUND;
    if (shard->topics_by_id.count + count > shard->settings->limits_topics)
        return wn_fail(error, WN_LIMIT, "there would be more topics than limits.topics (%" PRIu64 ")",
                       shard->settings->limits_topics);
    return wn_check_state_room(shard, count * sizeof(wn_topic), error);
}

static wn_topic *add_topic(wn_shard *shard, const wn_topic_name *name)
{
    wn_buffer *record = wn_record_begin(shard, WN_RECORD_TOPIC);
    wn_write_varint(record, shard->next_topic_id);
    wn_write_sized(record, wn_bytes_of(name->full));
    wn_record_commit(shard, !name->is_temporary);
    return wn_topic_find(shard, name);
}

wn_status wn_topic_add(wn_shard *shard, const wn_topic_name *name, wn_topic **topic, wn_error *error)
{
    wn_status status = check_new_topics(shard, name, 1, error);
    if (status == WN_OK)
        *topic = add_topic(shard, name);
    return status;
}

wn_bytes wn_address_of(const wn_topic *topic, bool of_all_partitions)
{
    wn_bytes usual = WN_LITERAL("persistent://public/default/");
    wn_bytes full = {(const uint8_t *)topic->name, of_all_partitions ? topic->base_len : topic->hh.keylen};
    bool is_bare =
        wn_bytes_starts_with(full, usual) && !memchr(full.data + usual.len, '/', full.len - usual.len);
    return is_bare ? wn_text_from(full, usual.len) : full;
}

wn_status wn_topic_ensure(wn_shard *shard, const wn_topic_name *name, wn_topic **topic, wn_error *error)
{
    *topic = wn_topic_find(shard, name);
    if (*topic)
        return WN_OK;
    if (name->is_temporary)
        return wn_fail(error, WN_NOT_FOUND, "the temporary destination %s does not exist", name->full);
    uint32_t partitions = partitions_of(shard, wn_topic_name_base(name));
    if (partitions > 0 && name->partition < 0)
        return wn_fail(error, WN_EXISTS, "%s is partitioned: name one of its partitions", name->full);
    if (partitions > 0 && (uint32_t)name->partition >= partitions)
        return wn_fail(error, WN_NOT_FOUND, "there is no %s: the topic has %u partitions", name->full,
                       partitions);
    return wn_topic_add(shard, name, topic, error);
}

wn_status wn_topic_create(wn_shard *shard, const wn_role *role, const wn_topic_name *name, wn_error *error)
{
    wn_status status = wn_role_check(role, WN_MAY_ADMINISTER, name->full, error);
    if (status != WN_OK)
        return status;
    wn_topic *topic = wn_topic_find(shard, name);
    if (topic)
        return wn_fail(error, WN_EXISTS, "the topic %s already exists", name->full);
    return wn_topic_ensure(shard, name, &topic, error);
}

void wn_topic_remove(wn_topic *topic)
{
    wn_close_producers(topic);
    for (wn_subscription *each = topic->subscriptions; each; each = each->hh.next)
        wn_close_subscribers(each);
    wn_topic_record_begin(topic, WN_RECORD_TOPIC_DELETED);
    wn_topic_record_commit(topic);
}

/* Deletes all the topics that the name stands for, with their schemas, or none. */
static wn_status delete_members(wn_shard *shard, const wn_topic_name *name, bool force, wn_error *error)
{
    uint32_t count = wn_member_count(shard, name);
    for (uint32_t i = 0; i < count && !force; i++) {
        const wn_topic *topic = wn_member(shard, name, i);
        if (topic && (topic->producers || topic->subscriber_count > 0))
            return wn_fail(error, WN_BUSY, "%s has producers or consumers: close them, or force the deletion",
                           topic->name);
    }
    for (uint32_t i = 0; i < count; i++) {
        wn_topic *topic = wn_member(shard, name, i);
        if (topic)
            wn_topic_remove(topic);
    }
    if (wn_family_find(shard, wn_bytes_of(name->full))) {
        wn_write_sized(wn_record_begin(shard, WN_RECORD_FAMILY_DELETED), wn_bytes_of(name->full));
        wn_record_commit(shard, true);
    }
    return WN_OK;
}

wn_status wn_topic_delete(wn_shard *shard, const wn_role *role, const wn_topic_name *name, bool force,
                          wn_error *error)
{
    wn_topic *topic = NULL;
    wn_status status = wn_role_check(role, WN_MAY_ADMINISTER, name->full, error);
    if (status == WN_OK)
        status = wn_topic_get(shard, name, &topic, error);
    /* It would come back at the next send, without the subscriptions and selectors that the others have. */
    if (status == WN_OK && name->partition >= 0 &&
        (uint32_t)name->partition < partitions_of(shard, wn_topic_name_base(name)))
        return wn_fail(error, WN_UNSUPPORTED, "%s is a partition, and goes only with its partitioned topic",
                       name->full);
    return status == WN_OK ? delete_members(shard, name, force, error) : status;
}

wn_status wn_partitions_count(wn_shard *shard, const wn_role *role, const wn_topic_name *name,
                              uint32_t *count, wn_error *error)
{
    *count = 0;
    wn_status status = wn_role_check(role, ANY_RIGHT, name->full, error);
    if (status != WN_OK)
        return status;
    wn_topic *topic = NULL;
    *count = partitions_of(shard, wn_bytes_of(name->full));
    return *count > 0 ? WN_OK : wn_topic_get(shard, name, &topic, error);
}

static void copy_subscriptions(const wn_topic *from, wn_topic *to)
{
    for (const wn_subscription *each = from->subscriptions; each; each = each->hh.next) {
        bool is_local =
            (each->flags & WN_SUBSCRIPTION_IS_NAMED) && !(each->flags & WN_SUBSCRIPTION_SPANS_PARTITIONS);
        if (!each->is_durable || is_local || wn_subscription_find(to, wn_bytes_of(each->name)))
            continue;
        wn_subscription *copy = wn_subscription_add(to, wn_bytes_of(each->name), each->flags, each->no_local);
        wn_subscription_configure(copy, each->type, each->selectors[WN_BROUGHT], each->properties);
    }
}

static wn_status add_partitions(wn_shard *shard, const wn_topic_name *name, uint32_t from, uint32_t to,
                                wn_error *error)
{
    const wn_topic *model = from > 0 ? wn_member(shard, name, 0) : NULL;
    wn_status status = check_new_topics(shard, name, to - from, error);
    if (status == WN_OK && model)
        status =
            wn_check_subscription_room(shard, (size_t)HASH_COUNT(model->subscriptions) * (to - from), error);
    if (status != WN_OK)
        return status;

    wn_buffer *record = wn_record_begin(shard, WN_RECORD_PARTITIONS);
    wn_write_sized(record, wn_bytes_of(name->full));
    wn_write_varint(record, to);
    wn_record_commit(shard, true);
    for (uint32_t i = from; i < to; i++) {
        wn_topic_name partition;
        wn_topic_name_of_partition(name, i, &partition);
        wn_topic *topic = wn_topic_find(shard, &partition);
        if (!topic)
            topic = add_topic(shard, &partition);
        if (model)
            copy_subscriptions(model, topic);
    }
    wn_jms_follow_partitions(shard, name);
    return WN_OK;
}

wn_status wn_partitions_create(wn_shard *shard, const wn_role *role, const wn_topic_name *name,
                               uint32_t count, wn_error *error)
{
    wn_status status = wn_role_check(role, WN_MAY_ADMINISTER, name->full, error);
    if (status != WN_OK)
        return status;
    if (count == 0)
        return wn_fail(error, WN_INVALID, "a partitioned topic needs at least one partition");
    if (name->is_temporary)
        return wn_fail(error, WN_INVALID, "%s is the name of a temporary destination", name->full);
    if (name->partition >= 0)
        return wn_fail(error, WN_INVALID, "%s is the name of a partition", name->full);
    if (wn_topic_find(shard, name) || partitions_of(shard, wn_bytes_of(name->full)) > 0)
        return wn_fail(error, WN_EXISTS, "the topic %s already exists", name->full);
    return add_partitions(shard, name, 0, count, error);
}

static wn_status check_partitioned(const wn_shard *shard, const wn_role *role, const wn_topic_name *name,
                                   wn_error *error)
{
    wn_status status = wn_role_check(role, WN_MAY_ADMINISTER, name->full, error);
    if (status == WN_OK && partitions_of(shard, wn_bytes_of(name->full)) == 0)
        return wn_fail(error, WN_NOT_FOUND, "there is no partitioned topic %s", name->full);
    return status;
}

wn_status wn_partitions_grow(wn_shard *shard, const wn_role *role, const wn_topic_name *name, uint32_t count,
                             wn_error *error)
{
    wn_status status = check_partitioned(shard, role, name, error);
    if (status != WN_OK)
        return status;
    uint32_t current = wn_member_count(shard, name);
    if (count < current)
        return wn_fail(error, WN_INVALID, "%s has %u partitions, and their number can only grow", name->full,
                       current);
    return add_partitions(shard, name, current, count, error);
}

wn_status wn_partitions_delete(wn_shard *shard, const wn_role *role, const wn_topic_name *name, bool force,
                               wn_error *error)
{
    wn_status status = check_partitioned(shard, role, name, error);
    return status == WN_OK ? delete_members(shard, name, force, error) : status;
}

static bool is_listed(const char *full_name, const wn_role *role, wn_bytes space, unsigned kinds)
{
    unsigned kind = full_name[0] == 'p' ? WN_LIST_PERSISTENT : WN_LIST_NON_PERSISTENT;
    wn_error ignored;
    return (kinds & kind) && wn_is_in_namespace(full_name, space) &&
           wn_role_check(role, ANY_RIGHT, full_name, &ignored) == WN_OK;
}

wn_status wn_topics_list(wn_shard *shard, const wn_role *role, wn_bytes space, unsigned kinds,
                         wn_name_visitor visit, void *context, wn_error *error)
{
    wn_status status = wn_namespace_check(space, error);
    if (status == WN_OK && (kinds & WN_LIST_NEEDS_NAMESPACE))
        status = wn_require_namespace(shard, space, error);
    if (status != WN_OK)
        return status;
    if (kinds & WN_LIST_PARTITIONED) {
        for (const wn_family *family = shard->families; family; family = family->hh.next)
            if (family->partitions > 0 && is_listed(family->name, role, space, kinds))
                visit(context, family->name);
    } else {
        for (const wn_topic *topic = shard->topics; topic; topic = topic->hh.next)
            if (is_listed(topic->name, role, space, kinds))
                visit(context, topic->name);
    }
    return WN_OK;
}

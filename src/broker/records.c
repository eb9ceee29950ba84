#include "broker/records.h"

enum { KEPT_RECORD_ROOM = 64 * 1024 };

static void (*const appliers[])(wn_shard *, wn_reader *) = {
    [WN_RECORD_NAMESPACE] = wn_apply_namespace,
    [WN_RECORD_PARTITIONS] = wn_apply_partitions,
    [WN_RECORD_SCHEMA] = wn_apply_schema,
    [WN_RECORD_FAMILY_DELETED] = wn_apply_family_deleted,
    [WN_RECORD_TOPIC] = wn_apply_topic,
    [WN_RECORD_TOPIC_DELETED] = wn_apply_topic_deleted,
    [WN_RECORD_EPOCH] = wn_apply_epoch,
    [WN_RECORD_DROP] = wn_apply_drop,
    [WN_RECORD_EXPIRE] = wn_apply_expire,
    [WN_RECORD_SUBSCRIPTION] = wn_apply_subscription,
    [WN_RECORD_SUBSCRIPTION_DELETED] = wn_apply_subscription_deleted,
    [WN_RECORD_CONFIGURE] = wn_apply_configure,
    [WN_RECORD_SEEK] = wn_apply_seek,
    [WN_RECORD_SIFTED] = wn_apply_sifted,
    [WN_RECORD_ACKS] = wn_apply_acks,
    [WN_RECORD_SKIP_IDS] = wn_apply_skip_ids,
    [WN_RECORD_PASSED] = wn_apply_passed,
    [WN_RECORD_EXPIRED] = wn_apply_expired,
    [WN_RECORD_TRAITS] = wn_apply_traits,
    [WN_RECORD_FAILED] = wn_apply_failed,
    [WN_RECORD_TENANT] = wn_apply_tenant,
    [WN_RECORD_TENANT_DELETED] = wn_apply_tenant_deleted,
    [WN_RECORD_NAMESPACE_DELETED] = wn_apply_namespace_deleted,
    [WN_RECORD_TERMINATED] = wn_apply_terminated,
    [WN_RECORD_COMPACTED] = wn_apply_compacted,
    [WN_RECORD_SCHEMAS_DELETED] = wn_apply_schemas_deleted,
    [WN_RECORD_SHARD_STATE] = wn_apply_shard_state,
    [WN_RECORD_TOPIC_STATE] = wn_apply_topic_state,
    [WN_RECORD_SUBSCRIPTION_STATE] = wn_apply_subscription_state,
    [WN_RECORD_SEQUENCE] = wn_apply_sequence,
    [WN_RECORD_DELAY] = wn_apply_delay,
    [WN_RECORD_MARKS] = wn_apply_marks,
    [WN_RECORD_EXPIRING] = wn_apply_expiring,
    [WN_RECORD_REDELIVERIES] = wn_apply_redeliveries,
    [WN_RECORD_RESTING] = wn_apply_resting,
};

wn_status wn_record_apply(wn_shard *shard, wn_bytes record, wn_error *error)
{
    wn_reader reader = wn_reader_of(record);
    uint8_t type = wn_read_u8(&reader);
    if (type >= WN_COUNT(appliers) || !appliers[type])
        return wn_fail(error, WN_DAMAGED, "a record has the unknown type %u", type);
    appliers[type](shard, &reader);
    if (reader.failed || reader.left > 0)
        return wn_fail(error, WN_DAMAGED, "a record of type %u does not fit what came before it", type);
    return WN_OK;
}

static wn_buffer *begin(wn_shard *shard, wn_record_type type)
{
    assert(!shard->is_applying);
    shard->record.len = 0;
    wn_write_u8(&shard->record, (uint8_t)type);
    return &shard->record;
}

wn_buffer *wn_record_begin(wn_shard *shard, wn_record_type type)
{
    wn_record_acks(shard);
    return begin(shard, type);
}

void wn_record_commit(wn_shard *shard, bool is_logged)
{
    wn_error error;
    shard->is_applying = true;
    /* Applied first: a record that cannot be applied is a bug, and must not make the log unreadable. */
    if (wn_record_apply(shard, wn_buffer_bytes(&shard->record), &error) != WN_OK) {
        wn_report(shard->env, WN_LEVEL_ERROR, "internal error: %s", error.text);
        abort();
    }
    shard->is_applying = false;
    if (is_logged)
        wn_store_append_record(shard->store, wn_buffer_bytes(&shard->record));
    if (shard->record.capacity > KEPT_RECORD_ROOM)
        wn_buffer_free(&shard->record);
}

wn_buffer *wn_topic_record_begin(wn_topic *topic, wn_record_type type)
{
    wn_buffer *record = wn_record_begin(topic->shard, type);
    wn_write_varint(record, topic->id);
    return record;
}

void wn_topic_record_commit(wn_topic *topic)
{
    wn_record_commit(topic->shard, !topic->is_temporary);
}

static void record_acks_of(wn_shard *shard, bool durable_ones)
{
    wn_buffer *record = begin(shard, WN_RECORD_ACKS);
    WN_LIST_EACH (link, &shard->acking) {
        wn_subscription *subscription = WN_CONTAINER(link, wn_subscription, acking);
        if (subscription->is_durable != durable_ones)
            continue;
        wn_write_varint(record, subscription->id);
        wn_set_write(&subscription->acked, record);
        wn_set_clear(&subscription->acked);
        wn_link_remove(link);
    }
    if (record->len > 1)
        wn_record_commit(shard, durable_ones);
}

void wn_record_acks(wn_shard *shard)
{
    if (wn_list_is_empty(&shard->acking))
        return;
    record_acks_of(shard, true);
    record_acks_of(shard, false);
}

void wn_write_subscription(wn_buffer *record, uint64_t id, const wn_topic *topic, wn_bytes name,
                           unsigned flags, uint64_t no_local)
{
    wn_write_varint(record, id);
    wn_write_varint(record, topic->id);
    wn_write_sized(record, name);
    wn_write_varint(record, flags);
    wn_write_varint(record, no_local);
}

void wn_write_passing(wn_buffer *record, uint64_t id, uint64_t consumer, uint64_t below)
{
    wn_write_varint(record, id);
    wn_write_varint(record, consumer);
    wn_write_varint(record, below);
}

void wn_write_selector(wn_buffer *record, const wn_selector *selector)
{
    wn_write_sized(record, selector ? wn_selector_text(selector) : (wn_bytes){0});
}

void wn_write_configuration(wn_buffer *record, uint64_t id, uint32_t type, const wn_selector *brought,
                            wn_properties properties)
{
    wn_write_varint(record, id);
    wn_write_varint(record, type);
    wn_write_selector(record, brought);
    wn_write_varint(record, properties.count);
    for (size_t i = 0; i < properties.count; i++) {
        wn_write_sized(record, properties.items[i].name);
        wn_write_sized(record, properties.items[i].text);
    }
}

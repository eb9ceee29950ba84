/* apply_namespaces.c: applies the records about tenants and namespaces, and their policies to their topics.
 * One that is not made, and has nothing in it, is freed at once. */
#include "base/text.h"
#include "broker/catalog.h"
#include "broker/publish.h"
#include "broker/records.h"

static wn_tenant *ensure_tenant(wn_shard *shard, wn_bytes name)
{
    wn_tenant *tenant = wn_tenant_find(shard, name);
    if (!tenant) {
        tenant = wn_calloc(1, sizeof *tenant);
        tenant->name = wn_bytes_dup(name);
        WN_TABLE_ADD(shard->tenants, shard->seed, wn_bytes_of(tenant->name), tenant);
        shard->family_bytes += sizeof *tenant + name.len;
    }
    return tenant;
}

static void free_tenant_if_unused(wn_shard *shard, wn_tenant *tenant)
{
    if (tenant->is_made || tenant->namespace_count > 0)
        return;
    shard->family_bytes -= sizeof *tenant + strlen(tenant->name);
    WN_TABLE_REMOVE(shard->tenants, tenant);
    free(tenant->name);
    free(tenant);
}

static void forget_description(wn_shard *shard, wn_tenant *tenant)
{
    shard->family_bytes -= tenant->description.capacity;
    wn_buffer_free(&tenant->description);
}

static void unmake_tenant(wn_shard *shard, wn_tenant *tenant)
{
    tenant->is_made = false;
    forget_description(shard, tenant);
    free_tenant_if_unused(shard, tenant);
}

void wn_apply_tenant(wn_shard *shard, wn_reader *reader)
{
    wn_error error;
    wn_bytes name = wn_read_sized(reader);
    wn_bytes description = wn_read_sized(reader);
    reader->failed |= wn_tenant_check(name, &error) != WN_OK;
    if (reader->failed)
        return;
    wn_tenant *tenant = ensure_tenant(shard, name);
    tenant->is_made = true;
    forget_description(shard, tenant);
    wn_write_bytes(&tenant->description, description);
    shard->family_bytes += tenant->description.capacity;
}

void wn_apply_tenant_deleted(wn_shard *shard, wn_reader *reader)
{
    wn_tenant *tenant = wn_tenant_find(shard, wn_read_sized(reader));
    reader->failed |= !tenant;
    if (tenant)
        unmake_tenant(shard, tenant);
}

static wn_namespace *ensure_namespace(wn_shard *shard, wn_bytes name)
{
    wn_namespace *space = wn_namespace_find(shard, name);
    if (!space) {
        space = wn_calloc(1, sizeof *space);
        space->name = wn_bytes_dup(name);
        space->tenant = ensure_tenant(shard, wn_text_before(name, wn_text_find(name, '/')));
        space->tenant->namespace_count++;
        wn_list_init(&space->topics);
        WN_TABLE_ADD(shard->namespaces, shard->seed, wn_bytes_of(space->name), space);
        shard->family_bytes += sizeof *space + name.len;
    }
    return space;
}

static void free_namespace_if_unused(wn_shard *shard, wn_namespace *space)
{
    if (space->is_made || !wn_list_is_empty(&space->topics))
        return;
    shard->family_bytes -= sizeof *space + strlen(space->name);
    WN_TABLE_REMOVE(shard->namespaces, space);
    space->tenant->namespace_count--;
    free_tenant_if_unused(shard, space->tenant);
    free(space->name);
    free(space);
}

static void work_out_settings(wn_topic *topic)
{
    char *base = wn_bytes_dup((wn_bytes){(const uint8_t *)topic->name, topic->base_len});
    wn_topic_settings *settings = &topic->settings;
    *settings = wn_settings_for_topic(topic->shard->settings, base);
    free(base);
    settings->deduplication = wn_policy_of(topic, WN_POLICY_DEDUPLICATION, settings->deduplication) != 0;
    settings->ttl = wn_policy_of(topic, WN_POLICY_TTL, settings->ttl);
    settings->retention_time = wn_policy_of(topic, WN_POLICY_RETENTION_TIME, settings->retention_time);
    settings->retention_size = wn_policy_of(topic, WN_POLICY_RETENTION_SIZE, settings->retention_size);
    settings->limits_backlog = wn_policy_of(topic, WN_POLICY_BACKLOG_SIZE, settings->limits_backlog);
    topic->is_backlog_too_old &= wn_policy_of(topic, WN_POLICY_BACKLOG_AGE, WN_UNLIMITED) != WN_UNLIMITED;
    wn_update_gate(topic);
    wn_set_clear(&topic->spare); /* A compaction may need it now. */
    wn_mark_untidy(topic);
}

void wn_enter_namespace(wn_topic *topic)
{
    if (!topic->is_temporary) {
        wn_bytes name = {(const uint8_t *)topic->name + topic->space_from,
                         topic->space_to - topic->space_from};
        topic->space = ensure_namespace(topic->shard, name);
        wn_list_append(&topic->space->topics, &topic->in_namespace);
    }
    work_out_settings(topic);
}

void wn_leave_namespace(wn_topic *topic)
{
    wn_link_remove(&topic->in_namespace);
    if (topic->space)
        free_namespace_if_unused(topic->shard, topic->space);
}

static void change_namespace(wn_shard *shard, wn_namespace *space, bool is_made, const wn_policies *policies)
{
    space->is_made = is_made;
    space->policies = *policies;
    WN_LIST_EACH (link, &space->topics)
        work_out_settings(WN_CONTAINER(link, wn_topic, in_namespace));
    free_namespace_if_unused(shard, space);
}

void wn_write_namespace(wn_buffer *record, wn_bytes name, const wn_policies *policies)
{
    wn_write_sized(record, name);
    wn_write_varint(record, policies->is_set[WN_POLICY_DEDUPLICATION]
                                ? 1 + policies->values[WN_POLICY_DEDUPLICATION]
                                : 0);
    for (size_t i = WN_POLICY_DEDUPLICATION + 1; i < WN_POLICY_COUNT; i++) {
        if (policies->is_set[i]) {
            wn_write_varint(record, i);
            wn_write_varint(record, policies->values[i]);
        }
    }
}

void wn_apply_namespace(wn_shard *shard, wn_reader *reader)
{
    wn_error error;
    wn_policies policies = {0};
    wn_bytes name = wn_read_sized(reader);
    uint64_t deduplication = wn_read_varint(reader);
    reader->failed |= deduplication > 2 || wn_namespace_check(name, &error) != WN_OK;
    if (deduplication > 0)
        wn_policies_put(&policies, WN_POLICY_DEDUPLICATION, deduplication - 1);
    while (wn_reader_has_more(reader)) {
        uint64_t policy = wn_read_varint(reader);
        uint64_t value = wn_read_varint(reader);
        reader->failed |= policy == WN_POLICY_DEDUPLICATION || policy >= WN_POLICY_COUNT;
        if (!reader->failed)
            wn_policies_put(&policies, (wn_policy)policy, value);
    }
    if (!reader->failed)
        change_namespace(shard, ensure_namespace(shard, name), true, &policies);
}

void wn_apply_namespace_deleted(wn_shard *shard, wn_reader *reader)
{
    wn_namespace *space = wn_namespace_find(shard, wn_read_sized(reader));
    reader->failed |= !space;
    if (space)
        change_namespace(shard, space, false, &(wn_policies){0});
}

void wn_namespaces_free(wn_shard *shard)
{
    for (wn_namespace *each = shard->namespaces, *next; each; each = next) {
        next = each->hh.next;
        change_namespace(shard, each, false, &(wn_policies){0});
    }
    for (wn_tenant *each = shard->tenants, *next; each; each = next) {
        next = each->hh.next;
        unmake_tenant(shard, each);
    }
}

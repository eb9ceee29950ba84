#include "broker/namespaces.h"

#include <stdio.h>

#include "base/text.h"
#include "broker/catalog.h"
#include "broker/records.h"

wn_tenant *wn_tenant_find(const wn_shard *shard, wn_bytes name)
{
    wn_tenant *tenant = NULL;
    WN_TABLE_FIND(shard->tenants, shard->seed, name, tenant);
    return tenant;
}

wn_namespace *wn_namespace_find(const wn_shard *shard, wn_bytes name)
{
    wn_namespace *space = NULL;
    WN_TABLE_FIND(shard->namespaces, shard->seed, name, space);
    return space;
}

static wn_status require_tenant(const wn_shard *shard, wn_bytes name, wn_error *error)
{
    if (wn_bytes_is(name, WN_DEFAULT_TENANT) || wn_tenant_find(shard, name))
        return WN_OK;
    return wn_fail(error, WN_NOT_FOUND, "there is no tenant '%.*s'", WN_SHOW(name));
}

wn_status wn_require_namespace(const wn_shard *shard, wn_bytes name, wn_error *error)
{
    if (wn_bytes_is(name, WN_DEFAULT_NAMESPACE) || wn_namespace_find(shard, name))
        return WN_OK;
    return wn_fail(error, WN_NOT_FOUND, "there is no namespace '%.*s'%s", WN_SHOW(name),
                   shard->settings->namespaces_auto_create ? "" : ", and namespaces.auto_create is off");
}

wn_status wn_check_namespace_use(const wn_shard *shard, wn_bytes name, wn_error *error)
{
    return shard->settings->namespaces_auto_create ? WN_OK : wn_require_namespace(shard, name, error);
}

static wn_status check_role(const wn_role *role, wn_bytes resource, wn_error *error)
{
    char name[WN_NAME_MAX + 1];
    (void)snprintf(name, sizeof name, "%.*s", (int)resource.len, (const char *)resource.data);
    return wn_role_check(role, WN_MAY_ADMINISTER, name, error);
}

static wn_status check_tenant_access(const wn_role *role, wn_bytes tenant, wn_error *error)
{
    wn_status status = wn_tenant_check(tenant, error);
    return status == WN_OK ? check_role(role, tenant, error) : status;
}

static wn_status check_access(const wn_role *role, wn_bytes space, wn_error *error)
{
    wn_status status = wn_namespace_check(space, error);
    return status == WN_OK ? check_role(role, space, error) : status;
}

/* ---- Namespaces ---- */

static wn_status find_namespace(const wn_shard *shard, const wn_role *role, wn_bytes name,
                                wn_namespace **space, wn_error *error)
{
    wn_status status = check_access(role, name, error);
    if (status == WN_OK)
        status = wn_require_namespace(shard, name, error);
    *space = status == WN_OK ? wn_namespace_find(shard, name) : NULL;
    return status;
}

static wn_status store_namespace(wn_shard *shard, wn_bytes name, const wn_policies *policies, wn_error *error)
{
    /* A full broker must still take the policy that will empty it. */
    if (!wn_namespace_find(shard, name) &&
        wn_check_state_room(shard, sizeof(wn_namespace) + name.len, error) != WN_OK)
        return WN_FULL;
    wn_write_namespace(wn_record_begin(shard, WN_RECORD_NAMESPACE), name, policies);
    wn_record_commit(shard, true);
    return WN_OK;
}

wn_status wn_namespace_create(wn_shard *shard, const wn_role *role, wn_bytes name,
                              const wn_policies *policies, wn_error *error)
{
    wn_status status = check_access(role, name, error);
    if (status == WN_OK && !shard->settings->namespaces_auto_create)
        status = require_tenant(shard, wn_text_before(name, wn_text_find(name, '/')), error);
    if (status != WN_OK)
        return status;
    const wn_namespace *space = wn_namespace_find(shard, name);
    if ((space && space->is_made) || wn_bytes_is(name, WN_DEFAULT_NAMESPACE))
        return wn_fail(error, WN_EXISTS, "the namespace '%.*s' already exists", WN_SHOW(name));
    return store_namespace(shard, name, policies, error);
}

wn_status wn_namespace_get(wn_shard *shard, const wn_role *role, wn_bytes name, wn_policies *policies,
                           wn_error *error)
{
    wn_namespace *space = NULL;
    wn_status status = find_namespace(shard, role, name, &space, error);
    *policies = space ? space->policies : (wn_policies){0};
    return status;
}

wn_status wn_namespace_set(wn_shard *shard, const wn_role *role, wn_bytes name, const wn_policies *policies,
                           wn_error *error)
{
    wn_status status = check_access(role, name, error);
    if (status == WN_OK)
        status = wn_check_namespace_use(shard, name, error);
    return status == WN_OK ? store_namespace(shard, name, policies, error) : status;
}

wn_status wn_namespace_unload(wn_shard *shard, const wn_role *role, wn_bytes name, wn_error *error)
{
    wn_namespace *space = NULL;
    wn_status status = find_namespace(shard, role, name, &space, error);
    if (space) {
        WN_LIST_EACH (link, &space->topics)
            wn_disconnect_pulsar_clients(WN_CONTAINER(link, wn_topic, in_namespace));
    }
    return status;
}

static void commit_deletion(wn_shard *shard, wn_record_type type, wn_bytes name)
{
    wn_write_sized(wn_record_begin(shard, type), name);
    wn_record_commit(shard, true);
}

/* `name` is not its own, since it frees itself with the last thing in it. */
static void remove_namespace(wn_shard *shard, wn_bytes name)
{
    for (wn_family *each = shard->families, *next; each; each = next) {
        next = each->hh.next;
        if (wn_is_in_namespace(each->name, name))
            commit_deletion(shard, WN_RECORD_FAMILY_DELETED, wn_bytes_of(each->name));
    }
    wn_namespace *space;
    while ((space = wn_namespace_find(shard, name)) && !wn_list_is_empty(&space->topics))
        wn_topic_remove(WN_CONTAINER(space->topics.next, wn_topic, in_namespace));
    if (space)
        commit_deletion(shard, WN_RECORD_NAMESPACE_DELETED, name);
}

wn_status wn_namespace_delete(wn_shard *shard, const wn_role *role, wn_bytes name, bool force,
                              wn_error *error)
{
    wn_namespace *space = NULL;
    wn_status status = find_namespace(shard, role, name, &space, error);
    if (status != WN_OK)
        return status;
    if (!space || wn_bytes_is(name, WN_DEFAULT_NAMESPACE))
        return wn_fail(error, WN_UNSUPPORTED, "the namespace " WN_DEFAULT_NAMESPACE " always exists");
    if (!force && !wn_list_is_empty(&space->topics))
        return wn_fail(error, WN_EXISTS, "the namespace '%s' has topics: delete them, or force the deletion",
                       space->name);
    remove_namespace(shard, name);
    return WN_OK;
}

/* ---- Tenants ---- */

/* As with a namespace, the default one may be there without being in the table. */
static wn_status find_tenant(const wn_shard *shard, const wn_role *role, wn_bytes name, wn_tenant **tenant,
                             wn_error *error)
{
    wn_status status = check_tenant_access(role, name, error);
    if (status == WN_OK)
        status = require_tenant(shard, name, error);
    *tenant = status == WN_OK ? wn_tenant_find(shard, name) : NULL;
    return status;
}

wn_status wn_namespaces_list(wn_shard *shard, const wn_role *role, wn_bytes name, wn_name_visitor visit,
                             void *context, wn_error *error)
{
    wn_tenant *tenant = NULL;
    wn_status status = find_tenant(shard, role, name, &tenant, error);
    if (status == WN_OK && wn_bytes_is(name, WN_DEFAULT_TENANT))
        visit(context, WN_DEFAULT_NAMESPACE);
    for (const wn_namespace *each = tenant ? shard->namespaces : NULL; each; each = each->hh.next)
        if (each->tenant == tenant && strcmp(each->name, WN_DEFAULT_NAMESPACE) != 0)
            visit(context, each->name);
    return status;
}

static wn_status store_tenant(wn_shard *shard, wn_bytes name, wn_bytes description, wn_error *error)
{
    wn_status status = wn_check_state_room(shard, sizeof(wn_tenant) + name.len + description.len, error);
    if (status != WN_OK)
        return status;
    wn_buffer *record = wn_record_begin(shard, WN_RECORD_TENANT);
    wn_write_sized(record, name);
    wn_write_sized(record, description);
    wn_record_commit(shard, true);
    return WN_OK;
}

wn_status wn_tenant_create(wn_shard *shard, const wn_role *role, wn_bytes name, wn_bytes description,
                           wn_error *error)
{
    wn_status status = check_tenant_access(role, name, error);
    if (status != WN_OK)
        return status;
    const wn_tenant *tenant = wn_tenant_find(shard, name);
    if ((tenant && tenant->is_made) || wn_bytes_is(name, WN_DEFAULT_TENANT))
        return wn_fail(error, WN_EXISTS, "the tenant '%.*s' already exists", WN_SHOW(name));
    return store_tenant(shard, name, description, error);
}

wn_status wn_tenant_update(wn_shard *shard, const wn_role *role, wn_bytes name, wn_bytes description,
                           wn_error *error)
{
    wn_tenant *tenant = NULL;
    wn_status status = find_tenant(shard, role, name, &tenant, error);
    return status == WN_OK ? store_tenant(shard, name, description, error) : status;
}

wn_status wn_tenant_get(wn_shard *shard, const wn_role *role, wn_bytes name, wn_bytes *description,
                        wn_error *error)
{
    wn_tenant *tenant = NULL;
    wn_status status = find_tenant(shard, role, name, &tenant, error);
    *description = tenant ? wn_buffer_bytes(&tenant->description) : (wn_bytes){0};
    return status;
}

wn_status wn_tenants_list(wn_shard *shard, const wn_role *role, wn_name_visitor visit, void *context,
                          wn_error *error)
{
    wn_status status = wn_role_check(role, WN_MAY_ADMINISTER, "the broker", error);
    if (status != WN_OK)
        return status;
    visit(context, WN_DEFAULT_TENANT);
    for (const wn_tenant *each = shard->tenants; each; each = each->hh.next)
        if (strcmp(each->name, WN_DEFAULT_TENANT) != 0)
            visit(context, each->name);
    return WN_OK;
}

wn_status wn_tenant_delete(wn_shard *shard, const wn_role *role, wn_bytes name, bool force, wn_error *error)
{
    wn_tenant *tenant = NULL;
    wn_status status = find_tenant(shard, role, name, &tenant, error);
    if (status != WN_OK)
        return status;
    if (!tenant || wn_bytes_is(name, WN_DEFAULT_TENANT))
        return wn_fail(error, WN_UNSUPPORTED, "the tenant " WN_DEFAULT_TENANT " always exists");
    if (!force && tenant->namespace_count > 0)
        return wn_fail(error, WN_EXISTS, "the tenant '%s' has namespaces: delete them, or force the deletion",
                       tenant->name);
    for (wn_namespace *each = shard->namespaces, *next; each; each = next) {
        next = each->hh.next;
        if (!wn_bytes_equal(wn_bytes_of(each->tenant->name), name))
            continue;
        char *copy = wn_strdup(each->name);
        remove_namespace(shard, wn_bytes_of(copy));
        free(copy);
    }
    if (wn_tenant_find(shard, name))
        commit_deletion(shard, WN_RECORD_TENANT_DELETED, name);
    return WN_OK;
}

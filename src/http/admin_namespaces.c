/* admin_namespaces.c: the routes of tenants and namespaces. */
#include "http/admin.h"
#include "http/request.h"

static void append_name(void *names, const char *name)
{
    json_array_append_new(names, json_string(name));
}

wn_status wn_http_get_clusters(wn_http_call *call)
{
    call->reply = json_pack("[s]", WN_CLUSTER);
    return WN_OK;
}

wn_status wn_http_get_tenants(wn_http_call *call)
{
    call->reply = json_array();
    return wn_tenants_list(call->shard, call->role, append_name, call->reply, &call->error);
}

wn_status wn_http_get_tenant(wn_http_call *call)
{
    wn_bytes description = {0};
    wn_status status = wn_tenant_get(call->shard, call->role, call->tenant, &description, &call->error);
    if (description.len > 0)
        call->reply = json_loadb((const char *)description.data, description.len, 0, NULL);
    if (!call->reply)
        call->reply = json_pack("{s:[],s:[s]}", "adminRoles", "allowedClusters", WN_CLUSTER);
    return status;
}

static wn_status copy_names(wn_http_call *call, const json_t *body, const char *key, json_t *description)
{
    json_t *names = json_object_get(body, key);
    bool is_list = !names || json_is_null(names) || json_is_array(names);
    for (size_t i = 0; i < json_array_size(names); i++)
        is_list &= json_is_string(json_array_get(names, i));
    if (!is_list)
        return wn_fail(&call->error, WN_INVALID, "%s must be a list of strings", key);
    json_object_set_new(description, key, json_is_array(names) ? json_incref(names) : json_array());
    return WN_OK;
}

typedef wn_status tenant_change(wn_shard *, const wn_role *, wn_bytes tenant, wn_bytes description,
                                wn_error *);

static wn_status change_tenant(wn_http_call *call, tenant_change *change)
{
    json_t *body = NULL;
    json_t *description = json_object();
    wn_status status = wn_http_read_body(call, &body);
    if (status == WN_OK && !json_is_null(body) && !json_is_object(body))
        status = wn_fail(&call->error, WN_INVALID,
                         "the body must be a JSON object, with any of adminRoles and allowedClusters");
    if (status == WN_OK)
        status = copy_names(call, body, "adminRoles", description);
    if (status == WN_OK)
        status = copy_names(call, body, "allowedClusters", description);
    char *text = json_dumps(description, JSON_COMPACT);
    if (status == WN_OK)
        status = change(call->shard, call->role, call->tenant, wn_bytes_of(text), &call->error);
    free(text);
    json_decref(description);
    json_decref(body);
    return status;
}

wn_status wn_http_put_tenant(wn_http_call *call)
{
    return change_tenant(call, wn_tenant_create);
}

wn_status wn_http_post_tenant(wn_http_call *call)
{
    return change_tenant(call, wn_tenant_update);
}

wn_status wn_http_delete_tenant(wn_http_call *call)
{
    return wn_tenant_delete(call->shard, call->role, call->tenant, wn_http_flag(call, "force"), &call->error);
}

wn_status wn_http_get_namespaces(wn_http_call *call)
{
    call->reply = json_array();
    return wn_namespaces_list(call->shard, call->role, call->tenant, append_name, call->reply, &call->error);
}

wn_status wn_http_get_namespace(wn_http_call *call)
{
    wn_policies policies;
    wn_status status = wn_namespace_get(call->shard, call->role, call->space, &policies, &call->error);
    call->reply = wn_http_describe_policies(&policies);
    json_object_set_new(call->reply, "replication_clusters", json_pack("[s]", WN_CLUSTER));
    return status;
}

wn_status wn_http_put_namespace(wn_http_call *call)
{
    json_t *body = NULL;
    wn_policies policies = {0};
    wn_status status = wn_http_read_body(call, &body);
    if (status == WN_OK && !json_is_null(body) && !json_is_object(body))
        status = wn_fail(&call->error, WN_INVALID, "the body must be empty, or a JSON object of policies");
    if (status == WN_OK)
        status = wn_http_read_policies(call, body, &policies);
    if (status == WN_OK)
        status = wn_namespace_create(call->shard, call->role, call->space, &policies, &call->error);
    json_decref(body);
    return status;
}

wn_status wn_http_delete_namespace(wn_http_call *call)
{
    return wn_namespace_delete(call->shard, call->role, call->space, wn_http_flag(call, "force"),
                               &call->error);
}

wn_status wn_http_put_namespace_unload(wn_http_call *call)
{
    return wn_namespace_unload(call->shard, call->role, call->space, &call->error);
}

/* admin.c: the routes that make, list and delete topics, partitions and subscriptions. */
#include "http/admin.h"

#include "http/json.h"
#include "http/request.h"

wn_status wn_http_get_health(wn_http_call *call)
{
    wn_status status = wn_shard_health(call->shard, &call->error);
    if (status == WN_OK)
        call->reply = json_pack("{s:s}", "status", "ok");
    return status;
}

wn_status wn_http_get_broker_health(wn_http_call *call)
{
    call->content_type = "text/plain";
    wn_write_bytes(&call->content, WN_LITERAL("ok"));
    return wn_shard_health(call->shard, &call->error);
}

static void note_name(void *names, const char *name)
{
    json_object_set_new(names, name, json_null());
}

/* Takes the object that note_name() filled, which keeps their order and drops repeats. */
static wn_status reply_names(wn_http_call *call, wn_status status, json_t *names)
{
    const char *name;
    json_t *unused;
    call->reply = json_array();
    json_object_foreach (names, name, unused)
        json_array_append_new(call->reply, json_string(name));
    json_decref(names);
    return status;
}

static wn_status list_topics(wn_http_call *call, unsigned kinds)
{
    json_t *names = json_object();
    return reply_names(
        call, wn_topics_list(call->shard, call->role, call->space, kinds, note_name, names, &call->error),
        names);
}

static unsigned domain_of(const wn_http_call *call)
{
    return call->topic.is_persistent ? WN_LIST_PERSISTENT : WN_LIST_NON_PERSISTENT;
}

wn_status wn_http_get_topics(wn_http_call *call)
{
    return list_topics(call, domain_of(call));
}

wn_status wn_http_get_partitioned_topics(wn_http_call *call)
{
    return list_topics(call, domain_of(call) | WN_LIST_PARTITIONED);
}

wn_status wn_http_get_namespace_topics(wn_http_call *call)
{
    unsigned kinds =
        wn_http_parameter_is(call, "mode", "NON_PERSISTENT") ? WN_LIST_NON_PERSISTENT : WN_LIST_PERSISTENT;
    if (wn_http_parameter_is(call, "mode", "ALL"))
        kinds |= WN_LIST_NON_PERSISTENT;
    return list_topics(call, kinds | WN_LIST_NEEDS_NAMESPACE);
}

static wn_status refuse_topic_properties(wn_http_call *call, const json_t *properties)
{
    if (json_object_size(properties) == 0)
        return WN_OK;
    call->status_code = 501;
    return wn_fail(&call->error, WN_UNSUPPORTED, "the properties of a topic are not implemented");
}

wn_status wn_http_put_topic(wn_http_call *call)
{
    json_t *body = NULL;
    wn_status status = wn_http_read_body(call, &body);
    if (status == WN_OK)
        status = refuse_topic_properties(call, body);
    json_decref(body);
    return status == WN_OK ? wn_topic_create(call->shard, call->role, &call->topic, &call->error) : status;
}

wn_status wn_http_delete_topic(wn_http_call *call)
{
    return wn_topic_delete(call->shard, call->role, &call->topic, wn_http_flag(call, "force"), &call->error);
}

wn_status wn_http_get_partitions(wn_http_call *call)
{
    uint32_t count = 0;
    wn_status status = wn_partitions_count(call->shard, call->role, &call->topic, &count, &call->error);
    call->reply = json_pack("{s:I}", "partitions", (json_int_t)count);
    /* So a client asks about a topic that it is about to use. */
    return status == WN_NOT_FOUND && wn_http_flag(call, "checkAllowAutoCreation") ? WN_OK : status;
}

/* The body is a bare number, or as newer clients send it, an object with one. */
static wn_status read_partition_count(wn_http_call *call, uint32_t *count)
{
    json_t *body = NULL;
    wn_status status = wn_http_read_body(call, &body);
    json_int_t number = json_integer_value(json_is_object(body) ? json_object_get(body, "partitions") : body);
    if (status == WN_OK)
        status = refuse_topic_properties(call, json_object_get(body, "properties"));
    json_decref(body);
    if (status == WN_OK && (number < 1 || number > INT32_MAX))
        return wn_fail(&call->error, WN_INVALID, "the body must be the number of partitions, from 1 up");
    *count = (uint32_t)number;
    return status;
}

wn_status wn_http_put_partitions(wn_http_call *call)
{
    uint32_t count = 0;
    wn_status status = read_partition_count(call, &count);
    return status == WN_OK ? wn_partitions_create(call->shard, call->role, &call->topic, count, &call->error)
                           : status;
}

wn_status wn_http_post_partitions(wn_http_call *call)
{
    uint32_t count = 0;
    wn_status status = read_partition_count(call, &count);
    return status == WN_OK ? wn_partitions_grow(call->shard, call->role, &call->topic, count, &call->error)
                           : status;
}

wn_status wn_http_delete_partitions(wn_http_call *call)
{
    return wn_partitions_delete(call->shard, call->role, &call->topic, wn_http_flag(call, "force"),
                                &call->error);
}

wn_status wn_http_get_subscriptions(wn_http_call *call)
{
    json_t *names = json_object();
    return reply_names(
        call, wn_subscriptions_list(call->shard, call->role, &call->topic, note_name, names, &call->error),
        names);
}

static wn_status read_start(wn_http_call *call, json_t *body, wn_position *start)
{
    const json_t *ledger = json_object_get(body, "ledgerId");
    const json_t *entry = json_object_get(body, "entryId");
    *start = (wn_position){.kind = WN_AT_LATEST};
    if (!json_is_null(body) && !json_is_object(body))
        return wn_fail(&call->error, WN_INVALID,
                       "the body must be a JSON object, with any of ledgerId, entryId and properties");
    /* Pulsar's clients add numbers and flags that mean nothing here. Anything else may be a selector gone
     * astray. */
    const char *name;
    json_t *value;
    json_object_foreach (body, name, value)
        if (strcmp(name, "properties") != 0 && (json_is_object(value) || json_is_string(value)) &&
            value != ledger && value != entry)
            return wn_fail(&call->error, WN_INVALID,
                           "the body has '%.200s'; " WN_SELECTOR_PROPERTY
                           " and the like belong inside \"properties\"",
                           name);
    return ledger || entry ? wn_http_read_position(call, body, start) : WN_OK;
}

wn_status wn_http_put_subscription(wn_http_call *call)
{
    json_t *body = NULL;
    wn_position start;
    wn_properties properties = {0};
    wn_status status = wn_http_read_body(call, &body);
    if (status == WN_OK)
        status = read_start(call, body, &start);
    if (status == WN_OK)
        status = wn_http_read_properties(call, json_object_get(body, "properties"), &properties);
    if (status == WN_OK)
        status = wn_subscription_create(call->shard, call->role, &call->topic, call->subscription, start,
                                        properties, &call->error);
    free((void *)properties.items);
    json_decref(body);
    return status;
}

wn_status wn_http_delete_subscription(wn_http_call *call)
{
    return wn_subscription_delete(call->shard, call->role, &call->topic, call->subscription,
                                  wn_http_flag(call, "force"), &call->error);
}

wn_status wn_http_get_properties(wn_http_call *call)
{
    wn_properties properties = {0};
    wn_status status = wn_subscription_get_properties(call->shard, call->role, &call->topic,
                                                      call->subscription, &properties, &call->error);
    call->reply = wn_json_properties(properties);
    return status;
}

wn_status wn_http_put_properties(wn_http_call *call)
{
    json_t *body = NULL;
    wn_properties properties = {0};
    wn_status status = wn_http_read_body(call, &body);
    if (status == WN_OK && !json_is_object(body))
        status =
            wn_fail(&call->error, WN_INVALID, "the body must be a JSON object; {} removes every property");
    if (status == WN_OK)
        status = wn_http_read_properties(call, body, &properties);
    if (status == WN_OK)
        status = wn_subscription_set_properties(call->shard, call->role, &call->topic, call->subscription,
                                                properties, &call->error);
    free((void *)properties.items);
    json_decref(body);
    return status;
}

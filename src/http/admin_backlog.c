/* admin_backlog.c: the routes that reset a subscription, or skip or expire its messages. */
#include "http/admin.h"
#include "http/request.h"

wn_status wn_http_read_position(wn_http_call *call, const json_t *id, wn_position *position)
{
    const json_t *ledger = json_object_get(id, "ledgerId");
    const json_t *entry = json_object_get(id, "entryId");
    const json_t *index = json_object_get(id, "batchIndex");
    if (!json_is_integer(ledger) || !json_is_integer(entry))
        return wn_fail(&call->error, WN_INVALID,
                       "ledgerId and entryId must both be integers; -1 and -1 is the earliest");
    *position = json_integer_value(ledger) == INT64_MAX
                    ? (wn_position){.kind = WN_AT_LATEST}
                    : wn_position_of_id(json_integer_value(ledger), json_integer_value(entry));
    bool is_excluded = json_is_true(json_object_get(id, "excluded")) && json_integer_value(entry) >= 0;
    if (position->kind == WN_AT_MESSAGE)
        position->value += is_excluded;
    else if (position->kind == WN_AT_ENTRY && json_is_integer(index) && json_integer_value(index) >= 0)
        position->member = (uint32_t)WN_MIN(json_integer_value(index), INT32_MAX) + is_excluded;
    else if (position->kind == WN_AT_ENTRY && is_excluded)
        position->kind = WN_AFTER_ENTRY;
    return WN_OK;
}

static wn_status act_at_id(wn_http_call *call, wn_status (*act)(const wn_backlog_call *, wn_position))
{
    json_t *body = NULL;
    wn_position position;
    wn_backlog_call asked = wn_http_backlog_call(call);
    wn_status status = wn_http_read_body(call, &body);
    if (status == WN_OK)
        status = wn_http_read_position(call, body, &position);
    json_decref(body);
    return status == WN_OK ? act(&asked, position) : status;
}

wn_status wn_http_post_reset_to_id(wn_http_call *call)
{
    return act_at_id(call, wn_backlog_reset);
}

wn_status wn_http_post_expire_by_id(wn_http_call *call)
{
    return act_at_id(call, wn_backlog_expire);
}

wn_status wn_http_post_reset_to_time(wn_http_call *call)
{
    int64_t time_ms = 0;
    wn_backlog_call asked = wn_http_backlog_call(call);
    wn_status status = wn_http_number(call, call->arguments[0], "the time in milliseconds", 0, &time_ms);
    return status == WN_OK
               ? wn_backlog_reset(&asked, (wn_position){.kind = WN_AT_TIME, .value = (uint64_t)time_ms})
               : status;
}

wn_status wn_http_post_expire_by_age(wn_http_call *call)
{
    int64_t seconds = 0;
    wn_backlog_call asked = wn_http_backlog_call(call);
    wn_status status = wn_http_number(call, call->arguments[0], "the age in seconds", 0, &seconds);
    wn_env *env = wn_shard_env(call->shard);
    uint64_t now_ms = env->wall_ms(env);
    uint64_t kept_from_ms = (uint64_t)seconds > now_ms / 1000 ? 0 : now_ms - (uint64_t)seconds * 1000 + 1;
    return status == WN_OK
               ? wn_backlog_expire(&asked, (wn_position){.kind = WN_AT_TIME, .value = kept_from_ms})
               : status;
}

wn_status wn_http_post_skip(wn_http_call *call)
{
    int64_t count = 0;
    wn_backlog_call asked = wn_http_backlog_call(call);
    wn_status status = wn_http_number(call, call->arguments[0], "the number of messages", 0, &count);
    return status == WN_OK ? wn_backlog_skip(&asked, (uint64_t)count) : status;
}

wn_status wn_http_post_skip_all(wn_http_call *call)
{
    wn_backlog_call asked = wn_http_backlog_call(call);
    return wn_backlog_clear(&asked);
}

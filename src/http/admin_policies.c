/* admin_policies.c: a namespace's policies, between Pulsar's JSON and units and the broker's. */
#include <inttypes.h>

#include "broker/schemas.h"
#include "http/admin.h"
#include "http/request.h"

enum { SECOND_MS = 1000, MINUTE_MS = 60000, MEGABYTE = 1 << 20 };

/* Gives `unit` times the number, and WN_UNLIMITED for -1. Some clients send it as a string. */
static wn_status read_amount(wn_http_call *call, const json_t *value, const char *what, uint64_t unit,
                             uint64_t *amount)
{
    int64_t number = json_integer_value(value);
    int64_t most = (int64_t)(INT64_MAX / unit);
    bool is_number = json_is_integer(value) ||
                     (json_is_string(value) && wn_http_number(call, wn_bytes_of(json_string_value(value)),
                                                              what, -1, &number) == WN_OK);
    if (!is_number || number < -1 || number > most)
        return wn_fail(&call->error, WN_INVALID,
                       "%s must be a whole number up to %" PRId64 ", or -1 for no limit", what, most);
    *amount = number < 0 ? WN_UNLIMITED : (uint64_t)number * unit;
    return WN_OK;
}

static json_int_t amount_of(const wn_policies *policies, wn_policy policy, uint64_t unit,
                            json_int_t unlimited)
{
    uint64_t amount = policies->values[policy];
    return amount == WN_UNLIMITED ? unlimited : (json_int_t)(amount / unit);
}

/* For a policy that 0 turns off. */
static wn_status read_trigger(wn_http_call *call, const json_t *value, const char *what, uint64_t unit,
                              wn_policy policy, wn_policies *policies)
{
    uint64_t amount = 0;
    wn_status status = read_amount(call, value, what, unit, &amount);
    wn_policies_put(policies, policy, amount == 0 ? WN_UNLIMITED : amount);
    return status;
}

static wn_status read_deduplication(wn_http_call *call, const json_t *value, wn_policies *policies)
{
    wn_policies_put(policies, WN_POLICY_DEDUPLICATION, json_is_true(value));
    return json_is_boolean(value) ? WN_OK
                                  : wn_fail(&call->error, WN_INVALID, "deduplication must be true or false");
}

static json_t *describe_deduplication(const wn_policies *policies)
{
    return json_boolean(policies->values[WN_POLICY_DEDUPLICATION]);
}

static wn_status read_ttl(wn_http_call *call, const json_t *value, wn_policies *policies)
{
    return read_trigger(call, value, "the time to live, in seconds,", SECOND_MS, WN_POLICY_TTL, policies);
}

static json_t *describe_ttl(const wn_policies *policies)
{
    return json_integer(amount_of(policies, WN_POLICY_TTL, SECOND_MS, 0));
}

static wn_status read_threshold(wn_http_call *call, const json_t *value, wn_policies *policies)
{
    return read_trigger(call, value, "the compaction threshold, in bytes,", 1, WN_POLICY_COMPACTION_THRESHOLD,
                        policies);
}

static json_t *describe_threshold(const wn_policies *policies)
{
    return json_integer(amount_of(policies, WN_POLICY_COMPACTION_THRESHOLD, 1, 0));
}

#define MINUTES "retentionTimeInMinutes"
#define MEGABYTES "retentionSizeInMB"

static wn_status read_retention(wn_http_call *call, const json_t *value, wn_policies *policies)
{
    uint64_t time_ms = 0;
    uint64_t size = 0;
    wn_status status = read_amount(call, json_object_get(value, MINUTES), MINUTES, MINUTE_MS, &time_ms);
    if (status == WN_OK)
        status = read_amount(call, json_object_get(value, MEGABYTES), MEGABYTES, MEGABYTE, &size);
    if (status == WN_OK && (time_ms == 0) != (size == 0))
        return wn_fail(&call->error, WN_INVALID,
                       "a 0 would keep nothing: make both " MINUTES " and " MEGABYTES
                       " 0, or use -1 for no limit");
    wn_policies_put(policies, WN_POLICY_RETENTION_TIME, time_ms);
    wn_policies_put(policies, WN_POLICY_RETENTION_SIZE, size);
    return status;
}

static json_t *describe_retention(const wn_policies *policies)
{
    return json_pack("{s:I,s:I}", MINUTES, amount_of(policies, WN_POLICY_RETENTION_TIME, MINUTE_MS, -1),
                     MEGABYTES, amount_of(policies, WN_POLICY_RETENTION_SIZE, MEGABYTE, -1));
}

#define NO_STRATEGY "UNDEFINED"

static const char *const strategies[] = {[0] = "ALWAYS_COMPATIBLE",
                                         [WN_SCHEMA_READS_OLD] = "BACKWARD",
                                         [WN_SCHEMA_IS_READ] = "FORWARD",
                                         [WN_SCHEMA_READS_OLD | WN_SCHEMA_IS_READ] = "FULL",
                                         [WN_SCHEMA_TRANSITIVE | WN_SCHEMA_READS_OLD] = "BACKWARD_TRANSITIVE",
                                         [WN_SCHEMA_TRANSITIVE | WN_SCHEMA_IS_READ] = "FORWARD_TRANSITIVE",
                                         [WN_SCHEMA_TRANSITIVE | WN_SCHEMA_READS_OLD | WN_SCHEMA_IS_READ] =
                                             "FULL_TRANSITIVE",
                                         [WN_SCHEMA_NEVER_CHANGES] = "ALWAYS_INCOMPATIBLE"};

static wn_status read_strategy(wn_http_call *call, const json_t *value, wn_policies *policies)
{
    wn_bytes name = wn_bytes_of(json_string_value(value));
    policies->is_set[WN_POLICY_SCHEMA_STRATEGY] = false;
    if (json_is_string(value) && (name.len == 0 || wn_bytes_is_any_case(name, NO_STRATEGY)))
        return WN_OK;
    for (size_t i = 0; i < WN_COUNT(strategies); i++) {
        if (strategies[i] && wn_bytes_is_any_case(name, strategies[i])) {
            wn_policies_put(policies, WN_POLICY_SCHEMA_STRATEGY, i);
            return WN_OK;
        }
    }
    return wn_fail(&call->error, WN_INVALID,
                   "the strategy must be one of the strings BACKWARD, FORWARD and FULL, each with or without "
                   "_TRANSITIVE, ALWAYS_COMPATIBLE, ALWAYS_INCOMPATIBLE and " NO_STRATEGY);
}

const char *wn_http_strategy_name(uint64_t strategy)
{
    return strategy < WN_COUNT(strategies) && strategies[strategy] ? strategies[strategy] : NO_STRATEGY;
}

static json_t *describe_strategy(const wn_policies *policies)
{
    return json_string(
        wn_http_strategy_name(wn_policies_get(policies, WN_POLICY_SCHEMA_STRATEGY, UINT64_MAX)));
}

typedef struct {
    const char *route, *field;
    wn_policy first, last;
    wn_status (*read)(wn_http_call *, const json_t *value, wn_policies *);
    json_t *(*describe)(const wn_policies *);
} policy_kind;

static const policy_kind kinds[] = {
    {"deduplication", "deduplicationEnabled", WN_POLICY_DEDUPLICATION, WN_POLICY_DEDUPLICATION,
     read_deduplication, describe_deduplication},
    {"messageTTL", "message_ttl_in_seconds", WN_POLICY_TTL, WN_POLICY_TTL, read_ttl, describe_ttl},
    {"retention", "retention_policies", WN_POLICY_RETENTION_TIME, WN_POLICY_RETENTION_SIZE, read_retention,
     describe_retention},
    {"compactionThreshold", "compaction_threshold", WN_POLICY_COMPACTION_THRESHOLD,
     WN_POLICY_COMPACTION_THRESHOLD, read_threshold, describe_threshold},
    {"schemaCompatibilityStrategy", "schema_compatibility_strategy", WN_POLICY_SCHEMA_STRATEGY,
     WN_POLICY_SCHEMA_STRATEGY, read_strategy, describe_strategy},
};

static const policy_kind *kind_of(const wn_http_call *call)
{
    const policy_kind *kind = kinds;
    while (strcmp(kind->route, strrchr(call->pattern, '/') + 1) != 0)
        kind++;
    return kind;
}

/* NULL if it is not set, except for the strategy, which has a word for that. */
static json_t *describe(const policy_kind *kind, const wn_policies *policies)
{
    return policies->is_set[kind->first] || kind->first == WN_POLICY_SCHEMA_STRATEGY
               ? kind->describe(policies)
               : NULL;
}

/* Setting a policy may make the namespace. */
static wn_status get_for_change(wn_http_call *call, wn_policies *policies)
{
    wn_status status = wn_namespace_get(call->shard, call->role, call->space, policies, &call->error);
    return status == WN_NOT_FOUND ? WN_OK : status;
}

static wn_status unset(wn_http_call *call, wn_policy first, wn_policy last)
{
    wn_policies policies;
    wn_status status = wn_namespace_get(call->shard, call->role, call->space, &policies, &call->error);
    if (status != WN_OK || !policies.is_set[first])
        return status;
    policies.is_set[first] = policies.is_set[last] = false;
    return wn_namespace_set(call->shard, call->role, call->space, &policies, &call->error);
}

wn_status wn_http_get_policy(wn_http_call *call)
{
    wn_policies policies;
    wn_status status = wn_namespace_get(call->shard, call->role, call->space, &policies, &call->error);
    json_t *value = describe(kind_of(call), &policies);
    if (!json_is_string(value)) {
        call->reply = value;
        return status;
    }
    /* The Go client takes the word from the raw text, and would take a line end with it. */
    call->content_type = "application/json";
    wn_buffer_printf(&call->content, "\"%s\"", json_string_value(value));
    json_decref(value);
    return status;
}

wn_status wn_http_set_policy(wn_http_call *call)
{
    json_t *body = NULL;
    wn_policies policies;
    wn_status status = get_for_change(call, &policies);
    if (status == WN_OK)
        status = wn_http_read_body(call, &body);
    if (status == WN_OK)
        status = kind_of(call)->read(call, body, &policies);
    json_decref(body);
    return status == WN_OK ? wn_namespace_set(call->shard, call->role, call->space, &policies, &call->error)
                           : status;
}

wn_status wn_http_delete_policy(wn_http_call *call)
{
    return unset(call, kind_of(call)->first, kind_of(call)->last);
}

/* ---- Backlog quotas, of which there are two ---- */

#define HOLD "producer_request_hold"
#define FAIL "producer_exception"

typedef struct {
    const char *type, *field;
    wn_policy limit, holds;
    uint64_t unit;
} quota_kind;

static const quota_kind quotas[] = {
    {"destination_storage", "limitSize", WN_POLICY_BACKLOG_SIZE, WN_POLICY_BACKLOG_SIZE_HOLDS, 1},
    {"message_age", "limitTime", WN_POLICY_BACKLOG_AGE, WN_POLICY_BACKLOG_AGE_HOLDS, SECOND_MS}};

static wn_status read_quota(wn_http_call *call, const quota_kind *kind, const json_t *value,
                            wn_policies *policies)
{
    wn_bytes policy = wn_bytes_of(json_string_value(json_object_get(value, "policy")));
    if (wn_bytes_is_any_case(policy, "consumer_backlog_eviction")) {
        call->status_code = 501;
        return wn_fail(&call->error, WN_UNSUPPORTED,
                       "consumer_backlog_eviction is not implemented: an unacknowledged message is never "
                       "dropped to make room. Refuse producers with " HOLD " or " FAIL ", or set messageTTL");
    }
    if (!wn_bytes_is_any_case(policy, HOLD) && !wn_bytes_is_any_case(policy, FAIL))
        return wn_fail(&call->error, WN_INVALID, "a quota's policy must be " HOLD " or " FAIL);
    const json_t *limit = json_object_get(value, kind->field);
    if (!limit && kind->limit == WN_POLICY_BACKLOG_SIZE)
        limit = json_object_get(value, "limit");
    uint64_t amount = 0;
    wn_status status = read_amount(call, limit, kind->field, kind->unit, &amount);
    if (status == WN_OK && amount == 0)
        return wn_fail(&call->error, WN_INVALID, "a %s of 0 would refuse every send; -1 is no limit",
                       kind->field);
    wn_policies_put(policies, kind->limit, amount);
    wn_policies_put(policies, kind->holds, wn_bytes_is_any_case(policy, HOLD));
    return status;
}

static json_t *describe_quotas(const wn_policies *policies)
{
    json_t *map = json_object();
    for (const quota_kind *kind = quotas; kind < quotas + WN_COUNT(quotas); kind++) {
        if (!policies->is_set[kind->limit])
            continue;
        json_t *quota = json_pack("{s:i,s:i,s:s}", "limitSize", -1, "limitTime", -1, "policy",
                                  policies->values[kind->holds] ? HOLD : FAIL);
        json_object_set_new(quota, kind->field,
                            json_integer(amount_of(policies, kind->limit, kind->unit, -1)));
        json_object_set_new(map, kind->type, quota);
    }
    return map;
}

static wn_status read_quota_type(wn_http_call *call, const quota_kind **kind)
{
    wn_buffer type = {0};
    wn_http_parameter(call, "backlogQuotaType", &type);
    *kind = &quotas[wn_bytes_is_any_case(wn_buffer_bytes(&type), quotas[1].type)];
    bool is_known = type.len == 0 || wn_bytes_is_any_case(wn_buffer_bytes(&type), (*kind)->type);
    wn_buffer_free(&type);
    return is_known ? WN_OK
                    : wn_fail(&call->error, WN_INVALID, "backlogQuotaType must be %s or %s", quotas[0].type,
                              quotas[1].type);
}

wn_status wn_http_get_quotas(wn_http_call *call)
{
    wn_policies policies;
    wn_status status = wn_namespace_get(call->shard, call->role, call->space, &policies, &call->error);
    call->reply = describe_quotas(&policies);
    return status;
}

wn_status wn_http_post_quota(wn_http_call *call)
{
    json_t *body = NULL;
    const quota_kind *kind = NULL;
    wn_policies policies;
    wn_status status = read_quota_type(call, &kind);
    if (status == WN_OK)
        status = get_for_change(call, &policies);
    if (status == WN_OK)
        status = wn_http_read_body(call, &body);
    if (status == WN_OK)
        status = read_quota(call, kind, body, &policies);
    json_decref(body);
    return status == WN_OK ? wn_namespace_set(call->shard, call->role, call->space, &policies, &call->error)
                           : status;
}

wn_status wn_http_delete_quota(wn_http_call *call)
{
    const quota_kind *kind = NULL;
    wn_status status = read_quota_type(call, &kind);
    return status == WN_OK ? unset(call, kind->limit, kind->holds) : status;
}

/* ---- All together ---- */

#define QUOTAS_FIELD "backlog_quota_map"

wn_status wn_http_read_policies(wn_http_call *call, json_t *description, wn_policies *policies)
{
    wn_status status = WN_OK;
    for (size_t i = 0; i < WN_COUNT(kinds) && status == WN_OK; i++) {
        const json_t *value = json_object_get(description, kinds[i].field);
        if (value && !json_is_null(value))
            status = kinds[i].read(call, value, policies);
    }
    for (size_t i = 0; i < WN_COUNT(quotas) && status == WN_OK; i++) {
        const json_t *value = json_object_get(json_object_get(description, QUOTAS_FIELD), quotas[i].type);
        if (value && !json_is_null(value))
            status = read_quota(call, &quotas[i], value, policies);
    }
    return status;
}

json_t *wn_http_describe_policies(const wn_policies *policies)
{
    json_t *description = json_pack("{s:o}", QUOTAS_FIELD, describe_quotas(policies));
    for (size_t i = 0; i < WN_COUNT(kinds); i++) {
        json_t *value = describe(&kinds[i], policies);
        if (value)
            json_object_set_new(description, kinds[i].field, value);
    }
    return description;
}

#include "broker/names.h"

#include <stdio.h>

#include "base/text.h"
#include "base/utf8.h"
#include "message/convert.h"

#define PERSISTENT "persistent://"
#define NON_PERSISTENT "non-persistent://"
#define PARTITION_MARK "-partition-"

enum { PARTITION_DIGITS_MAX = 9 };

wn_status wn_name_check(const char *kind, wn_bytes name, wn_error *error)
{
    if (name.len == 0)
        return wn_fail(error, WN_INVALID, "the %s name is empty", kind);
    if (name.len > WN_NAME_MAX)
        return wn_fail(error, WN_INVALID, "the %s name is %zu bytes long; the most is %d", kind, name.len,
                       WN_NAME_MAX);
    if (!wn_utf8_is_plain(name))
        return wn_fail(error, WN_INVALID, "the %s name holds a control character or is not UTF-8", kind);
    return WN_OK;
}

static bool is_word(wn_bytes word)
{
    for (size_t i = 0; i < word.len; i++) {
        uint8_t c = word.data[i];
        if (!(c >= 'a' && c <= 'z') && !(c >= 'A' && c <= 'Z') && !(c >= '0' && c <= '9') &&
            (c == 0 || !strchr("-_=:.", c)))
            return false;
    }
    return word.len > 0;
}

bool wn_is_in_namespace(const char *full_name, wn_bytes space)
{
    wn_bytes name = wn_bytes_of(full_name);
    wn_bytes path = wn_text_from(name, wn_text_find(name, ':') + strlen("://"));
    return wn_bytes_starts_with(path, space) && path.len > space.len && path.data[space.len] == '/';
}

wn_status wn_tenant_check(wn_bytes tenant, wn_error *error)
{
    wn_status status = wn_name_check("tenant", tenant, error);
    if (status == WN_OK && !is_word(tenant))
        return wn_fail(error, WN_INVALID, "the tenant '%.*s' must be of letters, digits and -_=:.",
                       WN_SHOW(tenant));
    return status;
}

wn_status wn_namespace_check(wn_bytes space, wn_error *error)
{
    wn_status status = wn_name_check("namespace", space, error);
    size_t slash = wn_text_find(space, '/');
    if (status == WN_OK &&
        !(is_word(wn_text_before(space, slash)) && is_word(wn_text_from(space, slash + 1))))
        return wn_fail(error, WN_INVALID,
                       "the namespace '%.*s' must be TENANT/NAMESPACE, of letters, digits and -_=:.",
                       WN_SHOW(space));
    return status;
}

/* Only a number written as we would write it makes a partition, so that each has one name. */
static void find_partition(wn_topic_name *name)
{
    size_t len = strlen(name->full);
    size_t digits_at = len;
    while (name->full[digits_at - 1] >= '0' && name->full[digits_at - 1] <= '9')
        digits_at--;
    size_t digits = len - digits_at;
    size_t mark = strlen(PARTITION_MARK);
    name->base_len = len;
    name->partition = -1;
    if (digits == 0 || digits > PARTITION_DIGITS_MAX || (digits > 1 && name->full[digits_at] == '0') ||
        digits_at <= name->space_to + 1 + mark ||
        memcmp(name->full + digits_at - mark, PARTITION_MARK, mark) != 0)
        return;
    name->base_len = digits_at - mark;
    name->partition = 0;
    for (size_t i = digits_at; i < len; i++)
        name->partition = name->partition * 10 + (name->full[i] - '0');
}

wn_status wn_topic_name_parse(wn_bytes text, wn_topic_name *name, wn_error *error)
{
    wn_status status = wn_name_check("topic", text, error);
    if (status != WN_OK)
        return status;
    name->is_persistent = !wn_bytes_starts_with(text, WN_LITERAL(NON_PERSISTENT));
    const char *domain = name->is_persistent ? PERSISTENT : NON_PERSISTENT;
    bool has_domain = wn_bytes_starts_with(text, wn_bytes_of(domain));
    wn_bytes path = has_domain ? wn_text_from(text, strlen(domain)) : text;
    bool is_bare = !has_domain && wn_text_find(text, '/') == text.len;
    int len = snprintf(name->full, sizeof name->full, "%s%s%.*s", domain, is_bare ? "public/default/" : "",
                       (int)path.len, (const char *)path.data);

    name->space_from = strlen(domain);
    const char *tenant_end = strchr(name->full + name->space_from, '/');
    const char *space_end = tenant_end ? strchr(tenant_end + 1, '/') : NULL;
    if (!space_end || space_end[1] == '\0' || space_end == tenant_end + 1)
        return wn_fail(error, WN_INVALID,
                       "the topic '%.*s' must be NAME, TENANT/NAMESPACE/NAME, or the latter after " PERSISTENT
                       " or " NON_PERSISTENT,
                       WN_SHOW(text));
    name->space_to = (size_t)(space_end - name->full);
    name->is_temporary = wn_bytes_starts_with(wn_bytes_of(name->full), WN_LITERAL(WN_TEMPORARY_PREFIX));
    find_partition(name);
    /* Leave room for a partition's suffix, so that every full name can be parsed again. */
    size_t longest = WN_NAME_MAX - strlen(PARTITION_MARK) - PARTITION_DIGITS_MAX;
    if (name->base_len > longest)
        return wn_fail(error, WN_INVALID, "the topic name is %d bytes long in full; the most is %zu", len,
                       longest);
    return wn_namespace_check(wn_topic_name_space(name), error);
}

void wn_topic_name_of_partition(const wn_topic_name *base, uint32_t index, wn_topic_name *partition)
{
    *partition = *base;
    partition->partition = (int32_t)index;
    (void)snprintf(partition->full + base->base_len, sizeof partition->full - base->base_len,
                   PARTITION_MARK "%u", index);
}

/* http.c: requests to the admin API, on a shard that has clients. */
#include <jansson.h>

#include "base/text.h"
#include "http/protocol.h"
#include "mutation.h"
#include "seeds.h"

#define HEAD_END "\r\n\r\n"
#define LENGTH_HEADER "\r\nContent-Length: "

static size_t find(wn_bytes text, const char *part)
{
    const uint8_t *found = text.len > 0 ? memmem(text.data, text.len, part, strlen(part)) : NULL;
    return found ? (size_t)(found - text.data) : text.len;
}

static void write_body(wn_buffer *out, wn_bytes body)
{
    wn_buffer_printf(out, LENGTH_HEADER "%zu" HEAD_END, body.len);
    wn_write_bytes(out, body);
}

/* Changes the path alone, or the body and its stated length. */
static void mutate_request(wn_bytes request, wn_buffer *out)
{
    size_t path = find(request, " ") + 1;
    size_t version = find(request, " HTTP/");
    if (path >= version || one_in(4)) {
        mutate_bytes(request, out);
    } else if (one_in(2)) {
        wn_write_bytes(out, wn_text_before(request, path));
        mutate_bytes(wn_text_from(wn_text_before(request, version), path), out);
        wn_write_bytes(out, wn_text_from(request, version));
    } else {
        wn_buffer body = {0};
        mutate_bytes(wn_text_from(request, find(request, HEAD_END) + strlen(HEAD_END)), &body);
        wn_write_bytes(out, wn_text_before(request, find(request, LENGTH_HEADER)));
        write_body(out, wn_buffer_bytes(&body));
        wn_buffer_free(&body);
    }
}

/* What follows the last chunk; or nothing, if the connection ended first. */
static wn_bytes join_chunks(wn_bytes heard, wn_buffer *body, bool *is_whole)
{
    for (*is_whole = false; heard.len > 0 && !*is_whole;) {
        size_t size = strtoul((const char *)heard.data, NULL, 16);
        heard = wn_text_from(heard, find(heard, "\r\n") + 2);
        expect(size + 2 <= heard.len);
        wn_write_bytes(body, wn_text_before(heard, size));
        heard = wn_text_from(heard, size + 2);
        *is_whole = size == 0;
    }
    return heard;
}

static void check_body(wn_bytes body)
{
    if (body.len == 0 || (body.data[0] != '{' && body.data[0] != '['))
        return;
    json_error_t problem;
    json_t *parsed = json_loadb((const char *)body.data, body.len, JSON_ALLOW_NUL, &problem);
    expect_no_fault(parsed ? NULL : problem.text);
    json_decref(parsed);
}

/* Each answer has a status line, and a body that begins as JSON does must be JSON. */
static void check_heard(wn_bytes heard, bool are_messages_sound)
{
    const wn_bytes version = WN_LITERAL("HTTP/1.1 ");
    while (heard.len > 0) {
        size_t head_len = find(heard, HEAD_END);
        expect(wn_bytes_starts_with(heard, version) && head_len < heard.len);
        size_t stated = find(wn_text_before(heard, head_len), LENGTH_HEADER);
        size_t len = stated < head_len
                         ? strtoul((const char *)heard.data + stated + strlen(LENGTH_HEADER), NULL, 10)
                         : 0;
        bool has_chunks = find(wn_text_before(heard, head_len), "Transfer-Encoding") < head_len;
        bool is_last = find(wn_text_before(heard, head_len), "Connection: close") < head_len;
        heard = wn_text_from(heard, head_len + strlen(HEAD_END));
        if (heard.len == 0 || wn_bytes_starts_with(heard, version))
            continue; /* The answer to HEAD states a length, and has no body. */
        if (len == 0 && !has_chunks && is_last)
            return; /* A long answer to HTTP/1.0. */
        wn_buffer joined = {0};
        bool is_whole = true;
        expect(has_chunks || (len > 0 && len <= heard.len));
        wn_bytes body = wn_text_before(heard, len);
        heard = has_chunks ? join_chunks(heard, &joined, &is_whole) : wn_text_from(heard, len);
        if (are_messages_sound && is_whole)
            check_body(has_chunks ? wn_buffer_bytes(&joined) : body);
        wn_buffer_free(&joined);
    }
}

const dialect http_dialect = {&wn_http_protocol, mutate_request, check_heard};

void http_request(wn_buffer *script, uint8_t control, const char *method, const char *path, const char *body)
{
    wn_buffer request = {0};
    wn_buffer_printf(&request, "%s %s%s HTTP/1.1", method,
                     path[0] == '/' ? "" : "/admin/v2/persistent/public/default/", path);
    write_body(&request, wn_bytes_of(body));
    script_add(script, (step){control, wn_buffer_bytes(&request)});
    wn_buffer_free(&request);
}

static void ask(wn_buffer *script, const char *method, const char *path, const char *body)
{
    http_request(script, HTTP_A, method, path, body);
}

static void tell_of_subscriptions(wn_buffer *script)
{
    ask(script, "PUT", "albums", "");
    pulsar_connect(script, PULSAR_A);
    pulsar_publish(script, PULSAR_A, 0, 2);
    ask(script, "PUT", "albums/subscription/s",
        "{\"ledgerId\":-1,\"entryId\":-1,\"properties\":{\"jms.selector\":\"n > 1\"}}");
    pulsar_consume(script, PULSAR_A, 1, "2:`s` 3:1 10:{1:`jms.selector` 2:`n = 2`}");
    ask(script, "PUT", "albums/subscription/s/properties", "{\"jms.selector\":\"n = 3\",\"k\":\"\\u00e9\"}");
    ask(script, "GET", "albums/subscription/s/properties", "");
    ask(script, "GET", "albums/stats", "");
    ask(script, "GET", "albums/subscriptions", "");
    ask(script, "GET", "/api/v1/topics?sort=name&after=0.0.61", "");
    ask(script, "GET", "/api/v1/subscriptions?search=n&sort=msgBacklog&limit=1", "");
    ask(script, "GET", "/api/v1/consumers?topic=albums&subscription=s", "");
    ask(script, "GET", "/api/v1/messages?topic=albums&selector=n%3E0&order=newest&after=0.9", "");
    ask(script, "GET", "/api/v1/explain?topic=albums&id=1:3&subscription=s", "");
    ask(script, "POST", "/api/v1/selector/evaluate",
        "{\"topic\":\"albums\",\"id\":\"1:3\",\"selector\":\"NOT (N = 1 OR n < 2)\"}");
    ask(script, "POST", "/api/v1/selector/dry-run",
        "{\"topic\":\"albums\",\"subscription\":\"s\",\"selector\":\"n < 2\"}");
    ask(script, "POST", "/api/v1/messages",
        "{\"topic\":\"DLQ.albums\",\"sendTo\":\"queue\",\"properties\":{\"n\":3,"
        "\"JMS_WinnowOrigin\":\"albums\",\"JMS_WinnowSubscription\":\"s\"}}");
    ask(script, "POST", "/api/v1/dead-letters/move-back", "{\"topic\":\"DLQ.albums\"}");
    ask(script, "GET", "/metrics", "");
    ask(script, "GET", "albums/subscription/s/position/1", "");
    ask(script, "POST", "albums/subscription/s/skip/1", "");
    ask(script, "POST", "albums/subscription/s/resetcursor",
        "{\"ledgerId\":1,\"entryId\":0,\"batchIndex\":1}");
    ask(script, "POST", "albums/subscription/s/expireMessages/0", "");
    ask(script, "GET", "albums/ledger/1/entry/0", "");
    ask(script, "PUT", "albums/compaction", "");
    ask(script, "PUT", "albums/unload", "");
    ask(script, "POST", "albums/terminate", "");
    ask(script, "GET", "albums/internalStats", "");
    ask(script, "DELETE", "albums/subscription/s?force=true", "");
    ask(script, "DELETE", "albums?force=true", "");
}

static void tell_of_partitions(wn_buffer *script)
{
    ask(script, "PUT", "albums/partitions", "2");
    ask(script, "PUT", "albums/subscription/a%2Fb", "");
    ask(script, "POST", "albums/partitions", "{\"partitions\":3}");
    ask(script, "GET", "albums/partitions", "");
    ask(script, "GET", "albums/partitioned-stats", "");
    ask(script, "GET", "partitioned", "");
    ask(script, "DELETE", "albums/partitions", "");
}

#define QUOTED(text) "\\\"" text "\\\""
#define AVRO_SCHEMA(type) "{\"type\":\"AVRO\",\"schema\":\"[" QUOTED("null") "," QUOTED(type) "]\"}"

static void tell_of_namespaces(wn_buffer *script)
{
    const char *deduplication = "/admin/v2/namespaces/public/default/deduplication";
    ask(script, "POST", deduplication, "true");
    ask(script, "GET", deduplication, "");
    ask(script, "PUT", "/admin/v2/non-persistent/public/default/live", "");
    ask(script, "GET", "/admin/v2/non-persistent/public/default", "");
    ask(script, "GET", "/api/v1/stats", "");
    ask(script, "DELETE", deduplication, "");
    ask(script, "PUT", "/admin/v2/tenants/a", "{\"adminRoles\":[\"r\"]}");
    ask(script, "PUT", "/admin/v2/namespaces/a/b",
        "{\"message_ttl_in_seconds\":1,\"compaction_threshold\":1,\"schema_compatibility_strategy\":"
        "\"FULL\"}");
    ask(script, "POST", "/admin/v2/namespaces/a/b/backlogQuota",
        "{\"limit\":9,\"policy\":\"producer_exception\"}");
    ask(script, "POST", "/admin/v2/schemas/a/b/c/schema", AVRO_SCHEMA("int"));
    ask(script, "POST", "/admin/v2/schemas/a/b/c/schema", AVRO_SCHEMA("long"));
    ask(script, "GET", "/admin/v2/schemas/a/b/c/schemas", "");
    ask(script, "DELETE", "/admin/v2/schemas/a/b/c/schema", "");
    ask(script, "DELETE", "/admin/v2/tenants/a?force=true", "");
}

static void tell_of_framing(wn_buffer *script)
{
    static const char *const requests[] = {
        "HEAD /healthz HTTP/1.1\r\nHost: localhost" HEAD_END,
        "PUT /admin/v2/persistent/a/b/c/partitions HTTP/1.1\r\nExpect: 100-continue\r\n"
        "Transfer-Encoding: chunked" HEAD_END "1\r\n2\r\n0" HEAD_END,
        "POST /lookup/v2 HTTP/1.1\r\nOrigin: null" HEAD_END,
        "GET /healthz HTTP/1.0\r\nConnection: close" HEAD_END};
    for (size_t i = 0; i < WN_COUNT(requests); i++)
        script_add(script, (step){HTTP_A | THEN_TRICKLE, wn_bytes_of(requests[i])});
}

void tell_http_story(wn_buffer *script, unsigned index)
{
    static void (*const stories[HTTP_STORIES])(wn_buffer *) = {tell_of_subscriptions, tell_of_partitions,
                                                               tell_of_namespaces, tell_of_framing};
    stories[index](script);
}

static void sow(void)
{
    for (unsigned i = 0; i < HTTP_STORIES; i++) {
        wn_buffer script = {0};
        tell_http_story(&script, i);
        add_seed_take(&script);
    }
    add_words(
        "GET PUT POST DELETE HEAD CONNECT %00 %2F %ff %25 ?force=true & -partition-0 /stats /partitions "
        "/terminate/partitions /skip_all /retention /messageTTL /messageid/ KEY_VALUE excluded "
        "/subscription/ /properties non-persistent winnow/temporary jms-queue null false [] {} \\u0000 "
        "\\ud800 9223372036854775807 -1 1e999 Upgrade: Connection: \r\n");
    add_selector_words();
}

const fuzz_target http_target = {stage_run, sow, stage_mutate, script_splice};

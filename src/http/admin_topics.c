/* admin_topics.c: looking a topic up, terminating, unloading and compacting it, and its positions. */
#include <inttypes.h>

#include "base/text.h"
#include "broker/topic_control.h"
#include "http/admin.h"
#include "http/json.h"

/* A listener on every address is reached by the name that this request came by. */
static void write_pulsar_url(const wn_http_call *call, wn_bytes listener, wn_buffer *url)
{
    const wn_address *advertised = &wn_shard_settings(call->shard)->advertise_pulsar;
    if (advertised->host[0]) {
        wn_buffer_printf(url, strchr(advertised->host, ':') ? "pulsar://[%s]:%u" : "pulsar://%s:%u",
                         advertised->host, advertised->port);
        return;
    }
    size_t port_at = wn_text_find_last(listener, ':');
    wn_bytes host = wn_text_before(listener, port_at);
    if (wn_bytes_is(host, "0.0.0.0") || wn_bytes_is(host, "[::]")) {
        bool lacks_port = call->host.len > 0 && call->host.data[call->host.len - 1] == ']';
        host = lacks_port ? call->host : wn_text_before(call->host, wn_text_find_last(call->host, ':'));
    }
    wn_write_bytes(url, WN_LITERAL("pulsar://"));
    wn_write_bytes(url, host);
    wn_write_bytes(url, wn_text_from(listener, port_at));
}

wn_status wn_http_get_lookup(wn_http_call *call)
{
    const char *listener = wn_shard_pulsar_address(call->shard);
    if (!listener)
        return wn_fail(&call->error, WN_NOT_FOUND, "no Pulsar client is served: listen.pulsar is none");
    wn_buffer pulsar = {0};
    wn_buffer http = {0};
    write_pulsar_url(call, wn_bytes_of(listener), &pulsar);
    wn_write_bytes(&http, WN_LITERAL("http://"));
    wn_write_bytes(&http, call->host);
    /* The C++ client insists on a URL for TLS, even an empty one. */
    call->reply =
        json_pack("{s:o,s:o,s:s,s:s}", "brokerUrl", wn_json_text(wn_buffer_bytes(&pulsar)), "httpUrl",
                  wn_json_text(wn_buffer_bytes(&http)), "brokerUrlTls", "", "httpUrlTls", "");
    wn_buffer_free(&pulsar);
    wn_buffer_free(&http);
    return WN_OK;
}

wn_status wn_http_put_unload(wn_http_call *call)
{
    return wn_topic_unload(call->shard, call->role, &call->topic, &call->error);
}

wn_status wn_http_put_compaction(wn_http_call *call)
{
    return wn_topic_compact(call->shard, call->role, &call->topic, &call->error);
}

wn_status wn_http_get_compaction(wn_http_call *call)
{
    static const char *const names[] = {[WN_COMPACTION_DONE] = "SUCCESS",
                                        [WN_COMPACTION_NOT_RUN] = "NOT_RUN",
                                        [WN_COMPACTION_FAILED] = "ERROR",
                                        [WN_COMPACTION_RUNNING] = "RUNNING"};
    wn_compaction_state state;
    const char *failure;
    wn_status status =
        wn_topic_compaction_state(call->shard, call->role, &call->topic, &state, &failure, &call->error);
    call->reply = json_pack("{s:s,s:s}", "status", names[state], "lastError", failure);
    return status;
}

json_t *wn_http_message_id(uint64_t ledger, int64_t entry, int32_t partition)
{
    return json_pack("{s:I,s:I,s:i}", "ledgerId", (json_int_t)ledger, "entryId", (json_int_t)entry,
                     "partitionIndex", (int)partition);
}

/* If nothing is stored any more, it is the id just before the next message's. */
static int64_t last_entry_id(const wn_topic_extent *extent)
{
    return extent->last_entry.from < extent->last_entry.to ? (int64_t)wn_id_of_entry(extent->last_entry)
                                                           : wn_id_before(extent->next_offset);
}

typedef wn_status describer(wn_http_call *call, const wn_topic_name *topic, json_t **description);

static wn_status describe_end(wn_http_call *call, const wn_topic_name *topic, json_t **id)
{
    wn_topic_extent extent;
    wn_status status = wn_topic_measure(call->shard, call->role, topic, &extent, NULL, NULL, &call->error);
    if (status != WN_OK)
        return status;
    json_int_t size = (json_int_t)(extent.last_entry.to - extent.last_entry.from);
    *id = wn_http_message_id(extent.id, last_entry_id(&extent), topic->partition);
    json_object_set_new(*id, "batchIndex", json_integer(size > 1 ? size - 1 : -1));
    json_object_set_new(*id, "batchSize", json_integer(size > 1 ? size : 0));
    return WN_OK;
}

/* Adds each partition's description to `map`, under its index or else its name. */
static wn_status describe_partitions(wn_http_call *call, describer *describe, bool by_index, json_t *map)
{
    uint32_t count = 0;
    wn_status status = wn_partitions_count(call->shard, call->role, &call->topic, &count, &call->error);
    if (status == WN_OK && count == 0)
        return wn_fail(&call->error, WN_NOT_FOUND, "%s is not partitioned", call->topic.full);
    for (uint32_t i = 0; i < count && status == WN_OK; i++) {
        wn_topic_name partition;
        wn_topic_name_of_partition(&call->topic, i, &partition);
        json_t *description = NULL;
        status = describe(call, &partition, &description);
        json_object_set_new(map, by_index ? strrchr(partition.full, '-') + 1 : partition.full, description);
    }
    return status;
}

wn_status wn_http_get_last_id(wn_http_call *call)
{
    return describe_end(call, &call->topic, &call->reply);
}

wn_status wn_http_post_terminate(wn_http_call *call)
{
    wn_status status = describe_end(call, &call->topic, &call->reply);
    return status == WN_OK ? wn_topic_terminate(call->shard, call->role, &call->topic, &call->error) : status;
}

wn_status wn_http_post_terminate_partitions(wn_http_call *call)
{
    call->reply = json_object();
    wn_status status = describe_partitions(call, describe_end, true, call->reply);
    return status == WN_OK ? wn_topic_terminate(call->shard, call->role, &call->topic, &call->error) : status;
}

typedef struct {
    wn_topic_extent extent; /* It is filled before the first subscription is visited. */
    json_t *cursors;
} inner_view;

static json_t *position_text(const inner_view *view, int64_t entry)
{
    return json_sprintf("%" PRIu64 ":%" PRId64, view->extent.id, entry);
}

static void add_cursor(void *context, const wn_subscription_place *place)
{
    inner_view *view = context;
    json_object_set_new(view->cursors, place->name,
                        json_pack("{s:o,s:o,s:I,s:b,s:s}", "markDeletePosition",
                                  position_text(view, wn_id_before(place->first_unacked)), "readPosition",
                                  position_text(view, wn_id_before(place->unsent_from) + 1),
                                  "numberOfEntriesSinceFirstNotAckedMessage",
                                  (json_int_t)(place->unsent_from - place->first_unacked), "active",
                                  place->is_attended, "state", "Open"));
}

static wn_status describe_inside(wn_http_call *call, const wn_topic_name *topic, json_t **stats)
{
    inner_view view = {.cursors = json_object()};
    const wn_topic_extent *extent = &view.extent;
    wn_status status =
        wn_topic_measure(call->shard, call->role, topic, &view.extent, add_cursor, &view, &call->error);
    json_int_t count = (json_int_t)extent->stored_messages;
    json_int_t size = (json_int_t)extent->stored_bytes;
    json_int_t id = (json_int_t)extent->id;
    *stats = json_pack(
        "{s:I,s:I,s:I,s:I,s:I,s:o,s:s,s:[{s:I,s:I,s:I}],s:{s:I,s:I},s:o}", "entriesAddedCounter",
        (json_int_t)extent->messages_in, "numberOfEntries", count, "totalSize", size, "currentLedgerEntries",
        count, "currentLedgerSize", size, "lastConfirmedEntry", position_text(&view, last_entry_id(extent)),
        "state", extent->is_terminated ? "Terminated" : "LedgerOpened", "ledgers", "ledgerId", id, "entries",
        count, "size", size, "compactedLedger", "ledgerId", extent->is_compacted ? id : -1, "entries",
        extent->is_compacted ? (json_int_t)extent->compacted_messages : -1, "cursors", view.cursors);
    return status;
}

wn_status wn_http_get_internal_stats(wn_http_call *call)
{
    return describe_inside(call, &call->topic, &call->reply);
}

wn_status wn_http_get_partitioned_internal_stats(wn_http_call *call)
{
    json_t *partitions = json_object();
    wn_status status = describe_partitions(call, describe_inside, false, partitions);
    json_int_t count = (json_int_t)json_object_size(partitions);
    call->reply = json_pack("{s:{s:I},s:o}", "metadata", "partitions", count, "partitions", partitions);
    return status;
}

#include "cli/publish_outlet.h"

#include <inttypes.h>
#include <utf8proc.h>

#include "base/memory.h"
#include "client/producer.h"

enum {
    WINDOW = 256,
    BATCH_BYTES = 128 * 1024,
    ENTRY_OVERHEAD = 96, /* At most: the producer's name, a time, and sizes and sequence ids. */
    FIELD_OVERHEAD = 5
};

typedef struct {
    wn_client_producer *producer;
    size_t batched, batched_bytes;
} partition_outlet;

struct wn_outlet {
    wn_remote *remote;
    wn_outlet_options options;
    partition_outlet *partitions;
    size_t count, turn;
    uint64_t sent;
};

wn_status wn_outlet_open(wn_remote *remote, const wn_outlet_options *options, wn_outlet **out,
                         wn_error *error)
{
    const wn_partition *found = NULL;
    size_t count = 0;
    wn_status status = wn_remote_find_topic(remote, options->topic, &found, &count, error);
    if (status != WN_OK)
        return status;
    wn_outlet *outlet = wn_malloc(sizeof *outlet);
    /* Runs that send one message each should not all begin with the first partition. */
    *outlet = (wn_outlet){remote, *options, wn_calloc(count, sizeof(partition_outlet)), count,
                          .turn = uv_hrtime() / 1000 % count};
    for (size_t i = 0; status == WN_OK && i < count; i++) {
        wn_producer_options wanted = {
            .topic = found[i].topic, .batch_size = options->batch_size, .window = WINDOW};
        status = wn_producer_open(found[i].connection, &wanted, &outlet->partitions[i].producer, error);
    }
    if (status == WN_OK)
        *out = outlet;
    else
        wn_outlet_free(outlet);
    return status;
}

void wn_outlet_free(wn_outlet *outlet)
{
    if (!outlet)
        return;
    for (size_t i = 0; i < outlet->count; i++)
        wn_producer_free(outlet->partitions[i].producer);
    free(outlet->partitions);
    free(outlet);
}

uint64_t wn_outlet_sent(const wn_outlet *outlet)
{
    return outlet->sent;
}

uint64_t wn_outlet_confirmed(const wn_outlet *outlet)
{
    uint64_t confirmed = 0;
    for (size_t i = 0; i < outlet->count; i++)
        confirmed += wn_producer_confirmed(outlet->partitions[i].producer);
    return confirmed;
}

/* Never less than it takes as a batch of one, which has its key twice. */
static size_t size_of(const wn_client_message *message)
{
    size_t size = ENTRY_OVERHEAD + message->body.len + 2 * message->key.len;
    for (size_t i = 0; i < message->property_count; i++)
        size +=
            message->properties[i].name.len + message->properties[i].value.len + (size_t)3 * FIELD_OVERHEAD;
    return size;
}

wn_status wn_outlet_check_size(const wn_remote *remote, const wn_client_message *message, wn_error *error)
{
    size_t size = size_of(message);
    if (size <= wn_remote_max_message_size(remote))
        return WN_OK;
    return wn_fail(error, WN_LIMIT,
                   "with its properties the message takes about %zu bytes, and limits.message_size is %zu",
                   size, wn_remote_max_message_size(remote));
}

/* Java's String.hashCode(), which goes by UTF-16. The key is valid UTF-8. */
static uint32_t java_hash(wn_bytes key)
{
    uint32_t hash = 0;
    for (size_t at = 0; at < key.len;) {
        int32_t code = 0;
        utf8proc_ssize_t len = utf8proc_iterate(key.data + at, (utf8proc_ssize_t)(key.len - at), &code);
        at += len > 0 ? (size_t)len : 1;
        uint32_t unit = (uint32_t)code;
        if (code > 0xffff) {
            hash = 31 * hash + 0xd800 + ((unit - 0x10000) >> 10);
            unit = 0xdc00 + (unit & 0x3ff);
        }
        hash = 31 * hash + unit;
    }
    return hash & INT32_MAX;
}

/* Waits for room in that partition or, with none, for every confirmation. */
static wn_status wait_for(wn_outlet *outlet, const partition_outlet *partition, wn_error *error)
{
    uint64_t confirmed = UINT64_MAX;
    uint64_t deadline_ns = 0;
    while (partition ? !wn_producer_has_room(partition->producer)
                     : wn_outlet_confirmed(outlet) < outlet->sent) {
        const wn_error *failure = wn_remote_failure(outlet->remote);
        if (failure)
            return (*error = *failure).status;
        if (confirmed != wn_outlet_confirmed(outlet)) {
            confirmed = wn_outlet_confirmed(outlet);
            deadline_ns = uv_hrtime() + outlet->options.timeout_ms * 1000000;
        } else if (uv_hrtime() > deadline_ns) {
            return wn_fail(error, WN_IO, "the broker has confirmed nothing for %" PRIu64 " ms",
                           outlet->options.timeout_ms);
        }
        (void)wn_remote_turn(outlet->remote, -1);
    }
    return WN_OK;
}

static void end_batch(partition_outlet *partition)
{
    wn_producer_flush(partition->producer);
    partition->batched = partition->batched_bytes = 0;
}

wn_status wn_outlet_send(wn_outlet *outlet, const wn_client_message *message, wn_error *error)
{
    size_t index = (message->key.len > 0 ? java_hash(message->key) : outlet->turn++) % outlet->count;
    partition_outlet *partition = &outlet->partitions[index];
    size_t size = size_of(message);
    if (partition->batched == outlet->options.batch_size ||
        partition->batched_bytes + size > WN_MIN(wn_remote_max_message_size(outlet->remote), BATCH_BYTES))
        end_batch(partition);
    wn_status status = wait_for(outlet, partition, error);
    if (status != WN_OK)
        return status;
    wn_producer_send(partition->producer, message);
    partition->batched++;
    partition->batched_bytes += size;
    outlet->sent++;
    return WN_OK;
}

void wn_outlet_flush(wn_outlet *outlet)
{
    for (size_t i = 0; i < outlet->count; i++)
        end_batch(&outlet->partitions[i]);
}

wn_status wn_outlet_finish(wn_outlet *outlet, wn_error *error)
{
    wn_outlet_flush(outlet);
    return wait_for(outlet, NULL, error);
}

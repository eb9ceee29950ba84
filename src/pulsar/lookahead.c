/* lookahead.c: glances at the sends and acknowledgements that come next, to have what they need fetched
 * together. It trusts nothing and changes nothing: each frame is still read and checked in its turn. */
#include "broker/warming.h"
#include "pulsar/consumer.h"
#include "pulsar/producer.h"

typedef struct {
    uint64_t ids[WN_MOST_WARMED];
    size_t count;
} named;

/* Clients put the type first, then the command, and in that first the producer's or consumer's id. */
static uint32_t glance_at(wn_bytes frame, uint64_t *id)
{
    wn_reader reader = wn_reader_of(frame);
    wn_read_bytes(&reader, 4 + 1);
    uint8_t type = wn_read_u8(&reader);
    wn_read_u8(&reader);
    wn_read_varint(&reader);
    wn_read_u8(&reader);
    *id = wn_read_varint(&reader);
    return type;
}

/* Looks them up, and returns how many exist. */
static size_t fetch_all(const wn_idmap *map, const named *all, size_t size, const void **found)
{
    size_t count = 0;
    for (size_t i = 0; i < all->count; i++)
        if ((found[count] = wn_idmap_get(map, all->ids[i])))
            wn_prefetch(found[count++], size);
    return count;
}

static void warm_producers(const wn_connection *connection, const named *senders)
{
    const void *found[WN_MOST_WARMED];
    wn_producer *attached[WN_MOST_WARMED];
    size_t count = fetch_all(&connection->producers_by_id, senders, sizeof(wn_pulsar_producer), found);
    for (size_t i = 0; i < count; i++)
        attached[i] = ((const wn_pulsar_producer *)found[i])->attached;
    wn_warm_producers(attached, count);
}

static void warm_consumers(const wn_connection *connection, const named *ackers)
{
    const void *found[WN_MOST_WARMED];
    wn_subscriber *attached[WN_MOST_WARMED];
    size_t count = fetch_all(&connection->consumers_by_id, ackers, sizeof(wn_pulsar_consumer), found);
    for (size_t i = 0; i < count; i++)
        attached[i] = ((const wn_pulsar_consumer *)found[i])->attached;
    wn_warm_subscribers(attached, count);
}

static void add(named *all, const wn_idmap *map, uint64_t id)
{
    if (map->count < WN_WORTH_WARMING || (all->count > 0 && all->ids[all->count - 1] == id))
        return;
    wn_idmap_prefetch(map, id);
    all->ids[all->count++] = id;
}

size_t wn_look_ahead(const wn_connection *connection, wn_bytes input)
{
    if (connection->producers_by_id.count + connection->consumers_by_id.count < WN_WORTH_WARMING)
        return input.len;
    named senders = {.count = 0};
    named ackers = {.count = 0};
    wn_reader reader = wn_reader_of(input);
    for (size_t i = 0; i < WN_MOST_WARMED && wn_reader_has_more(&reader); i++) {
        uint64_t id;
        uint32_t type = glance_at(wn_read_bytes(&reader, wn_read_u32(&reader)), &id);
        if (type == WN_PULSAR_SEND)
            add(&senders, &connection->producers_by_id, id);
        else if (type == WN_PULSAR_ACK)
            add(&ackers, &connection->consumers_by_id, id);
    }
    warm_producers(connection, &senders);
    warm_consumers(connection, &ackers);
    return reader.failed ? input.len : input.len - reader.left;
}

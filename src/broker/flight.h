/* flight.h: messages on their way to a consumer and in its hands: sending, credit, and taking back. */
#ifndef WN_BROKER_FLIGHT_H
#define WN_BROKER_FLIGHT_H

#include "broker/cursor.h"

/* Call after any change to its permits, its pause or what it holds. */
void wn_update_credit(wn_subscriber *subscriber);

/* Whether a readable batch that it is to get all of may go to it as it was stored. Only the subscription's
 * type and selectors and the consumer's wishes decide, never permits: after a cumulative acknowledgement of
 * a single, a client would drop the same batch sent whole. */
bool wn_may_send_whole(const wn_subscriber *subscriber, wn_range entry);

/* Whether a batch that does not go whole must go masked, because a reader starts somewhere inside it. */
bool wn_must_send_masked(const wn_subscription *subscription, wn_range entry);

/* Whether what `source` holds of the entry can only go together, to one consumer. */
bool wn_goes_together(const wn_subscriber *subscriber, wn_cursor *entry, const wn_set *source);

/* Both send wanted messages to a subscriber that has credit. False if its connection had no room, or they
 * cannot be put in its encoding and are to be routed again. The first sends all that `source` holds of an
 * entry that goes together; the second, one message of another.
 */
bool wn_send_together(wn_subscriber *subscriber, wn_cursor *entry, const wn_set *source);
bool wn_send_single(wn_subscriber *subscriber, wn_cursor *entry, uint64_t offset);

/* Takes messages of one entry, which it might have been sent, from wherever they wait. */
void wn_unwant(wn_subscriber *subscriber, wn_cursor *entry, wn_range offsets);

/* Takes messages that are in no other place out of the backlog, with this turn's acknowledgements. */
void wn_finish(wn_subscription *subscription, wn_range offsets);

/* Ends the flight of messages that it holds. */
void wn_land(wn_subscriber *subscriber, wn_range offsets);

/* The same for those that it holds among `offsets`. */
void wn_land_among(wn_subscriber *subscriber, const wn_set *offsets);

/* Has all that it holds routed again, with no redelivery counted. */
void wn_take_back_all(wn_subscriber *subscriber);

/* Drops what it remembers of which messages its selectors match. */
void wn_subscriber_forget_searches(wn_subscriber *subscriber);

/* Chunked messages that one consumer may be part way through. Past it, some are taken as abandoned. */
enum { WN_CHUNKED_MESSAGES_MAX = 1024 };

static inline uint64_t wn_chunked_id_of(const wn_cursor *chunk)
{
    return wn_hash(chunk->envelope.chunked_id, chunk->topic->shard->seed);
}

/* Whether the entry is a chunk, and the subscriber has been sent an earlier one of its message. */
static inline bool wn_is_half_sent(const wn_subscriber *subscriber, const wn_cursor *entry)
{
    return entry->envelope.chunked_id.len > 0 &&
           wn_idmap_get(&subscriber->extras->half_sent, wn_chunked_id_of(entry));
}

#endif

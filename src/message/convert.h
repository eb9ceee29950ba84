/* convert.h: a stored message, written again for a consumer of the other protocol, or as a dead letter.
 * Each call appends the message that the view points at, whole and alone. */
#ifndef WN_MESSAGE_CONVERT_H
#define WN_MESSAGE_CONVERT_H

#include "message/message.h"

/* The names of temporary destinations go on with "queue-" or "topic-". */
#define WN_TEMPORARY_PREFIX "non-persistent://winnow/temporary/"

/* Where a message is stored, which its bytes do not say. */
typedef struct {
    wn_bytes address; /* Of its topic, as an AMQP client would write it. */
    bool is_queue;    /* Whether it is being consumed from a queue. */
    uint64_t topic_id, offset, stored_ms;
    uint64_t inflated_max;
    wn_inflater *inflater;
} wn_whereabouts;

/* False, with `out` as it was, for what is encrypted, is a chunk, or cannot be inflated. */
bool wn_convert_to_amqp(wn_message *message, const wn_whereabouts *where, wn_buffer *out);

/* Gives an entry's bytes, checksum included. */
void wn_convert_to_pulsar(wn_message *message, const wn_whereabouts *where, wn_buffer *out);

/* In its own encoding, without expiry, delay or delivery count, and with properties that give its origin,
 * its subscription and the reason. */
void wn_write_dead_letter(wn_message *message, const wn_whereabouts *where, wn_bytes subscription,
                          wn_bytes reason, wn_buffer *out);

/* A dead letter without those properties. */
void wn_write_returned_letter(wn_message *message, const wn_whereabouts *where, wn_buffer *out);

/* Each is empty unless the message has that property of a dead letter. */
typedef struct {
    wn_bytes origin, subscription, reason;
} wn_dead_letter_notes;

wn_dead_letter_notes wn_read_dead_letter_notes(wn_message *message);

/* An AMQP message goes out as `header` and then `rest`. */
typedef struct {
    wn_bytes header, rest;
    uint8_t room[48];
} wn_stamped;

/* Adds the redeliveries to the header's delivery count, and leaves out what was meant for the broker alone.
 * It points into the envelope's bytes and its own room. */
void wn_stamp_amqp(const wn_envelope *envelope, uint32_t redeliveries, wn_stamped *stamped);

#endif

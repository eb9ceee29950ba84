/* body.h: a message's body, whatever its encoding, and the version of its schema. */
#ifndef WN_MESSAGE_BODY_H
#define WN_MESSAGE_BODY_H

#include "message/message.h"

/* Of a Pulsar message, its payload, inflated into `room` if need be. Of an AMQP one, its text or bytes,
 * joined in `room` if they are in several sections; or else its sections as they are encoded. `data` is NULL
 * if it is encrypted, is a chunk, or cannot be inflated within `inflated_max`. */
wn_bytes wn_message_body(const wn_message *message, wn_inflater *inflater, uint64_t inflated_max,
                         wn_buffer *room);

/* Whether its body is null or of no bytes. It inflates nothing. */
bool wn_message_is_empty(const wn_message *message);

/* -1 if it has none. */
int64_t wn_envelope_schema_version(const wn_envelope *envelope);

#endif

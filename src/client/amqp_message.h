/* amqp_message.h: a client's message as AMQP sections, laid out as Qpid JMS lays out a BytesMessage.
 * The sequence number travels at the end of the message id. */
#ifndef WN_CLIENT_AMQP_MESSAGE_H
#define WN_CLIENT_AMQP_MESSAGE_H

#include "base/buffer.h"
#include "client/message.h"

/* What is the same for all the messages of a producer. */
typedef struct {
    wn_bytes id_prefix, to;
    bool is_topic, is_durable;
} wn_amqp_heading;

void wn_amqp_client_encode(wn_buffer *out, const wn_amqp_heading *heading, uint64_t sequence,
                           uint64_t created_ms, const wn_client_message *message);

/* Zero it once. */
typedef struct {
    wn_client_message message; /* Its sequence is WN_NO_SEQUENCE if its id ends in no number. */
    wn_client_property *properties;
    size_t property_capacity;
} wn_amqp_decoded;

/* False if the bytes are not AMQP sections. The message borrows from them. */
bool wn_amqp_client_decode(wn_bytes bytes, wn_amqp_decoded *decoded);
void wn_amqp_decoded_free(wn_amqp_decoded *decoded);

#endif

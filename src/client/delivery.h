/* delivery.h: the messages in one consumer's MESSAGE frames, with their ids, for a caller who decides which
 * are acknowledged. It joins chunks. Those of a message that it never sees whole stay unacknowledged. */
#ifndef WN_CLIENT_DELIVERY_H
#define WN_CLIENT_DELIVERY_H

#include "client/consumer.h"
#include "message/message.h"

typedef struct {
    uint64_t ledger, entry; /* Its id, were it sent alone. */
    wn_message *message;    /* Its properties and key. */
    wn_bytes body;          /* `data` is NULL if it is encrypted, or does not decompress. */
} wn_client_delivery;

typedef struct wn_delivery_reader wn_delivery_reader;

/* `take` returns whether the message may be acknowledged. A frame is, if all in it may be. */
wn_delivery_reader *wn_delivery_reader_new(bool (*take)(void *context, const wn_client_delivery *),
                                           void *context);
void wn_delivery_reader_free(wn_delivery_reader *reader); /* Accepts NULL. */

/* Gives the permits that the frame used. */
wn_status wn_delivery_read(wn_delivery_reader *reader, wn_client_consumer *consumer,
                           const wn_pulsar_frame *frame, uint32_t *permits, wn_error *error);

#endif

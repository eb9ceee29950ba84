/* message.h: one stored message as selectors and dispatchers see it: properties, headers and key.
 * A view is pointed at one message after another. It decodes a message's properties at most once, and only
 * when one is asked for. What it returns is valid until it is pointed elsewhere. */
#ifndef WN_MESSAGE_MESSAGE_H
#define WN_MESSAGE_MESSAGE_H

#include "base/short_text.h"
#include "message/batch.h"

typedef struct {
    wn_bytes name, text;
} wn_property;

/* Zero it once. */
typedef struct {
    uint32_t redeliveries; /* The caller's to set, after pointing. */
    uint64_t decodes;      /* Messages whose properties were decoded, ever. */

    const wn_envelope *envelope;
    const wn_batch *batch;
    uint32_t index;
    wn_bytes metadata;
    bool is_persistent, is_decoded, has_types;
    wn_property *properties;
    size_t property_count, property_capacity;
    wn_buffer key, correlation_id, message_id, spelled; /* Text that the message holds in another form. */
} wn_message;

void wn_message_free(wn_message *message);

/* At member `index` of an open batch, or at the envelope's own metadata if `batch` is NULL. Both stay
 * where they are while the view is used. */
void wn_message_point(wn_message *message, const wn_envelope *envelope, const wn_batch *batch, uint32_t index,
                      bool is_persistent);

/* A wn_lookup, whose context is the view. */
wn_value wn_message_lookup(void *context, wn_bytes name);

/* A wn_name_at (see match/index.h), whose context is the view. */
bool wn_message_name_at(void *context, size_t index, wn_bytes *name, wn_value *value);

/* Among the decoded properties. Of two with one name the last counts, as in the clients. */
static inline const wn_property *wn_message_find(const wn_message *message, wn_bytes name)
{
    for (size_t i = message->property_count; i-- > 0;)
        if (wn_names_equal(message->properties[i].name, name))
            return &message->properties[i];
    return NULL;
}

enum { WN_DEFAULT_PRIORITY = 4, WN_PRIORITIES = 10 };

/* The headers by which a broker orders, groups and expires messages. */
typedef struct {
    uint8_t priority;    /* Below WN_PRIORITIES. */
    bool closes_group;   /* JMSXGroupSeq is negative. */
    uint64_t expires_ms; /* Wall time, or 0 for never. A time to live counts from `stored_ms`. */
    wn_bytes group;      /* Empty for none. */
} wn_traits;

/* Decodes no property of an AMQP message, nor of a Pulsar one that has no JMS header among them. */
wn_traits wn_message_traits(wn_message *message, uint64_t stored_ms);

/* The key as it was sent, or the group; `data` is NULL if there is none. */
wn_bytes wn_message_key(wn_message *message);

/* The ordering key, else the key or the group; `data` is NULL if there is neither. */
wn_bytes wn_message_ordering_key(wn_message *message);

#endif

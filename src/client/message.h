/* message.h: a message as the client's user sees it. All its bytes are borrowed. */
#ifndef WN_CLIENT_MESSAGE_H
#define WN_CLIENT_MESSAGE_H

#include <time.h>

#include "base/bytes.h"

typedef struct {
    wn_bytes name, value;
    bool is_int;     /* Only over AMQP. `integer` then stands in for `value`, which is empty. */
    bool is_encoded; /* Only over AMQP. `value` is then the encoding of a value of another type. */
    int32_t integer;
} wn_client_property;

#define WN_NO_SEQUENCE UINT64_MAX

typedef struct {
    uint64_t sequence; /* Of a received message. A producer numbers its own, from 0. */
    wn_bytes key;      /* Empty for none. Over AMQP it is the group. */
    const wn_client_property *properties;
    size_t property_count;
    wn_bytes body;
} wn_client_message;

/* The time that a producer stamps on a message. */
static inline uint64_t wn_client_wall_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

#endif

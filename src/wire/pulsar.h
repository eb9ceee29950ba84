/* pulsar.h: Pulsar's framing and the numbers of its protocol.
 * A frame is its size, the command's size, the command, and for SEND and MESSAGE a payload section:
 * a magic number, a CRC32C of the rest, the metadata's size, the metadata and the payload. */
#ifndef WN_WIRE_PULSAR_H
#define WN_WIRE_PULSAR_H

#include "base/error.h"
#include "wire/protobuf.h"
#include "wire/pulsar.pb-c.h"

typedef enum {
    WN_PULSAR_CONNECT = 2,
    WN_PULSAR_CONNECTED = 3,
    WN_PULSAR_SUBSCRIBE = 4,
    WN_PULSAR_PRODUCER = 5,
    WN_PULSAR_SEND = 6,
    WN_PULSAR_SEND_RECEIPT = 7,
    WN_PULSAR_SEND_ERROR = 8,
    WN_PULSAR_MESSAGE = 9,
    WN_PULSAR_ACK = 10,
    WN_PULSAR_FLOW = 11,
    WN_PULSAR_UNSUBSCRIBE = 12,
    WN_PULSAR_SUCCESS = 13,
    WN_PULSAR_ERROR = 14,
    WN_PULSAR_CLOSE_PRODUCER = 15,
    WN_PULSAR_CLOSE_CONSUMER = 16,
    WN_PULSAR_PRODUCER_SUCCESS = 17,
    WN_PULSAR_PING = 18,
    WN_PULSAR_PONG = 19,
    WN_PULSAR_REDELIVER = 20,
    WN_PULSAR_PARTITIONS = 21,
    WN_PULSAR_PARTITIONS_RESPONSE = 22,
    WN_PULSAR_LOOKUP = 23,
    WN_PULSAR_LOOKUP_RESPONSE = 24,
    WN_PULSAR_CONSUMER_STATS = 25,
    WN_PULSAR_CONSUMER_STATS_RESPONSE = 26,
    WN_PULSAR_END_OF_TOPIC = 27,
    WN_PULSAR_SEEK = 28,
    WN_PULSAR_LAST_ID = 29,
    WN_PULSAR_LAST_ID_RESPONSE = 30,
    WN_PULSAR_ACTIVE_CHANGE = 31,
    WN_PULSAR_TOPICS = 32,
    WN_PULSAR_TOPICS_RESPONSE = 33,
    WN_PULSAR_GET_SCHEMA = 34,
    WN_PULSAR_GET_SCHEMA_RESPONSE = 35,
    WN_PULSAR_ACK_RESPONSE = 38,
    WN_PULSAR_ADD_SCHEMA = 39,
    WN_PULSAR_ADD_SCHEMA_RESPONSE = 40,
    WN_PULSAR_FIRST_TRANSACTION_COMMAND = 50,
    WN_PULSAR_LAST_TRANSACTION_COMMAND = 63
} wn_pulsar_command;

typedef enum {
    WN_PULSAR_PERSISTENCE_ERROR = 2,
    WN_PULSAR_AUTHORIZATION_ERROR = 4,
    WN_PULSAR_CONSUMER_BUSY = 5,
    WN_PULSAR_NOT_READY = 6,
    WN_PULSAR_QUOTA_HOLDS = 7,
    WN_PULSAR_QUOTA_EXCEEDED = 8,
    WN_PULSAR_CHECKSUM_ERROR = 9,
    WN_PULSAR_TOPIC_NOT_FOUND = 11,
    WN_PULSAR_CONSUMER_NOT_FOUND = 13,
    WN_PULSAR_TOPIC_TERMINATED = 15,
    WN_PULSAR_PRODUCER_BUSY = 16,
    WN_PULSAR_INCOMPATIBLE_SCHEMA = 18,
    WN_PULSAR_CONSUMER_ASSIGN_ERROR = 19,
    WN_PULSAR_NOT_ALLOWED = 22,
    WN_PULSAR_PRODUCER_FENCED = 25
} wn_pulsar_error_code;

enum { WN_PULSAR_EXCLUSIVE, WN_PULSAR_SHARED, WN_PULSAR_FAILOVER, WN_PULSAR_KEY_SHARED };
enum { WN_PULSAR_LOOKUP_CONNECT = 1, WN_PULSAR_LOOKUP_FAILED = 2 };
enum { WN_PULSAR_PROTOCOL_VERSION = 20 };

/* The magic number, the checksum and the metadata's size. */
enum { WN_PULSAR_SECTION_HEAD = 10 };

typedef struct {
    uint32_t type;
    wn_bytes command; /* The fields of the command of that type. */
    wn_bytes section; /* Empty unless it carries a message. */
    size_t size;      /* Of the whole frame. Set with WN_AGAIN too, once it is known; else 0. */
} wn_pulsar_frame;

/* Reads the frame at the start of `input`. WN_AGAIN if it is incomplete, WN_LIMIT if it is larger than
 * `max_size`, WN_INVALID if it is malformed. */
wn_status wn_pulsar_read_frame(wn_bytes input, size_t max_size, wn_pulsar_frame *frame, wn_error *error);

typedef struct {
    wn_bytes metadata, payload;
    wn_bytes checked; /* What the checksum covers: all from the metadata's size on. */
    uint32_t checksum;
    bool has_checksum;
} wn_pulsar_section;

bool wn_pulsar_read_section(wn_bytes bytes, wn_pulsar_section *section);

/* Appends a frame without a payload. */
void wn_pulsar_write_frame(wn_buffer *out, uint32_t type, const ProtobufCMessage *command);

/* Builds a frame in reserved room, for a command of under 128 bytes. Opening takes at most
 * WN_PULSAR_FRAME_HEAD bytes and returns where the command's fields go; closing is told where they end, and
 * where the frame does. */
enum { WN_PULSAR_FRAME_HEAD = 13, WN_PULSAR_SHORT_FRAME_MAX = WN_PULSAR_FRAME_HEAD + 127 };

static inline uint8_t *wn_pulsar_open_frame(uint8_t *frame, uint32_t type)
{
    return wn_open_short_field(wn_put_varint_field(frame + 8, 1, type), type);
}

static inline void wn_pulsar_close_frame(uint8_t *frame, uint8_t *fields, const uint8_t *fields_end,
                                         const uint8_t *frame_end)
{
    wn_close_short_field(fields, fields_end);
    wn_put_u32(wn_put_u32(frame, (uint32_t)(frame_end - frame - 4)), (uint32_t)(fields_end - frame - 8));
}

/* Fills in the head of a section whose metadata and payload are already in place behind it. */
void wn_pulsar_seal_section(uint8_t *section, size_t metadata_size, const uint8_t *end);

static inline wn_bytes wn_bytes_of_binary(ProtobufCBinaryData binary)
{
    return (wn_bytes){binary.data, binary.len};
}

/* For packing only, which never writes through the pointer. */
static inline ProtobufCBinaryData wn_binary_of(wn_bytes bytes)
{
    return (ProtobufCBinaryData){bytes.len, (uint8_t *)bytes.data};
}

#endif

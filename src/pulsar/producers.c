/* producers.c: a connection's producers and what they send. */
#include <inttypes.h>

#include "base/hash.h"
#include "broker/subscription.h"
#include "message/ids.h"
#include "pulsar/producer.h"

typedef struct {
    uint64_t producer, sequence, highest_sequence;
    bool is_transactional;
} send_command;

static void reply_attached(const wn_pulsar_producer *self)
{
    wn_producer_info info = wn_producer_describe(self->attached);
    Wn__Pb__ProducerSuccess reply = WN__PB__PRODUCER_SUCCESS__INIT;
    reply.request = self->request;
    reply.name = (char *)info.name;
    reply.has_last_sequence = reply.has_ready = true;
    reply.last_sequence = info.last_sequence;
    reply.ready = !info.is_waiting;
    reply.has_schema_version = true; /* Even when empty: the Java client reads it unguarded. */
    reply.schema_version = wn_binary_of((wn_bytes){self->schema_version.bytes, self->schema_version.len});
    reply.has_topic_epoch = info.is_exclusive && !info.is_waiting;
    reply.topic_epoch = info.epoch;
    wn_reply(self->connection, WN_PULSAR_PRODUCER_SUCCESS, &reply);
}

static void on_admitted(void *owner)
{
    reply_attached(owner);
}

static void forget(wn_pulsar_producer *self)
{
    wn_idmap_remove(&self->connection->producers_by_id, self->id);
    wn_link_remove(&self->link);
    wn_buffer_free(&self->metadata);
    free(self);
}

static void on_closed(void *owner)
{
    wn_pulsar_producer *self = owner;
    Wn__Pb__Handle notice = WN__PB__HANDLE__INIT;
    notice.id = self->id;
    notice.request = UINT64_MAX;
    if (wn_producer_describe(self->attached).is_waiting)
        wn_reply_error(self->connection, self->request, WN_PULSAR_PRODUCER_FENCED,
                       "the topic was taken over, terminated or deleted while this producer waited for it");
    else
        wn_reply(self->connection, WN_PULSAR_CLOSE_PRODUCER, &notice);
    forget(self);
}

static const wn_producer_port port = {on_admitted, on_closed};

static wn_status attach(wn_pulsar_producer *self, const Wn__Pb__Producer *command, wn_error *error)
{
    wn_connection *connection = self->connection;
    uint64_t limit = wn_shard_settings(connection->shard)->limits_producers;
    if (connection->producers_by_id.count >= limit)
        return wn_fail(error, WN_LIMIT, "this connection has reached limits.producers (%" PRIu64 ")", limit);
    if (command->access_mode < WN_ACCESS_SHARED || command->access_mode > WN_ACCESS_FENCE)
        return wn_fail(error, WN_UNSUPPORTED, "the access mode %d is not supported", command->access_mode);
    wn_topic_name topic;
    wn_status status = wn_topic_name_parse(wn_bytes_of_binary(command->topic), &topic, error);
    for (size_t i = 0; i < command->n_properties; i++)
        wn_metadata_add(&self->metadata, wn_bytes_of_binary(command->properties[i]->key),
                        wn_bytes_of_binary(command->properties[i]->value));
    wn_producer_request request = {.topic = &topic,
                                   .name = wn_bytes_of_binary(command->name),
                                   .access = (wn_access)command->access_mode, /* Numbered alike. */
                                   .has_epoch = command->has_topic_epoch,
                                   .epoch = command->topic_epoch,
                                   .initial_subscription = wn_bytes_of_binary(command->initial_subscription),
                                   .address = connection->channel->peer,
                                   .client_version = connection->client_version,
                                   .metadata = wn_buffer_bytes(&self->metadata),
                                   .port = &port,
                                   .owner = self};
    if (status == WN_OK)
        status = wn_check_schema(connection, &topic, command->schema, error);
    if (status == WN_OK)
        status = wn_producer_attach(connection->shard, connection->role, &request, &self->attached, error);
    if (status != WN_OK)
        return status;
    status = wn_register_schema(connection, &topic, command->schema, &self->schema_version, error);
    if (status != WN_OK)
        wn_producer_detach(self->attached);
    return status;
}

static int32_t producer_error_code(wn_status status)
{
    if (status == WN_BUSY)
        return WN_PULSAR_PRODUCER_BUSY;
    return status == WN_FULL ? WN_PULSAR_QUOTA_EXCEEDED : wn_error_code(status);
}

static void detach(wn_pulsar_producer *self)
{
    wn_producer *attached = self->attached;
    forget(self);
    wn_producer_detach(attached);
}

wn_status wn_on_producer(wn_connection *connection, const void *command, wn_error *error)
{
    const Wn__Pb__Producer *request = command;
    /* A client that gave up waiting for the reply asks again under the same id. */
    wn_pulsar_producer *self = wn_idmap_get(&connection->producers_by_id, request->producer);
    if (self)
        detach(self);
    self = wn_malloc(sizeof *self);
    *self =
        (wn_pulsar_producer){.connection = connection, .id = request->producer, .request = request->request};
    wn_status status = attach(self, request, error);
    if (status != WN_OK) {
        wn_buffer_free(&self->metadata);
        free(self);
        wn_warn(connection, "refused a producer on %.*s: %s", WN_SHOW(request->topic), error->text);
        wn_reply_error(connection, request->request, producer_error_code(status), wn_error_text(error));
        return WN_OK;
    }
    self->topic_id = wn_producer_describe(self->attached).topic_id;
    wn_idmap_put(&connection->producers_by_id, self->id, self);
    wn_list_append(&connection->producers, &self->link);
    reply_attached(self);
    return WN_OK;
}

wn_status wn_on_close_producer(wn_connection *connection, const void *command, wn_error *error)
{
    (void)error;
    const Wn__Pb__Handle *request = command;
    wn_pulsar_producer *self = wn_idmap_get(&connection->producers_by_id, request->id);
    if (self)
        detach(self);
    wn_reply_success(connection, request->request);
    return WN_OK;
}

void wn_drop_producers(wn_connection *connection)
{
    for (wn_link *link; (link = wn_list_pop(&connection->producers));)
        detach(WN_CONTAINER(link, wn_pulsar_producer, link));
}

static bool read_send(wn_bytes command, send_command *send)
{
    unsigned required = 0;
    wn_reader reader = wn_reader_of(command);
    *send = (send_command){0};
    for (wn_field field; wn_read_field(&reader, &field);) {
        if (field.tag == WN_VARINT_TAG(1)) {
            send->producer = field.value;
            required |= 1;
        } else if (field.tag == WN_VARINT_TAG(2)) {
            send->sequence = field.value;
            required |= 2;
        } else if (field.tag == WN_VARINT_TAG(4) || field.tag == WN_VARINT_TAG(5)) {
            send->is_transactional |= field.value != 0;
        } else if (field.tag == WN_VARINT_TAG(6)) {
            send->highest_sequence = field.value;
        }
    }
    return !reader.failed && required == 3;
}

/* A duplicate's receipt has the id (-1, -1). */
static void write_receipt(const wn_pulsar_producer *self, const send_command *send, wn_range offsets)
{
    bool is_duplicate = offsets.from == offsets.to;
    wn_buffer *out = wn_held_replies(self->connection);
    uint8_t *frame = wn_buffer_reserve(out, WN_PULSAR_SHORT_FRAME_MAX);
    uint8_t *fields = wn_pulsar_open_frame(frame, WN_PULSAR_SEND_RECEIPT);
    uint8_t *at = wn_put_varint_field(wn_put_varint_field(fields, 1, send->producer), 2, send->sequence);
    uint8_t *id = wn_open_short_field(at, 3);
    at = wn_put_varint_field(id, 1, is_duplicate ? UINT64_MAX : self->topic_id);
    at = wn_put_varint_field(at, 2, is_duplicate ? UINT64_MAX : wn_id_of_entry(offsets));
    wn_close_short_field(id, at);
    at = wn_put_varint_field(at, 4, send->highest_sequence);
    wn_pulsar_close_frame(frame, fields, at, at);
    wn_buffer_commit(out, at);
}

static void write_send_error(wn_connection *connection, const send_command *send, int32_t code,
                             const char *text)
{
    Wn__Pb__SendError reply = WN__PB__SEND_ERROR__INIT;
    reply.producer = send->producer;
    reply.sequence = send->sequence;
    reply.code = code;
    reply.text = (char *)text;
    wn_reply(connection, WN_PULSAR_SEND_ERROR, &reply);
}

/* Clients answer most codes by reconnecting and sending again, and then learn the reason from PRODUCER.
 * A message that will never be taken must instead fail alone: Java lets it on NotAllowed, C++ only on a
 * checksum error, and Go never does, but after NotAllowed it would stop listening to that producer for good.
 */
static void refuse_send(wn_pulsar_producer *self, const send_command *send, wn_status status, wn_error *error)
{
    wn_connection *connection = self->connection;
    int32_t code = producer_error_code(status);
    if (status == WN_DAMAGED || (code == WN_PULSAR_NOT_ALLOWED && connection->client != WN_OTHER_CLIENT))
        code = WN_PULSAR_CHECKSUM_ERROR;
    if (status == WN_FULL || status == WN_HELD || status == WN_TERMINATED)
        self->refusal = code;
    else if (connection->client == WN_GO_CLIENT ||
             (status == WN_DAMAGED && wn_producer_describe(self->attached).drops_duplicates))
        self->refusal = WN_PULSAR_NOT_READY;
    wn_warn(connection, "refused a message of the producer '%s': %s",
            wn_producer_describe(self->attached).name, error->text);
    write_send_error(connection, send, code, wn_error_text(error));
}

/* The Go client discards a message without a checksum, so one is added before it is stored. */
static wn_bytes with_checksum(const wn_pulsar_section *section, wn_buffer *room)
{
    uint8_t *start = wn_buffer_reserve(room, WN_PULSAR_SECTION_HEAD + section->checked.len);
    uint8_t *end =
        wn_put_bytes(wn_put_bytes(start + WN_PULSAR_SECTION_HEAD, section->metadata), section->payload);
    wn_pulsar_seal_section(start, section->metadata.len, end);
    wn_buffer_commit(room, end);
    return wn_buffer_bytes(room);
}

static wn_status publish(wn_pulsar_producer *self, const send_command *send, wn_bytes bytes, wn_known_crc crc,
                         wn_error *error)
{
    wn_envelope envelope;
    const char *fault = wn_envelope_read(bytes, &envelope);
    if (fault)
        return wn_fail(error, WN_INVALID, "malformed frame: a message cannot be read: %s", fault);
    envelope.crc = crc;
    envelope.is_transactional |= send->is_transactional;
    wn_range offsets;
    wn_status status = wn_producer_publish(self->attached, &envelope, &offsets, error);
    if (status == WN_OK)
        write_receipt(self, send, offsets);
    else
        refuse_send(self, send, status, error);
    return WN_OK;
}

wn_status wn_on_send(wn_connection *connection, const void *command, wn_error *error)
{
    const wn_pulsar_frame *frame = command;
    send_command send;
    wn_pulsar_section section;
    if (!read_send(frame->command, &send) || !wn_pulsar_read_section(frame->section, &section))
        return wn_fail(error, WN_INVALID, "malformed frame: its Send command or message cannot be read");
    wn_pulsar_producer *self = wn_idmap_get(&connection->producers_by_id, send.producer);
    if (!self || self->refusal) {
        write_send_error(connection, &send, self ? self->refusal : WN_PULSAR_NOT_READY,
                         self ? "an earlier message of this producer was refused" : "the producer is closed");
        return WN_OK;
    }
    if (!section.has_checksum) {
        wn_buffer room = {0};
        wn_status status = publish(self, &send, with_checksum(&section, &room), (wn_known_crc){0}, error);
        wn_buffer_free(&room);
        return status;
    }
    if (wn_crc32c(0, section.checked) == section.checksum)
        return publish(self, &send, frame->section,
                       (wn_known_crc){section.checksum, (uint32_t)section.checked.len}, error);
    refuse_send(self, &send, wn_fail(error, WN_DAMAGED, "its checksum is wrong"), error);
    return WN_OK;
}

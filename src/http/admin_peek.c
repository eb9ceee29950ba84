/* admin_peek.c: a stored message as Pulsar shows it: its payload is the body, and its metadata the headers.
 * Every header is printable ASCII, whatever the message holds. */
#include <inttypes.h>
#include <time.h>

#include "http/admin.h"
#include "http/json.h"
#include "http/request.h"
#include "message/base64.h"
#include "message/pulsar_view.h"
#include "wire/protobuf.h"

/* The end of the year 9999. */
#define LATEST_DATE_MS UINT64_C(253402300799999)

enum { META_ENCRYPTION_ALGORITHM = 14, META_ENCRYPTION_PARAMETER = 15, META_CHUNKED_SIZE = 28 };

typedef enum { TEXT, BASE64, NUMBER, FLAG, DATE } header_form;

/* Pulsar's clients compare the names in this very case. */
static const struct {
    unsigned field;
    header_form form;
    const char *name;
} headers[] = {
    {WN_META_PRODUCER, TEXT, "producer-name"},
    {WN_META_SEQUENCE, NUMBER, "sequence-id"},
    {WN_META_HIGHEST_SEQUENCE, NUMBER, "highest-sequence-id"},
    {WN_META_PUBLISH_TIME, DATE, "publish-time"},
    {WN_META_EVENT_TIME, DATE, "event-time"},
    {WN_META_DELIVER_AT, DATE, "deliver-at-time"},
    {WN_META_ORDERING_KEY, BASE64, "Base64-ordering-key"},
    {WN_META_SCHEMA_VERSION, BASE64, "Base64-schema-version-b64encoded"},
    {WN_META_NULL_VALUE, FLAG, "null-value"},
    {WN_META_NULL_KEY, FLAG, "null-partition-key"},
    {WN_META_CHUNKED_ID, TEXT, "uuid"},
    {WN_META_CHUNK_COUNT, NUMBER, "num-chunks-from-msg"},
    {META_CHUNKED_SIZE, NUMBER, "total-chunk-msg-size"},
    {WN_META_CHUNK_INDEX, NUMBER, "chunk-id"},
    {WN_META_ENCRYPTION_KEY, BASE64, "Base64-encryption-keys"},
    {META_ENCRYPTION_ALGORITHM, TEXT, "encryption-algo"},
    {META_ENCRYPTION_PARAMETER, BASE64, "Base64-encryption-param"},
};

/* Spaces at the ends of a header do not arrive. */
static bool is_plain_at(wn_bytes text, size_t i)
{
    return text.data[i] == ' ' ? i > 0 && i + 1 < text.len : text.data[i] > ' ' && text.data[i] < 0x7f;
}

static void write_date(wn_buffer *out, uint64_t time_ms)
{
    time_ms = WN_MIN(time_ms, LATEST_DATE_MS);
    time_t seconds = (time_t)(time_ms / 1000);
    struct tm date;
    gmtime_r(&seconds, &date);
    wn_buffer_printf(out, "%04d-%02d-%02dT%02d:%02d:%02d.%03uZ", date.tm_year + 1900, date.tm_mon + 1,
                     date.tm_mday, date.tm_hour, date.tm_min, date.tm_sec, (unsigned)(time_ms % 1000));
}

static void write_header(wn_buffer *out, const char *name, header_form form, wn_field value)
{
    wn_buffer_printf(out, "X-Pulsar-%s: ", name);
    if (form == BASE64)
        wn_base64_encode(value.bytes, out);
    else if (form == NUMBER)
        wn_buffer_printf(out, "%" PRId64, (int64_t)value.value);
    else if (form == FLAG)
        wn_buffer_printf(out, "%s", value.value ? "true" : "false");
    else if (form == DATE)
        write_date(out, value.value);
    for (size_t i = 0; form == TEXT && i < value.bytes.len; i++)
        wn_buffer_printf(out, is_plain_at(value.bytes, i) ? "%c" : "%%%02X", value.bytes.data[i]);
    wn_write_bytes(out, WN_LITERAL("\r\n"));
}

static void write_key(wn_buffer *out, wn_bytes key, bool is_base64)
{
    bool is_plain = true;
    for (size_t i = 0; i < key.len; i++)
        is_plain &= is_plain_at(key, i);
    write_header(out, "partition-key", is_plain ? TEXT : BASE64, (wn_field){.bytes = key});
    write_header(out, "partition-key-b64-encoded", FLAG, (wn_field){.value = is_base64 || !is_plain});
}

/* JSON leaves DEL as it is. */
static int append_to_header(const char *text, size_t len, void *out)
{
    for (size_t i = 0; i < len; i++)
        wn_write_bytes(out,
                       text[i] == 0x7f ? WN_LITERAL("\\u007f") : (wn_bytes){(const uint8_t *)text + i, 1});
    return 0;
}

/* The key and properties outside a batch are only those of its first message. */
static void write_metadata(wn_buffer *out, const wn_envelope *envelope)
{
    json_t *properties = json_object();
    wn_bytes key = {0};
    bool key_is_base64 = false;
    wn_reader reader = wn_reader_of(envelope->metadata);
    for (wn_field field; wn_read_field(&reader, &field);) {
        if (field.tag == WN_BYTES_TAG(WN_META_PROPERTY) && !envelope->is_batch)
            wn_json_put_property(properties, wn_pulsar_view_property(field.bytes));
        else if (field.tag == WN_BYTES_TAG(WN_META_KEY) && !envelope->is_batch)
            key = field.bytes;
        else if (field.tag == WN_VARINT_TAG(WN_META_KEY_IS_BASE64))
            key_is_base64 = field.value != 0;
        for (size_t i = 0; i < WN_COUNT(headers); i++)
            if (field.tag == (headers[i].form <= BASE64 ? WN_BYTES_TAG(headers[i].field)
                                                        : WN_VARINT_TAG(headers[i].field)))
                write_header(out, headers[i].name, headers[i].form, field);
    }
    if (key.data)
        write_key(out, key, key_is_base64);
    wn_write_bytes(out, WN_LITERAL("X-Pulsar-PROPERTY: "));
    json_dump_callback(properties, append_to_header, out, JSON_COMPACT | JSON_ENSURE_ASCII);
    wn_write_bytes(out, WN_LITERAL("\r\n"));
    json_decref(properties);
}

/* What cannot be inflated goes as it is, with headers that say how it was compressed. */
static void write_payload(wn_http_call *call, const wn_envelope *envelope)
{
    static const char *const codecs[] = {
        [WN_LZ4] = "LZ4", [WN_ZLIB] = "ZLIB", [WN_ZSTD] = "ZSTD", [WN_SNAPPY] = "SNAPPY"};
    size_t size = (size_t)envelope->inflated_size;
    if (envelope->codec != WN_UNCOMPRESSED && !envelope->is_encrypted && envelope->chunked_id.len == 0 &&
        size <= wn_shard_settings(call->shard)->limits_batch_size) {
        wn_inflater *inflater = wn_inflater_new();
        bool is_inflated = wn_inflate(inflater, envelope->codec, envelope->payload,
                                      wn_buffer_reserve(&call->content, size), size);
        wn_inflater_free(inflater);
        call->content.len = is_inflated ? size : 0;
        if (is_inflated)
            return;
    }
    wn_write_bytes(&call->content, envelope->payload);
    if (envelope->codec != WN_UNCOMPRESSED && envelope->codec < WN_COUNT(codecs)) {
        write_header(&call->headers, "compression", TEXT,
                     (wn_field){.bytes = wn_bytes_of(codecs[envelope->codec])});
        write_header(&call->headers, "uncompressed-size", NUMBER, (wn_field){.value = size});
    }
}

/* Frees what was peeked at. */
static wn_status reply_message(wn_http_call *call, wn_status status, wn_peeked *peeked)
{
    wn_envelope envelope;
    const char *fault = status == WN_OK ? wn_envelope_read(wn_buffer_bytes(&peeked->bytes), &envelope) : NULL;
    if (fault)
        status = wn_fail(&call->error, WN_DAMAGED, "the message cannot be shown: %s", fault);
    if (status == WN_OK) {
        wn_buffer *out = &call->headers;
        call->content_type = "application/octet-stream";
        wn_buffer_printf(out, "X-Pulsar-Message-ID: %" PRIu64 ":%" PRIu64 "\r\n", peeked->topic_id,
                         peeked->entry_id);
        write_header(out, "Broker-Entry-METADATA-timestamp", DATE, (wn_field){.value = peeked->stored_ms});
        write_header(out, "Is-Encrypted", FLAG, (wn_field){.value = envelope.is_encrypted});
        if (envelope.is_batch)
            write_header(out, "num-batch-message", NUMBER, (wn_field){.value = envelope.count});
        write_metadata(out, &envelope);
        write_payload(call, &envelope);
    }
    wn_buffer_free(&peeked->bytes);
    return status;
}

wn_status wn_http_get_position(wn_http_call *call)
{
    int64_t position = 0;
    wn_peeked peeked = {0};
    wn_backlog_call asked = wn_http_backlog_call(call);
    wn_status status = wn_http_number(call, call->arguments[0], "the position", 1, &position);
    if (status == WN_OK)
        status = wn_backlog_peek(&asked, (uint64_t)position - 1, &peeked);
    return reply_message(call, status, &peeked);
}

wn_status wn_http_get_entry(wn_http_call *call)
{
    int64_t ledger = 0;
    int64_t entry = 0;
    wn_peeked peeked = {0};
    wn_backlog_call asked = wn_http_backlog_call(call);
    wn_status status = wn_http_number(call, call->arguments[0], "the ledger", 0, &ledger);
    if (status == WN_OK)
        status = wn_http_number(call, call->arguments[1], "the entry", 0, &entry);
    if (status == WN_OK && wn_id_kind_of(entry) == WN_ID_BEFORE_SINGLE)
        status = wn_fail(&call->error, WN_NOT_FOUND, "no message has the entry id %" PRId64, entry);
    if (status == WN_OK)
        status = wn_topic_peek(&asked, wn_position_of_id(ledger, entry), &peeked);
    return reply_message(call, status, &peeked);
}

wn_status wn_http_get_id_at_time(wn_http_call *call)
{
    int64_t time_ms = 0;
    wn_peeked peeked = {0};
    wn_backlog_call asked = wn_http_backlog_call(call);
    wn_status status = wn_http_number(call, call->arguments[0], "the time in milliseconds", 0, &time_ms);
    if (status == WN_OK)
        status =
            wn_topic_peek(&asked, (wn_position){.kind = WN_AT_TIME, .value = (uint64_t)time_ms}, &peeked);
    call->reply = wn_http_message_id(peeked.topic_id, (int64_t)peeked.entry_id, call->topic.partition);
    wn_buffer_free(&peeked.bytes);
    return status;
}

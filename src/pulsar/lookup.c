/* lookup.c: the commands by which a client finds topics and their schemas. */
#include <stdio.h>

#include "broker/schemas.h"
#include "broker/topics.h"
#include "pulsar/replies.h"

#define COORDINATOR_TOPIC "persistent://pulsar/system/transaction_coordinator_assign"

enum { MODE_NON_PERSISTENT = 1, MODE_ALL = 2 };
enum { SCHEMA_NONE = 0, SCHEMA_AUTO_CONSUME = 21 };

wn_status wn_on_partitions(wn_connection *connection, const void *command, wn_error *error)
{
    const Wn__Pb__Partitions *request = command;
    Wn__Pb__PartitionsResponse reply = WN__PB__PARTITIONS_RESPONSE__INIT;
    wn_topic_name name;
    wn_status status = wn_topic_name_parse(wn_bytes_of_binary(request->topic), &name, error);
    /* A client with transactions turned on asks for this first, so this is where it can be told. */
    if (status == WN_OK && strcmp(name.full, COORDINATOR_TOPIC) == 0)
        status = wn_fail(error, WN_UNSUPPORTED, "Pulsar transactions are not supported");
    if (status == WN_OK)
        status = wn_partitions_count(connection->shard, connection->role, &name, &reply.partitions, error);
    reply.request = request->request;
    reply.has_failed = true;
    reply.has_partitions = status == WN_OK || (status == WN_NOT_FOUND && request->may_create);
    if (!reply.has_partitions) {
        reply.failed = reply.has_code = true;
        reply.code = wn_error_code(status);
        reply.text = wn_error_text(error);
        if (status != WN_NOT_FOUND)
            wn_warn(connection, "%s", reply.text);
    }
    wn_reply_now(connection, WN_PULSAR_PARTITIONS_RESPONSE, &reply);
    return WN_OK;
}

wn_status wn_on_lookup(wn_connection *connection, const void *command, wn_error *error)
{
    const Wn__Pb__Lookup *request = command;
    const wn_address *advertised = &wn_shard_settings(connection->shard)->advertise_pulsar;
    char url[sizeof advertised->host + 32];
    if (advertised->host[0])
        (void)snprintf(url, sizeof url, strchr(advertised->host, ':') ? "pulsar://[%s]:%u" : "pulsar://%s:%u",
                       advertised->host, advertised->port);
    else
        (void)snprintf(url, sizeof url, "pulsar://%s", connection->channel->local);

    wn_topic_name name;
    wn_status status = wn_topic_name_parse(wn_bytes_of_binary(request->topic), &name, error);
    bool names_listener = status == WN_OK && request->listener.len > 0;
    if (names_listener)
        status =
            wn_fail(error, WN_INVALID, "the broker has no listener named '%.*s'", WN_SHOW(request->listener));

    Wn__Pb__LookupResponse reply = WN__PB__LOOKUP_RESPONSE__INIT;
    reply.request = request->request;
    reply.has_outcome = true;
    if (status == WN_OK) {
        reply.outcome = WN_PULSAR_LOOKUP_CONNECT;
        reply.url = url;
        reply.has_authoritative = reply.authoritative = reply.has_through_service_url = true;
        /* Keeps the client on the address that it came by, which behind a tunnel is not the one we see. */
        reply.through_service_url = !advertised->host[0];
    } else {
        reply.outcome = WN_PULSAR_LOOKUP_FAILED;
        reply.has_code = true;
        reply.code = names_listener ? WN_PULSAR_NOT_READY : wn_error_code(status);
        reply.text = wn_error_text(error);
        wn_warn(connection, "%s", reply.text);
    }
    wn_reply_now(connection, WN_PULSAR_LOOKUP_RESPONSE, &reply);
    return WN_OK;
}

typedef struct {
    Wn__Pb__TopicsResponse reply;
    size_t capacity;
} topic_list;

static void list_topic(void *context, const char *name)
{
    topic_list *list = context;
    list->reply.topics =
        wn_grow(list->reply.topics, &list->capacity, list->reply.n_topics + 1, sizeof(char *));
    list->reply.topics[list->reply.n_topics++] = (char *)name;
}

/* The reply does not claim to be filtered, so clients apply their pattern themselves. */
wn_status wn_on_topics(wn_connection *connection, const void *command, wn_error *error)
{
    const Wn__Pb__Topics *request = command;
    unsigned kinds = request->mode == MODE_NON_PERSISTENT ? WN_LIST_NON_PERSISTENT : WN_LIST_PERSISTENT;
    if (request->mode == MODE_ALL)
        kinds |= WN_LIST_NON_PERSISTENT;
    topic_list list = {WN__PB__TOPICS_RESPONSE__INIT, 0};
    list.reply.request = request->request;
    wn_status status = wn_topics_list(connection->shard, connection->role, wn_bytes_of_binary(request->space),
                                      kinds, list_topic, &list, error);
    if (status == WN_OK)
        wn_reply_now(connection, WN_PULSAR_TOPICS_RESPONSE, &list.reply);
    else
        wn_reply_error(connection, request->request, wn_error_code(status), wn_error_text(error));
    free(list.reply.topics);
    return WN_OK;
}

static int compare_properties(const void *left, const void *right)
{
    ProtobufCBinaryData a = (*(Wn__Pb__Property *const *)left)->key;
    ProtobufCBinaryData b = (*(Wn__Pb__Property *const *)right)->key;
    int order = a.len > 0 && b.len > 0 ? memcmp(a.data, b.data, WN_MIN(a.len, b.len)) : 0;
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

/* Gives no bytes for one that says nothing of the messages. The caller frees `data`. */
static wn_bytes pack_schema(const Wn__Pb__Schema *schema)
{
    if (!schema || schema->type < 0 || schema->type == SCHEMA_AUTO_CONSUME)
        return (wn_bytes){0};
    /* Some clients send the properties in any order, and that must not make a new version. */
    if (schema->n_properties > 1)
        qsort(schema->properties, schema->n_properties, sizeof *schema->properties, compare_properties);
    uint8_t *packed = wn_malloc(wn__pb__schema__get_packed_size(schema));
    return (wn_bytes){packed, wn__pb__schema__pack(schema, packed)};
}

wn_status wn_check_schema(wn_connection *connection, const wn_topic_name *topic, const Wn__Pb__Schema *schema,
                          wn_error *error)
{
    wn_bytes packed = pack_schema(schema && schema->type != SCHEMA_NONE ? schema : NULL);
    wn_status status =
        packed.data ? wn_schema_check(connection->shard, connection->role, topic, packed, error) : WN_OK;
    free((void *)packed.data);
    return status;
}

wn_status wn_register_schema(wn_connection *connection, const wn_topic_name *topic,
                             const Wn__Pb__Schema *schema, wn_schema_version *version, wn_error *error)
{
    version->len = 0;
    wn_bytes packed = pack_schema(schema);
    if (!packed.data)
        return WN_OK;
    uint64_t number = 0;
    wn_status status = wn_schema_add(connection->shard, connection->role, topic, packed, &number, error);
    free((void *)packed.data);
    if (status == WN_OK)
        version->len = (size_t)(wn_put_u64(version->bytes, number) - version->bytes);
    return status;
}

wn_status wn_on_add_schema(wn_connection *connection, const void *command, wn_error *error)
{
    const Wn__Pb__AddSchema *request = command;
    wn_topic_name name;
    wn_schema_version version;
    wn_status status = wn_topic_name_parse(wn_bytes_of_binary(request->topic), &name, error);
    if (status == WN_OK)
        status = wn_register_schema(connection, &name, request->schema, &version, error);
    Wn__Pb__AddSchemaResponse reply = WN__PB__ADD_SCHEMA_RESPONSE__INIT;
    reply.request = request->request;
    reply.has_version = status == WN_OK;
    reply.has_code = status != WN_OK;
    if (status == WN_OK) {
        reply.version = (ProtobufCBinaryData){version.len, version.bytes};
    } else {
        reply.code = wn_error_code(status);
        reply.text = wn_error_text(error);
    }
    wn_reply(connection, WN_PULSAR_ADD_SCHEMA_RESPONSE, &reply);
    return WN_OK;
}

wn_status wn_on_get_schema(wn_connection *connection, const void *command, wn_error *error)
{
    const Wn__Pb__GetSchema *request = command;
    wn_topic_name name;
    wn_bytes schema = {0};
    uint8_t version[8];
    uint64_t number =
        request->version.len == sizeof version ? wn_load_u64(request->version.data) : WN_LATEST_SCHEMA;
    wn_status status = wn_topic_name_parse(wn_bytes_of_binary(request->topic), &name, error);
    if (status == WN_OK && request->version.len != 0 && request->version.len != sizeof version)
        status =
            wn_fail(error, WN_INVALID, "a schema version is 8 bytes long, not %zu", request->version.len);
    if (status == WN_OK)
        status = wn_schema_get(connection->shard, connection->role, &name, &number, &schema, error);
    Wn__Pb__GetSchemaResponse reply = WN__PB__GET_SCHEMA_RESPONSE__INIT;
    reply.request = request->request;
    reply.has_schema = reply.has_version = status == WN_OK;
    reply.has_code = status != WN_OK;
    if (status == WN_OK) {
        wn_put_u64(version, number);
        reply.schema = wn_binary_of(schema);
        reply.version = (ProtobufCBinaryData){sizeof version, version};
    } else {
        reply.code = wn_error_code(status);
        reply.text = wn_error_text(error);
    }
    wn_reply(connection, WN_PULSAR_GET_SCHEMA_RESPONSE, &reply);
    return WN_OK;
}

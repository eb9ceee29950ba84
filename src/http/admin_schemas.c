/* admin_schemas.c: schemas, between the JSON of these routes and the message that clients send. */
#include "base/text.h"
#include "broker/schemas.h"
#include "http/admin.h"
#include "http/json.h"
#include "http/request.h"
#include "message/pulsar_view.h"
#include "wire/protobuf.h"

/* By their numbers on the wire. */
static const char *const types[] = {"NONE",
                                    "STRING",
                                    "JSON",
                                    "PROTOBUF",
                                    "AVRO",
                                    "BOOLEAN",
                                    "INT8",
                                    "INT16",
                                    "INT32",
                                    "INT64",
                                    "FLOAT",
                                    "DOUBLE",
                                    "DATE",
                                    "TIME",
                                    "TIMESTAMP",
                                    "KEY_VALUE",
                                    "INSTANT",
                                    "LOCAL_DATE",
                                    "LOCAL_TIME",
                                    "LOCAL_DATE_TIME",
                                    "PROTOBUF_NATIVE",
                                    NULL,
                                    "EXTERNAL"};

enum { KEY_VALUE = 15, PARSED_MAX = 256 * 1024 };

/* On the wire a KEY_VALUE definition is two, each after its length. Here it is an object of these. */
static const char *const halves[] = {"key", "value"};

static json_t *parse(wn_bytes text)
{
    return text.len > 0 && text.len <= PARSED_MAX ? json_loadb((const char *)text.data, text.len, 0, NULL)
                                                  : NULL;
}

static json_t *describe_pair(wn_bytes definition)
{
    json_t *pair = json_object();
    wn_reader reader = wn_reader_of(definition);
    for (size_t i = 0; i < WN_COUNT(halves); i++) {
        uint32_t len = wn_read_u32(&reader);
        json_t *half = parse(wn_read_bytes(&reader, len == UINT32_MAX ? 0 : len));
        json_object_set_new(pair, halves[i], half ? half : json_string(""));
    }
    char *text = json_dumps(pair, JSON_COMPACT);
    json_t *described = json_string(text ? text : "");
    free(text);
    json_decref(pair);
    return described;
}

static json_t *describe(wn_bytes schema, uint64_t version)
{
    json_t *properties = json_object();
    wn_bytes definition = {0};
    uint64_t type = 0;
    wn_reader reader = wn_reader_of(schema);
    for (wn_field field; wn_read_field(&reader, &field);) {
        if (field.tag == WN_BYTES_TAG(WN_SCHEMA_DEFINITION))
            definition = field.bytes;
        else if (field.tag == WN_VARINT_TAG(WN_SCHEMA_TYPE))
            type = field.value;
        else if (field.tag == WN_BYTES_TAG(WN_SCHEMA_PROPERTY))
            wn_json_put_property(properties, wn_pulsar_view_property(field.bytes));
    }
    return json_pack("{s:I,s:s,s:i,s:o,s:o}", "version", (json_int_t)version, "type",
                     types[type < WN_COUNT(types) && types[type] ? type : 0], "timestamp", 0, "data",
                     type == KEY_VALUE ? describe_pair(definition) : wn_json_text(definition), "properties",
                     properties);
}

static void write_field(wn_buffer *out, unsigned number, wn_bytes bytes)
{
    wn_write_varint(out, WN_BYTES_TAG(number));
    wn_write_sized(out, bytes);
}

static wn_status write_pair(wn_http_call *call, wn_bytes text, wn_buffer *definition)
{
    json_t *pair = parse(text);
    wn_status status = WN_OK;
    for (size_t i = 0; i < WN_COUNT(halves); i++) {
        const json_t *half = json_object_get(pair, halves[i]);
        char *written = half ? json_dumps(half, JSON_COMPACT) : NULL;
        if (!half)
            status =
                wn_fail(&call->error, WN_INVALID, "a KEY_VALUE schema must be JSON with a key and a value");
        wn_write_u32(definition, (uint32_t)wn_bytes_of(written).len);
        wn_write_bytes(definition, wn_bytes_of(written));
        free(written);
    }
    json_decref(pair);
    return status;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp((const char *)((const wn_property *)left)->name.data,
                  (const char *)((const wn_property *)right)->name.data);
}

/* In the order of their names, as a client's are stored. */
static wn_status write_properties(wn_http_call *call, json_t *object, wn_buffer *schema)
{
    wn_properties properties = {0};
    wn_status status = wn_http_read_properties(call, object, &properties);
    if (properties.count > 1)
        qsort((void *)properties.items, properties.count, sizeof(wn_property), compare_names);
    for (size_t i = 0; i < properties.count; i++) {
        wn_buffer pair = {0};
        write_field(&pair, 1, properties.items[i].name);
        write_field(&pair, 2, properties.items[i].text);
        write_field(schema, WN_SCHEMA_PROPERTY, wn_buffer_bytes(&pair));
        wn_buffer_free(&pair);
    }
    free((void *)properties.items);
    return status;
}

static wn_status write_schema(wn_http_call *call, json_t *body, wn_buffer *schema)
{
    wn_bytes name = wn_bytes_of(json_string_value(json_object_get(body, "type")));
    const json_t *text = json_object_get(body, "schema");
    size_t type = 0;
    while (type < WN_COUNT(types) && !(types[type] && wn_bytes_is_any_case(name, types[type])))
        type++;
    if (type == WN_COUNT(types))
        return wn_fail(&call->error, WN_INVALID,
                       "the body's type is '%.*s'; it must be one of Pulsar's, such as AVRO, JSON or STRING",
                       WN_SHOW(name));
    if (text && !json_is_null(text) && !json_is_string(text))
        return wn_fail(&call->error, WN_INVALID,
                       "the body's schema must be a string that holds the definition");
    wn_buffer definition = {0};
    wn_status status = WN_OK;
    if (type == KEY_VALUE)
        status = write_pair(call, wn_bytes_of(json_string_value(text)), &definition);
    else
        wn_write_bytes(&definition, wn_bytes_of(json_string_value(text)));
    write_field(schema, WN_SCHEMA_NAME,
                wn_text_from(wn_topic_name_base(&call->topic), call->topic.space_to + 1));
    write_field(schema, WN_SCHEMA_DEFINITION, wn_buffer_bytes(&definition));
    wn_write_varint(schema, WN_VARINT_TAG(WN_SCHEMA_TYPE));
    wn_write_varint(schema, type);
    wn_buffer_free(&definition);
    return status == WN_OK ? write_properties(call, json_object_get(body, "properties"), schema) : status;
}

/* These routes name no domain, so they mean the non-persistent topic if only that exists. */
static void choose_domain(wn_http_call *call)
{
    uint32_t partitions = 0;
    wn_range versions;
    wn_error ignored;
    if (wn_partitions_count(call->shard, call->role, &call->topic, &partitions, &ignored) == WN_OK ||
        wn_schemas_list(call->shard, call->role, &call->topic, &versions, &ignored) == WN_OK)
        return;
    wn_buffer text = {0};
    wn_topic_name other;
    wn_buffer_printf(&text, "non-%s", call->topic.full);
    if (wn_topic_name_parse(wn_buffer_bytes(&text), &other, &ignored) == WN_OK &&
        wn_partitions_count(call->shard, call->role, &other, &partitions, &ignored) == WN_OK)
        call->topic = other;
    wn_buffer_free(&text);
}

/* The caller frees `schema`. */
static wn_status read_schema(wn_http_call *call, wn_buffer *schema)
{
    json_t *body = NULL;
    choose_domain(call);
    wn_status status = wn_http_read_body(call, &body);
    if (status == WN_OK)
        status = write_schema(call, body, schema);
    json_decref(body);
    return status;
}

static wn_status describe_version(wn_http_call *call, uint64_t version, json_t **description)
{
    wn_bytes schema;
    wn_status status = wn_schema_get(call->shard, call->role, &call->topic, &version, &schema, &call->error);
    *description = status == WN_OK ? describe(schema, version) : NULL;
    return status;
}

wn_status wn_http_get_schema(wn_http_call *call)
{
    int64_t version = -1;
    choose_domain(call);
    wn_status status = call->arguments[0].data
                           ? wn_http_number(call, call->arguments[0], "the version", 0, &version)
                           : WN_OK;
    return status == WN_OK
               ? describe_version(call, version < 0 ? WN_LATEST_SCHEMA : (uint64_t)version, &call->reply)
               : status;
}

wn_status wn_http_get_schemas(wn_http_call *call)
{
    wn_range versions;
    choose_domain(call);
    wn_status status = wn_schemas_list(call->shard, call->role, &call->topic, &versions, &call->error);
    json_t *all = json_array();
    call->reply = json_pack("{s:o}", "getSchemaResponses", all);
    for (uint64_t version = versions.from; version < versions.to && status == WN_OK; version++) {
        json_t *description = NULL;
        status = describe_version(call, version, &description);
        json_array_append_new(all, description);
    }
    return status == WN_NOT_FOUND ? WN_OK : status;
}

static json_t *describe_number(uint64_t version)
{
    return json_pack("{s:I}", "version", (json_int_t)version);
}

wn_status wn_http_post_schema(wn_http_call *call)
{
    wn_buffer schema = {0};
    uint64_t version = 0;
    wn_status status = read_schema(call, &schema);
    if (status == WN_OK)
        status = wn_schema_add(call->shard, call->role, &call->topic, wn_buffer_bytes(&schema), &version,
                               &call->error);
    call->reply = json_pack("{s:o}", "version", describe_number(version));
    call->status_code = status == WN_INCOMPATIBLE ? 409 : 0;
    wn_buffer_free(&schema);
    return status;
}

wn_status wn_http_post_schema_version(wn_http_call *call)
{
    wn_buffer schema = {0};
    uint64_t version = 0;
    wn_status status = read_schema(call, &schema);
    if (status == WN_OK)
        status = wn_schema_find(call->shard, call->role, &call->topic, wn_buffer_bytes(&schema), &version,
                                &call->error);
    call->reply = describe_number(version);
    wn_buffer_free(&schema);
    return status;
}

wn_status wn_http_post_schema_compatibility(wn_http_call *call)
{
    wn_buffer schema = {0};
    wn_policies policies;
    wn_error ignored;
    wn_status status = read_schema(call, &schema);
    if (status == WN_OK)
        status =
            wn_schema_check(call->shard, call->role, &call->topic, wn_buffer_bytes(&schema), &call->error);
    wn_buffer_free(&schema);
    wn_namespace_get(call->shard, call->role, call->space, &policies, &ignored);
    call->reply = json_pack("{s:b,s:s}", "compatibility", status == WN_OK, "schemaCompatibilityStrategy",
                            wn_http_strategy_name(wn_policies_get(&policies, WN_POLICY_SCHEMA_STRATEGY, 0)));
    if (status == WN_INCOMPATIBLE)
        json_object_set_new(call->reply, "reason", wn_json_text(wn_bytes_of(call->error.text)));
    return status == WN_INCOMPATIBLE ? WN_OK : status;
}

wn_status wn_http_delete_schema(wn_http_call *call)
{
    wn_range versions = {0};
    choose_domain(call);
    wn_status status = wn_schemas_delete(call->shard, call->role, &call->topic, &versions, &call->error);
    call->reply = describe_number(versions.to - 1);
    return status;
}

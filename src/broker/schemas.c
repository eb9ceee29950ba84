#include "broker/schemas.h"

#include <inttypes.h>

#include "broker/catalog.h"
#include "broker/records.h"
#include "message/avro.h"
#include "wire/protobuf.h"

#define ANY_RIGHT (WN_MAY_PRODUCE | WN_MAY_CONSUME | WN_MAY_ADMINISTER)

/* The types that have a definition. That of the first three is an Avro schema. */
enum { JSON_TYPE = 2, PROTOBUF_TYPE = 3, AVRO_TYPE = 4, KEY_VALUE_TYPE = 15, FIRST_NATIVE_TYPE = 20 };

typedef struct {
    uint64_t type;
    wn_bytes definition;
    wn_bytes properties; /* All that follows its type. */
} parts;

static bool is_avro(uint64_t type)
{
    return type == JSON_TYPE || type == PROTOBUF_TYPE || type == AVRO_TYPE;
}

/* Clients differ in what they send as the definition of a string or a number. */
static parts parts_of(wn_bytes schema)
{
    parts found = {0};
    wn_reader reader = wn_reader_of(schema);
    for (wn_field field; wn_read_field(&reader, &field);) {
        if (field.tag == WN_BYTES_TAG(WN_SCHEMA_DEFINITION))
            found.definition = field.bytes;
        else if (field.tag == WN_VARINT_TAG(WN_SCHEMA_TYPE))
            found = (parts){field.value, found.definition, {reader.at, reader.left}};
    }
    if (!is_avro(found.type) && found.type != KEY_VALUE_TYPE && found.type < FIRST_NATIVE_TYPE)
        found.definition = (wn_bytes){0};
    return found;
}

static parts parts_at(const wn_family *family, size_t index)
{
    return parts_of(wn_buffer_bytes(&family->schemas[index]));
}

/* Gives NULL if the topic has no schema. */
static wn_status find_family(const wn_shard *shard, const wn_role *role, const wn_topic_name *name,
                             const wn_family **family, wn_error *error)
{
    wn_status status = wn_role_check(role, ANY_RIGHT, name->full, error);
    *family = status == WN_OK ? wn_family_find(shard, wn_topic_name_base(name)) : NULL;
    if (*family && (*family)->schema_count == 0)
        *family = NULL;
    return status;
}

static bool find_version(const wn_family *family, parts wanted, bool with_properties, uint64_t *version)
{
    for (size_t i = family ? family->schema_count : 0; i-- > 0;) {
        parts stored = parts_at(family, i);
        *version = family->first_schema + i;
        if (stored.type == wanted.type && wn_bytes_equal(stored.definition, wanted.definition) &&
            (!with_properties || wn_bytes_equal(stored.properties, wanted.properties)))
            return true;
    }
    return false;
}

/* False, with the reason in `fault`, if the strategy does not let `offered` follow `stored`. */
static bool may_follow(parts offered, parts stored, uint64_t strategy, int64_t *budget, wn_error *fault)
{
    const char *reason = NULL;
    if (strategy & WN_SCHEMA_NEVER_CHANGES)
        reason = "no other is taken";
    else if (offered.type != stored.type)
        reason = "it is of another type";
    else if (!is_avro(offered.type))
        reason = "a schema of this type cannot change";
    if (reason) {
        wn_error_set(fault, WN_INCOMPATIBLE, "%s", reason);
        return false;
    }
    return (!(strategy & WN_SCHEMA_READS_OLD) ||
            wn_avro_reads(offered.definition, stored.definition, budget, fault)) &&
           (!(strategy & WN_SCHEMA_IS_READ) ||
            wn_avro_reads(stored.definition, offered.definition, budget, fault));
}

wn_status wn_schema_check(wn_shard *shard, const wn_role *role, const wn_topic_name *name, wn_bytes schema,
                          wn_error *error)
{
    const wn_family *family = NULL;
    wn_status status = find_family(shard, role, name, &family, error);
    const wn_namespace *space = wn_namespace_find(shard, wn_topic_name_space(name));
    uint64_t strategy = space ? wn_policies_get(&space->policies, WN_POLICY_SCHEMA_STRATEGY, 0) : 0;
    parts offered = parts_of(schema);
    uint64_t version = 0;
    if (!family || strategy == 0 || find_version(family, offered, false, &version))
        return status;
    int64_t budget = WN_AVRO_BUDGET;
    wn_error fault;
    for (size_t i = strategy & WN_SCHEMA_TRANSITIVE ? 0 : family->schema_count - 1; i < family->schema_count;
         i++)
        if (!may_follow(offered, parts_at(family, i), strategy, &budget, &fault))
            return wn_fail(error, WN_INCOMPATIBLE,
                           "by its namespace's schemaCompatibilityStrategy, the schema does not fit version "
                           "%" PRIu64 " of %s: %s",
                           family->first_schema + i, name->full, fault.text);
    return WN_OK;
}

wn_status wn_schema_add(wn_shard *shard, const wn_role *role, const wn_topic_name *name, wn_bytes schema,
                        uint64_t *version, wn_error *error)
{
    const wn_family *family = NULL;
    wn_status status = find_family(shard, role, name, &family, error);
    if (status != WN_OK || find_version(family, parts_of(schema), true, version))
        return status;
    status = name->is_temporary ? WN_OK : wn_check_namespace_use(shard, wn_topic_name_space(name), error);
    if (status == WN_OK)
        status = wn_schema_check(shard, role, name, schema, error);
    if (status == WN_OK)
        status = wn_check_state_room(shard, schema.len, error);
    if (status != WN_OK)
        return status;
    wn_buffer *record = wn_record_begin(shard, WN_RECORD_SCHEMA);
    wn_write_sized(record, wn_topic_name_base(name));
    wn_write_sized(record, schema);
    wn_record_commit(shard, true);
    family = wn_family_find(shard, wn_topic_name_base(name));
    *version = family->first_schema + family->schema_count - 1;
    return WN_OK;
}

wn_status wn_schema_find(wn_shard *shard, const wn_role *role, const wn_topic_name *name, wn_bytes schema,
                         uint64_t *version, wn_error *error)
{
    const wn_family *family = NULL;
    wn_status status = find_family(shard, role, name, &family, error);
    if (status == WN_OK && !find_version(family, parts_of(schema), false, version))
        return wn_fail(error, WN_NOT_FOUND, "%s has no such schema", name->full);
    return status;
}

wn_status wn_schemas_list(wn_shard *shard, const wn_role *role, const wn_topic_name *name, wn_range *versions,
                          wn_error *error)
{
    const wn_family *family = NULL;
    wn_status status = find_family(shard, role, name, &family, error);
    *versions = family ? (wn_range){family->first_schema, family->first_schema + family->schema_count}
                       : (wn_range){0};
    return status == WN_OK && !family ? wn_fail(error, WN_NOT_FOUND, "%s has no schema", name->full) : status;
}

wn_status wn_schema_get(wn_shard *shard, const wn_role *role, const wn_topic_name *name, uint64_t *version,
                        wn_bytes *schema, wn_error *error)
{
    wn_range versions;
    wn_status status = wn_schemas_list(shard, role, name, &versions, error);
    if (status != WN_OK)
        return status;
    if (*version == WN_LATEST_SCHEMA)
        *version = versions.to - 1;
    if (*version < versions.from || *version >= versions.to)
        return wn_fail(error, WN_NOT_FOUND, "%s has no schema of version %" PRIu64, name->full, *version);
    const wn_family *family = wn_family_find(shard, wn_topic_name_base(name));
    *schema = wn_buffer_bytes(&family->schemas[*version - versions.from]);
    return WN_OK;
}

wn_status wn_schemas_delete(wn_shard *shard, const wn_role *role, const wn_topic_name *name,
                            wn_range *versions, wn_error *error)
{
    wn_status status = wn_role_check(role, WN_MAY_ADMINISTER, name->full, error);
    if (status == WN_OK)
        status = wn_schemas_list(shard, role, name, versions, error);
    if (status != WN_OK)
        return status;
    wn_buffer *record = wn_record_begin(shard, WN_RECORD_SCHEMAS_DELETED);
    wn_write_sized(record, wn_topic_name_base(name));
    wn_write_varint(record, versions->to);
    wn_record_commit(shard, true);
    return WN_OK;
}

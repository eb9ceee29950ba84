/* schemas.h: a topic's schemas, which its partitions share. Each is Pulsar's `Schema` message. They are
 * numbered from 0, and no version is used twice while the topic lasts. */
#ifndef WN_BROKER_SCHEMAS_H
#define WN_BROKER_SCHEMAS_H

#include "base/range.h"
#include "broker/shard.h"

#define WN_LATEST_SCHEMA UINT64_MAX

/* The fields of a schema. */
enum { WN_SCHEMA_NAME = 1, WN_SCHEMA_DEFINITION = 3, WN_SCHEMA_TYPE = 4, WN_SCHEMA_PROPERTY = 5 };

/* A namespace's strategy is a sum of these. With none, any schema is taken. Stored. */
enum {
    WN_SCHEMA_READS_OLD = 1,  /* A new schema must read what the latest wrote. */
    WN_SCHEMA_IS_READ = 2,    /* The latest must read what a new one writes. */
    WN_SCHEMA_TRANSITIVE = 4, /* The same for every version. */
    WN_SCHEMA_NEVER_CHANGES = 8
};

/* Adding one that is already there, under whatever name, gives its old version. */
wn_status wn_schema_add(wn_shard *, const wn_role *, const wn_topic_name *, wn_bytes schema,
                        uint64_t *version, wn_error *);

/* WN_INCOMPATIBLE if the namespace's strategy would refuse it. One with the type and definition of a stored
 * one always passes. */
wn_status wn_schema_check(wn_shard *, const wn_role *, const wn_topic_name *, wn_bytes schema, wn_error *);

/* The latest version that has its type and definition. */
wn_status wn_schema_find(wn_shard *, const wn_role *, const wn_topic_name *, wn_bytes schema,
                         uint64_t *version, wn_error *);

/* It stays valid until the next call that changes anything. */
wn_status wn_schema_get(wn_shard *, const wn_role *, const wn_topic_name *, uint64_t *version,
                        wn_bytes *schema, wn_error *);

/* Both give the versions that there are, or were; WN_NOT_FOUND if there are none. */
wn_status wn_schemas_list(wn_shard *, const wn_role *, const wn_topic_name *, wn_range *versions, wn_error *);
wn_status wn_schemas_delete(wn_shard *, const wn_role *, const wn_topic_name *, wn_range *versions,
                            wn_error *);

#endif

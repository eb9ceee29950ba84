/* records.h: the only way that durable state changes. A change is written as a record, and the record is
 * then applied, by the same code that applies it at a restart. Applying consults no consumer, role,
 * dispatcher or setting. A non-durable subscription's records are applied but not logged.
 * docs/format.md gives their layouts. */
#ifndef WN_BROKER_RECORDS_H
#define WN_BROKER_RECORDS_H

#include "broker/state.h"

/* The first byte of a record. Stored: never renumber. */
typedef enum {
    WN_RECORD_NAMESPACE = 1,
    WN_RECORD_PARTITIONS = 2,
    WN_RECORD_SCHEMA = 3,
    WN_RECORD_FAMILY_DELETED = 4,
    WN_RECORD_TOPIC = 5,
    WN_RECORD_TOPIC_DELETED = 6,
    WN_RECORD_EPOCH = 7,
    WN_RECORD_DROP = 8,
    WN_RECORD_EXPIRE = 9,
    WN_RECORD_SUBSCRIPTION = 10,
    WN_RECORD_SUBSCRIPTION_DELETED = 11,
    WN_RECORD_CONFIGURE = 12,
    WN_RECORD_SEEK = 13,
    WN_RECORD_SIFTED = 14,
    WN_RECORD_ACKS = 15,
    WN_RECORD_SKIP_IDS = 16,
    WN_RECORD_PASSED = 17,
    WN_RECORD_EXPIRED = 18,
    WN_RECORD_TRAITS = 19,
    WN_RECORD_FAILED = 20,
    WN_RECORD_TENANT = 21,
    WN_RECORD_TENANT_DELETED = 22,
    WN_RECORD_NAMESPACE_DELETED = 23,
    WN_RECORD_TERMINATED = 24,
    WN_RECORD_COMPACTED = 25,
    WN_RECORD_SCHEMAS_DELETED = 26,

    /* Only in checkpoints. */
    WN_RECORD_SHARD_STATE = 64,
    WN_RECORD_TOPIC_STATE = 65,
    WN_RECORD_SUBSCRIPTION_STATE = 66,
    WN_RECORD_SEQUENCE = 67,
    WN_RECORD_DELAY = 68,
    WN_RECORD_MARKS = 69,
    WN_RECORD_EXPIRING = 70,
    WN_RECORD_REDELIVERIES = 71,
    WN_RECORD_RESTING = 72
} wn_record_type;

enum {
    WN_SUBSCRIPTION_IS_DURABLE = 1,
    WN_SUBSCRIPTION_IS_READER = 2,
    WN_SUBSCRIPTION_IS_JMS = 4,     /* A JMS topic consumer's; or, with READER, a queue browser's. */
    WN_SUBSCRIPTION_IS_NAMED = 8,   /* Its name is that of no other on any topic. */
    WN_SUBSCRIPTION_IS_SHARED = 16, /* In JMS's sense. */
    WN_SUBSCRIPTION_SPANS_PARTITIONS = 32
};

/* Starts a record, after first committing the acknowledgements gathered so far. Write its fields to the
 * buffer that this returns, then commit it. */
wn_buffer *wn_record_begin(wn_shard *shard, wn_record_type type);
void wn_record_commit(wn_shard *shard, bool is_logged);

/* The same for a record whose first field is a topic, which is logged unless that is temporary. */
wn_buffer *wn_topic_record_begin(wn_topic *topic, wn_record_type type);
void wn_topic_record_commit(wn_topic *topic);

/* Writes one record for all the acknowledgements gathered so far. */
void wn_record_acks(wn_shard *shard);

/* The fields of the records that checkpoints write too. */
void wn_write_namespace(wn_buffer *record, wn_bytes name, const wn_policies *policies);
void wn_write_subscription(wn_buffer *record, uint64_t id, const wn_topic *topic, wn_bytes name,
                           unsigned flags, uint64_t no_local);
void wn_write_configuration(wn_buffer *record, uint64_t id, uint32_t type, const wn_selector *brought,
                            wn_properties);
void wn_write_passing(wn_buffer *record, uint64_t id, uint64_t consumer, uint64_t below);
void wn_write_selector(wn_buffer *record, const wn_selector *selector);

wn_status wn_record_apply(wn_shard *shard, wn_bytes record, wn_error *error);

/* Appends the whole durable state, as records that rebuild it. */
void wn_checkpoint_write(wn_shard *shard);

/* Each applies one type, and fails the reader if the record makes no sense. */
void wn_apply_namespace(wn_shard *, wn_reader *);
void wn_apply_tenant(wn_shard *, wn_reader *);
void wn_apply_tenant_deleted(wn_shard *, wn_reader *);
void wn_apply_namespace_deleted(wn_shard *, wn_reader *);
void wn_apply_terminated(wn_shard *, wn_reader *);
void wn_apply_compacted(wn_shard *, wn_reader *);
void wn_apply_schemas_deleted(wn_shard *, wn_reader *);
void wn_apply_partitions(wn_shard *, wn_reader *);
void wn_apply_schema(wn_shard *, wn_reader *);
void wn_apply_family_deleted(wn_shard *, wn_reader *);
void wn_apply_topic(wn_shard *, wn_reader *);
void wn_apply_topic_deleted(wn_shard *, wn_reader *);
void wn_apply_epoch(wn_shard *, wn_reader *);
void wn_apply_drop(wn_shard *, wn_reader *);
void wn_apply_expire(wn_shard *, wn_reader *);
void wn_apply_skip_ids(wn_shard *, wn_reader *);
void wn_apply_shard_state(wn_shard *, wn_reader *);
void wn_apply_topic_state(wn_shard *, wn_reader *);
void wn_apply_sequence(wn_shard *, wn_reader *);
void wn_apply_delay(wn_shard *, wn_reader *);
void wn_apply_expired(wn_shard *, wn_reader *);
void wn_apply_traits(wn_shard *, wn_reader *);
void wn_apply_marks(wn_shard *, wn_reader *);
void wn_apply_expiring(wn_shard *, wn_reader *);
void wn_apply_failed(wn_shard *, wn_reader *);
void wn_apply_redeliveries(wn_shard *, wn_reader *);
void wn_apply_resting(wn_shard *, wn_reader *);
void wn_apply_subscription(wn_shard *, wn_reader *);
void wn_apply_subscription_deleted(wn_shard *, wn_reader *);
void wn_apply_configure(wn_shard *, wn_reader *);
void wn_apply_seek(wn_shard *, wn_reader *);
void wn_apply_sifted(wn_shard *, wn_reader *);
void wn_apply_passed(wn_shard *, wn_reader *);
void wn_apply_acks(wn_shard *, wn_reader *);
void wn_apply_subscription_state(wn_shard *, wn_reader *);

/* Applies a stored entry at a restart, as wn_producer_publish() did when it came. */
wn_status wn_apply_stored_entry(wn_shard *, uint64_t topic_id, const wn_stored_entry *, wn_error *);

/* Reads an id. NULL, with the reader failed, if nothing has it. */
wn_topic *wn_read_topic(wn_shard *, wn_reader *);

/* Takes messages out of a backlog for good, wherever they are. Part of applying a record. */
void wn_subscription_discard(wn_subscription *subscription, const wn_set *offsets);

/* Free durable state without a record: for applying a deletion, and for closing the shard. */
void wn_subscription_free(wn_subscription *subscription);
void wn_sequence_free(wn_topic *topic, wn_sequence *sequence);
void wn_namespaces_free(wn_shard *shard); /* After their topics. */
void wn_catalog_free(wn_shard *shard);

/* Part of making and of freeing a topic. The first gives it its settings. */
void wn_enter_namespace(wn_topic *topic);
void wn_leave_namespace(wn_topic *topic);

void wn_sequence_note(wn_topic *topic, wn_bytes producer, uint64_t sequence, uint64_t stored_ms);

#endif

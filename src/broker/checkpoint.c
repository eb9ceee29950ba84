/* checkpoint.c: writes the whole durable state as records, so that a restart need not read what came before.
 */
#include "broker/compaction.h"
#include "broker/marks.h"
#include "broker/records.h"
#include "broker/timers.h"

/* A producer name that has been silent this long loses its sequence id. */
#define SEQUENCE_LIFE_MS (6ULL * 60 * 60 * 1000)

/* The state already holds what these records say, so they are logged without being applied. */
static void append(wn_shard *shard)
{
    wn_store_append_record(shard->store, wn_buffer_bytes(&shard->record));
}

static void write_namespaces(wn_shard *shard)
{
    for (const wn_tenant *tenant = shard->tenants; tenant; tenant = tenant->hh.next) {
        if (!tenant->is_made)
            continue;
        wn_buffer *record = wn_record_begin(shard, WN_RECORD_TENANT);
        wn_write_sized(record, wn_bytes_of(tenant->name));
        wn_write_sized(record, wn_buffer_bytes(&tenant->description));
        append(shard);
    }
    for (const wn_namespace *space = shard->namespaces; space; space = space->hh.next) {
        if (!space->is_made)
            continue;
        wn_write_namespace(wn_record_begin(shard, WN_RECORD_NAMESPACE), wn_bytes_of(space->name),
                           &space->policies);
        append(shard);
    }
}

static void write_family(wn_shard *shard, const wn_family *family)
{
    wn_buffer *record = wn_record_begin(shard, WN_RECORD_PARTITIONS);
    wn_write_sized(record, wn_bytes_of(family->name));
    wn_write_varint(record, family->partitions);
    append(shard);
    if (family->first_schema > 0) {
        record = wn_record_begin(shard, WN_RECORD_SCHEMAS_DELETED);
        wn_write_sized(record, wn_bytes_of(family->name));
        wn_write_varint(record, family->first_schema);
        append(shard);
    }
    for (size_t i = 0; i < family->schema_count; i++) {
        record = wn_record_begin(shard, WN_RECORD_SCHEMA);
        wn_write_sized(record, wn_bytes_of(family->name));
        wn_write_sized(record, wn_buffer_bytes(&family->schemas[i]));
        append(shard);
    }
}

static void write_subscription(wn_shard *shard, const wn_subscription *subscription)
{
    wn_write_subscription(wn_record_begin(shard, WN_RECORD_SUBSCRIPTION), subscription->id,
                          subscription->topic, wn_bytes_of(subscription->name), subscription->flags,
                          subscription->no_local);
    append(shard);
    wn_write_configuration(wn_record_begin(shard, WN_RECORD_CONFIGURE), subscription->id, subscription->type,
                           subscription->selectors[WN_BROUGHT], subscription->properties);
    append(shard);

    if (subscription->passed_below > 0) {
        wn_write_passing(wn_record_begin(shard, WN_RECORD_PASSED), subscription->id, subscription->passed_by,
                         subscription->passed_below);
        append(shard);
    }

    if (subscription->redeliveries.digit_count > 0) {
        wn_buffer *record = wn_record_begin(shard, WN_RECORD_REDELIVERIES);
        wn_write_varint(record, subscription->id);
        wn_tally_write(&subscription->redeliveries, record);
        append(shard);
    }

    wn_buffer *record = wn_record_begin(shard, WN_RECORD_SUBSCRIPTION_STATE);
    wn_write_varint(record, subscription->id);
    wn_set_write(&subscription->pending, record);
    wn_set_write(&subscription->unreadable, record);
    wn_write_varint(record, subscription->trusted_from);
    wn_write_varint(record, subscription->start_form);
    wn_write_varint(record, subscription->start_entry);
    const wn_sift *sift = subscription->sift;
    if (sift) {
        wn_write_varint(record, sift->offsets.from);
        wn_write_varint(record, sift->offsets.to);
        for (size_t i = 0; i < WN_SELECTOR_SLOTS; i++)
            wn_write_selector(record, sift->selectors[i]);
    }
    append(shard);
}

static void write_sequences(wn_shard *shard, wn_topic *topic)
{
    for (wn_sequence *sequence = topic->sequences, *next; sequence; sequence = next) {
        next = sequence->hh.next;
        wn_producer *attached = NULL;
        WN_TABLE_FIND(topic->producers, shard->seed, wn_bytes_of(sequence->producer), attached);
        if (!attached && sequence->stored_ms + SEQUENCE_LIFE_MS < shard->latest_stored_ms) {
            wn_sequence_free(topic, sequence);
            continue;
        }
        wn_buffer *record = wn_record_begin(shard, WN_RECORD_SEQUENCE);
        wn_write_varint(record, topic->id);
        wn_write_sized(record, wn_bytes_of(sequence->producer));
        wn_write_varint(record, sequence->sequence);
        wn_write_varint(record, sequence->stored_ms);
        append(shard);
    }
}

static void write_topic(wn_shard *shard, wn_topic *topic)
{
    wn_buffer *record = wn_record_begin(shard, WN_RECORD_TOPIC);
    wn_write_varint(record, topic->id);
    wn_write_sized(record, wn_bytes_of(topic->name));
    append(shard);

    record = wn_record_begin(shard, WN_RECORD_TOPIC_STATE);
    wn_write_varint(record, topic->id);
    wn_write_varint(record, topic->producer_epoch);
    if (topic->stream) {
        wn_write_varint(record, topic->next_offset);
        wn_write_varint(record, topic->has_batches);
        wn_stream_write_sets(topic->stream, record);
    }
    append(shard);

    if (topic->marks) {
        wn_marks_write(topic, wn_topic_record_begin(topic, WN_RECORD_MARKS));
        append(shard);
    }
    if (topic->is_terminated) {
        wn_topic_record_begin(topic, WN_RECORD_TERMINATED);
        append(shard);
    }
    const wn_compaction *compaction = topic->compaction;
    if (compaction && compaction->superseded) {
        wn_write_compaction(wn_topic_record_begin(topic, WN_RECORD_COMPACTED), compaction->horizon,
                            &compaction->latest, &compaction->superseded->offsets);
        append(shard);
    }
    write_sequences(shard, topic);
    for (const wn_subscription *each = topic->subscriptions; each; each = each->hh.next)
        if (each->is_durable)
            write_subscription(shard, each);
}

/* It has work left, so its subject exists. */
static void write_timer(wn_shard *shard, const wn_timer *timer)
{
    bool is_retry = timer->kind == WN_TIMER_RETRY;
    const wn_subscription *subscription =
        is_retry ? wn_idmap_get(&shard->subscriptions_by_id, timer->owner_id) : NULL;
    wn_topic *topic = is_retry ? subscription->topic : wn_idmap_get(&shard->topics_by_id, timer->owner_id);
    if (topic->is_temporary || (is_retry && !subscription->is_durable))
        return;
    static const wn_record_type types[] = {[WN_TIMER_DELAY] = WN_RECORD_DELAY,
                                           [WN_TIMER_EXPIRY] = WN_RECORD_EXPIRING,
                                           [WN_TIMER_RETRY] = WN_RECORD_RESTING};
    wn_buffer *record = wn_record_begin(shard, types[timer->kind]);
    wn_write_varint(record, timer->owner_id);
    if (timer->kind != WN_TIMER_EXPIRY)
        wn_write_varint(record, timer->offset);
    wn_write_varint(record, timer->due_ms);
    if (timer->kind == WN_TIMER_EXPIRY)
        wn_set_write(wn_expiring_at(topic, timer->due_ms), record);
    append(shard);
}

void wn_checkpoint_write(wn_shard *shard)
{
    wn_record_acks(shard);
    wn_store_begin_checkpoint(shard->store);

    wn_buffer *record = wn_record_begin(shard, WN_RECORD_SHARD_STATE);
    wn_write_varint(record, shard->next_topic_id);
    wn_write_varint(record, shard->next_subscription_id);
    wn_write_varint(record, shard->latest_stored_ms);
    append(shard);

    write_namespaces(shard);
    for (const wn_family *family = shard->families; family; family = family->hh.next)
        write_family(shard, family);
    for (wn_topic *topic = shard->topics; topic; topic = topic->hh.next)
        if (!topic->is_temporary)
            write_topic(shard, topic);
    wn_timers_prune(shard);
    for (size_t i = 0; i < shard->timers.count; i++)
        write_timer(shard, &shard->timers.heap[i]);
    wn_buffer_free(&shard->record);
}

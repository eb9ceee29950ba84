/* inspection_state.h: what the parts of an inspection share. mending.c replays a log with holes, revival.c
 * brings back the topics and subscriptions that fell into them, and remains.c says what a hole held.
 * Until the first hole, every record is applied just as at a start. */
#ifndef WN_BROKER_INSPECTION_STATE_H
#define WN_BROKER_INSPECTION_STATE_H

#include "broker/inspection.h"
#include "broker/records.h"

/* What segments before a damaged checkpoint tell of a topic or subscription. */
typedef struct {
    wn_buffer record; /* The one that made it; or empty. */
    wn_set held, starts;
    bool is_deleted;
} wn_memory;

typedef struct {
    wn_set ids;
    wn_idmap by_id;
} wn_memories;

struct wn_inspection {
    wn_shard *shard;
    wn_salvage *salvage;
    bool has_hole, is_past_checkpoint;
    bool has_hole_in_checkpoint, has_unknown_in_checkpoint, has_unknown_past_checkpoint;
    uint64_t last_topic_id; /* That of a subscription whose record is lost here, or 0 if that is not known. */
    wn_memories topic_memories, subscription_memories;

    /* Sets of ids. */
    wn_set stateless_topics, stateless_subscriptions; /* The checkpoint has yet to give their state. */
    wn_set doubtful;   /* Topics with no entry since a hole that may have held any. */
    wn_set open_ended; /* Topics whose next offset is not known. */
    wn_set lost_subscriptions;
    uint64_t left_out; /* Records that made no sense without a lost one. */

    wn_loss *losses;
    size_t loss_count, loss_capacity;
    wn_idmap unknown_from; /* By topic, each an offset that it owns. */
    wn_set with_unknown;
    char **changes;
    size_t change_count, change_capacity;
};

/* ---- inspection.c ---- */

__attribute__((format(printf, 2, 3))) void wn_note_change(wn_inspection *self, const char *format, ...);

/* Says that the topic may have had more messages than are known so far. */
void wn_note_unknown_end(wn_inspection *self, const wn_topic *topic);

/* One that no lost record can have given out. */
uint64_t wn_fresh_topic_id(const wn_shard *shard);

/* Takes messages out of every backlog, and out of the stream. */
void wn_drop_everywhere(wn_topic *topic, const wn_set *offsets);

/* ---- mending.c: the hooks of a salvage ---- */

wn_status wn_mend_record(void *context, wn_bytes record, wn_error *error);
wn_status wn_mend_entry(void *context, uint64_t topic_id, const wn_stored_entry *entry, wn_error *error);
void wn_mend_copy(void *context, uint64_t topic_id, wn_range offsets);
void wn_mend_hole(void *context, const wn_hole *hole);

/* ---- revival.c ---- */

void wn_recall_record(void *context, wn_bytes record);
void wn_recall_entry(void *context, uint64_t topic_id, wn_range offsets);
void wn_revive_rest(void *context); /* At the checkpoint's end. */
void wn_memories_free(wn_memories *memories);

/* Each finds one, or makes it again. A subscription is NULL if that cannot be done. */
wn_topic *wn_revive_topic(wn_inspection *self, uint64_t id);
wn_subscription *wn_revive_subscription(wn_inspection *self, uint64_t id);

/* If its state was lost, has the topic hold all of its entries that are on the disk. */
void wn_restore_topic(wn_inspection *self, wn_topic *topic);

uint64_t wn_topic_of_subscription_record(wn_bytes record);
wn_status wn_revive_partitions(wn_inspection *self, wn_error *error);

/* ---- remains.c ---- */

typedef enum { WN_OF_SHARD, WN_OF_NAME, WN_OF_TOPIC, WN_OF_SUBSCRIPTION } wn_subject;

/* What the first field of such a record names. */
wn_subject wn_subject_of(uint8_t type);

/* Explains a finding by what a damaged record's bytes say. False if they say nothing. */
bool wn_explain_record(const wn_shard *shard, wn_bytes record, wn_finding *finding);

#endif

/* cursor.h: a cursor over one stored entry and the messages in it, and the cache of batches that are open.
 * One cursor is in use at a time, and not past a flush of the log or a record that drops messages.
 * Its work is charged to the shard's budget. */
#ifndef WN_BROKER_CURSOR_H
#define WN_BROKER_CURSOR_H

#include "broker/state.h"
#include "message/convert.h"

typedef struct {
    wn_topic *topic;
    wn_range offsets;
    uint64_t stored_ms;
    wn_envelope envelope;
    wn_label label;
    const wn_batch *batch;
    uint32_t most_properties; /* On one message, once a batch has been opened. */
    bool is_opened;
    bool is_type_miss; /* Whether the last selector that failed met a value of the wrong type. */
    uint64_t viewed;   /* The message that the shard's view points at. */
    uint64_t matched;  /* The one whose lanes are in the shard's matches. */
} wn_cursor;

void wn_cursor_init(wn_cursor *entry, wn_topic *topic, wn_range offsets, uint64_t stored_ms,
                    const wn_envelope *envelope, wn_label label);

/* Returns NULL, or what is wrong with it. Leaves `note` at the part that names a sequence id, if any. */
const char *wn_cursor_point(wn_cursor *entry, wn_topic *topic, const wn_stored_entry *stored,
                            wn_reader *note);

/* Begins the note that is stored with it, and returns the end of that. */
enum { WN_NOTE_HEAD_MAX = 1 + sizeof(uint64_t) };
uint8_t *wn_cursor_put_note(const wn_cursor *entry, uint8_t *at);

/* Points at the entry that holds `offset`. False if it is not in memory: `waiter` is then woken when it is.
 */
bool wn_cursor_load(wn_cursor *entry, wn_topic *topic, uint64_t offset, wn_waiter *waiter);

/* Opens it if it is a batch. False if its messages cannot be read. */
bool wn_cursor_open(wn_cursor *entry);

/* The shard's budget at which work on an entry breaks off, to go on in a later slice. A plain batch is done
 * in one go, and a large one gets more than opening it again would cost. */
static inline int64_t wn_cursor_least_budget(const wn_cursor *entry)
{
    uint64_t opening = entry->envelope.inflated_size / WN_INFLATED_PER_UNIT_OF_WORK;
    return entry->topic->shard->budget - WN_STAGE_BUDGET - 2 * (int64_t)opening;
}

/* The view of one message. For an entry that cannot be read, it shows what is outside the batch. */
wn_message *wn_cursor_view(wn_cursor *entry, uint64_t offset, uint32_t redeliveries);

wn_traits wn_cursor_traits(wn_cursor *entry, uint64_t offset);

/* `from` is NULL if it is not being consumed. */
wn_whereabouts wn_cursor_whereabouts(const wn_cursor *entry, const wn_subscription *from, uint64_t offset);

/* Whether the selector, which may be NULL, matches the message in view. */
bool wn_cursor_passes(wn_cursor *entry, const wn_selector *selector);

/* Whether a message, as first delivered, passes both of a subscription's selectors. */
bool wn_cursor_passes_both(wn_cursor *entry, uint64_t offset,
                           wn_selector *const selectors[WN_SELECTOR_SLOTS]);

/* The owners in `index` that match the message in view. Valid until the next such call. */
const wn_matches *wn_cursor_match(wn_cursor *entry, wn_index *index);

void wn_batch_forget(wn_topic *topic, uint64_t first_offset);
void wn_batches_forget_topic(wn_topic *topic);

#endif

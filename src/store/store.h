/* store.h: numbered messages and opaque records, kept in one log and found again through a paged index.
 *
 * A stream is one topic's entries. An entry is a run of offsets (one message, or a batch) with its bytes.
 * The store knows where entries are; what they and the other records mean is the caller's business.
 * All that is appended between two calls of wn_store_flush() is one group, which a crash keeps or loses
 * whole, and groups become durable in order. Everything here runs on the loop. */
#ifndef WN_STORE_STORE_H
#define WN_STORE_STORE_H

#include "base/env.h"
#include "base/hash.h"
#include "base/list.h"
#include "base/set.h"

typedef struct wn_store wn_store;
typedef struct wn_stream wn_stream;

typedef struct {
    wn_range offsets;      /* At least 1 and fewer than 2^31. */
    uint64_t stored_ms;    /* The broker's clock: never falls within a stream. */
    uint64_t published_ms; /* The sender's clock: anything. */
    wn_bytes note;         /* A few bytes of the caller's, kept beside the data. */
    wn_bytes data;
    wn_known_crc data_crc; /* Only when appending, and optional. */
} wn_stored_entry;

typedef struct {
    void *context;

    /* During wn_store_open(): the last checkpoint's records and all that follows, in order. Copies made by
     * the cleaner are not shown. The stream's sets already include the entry. A failure stops the opening. */
    wn_status (*replay_record)(void *context, wn_bytes record, wn_error *);
    wn_status (*replay_entry)(void *context, uint64_t stream_id, const wn_stored_entry *, wn_error *);

    void (*durable)(void *context); /* wn_store_durable() has risen. */
    void (*failed)(void *context,
                   const wn_error *); /* A write or sync failed: nothing more becomes durable. */
} wn_store_hooks;

typedef struct {
    const char *folder;    /* Made if missing, and locked. */
    uint64_t segment_size; /* A segment is sealed at the first group boundary past this. */
    uint64_t cache_size;   /* For the tail of the log and for pages that were read, together. */
    uint64_t cleaner_rate; /* Bytes copied a second. */
} wn_store_options;

/* Recovers, blocking. `*store` is set before the first hook runs, and is NULL again after a failure, by when
 * its streams are gone too. Damage is WN_DAMAGED, with the file and position. */
wn_status wn_store_open(wn_env *env, const wn_store_options *options, const wn_store_hooks *hooks,
                        wn_store **store, wn_error *error);

/* Whether a torn tail was cut that nothing has been appended after, by this opening or by an earlier one
 * that crashed. The caller's first group must then move on past any id that the tail might have held. */
bool wn_store_lost_tail(const wn_store *store);

/* Starts a clean stop: flushes, marks the log as whole, and starts no more reads or cleaning.
 * Free the store, and with it every stream, once it is idle. */
void wn_store_stop(wn_store *store);
bool wn_store_is_idle(const wn_store *store); /* No job is out. */
void wn_store_free(wn_store *store);          /* Accepts NULL. */

/* ---- Writing ---- */

void wn_store_append_record(wn_store *store, wn_bytes record);

/* Its offsets lie above all that the stream has had. The bytes are copied once, into the log's tail. */
void wn_stream_append(wn_stream *stream, const wn_stored_entry *entry);

/* Starts to fetch the memory that appending to them will touch. */
void wn_warm_streams(const wn_stream *const *streams, size_t count);

/* Ends the turn: closes the group, has it written and synced, and trims the caches. */
void wn_store_flush(wn_store *store);

/* All that was appended before wn_store_end() gave N is durable once wn_store_durable() >= N. */
uint64_t wn_store_end(const wn_store *store);
uint64_t wn_store_durable(const wn_store *store);

/* Free space on the disk as last seen, less what is still to be written. */
uint64_t wn_store_free_space(const wn_store *store);

/* Whether replay has grown long, or a checkpoint would let enough space go to be worth its own size. */
bool wn_store_wants_checkpoint(const wn_store *store);

/* Closes the group and starts a checkpoint: the records appended up to the next wn_store_flush(), which
 * must hold all of the caller's state, each stream's wn_stream_write_sets() included. */
void wn_store_begin_checkpoint(wn_store *store);

/* ---- Streams ---- */

/* Made by the caller, live and again at each replay. An id is never used twice. */
wn_stream *wn_stream_new(wn_store *store, uint64_t id);

/* One that never reaches the log, and has no pages. Reading it never waits. */
wn_stream *wn_stream_new_in_memory(wn_store *store, uint64_t id);

/* Both follow a record of the caller's that says so, live and at replay. Space comes back only once that
 * record is durable. `offsets` holds whole entries. Whoever waits for a page that goes is woken by the next
 * wn_store_tend(), so never in the middle of that record. */
void wn_stream_drop(wn_stream *stream, const wn_set *offsets);
void wn_stream_delete(wn_stream *stream);

/* Makes these offsets an entry of the stream. Outside the store it is only for a salvage. */
void wn_stream_hold(wn_stream *stream, wn_range offsets);

void wn_stream_write_sets(const wn_stream *stream, wn_buffer *out);
void wn_stream_read_sets(wn_stream *stream, wn_reader *reader);

/* The offsets that it holds, durable or not. */
const wn_set *wn_stream_offsets(const wn_stream *stream);

/* The offsets of the entry that holds `offset`, or an empty range. Never reads the disk. */
wn_range wn_stream_entry_at(const wn_stream *stream, uint64_t offset);

/* ---- Reading ----
 * WN_AGAIN means that a page is being read, and `waiter` is woken when it is worth asking again. A page that
 * cannot be read is reported and retried now and then, and is never skipped. */

/* The entry that holds `offset`, or WN_NOT_FOUND. Its bytes stay valid until the next flush, drop or delete.
 */
wn_status wn_stream_read(wn_stream *stream, uint64_t offset, wn_waiter *waiter, wn_stored_entry *entry);

typedef enum { WN_STORED_TIME, WN_PUBLISHED_TIME } wn_clock;

/* The first offset held whose time is at or after `time_ms`, or WN_NO_OFFSET. */
wn_status wn_stream_find_time(wn_stream *stream, wn_clock clock, uint64_t time_ms, wn_waiter *waiter,
                              uint64_t *offset);

/* ---- Space ---- */

/* A stream's index is a row of pages, in offset order. Each covers at most a few hundred entries.
 * During replay a stream has only its sets: pages, bytes and reading come once wn_store_open() returns. */
typedef struct {
    wn_range offsets;   /* Spans all that the page holds. */
    uint64_t messages;  /* Those still held. */
    uint64_t bytes;     /* Their share of the page's bytes on disk. */
    uint64_t newest_ms; /* Stored time. */
} wn_page_summary;

size_t wn_stream_page_count(const wn_stream *stream);
wn_page_summary wn_stream_page(const wn_stream *stream, size_t index);
size_t wn_stream_memory(const wn_stream *stream);  /* Of its sets. */
uint64_t wn_stream_bytes(const wn_stream *stream); /* The sum over its pages, without walking them. */

/* Runs the cleaner, deletes segments that nothing needs, and looks at the disk's free space. Call it each
 * turn, before the flush: it is cheap when nothing is due. While `disk_is_short` it cleans sooner and
 * ignores its rate. Returns the monotonic time at which to call it again. The end of any job calls for a
 * turn too, whether or not a hook ran. */
uint64_t wn_store_tend(wn_store *store, bool disk_is_short);

typedef struct {
    uint64_t disk_bytes, cache_bytes;
    uint64_t index_bytes; /* In memory. */
    uint64_t segments, damaged_pages;
} wn_store_stats;

wn_store_stats wn_store_get_stats(const wn_store *store);

#endif

#include "broker/shard.h"

#include <inttypes.h>

#include "broker/building.h"
#include "broker/catalog.h"
#include "broker/jms_client.h"
#include "broker/rates.h"
#include "broker/records.h"
#include "broker/retention.h"
#include "broker/screening.h"
#include "broker/slices.h"
#include "broker/soundness.h"
#include "broker/timers.h"
#include "broker/warming.h"

enum { TURN_BUDGET = 16384, UNSYNCED_MAX = 16 << 20, KEPT_ROOM = 64 * 1024 };

/* Of limits.memory, half is the store's cache; an eighth is open batches, and a quarter connections' buffers.
 */
enum { STORE_SHARE = 2, UNSYNCED_SHARE = 8 };

/* Once the log is durable up to `log_end`, so is `turn`, and a topic's messages below `offsets_end`. */
typedef struct {
    uint64_t log_end, turn;
    uint64_t topic_id, offsets_end; /* No topic has the id 0. */
} milestone;

static wn_status replay_record(void *context, wn_bytes record, wn_error *error)
{
    return wn_record_apply(context, record, error);
}

static wn_status replay_entry(void *context, uint64_t stream_id, const wn_stored_entry *entry,
                              wn_error *error)
{
    return wn_apply_stored_entry(context, stream_id, entry, error);
}

static void pass_milestones(void *context)
{
    wn_shard *shard = context;
    uint64_t durable = wn_store_durable(shard->store);
    size_t passed = 0;
    for (milestone next; passed < shard->unsynced.len; passed += sizeof next) {
        memcpy(&next, shard->unsynced.data + passed, sizeof next);
        if (next.log_end > durable)
            break;
        shard->durable_turn = next.turn;
        wn_topic *topic = next.topic_id ? wn_idmap_get(&shard->topics_by_id, next.topic_id) : NULL;
        if (topic)
            topic->visible_end = next.offsets_end;
    }
    wn_buffer_drop_front(&shard->unsynced, passed);
    if (passed == 0)
        return;
    wn_list_append_all(&shard->tasks, &shard->later_tasks);
    shard->later_round = WN_MAX(shard->later_round + 1, 1);
    wn_wake_all(&shard->awaiting_durable);
}

static void note_failure(void *context, const wn_error *error)
{
    wn_shard *shard = context;
    shard->failure = *error;
}

wn_shard *wn_shard_new(wn_env *env, const wn_settings *settings, const wn_factory *factory)
{
    wn_shard *shard = wn_malloc(sizeof *shard);
    *shard = (wn_shard){.env = env,
                        .settings = settings,
                        .factory = factory,
                        .plugin = {.host = &wn_broker_host},
                        .seed = env->random(env),
                        .next_topic_id = 1,
                        .next_subscription_id = 1,
                        .turn = 1,
                        .later_round = 1,
                        .started_ms = env->monotonic_ms(env),
                        .next_expiry_ms = WN_NEVER,
                        .inflater = wn_inflater_new()};
    wn_link *lists[] = {&shard->published,
                        &shard->acking,
                        &shard->tasks,
                        &shard->awaiting_durable,
                        &shard->awaiting_progress,
                        &shard->untidy,
                        &shard->sweeping,
                        &shard->lingering,
                        &shard->open_batches,
                        &shard->jms_consumers,
                        &shard->transactions,
                        &shard->later_tasks,
                        &shard->slices,
                        &shard->searches};
    for (size_t i = 0; i < WN_COUNT(lists); i++)
        wn_list_init(lists[i]);
    shard->columns = wn_columns_new(shard);
    return shard;
}

/* All that was recovered is durable. Counters tell of this run only. */
static void finish_recovery(wn_shard *shard)
{
    if (wn_store_lost_tail(shard->store)) {
        wn_record_begin(shard, WN_RECORD_SKIP_IDS);
        wn_record_commit(shard, true);
    }
    for (wn_topic *topic = shard->topics; topic; topic = topic->hh.next) {
        topic->visible_end = topic->recovered_end = topic->next_offset;
        topic->backlog_bound = topic->stream ? wn_stream_bytes(topic->stream) : 0;
        topic->parsed = topic->evaluated = 0;
        for (wn_subscription *each = topic->subscriptions; each; each = each->hh.next) {
            each->expired = 0;
            each->evaluated = each->filtered ? 0 - wn_index_evaluated(each->filtered) : 0;
            each->type_misses = each->filtered ? 0 - wn_index_type_misses(each->filtered) : 0;
        }
    }
}

wn_status wn_shard_open(wn_env *env, const wn_settings *settings, const char *folder,
                        const wn_factory *factory, wn_shard **opened, wn_error *error)
{
    wn_shard *shard = wn_shard_new(env, settings, factory);
    wn_store_options options = {.folder = folder,
                                .segment_size = settings->data_segment_size,
                                .cache_size = settings->limits_memory / STORE_SHARE,
                                .cleaner_rate = settings->data_cleaner_rate};
    wn_store_hooks hooks = {shard, replay_record, replay_entry, pass_milestones, note_failure};
    wn_status status = wn_store_open(env, &options, &hooks, &shard->store, error);
    if (status == WN_OK)
        status = wn_check_recovered(shard, error);
    if (status == WN_OK)
        status = wn_check_pages(shard, error);
    if (status != WN_OK) {
        wn_shard_free(shard);
        return status;
    }
    wn_columns_find_files(shard, folder);
    finish_recovery(shard);
    *opened = shard;
    return WN_OK;
}

/* Each task gets at most one slice a turn. Those that the budget did not reach go first in the next. */
static void run_tasks(wn_shard *shard)
{
    if (wn_list_is_empty(&shard->tasks))
        return;
    wn_waiter end_of_round = {0};
    wn_list_append(&shard->tasks, &end_of_round.link);
    shard->task_began_ns = shard->env->monotonic_ns(shard->env);
    for (int64_t left = TURN_BUDGET; left > 0 && shard->tasks.next != &end_of_round.link;
         left = WN_MIN(shard->budget, left - 1)) {
        wn_waiter *task = WN_CONTAINER(wn_list_pop(&shard->tasks), wn_waiter, link);
        if (shard->subscriptions_by_id.count >= WN_WORTH_WARMING)
            wn_warm_tasks(shard);
        shard->budget = left;
        uint64_t began_ns = shard->task_began_ns;
        task->wake(task);
        if (shard->task_began_ns == began_ns) /* It was no subscription's, or it would have timed itself. */
            wn_end_task(shard);
    }
    wn_link_remove(&end_of_round.link);
}

static uint64_t end_lingering(wn_shard *shard, uint64_t now_ms)
{
    WN_LIST_EACH (link, &shard->lingering) {
        wn_subscription *subscription = WN_CONTAINER(link, wn_subscription, lingering);
        if (subscription->linger_until_ms > now_ms)
            return subscription->linger_until_ms;
        wn_subscription_remove(subscription);
    }
    return WN_NEVER;
}

static void add_milestone(wn_shard *shard, const wn_topic *topic)
{
    milestone added = {wn_store_end(shard->store), shard->turn, topic ? topic->id : 0,
                       topic ? topic->next_offset : 0};
    wn_buffer *queue = &shard->unsynced;
    if (!topic && queue->len > 0) {
        milestone last;
        memcpy(&last, queue->data + queue->len - sizeof last, sizeof last);
        if (last.log_end == added.log_end) {
            added = (milestone){last.log_end, shard->turn, last.topic_id, last.offsets_end};
            queue->len -= sizeof last;
        }
    }
    wn_write_bytes(queue, (wn_bytes){(const uint8_t *)&added, sizeof added});
}

static void end_turn(wn_shard *shard)
{
    wn_record_acks(shard);
    for (wn_link *link; (link = wn_list_pop(&shard->published));)
        add_milestone(shard, WN_CONTAINER(link, wn_topic, published));
    add_milestone(shard, NULL);
    wn_store_flush(shard->store);
    if (wn_store_wants_checkpoint(shard->store)) {
        wn_checkpoint_write(shard);
        wn_store_flush(shard->store);
    }
    if (shard->converted.capacity > KEPT_ROOM)
        wn_buffer_free(&shard->converted);
    shard->turn++;
    pass_milestones(shard);
}

uint64_t wn_shard_turn(wn_shard *shard)
{
    uint64_t now_ms = shard->env->monotonic_ms(shard->env);
    wn_rates_tend(shard, now_ms);
    wn_timers_fire(shard, now_ms);
    uint64_t due_ms = wn_retention_tend(shard, now_ms);

    uint64_t linger_due_ms = end_lingering(shard, now_ms);
    wn_building_tend(shard->columns);
    run_tasks(shard);
    wn_columns_tend(shard->columns);
    wn_wake_all(&shard->awaiting_progress);
    if (!wn_list_is_empty(&shard->slices))
        wn_slices_run(shard);
    uint64_t store_due_ms = wn_store_tend(shard->store, wn_disk_is_short(shard));
    end_turn(shard);
    due_ms = WN_MIN(due_ms, wn_timers_due(shard, now_ms));
    return WN_MIN(due_ms, WN_MIN(linger_due_ms, store_due_ms));
}

bool wn_shard_has_work(const wn_shard *shard)
{
    /* With nothing on its way to the disk, only the end of a turn can make the durable turn rise. */
    return !wn_list_is_empty(&shard->tasks) || !wn_list_is_empty(&shard->published) ||
           !wn_list_is_empty(&shard->acking) || !wn_list_is_empty(&shard->slices) ||
           (shard->unsynced.len == 0 &&
            !(wn_list_is_empty(&shard->awaiting_durable) && wn_list_is_empty(&shard->later_tasks)));
}

uint64_t wn_shard_current_turn(const wn_shard *shard)
{
    return shard->turn;
}

uint64_t wn_shard_durable_turn(const wn_shard *shard)
{
    return shard->durable_turn;
}

void wn_shard_await_durable(wn_shard *shard, wn_waiter *waiter)
{
    if (!wn_link_is_listed(&waiter->link))
        wn_list_append(&shard->awaiting_durable, &waiter->link);
}

bool wn_shard_is_behind(const wn_shard *shard)
{
    return wn_store_end(shard->store) - wn_store_durable(shard->store) >
           WN_MIN(shard->settings->limits_memory / UNSYNCED_SHARE, UNSYNCED_MAX);
}

const wn_error *wn_shard_failure(const wn_shard *shard)
{
    return shard->failure.status == WN_OK ? NULL : &shard->failure;
}

wn_status wn_shard_health(const wn_shard *shard, wn_error *error)
{
    uint64_t damaged = wn_store_get_stats(shard->store).damaged_pages;
    if (damaged > 0)
        return wn_fail(error, WN_DAMAGED,
                       "%" PRIu64 " parts of the log cannot be read; the broker's own log names them. "
                       "Stop it and run `winnow check`",
                       damaged);
    return WN_OK;
}

void wn_shard_set_pulsar_address(wn_shard *shard, const char *address)
{
    free(shard->pulsar_address);
    shard->pulsar_address = wn_strdup(address);
}

const char *wn_shard_pulsar_address(const wn_shard *shard)
{
    return shard->pulsar_address;
}

wn_env *wn_shard_env(const wn_shard *shard)
{
    return shard->env;
}

const wn_settings *wn_shard_settings(const wn_shard *shard)
{
    return shard->settings;
}

void wn_shard_stop(wn_shard *shard)
{
    wn_jms_fail_all(shard);
    shard->is_stopping = true;
    wn_record_acks(shard);
    wn_store_stop(shard->store);
}

bool wn_shard_is_idle(const wn_shard *shard)
{
    return wn_store_is_idle(shard->store) && shard->columns->jobs_out == 0;
}

void wn_shard_free(wn_shard *shard)
{
    if (!shard)
        return;
    wn_catalog_free(shard);
    wn_building_free(shard->columns);
    wn_columns_free(shard->columns);
    wn_plugins_free(shard);
    wn_screening_free(shard);
    wn_store_free(shard->store);
    wn_inflater_free(shard->inflater);
    wn_message_free(&shard->message);
    wn_buffer_free(&shard->unsynced);
    wn_buffer_free(&shard->record);
    wn_buffer_free(&shard->converted);
    free(shard->matches.owners);
    free(shard->departed);
    free(shard->pulsar_address);
    free(shard);
}

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "broker/inspection_state.h"
#include "broker/soundness.h"
#include "dispatch/factory.h"

/* No record says how many ids a lost part of the log used. So they start again from the clock, scaled to run
 * faster than they can be used up. */
enum { OFFSETS_PER_MS_BITS = 17, TOPIC_IDS_PER_MS_BITS = 10 };

void wn_note_change(wn_inspection *self, const char *format, ...)
{
    char text[4 * WN_NAME_MAX];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    self->changes = wn_grow(self->changes, &self->change_capacity, self->change_count + 1, sizeof(char *));
    self->changes[self->change_count++] = wn_strdup(text);
}

void wn_note_unknown_end(wn_inspection *self, const wn_topic *topic)
{
    if (topic->id == WN_NO_OFFSET || wn_set_has(&self->with_unknown, topic->id))
        return;
    uint64_t *from = wn_malloc(sizeof *from);
    *from = topic->next_offset;
    wn_idmap_put(&self->unknown_from, topic->id, from);
    wn_set_add(&self->with_unknown, wn_range_of(topic->id));
}

void wn_drop_everywhere(wn_topic *topic, const wn_set *offsets)
{
    for (wn_subscription *each = topic->subscriptions; each; each = each->hh.next)
        wn_subscription_discard(each, offsets);
    wn_set_write(offsets, wn_topic_record_begin(topic, WN_RECORD_DROP));
    wn_record_commit(topic->shard, false);
}

static bool waits_for_any(const wn_subscription *subscription, const wn_set *offsets)
{
    WN_SET_EACH_RANGE (run, offsets, WN_EVERY_OFFSET)
        if (wn_set_has_any(&subscription->pending, run))
            return true;
    return false;
}

static void count_loss(wn_inspection *self, wn_topic *topic)
{
    const wn_absence *absence = wn_salvage_absence(self->salvage, topic->stream);
    if (wn_set_has(&self->doubtful, topic->id))
        wn_note_unknown_end(self, topic);
    const uint64_t *unknown_from = wn_idmap_get(&self->unknown_from, topic->id);
    if (!wn_set_is_empty(&absence->dropped))
        wn_drop_everywhere(topic, &absence->dropped);
    if (wn_set_is_empty(&absence->lost) && !unknown_from)
        return;
    self->losses = wn_grow(self->losses, &self->loss_capacity, self->loss_count + 1, sizeof(wn_loss));
    wn_loss *loss = &self->losses[self->loss_count++];
    *loss = (wn_loss){.topic = topic->name,
                      .topic_id = topic->id,
                      .unknown_from = unknown_from ? *unknown_from : WN_NO_OFFSET,
                      .waiting = wn_calloc(HASH_COUNT(topic->subscriptions) + 1, sizeof(char *))};
    wn_set_add_all(&loss->offsets, &absence->lost);
    for (const wn_subscription *each = topic->subscriptions; each; each = each->hh.next)
        if (waits_for_any(each, &loss->offsets))
            loss->waiting[loss->waiting_count++] = each->name;
    wn_drop_everywhere(topic, &loss->offsets);
}

/* A lost record may have taken misses out of a backlog, so selectors see all of it again before it is sent.
 */
static void distrust_backlogs(const wn_shard *shard)
{
    for (const wn_topic *topic = shard->topics; topic; topic = topic->hh.next)
        for (wn_subscription *each = topic->subscriptions; each; each = each->hh.next)
            if (wn_is_filtered(each))
                each->trusted_from = topic->next_offset;
}

static bool is_of_checkpoint(wn_bytes record)
{
    return record.len > 0 && record.data[0] >= WN_RECORD_SHARD_STATE;
}

wn_status wn_inspect(wn_env *env, const wn_settings *settings, const wn_salvage_options *options,
                     wn_inspection **inspection, wn_error *error)
{
    wn_inspection *self = *inspection = wn_calloc(1, sizeof *self);
    self->shard = wn_shard_new(env, settings, &wn_default_factory);
    wn_salvage_hooks hooks = {self,           is_of_checkpoint, wn_recall_record, wn_recall_entry,
                              wn_mend_record, wn_mend_entry,    wn_mend_copy,     wn_mend_hole,
                              wn_revive_rest};
    wn_status status = wn_salvage_open(env, options, &hooks, &self->salvage, &self->shard->store, error);
    if (status == WN_OK)
        status = wn_salvage_replay(self->salvage, error);
    if (status == WN_OK)
        status = wn_salvage_locate(self->salvage, error);
    if (status != WN_OK)
        return status;
    for (wn_topic *topic = self->shard->topics; topic; topic = topic->hh.next)
        if (topic->stream)
            count_loss(self, topic);
    if (self->has_hole) {
        if ((status = wn_revive_partitions(self, error)) != WN_OK)
            return status;
        distrust_backlogs(self->shard);
    }
    if (self->left_out > 0)
        wn_note_change(self, "Sound records that make no sense without a lost one are left out: %" PRIu64 ".",
                       self->left_out);
    return wn_check_recovered(self->shard, error);
}

wn_diagnosis wn_inspection_diagnosis(const wn_inspection *inspection)
{
    wn_diagnosis diagnosis = {wn_salvage_summarise(inspection->salvage),
                              inspection->losses,
                              inspection->loss_count,
                              inspection->changes,
                              inspection->change_count,
                              0,
                              0};
    for (const wn_topic *topic = inspection->shard->topics; topic; topic = topic->hh.next) {
        diagnosis.topics++;
        diagnosis.messages += topic->stream ? wn_set_count(wn_stream_offsets(topic->stream)) : 0;
    }
    return diagnosis;
}

uint64_t wn_fresh_topic_id(const wn_shard *shard)
{
    uint64_t by_clock = shard->env->wall_ms(shard->env) << TOPIC_IDS_PER_MS_BITS;
    return WN_MAX(shard->next_topic_id, by_clock);
}

/* The skip covers a clock that is wrong. */
static void move_ids_on(wn_shard *shard)
{
    uint64_t now_ms = shard->env->wall_ms(shard->env);
    wn_record_begin(shard, WN_RECORD_SKIP_IDS);
    wn_record_commit(shard, false);
    shard->next_topic_id = wn_fresh_topic_id(shard);
    for (wn_topic *topic = shard->topics; topic; topic = topic->hh.next)
        topic->next_offset = WN_MAX(topic->next_offset, now_ms << OFFSETS_PER_MS_BITS);
}

wn_status wn_inspection_repair(wn_inspection *inspection, bool needs_new_ids, wn_bytes report,
                               wn_buffer *kept, wn_error *error)
{
    wn_status status = wn_salvage_tidy(inspection->salvage, error);
    if (status != WN_OK || (!needs_new_ids && wn_salvage_summarise(inspection->salvage).damage_count == 0))
        return status;
    move_ids_on(inspection->shard);
    wn_checkpoint_write(inspection->shard);
    return wn_salvage_rewrite(inspection->salvage, report, kept, error);
}

void wn_inspection_free(wn_inspection *inspection)
{
    wn_shard_free(inspection->shard);
    wn_salvage_free(inspection->salvage);
    wn_memories_free(&inspection->topic_memories);
    wn_memories_free(&inspection->subscription_memories);
    for (uint64_t id = 0; (id = wn_set_next(&inspection->with_unknown, id)) != WN_NO_OFFSET; id++)
        free(wn_idmap_get(&inspection->unknown_from, id));
    wn_idmap_free(&inspection->unknown_from);
    wn_set *sets[] = {&inspection->stateless_topics, &inspection->stateless_subscriptions,
                      &inspection->doubtful,         &inspection->open_ended,
                      &inspection->with_unknown,     &inspection->lost_subscriptions};
    for (size_t i = 0; i < WN_COUNT(sets); i++)
        wn_set_clear(sets[i]);
    for (size_t i = 0; i < inspection->loss_count; i++) {
        wn_set_clear(&inspection->losses[i].offsets);
        free((void *)inspection->losses[i].waiting);
    }
    for (size_t i = 0; i < inspection->change_count; i++)
        free(inspection->changes[i]);
    free(inspection->losses);
    free((void *)inspection->changes);
    free(inspection);
}

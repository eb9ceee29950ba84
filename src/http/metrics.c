/* metrics.c: /metrics, in Prometheus's text format. A survey takes the figures, and then they are written a
 * family at a time. Only the oldest topics and durable subscriptions get series of their own, so the set of
 * labels is bounded, and changes only as they are made and deleted. */
#include "base/utf8.h"
#include "broker/slices.h"
#include "http/api.h"
#include "http/job.h"
#include "http/metrics_table.h"
#include "http/ranking.h"

enum { COST_OF_A_LINE = 4, COST_OF_KEEPING = 6, BYTES_PER_UNIT_OF_WORK = 128 };

/* Its labels follow it. */
typedef struct {
    wn_rank rank;
    wn_bytes labels;
    union {
        wn_broker_figures broker;
        wn_topic_figures topic;
        wn_subscription_figures subscription;
        wn_plugin_counts plugin;
    } figures;
} series;

typedef enum { OF_THE_BROKER, OF_PLUGINS, OF_TOPICS, OF_SUBSCRIPTIONS, GROUPS } group;

static const wn_metric *const families[GROUPS] = {wn_broker_metrics, wn_plugin_metrics, wn_topic_metrics,
                                                  wn_subscription_metrics};

typedef struct {
    wn_http_job job;
    wn_survey survey;
    wn_broker_figures broker;
    wn_ranking kept[GROUPS];
    wn_buffer labels;
    bool is_counted;
    size_t group, family, line; /* How far it is written. */
} scrape;

static void add_label(wn_buffer *labels, const char *name, const char *value)
{
    wn_buffer valid = {0};
    wn_utf8_write_repaired(&valid, wn_bytes_of(value));
    wn_buffer_printf(labels, "%s%s=\"", labels->len > 0 ? "," : "", name);
    for (size_t i = 0; i < valid.len; i++) {
        uint8_t byte = valid.data[i];
        if (byte == '\\' || byte == '"' || byte == '\n')
            wn_write_u8(labels, '\\');
        wn_write_u8(labels, byte == '\n' ? 'n' : byte);
    }
    wn_write_u8(labels, '"');
    wn_buffer_free(&valid);
}

static bool has_room_for(scrape *self, group of, uint64_t id)
{
    self->labels.len = 0;
    return self->kept[of].limit > 0 && wn_ranking_admits(&self->kept[of], &(wn_rank){.id = id});
}

/* With the labels that were added since has_room_for(). */
static series *keep(scrape *self, group of, uint64_t id)
{
    series *kept = wn_calloc(1, sizeof *kept + self->labels.len);
    kept->rank.id = id;
    kept->labels = (wn_bytes){(const uint8_t *)(kept + 1), self->labels.len};
    wn_put_bytes((uint8_t *)(kept + 1), wn_buffer_bytes(&self->labels));
    wn_ranking_add_take(&self->kept[of], &kept->rank);
    wn_slice_charge(self->job.shard, COST_OF_KEEPING + self->labels.len / BYTES_PER_UNIT_OF_WORK);
    return kept;
}

static void note_topic(scrape *self)
{
    const wn_survey *survey = &self->survey;
    if (survey->name.is_temporary)
        return;
    self->broker.omitted_topics++;
    wn_subject subject = wn_survey_subject(survey);
    wn_topic_stats stats;
    wn_missing missing = {.count = 0};
    if (!has_room_for(self, OF_TOPICS, survey->topic.id) ||
        wn_topic_get_stats(&subject, &stats, &missing, &self->job.error) != WN_OK)
        return;
    add_label(&self->labels, "topic", survey->name.full);
    keep(self, OF_TOPICS, survey->topic.id)->figures.topic =
        (wn_topic_figures){stats, survey->place.sums, missing.count};
}

/* False if it must wait for the disk. */
static bool note_subscription(scrape *self, bool may_wait)
{
    wn_survey *survey = &self->survey;
    const wn_subscription_stats *stats = &survey->subscription;
    bool is_kept = stats->is_durable && has_room_for(self, OF_SUBSCRIPTIONS, stats->id);
    bool must_wait = false;
    if (may_wait && (is_kept || survey->may_have_oldest) &&
        !wn_survey_settle(survey, false, self->job.waiter, &must_wait))
        return !must_wait;
    wn_broker_figures *sum = &self->broker;
    sum->backlog += stats->backlog;
    sum->unmatched += stats->unmatched;
    sum->unmatched_beside_consumers += stats->consumers > 0 ? stats->unmatched : 0;
    sum->oldest_unmatched_age_ms = WN_MAX(sum->oldest_unmatched_age_ms, stats->oldest_unmatched_age_ms);
    sum->omitted_subscriptions += stats->is_durable;
    if (!is_kept)
        return true;
    wn_subject subject = wn_survey_subject(survey);
    wn_subscription_figures figures = {.stats = *stats};
    wn_missing missing = {.count = 0};
    wn_subscription_get_stats(&subject, &figures.stats, &missing, &self->job.error);
    figures.missing = missing.count;
    add_label(&self->labels, "topic", survey->name.full);
    add_label(&self->labels, "subscription", stats->name);
    keep(self, OF_SUBSCRIPTIONS, stats->id)->figures.subscription = figures;
    return true;
}

static void note_plugin(void *context, const wn_plugin_stats *stats)
{
    scrape *self = context;
    uint64_t id = self->kept[OF_PLUGINS].count;
    if (!has_room_for(self, OF_PLUGINS, id))
        return;
    add_label(&self->labels, "section", stats->section);
    add_label(&self->labels, "factory", stats->factory);
    keep(self, OF_PLUGINS, id)->figures.plugin = stats->counts;
}

/* A plugin names its own counters, and may make them up from messages. They are in /api/v1/stats. */
static void pass_counter(void *context, const char *name, uint64_t value)
{
    (void)context, (void)name, (void)value;
}

static wn_status note_broker(scrape *self)
{
    wn_http_job *job = &self->job;
    wn_broker_figures *figures = &self->broker;
    figures->omitted_topics -= self->kept[OF_TOPICS].count;
    figures->omitted_subscriptions -= self->kept[OF_SUBSCRIPTIONS].count;
    figures->state_limit = wn_shard_settings(job->shard)->limits_state;
    figures->disk_reserve = wn_shard_settings(job->shard)->limits_disk_free;
    figures->is_healthy = wn_shard_health(job->shard, &job->error) == WN_OK;
    wn_status status = wn_shard_get_stats(job->shard, job->role, &figures->shard, &job->error);
    if (status != WN_OK)
        return status;
    self->labels.len = 0;
    keep(self, OF_THE_BROKER, 0)->figures.broker = *figures;
    return wn_plugins_visit(job->shard, job->role, &(wn_plugin_visitor){self, note_plugin, pass_counter},
                            &job->error);
}

static wn_status count(scrape *self)
{
    bool may_wait = !wn_http_job_is_overdue(&self->job);
    for (wn_survey_step step; (step = wn_survey_next(&self->survey)) != WN_SURVEY_END;) {
        if (step == WN_SURVEY_PAUSED ||
            (step == WN_SURVEY_SUBSCRIPTION && !note_subscription(self, may_wait)))
            return WN_AGAIN;
        if (step == WN_SURVEY_TOPIC_END)
            note_topic(self);
    }
    self->is_counted = true;
    wn_http_job_write(&self->job, "# HELP winnow_build_info Always 1.\n# TYPE winnow_build_info gauge\n"
                                  "winnow_build_info{version=\"" WN_VERSION "\"} 1\n");
    return note_broker(self);
}

static void write_line(scrape *self, const wn_metric *family, const series *of)
{
    wn_buffer *out = &self->job.out;
    if (self->line == 0)
        wn_buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help, family->name,
                         strstr(family->name, "_total") ? "counter" : "gauge");
    uint64_t value;
    memcpy(&value, (const char *)&of->figures + family->offset, sizeof value);
    if (of->labels.len > 0)
        wn_buffer_printf(out, "%s{%.*s}", family->name, (int)of->labels.len, (const char *)of->labels.data);
    else
        wn_buffer_printf(out, "%s", family->name);
    wn_buffer_printf(out, " %.15g\n", (double)value * family->unit);
    wn_slice_charge(self->job.shard, COST_OF_A_LINE + of->labels.len / BYTES_PER_UNIT_OF_WORK);
}

static wn_status advance(wn_http_job *job)
{
    scrape *self = WN_CONTAINER(job, scrape, job);
    wn_status status = self->is_counted ? WN_OK : count(self);
    if (status != WN_OK)
        return status;
    for (; self->group < GROUPS; self->group++, self->family = 0) {
        const wn_ranking *kept = &self->kept[self->group];
        for (; families[self->group][self->family].name; self->family++, self->line = 0) {
            for (; self->line < kept->count; self->line++) {
                if (wn_slice_is_spent(job->shard))
                    return WN_AGAIN;
                write_line(self, &families[self->group][self->family],
                           WN_CONTAINER(kept->rows[self->line], series, rank));
            }
        }
    }
    return WN_OK;
}

static void release(wn_http_job *job)
{
    scrape *self = WN_CONTAINER(job, scrape, job);
    for (size_t i = 0; i < GROUPS; i++)
        wn_ranking_free(&self->kept[i]);
    wn_buffer_free(&self->labels);
}

wn_status wn_api_metrics(wn_http_call *call)
{
    enum { PLUGINS_MAX = 1000 };
    const wn_settings *settings = wn_shard_settings(call->shard);
    scrape *self = wn_http_job_begin(call, sizeof *self, advance, release);
    self->job.content_type = "text/plain; version=0.0.4; charset=utf-8";
    self->kept[OF_THE_BROKER].limit = 1;
    self->kept[OF_PLUGINS].limit = PLUGINS_MAX;
    self->kept[OF_TOPICS].limit = (size_t)settings->limits_metrics_topics;
    self->kept[OF_SUBSCRIPTIONS].limit = (size_t)settings->limits_metrics_subscriptions;
    return wn_survey_begin(&self->survey, call->shard, call->role, NULL, &call->error);
}

/* stats.c: a topic's stats in the shape of Pulsar's, with Winnow's own fields beside them. The subscriptions
 * come first, so that the topic's counters are no older than theirs. */
#include "base/text.h"
#include "http/api.h"
#include "http/job.h"
#include "http/stats_json.h"

typedef struct {
    wn_http_job job;
    wn_topic_name name;
    uint32_t partitions, partitions_begun; /* Each is described after their sum. */
    wn_survey survey;
    bool is_begun;
    size_t subscriptions, items;
} report;

static void put_metadata(json_t *client, wn_bytes metadata)
{
    json_t *object = json_object();
    while (metadata.len > 0) {
        wn_bytes name = wn_text_before(metadata, wn_text_find(metadata, '\0'));
        metadata = wn_text_from(metadata, name.len + 1);
        wn_bytes text = wn_text_before(metadata, wn_text_find(metadata, '\0'));
        metadata = wn_text_from(metadata, text.len + 1);
        wn_json_put_property(object, (wn_property){name, text});
    }
    json_object_set_new(client, "metadata", object);
}

static void write_producer(void *context, const wn_producer_stats *stats)
{
    report *self = context;
    json_t *producer = json_object();
    wn_json_put_string(producer, "producerName", stats->name);
    wn_json_put_string(producer, "address", stats->address);
    wn_json_put_string(producer, "accessMode", stats->is_exclusive ? "Exclusive" : "Shared");
    if (stats->client_version)
        wn_json_put_string(producer, "clientVersion", stats->client_version);
    put_metadata(producer, stats->metadata);
    wn_http_job_separate(&self->job, &self->items);
    wn_http_job_write_value(&self->job, producer);
}

static void write_consumer(void *context, const wn_consumer_stats *stats)
{
    report *self = context;
    json_t *consumer = wn_json_consumer_counts(stats, SIZE_MAX);
    wn_json_put_count(consumer, "keysWaiting", stats->keys_waiting);
    put_metadata(consumer, stats->metadata);
    wn_http_job_separate(&self->job, &self->items);
    wn_http_job_write_value(&self->job, consumer);
}

static void write_subscription(report *self)
{
    wn_http_job *job = &self->job;
    wn_subject subject = wn_survey_subject(&self->survey);
    wn_subscription_stats stats = self->survey.subscription;
    wn_missing missing = {.count = 0};
    wn_subscription_get_stats(&subject, &stats, &missing, &job->error);
    json_t *fields = wn_json_subscription_counts(&stats, SIZE_MAX);
    json_object_set_new(fields, "subscriptionProperties", wn_json_properties(stats.properties));
    wn_json_put_missing(fields, &missing);
    wn_http_job_separate(job, &self->subscriptions);
    wn_http_job_write_value(job, wn_json_text(subject.subscription));
    wn_http_job_write(job, ":{");
    wn_http_job_write_fields(job, fields);
    wn_http_job_write(job, ",\"consumers\":[");
    self->items = 0;
    wn_consumers_visit(&subject, true, write_consumer, self, &job->error);
    wn_http_job_write(job, "]}");
}

/* One that has been deleted meanwhile has nothing. It leaves the object open. */
static void write_topic(report *self)
{
    wn_http_job *job = &self->job;
    wn_subject subject = wn_survey_subject(&self->survey);
    wn_topic_stats stats = {0};
    wn_missing missing = {.count = 0};
    wn_topic_get_stats(&subject, &stats, &missing, &job->error);
    json_t *fields = json_object();
    wn_json_put_traffic(fields, &stats.traffic);
    wn_json_put_count(fields, "storageSize", stats.stored_bytes);
    wn_json_put_count(fields, "columnsSize", stats.column_bytes);
    wn_json_put_count(fields, "msgParsed", stats.parsed);
    wn_json_put_count(fields, "selectorsEvaluated", stats.evaluated);
    wn_json_put_missing(fields, &missing);
    wn_http_job_write(job, "},");
    wn_http_job_write_fields(job, fields);
    wn_http_job_write(job, ",\"publishers\":[");
    self->items = 0;
    wn_producers_visit(&subject, write_producer, self, &job->error);
    wn_http_job_write(job, "]");
}

static void begin_object(report *self)
{
    wn_http_job_write(&self->job, "{\"subscriptions\":{");
    self->subscriptions = 0;
    self->is_begun = true;
}

/* False if that was the last. */
static bool go_on_to_next_partition(report *self)
{
    wn_http_job *job = &self->job;
    if (self->partitions_begun == 0 && self->partitions > 0)
        wn_buffer_printf(&job->out, ",\"metadata\":{\"partitions\":%u},\"partitions\":{", self->partitions);
    else
        wn_http_job_write(job, self->partitions_begun < self->partitions ? "}," : "}");
    if (self->partitions_begun == self->partitions) {
        wn_http_job_write(job, self->partitions > 0 ? "}}\n" : "\n");
        return false;
    }
    wn_topic_name partition;
    wn_topic_name_of_partition(&self->name, self->partitions_begun++, &partition);
    wn_http_job_write_value(job, wn_json_text(wn_bytes_of(partition.full)));
    wn_http_job_write(job, ":");
    wn_survey_begin(&self->survey, job->shard, job->role, &partition, &job->error);
    begin_object(self);
    return true;
}

static wn_status advance(wn_http_job *job)
{
    report *self = WN_CONTAINER(job, report, job);
    bool may_wait = !wn_http_job_is_overdue(job);
    if (!self->is_begun)
        begin_object(self);
    for (bool must_wait = false; !must_wait;) {
        wn_survey_step step = wn_survey_next(&self->survey);
        must_wait = step == WN_SURVEY_PAUSED;
        if (step == WN_SURVEY_SUBSCRIPTION &&
            (!may_wait || wn_survey_settle(&self->survey, true, job->waiter, &must_wait)))
            write_subscription(self);
        if (step == WN_SURVEY_END) {
            write_topic(self);
            if (!go_on_to_next_partition(self))
                return WN_OK;
        }
    }
    return WN_AGAIN;
}

static wn_status begin_report(wn_http_call *call, bool is_of_partitions)
{
    report *self = wn_http_job_begin(call, sizeof *self, advance, NULL);
    self->name = call->topic;
    wn_status status =
        wn_partitions_count(call->shard, call->role, &call->topic, &self->partitions, &call->error);
    if (status == WN_OK && is_of_partitions != (self->partitions > 0))
        return wn_fail(&call->error, WN_NOT_FOUND, "%s %s", call->topic.full,
                       is_of_partitions ? "is not partitioned"
                                        : "is partitioned: name one of its partitions");
    return status == WN_OK
               ? wn_survey_begin(&self->survey, call->shard, call->role, &call->topic, &call->error)
               : status;
}

wn_status wn_http_topic_stats(wn_http_call *call)
{
    return begin_report(call, false);
}

wn_status wn_http_partitioned_stats(wn_http_call *call)
{
    return begin_report(call, true);
}

/* api_stats.c: the API's description, and the stats of the broker, of one topic and of one subscription. */
#include "http/api.h"
#include "http/inputs.h"
#include "http/job.h"
#include "http/stats_json.h"

wn_status wn_api_description(wn_http_call *call)
{
    static const uint8_t description[] = {
#include "http/openapi.inc"
    };
    call->content_type = WN_JSON_TYPE;
    wn_write_bytes(&call->content, (wn_bytes){description, sizeof description});
    return WN_OK;
}

static void on_plugin(void *plugins, const wn_plugin_stats *stats)
{
    json_t *plugin = wn_json_plugin(stats);
    json_object_set_new(plugin, "counters", json_object());
    json_array_append_new(plugins, plugin);
}

static void on_counter(void *plugins, const char *name, uint64_t value)
{
    json_t *key = wn_json_text(wn_bytes_of(name));
    wn_json_put_count(json_object_get(json_array_get(plugins, json_array_size(plugins) - 1), "counters"),
                      json_string_value(key), value);
    json_decref(key);
}

wn_status wn_api_broker(wn_http_call *call)
{
    wn_inputs inputs = wn_inputs_of_query(call);
    wn_status status = wn_inputs_end(&inputs);
    wn_inputs_free(&inputs);
    wn_shard_stats stats;
    if (status == WN_OK)
        status = wn_shard_get_stats(call->shard, call->role, &stats, &call->error);
    if (status != WN_OK)
        return status;
    wn_env *env = wn_shard_env(call->shard);
    json_t *reply = call->reply = json_object();
    wn_json_put_string(reply, "version", WN_VERSION);
    wn_json_put_count(reply, "nowMs", env->wall_ms(env));
    wn_json_put_count(reply, "uptimeMs", stats.uptime_ms);
    wn_json_put_count(reply, "topics", stats.topics);
    wn_json_put_count(reply, "subscriptions", stats.subscriptions);
    wn_json_put_count(reply, "consumers", stats.consumers);
    wn_json_put_traffic(reply, &stats.traffic);
    wn_json_put_count(reply, "diskBytes", stats.disk_bytes);
    wn_json_put_count(reply, "diskFreeBytes", stats.disk_free);
    wn_json_put_count(reply, "stateBytes", stats.state_bytes);
    wn_json_put_count(reply, "columnsMemoryBytes", stats.column_memory);
    wn_json_put_count(reply, "columnsDiskBytes", stats.column_disk);
    wn_json_put_count(reply, "lateReplies", stats.late_replies);
    wn_json_put_count(reply, "deadLetters", stats.dead_letters);
    wn_json_put_count(reply, "temporaryDestinations", stats.temporary_destinations);
    wn_json_put_count(reply, "openTransactions", stats.open_transactions);
    json_t *plugins = json_array();
    json_object_set_new(reply, "dispatchers", plugins);
    return wn_plugins_visit(call->shard, call->role, &(wn_plugin_visitor){plugins, on_plugin, on_counter},
                            &call->error);
}

typedef struct {
    wn_http_job job;
    wn_survey survey;
} topic_job;

static wn_status sum_topic(wn_http_job *job)
{
    wn_survey *survey = &WN_CONTAINER(job, topic_job, job)->survey;
    for (wn_survey_step step; (step = wn_survey_next(survey)) != WN_SURVEY_END;)
        if (step == WN_SURVEY_PAUSED)
            return WN_AGAIN;
    wn_subject subject = wn_survey_subject(survey);
    json_t *row = NULL;
    wn_status status = wn_json_topic_row(&subject, &survey->place.sums, &row, &job->error);
    if (status == WN_OK) {
        wn_http_job_write_value(job, row);
        wn_http_job_write(job, "\n");
    }
    return status;
}

wn_status wn_api_topic(wn_http_call *call)
{
    wn_inputs inputs = wn_inputs_of_query(call);
    wn_input_topic(&inputs, WN_REQUIRED, &call->topic);
    wn_status status = wn_inputs_end(&inputs);
    wn_inputs_free(&inputs);
    if (status != WN_OK)
        return status;
    topic_job *self = wn_http_job_begin(call, sizeof *self, sum_topic, NULL);
    return wn_survey_begin(&self->survey, call->shard, call->role, &call->topic, &call->error);
}

wn_status wn_api_subscription(wn_http_call *call)
{
    wn_inputs inputs = wn_inputs_of_query(call);
    wn_input_topic(&inputs, WN_REQUIRED, &call->topic);
    wn_subject subject = {call->shard, call->role, &call->topic,
                          wn_input_text(&inputs, "subscription", WN_REQUIRED)};
    wn_status status = wn_inputs_end(&inputs);
    if (status == WN_OK)
        status = wn_json_subscription_row(&subject, true, call->waiter, &call->reply, &call->error);
    wn_inputs_free(&inputs);
    return status;
}

/* api_lists.c: pages of topics, subscriptions and consumers. A survey finds the rows of the page and keeps
 * their names; then each is described as it is by that time. */
#include <ctype.h>

#include "broker/slices.h"
#include "http/api.h"
#include "http/inputs.h"
#include "http/job.h"
#include "http/ranking.h"
#include "http/stats_json.h"

enum { USUAL_LIMIT = 100, HIGHEST_LIMIT = 1000, LONGEST_SEARCH = 256 };
enum { COST_OF_KEEPING = 3, BYTES_SEARCHED_PER_UNIT_OF_WORK = 64 };

typedef enum { OF_TOPICS, OF_SUBSCRIPTIONS, OF_CONSUMERS } list_kind;

/* The later ones of each list are in the order of the keys that it offers. */
enum { BY_CREATION, BY_NAME, BY_FIRST_KEY };
static const char *const *const orders[] = {
    [OF_TOPICS] = (const char *const[]){"created", "name", "msgBacklog", "msgUnmatched", "msgRateIn",
                                        "msgRateOut", "storageSize", NULL},
    [OF_SUBSCRIPTIONS] = (const char *const[]){"created", "name", "msgBacklog", "msgUnmatched", "msgRateOut",
                                               "typeMisses", "timeNs", NULL},
    [OF_CONSUMERS] = (const char *const[]){"created", "name", "msgRateOut", "unackedMessages", NULL}};

/* Its texts follow it. */
typedef struct {
    wn_rank rank;
    wn_bytes topic, subscription;
    wn_survey_sums sums;        /* Of a topic. */
    wn_consumer_stats consumer; /* Of a consumer, which cannot be looked up again. */
} row;

typedef struct {
    wn_http_job job;
    list_kind kind;
    size_t order;
    char *search, *subscription; /* The first is in lower case. */
    bool wants_unmatched, wants_dead_letters;

    wn_survey survey;
    wn_ranking ranking;
    uint64_t total, backlog, unmatched;
    bool is_ranked;
    size_t described, written;
} list;

static bool holds_search(list *self, wn_bytes text)
{
    size_t len = strlen(self->search);
    if (len == 0)
        return true;
    char lowered[WN_LISTED_SELECTOR_MAX];
    text.len = WN_MIN(text.len, sizeof lowered);
    for (size_t i = 0; i < text.len; i++)
        lowered[i] = (char)tolower(text.data[i]);
    wn_slice_charge(self->job.shard, text.len / BYTES_SEARCHED_PER_UNIT_OF_WORK);
    return text.len >= len && memmem(lowered, text.len, self->search, len);
}

static uint64_t key_of_rate(double rate)
{
    return (uint64_t)(rate * 1000);
}

/* The copy is followed by a NUL. */
static wn_bytes copy_text(wn_bytes text, uint8_t **room)
{
    wn_bytes copy = {text.data ? *room : NULL, text.len};
    *room = wn_put_bytes(*room, text);
    *(*room)++ = '\0';
    return copy;
}

static void offer(list *self, row offered, wn_bytes name, const uint64_t *keys)
{
    self->total++;
    if (self->order == BY_NAME)
        offered.rank.name = wn_text_cut(name, WN_NAME_MAX);
    else if (self->order != BY_CREATION)
        offered.rank.key = UINT64_MAX - keys[self->order - BY_FIRST_KEY];
    if (!wn_ranking_admits(&self->ranking, &offered.rank))
        return;
    wn_consumer_stats *consumer = &offered.consumer;
    wn_bytes consumer_name = wn_bytes_of(consumer->name);
    wn_bytes address = wn_bytes_of(consumer->address);
    offered.topic = wn_bytes_of(self->survey.name.full);
    consumer->selector.len = WN_MIN(consumer->selector.len, WN_LISTED_SELECTOR_MAX + 1);
    wn_bytes *texts[] = {&offered.rank.name,  &offered.topic, &offered.subscription,
                         &consumer->selector, &consumer_name, &address};
    size_t size = sizeof offered;
    for (size_t i = 0; i < WN_COUNT(texts); i++)
        size += texts[i]->len + 1;
    row *kept = wn_malloc(size);
    uint8_t *room = (uint8_t *)(kept + 1);
    for (size_t i = 0; i < WN_COUNT(texts); i++)
        *texts[i] = copy_text(*texts[i], &room);
    consumer->name = (const char *)consumer_name.data;
    consumer->address = (const char *)address.data;
    *kept = offered;
    wn_ranking_add_take(&self->ranking, &kept->rank);
    wn_slice_charge(self->job.shard, COST_OF_KEEPING);
}

static void offer_topic(list *self)
{
    const wn_topic_stats *stats = &self->survey.topic;
    const wn_survey_sums *sums = &self->survey.place.sums;
    if (self->wants_unmatched && sums->unmatched == 0)
        return;
    self->backlog += sums->backlog;
    self->unmatched += sums->unmatched;
    offer(self, (row){.rank.id = stats->id, .sums = *sums}, wn_bytes_of(self->survey.name.full),
          (uint64_t[]){sums->backlog, sums->unmatched, key_of_rate(stats->traffic.messages_in.rate),
                       key_of_rate(stats->traffic.messages_out.rate), stats->stored_bytes});
}

static void offer_subscription(list *self)
{
    const wn_subscription_stats *stats = &self->survey.subscription;
    wn_bytes name = wn_bytes_of(stats->name);
    if ((self->wants_unmatched && stats->unmatched == 0) ||
        !(holds_search(self, name) || holds_search(self, stats->brought_selector) ||
          holds_search(self, stats->assigned_selector)))
        return;
    self->backlog += stats->backlog;
    self->unmatched += stats->unmatched;
    offer(self, (row){.rank.id = stats->id, .subscription = name}, name,
          (uint64_t[]){stats->backlog, stats->unmatched, key_of_rate(stats->rate_out), stats->type_misses,
                       stats->time_ns});
}

static void offer_consumer(void *context, const wn_consumer_stats *stats)
{
    list *self = context;
    wn_bytes name = wn_bytes_of(stats->name);
    if (holds_search(self, name) || holds_search(self, stats->selector))
        offer(self,
              (row){.rank.id = stats->id,
                    .subscription = wn_bytes_of(self->survey.subscription.name),
                    .consumer = *stats},
              name, (uint64_t[]){key_of_rate(stats->rate_out), stats->unacked});
}

static bool is_worth_entering(list *self)
{
    const wn_topic_stats *stats = &self->survey.topic;
    if (self->kind != OF_TOPICS)
        return self->kind == OF_SUBSCRIPTIONS || stats->consumers > 0;
    wn_bytes name = strchr(self->search, '/') ? wn_bytes_of(self->survey.name.full) : stats->short_name;
    return (!self->wants_dead_letters || stats->is_dead_letter_queue) && holds_search(self, name);
}

/* False if the slice is spent first. */
static bool rank(list *self)
{
    wn_survey *survey = &self->survey;
    if (self->subscription) {
        survey->subscription.name = self->subscription;
        wn_subject subject = wn_survey_subject(survey);
        wn_consumers_visit(&subject, false, offer_consumer, self, &self->job.error);
        return true;
    }
    for (wn_survey_step step; (step = wn_survey_next(survey)) != WN_SURVEY_END;) {
        if (step == WN_SURVEY_PAUSED)
            return false;
        if (step == WN_SURVEY_TOPIC && !is_worth_entering(self)) {
            wn_survey_skip_topic(survey);
        } else if (step == WN_SURVEY_TOPIC_END && self->kind == OF_TOPICS) {
            offer_topic(self);
        } else if (step == WN_SURVEY_SUBSCRIPTION && self->kind == OF_SUBSCRIPTIONS) {
            offer_subscription(self);
        } else if (step == WN_SURVEY_SUBSCRIPTION && self->kind == OF_CONSUMERS &&
                   survey->subscription.consumers > 0) {
            wn_subject subject = wn_survey_subject(survey);
            wn_consumers_visit(&subject, false, offer_consumer, self, &self->job.error);
        }
    }
    return true;
}

static json_t *describe_consumer(const row *of)
{
    json_t *described = json_object();
    wn_json_put_count(described, "id", of->consumer.id);
    wn_json_put_text(described, "topic", of->topic);
    if (of->consumer.partition >= 0)
        wn_json_put_count(described, "partition", (uint64_t)of->consumer.partition);
    wn_json_put_text(described, "subscription", of->subscription);
    wn_json_put_string(described, "protocol", of->consumer.is_amqp ? "amqp" : "pulsar");
    json_object_update_new(described, wn_json_consumer_counts(&of->consumer, WN_LISTED_SELECTOR_MAX));
    return described;
}

static wn_status describe(list *self, const row *of, json_t **described)
{
    wn_http_job *job = &self->job;
    if (self->kind == OF_CONSUMERS) {
        *described = describe_consumer(of);
        return WN_OK;
    }
    wn_topic_name name;
    wn_subject subject = {job->shard, job->role, &name, of->subscription};
    wn_status status = wn_topic_name_parse(of->topic, &name, &job->error);
    if (status != WN_OK)
        return status;
    if (self->kind == OF_TOPICS)
        return wn_json_topic_row(&subject, &of->sums, described, &job->error);
    return wn_json_subscription_row(&subject, false, wn_http_job_is_overdue(job) ? NULL : job->waiter,
                                    described, &job->error);
}

static void write_end(list *self)
{
    json_t *fields = json_object();
    if (self->ranking.has_more) {
        wn_buffer next = {0};
        wn_rank_write(self->ranking.rows[self->ranking.count - 1], &next);
        wn_json_put_text(fields, "next", wn_buffer_bytes(&next));
        wn_buffer_free(&next);
    }
    if (!self->ranking.after_text)
        wn_json_put_count(fields, "total", self->total);
    if (!self->ranking.after_text && self->kind != OF_CONSUMERS) {
        wn_json_put_count(fields, "msgBacklog", self->backlog);
        wn_json_put_count(fields, "msgUnmatched", self->unmatched);
    }
    wn_http_job_write(&self->job, json_object_size(fields) > 0 ? "]," : "]");
    wn_http_job_write_fields(&self->job, fields);
    wn_http_job_write(&self->job, "}\n");
}

static wn_status advance(wn_http_job *job)
{
    list *self = WN_CONTAINER(job, list, job);
    if (!self->is_ranked) {
        if (!rank(self))
            return WN_AGAIN;
        self->is_ranked = true;
        wn_http_job_allow(job, WN_HTTP_PATIENCE_MS);
        wn_http_job_write(job, "{\"items\":[");
    }
    for (; self->described < self->ranking.count; self->described++) {
        json_t *described = NULL;
        if (wn_slice_is_spent(job->shard) ||
            describe(self, WN_CONTAINER(self->ranking.rows[self->described], row, rank), &described) ==
                WN_AGAIN)
            return WN_AGAIN;
        if (described) { /* Else it has been deleted. */
            wn_http_job_separate(job, &self->written);
            wn_http_job_write_value(job, described);
        }
    }
    write_end(self);
    return WN_OK;
}

static void release(wn_http_job *job)
{
    list *self = WN_CONTAINER(job, list, job);
    wn_ranking_free(&self->ranking);
    free(self->search);
    free(self->subscription);
}

static void take_paging(list *self, wn_inputs *inputs)
{
    wn_bytes search = wn_input_text(inputs, "search", WN_OPTIONAL);
    if (search.len > LONGEST_SEARCH)
        wn_inputs_refuse(inputs, "'search' may have at most %d bytes", LONGEST_SEARCH);
    self->search = wn_bytes_dup(search);
    for (char *at = self->search; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    self->order = wn_input_choice(inputs, "sort", orders[self->kind]);
    self->ranking.limit = (size_t)wn_input_count(inputs, "limit", 1, HIGHEST_LIMIT, USUAL_LIMIT);
    wn_bytes after = wn_input_text(inputs, "after", WN_OPTIONAL);
    if (after.data && !wn_ranking_start_after(&self->ranking, after))
        wn_inputs_refuse(inputs, "'after' must be the 'next' of the page before");
}

static wn_status begin(wn_http_call *call, list_kind kind)
{
    list *self = wn_http_job_begin(call, sizeof *self, advance, release);
    self->kind = kind;
    wn_inputs inputs = wn_inputs_of_query(call);
    wn_bytes subscription =
        kind == OF_CONSUMERS ? wn_input_text(&inputs, "subscription", WN_OPTIONAL) : (wn_bytes){0};
    bool has_topic = kind != OF_TOPICS &&
                     wn_input_topic(&inputs, subscription.data ? WN_REQUIRED : WN_OPTIONAL, &call->topic);
    self->wants_unmatched = kind != OF_CONSUMERS && wn_input_flag(&inputs, "unmatched");
    self->wants_dead_letters = kind == OF_TOPICS && wn_input_flag(&inputs, "deadLetters");
    take_paging(self, &inputs);
    wn_status status = wn_inputs_end(&inputs);
    if (status == WN_OK)
        status = wn_survey_begin(&self->survey, call->shard, call->role, has_topic ? &call->topic : NULL,
                                 &call->error);
    if (status == WN_OK && subscription.data) {
        self->subscription = wn_bytes_dup(subscription);
        status = wn_subscription_get_stats(&(wn_subject){call->shard, call->role, &call->topic, subscription},
                                           &self->survey.subscription, NULL, &call->error);
    }
    wn_inputs_free(&inputs);
    return status;
}

wn_status wn_api_topics(wn_http_call *call)
{
    return begin(call, OF_TOPICS);
}

wn_status wn_api_subscriptions(wn_http_call *call)
{
    return begin(call, OF_SUBSCRIPTIONS);
}

wn_status wn_api_consumers(wn_http_call *call)
{
    return begin(call, OF_CONSUMERS);
}

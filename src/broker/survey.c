#include "broker/survey.h"

#include "broker/catalog.h"
#include "broker/counting.h"
#include "broker/members.h"

wn_status wn_survey_begin(wn_survey *survey, wn_shard *shard, const wn_role *role, const wn_topic_name *only,
                          wn_error *error)
{
    *survey = (wn_survey){.shard = shard, .role = role, .is_of_one = only != NULL};
    if (!only)
        return wn_role_check(role, WN_MAY_ADMINISTER, "the broker", error);
    survey->name = *only;
    return wn_subject_find_topic(&(wn_subject){.shard = shard, .role = role, .topic = only}, NULL, error);
}

wn_subject wn_survey_subject(const wn_survey *survey)
{
    return (wn_subject){survey->shard, survey->role, &survey->name, wn_bytes_of(survey->subscription.name)};
}

/* Moves the bookmark to an item. False if that was met before. */
static bool move_to(wn_bookmark *bookmark, uint64_t id)
{
    bool is_new = id > bookmark->done;
    *bookmark = (wn_bookmark){id, WN_MAX(id, bookmark->done)};
    return is_new;
}

/* False for a partition after the first, which is counted with that. */
static bool name_after(wn_survey *survey, const wn_topic *topic)
{
    wn_bytes base = {(const uint8_t *)topic->name, topic->base_len};
    const wn_family *family = topic->partition >= 0 ? wn_family_find(survey->shard, base) : NULL;
    bool is_member = family && (uint32_t)topic->partition < family->partitions;
    wn_error ignored;
    return (!is_member || topic->partition == 0) &&
           wn_topic_name_parse(is_member ? base : wn_bytes_of(topic->name), &survey->name, &ignored) == WN_OK;
}

static void enter_member(wn_survey *survey, const wn_topic *member)
{
    survey->place.member_id = member ? member->id : 0;
    survey->place.subscriptions = (wn_bookmark){0};
    survey->place.least_unmatched = WN_NO_OFFSET;
}

/* Each of the next two gives WN_SURVEY_PAUSED if it has got further, but has nothing to show. */
static wn_survey_step step_to_topic(wn_survey *survey)
{
    wn_shard *shard = survey->shard;
    wn_bookmark *bookmark = &survey->place.topics;
    if (survey->is_of_one) {
        if (!move_to(bookmark, 1))
            return WN_SURVEY_END;
    } else {
        const wn_topic *previous = bookmark->at ? wn_idmap_get(&shard->topics_by_id, bookmark->at) : NULL;
        const wn_topic *topic = previous ? previous->hh.next : shard->topics;
        if (!topic)
            return WN_SURVEY_END;
        if (!move_to(bookmark, topic->id) || !name_after(survey, topic))
            return WN_SURVEY_PAUSED;
    }
    survey->subscription.name = NULL;
    wn_subject subject = wn_survey_subject(survey);
    wn_error ignored;
    if (wn_topic_get_stats(&subject, &survey->topic, NULL, &ignored) != WN_OK)
        return WN_SURVEY_PAUSED;
    enter_member(survey, wn_next_member(&subject, NULL));
    survey->place.sums = (wn_survey_sums){0};
    return WN_SURVEY_TOPIC;
}

/* False if it was met with an earlier partition. */
static bool count(wn_survey *survey, const wn_subscription *subscription)
{
    survey->subscription = (wn_subscription_stats){0};
    survey->may_have_oldest = true;
    if (survey->topic.partitions == 0) {
        wn_count_subscription(subscription, &survey->subscription);
        uint64_t oldest = wn_set_next(wn_unmatched_of(subscription), 0);
        survey->may_have_oldest = oldest < survey->place.least_unmatched;
        if (survey->subscription.unmatched > 0)
            survey->place.least_unmatched = WN_MIN(oldest, survey->place.least_unmatched);
        return true;
    }
    wn_subject subject = {survey->shard, survey->role, &survey->name, wn_bytes_of(subscription->name)};
    wn_subscription *first = NULL;
    wn_error ignored;
    return wn_subject_find_subscription(&subject, &first, &ignored) == WN_OK && first == subscription &&
           wn_subscription_get_stats(&subject, &survey->subscription, NULL, &ignored) == WN_OK;
}

static wn_survey_step step_to_subscription(wn_survey *survey)
{
    wn_shard *shard = survey->shard;
    wn_survey_place *place = &survey->place;
    const wn_topic *member = wn_idmap_get(&shard->topics_by_id, place->member_id);
    const wn_subscription *subscription = NULL;
    if (member) {
        uint64_t at = place->subscriptions.at;
        const wn_subscription *previous = at ? wn_idmap_get(&shard->subscriptions_by_id, at) : NULL;
        subscription = previous ? previous->hh.next : member->subscriptions;
    }
    if (!subscription) {
        wn_subject subject = {.shard = shard, .role = survey->role, .topic = &survey->name};
        enter_member(survey, member ? wn_next_member(&subject, member) : NULL);
        survey->subscription.name = NULL;
        return place->member_id ? WN_SURVEY_PAUSED : WN_SURVEY_TOPIC_END;
    }
    if (!move_to(&place->subscriptions, subscription->id) || !count(survey, subscription))
        return WN_SURVEY_PAUSED;
    place->sums.subscriptions++;
    place->sums.backlog += survey->subscription.backlog;
    place->sums.unmatched += survey->subscription.unmatched;
    return WN_SURVEY_SUBSCRIPTION;
}

wn_survey_step wn_survey_next(wn_survey *survey)
{
    wn_survey_step step = WN_SURVEY_PAUSED;
    for (; step == WN_SURVEY_PAUSED && survey->shard->budget > 0; survey->shard->budget--) {
        survey->before = survey->place;
        step = survey->place.member_id ? step_to_subscription(survey) : step_to_topic(survey);
    }
    return step;
}

void wn_survey_skip_topic(wn_survey *survey)
{
    survey->place.member_id = 0;
}

bool wn_survey_settle(wn_survey *survey, bool exact, wn_waiter *waiter, bool *must_wait)
{
    *must_wait = false;
    if (!survey->subscription.is_age_unknown && !(exact && survey->subscription.unjudged > 0))
        return true;
    wn_subject subject = wn_survey_subject(survey);
    wn_error ignored;
    *must_wait = wn_subscription_settle(&subject, exact, waiter, &ignored) == WN_AGAIN;
    survey->place = survey->before;
    return false;
}

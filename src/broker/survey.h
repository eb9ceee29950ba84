/* survey.h: walks topics and their subscriptions in slices (see slices.h), oldest first.
 * It holds no pointer into the broker between steps, so anything may be made or deleted meanwhile: what lasts
 * through the walk is met exactly once. A partitioned topic, and a subscription on it, is met as one. */
#ifndef WN_BROKER_SURVEY_H
#define WN_BROKER_SURVEY_H

#include "broker/stats.h"

typedef enum {
    WN_SURVEY_TOPIC,        /* `name` and `topic` are filled. */
    WN_SURVEY_SUBSCRIPTION, /* `subscription` is, with one of that topic. */
    WN_SURVEY_TOPIC_END,    /* `place.sums` are complete. The topic may have gone. */
    WN_SURVEY_PAUSED,       /* The slice is spent. */
    WN_SURVEY_END
} wn_survey_step;

typedef struct {
    uint64_t subscriptions, backlog, unmatched;
} wn_survey_sums;

/* The walk goes on after the item `at`, or from the first if that has gone, and passes those up to `done`. */
typedef struct {
    uint64_t at, done;
} wn_bookmark;

typedef struct {
    wn_bookmark topics, subscriptions;
    uint64_t member_id; /* The partition that it is in, or 0 between topics. */
    uint64_t least_unmatched;
    wn_survey_sums sums;
} wn_survey_place;

typedef struct {
    wn_topic_name name;
    wn_topic_stats topic;
    wn_subscription_stats subscription;
    bool may_have_oldest; /* False if an earlier subscription of the topic has an older unmatched message. */

    wn_shard *shard;
    const wn_role *role;
    bool is_of_one;
    wn_survey_place place, before;
} wn_survey;

/* Of one topic, or with NULL of all. */
wn_status wn_survey_begin(wn_survey *, wn_shard *, const wn_role *, const wn_topic_name *only, wn_error *);

wn_survey_step wn_survey_next(wn_survey *survey);

void wn_survey_skip_topic(wn_survey *survey); /* Its end is not met either. */

/* After WN_SURVEY_SUBSCRIPTION: false if its stats are yet to be settled (see wn_subscription_settle()). It
 * is then met again: at once unless `*must_wait`, and else when the waiter is woken. */
bool wn_survey_settle(wn_survey *survey, bool exact, wn_waiter *waiter, bool *must_wait);

/* The topic that it is at, and the subscription if it is at one. */
wn_subject wn_survey_subject(const wn_survey *survey);

#endif

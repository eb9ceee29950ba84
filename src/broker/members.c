#include "broker/members.h"

#include "broker/catalog.h"
#include "broker/records.h"

wn_topic *wn_next_member(const wn_subject *subject, const wn_topic *previous)
{
    if (previous && previous->partition == subject->topic->partition)
        return NULL;
    uint32_t index = previous ? (uint32_t)previous->partition + 1 : 0;
    subject->shard->budget -= previous ? 3 : 1;
    return index == 0 || index < wn_member_count(subject->shard, subject->topic)
               ? wn_member(subject->shard, subject->topic, index)
               : NULL;
}

wn_status wn_subject_find_topic(const wn_subject *subject, wn_topic **first, wn_error *error)
{
    wn_status status = wn_role_check(subject->role, WN_MAY_ADMINISTER, subject->topic->full, error);
    if (status != WN_OK)
        return status;
    wn_record_acks(subject->shard);
    wn_topic *found = wn_next_member(subject, NULL);
    if (!found)
        return wn_fail(error, WN_NOT_FOUND, "there is no topic %s", subject->topic->full);
    if (first)
        *first = found;
    return WN_OK;
}

wn_status wn_subject_find_subscription(const wn_subject *subject, wn_subscription **first, wn_error *error)
{
    wn_topic *topic = NULL;
    wn_status status = wn_subject_find_topic(subject, &topic, error);
    if (status != WN_OK)
        return status;
    for (; topic; topic = wn_next_member(subject, topic)) {
        wn_subscription *found = wn_subscription_find(topic, subject->subscription);
        if (found && first)
            *first = found;
        if (found)
            return WN_OK;
    }
    return wn_fail(error, WN_NOT_FOUND, "there is no subscription '%.*s' on %s",
                   WN_SHOW(subject->subscription), subject->topic->full);
}

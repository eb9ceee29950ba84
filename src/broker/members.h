/* members.h: finds what an operator's request is about, if its role may know. For the rest of this folder. */
#ifndef WN_BROKER_MEMBERS_H
#define WN_BROKER_MEMBERS_H

#include "broker/state.h"
#include "broker/stats.h"

/* Each gives that of the first partition that has one, if `first` is not NULL. Both record the gathered
 * acknowledgements, so that no backlog holds what is finished. */
wn_status wn_subject_find_topic(const wn_subject *subject, wn_topic **first, wn_error *error);
wn_status wn_subject_find_subscription(const wn_subject *subject, wn_subscription **first, wn_error *error);

/* The partition after `previous`, or with NULL the first. A topic that is not partitioned is its own only
 * one. It is charged to the shard's budget. */
wn_topic *wn_next_member(const wn_subject *subject, const wn_topic *previous);

#define WN_EACH_MEMBER(topic, subject)                               \
    for (wn_topic *topic = wn_next_member((subject), NULL); (topic); \
         (topic) = wn_next_member((subject), (topic)))

#endif

/* search.h: what selectors make of a topic's stored messages, for an operator. It goes by runs, in slices,
 * and from columns wherever they can tell. Messages that are published after it opens are not searched. */
#ifndef WN_BROKER_SEARCH_H
#define WN_BROKER_SEARCH_H

#include "broker/browse.h"
#include "broker/scan.h"

enum { WN_SEARCH_SELECTORS = 3 };

typedef struct {
    wn_selector *selector; /* Or NULL, which matches everything. */
    wn_scan *scan;
    wn_scan_place place;
    wn_scan_step step; /* The last that was found. */
} wn_criterion;

typedef struct {
    wn_link link;
    wn_subject subject;
    wn_topic_name name;
    wn_scope_kind scope;
    wn_criterion criteria[WN_SEARCH_SELECTORS];
    uint64_t *ends; /* Of each partition. */
    uint32_t partitions;

    wn_topic *topic; /* The partition that it is aimed at; NULL if that has gone. */
    uint64_t subscription_id, end;
    wn_range left;
} wn_search;

typedef struct {
    wn_range offsets;
    uint64_t count;                /* Those of them that are in scope. */
    unsigned matches, type_misses; /* A bit for each selector. */
    bool is_unreadable, was_read;
} wn_run;

/* Takes references to the selectors. It must be closed after a failure too. */
wn_status wn_search_open(wn_search *, const wn_subject *, wn_scope_kind,
                         wn_selector *const selectors[WN_SEARCH_SELECTORS], wn_error *);
void wn_search_close(wn_search *search);

void wn_search_aim(wn_search *search, uint32_t partition, wn_range offsets);

/* Those of the partition that are in scope, and some that are hidden from the subscription. Never NULL. */
const wn_set *wn_search_scope(const wn_search *search);
uint64_t wn_search_count(const wn_search *search); /* In scope, in what is left. */

/* Whether the scope is still changing, as the subscription's own selectors work through its backlog. */
bool wn_search_must_wait(const wn_search *search, wn_waiter *waiter);

/* WN_NOT_FOUND when nothing is left of what it was aimed at. With WN_AGAIN the slice is spent, or else the
 * waiter, which is always the same, will be woken. */
wn_status wn_search_next(wn_search *search, wn_waiter *waiter, wn_run *run);

void wn_searches_forget_topic(const wn_topic *topic);

#endif

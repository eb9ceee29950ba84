#include "broker/dry_run.h"

#include "broker/members.h"
#include "broker/search.h"

/* A subscription with two selectors keeps the one that is not being replaced. */
enum { PROPOSED, CURRENT, KEPT };

struct wn_dry_run {
    wn_search search;
    uint32_t partition;
    size_t samples;
    bool compares;
    wn_dry_run_result result;
};

wn_status wn_dry_run_open(const wn_dry_run_request *request, wn_dry_run **opened, wn_error *error)
{
    wn_selector *selectors[WN_SEARCH_SELECTORS] = {
        [PROPOSED] = request->proposed, [CURRENT] = request->current};
    wn_subscription *subscription = NULL;
    if (request->subject.subscription.len > 0 && !request->has_current &&
        wn_subject_find_subscription(&request->subject, &subscription, error) == WN_OK) {
        wn_selector *assigned = subscription->selectors[WN_ASSIGNED];
        selectors[CURRENT] = assigned ? assigned : subscription->selectors[WN_BROUGHT];
        selectors[KEPT] = assigned ? subscription->selectors[WN_BROUGHT] : NULL;
    }
    wn_dry_run *run = wn_calloc(1, sizeof *run);
    run->samples = WN_MIN(request->samples, WN_SAMPLES_MAX);
    run->compares = subscription || request->has_current;
    run->result.current = selectors[CURRENT] ? wn_selector_text(selectors[CURRENT]) : WN_LITERAL("");
    wn_status status = wn_search_open(&run->search, &request->subject, request->scope, selectors, error);
    if (status != WN_OK) {
        wn_dry_run_close(run);
        return status;
    }
    for (uint32_t i = run->search.partitions; i-- > 0;) {
        wn_search_aim(&run->search, i, WN_EVERY_OFFSET);
        run->result.total += wn_search_count(&run->search);
    }
    *opened = run;
    return WN_OK;
}

void wn_dry_run_close(wn_dry_run *run)
{
    if (run)
        wn_search_close(&run->search);
    free(run);
}

static void add(const wn_dry_run *run, const wn_run *found, wn_sampled *sum)
{
    sum->count += found->count;
    for (uint64_t offset = found->offsets.from;
         sum->sample_count < run->samples &&
         (offset = wn_set_next(wn_search_scope(&run->search), offset)) < found->offsets.to;
         offset++)
        sum->samples[sum->sample_count++] = (wn_message_id){run->search.topic->id, offset};
}

static void note(wn_dry_run *run, const wn_run *found)
{
    wn_dry_run_result *result = &run->result;
    result->examined += found->count;
    result->read += found->was_read ? found->count : 0;
    result->unreadable += found->is_unreadable ? found->count : 0;
    if (!(found->matches >> KEPT & 1))
        return;
    bool would_match = found->matches >> PROPOSED & 1;
    bool matches_now = found->matches >> CURRENT & 1;
    result->type_misses += found->type_misses >> PROPOSED & 1 ? found->count : 0;
    if (would_match)
        add(run, found, &result->matched);
    if (run->compares && would_match != matches_now)
        add(run, found, would_match ? &result->gained : &result->lost);
}

wn_status wn_dry_run_advance(wn_dry_run *run, wn_waiter *waiter)
{
    while (run->partition < run->search.partitions) {
        wn_run found;
        wn_status status = wn_search_next(&run->search, waiter, &found);
        if (status == WN_AGAIN)
            return WN_AGAIN;
        if (status == WN_OK)
            note(run, &found);
        else if (++run->partition < run->search.partitions)
            wn_search_aim(&run->search, run->partition, WN_EVERY_OFFSET);
    }
    run->result.total = run->result.examined; /* The scope may have changed meanwhile. */
    return WN_OK;
}

const wn_dry_run_result *wn_dry_run_so_far(const wn_dry_run *run)
{
    return &run->result;
}

#include "broker/slices.h"

#include "broker/records.h"

enum { SLICE_BUDGET = WN_STAGE_BUDGET / 2, COST_OF_WAKING = 8 };

void wn_slice_request(wn_shard *shard, wn_waiter *waiter)
{
    if (!wn_link_is_listed(&waiter->link))
        wn_list_append(&shard->slices, &waiter->link);
}

void wn_slice_charge(wn_shard *shard, size_t units)
{
    shard->budget -= (int64_t)units;
}

bool wn_slice_is_spent(const wn_shard *shard)
{
    return shard->budget <= 0;
}

void wn_slices_run(wn_shard *shard)
{
    for (shard->budget = SLICE_BUDGET; shard->budget > 0 && !wn_list_is_empty(&shard->slices);
         shard->budget -= COST_OF_WAKING) {
        wn_waiter *waiter = WN_CONTAINER(wn_list_pop(&shard->slices), wn_waiter, link);
        wn_record_acks(shard); /* So that a backlog holds nothing that is finished. */
        waiter->wake(waiter);
    }
}

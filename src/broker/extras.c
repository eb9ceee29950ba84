/* extras.c: makes and frees what most routings and subscribers never need. */
#include "broker/groups.h"

const wn_routing_extras wn_no_routing_extras = {0};
const wn_subscriber_extras wn_no_subscriber_extras = {.last.found = WN_NO_OFFSET};

void wn_routing_make_extras(wn_routing *routing)
{
    wn_routing_extras *extras = wn_malloc(sizeof *extras);
    *extras = wn_no_routing_extras;
    extras->routing = routing;
    extras->chunk_takers.seed = routing->subscription->topic->shard->seed;
    wn_list_init(&extras->doubting);
    routing->extras = extras;
}

void wn_subscriber_make_extras(wn_subscriber *subscriber)
{
    wn_subscriber_extras *extras = wn_malloc(sizeof *extras);
    *extras = wn_no_subscriber_extras;
    extras->subscriber = subscriber;
    wn_list_init(&extras->groups);
    subscriber->extras = extras;
}

void wn_routing_free_extras(wn_routing *routing)
{
    wn_routing_extras *extras = wn_routing_extras_if_any(routing);
    if (!extras)
        return;
    wn_set_clear(&extras->withheld);
    wn_set_clear(&extras->unreadable);
    wn_set_clear(&extras->left);
    wn_set_clear(&extras->bound);
    wn_link_remove(&extras->withholding);
    wn_groups_free(extras->groups);
    wn_idmap_free(&extras->chunk_takers);
    free(extras->candidates);
    free(extras);
}

void wn_subscriber_free_extras(wn_subscriber *subscriber)
{
    wn_subscriber_extras *extras = wn_extras_if_any(subscriber);
    if (!extras)
        return;
    wn_set_clear(&extras->left);
    wn_set_clear(&extras->refused);
    wn_tally_clear(&extras->releases);
    wn_set_clear(&extras->doubtful);
    wn_link_remove(&extras->doubting);
    wn_set_clear(&extras->late);
    free(extras->chunked_ids);
    wn_idmap_free(&extras->half_sent);
    free(extras->key_ranges);
    free(extras);
}

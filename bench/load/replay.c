/* replay.c: late subscriptions that select 10 messages each from a long topic. */
#include <inttypes.h>
#include <stdio.h>

#include "events.h"
#include "kit.h"

enum { REPEATS = 5 };

static void write_event(void *context, uint64_t sequence, wn_draft *draft)
{
    wn_event event = wn_events_at(context, sequence);
    wn_draft_set(draft, 0, "region", "%s", event.region);
    wn_draft_set(draft, 1, "price", "%" PRIu64 ".%02" PRIu64, event.cents / 100, event.cents % 100);
    wn_draft_set(draft, 2, "premium", "%s", event.is_premium ? "true" : "false");
    wn_draft_set(draft, 3, "kind", "%s", event.kind);
}

static void check_match(void *context, const wn_client_message *message)
{
    wn_events_check(context, message->sequence);
    wn_kit_check_content(message, write_event, context);
}

static double ns_for_each(wn_kit *kit, wn_events *self, const char *selector, uint64_t from_end, int repeats)
{
    double before = wn_kit_cpu_ns(kit);
    self->from_end = from_end;
    for (int i = 0; i < repeats; i++) {
        self->received = 0;
        wn_consumer_options options = {
            .subscription = "replay", .from_earliest = true, .on_message = check_match, .context = self};
        wn_client_consumer *consumer = wn_kit_subscribe(kit, kit->connection, options, selector);
        wn_kit_await(kit, &self->received, WN_MATCHES);
        wn_kit_check(kit, wn_consumer_unsubscribe(consumer, &kit->error));
        wn_consumer_free(consumer);
    }
    return (wn_kit_cpu_ns(kit) - before) / (double)self->messages / repeats;
}

void wn_load_replay(wn_kit *kit, uint64_t messages)
{
    wn_events self = wn_events_of(messages);
    wn_kit_keep_backlog(kit, "keeper");
    wn_kit_send(kit,
                &(wn_sending){.count = self.messages, .batch = 100, .write = write_event, .context = &self});
    printf("first_ns %f\n", ns_for_each(kit, &self, WN_RARE_KIND, 0, 1));
    printf("again_ns %f\n", ns_for_each(kit, &self, WN_RARE_KIND, 0, REPEATS));
    printf("unskippable_ns %f\n", ns_for_each(kit, &self, WN_RARE_MIX, 1, REPEATS));
}

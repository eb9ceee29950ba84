/* take.c: again and again, opens a consumer on one job of a deep queue, takes it, and closes. */
#include <inttypes.h>
#include <stdio.h>

#include "base/memory.h"
#include "kit.h"

enum { MOST_TAKES = 400, STRIDE = 1000003 }; /* A prime, so that no job is picked twice. */

typedef struct {
    uint64_t wanted, received;
} taking;

/* Ids are in no order, so that a block's least and greatest say nothing. */
static uint64_t id_of(uint64_t job)
{
    return (job + 1) * 0x9e3779b97f4a7c15U;
}

static void write_job(void *context, uint64_t sequence, wn_draft *draft)
{
    (void)context;
    wn_draft_set(draft, 0, "job", "%016" PRIx64, id_of(sequence));
    wn_draft_set(draft, 1, "kind", "report");
    wn_draft_set(draft, 2, "region", "r%" PRIu64, wn_kit_random(sequence, 6));
    wn_draft_set(draft, 3, "size", "%" PRIu64, wn_kit_random(sequence, 1000));
}

static void check_job(void *context, const wn_client_message *message)
{
    taking *self = context;
    if (message->sequence != self->wanted)
        wn_kit_fail("job %" PRIu64 " came in place of %" PRIu64, message->sequence, self->wanted);
    wn_kit_check_content(message, write_job, NULL);
    self->wanted = WN_NO_SEQUENCE;
    self->received++;
}

static void take(wn_kit *kit, taking *self, uint64_t depth)
{
    char selector[64];
    self->wanted = (self->received + 1) * STRIDE * 7919 % depth;
    (void)snprintf(selector, sizeof selector, "job = '%016" PRIx64 "'", id_of(self->wanted));
    wn_consumer_options options = {
        .subscription = "jobs", .type = WN_PULSAR_SHARED, .on_message = check_job, .context = self};
    uint64_t target = self->received + 1;
    wn_client_consumer *consumer = wn_kit_subscribe(kit, kit->connection, options, selector);
    wn_kit_await(kit, &self->received, target);
    wn_kit_check(kit, wn_consumer_close(consumer, &kit->error));
    wn_consumer_free(consumer);
}

void wn_load_take(wn_kit *kit, uint64_t depth)
{
    taking self = {0};
    uint64_t takes = WN_MIN(MOST_TAKES, depth / 4);
    wn_kit_keep_backlog(kit, "jobs");
    wn_kit_send(kit, &(wn_sending){.count = depth, .batch = 1, .write = write_job});
    while (self.received < takes / 4) /* The warm-up, in which the columns are built. */
        take(kit, &self, depth);
    double before = wn_kit_cpu_ns(kit);
    for (uint64_t i = 0; i < takes; i++)
        take(kit, &self, depth);
    printf("take_ns %f\n", (wn_kit_cpu_ns(kit) - before) / (double)takes);
}

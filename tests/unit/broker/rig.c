#include "rig.h"

#include <stdio.h>

#include "dispatch/factory.h"
#include "support/pulsar_entries.h"

static void ignore(void *owner)
{
    (void)owner;
}

static void forget_producer(void *owner)
{
    ((rig *)owner)->producer = NULL;
}

static const wn_producer_port producer_port = {ignore, forget_producer};

rig *rig_new(uint64_t seed)
{
    rig *self = wn_calloc(1, sizeof *self);
    wn_error error;
    self->fake = fake_env_new(seed);
    self->settings = wn_settings_new();
    self->settings->limits_disk_free = 0;
    self->factory = &wn_default_factory;
    assert_int_equal(wn_topic_name_parse(WN_LITERAL("albums"), &self->topic, &error), WN_OK);
    return self;
}

wn_status rig_try_start(rig *self, wn_error *error)
{
    wn_producer_request request = {
        .topic = &self->topic, .address = "test", .port = &producer_port, .owner = self};
    wn_status status =
        wn_shard_open(&self->fake->env, self->settings, "data", self->factory, &self->shard, error);
    if (status != WN_OK)
        return status;
    if (wn_producer_attach(self->shard, &wn_anonymous_role, &request, &self->producer, error) != WN_OK)
        fail_msg("%s", error->text);
    rig_settle(self);
    return WN_OK;
}

void rig_start(rig *self)
{
    wn_error error;
    if (rig_try_start(self, &error) != WN_OK)
        fail_msg("%s", error.text);
}

bool rig_stop(rig *self)
{
    if (!self->shard)
        return false;
    wn_shard_stop(self->shard);
    if (self->producer)
        wn_producer_detach(self->producer);
    fake_env_run_jobs(self->fake);
    bool is_clean = !wn_shard_failure(self->shard);
    wn_shard_free(self->shard);
    self->shard = NULL;
    return is_clean;
}

void rig_free(rig *self)
{
    self->fake->holds_sync_jobs = self->fake->holds_workers = false;
    rig_stop(self);
    fake_env_free(self->fake);
    wn_settings_free(self->settings);
    free(self);
}

void rig_crash(rig *self)
{
    fake_env_kill(self->fake);
    rig_stop(self);
    fake_env_lose_power(self->fake);
    rig_start(self);
}

void rig_settle(rig *self)
{
    for (int turns = 0; turns < 100000; turns++) {
        bool is_due = wn_shard_turn(self->shard) <= self->fake->monotonic_ms;
        if (!fake_env_run_jobs(self->fake) && !is_due && !wn_shard_has_work(self->shard))
            return;
    }
    fail_msg("the shard never comes to rest");
}

void rig_wait(rig *self, uint64_t seconds)
{
    while (seconds-- > 0) {
        fake_env_advance(self->fake, 1000);
        rig_settle(self);
    }
}

wn_range rig_publish(rig *self, const sample *samples, uint32_t count, wn_codec codec)
{
    entry_builder builder = {.codec = codec, .is_batch = count > 1};
    for (uint32_t i = 0; i < count; i++) {
        char texts[3][16];
        (void)snprintf(texts[0], sizeof texts[0], "%u", samples[i].id);
        (void)snprintf(texts[1], sizeof texts[1], "%u", samples[i].n);
        (void)snprintf(texts[2], sizeof texts[2], "k%u", samples[i].key);
        entry_add(&builder, texts[2], "a body of no great length",
                  (const char *[]){"id", texts[0], "n", texts[1], NULL});
    }
    wn_envelope envelope = entry_finish(&builder);
    wn_range offsets;
    wn_error error;
    if (wn_producer_publish(self->producer, &envelope, &offsets, &error) != WN_OK)
        fail_msg("%s", error.text);
    entry_free(&builder);
    return offsets;
}

static void keep(client *self, const wn_delivery *delivery, const wn_batch *batch, uint64_t offset)
{
    wn_message view = {0};
    wn_envelope envelope = *delivery->envelope;
    if (!envelope.metadata.data) /* One that was converted comes as bytes alone. */
        assert_null(wn_envelope_read(delivery->envelope->bytes, &envelope));
    wn_message_point(&view, &envelope, batch, (uint32_t)(offset - delivery->entry.from), true);
    wn_value value = wn_message_lookup(&view, WN_LITERAL("id"));
    char *id = wn_bytes_dup(value.text);
    receipt got = {(uint32_t)(value.type == WN_INT ? value.integer : strtol(id, NULL, 10)),
                   delivery->redeliveries, offset, delivery->form == WN_AS_STORED};
    free(id);
    wn_message_free(&view);
    if (self->check)
        self->check(self, &got);
    self->got = wn_grow(self->got, &self->capacity, self->count + 1, sizeof got);
    self->got[self->count++] = got;
}

static bool deliver(void *owner, const wn_delivery *delivery)
{
    client *self = owner;
    if (self->has_no_room)
        return false;
    if (delivery->form == WN_AS_SINGLE) {
        keep(self, delivery, delivery->batch, delivery->offset);
        return true;
    }
    wn_inflater *inflater = wn_inflater_new();
    wn_batch *batch = delivery->envelope->is_batch ? wn_batch_open(delivery->envelope, inflater) : NULL;
    for (uint64_t offset = delivery->entry.from; offset < delivery->entry.to; offset++)
        if (!delivery->members || wn_set_has(delivery->members, offset))
            keep(self, delivery, batch, offset);
    wn_batch_free(batch);
    wn_inflater_free(inflater);
    return true;
}

static void activity_changed(void *owner, bool is_active)
{
    ((client *)owner)->is_active = is_active;
}

static void closed(void *owner)
{
    ((client *)owner)->subscriber = NULL;
}

static const wn_subscriber_port subscriber_port = {
    .deliver = deliver, .activity_changed = activity_changed, .closed = closed};

wn_subscriber_request rig_request(rig *self, client *consumer, const char *subscription, uint32_t type,
                                  const char *selector)
{
    return (wn_subscriber_request){.topic = &self->topic,
                                   .subscription = wn_bytes_of(subscription),
                                   .type = type,
                                   .is_durable = true,
                                   .start = {.kind = WN_AT_EARLIEST},
                                   .selector = wn_bytes_of(selector),
                                   .address = "test",
                                   .port = &subscriber_port,
                                   .owner = consumer};
}

void rig_attach(rig *self, client *consumer, const char *subscription, uint32_t type, const char *selector)
{
    wn_subscriber_request request = rig_request(self, consumer, subscription, type, selector);
    wn_error error;
    if (wn_subscriber_attach(self->shard, &wn_anonymous_role, &request, NULL, &consumer->subscriber,
                             &error) != WN_OK)
        fail_msg("%s", error.text);
}

void client_leave(client *consumer)
{
    if (consumer->subscriber)
        wn_subscriber_detach(consumer->subscriber);
    free(consumer->got);
    *consumer = (client){0};
}

wn_subscription_stats rig_stats(rig *self, const char *subscription)
{
    wn_subject subject = {self->shard, &wn_anonymous_role, &self->topic, wn_bytes_of(subscription)};
    wn_subscription_stats stats;
    wn_error error;
    assert_int_equal(wn_subscription_get_stats(&subject, &stats, NULL, &error), WN_OK);
    return stats;
}

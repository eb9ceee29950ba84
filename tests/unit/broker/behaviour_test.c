/* What only a simulated clock, disk or dispatcher can show. */
#include "broker/namespaces.h"
#include "dispatch/factory.h"
#include "rig.h"
#include "support/pulsar_entries.h"
#include "wire/pulsar.h"

static int start_rig(void **state)
{
    rig *self = *state = rig_new(1);
    rig_start(self);
    return 0;
}

static int free_rig(void **state)
{
    rig_free(*state);
    return 0;
}

static wn_range publish_one(rig *self, uint32_t id, uint32_t n)
{
    return rig_publish(self, &(sample){id, n, 0}, 1, WN_UNCOMPRESSED);
}

static void nothing_is_confirmed_or_delivered_before_the_sync(void **state)
{
    rig *self = *state;
    client consumer = {0};
    rig_attach(self, &consumer, "s", WN_SHARED, NULL);
    wn_subscriber_grant(consumer.subscriber, 10);
    rig_settle(self);

    self->fake->holds_sync_jobs = true;
    uint64_t turn = wn_shard_current_turn(self->shard);
    publish_one(self, 7, 0);
    rig_wait(self, 5);
    assert_true(wn_shard_durable_turn(self->shard) < turn);
    assert_int_equal(consumer.count, 0);

    self->fake->holds_sync_jobs = false;
    rig_settle(self);
    assert_true(wn_shard_durable_turn(self->shard) >= turn);
    assert_int_equal(consumer.count, 1);
    client_leave(&consumer);
}

static void an_unmatched_message_waits_at_no_cost(void **state)
{
    rig *self = *state;
    client oldies = {0};
    client newer = {0};
    rig_attach(self, &oldies, "s", WN_SHARED, "n < 1980");
    wn_subscriber_grant(oldies.subscriber, 10);
    publish_one(self, 1, 1982);
    publish_one(self, 2, 1979);
    rig_wait(self, 10);
    assert_int_equal(oldies.count, 1);

    uint64_t written = self->fake->bytes_written;
    uint64_t read = self->fake->bytes_read;
    rig_wait(self, 3600);
    assert_int_equal(rig_stats(self, "s").examined, 2);
    assert_int_equal(self->fake->bytes_written, written);
    assert_int_equal(self->fake->bytes_read, read);

    rig_attach(self, &newer, "s", WN_SHARED, "n >= 1980");
    wn_subscriber_grant(newer.subscriber, 10);
    rig_settle(self);
    assert_int_equal(newer.count, 1);
    assert_int_equal(newer.got[0].id, 1);
    assert_int_equal(newer.got[0].redeliveries, 0);
    client_leave(&oldies);
    client_leave(&newer);
}

static void redeliveries_are_counted_for_each_message(void **state)
{
    rig *self = *state;
    client consumer = {0};
    rig_attach(self, &consumer, "s", WN_SHARED, NULL);
    wn_subscriber_grant(consumer.subscriber, 1000);
    wn_range first = publish_one(self, 1, 0);
    publish_one(self, 2, 0);
    rig_settle(self);
    for (uint32_t count = 1; count <= 70; count++) {
        wn_subscriber_return(consumer.subscriber, first);
        rig_settle(self);
        assert_int_equal(consumer.got[consumer.count - 1].redeliveries, count);
    }
    wn_subscriber_return(consumer.subscriber, WN_EVERY_OFFSET);
    rig_settle(self);
    assert_int_equal(consumer.got[consumer.count - 2].redeliveries, 71);
    assert_int_equal(consumer.got[consumer.count - 1].redeliveries, 1);
    client_leave(&consumer);
}

/* The disk is held so that the selector changes before the first has seen any of the backlog. */
static void a_backlog_is_taken_on_under_the_selector_of_its_day(void **state)
{
    rig *self = *state;
    client consumer = {0};
    for (uint32_t n = 0; n < 100; n++)
        publish_one(self, n, n);
    rig_settle(self);
    rig_crash(self);

    self->fake->holds_workers = true;
    rig_attach(self, &consumer, "s", WN_EXCLUSIVE, "n < 50");
    client_leave(&consumer);
    rig_attach(self, &consumer, "s", WN_EXCLUSIVE, "n >= 40");
    rig_settle(self);
    assert_int_equal(rig_stats(self, "s").unjudged, 100);
    client_leave(&consumer);
    self->fake->holds_workers = false;
    rig_crash(self);

    rig_attach(self, &consumer, "s", WN_EXCLUSIVE, "n >= 40");
    wn_subscriber_grant(consumer.subscriber, 100);
    rig_settle(self);
    assert_int_equal(consumer.count, 10);
    assert_int_equal(rig_stats(self, "s").unmatched, 40);
    client_leave(&consumer);
}

static void a_batch_is_not_split_for_an_acknowledgement_that_could_still_be_lost(void **state)
{
    rig *self = *state;
    client consumer = {0};
    rig_attach(self, &consumer, "s", WN_EXCLUSIVE, NULL);
    wn_subscriber_grant(consumer.subscriber, 100);
    wn_range batch = rig_publish(self, (sample[]){{1, 0, 0}, {2, 0, 0}, {3, 0, 0}}, 3, WN_LZ4);
    rig_settle(self);
    assert_true(consumer.got[0].came_whole);

    self->fake->holds_sync_jobs = true;
    wn_subscriber_ack(consumer.subscriber, wn_range_of(batch.from));
    wn_subscriber_return(consumer.subscriber, WN_EVERY_OFFSET);
    rig_settle(self);
    assert_int_equal(consumer.count, 3);

    self->fake->holds_sync_jobs = false;
    rig_settle(self);
    assert_int_equal(consumer.count, 5);
    assert_false(consumer.got[3].came_whole);
    client_leave(&consumer);
}

static void offsets_of_a_torn_tail_are_not_used_again(void **state)
{
    rig *self = *state;
    publish_one(self, 1, 0);
    rig_settle(self);
    wn_range torn = publish_one(self, 2, 0);
    rig_settle(self);
    const char *segment = fake_env_find_file(self->fake, ".log", -1);
    fake_env_flip(self->fake, segment, fake_env_file(self->fake, segment).len - 3, 0xff);
    rig_crash(self);
    assert_true(publish_one(self, 3, 0).from > torn.from);
}

static void retained_messages_give_way_when_the_disk_is_short_but_a_backlog_does_not(void **state)
{
    (void)state;
    rig *self = rig_new(1);
    self->settings->data_segment_size = 64 * 1024;
    self->settings->limits_disk_free = 1 << 20;
    rig_start(self);
    client consumer = {0};
    rig_attach(self, &consumer, "s", WN_EXCLUSIVE, "n = 1");
    for (uint32_t id = 0; id < 10000; id++) {
        publish_one(self, id, id % 1000);
        if (id % 100 == 0)
            rig_settle(self);
    }
    rig_wait(self, 10);
    uint64_t used = fake_env_disk_used(self->fake);
    self->fake->disk_size = used + self->settings->limits_disk_free / 2;
    rig_wait(self, 30);
    assert_true(fake_env_disk_used(self->fake) < used / 2);

    wn_subscriber_grant(consumer.subscriber, 100);
    rig_settle(self);
    assert_int_equal(consumer.count, 10);
    client_leave(&consumer);
    rig_free(self);
}

static void expiry_on_key_shared_does_not_read_the_waiting_backlog_again(void **state)
{
    (void)state;
    rig *self = rig_new(1);
    self->settings->topic.ttl = 100000;
    self->settings->data_segment_size = 64 * 1024;
    self->settings->limits_memory = 256 * 1024;
    rig_start(self);
    client stuck = {0};
    client healthy = {0};
    rig_attach(self, &stuck, "s", WN_KEY_SHARED, "n = 0");
    rig_attach(self, &healthy, "s", WN_KEY_SHARED, "n = 1");
    wn_subscriber_grant(healthy.subscriber, 10);
    for (uint32_t id = 0; id < 20000; id++) {
        publish_one(self, id, 0);
        if (id % 250 == 0)
            rig_wait(self, 1);
    }
    rig_wait(self, 5);
    publish_one(self, 20000, 1);
    rig_wait(self, 5);
    uint64_t read = self->fake->bytes_read;
    rig_wait(self, 30);
    assert_in_range(rig_stats(self, "s").expired, 1000, 10000);
    assert_true(self->fake->bytes_read - read < 2 * fake_env_disk_used(self->fake));

    /* Its key was behind the stuck consumer's messages, and is free once they have all expired. */
    assert_int_equal(healthy.count, 0);
    rig_wait(self, 62);
    assert_int_equal(healthy.count, 1);
    client_leave(&stuck);
    client_leave(&healthy);
    rig_free(self);
}

static void a_role_without_the_right_is_refused(void **state)
{
    rig *self = *state;
    const wn_role reader = {"reader", WN_MAY_CONSUME};
    const wn_role writer = {"writer", WN_MAY_PRODUCE};
    client consumer = {0};
    wn_producer *producer = NULL;
    wn_error error;
    wn_subscriber_request request = rig_request(self, &consumer, "s", WN_SHARED, NULL);
    assert_int_equal(wn_subscriber_attach(self->shard, &writer, &request, NULL, &consumer.subscriber, &error),
                     WN_DENIED);
    assert_string_equal(error.text,
                        "the role 'writer' may not consume from persistent://public/default/albums");
    assert_int_equal(wn_producer_attach(self->shard, &reader, &(wn_producer_request){.topic = &self->topic},
                                        &producer, &error),
                     WN_DENIED);
    assert_int_equal(wn_topic_delete(self->shard, &reader, &self->topic, true, &error), WN_DENIED);
    assert_int_equal(wn_namespace_set(self->shard, &writer, WN_LITERAL("a/b"), &(wn_policies){0}, &error),
                     WN_DENIED);
    assert_int_equal(wn_subscriber_attach(self->shard, &reader, &request, NULL, &consumer.subscriber, &error),
                     WN_OK);
    client_leave(&consumer);
}

static char lifecycle[16];

static void note_event(char event)
{
    lifecycle[strlen(lifecycle)] = event;
}

static size_t choose_first(wn_dispatcher *dispatcher, const wn_entry *entry,
                           const wn_consumer *const *candidates, size_t n)
{
    (void)dispatcher, (void)entry, (void)candidates, (void)n;
    return 0;
}

static void note_destroyed(wn_dispatcher *dispatcher)
{
    note_event((char)('a' + dispatcher->type - WN_EXCLUSIVE));
}

static const char *note_created(wn_dispatcher *dispatcher)
{
    static const wn_dispatcher_ops ops = {
        .size = sizeof ops, .choose_consumer = choose_first, .destroy = note_destroyed};
    if (dispatcher->type == WN_KEY_SHARED)
        return "no keys today";
    note_event((char)('A' + dispatcher->type - WN_EXCLUSIVE));
    dispatcher->ops = &ops;
    return NULL;
}

/* Capitals are dispatchers made, small letters those destroyed. */
static void a_new_type_gets_a_new_dispatcher_and_keeps_the_backlog(void **state)
{
    (void)state;
    const wn_factory factory = {
        .size = sizeof factory, .api = WN_PLUGIN_API, .name = "noting", .create = note_created};
    rig *self = rig_new(1);
    self->factory = &factory;
    rig_start(self);
    client consumer = {0};
    publish_one(self, 1, 0);
    for (int i = 0; i < 2; i++) {
        rig_attach(self, &consumer, "s", WN_EXCLUSIVE, NULL);
        client_leave(&consumer);
    }
    assert_string_equal(lifecycle, "A");

    wn_error error;
    wn_subscriber_request request = rig_request(self, &consumer, "s", WN_KEY_SHARED, NULL);
    assert_int_equal(
        wn_subscriber_attach(self->shard, &wn_anonymous_role, &request, NULL, &consumer.subscriber, &error),
        WN_INVALID);
    assert_string_equal(error.text, "the dispatcher factory 'noting' failed: no keys today");
    assert_int_equal(rig_stats(self, "s").type, WN_EXCLUSIVE);

    rig_attach(self, &consumer, "s", WN_SHARED, NULL);
    assert_string_equal(lifecycle, "ABa");
    wn_subscriber_grant(consumer.subscriber, 1);
    rig_settle(self);
    assert_int_equal(consumer.count, 1);
    client_leave(&consumer);
    rig_free(self);
    assert_string_equal(lifecycle, "ABab");
}

/* Returns how many turns it took until the consumer had its one match, the last of the batch. */
/* It selects `n = 1`. */
static void attach_costly(rig *self, client *consumer, const char *subscription, uint32_t type)
{
    wn_buffer costly = {0};
    for (int i = 0; i < 2000; i++)
        wn_buffer_printf(&costly, "id LIKE '%%x%d' OR ", i);
    wn_buffer_printf(&costly, "n = 1");
    rig_attach(self, consumer, subscription, type, (const char *)costly.data);
    wn_subscriber_grant(consumer->subscriber, 10);
    wn_buffer_free(&costly);
}

static size_t turns_with_costly_selector(rig *self, const char *subscription, uint32_t type)
{
    client consumer = {0};
    attach_costly(self, &consumer, subscription, type);
    size_t turns = 0;
    for (; consumer.count == 0 && turns < 1000; turns++) {
        wn_shard_turn(self->shard);
        fake_env_run_jobs(self->fake);
    }
    rig_settle(self);
    assert_int_equal(consumer.count, 1);
    assert_int_equal(consumer.got[0].id, 1);
    client_leave(&consumer);
    return turns;
}

static void a_costly_selector_gives_way_inside_a_batch_and_is_charged_for_it(void **state)
{
    rig *self = *state;
    enum { COUNT = 200 };
    rig_publish(self, (sample[COUNT]){[COUNT - 1] = {1, 1, 0}}, COUNT, WN_UNCOMPRESSED);
    client idle = {0};
    client plain = {0};
    rig_attach(self, &idle, "scanned", WN_SHARED, "n = 2");
    rig_attach(self, &plain, "plain", WN_SHARED, NULL);
    rig_settle(self);

    const char *names[] = {"sifted", "routed", "scanned"};
    for (size_t i = 0; i < WN_COUNT(names); i++) {
        assert_in_range(turns_with_costly_selector(self, names[i], i == 0 ? WN_EXCLUSIVE : WN_SHARED), 15,
                        50);
        assert_true(rig_stats(self, names[i]).evaluated > UINT64_C(300) * COUNT);
    }
    assert_int_equal(rig_stats(self, "sifted").examined, COUNT);
    assert_int_equal(rig_stats(self, "plain").evaluated, 0);

    uint64_t for_each = rig_stats(self, "sifted").evaluated / COUNT;
    publish_one(self, 2, 0);
    assert_int_equal(rig_stats(self, "sifted").evaluated, for_each * (COUNT + 1));
    client_leave(&idle);
    client_leave(&plain);
}

static void what_comes_back_waits_for_a_scan_that_stopped_inside_its_batch(void **state)
{
    rig *self = *state;
    enum { COUNT = 200 };
    wn_range batch =
        rig_publish(self, (sample[COUNT]){[0] = {1, 1, 0}, [COUNT - 1] = {2, 1, 0}}, COUNT, WN_UNCOMPRESSED);
    client holder = {0};
    client late = {0};
    rig_attach(self, &holder, "audit", WN_SHARED, "n = 1");
    wn_subscriber_grant(holder.subscriber, 2);
    rig_settle(self);
    attach_costly(self, &late, "audit", WN_SHARED);
    wn_subscriber_return(holder.subscriber, batch);
    rig_settle(self);
    assert_int_equal(late.count, 2);
    assert_int_equal(late.got[1].id, 2);
    client_leave(&holder);
    client_leave(&late);
}

static uint32_t leave_readable(wn_dispatcher *dispatcher, const wn_consumer *consumer,
                               const wn_entry *const *entries, size_t n, wn_verdict *verdicts)
{
    (void)consumer;
    for (size_t i = 0; i < n; i++) {
        assert_true(dispatcher->plugin->host->readable(entries[i]));
        verdicts[i] = WN_LEAVE;
    }
    return 0;
}

static const char *create_leaver(wn_dispatcher *dispatcher)
{
    static const wn_dispatcher_ops ops = {.size = sizeof ops, .filter_entries_for_consumer = leave_readable};
    dispatcher->ops = &ops;
    return NULL;
}

/* Once the plugin has left something for the first, the second gets a new lane. */
static void an_encrypted_batch_stays_from_a_second_consumer_with_a_selector(void **state)
{
    static const wn_factory factory = {sizeof factory, WN_PLUGIN_API, "leaver", NULL, create_leaver, NULL};
    rig *self = *state;
    wn_error error;
    assert_int_equal(wn_shard_use_plugins(self->shard,
                                          &(wn_plugin_choice){.section = "dispatcher", .factory = &factory},
                                          1, &error),
                     WN_OK);
    entry_builder sealed = {.is_batch = true};
    wn_write_bytes(&sealed.metadata,
                   (wn_bytes){(const uint8_t[]){WN_BYTES_TAG(WN_META_ENCRYPTION_KEY), 0}, 2});
    entry_add(&sealed, NULL, "", NULL);
    wn_envelope envelope = entry_finish(&sealed);
    client consumers[2] = {0};
    for (size_t i = 0; i < WN_COUNT(consumers); i++) {
        wn_subscriber_request request = rig_request(self, &consumers[i], "audit", WN_SHARED, "n = 1");
        request.miss = WN_MISS_IGNORED;
        assert_int_equal(wn_subscriber_attach(self->shard, &wn_anonymous_role, &request, NULL,
                                              &consumers[i].subscriber, &error),
                         WN_OK);
        wn_subscriber_grant(consumers[i].subscriber, 10);
        publish_one(self, 0, 1);
        assert_int_equal(wn_producer_publish(self->producer, &envelope, &(wn_range){0}, &error), WN_OK);
        rig_settle(self);
    }
    assert_int_equal(rig_stats(self, "audit").unreadable, 2);
    client_leave(&consumers[0]);
    client_leave(&consumers[1]);
    entry_free(&sealed);
}

#define ON_A_RIG(test) cmocka_unit_test_setup_teardown(test, start_rig, free_rig)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_RIG(nothing_is_confirmed_or_delivered_before_the_sync),
        ON_A_RIG(an_unmatched_message_waits_at_no_cost),
        ON_A_RIG(redeliveries_are_counted_for_each_message),
        ON_A_RIG(a_backlog_is_taken_on_under_the_selector_of_its_day),
        ON_A_RIG(a_batch_is_not_split_for_an_acknowledgement_that_could_still_be_lost),
        ON_A_RIG(a_costly_selector_gives_way_inside_a_batch_and_is_charged_for_it),
        ON_A_RIG(offsets_of_a_torn_tail_are_not_used_again),
        ON_A_RIG(an_encrypted_batch_stays_from_a_second_consumer_with_a_selector),
        ON_A_RIG(what_comes_back_waits_for_a_scan_that_stopped_inside_its_batch),
        ON_A_RIG(a_role_without_the_right_is_refused),
        cmocka_unit_test(retained_messages_give_way_when_the_disk_is_short_but_a_backlog_does_not),
        cmocka_unit_test(expiry_on_key_shared_does_not_read_the_waiting_backlog_again),
        cmocka_unit_test(a_new_type_gets_a_new_dispatcher_and_keeps_the_backlog),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The sweep of a topic with so many subscriptions that it takes several turns. */
#include <stdio.h>

#include "broker/state.h"
#include "rig.h"

enum { SUBSCRIPTIONS = 7000, MESSAGES = 10 };

static wn_bytes name_of(int number)
{
    static char name[16];
    (void)snprintf(name, sizeof name, "s%d", number);
    return wn_bytes_of(name);
}

/* None of them needs the messages, and nothing is retained. The sweep has had one turn. */
static int begin_sweep(void **state)
{
    rig *self = *state = rig_new(1);
    self->settings->topic.retention_time = 0;
    rig_start(self);
    for (uint32_t id = 0; id < MESSAGES; id++)
        rig_publish(self, &(sample){id, 0, 0}, 1, WN_UNCOMPRESSED);
    wn_error error;
    for (int i = 0; i < SUBSCRIPTIONS; i++)
        assert_int_equal(wn_subscription_create(self->shard, &wn_anonymous_role, &self->topic, name_of(i),
                                                (wn_position){0}, (wn_properties){0}, &error),
                         WN_OK);
    self->shard->next_sweep_ms = self->fake->monotonic_ms + 1000;
    rig_settle(self);
    fake_env_advance(self->fake, 1000);
    wn_shard_turn(self->shard);
    assert_non_null(self->shard->census.next);
    return 0;
}

static int free_rig(void **state)
{
    rig_free(*state);
    return 0;
}

static uint64_t stored_in(const rig *self)
{
    return wn_set_count(wn_stream_offsets(self->shard->topics->stream));
}

static void it_goes_on_past_subscriptions_that_are_deleted(void **state)
{
    rig *self = *state;
    wn_error error;
    for (int i = 0; i < SUBSCRIPTIONS / 2; i++)
        assert_int_equal(
            wn_subscription_delete(self->shard, &wn_anonymous_role, &self->topic, name_of(i), false, &error),
            WN_OK);
    assert_int_equal(stored_in(self), MESSAGES);
    rig_settle(self);
    assert_int_equal(stored_in(self), 0);
}

static void it_keeps_what_a_subscription_behind_it_seeks_back_to(void **state)
{
    rig *self = *state;
    client consumer = {0};
    rig_attach(self, &consumer, "s0", WN_EXCLUSIVE, NULL);
    wn_error error;
    assert_int_equal(
        wn_subscriber_seek(consumer.subscriber, (wn_position){.kind = WN_AT_EARLIEST}, NULL, &error), WN_OK);
    client_leave(&consumer);
    rig_wait(self, 3);
    assert_int_equal(stored_in(self), MESSAGES);
    assert_int_equal(rig_stats(self, "s0").backlog, MESSAGES);
}

static void it_ends_if_its_topic_is_deleted(void **state)
{
    rig *self = *state;
    wn_error error;
    assert_int_equal(wn_topic_delete(self->shard, &wn_anonymous_role, &self->topic, true, &error), WN_OK);
    rig_wait(self, 2);
    assert_int_equal(self->shard->state_bytes, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(it_goes_on_past_subscriptions_that_are_deleted, begin_sweep,
                                        free_rig),
        cmocka_unit_test_setup_teardown(it_keeps_what_a_subscription_behind_it_seeks_back_to, begin_sweep,
                                        free_rig),
        cmocka_unit_test_setup_teardown(it_ends_if_its_topic_is_deleted, begin_sweep, free_rig)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "owner.h"
#include "store/index.h"

/* One stream, all of it before the last checkpoint and none of it in memory. */
static owner *new_cold(size_t entries, size_t size, uint64_t segment_size, uint64_t cache_size)
{
    owner *own = owner_new(1, segment_size, cache_size);
    owner_fill(own, owner_add_stream(own), entries, size);
    owner_checkpoint(own);
    owner_stop(own);
    owner_open(own);
    owner_settle(own);
    return own;
}

static void recent_entries_are_read_with_no_job(void **state)
{
    (void)state;
    owner *own = owner_new(1, MIB, MIB);
    owner_fill(own, owner_add_stream(own), 1500, 100);
    owner_append(own, 0, 30, 100);
    counting_waiter waiter = new_waiter();
    uint64_t jobs = own->fake->jobs_submitted;
    for (size_t i = 0; i <= 1500; i++)
        assert_int_equal(owner_try_read(own, 0, i, &waiter), WN_OK);
    assert_int_equal(own->fake->jobs_submitted, jobs);
    owner_free(own);
}

static void pages_are_cut_by_count_size_and_span(void **state)
{
    (void)state;
    owner *own = owner_new(1, 64 * MIB, MIB);
    owner_fill(own, owner_add_stream(own), WN_PAGE_ENTRIES + 1, 0);
    owner_fill(own, owner_add_stream(own), 3, WN_PAGE_BYTES / 2);
    owner_add_stream(own);
    for (unsigned shift = 32; shift <= 62; shift += 30) {
        own->streams[2].next_offset += (uint64_t)1 << shift;
        owner_append(own, 2, 3, 10);
    }
    owner_checkpoint(own);
    for (int round = 0; round < 2; round++) {
        for (size_t id = 0; id < 3; id++)
            assert_int_equal(wn_stream_page_count(own->streams[id].stream), 2);
        owner_check(own);
        owner_stop(own);
        owner_open(own);
    }
    owner_free(own);
}

static void a_backlog_far_larger_than_the_cache_is_read_once_within_it(void **state)
{
    (void)state;
    owner *own = new_cold(20000, 200, 32 * KIB, 256 * KIB);
    assert_true(wn_store_get_stats(own->store).index_bytes < 64 * KIB);
    own->fake->bytes_read = 0;
    counting_waiter waiter = new_waiter();
    unsigned waits = 0;
    for (size_t i = 0; i < 20000;) {
        if (owner_try_read(own, 0, i, &waiter) == WN_OK)
            i++;
        else
            waits++;
        owner_settle(own);
        assert_true(wn_store_get_stats(own->store).cache_bytes <= 256 * KIB);
    }
    assert_int_equal(waits, 1); /* Every later page was read ahead. */
    assert_true(own->fake->bytes_read < fake_env_disk_used(own->fake) * 11 / 10);
    owner_free(own);
}

static void the_tail_keeps_to_its_share_of_the_cache(void **state)
{
    (void)state;
    owner *own = owner_new(1, MIB, 128 * KIB);
    owner_add_stream(own);
    for (int i = 0; i < 300; i++) {
        owner_fill(own, 0, 5, i % 50 ? 300 : 90 * KIB);
        assert_true(wn_store_get_stats(own->store).cache_bytes <= 64 * KIB);
    }
    owner_check(own);
    owner_free(own);
}

static void many_readers_progress_in_a_cache_smaller_than_a_page(void **state)
{
    (void)state;
    enum { READERS = 40, STRIDE = 100 };
    owner *own = new_cold((size_t)READERS * STRIDE, 100, 8 * KIB, KIB);
    counting_waiter waiters[READERS];
    for (size_t i = 0; i < READERS; i++) {
        waiters[i] = new_waiter();
        assert_int_equal(owner_try_read(own, 0, i * STRIDE, &waiters[i]), WN_AGAIN);
    }
    for (unsigned served = 0, turns = 0; served < READERS; turns++) {
        assert_true(turns < 5 * READERS);
        fake_env_run_jobs(own->fake);
        owner_end_turn(own); /* They ask again only in the turn after the one that woke them. */
        assert_true(wn_store_get_stats(own->store).cache_bytes < 32 * KIB);
        for (size_t i = 0; i < READERS; i++) {
            if (waiters[i].wakes == 0)
                continue;
            waiters[i].wakes = 0;
            assert_int_equal(owner_try_read(own, 0, i * STRIDE, &waiters[i]), WN_OK);
            served++;
        }
    }
    owner_free(own);
}

static void small_pages_that_are_wanted_together_are_read_together(void **state)
{
    (void)state;
    enum { STREAMS = 100, ROUNDS = 5 };
    owner *own = owner_new(1, MIB, 8 * MIB);
    for (size_t id = 0; id < STREAMS; id++)
        owner_add_stream(own);
    for (size_t i = 0; i < (size_t)STREAMS * ROUNDS; i++)
        owner_append(own, i % STREAMS, 1, 100);
    owner_checkpoint(own);
    owner_stop(own);
    owner_open(own);
    owner_settle(own);

    uint64_t calls = own->fake->disk_calls;
    counting_waiter waiters[STREAMS];
    for (size_t id = 0; id < STREAMS; id++) {
        waiters[id] = new_waiter();
        assert_int_equal(owner_try_read(own, id, 0, &waiters[id]), WN_AGAIN);
    }
    owner_settle(own);
    assert_in_range(own->fake->disk_calls - calls, 1, STREAMS - 1);
    for (size_t i = 0; i < (size_t)STREAMS * ROUNDS; i++)
        assert_int_equal(owner_try_read(own, i % STREAMS, i / STREAMS, &waiters[i % STREAMS]), WN_OK);
    owner_free(own);
}

static void a_reader_that_has_gone_holds_up_no_other(void **state)
{
    (void)state;
    owner *own = new_cold(300, 100, 8 * KIB, KIB);
    counting_waiter gone = new_waiter();
    owner_try_read(own, 0, 0, &gone);
    fake_env_run_jobs(own->fake);
    owner_read(own, 0, 299);
    owner_free(own);
}

static void lent_bytes_outlast_a_second_reading_of_their_page(void **state)
{
    (void)state;
    owner *own = owner_new(1, 8 * MIB, MIB);
    owner_fill(own, owner_add_stream(own), 100, 1000);
    owner_fill(own, owner_add_stream(own), 1, MIB); /* Pushes those out of the tail. */
    owner_read(own, 0, 0);
    owner_fill(own, 0, 100, 1000);
    owner_fill(own, 1, 1, MIB);
    counting_waiter waiter = new_waiter();
    wn_stored_entry lent;
    assert_int_equal(wn_stream_read(own->streams[0].stream, 0, &waiter.waiter, &lent), WN_OK);
    char *copy = wn_bytes_dup(lent.data);
    assert_int_equal(owner_try_read(own, 0, 120, &waiter), WN_AGAIN);
    fake_env_run_jobs(own->fake);
    assert_int_equal(owner_try_read(own, 0, 120, &waiter), WN_OK);
    assert_memory_equal(lent.data.data, copy, lent.data.len);
    free(copy);
    owner_free(own);
}

static void a_drop_or_delete_wakes_those_who_wait(void **state)
{
    (void)state;
    owner *own = new_cold(1000, 100, 8 * KIB, MIB);
    counting_waiter waiters[10];
    for (size_t i = 0; i < 10; i++) {
        waiters[i] = new_waiter();
        assert_int_equal(owner_try_read(own, 0, i * 100, &waiters[i]), WN_AGAIN);
    }
    owner_drop(own, 0, 0, 190, 0);
    assert_int_equal(waiters[0].wakes + waiters[1].wakes,
                     0); /* Not while their owner is applying a record. */
    wn_store_tend(own->store, false);
    assert_int_equal(waiters[0].wakes + waiters[1].wakes, 2);
    assert_int_equal(owner_try_read(own, 0, 0, &waiters[0]), WN_NOT_FOUND);
    owner_delete_stream(own, 0);
    owner_settle(own);
    for (size_t i = 0; i < 10; i++)
        assert_int_equal(waiters[i].wakes, 1);
    assert_false(fake_env_reported(own->fake, "cannot be read"));
    owner_free(own);
}

static void deleting_every_index_loses_nothing(void **state)
{
    (void)state;
    for (int is_running = 0; is_running < 2; is_running++) {
        owner *own = new_cold(2000, 20, 32 * KIB, MIB);
        size_t count = fake_env_count_files(own->fake, ".index");
        const char *first = fake_env_find_file(own->fake, ".index", 0);
        wn_buffer before = {0};
        wn_write_bytes(&before, fake_env_file(own->fake, first));
        if (!is_running)
            owner_stop(own);
        for (size_t i = 0; i < count; i++)
            fake_env_remove(own->fake, fake_env_find_file(own->fake, ".index", 0));
        if (!is_running)
            owner_open(own);
        owner_check(own);
        assert_int_equal(fake_env_count_files(own->fake, ".index"), count);
        assert_true(wn_bytes_equal(fake_env_file(own->fake, first), wn_buffer_bytes(&before)));
        wn_buffer_free(&before);
        owner_free(own);
    }
}

static void any_flipped_byte_of_an_index_is_mended(void **state)
{
    (void)state;
    owner *own = new_cold(20, 20, MIB, MIB);
    const char *path = fake_env_find_file(own->fake, ".index", 0);
    for (size_t at = 0; at < fake_env_file(own->fake, path).len; at++) {
        owner_stop(own);
        uint8_t sound = fake_env_file(own->fake, path).data[at];
        fake_env_flip(own->fake, path, at, 0x81);
        owner_open(own);
        owner_check(own);
        assert_int_equal(fake_env_file(own->fake, path).data[at], sound);
    }
    owner_free(own);
}

static void an_index_that_is_zeros_from_any_byte_on_is_mended(void **state)
{
    (void)state;
    owner *own = new_cold(20, 20, MIB, MIB);
    const char *path = fake_env_find_file(own->fake, ".index", 0);
    size_t size = fake_env_file(own->fake, path).len;
    for (size_t at = 0; at < size; at++) {
        owner_stop(own);
        fake_env_resize(own->fake, path, at);
        fake_env_resize(own->fake, path, size);
        owner_open(own);
        owner_check(own);
    }
    owner_free(own);
}

static void a_damaged_page_is_reported_and_retried_but_never_skipped(void **state)
{
    (void)state;
    owner *own = new_cold(300, 100, 8 * KIB, MIB);
    const char *path = fake_env_find_file(own->fake, ".log", 0);
    fake_env_flip(own->fake, path, 1000, 1);
    counting_waiter waiter = new_waiter();
    assert_int_equal(owner_try_read(own, 0, 7, &waiter), WN_AGAIN);
    owner_wait(own, 600000);
    assert_int_equal(waiter.wakes, 0);
    assert_int_equal(wn_store_get_stats(own->store).damaged_pages, 1);
    assert_true(fake_env_reported(own->fake, "data/0000000000000000.log is damaged at byte 9"));
    assert_true(own->fake->reports.len < 4 * KIB);
    owner_read(own, 0, 299);

    fake_env_flip(own->fake, path, 1000, 1);
    owner_wait(own, 60000);
    assert_int_equal(waiter.wakes, 1);
    assert_int_equal(wn_store_get_stats(own->store).damaged_pages, 0);
    owner_check(own);
    owner_free(own);
}

static void damage_to_a_dropped_entry_harms_no_neighbour(void **state)
{
    (void)state;
    owner *own = new_cold(30, 100, MIB, MIB);
    fake_env_flip(own->fake, fake_env_find_file(own->fake, ".log", 0), 1000, 1);
    owner_drop(own, 0, 5, 10, 0);
    owner_check(own);
    owner_free(own);
}

static void a_search_by_time_passes_over_what_was_dropped(void **state)
{
    (void)state;
    owner *own = new_cold(3000, 100, 8 * KIB, KIB);
    const model_stream *model = &own->streams[0];
    for (size_t i = 0; i < model->count; i++)
        if (model->entries[i].published_ms >= 900)
            owner_drop(own, 0, i, i + 1, 0);
    assert_int_equal(owner_find_time(own, 0, WN_PUBLISHED_TIME, 900), WN_NO_OFFSET);
    fake_env_advance(own->fake, 10);
    owner_append(own, 0, 5, 100);
    assert_int_equal(owner_find_time(own, 0, WN_STORED_TIME, own->fake->wall_ms - 9), 3000);
    assert_int_equal(owner_find_time(own, 0, WN_STORED_TIME, own->fake->wall_ms), 3000);
    assert_int_equal(owner_find_time(own, 0, WN_STORED_TIME, own->fake->wall_ms + 1), WN_NO_OFFSET);
    owner_free(own);
}

static void interleaved_streams_cost_little_memory_each(void **state)
{
    (void)state;
    enum { STREAMS = 20000 };
    owner *own = owner_new(1, 64 * MIB, MIB);
    for (size_t i = 0; i < (size_t)3 * STREAMS; i++)
        owner_append(own, i < STREAMS ? owner_add_stream(own) : i % STREAMS, 1, 10);
    owner_checkpoint(own);
    owner_settle(own);
    assert_true(wn_store_get_stats(own->store).index_bytes < (size_t)320 * STREAMS);
    owner_lose_power(own);
    owner_open(own);
    owner_check(own);
    owner_free(own);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recent_entries_are_read_with_no_job),
        cmocka_unit_test(pages_are_cut_by_count_size_and_span),
        cmocka_unit_test(a_backlog_far_larger_than_the_cache_is_read_once_within_it),
        cmocka_unit_test(the_tail_keeps_to_its_share_of_the_cache),
        cmocka_unit_test(many_readers_progress_in_a_cache_smaller_than_a_page),
        cmocka_unit_test(small_pages_that_are_wanted_together_are_read_together),
        cmocka_unit_test(a_reader_that_has_gone_holds_up_no_other),
        cmocka_unit_test(lent_bytes_outlast_a_second_reading_of_their_page),
        cmocka_unit_test(a_drop_or_delete_wakes_those_who_wait),
        cmocka_unit_test(deleting_every_index_loses_nothing),
        cmocka_unit_test(any_flipped_byte_of_an_index_is_mended),
        cmocka_unit_test(an_index_that_is_zeros_from_any_byte_on_is_mended),
        cmocka_unit_test(a_damaged_page_is_reported_and_retried_but_never_skipped),
        cmocka_unit_test(damage_to_a_dropped_entry_harms_no_neighbour),
        cmocka_unit_test(a_search_by_time_passes_over_what_was_dropped),
        cmocka_unit_test(interleaved_streams_cost_little_memory_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

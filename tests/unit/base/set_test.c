/* Sets against a plain model, where the bitmap library changes its ways: at multiples of 2^16 and 2^32,
 * and between its arrays (up to 4096 members), bitsets and runs. */
#include <inttypes.h>

#include "set_model.h"
#include "testing.h"

#define POWER(exponent) ((uint64_t)1 << (exponent))

enum { SEEDS = 12 };

typedef struct {
    wn_set set;
    set_model model;
} twin;

typedef struct {
    uint64_t start, span; /* Where members lie. */
    uint64_t longest_run;
    unsigned steps;
    bool combs; /* Whether thousands of short runs come at once. */
} terrain;

typedef struct {
    terrain ground;
    uint64_t seed, random;
    unsigned step;
} trial;

#define EXPECT(in, seen, expected) expect((in), #seen, (seen), (expected))

static void expect(const trial *in, const char *what, uint64_t seen, uint64_t expected)
{
    if (seen != expected)
        fail_msg("seed %" PRIu64 ", step %u: %s is %" PRIu64 ", not %" PRIu64, in->seed, in->step, what, seen,
                 expected);
}

static uint64_t draw(trial *in, uint64_t bound)
{
    return random_below(&in->random, bound);
}

/* Often at, or beside, a word's or a container's border or the end of a run. */
static uint64_t draw_offset(trial *in, const set_model *near)
{
    static const uint64_t grains[] = {1, 1, 64, 4096, 65536};
    uint64_t offset = in->ground.start + draw(in, in->ground.span);
    offset -= offset % grains[draw(in, WN_COUNT(grains))];
    if (near->count > 0 && draw(in, 2)) {
        wn_range run = near->runs[draw(in, near->count)];
        offset = draw(in, 2) ? run.from : run.to;
    }
    offset += draw(in, 2) ? 0 : draw(in, 3) - 1;
    return offset - in->ground.start < in->ground.span ? offset : in->ground.start;
}

static wn_range draw_range(trial *in, const set_model *near)
{
    static const uint64_t lengths[] = {1, 3, 40, 5000, 200000};
    uint64_t a = draw_offset(in, near);
    uint64_t b = draw_offset(in, near);
    wn_range range = {WN_MIN(a, b), WN_MAX(a, b)};
    if (draw(in, 4) > 0) {
        uint64_t len = 1 + draw(in, lengths[draw(in, WN_COUNT(lengths))]);
        range = (wn_range){a, a + WN_MIN(len, in->ground.start + in->ground.span - a)};
    }
    range.to = range.from + WN_MIN(range.to - range.from, in->ground.longest_run);
    return draw(in, 30) > 0 ? range : (wn_range){range.to, range.from};
}

static wn_range draw_window(trial *in, const set_model *near)
{
    wn_range window = draw_range(in, near);
    return (wn_range){draw(in, 8) ? window.from : 0, draw(in, 8) ? window.to : WN_NO_OFFSET};
}

static void check_runs(const trial *in, const wn_set *set, const set_model *model, wn_range window)
{
    size_t seen = 0;
    WN_SET_EACH_RANGE (run, set, window) {
        wn_range expected = seen < model->count ? model->runs[seen] : (wn_range){0};
        EXPECT(in, run.from, expected.from);
        EXPECT(in, run.to, expected.to);
        seen++;
    }
    EXPECT(in, seen, model->count);
}

static void check_window(const trial *in, const twin *it, wn_range window)
{
    set_model part = model_within(&it->model, window);
    uint64_t count = model_count(&part);
    EXPECT(in, wn_set_count_within(&it->set, window), count);
    EXPECT(in, wn_set_has_any(&it->set, window), count > 0);
    EXPECT(in, wn_set_has_all(&it->set, window),
           window.from >= window.to || count == window.to - window.from);
    check_runs(in, &it->set, &part, window);
    model_free(&part);
}

static void check_offset(const trial *in, const twin *it, uint64_t offset)
{
    uint64_t next = WN_NO_OFFSET;
    uint64_t previous = WN_NO_OFFSET;
    for (size_t i = 0; i < it->model.count && next == WN_NO_OFFSET; i++) {
        wn_range run = it->model.runs[i];
        if (run.from < offset)
            previous = WN_MIN(run.to, offset) - 1;
        if (run.to > offset)
            next = WN_MAX(run.from, offset);
    }
    EXPECT(in, wn_set_has(&it->set, offset), next == offset && offset != WN_NO_OFFSET);
    EXPECT(in, wn_set_next(&it->set, offset), next);
    EXPECT(in, wn_set_previous(&it->set, offset), previous);
}

static void check(trial *in, const twin *it)
{
    EXPECT(in, wn_set_count(&it->set), model_count(&it->model));
    EXPECT(in, wn_set_is_empty(&it->set), it->model.count == 0);
    EXPECT(in, wn_set_memory(&it->set) > 0, !wn_set_is_range(&it->set));
    for (int i = 0; i < 2; i++) {
        check_window(in, it, draw_window(in, &it->model));
        check_offset(in, it, draw_offset(in, &it->model));
    }
    /* Not every time: a search from the start also tidies the set, which could hide a fault. */
    if (draw(in, 4) == 0) {
        check_offset(in, it, draw(in, 2) ? 0 : WN_NO_OFFSET);
        check_window(in, it, WN_EVERY_OFFSET);
    }
}

/* Adds or removes thousands of short runs, often about as many members as an array can hold. */
static void comb(trial *in, twin *it, bool adds)
{
    uint64_t width = 1 + draw(in, 2);
    uint64_t stride = width + 1 + draw(in, 9);
    uint64_t teeth = draw(in, 2) ? 4096 / width - 1 + draw(in, 3) : draw(in, 6000);
    uint64_t end = in->ground.start + in->ground.span;
    set_model changed = {0};
    for (uint64_t at = draw_offset(in, &it->model); teeth > 0 && end - at > stride; teeth--, at += stride) {
        (adds ? wn_set_add : wn_set_remove)(&it->set, (wn_range){at, at + width});
        model_append(&changed, (wn_range){at, at + width});
    }
    model_combine(&it->model, adds ? EITHER : ONLY_FIRST, &changed);
    model_free(&changed);
}

static void add_through_bytes(const trial *in, wn_set *set, const wn_set *other)
{
    wn_buffer written = {0};
    wn_set_write(other, &written);
    wn_write_u8(&written, 77);
    wn_reader reader = wn_reader_of(wn_buffer_bytes(&written));
    wn_set_read(set, &reader);
    EXPECT(in, wn_read_u8(&reader), 77);
    wn_buffer_free(&written);
}

static void combine(trial *in, twin *it, const twin *other)
{
    uint64_t choice = draw(in, 5);
    wn_range window = choice == 0 ? draw_window(in, &other->model) : WN_EVERY_OFFSET;
    if (choice == 0)
        wn_set_add_within(&it->set, &other->set, window);
    else if (choice == 1)
        wn_set_add_all(&it->set, &other->set);
    else if (choice == 2)
        add_through_bytes(in, &it->set, &other->set);
    else if (choice == 3)
        wn_set_remove_all(&it->set, &other->set);
    else
        wn_set_keep_only(&it->set, &other->set);
    set_model part = model_within(&other->model, window);
    model_combine(&it->model, choice < 3 ? EITHER : choice == 3 ? ONLY_FIRST : BOTH, &part);
    model_free(&part);
}

static void clear(twin *it)
{
    wn_set_clear(&it->set);
    model_free(&it->model);
}

static void change(trial *in, twin *it, const twin *other)
{
    uint64_t choice = draw(in, 20);
    if (choice == 0) {
        clear(it);
    } else if (choice < 6) {
        combine(in, it, other);
    } else if (choice < 9 && in->ground.combs) {
        comb(in, it, choice < 8);
    } else if (choice < 15) {
        wn_range range = draw_range(in, &it->model);
        wn_set_add(&it->set, range);
        model_combine_range(&it->model, EITHER, range);
    } else {
        wn_range range = draw_window(in, &it->model);
        wn_set_remove(&it->set, range);
        model_combine_range(&it->model, ONLY_FIRST, range);
    }
}

static void explore(terrain ground)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        trial in = {ground, seed, seed ^ ground.start, 0};
        twin twins[3] = {0};
        for (; in.step < ground.steps; in.step++) {
            uint64_t chosen = draw(&in, 3);
            change(&in, &twins[chosen], &twins[(chosen + 1 + draw(&in, 2)) % 3]);
            check(&in, &twins[chosen]);
        }
        for (size_t i = 0; i < WN_COUNT(twins); i++) {
            check_window(&in, &twins[i], WN_EVERY_OFFSET);
            clear(&twins[i]);
        }
    }
}

TEST(small_sets_pass_between_a_range_and_bitmaps)
{
    explore((terrain){.start = 0, .span = 48, .longest_run = 48, .steps = 1500});
}

TEST(small_sets_straddle_a_container)
{
    explore((terrain){.start = POWER(16) - 70, .span = 140, .longest_run = 140, .steps = 500});
}

TEST(small_sets_straddle_32_bits)
{
    explore((terrain){.start = POWER(32) - 70, .span = 140, .longest_run = 140, .steps = 1000});
}

TEST(arrays_bitsets_and_runs_turn_into_each_other)
{
    explore(
        (terrain){.start = 0, .span = 3 * POWER(16), .longest_run = POWER(18), .steps = 120, .combs = true});
}

TEST(dense_sets_straddle_32_bits)
{
    explore(
        (terrain){POWER(32) - POWER(16), POWER(17), .longest_run = POWER(17), .steps = 80, .combs = true});
}

TEST(dense_sets_reach_the_last_offset)
{
    explore((terrain){WN_NO_OFFSET - 70000, 70000, .longest_run = 70000, .steps = 60, .combs = true});
}

TEST(long_runs_cover_many_containers)
{
    explore((terrain){POWER(33) - POWER(22), POWER(23), .longest_run = POWER(23), .steps = 300});
}

TEST(members_lie_anywhere_in_64_bits)
{
    explore((terrain){.start = 0, .span = WN_NO_OFFSET, .longest_run = 300000, .steps = 300});
}

TEST(one_range_takes_no_memory_however_long)
{
    wn_set set = {0};
    wn_set_add(&set, WN_EVERY_OFFSET);
    wn_set_remove(&set, (wn_range){0, POWER(40)});
    wn_set_remove(&set, (wn_range){POWER(62), WN_NO_OFFSET});
    wn_set_add(&set, wn_range_of(POWER(62)));
    assert_int_equal(wn_set_memory(&set), 0);
    assert_int_equal(wn_set_count(&set), POWER(62) - POWER(40) + 1);
    assert_int_equal(wn_set_previous(&set, WN_NO_OFFSET), POWER(62));
}

TEST(a_vast_range_is_narrowed_without_being_spelled_out)
{
    wn_set few = {0};
    wn_set_add(&few, wn_range_of(3));
    wn_set_add(&few, wn_range_of(9));
    wn_set_add(&few, wn_range_of(POWER(50)));
    wn_set set = {0};
    wn_set_add(&set, (wn_range){5, WN_NO_OFFSET});
    wn_set_keep_only(&set, &few);
    assert_int_equal(wn_set_count(&set), 2);
    assert_true(wn_set_has(&set, 9) && wn_set_has(&set, POWER(50)));
    wn_set_clear(&set);
    wn_set_clear(&few);
}

TEST(a_hole_parts_a_range_of_more_than_32_bits)
{
    wn_set set = {0};
    wn_set_add(&set, (wn_range){POWER(32) - 9, POWER(33) + 9});
    wn_set_remove(&set, wn_range_of(POWER(32) - 5));
    assert_int_equal(wn_set_count(&set), POWER(32) + 17);
    assert_int_equal(wn_set_count_within(&set, (wn_range){POWER(32), POWER(33)}), POWER(32));
    wn_range run = wn_set_next_range(&set, (wn_range){POWER(32) - 5, WN_NO_OFFSET});
    assert_int_equal(run.from, POWER(32) - 4);
    assert_int_equal(run.to, POWER(33) + 9);
    wn_set_remove(&set, WN_EVERY_OFFSET);
    assert_true(wn_set_is_empty(&set));
}

TEST(a_walk_may_remove_what_it_has_seen)
{
    wn_set set = {0};
    for (uint64_t i = 0; i < 5000; i++)
        wn_set_add(&set, (wn_range){i * 30, i * 30 + 20});
    uint64_t runs = 0;
    WN_SET_EACH_RANGE (run, &set, WN_EVERY_OFFSET) {
        assert_int_equal(run.from, 30 * runs++);
        wn_set_remove(&set, run);
    }
    assert_int_equal(runs, 5000);
    assert_true(wn_set_is_empty(&set));
}

static bool is_readable(wn_bytes bytes)
{
    wn_set set = {0};
    wn_reader reader = wn_reader_of(bytes);
    wn_set_read(&set, &reader);
    wn_set_clear(&set);
    return !reader.failed;
}

TEST(the_written_form_is_lengths_and_gaps)
{
    wn_set set = {0};
    wn_set_add(&set, (wn_range){5, 8});
    wn_set_add(&set, wn_range_of(308));
    wn_buffer written = {0};
    wn_set_write(&set, &written);
    assert_true(wn_bytes_equal(wn_buffer_bytes(&written), WN_LITERAL("\x03\x05\x01\xac\x02\x00")));
    for (size_t len = 0; len <= written.len; len++)
        assert_int_equal(is_readable((wn_bytes){written.data, len}), len == written.len);
    wn_buffer_free(&written);
    wn_set_clear(&set);
}

TEST(a_comb_takes_about_a_bit_for_each_offset_in_memory_and_when_written)
{
    enum { SPAN = 1200000 };
    const uint64_t from = (UINT64_C(1) << 32) - SPAN / 2;
    wn_set set = {.range = {from, from + SPAN}};
    for (uint64_t offset = from; offset < from + SPAN; offset += 3)
        wn_set_remove(&set, wn_range_of(offset));
    assert_in_range(wn_set_memory(&set), SPAN / 8, SPAN / 5);

    wn_buffer written = {0};
    wn_set_write(&set, &written);
    assert_in_range(written.len, SPAN / 8, SPAN / 7);
    wn_set back = {0};
    wn_reader reader = wn_reader_of(wn_buffer_bytes(&written));
    wn_set_read(&back, &reader);
    assert_false(reader.failed || wn_reader_has_more(&reader));
    assert_int_equal(wn_set_count(&back), SPAN / 3 * 2);
    wn_set_remove_all(&set, &back);
    assert_true(wn_set_is_empty(&set));
    wn_set_clear(&back);
    wn_buffer_free(&written);
}

TEST(bits_stand_for_the_offsets_after_the_last_member)
{
    wn_set set = {0};
    wn_reader reader = wn_reader_of(WN_LITERAL("\x01\x05\x02\x00\x86\x01\x01\x03\x00"));
    wn_set_read(&set, &reader);
    assert_false(reader.failed);
    const uint64_t members[] = {5, 7, 8, 13, 14, 18};
    assert_int_equal(wn_set_count(&set), WN_COUNT(members));
    for (size_t i = 0; i < WN_COUNT(members); i++)
        assert_true(wn_set_has(&set, members[i]));
    wn_set_clear(&set);
    assert_false(is_readable(WN_LITERAL("\x01\x05\x09\x00\x86\x00")));
    assert_false(is_readable(WN_LITERAL("\x01\xfc\xff\xff\xff\xff\xff\xff\xff\xff\x01\x01\x00\x80\x00")));
}

TEST(reading_refuses_a_range_past_the_last_offset)
{
    assert_true(is_readable(WN_LITERAL("\x01\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01\x00")));
    assert_false(is_readable(WN_LITERAL("\x02\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01\x00")));
    assert_false(is_readable(WN_LITERAL("\x02\x00\x01\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01\x00")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_sets_pass_between_a_range_and_bitmaps),
        cmocka_unit_test(small_sets_straddle_a_container),
        cmocka_unit_test(small_sets_straddle_32_bits),
        cmocka_unit_test(arrays_bitsets_and_runs_turn_into_each_other),
        cmocka_unit_test(dense_sets_straddle_32_bits),
        cmocka_unit_test(dense_sets_reach_the_last_offset),
        cmocka_unit_test(long_runs_cover_many_containers),
        cmocka_unit_test(members_lie_anywhere_in_64_bits),
        cmocka_unit_test(one_range_takes_no_memory_however_long),
        cmocka_unit_test(a_vast_range_is_narrowed_without_being_spelled_out),
        cmocka_unit_test(a_hole_parts_a_range_of_more_than_32_bits),
        cmocka_unit_test(a_walk_may_remove_what_it_has_seen),
        cmocka_unit_test(the_written_form_is_lengths_and_gaps),
        cmocka_unit_test(a_comb_takes_about_a_bit_for_each_offset_in_memory_and_when_written),
        cmocka_unit_test(bits_stand_for_the_offsets_after_the_last_member),
        cmocka_unit_test(reading_refuses_a_range_past_the_last_offset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

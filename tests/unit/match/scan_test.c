#include "selector/fixtures.h"

#include "match/codes.h"
#include "match/scan.h"

enum { MOST_ROWS = 700, TEXT_SIZE = 300 };

typedef struct {
    message rows[MOST_ROWS];
    char texts[MOST_ROWS][3][TEXT_SIZE];
    bool is_unread[MOST_ROWS];
    uint32_t count;
    wn_block *block;
    size_t parts_read, failing_read; /* The second counts from 1. */
} table;

static bool name_at(void *context, size_t index, wn_bytes *name, wn_value *value)
{
    *name = (wn_bytes){(const uint8_t *)"abc" + index, 1};
    *value = property_of(context, *name);
    return index < 3;
}

static const uint8_t *column_in_memory(void *context, const wn_block_part *part)
{
    table *t = context;
    return ++t->parts_read == t->failing_read ? NULL : (const uint8_t *)t->block + part->at;
}

static void make_block(table *t, uint64_t seed)
{
    wn_block_maker *maker = wn_block_begin(seed, NULL, 0);
    for (uint32_t row = 0; row < t->count; row++) {
        if (t->is_unread[row])
            wn_block_add_unread(maker, row);
        else
            wn_block_add(maker, row, property_of, name_at, &t->rows[row]);
    }
    size_t size;
    free(t->block);
    t->block = wn_block_finish(maker, t->count, (uint64_t[2]){0}, &size);
    wn_block_maker_free(maker);
}

static wn_value text_value(char *room, uint32_t type, const char *format, int number)
{
    int len = snprintf(room, TEXT_SIZE, format, number);
    return (wn_value){.type = type, .text = {(const uint8_t *)room, (size_t)len}};
}

/* A column's style decides whether its values are few or many, and of one type or mixed. */
static wn_value value_in_style(uint64_t style, uint64_t *random, const wn_value *constant, char *room)
{
    int number = (int)random_below(random, 900) - 20;
    switch (style == 8 ? random_below(random, 8) : style) {
    case 0:
        return *constant;
    case 1:
        return (wn_value)INT(number);
    case 2:
        return (wn_value)REAL(number / 2.0);
    case 3:
        return text_value(room, WN_UNTYPED, number % 3 ? "%d" : "%03d", number);
    case 4:
        return text_value(room, WN_STRING, number % 3 ? "%d" : "x%d", number);
    case 5:
        return number % 50 ? (wn_value)MISSING : text_value(room, WN_UNTYPED, "%0290d", number / 100);
    case 6:
        return number % 9 ? (wn_value)INT(9007199254740990 + number % 7) : wn_unsigned_value(UINT64_MAX - 1);
    default:
        return tricky_message(random).values[0];
    }
}

static void fill_at_random(table *t, uint64_t *random)
{
    t->count = 1 + (uint32_t)random_below(random, random_below(random, 2) ? MOST_ROWS : 4);
    message constant = tricky_message(random);
    for (size_t name = 0; name < 3; name++)
        for (uint64_t row = 0, style = random_below(random, 9); row < t->count; row++)
            t->rows[row].values[name] =
                value_in_style(style, random, &constant.values[name], t->texts[row][name]);
    memset(t->is_unread, 0, sizeof t->is_unread);
    t->is_unread[random_below(random, t->count)] = random_below(random, 10) == 0;
    make_block(t, random_below(random, 1000));
}

static bool has_row(const wn_rows *rows, uint32_t row)
{
    return rows->words[row / 64] >> row % 64 & 1;
}

static bool has_long_text(const message *m)
{
    return m->values[0].text.len > WN_LONGEST_COLUMN_TEXT || m->values[1].text.len > WN_LONGEST_COLUMN_TEXT ||
           m->values[2].text.len > WN_LONGEST_COLUMN_TEXT;
}

/* Returns whether the summary alone ruled the block out. Type misses are compared where no AND or NOT makes
 * them depend on the order of the tests. */
static bool expect_plain_results(table *t, const char *text, size_t *matches)
{
    wn_selector *selectors[WN_QUERY_SELECTORS] = {NULL, compiled(text)};
    wn_query query;
    assert_true(wn_query_init(&query, selectors) && wn_query_fits(&query, t->block));
    bool is_skipped = !wn_query_may_match(&query, t->block);
    bool has_one_order = !strstr(text, "AND") && !strstr(text, "NOT");
    wn_verdicts verdicts;
    size_t work = 0;
    assert_true(wn_query_scan(&query, t->block, column_in_memory, t, &verdicts, &work));
    for (uint32_t row = 0; row < t->count; row++) {
        bool is_type_miss;
        bool is_match =
            wn_selector_evaluate_noting(selectors[1], property_of, &t->rows[row], &is_type_miss) == WN_TRUE;
        if (is_skipped && (is_match || t->is_unread[row] || (has_one_order && is_type_miss)))
            fail_msg("%s: the block of row %u was skipped", text, row);
        if (has_row(&verdicts.unjudged, row))
            assert_true(t->is_unread[row] || has_long_text(&t->rows[row]));
        else if (t->is_unread[row] || has_row(&verdicts.matches, row) != is_match ||
                 (has_one_order && has_row(&verdicts.type_misses, row) != is_type_miss))
            fail_msg("%s: row %u was misjudged", text, row);
        *matches += is_match;
    }
    wn_selector_free(selectors[1]);
    return is_skipped;
}

TEST(a_scan_and_a_summary_agree_with_plain_evaluation)
{
    uint64_t random = 11;
    table *t = wn_calloc(1, sizeof *t);
    size_t matches = 0;
    size_t skipped = 0;
    for (int round = 0; round < 400; round++) {
        fill_at_random(t, &random);
        for (int i = 0; i < 40; i++) {
            wn_buffer text = {0};
            write_tricky_condition(&text, &random, (int)random_below(&random, 3));
            skipped += expect_plain_results(t, text_in(&text), &matches);
            wn_buffer_free(&text);
        }
    }
    assert_true(matches > 100000 && skipped > 1000);
    free(t->block);
    free(t);
}

TEST(a_summary_rules_out_ids_and_ranges_that_no_row_has)
{
    table *t = wn_calloc(1, sizeof *t);
    t->count = MOST_ROWS;
    for (int row = 0; row < MOST_ROWS; row++)
        t->rows[row] =
            (message){.values = {text_value(t->texts[row][0], WN_UNTYPED, "job-%d", 2 * row), INT(row)}};
    make_block(t, 1);
    size_t matches = 0;
    size_t skipped = 0;
    for (int id = 0; id < 1000; id++) {
        char text[40];
        (void)snprintf(text, sizeof text, "a = 'job-%d'", id);
        skipped += expect_plain_results(t, text, &matches);
    }
    assert_int_equal(matches, 500);
    assert_in_range(skipped, 490, 500);
    const char *hopeless[] = {"b >= 700", "b < 0 OR c = 1", "a LIKE 'k%'", "b IS NULL", "b > 1 AND a < 'j'"};
    for (size_t i = 0; i < WN_COUNT(hopeless); i++)
        assert_true(expect_plain_results(t, hopeless[i], &matches));
    t->parts_read = 0;
    expect_plain_results(t, "b + 1 = 0 AND a = 'job-2'", &matches);
    assert_int_equal(t->parts_read, 2);
    t->parts_read = 0;
    expect_plain_results(t, "b BETWEEN 5 AND 9", &matches);
    assert_int_equal(t->parts_read, 2); /* The codes, and one of three pages of keys. */
    free(t->block);
    free(t);
}

TEST(a_scan_fails_if_any_part_of_a_wide_column_cannot_be_read)
{
    table *t = wn_calloc(1, sizeof *t);
    t->count = MOST_ROWS;
    for (int row = 0; row < MOST_ROWS; row++)
        t->rows[row] =
            (message){.values = {text_value(t->texts[row][0], WN_UNTYPED, "job-%d", row), INT(row)}};
    make_block(t, 1);
    wn_selector *selectors[WN_QUERY_SELECTORS] = {compiled("a = 'job-7' OR b IN (5, 300, 650)")};
    wn_query query;
    assert_true(wn_query_init(&query, selectors));
    wn_verdicts verdicts;
    size_t work = 0;
    assert_true(wn_query_scan(&query, t->block, column_in_memory, t, &verdicts, &work));
    size_t parts = t->parts_read;
    assert_true(parts >= 7); /* Both columns' codes, four pages of keys, and the texts. */
    for (t->failing_read = 1; t->failing_read <= parts; t->failing_read++) {
        t->parts_read = 0;
        assert_false(wn_query_scan(&query, t->block, column_in_memory, t, &verdicts, &work));
    }
    wn_selector_free(selectors[0]);
    free(t->block);
    free(t);
}

static bool own_name(void *context, size_t index, wn_bytes *name, wn_value *value)
{
    *name = wn_bytes_of(context);
    *value = (wn_value)INT(1);
    return index == 0;
}

static wn_value one_if_own(void *context, wn_bytes name)
{
    return wn_bytes_is(name, context) ? (wn_value)INT(1) : (wn_value)MISSING;
}

TEST(of_many_sparse_names_a_block_knows_the_first_and_those_asked_for)
{
    wn_block_maker *maker = wn_block_begin(1, (wn_bytes[]){WN_LITERAL("p5000"), WN_LITERAL("JMSType")}, 2);
    for (uint32_t row = 0; row < WN_BLOCK_ROWS; row++) {
        char name[16];
        (void)snprintf(name, sizeof name, "p%u", row);
        wn_block_add(maker, row, one_if_own, own_name, name);
    }
    size_t size;
    wn_block *block = wn_block_finish(maker, WN_BLOCK_ROWS, (uint64_t[2]){0}, &size);
    assert_true(size < 300000);
    assert_true(wn_block_is_in_bounds(block, size));
    assert_false(wn_block_is_in_bounds(block, size - 1));
    block->columns[0].class_ends[WN_CLASS_TEXT] = UINT16_MAX;
    assert_false(wn_block_is_in_bounds(block, size));
    assert_true(wn_block_knows(block, WN_LITERAL("p0")) && wn_block_knows(block, WN_LITERAL("p5000")));
    assert_true(wn_block_knows(block, WN_LITERAL("JMSType")));
    assert_false(wn_block_knows(block, WN_LITERAL("p4000")) ||
                 wn_block_knows(block, WN_LITERAL("JMSPriority")));
    wn_block_maker_free(maker);
    free(block);
}

TEST(both_inner_loops_find_the_codes_in_a_range)
{
    uint64_t random = 4;
    for (int round = 0; round < 200; round++) {
        uint16_t count = round % 2 ? 256 : WN_BLOCK_ROWS;
        wn_column_summary summary = {.class_ends[WN_CLASSES - 1] = count};
        uint16_t wide[128];
        uint8_t narrow[128];
        for (size_t row = 0; row < 128; row++)
            narrow[row] = (uint8_t)(wide[row] = (uint16_t)random_below(&random, count));
        wn_column column = {.summary = &summary, .codes = round % 2 ? (void *)narrow : (void *)wide};
        uint32_t low = (uint32_t)random_below(&random, count);
        uint32_t high = low + (uint32_t)random_below(&random, count - low);
        wn_rows found[2] = {0};
        wn_codes_add_within(&column, 2, low, high, &found[0]);
        wn_codes_add_within_portably(&column, 2, low, high, &found[1]);
        for (uint32_t row = 0; row < 128; row++)
            for (size_t i = 0; i < 2; i++)
                assert_int_equal(has_row(&found[i], row), wide[row] >= low && wide[row] <= high);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scan_and_a_summary_agree_with_plain_evaluation),
        cmocka_unit_test(a_scan_fails_if_any_part_of_a_wide_column_cannot_be_read),
        cmocka_unit_test(a_summary_rules_out_ids_and_ranges_that_no_row_has),
        cmocka_unit_test(of_many_sparse_names_a_block_knows_the_first_and_those_asked_for),
        cmocka_unit_test(both_inner_loops_find_the_codes_in_a_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

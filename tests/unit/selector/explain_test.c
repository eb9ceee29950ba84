/* A selector as a tree of clauses. cases_test.c holds the truth of the whole against every conformance case.
 */
#include "fixtures.h"

static void write_clause(const char *text, const wn_clause *clause, wn_buffer *out)
{
    static const char *const kinds[] = {"", "and", "or", "not"};
    wn_buffer_printf(out, "%s%c%s%s[", kinds[clause->kind], "FUT"[clause->truth],
                     clause -> is_decisive ? "!" : "", clause->is_wrong_type ? "?" : "");
    if (clause->kind == WN_CLAUSE_TEST)
        wn_buffer_printf(out, "%.*s", (int)(clause->to - clause->from), text + clause->from);
    for (size_t i = 0; i < clause->operand_count; i++) {
        assert_in_range(clause->operands[i].from, clause->from, clause->to);
        assert_in_range(clause->operands[i].to, clause->from, clause->to);
        write_clause(text, &clause->operands[i], out);
    }
    wn_buffer_printf(out, "]");
}

/* Each clause is its kind, its truth, ! if it is decisive, ? if it met a wrong type, and what is in it. */
static void assert_explained(const char *text, const char *expected)
{
    message m = {.values = {INT(1), STRING("x"), MISSING}};
    wn_selector *selector = compiled(text);
    wn_clause *whole = wn_selector_explain(selector, property_of, &m);
    wn_buffer seen = {0};
    write_clause(text, whole, &seen);
    assert_string_equal(text_in(&seen), expected);
    wn_buffer_free(&seen);
    wn_clause_free(whole);
    wn_selector_free(selector);
}

TEST(clauses_are_as_written_though_the_compiler_rearranges_them)
{
    assert_explained("b = 'y' OR (a = 2 OR b = 'z') OR 1 = a",
                     "orT![F[b = 'y']orF[F[a = 2]F[b = 'z']]T![1 = a]]");
    assert_explained(" ((a + 1) * 2 > 9) AND ( c ) ", "andF![F![(a + 1) * 2 > 9]U[c]]");
    assert_explained("(a = 1) = (b = 'y')", "F![(a = 1) = (b = 'y')]");
    assert_explained("  ", "T![]");
}

TEST(only_a_not_that_stands_first_is_a_clause_of_its_own)
{
    assert_explained("NOT a NOT IN (1, 2)", "notT![F![a NOT IN (1, 2)]]");
    assert_explained("c IS NOT NULL OR NOT (b LIKE 'x' ESCAPE '!')",
                     "orF![F![c IS NOT NULL]notF![T![b LIKE 'x' ESCAPE '!']]]");
}

TEST(unknown_and_wrong_types_are_told_apart)
{
    assert_explained("c > 1 AND a = 1", "andU![U![c > 1]T[a = 1]]");
    assert_explained("c > 1 AND b > 1", "andF![U[c > 1]F!?[b > 1]]");
}

TEST(a_test_has_each_name_once_and_outlives_its_selector)
{
    message m = {.values = {INT(1), STRING("x")}};
    wn_selector *selector = compiled("\"a\" + a BETWEEN \"x\"\"y\" AND a");
    wn_clause *test = wn_selector_explain(selector, property_of, &m);
    wn_selector_free(selector);
    assert_int_equal(test->seen_count, 2);
    assert_true(wn_bytes_is(test->seen[0].name, "a") && test->seen[0].value.integer == 1);
    assert_true(wn_bytes_is(test->seen[1].name, "x\"y") && test->seen[1].value.type == WN_ABSENT);
    wn_clause_free(test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clauses_are_as_written_though_the_compiler_rearranges_them),
        cmocka_unit_test(only_a_not_that_stands_first_is_a_clause_of_its_own),
        cmocka_unit_test(unknown_and_wrong_types_are_told_apart),
        cmocka_unit_test(a_test_has_each_name_once_and_outlives_its_selector),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

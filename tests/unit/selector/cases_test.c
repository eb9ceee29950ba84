/* The conformance cases of tests/data/selectors. */
#include "base/testing.h"

#include <jansson.h>

#include "base/bytes.h"
#include "selector/shared.h"

static wn_value typed_value(const char *type, const json_t *spelling)
{
    const char *text = json_string_value(spelling);
    if (strcmp(type, "string") == 0)
        return (wn_value){.type = WN_STRING, .text = {(const uint8_t *)text, json_string_length(spelling)}};
    if (strcmp(type, "boolean") == 0)
        return (wn_value){.type = WN_BOOL, .integer = strcmp(text, "true") == 0};
    if (strcmp(type, "float") == 0)
        return (wn_value){.type = WN_DOUBLE, .real = strtof(text, NULL)};
    if (strcmp(type, "double") == 0)
        return (wn_value){.type = WN_DOUBLE, .real = strtod(text, NULL)};
    return (wn_value){.type = WN_INT, .integer = strtoll(text, NULL, 10)};
}

static wn_value look_up(void *properties, wn_bytes name)
{
    void *only = json_object_iter(json_object_getn(properties, (const char *)name.data, name.len));
    return only ? typed_value(json_object_iter_key(only), json_object_iter_value(only)) : (wn_value){0};
}

static bool passes(const json_t *row)
{
    const json_t *text = json_object_get(row, "selector");
    wn_selector_error error = {0};
    wn_selector *selector =
        wn_selector_compile(json_string_value(text), json_string_length(text), NULL, &error);
    const char *seen = error.column > 0 && error.reason[0] && error.hint[0] ? "invalid" : "unexplained";
    if (selector) {
        wn_truth truth = wn_selector_evaluate(selector, look_up, json_object_get(row, "properties"));
        wn_clause *whole = wn_selector_explain(selector, look_up, json_object_get(row, "properties"));
        seen = whole->truth != truth ? "another explanation" : truth == WN_TRUE ? "true" : "false";
        wn_clause_free(whole);
    }
    wn_selector_free(selector);
    const char *expected = json_string_value(json_object_get(row, "expect"));
    if (strcmp(seen, expected) == 0)
        return true;
    print_error("%s: expected %s, got %s %s\n", json_string_value(text), expected, seen, error.reason);
    return false;
}

static size_t count_passes(const char *path, size_t rows)
{
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    size_t passed = 0;
    size_t seen = 0;
    for (json_t *row; (row = json_loadf(file, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, NULL)); seen++) {
        passed += passes(row);
        json_decref(row);
    }
    assert_int_equal(fclose(file), 0);
    assert_int_equal(seen, rows);
    return passed;
}

TEST(cases_that_engines_agree_on_pass)
{
    assert_int_equal(count_passes(WN_SOURCE_DIR "/tests/data/selectors/cases.jsonl", 2091), 2091);
}

TEST(cases_that_engines_differ_on_pass)
{
    assert_int_equal(count_passes(WN_SOURCE_DIR "/tests/data/selectors/split-cases.jsonl", 432), 432);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cases_that_engines_agree_on_pass),
        cmocka_unit_test(cases_that_engines_differ_on_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "http/clause_json.h"

#include "base/text.h"
#include "selector/shared.h"

enum { TEXT_SHOWN = 200, TEXT_IN_A_SENTENCE = 80, TESTS_IN_A_SENTENCE = 3 };

/* Past the first bound only decisive clauses are shown, and past the second none. */
enum { CLAUSES_SHOWN = 400, DECISIVE_CLAUSES_SHOWN = 500 };

/* Comparing two names takes the product of their lengths. */
enum { NAMES_COMPARED = 4096 };

static const char *const truths[] = {[WN_FALSE] = "false", [WN_UNKNOWN] = "unknown", [WN_TRUE] = "true"};

typedef struct {
    wn_bytes text;
    wn_message *message;
    size_t byte, code_point; /* The last place that was converted. */
    size_t shown, compared, decisive_tests;
    wn_buffer summary;
} walk;

static size_t code_point_at(walk *w, size_t byte)
{
    for (; w->byte < byte; w->byte++)
        w->code_point += (w->text.data[w->byte] & 0xc0) != 0x80;
    return w->code_point;
}

static void compare_name(walk *w, wn_bytes absent, wn_bytes name, size_t *least, wn_bytes *nearest)
{
    size_t gap = absent.len > name.len ? absent.len - name.len : name.len - absent.len;
    if (gap >= *least || name.len == 0 || wn_bytes_equal(absent, name) || w->compared++ >= NAMES_COMPARED)
        return;
    size_t distance = wn_text_distance(absent, name);
    if (distance < *least && wn_message_lookup(w->message, name).type != WN_ABSENT) {
        *least = distance;
        *nearest = name;
    }
}

/* Any short name is near any other, so those may differ in less. */
static wn_bytes nearest_name(walk *w, wn_bytes absent)
{
    size_t least = absent.len < 3 ? 1 : absent.len == 3 ? 2 : 3;
    wn_bytes nearest = {0};
    wn_bytes name;
    for (size_t i = 0; i < WN_PROPERTIES_SHOWN && wn_message_name_at(w->message, i, &name, NULL); i++)
        compare_name(w, absent, name, &least, &nearest);
    for (const char *const *header = wn_header_names; *header; header++)
        compare_name(w, absent, wn_bytes_of(*header), &least, &nearest);
    return nearest;
}

static void write_cut(wn_buffer *out, wn_bytes text)
{
    wn_write_bytes(out, wn_text_cut(text, TEXT_IN_A_SENTENCE));
    wn_write_bytes(out, wn_bytes_of(text.len > TEXT_IN_A_SENTENCE ? "..." : ""));
}

static void tell_value(wn_buffer *out, const wn_seen *seen, wn_bytes nearest, bool with_type)
{
    static const char *const types[] = {[WN_BOOL] = "the boolean ",
                                        [WN_INT] = "the number ",
                                        [WN_DOUBLE] = "the number ",
                                        [WN_STRING] = "the string ",
                                        [WN_UNTYPED] = "the text "};
    const wn_value *value = &seen->value;
    write_cut(out, seen->name);
    if (value->type == WN_OPAQUE) {
        wn_buffer_printf(out, " is a value that compares with nothing");
    } else if (value->type == WN_ABSENT) {
        wn_buffer_printf(out, " is absent");
    } else if (value->type == WN_STRING || value->type == WN_UNTYPED) {
        wn_buffer_printf(out, " is %s'", with_type ? types[value->type] : "");
        write_cut(out, value->text);
        wn_buffer_printf(out, "'");
    } else {
        wn_buffer_printf(out, " is %s", with_type ? types[value->type] : "");
        wn_value_write(value, out);
    }
    if (nearest.data)
        wn_buffer_printf(out, " (the message has %.*s)", WN_SHOW(nearest));
}

static void put_test(walk *w, const wn_clause *test, bool is_negated, json_t *described)
{
    wn_bytes text = {w->text.data + test->from, test->to - test->from};
    wn_buffer *told = test->is_decisive && w->decisive_tests++ < TESTS_IN_A_SENTENCE ? &w->summary : NULL;
    if (told) {
        wn_buffer_printf(told, "%s`", told->len > 0 ? "; " : "");
        write_cut(told, text);
        wn_buffer_printf(told, "`%s is %s", is_negated ? ", under NOT," : "", truths[test->truth]);
    }
    json_t *values = json_array();
    for (const wn_seen *seen = test->seen; seen < test->seen + test->seen_count; seen++) {
        wn_bytes nearest = seen->value.type == WN_ABSENT ? nearest_name(w, seen->name) : (wn_bytes){0};
        json_t *value = wn_json_value(seen->name, &seen->value, TEXT_SHOWN);
        wn_json_put_text(value, "nearest", nearest);
        json_array_append_new(values, value);
        if (told) {
            wn_buffer_printf(told, "%s", seen == test->seen ? ": " : ", ");
            tell_value(told, seen, nearest, test->is_wrong_type);
        }
    }
    if (told && test->is_wrong_type)
        wn_buffer_printf(told, "%s",
                         test->seen_count > 1 ? ", and one is of the wrong type"
                                              : ", which is of the wrong type");
    wn_json_put_text(described, "text", wn_text_cut(text, TEXT_SHOWN));
    wn_json_put_flag(described, "isWrongType", test->is_wrong_type);
    json_object_set_new(described, "values", values);
}

/* Places are met in the order of the text. */
static json_t *describe(walk *w, const wn_clause *clause, bool is_negated)
{
    static const char *const kinds[] = {
        [WN_CLAUSE_TEST] = "test", [WN_CLAUSE_AND] = "and", [WN_CLAUSE_OR] = "or", [WN_CLAUSE_NOT] = "not"};
    json_t *described = json_object();
    w->shown++;
    wn_json_put_string(described, "kind", kinds[clause->kind]);
    wn_json_put_string(described, "truth", truths[clause->truth]);
    wn_json_put_flag(described, "isDecisive", clause->is_decisive);
    wn_json_put_count(described, "start", code_point_at(w, clause->from));
    if (clause->kind == WN_CLAUSE_TEST) {
        put_test(w, clause, is_negated, described);
    } else {
        json_t *operands = json_array();
        for (const wn_clause *each = clause->operands; each < clause->operands + clause->operand_count;
             each++) {
            if (w->shown < CLAUSES_SHOWN ||
                (each->is_decisive && (w->shown < DECISIVE_CLAUSES_SHOWN || w->decisive_tests == 0)))
                json_array_append_new(operands,
                                      describe(w, each, is_negated != (clause->kind == WN_CLAUSE_NOT)));
            else
                w->decisive_tests += each->is_decisive != 0;
        }
        if (json_array_size(operands) < clause->operand_count)
            wn_json_put_count(described, "operandsOmitted",
                              clause->operand_count - json_array_size(operands));
        json_object_set_new(described, "operands", operands);
    }
    wn_json_put_count(described, "end", code_point_at(w, clause->to));
    return described;
}

json_t *wn_json_evaluation(const wn_selector *selector, wn_message *message)
{
    walk w = {.text = wn_selector_text(selector), .message = message};
    wn_clause *whole = wn_selector_explain(selector, wn_message_lookup, message);
    json_t *clause = describe(&w, whole, false);
    if (w.decisive_tests > TESTS_IN_A_SENTENCE)
        wn_buffer_printf(&w.summary, "; and %zu more", w.decisive_tests - TESTS_IN_A_SENTENCE);
    wn_buffer_printf(&w.summary, ".");
    json_t *described = json_object();
    wn_json_put_text(described, "text", w.text);
    wn_json_put_string(described, "truth", truths[whole->truth]);
    wn_json_put_text(described, "summary",
                     wn_selector_identity(selector).len > 0
                         ? wn_buffer_bytes(&w.summary)
                         : WN_LITERAL("A blank selector matches everything."));
    json_object_set_new(described, "clause", clause);
    wn_clause_free(whole);
    wn_buffer_free(&w.summary);
    return described;
}

#include "cli/row.h"

#include "base/text.h"
#include "selector/decimal.h"
#include "selector/shared.h"
#include "selector/source.h"

static wn_value field_of(void *row, wn_bytes name)
{
    const json_t *field = json_object_getn(row, (const char *)name.data, name.len);
    if (json_is_string(field))
        return (wn_value){.type = WN_STRING,
                          .text = {(const uint8_t *)json_string_value(field), json_string_length(field)}};
    if (json_is_integer(field))
        return (wn_value){.type = WN_INT, .integer = json_integer_value(field)};
    if (json_is_real(field))
        return (wn_value){.type = WN_DOUBLE, .real = json_real_value(field)};
    if (json_is_boolean(field))
        return (wn_value){.type = WN_BOOL, .integer = json_is_true(field)};
    return (wn_value){0};
}

/* The length of the string or number that `text` begins with, or else 1. */
static size_t piece_length(wn_bytes text, bool *is_huge_integer)
{
    *is_huge_integer = false;
    size_t len = 1;
    if (text.data[0] == '"') {
        while (len < text.len && text.data[len] != '"')
            len += text.data[len] == '\\' ? 2 : 1;
        return len < text.len ? len + 1 : text.len;
    }
    size_t sign = text.data[0] == '-';
    wn_decimal decimal = wn_decimal_scan(wn_text_from(text, sign));
    if (decimal.len == 0)
        return len;
    len = sign + decimal.len;
    *is_huge_integer = !decimal.is_real && wn_spelled_number(wn_text_before(text, len)).type == WN_DOUBLE;
    return len;
}

/* Jansson refuses an integer past 64 bits. Its option to read all integers as reals would round the others.
 */
static void write_huge_integers_as_reals(wn_bytes line, wn_buffer *out)
{
    while (line.len > 0) {
        bool is_huge_integer = false;
        size_t len = piece_length(line, &is_huge_integer);
        wn_write_bytes(out, wn_text_before(line, len));
        if (is_huge_integer)
            wn_write_bytes(out, WN_LITERAL(".0"));
        line = wn_text_from(line, len);
    }
}

static json_t *load(wn_bytes text, json_error_t *problem)
{
    return json_loadb((const char *)text.data, text.len, JSON_ALLOW_NUL | JSON_DECODE_ANY, problem);
}

static json_t *load_mended(wn_bytes line, json_error_t *problem)
{
    wn_buffer converted = {0};
    wn_buffer widened = {0};
    wn_error ignored;
    if (wn_text_to_utf8(line, &converted, &ignored) == WN_OK)
        line = wn_buffer_bytes(&converted);
    write_huge_integers_as_reals(line, &widened);
    json_t *row = load(wn_buffer_bytes(&widened), problem);
    wn_buffer_free(&converted);
    wn_buffer_free(&widened);
    return row;
}

/* For the first line of JSON that is spread over many. */
static const char *advice_on(wn_bytes line)
{
    if (wn_bytes_starts_with(line, WN_LITERAL("[")))
        return "; if the file is one array, jq -c '.[]' puts each item on a line";
    return wn_bytes_is(line, "{") ? "; jq -c . puts each object on one line" : "";
}

wn_status wn_row_load(wn_bytes line, json_t **row, wn_error *error)
{
    json_error_t problem;
    json_t *value = load(line, &problem);
    if (!value && (json_error_code(&problem) == json_error_numeric_overflow ||
                   json_error_code(&problem) == json_error_invalid_utf8))
        value = load_mended(line, &problem);
    if (!value)
        return wn_fail(error, WN_INVALID, "not a JSON object on one line: %s%s",
                       wn_excerpt_of(wn_bytes_of(problem.text)).text, advice_on(line));
    if (json_is_object(value)) {
        *row = value;
        return WN_OK;
    }
    wn_error_set(error, WN_INVALID, "not a JSON object%s",
                 json_is_array(value) ? " but an array; jq -c '.[]' puts each item on a line" : "");
    json_decref(value);
    return WN_INVALID;
}

wn_status wn_row_evaluate(wn_bytes line, const wn_selector *selector, wn_truth *truth, wn_error *error)
{
    json_t *row = NULL;
    wn_status status = wn_row_load(line, &row, error);
    if (status == WN_OK)
        *truth = wn_selector_evaluate(selector, field_of, row);
    json_decref(row);
    return status;
}

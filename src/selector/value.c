#include "selector/value.h"

#include <math.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "selector/shared.h"

/* Such a real keeps its exact bits in `integer`, by which two that round alike are told apart. */
wn_value wn_unsigned_value(uint64_t number)
{
    if (number <= INT64_MAX)
        return (wn_value){.type = WN_INT, .integer = (int64_t)number};
    double above_every_long = 0x1.0000000000001p63;
    return (wn_value){
        .type = WN_DOUBLE, .integer = (int64_t)number, .real = WN_MAX((double)number, above_every_long)};
}

wn_value wn_value_as_number(const wn_value *value)
{
    if (value->type == WN_UNTYPED)
        return wn_spelled_number(value->text);
    return wn_value_is_number(value) ? *value : (wn_value){0};
}

wn_value wn_value_as_bool(const wn_value *value)
{
    if (value->type == WN_BOOL)
        return (wn_value){.type = WN_BOOL, .integer = value->integer != 0};
    if (value->type == WN_UNTYPED && wn_bytes_is_any_case(value->text, "true"))
        return (wn_value){.type = WN_BOOL, .integer = 1};
    if (value->type == WN_UNTYPED && wn_bytes_is_any_case(value->text, "false"))
        return (wn_value){.type = WN_BOOL, .integer = 0};
    return (wn_value){0};
}

int wn_text_order(wn_bytes a, wn_bytes b)
{
    int order = a.len > 0 && b.len > 0 ? memcmp(a.data, b.data, WN_MIN(a.len, b.len)) : 0;
    return order != 0 ? order : (a.len > b.len) - (a.len < b.len);
}

static inline bool numbers_satisfy(const wn_value *left, wn_operator op, const wn_value *right)
{
    if (left->type == right->type && (left->type == WN_INT || (left->integer & right->integer) < 0))
        return wn_order_satisfies((left->integer > right->integer) - (left->integer < right->integer), op);
    double a = wn_value_promoted(left);
    double b = wn_value_promoted(right);
    return isunordered(a, b) ? op == WN_OP_NOT_EQUAL : wn_order_satisfies((a > b) - (a < b), op);
}

static bool values_satisfy(const wn_value *left, wn_operator op, const wn_value *right, bool *are_unlike)
{
    if (wn_value_is_number(left) && wn_value_is_number(right))
        return numbers_satisfy(left, op, right);
    bool orders = op != WN_OP_EQUAL && op != WN_OP_NOT_EQUAL;
    if (left->type == WN_BOOL || right->type == WN_BOOL) {
        wn_value a = wn_value_as_bool(left);
        wn_value b = wn_value_as_bool(right);
        if (!orders && a.type == b.type)
            return wn_order_satisfies(a.integer != b.integer, op);
        *are_unlike = true;
        return false;
    }
    bool both_text = wn_value_is_text(left) && wn_value_is_text(right);
    if (!both_text || (orders && left->type == WN_UNTYPED && right->type == WN_UNTYPED)) {
        wn_value a = wn_value_as_number(left);
        wn_value b = wn_value_as_number(right);
        if (a.type != WN_ABSENT && b.type != WN_ABSENT)
            return numbers_satisfy(&a, op, &b);
    }
    if (both_text)
        return wn_order_satisfies(wn_text_order(left->text, right->text), op);
    *are_unlike = true;
    return false;
}

wn_truth wn_value_compare(const wn_value *left, wn_operator op, const wn_value *right, bool *are_unlike)
{
    if (left->type == WN_ABSENT || right->type == WN_ABSENT)
        return WN_UNKNOWN;
    return values_satisfy(left, op, right, are_unlike) ? WN_TRUE : WN_FALSE;
}

/* Unsigned arithmetic wraps as Java's long does, where C's signed arithmetic is undefined. */
static wn_value wrapped(uint64_t bits)
{
    return (wn_value){.type = WN_INT, .integer = (int64_t)bits};
}

static wn_value calculate_integers(int64_t a, wn_operator op, int64_t b)
{
    if (op == WN_OP_ADD)
        return wrapped((uint64_t)a + (uint64_t)b);
    if (op == WN_OP_SUBTRACT)
        return wrapped((uint64_t)a - (uint64_t)b);
    if (op == WN_OP_MULTIPLY)
        return wrapped((uint64_t)a * (uint64_t)b);
    if (b == 0)
        return (wn_value){0};
    if (b == -1) /* The processor traps on the least integer divided by -1. */
        return wrapped(op == WN_OP_DIVIDE ? 0 - (uint64_t)a : 0);
    return wrapped((uint64_t)(op == WN_OP_DIVIDE ? a / b : a % b));
}

static double calculate_reals(double a, wn_operator op, double b)
{
    switch (op) {
    case WN_OP_ADD:
        return a + b;
    case WN_OP_SUBTRACT:
        return a - b;
    case WN_OP_MULTIPLY:
        return a * b;
    case WN_OP_DIVIDE:
        return a / b;
    default:
        return fmod(a, b);
    }
}

wn_value wn_value_calculate(const wn_value *left, wn_operator op, const wn_value *right)
{
    if (left->type == WN_INT && right->type == WN_INT)
        return calculate_integers(left->integer, op, right->integer);
    return (wn_value){.type = WN_DOUBLE,
                      .real = calculate_reals(wn_value_promoted(left), op, wn_value_promoted(right))};
}

wn_value wn_value_negate(const wn_value *number)
{
    if (number->type == WN_INT)
        return wrapped(0 - (uint64_t)number->integer);
    return (wn_value){.type = WN_DOUBLE, .real = -number->real};
}

/* value.h: what the operators make of values: promotion, unlike types and untyped text. */
#ifndef WN_SELECTOR_VALUE_H
#define WN_SELECTOR_VALUE_H

#include "selector/program.h"

static inline bool wn_value_is_number(const wn_value *value)
{
    return value->type == WN_INT || value->type == WN_DOUBLE;
}

static inline bool wn_value_is_text(const wn_value *value)
{
    return value->type == WN_STRING || value->type == WN_UNTYPED;
}

static inline double wn_value_promoted(const wn_value *number)
{
    return number->type == WN_INT ? (double)number->integer : number->real;
}

/* `order` is below, at or above zero. No branch depends on it, as none could be predicted. */
static inline bool wn_order_satisfies(int order, wn_operator op)
{
    enum { BELOW = 1, AT = 2, ABOVE = 4 };
    static const uint8_t accepted[] = {
        [WN_OP_EQUAL] = AT,           [WN_OP_NOT_EQUAL] = BELOW | ABOVE, [WN_OP_LESS] = BELOW,
        [WN_OP_AT_MOST] = BELOW | AT, [WN_OP_GREATER] = ABOVE,           [WN_OP_AT_LEAST] = AT | ABOVE};
    return accepted[op] >> ((order > 0) + (order >= 0)) & 1;
}

/* Each gives the value as it counts beside one of that type, or a zeroed value if the two are unlike. */
wn_value wn_value_as_number(const wn_value *value);
wn_value wn_value_as_bool(const wn_value *value);

/* By bytes, which for UTF-8 is by code point. */
int wn_text_order(wn_bytes a, wn_bytes b);

/* Sets `*are_unlike` if their types rule the comparison out, and otherwise leaves it alone. */
wn_truth wn_value_compare(const wn_value *left, wn_operator op, const wn_value *right, bool *are_unlike);

/* Both take numbers. An integer divided by zero gives a zeroed value. */
wn_value wn_value_calculate(const wn_value *left, wn_operator op, const wn_value *right);
wn_value wn_value_negate(const wn_value *number);

#endif

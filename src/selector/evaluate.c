/* evaluate.c: walks a compiled selector. */
#include <math.h>

#include "base/memory.h"
#include "base/short_text.h"
#include "selector/like.h"
#include "selector/shared.h"
#include "selector/value.h"

/* The usual predicate, a name beside literals of its own type, is evaluated with no call but the look-up. */
#define INLINE __attribute__((always_inline)) static inline

/* Up to this many strings are quicker to try in turn, as most differ in length. */
enum { FEW_STRINGS = 8 };

typedef struct {
    wn_lookup lookup;
    void *context;
    bool has_met_unlike;
} properties;

static wn_truth truth_of(const wn_node *node, properties *from);
static wn_value computed_value(const wn_node *node, properties *from);

static wn_truth known(bool holds)
{
    return holds ? WN_TRUE : WN_FALSE;
}

static wn_truth unlike(wn_truth result, properties *from)
{
    from->has_met_unlike = true;
    return result;
}

static inline wn_value value_of(const wn_node *node, properties *from)
{
    if (node->kind == WN_NODE_NAME)
        return from->lookup(from->context, wn_node_text(node));
    return wn_node_is_literal(node) ? wn_node_value(node) : computed_value(node, from);
}

static inline wn_value number_of(const wn_node *node, properties *from)
{
    wn_value value = value_of(node, from);
    if (!wn_value_is_number(&value) && value.type != WN_ABSENT) {
        value = wn_value_as_number(&value);
        from->has_met_unlike |= value.type == WN_ABSENT;
    }
    return value;
}

static wn_value computed_value(const wn_node *node, properties *from)
{
    if (node->kind != WN_NODE_SIGN && node->kind != WN_NODE_ARITHMETIC) {
        wn_truth truth = truth_of(node, from);
        return truth == WN_UNKNOWN ? (wn_value){0} : (wn_value){.type = WN_BOOL, .integer = truth == WN_TRUE};
    }
    wn_value total = number_of(node + 1, from);
    if (node->op == WN_OP_SUBTRACT && total.type != WN_ABSENT)
        return wn_value_negate(&total);
    const wn_node *end = wn_node_next(node);
    for (node = wn_node_next(node + 1); node < end && total.type != WN_ABSENT; node = wn_node_next(node)) {
        wn_value operand = number_of(node, from);
        total = operand.type == WN_ABSENT ? operand : wn_value_calculate(&total, node->joiner, &operand);
    }
    return total;
}

/* Promotion keeps the order of integers, so a real can be sought among them. */
static int order_against(const wn_node *literal, const wn_value *sought)
{
    if (literal->kind == WN_NODE_STRING)
        return wn_text_order(wn_node_text(literal), sought->text);
    if (literal->kind != WN_NODE_DOUBLE && sought->type != WN_DOUBLE)
        return (literal->integer > sought->integer) - (literal->integer < sought->integer);
    double listed = literal->kind == WN_NODE_DOUBLE ? literal->real : (double)literal->integer;
    double real = wn_value_promoted(sought);
    return (listed > real) - (listed < real);
}

/* Whether a literal of that kind equals `sought`. */
static bool is_listed(const wn_node *list, wn_node_kind kind, const wn_value *sought)
{
    if (!(list->listed & 1U << kind))
        return false;
    const wn_node *low = wn_node_next(list + 1);
    for (const wn_node *high = wn_node_next(list); low < high;) {
        const wn_node *middle = low + (high - low) / 2;
        int order = middle->kind == kind ? order_against(middle, sought) : middle->kind - (int)kind;
        if (order == 0)
            return true;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

INLINE bool is_among_strings(const wn_node *literal, const wn_node *end, wn_bytes text)
{
    for (; literal < end; literal++)
        if (literal->len == text.len && wn_names_equal(wn_node_text(literal), text))
            return true;
    return false;
}

static wn_truth membership(const wn_node *list, const wn_value *subject, properties *from)
{
    bool comparable = false;
    if (list->listed & 1U << WN_STRING && wn_value_is_text(subject)) {
        if (is_listed(list, WN_NODE_STRING, subject))
            return WN_TRUE;
        comparable = true;
    }
    if (list->listed & (1U << WN_INT | 1U << WN_DOUBLE)) {
        wn_value number = wn_value_as_number(subject);
        if (number.type != WN_ABSENT && !isnan(wn_value_promoted(&number)) &&
            (is_listed(list, WN_NODE_INT, &number) || is_listed(list, WN_NODE_DOUBLE, &number)))
            return WN_TRUE;
        comparable |= number.type != WN_ABSENT;
    }
    if (list->listed & 1U << WN_BOOL) {
        wn_value flag = wn_value_as_bool(subject);
        if (flag.type != WN_ABSENT)
            return known(is_listed(list, WN_NODE_BOOL, &flag));
    }
    return comparable ? WN_FALSE : unlike(list->kind == WN_NODE_ONE_OF ? WN_FALSE : WN_UNKNOWN, from);
}

static wn_truth compare_with(const wn_value *subject, wn_operator op, const wn_node *node, properties *from)
{
    wn_value other = value_of(node, from);
    return wn_value_compare(subject, op, &other, &from->has_met_unlike);
}

static wn_truth between(const wn_value *subject, const wn_node *low, bool negated, properties *from)
{
    wn_truth decisive = known(negated);
    wn_truth first = compare_with(subject, negated ? WN_OP_LESS : WN_OP_AT_LEAST, low, from);
    if (first == decisive)
        return first;
    wn_truth second = compare_with(subject, negated ? WN_OP_GREATER : WN_OP_AT_MOST, wn_node_next(low), from);
    return negated ? WN_MAX(first, second) : WN_MIN(first, second);
}

__attribute__((noinline)) static wn_truth any_predicate(const wn_node *node, const wn_value *subject,
                                                        properties *from)
{
    if (node->kind == WN_NODE_IS_NULL)
        return known(subject->type == WN_ABSENT);
    if (subject->type == WN_ABSENT)
        return WN_UNKNOWN;
    const wn_node *second = wn_node_next(node + 1);
    switch (node->kind) {
    case WN_NODE_COMPARE:
        return compare_with(subject, node->op, second, from);
    case WN_NODE_IN:
    case WN_NODE_ONE_OF:
        return membership(node, subject, from);
    case WN_NODE_LIKE:
        return wn_value_is_text(subject) ? known(wn_like_matches(wn_node_text(second), subject->text))
                                         : unlike(WN_FALSE, from);
    default:
        return between(subject, second, node->kind == WN_NODE_NOT_BETWEEN, from);
    }
}

INLINE wn_truth predicate_on_name(const wn_node *node, properties *from)
{
    wn_value subject = from->lookup(from->context, wn_node_text(node + 1));
    const wn_node *second = node + 2;
    int64_t integer = subject.integer;
    if (node->kind == WN_NODE_COMPARE && subject.type == WN_INT && second->kind == WN_NODE_INT)
        return known(wn_order_satisfies((integer > second->integer) - (integer < second->integer), node->op));
    if (node->kind == WN_NODE_BETWEEN && subject.type == WN_INT && second[0].kind == WN_NODE_INT &&
        second[1].kind == WN_NODE_INT)
        return known((integer >= second[0].integer) & (integer <= second[1].integer));
    if (node->listed == 1U << WN_STRING && wn_value_is_text(&subject) && node->below <= 1 + FEW_STRINGS)
        return known((node->lengths >> subject.text.len % 32 & 1) &&
                     is_among_strings(second, node + 1 + node->below, subject.text));
    return any_predicate(node, &subject, from);
}

INLINE wn_truth condition(const wn_node *node, properties *from)
{
    bool is_on_name =
        node->kind >= WN_NODE_COMPARE && node->kind < WN_NODE_NOT && node[1].kind == WN_NODE_NAME;
    return is_on_name ? predicate_on_name(node, from) : truth_of(node, from);
}

/* AND and OR. One `decisive` operand settles it. */
static wn_truth junction(const wn_node *node, wn_truth decisive, properties *from)
{
    wn_truth result = known(decisive == WN_FALSE);
    const wn_node *end = wn_node_next(node);
    for (node++; node < end; node = wn_node_next(node)) {
        wn_truth truth = condition(node, from);
        if (truth == decisive)
            return truth;
        if (truth == WN_UNKNOWN)
            result = truth;
    }
    return result;
}

static wn_truth truth_of(const wn_node *node, properties *from)
{
    switch (node->kind) {
    case WN_NODE_BOOL:
        return known(node->integer != 0);
    case WN_NODE_NOT:
        return (wn_truth)(WN_TRUE - truth_of(node + 1, from));
    case WN_NODE_AND:
        return junction(node, WN_FALSE, from);
    case WN_NODE_OR:
        return junction(node, WN_TRUE, from);
    default: {
        wn_value subject = value_of(node + 1, from);
        return any_predicate(node, &subject, from);
    }
    }
}

wn_truth wn_selector_evaluate(const wn_selector *selector, wn_lookup lookup, void *context)
{
    return condition(selector->nodes, &(properties){lookup, context, false});
}

wn_truth wn_selector_evaluate_noting(const wn_selector *selector, wn_lookup lookup, void *context,
                                     bool *is_type_miss)
{
    properties from = {lookup, context, false};
    wn_truth truth = condition(selector->nodes, &from);
    *is_type_miss = from.has_met_unlike && truth != WN_TRUE;
    return truth;
}

wn_truth wn_node_evaluate(const wn_node *node, wn_lookup lookup, void *context, bool *has_met_unlike)
{
    properties from = {lookup, context, false};
    wn_truth truth = truth_of(node, &from);
    *has_met_unlike |= from.has_met_unlike;
    return truth;
}

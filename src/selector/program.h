/* program.h: a compiled selector: one allocation that holds its nodes, their texts and its source.
 * Nodes lie in preorder, so a node's operands follow it. The depth limit bounds their nesting, which makes
 * recursion over them safe. Every `name = literal`, and a name alone, has become a WN_NODE_ONE_OF. */
#ifndef WN_SELECTOR_PROGRAM_H
#define WN_SELECTOR_PROGRAM_H

#include <stdbool.h>

#include <winnow/selector.h>

typedef enum {
    /* Literals, in the order in which a list sorts them. */
    WN_NODE_BOOL = WN_BOOL,
    WN_NODE_INT = WN_INT,
    WN_NODE_DOUBLE = WN_DOUBLE,
    WN_NODE_STRING = WN_STRING,
    WN_NODE_NAME,

    WN_NODE_SIGN,       /* One operand; `op` is WN_OP_ADD or WN_OP_SUBTRACT. */
    WN_NODE_ARITHMETIC, /* Two or more, combined from the left, each by its own `joiner`. */

    WN_NODE_COMPARE,     /* Two, related by `op`. */
    WN_NODE_BETWEEN,     /* The subject and two bounds. */
    WN_NODE_NOT_BETWEEN, /* The same. Not its negation: with unlike types both are false. */
    WN_NODE_IN,          /* The subject, then sorted literals. Unknown if none is of the subject's type. */
    WN_NODE_ONE_OF,      /* The same, but false then, as equalities joined by OR are. */
    WN_NODE_LIKE,        /* The subject and a string that holds the compiled pattern. */
    WN_NODE_IS_NULL,
    WN_NODE_NOT,
    WN_NODE_AND,
    WN_NODE_OR
} wn_node_kind;

typedef enum {
    WN_OP_NONE,
    WN_OP_EQUAL,
    WN_OP_NOT_EQUAL,
    WN_OP_LESS,
    WN_OP_AT_MOST,
    WN_OP_GREATER,
    WN_OP_AT_LEAST,
    WN_OP_ADD,
    WN_OP_SUBTRACT,
    WN_OP_MULTIPLY,
    WN_OP_DIVIDE,
    WN_OP_REMAINDER
} wn_operator;

typedef struct {
    uint8_t kind;       /* A wn_node_kind. */
    uint8_t op, joiner; /* Each a wn_operator. */
    uint8_t listed;     /* Of a list: the bit 1 << type for each type of literal in it. */
    union {
        uint32_t len;     /* Of `text`. */
        uint32_t lengths; /* Of a list: the bit 1 << len % 32 for each string in it. */
    };
    union {
        int64_t integer;
        double real;
        const uint8_t *text; /* Of a string or a name. */
        size_t below;        /* Of a node with operands: how many nodes they make up. */
    };
} wn_node;

struct wn_selector {
    size_t references;
    size_t memory;
    const uint8_t *text;
    uint32_t text_len;
    uint32_t cost;
    wn_node nodes[];
};

static inline bool wn_node_is_literal(const wn_node *node)
{
    return node->kind < WN_NODE_NAME;
}

/* The node after this one and all its operands. */
static inline const wn_node *wn_node_next(const wn_node *node)
{
    return node + 1 + (node->kind > WN_NODE_NAME ? node->below : 0);
}

static inline wn_bytes wn_node_text(const wn_node *node)
{
    return (wn_bytes){node->text, node->len};
}

static inline wn_value wn_node_value(const wn_node *literal)
{
    if (literal->kind == WN_NODE_STRING)
        return (wn_value){.type = WN_STRING, .text = wn_node_text(literal)};
    if (literal->kind == WN_NODE_DOUBLE)
        return (wn_value){.type = WN_DOUBLE, .real = literal->real};
    return (wn_value){.type = literal->kind, .integer = literal->integer};
}

/* Evaluates one condition of a selector. Sets `*has_met_unlike` if an operator met a value of a type that it
 * cannot use, and otherwise leaves it alone. */
wn_truth wn_node_evaluate(const wn_node *node, wn_lookup lookup, void *context, bool *has_met_unlike);

#endif

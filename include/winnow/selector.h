/* selector.h: JMS message selectors, compiled once and evaluated against any source of properties.
 * Link with -lwinnow. A compiled selector never changes, so threads may share it. */
#ifndef WINNOW_SELECTOR_H
#define WINNOW_SELECTOR_H

#include <winnow/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WN_PUBLIC __attribute__((visibility("default")))

typedef struct wn_selector wn_selector;

/* Only WN_TRUE selects. */
typedef enum { WN_FALSE = 0, WN_UNKNOWN = 1, WN_TRUE = 2 } wn_truth;

/* Zero stands for the default. */
typedef struct {
    size_t max_size;  /* bytes of text; 1 MiB */
    size_t max_depth; /* nesting, where a flat AND or OR chain counts as 1; 256 */
} wn_selector_limits;

typedef struct {
    size_t column;    /* in characters, from 1 */
    char reason[256]; /* what is wrong there */
    char hint[256];   /* what to write instead; may be empty */
} wn_selector_error;

/* Gives the value of a property or header, or a zeroed value if there is none.
 * Its text must stay valid until the evaluation ends. */
typedef wn_value (*wn_lookup)(void *context, wn_bytes name);

/* Compiles UTF-8 text. On failure returns NULL and fills `error`. `limits` and `error` may be NULL. */
WN_PUBLIC wn_selector *wn_selector_compile(const char *text, size_t len, const wn_selector_limits *limits,
                                           wn_selector_error *error);

/* Accepts NULL. */
WN_PUBLIC void wn_selector_free(wn_selector *selector);

/* Allocates nothing, and uses a bounded amount of stack. */
WN_PUBLIC wn_truth wn_selector_evaluate(const wn_selector *selector, wn_lookup lookup, void *context);

/* The text that it was compiled from, followed by a NUL. */
WN_PUBLIC wn_bytes wn_selector_text(const wn_selector *selector);

enum { WN_CLAUSE_TEST, WN_CLAUSE_AND, WN_CLAUSE_OR, WN_CLAUSE_NOT };

typedef struct {
    wn_bytes name;
    wn_value value; /* Its text is the look-up's own. */
} wn_seen;

/* A part of a selector as it was written, and what it comes to for one message. */
typedef struct wn_clause {
    uint32_t kind;
    wn_truth truth;
    size_t from, to;   /* Its bytes in wn_selector_text(), without brackets around it. */
    int is_decisive;   /* It is among the reasons for the value of the whole. */
    int is_wrong_type; /* A test that is not true, and met a value of a type that it cannot use. */
    const struct wn_clause *operands;
    size_t operand_count;
    const wn_seen *seen; /* Of a test: the first 16 different names in it. */
    size_t seen_count;
} wn_clause;

/* Evaluates every clause, even those that cannot change the result. It costs about as much as compiling. */
WN_PUBLIC wn_clause *wn_selector_explain(const wn_selector *selector, wn_lookup lookup, void *context);

/* Takes what wn_selector_explain() returned, or NULL. */
WN_PUBLIC void wn_clause_free(wn_clause *whole);

#ifdef __cplusplus
}
#endif

#endif

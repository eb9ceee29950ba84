/* tree.h: a selector between parsing and compiling. The parser builds it and has its types checked as it
 * goes. Its texts borrow from the source and from the tree. */
#ifndef WN_SELECTOR_TREE_H
#define WN_SELECTOR_TREE_H

#include "selector/program.h"
#include "selector/source.h"

typedef struct wn_term {
    wn_node node;                        /* All but `below` and `listed`. */
    struct wn_term *first, *last, *next; /* Its operands, and the one after it. */
    struct wn_term *made_before;
    size_t start;    /* The byte of the source where it begins. */
    size_t from, to; /* Of a condition: all its bytes, with the brackets of its operands. */
    size_t depth;    /* What the depth limit counts. */
    bool is_prefix;  /* A NOT before a condition, unlike that of NOT IN. */
} wn_term;

typedef struct {
    wn_term *root;
    wn_term *made_last;
    uint8_t *scratch;
} wn_tree;

/* The source is valid UTF-8. If it fails, the tree is only fit to be freed. */
wn_tree wn_tree_parse(wn_source *source, size_t max_depth);
void wn_tree_free(wn_tree *tree);

/* Each refuses what would be wrong whatever the message holds. The first looks at one term and the types of
 * its operands, and so is called on each term once that is complete. */
void wn_term_check(wn_source *source, const wn_term *term);
void wn_term_check_is_condition(wn_source *source, const wn_term *term);

wn_selector *wn_tree_compile(const wn_tree *tree, wn_bytes text);

#endif

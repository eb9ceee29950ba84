/* explain.c: a selector as a tree of clauses. A compiled one has been rearranged, so its text is parsed
 * again. Each test is then compiled by itself, and so means just what it means in the whole. */
#include "base/buffer.h"
#include "base/memory.h"
#include "selector/shared.h"
#include "selector/tree.h"

enum { SEEN_MAX = 16 };

typedef struct {
    wn_bytes names[SEEN_MAX];
    size_t count;
} name_list;

typedef struct {
    size_t clauses, seen, name_bytes;
} extent;

/* The parts of the one allocation that are still free. */
typedef struct {
    wn_lookup lookup;
    void *context;
    wn_clause *clauses;
    wn_seen *seen;
    uint8_t *names;
} builder;

static uint32_t kind_of(const wn_term *term)
{
    if (term->node.kind == WN_NODE_AND)
        return WN_CLAUSE_AND;
    if (term->node.kind == WN_NODE_OR)
        return WN_CLAUSE_OR;
    return term->is_prefix ? WN_CLAUSE_NOT : WN_CLAUSE_TEST;
}

static void list_names(const wn_term *term, name_list *list)
{
    for (const wn_term *operand = term->first; operand; operand = operand->next)
        list_names(operand, list);
    if (term->node.kind != WN_NODE_NAME || list->count == SEEN_MAX)
        return;
    for (size_t i = 0; i < list->count; i++)
        if (wn_bytes_equal(list->names[i], wn_node_text(&term->node)))
            return;
    list->names[list->count++] = wn_node_text(&term->node);
}

/* This and the next are out of line, to keep their lists off the frames that recurse. */
__attribute__((noinline)) static void measure_test(const wn_term *test, extent *size)
{
    name_list list = {.count = 0};
    list_names(test, &list);
    size->seen += list.count;
    for (size_t i = 0; i < list.count; i++)
        size->name_bytes += list.names[i].len;
}

__attribute__((noinline)) static void explain_test(builder *b, wn_term *test, wn_clause *clause)
{
    wn_selector *alone = wn_tree_compile(&(wn_tree){.root = test}, WN_LITERAL(""));
    bool is_type_miss = false;
    clause->truth = wn_selector_evaluate_noting(alone, b->lookup, b->context, &is_type_miss);
    clause->is_wrong_type = is_type_miss;
    wn_selector_free(alone);

    name_list list = {.count = 0};
    list_names(test, &list);
    clause->seen = b->seen;
    clause->seen_count = list.count;
    for (size_t i = 0; i < list.count; i++) {
        *b->seen++ = (wn_seen){{b->names, list.names[i].len}, b->lookup(b->context, list.names[i])};
        b->names = wn_put_bytes(b->names, list.names[i]);
    }
}

static void measure(const wn_term *term, extent *size)
{
    size->clauses++;
    if (kind_of(term) == WN_CLAUSE_TEST) {
        measure_test(term, size);
        return;
    }
    for (const wn_term *operand = term->first; operand; operand = operand->next)
        measure(operand, size);
}

static void explain(builder *b, wn_term *term, wn_clause *clause)
{
    *clause = (wn_clause){.kind = kind_of(term), .from = term->from, .to = term->to};
    if (clause->kind == WN_CLAUSE_TEST) {
        explain_test(b, term, clause);
        return;
    }
    wn_clause *next = b->clauses;
    clause->operands = next;
    for (const wn_term *operand = term->first; operand; operand = operand->next)
        clause->operand_count++;
    b->clauses += clause->operand_count;

    wn_truth least = WN_TRUE;
    wn_truth greatest = WN_FALSE;
    for (wn_term *operand = term->first; operand; operand = operand->next, next++) {
        explain(b, operand, next);
        least = WN_MIN(least, next->truth);
        greatest = WN_MAX(greatest, next->truth);
    }
    if (clause->kind == WN_CLAUSE_NOT)
        clause->truth = (wn_truth)(WN_TRUE - least);
    else
        clause->truth = clause->kind == WN_CLAUSE_AND ? least : greatest;
}

/* Each clause lies before its operands. */
static void mark_decisive(wn_clause *clauses, size_t count)
{
    clauses[0].is_decisive = 1;
    for (const wn_clause *clause = clauses; clause < clauses + count; clause++) {
        for (size_t i = 0; clause->is_decisive && i < clause->operand_count; i++) {
            wn_clause *operand = &clauses[(size_t)(clause->operands - clauses) + i];
            operand->is_decisive = clause->kind == WN_CLAUSE_NOT || operand->truth == clause->truth;
        }
    }
}

wn_clause *wn_selector_explain(const wn_selector *selector, wn_lookup lookup, void *context)
{
    wn_selector_error unused;
    wn_source source = {.text = wn_selector_text(selector), .error = &unused};
    wn_tree tree = wn_tree_parse(&source, SIZE_MAX); /* It was within a limit when it was compiled. */
    extent size = {0};
    measure(tree.root, &size);

    wn_clause *whole =
        wn_calloc(1, size.clauses * sizeof(wn_clause) + size.seen * sizeof(wn_seen) + size.name_bytes);
    wn_seen *seen = (wn_seen *)(void *)(whole + size.clauses);
    explain(&(builder){lookup, context, whole + 1, seen, (uint8_t *)(seen + size.seen)}, tree.root, whole);
    mark_decisive(whole, size.clauses);
    wn_tree_free(&tree);
    return whole;
}

void wn_clause_free(wn_clause *whole)
{
    free(whole);
}

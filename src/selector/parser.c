/* parser.c: recursive descent. Chains of AND, OR and arithmetic are loops that build one flat term, so only
 * what the depth limit counts ever recurses. After a failure each function still returns some term. */
#include "base/memory.h"
#include "selector/characters.h"
#include "selector/lexer.h"
#include "selector/like.h"
#include "selector/tree.h"

typedef struct {
    wn_source *source;
    wn_tree tree;
    wn_token token, previous;
    size_t depth, max_depth;
} parser;

static wn_term *parse_or(parser *p);

static void advance(parser *p)
{
    p->previous = p->token;
    p->token = wn_token_read(p->source, p->token.end, p->tree.scratch);
}

static bool accept(parser *p, wn_token_kind kind)
{
    if (p->token.kind != kind || p->source->failed)
        return false;
    advance(p);
    return true;
}

/* A likelier explanation of the unexpected token than `usual`, if there is one. */
static const char *guess_hint(const parser *p, const char *usual)
{
    const wn_token *token = &p->token;
    const wn_token *previous = &p->previous;
    if (token->kind == WN_TOKEN_NULL)
        return "test for a missing property with IS NULL or IS NOT NULL";
    if (previous->kind == WN_TOKEN_STRING && token->kind == WN_TOKEN_NAME && previous->end == token->start)
        return "write a quote inside a string twice: 'it''s'";
    if (previous->kind != WN_TOKEN_NAME)
        return usual;
    if (wn_bytes_is_any_case(previous->text, "WHERE") || wn_bytes_is_any_case(previous->text, "SELECT"))
        return "a selector is the condition alone, without SELECT or WHERE";
    if (token->kind == WN_TOKEN_OPEN)
        return "there are no functions; a list follows IN";
    if (token->kind == WN_TOKEN_NAME)
        return "an operator is missing, or quotes are: 'a string', \"a name\"";
    return usual;
}

/* Out of line, to keep its buffer off the frames that recurse. */
__attribute__((noinline)) static void refuse_token(parser *p, const char *expected, const char *hint)
{
    wn_source *source = p->source;
    wn_bytes found = wn_token_spelling(source, &p->token);
    if (p->token.kind == WN_TOKEN_END)
        found = WN_LITERAL("the end of the selector");
    if (wn_source_refuse(source, p->token.start, guess_hint(p, hint), "expected %s, but found %s", expected,
                         wn_excerpt_of(found).text))
        wn_source_suspect_hyphen(source, p->token.start);
}

static bool expect(parser *p, wn_token_kind kind, const char *expected, const char *hint)
{
    if (accept(p, kind))
        return true;
    refuse_token(p, expected, hint);
    return false;
}

static void refuse_operand(parser *p)
{
    if (p->source->failed)
        return;
    /* NOT passes for an operator, so as a name it shows only at the next token. */
    bool after_not = p->previous.kind == WN_TOKEN_NOT && p->token.kind == WN_TOKEN_COMPARISON;
    wn_token word = after_not ? p->previous : p->token;
    refuse_token(p, "a name or a value", "something is missing here, or an operator is left over");
    if (word.kind < WN_TOKEN_NULL)
        return;
    wn_selector_error ignored;
    wn_source ahead = {.text = p->source->text, .error = &ignored};
    wn_token_kind next = wn_token_read(&ahead, word.end, p->tree.scratch).kind;
    bool used_as_name = next == WN_TOKEN_COMPARISON || next == WN_TOKEN_IS || next == WN_TOKEN_IN ||
                        next == WN_TOKEN_LIKE || next == WN_TOKEN_BETWEEN;
    if (used_as_name) {
        wn_source_suggest_quotes(p->source, wn_token_spelling(p->source, &word));
        wn_source_suspect_hyphen(p->source, word.start);
    }
}

static bool within_limit(parser *p, size_t depth, size_t at)
{
    if (depth > p->max_depth)
        wn_source_refuse(p->source, at, "a chain of AND or OR needs no brackets, however long it is",
                         "the selector is nested deeper than limits.selector_depth (%zu)", p->max_depth);
    return !p->source->failed;
}

static wn_term *new_term(parser *p, wn_node node, size_t start)
{
    wn_term *term = wn_malloc(sizeof *term);
    *term = (wn_term){
        .node = node, .made_before = p->tree.made_last, .start = start, .from = start, .to = p->previous.end};
    p->tree.made_last = term;
    return term;
}

static void add_operand(wn_term *term, wn_term *operand)
{
    *(term->last ? &term->last->next : &term->first) = operand;
    term->last = operand;
    term->depth = WN_MAX(term->depth, operand->depth);
}

static wn_term *wrap(parser *p, wn_node_kind kind, wn_term *operand)
{
    wn_term *term = new_term(p, (wn_node){.kind = (uint8_t)kind}, operand->start);
    add_operand(term, operand);
    return term;
}

static wn_term *checked(parser *p, wn_term *term)
{
    wn_term_check(p->source, term);
    return term;
}

/* It reaches from the byte `from` to the end of the last token. */
static wn_term *spanning(const parser *p, size_t from, wn_term *term)
{
    term->from = from;
    term->to = p->previous.end;
    return term;
}

/* Parses what follows a bracket, a sign or NOT, one level down. */
static wn_term *parse_nested(parser *p, wn_term *(*parse)(parser *))
{
    size_t start = p->previous.start;
    if (!within_limit(p, p->depth + 1, start))
        return new_term(p, (wn_node){.kind = WN_NODE_BOOL}, start);
    p->depth++;
    wn_term *term = parse(p);
    p->depth--;
    term->depth++;
    return term;
}

static wn_node text_node(wn_node_kind kind, wn_bytes text)
{
    return (wn_node){.kind = (uint8_t)kind, .text = text.data, .len = (uint32_t)text.len};
}

static bool is_number(const wn_token *token)
{
    return token->kind == WN_TOKEN_INTEGER || token->kind == WN_TOKEN_REAL;
}

/* The sign belongs to the literal, since the least integer has no positive twin. */
static wn_term *parse_number(parser *p, bool negative, size_t start)
{
    uint64_t magnitude = p->token.magnitude;
    wn_node node = {.kind = WN_NODE_INT, .integer = (int64_t)(negative ? 0 - magnitude : magnitude)};
    if (p->token.kind == WN_TOKEN_REAL)
        node = (wn_node){.kind = WN_NODE_DOUBLE, .real = negative ? -p->token.real : p->token.real};
    else if (magnitude > (uint64_t)INT64_MAX + negative)
        wn_source_refuse(p->source, start, "write a real, such as 1e19, or put a string in single quotes",
                         "this integer does not fit in 64 bits");
    advance(p);
    return new_term(p, node, start);
}

/* Returns NULL, and reads nothing, if there is no unsigned literal. */
static wn_term *parse_literal(parser *p)
{
    size_t start = p->token.start;
    if (is_number(&p->token))
        return parse_number(p, false, start);
    if (accept(p, WN_TOKEN_STRING))
        return new_term(p, text_node(WN_NODE_STRING, p->previous.text), start);
    if (accept(p, WN_TOKEN_TRUE) || accept(p, WN_TOKEN_FALSE))
        return new_term(p, (wn_node){.kind = WN_NODE_BOOL, .integer = p->previous.kind == WN_TOKEN_TRUE},
                        start);
    return NULL;
}

static wn_term *parse_primary(parser *p)
{
    size_t start = p->token.start;
    if (accept(p, WN_TOKEN_NAME))
        return checked(p, new_term(p, text_node(WN_NODE_NAME, p->previous.text), start));
    if (accept(p, WN_TOKEN_OPEN)) {
        wn_term *inner = parse_nested(p, parse_or);
        expect(p, WN_TOKEN_CLOSE, "an operator or )",
               "close every bracket, and join conditions with AND or OR");
        return inner;
    }
    wn_term *literal = parse_literal(p);
    if (literal)
        return literal;
    refuse_operand(p);
    return new_term(p, (wn_node){.kind = WN_NODE_BOOL}, start);
}

static wn_term *parse_signed(parser *p)
{
    size_t start = p->token.start;
    wn_operator sign = p->token.op;
    if (!accept(p, WN_TOKEN_SUM))
        return parse_primary(p);
    if (is_number(&p->token))
        return parse_number(p, sign == WN_OP_SUBTRACT, start);
    wn_term *term = wrap(p, WN_NODE_SIGN, parse_nested(p, parse_signed));
    term->node.op = (uint8_t)sign;
    term->start = start;
    return checked(p, term);
}

static wn_term *parse_chain(parser *p, wn_token_kind joiner, wn_node_kind kind, wn_term *(*parse)(parser *))
{
    size_t from = p->token.start;
    wn_term *first = parse(p);
    if (p->token.kind != joiner)
        return first;
    wn_term *chain = wrap(p, kind, first);
    while (accept(p, joiner)) {
        wn_operator op = p->previous.op;
        wn_term *operand = parse(p);
        operand->node.joiner = (uint8_t)op;
        add_operand(chain, operand);
    }
    return checked(p, spanning(p, from, chain));
}

static wn_term *parse_product(parser *p)
{
    return parse_chain(p, WN_TOKEN_PRODUCT, WN_NODE_ARITHMETIC, parse_signed);
}

static wn_term *parse_sum(parser *p)
{
    return parse_chain(p, WN_TOKEN_SUM, WN_NODE_ARITHMETIC, parse_product);
}

static wn_term *parse_between(parser *p, wn_term *subject, bool negated)
{
    wn_term *term = wrap(p, negated ? WN_NODE_NOT_BETWEEN : WN_NODE_BETWEEN, subject);
    add_operand(term, parse_sum(p));
    expect(p, WN_TOKEN_AND, "AND", "write x BETWEEN low AND high");
    add_operand(term, parse_sum(p));
    return checked(p, term);
}

static wn_term *parse_list(parser *p, wn_term *subject)
{
    const char *hint = "a list holds literals, with strings in single quotes: x IN ('a', 'b') or x IN (1, 2)";
    wn_term *term = wrap(p, WN_NODE_IN, subject);
    expect(p, WN_TOKEN_OPEN, "(", hint);
    do {
        size_t start = p->token.start;
        wn_term *item = NULL;
        if (!accept(p, WN_TOKEN_SUM))
            item = parse_literal(p);
        else if (is_number(&p->token))
            item = parse_number(p, p->previous.op == WN_OP_SUBTRACT, start);
        if (item)
            add_operand(term, item);
        else
            refuse_token(p, "a string or a number", hint);
    } while (accept(p, WN_TOKEN_COMMA));
    expect(p, WN_TOKEN_CLOSE, "a comma or )", hint);
    return checked(p, term);
}

static wn_term *parse_like(parser *p, wn_term *subject)
{
    const char *escape_hint = "give one character in single quotes, as in ESCAPE '!'";
    if (!expect(p, WN_TOKEN_STRING, "a pattern", "put the pattern in single quotes, as in LIKE 'a%'"))
        return subject;
    wn_bytes pattern = p->previous.text;
    size_t start = p->previous.start;
    wn_bytes escape = {0};
    if (accept(p, WN_TOKEN_ESCAPE) && expect(p, WN_TOKEN_STRING, "a string", escape_hint)) {
        escape = p->previous.text;
        if (wn_after_character(escape, 0) != escape.len)
            wn_source_refuse(p->source, p->previous.start, escape_hint, "ESCAPE takes exactly one character");
    }
    pattern.len = wn_like_compile(pattern, escape, p->tree.scratch + start);
    if (!wn_like_is_searchable(pattern))
        wn_source_refuse(p->source, start, "shorten that part, or escape each _ that stands for itself",
                         "a part between two %% that holds a _ may have at most %d bytes",
                         WN_LIKE_GAPPED_MAX);
    wn_term *term = wrap(p, WN_NODE_LIKE, subject);
    add_operand(term, new_term(p, text_node(WN_NODE_STRING, pattern), start));
    return checked(p, term);
}

/* Parses an operator of comparison and what follows it. Returns NULL if there is none. */
static wn_term *parse_test(parser *p, wn_term *subject)
{
    if (accept(p, WN_TOKEN_COMPARISON)) {
        wn_term *comparison = wrap(p, WN_NODE_COMPARE, subject);
        comparison->node.op = (uint8_t)p->previous.op;
        add_operand(comparison, parse_sum(p));
        return checked(p, comparison);
    }
    wn_term *test = NULL;
    bool negated = accept(p, WN_TOKEN_NOT);
    if (accept(p, WN_TOKEN_BETWEEN))
        return parse_between(p, subject, negated);
    if (accept(p, WN_TOKEN_IN)) {
        test = parse_list(p, subject);
    } else if (accept(p, WN_TOKEN_LIKE)) {
        test = parse_like(p, subject);
    } else if (negated) {
        refuse_token(p, "BETWEEN, IN or LIKE",
                     "otherwise write x <> y, x IS NOT NULL, or NOT before a condition");
    } else if (accept(p, WN_TOKEN_IS)) {
        negated = accept(p, WN_TOKEN_NOT);
        expect(p, WN_TOKEN_NULL, "NULL", "IS tests only for NULL; compare values with = or <>");
        test = checked(p, wrap(p, WN_NODE_IS_NULL, subject));
    }
    return test && negated ? wrap(p, WN_NODE_NOT, test) : test;
}

static wn_term *parse_comparison(parser *p)
{
    size_t from = p->token.start;
    wn_term *term = parse_sum(p);
    for (bool is_first = true;; is_first = false) {
        size_t at = p->token.start;
        wn_term *test = parse_test(p, term);
        if (!test)
            return term;
        /* `a = b = c` nests as `(a = b) = c` does. */
        if (!is_first)
            within_limit(p, p->depth + ++test->depth, at);
        term = spanning(p, from, test);
    }
}

static wn_term *parse_not(parser *p)
{
    size_t start = p->token.start;
    if (!accept(p, WN_TOKEN_NOT))
        return parse_comparison(p);
    wn_term *term = wrap(p, WN_NODE_NOT, parse_nested(p, parse_not));
    term->start = start;
    term->is_prefix = true;
    return checked(p, spanning(p, start, term));
}

static wn_term *parse_and(parser *p)
{
    return parse_chain(p, WN_TOKEN_AND, WN_NODE_AND, parse_not);
}

static wn_term *parse_or(parser *p)
{
    return parse_chain(p, WN_TOKEN_OR, WN_NODE_OR, parse_and);
}

static const char *hint_for_leftover(const wn_token *token)
{
    switch (token->kind) {
    case WN_TOKEN_CLOSE:
        return "this bracket closes nothing";
    case WN_TOKEN_COMMA:
        return "join conditions with AND or OR, and write numbers without commas";
    case WN_TOKEN_ESCAPE:
        return "ESCAPE comes once, after the pattern of LIKE";
    default:
        return "join conditions with AND or OR";
    }
}

wn_tree wn_tree_parse(wn_source *source, size_t max_depth)
{
    parser p = {.source = source, .tree.scratch = wn_malloc(source->text.len), .max_depth = max_depth};
    advance(&p);
    if (p.token.kind == WN_TOKEN_END) {
        p.tree.root = new_term(&p, (wn_node){.kind = WN_NODE_BOOL, .integer = 1}, 0);
        return p.tree;
    }
    p.tree.root = parse_or(&p);
    expect(&p, WN_TOKEN_END, "an operator or the end", hint_for_leftover(&p.token));
    wn_term_check_is_condition(source, p.tree.root);
    return p.tree;
}

void wn_tree_free(wn_tree *tree)
{
    for (wn_term *term = tree->made_last, *before; term; term = before) {
        before = term->made_before;
        free(term);
    }
    free(tree->scratch);
}

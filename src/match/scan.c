/* AND, OR and NOT work on sets of rows. Every other answer comes from the plain evaluator: for a predicate on
 * one name, once for each run of the dictionary in which the answer cannot change; otherwise for each row. */
#include "match/scan.h"

#include <math.h>

#include "base/hash.h"
#include "base/memory.h"
#include "match/codes.h"
#include "match/order.h"
#include "selector/shared.h"
#include "selector/value.h"

/* The marks of a code. */
enum { IS_SOUGHT = 1, IS_UNLIKE = 2, NEEDS_EVALUATING = 4 };

typedef struct {
    const wn_query *query;
    const wn_block *block;
    wn_column_source source;
    void *context;
    uint32_t words, row;
    wn_column columns[WN_QUERY_NAMES];
    bool has_failed;
    wn_verdicts *verdicts;
    size_t work;
    uint8_t marks[WN_FIRST_CODE + WN_BLOCK_ROWS];
} scan;

static size_t count_rows(const scan *s, const wn_rows *rows)
{
    size_t count = 0;
    for (uint32_t word = 0; word < s->words; word++)
        count += (size_t)__builtin_popcountll(rows->words[word]);
    return count;
}

static bool has_any(const scan *s, const wn_rows *rows)
{
    uint64_t any = 0;
    for (uint32_t word = 0; word < s->words; word++)
        any |= rows->words[word];
    return any != 0;
}

/* Reads it when first asked. Its `summary` is NULL if it is absent throughout, or cannot be had. */
static wn_column *column_named(scan *s, wn_bytes name)
{
    size_t index = 0;
    while (!wn_bytes_equal(s->query->names[index], name))
        index++;
    wn_column *column = &s->columns[index];
    const wn_column_summary *summary =
        column->summary || s->has_failed ? NULL : wn_block_column(s->block, name);
    if (!summary)
        return column;
    const uint8_t *bytes = s->source(s->context, &summary->codes);
    s->has_failed = !bytes;
    if (bytes)
        *column = wn_column_view(s->block, summary, bytes);
    if (bytes && summary->has_unkept)
        wn_codes_add_within(column, s->words, WN_CODE_UNKEPT, WN_CODE_UNKEPT, &s->verdicts->unjudged);
    return column;
}

static wn_value value_of(scan *s, wn_column *column, uint32_t code)
{
    if (code >= WN_FIRST_CODE && !column->values) {
        const uint8_t *bytes = s->has_failed ? NULL : s->source(s->context, &column->summary->values);
        s->has_failed = !bytes;
        if (!bytes)
            return (wn_value){0};
        wn_column_view_values(column, bytes);
    }
    return wn_column_value(column, code);
}

static uint64_t key_of(scan *s, wn_column *column, uint32_t code)
{
    uint32_t page = code / WN_KEYS_IN_A_PAGE;
    if (column->keys[page])
        return column->keys[page][code % WN_KEYS_IN_A_PAGE];
    if (code % WN_KEYS_IN_A_PAGE == 0)
        return column->key_pages[page].first_key;
    column->keys[page] =
        s->has_failed ? NULL : (const void *)s->source(s->context, &column->key_pages[page].part);
    s->has_failed = !column->keys[page];
    return s->has_failed ? 0 : column->keys[page][code % WN_KEYS_IN_A_PAGE];
}

/* Beside numeric literals a number's key says all, unless it is too large for a double to hold exactly. */
static wn_value value_beside_numbers(scan *s, wn_column *column, uint32_t code)
{
    const uint16_t *ends = column->summary->class_ends;
    bool is_number = code >= ends[WN_CLASS_ODD] && code < ends[WN_CLASS_SPELLED];
    double real = is_number ? wn_number_of_key(key_of(s, column, code)) : INFINITY;
    return fabs(real) < 0x1p53 ? (wn_value){.type = WN_DOUBLE, .real = real} : value_of(s, column, code);
}

static uint8_t marks_of(scan *s, const wn_node *predicate, wn_truth sought, wn_lookup lookup, void *context)
{
    bool has_met_unlike = false;
    wn_truth truth = wn_node_evaluate(predicate, lookup, context, &has_met_unlike);
    s->work++;
    return (uint8_t)((truth == sought ? IS_SOUGHT : 0) | (has_met_unlike ? IS_UNLIKE : 0));
}

/* ---- Row by row ---- */

static wn_value value_in_row(void *context, wn_bytes name)
{
    scan *s = context;
    wn_column *column = column_named(s, name);
    return column->summary ? value_of(s, column, wn_column_code(column, s->row)) : (wn_value){0};
}

static void keep_by_row(scan *s, const wn_node *predicate, wn_truth sought, wn_rows *rows)
{
    for (uint32_t word = 0; word < s->words; word++) {
        for (uint64_t left = rows->words[word]; left; left &= left - 1) {
            uint64_t bit = left & (0 - left);
            s->row = word * 64 + (uint32_t)__builtin_ctzll(left);
            uint8_t marks = marks_of(s, predicate, sought, value_in_row, s);
            rows->words[word] &= marks & IS_SOUGHT ? UINT64_MAX : ~bit;
            s->verdicts->type_misses.words[word] |= marks & IS_UNLIKE ? bit : 0;
        }
    }
}

/* ---- By the dictionary ---- */

/* Each returns how many codes it has marked as needing to be evaluated. */
static size_t mark_codes(scan *s, uint32_t from, uint32_t to)
{
    memset(s->marks + from, NEEDS_EVALUATING, to - from);
    return to - from;
}

static size_t mark_class(scan *s, const wn_column *column, wn_value_class class)
{
    return mark_codes(s, column->summary->class_ends[class - 1], column->summary->class_ends[class]);
}

/* The start of a page if there is one, since that key is at hand. */
static uint32_t middle_of(uint32_t low, uint32_t high)
{
    uint32_t middle = low + (high - low) / 2;
    uint32_t start = middle - middle % WN_KEYS_IN_A_PAGE;
    if (start >= low)
        return start;
    return start + WN_KEYS_IN_A_PAGE < high ? start + WN_KEYS_IN_A_PAGE : middle;
}

/* Those with that key, and the next. */
static size_t mark_key(scan *s, wn_column *column, wn_value_class class, uint64_t key)
{
    uint32_t end = column->summary->class_ends[class];
    uint32_t low = column->summary->class_ends[class - 1];
    for (uint32_t high = end; low < high;) {
        uint32_t middle = middle_of(low, high);
        if (key_of(s, column, middle) < key)
            low = middle + 1;
        else
            high = middle;
    }
    uint32_t next = low;
    while (next < end && key_of(s, column, next) == key)
        next++;
    return mark_codes(s, low, WN_MIN(next + 1, end));
}

static size_t mark_literal(scan *s, wn_column *column, const wn_node *literal, bool is_equality)
{
    wn_value value = wn_node_value(literal);
    if (wn_value_is_number(&value)) {
        uint64_t key = wn_number_key(wn_value_promoted(&value));
        return mark_key(s, column, WN_CLASS_NUMBER, key) + mark_key(s, column, WN_CLASS_SPELLED, key);
    }
    if (value.type != WN_STRING)
        return 0;
    if (!is_equality)
        return mark_class(s, column, WN_CLASS_SPELLED) + mark_class(s, column, WN_CLASS_TEXT);
    wn_value number = wn_spelled_number(value.text);
    return mark_key(s, column, WN_CLASS_TEXT, wn_hash(value.text, s->block->seed)) +
           (number.type == WN_ABSENT
                ? 0
                : mark_key(s, column, WN_CLASS_SPELLED, wn_number_key(wn_value_promoted(&number))));
}

/* Marks each code whose answer may differ from that of the one before it. Within a class, a name that is only
 * compared with literals gives the same answer all the way from one literal's key to the next. */
static size_t mark_changes(scan *s, wn_column *column, const wn_node *predicate, bool is_plain)
{
    const uint16_t *ends = column->summary->class_ends;
    uint32_t count = wn_column_code_count(column->summary);
    if (!is_plain)
        return mark_codes(s, 0, count);
    memset(s->marks, 0, count);
    size_t marked = mark_codes(s, 0, ends[WN_CLASS_ODD]);
    for (size_t class = 0; class + 1 < WN_CLASSES; class ++)
        marked += mark_codes(s, ends[class], WN_MIN(ends[class] + 1U, count));
    bool is_equality = predicate->kind == WN_NODE_IN || predicate->kind == WN_NODE_ONE_OF ||
                       predicate->op == WN_OP_EQUAL || predicate->op == WN_OP_NOT_EQUAL;
    for (const wn_node *node = predicate + 1; node < wn_node_next(predicate); node++, s->work++)
        if (wn_node_is_literal(node))
            marked += mark_literal(s, column, node, is_equality);
    return marked;
}

static wn_value only_value(void *context, wn_bytes name)
{
    (void)name;
    return *(const wn_value *)context;
}

static void keep_by_code(scan *s, wn_column *column, const wn_node *predicate, bool is_numeric,
                         wn_truth sought, wn_rows *rows)
{
    uint32_t count = wn_column_code_count(column->summary);
    uint8_t all_marks = 0;
    for (uint32_t code = 0, next; code < count; code = next) {
        const uint8_t *change = memchr(s->marks + code + 1, NEEDS_EVALUATING, count - code - 1);
        next = change ? (uint32_t)(change - s->marks) : count;
        wn_value value = is_numeric ? value_beside_numbers(s, column, code) : value_of(s, column, code);
        uint8_t marks = marks_of(s, predicate, sought, only_value, &value);
        memset(s->marks + code, marks, next - code);
        all_marks |= marks;
    }
    wn_rows found;
    if (all_marks & IS_UNLIKE) {
        wn_codes_find_marked(column, s->words, s->marks, IS_UNLIKE, rows, &found);
        for (uint32_t word = 0; word < s->words; word++)
            s->verdicts->type_misses.words[word] |= found.words[word];
    }
    wn_codes_find_marked(column, s->words, s->marks, IS_SOUGHT, rows, &found);
    memcpy(rows->words, found.words, s->words * sizeof *found.words);
}

static void keep_by_predicate(scan *s, const wn_node *predicate, wn_truth sought, wn_rows *rows)
{
    const wn_node *name = NULL;
    bool is_plain = true;
    bool is_numeric = true;
    for (const wn_node *node = predicate + 1; node < wn_node_next(predicate); node++) {
        if (node->kind == WN_NODE_NAME && name && !wn_bytes_equal(wn_node_text(name), wn_node_text(node))) {
            keep_by_row(s, predicate, sought, rows);
            return;
        }
        is_plain &= wn_node_is_literal(node) || (node->kind == WN_NODE_NAME && !name);
        is_numeric &= node->kind != WN_NODE_STRING && node->kind != WN_NODE_BOOL;
        name = node->kind == WN_NODE_NAME ? node : name;
    }
    wn_column *column = name ? column_named(s, wn_node_text(name)) : NULL;
    if (!column || !column->summary) {
        if (!(marks_of(s, predicate, sought, only_value, &(wn_value){0}) & IS_SOUGHT))
            memset(rows, 0, sizeof *rows);
        return;
    }
    size_t changes = mark_changes(s, column, predicate, is_plain);
    if (changes > 64 && changes > count_rows(s, rows))
        keep_by_row(s, predicate, sought, rows);
    else
        keep_by_code(s, column, predicate, is_plain && is_numeric, sought, rows);
}

/* ---- Junctions ---- */

static bool names_a_wide_column(const scan *s, const wn_node *condition)
{
    const wn_column_summary *column = NULL;
    for (const wn_node *node = condition; node < wn_node_next(condition); node++)
        if (node->kind == WN_NODE_NAME && (column = wn_block_column(s->block, wn_node_text(node))) &&
            wn_column_is_wide(column))
            return true;
    return false;
}

/* Keeps those of `rows` in which the node has the truth that is sought, which is not WN_UNKNOWN. */
static void keep(scan *s, const wn_node *node, wn_truth sought, wn_rows *rows)
{
    if (!has_any(s, rows))
        return;
    const wn_node *end = wn_node_next(node);
    if (node->kind == WN_NODE_NOT) {
        keep(s, node + 1, sought == WN_TRUE ? WN_FALSE : WN_TRUE, rows);
    } else if (node->kind != WN_NODE_AND && node->kind != WN_NODE_OR) {
        keep_by_predicate(s, node, sought, rows);
    } else if ((node->kind == WN_NODE_AND) == (sought == WN_TRUE)) {
        for (int round = 0; round < 2; round++) /* Small columns first: they may leave no row. */
            for (const wn_node *operand = node + 1; operand < end; operand = wn_node_next(operand))
                if (names_a_wide_column(s, operand) == round)
                    keep(s, operand, sought, rows);
    } else {
        wn_rows open = *rows;
        for (node++; node < end; node = wn_node_next(node)) {
            wn_rows settled = open;
            keep(s, node, sought, &settled);
            for (uint32_t word = 0; word < s->words; word++)
                open.words[word] &= ~settled.words[word];
        }
        for (uint32_t word = 0; word < s->words; word++)
            rows->words[word] &= ~open.words[word];
    }
}

bool wn_query_scan(const wn_query *query, const wn_block *summary, wn_column_source source, void *context,
                   wn_verdicts *verdicts, size_t *work)
{
    scan s = {.query = query,
              .block = summary,
              .source = source,
              .context = context,
              .words = wn_block_words(summary),
              .verdicts = verdicts};
    memset(verdicts, 0, sizeof *verdicts);
    memset(verdicts->matches.words, 0xff, s.words * sizeof(uint64_t));
    if (summary->rows % 64)
        verdicts->matches.words[s.words - 1] = (UINT64_C(1) << summary->rows % 64) - 1;
    if (summary->unread_at)
        memcpy(&verdicts->unjudged, (const uint8_t *)summary + summary->unread_at, sizeof(wn_rows));
    for (size_t i = 0; i < WN_QUERY_SELECTORS; i++)
        if (query->selectors[i])
            keep(&s, query->selectors[i]->nodes, WN_TRUE, &verdicts->matches);
    for (uint32_t word = 0; word < s.words; word++) {
        verdicts->matches.words[word] &= ~verdicts->unjudged.words[word];
        verdicts->type_misses.words[word] &=
            ~(verdicts->unjudged.words[word] | verdicts->matches.words[word]);
    }
    *work += s.work;
    return !s.has_failed;
}

#include "dsl/tree.h"

#include "dsl/grammar.h"

#include <math.h>
#include <string.h>

void *tree_keep(tree_builder *tree, const void *value, size_t size) {
    void *copy = g_memdup2(value, size);
    g_ptr_array_add(tree->file->blocks, copy);
    return copy;
}

GPtrArray *tree_list(tree_builder *tree) {
    GPtrArray *list = g_ptr_array_new();
    g_ptr_array_add(tree->file->lists, list);
    return list;
}

GPtrArray *tree_append(GPtrArray *list, void *item) {
    g_ptr_array_add(list, item);
    return list;
}

GPtrArray *tree_list_of(tree_builder *tree, void *item) {
    return tree_append(tree_list(tree), item);
}

static char *text_at(location place) {
    return g_strndup(place.source->text + place.offset, place.length);
}

static ast_name *name_at(tree_builder *tree, location place) {
    g_autofree char *text = text_at(place);
    return KEEP(tree, ast_name, tree_keep(tree, text, strlen(text) + 1), place);
}

ast_name *tree_name(tree_builder *tree, const token *word) {
    return name_at(tree, word->place);
}

static int64_t integer_between(tree_builder *tree, const token *digits, int64_t low, int64_t high) {
    g_autofree char *text = text_at(digits->place);
    gint64 value = low;
    if (!g_ascii_string_to_signed(text, 10, low, high, &value, NULL))
        report_error(tree->report, digits->place,
                     "this integer must be from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT, low,
                     high);
    return value;
}

int64_t tree_integer(tree_builder *tree, const token *digits) {
    return integer_between(tree, digits, 0, INT64_MAX);
}

int tree_version(tree_builder *tree, const token *digits) {
    return (int)integer_between(tree, digits, 1, INT32_MAX);
}

int tree_opset(tree_builder *tree, const token *word, const token *digits) {
    g_autofree char *text = text_at(word->place);
    if (strcmp(text, "opset") != 0)
        report_error(tree->report, word->place, "only `opset` can follow an example's target");
    return tree_version(tree, digits);
}

static double real_of(tree_builder *tree, const token *number) {
    double value = g_ascii_strtod(token_start(number), NULL);
    if (isinf(value))
        report_error(tree->report, number->place, "this number is too large; infinity is `inf`");
    return value;
}

const char *tree_string(tree_builder *tree, const token *quoted) {
    static const char escapes[] = "\"\\nt", meanings[] = "\"\\\n\t";
    const char *written = token_start(quoted);
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t i = 1; i + 1 < quoted->place.length; i++) {
        location here = {quoted->place.source, quoted->place.offset + i, 1};
        const char *escape;
        if (written[i] == '\0')
            report_error(tree->report, here, "a string cannot hold a NUL byte");
        else if (written[i] != '\\')
            g_string_append_c(text, written[i]);
        else if ((escape = memchr(escapes, written[++i], sizeof escapes - 1)))
            g_string_append_c(text, meanings[escape - escapes]);
        else
            report_error(tree->report, here, "unknown escape; use `\\\"`, `\\\\`, `\\n` or `\\t`");
    }
    return tree_keep(tree, text->str, text->len + 1);
}

ast_expr *tree_literal(tree_builder *tree, const token *word) {
    ast_expr literal = {.kind = EXPR_NONE};
    if (word->kind == TOKEN_INT)
        literal = (ast_expr){.kind = EXPR_INT, .integer = tree_integer(tree, word)};
    else if (word->kind == TOKEN_FLOAT)
        literal = (ast_expr){.kind = EXPR_FLOAT, .real = real_of(tree, word)};
    else if (word->kind == TOKEN_STRING)
        literal = (ast_expr){.kind = EXPR_STRING, .text = tree_string(tree, word)};
    else if (word->kind != TOKEN_NONE)
        literal = (ast_expr){.kind = EXPR_BOOL, .integer = word->kind == TOKEN_TRUE};
    return tree_expr(tree, word->place, word->place, literal);
}

static guint length_of(const GPtrArray *list) {
    return list ? list->len : 0;
}

static void rise_above_expr(int *height, const ast_expr *child) {
    if (child && child->height >= *height)
        *height = child->height + 1;
}

static void rise_above_pattern(int *height, const ast_pattern *child) {
    if (child && child->height >= *height)
        *height = child->height + 1;
}

static void rise_above_clauses(int *height, const GPtrArray *clauses) {
    for (guint i = 0; i < length_of(clauses); i++)
        rise_above_expr(height, ((ast_clause *)clauses->pdata[i])->value);
}

ast_expr *tree_expr(tree_builder *tree, location first, location last, ast_expr expr) {
    expr.place = location_join(first, last);
    rise_above_expr(&expr.height, expr.first);
    rise_above_expr(&expr.height, expr.second);
    rise_above_expr(&expr.height, expr.third);
    rise_above_pattern(&expr.height, expr.pattern);
    rise_above_clauses(&expr.height, expr.clauses);
    for (guint i = 0; i < length_of(expr.items); i++)
        rise_above_expr(&expr.height, expr.items->pdata[i]);
    for (guint i = 0; i < length_of(expr.attrs); i++)
        rise_above_expr(&expr.height, ((ast_attr *)expr.attrs->pdata[i])->value);
    tree->too_deep |= expr.height > MAX_NESTING;
    return tree_keep(tree, &expr, sizeof expr);
}

ast_pattern *tree_pattern(tree_builder *tree, location first, location last, ast_pattern pattern) {
    pattern.place = location_join(first, last);
    rise_above_pattern(&pattern.height, pattern.inner);
    rise_above_clauses(&pattern.height, pattern.clauses);
    for (guint i = 0; i < length_of(pattern.items); i++)
        rise_above_pattern(&pattern.height, pattern.items->pdata[i]);
    for (guint i = 0; i < length_of(pattern.attrs); i++)
        rise_above_pattern(&pattern.height, ((ast_attr_pattern *)pattern.attrs->pdata[i])->value);
    tree->too_deep |= pattern.height > MAX_NESTING;
    return tree_keep(tree, &pattern, sizeof pattern);
}

ast_expr *tree_binary(tree_builder *tree, ast_expr *left, ast_operator operation, ast_expr *right) {
    ast_expr binary = {.kind = EXPR_BINARY, .operation = operation, .first = left, .second = right};
    return tree_expr(tree, left->place, right->place, binary);
}

ast_expr *tree_fields(tree_builder *tree, ast_expr *owner, const token *names) {
    const char *text = token_start(names);
    for (uint32_t start = 0, end = 0; start < names->place.length; start = ++end) {
        while (end < names->place.length && text[end] != '.')
            end++;
        location place = {names->place.source, names->place.offset + start, end - start};
        ast_expr field = {.kind = EXPR_FIELD, .first = owner, .name = name_at(tree, place)};
        owner = tree_expr(tree, owner->place, place, field);
    }
    return owner;
}

ast_pattern *tree_alternatives(tree_builder *tree, GPtrArray *alternatives) {
    ast_pattern *first = alternatives->pdata[0], *last = alternatives->pdata[alternatives->len - 1];
    if (first == last)
        return first;
    return tree_pattern(tree, first->place, last->place,
                        (ast_pattern){.kind = PATTERN_ALTERNATIVES, .items = alternatives});
}

ast_rule *tree_rule(tree_builder *tree) {
    return KEEP(tree, ast_rule, .words = tree_list(tree), .targets = tree_list(tree));
}

// In `A | B if C` the guard is on both, unless an earlier alternative has clauses of its own.
static GPtrArray *lift_clauses(tree_builder *tree, void **slot) {
    const ast_pattern *root = *slot;
    for (guint i = 0; root->kind == PATTERN_ALTERNATIVES && i < root->items->len; i++) {
        slot = &root->items->pdata[i];
        if (i + 1 < root->items->len && ((ast_pattern *)*slot)->kind == PATTERN_GUARDED)
            return tree_list(tree);
    }
    const ast_pattern *last = *slot;
    if (last->kind != PATTERN_GUARDED)
        return tree_list(tree);
    *slot = last->inner;
    return last->clauses;
}

ast_rule *tree_search(tree_builder *tree, GPtrArray *roots, GPtrArray *clauses) {
    ast_rule *search = tree_rule(tree);
    search->is_search = true;
    search->roots = roots;
    search->clauses = clauses ? clauses : lift_clauses(tree, &roots->pdata[roots->len - 1]);
    search->results = search->examples = tree_list(tree);
    return search;
}

ast_op *tree_op(tree_builder *tree) {
    return KEEP(tree, ast_op, .outputs = tree_list(tree), .attrs = tree_list(tree),
                .traits = tree_list(tree), .permissions = tree_list(tree),
                .constraints = tree_list(tree), .conditions = tree_list(tree));
}

void tree_once(tree_builder *tree, const token *keyword, bool seen) {
    if (seen)
        report_error(tree->report, keyword->place, "`%s` is given twice",
                     token_spelling(keyword->kind));
}

// What the grammar's actions call to build a syntax tree.
#pragma once

#include "dsl/ast.h"
#include "dsl/diagnostics.h"
#include "dsl/lexer.h"

typedef struct tree_builder {
    ast_file *file;
    GArray *tokens;
    diagnostics *report;
    ast_item *item; // The one being read.
    bool too_deep;  // Of that item.
} tree_builder;

// A copy that lasts as long as the file's tree.
void *tree_keep(tree_builder *tree, const void *value, size_t size);
#define KEEP(tree, type, ...) ((type *)tree_keep(tree, &(type){__VA_ARGS__}, sizeof(type)))

GPtrArray *tree_list(tree_builder *tree);
GPtrArray *tree_list_of(tree_builder *tree, void *item);
GPtrArray *tree_append(GPtrArray *list, void *item);

ast_name *tree_name(tree_builder *tree, const token *word);
int64_t tree_integer(tree_builder *tree, const token *digits);
int tree_opset(tree_builder *tree, const token *word, const token *digits);
int tree_version(tree_builder *tree, const token *digits);
const char *tree_string(tree_builder *tree, const token *quoted);
ast_expr *tree_literal(tree_builder *tree, const token *word);

// These set the place and the height of a node that is otherwise complete.
ast_expr *tree_expr(tree_builder *tree, location first, location last, ast_expr expr);
ast_pattern *tree_pattern(tree_builder *tree, location first, location last, ast_pattern pattern);

ast_expr *tree_binary(tree_builder *tree, ast_expr *left, ast_operator operation, ast_expr *right);

// One EXPR_FIELD for each part of a dotted name.
ast_expr *tree_fields(tree_builder *tree, ast_expr *owner, const token *names);

// The only alternative, or else a pattern of them all.
ast_pattern *tree_alternatives(tree_builder *tree, GPtrArray *alternatives);

// A rule or an op with empty lists.
ast_rule *tree_rule(tree_builder *tree);
ast_op *tree_op(tree_builder *tree);

// With NULL for `clauses`, those that end the last root become the whole search's.
ast_rule *tree_search(tree_builder *tree, GPtrArray *roots, GPtrArray *clauses);

// Refuses a second modifier of a kind that can stand only once.
void tree_once(tree_builder *tree, const token *keyword, bool seen);

// From the text of one rule file to its syntax tree.
#pragma once

#include "dsl/ast.h"
#include "dsl/diagnostics.h"
#include "dsl/lexer.h"

// Takes over the source. An item with a syntax error is reported and left out.
ast_file *parse(source *text, diagnostics *report);

// As `parse`, for the text that `rwgraph find` takes: declarations, and one pattern with clauses
// but no replacement. It also imports each ast_file of `imported`.
ast_file *parse_search(source *text, const GPtrArray *imported, diagnostics *report);

// Only checks the syntax, and leaves marks on the tokens for the formatter.
bool mark_tokens(GArray *tokens, diagnostics *report);

// Whether it can, after an item with that indent.
bool may_start_item(const token *word, int indent);

#define NO_OFFSET UINT32_MAX

enum { MAX_TOKEN_KINDS = 96 };
typedef struct token_kinds {
    bool has[MAX_TOKEN_KINDS];
} token_kinds;

// How far the parser gets in a text that is one item.
typedef struct item_probe {
    uint32_t stop, stop_length; // The first token that it does not take.
    uint32_t gap;               // The end of the token before that.
    token_kinds accepts;        // What it would take there.
    bool is_at_end, is_whole;
    bool is_hopeless; // It nests too deep.
} item_probe;

// It also stops at a token that starts at `limit` or later.
item_probe probe_item(const source *text, uint32_t limit);

// Trees are counted, since compilations share those of the prelude.
ast_file *ast_file_ref(ast_file *file);
void ast_file_unref(ast_file *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ast_file, ast_file_unref)

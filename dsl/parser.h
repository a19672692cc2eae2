// From the text of one rule file to its syntax tree.
#pragma once

#include "dsl/ast.h"
#include "dsl/diagnostics.h"

// Takes over the source. An item with a syntax error is reported and left out.
ast_file *parse(source *text, diagnostics *report);

// As `parse`, for the text that `rwgraph find` takes: declarations, and one pattern with clauses
// but no replacement. It also imports each ast_file of `imported`.
ast_file *parse_search(source *text, const GPtrArray *imported, diagnostics *report);

// Only checks the syntax, and leaves marks on the tokens for the formatter.
bool mark_tokens(GArray *tokens, diagnostics *report);

// Trees are counted, since compilations share those of the prelude.
ast_file *ast_file_ref(ast_file *file);
void ast_file_unref(ast_file *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ast_file, ast_file_unref)

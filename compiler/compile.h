// The compiler proper: parsed files in, C out.
#pragma once

#include "dsl/ast.h"
#include "dsl/diagnostics.h"

typedef struct compile_options {
    const char *name;        // Of the `const rw_rule_set` to define: a C identifier.
    const char *output_path; // Of the C file, for its #line directives.
    bool is_prelude;         // The set holds the prelude's own ops, meanings and targets.
    bool wants_proofs;       // Warn of each rule that is not proven to end.
    bool is_lean;            // Leave out what only testing reads.
} compile_options;

// `files` holds ast_file: the prelude first, then each file after those that it imports, and
// otherwise in command-line order. Returns false if it reported an error.
bool compile_rules(GPtrArray *files, const compile_options *options, diagnostics *report,
                   GString *code, GString *header);

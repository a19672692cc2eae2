// The compiler as a library. It prints nothing, writes no file and has no global state.
#pragma once

#include "compiler/program/program.h"
#include "dsl/workspace.h"

typedef struct check_options {
    bool is_prelude;       // The set holds the prelude's own ops, meanings and targets.
    bool wants_proofs;     // Warn of each rule that is not proven to end.
    const char *dialect;   // Whose ops the last file may name without it; or NULL.
    bool only_first_rules; // The other files give their declarations, as if imported.
    bool keeps_mentions;   // For find_mention.
} check_options;

// Some rule files, as far as they could be understood. It does not depend on its workspace.
typedef struct compilation {
    diagnostics *report; // In the order of the files.
    GPtrArray *files;    // Of ast_file, as from workspace_load.
    program *program;    // What they declare, even if there are errors.
} compilation;

// `paths` ends with NULL.
compilation *compilation_new(const workspace *space, const char *const *paths,
                             check_options options);
void compilation_free(compilation *checked);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(compilation, compilation_free)

typedef struct emit_options {
    const char *name;        // Of the `const rw_rule_set` to define: a C identifier.
    const char *output_path; // Of the C file, for its #line directives.
    bool is_lean;            // Leave out what only testing reads.
    bool only_examples; // Of the prelude: leave out its ops and targets, which every context has.
} emit_options;

// Appends the C and its header. Call it once at most, and only if there are no errors.
void compilation_emit(compilation *checked, emit_options options, GString *code, GString *header);

// Appends the rules as S-expressions, for `rwgraph prove`. Only if there are no errors.
void compilation_state(compilation *checked, GString *text);

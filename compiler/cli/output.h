// Writing several files, all of them or none.
#pragma once

#include "dsl/diagnostics.h"

typedef struct output_file {
    const char *path;
    const GString *text;
} output_file;

// Writes each beside its place, and renames them only once all are whole.
bool write_outputs(const output_file *outputs, int count, diagnostics *report);

// The rules for make by which `targets`, which ends with NULL, depend on `files`, an array of
// ast_file.
GString *dependency_rules(const char *const *targets, GPtrArray *files);

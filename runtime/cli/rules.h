// Compiling rule files on the spot, for --rules.
#pragma once

#include "loader/loader.h"

// Whether the word is a rule itself. Such a word may stand for a path in the calls below.
bool is_rule_text(const char *word);

// Compiles the .rw and .c files into one library, loads it, and adds its rules and kernels to the
// context. Exits on failure.
const rw_rule_set *add_rule_files(rw_context *context, char **paths, bool optimizes);

// The search sees the declarations of `paths`, which may be NULL. Exits on failure.
void compile_search(char **paths, search_request *search);

// The .rw files as the prover reads them. Exits on failure.
char *state_rule_files(char **paths);

// The set's rules in the order of their files and lines. `only` is NULL, or lists names of rules
// and stems of files; one that is neither is an error.
GPtrArray *select_rules(const rw_rule_set *set, const char *only);

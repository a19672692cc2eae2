// Compiling rule files on the spot, for --rules.
#pragma once

#include <rwc/rewrite.h>

// Compiles the .rw and .c files into one library, loads it, and adds its rules and kernels to the
// context. Exits on failure.
const rw_rule_set *add_rule_files(rw_context *context, char **paths, bool optimizes);

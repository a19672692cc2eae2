// Gathering the files of one compilation.
#pragma once

#include "dsl/parser.h"

// The ast_files of the prelude and of `paths`, which ends with NULL. Each file stands once, after
// those that it imports. The array owns them.
GPtrArray *load_files(char *const *paths, diagnostics *report);

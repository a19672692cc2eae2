// Gathering the files of one compilation.
#pragma once

#include "dsl/parser.h"

// The ast_files of the prelude and of `paths`, which ends with NULL. Each file stands once, after
// those that it imports. The array owns them. An import that is not beside its importer is looked
// for in `stock_folder`.
GPtrArray *load_files(char *const *paths, const char *stock_folder, diagnostics *report);

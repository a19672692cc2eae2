// Where the files of a compilation come from: the prelude, memory and the disk.
#pragma once

#include "dsl/parser.h"

typedef struct workspace workspace;

// Parses the prelude, once for all compilations. An import that is not beside its importer is
// looked for in `stock_folder`.
workspace *workspace_new(const char *stock_folder);
void workspace_free(workspace *space);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(workspace, workspace_free)

// A copy of the text stands in for the file at `path`, which need not exist, also where that file
// is imported. With NULL the disk counts again.
void workspace_set_text(workspace *space, const char *path, const char *text, size_t length);

// The same for a file of the prelude, by its path in prelude_files.
void workspace_set_prelude_text(workspace *space, const char *path, const char *text);

// From memory, or else from the disk.
source *workspace_read(const workspace *space, const char *path, GError **error);

// Absolute and without links, as far as the path exists. The caller frees it.
char *real_path_of(const char *path);

// The file at `path` is to be read by parse_search, and imports the files that are loaded before
// it.
void workspace_set_search(workspace *space, const char *path);

// The ast_files of the prelude and of `paths`, which ends with NULL. Each file stands once, after
// those that it imports. They last as long as the array, whatever becomes of the workspace.
GPtrArray *workspace_load(const workspace *space, const char *const *paths, diagnostics *report);

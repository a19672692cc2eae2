// Files for tests. These abort on failure.
#pragma once

#include <stddef.h>

// The sorted paths of what a folder holds, for g_strfreev.
char **list_folder(const char *path);

// Quickly, with no temporary file.
void overwrite_file(const char *path, const void *data, size_t size);

void remove_tree(const char *path);

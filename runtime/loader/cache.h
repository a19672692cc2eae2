// The folder that keeps compiled rules.
#pragma once

#include <stdbool.h>

// NULL if there is no folder that only this user can write: code is loaded from it.
char *find_cache(void);

// Ends the file with a checksum, which the loader of libraries ignores. Sets errno if it fails.
bool seal_for_cache(const char *path);

// Whether the file is there and as it was sealed. If so, it now counts as the last one used.
bool use_cached(const char *path);

// Removes the files used longest ago that pass the cache's size, and what interrupted builds left.
void trim_cache(const char *cache);

// With its files.
void remove_folder(const char *folder);

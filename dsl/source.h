// The text of a rule file, and places in it.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { MAX_SOURCE_BYTES = 64 << 20 };

// The text has no BOM, its lines end in a bare '\n' (the last one too), and a NUL follows it.
typedef struct source {
    char *path;
    char *text;
    uint32_t length;
    GArray *line_starts; // Of uint32_t offsets.
} source;

// All zeros is no place at all.
typedef struct location {
    const source *source;
    uint32_t offset, length;
} location;

// These fail past MAX_SOURCE_BYTES.
source *source_from_text(const char *path, const char *text, size_t length, GError **error);
source *source_read(const char *path, GError **error);

// Sources are counted, since diagnostics outlive the trees that they are about.
source *source_ref(const source *file);
void source_unref(source *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(source, source_unref)

// Both count from 1. A column counts characters, and a tab is one.
int location_line(location place);
int location_column(location place);

// The empty place just after it.
location location_end(location place);

// From the start of `first` to the end of `last`.
location location_join(location first, location last);

// What the place covers, on one line and without comments. The caller frees it.
char *location_text(location place);

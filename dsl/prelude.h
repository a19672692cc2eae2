// The text of dsl/prelude, which the build embeds.
#pragma once

typedef struct embedded_file {
    const char *path, *text;
} embedded_file;

// Ends with a NULL path.
extern const embedded_file prelude_files[];

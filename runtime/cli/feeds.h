// The words of --feed and --fetch, which name tensors and their files.
#pragma once

#include "cli/npz.h"

#include <rwc/graph.h>

// Reads each NAME=IN.npy, NAME=IN.npz and IN.npz into an array of named_tensor. Unless it
// `needs_files`, a word may be just a NAME, which gets no tensor. `words` may be NULL.
GArray *load_feeds(const rw_graph *graph, char **words, bool needs_files);

void feed_all(rw_graph *graph, const GArray *feeds);

typedef struct fetch {
    char *name;
    const char *file; // NULL if it has none.
} fetch;

// Fetches each NAME, NAME=OUT.npy and NAME=OUT.npz, and returns an array of them. A word OUT.npz
// takes those that have no file, or if no tensor is named, the graph's own outputs.
GArray *choose_fetches(rw_graph *graph, char **words);

// The options that say which graph a subcommand works on, and opening it.
#pragma once

#include "cli/command.h"

#include <rwc/graph.h>

typedef struct graph_source {
    char *signature;
    bool maps_weights; // As in rw_load_options.
    bool is_whole;     // Load all of a SavedModel, as for saving it again.
    char *output;      // Where the graph will be saved, or NULL.
    char **rules, **shapes;
    char **feeds, **fetches; // Any fetch replaces the outputs that the file names.
} graph_source;

#define SIGNATURE_OPTION(source)                                                                   \
    TEXT_OPTION("signature", 0, &(source).signature, "KEY", "Pick one signature of a SavedModel")
#define RULES_OPTION(source)                                                                       \
    LIST_OPTION("rules", &(source).rules, "FILE|RULE",                                             \
                "Add a .rw file's rules, one rule, or a .c file's functions and kernels")
#define SHAPE_OPTION(source)                                                                       \
    LIST_OPTION("shape", &(source).shapes, "NAME=SIZES",                                           \
                "Pin an input's shape, as in x=1,224,224,3")
#define FEED_OPTION(source)                                                                        \
    LIST_OPTION("feed", &(source).feeds, "NAME[=IN.npy]|IN.npz",                                   \
                "Tensors that the graph's caller supplies")
#define FETCH_OPTION(source)                                                                       \
    LIST_OPTION("fetch", &(source).fetches, "NAME", "A tensor that the graph's caller reads")
#define SOURCE_OPTIONS(source)                                                                     \
    FETCH_OPTION(source), FEED_OPTION(source), SHAPE_OPTION(source), SIGNATURE_OPTION(source),     \
        RULES_OPTION(source)
#define OUTPUT_OPTION(place)                                                                       \
    TEXT_OPTION("output", 'o', place, "OUT",                                                       \
                "Where to write: .pb, .pbtxt, .onnx or a SavedModel folder")

// A context with the source's rules.
rw_context *open_context(const graph_source *source);

// As the file has it.
rw_graph *load_graph(const rw_context *context, const char *path, const graph_source *source);

// Loads the graph, and applies the source's shapes, feeds and fetches.
rw_graph *open_graph(const rw_context *context, const char *path, const graph_source *source);

// Also gives the source's feeds, as load_feeds does.
rw_graph *open_fed_graph(const rw_context *context, const char *path, const graph_source *source,
                         GArray **feeds);

void require_output(const char *path);
void save_graph(rw_graph *graph, const char *path);

// The name that feeds or fetches the value; g_free it.
char *value_name(const rw_value *value);

// NULL if the size has no name, or `shape` is NULL.
const char *size_name(const rw_sizes *shape, int axis);

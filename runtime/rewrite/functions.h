// A module's functions, and who refers to them.
#pragma once

#include "graph/graph.h"

typedef RW_ARRAY(rw_graph *) rw_graphs;

// No file nests graphs half as deep. Of calls that lie deeper, the worst is assumed.
enum { RW_DEEPEST_GRAPH = 64 };

typedef RW_ARRAY(struct rw_function *) rw_functions;

typedef struct rw_function {
    rw_graph *graph;
    bool used;
    // For inlining.
    bool opened, inlinable;
    bool stays;  // It is recursive.
    bool lasts;  // Something will still refer to it.
    double size; // With the calls in it inlined; 0 until known.
    // For rewriting it after its callers; see sensitivity.h.
    bool weighed; // `parameters_matter` is known.
    uint8_t parameters_matter, results_matter;
    rw_functions callees;
    size_t callers_left; // Not 0 after rw_callers_first if recursion leads to it.
} rw_function;

typedef struct rw_library {
    rw_arena *arena;
    rw_function *functions; // As in the module.
    rw_table by_name;
} rw_library;

rw_library rw_library_of(rw_module *module, rw_arena *arena);

// The function that is the node's whole work, or NULL.
rw_function *rw_callee(const rw_library *library, const rw_node *node);

// Appends the functions that the node calls or names.
void rw_list_references(const rw_library *library, const rw_node *node, rw_functions *found);

// All functions, each after those that refer to it, and last those that recursion leads to.
rw_functions rw_callers_first(const rw_library *library, const rw_module *module);

// Appends the graphs that the node holds. The body of a fused node is left out: it is an attribute
// to rules, not a graph to rewrite.
void rw_list_nested(const rw_node *node, rw_arena *arena, rw_graphs *graphs);

// Appends the graph and all those nested in it, the outer first.
void rw_list_graphs(rw_graph *graph, rw_arena *arena, rw_graphs *graphs);

// Whether some attribute in the graph stands for one of its caller's.
bool rw_is_polymorphic(const rw_graph *graph);

// Returns how many it dropped.
size_t rw_drop_unused_functions(rw_module *module);

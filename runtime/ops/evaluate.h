// Plain evaluation, which serves constant folding, rule testing, --no-opt and every node that has
// no fast kernel.
#pragma once

#include "graph/graph.h"

// Whether the op has an evaluation or a meaning.
bool rw_can_evaluate(const rw_op *op);

// Sets the dtype and sizes of each output for these inputs, leaving its data alone.
bool rw_evaluate_types(const rw_node *node, const rw_tensor *const *inputs, rw_tensor *outputs,
                       rw_arena *scratch, rw_error *error);

// Fills outputs that have the right types, and data. Neither function changes the node's graph or
// module, so threads can share those; both rewind `scratch`.
bool rw_evaluate_node(const rw_node *node, const rw_tensor *const *inputs, rw_tensor *outputs,
                      rw_arena *scratch, rw_error *error);

// Computes the graph's results from its parameters, by position; one that the results do not need
// may be NULL. Follows Switch and Merge. The results' data is in `arena`, the arguments or the
// graph's constants. RW_UNSUPPORTED names every op and dtype that is lacking.
bool rw_evaluate_graph(const rw_graph *graph, const rw_tensor *const *arguments, rw_tensor *results,
                       rw_arena *arena, rw_error *error);

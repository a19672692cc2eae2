// Plain evaluation, which serves constant folding, rule testing, --no-opt and every node that has
// no fast kernel.
#pragma once

#include "ops/semantics.h"

// ---- evaluate.c

// Whether the op has an evaluation, a meaning or a body.
bool rw_can_evaluate(const rw_op *op);

// What some nodes need that evaluation lacks; all zeros is nothing.
typedef struct rw_lacks {
    char names[800];
} rw_lacks;

// Adds the node's op if that is lacking, with the opset, attribute or dtype that makes it so.
void rw_note_lacks(rw_lacks *lacks, const rw_node *node);

// Fails with RW_UNSUPPORTED if anything was noted, naming it all.
bool rw_lacks_nothing(const rw_lacks *lacks, rw_error *error);

// Sets the dtype and sizes of each output for these inputs, leaving its data alone.
bool rw_evaluate_types(const rw_node *node, const rw_tensor *const *inputs, rw_tensor *outputs,
                       rw_arena *scratch, rw_error *error);

// Fills outputs that have the right types, and data. Neither function changes the node's graph or
// module, so threads can share those; both rewind `scratch`. Once `scratch` has grown, this one
// allocates only for ops that run a graph.
bool rw_evaluate_node(const rw_node *node, const rw_tensor *const *inputs, rw_tensor *outputs,
                      rw_arena *scratch, rw_error *error);

// The same two on a call. They neither rewind nor name the node, and if the op makes its outputs,
// the first does all the work.
bool rw_type_call(rw_evaluation *call, rw_shapes *shapes);
bool rw_evaluate_call(rw_evaluation *call);

// ---- interpreter.c

// Computes the graph's results from its parameters, by position; one that the results do not need
// may be NULL. Follows branches and loops. The results' data is in `arena`, the arguments or the
// graph's constants. RW_UNSUPPORTED names every op and dtype that is lacking.
bool rw_evaluate_graph(const rw_graph *graph, const rw_tensor *const *arguments, rw_tensor *results,
                       rw_arena *arena, rw_error *error);

// Stands between the interpreter and the ops, in nested graphs and meanings too.
typedef struct rw_probe {
    // Sees each call once its outputs have types, and may fail it.
    bool (*admits)(struct rw_probe *self, rw_evaluation *call);
    // In place of rw_evaluate_call. With `is_made`, the op has filled its outputs already.
    bool (*evaluate)(struct rw_probe *self, rw_evaluation *call, bool is_made);
} rw_probe;

// As rw_evaluate_graph. The probe may be NULL.
bool rw_evaluate_probed(rw_probe *probe, const rw_graph *graph, const rw_tensor *const *arguments,
                        rw_tensor *results, rw_arena *arena, rw_error *error);

// The same for a graph that `call` runs, which must take and give that many values.
bool rw_evaluate_nested(const rw_evaluation *call, const rw_graph *graph,
                        const rw_tensor *const *arguments, int argument_count, rw_tensor *results,
                        int result_count);

// The shapes that the formal parameters of an ONNX subgraph really take, and that its node
// gives. What the subgraph declares of them is a hint, which no runtime checks.
#pragma once

#include "ops/semantics.h"

// The attribute in which a formal's Placeholder keeps that hint, apart from its `shape`.
#define RW_DECLARED_SHAPE "_declared_shape"

// Of a Loop's body: the rank, 0 or 1, in which its turn's number (0) and its first condition (1)
// are passed. As in ONNX Runtime, here alone the declaration decides.
int rw_loop_counter_rank(const rw_graph *body, int index);

// For each formal of one of the node's subgraphs, a shape that holds on every turn. Only the
// numbers in them mean anything. The subgraph must be sorted, and the node's inputs have facts. The
// array is in `arena`.
const rw_shape *const *rw_formal_shapes(const rw_node *node, const rw_graph *body, rw_arena *arena);

// The inference of Loop and Scan, and of If. Neither ever fails.
bool rw_infer_turns(rw_inference *call);
bool rw_infer_branches(rw_inference *call);

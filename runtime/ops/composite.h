// Looking into an op's meaning.
#pragma once

#include "ops/semantics.h"

bool rw_has_meaning(const rw_op *op);

// The nodes that the meaning builds for operands of these types, which may have data. The graph is
// in `arena`, and has facts. NULL if the meaning refuses them.
const rw_graph *rw_meaning_for(const rw_node *node, const rw_tensor *types, rw_arena *arena);

// As that, for the node's own operands, which become the graph's parameters.
const rw_graph *rw_meaning_of(const rw_node *node, rw_arena *arena);

// Inference leaves nothing known where a meaning refuses. This fails on such a node if the cause is
// that its operands do not fit.
bool rw_check_meaning(const rw_node *node, rw_error *error);

// Whether it refuses for any cause, or the meaning of an op within it does; and if so, why.
bool rw_meaning_refuses(const rw_node *node, rw_error *why);

// Sets the facts of the outputs to those of the body's results, without changing the body.
bool rw_infer_through(rw_inference *call, const rw_graph *body, rw_arena *arena);

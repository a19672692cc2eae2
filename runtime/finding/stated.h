// A graph as its file states it. Rules must not match some nodes at all, and loading respells
// others, but a search should see each as the user does.
#pragma once

#include "graph/graph.h"

// For a call of an ONNX function, the function; for a Const that was a Constant node, that op.
const rw_op *rw_stated_op(const rw_node *node);

// The op's dialect, or a stand-in if the rule language cannot spell that.
const char *rw_spelled_dialect(const rw_op *op);
bool rw_is_identifier(const char *name);

// The context's declaration of the op, for any version; or NULL.
const rw_op *rw_declared_op(const rw_context *context, const rw_op *op);

// Gives each node its stated op, declared if need be by `extra`, and at least one output. Takes its
// captures, and all marks that keep rules away. The graph can then only be matched.
void rw_restate_graph(rw_graph *graph, const rw_op_declaration *extra, int extra_count,
                      rw_arena *arena);

// Looking into an op's meaning.
#pragma once

#include "graph/graph.h"

// The nodes that the meaning builds for operands of these types, which may have data. The graph is
// in `arena`, and has facts. NULL if the meaning refuses them.
const rw_graph *rw_meaning_for(const rw_node *node, const rw_tensor *types, rw_arena *arena);

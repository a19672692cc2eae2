// Values that a loop never changes, and work on them that can be done before it.
#pragma once

#include "graph/graph.h"

// The function that a While's attribute names, or NULL.
rw_graph *rw_loop_function(const rw_node *loop, const char *name);

// Whether the body of a While hands this value on to its next turn as it is.
bool rw_is_handed_on(const rw_node *loop, int index);

// A recurrent layer, as Keras writes it, multiplies one item of a list in each turn. This gives the
// list the products in place of the items, made in one go. `node` is a While whose functions
// nothing else calls, or a MatMul. Returns whether it changed anything.
bool rw_hoist_products(rw_node *node);

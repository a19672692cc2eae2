// Holding a node against its op's declaration.
#pragma once

#include "ops/semantics.h"

// Checks the operands and the attributes, and sets the dtype of each output that follows from them.
bool rw_apply_signature(rw_inference *call);

// Gives each operand of unknown dtype the one that the node's attributes state for it.
void rw_lend_dtypes(const rw_node *node);

// The name of an attribute that the node has and its op does not declare, or NULL. Nothing is known
// of what such a node does.
const char *rw_undeclared_attr(const rw_node *node);

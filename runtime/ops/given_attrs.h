// The attributes that an application gives a new node.
#pragma once

#include "graph/graph.h"

// Checks them, and gives `node`, which has its graph and its op, copies that borrow nothing.
bool rw_copy_given_attrs(rw_node *node, const rw_attr *attrs, int count, rw_error *error);

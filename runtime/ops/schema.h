// What an op's declaration asks of a node beyond its signature: the `where` clauses, and the
// versions that have each attribute. Evaluation is more lenient, but no rewrite may build a node
// that another runtime would refuse to load.
#pragma once

#include "graph/graph.h"
#include "terms/scope.h"

// Whether the node meets a compiled condition for certain. Leaves the trail as it was.
bool rw_node_meets(rw_scope *scope, rw_node_function *condition, const rw_node *node);

// Why the version of the dialect that the module imports forbids the node, or NULL. The text lies
// in the scope's scratch. A dtype that the language cannot name, or that is not known, passes only
// if a node on the trail has the same op and has that dtype on the same port.
const char *rw_schema_breach(rw_scope *scope, const rw_node *node);

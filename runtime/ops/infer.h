// Filling in the facts of values.
#pragma once

#include "ops/semantics.h"

// Sets the facts of the node's outputs from those of its inputs, by its semantics or its meaning.
// Nothing is known of an undeclared op's outputs. A fed value is never a constant. On failure the
// node is marked invalid, and its outputs still have facts, which say nothing.
bool rw_infer_node(rw_node *node, rw_error *error);

// Sorts the graph and infers every node. With `strict`, the first invalid node is an error.
bool rw_infer_graph(rw_graph *graph, bool strict, rw_error *error);

// Gives a new node the attributes that follow from its operands, such as T and N.
void rw_derive_attrs(rw_node *node);

// Checks and infers a node on facts other than those in its graph. The caller has set each output's
// identity and zeroed the rest.
bool rw_infer_call(rw_inference *call);

// Puts the node's name and op before the error's message, and returns false.
bool rw_fail_at(const rw_node *node, rw_error *error);

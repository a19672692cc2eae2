// What the public calls that build and change a graph share.
#pragma once

#include "graph/graph.h"

// Gives each node facts and an `order`, unless only those calls have changed the graph since it
// last did. The list of nodes stays as it is, since the caller may be going through it.
bool rw_prepare_edit(rw_graph *graph, rw_error *error);

// Infers the graph again in that way.
bool rw_refresh_facts(rw_graph *graph, rw_error *error);

// Notes a new node, whose operands are set.
void rw_note_added(rw_node *node);

// Takes back the newest node, which has not been noted.
void rw_take_back(rw_node *node);

// `role` names it in the message.
bool rw_check_node_of(const rw_graph *graph, const rw_node *node, const char *role,
                      rw_error *error);
bool rw_check_value_of(const rw_graph *graph, const rw_value *value, const char *role,
                       rw_error *error);

// The graph's own copy of an application's tensor, or NULL if that is not one of numbers.
const rw_tensor *rw_copy_given_tensor(rw_graph *graph, const rw_tensor *tensor, rw_error *error);

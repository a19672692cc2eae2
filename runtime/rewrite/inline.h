// Replacing calls by the bodies of their functions.
#pragma once

#include "rewrite/functions.h"

// Inlines PartitionedCall, StatefulPartitionedCall and direct calls in the graph's module, and does
// no other rewriting. The graph is left unsorted, and the new nodes without facts.
bool rw_inline_calls(rw_graph *graph, rw_error *error);

// As that, in a rewrite.
struct rw_job;
void rw_inline(struct rw_job *job);

// Replaces the call by a copy of the body, with the call's name as its scope.
void rw_splice_body(rw_node *call, const rw_graph *body, rw_arena *scratch);

// The dtype of an output of the call, if that can be told.
rw_dtype rw_call_dtype(const rw_node *call, const rw_graph *body, int port);

// Lone stages: the heavy nodes of a stage that is evaluated node by node. The inputs for which one
// is planned have data only where they are constants or may decide a shape, and a plan holds
// for those very ones.
#pragma once

#include "exec/plan.h"

static inline bool rw_could_be_sizes(const rw_tensor *tensor) {
    return rw_dtype_is_integer(tensor->dtype) && rw_tensor_count(tensor) <= RW_MAX_RANK;
}

void rw_add_lone_stages(rw_stage *plain);

// NULL if the node has none. Threads can ask at once.
rw_stage *rw_find_lone_stage(const rw_stage *plain, const rw_node *node);

// The stage's node alone on the plan's inputs, with a result for each output that is read.
const rw_graph *rw_lone_graph(const rw_model *model, rw_plan *plan, rw_error *error);

// The state of a plan in the making, for the planners that move views and not data.
#pragma once

#include "exec/plan.h"

typedef struct rw_placement {
    const rw_view *view;
    const rw_view *wish;   // Where a reader would like to find it.
    const rw_view *dense;  // A copy, if some reader needed one.
    const rw_view *floats; // Likewise.
    uint32_t planned_reads;
    bool is_packed;
} rw_placement;

typedef struct rw_planning {
    rw_planner planner;
    rw_plan *plan;
    rw_model *model;
    bool is_only_plan;
    rw_placement **placements; // By node id and port.
    uint32_t *times;           // By node id: its place in the plan, or 0.
    uint32_t now;
    rw_memory *foresight; // Of the last contraction: see contract/foresight.h.
    double bytes;         // Read and written by the step to come.
} rw_planning;

static inline rw_planning *rw_planning_of(rw_planner *planner) {
    return (rw_planning *)planner;
}

const rw_view *rw_plan_keep_view(rw_planner *planner, const rw_view *view);
const rw_view *rw_plan_constant_view(rw_planner *planner, const rw_tensor *tensor);

// A new buffer, for this node's steps.
const rw_view *rw_plan_dense(rw_planner *planner, rw_dtype dtype, int rank, const int64_t *sizes);

// As float32, with size 1 on any axis that was broadcast. An input is converted once for all
// readers.
const rw_view *rw_plan_as_floats(rw_planner *planner, const rw_view *view);
const rw_view *rw_plan_float_input(rw_planner *planner, int index);

// Whether the output could take the place of this input.
bool rw_plan_can_overwrite(rw_planner *planner, int port, const rw_view *view);

// Says that the output is this view of data that is there already.
void rw_plan_alias(rw_planner *planner, int port, const rw_view *view);

// Before any step is planned, nodes are visited from last to first to pass on wishes.
typedef void rw_wisher(rw_planner *planner);
rw_wisher *rw_find_wisher(const rw_op *op);

// Where output 0 is wanted, or NULL. With `insist`, a new buffer in place of NULL.
const rw_view *rw_output_wish(rw_planner *planner, bool insist);

// An input's first wish stands.
void rw_wish_input(rw_planner *planner, int index, const rw_view *view);

// The step of last resort, and that of an application's kernel.
void rw_plan_evaluation(rw_planner *planner);

// What products and dense convolutions have in common, whichever algorithm runs them.
#pragma once

#include "exec/contract/epilogue.h"
#include "exec/contract/foresight.h"
#include "exec/contract/geometry.h"
#include "exec/contract/packing.h"
#include "exec/contract/tiling.h"

typedef struct rw_contraction {
    const rw_view *input, *output;
    const rw_body *prologue; // Only without windows.
    size_t plane_rows;       // Of the prologue.
    bool has_windows;
    rw_windows windows;
    size_t rows, groups;
    rw_right_side right;
    rw_epilogue epilogue;
} rw_contraction;

static inline double rw_contraction_flops(const rw_contraction *contraction) {
    const rw_packed *layout = &contraction->right.layout;
    return 2.0 * (double)contraction->rows * (double)(layout->depth << layout->in_pairs) *
           (double)layout->columns * (double)contraction->groups;
}

// Leaves a step that multiplies each row, or each window, by the right side.
void rw_plan_direct(rw_planner *planner, const rw_contraction *of);

// Leaves a step by Winograd's algorithm, if that applies and is faster.
bool rw_plan_winograd(rw_planner *planner, const rw_contraction *contraction);

// Leaves the steps that multiply `of->input` by input `index`, and take that through the node's
// epilogue to its output.
void rw_plan_rows(rw_planner *planner, rw_contraction *of, int index, rw_matrices weights);

// Turning elementwise nodes into programs, alone or as the body of a fused node.
#pragma once

#include "exec/step.h"

typedef struct rw_body {
    rw_program program;
    // The program's operands, broadcast to [planes..., rows, columns].
    const rw_view *operands;
    int operand_count;
} rw_body;

// Whether the graph is elementwise ops, with one result, that fit a program. That the tile and the
// result are float32 is the caller's to check.
bool rw_body_compiles(const rw_graph *graph, rw_arena *arena);

// For an epilogue or a prologue. The graph's parameter 0 is the tile, whose whole has the sizes of
// `whole`, and parameter i > 0 is input `first_input + i - 1` of the node. A tile's columns are the
// last axis and its rows all the others. Scalar constants become values in the instructions.
//
// Each tile lies in one plane: at one index of the first `plane_axes` axes, from which its rows
// count. Operands that vary by plane, such as a gate for each image of a batch or a mask for each
// sequence, then need no copy.
const rw_body *rw_plan_body(rw_planner *planner, const rw_graph *graph, int first_input,
                            const rw_shape *whole, int plane_axes);

// These fill `operands`, which has room for RW_MAX_OPERANDS, for kernels->program. The first is for
// a body with no plane axes.
void rw_body_operands(const rw_run *run, const rw_body *body, rw_operand *operands);
void rw_body_operands_in_plane(const rw_run *run, const rw_body *body, size_t plane,
                               rw_operand *operands);

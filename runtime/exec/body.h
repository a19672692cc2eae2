// Turning elementwise nodes into programs, alone or as the body of a fused node.
#pragma once

#include "exec/step.h"

typedef struct rw_body {
    rw_program program;
    // The program's operands, broadcast to the result's sizes.
    const rw_view *operands;
    int operand_count;
} rw_body;

// Whether the graph is float32 elementwise ops, with one result, that fit a program.
bool rw_body_compiles(const rw_graph *graph, rw_arena *arena);

// For an epilogue or a prologue. The graph's parameter 0 is the tile, whose whole has the sizes of
// `whole`, and parameter i > 0 is input `first_input + i - 1` of the node. A tile's columns are the
// last axis and its rows all the others. Scalar constants become values in the instructions.
const rw_body *rw_plan_body(rw_planner *planner, const rw_graph *graph, int first_input,
                            const rw_shape *whole);

// Fills `operands`, which has room for RW_MAX_OPERANDS, for kernels->program.
void rw_body_operands(const rw_run *run, const rw_body *body, rw_operand *operands);

// The instructions for an activation as `fused_ops` names it, such as "Relu6" or "GeluExact".
// There are none if the name is unknown.
rw_program rw_activation_program(rw_arena *arena, const char *name, float leaky_relu_alpha);

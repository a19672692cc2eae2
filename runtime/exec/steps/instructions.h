// Compiles elementwise nodes to a program for the accumulator machine of kernels/program.h.
#pragma once

#include "graph/graph.h"
#include "kernels/program.h"

typedef struct rw_translated {
    rw_program program;
    const rw_value *operands[RW_MAX_OPERANDS]; // What each of the program's operands stands for.
    int operand_count;
} rw_translated;

// Gives a value's data, if it is a constant.
typedef const rw_tensor *rw_constant_finder(const rw_value *value, const void *context);

typedef struct rw_source_nodes {
    const rw_node *first, *last; // In order. The values that these do not compute are operands.
    const rw_value *tile;        // What the accumulator starts with, or NULL.
    const rw_value *result;
    rw_constant_finder *find_constant;
    const void *context;
    rw_dtype (*input_dtype)(const rw_value *value, const void *context);
} rw_source_nodes;

// False if an op or a dtype has no instruction, or the machine is too small.
bool rw_translate_nodes(const rw_source_nodes *source, rw_arena *arena, rw_translated *compiled);

bool rw_op_has_instruction(const rw_op *op);

// Roughly what each element takes on one core.
double rw_program_cycles(const rw_program *program, size_t lanes);

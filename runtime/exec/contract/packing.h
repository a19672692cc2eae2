// Right sides in the kernels' layout: packed once if they are constant, and else in each run.
#pragma once

#include "exec/step.h"

typedef struct rw_packed_input {
    float *constant;
    const rw_view *temporary; // If it is not constant.
} rw_packed_input;

// Rows of the input that become a span of one matrix's depth. Offsets count floats.
typedef struct rw_piece {
    rw_packed layout;
    rw_span depth;
    size_t from, to; // The rows in the input, and the matrix in the result.
} rw_piece;

typedef struct rw_pieces {
    RW_ARRAY(rw_piece) list;
    size_t stride; // Of the dense input, and its orientation, as kernels->pack takes them.
    bool transposed;
    size_t size; // Of the result.
} rw_pieces;

// `form` tells this packing from any other of the same constant.
rw_packed_input rw_plan_pieces(rw_planner *planner, int index, const char *form, rw_pieces *pieces);

static inline float *rw_packed_data(const rw_run *run, const rw_packed_input *input) {
    return input->temporary ? rw_view_data(run, input->temporary) : input->constant;
}

// Matrices of one layout.
typedef struct rw_right_side {
    rw_packed layout;
    rw_packed_input input;
} rw_right_side;

// An input that is [depth][groups][columns], or [groups][depth][columns] if stacked. Transposed, it
// is [columns][groups][depth].
typedef struct rw_matrices {
    size_t columns, groups, taps; // For the last two, 0 means 1.
    bool transposed, stacked;
    bool in_pairs; // Whether to round it to bfloat16.
} rw_matrices;

rw_right_side rw_plan_right_side(rw_planner *planner, int index, rw_matrices source);

// Whether bfloat16 is allowed, and is worth the rounding of a left side with so many channels.
bool rw_suits_pairs(const rw_planner *planner, size_t channels, size_t columns);

static inline rw_packed rw_right_matrix(const rw_run *run, const rw_right_side *side,
                                        size_t group) {
    rw_packed matrix = side->layout;
    matrix.data = rw_packed_data(run, &side->input) + group * matrix.size;
    return matrix;
}

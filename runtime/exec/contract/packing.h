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
    rw_piece *list;
    size_t count;
    size_t stride; // Of the dense input, and its orientation, as kernels->pack takes them.
    bool transposed;
    size_t size; // Of the result.
} rw_pieces;

// For a constant input. `form` tells this packing from any other of the same constant.
rw_packed_input rw_pack_pieces(rw_compilation *compilation, int index, const char *form,
                               const rw_pieces *pieces);

// For any other: leaves a step that packs it.
rw_packed_input rw_bind_pieces(rw_binder *binder, int index, const rw_pieces *pieces);

static inline float *rw_packed_data(const rw_run *run, const rw_packed_input *input) {
    return input->temporary ? rw_view_data(run, input->temporary) : input->constant;
}

// Matrices of one layout. With several `depth_parts`, they are stretches of one matrix's depth.
typedef struct rw_right_side {
    rw_packed layout;
    rw_packed_input input;
    size_t depth_parts;
} rw_right_side;

// An input that is [depth][groups][columns]. Transposed, it is [columns][depth].
typedef struct rw_matrices {
    size_t columns, groups, taps; // For the last two, 0 means 1.
    bool transposed;
    bool in_pairs; // Whether to round it to bfloat16.
} rw_matrices;

// The constant in an input, if it is float32, is not empty and has this rank; or NULL.
const rw_tensor *rw_constant_weights(const rw_compilation *compilation, int index, int rank);

rw_right_side rw_pack_right_side(rw_compilation *compilation, int index, rw_matrices source);

// `packed` is what that gave, or all zeros.
rw_right_side rw_bind_right_side(rw_binder *binder, int index, const rw_right_side *packed,
                                 rw_matrices source);

// Whether bfloat16 is allowed, and is worth the rounding of a left side with so many channels.
bool rw_suits_pairs(const rw_kernels *kernels, rw_precision precision, size_t channels,
                    size_t columns);

static inline rw_packed rw_right_matrix(const rw_run *run, const rw_right_side *side,
                                        size_t group) {
    rw_packed matrix = side->layout;
    matrix.data = rw_packed_data(run, &side->input);
    if (side->depth_parts > 1) {
        matrix.depth_before = group * matrix.depth;
        matrix.depth_beside = (side->depth_parts - 1) * matrix.depth;
        matrix.size *= side->depth_parts;
    } else {
        matrix.data += group * matrix.size;
    }
    return matrix;
}

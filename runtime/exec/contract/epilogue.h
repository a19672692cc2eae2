// Elementwise work that follows a contraction. A leading bias, residual and clamp happen in the
// kernel's registers; the rest runs over each tile while that is in cache.
#pragma once

#include "exec/steps/body.h"

typedef struct rw_epilogue {
    const rw_body *body; // NULL if there is nothing to do.
    int bias, addend;    // Operands of the body, or -1.
    const rw_instruction *clamp;
    rw_program rest;
} rw_epilogue;

// What a kernel's sink can do. The third takes a bias and a residual, and the last no bias.
typedef enum rw_sink_skill {
    RW_SINK_STORES,
    RW_SINK_BIASES,
    RW_SINK_ADDS,
    RW_SINK_ONLY_ADDS
} rw_sink_skill;

rw_epilogue rw_bind_epilogue(rw_binder *binder, const rw_compiled_body *body, const rw_shape *whole,
                             rw_sink_skill skill);

// Hands the sink what it can do of the start of `rest`.
void rw_peel_epilogue(rw_epilogue *epilogue, rw_sink_skill skill);

// The node's output, which takes the place of the residual if it can.
const rw_view *rw_bind_epilogue_output(rw_binder *binder, const rw_epilogue *epilogue);

// An epilogue with the addresses of one run.
typedef struct rw_placed_epilogue {
    const rw_kernels *kernels;
    const rw_epilogue *parts;
    rw_operand operands[RW_MAX_OPERANDS];
} rw_placed_epilogue;

void rw_place_epilogue(const rw_run *run, const rw_epilogue *epilogue, rw_placed_epilogue *bound);

// These take a tile whose input is not set: first a kernel fills its output through the sink, and
// then the rest is done in place.
rw_sink rw_tile_sink(const rw_placed_epilogue *epilogue, const rw_tile *tile);
void rw_finish_tile(const rw_placed_epilogue *epilogue, rw_tile tile);

// Both, around a product.
void rw_multiply_tile(const rw_placed_epilogue *epilogue, rw_gemm *gemm, size_t right_column,
                      rw_tile tile);

// Part of a whole output, of floats or bytes.
static inline rw_tile rw_output_tile(const rw_run *run, const rw_view *output, rw_span rows,
                                     rw_span columns) {
    size_t stride = rw_view_row_stride(output);
    size_t first = rows.first * stride + columns.first;
    void *data = rw_view_data(run, output);
    bool has_bytes = rw_is_bytes(output->dtype);
    return (rw_tile){.output = has_bytes ? NULL : (float *)data + first,
                     .bytes = has_bytes ? (uint8_t *)data + first : NULL,
                     .output_stride = stride,
                     .rows = rows.count,
                     .columns = columns.count,
                     .first_row = rows.first,
                     .first_column = columns.first};
}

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
void rw_bind_direct(rw_binder *binder, const rw_contraction *of);

// A filter in the forms that Winograd's algorithm needs beside the direct one.
typedef struct rw_winograd_filter {
    const float *margins;     // NULL if the algorithm does not apply.
    const float *transformed; // NULL if that is done in each run.
} rw_winograd_filter;

rw_winograd_filter rw_compile_winograd(rw_compilation *compilation, const rw_window *window,
                                       const rw_right_side *right);

// Leaves a step by that algorithm, if it applies and is faster.
bool rw_bind_winograd(rw_binder *binder, const rw_contraction *of,
                      const rw_winograd_filter *filter);

// Leaves the steps that multiply `of->input` by `of->right`, and take that through the epilogue to
// the node's output.
void rw_bind_rows(rw_binder *binder, rw_contraction *of, const rw_compiled_body *after);

// Leaves a step for a convolution whose groups rw_is_narrow_group accepts, and that has as many
// outputs as inputs.
void rw_bind_narrow_groups(rw_binder *binder, const rw_geometry *geometry,
                           const rw_compiled_body *after);

// The weights of a product, which have these two sizes.
rw_matrices rw_product_matrix(const rw_kernels *kernels, rw_precision precision,
                              const int64_t *sizes, bool transposed);

// Leaves a step that rounds an image to rows of pairs of bfloat16, for a reader that takes each
// pixel several times.
const rw_view *rw_bind_pairing(rw_binder *binder, const rw_view *image);

// Packs the constant matrix in input 1 of a product. All zeros if there is none.
rw_right_side rw_pack_product(rw_compilation *compilation);

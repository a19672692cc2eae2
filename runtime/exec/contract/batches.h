// Batches of matrices, which are views whose last two axes are the matrices'.
#pragma once

#include "exec/contract/tiling.h"

static inline void *rw_matrix_of(const rw_run *run, const rw_view *view, size_t item) {
    return (char *)rw_view_data(run, view) +
           rw_view_locate(view, view->rank - 2, item) * (int64_t)rw_dtype_size(view->dtype);
}

static inline size_t rw_line_stride(const rw_view *view) {
    return (size_t)view->strides[view->rank - 2];
}

// With contiguous lines, and the output's batch sizes.
static inline const rw_view *rw_bind_batched_side(rw_binder *binder, rw_view view) {
    const rw_view *arranged = rw_bind_arrange(binder, &view, RW_LINES);
    const rw_shape *output = rw_output_shape(binder, 0);
    int64_t sizes[RW_MAX_RANK];
    for (int axis = 0; axis < output->rank; axis++)
        sizes[axis] = axis < output->rank - 2 ? output->dims[axis]
                                              : view.sizes[axis + view.rank - output->rank];
    view = rw_view_broadcast(arranged, output->rank, sizes);
    return rw_duplicate(binder->arena, &view, 1, sizeof view);
}

// Views: where a binding keeps a tensor. Many can share one region of memory, so that slicing,
// joining, reshaping and transposing move no data.
#pragma once

#include <rwc/tensor.h>

typedef struct rw_view {
    rw_dtype dtype;
    int rank;
    int64_t sizes[RW_MAX_RANK];
    int64_t strides[RW_MAX_RANK]; // In elements. May be zero, or negative in RW_STRIDED.
    uint32_t region;
    int64_t offset; // In elements.
} rw_view;

// Each admits all those before it.
typedef enum rw_layout {
    RW_DENSE,   // Row-major with no gaps.
    RW_ROWS,    // The last axis is contiguous, and its rows lie rw_view_row_stride apart.
    RW_LINES,   // The last axis is contiguous; the other strides are free, but not negative.
    RW_STRIDED, // Anything.
} rw_layout;

rw_view rw_view_dense(rw_dtype dtype, int rank, const int64_t *sizes, uint32_t region);
void rw_view_make_dense(rw_view *view, int rank, const int64_t *sizes); // At the same start.
bool rw_view_has_layout(const rw_view *view, rw_layout layout);
bool rw_view_equal(const rw_view *a, const rw_view *b);

// The last size, or 1 for a scalar.
static inline size_t rw_view_columns(const rw_view *view) {
    return view->rank ? (size_t)view->sizes[view->rank - 1] : 1;
}

// The product of the others.
static inline size_t rw_view_rows(const rw_view *view) {
    size_t rows = 1;
    for (int axis = 0; axis + 1 < view->rank; axis++)
        rows *= (size_t)view->sizes[axis];
    return rows;
}

size_t rw_view_count(const rw_view *view);
size_t rw_view_row_stride(const rw_view *view);

// The same elements under other sizes. False if no strides can do that.
bool rw_view_reshape(const rw_view *view, int rank, const int64_t *sizes, rw_view *result);
rw_view rw_view_broadcast(const rw_view *view, int rank, const int64_t *sizes);
rw_view rw_view_distinct(const rw_view *view); // Undoes broadcasting.
rw_view rw_view_slice(const rw_view *view, int axis, int64_t first, int64_t count);
rw_view rw_view_reverse(const rw_view *view, int axis);

// Axis i of the result is axis order[i] of the view.
rw_view rw_view_transpose(const rw_view *view, const int *order);
rw_view rw_view_flip(const rw_view *view); // Swaps the last two axes.

// For views of equal sizes: drops axes of size 1 and joins neighbours that all of them step through
// evenly, then adds leading axes of size 1 up to `least_rank`.
void rw_views_simplify(rw_view *views, int count, int least_rank);

// How many elements from the view's start item `index` of its first `axes` axes lies.
int64_t rw_view_locate(const rw_view *view, int axes, size_t index);

// The one inner loop of plain products and convolutions.
#pragma once

#include <rwc/tensor.h>

// Rows of consecutive elements. The offset and the stride count elements.
typedef struct rw_matrix {
    const void *data;
    int64_t offset, stride;
} rw_matrix;

// Adds left[rows, depth] times right[depth, columns] to `sum`, whose data must be writable. All
// three have one wide dtype.
void rw_multiply_add(rw_dtype dtype, rw_matrix sum, rw_matrix left, rw_matrix right, int64_t rows,
                     int64_t depth, int64_t columns);

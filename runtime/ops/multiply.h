// The one inner loop of plain products and convolutions.
#pragma once

#include <rwc/tensor.h>

// Rows of consecutive elements. The offset and the stride count elements.
typedef struct rw_rows {
    const void *data;
    int64_t offset, stride;
} rw_rows;

// Adds left[rows, depth] times right[depth, columns] to `sum`, whose data must be writable. All
// three have one wide dtype.
void rw_multiply_add(rw_dtype dtype, rw_rows sum, rw_rows left, rw_rows right, int64_t rows,
                     int64_t depth, int64_t columns);

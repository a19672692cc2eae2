// Where the parts of an rw_packed_bytes lie.
#pragma once

#include "kernels/tile.h"

INLINE size_t padded_columns(size_t columns) {
    return rw_round_up(columns, 16);
}

INLINE size_t width_at(const rw_packed_bytes *right, size_t column) {
    return rw_lesser(right->panel, rw_round_up(right->columns - column, LANES));
}

INLINE int32_t *panel_at(const rw_packed_bytes *right, size_t column) {
    return (int32_t *)right->data + column * right->words;
}

INLINE int32_t *column_sums(const rw_packed_bytes *right) {
    return panel_at(right, padded_columns(right->columns));
}

INLINE int32_t *column_zeros(const rw_packed_bytes *right) {
    return column_sums(right) + padded_columns(right->columns);
}

// The baseline does without Winograd's algorithm, to keep the library small.
#if LANES > 4 || defined(RW_FOR_NEON)
#define HAS_POINTS true
#else
#define HAS_POINTS false
#endif

// multiply_points, which levels share but for their tile.
void KERNEL(multiply_points_with)(panel_multiplier *multiply, const rw_byte_points *left,
                                  const rw_packed_bytes *right, rw_span columns, int32_t *sums,
                                  size_t stride, rw_memory next, void *scratch);

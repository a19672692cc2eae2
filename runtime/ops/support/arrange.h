// Moving elements between tensors, for the ops that do little else.
#pragma once

#include "ops/support/operands.h"
#include "ops/support/walk.h"
#include "ops/support/wide.h"

#include <inttypes.h>

// Refuses an index outside [0, size).
bool rw_reject_index(rw_evaluation *call, int64_t index, int64_t size);
static inline bool rw_check_index(rw_evaluation *call, int64_t index, int64_t size) {
    return (index >= 0 && index < size) || rw_reject_index(call, index, size);
}

// The product of the sizes of axes first <= axis < end.
int64_t rw_count_axes(const rw_tensor *tensor, int first, int end);

// Copies `count` consecutive elements between tensors of one dtype.
void rw_copy_run(rw_tensor *target, int64_t to, const rw_tensor *source, int64_t from,
                 int64_t count);

// Sets every element to a scalar, or to zero if that is NULL.
void rw_fill(rw_tensor *target, const rw_tensor *scalar);

// Copies all of `part` into, or out of, the box of `whole` that starts at `corner`.
void rw_paste(rw_tensor *whole, const int64_t *corner, const rw_tensor *part);
void rw_crop(rw_tensor *part, const rw_tensor *whole, const int64_t *corner);

// A copy of `length` positions of an axis. Without `keeps_axis` that is one, and the axis goes.
rw_tensor *rw_part_along(rw_arena *arena, const rw_tensor *whole, int axis, int64_t start,
                         int64_t length, bool keeps_axis);

// Axis i of `target` is axis order[i] of the source, which is seen as having `sizes`.
void rw_permute(void *target, const void *source, size_t element_size, int rank,
                const int64_t *sizes, const int *order);

// Fills the first output from the first input: along each axis, position i comes from position
// source_of(call, axis, i).
void rw_remap(rw_evaluation *call,
              int64_t (*source_of)(const rw_evaluation *call, int axis, int64_t position));

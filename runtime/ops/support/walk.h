// The one loop over strided and broadcast operands. It visits an index space in row-major order, a
// row at a time, and makes rows as long as the strides allow:
//
//     rw_walk walk;
//     rw_walk_over(&walk, output->rank, output->sizes);
//     rw_walk_add_tensor(&walk, output);
//     rw_walk_add_tensor(&walk, input);
//     while (rw_walk_next(&walk))
//         for (int64_t i = 0; i < walk.length; i++)
//             y[walk.offsets[0] + i * walk.steps[0]] = x[walk.offsets[1] + i * walk.steps[1]];
#pragma once

#include "graph/tensor.h"

// Ops such as Tile see each axis as two.
enum { RW_WALK_RANK = 2 * RW_MAX_RANK, RW_WALK_OPERANDS = 4 };

// Offsets, steps and strides count elements.
typedef struct rw_walk {
    int64_t length; // Of each row.
    int64_t offsets[RW_WALK_OPERANDS], steps[RW_WALK_OPERANDS];

    int rank, operand_count;
    bool started, in_any_order;
    int64_t sizes[RW_WALK_RANK], position[RW_WALK_RANK];
    int64_t strides[RW_WALK_OPERANDS][RW_WALK_RANK];
} rw_walk;

void rw_walk_over(rw_walk *walk, int rank, const int64_t *sizes);

// The next operand: one with a stride for each axis, which may be zero or negative, or a dense one
// that broadcasts to the walk's sizes.
void rw_walk_add(rw_walk *walk, int64_t offset, const int64_t *strides);
void rw_walk_add_tensor(rw_walk *walk, const rw_tensor *tensor);

// Lets rows run along the axis before the last, if the last is too short to make good ones.
static inline void rw_walk_in_any_order(rw_walk *walk) {
    walk->in_any_order = true;
}

// Moves to the first or next row. False at the end, and at once if a size is zero.
bool rw_walk_next(rw_walk *walk);

// Calls an inline function with `size` as its last argument, and as a constant if it is a common
// size of element. That turns each memcpy of one element into a move.
#define RW_WITH_SIZE(size, function, ...)                                                          \
    ((size) == 4   ? function(__VA_ARGS__, 4)                                                      \
     : (size) == 8 ? function(__VA_ARGS__, 8)                                                      \
     : (size) == 1 ? function(__VA_ARGS__, 1)                                                      \
                   : function(__VA_ARGS__, size))
#define RW_SIZED static inline __attribute__((always_inline))

void rw_copy_elements(void *target, int64_t target_step, const void *source, int64_t source_step,
                      int64_t count, int64_t element_size);

// Runs a walk of two operands, copying the second to the first.
void rw_walk_copy(rw_walk *walk, void *target, const void *source, size_t element_size);

// Fills all of `target` from a tensor of its dtype that broadcasts to it.
void rw_broadcast_copy(rw_tensor *target, const rw_tensor *source);

void rw_dense_strides(int rank, const int64_t *sizes, int64_t *strides);

// A tensor seen as [outer, length, inner] around one axis.
typedef struct rw_slab {
    int64_t outer, length, inner;
} rw_slab;
rw_slab rw_slab_around(const rw_tensor *tensor, int axis);

// Where ops read their input, for the executor's own steps. Inference has accepted the node.
#pragma once

#include "graph/graph.h"

// A StridedSlice as a view: sets the step of each output axis, and returns the offset of the first
// element. Only the data of inputs 1 to 3 is read.
int64_t rw_strided_slice_steps(const rw_node *node, const rw_tensor *const *inputs,
                               const rw_tensor *output, const int64_t *input_strides,
                               int64_t *steps);

// The two input positions that a resize mixes along one axis. For the nearest, they are one.
typedef struct rw_blend {
    int64_t low, high;
    float share; // Of the high one.
} rw_blend;
rw_blend rw_resize_blend(const rw_node *node, int64_t input_size, int64_t output_size,
                         int64_t position);

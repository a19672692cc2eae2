// Constants that repeat a value. A GraphDef lists only their first elements, and a large one stays
// so in memory until something needs all of it.
#pragma once

#include "graph/graph.h"

// The bytes that a constant may have and still be expanded wherever it is met.
enum { RW_LARGEST_EXPANDED = 1 << 20 };

// What the `tensor` of a compact attribute points at.
typedef struct rw_compact {
    rw_tensor whole; // With no data.
    rw_tensor start; // A vector that is not empty. Its last element repeats.
} rw_compact;

// The start has `count` elements, which are zero.
rw_compact *rw_compact_new(rw_graph *graph, const rw_tensor *header, int64_t count);

// The start of a compact attribute, or of a compact Const that is not fed; else NULL.
const rw_tensor *rw_attr_start(const rw_attr *attr);
const rw_tensor *rw_value_start(const rw_value *value);

// Fills the rest of the tensor with the last element of its first `filled` bytes.
void rw_tensor_repeat_last(rw_tensor *tensor, size_t filled);

// Whether it has elements, and all have the same bits.
bool rw_tensor_is_uniform(const rw_tensor *tensor);

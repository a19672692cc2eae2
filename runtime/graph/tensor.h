// Tensors inside the library.
#pragma once

#include "graph/arena.h"

#include <rwc/tensor.h>

// No tensor may have more elements, so that products of sizes and strides cannot overflow.
#define RW_MAX_ELEMENTS ((int64_t)1 << 40)

bool rw_dtype_is_float(rw_dtype dtype);
bool rw_dtype_is_integer(rw_dtype dtype); // Not bool.
bool rw_dtype_is_unsigned(rw_dtype dtype);

// Both round to nearest even.
uint16_t rw_f16_from_real(double value);
uint16_t rw_bf16_from_float(float value);
float rw_f16_to_float(uint16_t bits);
float rw_bf16_to_float(uint16_t bits);

// The element count, or -1 if a size is negative or the non-zero sizes pass RW_MAX_ELEMENTS.
int64_t rw_count_sizes(int rank, const int64_t *sizes);

// Whether a tensor of this type can hold data.
bool rw_tensor_check_type(rw_dtype dtype, int rank, const int64_t *sizes, rw_error *error);

// A tensor with no data yet.
rw_tensor rw_tensor_header(rw_dtype dtype, int rank, const int64_t *sizes);

// A zeroed tensor that lasts as long as the arena. For a graph's constants see rw_graph_tensor.
rw_tensor *rw_tensor_new(rw_arena *arena, rw_dtype dtype, int rank, const int64_t *sizes);

bool rw_tensor_same_type(const rw_tensor *a, const rw_tensor *b); // Dtype and sizes.

// Bit for bit. A tensor with no data equals only itself.
bool rw_tensor_equal(const rw_tensor *a, const rw_tensor *b);

// Reads only a sample of a large tensor.
uint64_t rw_tensor_hash(const rw_tensor *tensor);

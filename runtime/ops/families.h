// Each family lists its ops, up to one with no name. A new context binds them by name to the
// prelude's TensorFlow declarations.
#pragma once

#include "ops/semantics.h"

#define RW_FAMILIES(X)                                                                             \
    X(rw_unary_ops)                                                                                \
    X(rw_arithmetic_ops)                                                                           \
    X(rw_logic_ops)                                                                                \
    X(rw_cast_ops)                                                                                 \
    X(rw_reduce_ops)                                                                               \
    X(rw_ranking_ops)                                                                              \
    X(rw_softmax_ops)                                                                              \
    X(rw_segment_ops)                                                                              \
    X(rw_scoped_ops)                                                                               \
    X(rw_reshape_ops)                                                                              \
    X(rw_generate_ops)                                                                             \
    X(rw_join_ops)                                                                                 \
    X(rw_slice_ops)                                                                                \
    X(rw_permute_ops)                                                                              \
    X(rw_pad_ops)                                                                                  \
    X(rw_block_ops)                                                                                \
    X(rw_gather_ops)                                                                               \
    X(rw_along_ops)                                                                                \
    X(rw_filter_ops)                                                                               \
    X(rw_diagonal_ops)                                                                             \
    X(rw_resize_ops)                                                                               \
    X(rw_product_ops)                                                                              \
    X(rw_convolution_ops)                                                                          \
    X(rw_pool_ops)                                                                                 \
    X(rw_normalize_ops)                                                                            \
    X(rw_list_ops)                                                                                 \
    X(rw_recurrence_ops)                                                                           \
    X(rw_basic_ops)                                                                                \
    X(rw_control_ops)

// These bind to ONNX's declarations. Its other ops have meanings instead.
#define RW_ONNX_FAMILIES(X)                                                                        \
    X(rw_onnx_control_ops)                                                                         \
    X(rw_onnx_sequence_ops)                                                                        \
    X(rw_onnx_random_ops)                                                                          \
    X(rw_onnx_box_ops)

#define RW_DECLARE_FAMILY(name) extern const rw_semantics name[];
RW_FAMILIES(RW_DECLARE_FAMILY)
RW_ONNX_FAMILIES(RW_DECLARE_FAMILY)

// The kinds of step that kinds.c lists, by the file that defines them.
#pragma once

#include "exec/step.h"

// NULL if the node has none.
const rw_step_kind *rw_find_step_kind(const rw_node *node);

// steps/aliases.c
extern const rw_step_kind rw_reshape_step, rw_transpose_step, rw_broadcast_step, rw_reverse_step,
    rw_slice_step, rw_strided_slice_step, rw_split_step, rw_uneven_split_step, rw_unpack_step,
    rw_tile_step, rw_space_to_depth_step, rw_depth_to_space_step, rw_identity_step, rw_switch_step,
    rw_merge_step;

// steps/body.c
extern const rw_step_kind rw_elementwise_step, rw_map_step;

// steps/convert.c
extern const rw_step_kind rw_narrowing_step;

// steps/joins.c
extern const rw_step_kind rw_join_step, rw_pad_step, rw_mirror_pad_step;

// steps/normalize.c
extern const rw_step_kind rw_softmax_step, rw_norm_step;

// steps/pick.c
extern const rw_step_kind rw_gather_step, rw_extreme_step;

// steps/pool.c
extern const rw_step_kind rw_pool_step;

// steps/quantize.c
extern const rw_step_kind rw_dynamic_quantizing_step;

// steps/reduce.c
extern const rw_step_kind rw_reduction_step;

// steps/resample.c
extern const rw_step_kind rw_resample_step;

// steps/resize.c
extern const rw_step_kind rw_resize_step;

// steps/rotary.c
extern const rw_step_kind rw_rotary_step;

// attention/step.c
extern const rw_step_kind rw_attention_step;

// contract/dense.c
extern const rw_step_kind rw_matmul_step, rw_product_step, rw_convolution_step;

// contract/batched.c
extern const rw_step_kind rw_batched_product_step;

// contract/depthwise.c
extern const rw_step_kind rw_depthwise_step;

// contract/integer.c
extern const rw_step_kind rw_integer_step;
extern const rw_step_kind rw_integer_batch_step;

// contract/narrow.c
extern const rw_step_kind rw_block_product_step, rw_half_product_step;

// contract/transposed.c
extern const rw_step_kind rw_transposed_convolution_step;

// Makes the output a reshaping of the view, or else a copy of it.
void rw_alias_reshaped(rw_binder *binder, int port, const rw_view *view);

// The plain evaluation of a large elementwise node, on all threads. False for any other node.
bool rw_bind_shared_evaluation(rw_binder *binder, const char *label);

// The step of last resort, and that of an application's kernel.
void rw_bind_evaluation(rw_binder *binder, const char *label);

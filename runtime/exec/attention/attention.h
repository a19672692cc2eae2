// What the two ways to run _Attention share. Both take the keys a block at a time, through one
// product, a running softmax and the other product, so the scores never leave the cache.
#pragma once

#include "exec/steps/body.h"

// Keys or values: [groups..., depth, columns], as the right side of their product.
typedef struct rw_attended {
    const rw_view *view;
    size_t stride;   // Between its contiguous lines.
    bool transposed; // Whether those are its columns.
} rw_attended;

// A plane is one head of one sequence. A group is the neighbouring planes that share their keys and
// values.
typedef struct rw_attention {
    const rw_view *queries, *output; // [planes..., rows, columns]
    rw_attended keys, values;
    size_t groups, group_size;
    size_t rows, key_count, depth, width; // `depth` is of a key, and `width` of a value.
    // The scores go through `adjustment`, or else are scaled and get its one operand as a bias.
    const rw_body *adjustment;
    float scale;
    bool has_bias, clears_nan;
} rw_attention;

static inline size_t rw_line_stride(const rw_view *view) {
    return (size_t)view->strides[view->rank - 2];
}

static inline float *rw_line_of(const rw_run *run, const rw_view *view, size_t plane, size_t row) {
    return (float *)rw_view_data(run, view) + rw_view_locate(view, view->rank - 2, plane) +
           row * rw_line_stride(view);
}

// The element of a group's keys or values at that depth and column.
static inline const float *rw_attended_at(const rw_run *run, const rw_attended *side, size_t group,
                                          size_t depth, size_t column) {
    return rw_line_of(run, side->view, group, 0) +
           (side->transposed ? column * side->stride + depth : depth * side->stride + column);
}

// Turns a block of raw scores, which starts at this query and key of its plane, into weights.
// `operands` are the adjustment's, in that plane.
void rw_weigh_block(const rw_run *run, const rw_attention *attention, const rw_operand *operands,
                    size_t row, size_t key, rw_score_block block);

double rw_attention_flops(const rw_attention *attention);

// Into how many parts to cut each group, so that the threads get equal shares.
size_t rw_parts_per_group(const rw_binder *binder, const rw_attention *attention);

// For many queries: packs the keys and values, and multiplies by register tiles.
void rw_bind_blocked_attention(rw_binder *binder, const rw_attention *attention);

// For a few queries: reads the keys and values once, where they lie.
void rw_bind_streamed_attention(rw_binder *binder, const rw_attention *attention);

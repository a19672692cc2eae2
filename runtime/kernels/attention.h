// The parameters of attention's kernels. Strides count floats.
#pragma once

#include "kernels/rows.h"

// A product of a few rows with a right side that is read once, where it lies.
typedef struct rw_thin_product {
    const float *left, *right;
    float *output;
    size_t left_stride, right_stride, output_stride;
    size_t rows, depth, columns;
    bool transposed; // Whether `right` is [columns][depth].
    bool adds;       // To what the output holds.
} rw_thin_product;

// What one query has seen of its scores so far. Its weights are exp(score - greatest).
typedef struct rw_running_softmax {
    float greatest, sum;
} rw_running_softmax;

// The scores of some queries against their next keys, which become weights in place.
typedef struct rw_score_block {
    float *scores;
    size_t stride; // Leaves room for a whole last vector.
    size_t rows, columns;
    float scale;       // Positive.
    const float *bias; // Added after the scaling, or NULL.
    size_t bias_stride;
    rw_running_softmax *softmaxes; // One a row.
    // The weighted sums of the earlier keys' values, `width` a row, which are scaled to suit the
    // new weights. NULL for the first keys.
    float *sums;
    size_t width;
} rw_score_block;

// Turns weighted sums into means. The keys may have been shared out in parts: row r of part p is
// item r + p * part_rows of `softmaxes`, and that row of the input.
typedef struct rw_weighted_means {
    rw_rows rows;
    const rw_running_softmax *softmaxes;
    size_t parts, part_rows;
    bool clears_nan; // Whether a softmax that is NaN counts as zeros.
} rw_weighted_means;

// The tables of a rotary embedding, each as wide as the rows that it turns. A pair of columns is
// two neighbours, or else one from each half.
typedef struct rw_rotation {
    const float *cosines, *sines;
    size_t cosine_stride, sine_stride;
    bool interleaved;
} rw_rotation;

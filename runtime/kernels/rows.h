// The parameters of kernels that work on rows of floats. Strides count floats.
#pragma once

#include "kernels/gemm.h"

// `output` may be `input`.
typedef struct rw_rows {
    const float *input;
    float *output;
    size_t input_stride, output_stride;
    size_t rows, columns;
} rw_rows;

// (x - mean) / sqrt(variance + epsilon) * scale + shift, or the same with a mean of zero.
typedef struct rw_norm {
    const float *scale, *shift; // One a column, or NULL.
    float epsilon;
    bool centers;
} rw_norm;

// The numbers that convert to and from floats.
typedef enum rw_narrow {
    RW_NARROW_F16,
    RW_NARROW_BF16,
    RW_NARROW_BOOL,
    RW_NARROW_U8,
    RW_NARROW_I8,
    RW_NARROW_I32,
} rw_narrow;

// The last, which passes over NaN, is for pools alone.
typedef enum rw_fold { RW_FOLD_SUM, RW_FOLD_MAX, RW_FOLD_MIN, RW_FOLD_MAX_NUMBER } rw_fold;

// One output line of a pool over channels-last pixels. The caller clips the window's depth and
// height to the input; the kernel clips its width.
typedef struct rw_pool_line {
    const float *input; // The first pixel of the window's first line.
    float *output;
    size_t planes, lines; // Of the window.
    size_t plane_stride, line_stride, pixel_stride, output_stride;
    size_t input_width, output_width, channels;
    size_t taps, step, before;
    bool averages; // Over the pixels inside the input. Otherwise it takes the greatest.
    // What a result starts from, if the width of its window is whole and if it is clipped.
    float start, clipped_start;
} rw_pool_line;

// An output position of a resize: low + (high - low) * share.
typedef struct rw_mix {
    size_t low, high; // Offsets.
    float share;
} rw_mix;

// One output line of a bilinear resize.
typedef struct rw_resize_line {
    const float *image;
    float *output;
    rw_mix line;
    const rw_mix *pixels;
    size_t output_width, output_stride, channels;
} rw_resize_line;

// The positions of an axis that a window covers, when it starts `start` into the padded axis.
static inline rw_span rw_clip_window(size_t start, size_t taps, size_t before, size_t size) {
    size_t first = rw_lesser(rw_greater(start, before) - before, size);
    return (rw_span){first, rw_lesser(rw_greater(start + taps, before) - before, size) - first};
}

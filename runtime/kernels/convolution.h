// Convolutions of channels-last images. Strides count floats.
#pragma once

#include "kernels/gemm.h"

#include <stdint.h>

// How a window slides along one axis. Output i reads input i * stride + tap * dilation - padding.
typedef struct rw_slide {
    size_t input, output, taps, stride, dilation;
    ptrdiff_t padding;
} rw_slide;

// A batch of images, and the windows on it. Axes that an image lacks are RW_NO_SLIDE.
typedef struct rw_windows {
    const float *data;
    size_t pixel_stride, channels;
    rw_slide z, y, x;
    size_t later_groups; // Of as many channels, which are read through the same addresses.
    // For rw_depthwise: if set, `channels` are groups of so many, and each output reads its own
    // group.
    size_t group;
    uint8_t padding_byte; // For point_at_windows, if the floats stand for words of bytes.
} rw_windows;

#define RW_NO_SLIDE ((rw_slide){1, 1, 1, 1, 1, 0})

static inline bool rw_slide_is_identity(const rw_slide *slide) {
    return slide->taps == 1 && slide->input == slide->output && slide->padding == 0 &&
           (slide->stride == 1 || slide->input == 1);
}

// Past the end (as an unsigned number) where the tap falls on padding.
static inline size_t rw_slide_position(const rw_slide *slide, size_t output, size_t tap) {
    return output * slide->stride + tap * slide->dilation - (size_t)slide->padding;
}

// How many positions so many neighbouring windows cover.
static inline size_t rw_slide_reach(const rw_slide *slide, size_t outputs) {
    return (outputs - 1) * slide->stride + (slide->taps - 1) * slide->dilation + 1;
}

// With few channels, the taps along x make one run, which keeps the inner loop long.
static inline size_t rw_taps_in_run(const rw_windows *windows) {
    bool adjacent = windows->x.dilation == 1 && windows->pixel_stride == windows->channels;
    return adjacent && windows->channels < 16 ? windows->x.taps : 1;
}

// The bytes of scratch that point_at_windows needs.
static inline size_t rw_windows_scratch(const rw_windows *windows, size_t pixels) {
    size_t merged = rw_taps_in_run(windows), run_bytes = merged * windows->channels * sizeof(float);
    size_t runs = windows->z.taps * windows->y.taps * windows->x.taps / merged * pixels;
    return runs * (sizeof(float *) + (merged > 1 ? run_bytes : 0)) +
           run_bytes * (1 + windows->later_groups);
}

// One image's depthwise convolution, over `windows.channels` channels.
typedef struct rw_depthwise {
    rw_windows windows;
    size_t ring;          // Line y of the input is held as line y % ring.
    const float *weights; // [y.taps][x.taps][weight_stride], which holds a row for each of a group
    size_t weight_stride;
    rw_sink sink; // Its row 0 is the first pixel of the lines asked for. It takes no addend.
} rw_depthwise;

// Groups that a register tile has too little depth and width for.
static inline bool rw_is_narrow_group(size_t channels, const rw_slide *y, const rw_slide *x) {
    return (channels == 4 || channels == 8) && x->taps == 3 && x->dilation == 1 && x->stride <= 2 &&
           y->taps <= 3;
}

// A 3x3 convolution with unit strides and dilations, computed in patches of 4x4 outputs, which
// are numbered by image, then row, then column.
typedef struct rw_winograd {
    rw_windows windows;
    rw_packed weights;        // As for the direct convolution, but not in panels of one column.
    const float *transformed; // From winograd_weights, or NULL to transform them as it goes.
    const float *margins;     // From winograd_margins.
    rw_sink sink;             // Of the whole batch.
    rw_memory next;           // As in rw_gemm.
} rw_winograd;

enum { RW_PATCH = 4, RW_PATCH_POINTS = 36, RW_WINOGRAD_BLOCK = 128 };

// The channels whose weights are transformed together.
static inline size_t rw_winograd_block(const rw_winograd *job) {
    return rw_lesser(RW_WINOGRAD_BLOCK, rw_round_up(job->windows.channels, 16));
}

// The bytes of scratch that winograd needs.
static inline size_t rw_winograd_scratch(const rw_winograd *job, size_t patches) {
    size_t block = rw_winograd_block(job), panel = rw_round_up(job->weights.panel, 16);
    size_t patch = rw_round_up(job->windows.channels, block) + panel;
    return ((patches + 1) * (patch * RW_PATCH_POINTS + 16) + 8 * block * panel) * sizeof(float);
}

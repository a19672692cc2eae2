// A convolution node's windows, as the kernels take them.
#pragma once

#include "exec/step.h"

typedef struct rw_geometry {
    rw_windows windows; // With no data or pixel stride yet; `channels` are those of one group.
    size_t batch, groups, columns; // `columns` outputs a group
    const rw_shape *output;
} rw_geometry;

// For an input of this shape, which need not be the node's own, and the filter in input 1. False if
// the channels do not come last.
bool rw_plan_geometry(const rw_planner *planner, const rw_shape *input, size_t output_channels,
                      rw_geometry *geometry);

// The same shape with another last size.
const rw_shape *rw_with_channels(const rw_planner *planner, const rw_shape *shape, size_t channels);

static inline size_t rw_last_size(const rw_shape *shape) {
    return (size_t)shape->dims[shape->rank - 1];
}

static inline size_t rw_window_taps(const rw_windows *windows) {
    return windows->z.taps * windows->y.taps * windows->x.taps;
}

static inline size_t rw_window_outputs(const rw_windows *windows) {
    return windows->z.output * windows->y.output * windows->x.output;
}

// The windows on one group's channels of `input`.
static inline rw_windows rw_bind_windows(const rw_run *run, rw_windows windows,
                                         const rw_view *input, size_t group) {
    windows.data = (const float *)rw_view_data(run, input) + group * windows.channels;
    windows.pixel_stride = rw_view_row_stride(input);
    return windows;
}

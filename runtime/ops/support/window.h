// The geometry of a sliding window, for convolutions and pools of every rank. It is read from the
// attributes `strides`, `dilations` or `rates`, `ksize` or `ksizes`, `padding`, `explicit_paddings`
// or `padding_list`, and `data_format`, so it serves any op that has TensorFlow's names for them.
#pragma once

#include "graph/graph.h"

enum { RW_WINDOW_AXES = 3 };

// Tap t of output position p reads input position p * stride + t * dilation - before.
typedef struct rw_window_axis {
    int64_t input, output, taps, stride, dilation;
    int64_t before, after; // Padding.
} rw_window_axis;

typedef struct rw_window {
    int rank; // Of the tensors: the spatial axes and two more.
    bool channels_first;
    bool pads_to_same;
    int64_t batch, input_channels, output_channels;
    // A filter lies in memory as [taps..., input_channels / groups, output_channels]. That holds
    // for a depthwise one too, with a group for each input channel.
    int64_t groups;
    rw_window_axis axes[RW_WINDOW_AXES]; // Depth, height, width. Those that it lacks have size 1.
} rw_window;

// The window of a node that inference accepted for these tensors, whose data is not read. A pool
// has no `filter`. For a transposed convolution, `input` is what the node makes.
rw_window rw_node_window(const rw_node *node, const rw_tensor *input, const rw_tensor *filter,
                         const rw_tensor *output);

// The output positions at which a tap reads inside the input: first <= p < end.
typedef struct rw_window_reach {
    int64_t first, end;
} rw_window_reach;
rw_window_reach rw_tap_reach(const rw_window_axis *axis, int64_t tap);

static inline int64_t rw_tap_position(const rw_window_axis *axis, int64_t output, int64_t tap) {
    return output * axis->stride + tap * axis->dilation - axis->before;
}

static inline int rw_window_channel_axis(const rw_window *window) {
    return window->channels_first ? 1 : window->rank - 1;
}

// Checks the attributes and fills in what they alone say, for inference.
bool rw_window_read(const rw_node *node, int rank, rw_window *window, rw_error *error);

// The output for an input of the window's rank. `taps` has a size for each spatial axis, or is NULL
// for a pool. NULL if the window does not fit.
const rw_shape *rw_window_output(rw_shapes *shapes, const rw_window *window, const rw_shape *input,
                                 const rw_dim *taps, rw_dim channels, rw_error *error);

// For a window that has been read: fills in its batch and its axes, and the type of an output with
// so many channels. False if the filter does not fit.
bool rw_window_fit(rw_window *window, const rw_tensor *input, const rw_tensor *filter,
                   int64_t channels, rw_tensor *output);

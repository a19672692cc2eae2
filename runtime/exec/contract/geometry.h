// A convolution node's windows, as the kernels take them.
#pragma once

#include "exec/steps/body.h"
#include "ops/support/window.h"

typedef struct rw_geometry {
    rw_windows windows; // With no data or pixel stride yet; `channels` are those of one group.
    size_t batch, groups, columns; // `columns` outputs a group
    rw_tensor output;              // The node's own may be reshaped, or be that of a later product.
} rw_geometry;

// Reads the node's attributes, for the rank that its strides have. False unless they are sound and
// the channels come last.
bool rw_compile_window(const rw_node *node, rw_window *window);

// For an input that need not be the node's own. False if the filter does not fit it.
bool rw_find_geometry(const rw_window *window, const rw_shape *input, const rw_shape *filter,
                      bool is_depthwise, rw_geometry *geometry);

// The shape of a contraction's result, under the node's attribute `sizes` and after its epilogue.
// NULL if those do not fit.
const rw_shape *rw_finished_shape(const rw_inference *call, const rw_tensor *made,
                                  const rw_attr *sizes, const rw_compiled_body *after);

static inline rw_shape rw_shape_of_type(const rw_tensor *type) {
    return (rw_shape){type->rank, rw_count_sizes(type->rank, type->sizes), type->sizes};
}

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
static inline rw_windows rw_place_windows(const rw_run *run, rw_windows windows,
                                          const rw_view *input, size_t group) {
    windows.data = (const float *)rw_view_data(run, input) + group * windows.channels;
    windows.pixel_stride = rw_view_row_stride(input);
    return windows;
}

#include "exec/contract/geometry.h"

#include "ops/support/window.h"

#include <string.h>

static rw_tensor header_of(const rw_shape *shape) {
    return rw_tensor_header(RW_F32, shape->rank, shape->dims);
}

const rw_shape *rw_with_channels(const rw_planner *planner, const rw_shape *shape,
                                 size_t channels) {
    rw_tensor header = header_of(shape);
    header.sizes[header.rank - 1] = (int64_t)channels;
    return rw_shape_of(planner->node->graph->shapes, header.rank, header.sizes);
}

static rw_slide slide_of(const rw_window_axis *axis) {
    return (rw_slide){(size_t)axis->input,  (size_t)axis->output,   (size_t)axis->taps,
                      (size_t)axis->stride, (size_t)axis->dilation, axis->before};
}

bool rw_plan_geometry(const rw_planner *planner, const rw_shape *input, size_t output_channels,
                      rw_geometry *geometry) {
    const rw_node *node = planner->node;
    const rw_shape *filter = rw_plan_input_shape(planner, 1);
    rw_window window;
    if (!rw_window_read(node, input->rank, &window, NULL) || window.channels_first)
        return false;
    // The node's own output may be reshaped, or be that of a later product.
    const rw_shape *output = rw_window_output(node->graph->shapes, &window, input, filter->dims,
                                              (rw_dim)output_channels, NULL);
    rw_tensor headers[] = {header_of(input), header_of(filter), header_of(output)};
    window = rw_node_window(node, &headers[0], &headers[1], &headers[2]);
    *geometry =
        (rw_geometry){.windows = {.channels = (size_t)(window.input_channels / window.groups),
                                  .z = slide_of(&window.axes[0]),
                                  .y = slide_of(&window.axes[1]),
                                  .x = slide_of(&window.axes[2])},
                      .batch = (size_t)window.batch,
                      .groups = (size_t)window.groups,
                      .columns = output_channels / (size_t)window.groups,
                      .output = output};
    // Kernels work along x, so a signal that lies along another axis is turned.
    rw_windows *windows = &geometry->windows;
    for (int turn = 0; turn < 2 && windows->x.input == 1 && rw_slide_is_identity(&windows->x);
         turn++)
        *windows = (rw_windows){.channels = windows->channels, RW_NO_SLIDE, windows->z, windows->y};
    return true;
}

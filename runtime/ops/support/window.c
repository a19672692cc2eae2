#include "ops/support/window.h"

#include <inttypes.h>
#include <string.h>

// With this bound on attributes and on a window's extent, no position overflows.
enum { LARGEST = INT32_MAX };

static int spatial_rank(const rw_window *window) {
    return window->rank - 2;
}

static int tensor_axis(const rw_window *window, int spatial) {
    return spatial + (window->channels_first ? 2 : 1);
}

static int window_axis(const rw_window *window, int spatial) {
    return RW_WINDOW_AXES - spatial_rank(window) + spatial;
}

static const rw_attr *either_list(const rw_node *node, const char *name, const char *other) {
    return rw_node_list(node, rw_op_attr(node->op, name) ? name : other, RW_ATTR_INT);
}

// Reads a list with `width` items for each axis of the tensor. Those of the batch and the channels
// must be `neutral`, which is also the least allowed. An empty list is all neutral.
static bool read_list(const rw_window *window, const rw_attr *list, int width, int64_t neutral,
                      int64_t values[RW_WINDOW_AXES][2], rw_error *error) {
    for (int i = 0; i < RW_WINDOW_AXES; i++)
        values[i][0] = values[i][1] = neutral;
    if (list->count && list->count != width * window->rank)
        return rw_fail(error, RW_INVALID, "`%s` has %d items, and needs %d", list->name,
                       list->count, width * window->rank);
    for (int i = 0; i < list->count; i++) {
        int spatial = i / width - tensor_axis(window, 0);
        int64_t value = list->ints[i];
        if (value < neutral || value > LARGEST)
            return rw_fail(error, RW_INVALID, "`%s` holds %" PRId64 ", which is out of range",
                           list->name, value);
        if (spatial >= 0 && spatial < spatial_rank(window))
            values[window_axis(window, spatial)][i % width] = value;
        else if (value != neutral)
            return rw_fail(error, RW_UNSUPPORTED,
                           "`%s` must be %" PRId64 " for the batch and the channels", list->name,
                           neutral);
    }
    return true;
}

static bool read_format(const rw_node *node, rw_window *window, rw_error *error) {
    const char *format = rw_node_string(node, "data_format");
    bool is_volume = window->rank == 5;
    window->channels_first = !strcmp(format, is_volume ? "NCDHW" : "NCHW");
    if (window->channels_first || !*format || !strcmp(format, is_volume ? "NDHWC" : "NHWC"))
        return true;
    return rw_fail(error, RW_UNSUPPORTED, "the data format \"%s\" is not supported", format);
}

bool rw_window_read(const rw_node *node, int rank, rw_window *window, rw_error *error) {
    *window = (rw_window){.rank = rank, .pads_to_same = rw_node_string_is(node, "padding", "SAME")};
    const rw_attr *paddings = either_list(node, "explicit_paddings", "padding_list");
    if (!window->pads_to_same && !rw_node_string_is(node, "padding", "VALID") &&
        !(rw_node_string_is(node, "padding", "EXPLICIT") && paddings->count))
        return rw_fail(error, RW_INVALID,
                       "`padding` must be SAME, VALID, or EXPLICIT with `explicit_paddings`");
    int64_t strides[RW_WINDOW_AXES][2], dilations[RW_WINDOW_AXES][2];
    int64_t taps[RW_WINDOW_AXES][2], pads[RW_WINDOW_AXES][2];
    if (!read_format(node, window, error) ||
        !read_list(window, rw_node_list(node, "strides", RW_ATTR_INT), 1, 1, strides, error) ||
        !read_list(window, either_list(node, "dilations", "rates"), 1, 1, dilations, error) ||
        !read_list(window, either_list(node, "ksize", "ksizes"), 1, 1, taps, error) ||
        !read_list(window, paddings, 2, 0, pads, error))
        return false;
    for (int i = 0; i < RW_WINDOW_AXES; i++)
        window->axes[i] = (rw_window_axis){.input = 1,
                                           .output = 1,
                                           .taps = taps[i][0],
                                           .stride = strides[i][0],
                                           .dilation = dilations[i][0],
                                           .before = pads[i][0],
                                           .after = pads[i][1]};
    return true;
}

static bool output_size(rw_shapes *shapes, const rw_window_axis *axis, bool pads_to_same,
                        rw_dim input, rw_dim taps, rw_dim *output, rw_error *error) {
    if (taps == 0 || taps > LARGEST / axis->dilation)
        return rw_fail(error, RW_INVALID, "a window of %" PRId64 " taps is out of range", taps);
    if (pads_to_same) {
        *output = rw_dim_ceil_divide(shapes, input, axis->stride);
        return true;
    }
    rw_dim extent = rw_dim_multiply(shapes, rw_dim_subtract(shapes, taps, 1), axis->dilation);
    rw_dim padded = rw_dim_add(shapes, input, axis->before + axis->after + axis->stride - 1);
    rw_dim room = rw_dim_subtract(shapes, padded, extent);
    // TensorFlow divides towards zero, so a window that is a little too large gives no output.
    bool is_known = rw_dim_is_known(room);
    *output = is_known ? room / axis->stride : rw_dim_floor_divide(shapes, room, axis->stride);
    return !is_known || *output >= 0 ||
           rw_fail(error, RW_INVALID, "the window is larger than the padded input");
}

const rw_shape *rw_window_output(rw_shapes *shapes, const rw_window *window, const rw_shape *input,
                                 const rw_dim *taps, rw_dim channels, rw_error *error) {
    rw_dim dims[RW_WINDOW_AXES + 2] = {input->dims[0]};
    dims[rw_window_channel_axis(window)] = channels;
    for (int i = 0; i < spatial_rank(window); i++) {
        const rw_window_axis *axis = &window->axes[window_axis(window, i)];
        int at = tensor_axis(window, i);
        if (!output_size(shapes, axis, window->pads_to_same, input->dims[at],
                         taps ? taps[i] : axis->taps, &dims[at], error))
            return NULL;
    }
    return rw_shape_of(shapes, window->rank, dims);
}

static void pad_to_same(rw_window_axis *axis) {
    int64_t needed = (axis->output - 1) * axis->stride + (axis->taps - 1) * axis->dilation + 1;
    int64_t total = needed > axis->input ? needed - axis->input : 0;
    axis->before = total / 2;
    axis->after = total - axis->before;
}

rw_window rw_node_window(const rw_node *node, const rw_tensor *input, const rw_tensor *filter,
                         const rw_tensor *output) {
    rw_window window;
    rw_window_read(node, input->rank, &window, NULL);
    window.batch = input->sizes[0];
    window.input_channels = input->sizes[rw_window_channel_axis(&window)];
    window.output_channels = output->sizes[rw_window_channel_axis(&window)];
    int64_t weights_a_tap = filter ? rw_tensor_count(filter) : 0;
    for (int i = 0; i < spatial_rank(&window); i++) {
        rw_window_axis *axis = &window.axes[window_axis(&window, i)];
        axis->input = input->sizes[tensor_axis(&window, i)];
        axis->output = output->sizes[tensor_axis(&window, i)];
        if (filter)
            axis->taps = filter->sizes[i];
        weights_a_tap /= axis->taps;
        if (window.pads_to_same)
            pad_to_same(axis);
    }
    int64_t group_width = window.output_channels ? weights_a_tap / window.output_channels : 0;
    window.groups = group_width && window.input_channels ? window.input_channels / group_width : 1;
    return window;
}

bool rw_window_fit(rw_window *window, const rw_tensor *input, const rw_tensor *filter,
                   int64_t channels, rw_tensor *output) {
    *output = *input;
    output->sizes[rw_window_channel_axis(window)] = channels;
    window->batch = input->sizes[0];
    for (int i = 0; i < spatial_rank(window); i++) {
        rw_window_axis *axis = &window->axes[window_axis(window, i)];
        axis->input = input->sizes[tensor_axis(window, i)];
        axis->taps = filter->sizes[i];
        // Arithmetic on known sizes needs no table.
        if (!output_size(NULL, axis, window->pads_to_same, axis->input, axis->taps, &axis->output,
                         NULL))
            return false;
        output->sizes[tensor_axis(window, i)] = axis->output;
        if (window->pads_to_same)
            pad_to_same(axis);
    }
    return true;
}

// How many output positions read before input position `limit` with this tap.
static int64_t outputs_before(const rw_window_axis *axis, int64_t tap, int64_t limit) {
    int64_t distance = limit - rw_tap_position(axis, 0, tap);
    int64_t count = distance > 0 ? (distance + axis->stride - 1) / axis->stride : 0;
    return count < axis->output ? count : axis->output;
}

rw_window_reach rw_tap_reach(const rw_window_axis *axis, int64_t tap) {
    return (rw_window_reach){outputs_before(axis, tap, 0), outputs_before(axis, tap, axis->input)};
}

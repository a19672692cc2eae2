#include "exec/contract/geometry.h"

bool rw_compile_window(const rw_node *node, rw_window *window) {
    int rank = rw_node_list(node, "strides", RW_ATTR_INT)->count;
    return (rank == 4 || rank == 5) && rw_window_read(node, rank, window, NULL) &&
           !window->channels_first;
}

static rw_slide slide_of(const rw_window_axis *axis) {
    return (rw_slide){(size_t)axis->input,  (size_t)axis->output,   (size_t)axis->taps,
                      (size_t)axis->stride, (size_t)axis->dilation, axis->before};
}

bool rw_find_geometry(const rw_window *window, const rw_shape *input, const rw_shape *filter,
                      bool is_depthwise, rw_geometry *geometry) {
    if (input->rank != window->rank || filter->rank != window->rank)
        return false;
    int64_t channels = input->dims[input->rank - 1], width = filter->dims[filter->rank - 2];
    int64_t outputs = filter->dims[filter->rank - 1] * (is_depthwise ? width : 1);
    if (!channels || !width ||
        (is_depthwise ? channels != width : channels % width || outputs % (channels / width)))
        return false;
    rw_tensor types[] = {rw_tensor_header(RW_F32, input->rank, input->dims),
                         rw_tensor_header(RW_F32, filter->rank, filter->dims)};
    rw_window sized = *window;
    if (!rw_window_fit(&sized, &types[0], &types[1], outputs, &geometry->output))
        return false;
    size_t groups = (size_t)(is_depthwise ? channels : channels / width);
    rw_windows *windows = &geometry->windows;
    *windows = (rw_windows){.channels = (size_t)channels / groups,
                            .z = slide_of(&sized.axes[0]),
                            .y = slide_of(&sized.axes[1]),
                            .x = slide_of(&sized.axes[2])};
    geometry->batch = (size_t)sized.batch;
    geometry->groups = groups;
    geometry->columns = (size_t)outputs / groups;
    // Kernels work along x, so a signal that lies along another axis is turned.
    for (int turn = 0; turn < 2 && windows->x.input == 1 && windows->x.stride == 1 &&
                       rw_slide_is_identity(&windows->x);
         turn++)
        *windows = (rw_windows){.channels = windows->channels, RW_NO_SLIDE, windows->z, windows->y};
    return true;
}

static bool reshape(rw_tensor *type, const rw_attr *sizes) {
    int64_t count = rw_count_sizes(type->rank, type->sizes), last = type->sizes[type->rank - 1];
    int open = -1;
    if (sizes->count > RW_MAX_RANK || count < 0)
        return false;
    type->rank = sizes->count;
    for (int axis = 0; axis < type->rank; axis++) {
        bool is_open = sizes->ints[axis] == -1 && open < 0;
        open = is_open ? axis : open;
        type->sizes[axis] = is_open ? 1 : sizes->ints[axis];
    }
    int64_t stated = rw_count_sizes(type->rank, type->sizes);
    if (open >= 0 && stated > 0)
        type->sizes[open] = count / stated;
    return rw_count_sizes(type->rank, type->sizes) == count && type->sizes[type->rank - 1] == last;
}

const rw_shape *rw_finished_shape(const rw_inference *call, const rw_tensor *made,
                                  const rw_attr *sizes, const rw_compiled_body *after) {
    rw_tensor type = *made;
    if (sizes->count && !reshape(&type, sizes))
        return NULL;
    const rw_shape *shape = rw_shape_of(call->shapes, type.rank, type.sizes);
    return rw_body_keeps_shape(call, after, shape) ? shape : NULL;
}

// Ops whose outputs are other views of their input, and so need no step.
#include "exec/steps/kinds.h"
#include "ops/support/positions.h"

static rw_view reshape_or_copy(rw_binder *binder, const rw_view *view, int rank,
                               const int64_t *sizes) {
    rw_view result;
    if (!rw_view_reshape(view, rank, sizes, &result))
        rw_view_reshape(rw_bind_arrange(binder, view, RW_DENSE), rank, sizes, &result);
    return result;
}

// If that takes a copy, it goes straight to where the output is wanted.
void rw_alias_reshaped(rw_binder *binder, int port, const rw_view *view) {
    const rw_shape *shape = rw_output_shape(binder, port);
    const rw_view *wish = port ? NULL : rw_output_wish(binder, false);
    rw_view result;
    if (wish && !rw_view_reshape(view, shape->rank, shape->dims, &result) &&
        rw_view_reshape(wish, view->rank, view->sizes, &result)) {
        rw_bind_output(binder, port, RW_STRIDED);
        rw_bind_copy(binder, view, &result);
        return;
    }
    result = reshape_or_copy(binder, view, shape->rank, shape->dims);
    rw_bind_alias(binder, port, &result);
}

static bool keeps_count(const rw_binder *binder) {
    return rw_input_shape(binder, 0)->count == rw_output_shape(binder, 0)->count;
}

static bool bind_reshape(rw_binder *binder) {
    if (!keeps_count(binder))
        return false;
    rw_alias_reshaped(binder, 0, rw_bind_input(binder, 0, RW_STRIDED));
    return true;
}

static void wish_reshape(rw_binder *binder) {
    const rw_view *wish = rw_output_wish(binder, false);
    const rw_shape *shape = rw_input_shape(binder, 0);
    rw_view view;
    if (wish && keeps_count(binder) && rw_view_reshape(wish, shape->rank, shape->dims, &view))
        rw_wish_input(binder, 0, &view);
}

static int axis_at(const rw_tensor *axes, int64_t index, int rank) {
    int64_t axis = rw_tensor_integer(axes, index);
    return (int)(axis < 0 ? axis + rank : axis);
}

static bool bind_transpose(rw_binder *binder) {
    const rw_tensor *permutation = rw_input_constant(binder, 1);
    if (!permutation)
        return false;
    const rw_view *input = rw_bind_input(binder, 0, RW_STRIDED);
    int order[RW_MAX_RANK] = {0};
    for (int axis = 0; axis < input->rank; axis++)
        order[axis] = axis_at(permutation, axis, input->rank);
    rw_view view = rw_view_transpose(input, order);
    rw_bind_alias(binder, 0, &view);
    return true;
}

// Its readers will most likely want it dense, which a producer that writes lines can give them.
static void wish_transpose(rw_binder *binder) {
    const rw_tensor *permutation = rw_input_constant(binder, 1);
    if (!permutation)
        return;
    const rw_view *wish = rw_output_wish(binder, true);
    int inverse[RW_MAX_RANK] = {0};
    for (int axis = 0; axis < wish->rank; axis++)
        inverse[axis_at(permutation, axis, wish->rank)] = axis;
    rw_view view = rw_view_transpose(wish, inverse);
    rw_wish_input(binder, 0, &view);
}

static bool bind_broadcast(rw_binder *binder) {
    const rw_shape *shape = rw_output_shape(binder, 0);
    rw_view view =
        rw_view_broadcast(rw_bind_input(binder, 0, RW_STRIDED), shape->rank, shape->dims);
    rw_bind_alias(binder, 0, &view);
    return true;
}

static bool bind_reverse(rw_binder *binder) {
    const rw_tensor *axes = rw_input_constant(binder, 1);
    if (!axes)
        return false;
    rw_view view = *rw_bind_input(binder, 0, RW_STRIDED);
    for (int64_t i = 0; i < rw_tensor_count(axes); i++)
        view = rw_view_reverse(&view, axis_at(axes, i, view.rank));
    rw_bind_alias(binder, 0, &view);
    return true;
}

static bool bind_slice(rw_binder *binder) {
    const rw_tensor *begin = rw_input_constant(binder, 1);
    if (!begin)
        return false;
    rw_view view = *rw_bind_input(binder, 0, RW_STRIDED);
    for (int axis = 0; axis < view.rank; axis++)
        view = rw_view_slice(&view, axis, rw_tensor_integer(begin, axis),
                             rw_output_shape(binder, 0)->dims[axis]);
    rw_bind_alias(binder, 0, &view);
    return true;
}

static bool bind_strided_slice(rw_binder *binder) {
    const rw_tensor *inputs[4] = {NULL};
    for (int i = 1; i < 4; i++)
        if (!(inputs[i] = rw_input_constant(binder, i)))
            return false;
    const rw_view *whole = rw_bind_input(binder, 0, RW_STRIDED);
    const rw_tensor input = rw_input_type(binder, 0);
    const rw_tensor output = rw_output_type(binder, 0);
    inputs[0] = &input;
    rw_view view = rw_view_dense(output.dtype, output.rank, output.sizes, whole->region);
    view.offset = whole->offset + rw_strided_slice_steps(binder->node, inputs, &output,
                                                         whole->strides, view.strides);
    rw_bind_alias(binder, 0, &view);
    return true;
}

// Each output is the next part along the axis, whether or not it keeps that axis.
static bool split_along(rw_binder *binder, int input, int64_t signed_axis) {
    const rw_view *whole = rw_bind_input(binder, input, RW_STRIDED);
    int axis = (int)(signed_axis < 0 ? signed_axis + whole->rank : signed_axis);
    int64_t first = 0;
    for (int port = 0; port < binder->node->output_count; port++) {
        const rw_shape *shape = rw_output_shape(binder, port);
        rw_view part =
            rw_view_slice(whole, axis, first, shape->rank == whole->rank ? shape->dims[axis] : 1);
        rw_alias_reshaped(binder, port, &part);
        first += part.sizes[axis];
    }
    return true;
}

static bool bind_split(rw_binder *binder) {
    const rw_tensor *axis = rw_input_constant(binder, 0);
    return axis && split_along(binder, 1, rw_tensor_integer(axis, 0));
}

static bool bind_uneven_split(rw_binder *binder) {
    const rw_tensor *axis = rw_input_constant(binder, 2);
    return axis && split_along(binder, 0, rw_tensor_integer(axis, 0));
}

static bool bind_unpack(rw_binder *binder) {
    return split_along(binder, 0, rw_node_int(binder->node, "axis"));
}

// Each axis becomes two, of which the outer one repeats the inner.
static bool bind_tile(rw_binder *binder) {
    if (2 * rw_output_shape(binder, 0)->rank > RW_MAX_RANK)
        return false;
    const rw_view *input = rw_bind_input(binder, 0, RW_STRIDED);
    rw_view view = *input;
    view.rank = 0;
    for (int axis = 0; axis < input->rank; axis++) {
        view.sizes[view.rank] = rw_output_shape(binder, 0)->dims[axis] / input->sizes[axis];
        view.strides[view.rank++] = 0;
        view.sizes[view.rank] = input->sizes[axis];
        view.strides[view.rank++] = input->strides[axis];
    }
    rw_alias_reshaped(binder, 0, &view);
    return true;
}

// Both directions swap the middle two of [batch, height, a, b, block, channels].
static bool swap_blocks(rw_binder *binder, const rw_shape *coarse, bool to_depth) {
    if (coarse->rank != 4 || !rw_node_string_is(binder->node, "data_format", "NHWC"))
        return false;
    int64_t block = rw_node_int(binder->node, "block_size"), width = coarse->dims[2];
    const int64_t sizes[] = {
        coarse->dims[0],          coarse->dims[1], to_depth ? block : width,
        to_depth ? width : block, block,           coarse->dims[3] / block / block};
    rw_view view = reshape_or_copy(binder, rw_bind_input(binder, 0, RW_STRIDED), 6, sizes);
    view = rw_view_transpose(&view, (const int[]){0, 1, 3, 2, 4, 5});
    rw_alias_reshaped(binder, 0, &view);
    return true;
}

static bool bind_space_to_depth(rw_binder *binder) {
    return swap_blocks(binder, rw_output_shape(binder, 0), true);
}

static bool bind_depth_to_space(rw_binder *binder) {
    return swap_blocks(binder, rw_input_shape(binder, 0), false);
}

// A Switch or a Merge has at most one live input among those that it passes on.
static bool bind_forward(rw_binder *binder) {
    int index = 0;
    while (!rw_input_shape(binder, index))
        index++;
    bool is_switched = !rw_output_shape(binder, 0);
    rw_bind_alias(binder, is_switched, rw_bind_input(binder, index, RW_STRIDED));
    return true;
}

static void wish_identity(rw_binder *binder) {
    const rw_view *wish = rw_output_wish(binder, false);
    if (wish)
        rw_wish_input(binder, 0, wish);
}

const rw_step_kind rw_reshape_step = {.bind = bind_reshape, .wish = wish_reshape};
const rw_step_kind rw_transpose_step = {.bind = bind_transpose, .wish = wish_transpose};
const rw_step_kind rw_broadcast_step = {.bind = bind_broadcast};
const rw_step_kind rw_reverse_step = {.bind = bind_reverse};
const rw_step_kind rw_slice_step = {.bind = bind_slice};
const rw_step_kind rw_strided_slice_step = {.bind = bind_strided_slice};
const rw_step_kind rw_split_step = {.bind = bind_split};
const rw_step_kind rw_uneven_split_step = {.bind = bind_uneven_split};
const rw_step_kind rw_unpack_step = {.bind = bind_unpack};
const rw_step_kind rw_tile_step = {.bind = bind_tile};
const rw_step_kind rw_space_to_depth_step = {.bind = bind_space_to_depth};
const rw_step_kind rw_depth_to_space_step = {.bind = bind_depth_to_space};
const rw_step_kind rw_identity_step = {
    .bind = bind_forward, .wish = wish_identity, .takes_handles = true};
const rw_step_kind rw_switch_step = {.bind = bind_forward, .takes_handles = true};
const rw_step_kind rw_merge_step = {.bind = bind_forward, .takes_handles = true};

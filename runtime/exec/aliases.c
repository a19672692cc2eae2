// Ops whose outputs are other views of their input, and so need no step.
#include "exec/planners.h"
#include "ops/support/positions.h"

static const rw_shape *output_shape(const rw_planner *planner, int port) {
    return planner->node->outputs[port].facts.shape;
}

static rw_view reshape_or_copy(rw_planner *planner, const rw_view *view, int rank,
                               const int64_t *sizes) {
    rw_view result;
    if (!rw_view_reshape(view, rank, sizes, &result))
        rw_view_reshape(rw_plan_arrange(planner, view, RW_DENSE), rank, sizes, &result);
    return result;
}

// If that takes a copy, it goes straight to where the output is wanted.
void rw_alias_reshaped(rw_planner *planner, int port, const rw_view *view) {
    const rw_shape *shape = output_shape(planner, port);
    const rw_view *wish = port ? NULL : rw_output_wish(planner, false);
    rw_view result;
    if (wish && !rw_view_reshape(view, shape->rank, shape->dims, &result) &&
        rw_view_reshape(wish, view->rank, view->sizes, &result)) {
        rw_plan_output(planner, port, RW_STRIDED);
        rw_plan_copy(planner, view, &result);
        return;
    }
    result = reshape_or_copy(planner, view, shape->rank, shape->dims);
    rw_plan_alias(planner, port, &result);
}

static bool keeps_count(const rw_planner *planner) {
    return rw_plan_input_shape(planner, 0)->count == output_shape(planner, 0)->count;
}

bool rw_plan_reshape(rw_planner *planner) {
    if (!keeps_count(planner))
        return false;
    rw_alias_reshaped(planner, 0, rw_plan_input(planner, 0, RW_STRIDED));
    return true;
}

void rw_wish_reshape(rw_planner *planner) {
    const rw_view *wish = rw_output_wish(planner, false);
    const rw_shape *shape = rw_plan_input_shape(planner, 0);
    rw_view view;
    if (wish && keeps_count(planner) && rw_view_reshape(wish, shape->rank, shape->dims, &view))
        rw_wish_input(planner, 0, &view);
}

static int axis_at(const rw_tensor *axes, int64_t index, int rank) {
    int64_t axis = rw_tensor_integer(axes, index);
    return (int)(axis < 0 ? axis + rank : axis);
}

bool rw_plan_transpose(rw_planner *planner) {
    const rw_tensor *permutation = rw_plan_constant(planner, 1);
    if (!permutation)
        return false;
    const rw_view *input = rw_plan_input(planner, 0, RW_STRIDED);
    int order[RW_MAX_RANK] = {0};
    for (int axis = 0; axis < input->rank; axis++)
        order[axis] = axis_at(permutation, axis, input->rank);
    rw_view view = rw_view_transpose(input, order);
    rw_plan_alias(planner, 0, &view);
    return true;
}

// Its readers will most likely want it dense, which a producer that writes lines can give them.
void rw_wish_transpose(rw_planner *planner) {
    const rw_tensor *permutation = rw_plan_constant(planner, 1);
    if (!permutation)
        return;
    const rw_view *wish = rw_output_wish(planner, true);
    int inverse[RW_MAX_RANK] = {0};
    for (int axis = 0; axis < wish->rank; axis++)
        inverse[axis_at(permutation, axis, wish->rank)] = axis;
    rw_view view = rw_view_transpose(wish, inverse);
    rw_wish_input(planner, 0, &view);
}

bool rw_plan_broadcast(rw_planner *planner) {
    const rw_shape *shape = output_shape(planner, 0);
    rw_view view =
        rw_view_broadcast(rw_plan_input(planner, 0, RW_STRIDED), shape->rank, shape->dims);
    rw_plan_alias(planner, 0, &view);
    return true;
}

bool rw_plan_reverse(rw_planner *planner) {
    const rw_tensor *axes = rw_plan_constant(planner, 1);
    if (!axes)
        return false;
    rw_view view = *rw_plan_input(planner, 0, RW_STRIDED);
    for (int64_t i = 0; i < rw_tensor_count(axes); i++)
        view = rw_view_reverse(&view, axis_at(axes, i, view.rank));
    rw_plan_alias(planner, 0, &view);
    return true;
}

bool rw_plan_slice(rw_planner *planner) {
    const rw_tensor *begin = rw_plan_constant(planner, 1);
    if (!begin)
        return false;
    rw_view view = *rw_plan_input(planner, 0, RW_STRIDED);
    for (int axis = 0; axis < view.rank; axis++)
        view = rw_view_slice(&view, axis, rw_tensor_integer(begin, axis),
                             output_shape(planner, 0)->dims[axis]);
    rw_plan_alias(planner, 0, &view);
    return true;
}

bool rw_plan_strided_slice(rw_planner *planner) {
    const rw_tensor *inputs[4] = {NULL};
    for (int i = 1; i < 4; i++)
        if (!(inputs[i] = rw_plan_constant(planner, i)))
            return false;
    const rw_view *whole = rw_plan_input(planner, 0, RW_STRIDED);
    const rw_tensor input = rw_value_type(planner->node->inputs->value);
    const rw_tensor output = rw_value_type(planner->node->outputs);
    inputs[0] = &input;
    rw_view view = rw_view_dense(output.dtype, output.rank, output.sizes, whole->buffer);
    view.offset = whole->offset + rw_strided_slice_steps(planner->node, inputs, &output,
                                                         whole->strides, view.strides);
    rw_plan_alias(planner, 0, &view);
    return true;
}

// Each output is the next part along the axis, whether or not it keeps that axis.
static bool split_along(rw_planner *planner, int input, int64_t signed_axis) {
    const rw_view *whole = rw_plan_input(planner, input, RW_STRIDED);
    int axis = (int)(signed_axis < 0 ? signed_axis + whole->rank : signed_axis);
    int64_t first = 0;
    for (int port = 0; port < planner->node->output_count; port++) {
        const rw_shape *shape = output_shape(planner, port);
        rw_view part =
            rw_view_slice(whole, axis, first, shape->rank == whole->rank ? shape->dims[axis] : 1);
        rw_alias_reshaped(planner, port, &part);
        first += part.sizes[axis];
    }
    return true;
}

bool rw_plan_split(rw_planner *planner) {
    const rw_tensor *axis = rw_plan_constant(planner, 0);
    return axis && split_along(planner, 1, rw_tensor_integer(axis, 0));
}

bool rw_plan_uneven_split(rw_planner *planner) {
    const rw_tensor *axis = rw_plan_constant(planner, 2);
    return axis && split_along(planner, 0, rw_tensor_integer(axis, 0));
}

bool rw_plan_unpack(rw_planner *planner) {
    return split_along(planner, 0, rw_node_int(planner->node, "axis"));
}

// Each axis becomes two, of which the outer one repeats the inner.
bool rw_plan_tile(rw_planner *planner) {
    if (2 * output_shape(planner, 0)->rank > RW_MAX_RANK)
        return false;
    const rw_view *input = rw_plan_input(planner, 0, RW_STRIDED);
    rw_view view = *input;
    view.rank = 0;
    for (int axis = 0; axis < input->rank; axis++) {
        view.sizes[view.rank] = output_shape(planner, 0)->dims[axis] / input->sizes[axis];
        view.strides[view.rank++] = 0;
        view.sizes[view.rank] = input->sizes[axis];
        view.strides[view.rank++] = input->strides[axis];
    }
    rw_alias_reshaped(planner, 0, &view);
    return true;
}

// Both directions swap the middle two of [batch, height, a, b, block, channels].
static bool swap_blocks(rw_planner *planner, const rw_shape *coarse, bool to_depth) {
    if (coarse->rank != 4 || !rw_node_string_is(planner->node, "data_format", "NHWC"))
        return false;
    int64_t block = rw_node_int(planner->node, "block_size"), width = coarse->dims[2];
    const int64_t sizes[] = {
        coarse->dims[0],          coarse->dims[1], to_depth ? block : width,
        to_depth ? width : block, block,           coarse->dims[3] / block / block};
    rw_view view = reshape_or_copy(planner, rw_plan_input(planner, 0, RW_STRIDED), 6, sizes);
    view = rw_view_transpose(&view, (const int[]){0, 1, 3, 2, 4, 5});
    rw_alias_reshaped(planner, 0, &view);
    return true;
}

bool rw_plan_space_to_depth(rw_planner *planner) {
    return swap_blocks(planner, output_shape(planner, 0), true);
}

bool rw_plan_depth_to_space(rw_planner *planner) {
    return swap_blocks(planner, rw_plan_input_shape(planner, 0), false);
}

// Ops that put their inputs side by side. Each asks its inputs' producers to write into its output,
// and copies only those that did not.
#include "exec/planners.h"

typedef void part_handler(rw_planner *planner, int input, const rw_view *part);

static void copy_part(rw_planner *planner, int input, const rw_view *part) {
    rw_plan_copy(planner, rw_plan_input(planner, input, RW_STRIDED), part);
}

static void hand_over(rw_planner *planner, int input, const rw_view *part, part_handler *handle) {
    const rw_shape *shape = rw_plan_input_shape(planner, input);
    rw_view reshaped;
    rw_view_reshape(part, shape->rank, shape->dims, &reshaped);
    handle(planner, input, &reshaped);
}

static bool is_pack(const rw_planner *planner) {
    return rw_op_is(planner->node->op, "Pack");
}

static const rw_tensor *concat_axis(const rw_planner *planner) {
    return rw_plan_constant(planner, planner->node->input_count - 1);
}

static void each_part(rw_planner *planner, const rw_view *whole, part_handler *handle) {
    bool packs = is_pack(planner);
    int64_t axis =
        packs ? rw_node_int(planner->node, "axis") : rw_tensor_integer(concat_axis(planner), 0);
    if (axis < 0)
        axis += whole->rank;
    int64_t first = 0;
    for (int i = 0; i < planner->node->input_count - !packs; i++) {
        int64_t length = packs ? 1 : rw_plan_input_shape(planner, i)->dims[axis];
        rw_view part = rw_view_slice(whole, (int)axis, first, length);
        hand_over(planner, i, &part, handle);
        first += length;
    }
}

void rw_wish_join(rw_planner *planner) {
    if (is_pack(planner) || concat_axis(planner))
        each_part(planner, rw_output_wish(planner, true), rw_wish_input);
}

bool rw_plan_join(rw_planner *planner) {
    if (!is_pack(planner) && !concat_axis(planner))
        return false;
    each_part(planner, rw_plan_output(planner, 0, RW_STRIDED), copy_part);
    return true;
}

static void fill(rw_planner *planner, const rw_view *scalar, const rw_view *region) {
    rw_view source = rw_view_broadcast(scalar, region->rank, region->sizes);
    rw_plan_copy(planner, &source, region);
}

static const rw_view *zero_of(rw_planner *planner, rw_dtype dtype) {
    return rw_plan_constant_view(planner, rw_tensor_new(planner->arena, dtype, 0, NULL));
}

// The part of `whole` that is the input. With a `filler`, also fills the rest.
static rw_view interior(rw_planner *planner, rw_view whole, const rw_view *filler) {
    const rw_shape *shape = rw_plan_input_shape(planner, 0);
    for (int axis = 0; axis < whole.rank; axis++) {
        int64_t first = rw_tensor_integer(rw_plan_constant(planner, 1), 2 * (int64_t)axis);
        int64_t end = first + shape->dims[axis];
        if (filler) {
            rw_view before = rw_view_slice(&whole, axis, 0, first);
            rw_view after = rw_view_slice(&whole, axis, end, whole.sizes[axis] - end);
            fill(planner, filler, &before);
            fill(planner, filler, &after);
        }
        whole = rw_view_slice(&whole, axis, first, shape->dims[axis]);
    }
    return whole;
}

void rw_wish_pad(rw_planner *planner) {
    if (!rw_plan_constant(planner, 1))
        return;
    rw_view part = interior(planner, *rw_output_wish(planner, true), NULL);
    rw_wish_input(planner, 0, &part);
}

bool rw_plan_pad(rw_planner *planner) {
    if (!rw_plan_constant(planner, 1))
        return false;
    const rw_view *whole = rw_plan_output(planner, 0, RW_STRIDED);
    const rw_view *filler = planner->node->input_count > 2 ? rw_plan_input(planner, 2, RW_STRIDED)
                                                           : zero_of(planner, whole->dtype);
    rw_view part = interior(planner, *whole, filler);
    copy_part(planner, 0, &part);
    return true;
}

static void reflect(rw_planner *planner, const rw_view *view, int axis, int64_t from, int64_t to,
                    int64_t count) {
    rw_view source = rw_view_slice(view, axis, from, count),
            image = rw_view_slice(view, axis, to, count);
    source = rw_view_reverse(&source, axis);
    rw_plan_copy(planner, &source, &image);
}

// From the last axis on, each grows what is filled to its full size.
bool rw_plan_mirror_pad(rw_planner *planner) {
    const rw_tensor *margins = rw_plan_constant(planner, 1);
    if (!margins)
        return false;
    const rw_view *whole = rw_plan_output(planner, 0, RW_STRIDED);
    rw_view filled = interior(planner, *whole, NULL);
    copy_part(planner, 0, &filled);
    int64_t gap = rw_node_string_is(planner->node, "mode", "REFLECT");
    for (int axis = whole->rank; axis--;) {
        int64_t first = rw_tensor_integer(margins, 2 * (int64_t)axis);
        int64_t end = first + filled.sizes[axis], after = whole->sizes[axis] - end;
        filled = rw_view_slice(&filled, axis, -first, whole->sizes[axis]);
        reflect(planner, &filled, axis, first + gap, 0, first);
        reflect(planner, &filled, axis, end - gap - after, end, after);
    }
    return true;
}

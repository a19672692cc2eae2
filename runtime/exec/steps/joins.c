// Ops that put their inputs side by side. Each asks its inputs' producers to write into its output,
// and copies only those that did not.
#include "exec/steps/kinds.h"
#include "ops/support/operands.h"

typedef void part_handler(rw_binder *binder, int input, const rw_view *part);

static void copy_part(rw_binder *binder, int input, const rw_view *part) {
    rw_bind_copy(binder, rw_bind_input(binder, input, RW_STRIDED), part);
}

static void hand_over(rw_binder *binder, int input, const rw_view *part, part_handler *handle) {
    const rw_shape *shape = rw_input_shape(binder, input);
    rw_view reshaped;
    rw_view_reshape(part, shape->rank, shape->dims, &reshaped);
    handle(binder, input, &reshaped);
}

static bool is_pack(const rw_binder *binder) {
    return binder->node->op->key == RW_OP_Pack;
}

static const rw_tensor *concat_axis(const rw_binder *binder) {
    return rw_input_constant(binder, binder->node->input_count - 1);
}

static void each_part(rw_binder *binder, const rw_view *whole, part_handler *handle) {
    bool packs = is_pack(binder);
    int64_t axis =
        packs ? rw_node_int(binder->node, "axis") : rw_tensor_integer(concat_axis(binder), 0);
    if (axis < 0)
        axis += whole->rank;
    int64_t first = 0;
    for (int i = 0; i < binder->node->input_count - !packs; i++) {
        const rw_shape *shape = rw_input_shape(binder, i);
        int64_t length = packs ? 1 : shape->count ? shape->dims[axis] : 0;
        rw_view part = rw_view_slice(whole, (int)axis, first, length);
        if (length)
            hand_over(binder, i, &part, handle);
        first += length;
    }
}

// As a decoder's is: a result that continues an input of open length.
static bool is_cache(const rw_binder *binder, int axis) {
    const rw_value *past = binder->node->inputs->value;
    const rw_shape *declared = past->facts.shape;
    int rank = rw_output_shape(binder, 0)->rank;
    return rank >= 3 && past->fed && binder->node->outputs->result_count &&
           rw_input_shape(binder, 0)->rank == rank &&
           (declared->rank != rank || !rw_dim_is_known(declared->dims[axis]));
}

static void wish_join(rw_binder *binder) {
    if (!is_pack(binder) && concat_axis(binder)) {
        int axis = rw_checked_axis(rw_tensor_integer(concat_axis(binder), 0),
                                   rw_output_shape(binder, 0)->rank);
        if (is_cache(binder, axis))
            rw_wish_to_append(binder, 0, 0, axis);
    }
    if (is_pack(binder) || concat_axis(binder))
        each_part(binder, rw_output_wish(binder, true), rw_wish_input);
}

static bool bind_join(rw_binder *binder) {
    if (!is_pack(binder) && !concat_axis(binder))
        return false;
    each_part(binder, rw_bind_output(binder, 0, RW_STRIDED), copy_part);
    return true;
}

static void fill(rw_binder *binder, const rw_view *scalar, const rw_view *region) {
    rw_view source = rw_view_broadcast(scalar, region->rank, region->sizes);
    rw_bind_copy(binder, &source, region);
}

static const rw_view *zero_of(rw_binder *binder, rw_dtype dtype) {
    return rw_bind_constant_view(binder, rw_tensor_new(binder->arena, dtype, 0, NULL));
}

// The part of `whole` that is the input. With a `filler`, also fills the rest.
static rw_view interior(rw_binder *binder, rw_view whole, const rw_view *filler) {
    const rw_shape *shape = rw_input_shape(binder, 0);
    for (int axis = 0; axis < whole.rank; axis++) {
        int64_t first = rw_tensor_integer(rw_input_constant(binder, 1), 2 * (int64_t)axis);
        int64_t end = first + shape->dims[axis];
        if (filler) {
            rw_view before = rw_view_slice(&whole, axis, 0, first);
            rw_view after = rw_view_slice(&whole, axis, end, whole.sizes[axis] - end);
            fill(binder, filler, &before);
            fill(binder, filler, &after);
        }
        whole = rw_view_slice(&whole, axis, first, shape->dims[axis]);
    }
    return whole;
}

static void wish_pad(rw_binder *binder) {
    if (!rw_input_constant(binder, 1))
        return;
    rw_view part = interior(binder, *rw_output_wish(binder, true), NULL);
    rw_wish_input(binder, 0, &part);
}

static bool bind_pad(rw_binder *binder) {
    if (!rw_input_constant(binder, 1))
        return false;
    const rw_view *whole = rw_bind_output(binder, 0, RW_STRIDED);
    const rw_view *filler = binder->node->input_count > 2 ? rw_bind_input(binder, 2, RW_STRIDED)
                                                          : zero_of(binder, whole->dtype);
    rw_view part = interior(binder, *whole, filler);
    copy_part(binder, 0, &part);
    return true;
}

static void reflect(rw_binder *binder, const rw_view *view, int axis, int64_t from, int64_t to,
                    int64_t count) {
    rw_view source = rw_view_slice(view, axis, from, count),
            image = rw_view_slice(view, axis, to, count);
    source = rw_view_reverse(&source, axis);
    rw_bind_copy(binder, &source, &image);
}

// From the last axis on, each grows what is filled to its full size.
static bool bind_mirror_pad(rw_binder *binder) {
    const rw_tensor *margins = rw_input_constant(binder, 1);
    if (!margins)
        return false;
    const rw_view *whole = rw_bind_output(binder, 0, RW_STRIDED);
    rw_view filled = interior(binder, *whole, NULL);
    copy_part(binder, 0, &filled);
    int64_t gap = rw_node_string_is(binder->node, "mode", "REFLECT");
    for (int axis = whole->rank; axis--;) {
        int64_t first = rw_tensor_integer(margins, 2 * (int64_t)axis);
        int64_t end = first + filled.sizes[axis], after = whole->sizes[axis] - end;
        filled = rw_view_slice(&filled, axis, -first, whole->sizes[axis]);
        reflect(binder, &filled, axis, first + gap, 0, first);
        reflect(binder, &filled, axis, end - gap - after, end, after);
    }
    return true;
}

const rw_step_kind rw_join_step = {.bind = bind_join, .wish = wish_join, .takes_empty = true};
const rw_step_kind rw_pad_step = {.bind = bind_pad, .wish = wish_pad};
const rw_step_kind rw_mirror_pad_step = {.bind = bind_mirror_pad, .wish = wish_pad};

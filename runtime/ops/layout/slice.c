// Slice and StridedSlice.
#include "ops/families.h"
#include "ops/support/arrange.h"
#include "ops/support/positions.h"

static bool infer_slice(rw_inference *call) {
    rw_dim begin[RW_MAX_RANK], dims[RW_MAX_RANK];
    int rank = call->inputs[0]->shape->rank;
    rank = rank < 0 ? rw_input_indices(call, 1, begin, RW_MAX_RANK) : rank;
    if (rank < 0)
        return true;
    const rw_shape *input = rw_input_with_rank(call, 0, rank);
    if (!rw_input_counted(call, 1, begin, rank) || !rw_input_counted(call, 2, dims, rank))
        return false;
    for (int axis = 0; axis < rank; axis++) {
        rw_dim rest = rw_dim_subtract(call->shapes, input->dims[axis], begin[axis]);
        if (!rw_require_at_least(call, begin[axis], 0, "a start") ||
            !rw_require_at_least(call, dims[axis], -1, "a size"))
            return false;
        if (rw_dim_is_known(rest) && (rest < 0 || dims[axis] > rest))
            return RW_REJECT(call, "the slice runs past axis %d of %s", axis,
                             rw_shape_text(input).text);
        if (dims[axis] == -1)
            dims[axis] = rest;
        else if (!rw_dim_is_nonnegative(call->shapes, dims[axis]))
            dims[axis] =
                rw_dim_unknown_size(call->shapes, "size or rest", (rw_dim[]){dims[axis], rest}, 2);
    }
    return rw_set_shape(call, 0, rank, dims);
}

static bool evaluate_slice(rw_evaluation *call) {
    int64_t corner[RW_MAX_RANK] = {0};
    for (int axis = 0; axis < call->outputs[0].rank; axis++)
        corner[axis] = rw_index_at(call->inputs[1], axis);
    rw_crop(&call->outputs[0], call->inputs[0], corner);
    return true;
}

// The masks have a bit for each item of the index expression.
enum { MAX_ITEMS = 32 };

// One term of an index expression, once its ellipsis is spelled out.
typedef struct term {
    enum { WHOLE, RANGE, INDEX, NEW_AXIS } kind;
    int item; // Of begin, end and strides, for a range or an index.
    int axis; // Of the input.
    bool from_start, to_end;
} term;

typedef struct expression {
    term terms[MAX_ITEMS + RW_MAX_RANK];
    int count;
} expression;

static bool has_bit(const rw_node *node, const char *mask, int item) {
    return (uint64_t)rw_node_int(node, mask) >> item & 1;
}

static bool read_expression(const rw_node *node, int items, int rank, expression *result,
                            rw_error *error) {
    int ellipsis = items, whole_axes = rank;
    for (int item = 0; item < items; item++) {
        if (!has_bit(node, "ellipsis_mask", item))
            whole_axes -= !has_bit(node, "new_axis_mask", item);
        else if (ellipsis == items)
            ellipsis = item;
        else
            return rw_fail(error, RW_INVALID, "a slice can have only one ellipsis");
    }
    if (whole_axes < 0)
        return rw_fail(error, RW_INVALID, "the slice indexes more than the input's %d axes", rank);
    result->count = 0;
    for (int item = 0, axis = 0; item <= items; item++) {
        for (int i = 0; item == ellipsis && i < whole_axes; i++)
            result->terms[result->count++] = (term){.kind = WHOLE, .axis = axis++};
        if (item == ellipsis || item == items)
            continue;
        term next = {.kind = NEW_AXIS};
        if (!has_bit(node, "new_axis_mask", item))
            next = (term){.kind = has_bit(node, "shrink_axis_mask", item) ? INDEX : RANGE,
                          .item = item,
                          .axis = axis++,
                          .from_start = has_bit(node, "begin_mask", item),
                          .to_end = has_bit(node, "end_mask", item)};
        result->terms[result->count++] = next;
    }
    return true;
}

// Where a bound falls on an axis: in [0, size] going forwards, and in [-1, size - 1] backwards.
static int64_t place_known(int64_t bound, int64_t size, bool backwards) {
    int64_t position = bound < 0 ? bound + size : bound;
    int64_t low = backwards ? -1 : 0, high = low + size;
    return position < low ? low : position > high ? high : position;
}

static rw_dim place(rw_shapes *shapes, rw_dim bound, rw_dim size, bool backwards) {
    if (rw_dim_is_known(bound) && size >= 0)
        return place_known(bound, size, backwards);
    rw_dim low = backwards ? -1 : 0, high = rw_dim_add(shapes, low, size);
    if (bound > RW_MAX_ELEMENTS)
        return high;
    if (rw_dim_is_nonnegative(shapes, bound))
        return rw_dim_min(shapes, bound, high);
    if (!rw_dim_is_known(bound))
        return rw_dim_unknown_integer(shapes, "bound", (rw_dim[]){bound, size, low}, 3);
    return bound < -RW_MAX_ELEMENTS ? low
                                    : rw_dim_max(shapes, rw_dim_add(shapes, size, bound), low);
}

// A bound that is masked out lies beyond the near or the far end of any axis.
static rw_dim start_bound(const term *range, rw_dim begin, bool backwards) {
    return !range->from_start ? begin : backwards ? 2 * RW_MAX_ELEMENTS : 0;
}

static rw_dim range_length(rw_shapes *shapes, const term *range, rw_dim size, rw_dim begin,
                           rw_dim end, rw_dim stride) {
    if (!rw_dim_is_known(stride)) {
        rw_dim arguments[] = {size, begin, end, stride, range->from_start, range->to_end};
        return rw_dim_unknown_size(shapes, "range", arguments, RW_COUNT(arguments));
    }
    bool backwards = stride < 0;
    if (range->to_end)
        end = backwards ? -2 * RW_MAX_ELEMENTS : 2 * RW_MAX_ELEMENTS;
    rw_dim first = place(shapes, start_bound(range, begin, backwards), size, backwards);
    rw_dim last = place(shapes, end, size, backwards);
    rw_dim span =
        backwards ? rw_dim_subtract(shapes, first, last) : rw_dim_subtract(shapes, last, first);
    return rw_dim_ceil_divide(shapes, rw_dim_max(shapes, span, 0), backwards ? -stride : stride);
}

static bool check_index(rw_inference *call, rw_dim index, rw_dim stride, rw_dim size) {
    if (!rw_require_at_least(call, stride, 1, "the stride of an index"))
        return false;
    return size < 0 || !rw_dim_is_known(index) || (index >= -size && index < size) ||
           RW_REJECT(call, "index %" PRId64 " is out of range for size %" PRId64, index, size);
}

static bool infer_strided_slice(rw_inference *call) {
    const rw_shape *input = call->inputs[0]->shape;
    rw_dim begin[MAX_ITEMS], end[MAX_ITEMS], strides[MAX_ITEMS];
    int items = rw_input_indices(call, 3, strides, MAX_ITEMS);
    if (items < 0 || input->rank < 0)
        return true;
    expression slice;
    if (!rw_input_counted(call, 1, begin, items) || !rw_input_counted(call, 2, end, items) ||
        !read_expression(call->node, items, input->rank, &slice, call->error))
        return false;
    rw_dim dims[RW_COUNT(slice.terms)];
    int rank = 0;
    for (const term *next = slice.terms; next < slice.terms + slice.count; next++) {
        int item = next->item;
        rw_dim size = next->kind == NEW_AXIS ? 1 : input->dims[next->axis];
        if (next->kind == RANGE && strides[item] == 0)
            return RW_REJECT(call, "a stride cannot be 0");
        if (next->kind == RANGE)
            size = range_length(call->shapes, next, size, begin[item], end[item], strides[item]);
        if (next->kind != INDEX)
            dims[rank++] = size;
        else if (!check_index(call, begin[item], strides[item], size))
            return false;
    }
    return rank > RW_MAX_RANK || rw_set_shape(call, 0, rank, dims);
}

int64_t rw_strided_slice_steps(const rw_node *node, const rw_tensor *const *inputs,
                               const rw_tensor *output, const int64_t *input_strides,
                               int64_t *steps) {
    expression slice = {0};
    read_expression(node, (int)rw_tensor_count(inputs[3]), inputs[0]->rank, &slice, NULL);
    int64_t offset = 0;
    int axis = 0;
    for (const term *next = slice.terms; next < slice.terms + slice.count; next++) {
        int64_t stride = next->kind == WHOLE;
        if (next->kind == RANGE || next->kind == INDEX) {
            int64_t begin = rw_index_at(inputs[1], next->item);
            stride = rw_index_at(inputs[3], next->item);
            if (next->kind == RANGE)
                begin = start_bound(next, begin, stride < 0);
            offset += place_known(begin, inputs[0]->sizes[next->axis], stride < 0) *
                      input_strides[next->axis];
        }
        if (next->kind == INDEX)
            continue;
        // A stride that is never taken may be too large to multiply.
        steps[axis] = output->sizes[axis] > 1 ? stride * input_strides[next->axis] : 0;
        axis++;
    }
    return offset;
}

static bool evaluate_strided_slice(rw_evaluation *call) {
    const rw_tensor *input = call->inputs[0];
    rw_tensor *output = &call->outputs[0];
    int64_t dense[RW_MAX_RANK], steps[RW_MAX_RANK] = {0};
    rw_dense_strides(input->rank, input->sizes, dense);
    int64_t offset = rw_strided_slice_steps(call->node, call->inputs, output, dense, steps);
    rw_walk walk;
    rw_walk_over(&walk, output->rank, output->sizes);
    rw_walk_add_tensor(&walk, output);
    rw_walk_add(&walk, offset, steps);
    rw_walk_copy(&walk, output->data, input->data, rw_dtype_size(input->dtype));
    return true;
}

const rw_semantics rw_slice_ops[] = {
    {"Slice", infer_slice, evaluate_slice, .moved_inputs = 1},
    {"StridedSlice", infer_strided_slice, evaluate_strided_slice, .moved_inputs = 1},
    {0},
};

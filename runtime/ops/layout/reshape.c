// Ops that report a shape, or change it and leave the elements in order.
#include "ops/families.h"
#include "ops/support/arrange.h"

static rw_dim rank_of(rw_shapes *shapes, const rw_shape *shape) {
    if (shape->rank >= 0)
        return shape->rank;
    return rw_dim_unknown_size(shapes, "rank", &(rw_dim){rw_shape_key(shape)}, 1);
}

// Refuses a known value that the output's dtype cannot hold.
static bool check_fits(rw_inference *call, int output, rw_dim value) {
    rw_dtype dtype = call->outputs[output].dtype;
    return dtype == RW_I64 || (dtype == RW_I32 && value <= INT32_MAX) ||
           RW_REJECT(call, "a size does not fit in %s", rw_dtype_name(dtype));
}

static bool infer_shape(rw_inference *call) {
    if (call->input_count < call->output_count)
        return RW_REJECT(call, "it has more outputs than operands");
    for (int i = 0; i < call->output_count; i++) {
        const rw_shape *shape = call->inputs[i]->shape;
        rw_set_shape(call, i, 1, &(rw_dim){rank_of(call->shapes, shape)});
        for (int axis = 0; axis < shape->rank; axis++)
            if (!check_fits(call, i, shape->dims[axis]))
                return false;
        if (shape->rank >= 0)
            rw_set_elements(call, i, shape->dims);
    }
    return true;
}

static bool evaluate_shape(rw_evaluation *call) {
    for (int i = 0; i < call->output_count; i++)
        for (int axis = 0; axis < call->inputs[i]->rank; axis++)
            rw_tensor_set_integer(&call->outputs[i], axis, call->inputs[i]->sizes[axis]);
    return true;
}

static bool set_scalar(rw_inference *call, rw_dim value) {
    return check_fits(call, 0, value) && rw_set_shape(call, 0, 0, NULL) &&
           rw_set_elements(call, 0, &value);
}

static bool infer_size(rw_inference *call) {
    return set_scalar(call, rw_shape_size(call->shapes, call->inputs[0]->shape));
}

static bool evaluate_size(rw_evaluation *call) {
    rw_tensor_set_integer(&call->outputs[0], 0, rw_tensor_count(call->inputs[0]));
    return true;
}

static bool infer_rank(rw_inference *call) {
    return set_scalar(call, rank_of(call->shapes, call->inputs[0]->shape));
}

static bool evaluate_rank(rw_evaluation *call) {
    rw_tensor_set_integer(&call->outputs[0], 0, call->inputs[0]->rank);
    return true;
}

static rw_dim product_of_nonzero(rw_shapes *shapes, const rw_dim *dims, int count) {
    rw_dim product = 1;
    for (int i = 0; i < count; i++)
        if (dims[i] != 0)
            product = rw_dim_multiply(shapes, product, dims[i]);
    return product;
}

// The size that -1 stands for. Beside a zero, TensorFlow ignores the zeros of both shapes.
static rw_dim missing_size(rw_shapes *shapes, const rw_shape *input, const rw_dim *others,
                           int count) {
    bool has_zero = rw_dim_product(shapes, others, count) == 0;
    rw_dim total = has_zero && input->rank >= 0
                       ? product_of_nonzero(shapes, input->dims, input->rank)
                       : rw_shape_size(shapes, input);
    rw_dim rest = product_of_nonzero(shapes, others, count);
    rw_dim quotient = rw_dim_floor_divide(shapes, total, rest);
    if (rw_dim_is_known(rest) || rw_dim_is_nonnegative(shapes, quotient) ||
        rw_dim_multiply(shapes, quotient, rest) == total)
        return quotient;
    // It is a size, even if the others are only known to be integers.
    return rw_dim_unknown_size(shapes, "missing", (rw_dim[]){total, rest}, 2);
}

static bool is_size_in(const rw_shape *shape, rw_dim dim) {
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] == dim)
            return true;
    return false;
}

static bool infer_reshape(rw_inference *call) {
    const rw_shape *input = call->inputs[0]->shape;
    rw_dim asked[RW_MAX_RANK + 2], dims[RW_MAX_RANK];
    int rank = rw_input_indices(call, 1, asked, RW_MAX_RANK), missing = -1;
    rw_dim total = rw_shape_size(call->shapes, input);
    if (rank < 0) {
        rw_dim arguments[] = {call->inputs[1]->identity, total};
        call->outputs[0].shape = rw_shape_unknown(call->shapes, "reshaped", arguments, 2);
        return true;
    }
    for (int axis = 0; axis < rank; axis++) {
        if (asked[axis] == -1 && missing >= 0)
            return RW_REJECT(call, "only one size can be -1");
        if (!rw_require_at_least(call, asked[axis], -1, "a size"))
            return false;
        missing = asked[axis] == -1 ? axis : missing;
        dims[axis] = asked[axis] == -1 ? 1 : asked[axis];
    }
    // Unless another size is -1, one that is not known to be a size may turn out to be it.
    asked[rank] = total;
    for (int axis = 0; axis < rank && missing < 0; axis++) {
        asked[rank + 1] = axis;
        if (!rw_dim_is_nonnegative(call->shapes, dims[axis]) && !is_size_in(input, dims[axis]))
            dims[axis] = rw_dim_unknown_size(call->shapes, "reshaped", asked, rank + 2);
    }
    if (missing >= 0)
        dims[missing] = missing_size(call->shapes, input, dims, rank);
    rw_set_shape(call, 0, rank, dims);
    const rw_shape *output = call->outputs[0].shape;
    return input->count < 0 || output->count < 0 || input->count == output->count ||
           RW_REJECT(call, "shape %s cannot become %s", rw_shape_text(input).text,
                     rw_shape_text(rw_shape_of(call->shapes, rank, dims)).text);
}

// For an op whose output shape follows from its input's, of unknown rank, and from `detail`.
static bool set_opaque(rw_inference *call, rw_dim detail) {
    rw_dim arguments[] = {rw_shape_key(call->inputs[0]->shape), detail};
    call->outputs[0].shape = rw_shape_unknown(call->shapes, call->node->op->name, arguments, 2);
    return true;
}

static bool infer_squeeze(rw_inference *call) {
    const rw_shape *input = call->inputs[0]->shape;
    const rw_attr *named = rw_node_list(call->node, "squeeze_dims", RW_ATTR_INT);
    rw_dim which = (rw_dim)(rw_attr_hash(named) >> 1);
    if (input->rank < 0)
        return set_opaque(call, which);
    uint32_t axes = 0;
    for (int i = 0; i < named->count; i++) {
        int axis = 0;
        if (!rw_resolve_axis(named->ints[i], input->rank, &axis, call->error))
            return false;
        if (input->dims[axis] >= 0 && input->dims[axis] != 1)
            return RW_REJECT(call, "axis %d of %s cannot be squeezed", axis,
                             rw_shape_text(input).text);
        axes |= 1U << axis;
    }
    rw_dims output = {0};
    for (int axis = 0; axis < input->rank; axis++) {
        if (!axes && input->dims[axis] < 0)
            return set_opaque(call, which);
        if (axes ? !(axes >> axis & 1) : input->dims[axis] != 1)
            rw_dims_append(&output, input, axis, axis + 1);
    }
    return rw_set_dims(call, 0, &output);
}

static bool infer_expand_dims(rw_inference *call) {
    const rw_shape *input = call->inputs[0]->shape;
    rw_dim position;
    int axis;
    if (input->rank < 0)
        return rw_input_counted(call, 1, &position, 1) && set_opaque(call, position);
    if (!rw_input_axis(call, 1, input->rank + 1, &axis))
        return false;
    if (axis < 0)
        return rw_set_rank(call, input->rank + 1);
    rw_dims output = {0};
    rw_dims_append(&output, input, 0, axis);
    output.dims[output.rank++] = 1;
    rw_dims_append(&output, input, axis, input->rank);
    return rw_set_dims(call, 0, &output);
}

static bool infer_broadcast_args(rw_inference *call) {
    const rw_shape *a = rw_input_as_shape(call, 0), *b = a ? rw_input_as_shape(call, 1) : NULL;
    if (!b)
        return false;
    const rw_shape *both = rw_shape_broadcast(call->shapes, a, b);
    if (!both)
        return RW_REJECT(call, "shapes %s and %s do not broadcast", rw_shape_text(a).text,
                         rw_shape_text(b).text);
    rw_set_shape(call, 0, 1, &(rw_dim){rank_of(call->shapes, both)});
    return both->rank < 0 || rw_set_elements(call, 0, both->dims);
}

static bool evaluate_broadcast_args(rw_evaluation *call) {
    int64_t rank = call->outputs[0].sizes[0];
    for (int64_t axis = 0; axis < rank; axis++) {
        int64_t size = 1;
        for (int i = 0; i < 2 && size == 1; i++) {
            int64_t own = axis - rank + rw_tensor_count(call->inputs[i]);
            size = own >= 0 ? rw_tensor_integer(call->inputs[i], own) : 1;
        }
        rw_tensor_set_integer(&call->outputs[0], axis, size);
    }
    return true;
}

const rw_semantics rw_reshape_ops[] = {
    {"Shape", infer_shape, evaluate_shape, .takes_any_dtype = true},
    {"ShapeN", infer_shape, evaluate_shape, .takes_any_dtype = true},
    {"Size", infer_size, evaluate_size, .takes_any_dtype = true},
    {"Rank", infer_rank, evaluate_rank, .takes_any_dtype = true},
    {"Reshape", infer_reshape, rw_evaluate_copy, .moved_inputs = 1},
    {"Squeeze", infer_squeeze, rw_evaluate_copy, .moved_inputs = 1},
    {"ExpandDims", infer_expand_dims, rw_evaluate_copy, .moved_inputs = 1},
    {"BroadcastArgs", infer_broadcast_args, .evaluate = evaluate_broadcast_args},
    {0},
};

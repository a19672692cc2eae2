// Ops that make a large tensor from a few values.
#include "ops/families.h"
#include "ops/support/arrange.h"
#include "terms/term.h"

#include <math.h>

static bool require_scalars(rw_inference *call, int first, int end) {
    for (int i = first; i < end; i++) {
        const rw_shape *shape = call->inputs[i]->shape;
        if (shape->rank > 1 || (shape->count >= 0 && shape->count != 1))
            return RW_REJECT(call, "operand %d has shape %s, but must be a scalar", i,
                             rw_shape_text(shape).text);
    }
    return true;
}

static bool infer_fill(rw_inference *call) {
    const rw_shape *shape = rw_input_as_shape(call, 0);
    if (!shape || !require_scalars(call, 1, 2))
        return false;
    call->outputs[0].shape = shape;
    return true;
}

static bool evaluate_fill(rw_evaluation *call) {
    rw_fill(&call->outputs[0], call->inputs[1]);
    return true;
}

static bool evaluate_zeros_like(rw_evaluation *call) {
    rw_fill(&call->outputs[0], NULL);
    return true;
}

static bool evaluate_ones_like(rw_evaluation *call) {
    rw_tensor *output = &call->outputs[0];
    if (!rw_require_number(call, output->dtype))
        return false;
    rw_convert(output->dtype, output->data, RW_I64, &(int64_t){1}, 0, rw_tensor_count(output));
    return true;
}

static bool infer_broadcast_to(rw_inference *call) {
    const rw_shape *input = call->inputs[0]->shape, *output = rw_input_as_shape(call, 1);
    if (!output)
        return false;
    call->outputs[0].shape = output;
    bool fits = output->rank < 0 || input->rank <= output->rank;
    for (int axis = 0; fits && output->rank >= 0 && axis < input->rank; axis++) {
        rw_dim from = input->dims[axis], to = output->dims[axis + output->rank - input->rank];
        fits = from < 0 || to < 0 || from == 1 || from == to;
    }
    return fits || RW_REJECT(call, "shape %s does not broadcast to %s", rw_shape_text(input).text,
                             rw_shape_text(output).text);
}

static bool evaluate_broadcast_to(rw_evaluation *call) {
    rw_broadcast_copy(&call->outputs[0], call->inputs[0]);
    return true;
}

static bool infer_tile(rw_inference *call) {
    rw_dim dims[RW_MAX_RANK];
    int rank = rw_input_indices(call, 1, dims, RW_MAX_RANK);
    if (rank < 0)
        return rw_set_rank(call, call->inputs[0]->shape->rank);
    const rw_shape *input = rw_input_with_rank(call, 0, rank);
    for (int axis = 0; input && axis < rank; axis++) {
        if (!rw_require_at_least(call, dims[axis], 0, "a multiple"))
            return false;
        dims[axis] = rw_dim_multiply(call->shapes, dims[axis], input->dims[axis]);
    }
    return input && rw_set_shape(call, 0, rank, dims);
}

static bool evaluate_tile(rw_evaluation *call) {
    const rw_tensor *input = call->inputs[0];
    int64_t sizes[RW_WALK_RANK] = {0}, strides[RW_WALK_RANK] = {0}, dense[RW_WALK_RANK];
    int rank = 0;
    rw_dense_strides(input->rank, input->sizes, dense);
    for (int axis = 0; axis < input->rank; axis++) {
        sizes[rank++] = rw_index_at(call->inputs[1], axis);
        strides[rank] = dense[axis];
        sizes[rank++] = input->sizes[axis];
    }
    rw_walk walk;
    rw_walk_over(&walk, rank, sizes);
    rw_dense_strides(rank, sizes, dense);
    rw_walk_add(&walk, 0, dense);
    rw_walk_add(&walk, 0, strides);
    rw_walk_copy(&walk, call->outputs[0].data, input->data, rw_dtype_size(input->dtype));
    return true;
}

static bool reject_range(rw_inference *call) {
    return RW_REJECT(call, "the step does not lead from the start to the limit");
}

static bool infer_integer_range(rw_inference *call) {
    rw_shapes *shapes = call->shapes;
    rw_dim start = rw_facts_element(shapes, call->inputs[0], 0);
    rw_dim span = rw_dim_subtract(shapes, rw_facts_element(shapes, call->inputs[1], 0), start);
    rw_dim delta = rw_facts_element(shapes, call->inputs[2], 0), step = delta;
    if (rw_dim_is_known(delta) && delta < 0) {
        span = rw_dim_subtract(shapes, 0, span);
        step = rw_dim_subtract(shapes, 0, delta);
    }
    if (step == 0 || (step > 0 && rw_dim_is_known(span) && span < 0))
        return reject_range(call);
    if (step < 0)
        return rw_set_rank(call, 1);
    rw_dim count = rw_dim_ceil_divide(shapes, span, step), elements[RW_MAX_SYMBOLIC_ELEMENTS];
    rw_set_shape(call, 0, 1, &count);
    for (int i = 0; count <= RW_MAX_SYMBOLIC_ELEMENTS && i < count; i++)
        elements[i] = i ? rw_dim_add(shapes, elements[i - 1], delta) : start;
    return rw_set_elements(call, 0, elements);
}

// TensorFlow counts and steps in the dtype itself.
static bool infer_range(rw_inference *call) {
    rw_dtype dtype = call->outputs[0].dtype;
    if (!require_scalars(call, 0, 3))
        return false;
    if (rw_dtype_is_integer(dtype))
        return infer_integer_range(call);
    double values[3];
    for (int i = 0; i < 3; i++) {
        if (!call->inputs[i]->constant || !rw_dtype_is_float(dtype))
            return rw_set_rank(call, 1);
        values[i] = rw_tensor_real(call->inputs[i]->constant, 0);
    }
    double count = rw_round_to(rw_round_to(values[1] - values[0], dtype) / values[2], dtype);
    if (!(count >= 0 && count <= (double)RW_MAX_ELEMENTS))
        return reject_range(call);
    return rw_set_shape(call, 0, 1, &(rw_dim){(rw_dim)ceil(count)});
}

static void write_steps(rw_tensor *output, double start, double step) {
    for (int64_t i = 0; i < output->sizes[0]; i++)
        rw_tensor_set_real(output, i, start + rw_round_to((double)i * step, output->dtype));
}

static bool evaluate_range(rw_evaluation *call) {
    rw_tensor *output = &call->outputs[0];
    const rw_tensor *start = call->inputs[0], *delta = call->inputs[2];
    if (rw_dtype_is_float(output->dtype))
        write_steps(output, rw_tensor_real(start, 0), rw_tensor_real(delta, 0));
    else
        for (int64_t i = 0; i < output->sizes[0]; i++)
            rw_tensor_set_integer(output, i,
                                  rw_tensor_integer(start, 0) + i * rw_tensor_integer(delta, 0));
    return true;
}

static bool infer_lin_space(rw_inference *call) {
    rw_dim count;
    return require_scalars(call, 0, 2) && rw_input_counted(call, 2, &count, 1) &&
           rw_require_at_least(call, count, 1, "the count") && rw_set_shape(call, 0, 1, &count);
}

static bool evaluate_lin_space(rw_evaluation *call) {
    rw_tensor *output = &call->outputs[0];
    if (!rw_require_float(call, output->dtype))
        return false;
    int64_t last = output->sizes[0] - 1;
    double start = rw_tensor_real(call->inputs[0], 0), stop = rw_tensor_real(call->inputs[1], 0);
    double span = rw_round_to(stop - start, output->dtype);
    write_steps(output, start, last ? rw_round_to(span / (double)last, output->dtype) : 0);
    rw_tensor_set_real(output, last, last ? stop : start);
    return true;
}

static bool infer_one_hot(rw_inference *call) {
    const rw_shape *indices = call->inputs[0]->shape;
    int64_t named = rw_node_int(call->node, "axis");
    rw_dim depth;
    int axis = 0;
    if (!rw_input_counted(call, 1, &depth, 1) || !require_scalars(call, 2, 4) ||
        !rw_require_at_least(call, depth, 0, "the depth"))
        return false;
    if (indices->rank < 0)
        return true;
    if (!rw_resolve_axis(named, indices->rank + 1, &axis, call->error))
        return false;
    rw_dims output = {0};
    rw_dims_append(&output, indices, 0, axis);
    output.dims[output.rank++] = depth;
    rw_dims_append(&output, indices, axis, indices->rank);
    return rw_set_dims(call, 0, &output);
}

static bool evaluate_one_hot(rw_evaluation *call) {
    rw_tensor *output = &call->outputs[0];
    rw_slab slab =
        rw_slab_around(output, rw_checked_axis(rw_node_int(call->node, "axis"), output->rank));
    rw_fill(output, call->inputs[3]);
    for (int64_t i = 0; i < slab.outer * slab.inner; i++) {
        int64_t hot = rw_index_at(call->inputs[0], i);
        if (hot >= 0 && hot < slab.length)
            rw_copy_run(output, (i / slab.inner * slab.length + hot) * slab.inner + i % slab.inner,
                        call->inputs[2], 0, 1);
    }
    return true;
}

const rw_semantics rw_generate_ops[] = {
    {"Fill", infer_fill, evaluate_fill, .moved_inputs = 1 << 1},
    {"ZerosLike", rw_infer_same_shape, evaluate_zeros_like, .moved_inputs = 1},
    {"OnesLike", rw_infer_same_shape, evaluate_ones_like, .moved_inputs = 1},
    {"BroadcastTo", infer_broadcast_to, evaluate_broadcast_to, .moved_inputs = 1},
    {"Tile", infer_tile, evaluate_tile, .moved_inputs = 1},
    {"Range", infer_range, .evaluate = evaluate_range},
    {"LinSpace", infer_lin_space, .evaluate = evaluate_lin_space},
    {"OneHot", infer_one_hot, .evaluate = evaluate_one_hot},
    {0},
};

// Ops that reorder axes, or the positions along them.
#include "ops/families.h"
#include "ops/support/arrange.h"

static bool infer_transpose(rw_inference *call) {
    rw_dim order[RW_MAX_RANK], dims[RW_MAX_RANK];
    int rank = rw_input_indices(call, 1, order, RW_MAX_RANK);
    if (rank < 0)
        return rw_set_rank(call, call->inputs[0]->shape->rank);
    const rw_shape *input = rw_input_with_rank(call, 0, rank);
    uint32_t taken = 0;
    for (int i = 0; input && i < rank; i++) {
        int axis = 0;
        if (!rw_dim_is_known(order[i]))
            return rw_set_rank(call, rank);
        if (!rw_resolve_axis(order[i], rank, &axis, call->error))
            return false;
        if (taken >> axis & 1)
            return RW_REJECT(call, "the permutation names axis %d twice", axis);
        taken |= 1U << axis;
        dims[i] = input->dims[axis];
    }
    return input && rw_set_shape(call, 0, rank, dims);
}

static bool evaluate_transpose(rw_evaluation *call) {
    const rw_tensor *input = call->inputs[0];
    int order[RW_MAX_RANK] = {0};
    for (int i = 0; i < input->rank; i++)
        order[i] = rw_checked_axis(rw_index_at(call->inputs[1], i), input->rank);
    rw_permute(call->outputs[0].data, input->data, rw_dtype_size(input->dtype), input->rank,
               input->sizes, order);
    return true;
}

static bool evaluate_conjugate_transpose(rw_evaluation *call) {
    evaluate_transpose(call);
    rw_conjugate(call->outputs);
    return true;
}

static bool infer_invert_permutation(rw_inference *call) {
    return rw_input_with_rank(call, 0, 1) && rw_infer_same_shape(call);
}

static bool evaluate_invert_permutation(rw_evaluation *call) {
    int64_t count = call->inputs[0]->sizes[0];
    bool *taken = RW_NEW(call->scratch, bool, count);
    for (int64_t i = 0; i < count; i++) {
        int64_t index = rw_index_at(call->inputs[0], i);
        if (!rw_check_index(call, index, count))
            return false;
        if (taken[index])
            return RW_REJECT(call, "the permutation holds %" PRId64 " twice", index);
        taken[index] = true;
        rw_tensor_set_integer(&call->outputs[0], index, i);
    }
    return true;
}

// Checks the axes in an operand, if they and the first input's rank are known.
static bool check_axes(rw_inference *call, int input, bool may_repeat) {
    const rw_tensor *axes = call->inputs[input]->constant;
    int rank = call->inputs[0]->shape->rank;
    uint32_t set;
    return !axes || rank < 0 || rw_resolve_axes(axes, rank, may_repeat, &set, call->error);
}

static bool infer_reverse(rw_inference *call) {
    const rw_shape *input = call->inputs[0]->shape;
    bool ignores_axes = input->count == 0 || input->rank == 0; // As TensorFlow does.
    return (ignores_axes || check_axes(call, 1, false)) && rw_infer_same_shape(call);
}

static int64_t reversed(const rw_evaluation *call, int axis, int64_t position) {
    const rw_tensor *input = call->inputs[0], *axes = call->inputs[1];
    for (int64_t i = 0, count = rw_tensor_count(axes); i < count; i++)
        if (rw_checked_axis(rw_index_at(axes, i), input->rank) == axis)
            return input->sizes[axis] - 1 - position;
    return position;
}

static bool evaluate_reverse(rw_evaluation *call) {
    rw_remap(call, reversed);
    return true;
}

static bool infer_roll(rw_inference *call) {
    const rw_shape *shifts = call->inputs[1]->shape;
    return rw_agree_shapes(call, &shifts, call->inputs[2]->shape) && check_axes(call, 2, true) &&
           rw_infer_same_shape(call);
}

static int64_t rolled(const rw_evaluation *call, int axis, int64_t position) {
    const rw_tensor *input = call->inputs[0], *axes = call->inputs[2];
    int64_t size = input->sizes[axis];
    for (int64_t i = 0, count = rw_tensor_count(axes); i < count; i++)
        if (rw_checked_axis(rw_index_at(axes, i), input->rank) == axis)
            position = (position + size - rw_tensor_integer(call->inputs[1], i) % size) % size;
    return position;
}

static bool evaluate_roll(rw_evaluation *call) {
    rw_remap(call, rolled);
    return true;
}

static bool infer_reverse_sequence(rw_inference *call) {
    const rw_shape *input = call->inputs[0]->shape, *lengths = rw_input_with_rank(call, 1, 1);
    if (!lengths || input->rank < 0)
        return lengths && rw_infer_same_shape(call);
    int batch = 0, sequence = 0;
    if (!rw_resolve_axis(rw_node_int(call->node, "batch_dim"), input->rank, &batch, call->error) ||
        !rw_resolve_axis(rw_node_int(call->node, "seq_dim"), input->rank, &sequence, call->error))
        return false;
    if (batch == sequence)
        return RW_REJECT(call, "`batch_dim` and `seq_dim` must differ");
    return rw_agree(call, &(rw_dim){lengths->dims[0]}, input->dims[batch], "the batch sizes") &&
           rw_infer_same_shape(call);
}

static bool evaluate_reverse_sequence(rw_evaluation *call) {
    const rw_tensor *input = call->inputs[0];
    rw_slab batch =
        rw_slab_around(input, rw_checked_axis(rw_node_int(call->node, "batch_dim"), input->rank));
    rw_slab sequence =
        rw_slab_around(input, rw_checked_axis(rw_node_int(call->node, "seq_dim"), input->rank));
    int64_t run = batch.inner < sequence.inner ? batch.inner : sequence.inner;
    for (int64_t i = 0, count = rw_tensor_count(input); i < count; i += run) {
        int64_t length = rw_index_at(call->inputs[1], i / batch.inner % batch.length);
        if (!rw_check_index(call, length, sequence.length + 1))
            return false;
        int64_t position = i / sequence.inner % sequence.length;
        int64_t move = position < length ? length - 1 - 2 * position : 0;
        rw_copy_run(&call->outputs[0], i, input, i + move * sequence.inner, run);
    }
    return true;
}

const rw_semantics rw_permute_ops[] = {
    {"Transpose", infer_transpose, evaluate_transpose, .moved_inputs = 1},
    {"ConjugateTranspose", infer_transpose, evaluate_conjugate_transpose, .moved_inputs = 1},
    {"InvertPermutation", infer_invert_permutation, .evaluate = evaluate_invert_permutation},
    {"ReverseV2", infer_reverse, evaluate_reverse, .moved_inputs = 1},
    {"Roll", infer_roll, evaluate_roll, .moved_inputs = 1},
    {"ReverseSequence", infer_reverse_sequence, evaluate_reverse_sequence, .moved_inputs = 1},
    {0},
};

// Pad, PadV2 and MirrorPad.
#include "graph/op_ids.h"
#include "ops/families.h"
#include "ops/support/arrange.h"

// How many elements at an edge are left out of its mirror image.
static int mirror_gap(const rw_node *node) {
    return rw_node_string_is(node, "mode", "REFLECT");
}

static bool check_padding(rw_inference *call, rw_dim padding, rw_dim size) {
    if (call->node->op->key != RW_OP_MirrorPad || size < 0 || padding <= 0 ||
        padding <= size - mirror_gap(call->node))
        return rw_require_at_least(call, padding, 0, "a padding");
    return RW_REJECT(call, "size %" PRId64 " is too small to mirror %" PRId64 " elements", size,
                     padding);
}

static bool infer_pad(rw_inference *call) {
    const rw_shape *table = rw_input_with_rank(call, 1, 2);
    if (!table)
        return false;
    int64_t rank = table->dims[0] >= 0 ? table->dims[0] : call->inputs[0]->shape->rank;
    if (rank < 0 || rank > RW_MAX_RANK)
        return true;
    const rw_shape *input = rw_input_with_rank(call, 0, (int)rank);
    rw_dim paddings[2 * RW_MAX_RANK], dims[RW_MAX_RANK];
    if (!input || !rw_input_counted(call, 1, paddings, 2 * input->rank))
        return false;
    for (int i = 0; i < 2 * input->rank; i++) {
        rw_dim size = input->dims[i / 2];
        if (!check_padding(call, paddings[i], size))
            return false;
        dims[i / 2] = rw_dim_add(call->shapes, i % 2 ? dims[i / 2] : size, paddings[i]);
    }
    return rw_set_shape(call, 0, input->rank, dims);
}

static bool infer_pad_v2(rw_inference *call) {
    return rw_input_with_rank(call, 2, 0) && infer_pad(call);
}

static bool evaluate_pad(rw_evaluation *call) {
    int64_t corner[RW_MAX_RANK] = {0};
    for (int64_t axis = 0; axis < call->outputs[0].rank; axis++)
        corner[axis] = rw_index_at(call->inputs[1], 2 * axis);
    rw_fill(&call->outputs[0], call->input_count > 2 ? call->inputs[2] : NULL);
    rw_paste(&call->outputs[0], corner, call->inputs[0]);
    return true;
}

static bool infer_mirror_pad(rw_inference *call) {
    if (!mirror_gap(call->node) && !rw_node_string_is(call->node, "mode", "SYMMETRIC"))
        return RW_REJECT(call, "`mode` must be REFLECT or SYMMETRIC");
    return infer_pad(call);
}

static int64_t mirrored(const rw_evaluation *call, int axis, int64_t position) {
    int64_t size = call->inputs[0]->sizes[axis];
    int64_t inside = position - rw_index_at(call->inputs[1], 2 * (int64_t)axis);
    if (inside < 0)
        return mirror_gap(call->node) - 1 - inside;
    return inside < size ? inside : 2 * size - 1 - mirror_gap(call->node) - inside;
}

static bool evaluate_mirror_pad(rw_evaluation *call) {
    rw_remap(call, mirrored);
    return true;
}

const rw_semantics rw_pad_ops[] = {
    {"Pad", infer_pad, evaluate_pad, .moved_inputs = 1},
    {"PadV2", infer_pad_v2, evaluate_pad, .moved_inputs = 1 | 1 << 2},
    {"MirrorPad", infer_mirror_pad, evaluate_mirror_pad, .moved_inputs = 1},
    {0},
};

// Ops that join tensors along an axis, or cut one into pieces.
#include "graph/op_ids.h"
#include "ops/families.h"
#include "ops/support/arrange.h"

// `shape` with another size on one axis.
static const rw_shape *resized(rw_shapes *shapes, const rw_shape *shape, int axis, rw_dim size) {
    rw_dims dims = {0};
    rw_dims_append(&dims, shape, 0, shape->rank);
    dims.dims[axis] = size;
    return rw_shape_of(shapes, dims.rank, dims.dims);
}

static bool infer_joined(rw_inference *call, int first, int end, int rank, int axis) {
    const rw_shape *frame = NULL;
    rw_dim total = 0;
    for (int i = first; i < end; i++) {
        const rw_shape *piece = rw_input_with_rank(call, i, rank);
        if (!piece)
            return false;
        frame = frame ? resized(call->shapes, frame, axis, piece->dims[axis]) : piece;
        if (!rw_agree_shapes(call, &frame, piece))
            return false;
        total = rw_dim_add(call->shapes, total, piece->dims[axis]);
    }
    if (!frame)
        return RW_REJECT(call, "there is nothing to join");
    call->outputs[0].shape = resized(call->shapes, frame, axis, total);
    return true;
}

// Concat takes its axis first, and ConcatV2 last.
static int first_piece(const rw_node *node) {
    return node->op->key == RW_OP_Concat;
}

static bool infer_concat(rw_inference *call) {
    int first = first_piece(call->node), end = first + call->input_count - 1, rank = -1, axis;
    for (int i = first; i < end && rank < 0; i++)
        rank = call->inputs[i]->shape->rank;
    if (!rw_input_axis(call, first ? 0 : end, rank, &axis))
        return false;
    return axis < 0 ? rw_set_rank(call, rank) : infer_joined(call, first, end, rank, axis);
}

static void join(rw_tensor *whole, int axis, const rw_tensor *const *pieces, int count) {
    int64_t rows = rw_count_axes(whole, 0, axis), width = rw_tensor_count(whole) / rows, offset = 0;
    for (int i = 0; i < count; i++) {
        int64_t run = rw_tensor_count(pieces[i]) / rows;
        for (int64_t row = 0; run && row < rows; row++)
            rw_copy_run(whole, row * width + offset, pieces[i], row * run, run);
        offset += run;
    }
}

static bool evaluate_concat(rw_evaluation *call) {
    int first = first_piece(call->node), count = call->input_count - 1;
    int64_t axis = rw_index_at(call->inputs[first ? 0 : count], 0);
    join(call->outputs, rw_checked_axis(axis, call->outputs->rank), call->inputs + first, count);
    return true;
}

static bool infer_parallel_concat(rw_inference *call) {
    const rw_sizes *stated = rw_node_sizes(call->node, "shape");
    if (!stated || stated->rank < 1 || stated->rank > RW_MAX_RANK)
        return RW_REJECT(call, "`shape` needs a rank from 1 to %d", RW_MAX_RANK);
    return infer_joined(call, 0, call->input_count, stated->rank, 0);
}

static int named_axis(const rw_node *node, const rw_tensor *whole) {
    return rw_checked_axis(rw_node_int(node, "axis"), whole->rank);
}

static bool infer_pack(rw_inference *call) {
    if (!call->input_count)
        return RW_REJECT(call, "there is nothing to join");
    const rw_shape *piece = call->inputs[0]->shape;
    for (int i = 1; i < call->input_count; i++)
        if (!rw_agree_shapes(call, &piece, call->inputs[i]->shape))
            return false;
    int axis = 0;
    if (piece->rank < 0)
        return true;
    if (!rw_resolve_axis(rw_node_int(call->node, "axis"), piece->rank + 1, &axis, call->error))
        return false;
    rw_dims output = {0};
    rw_dims_append(&output, piece, 0, axis);
    output.dims[output.rank++] = call->input_count;
    rw_dims_append(&output, piece, axis, piece->rank);
    return rw_set_dims(call, 0, &output);
}

static bool evaluate_pack(rw_evaluation *call) {
    join(call->outputs, named_axis(call->node, call->outputs), call->inputs, call->input_count);
    return true;
}

static bool evaluate_parallel_concat(rw_evaluation *call) {
    join(call->outputs, 0, call->inputs, call->input_count);
    return true;
}

static bool cut(rw_evaluation *call, const rw_tensor *whole, int axis) {
    int64_t rows = rw_count_axes(whole, 0, axis), width = rw_tensor_count(whole) / rows, offset = 0;
    for (int i = 0; i < call->output_count; i++) {
        int64_t run = rw_tensor_count(&call->outputs[i]) / rows;
        for (int64_t row = 0; run && row < rows; row++)
            rw_copy_run(&call->outputs[i], row * run, whole, row * width + offset, run);
        offset += run;
    }
    return true;
}

static bool set_all_outputs(rw_inference *call, const rw_shape *shape) {
    for (int i = 0; i < call->output_count; i++)
        call->outputs[i].shape = shape;
    return true;
}

// Of the outputs, only the rank is known, if that, and that they have one shape.
static bool set_alike(rw_inference *call, int rank) {
    rw_set_rank(call, rank);
    return !call->output_count || set_all_outputs(call, call->outputs[0].shape);
}

static bool infer_unpack(rw_inference *call) {
    const rw_shape *whole = call->inputs[0]->shape;
    int axis = 0;
    if (whole->rank < 0)
        return set_alike(call, -1);
    if (!rw_resolve_axis(rw_node_int(call->node, "axis"), whole->rank, &axis, call->error) ||
        !rw_agree(call, &(rw_dim){call->output_count}, whole->dims[axis], "`num` and the size"))
        return false;
    rw_dims piece = {0};
    rw_dims_append(&piece, whole, 0, axis);
    rw_dims_append(&piece, whole, axis + 1, whole->rank);
    return set_all_outputs(call, rw_shape_of(call->shapes, piece.rank, piece.dims));
}

static bool evaluate_unpack(rw_evaluation *call) {
    return cut(call, call->inputs[0], named_axis(call->node, call->inputs[0]));
}

static bool infer_split(rw_inference *call) {
    const rw_shape *whole = call->inputs[1]->shape;
    int count = call->output_count, axis;
    if (!rw_require_at_least(call, count, 1, "`num_split`") ||
        !rw_input_axis(call, 0, whole->rank, &axis))
        return false;
    if (count == 1)
        return set_all_outputs(call, whole);
    if (axis < 0)
        return set_alike(call, whole->rank);
    rw_dim size = whole->dims[axis];
    if (size >= 0 && size % count)
        return RW_REJECT(call, "size %" PRId64 " does not split into %d equal parts", size, count);
    size = rw_dim_floor_divide(call->shapes, size, count);
    return set_all_outputs(call, resized(call->shapes, whole, axis, size));
}

static bool evaluate_split(rw_evaluation *call) {
    const rw_tensor *whole = call->inputs[1];
    return cut(call, whole, rw_checked_axis(rw_index_at(call->inputs[0], 0), whole->rank));
}

// The size asked for one piece: -1, or a size that is known or a symbol.
static rw_dim piece_size(rw_inference *call, int piece, int axis) {
    const rw_facts *sizes = call->inputs[1];
    if (sizes->constant)
        return rw_index_at(sizes->constant, piece);
    rw_dim size = rw_facts_element(call->shapes, sizes, piece);
    if (rw_dim_is_known(size) || rw_dim_is_nonnegative(call->shapes, size))
        return size;
    return rw_facts_own_size(call->shapes, &call->outputs[piece], axis);
}

static bool infer_split_v(rw_inference *call) {
    const rw_shape *whole = call->inputs[0]->shape;
    rw_dim count = rw_shape_size(call->shapes, call->inputs[1]->shape);
    int axis, missing = -1;
    if (!rw_agree(call, &count, call->output_count, "the number of sizes and `num_split`") ||
        !rw_input_axis(call, 2, whole->rank, &axis))
        return false;
    if (axis < 0)
        return rw_set_rank(call, whole->rank);
    rw_dim rest = whole->dims[axis];
    for (int i = 0; i < call->output_count; i++) {
        rw_dim size = piece_size(call, i, axis);
        if (size == -1 && missing < 0) {
            missing = i;
            continue;
        }
        if (!rw_require_at_least(call, size, 0, "a size"))
            return false;
        call->outputs[i].shape = resized(call->shapes, whole, axis, size);
        rest = rw_dim_subtract(call->shapes, rest, size);
    }
    if (rw_dim_is_known(rest) && (missing < 0 ? rest != 0 : rest < 0))
        return RW_REJECT(call, "the sizes do not add up to that of axis %d of %s", axis,
                         rw_shape_text(whole).text);
    if (missing >= 0)
        call->outputs[missing].shape = resized(call->shapes, whole, axis, rest);
    return true;
}

static bool evaluate_split_v(rw_evaluation *call) {
    const rw_tensor *whole = call->inputs[0];
    return cut(call, whole, rw_checked_axis(rw_index_at(call->inputs[2], 0), whole->rank));
}

const rw_semantics rw_join_ops[] = {
    {"Concat", infer_concat, evaluate_concat, .moved_inputs = ~1U},
    // The mask cannot leave out the axis, which is known whenever the output's shape is.
    {"ConcatV2", infer_concat, evaluate_concat, .moved_inputs = ~0U},
    {"ParallelConcat", infer_parallel_concat, evaluate_parallel_concat, .moved_inputs = ~0U},
    {"Pack", infer_pack, evaluate_pack, .moved_inputs = ~0U},
    {"Unpack", infer_unpack, evaluate_unpack, .moved_inputs = 1},
    {"Split", infer_split, evaluate_split, .moved_inputs = 1 << 1},
    {"SplitV", infer_split_v, evaluate_split_v, .moved_inputs = 1},
    {0},
};

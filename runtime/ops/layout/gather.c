// Ops that read or write the slices that index operands pick.
#include "ops/families.h"
#include "ops/support/arrange.h"
#include "ops/support/vectorize.h"

#include <string.h>

static bool resolve_batch_rank(const rw_node *node, int indices_rank, int *batch_rank,
                               rw_error *error) {
    int64_t named = rw_node_int(node, "batch_dims");
    if (named < -indices_rank || named > indices_rank)
        return rw_fail(error, RW_INVALID, "`batch_dims` is out of range for indices of rank %d",
                       indices_rank);
    *batch_rank = rw_checked_axis(named, indices_rank);
    return true;
}

static bool infer_gather(rw_inference *call) {
    const rw_shape *params = call->inputs[0]->shape, *indices = call->inputs[1]->shape;
    int axis = 0, batch_rank = 0;
    if (params->rank < 0 || indices->rank < 0)
        return true;
    if (!rw_require_rank(call, 0, 1) ||
        (call->input_count > 2 && !rw_input_axis(call, 2, params->rank, &axis)) ||
        !resolve_batch_rank(call->node, indices->rank, &batch_rank, call->error))
        return false;
    if (axis < 0)
        return rw_set_rank(call, params->rank - 1 + indices->rank - batch_rank);
    if (axis < batch_rank)
        return RW_REJECT(call, "the axis must not be among the `batch_dims`");
    rw_dims output = {0};
    rw_dims_append(&output, params, 0, axis);
    rw_dims_append(&output, indices, batch_rank, indices->rank);
    rw_dims_append(&output, params, axis + 1, params->rank);
    for (int i = 0; i < batch_rank; i++)
        if (!rw_agree(call, &output.dims[i], indices->dims[i], "the batch sizes"))
            return false;
    return rw_set_dims(call, 0, &output);
}

RW_SIZED void copy_picks(char *to, const char *from, const int64_t *indices, int64_t count,
                         int64_t bytes) {
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * bytes, from + indices[i] * bytes, bytes);
}

static bool evaluate_gather(rw_evaluation *call) {
    const rw_tensor *params = call->inputs[0], *indices = call->inputs[1];
    int64_t axis = call->input_count > 2 ? rw_index_at(call->inputs[2], 0) : 0;
    int batch_rank = rw_checked_axis(rw_node_int(call->node, "batch_dims"), indices->rank);
    rw_slab slab = rw_slab_around(params, rw_checked_axis(axis, params->rank));
    int64_t picks = rw_count_axes(indices, batch_rank, indices->rank);
    int64_t rows_a_batch = slab.outer / rw_count_axes(params, 0, batch_rank);
    int64_t bytes = slab.inner * (int64_t)rw_dtype_size(params->dtype);
    const int64_t *places = rw_read_as(call->scratch, indices, RW_I64);
    for (int64_t i = 0, count = rw_tensor_count(indices); i < count; i++)
        if (!rw_check_index(call, places[i], slab.length))
            return false;
    for (int64_t row = 0; row < slab.outer; row++) {
        char *to = rw_element_at(call->outputs, row * picks * slab.inner);
        const char *from = rw_element_at(params, row * slab.length * slab.inner);
        const int64_t *own = places + row / rows_a_batch * picks;
        RW_WITH_SIZE(bytes, copy_picks, to, from, own, picks);
    }
    return true;
}

// The shape of the slices of `whole` that rows of coordinates pick. It stays as it was if unknown.
static bool picked_shape(rw_inference *call, const rw_shape *whole, int indices_input,
                         const rw_shape **picked) {
    const rw_shape *indices = call->inputs[indices_input]->shape;
    if (!rw_require_rank(call, indices_input, 1))
        return false;
    if (whole->rank < 0 || indices->rank < 0 || indices->dims[indices->rank - 1] < 0)
        return true;
    int64_t depth = indices->dims[indices->rank - 1];
    if (depth > whole->rank)
        return RW_REJECT(call, "%" PRId64 " coordinates are too many for shape %s", depth,
                         rw_shape_text(whole).text);
    rw_dims dims = {0};
    rw_dims_append(&dims, indices, 0, indices->rank - 1);
    rw_dims_append(&dims, whole, (int)depth, whole->rank);
    *picked = rw_shape_of(call->shapes, dims.rank, dims.dims);
    return rw_require_few_dims(call, &dims);
}

// Rows of `depth` coordinates, each of which picks `run` elements of `whole`.
typedef struct picks {
    const rw_tensor *whole;
    const int64_t *indices;
    int depth;
    int64_t count, run;
    bool ignores_bad;
} picks;

static picks picks_of(const rw_evaluation *call, const rw_tensor *whole, const rw_tensor *indices) {
    int depth = (int)indices->sizes[indices->rank - 1];
    return (picks){whole,
                   rw_read_as(call->scratch, indices, RW_I64),
                   depth,
                   rw_count_axes(indices, 0, indices->rank - 1),
                   rw_count_axes(whole, depth, whole->rank),
                   rw_node_string_is(call->node, "bad_indices_policy", "IGNORE")};
}

// Where a pick starts, or -1 with the error filled in.
static inline int64_t locate(rw_evaluation *call, const picks *all, int64_t pick) {
    int64_t slice = 0;
    for (int axis = 0; axis < all->depth; axis++) {
        int64_t index = all->indices[pick * all->depth + axis];
        if (!rw_check_index(call, index, all->whole->sizes[axis]))
            return -1;
        slice = slice * all->whole->sizes[axis] + index;
    }
    return slice * all->run;
}

static bool infer_gather_nd(rw_inference *call) {
    return picked_shape(call, call->inputs[0]->shape, 1, &call->outputs[0].shape);
}

// Copies each pick out of the whole into `part`, or the other way.
RW_SIZED bool move_picks(rw_evaluation *call, const picks *all, char *part, bool scatters,
                         int64_t bytes) {
    int64_t element = (int64_t)rw_dtype_size(all->whole->dtype);
    for (int64_t pick = 0; pick < all->count; pick++) {
        int64_t start = locate(call, all, pick);
        if (start < 0 && !all->ignores_bad)
            return false;
        if (start < 0 || !bytes)
            continue;
        char *far = (char *)all->whole->data + start * element, *near = part + pick * bytes;
        memcpy(scatters ? far : near, scatters ? near : far, bytes);
    }
    return true;
}

static bool move_all(rw_evaluation *call, const picks *all, const rw_tensor *part, bool scatters) {
    int64_t bytes = all->run * (int64_t)rw_dtype_size(part->dtype);
    return RW_WITH_SIZE(bytes, move_picks, call, all, part->data, scatters);
}

static bool evaluate_gather_nd(rw_evaluation *call) {
    picks all = picks_of(call, call->inputs[0], call->inputs[1]);
    if (all.ignores_bad)
        rw_fill(call->outputs, NULL);
    return move_all(call, &all, call->outputs, false);
}

// The indices and the updates are consecutive operands.
static bool infer_scatter(rw_inference *call, const rw_shape *whole, int indices_input) {
    const rw_shape *updates = call->inputs[indices_input + 1]->shape, *wanted = updates;
    call->outputs[0].shape = whole;
    return picked_shape(call, whole, indices_input, &wanted) &&
           rw_agree_shapes(call, &updates, wanted);
}

static bool infer_scatter_nd(rw_inference *call) {
    const rw_shape *whole = rw_input_as_shape(call, 2);
    return whole && infer_scatter(call, whole, 0);
}

static bool infer_tensor_scatter(rw_inference *call) {
    return infer_scatter(call, call->inputs[0]->shape, 1);
}

typedef enum combination { REPLACE, ADD, SUBTRACT, LEAST, GREATEST } combination;

static void combine(rw_tensor *target, int64_t to, const rw_tensor *source, int64_t from,
                    combination how) {
    if (rw_dtype_is_float(target->dtype)) {
        double a = rw_tensor_real(target, to), b = rw_tensor_real(source, from);
        if (how == ADD || how == SUBTRACT)
            rw_tensor_set_real(target, to, how == ADD ? a + b : a - b);
        else if (how == LEAST ? b < a : b > a)
            rw_tensor_set_real(target, to, b);
        return;
    }
    int64_t a = rw_tensor_integer(target, to), b = rw_tensor_integer(source, from);
    bool is_less = target->dtype == RW_U64 ? (uint64_t)b < (uint64_t)a : b < a;
    if (how == ADD || how == SUBTRACT)
        rw_tensor_set_integer(target, to, (int64_t)(a + (how == ADD ? (uint64_t)b : -(uint64_t)b)));
    else if (is_less == (how == LEAST))
        rw_tensor_set_integer(target, to, b);
}

// Sums of float32, as a graph network's are, need no dispatch for each element.
static void combine_run(rw_tensor *target, int64_t to, const rw_tensor *source, int64_t from,
                        int64_t count, combination how) {
    bool adds_floats = how == ADD && target->dtype == RW_F32;
    for (int64_t i = 0; adds_floats && i < count; i++)
        ((float *)target->data)[to + i] += ((const float *)source->data)[from + i];
    for (int64_t i = 0; !adds_floats && i < count; i++)
        combine(target, to + i, source, from + i, how);
}

static bool scatter(rw_evaluation *call, int indices_input) {
    rw_tensor *output = &call->outputs[0];
    const rw_tensor *updates = call->inputs[indices_input + 1];
    combination how = *(const combination *)call->node->op->semantics->detail;
    picks all = picks_of(call, output, call->inputs[indices_input]);
    if (how == REPLACE)
        return move_all(call, &all, updates, true);
    if (!rw_require_number(call, output->dtype))
        return false;
    for (int64_t pick = 0; pick < all.count; pick++) {
        int64_t start = locate(call, &all, pick);
        if (start < 0 && !all.ignores_bad)
            return false;
        if (start >= 0)
            combine_run(output, start, updates, pick * all.run, all.run, how);
    }
    return true;
}

static bool evaluate_scatter_nd(rw_evaluation *call) {
    rw_fill(call->outputs, NULL);
    return scatter(call, 0);
}

static bool evaluate_tensor_scatter(rw_evaluation *call) {
    return rw_evaluate_copy(call) && scatter(call, 1);
}

static bool infer_sparse_to_dense(rw_inference *call) {
    const rw_shape *dense = rw_input_as_shape(call, 1);
    if (!dense || !rw_input_with_rank(call, 3, 0))
        return false;
    call->outputs[0].shape = dense;
    return true;
}

static bool evaluate_sparse_to_dense(rw_evaluation *call) {
    const rw_tensor *indices = call->inputs[0], *values = call->inputs[2];
    rw_tensor *dense = &call->outputs[0];
    picks all = {dense,       rw_read_as(call->scratch, indices, RW_I64),
                 dense->rank, indices->rank ? indices->sizes[0] : 1,
                 1,           false};
    if (indices->rank > 2 || (indices->rank == 2 ? indices->sizes[1] : 1) != dense->rank ||
        (values->rank && (values->rank > 1 || values->sizes[0] != all.count)))
        return RW_REJECT(call, "the indices do not fit the values or the output");
    rw_fill(dense, call->inputs[3]);
    for (int64_t pick = 0, previous = -1; pick < all.count; pick++) {
        int64_t start = locate(call, &all, pick);
        if (start < 0)
            return false;
        if (start <= previous && rw_node_int(call->node, "validate_indices"))
            return RW_REJECT(call, "the indices are repeated or out of order");
        rw_copy_run(dense, start, values, values->rank ? pick : 0, 1);
        previous = start;
    }
    return true;
}

static const combination combinations[] = {REPLACE, ADD, SUBTRACT, LEAST, GREATEST};

const rw_semantics rw_gather_ops[] = {
    {"Gather", infer_gather, evaluate_gather, .moved_inputs = 1},
    {"GatherV2", infer_gather, evaluate_gather, .moved_inputs = 1},
    {"GatherNd", infer_gather_nd, evaluate_gather_nd, .moved_inputs = 1},
    {"ScatterNd", infer_scatter_nd, evaluate_scatter_nd, .detail = &combinations[ADD]},
    {"TensorScatterUpdate", infer_tensor_scatter, evaluate_tensor_scatter,
     .detail = &combinations[REPLACE], .moved_inputs = 1 | 1 << 2},
    {"TensorScatterAdd", infer_tensor_scatter, evaluate_tensor_scatter,
     .detail = &combinations[ADD]},
    {"TensorScatterSub", infer_tensor_scatter, evaluate_tensor_scatter,
     .detail = &combinations[SUBTRACT]},
    {"TensorScatterMin", infer_tensor_scatter, evaluate_tensor_scatter,
     .detail = &combinations[LEAST]},
    {"TensorScatterMax", infer_tensor_scatter, evaluate_tensor_scatter,
     .detail = &combinations[GREATEST]},
    {"SparseToDense", infer_sparse_to_dense, .evaluate = evaluate_sparse_to_dense},
    {0},
};

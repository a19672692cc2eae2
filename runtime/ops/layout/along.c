// Reading and writing single elements. Each index stands for its own position, but on one axis,
// where it gives the position, from the end if it is negative.
#include "ops/families.h"
#include "ops/support/arrange.h"

#include <string.h>

// The indices may be smaller than the tensor on the other axes.
static bool check_indices(rw_inference *call) {
    const rw_shape *whole = call->inputs[0]->shape, *indices = call->inputs[1]->shape;
    if (call->inputs[1]->dtype && call->inputs[1]->dtype != RW_I32 &&
        call->inputs[1]->dtype != RW_I64)
        return rw_reject_dtype(call, call->inputs[1]->dtype);
    if (whole->rank < 0 || indices->rank < 0)
        return true;
    int along = 0;
    if (!rw_resolve_axis(rw_node_int(call->node, "axis"), whole->rank, &along, call->error))
        return false;
    if (whole->rank != indices->rank)
        return RW_REJECT(call, "the indices must have %d axes", whole->rank);
    for (int axis = 0; axis < whole->rank; axis++)
        if (axis != along && rw_dim_is_known(whole->dims[axis]) &&
            indices->dims[axis] > whole->dims[axis])
            return RW_REJECT(call, "the indices are too long on axis %d", axis);
    return true;
}

// Element i of a row of the part pairs with far[i * step + index * stride].
typedef struct row_pair {
    char *near, *far;
    const int64_t *indices;
    int64_t width, step, stride, size;
    bool scatters;
} row_pair;

// Stops at an index that is out of range, and returns how many elements it has moved.
RW_SIZED int64_t move_row(row_pair row, bool scatters, int64_t bytes) {
    for (int64_t i = 0; i < row.width; i++) {
        int64_t index = row.indices[i] + (row.indices[i] < 0 ? row.size : 0);
        if ((uint64_t)index >= (uint64_t)row.size)
            return i;
        char *far = row.far + (i * row.step + index * row.stride) * bytes;
        if (scatters)
            memcpy(far, row.near + i * bytes, bytes);
        else
            memcpy(row.near + i * bytes, far, bytes);
    }
    return row.width;
}

// A row that has one index throughout moves as one long element.
static int64_t move_elements(row_pair row, int64_t bytes) {
    int64_t width = row.width;
    if (!row.step && !row.scatters && bytes == 4) // As in attention by relative positions.
        return move_row((row_pair){row.near, row.far, row.indices, width, 0, 1, .size = row.size},
                        false, 4);
    if (!row.step || row.stride % width ||
        memcmp(row.indices, row.indices + 1, (width - 1) * sizeof *row.indices) != 0)
        return RW_WITH_SIZE(bytes, move_row, row, row.scatters);
    row.width = 1;
    row.stride /= width;
    return move_row(row, row.scatters, width * bytes) * width;
}

// Moves elements between `whole` and `part`, which has the shape of the indices.
static bool move_along(rw_evaluation *call, const rw_tensor *whole, const rw_tensor *part,
                       bool scatters) {
    int along = rw_checked_axis(rw_node_int(call->node, "axis"), whole->rank);
    int outer_axes = whole->rank - 1;
    while (outer_axes > along + 1 && part->sizes[outer_axes] == whole->sizes[outer_axes])
        outer_axes--;
    bool is_last = along == whole->rank - 1;
    int64_t strides[RW_MAX_RANK], size = whole->sizes[along];
    rw_dense_strides(whole->rank, whole->sizes, strides);
    int64_t width = rw_count_axes(part, outer_axes, part->rank), count = rw_tensor_count(part);
    int64_t bytes = (int64_t)rw_dtype_size(whole->dtype);
    const int64_t *indices = rw_read_as(call->scratch, call->inputs[1], RW_I64);
    for (int64_t row = 0; row < count; row += width, indices += width) {
        int64_t start = 0, rest = row / width;
        for (int axis = outer_axes - 1; axis >= 0; rest /= part->sizes[axis--])
            start += axis == along ? 0 : rest % part->sizes[axis] * strides[axis];
        int64_t moved = move_elements((row_pair){(char *)part->data + row * bytes,
                                                 (char *)whole->data + start * bytes, indices,
                                                 width, !is_last, strides[along], size, scatters},
                                      bytes);
        if (moved < width)
            return rw_reject_index(call, indices[moved], size);
    }
    return true;
}

static bool infer_gather(rw_inference *call) {
    call->outputs->shape = call->inputs[1]->shape;
    return check_indices(call);
}

static bool evaluate_gather(rw_evaluation *call) {
    return move_along(call, call->inputs[0], call->outputs, false);
}

static bool infer_scatter(rw_inference *call) {
    const rw_shape *indices = call->inputs[1]->shape;
    return check_indices(call) && rw_agree_shapes(call, &indices, call->inputs[2]->shape) &&
           rw_infer_same_shape(call);
}

static bool evaluate_scatter(rw_evaluation *call) {
    return rw_evaluate_copy(call) && move_along(call, call->outputs, call->inputs[2], true);
}

const rw_semantics rw_along_ops[] = {
    {"_GatherAlong", infer_gather, .evaluate = evaluate_gather},
    {"_ScatterAlong", infer_scatter, .evaluate = evaluate_scatter},
    {0},
};

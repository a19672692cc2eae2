// Reducing the rows of a tensor in groups that another tensor names.
#include "graph/op_ids.h"
#include "ops/families.h"
#include "ops/support/operands.h"
#include "ops/support/totals.h"
#include "ops/support/walk.h"
#include "ops/support/wide.h"
#include "terms/term.h"

#include <inttypes.h>
#include <math.h>

typedef enum layout {
    SORTED,   // (data, ascending ids)
    UNSORTED, // (data, ids of any rank, count); a negative id drops its row.
    SPARSE,   // (data, the rows to take, ascending ids)
} layout;

typedef struct segmenting {
    layout layout;
    rw_reducer reducer;
    double averaging; // A total is divided by its count of rows to this power.
} segmenting;

static const segmenting *segmenting_of(const rw_node *node) {
    return node->op->semantics->detail;
}

static bool read_count(rw_inference *call, int input, rw_dim *count) {
    if (rw_input_integers(call, input, count, 1) != 1) {
        *count = rw_facts_own_size(call->shapes, call->outputs, 0);
        return !call->running || RW_REJECT(call, "operand %d should be one integer", input);
    }
    return !rw_dim_is_known(*count) || *count >= 0 ||
           RW_REJECT(call, "a count of %" PRId64 " is negative", *count);
}

// The last of ascending ids gives the count.
static bool count_sorted(rw_inference *call, int input, rw_dim *count) {
    const rw_facts *ids = call->inputs[input];
    if (!rw_input_with_rank(call, input, 1))
        return false;
    *count = rw_dim_unknown_size(call->shapes, "segments", &(rw_dim){ids->identity}, 1);
    if (!ids->constant)
        return true;
    int64_t last = ids->shape->count ? rw_tensor_integer(ids->constant, ids->shape->count - 1) : -1;
    if (ids->shape->count && (last < 0 || last >= RW_MAX_ELEMENTS))
        return RW_REJECT(call, "segment %" PRId64 " is out of range", last);
    *count = last + 1;
    return true;
}

static bool infer_segments(rw_inference *call) {
    layout kind = segmenting_of(call->node)->layout;
    int ids_input = kind == SPARSE ? 2 : 1;
    const rw_shape *data = call->inputs[0]->shape, *ids = call->inputs[ids_input]->shape;
    rw_dim dims[RW_MAX_RANK + 1], merged;
    if (!(kind == UNSORTED ? read_count(call, 2, dims) : count_sorted(call, ids_input, dims)))
        return false;
    const rw_shape *rows = kind == SPARSE ? rw_input_with_rank(call, 1, 1) : data;
    if (!rows)
        return false;
    int taken = kind == UNSORTED ? ids->rank : 1;
    if (data->rank < 0 || taken < 0)
        return true;
    bool fits = data->rank >= taken;
    for (int axis = 0; fits && axis < ids->rank; axis++)
        fits = rw_dim_merge(ids->dims[axis], rows->dims[axis], &merged);
    if (!fits)
        return RW_REJECT(call, "segment ids of shape %s do not fit %s", rw_shape_text(ids).text,
                         rw_shape_text(rows).text);
    for (int axis = taken; axis < data->rank; axis++)
        dims[1 + axis - taken] = data->dims[axis];
    return rw_set_shape(call, 0, 1 + data->rank - taken, dims);
}

// TensorFlow lets a sum of integers wrap before it divides. It starts an unsorted maximum from the
// least finite number, and gives zero for a sorted one of no rows.
static void finish_segment(rw_totals *totals, const segmenting *how, rw_dtype dtype, int64_t first,
                           int64_t width, int64_t rows) {
    for (int64_t i = first; totals->dtype == RW_I64 && i < first + width; i++)
        totals->items[i].integer = rw_wrap_integer(dtype, totals->items[i].integer);
    if (how->averaging > 0 && rows)
        rw_totals_divide(totals, first, width, pow((double)rows, how->averaging));
    if (how->reducer != RW_MAXIMUM && how->reducer != RW_MINIMUM)
        return;
    for (rw_total *item = totals->items + first; width--; item++)
        if (how->layout != UNSORTED && !rows)
            *item = (rw_total){0};
        else if (how->layout == UNSORTED && totals->dtype == RW_F64 &&
                 item->real == totals->empty.real)
            item->real = copysign(rw_dtype_largest(dtype), item->real);
}

static bool evaluate_segments(rw_evaluation *call) {
    const segmenting *how = segmenting_of(call->node);
    const rw_tensor *data = call->inputs[0], *ids = call->inputs[how->layout == SPARSE ? 2 : 1];
    rw_slab slab = rw_slab_around(call->outputs, 0);
    rw_totals totals =
        rw_totals_new(call->scratch, how->reducer, data->dtype, slab.length * slab.inner);
    int64_t *rows_in = RW_NEW(call->scratch, int64_t, slab.length), least = 0;
    for (int64_t i = 0, count = rw_tensor_count(ids); i < count; i++) {
        int64_t id = rw_tensor_integer(ids, i);
        int64_t row = how->layout == SPARSE ? rw_tensor_integer(call->inputs[1], i) : i;
        if (id < 0 && how->layout == UNSORTED)
            continue;
        if (id < least || id >= slab.length)
            return RW_REJECT(call, "segment %" PRId64 " is out of range or of order", id);
        if (how->layout == SPARSE && (row < 0 || row >= data->sizes[0]))
            return RW_REJECT(call, "row %" PRId64 " is out of range", row);
        least = how->layout == UNSORTED ? 0 : id;
        rows_in[id]++;
        rw_totals_take(&totals, id * slab.inner, 1, data, row * slab.inner, slab.inner);
    }
    for (int64_t id = 0; id < slab.length; id++)
        finish_segment(&totals, how, data->dtype, id * slab.inner, slab.inner, rows_in[id]);
    rw_totals_store(&totals, call->outputs, 0);
    return true;
}

// DenseBincount counts each row of a matrix apart.
static bool infer_bincount(rw_inference *call) {
    const rw_shape *values = call->inputs[0]->shape;
    int rank = call->node->op->key == RW_OP_DenseBincount ? values->rank : 1;
    rw_dim size;
    if (!read_count(call, 1, &size))
        return false;
    if (rank > 2)
        return RW_REJECT(call, "its values have more than two axes");
    if (rank == 2)
        return rw_set_shape(call, 0, 2, (rw_dim[]){values->dims[0], size});
    return rank < 0 || rw_set_shape(call, 0, 1, &size);
}

static bool evaluate_bincount(rw_evaluation *call) {
    const rw_tensor *values = call->inputs[0], *weights = call->inputs[2];
    int64_t count = rw_tensor_count(values);
    if (rw_tensor_count(weights) && rw_tensor_count(weights) != count)
        return RW_REJECT(call, "it needs one weight for each value, or none");
    bool is_binary = rw_node_int(call->node, "binary_output");
    bool weighted = rw_tensor_count(weights) && !is_binary;
    const rw_tensor one = {.dtype = RW_I64, .data = &(int64_t){1}};
    rw_slab bins = rw_slab_around(call->outputs, call->outputs->rank - 1);
    rw_totals totals =
        rw_totals_new(call->scratch, RW_SUM, weights->dtype, bins.outer * bins.length);
    for (int64_t i = 0; i < count; i++) {
        int64_t bin = rw_tensor_integer(values, i);
        if (bin < 0)
            return RW_REJECT(call, "value %" PRId64 " is negative", bin);
        if (bin >= bins.length)
            continue;
        bin += i / (count / bins.outer) * bins.length;
        if (is_binary)
            totals.items[bin] = totals.empty;
        rw_totals_take(&totals, bin, 1, weighted ? weights : &one, weighted ? i : 0, 1);
    }
    rw_totals_store(&totals, call->outputs, 0);
    return true;
}

#define SEGMENTS(name, ...)                                                                        \
    {                                                                                              \
        name, infer_segments, evaluate_segments, .detail = &(const segmenting) {                   \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

const rw_semantics rw_segment_ops[] = {
    SEGMENTS("SegmentSum", SORTED, RW_SUM, 0),
    SEGMENTS("SegmentMean", SORTED, RW_SUM, 1),
    SEGMENTS("SegmentProd", SORTED, RW_PRODUCT, 0),
    SEGMENTS("SegmentMax", SORTED, RW_MAXIMUM, 0),
    SEGMENTS("SegmentMin", SORTED, RW_MINIMUM, 0),
    SEGMENTS("UnsortedSegmentSum", UNSORTED, RW_SUM, 0),
    SEGMENTS("UnsortedSegmentProd", UNSORTED, RW_PRODUCT, 0),
    SEGMENTS("UnsortedSegmentMax", UNSORTED, RW_MAXIMUM, 0),
    SEGMENTS("UnsortedSegmentMin", UNSORTED, RW_MINIMUM, 0),
    SEGMENTS("SparseSegmentSum", SPARSE, RW_SUM, 0),
    SEGMENTS("SparseSegmentMean", SPARSE, RW_SUM, 1),
    SEGMENTS("SparseSegmentSqrtN", SPARSE, RW_SUM, 0.5),
    {"Bincount", infer_bincount, .evaluate = evaluate_bincount},
    {"DenseBincount", infer_bincount, .evaluate = evaluate_bincount},
    {0},
};

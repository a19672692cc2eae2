// Reductions and scans.
#include "ops/elements.h"
#include "ops/families.h"
#include "ops/support/operands.h"
#include "ops/support/totals.h"
#include "ops/support/walk.h"
#include "ops/support/wide.h"

#include <math.h>

typedef struct reduction {
    rw_reducer reducer;
    bool averages, takes_root;
} reduction;

static const reduction *reduction_of(const rw_node *node) {
    return node->op->semantics->detail;
}

// Follows a whole reduction of a few sizes, such as the Prod that flattens a shape.
static void reduce_elements(rw_inference *call) {
    static rw_dim (*const combiners[])(rw_shapes *, rw_dim,
                                       rw_dim) = {[RW_SUM] = rw_dim_add,
                                                  [RW_PRODUCT] = rw_dim_multiply,
                                                  [RW_MAXIMUM] = rw_dim_max,
                                                  [RW_MINIMUM] = rw_dim_min};
    const reduction *how = reduction_of(call->node);
    if (call->running || how->averages || how->takes_root || call->outputs->shape->count != 1)
        return;
    if (call->inputs[0]->shape->count == 0 && how->reducer == RW_PRODUCT &&
        rw_dtype_is_integer(call->outputs->dtype))
        rw_set_elements(call, 0, &(rw_dim){1});
    if (!rw_has_elements(call->inputs[0]))
        return;
    rw_dim elements[RW_MAX_SYMBOLIC_ELEMENTS];
    int count = rw_input_integers(call, 0, elements, RW_MAX_SYMBOLIC_ELEMENTS);
    for (int i = 1; i < count; i++)
        if (call->outputs->dtype == RW_BOOL && rw_dim_is_known(elements[i]))
            elements[0] = elements[i] == (how->reducer == RW_MAXIMUM) ? elements[i] : elements[0];
        else
            elements[0] = combiners[how->reducer](call->shapes, elements[0], elements[i]);
    if (count > 0)
        rw_set_elements(call, 0, elements);
}

// With the axes unknown, only kept axes leave a known rank.
static bool infer_blind_reduction(rw_inference *call, bool keeps) {
    const rw_shape *shape = call->inputs[0]->shape;
    const rw_facts *axes = call->inputs[1];
    rw_dim arguments[3 + RW_MAX_RANK] = {rw_shape_key(shape), keeps, axes->identity};
    int count = axes->constant ? rw_input_integers(call, 1, arguments + 3, RW_MAX_RANK) : -1;
    if (count >= 0)
        arguments[2] = 0;
    const rw_shape *result =
        rw_shape_unknown(call->shapes, "reduced", arguments, 3 + (count > 0 ? count : 0));
    call->outputs->shape =
        keeps && shape->rank >= 0 ? rw_shape_with_rank(call->shapes, result, shape->rank) : result;
    return true;
}

static bool infer_reduction(rw_inference *call) {
    const rw_shape *shape = call->inputs[0]->shape;
    const rw_facts *axes = call->inputs[1];
    bool keeps = rw_node_int(call->node, "keep_dims");
    rw_reducer reducer = reduction_of(call->node)->reducer;
    if (call->outputs->dtype == RW_BOOL && reducer != RW_MAXIMUM && reducer != RW_MINIMUM)
        return rw_reject_dtype(call, RW_BOOL);
    if (axes->shape->count == 0)
        return rw_infer_same_shape(call);
    if (!axes->constant || shape->rank < 0)
        return infer_blind_reduction(call, keeps);
    uint32_t reduced;
    if (!rw_resolve_axes(axes->constant, shape->rank, true, &reduced, call->error))
        return false;
    rw_dim dims[RW_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        if (!(reduced >> axis & 1))
            dims[rank++] = shape->dims[axis];
        else if (keeps)
            dims[rank++] = 1;
    rw_set_shape(call, 0, rank, dims);
    reduce_elements(call);
    return true;
}

static bool evaluate_reduction(rw_evaluation *call) {
    const reduction *how = reduction_of(call->node);
    const rw_tensor *input = call->inputs[0];
    uint32_t reduced;
    if ((how->takes_root && !rw_require_float(call, input->dtype)) ||
        !rw_resolve_axes(call->inputs[1], input->rank, true, &reduced, call->error))
        return false;
    rw_tensor kept = *input;
    for (int axis = 0; axis < input->rank; axis++)
        if (reduced >> axis & 1)
            kept.sizes[axis] = 1;
    rw_totals totals =
        rw_totals_new(call->scratch, how->reducer, input->dtype, rw_tensor_count(&kept));
    rw_walk walk;
    rw_walk_over(&walk, input->rank, input->sizes);
    rw_walk_add_tensor(&walk, &kept);
    for (int64_t offset = 0; rw_walk_next(&walk); offset += walk.length)
        rw_totals_take(&totals, walk.offsets[0], walk.steps[0], input, offset, walk.length);
    if (how->averages)
        rw_totals_divide(&totals, 0, totals.count,
                         (double)rw_tensor_count(input) / (double)totals.count);
    for (int64_t i = 0; how->takes_root && i < totals.count; i++)
        totals.items[i].real = sqrt(totals.items[i].real);
    rw_totals_store(&totals, call->outputs, 0);
    return true;
}

static bool infer_scalar(rw_inference *call) {
    return rw_set_shape(call, 0, 0, NULL);
}

static bool evaluate_l2_loss(rw_evaluation *call) {
    const rw_tensor *input = call->inputs[0];
    rw_totals total = rw_totals_new(call->scratch, RW_SUM_OF_SQUARES, input->dtype, 1);
    rw_totals_take(&total, 0, 0, input, 0, rw_tensor_count(input));
    rw_totals_divide(&total, 0, 1, 2);
    rw_totals_store(&total, call->outputs, 0);
    return true;
}

static bool infer_scan(rw_inference *call) {
    int rank = call->inputs[0]->shape->rank, axis;
    int64_t named;
    if (!rw_input_with_rank(call, 1, 0) || (rank >= 0 && rw_input_integer(call, 1, &named) &&
                                            !rw_resolve_axis(named, rank, &axis, call->error)))
        return false;
    return rw_infer_same_shape(call);
}

static bool evaluate_scan(rw_evaluation *call) {
    const rw_tensor *input = call->inputs[0];
    bool exclusive = rw_node_int(call->node, "exclusive");
    bool reverse = rw_node_int(call->node, "reverse");
    int axis = 0;
    if (!rw_resolve_axis(rw_tensor_integer(call->inputs[1], 0), input->rank, &axis, call->error))
        return false;
    rw_slab slab = rw_slab_around(input, axis);
    // A line of empty totals comes first, and a reverse scan is one of the reversed elements.
    int64_t count = slab.length * slab.inner, step = reverse ? -1 : 1,
            start = reverse ? count - 1 : 0;
    rw_totals totals = rw_totals_new(call->scratch, reduction_of(call->node)->reducer, input->dtype,
                                     slab.inner + count);
    const rw_total *results = totals.items + (exclusive ? 0 : slab.inner);
    for (int64_t first = 0; first < slab.outer * count; first += count) {
        rw_convert(totals.dtype, totals.items + slab.inner, input->dtype,
                   rw_element_at(input, first + start), step, count);
        rw_totals_run_on(&totals, slab.inner);
        rw_convert(input->dtype, rw_element_at(call->outputs, first), totals.dtype, results + start,
                   step, count);
    }
    return true;
}

#define REDUCTION(name, ...)                                                                       \
    {                                                                                              \
        name, infer_reduction, evaluate_reduction, .detail = &(const reduction) {                  \
            .reducer = __VA_ARGS__                                                                 \
        }                                                                                          \
    }

const rw_semantics rw_reduce_ops[] = {
    REDUCTION("Sum", RW_SUM),
    REDUCTION("Prod", RW_PRODUCT),
    REDUCTION("Max", RW_MAXIMUM),
    REDUCTION("Min", RW_MINIMUM),
    REDUCTION("Any", RW_MAXIMUM),
    REDUCTION("All", RW_MINIMUM),
    REDUCTION("Mean", RW_SUM, .averages = true),
    REDUCTION("EuclideanNorm", RW_SUM_OF_SQUARES, .takes_root = true),
    {"L2Loss", infer_scalar, .evaluate = evaluate_l2_loss},
    {"Cumsum", infer_scan, evaluate_scan, .detail = &(const reduction){.reducer = RW_SUM}},
    {"Cumprod", infer_scan, evaluate_scan, .detail = &(const reduction){.reducer = RW_PRODUCT}},
    {0},
};

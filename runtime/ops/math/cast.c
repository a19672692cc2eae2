// Changing a tensor's dtype, by value or by bits.
#include "ops/elements.h"
#include "ops/families.h"
#include "ops/support/operands.h"
#include "ops/support/wide.h"
#include "terms/term.h"

#include <float.h>
#include <math.h>
#include <string.h>

static rw_dim same_dim(rw_shapes *shapes, const rw_dim *operands) {
    (void)shapes;
    return operands[0];
}

// A size that is cast to 32 bits is taken to fit, as TensorFlow's own Shape demands.
static bool infer_cast(rw_inference *call) {
    rw_infer_same_shape(call);
    if (call->outputs->dtype != RW_BOOL)
        rw_map_elements(call, same_dim);
    return true;
}

// Drops the bits that rounding would otherwise look at.
static void cast_truncating(const rw_tensor *input, rw_tensor *output) {
    uint64_t dropped = (uint64_t)(rw_dtype_epsilon(output->dtype) / DBL_EPSILON) - 1;
    for (int64_t i = 0, count = rw_tensor_count(input); i < count; i++) {
        double element = rw_tensor_real(input, i);
        uint64_t bits;
        memcpy(&bits, &element, sizeof bits);
        bits &= isnan(element) ? UINT64_MAX : ~dropped;
        memcpy(&element, &bits, sizeof bits);
        rw_tensor_set_real(output, i, element);
    }
}

static bool evaluate_cast(rw_evaluation *call) {
    const rw_tensor *input = call->inputs[0];
    rw_tensor *output = call->outputs;
    if (input->dtype == output->dtype)
        return rw_evaluate_copy(call);
    if (rw_node_int(call->node, "Truncate") && rw_dtype_is_float(input->dtype) &&
        rw_dtype_is_float(output->dtype) &&
        rw_dtype_size(output->dtype) < rw_dtype_size(input->dtype))
        cast_truncating(input, output);
    else
        rw_convert(output->dtype, output->data, input->dtype, input->data, 1,
                   rw_tensor_count(input));
    return true;
}

// To a narrower dtype adds a last axis, and to a wider one takes it away.
static bool infer_bitcast(rw_inference *call) {
    const rw_shape *shape = call->inputs[0]->shape;
    int from = (int)rw_dtype_size(call->inputs[0]->dtype);
    int to = (int)rw_dtype_size(call->outputs->dtype);
    if (call->outputs->dtype == RW_BOOL)
        return RW_REJECT(call, "bits cannot be read as bool");
    if (!from || !to)
        return !call->running ||
               rw_fail(call->error, RW_UNSUPPORTED, "a dtype has no size that librwc knows");
    if (from == to)
        return rw_infer_same_shape(call);
    if (shape->rank < 0)
        return true;
    if (from > to) {
        rw_dim dims[RW_MAX_RANK + 1];
        memcpy(dims, shape->dims, shape->rank * sizeof *dims);
        dims[shape->rank] = from / to;
        return rw_set_shape(call, 0, shape->rank + 1, dims);
    }
    rw_dim last;
    if (!shape->rank || !rw_dim_merge(shape->dims[shape->rank - 1], to / from, &last))
        return RW_REJECT(call, "shape %s should end in %d", rw_shape_text(shape).text, to / from);
    return rw_set_shape(call, 0, shape->rank - 1, shape->dims);
}

const rw_semantics rw_cast_ops[] = {
    {"Cast", infer_cast, .evaluate = evaluate_cast},
    {"Bitcast", infer_bitcast, rw_evaluate_copy, .takes_any_dtype = true},
    {0},
};

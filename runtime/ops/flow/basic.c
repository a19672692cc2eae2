// Sources, ops that pass a value on, and checks.
#include "graph/compact.h"
#include "ops/families.h"
#include "ops/support/operands.h"
#include "ops/support/wide.h"

#include <math.h>
#include <string.h>

static bool infer_const(rw_inference *call) {
    const rw_tensor *tensor = rw_node_tensor(call->node, "value");
    rw_facts *output = call->outputs;
    if (!tensor)
        return RW_REJECT(call, "it has no value");
    if (output->dtype && output->dtype != tensor->dtype)
        return RW_REJECT(call, "its value is %s, but should be %s", rw_dtype_name(tensor->dtype),
                         rw_dtype_name(output->dtype));
    uint32_t identity = output->identity;
    *output = rw_facts_of_tensor(call->shapes, tensor);
    output->identity = identity;
    return true;
}

static bool evaluate_const(rw_evaluation *call) {
    const rw_attr *value = rw_node_attr(call->node, "value");
    const rw_tensor *given = value->is_compact ? rw_attr_start(value) : value->tensor;
    size_t bytes = rw_tensor_bytes(given);
    if (!bytes)
        return true;
    if (!given->data)
        return RW_REJECT(call, "its value has no data");
    memcpy(call->outputs->data, given->data, bytes);
    rw_tensor_repeat_last(call->outputs, bytes);
    return true;
}

static const rw_shape *shape_attr(rw_inference *call) {
    return rw_stated_shape(call->shapes, call->outputs, rw_node_sizes(call->node, "shape"));
}

static bool infer_stated(rw_inference *call) {
    call->outputs->shape = shape_attr(call);
    return true;
}

static bool infer_placeholder(rw_inference *call) {
    return call->running ? RW_REJECT(call, "it must be fed") : infer_stated(call);
}

static bool evaluate_placeholder(rw_evaluation *call) {
    return RW_REJECT(call, "it must be fed");
}

// Whoever runs the graph later may feed any tensor of the stated shape.
static bool infer_default(rw_inference *call) {
    return call->running ? rw_infer_same_shape(call) : infer_stated(call);
}

static bool infer_identity(rw_inference *call) {
    if (call->input_count < call->output_count)
        return RW_REJECT(call, "it has more outputs than operands");
    for (int i = 0; i < call->output_count; i++) {
        call->outputs[i].shape = call->inputs[i]->shape;
        call->outputs[i].constant = call->inputs[i]->constant;
        call->outputs[i].elements = call->inputs[i]->elements;
    }
    return true;
}

static bool infer_ensure_shape(rw_inference *call) {
    const rw_shape *given = call->inputs[0]->shape, *stated = shape_attr(call);
    rw_dim dims[RW_MAX_RANK];
    const rw_shape *ranked =
        stated->rank < 0 ? given : rw_shape_with_rank(call->shapes, given, stated->rank);
    bool fits = ranked;
    for (int axis = 0; fits && axis < stated->rank; axis++) {
        dims[axis] = stated->dims[axis] >= 0 ? stated->dims[axis] : ranked->dims[axis];
        fits = ranked->dims[axis] < 0 || ranked->dims[axis] == dims[axis];
    }
    if (!fits)
        return RW_REJECT(call, "shape %s should be %s", rw_shape_text(given).text,
                         rw_shape_text(stated).text);
    return stated->rank < 0 ? rw_infer_same_shape(call) : rw_set_shape(call, 0, stated->rank, dims);
}

static bool evaluate_nothing(rw_evaluation *call) {
    (void)call;
    return true;
}

static bool evaluate_assert(rw_evaluation *call) {
    const rw_tensor *condition = call->inputs[0];
    if (rw_tensor_count(condition) != 1)
        return RW_REJECT(call, "its condition is %s, not one truth value",
                         rw_tensor_type_text(condition).text);
    return rw_tensor_integer(condition, 0) || RW_REJECT(call, "the assertion failed");
}

static bool evaluate_check_numerics(rw_evaluation *call) {
    const rw_tensor *input = call->inputs[0];
    for (int64_t i = 0, count = rw_tensor_count(input); i < count; i++) {
        double element = rw_tensor_real(input, i);
        if (!isfinite(element))
            return RW_REJECT(call, "%s: the tensor holds %s", rw_node_string(call->node, "message"),
                             isnan(element) ? "a NaN" : "an infinity");
    }
    return rw_evaluate_copy(call);
}

#define PASSES_ON(name, inference)                                                                 \
    { name, inference, rw_evaluate_copy, .takes_any_dtype = true }

const rw_semantics rw_basic_ops[] = {
    {"Const", infer_const, evaluate_const, .takes_any_dtype = true},
    {"Placeholder", infer_placeholder, evaluate_placeholder, .takes_any_dtype = true},
    {"PlaceholderV2", infer_placeholder, evaluate_placeholder, .takes_any_dtype = true},
    {"VariableV2", .infer = infer_stated},
    PASSES_ON("PlaceholderWithDefault", infer_default),
    PASSES_ON("Identity", infer_identity),
    PASSES_ON("IdentityN", infer_identity),
    PASSES_ON("Snapshot", infer_identity),
    PASSES_ON("StopGradient", infer_identity),
    PASSES_ON("PreventGradient", infer_identity),
    PASSES_ON("DebugGradientIdentity", infer_identity),
    PASSES_ON("DeepCopy", rw_infer_same_shape),
    PASSES_ON("GuaranteeConst", rw_infer_same_shape),
    PASSES_ON("Print", rw_infer_same_shape), // The library never prints.
    PASSES_ON("EnsureShape", infer_ensure_shape),
    {"NoOp", .evaluate = evaluate_nothing},
    {"Assert", .evaluate = evaluate_assert, .takes_any_dtype = true},
    {"CheckNumerics", rw_infer_same_shape, .evaluate = evaluate_check_numerics},
    {"CheckNumericsV2", rw_infer_same_shape, .evaluate = evaluate_check_numerics},
    {0},
};

// ONNX's random numbers. The standard fixes their distribution, but no generator.
#include "ops/families.h"
#include "ops/support/arrange.h"

#include <math.h>
#include <string.h>
#include <sys/random.h>

static bool infer_random(rw_inference *call) {
    const rw_facts *model = call->input_count ? call->inputs[0] : NULL;
    rw_dtype stated = rw_node_dtype(call->node, "dtype");
    call->outputs->dtype = stated || !model ? stated : model->dtype;
    if (model)
        return rw_infer_same_shape(call);
    const rw_attr *shape = rw_node_attr(call->node, "shape");
    if (!shape || shape->count > RW_MAX_RANK)
        return RW_REJECT(call, "it needs a shape of at most %d axes", RW_MAX_RANK);
    for (int axis = 0; axis < shape->count; axis++)
        if (shape->ints[axis] < 0)
            return RW_REJECT(call, "its shape has a negative size");
    return rw_set_shape(call, 0, shape->count, shape->ints);
}

// In [0, 1), and still below 1 as a float32. The mixing is SplitMix64's.
static double fraction(uint64_t seed, int64_t position) {
    uint64_t bits = seed + (uint64_t)(position + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (double)(bits >> 40) * 0x1p-24;
}

static bool evaluate_random(rw_evaluation *call) {
    const rw_node *node = call->node;
    rw_tensor *output = call->outputs;
    if (!rw_require_float(call, output->dtype))
        return false;
    uint64_t seed = 0;
    const rw_attr *given = rw_node_attr(node, "seed");
    if (given && given->kind == RW_ATTR_FLOAT)
        memcpy(&seed, &given->f, sizeof given->f);
    else if (getrandom(&seed, sizeof seed, 0) < 0)
        return rw_fail(call->error, RW_UNSUPPORTED, "the system gives no random numbers");
    // Each turn of a loop draws other numbers.
    seed = rw_hash(&call->earlier_calls, sizeof call->earlier_calls, seed);
    bool is_normal = strstr(node->op->name, "Normal");
    double offset = rw_node_float(node, is_normal ? "mean" : "low");
    double scale = is_normal ? rw_node_float(node, "scale") : rw_node_float(node, "high") - offset;
    double *numbers = rw_write_as(call->scratch, output, RW_F64);
    for (int64_t i = 0, count = rw_tensor_count(output); i < count; i++) {
        double drawn = fraction(seed, i);
        if (is_normal)
            drawn = sqrt(-2 * log(1 - drawn)) * cos(2 * M_PI * fraction(seed, count + i));
        numbers[i] = offset + scale * drawn;
    }
    rw_commit(output, RW_F64, numbers);
    return true;
}

const rw_semantics rw_onnx_random_ops[] = {
    {"RandomNormal", infer_random, .evaluate = evaluate_random},
    {"RandomNormalLike", infer_random, .evaluate = evaluate_random},
    {"RandomUniform", infer_random, .evaluate = evaluate_random},
    {"RandomUniformLike", infer_random, .evaluate = evaluate_random},
    {0},
};

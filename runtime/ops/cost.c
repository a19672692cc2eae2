// Counts the arithmetic of a node, as the textbook form of its op would do it.
#include "graph/op_ids.h"
#include "ops/composite.h"
#include "ops/semantics.h"

#include <math.h>
#include <rwc/terms.h>
#include <string.h>

// An unknown rank gives NaN, which carries through to the total.
static double size_at(const rw_value *value, int axis) {
    const rw_shape *shape = value ? value->facts.shape : NULL;
    if (!shape || axis >= shape->rank || axis < -shape->rank)
        return NAN;
    rw_dim size = shape->dims[axis < 0 ? axis + shape->rank : axis];
    return size < 0 ? 1 : (double)size;
}

static double count_of(const rw_value *value) {
    if (!value || !value->facts.shape || value->facts.shape->rank < 0)
        return NAN;
    double count = 1;
    for (int axis = 0; axis < value->facts.shape->rank; axis++)
        count *= size_at(value, axis);
    return count;
}

static double outputs(const rw_node *node) {
    return count_of(rw_node_output(node, 0));
}

static double product(const rw_node *node) {
    bool transposed = rw_node_int(node, "transpose_a") || rw_node_int(node, "adj_x");
    return 2 * outputs(node) * size_at(rw_node_input(node, 0), transposed ? -2 : -1);
}

static double weights_of_one_output(const rw_node *node) {
    const rw_value *filter = rw_node_input(node, 1);
    return count_of(filter) / size_at(filter, -1);
}

static double convolution(const rw_node *node) {
    return 2 * outputs(node) * weights_of_one_output(node);
}

static double depthwise(const rw_node *node) {
    return convolution(node) / size_at(rw_node_input(node, 1), -2);
}

static double transposed_convolution(const rw_node *node) {
    return 2 * count_of(rw_node_input(node, 2)) * weights_of_one_output(node);
}

static double pool(const rw_node *node) {
    const rw_attr *window = rw_node_list(node, "ksize", RW_ATTR_INT);
    double flops = outputs(node);
    for (int i = 0; i < window->count; i++)
        flops *= (double)window->ints[i];
    return flops;
}

static double reduction(const rw_node *node) {
    return count_of(rw_node_input(node, 0));
}

static double scale_and_shift(const rw_node *node) {
    return 2 * outputs(node);
}

// A maximum, a difference, an exponential, a sum and a quotient.
static double softmax(const rw_node *node) {
    return 5 * outputs(node);
}

// Each output sums over the letters that stand only before the arrow.
static double einsum(const rw_node *node) {
    const char *equation = rw_node_string(node, "equation"), *arrow = strchr(equation, '-');
    double flops = outputs(node) * node->input_count;
    const char *operand = equation;
    for (const char *letter = equation; arrow && letter < arrow; letter++) {
        if (*letter == ',')
            operand = letter + 1;
        if (strchr(",. ", *letter) || strchr(arrow, *letter) || strchr(equation, *letter) < letter)
            continue;
        bool after_dots = memchr(operand, '.', (size_t)(letter - operand));
        int axis = after_dots ? -(int)strcspn(letter, ",-") : (int)(letter - operand);
        flops *= size_at(rw_node_input(node, operand != equation), axis);
    }
    return flops;
}

typedef double counter(const rw_node *node);

static counter *counter_of(const rw_op *op) {
    switch (op->key) {
    case RW_OP_MatMul:
    case RW_OP_BatchMatMul:
    case RW_OP_BatchMatMulV2:
    case RW_OP_BatchMatMulV3:
    case RW_OP__FusedMatMul: return product;
    case RW_OP_Conv2D:
    case RW_OP_Conv3D:
    case RW_OP__FusedConv2D:
    case RW_OP__FusedConv3D: return convolution;
    case RW_OP_DepthwiseConv2dNative:
    case RW_OP__FusedDepthwiseConv2dNative: return depthwise;
    case RW_OP_Conv2DBackpropInput:
    case RW_OP_Conv3DBackpropInputV2: return transposed_convolution;
    case RW_OP_MaxPool:
    case RW_OP_AvgPool:
    case RW_OP_MaxPool3D:
    case RW_OP_AvgPool3D:
    case RW_OP__PaddedMaxPool: return pool;
    case RW_OP_Sum:
    case RW_OP_Mean:
    case RW_OP_Prod:
    case RW_OP_Max:
    case RW_OP_Min:
    case RW_OP_ArgMax:
    case RW_OP_ArgMin:
    case RW_OP_Cumsum:
    case RW_OP_Cumprod: return reduction;
    case RW_OP_FusedBatchNorm:
    case RW_OP_FusedBatchNormV2:
    case RW_OP_FusedBatchNormV3: return scale_and_shift;
    case RW_OP_Softmax:
    case RW_OP_LogSoftmax: return softmax;
    case RW_OP_Einsum: return einsum;
    case RW_OP_BiasAdd: return outputs;
    default: return NULL;
    }
}

static double count_flops(const rw_node *node);

static bool sum_meaning(const rw_node *node, rw_arena *arena, double *flops) {
    rw_tensor *types = RW_NEW(arena, rw_tensor, node->input_count);
    for (int i = 0; i < node->input_count; i++) {
        if (node->inputs[i].value)
            types[i] = rw_value_type(node->inputs[i].value);
        for (int axis = 0; axis < types[i].rank; axis++)
            types[i].sizes[axis] = types[i].sizes[axis] < 0 ? 1 : types[i].sizes[axis];
    }
    const rw_graph *meaning = rw_meaning_for(node, types, arena);
    for (const rw_node *part = meaning ? meaning->first : NULL; part; part = part->next)
        *flops += count_flops(part);
    return meaning;
}

static double by_meaning(const rw_node *node) {
    rw_arena *arena = rw_arena_create(NULL);
    double flops = 0;
    bool counted = arena && RW_TRY(arena, NULL, sum_meaning(node, arena, &flops));
    rw_arena_free(arena);
    return counted ? flops : NAN;
}

static double by_body(const rw_node *node, const rw_graph *body) {
    double steps = 0;
    for (const rw_node *part = body->first; part; part = part->next)
        steps += part->input_count > 0;
    return steps * outputs(node);
}

static double count_flops(const rw_node *node) {
    const rw_op *op = node->op;
    if (!op->declaration || node->invalid)
        return NAN;
    if (!node->output_count || !rw_dtype_is_float(node->outputs->facts.dtype))
        return 0;
    int fused = rw_node_list(node, "fused_ops", RW_ATTR_STRING)->count;
    if (counter_of(op))
        return counter_of(op)(node) + fused * outputs(node);
    if (op->key == RW_OP_AddN)
        return outputs(node) * (node->input_count - 1);
    if (op->semantics && op->semantics->moved_inputs)
        return 0;
    if (op->declaration->rules && op->declaration->rules->meaning)
        return by_meaning(node);
    if (rw_node_body(node, "body") && !(op->traits & RW_STATEFUL))
        return by_body(node, rw_node_body(node, "body"));
    if (op->traits & RW_ELEMENTWISE)
        return outputs(node);
    return op->semantics ? 0 : NAN;
}

double rw_node_flops(const rw_node *node) {
    double flops = count_flops(node);
    return isnan(flops) ? -1 : flops;
}

int64_t rw_node_parameters(const rw_node *node) {
    const rw_tensor *tensor = node->input_count ? NULL : rw_node_tensor(node, "value");
    if (!tensor || tensor->dtype == RW_I32 || tensor->dtype == RW_I64 || !rw_tensor_bytes(tensor))
        return 0;
    return rw_tensor_count(tensor);
}

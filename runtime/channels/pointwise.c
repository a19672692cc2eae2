// Elementwise ops and ops with per-channel parameters, which tie all their operands. What a channel
// holds afterwards comes from the op's own evaluation, so a user's op needs no more than its trait.
#include "channels/analysis.h"

#include "graph/op_ids.h"
#include "ops/evaluate.h"

#include <math.h>

enum { NO_CHANNEL = -1 };

static void summarize_constant(const rw_tensor *tensor, int axis, int width, rw_lane *lanes) {
    int64_t count = rw_tensor_count(tensor);
    int64_t inner =
        axis < 0 ? count : rw_count_sizes(tensor->rank - axis - 1, tensor->sizes + axis + 1);
    int span = axis < 0 ? 1 : width;
    for (int64_t i = 0; i < count; i++) {
        rw_lane *lane = &lanes[i / inner % span];
        double element = rw_tensor_real(tensor, i);
        if (i < inner * span && i % inner == 0)
            *lane = (rw_lane){NO_CHANNEL, RW_IS_CONSTANT, element, 0};
        if (!isfinite(element))
            lane->knowledge = RW_MAY_BE_ANYTHING;
        else if (lane->knowledge == RW_IS_CONSTANT && element != lane->constant)
            lane->knowledge = RW_IS_FINITE;
    }
    for (int i = span; i < width; i++)
        lanes[i] = lanes[0];
}

const rw_lane *rw_align_operand(rw_analysis *analysis, const rw_track *output, int input,
                                int axis) {
    rw_node *node = output->node;
    const rw_shape *shape = rw_operand_shape(node, input);
    const rw_track *track = rw_operand_track(analysis, node, input);
    bool spans = axis >= 0 && axis < shape->rank && shape->dims[axis] == output->width;
    if (track && spans && track->axis == axis) {
        for (int i = 0; i < output->width; i++)
            rw_tie(analysis, output->lanes[i].channel, track->lanes[i].channel);
        return track->lanes;
    }
    rw_pin(analysis, track, node);
    // A broadcast operand that is not finite spoils the live channels too, so it counts as finite.
    rw_lane *lanes = RW_NEW(analysis->arena, rw_lane, (size_t)output->width);
    for (int i = 0; i < output->width; i++)
        lanes[i] = (rw_lane){.channel = NO_CHANNEL, .knowledge = RW_IS_FINITE};
    const rw_tensor *constant = rw_operand_constant(node, input);
    if (constant)
        summarize_constant(constant, spans ? axis : -1, output->width, lanes);
    bool broadcasts =
        shape->rank >= 0 && (axis < 0 || (axis < shape->rank && shape->dims[axis] == 1));
    if (constant && spans)
        rw_add_trim(analysis, (rw_trim){node, input, axis, output, false});
    else if (!broadcasts && rw_node_input(node, input))
        rw_pin(analysis, output, node);
    return lanes;
}

static bool is_one_of(const rw_node *node, const uint64_t *keys) {
    for (; *keys; keys++)
        if (node->op->key == *keys)
            return true;
    return false;
}

static bool is_batch_norm(const rw_node *node) {
    return node->input_count == 5 &&
           is_one_of(node, (uint64_t[]){RW_OP_FusedBatchNorm, RW_OP_FusedBatchNormV2,
                                        RW_OP_FusedBatchNormV3, RW_OP_onnx_BatchNormalization, 0});
}

static bool is_product(const rw_node *node) {
    return node->input_count == 2 && is_one_of(node, (uint64_t[]){RW_OP_Mul, RW_OP_onnx_Mul, 0});
}

// The ops that have no domain errors.
static bool keeps_finite(const rw_node *node) {
    static const uint64_t keys[] = {RW_OP_Abs,
                                    RW_OP_Add,
                                    RW_OP_AddN,
                                    RW_OP_AddV2,
                                    RW_OP_BiasAdd,
                                    RW_OP_Cast,
                                    RW_OP_ClipByValue,
                                    RW_OP_Elu,
                                    RW_OP_Erf,
                                    RW_OP_Erfc,
                                    RW_OP_Identity,
                                    RW_OP_LeakyRelu,
                                    RW_OP_Maximum,
                                    RW_OP_Minimum,
                                    RW_OP_Mul,
                                    RW_OP_Neg,
                                    RW_OP_Relu,
                                    RW_OP_Relu6,
                                    RW_OP_Selu,
                                    RW_OP_Sigmoid,
                                    RW_OP_Softplus,
                                    RW_OP_Softsign,
                                    RW_OP_Square,
                                    RW_OP_Sub,
                                    RW_OP_Tanh,
                                    RW_OP_onnx_Abs,
                                    RW_OP_onnx_Add,
                                    RW_OP_onnx_Cast,
                                    RW_OP_onnx_Clip,
                                    RW_OP_onnx_Elu,
                                    RW_OP_onnx_Erf,
                                    RW_OP_onnx_Gelu,
                                    RW_OP_onnx_HardSigmoid,
                                    RW_OP_onnx_HardSwish,
                                    RW_OP_onnx_Identity,
                                    RW_OP_onnx_LeakyRelu,
                                    RW_OP_onnx_Mul,
                                    RW_OP_onnx_Neg,
                                    RW_OP_onnx_Relu,
                                    RW_OP_onnx_Selu,
                                    RW_OP_onnx_Sigmoid,
                                    RW_OP_onnx_Softplus,
                                    RW_OP_onnx_Softsign,
                                    RW_OP_onnx_Sub,
                                    RW_OP_onnx_Tanh,
                                    0};
    return is_one_of(node, keys) || is_batch_norm(node);
}

static bool is_quotient(const rw_node *node) {
    return node->input_count == 2 &&
           is_one_of(node, (uint64_t[]){RW_OP_RealDiv, RW_OP_Div, RW_OP_onnx_Div, 0});
}

// The op's result for one element of each channel, with 0 for whatever is not constant.
static const rw_tensor *evaluate_lanes(rw_analysis *analysis, const rw_track *output,
                                       const rw_lane *const *operands, const int *axes) {
    const rw_node *node = output->node;
    const rw_tensor **inputs =
        RW_NEW(analysis->arena, const rw_tensor *, (size_t)node->input_count);
    for (int input = 0; input < node->input_count; input++) {
        const rw_value *value = rw_node_input(node, input);
        if (!value)
            continue;
        const rw_shape *shape = value->facts.shape;
        if (shape->rank < 0 || !rw_dtype_size(value->facts.dtype))
            return NULL;
        int64_t sizes[RW_MAX_RANK];
        for (int axis = 0; axis < shape->rank; axis++)
            sizes[axis] = axis == axes[input] && shape->dims[axis] != 1 ? output->width : 1;
        rw_tensor *sample = rw_tensor_new(analysis->arena, value->facts.dtype, shape->rank, sizes);
        for (int64_t i = 0, count = rw_tensor_count(sample); i < count; i++)
            if (operands[input][i].knowledge == RW_IS_CONSTANT)
                rw_tensor_set_real(sample, i, operands[input][i].constant);
        inputs[input] = sample;
    }
    rw_tensor *results = RW_NEW(analysis->arena, rw_tensor, (size_t)node->output_count);
    if (!rw_can_evaluate(node->op) ||
        !rw_evaluate_types(node, inputs, results, analysis->arena, NULL) ||
        rw_tensor_count(results) != output->width || !rw_dtype_is_float(results->dtype))
        return NULL;
    for (int port = 0; port < node->output_count; port++)
        results[port].data = rw_alloc(analysis->arena, rw_tensor_bytes(&results[port]), 1);
    return rw_evaluate_node(node, inputs, results, analysis->arena, NULL) ? results : NULL;
}

static void work_out_lanes(const rw_track *output, const rw_lane *const *operands,
                           const rw_tensor *results) {
    const rw_node *node = output->node;
    bool product = is_product(node), norm = is_batch_norm(node), quotient = is_quotient(node);
    bool finite = keeps_finite(node);
    for (int i = 0; i < output->width; i++) {
        rw_lane *lane = &output->lanes[i];
        rw_knowledge least = RW_IS_CONSTANT;
        for (int input = 0; input < node->input_count; input++) {
            if (node->inputs[input].value && operands[input][i].knowledge < least)
                least = operands[input][i].knowledge;
            lane->norm = fmax(lane->norm, operands[input][i].norm);
        }
        lane->constant = results ? rw_tensor_real(results, i) : NAN;
        bool scaled_to_nothing = ((product || norm) && rw_lane_is_zero(&operands[1][i])) ||
                                 (product && rw_lane_is_zero(&operands[0][i]));
        if (least == RW_MAY_BE_ANYTHING || !isfinite(lane->constant))
            lane->knowledge = RW_MAY_BE_ANYTHING;
        else if (least == RW_IS_CONSTANT || scaled_to_nothing)
            lane->knowledge = RW_IS_CONSTANT;
        else if (!finite && !(quotient && operands[1][i].knowledge == RW_IS_CONSTANT))
            lane->knowledge = RW_MAY_BE_ANYTHING;
    }
}

// A spelled-out batch norm multiplies by Rsqrt(variance + epsilon) * scale.
static const rw_tensor *scale_within(const rw_value *factor, int width) {
    const rw_node *node = factor->node;
    for (int side = 0; side < 2 && is_product(node); side++) {
        const rw_tensor *other = rw_operand_constant(node, 1 - side);
        if (rw_node_input(node, side)->node->op->key == RW_OP_Rsqrt && other &&
            rw_tensor_count(other) == width)
            return other;
    }
    return factor->facts.constant;
}

static void note_scale(rw_analysis *analysis, const rw_track *output, const int *axes) {
    const rw_node *node = output->node;
    if (!is_product(node) && !is_batch_norm(node))
        return;
    int input = is_product(node) && rw_operand_constant(node, 0) ? 0 : 1;
    const rw_tensor *factor = rw_operand_constant(node, input);
    if (!factor || axes[input] < 0 || factor->sizes[axes[input]] != output->width ||
        rw_tensor_count(factor) != output->width)
        return;
    const rw_tensor *scale = scale_within(rw_node_input(node, input), output->width);
    for (int i = 0; i < output->width; i++) {
        rw_strengthen(analysis, output->lanes[i].channel, fabs(rw_tensor_real(scale, i)));
        output->lanes[i].norm = 0;
    }
}

// The output's axis on which the widest followed operand falls, or -1.
static int followed_axis(const rw_analysis *analysis, const rw_node *node, int rank) {
    int axis = -1, width = 0;
    for (int input = 0; input < node->input_count; input++) {
        const rw_track *track = rw_operand_track(analysis, node, input);
        if (track && track->width > width) {
            axis = track->axis + rank - rw_operand_shape(node, input)->rank;
            width = track->width;
        }
    }
    return axis;
}

bool rw_follow_pointwise(rw_analysis *analysis, rw_node *node) {
    int rank = node->outputs->facts.shape->rank, axis = followed_axis(analysis, node, rank);
    bool channelwise = node->op->traits & RW_CHANNELWISE;
    if (rw_node_int(node, "is_training") || (channelwise && axis != rw_channel_axis(node, rank)))
        return false;
    rw_track *output = rw_track_new(analysis, node, axis);
    if (!output)
        return false;
    for (int i = 0; i < output->width; i++)
        output->lanes[i] = rw_lane_new(analysis);
    const rw_lane **operands = RW_NEW(analysis->arena, const rw_lane *, (size_t)node->input_count);
    int *axes = RW_NEW(analysis->arena, int, (size_t)node->input_count);
    for (int input = 0; input < node->input_count; input++) {
        int own_rank = rw_operand_shape(node, input)->rank;
        axes[input] = channelwise && own_rank == 1 ? 0 : axis - (rank - own_rank);
        operands[input] = rw_align_operand(analysis, output, input, axes[input]);
    }
    work_out_lanes(output, operands, evaluate_lanes(analysis, output, operands, axes));
    note_scale(analysis, output, axes);
    return true;
}

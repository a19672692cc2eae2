// Convolutions and products, which read channels through weights.
#include "channels/analysis.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { WEIGHTS = 1 };

// Where a contraction keeps its channels.
typedef struct contraction {
    int data_input, data_axis, output_axis;
    int input_axis_of_weights, output_axis_of_weights;
} contraction;

// Only a true zero gives zero: a float32's square cannot underflow a double, and others are raised.
static inline double energy_at(const rw_tensor *weights, int64_t index) {
    if (weights->dtype == RW_F32)
        return (double)((const float *)weights->data)[index] *
               ((const float *)weights->data)[index];
    double weight = rw_tensor_real(weights, index);
    return weight * weight + (weight != 0) * DBL_MIN;
}

static int64_t stride_of(const rw_tensor *tensor, int axis) {
    return rw_count_sizes(tensor->rank - axis - 1, tensor->sizes + axis + 1);
}

// The sum of squares of the weights at each position of an axis.
static const double *energies_along(rw_arena *arena, const rw_tensor *weights, int axis) {
    int64_t width = weights->sizes[axis], count = rw_tensor_count(weights);
    int64_t inner = stride_of(weights, axis);
    double *energies = RW_NEW(arena, double, (size_t)width);
    for (int64_t block = 0; block < count; block += width * inner)
        for (int64_t i = 0; i < inner; i++)
            for (int64_t position = 0; position < width; position++)
                energies[position] += energy_at(weights, block + position * inner + i);
    return energies;
}

static bool all_zero_at(const rw_tensor *weights, int axis, int64_t position) {
    int64_t inner = stride_of(weights, axis), count = rw_tensor_count(weights);
    for (int64_t row = position * inner; row < count; row += weights->sizes[axis] * inner)
        for (int64_t i = 0; i < inner; i++)
            if (energy_at(weights, row + i) != 0)
                return false;
    return true;
}

static bool describe(const rw_node *node, const rw_tensor *weights, contraction *found) {
    int rank = node->outputs->facts.shape->rank, last = weights->rank - 1;
    bool is_tensorflow = rw_op_is_base(node->op);
    bool is_transposed = strstr(node->op->name, "BackpropInput");
    if (weights->rank > 2 && (weights->rank != rank || strstr(node->op->name, "MatMul")))
        return false;
    if (weights->rank > 2 && !is_tensorflow) {
        *found = (contraction){0, 1, 1, 1, 0};
        return true;
    }
    int axis = weights->rank == 2 ? rank - 1 : rw_channel_axis(node, rank);
    bool flips_data = rw_node_int(node, "transpose_a") || rw_node_int(node, "adj_x") ||
                      rw_node_int(node, "transA");
    bool flips_weights = rw_node_int(node, "transpose_b") || rw_node_int(node, "adj_y") ||
                         rw_node_int(node, "transB") || is_transposed;
    *found = (contraction){.data_input = is_transposed ? 2 : 0,
                           .data_axis = axis - flips_data,
                           .output_axis = axis,
                           .input_axis_of_weights = last - !flips_weights,
                           .output_axis_of_weights = last - flips_weights};
    return weights->rank >= 2 && rank >= 2;
}

// Whether what the node does after summing turns zeros into zeros.
static bool epilogue_keeps_zero(const rw_node *node) {
    static const char *const keepers[] = {
        "BiasAdd",   "Add",  "Relu",      "Relu6",           "Elu",
        "LeakyRelu", "Tanh", "GeluExact", "GeluApproximate", "_FusedHardSwish",
        "_MklSwish", "Mish"};
    const rw_attr *fused = rw_node_list(node, "fused_ops", RW_ATTR_STRING);
    int kept = 0;
    for (int i = 0; i < fused->count; i++)
        for (size_t j = 0; j < RW_COUNT(keepers); j++)
            kept += !strcmp(fused->strings[i].data, keepers[j]);
    return kept == fused->count && !node->op->is_user_op;
}

// Operands after the weights, such as a bias or a residual, are tied to the output.
static void follow_epilogue(rw_analysis *analysis, const rw_track *output, int first_input) {
    const rw_node *node = output->node;
    bool keeps_zero = epilogue_keeps_zero(node);
    for (int i = 0; i < output->width; i++)
        if (!keeps_zero && output->lanes[i].knowledge == RW_IS_CONSTANT)
            output->lanes[i].knowledge = RW_IS_FINITE;
    for (int input = first_input; input < node->input_count; input++) {
        if (!rw_node_input(node, input))
            continue;
        int rank = rw_operand_shape(node, input)->rank;
        int axis = rank == 1 ? 0 : output->axis - (node->outputs->facts.shape->rank - rank);
        const rw_lane *added = rw_align_operand(analysis, output, input, axis);
        for (int i = 0; i < output->width; i++) {
            rw_lane other = rw_lane_mixed(added[i]);
            other.channel = output->lanes[i].channel;
            output->lanes[i] = rw_lanes_joined(analysis, output->lanes[i], other);
        }
    }
}

static void read_channels(rw_analysis *analysis, const rw_track *output, const rw_tensor *weights,
                          int axis) {
    // Zero times an infinity is not zero, whichever side it is on.
    bool finite_weights = true;
    for (int i = 0; i < output->width; i++)
        finite_weights &= isfinite(output->lanes[i].norm) != 0;
    for (int i = 0; i < output->summed->width; i++) {
        const rw_lane *lane = &output->summed->lanes[i];
        rw_strengthen(analysis, lane->channel, lane->norm);
        bool silent = (rw_lane_is_zero(lane) && finite_weights) ||
                      (lane->knowledge != RW_MAY_BE_ANYTHING && all_zero_at(weights, axis, i));
        rw_channel_of(analysis, lane->channel)->needed |= !silent;
    }
}

bool rw_follow_contraction(rw_analysis *analysis, rw_node *node) {
    const rw_tensor *weights = rw_operand_constant(node, WEIGHTS);
    contraction found;
    if (!weights || !rw_dtype_is_float(weights->dtype) || !describe(node, weights, &found))
        return false;
    const rw_shape *data = rw_operand_shape(node, found.data_input);
    if (data->rank != node->outputs->facts.shape->rank)
        return false;
    rw_dim read_width = data->dims[found.data_axis];
    bool is_grouped = read_width != weights->sizes[found.input_axis_of_weights];
    rw_track *output = rw_track_new(analysis, node, found.output_axis);
    if (!output || output->width != weights->sizes[found.output_axis_of_weights])
        return false;
    output->is_source = true;
    const double *energies = energies_along(analysis->arena, weights, found.output_axis_of_weights);
    for (int i = 0; i < output->width; i++) {
        output->lanes[i] = rw_lane_new(analysis);
        output->lanes[i].norm = sqrt(energies[i]);
        if (energies[i] == 0)
            output->lanes[i].knowledge = RW_IS_CONSTANT;
        else if (!isfinite(energies[i]))
            output->lanes[i].knowledge = RW_MAY_BE_ANYTHING;
    }
    rw_add_trim(analysis, (rw_trim){node, WEIGHTS, found.output_axis_of_weights, output, false});

    const rw_track *input = rw_operand_track(analysis, node, found.data_input);
    if (input && input->axis == found.data_axis && !is_grouped) {
        output->summed = input;
        read_channels(analysis, output, weights, found.input_axis_of_weights);
        rw_add_trim(analysis, (rw_trim){node, WEIGHTS, found.input_axis_of_weights, input, false});
    } else {
        rw_pin(analysis, input, node);
    }
    // The groups of a grouped convolution must stay equal in width.
    bool is_matrix = weights->rank == 2;
    if ((is_grouped && !is_matrix) || (found.data_input && !rw_trim_shape(analysis, output, 0)))
        rw_pin(analysis, output, node);
    follow_epilogue(analysis, output, found.data_input ? 3 : 2);
    return true;
}

bool rw_follow_depthwise(rw_analysis *analysis, rw_node *node) {
    const rw_tensor *weights = rw_operand_constant(node, WEIGHTS);
    const rw_track *input = rw_operand_track(analysis, node, 0);
    int axis = rw_channel_axis(node, node->outputs->facts.shape->rank);
    if (!weights || weights->rank < 2 || (input && input->axis != axis))
        return false;
    int weights_axis = weights->rank - 2;
    int64_t width = weights->sizes[weights_axis], multiplier = weights->sizes[weights_axis + 1];
    rw_track *output = rw_track_new(analysis, node, axis);
    if (!output || output->width != width * multiplier || (input && input->width != width))
        return false;
    output->is_source = true;
    const double *energies = energies_along(analysis->arena, weights, weights_axis);
    for (int i = 0; i < output->width; i++) {
        double energy = energies[i / multiplier];
        rw_lane *lane = &output->lanes[i];
        *lane = input ? rw_lane_mixed(input->lanes[i / multiplier]) : rw_lane_new(analysis);
        lane->norm = input ? lane->norm : sqrt(energy);
        if (!isfinite(energy))
            lane->knowledge = RW_MAY_BE_ANYTHING;
        else if (energy == 0 && lane->knowledge != RW_MAY_BE_ANYTHING)
            *lane = (rw_lane){lane->channel, RW_IS_CONSTANT, 0, 0};
    }
    if (input)
        rw_add_trim(analysis, (rw_trim){node, WEIGHTS, weights_axis, input, false});
    else
        rw_pin(analysis, output, rw_node_input(node, 0)->node);
    follow_epilogue(analysis, output, 2);
    return true;
}

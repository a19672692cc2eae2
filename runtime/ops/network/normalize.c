// Ops that shift and scale along the channels: biases, batch norm and local response norm.
#include "ops/families.h"
#include "ops/support/arrange.h"

#include <math.h>
#include <string.h>

static int channel_axis(const rw_node *node, int rank) {
    return strncmp(rw_node_string(node, "data_format"), "NC", 2) ? rank - 1 : 1;
}

// The width of the first input, which has at least two axes, or `fallback` if its rank is unknown.
static rw_dim input_channels(const rw_inference *call, rw_dim fallback) {
    const rw_shape *input = call->inputs[0]->shape;
    return input->rank < 0 ? fallback : input->dims[channel_axis(call->node, input->rank)];
}

static bool infer_bias_add(rw_inference *call) {
    const rw_shape *bias = rw_input_with_rank(call, 1, 1);
    return bias && rw_require_arithmetic(call) && rw_require_rank(call, 0, 2) &&
           rw_agree(call, &(rw_dim){input_channels(call, bias->dims[0])}, bias->dims[0],
                    "the channels and the bias") &&
           rw_infer_same_shape(call);
}

#define ADD_BIAS(element)                                                                          \
    for (int64_t row = 0, i = 0; row < slab.outer; row++)                                          \
        for (int64_t c = 0; c < slab.length; c++)                                                  \
            for (int64_t end = i + slab.inner; i < end; i++)                                       \
                ((element *)y)[i] = ((const element *)x)[i] + ((const element *)bias)[c];

static bool evaluate_bias_add(rw_evaluation *call) {
    rw_tensor *output = &call->outputs[0];
    if (!rw_require_number(call, output->dtype))
        return false;
    rw_dtype wide = rw_wide_dtype(output->dtype);
    rw_slab slab = rw_slab_around(output, channel_axis(call->node, output->rank));
    const void *x = rw_read_as(call->scratch, call->inputs[0], wide);
    const void *bias = rw_read_as(call->scratch, call->inputs[1], wide);
    void *y = rw_write_as(call->scratch, output, wide);
    if (wide == RW_F32) {
        ADD_BIAS(float)
    } else if (wide == RW_F64) {
        ADD_BIAS(double)
    } else {
        ADD_BIAS(uint64_t)
    }
    rw_commit(output, wide, y);
    return true;
}

// The operands of a batch norm. Its outputs are y, the new mean and variance, and then the ones
// that it normalized by; V3 adds a scalar of no meaning.
enum { X, SCALE, OFFSET, MEAN, VARIANCE, OPERAND_COUNT };
enum { Y, NEW_MEAN, NEW_VARIANCE, USED_MEAN, USED_VARIANCE, RESERVE };

static bool reads_statistics(const rw_node *node) {
    return !rw_node_int(node, "is_training") || rw_node_float(node, "exponential_avg_factor") != 1;
}

static bool infer_batch_norm(rw_inference *call) {
    size_t rank = strlen(rw_node_string(call->node, "data_format"));
    if (rank != 4 && rank != 5)
        return RW_REJECT(call, "`data_format` must be NHWC, NCHW, NDHWC or NCDHW");
    const rw_shape *scale = rw_input_with_rank(call, SCALE, 1);
    if (!scale || !rw_input_with_rank(call, X, (int)rank))
        return false;
    rw_dim channels = input_channels(call, scale->dims[0]);
    for (int i = SCALE; i < (reads_statistics(call->node) ? OPERAND_COUNT : MEAN); i++) {
        const rw_shape *vector = rw_input_with_rank(call, i, 1);
        if (!vector || !rw_agree(call, &channels, vector->dims[0], "the channels and a parameter"))
            return false;
    }
    call->outputs[Y].shape = call->inputs[X]->shape;
    for (int i = NEW_MEAN; i < call->output_count; i++)
        rw_set_shape(call, i, i != RESERVE, &channels);
    return true;
}

typedef struct moments {
    double mean, variance;
} moments;

static moments measure(const float *x, rw_slab slab, int64_t channel) {
    double count = (double)(slab.outer * slab.inner), sums[2] = {0};
    for (int pass = 0; pass < 2; pass++) {
        double mean = pass ? sums[0] / count : 0;
        for (int64_t row = 0; row < slab.outer; row++)
            for (int64_t i = 0; i < slab.inner; i++) {
                double deviation = x[(row * slab.length + channel) * slab.inner + i] - mean;
                sums[pass] += pass ? deviation * deviation : deviation;
            }
    }
    return (moments){sums[0] / count, sums[1] / count};
}

// Finds a channel's moments, and writes them to the outputs.
static moments take_moments(rw_evaluation *call, const float *x, rw_slab slab, int64_t channel) {
    moments running = {0, 0};
    if (reads_statistics(call->node))
        running = (moments){rw_tensor_real(call->inputs[MEAN], channel),
                            rw_tensor_real(call->inputs[VARIANCE], channel)};
    moments used = running;
    if (rw_node_int(call->node, "is_training")) {
        double share = rw_node_float(call->node, "exponential_avg_factor");
        double count = (double)(slab.outer * slab.inner);
        used = measure(x, slab, channel);
        running.mean = (1 - share) * running.mean + share * used.mean;
        running.variance = (1 - share) * running.variance +
                           share * used.variance * (count > 1 ? count / (count - 1) : 1);
    }
    const double values[] = {running.mean, running.variance, used.mean, used.variance};
    for (int i = NEW_MEAN; i < RESERVE; i++)
        rw_tensor_set_real(&call->outputs[i], channel, values[i - NEW_MEAN]);
    return used;
}

static bool evaluate_batch_norm(rw_evaluation *call) {
    rw_tensor *output = &call->outputs[Y];
    if (rw_wide_dtype(output->dtype) != RW_F32)
        return rw_lacks_dtype(call, output->dtype);
    if (!rw_require_float(call, call->inputs[SCALE]->dtype))
        return false;
    rw_slab slab = rw_slab_around(output, channel_axis(call->node, output->rank));
    const float *x = rw_read_as(call->scratch, call->inputs[X], RW_F32);
    const float *scales = rw_read_as(call->scratch, call->inputs[SCALE], RW_F32);
    const float *offsets = rw_read_as(call->scratch, call->inputs[OFFSET], RW_F32);
    float *means = RW_NEW(call->scratch, float, slab.length);
    float *factors = RW_NEW(call->scratch, float, slab.length);
    for (int64_t c = 0; c < slab.length; c++) {
        moments used = take_moments(call, x, slab, c);
        means[c] = (float)used.mean;
        factors[c] = scales[c] / sqrtf((float)used.variance + rw_node_float(call->node, "epsilon"));
    }
    float *y = rw_write_as(call->scratch, output, RW_F32);
    for (int64_t row = 0, i = 0; row < slab.outer; row++)
        for (int64_t c = 0; c < slab.length; c++)
            for (int64_t end = i + slab.inner; i < end; i++)
                y[i] = (x[i] - means[c]) * factors[c] + offsets[c];
    rw_commit(output, RW_F32, y);
    if (call->output_count > RESERVE)
        rw_fill(&call->outputs[RESERVE], NULL);
    return true;
}

static bool infer_response_norm(rw_inference *call) {
    return rw_input_with_rank(call, 0, 4) &&
           (rw_node_int(call->node, "depth_radius") >= 0 ||
            RW_REJECT(call, "`depth_radius` cannot be negative")) &&
           rw_infer_same_shape(call);
}

static bool evaluate_response_norm(rw_evaluation *call) {
    rw_tensor *output = &call->outputs[0];
    if (!rw_require_float(call, output->dtype))
        return false;
    int64_t channels = output->sizes[3], radius = rw_node_int(call->node, "depth_radius");
    double bias = rw_node_float(call->node, "bias"), alpha = rw_node_float(call->node, "alpha");
    double beta = rw_node_float(call->node, "beta");
    const double *x = rw_read_as(call->scratch, call->inputs[0], RW_F64);
    double *y = rw_write_as(call->scratch, output, RW_F64);
    for (int64_t i = 0, count = rw_tensor_count(output); i < count; i++) {
        int64_t before = i % channels, after = channels - 1 - before;
        double squares = 0;
        for (int64_t k = before < radius ? -before : -radius; k <= after && k <= radius; k++)
            squares += x[i + k] * x[i + k];
        y[i] = x[i] * pow(bias + alpha * squares, -beta);
    }
    rw_commit(output, RW_F64, y);
    return true;
}

const rw_semantics rw_normalize_ops[] = {
    {"BiasAdd", infer_bias_add, .evaluate = evaluate_bias_add},
    {"BiasAddV1", infer_bias_add, .evaluate = evaluate_bias_add},
    {"FusedBatchNorm", infer_batch_norm, .evaluate = evaluate_batch_norm},
    {"FusedBatchNormV2", infer_batch_norm, .evaluate = evaluate_batch_norm},
    {"FusedBatchNormV3", infer_batch_norm, .evaluate = evaluate_batch_norm},
    {"LRN", infer_response_norm, .evaluate = evaluate_response_norm},
    {0},
};

// Window ops that treat each channel alone: pools, grayscale dilation and patch extraction.
#include "ops/families.h"
#include "ops/support/arrange.h"
#include "ops/support/sweep.h"
#include "terms/term.h"

#include <math.h>

typedef struct kind {
    int rank;
    bool averages;
} kind;

static const kind max_2d = {4, false}, max_3d = {5, false};
static const kind average_2d = {4, true}, average_3d = {5, true};

static const kind *kind_of(const rw_node *node) {
    return node->op->semantics->detail;
}

static bool infer_window(rw_inference *call, int rank, const rw_shape *filter, bool spreads_taps) {
    const rw_shape *input = rw_input_with_rank(call, 0, rank);
    rw_window window;
    if (!input || !rw_window_read(call->node, rank, &window, call->error))
        return false;
    rw_dim channels = input->dims[rw_window_channel_axis(&window)];
    if (filter && !rw_agree(call, &channels, filter->dims[2], "the channels"))
        return false;
    for (int i = 0; spreads_taps && i < RW_WINDOW_AXES; i++)
        channels = rw_dim_multiply(call->shapes, channels, window.axes[i].taps);
    const rw_shape *output = rw_window_output(call->shapes, &window, input,
                                              filter ? filter->dims : NULL, channels, call->error);
    if (output)
        call->outputs[0].shape = output;
    return output;
}

static bool infer_pool(rw_inference *call) {
    return rw_require_arithmetic(call) &&
           infer_window(call, kind_of(call->node)->rank, NULL, false);
}

// How many neighbouring channels a MaxPool takes the greatest of, if it slides over nothing else.
static int64_t pooled_channels(const rw_node *node) {
    const rw_attr *taps = rw_node_list(node, "ksize", RW_ATTR_INT);
    const rw_attr *strides = rw_node_list(node, "strides", RW_ATTR_INT);
    if (taps->count != 4 || strides->count != 4 ||
        !rw_node_string_is(node, "data_format", "NHWC") ||
        rw_node_list(node, "explicit_paddings", RW_ATTR_INT)->count)
        return 1;
    for (int axis = 0; axis < 4; axis++)
        if (taps->ints[axis] != strides->ints[axis] || (axis < 3 && taps->ints[axis] != 1))
            return 1;
    return taps->ints[3];
}

static bool infer_max_pool(rw_inference *call) {
    int64_t group = pooled_channels(call->node);
    if (group <= 1)
        return infer_pool(call);
    const rw_shape *input = rw_input_with_rank(call, 0, 4);
    if (!input || !rw_require_arithmetic(call))
        return false;
    rw_dim dims[] = {input->dims[0], input->dims[1], input->dims[2], input->dims[3]};
    return rw_divide_evenly(call, &dims[3], group) && rw_set_shape(call, 0, 4, dims);
}

static bool infer_dilation(rw_inference *call) {
    const rw_shape *filter = rw_input_with_rank(call, 1, 3);
    return filter && rw_require_arithmetic(call) && infer_window(call, 4, filter, false);
}

typedef struct pool {
    rw_dtype dtype;
    int64_t channels;
    const double *pixels, *filter;
    double *results;
    int64_t *counts; // Of the pixels summed into each result; NULL when taking the greatest.
} pool;

static void pool_run(const void *opaque, rw_sweep_run run) {
    const pool *state = opaque;
    for (int64_t i = 0; i < run.count; i++) {
        const double *pixel = state->pixels + (run.input + i * run.step) * state->channels;
        double *result = state->results + (run.output + i) * state->channels;
        for (int64_t c = 0; c < state->channels; c++) {
            double value = pixel[c];
            if (state->filter)
                value += state->filter[run.tap * state->channels + c];
            if (state->filter && rw_dtype_is_integer(state->dtype))
                value = (double)rw_wrap_integer(state->dtype, (int64_t)value);
            if (state->counts)
                result[c] += value;
            else if (value > result[c])
                result[c] = value;
        }
        if (state->counts)
            state->counts[run.output + i]++;
    }
}

// TensorFlow starts from the first of a group, so only there does a NaN win.
static bool pool_channels(rw_evaluation *call, int64_t group) {
    const double *next = rw_read_as(call->scratch, call->inputs[0], RW_F64);
    for (int64_t i = 0, count = rw_tensor_count(call->outputs); i < count; i++, next += group) {
        double greatest = next[0];
        for (int64_t c = 1; c < group; c++)
            greatest = next[c] > greatest ? next[c] : greatest;
        rw_tensor_set_real(call->outputs, i, greatest);
    }
    return true;
}

static bool evaluate_pool(rw_evaluation *call) {
    const rw_tensor *input = call->inputs[0],
                    *filter = call->input_count > 1 ? call->inputs[1] : NULL;
    rw_tensor *output = &call->outputs[0];
    if (input->dtype == RW_I64 || input->dtype == RW_U64 || !rw_wide_dtype(input->dtype))
        return rw_lacks_dtype(call, input->dtype); // A double cannot hold them.
    if (pooled_channels(call->node) > 1)
        return pool_channels(call, pooled_channels(call->node));
    rw_window window = rw_node_window(call->node, input, filter, output);
    int64_t count = rw_tensor_count(output);
    pool state = {.dtype = input->dtype,
                  .channels = window.input_channels,
                  .pixels = rw_read_pixels(call->scratch, &window, input, RW_F64),
                  .filter = filter ? rw_read_as(call->scratch, filter, RW_F64) : NULL,
                  .results = RW_NEW(call->scratch, double, count)};
    if (kind_of(call->node)->averages)
        state.counts = RW_NEW(call->scratch, int64_t, count / state.channels);
    // TensorFlow passes over a NaN, and in two dimensions starts from the lowest finite number.
    double lowest =
        input->rank == 5
            ? -INFINITY
            : -rw_dtype_largest(rw_dtype_is_float(input->dtype) ? input->dtype : RW_F32);
    // From -0, a window of one element gives just that element, as the rules that skip pixels need.
    for (int64_t i = 0; i < count; i++)
        state.results[i] = state.counts ? -0.0 : lowest;
    rw_sweep(&window, false, pool_run, &state);
    for (int64_t i = 0; state.counts && i < count; i++) {
        int64_t summed = state.counts[i / state.channels];
        state.results[i] /= (double)summed;
    }
    rw_write_pixels(call->scratch, &window, output, RW_F64, state.results);
    return true;
}

static bool infer_patches(rw_inference *call) {
    return infer_window(call, 4, NULL, true);
}

static void copy_patch_run(const void *opaque, rw_sweep_run run) {
    const rw_evaluation *call = opaque;
    int64_t channels = call->inputs[0]->sizes[3], width = call->outputs[0].sizes[3];
    for (int64_t i = 0; i < run.count; i++)
        rw_copy_run(call->outputs, (run.output + i) * width + run.tap * channels, call->inputs[0],
                    (run.input + i * run.step) * channels, channels);
}

static bool evaluate_patches(rw_evaluation *call) {
    rw_window window = rw_node_window(call->node, call->inputs[0], NULL, call->outputs);
    rw_fill(call->outputs, NULL);
    rw_sweep(&window, false, copy_patch_run, call);
    return true;
}

const rw_semantics rw_pool_ops[] = {
    {"MaxPool", infer_max_pool, evaluate_pool, .detail = &max_2d},
    {"MaxPool3D", infer_pool, evaluate_pool, .detail = &max_3d},
    {"AvgPool", infer_pool, evaluate_pool, .detail = &average_2d},
    {"AvgPool3D", infer_pool, evaluate_pool, .detail = &average_3d},
    {"Dilation2D", infer_dilation, evaluate_pool, .detail = &max_2d},
    {"ExtractImagePatches", infer_patches, .evaluate = evaluate_patches},
    {0},
};

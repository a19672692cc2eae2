// Convolutions: ordinary, grouped, depthwise and transposed.
#include "ops/families.h"
#include "ops/support/arrange.h"
#include "ops/support/multiply.h"
#include "ops/support/sweep.h"

typedef struct kind {
    int rank;
    bool is_depthwise;
} kind;

static const kind planar = {4, false}, volumetric = {5, false}, depthwise = {4, true};

static const kind *kind_of(const rw_node *node) {
    return node->op->semantics->detail;
}

static bool check_groups(rw_inference *call, rw_dim channels, rw_dim width, rw_dim outputs) {
    if (width == 0 || channels == 0)
        return RW_REJECT(call, "a convolution needs input channels");
    if (width > 0 && channels > 0 &&
        (channels % width || (outputs >= 0 && outputs % (channels / width))))
        return RW_REJECT(call, "a filter of shape %s does not fit %" PRId64 " input channels",
                         rw_shape_text(call->inputs[1]->shape).text, channels);
    return true;
}

// The result of the filter, which is always the second operand, on `input`. NULL on failure.
static const rw_shape *convolved(rw_inference *call, const rw_window *window,
                                 const rw_shape *input) {
    const rw_shape *filter = rw_input_with_rank(call, 1, window->rank);
    if (!filter || !rw_require_arithmetic(call))
        return NULL;
    rw_dim channels = input->dims[rw_window_channel_axis(window)];
    rw_dim width = filter->dims[filter->rank - 2], outputs = filter->dims[filter->rank - 1];
    if (kind_of(call->node)->is_depthwise) {
        if (!rw_agree(call, &channels, width, "the channels of the input and the filter"))
            return NULL;
        outputs = rw_dim_multiply(call->shapes, channels, outputs);
    } else if (!check_groups(call, channels, width, outputs)) {
        return NULL;
    }
    return rw_window_output(call->shapes, window, input, filter->dims, outputs, call->error);
}

static bool infer_convolution(rw_inference *call) {
    const rw_shape *input = rw_input_with_rank(call, 0, kind_of(call->node)->rank);
    rw_window window;
    if (!input || !rw_window_read(call->node, input->rank, &window, call->error))
        return false;
    const rw_shape *output = convolved(call, &window, input);
    if (output)
        call->outputs[0].shape = output;
    return output;
}

typedef struct convolution {
    rw_window window;
    rw_dtype dtype;
    const void *source, *filter, *zeros;
    void *sums;
} convolution;

static bool start(rw_evaluation *call, convolution *state, const rw_tensor *source) {
    if (!rw_require_number(call, source->dtype))
        return false;
    state->dtype = rw_wide_dtype(source->dtype);
    size_t size = rw_dtype_size(state->dtype);
    state->source = rw_read_pixels(call->scratch, &state->window, source, state->dtype);
    state->filter = rw_read_as(call->scratch, call->inputs[1], state->dtype);
    state->zeros = rw_alloc(call->scratch, state->window.input_channels, size);
    state->sums = rw_alloc(call->scratch, rw_tensor_count(call->outputs), size);
    return true;
}

// The padding is multiplied like any pixel, so that a weight that is not finite shows there too.
static void convolve_run(const void *opaque, rw_sweep_run run) {
    const convolution *state = opaque;
    int64_t inputs = state->window.input_channels, outputs = state->window.output_channels;
    int64_t depth = inputs / state->window.groups, columns = outputs / state->window.groups;
    rw_matrix sum = {state->sums, run.output * outputs, outputs};
    rw_matrix weights = {state->filter, run.tap * depth * outputs, outputs};
    rw_matrix pixels = {state->zeros, 0, 0};
    if (run.input >= 0)
        pixels = (rw_matrix){state->source, run.input * inputs, run.step * inputs};
    for (int64_t group = 0; group < state->window.groups; group++) {
        rw_multiply_add(state->dtype, sum, pixels, weights, run.count, depth, columns);
        sum.offset += columns;
        weights.offset += columns;
        pixels.offset += depth;
    }
}

static bool evaluate_convolution(rw_evaluation *call) {
    convolution state = {
        .window = rw_node_window(call->node, call->inputs[0], call->inputs[1], call->outputs)};
    if (!start(call, &state, call->inputs[0]))
        return false;
    rw_sweep(&state.window, true, convolve_run, &state);
    rw_write_pixels(call->scratch, &state.window, call->outputs, state.dtype, state.sums);
    return true;
}

// The shape of the forward convolution's input. In two dimensions, the height and the width alone
// may be given.
static const rw_shape *read_input_sizes(rw_inference *call, const rw_window *window,
                                        const rw_shape *gradient) {
    const rw_shape *given = rw_input_as_shape(call, 0);
    const rw_shape *filter = given ? rw_input_with_rank(call, 1, window->rank) : NULL;
    if (!filter)
        return NULL;
    if (given->rank != 2 || window->rank != 4) {
        const rw_shape *whole = rw_shape_with_rank(call->shapes, given, window->rank);
        if (!whole)
            RW_REJECT(call, "`input_sizes` needs %d elements", window->rank);
        return whole;
    }
    rw_dim dims[4] = {gradient->dims[0]};
    dims[rw_window_channel_axis(window)] = filter->dims[2];
    dims[1 + window->channels_first] = given->dims[0];
    dims[2 + window->channels_first] = given->dims[1];
    return rw_shape_of(call->shapes, 4, dims);
}

static bool infer_transposed(rw_inference *call) {
    const rw_shape *gradient = rw_input_with_rank(call, 2, kind_of(call->node)->rank);
    rw_window window;
    if (!gradient || !rw_window_read(call->node, gradient->rank, &window, call->error))
        return false;
    const rw_shape *images = read_input_sizes(call, &window, gradient);
    const rw_shape *expected = images ? convolved(call, &window, images) : NULL;
    if (!expected || !rw_agree_shapes(call, &expected, gradient))
        return false;
    call->outputs[0].shape = images;
    return true;
}

static void spread_run(const void *opaque, rw_sweep_run run) {
    const convolution *state = opaque;
    int64_t inputs = state->window.input_channels, outputs = state->window.output_channels;
    int64_t depth = outputs / state->window.groups, columns = inputs / state->window.groups;
    for (int64_t group = 0; group < state->window.groups; group++) {
        rw_matrix sum = {state->sums, run.input * inputs + group * columns, run.step * inputs};
        rw_matrix pixels = {state->source, run.output * outputs + group * depth, outputs};
        rw_matrix weights = {state->filter, (run.tap * outputs + group * depth) * columns, columns};
        rw_multiply_add(state->dtype, sum, pixels, weights, run.count, depth, columns);
    }
}

static bool evaluate_transposed(rw_evaluation *call) {
    const rw_tensor *filter = call->inputs[1], *gradient = call->inputs[2];
    convolution state = {.window = rw_node_window(call->node, call->outputs, filter, gradient)};
    if (!start(call, &state, gradient))
        return false;
    int64_t sizes[] = {rw_count_axes(filter, 0, filter->rank - 2),
                       state.window.input_channels / state.window.groups,
                       state.window.output_channels};
    void *turned = rw_alloc(call->scratch, rw_tensor_count(filter), rw_dtype_size(state.dtype));
    if (rw_tensor_count(gradient)) {
        rw_permute(turned, state.filter, rw_dtype_size(state.dtype), 3, sizes, (int[]){0, 2, 1});
        state.filter = turned;
        rw_sweep(&state.window, false, spread_run, &state);
    }
    rw_write_pixels(call->scratch, &state.window, call->outputs, state.dtype, state.sums);
    return true;
}

// The fused ones are evaluated by their declared meanings.
const rw_semantics rw_convolution_ops[] = {
    {"Conv2D", infer_convolution, evaluate_convolution, .detail = &planar},
    {"Conv3D", infer_convolution, evaluate_convolution, .detail = &volumetric},
    {"DepthwiseConv2dNative", infer_convolution, evaluate_convolution, .detail = &depthwise},
    {"Conv2DBackpropInput", infer_transposed, evaluate_transposed, .detail = &planar},
    {"Conv3DBackpropInputV2", infer_transposed, evaluate_transposed, .detail = &volumetric},
    {"DepthwiseConv2dNativeBackpropInput", infer_transposed, evaluate_transposed,
     .detail = &depthwise},
    {"_FusedConv2D", .infer = infer_convolution, .detail = &planar},
    {"_FusedConv3D", .infer = infer_convolution, .detail = &volumetric},
    {"_FusedDepthwiseConv2dNative", .infer = infer_convolution, .detail = &depthwise},
    {0},
};

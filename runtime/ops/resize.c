// Bilinear and nearest resizing of NHWC images. Positions are worked out in float32, as TensorFlow
// does, since another rounding would pick other pixels.
#include "ops/arrange.h"
#include "ops/families.h"
#include "ops/positions.h"

#include <math.h>

static bool infer_resize(rw_inference *call) {
    const rw_shape *images = rw_input_with_rank(call, 0, 4);
    rw_dim size[2];
    if (!images || !rw_input_counted(call, 1, size, 2))
        return false;
    if (rw_node_int(call->node, "align_corners") && rw_node_int(call->node, "half_pixel_centers"))
        return RW_REJECT(call, "`align_corners` and `half_pixel_centers` cannot both be set");
    for (int i = 0; i < 2; i++)
        if (!rw_require_at_least(call, size[i], 1, "an output size") ||
            !rw_require_at_least(call, images->dims[i + 1], 1, "an image size"))
            return false;
    return rw_set_shape(call, 0, 4, (rw_dim[]){images->dims[0], size[0], size[1], images->dims[3]});
}

static int64_t clamped(float position, int64_t size) {
    return position < 0 ? 0 : (int64_t)position < size ? (int64_t)position : size - 1;
}

rw_blend rw_resize_blend(const rw_node *node, int64_t input_size, int64_t output_size,
                         int64_t position) {
    int corner = output_size > 1 && rw_node_int(node, "align_corners");
    float shift = rw_node_int(node, "half_pixel_centers") ? 0.5F : 0;
    float scale = (float)(input_size - corner) / (float)(output_size - corner);
    float exact = ((float)position + shift) * scale;
    if (rw_op_is(node->op, "ResizeNearestNeighbor")) {
        int64_t nearest = clamped(corner ? roundf(exact) : exact, input_size);
        return (rw_blend){nearest, nearest, 0};
    }
    exact -= shift;
    return (rw_blend){clamped(floorf(exact), input_size), clamped(ceilf(exact), input_size),
                      exact - floorf(exact)};
}

static rw_blend blend_at(const rw_evaluation *call, int axis, int64_t position) {
    return rw_resize_blend(call->node, call->inputs[0]->sizes[axis], call->outputs[0].sizes[axis],
                           position);
}

static int64_t nearest(const rw_evaluation *call, int axis, int64_t position) {
    return axis == 1 || axis == 2 ? blend_at(call, axis, position).low : position;
}

static bool evaluate_nearest(rw_evaluation *call) {
    rw_remap(call, nearest);
    return true;
}

// With offsets in an image instead of positions.
static const rw_blend *blends_along(rw_evaluation *call, int axis) {
    int64_t stride = rw_count_axes(call->inputs[0], axis + 1, 4);
    rw_blend *blends = RW_NEW(call->scratch, rw_blend, call->outputs[0].sizes[axis]);
    for (int64_t i = 0; i < call->outputs[0].sizes[axis]; i++) {
        blends[i] = blend_at(call, axis, i);
        blends[i].low *= stride;
        blends[i].high *= stride;
    }
    return blends;
}

static float mix(float low, float high, float share) {
    return low + (high - low) * share;
}

static bool evaluate_bilinear(rw_evaluation *call) {
    const rw_tensor *input = call->inputs[0];
    if (!rw_require_number(call, input->dtype))
        return false;
    const int64_t *sizes = call->outputs[0].sizes;
    const rw_blend *rows = blends_along(call, 1), *columns = blends_along(call, 2);
    const float *image = rw_read_as(call->scratch, input, RW_F32);
    float *next = call->outputs[0].data;
    for (int64_t n = 0; n < sizes[0]; n++, image += rw_count_axes(input, 1, 4))
        for (const rw_blend *y = rows; y < rows + sizes[1]; y++)
            for (const rw_blend *x = columns; x < columns + sizes[2]; x++)
                for (int64_t channel = 0; channel < sizes[3]; channel++) {
                    const float *top = image + y->low + channel,
                                *bottom = image + y->high + channel;
                    *next++ = mix(mix(top[x->low], top[x->high], x->share),
                                  mix(bottom[x->low], bottom[x->high], x->share), y->share);
                }
    return true;
}

const rw_semantics rw_resize_ops[] = {
    {"ResizeBilinear", infer_resize, .evaluate = evaluate_bilinear},
    {"ResizeNearestNeighbor", infer_resize, .evaluate = evaluate_nearest},
    {0},
};

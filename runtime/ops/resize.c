// Bilinear and nearest resizing of NHWC images. Positions are worked out in float32, as TensorFlow
// does, since another rounding would pick other pixels.
#include "ops/arrange.h"
#include "ops/families.h"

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

// Where an output position lies in the input. With half-pixel centres, that is from pixels' edges.
static float scaled(const rw_evaluation *call, int axis, int64_t position) {
    int64_t input = call->inputs[0]->sizes[axis], output = call->outputs[0].sizes[axis];
    int corner = output > 1 && rw_node_int(call->node, "align_corners");
    float shift = rw_node_int(call->node, "half_pixel_centers") ? 0.5F : 0;
    return ((float)position + shift) * ((float)(input - corner) / (float)(output - corner));
}

static int64_t clamped(const rw_evaluation *call, int axis, float position) {
    int64_t last = call->inputs[0]->sizes[axis] - 1;
    return position < 0 ? 0 : (int64_t)position > last ? last : (int64_t)position;
}

static int64_t nearest(const rw_evaluation *call, int axis, int64_t position) {
    if (axis != 1 && axis != 2)
        return position;
    float exact = scaled(call, axis, position);
    return clamped(call, axis, rw_node_int(call->node, "align_corners") ? roundf(exact) : exact);
}

static bool evaluate_nearest(rw_evaluation *call) {
    rw_remap(call, nearest);
    return true;
}

typedef struct blend {
    int64_t low, high; // Offsets in an image.
    float share;       // Of the high one.
} blend;

static const blend *blends_along(rw_evaluation *call, int axis) {
    int64_t count = call->outputs[0].sizes[axis],
            stride = rw_count_axes(call->inputs[0], axis + 1, 4);
    float shift = rw_node_int(call->node, "half_pixel_centers") ? 0.5F : 0;
    blend *blends = RW_NEW(call->scratch, blend, count);
    for (int64_t i = 0; i < count; i++) {
        float exact = scaled(call, axis, i) - shift;
        blends[i] = (blend){clamped(call, axis, floorf(exact)) * stride,
                            clamped(call, axis, ceilf(exact)) * stride, exact - floorf(exact)};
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
    const blend *rows = blends_along(call, 1), *columns = blends_along(call, 2);
    const float *image = rw_read_as(call->scratch, input, RW_F32);
    float *next = call->outputs[0].data;
    for (int64_t n = 0; n < sizes[0]; n++, image += rw_count_axes(input, 1, 4))
        for (const blend *y = rows; y < rows + sizes[1]; y++)
            for (const blend *x = columns; x < columns + sizes[2]; x++)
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

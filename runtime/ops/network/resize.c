// Resizing NHWC images. Positions are worked out in float32, as TensorFlow does, since another
// rounding would pick other pixels.
#include "graph/op_ids.h"
#include "ops/families.h"
#include "ops/support/arrange.h"
#include "ops/support/positions.h"

#include <float.h>
#include <math.h>
#include <strings.h>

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
    return position < 0 ? 0 : position < (float)(size - 1) ? (int64_t)position : size - 1;
}

static bool aligns_corners(const rw_node *node, int64_t input_size, int64_t output_size) {
    return input_size > 1 && output_size > 1 && rw_node_int(node, "align_corners");
}

// How far apart the output's pixels lie in the input.
static float spacing(const rw_node *node, int64_t input_size, int64_t output_size) {
    int corner = aligns_corners(node, input_size, output_size);
    return (float)(input_size - corner) / (float)(output_size - corner);
}

static float center_shift(const rw_node *node) {
    return rw_node_int(node, "half_pixel_centers") ? 0.5F : 0;
}

rw_blend rw_resize_blend(const rw_node *node, int64_t input_size, int64_t output_size,
                         int64_t position) {
    float shift = center_shift(node);
    float exact = ((float)position + shift) * spacing(node, input_size, output_size);
    if (node->op->key == RW_OP_ResizeNearestNeighbor) {
        int64_t nearest = clamped(
            aligns_corners(node, input_size, output_size) ? roundf(exact) : exact, input_size);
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

// ---- Filters of more than two taps, which resample the rows and then the columns

// One position of the output along an axis, to which weighted positions of the input are added.
typedef struct sample {
    const rw_evaluation *call;
    int axis;
    int64_t position, output_size;
    rw_slab input;
    const float *source;
    float *target;
    float total; // Of the weights so far.
} sample;

static float *sample_line(const sample *self, int64_t outer) {
    return self->target + (outer * self->output_size + self->position) * self->input.inner;
}

static void add_tap(sample *self, int64_t tap, float weight) {
    int64_t inside = tap < 0 ? 0 : tap < self->input.length ? tap : self->input.length - 1;
    for (int64_t outer = 0; outer < self->input.outer; outer++) {
        const float *from =
            self->source + (outer * self->input.length + inside) * self->input.inner;
        float *to = sample_line(self, outer);
        for (int64_t i = 0; i < self->input.inner; i++)
            to[i] += weight * from[i];
    }
    self->total += weight;
}

static void divide_sample(sample *self, float divisor) {
    for (int64_t outer = 0; outer < self->input.outer; outer++)
        for (int64_t i = 0; i < self->input.inner; i++)
            sample_line(self, outer)[i] /= divisor;
}

static void normalize_sample(sample *self) {
    if (fabsf(self->total) >= 1000 * FLT_MIN)
        divide_sample(self, self->total);
}

static float cubic(float x, float slope) {
    if (x <= 1)
        return ((slope + 2) * x - (slope + 3)) * x * x + 1;
    return x < 2 ? (((x - 5) * x + 8) * x - 4) * slope : 0;
}

// With half-pixel centers, taps outside the image are dropped. Otherwise they repeat its edge.
static void sample_bicubic(sample *self) {
    enum { STEPS = 1024 }; // TensorFlow reads its weights from a table.
    const rw_node *node = self->call->node;
    float shift = center_shift(node);
    float exact =
        ((float)self->position + shift) * spacing(node, self->input.length, self->output_size) -
        shift;
    float share = rintf((exact - floorf(exact)) * STEPS) / STEPS;
    for (int i = -1; i <= 2; i++) {
        int64_t tap = (int64_t)floorf(exact) + i;
        if (shift == 0 || (tap >= 0 && tap < self->input.length))
            add_tap(self, tap, cubic(fabsf((float)i - share), shift == 0 ? -0.75F : -0.5F));
    }
    normalize_sample(self);
}

static void sample_area(sample *self) {
    float width = spacing(self->call->node, self->input.length, self->output_size);
    float start = (float)self->position * width, end = (float)(self->position + 1) * width;
    for (int64_t tap = (int64_t)start; tap < (int64_t)ceilf(end); tap++)
        add_tap(self, tap, fminf((float)(tap + 1), end) - fmaxf((float)tap, start));
    divide_sample(self, width);
}

static float lanczos(float x, float radius) {
    float angle = (float)M_PI * x;
    if (x > radius)
        return 0;
    return x <= 1e-3F ? 1 : radius * sinf(angle) * sinf(angle / radius) / (angle * angle);
}

static float gaussian(float x, float radius) {
    float deviations = 3 * x / radius;
    return x < radius ? expf(-deviations * deviations / 2) : 0;
}

static float box(float x, float radius) {
    return 2 * x < radius ? 1 : 2 * x == radius ? 0.5F : 0;
}

static float triangle(float x, float radius) {
    return x < radius ? radius - x : 0;
}

static float keys_cubic(float x, float radius) {
    return x < radius ? cubic(x, -0.5F) : 0;
}

static float mitchell_cubic(float x, float radius) {
    if (x < 1)
        return (7 / 6.0F * x - 2) * x * x + 8 / 9.0F;
    return x < radius ? ((-7 / 18.0F * x + 2) * x - 10 / 3.0F) * x + 16 / 9.0F : 0;
}

typedef struct filter {
    const char *name;
    float (*weight)(float distance, float radius);
    float radius;
} filter;

static const filter *named_filter(const rw_node *node) {
    static const filter filters[] = {
        {"lanczos1", lanczos, 1},
        {"lanczos3", lanczos, 3},
        {"lanczos5", lanczos, 5},
        {"gaussian", gaussian, 1.5F},
        {"box", box, 1},
        {"triangle", triangle, 1},
        {"keyscubic", keys_cubic, 2},
        {"mitchellcubic", mitchell_cubic, 2},
    };
    for (size_t i = 0; i < RW_COUNT(filters); i++)
        if (!strcasecmp(rw_node_string(node, "kernel_type"), filters[i].name))
            return &filters[i];
    return NULL;
}

static bool infer_scale_and_translate(rw_inference *call) {
    if (!named_filter(call->node))
        return RW_REJECT(call, "`kernel_type` names no filter");
    for (int i = 2; i < 4; i++)
        if (!rw_agree(call, &(rw_dim){2}, rw_shape_size(call->shapes, call->inputs[i]->shape),
                      "the counts of axes and of scales or translations"))
            return false;
    const rw_tensor *scales = call->inputs[2]->constant;
    if (scales && !(rw_tensor_real(scales, 0) > 0 && rw_tensor_real(scales, 1) > 0))
        return RW_REJECT(call, "its scales must be positive");
    return infer_resize(call);
}

// What falls outside the image stays zero.
static void sample_filtered(sample *self) {
    const rw_evaluation *call = self->call;
    const filter *kind = named_filter(call->node);
    float step = 1 / (float)rw_tensor_real(call->inputs[2], self->axis - 1);
    float center = ((float)self->position + 0.5F) * step -
                   step * (float)rw_tensor_real(call->inputs[3], self->axis - 1);
    if (!(center >= 0 && center <= (float)self->input.length))
        return;
    float stretch = rw_node_int(call->node, "antialias") ? fmaxf(step, 1) : 1;
    int64_t first = clamped(ceilf(center - kind->radius * stretch - 0.5F), self->input.length);
    int64_t last = clamped(floorf(center + kind->radius * stretch - 0.5F), self->input.length);
    for (int64_t tap = first; tap <= last; tap++)
        add_tap(self, tap,
                kind->weight(fabsf(((float)tap + 0.5F - center) * (1 / stretch)), kind->radius));
    normalize_sample(self);
}

typedef struct resampling {
    void (*take)(sample *self);
} resampling;

static bool evaluate_resampled(rw_evaluation *call) {
    const resampling *how = call->node->op->semantics->detail;
    rw_tensor images = *call->inputs[0];
    const float *source = rw_read_as(call->scratch, &images, RW_F32);
    for (int axis = 1; axis <= 2; axis++) {
        sample next = {call, axis, .output_size = call->outputs->sizes[axis],
                       .input = rw_slab_around(&images, axis), .source = source};
        images.sizes[axis] = next.output_size;
        source = next.target = rw_tensor_new(call->scratch, RW_F32, 4, images.sizes)->data;
        for (; next.position < next.output_size; next.position++) {
            next.total = 0;
            how->take(&next);
        }
    }
    rw_commit(call->outputs, RW_F32, source);
    return true;
}

const rw_semantics rw_resize_ops[] = {
    {"ResizeBilinear", infer_resize, .evaluate = evaluate_bilinear},
    {"ResizeNearestNeighbor", infer_resize, .evaluate = evaluate_nearest},
    {"ResizeBicubic", infer_resize, evaluate_resampled,
     .detail = &(const resampling){sample_bicubic}},
    {"ResizeArea", infer_resize, evaluate_resampled, .detail = &(const resampling){sample_area}},
    {"ScaleAndTranslate", infer_scale_and_translate, evaluate_resampled,
     .detail = &(const resampling){sample_filtered}},
    {0},
};

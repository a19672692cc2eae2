// The ops of ONNX's object detectors: NonMaxSuppression and RoiAlign.
#include "ops/families.h"
#include "ops/support/arrange.h"

#include <math.h>
#include <stdlib.h>

// ---- NonMaxSuppression

typedef struct candidate {
    float score, low[2], high[2];
    int64_t index;
} candidate;

static int best_first(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return a->index < b->index ? -1 : a->index > b->index;
}

// A box is two corners in any order, or else a centre and a size.
static candidate candidate_of(const float *box, bool centered, float score, int64_t index) {
    candidate self = {.score = score, .index = index};
    for (int i = 0; i < 2; i++) {
        self.low[i] = centered ? box[i] - box[i + 2] / 2 : fminf(box[i], box[i + 2]);
        self.high[i] = centered ? box[i] + box[i + 2] / 2 : fmaxf(box[i], box[i + 2]);
    }
    return self;
}

static float area_of(const candidate *box) {
    return (box->high[0] - box->low[0]) * (box->high[1] - box->low[1]);
}

static bool overlap(const candidate *a, const candidate *b, float threshold) {
    float shared = 1;
    for (int i = 0; i < 2; i++)
        shared *= fmaxf(0, fminf(a->high[i], b->high[i]) - fmaxf(a->low[i], b->low[i]));
    return shared > 0 && shared / (area_of(a) + area_of(b) - shared) > threshold;
}

// Moves the boxes that survive to the front, and counts them.
static int64_t suppress(candidate *boxes, int64_t count, double limit, float threshold) {
    qsort(boxes, count, sizeof *boxes, best_first);
    int64_t kept = 0;
    for (int64_t i = 0; i < count && (double)kept < limit; i++) {
        int64_t rival = 0;
        while (rival < kept && !overlap(&boxes[rival], &boxes[i], threshold))
            rival++;
        if (rival == kept)
            boxes[kept++] = boxes[i];
    }
    return kept;
}

static bool infer_suppression(rw_inference *call) {
    const rw_shape *boxes = rw_input_with_rank(call, 0, 3);
    const rw_shape *scores = boxes ? rw_input_with_rank(call, 1, 3) : NULL;
    return scores && rw_agree(call, &(rw_dim){4}, boxes->dims[2], "the numbers of a box") &&
           rw_agree(call, &(rw_dim){boxes->dims[0]}, scores->dims[0], "the batch sizes") &&
           rw_agree(call, &(rw_dim){boxes->dims[1]}, scores->dims[2], "the counts of boxes") &&
           rw_set_shape(call, 0, 2,
                        (rw_dim[]){rw_facts_own_size(call->shapes, call->outputs, 0), 3});
}

static double number_or(const rw_evaluation *call, int input, double fallback) {
    const rw_tensor *given = input < call->input_count ? call->inputs[input] : NULL;
    return given && rw_tensor_count(given) ? rw_tensor_real(given, 0) : fallback;
}

static bool evaluate_suppression(rw_evaluation *call) {
    const int64_t *sizes = call->inputs[1]->sizes;
    const float *boxes = call->inputs[0]->data, *scores = call->inputs[1]->data;
    bool centered = rw_node_int(call->node, "center_point_box");
    double least = number_or(call, 4, NAN);
    int64_t rows = rw_tensor_count(call->inputs[1]) ? sizes[0] * sizes[1] : 0;
    candidate *found = RW_NEW(call->scratch, candidate, rows ? sizes[2] : 0);
    RW_ARRAY(int64_t) picks = {0};
    for (int64_t row = 0; row < rows; row++) {
        int64_t image = row / sizes[1], count = 0;
        for (int64_t i = 0; i < sizes[2]; i++, scores++)
            if (!isnan(*scores) && !(*scores <= least))
                found[count++] =
                    candidate_of(boxes + 4 * (image * sizes[2] + i), centered, *scores, i);
        count = suppress(found, count, number_or(call, 2, 0), (float)number_or(call, 3, 0));
        for (int64_t i = 0; i < count; i++) {
            RW_PUSH(call->scratch, picks, image);
            RW_PUSH(call->scratch, picks, row % sizes[1]);
            RW_PUSH(call->scratch, picks, found[i].index);
        }
    }
    *call->outputs = rw_tensor_header(RW_I64, 2, (int64_t[]){(int64_t)picks.count / 3, 3});
    call->outputs->data = rw_duplicate(call->scratch, picks.items, picks.count, sizeof(int64_t));
    rw_block_free(picks.items);
    return true;
}

// ---- RoiAlign

enum { MOST_SAMPLES = 1 << 12 };

// A region along one axis: each of its bins is sampled at `samples` even points.
typedef struct span {
    float start, bin;
    int64_t size, samples;
    const struct neighbours *points; // For each sample of each bin.
} span;

// The two pixels that a point lies between. Outside the image both weights are zero.
typedef struct neighbours {
    int64_t pixels[2];
    float weights[2];
} neighbours;

static neighbours locate(const span *along, int64_t bin, int64_t sample) {
    float at = along->start + (float)bin * along->bin +
               ((float)sample + 0.5F) * along->bin / (float)along->samples;
    if (!(at >= -1 && at <= (float)along->size))
        return (neighbours){{0, 0}, {0, 0}};
    at = fmaxf(at, 0);
    int64_t low = (int64_t)at, last = along->size - 1;
    if (low >= last)
        return (neighbours){{last, last}, {1, 0}};
    return (neighbours){{low, low + 1}, {1 - (at - (float)low), at - (float)low}};
}

static bool measure(const rw_evaluation *call, const float *region, int axis, span *result) {
    const rw_node *node = call->node;
    bool is_centered = rw_op_attr(node->op, "coordinate_transformation_mode") &&
                       rw_node_string_is(node, "coordinate_transformation_mode", "half_pixel");
    float scale = rw_node_float(node, "spatial_scale"), shift = is_centered ? 0.5F : 0;
    float start = region[3 - axis] * scale - shift;
    float length = region[5 - axis] * scale - shift - start;
    float bin = (is_centered ? length : fmaxf(length, 1)) / (float)call->outputs->sizes[axis];
    int64_t ratio = rw_node_int(node, "sampling_ratio");
    float samples = ratio > 0 ? (float)ratio : fmaxf(0, ceilf(bin));
    if (samples > MOST_SAMPLES)
        return RW_REJECT(call, "a bin has over %d samples on an axis", MOST_SAMPLES);
    *result = (span){start, bin, call->inputs[0]->sizes[axis], (int64_t)samples, NULL};
    int64_t count = call->outputs->sizes[axis] * result->samples;
    neighbours *points = RW_NEW(call->scratch, neighbours, count);
    for (int64_t i = 0; i < count; i++)
        points[i] = locate(result, i / result->samples, i % result->samples);
    result->points = points;
    return true;
}

// The maximum is over the weighted pixels, as in ONNX Runtime and the reference.
static float pool_bin(const float *image, const span *spans, int64_t row, int64_t column,
                      bool takes_maximum) {
    int64_t count = spans[0].samples * spans[1].samples;
    float sum = 0, maximum = -INFINITY;
    const neighbours *ys = spans[0].points + row * spans[0].samples;
    const neighbours *xs = spans[1].points + column * spans[1].samples;
    for (const neighbours *y = ys; y < ys + spans[0].samples; y++) {
        const float *above = image + y->pixels[0] * spans[1].size;
        const float *below = image + y->pixels[1] * spans[1].size;
        for (const neighbours *x = xs; x < xs + spans[1].samples; x++) {
            float terms[] = {y->weights[0] * x->weights[0] * above[x->pixels[0]],
                             y->weights[0] * x->weights[1] * above[x->pixels[1]],
                             y->weights[1] * x->weights[0] * below[x->pixels[0]],
                             y->weights[1] * x->weights[1] * below[x->pixels[1]]};
            sum += terms[0] + terms[1] + terms[2] + terms[3];
            for (int k = 0; takes_maximum && k < 4; k++)
                maximum = terms[k] > maximum ? terms[k] : maximum;
        }
    }
    return !count ? 0 : takes_maximum ? maximum : sum / (float)count;
}

static bool infer_alignment(rw_inference *call) {
    const rw_shape *images = rw_input_with_rank(call, 0, 4);
    const rw_shape *regions = images ? rw_input_with_rank(call, 1, 2) : NULL;
    const rw_shape *owners = regions ? rw_input_with_rank(call, 2, 1) : NULL;
    if (!owners)
        return false;
    rw_dim dims[] = {regions->dims[0], images->dims[1], rw_node_int(call->node, "output_height"),
                     rw_node_int(call->node, "output_width")};
    if (dims[2] < 1 || dims[3] < 1 || !images->dims[2] || !images->dims[3])
        return RW_REJECT(call, "the images and the output must have pixels");
    if (!rw_node_string_is(call->node, "mode", "avg") &&
        !rw_node_string_is(call->node, "mode", "max"))
        return RW_REJECT(call, "its mode must be `avg` or `max`");
    return rw_agree(call, &(rw_dim){4}, regions->dims[1], "the numbers of a region") &&
           rw_agree(call, dims, owners->dims[0], "the counts of regions") &&
           rw_set_shape(call, 0, 4, dims);
}

static bool evaluate_alignment(rw_evaluation *call) {
    const rw_tensor *input = call->inputs[0];
    const int64_t *sizes = call->outputs->sizes;
    if (rw_wide_dtype(input->dtype) != RW_F32)
        return rw_lacks_dtype(call, input->dtype);
    const float *images = rw_read_as(call->scratch, input, RW_F32);
    const float *regions = rw_read_as(call->scratch, call->inputs[1], RW_F32);
    float *results = rw_write_as(call->scratch, call->outputs, RW_F32), *next = results;
    bool takes_maximum = rw_node_string_is(call->node, "mode", "max");
    for (int64_t region = 0; region < sizes[0]; region++) {
        int64_t owner = rw_index_at(call->inputs[2], region);
        span spans[2] = {0};
        rw_arena_mark mark = rw_arena_tell(call->scratch);
        if (!rw_check_index(call, owner, input->sizes[0]) ||
            !measure(call, regions + 4 * region, 2, &spans[0]) ||
            !measure(call, regions + 4 * region, 3, &spans[1]))
            return false;
        const float *image = images + owner * rw_count_axes(input, 1, 4);
        for (int64_t channel = 0; channel < sizes[1]; channel++) {
            for (int64_t row = 0; row < sizes[2]; row++)
                for (int64_t column = 0; column < sizes[3]; column++)
                    *next++ = pool_bin(image, spans, row, column, takes_maximum);
            image += spans[0].size * spans[1].size;
        }
        rw_arena_rewind(call->scratch, mark);
    }
    rw_commit(call->outputs, RW_F32, results);
    return true;
}

const rw_semantics rw_onnx_box_ops[] = {
    {"NonMaxSuppression", infer_suppression, evaluate_suppression, .makes_outputs = true},
    {"RoiAlign", infer_alignment, .evaluate = evaluate_alignment},
    {0},
};

// ONNX's Resize and Upsample, where their meaning could not be lowered for want of sizes. Binding
// lists the taps of each position, and a step for each axis sums them.
#include "exec/steps/kinds.h"
#include "ops/support/operands.h"
#include "ops/support/walk.h"

#include <string.h>

enum { MOST_STRETCH = 256 };

// Each follows the list of its attribute's words.
typedef enum filter { NEAREST, LINEAR, CUBIC } filter;
typedef enum rounding { FLOOR, CEIL, PREFER_CEIL, PREFER_FLOOR } rounding;
typedef enum policy { STRETCH, NOT_LARGER, NOT_SMALLER } policy;
typedef enum mapping {
    ASYMMETRIC,
    ALIGN_CORNERS,
    HALF_PIXEL,
    PYTORCH_HALF_PIXEL,
    SYMMETRIC_HALF_PIXEL,
    HALF_PIXEL_FOR_NEAREST,
    CROP,
} mapping;

typedef struct settings {
    filter filter;
    mapping mapping;
    rounding rounding;
    policy policy;
    bool antialiases, excludes_outside;
    float cubic_a, outside;
    const rw_attr *axes;
    rw_tensor own_scales;      // Of the first Upsample, which has them as an attribute.
    int region, scales, sizes; // Which operands they are, or 0.
} settings;

// The first word is the default. Sets `is_valid` to false if the attribute is none of them.
static int choice(const rw_node *node, const char *name, const char *const *words, bool *is_valid) {
    for (int i = 0; words[i]; i++)
        if (!rw_node_attr(node, name) || rw_node_string_is(node, name, words[i]))
            return i;
    return *is_valid = false;
}
#define CHOICE(name, ...) choice(node, name, (const char *[]){__VA_ARGS__, NULL}, &is_valid)

static const void *compile_resample(rw_compilation *compilation) {
    const rw_node *node = compilation->node;
    bool is_valid = true, has_sizes = rw_node_attr(node, "nearest_mode");
    const rw_attr *scales = rw_node_list(node, "scales", RW_ATTR_FLOAT);
    const settings how = {
        CHOICE("mode", "nearest", "linear", "cubic"),
        CHOICE("coordinate_transformation_mode", "asymmetric", "align_corners", "half_pixel",
               "pytorch_half_pixel", "half_pixel_symmetric", "tf_half_pixel_for_nn",
               "tf_crop_and_resize"),
        CHOICE("nearest_mode", "floor", "ceil", "round_prefer_ceil", "round_prefer_floor"),
        CHOICE("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller"),
        rw_node_int(node, "antialias"),
        rw_node_int(node, "exclude_outside"),
        rw_node_float(node, "cubic_coeff_a"),
        rw_node_float(node, "extrapolation_value"),
        rw_node_list(node, "axes", RW_ATTR_INT),
        {RW_F32, 1, {scales->count}, (void *)scales->floats},
        .region = has_sizes,
        .scales = has_sizes ? 2 : 1,
        .sizes = has_sizes ? 3 : 0};
    return is_valid && (rw_is_f32(node) || (how.filter == NEAREST && how.mapping != CROP))
               ? rw_duplicate(compilation->arena, &how, 1, sizeof how)
               : NULL;
}

// ---- Sizes

// `start` and `end` crop the axis, on a scale from 0 to 1.
typedef struct change {
    int64_t from, to;
    double scale, start, end;
} change;

enum { MOST_OPERANDS = 4 };

// Those after the first are NULL if they are absent or empty.
typedef struct operands {
    const rw_shape *shape;
    const rw_tensor *given[MOST_OPERANDS];
} operands;

// False if it is yet to be computed.
static bool take_operand(operands *all, int index, const rw_facts *facts) {
    bool is_given = facts && facts->shape && facts->shape->count;
    all->given[index] = is_given ? facts->constant : NULL;
    return !is_given || facts->constant;
}

static bool is_cropped(const change *axis) {
    return axis->start != 0 || axis->end != 1;
}

static bool scale_to(change *axis, double scale, double rounding) {
    double size =
        scale == 1 ? (double)axis->from : floor((float)(scale * (double)axis->from) + rounding);
    if (!(scale > 0 && size <= RW_MAX_ELEMENTS))
        return false;
    axis->scale = scale;
    axis->to = (int64_t)size;
    return true;
}

static bool keep_aspect(const settings *how, change *const *listed, int count) {
    double scale = listed[0]->scale;
    for (int i = 1; i < count; i++)
        scale = (how->policy == NOT_LARGER ? fmin : fmax)(scale, listed[i]->scale);
    for (int i = 0; i < count; i++)
        if (!scale_to(listed[i], scale, 0.5))
            return false;
    return true;
}

// Fills in one for each axis. False leaves the node to its meaning, which says what is wrong.
static bool find_changes(const settings *how, const operands *all, change *changes) {
    const rw_tensor *sizes = all->given[how->sizes];
    const rw_tensor *region = how->mapping == CROP ? all->given[how->region] : NULL;
    const rw_tensor *wanted = sizes                     ? sizes
                              : all->given[how->scales] ? all->given[how->scales]
                                                        : &how->own_scales;
    int rank = all->shape->rank, count = how->axes->count ? how->axes->count : rank;
    if (!count || count > rank || !all->shape->count || wanted->rank != 1 ||
        wanted->sizes[0] != count ||
        (how->mapping == CROP && !(region && rw_tensor_count(region) == 2 * (int64_t)count)))
        return false;
    for (int axis = 0; axis < rank; axis++)
        changes[axis] = (change){all->shape->dims[axis], all->shape->dims[axis], 1, 0, 1};
    change *listed[RW_MAX_RANK];
    for (int i = 0, axis = 0, seen = 0; i < count; i++, seen |= 1 << axis) {
        if (!rw_resolve_axis(how->axes->count ? how->axes->ints[i] : i, rank, &axis, NULL) ||
            seen >> axis & 1)
            return false;
        change *each = listed[i] = &changes[axis];
        if (sizes) {
            each->to = rw_tensor_integer(sizes, i);
            each->scale = (float)((double)each->to / (double)each->from);
        } else if (!scale_to(each, rw_tensor_real(wanted, i), 0)) {
            return false;
        }
        each->start = region ? rw_tensor_real(region, i) : 0;
        each->end = region ? rw_tensor_real(region, count + i) : 1;
        if (each->to <= 0 || !isfinite((float)(each->start - each->end) * (float)each->from) ||
            (how->antialiases && each->scale * MOST_STRETCH < 1) ||
            (!how->sizes && how->filter == NEAREST && each->scale < 1))
            return false;
    }
    return !sizes || how->policy == STRETCH || keep_aspect(how, listed, count);
}

static bool infer_resample(rw_inference *call, const void *compiled) {
    operands all = {.shape = call->inputs[0]->shape};
    for (int i = 1; i < call->input_count; i++)
        if (!take_operand(&all, i, call->inputs[i])) {
            call->outputs->shape = rw_facts_own_shape(call->shapes, call->outputs);
            return true;
        }
    change changes[RW_MAX_RANK];
    int64_t sizes[RW_MAX_RANK];
    if (!find_changes(compiled, &all, changes))
        return false;
    for (int axis = 0; axis < all.shape->rank; axis++)
        sizes[axis] = changes[axis].to;
    call->outputs->shape = rw_shape_of(call->shapes, all.shape->rank, sizes);
    return true;
}

// ---- Taps. As in the meaning, positions are worked out in float32.

static float source_position(mapping how, const change *axis, int64_t position) {
    float i = (float)position, last = (float)(axis->from - 1), gaps = (float)(axis->to - 1);
    float centered = (i + 0.5F) / (float)axis->scale;
    switch (how) {
    case ASYMMETRIC: return i / (float)axis->scale;
    case ALIGN_CORNERS: return axis->to == 1 ? 0 : i * last / gaps;
    case PYTORCH_HALF_PIXEL: return axis->to == 1 ? 0 : centered - 0.5F;
    case HALF_PIXEL_FOR_NEAREST: return centered;
    case SYMMETRIC_HALF_PIXEL:
        return centered + (float)(((double)axis->from - (double)axis->to / axis->scale) / 2) - 0.5F;
    case CROP:
        return axis->to == 1 ? (float)((axis->start + axis->end) * last / 2)
                             : i * (float)(axis->end - axis->start) * last / gaps +
                                   (float)(axis->start * last);
    default: return centered - 0.5F;
    }
}

static float nearest_position(rounding how, float at) {
    const float tie_margin = 1e-6F;
    float below = floorf(at);
    if (how == FLOOR || how == CEIL)
        return how == FLOOR ? below : ceilf(at);
    return at - below - 0.5F > (how == PREFER_CEIL ? -tie_margin : tie_margin) ? below + 1 : below;
}

static float weight_at(const settings *how, float distance) {
    float a = how->cubic_a, d = fminf(distance, how->filter == CUBIC ? 2 : 1);
    if (how->filter == LINEAR)
        return 1 - d;
    return d <= 1 ? (d * (a + 2) - (a + 3)) * (d * d) + 1 : (((d - 5) * d + 8) * d - 4) * a;
}

static bool is_inside(float place, const change *axis) {
    return place >= 0 && place <= (float)(axis->from - 1);
}

static size_t clamped(float place, const change *axis) {
    return place <= 0 ? 0
                      : rw_lesser((size_t)fminf(place, RW_MAX_ELEMENTS), (size_t)axis->from - 1);
}

typedef struct tap {
    size_t offset; // In elements.
    float weight;
} tap;

// It works along the middle axis of a dense [outer, length, inner].
typedef struct pass {
    const rw_view *input, *output;
    size_t outer, from, to, inner, tasks;
    size_t tap_count; // For each position; 0 for one that is copied as it is.
    tap *taps;
} pass;

static void list_taps(rw_binder *binder, const change *axis, pass *step) {
    const settings *how = binder->compiled;
    double stretch = how->antialiases ? fmax(1, 1 / axis->scale) : 1;
    size_t reach = (size_t)ceil((double)how->filter * stretch), count = 2 * reach;
    step->tap_count = count;
    step->taps = rw_alloc(binder->arena, step->to, rw_greater(count, 1) * sizeof(tap));
    for (size_t position = 0; position < step->to; position++) {
        float at = source_position(how->mapping, axis, (int64_t)position), total = 0;
        if (!count)
            step->taps[position].offset =
                clamped(nearest_position(how->rounding, at), axis) * step->inner;
        tap *taps = step->taps + position * count;
        for (size_t i = 0; i < count; i++) {
            float place = floorf(at) + ((float)(i + 1) - (float)reach);
            taps[i].offset = clamped(place, axis) * step->inner;
            if (!how->excludes_outside || is_inside(place, axis))
                total += taps[i].weight = weight_at(how, fabsf(at - place) * (float)(1 / stretch));
        }
        for (size_t i = 0; i < count; i++)
            taps[i].weight = total == 0 ? 0 : taps[i].weight / total;
    }
}

// ---- Steps

typedef float floats __attribute__((vector_size(32), aligned(4), may_alias));

static inline void mix_row(float *to, const float *from, const tap *taps, size_t count,
                           size_t inner) {
    enum { WIDTH = sizeof(floats) / sizeof(float) };
    size_t j = 0;
    for (; j + WIDTH <= inner; j += WIDTH) {
        floats sum = *(const floats *)(from + taps->offset + j) * taps->weight;
        for (size_t i = 1; i < count; i++)
            sum += *(const floats *)(from + taps[i].offset + j) * taps[i].weight;
        *(floats *)(to + j) = sum;
    }
    for (; j < inner; j++) {
        float sum = from[taps->offset + j] * taps->weight;
        for (size_t i = 1; i < count; i++)
            sum += from[taps[i].offset + j] * taps[i].weight;
        to[j] = sum;
    }
}

static void resample_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    (void)scratch;
    const pass step = *(const pass *)state;
    size_t size = rw_dtype_size(step.input->dtype), row = step.inner * size;
    rw_span share = rw_share(step.outer * step.to, 1, step.tasks, index);
    const char *from =
        (char *)rw_view_data(run, step.input) + share.first / step.to * step.from * row;
    char *to = (char *)rw_view_data(run, step.output) + share.first * row;
    for (size_t left = share.count, next = share.first % step.to; left; left--, to += row) {
        if (step.tap_count)
            mix_row((float *)to, (const float *)from, step.taps + next * step.tap_count,
                    step.tap_count, step.inner);
        else if (row == sizeof(float))
            memcpy(to, from + step.taps[next].offset * size, sizeof(float));
        else
            memcpy(to, from + step.taps[next].offset * size, row);
        if (++next == step.to) {
            next = 0;
            from += step.from * row;
        }
    }
}

// `output` may be NULL.
static const rw_view *bind_pass(rw_binder *binder, const rw_view *input, const rw_view *output,
                                int axis, const change *along) {
    rw_tensor made = rw_tensor_header(input->dtype, input->rank, input->sizes);
    made.sizes[axis] = along->to;
    if (rw_tensor_count(&made) < 0)
        rw_out_of_memory(binder->arena, (double)rw_view_count(input) * along->scale);
    rw_slab slab = rw_slab_around(&made, axis);
    pass *step = RW_NEW(binder->arena, pass, 1);
    *step = (pass){input,
                   output ? output : rw_bind_dense(binder, made.dtype, made.rank, made.sizes),
                   (size_t)slab.outer,
                   (size_t)along->from,
                   (size_t)along->to,
                   .inner = (size_t)slab.inner};
    list_taps(binder, along, step);
    double sums = (double)rw_view_count(step->output) * (double)rw_greater(step->tap_count, 1);
    step->tasks = rw_count_tasks(binder, sums / (step->inner < 8 ? 1 : 4), step->outer * step->to);
    rw_add_step(binder, (rw_step){.task = resample_task,
                                  .tasks = step->tasks,
                                  .state = step,
                                  .flops = step->tap_count ? 2 * sums : 0});
    return step->output;
}

// Positions run one way, so those outside the input are at the two ends.
static void fill_outside(rw_binder *binder, const rw_view *whole, int axis, const change *along) {
    const settings *how = binder->compiled;
    int64_t first = 0, end = along->to;
    while (first < end && !is_inside(source_position(CROP, along, first), along))
        first++;
    while (first < end && !is_inside(source_position(CROP, along, end - 1), along))
        end--;
    const rw_view *value =
        rw_bind_constant_view(binder, &(rw_tensor){RW_F32, .data = (void *)&how->outside});
    const rw_view ends[] = {rw_view_slice(whole, axis, 0, first),
                            rw_view_slice(whole, axis, end, along->to - end)};
    for (size_t i = 0; i < RW_COUNT(ends); i++) {
        rw_view source = rw_view_broadcast(value, whole->rank, ends[i].sizes);
        rw_bind_copy(binder, &source, &ends[i]);
    }
}

// An image between convolutions is a transposed view, and is best left as it lies.
static void order_by_stride(const rw_view *view, int *order) {
    for (int axis = 0; axis < view->rank; axis++) {
        int place = axis;
        for (; place && view->strides[order[place - 1]] < view->strides[axis]; place--)
            order[place] = order[place - 1];
        order[place] = axis;
    }
}

// The output with its axes in this order, if its readers want it to lie so; or else NULL.
static const rw_view *wished_output(rw_binder *binder, const int *order) {
    const rw_view *wish = rw_output_wish(binder, false);
    rw_view turned = wish ? rw_view_transpose(wish, order) : (rw_view){0};
    if (!wish || !rw_view_has_layout(&turned, RW_DENSE))
        return NULL;
    rw_bind_output(binder, 0, RW_STRIDED);
    return rw_keep_view(binder, &turned);
}

static bool is_changed(const change *axis) {
    return axis->scale != 1 || is_cropped(axis);
}

static bool bind_resample(rw_binder *binder) {
    const settings *how = binder->compiled;
    operands all = {.shape = rw_input_shape(binder, 0)};
    for (int i = 1; i < binder->node->input_count; i++)
        take_operand(&all, i, &binder->facts[binder->inputs[i]]);
    change changes[RW_MAX_RANK];
    if (!find_changes(how, &all, changes))
        return false;
    const rw_view *view = rw_bind_input(binder, 0, RW_STRIDED);
    int rank = view->rank, order[RW_MAX_RANK] = {0}, inverse[RW_MAX_RANK] = {0};
    bool changes_any = false;
    order_by_stride(view, order);
    for (int axis = 0; axis < rank; axis++) {
        inverse[order[axis]] = axis;
        changes_any |= changes[axis].to != changes[axis].from || is_cropped(&changes[axis]);
    }
    rw_view turned = rw_view_transpose(view, order);
    view = changes_any ? rw_bind_arrange(binder, &turned, RW_DENSE) : &turned;
    // The last axis is the slowest to go along, so it has its turn when the tensor is smallest.
    int passes[RW_MAX_RANK], count = 0;
    for (int turn = 0; changes_any && turn < 2 * rank; turn++) {
        int axis = turn < rank ? turn : 2 * rank - 1 - turn;
        const change *along = &changes[order[axis]];
        if (is_changed(along) && (along->to < along->from) == (turn < rank))
            passes[count++] = axis;
    }
    for (int i = 0; i < count; i++)
        view = bind_pass(binder, view, i == count - 1 ? wished_output(binder, order) : NULL,
                         passes[i], &changes[order[passes[i]]]);
    for (int i = 0; how->mapping == CROP && i < count; i++)
        fill_outside(binder, view, passes[i], &changes[order[passes[i]]]);
    turned = rw_view_transpose(view, inverse);
    rw_bind_alias(binder, 0, &turned);
    return true;
}

const rw_step_kind rw_resample_step = {.compile = compile_resample,
                                       .infer = infer_resample,
                                       .bind = bind_resample,
                                       .takes_empty = true};

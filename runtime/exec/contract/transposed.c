// Transposed convolution. The outputs whose positions leave the same remainders by the strides
// form a phase, and each phase is an ordinary convolution with some of the taps.
#include "exec/contract/contraction.h"
#include "exec/steps/kinds.h"

#include <string.h>

enum { SIZES, FILTER, INPUT };
enum { CHUNK = 96, MOST_PHASES = 1 << 16 };

// One axis of a phase.
typedef struct phase_axis {
    rw_slide slide;
    size_t first_output;
    size_t last_tap, tap_step; // Its tap t is the filter's last_tap - t * tap_step.
} phase_axis;

typedef struct phase {
    phase_axis z, y, x;
    rw_packed layout;
    size_t weights; // offset
} phase;

typedef struct transposed {
    const rw_view *input, *output;
    rw_geometry forward; // The convolution from this one's output to its input.
    phase *phases;
    size_t phase_count;
    rw_packed_input weights;
    rw_epilogue epilogue;
    rw_tiling tiling; // Its rows are pixels of the largest phase.
} transposed;

static rw_windows windows_of(const transposed *step, const phase *of) {
    return (rw_windows){.channels = step->forward.columns,
                        .pixel_stride = rw_view_row_stride(step->input),
                        .z = of->z.slide,
                        .y = of->y.slide,
                        .x = of->x.slide};
}

static size_t output_pixel(const transposed *step, const phase *of, size_t pixel) {
    const rw_windows *forward = &step->forward.windows;
    size_t line = pixel / of->x.slide.output, plane = line / of->y.slide.output;
    size_t z = plane % of->z.slide.output * forward->z.stride + of->z.first_output;
    size_t y = line % of->y.slide.output * forward->y.stride + of->y.first_output;
    size_t x = pixel % of->x.slide.output * forward->x.stride + of->x.first_output;
    return ((plane / of->z.slide.output * forward->z.input + z) * forward->y.input + y) *
               forward->x.input +
           x;
}

// Runs the epilogue from the sums of some of a phase's pixels to their places in the output.
static void scatter(const rw_run *run, const transposed *step, const phase *of, rw_span pixels,
                    rw_span columns, const float *sums) {
    rw_placed_epilogue bound;
    rw_place_epilogue(run, &step->epilogue, &bound);
    int operand_count = step->epilogue.body ? step->epilogue.body->operand_count : 0;
    size_t stride = step->forward.windows.x.stride, width = of->x.slide.output;
    for (size_t pixel = pixels.first, end = pixel + pixels.count; pixel < end;) {
        rw_span rows = {output_pixel(step, of, pixel),
                        rw_lesser(width - pixel % width, end - pixel)};
        rw_operand operands[RW_MAX_OPERANDS];
        for (int i = 0; i < operand_count; i++) {
            operands[i] = bound.operands[i];
            operands[i].data += rows.first * operands[i].row_stride;
            operands[i].row_stride *= stride;
        }
        rw_tile tile = rw_output_tile(run, step->output, rows, columns);
        tile.input = sums + (pixel - pixels.first) * columns.count;
        tile.input_stride = columns.count;
        tile.output_stride *= stride;
        tile.first_row = 0;
        run->kernels->program(&step->epilogue.rest, operands, &tile);
        pixel += rows.count;
    }
}

static size_t sums_size(const transposed *step) {
    return CHUNK * step->forward.windows.channels;
}

static void convolve_part(const rw_run *run, const void *state, size_t task, void *scratch) {
    const transposed *step = state;
    rw_span columns = rw_task_columns(&step->tiling, task);
    size_t parts = step->tiling.row_parts;
    float *sums = scratch;
    for (const phase *of = step->phases; of < step->phases + step->phase_count; of++) {
        rw_windows windows = rw_place_windows(run, windows_of(step, of), step->input, 0);
        rw_span part =
            rw_share(step->forward.batch * rw_window_outputs(&windows), 1, parts, task % parts);
        for (rw_span pixels = {0}; rw_next_chunk(part, CHUNK, 24, &pixels);) {
            rw_gemm gemm = {
                .left = sums, .right = of->layout, .sink = {.data = sums, .stride = columns.count}};
            gemm.right.data = rw_packed_data(run, &step->weights) + of->weights;
            if (of->layout.depth)
                run->kernels->point_at_windows(&gemm, &windows, pixels, sums + sums_size(step));
            run->kernels->gemm(&gemm, pixels.count, columns);
            scatter(run, step, of, pixels, columns, sums);
        }
    }
}

// Output o gets input i through tap t where o = i * stride + t * dilation - padding.
static phase_axis axis_of_phase(const rw_slide *forward, size_t first_output) {
    ptrdiff_t stride = (ptrdiff_t)forward->stride;
    phase_axis axis = {.first_output = first_output,
                       .slide = {.input = forward->output,
                                 .output = rw_parts(forward->input - first_output, forward->stride),
                                 .stride = 1,
                                 .dilation = 1}};
    for (size_t tap = 0; tap < forward->taps; tap++) {
        ptrdiff_t back = (ptrdiff_t)(tap * forward->dilation - first_output) - forward->padding;
        if (back % stride)
            continue;
        if (axis.slide.taps++) {
            axis.tap_step = tap - axis.last_tap;
            axis.slide.dilation = (size_t)(back / stride - axis.slide.padding);
        }
        axis.last_tap = tap;
        axis.slide.padding = back / stride;
    }
    return axis;
}

static size_t filter_tap(const phase_axis *axis, size_t tap) {
    return axis->last_tap - tap % axis->slide.taps * axis->tap_step;
}

// The filter is [taps][outputs][inputs], so each tap is a transposed piece of a phase's matrix.
static void add_pieces(const rw_kernels *kernels, const rw_windows *forward, size_t inputs,
                       phase *of, rw_pieces *pieces) {
    size_t outputs = forward->channels, across = of->x.slide.taps,
           plane = of->y.slide.taps * across;
    size_t taps = of->z.slide.taps * plane;
    of->layout = kernels->packed_layout(taps * inputs, outputs, rw_greater(taps, 1));
    of->weights = pieces->size;
    pieces->size += of->layout.size;
    for (size_t tap = 0; tap < taps; tap++) {
        size_t line =
            filter_tap(&of->z, tap / plane) * forward->y.taps + filter_tap(&of->y, tap / across);
        size_t from = (line * forward->x.taps + filter_tap(&of->x, tap)) * outputs * inputs;
        pieces->list[pieces->count++] =
            (rw_piece){of->layout, {tap * inputs, inputs}, from, of->weights};
    }
}

// Which taps a phase has depends only on its remainders with the padding left out. These are the
// phases of such an image, by those remainders.
typedef struct sorted_taps {
    phase *phases;
    rw_pieces pieces;
} sorted_taps;

static rw_slide unpadded_slide(const rw_window *window, const rw_shape *filter, int axis) {
    int spatial = axis - (RW_WINDOW_AXES + 2 - window->rank);
    size_t stride = (size_t)window->axes[axis].stride;
    return (rw_slide){stride,
                      1,
                      spatial < 0 ? 1 : (size_t)filter->dims[spatial],
                      stride,
                      (size_t)window->axes[axis].dilation,
                      0};
}

static sorted_taps sort_taps(rw_arena *arena, const rw_kernels *kernels, const rw_window *window,
                             const rw_shape *filter) {
    const rw_windows forward = {.channels = (size_t)filter->dims[filter->rank - 2],
                                .z = unpadded_slide(window, filter, 0),
                                .y = unpadded_slide(window, filter, 1),
                                .x = unpadded_slide(window, filter, 2)};
    size_t across = forward.x.stride, plane = forward.y.stride * across;
    sorted_taps sorted = {RW_NEW(arena, phase, forward.z.stride * plane),
                          {.list = RW_NEW(arena, rw_piece, rw_window_taps(&forward)),
                           .stride = rw_last_size(filter),
                           .transposed = true}};
    for (size_t i = 0; i < forward.z.stride * plane; i++) {
        phase *of = &sorted.phases[i];
        of->z = axis_of_phase(&forward.z, i / plane);
        of->y = axis_of_phase(&forward.y, i % plane / across);
        of->x = axis_of_phase(&forward.x, i % across);
        add_pieces(kernels, &forward, rw_last_size(filter), of, &sorted.pieces);
    }
    return sorted;
}

typedef struct compiled_transposed {
    rw_window window;
    const rw_compiled_body *after;
    // If the filter is constant.
    sorted_taps sorted;
    rw_packed_input weights;
} compiled_transposed;

static size_t phases_along(const rw_slide *forward) {
    return rw_lesser(forward->stride, forward->input);
}

static size_t remainder_of(const rw_slide *forward, const phase_axis *axis) {
    return (axis->first_output + (size_t)forward->padding) % forward->stride;
}

static void bind_phases(rw_binder *binder, transposed *step) {
    const compiled_transposed *compiled = binder->compiled;
    sorted_taps sorted = compiled->sorted;
    step->weights = compiled->weights;
    if (!sorted.phases) {
        sorted = sort_taps(binder->arena, binder->kernels, &compiled->window,
                           rw_input_shape(binder, FILTER));
        step->weights = rw_bind_pieces(binder, FILTER, &sorted.pieces);
    }
    rw_note_bytes(binder, sorted.pieces.size * sizeof(float));
    const rw_windows *forward = &step->forward.windows;
    size_t across = phases_along(&forward->x), plane = phases_along(&forward->y) * across;
    step->phase_count = phases_along(&forward->z) * plane;
    step->phases = RW_NEW(binder->arena, phase, step->phase_count);
    for (size_t i = 0; i < step->phase_count; i++) {
        phase *of = &step->phases[i];
        of->z = axis_of_phase(&forward->z, i / plane);
        of->y = axis_of_phase(&forward->y, i % plane / across);
        of->x = axis_of_phase(&forward->x, i % across);
        size_t line = remainder_of(&forward->z, &of->z) * forward->y.stride +
                      remainder_of(&forward->y, &of->y);
        const phase *packed =
            &sorted.phases[line * forward->x.stride + remainder_of(&forward->x, &of->x)];
        of->layout = packed->layout;
        of->weights = packed->weights;
        rw_windows windows = windows_of(step, of);
        size_t table = of->layout.depth ? rw_windows_scratch(&windows, CHUNK) : 0;
        rw_bind_scratch(binder, sums_size(step) * sizeof(float) + table);
    }
}

static double part_cycles(const rw_binder *binder, const void *context, size_t rows,
                          size_t columns) {
    const size_t *depth = context;
    return rw_product_cycles(binder, rows + 8, *depth, columns);
}

static const void *compile_transposed(rw_compilation *compilation) {
    const rw_node *node = compilation->node;
    compiled_transposed *compiled = RW_NEW(compilation->arena, compiled_transposed, 1);
    const rw_window_axis *axes = compiled->window.axes;
    if (node->outputs->facts.dtype != RW_F32 || !rw_compile_window(node, &compiled->window) ||
        (double)axes[0].stride * (double)axes[1].stride * (double)axes[2].stride > MOST_PHASES ||
        !rw_compile_body(compilation, "after", &compiled->after))
        return NULL;
    // Groups are left to the plain evaluation, which needs the filter as it is.
    int rank = compiled->window.rank;
    const rw_tensor *filter = rw_constant_weights(compilation, FILTER, rank);
    const rw_shape *output = node->outputs->facts.shape;
    if (!filter || output->rank != rank || output->dims[rank - 1] != filter->sizes[rank - 2])
        return compiled;
    rw_shape shape = rw_shape_of_type(filter);
    compiled->sorted =
        sort_taps(compilation->arena, compilation->kernels, &compiled->window, &shape);
    const char *form =
        rw_format(compilation->arena, "phases %llx",
                  (unsigned long long)rw_hash(axes, sizeof compiled->window.axes, 0));
    compiled->weights = rw_pack_pieces(compilation, FILTER, form, &compiled->sorted.pieces);
    return compiled;
}

// In two dimensions, the height and the width alone may be given.
static bool read_sizes(const rw_inference *call, int rank, rw_tensor *type) {
    const rw_tensor *sizes = call->inputs[SIZES]->constant;
    const rw_shape *input = call->inputs[INPUT]->shape, *filter = call->inputs[FILTER]->shape;
    bool is_short = rank == 4 && rw_tensor_count(sizes) == 2;
    if (sizes->rank != 1 || (!is_short && sizes->sizes[0] != rank) || input->rank != rank ||
        filter->rank != rank)
        return false;
    *type = (rw_tensor){RW_F32, rank, .sizes = {input->dims[0]}};
    type->sizes[rank - 1] = filter->dims[rank - 2];
    for (int i = 0; i < sizes->sizes[0]; i++)
        type->sizes[i + is_short] = rw_tensor_integer(sizes, i);
    return rw_count_sizes(rank, type->sizes) >= 0;
}

static bool infer_transposed(rw_inference *call, const void *opaque) {
    static const rw_shape unknown = {.rank = -1, .count = -1};
    const compiled_transposed *compiled = opaque;
    call->outputs->shape = &unknown;
    if (!call->inputs[SIZES]->constant)
        return true;
    rw_tensor type;
    if (!read_sizes(call, compiled->window.rank, &type))
        return false;
    const rw_shape *shape = call->outputs->shape = rw_shape_of(call->shapes, type.rank, type.sizes);
    rw_geometry forward;
    return rw_find_geometry(&compiled->window, shape, call->inputs[FILTER]->shape, false,
                            &forward) &&
           forward.groups == 1 &&
           !memcmp(forward.output.sizes, call->inputs[INPUT]->shape->dims,
                   (size_t)type.rank * sizeof *type.sizes) &&
           rw_body_keeps_shape(call, compiled->after, shape);
}

static bool bind_transposed(rw_binder *binder) {
    const compiled_transposed *compiled = binder->compiled;
    const rw_shape *output = rw_output_shape(binder, 0);
    transposed *step = RW_NEW(binder->arena, transposed, 1);
    rw_geometry *forward = &step->forward;
    rw_find_geometry(&compiled->window, output, rw_input_shape(binder, FILTER), false, forward);
    step->input = rw_bind_input(binder, INPUT, RW_ROWS);
    bind_phases(binder, step);
    step->epilogue = rw_bind_epilogue(binder, compiled->after, output, RW_SINK_STORES);
    step->output = rw_bind_output(binder, 0, RW_ROWS);

    size_t depth = rw_window_taps(&forward->windows) * forward->columns;
    rw_windows largest = windows_of(step, step->phases);
    step->tiling = (rw_tiling){
        forward->batch * rw_window_outputs(&largest), forward->windows.channels,
        binder->kernels->packed_layout(1, forward->windows.channels, 1).panel, .row_parts = 1};
    rw_choose_parts(binder, &step->tiling, part_cycles, &depth);
    rw_refine_parts(binder, &step->tiling, CHUNK);
    // A task's phases write between each other's pixels, so its output should stay in cache.
    size_t bytes = rw_view_count(step->output) * sizeof(float) / rw_tiling_tasks(&step->tiling);
    step->tiling.row_parts *=
        rw_lesser(rw_parts(bytes, binder->cache_size / 4),
                  rw_parts(step->tiling.rows / step->tiling.row_parts, CHUNK));
    double flops =
        2.0 * (double)rw_view_rows(step->input) * (double)depth * (double)forward->windows.channels;
    rw_add_step(binder, (rw_step){.task = convolve_part,
                                  .tasks = rw_tiling_tasks(&step->tiling),
                                  .state = step,
                                  .flops = flops});
    return true;
}

const rw_step_kind rw_transposed_convolution_step = {
    .compile = compile_transposed, .infer = infer_transposed, .bind = bind_transposed};

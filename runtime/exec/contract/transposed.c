// Transposed convolution. The outputs whose positions leave the same remainders by the strides
// form a phase, and each phase is an ordinary convolution with some of the taps.
#include "exec/contract/contraction.h"
#include "exec/contract/planners.h"

enum { CHUNK = 96 };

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
    rw_bound_epilogue bound;
    rw_bind_epilogue(run, &step->epilogue, &bound);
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
        rw_windows windows = rw_bind_windows(run, windows_of(step, of), step->input, 0);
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
static void add_pieces(rw_planner *planner, const rw_geometry *forward, phase *of,
                       rw_pieces *pieces) {
    size_t inputs = forward->columns, outputs = forward->windows.channels;
    size_t across = of->x.slide.taps, plane = of->y.slide.taps * across;
    size_t taps = of->z.slide.taps * plane;
    of->layout = planner->kernels->packed_layout(taps * inputs, outputs, rw_greater(taps, 1));
    of->weights = pieces->size;
    pieces->size += of->layout.size;
    for (size_t tap = 0; tap < taps; tap++) {
        size_t line = filter_tap(&of->z, tap / plane) * forward->windows.y.taps +
                      filter_tap(&of->y, tap / across);
        size_t from = (line * forward->windows.x.taps + filter_tap(&of->x, tap)) * outputs * inputs;
        RW_PUSH(planner->arena, pieces->list,
                (rw_piece){of->layout, {tap * inputs, inputs}, from, of->weights});
    }
}

static size_t phases_along(const rw_slide *forward) {
    return rw_lesser(forward->stride, forward->input);
}

static void plan_phases(rw_planner *planner, transposed *step) {
    const rw_windows *forward = &step->forward.windows;
    size_t across = phases_along(&forward->x), plane = phases_along(&forward->y) * across;
    step->phase_count = phases_along(&forward->z) * plane;
    step->phases = RW_NEW(planner->arena, phase, step->phase_count);
    rw_pieces pieces = {.stride = step->forward.columns, .transposed = true};
    uint64_t recipe = 0;
    for (size_t i = 0; i < step->phase_count; i++) {
        phase *of = &step->phases[i];
        of->z = axis_of_phase(&forward->z, i / plane);
        of->y = axis_of_phase(&forward->y, i % plane / across);
        of->x = axis_of_phase(&forward->x, i % across);
        add_pieces(planner, &step->forward, of, &pieces);
        rw_windows windows = windows_of(step, of);
        size_t table = of->layout.depth ? rw_windows_scratch(&windows, CHUNK) : 0;
        rw_plan_scratch(planner, sums_size(step) * sizeof(float) + table);
    }
    for (size_t i = 0; i < pieces.list.count; i++) {
        size_t places[] = {pieces.list.items[i].from, pieces.list.items[i].to};
        recipe = rw_hash(places, sizeof places, recipe);
    }
    const char *form = rw_format(planner->arena, "phases %llx", (unsigned long long)recipe);
    step->weights = rw_plan_pieces(planner, 1, form, &pieces);
}

static double part_cycles(const rw_planner *planner, const void *context, size_t rows,
                          size_t columns) {
    const size_t *depth = context;
    return rw_product_cycles(planner, rows + 8, *depth, columns);
}

bool rw_plan_transposed_convolution(rw_planner *planner) {
    const rw_node *node = planner->node;
    const rw_shape *output = node->outputs->facts.shape;
    transposed *step = RW_NEW(planner->arena, transposed, 1);
    rw_geometry *forward = &step->forward;
    if (!rw_suits_kernels(planner) ||
        !rw_plan_geometry(planner, output, rw_last_size(rw_plan_input_shape(planner, 1)),
                          forward) ||
        forward->groups != 1)
        return false;
    step->input = rw_plan_input(planner, 2, RW_ROWS);
    plan_phases(planner, step);
    step->epilogue = rw_plan_epilogue(planner, "after", output, RW_SINK_STORES);
    step->output = rw_plan_output(planner, 0, RW_ROWS);

    size_t depth = rw_window_taps(&forward->windows) * forward->columns;
    rw_windows largest = windows_of(step, step->phases);
    step->tiling = (rw_tiling){
        forward->batch * rw_window_outputs(&largest), forward->windows.channels,
        planner->kernels->packed_layout(1, forward->windows.channels, 1).panel, .row_parts = 1};
    rw_choose_parts(planner, &step->tiling, part_cycles, &depth);
    rw_refine_parts(planner, &step->tiling, CHUNK);
    // A task's phases write between each other's pixels, so its output should stay in cache.
    size_t bytes = rw_view_count(step->output) * sizeof(float) / rw_tiling_tasks(&step->tiling);
    step->tiling.row_parts *=
        rw_lesser(rw_parts(bytes, rw_cache_size() / 4),
                  rw_parts(step->tiling.rows / step->tiling.row_parts, CHUNK));
    double flops =
        2.0 * (double)rw_view_rows(step->input) * (double)depth * (double)forward->windows.channels;
    rw_plan_step(planner, (rw_step){.task = convolve_part,
                                    .tasks = rw_tiling_tasks(&step->tiling),
                                    .state = step,
                                    .flops = flops});
    return true;
}

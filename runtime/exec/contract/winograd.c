// Decides where Winograd's algorithm pays, and deals out its patches.
#include "exec/contract/contraction.h"
#include "exec/planning.h"

typedef struct winograd {
    rw_contraction of;
    rw_tiling tiling; // Its rows are patches.
    size_t chunk;     // Patches that share one transform of the weights.
    bool keeps_weights;
    const float *transformed, *margins;
    rw_foresight foresight;
} winograd;

// The patches of one row cover a stretch of each of its lines.
static void finish_patches(const rw_run *run, const rw_contraction *of,
                           const rw_bound_epilogue *epilogue, rw_span patches, rw_span columns) {
    size_t width = of->windows.x.output, height = of->windows.y.output;
    size_t across = rw_parts(width, RW_PATCH), down = rw_parts(height, RW_PATCH);
    for (size_t patch = patches.first, end = patch + patches.count; patch < end;) {
        size_t row = patch / across, x = patch % across * RW_PATCH, top = row % down * RW_PATCH;
        size_t count = rw_lesser(end, (row + 1) * across) - patch;
        for (size_t y = top; y < rw_lesser(top + RW_PATCH, height); y++) {
            rw_span pixels = {(row / down * height + y) * width + x,
                              rw_lesser(count * RW_PATCH, width - x)};
            rw_finish_tile(epilogue, rw_output_tile(run, of->output, pixels, columns));
        }
        patch += count;
    }
}

static void convolve_part(const rw_run *run, const void *state, size_t task, void *scratch) {
    const winograd *step = state;
    const rw_contraction *of = &step->of;
    rw_bound_epilogue epilogue;
    rw_bind_epilogue(run, &of->epilogue, &epilogue);
    rw_tile whole = rw_output_tile(run, of->output, (rw_span){0}, (rw_span){0});
    rw_winograd job = {rw_bind_windows(run, of->windows, of->input, 0),
                       rw_right_matrix(run, &of->right, 0), step->transformed, step->margins,
                       .sink = rw_tile_sink(&epilogue, &whole)};
    rw_span part = rw_task_rows(&step->tiling, task),
            columns = rw_task_columns(&step->tiling, task);
    for (rw_span patches = {0}; rw_next_chunk(part, step->chunk, 1, &patches);) {
        if (patches.first + patches.count == part.first + part.count)
            job.next = rw_foreseen(&step->foresight, task);
        run->kernels->winograd(&job, patches, columns, scratch);
        if (of->epilogue.rest.count)
            finish_patches(run, of, &epilogue, patches, columns);
    }
}

// The rates are the measured cycles to transform one vector of weights, inputs and products.
static double part_cycles(const rw_planner *planner, const void *context, size_t patches,
                          size_t columns) {
    const winograd *step = context;
    size_t lanes = planner->kernels->lanes, channels = step->of.windows.channels;
    double vectors = (double)rw_parts(columns, lanes);
    double weights = (double)rw_parts(patches, step->chunk) * (double)channels * vectors;
    return 1.1 * RW_PATCH_POINTS * rw_product_cycles(planner, patches, channels, columns) +
           (step->keeps_weights ? 4 * (double)lanes : 100 + 7 * (double)lanes) * weights +
           250 * (double)patches * ((double)rw_parts(channels, lanes) + vectors);
}

typedef struct transforming {
    const rw_kernels *kernels;
    rw_packed weights;
} transforming;

static void transform_weights(void *packed, const void *context) {
    const transforming *job = context;
    job->kernels->winograd_weights(&job->weights, packed);
}

static void measure_weights(void *packed, const void *context) {
    const rw_planner *planner = context;
    const rw_tensor *filter = rw_plan_constant(planner, 1);
    const int64_t *sizes = filter->sizes + filter->rank - 2;
    planner->kernels->winograd_margins(filter->data, (size_t)sizes[0], (size_t)sizes[1], packed);
}

static bool is_plain_3(const rw_slide *slide) {
    return slide->taps == 3 && slide->stride == 1 && slide->dilation == 1;
}

bool rw_plan_winograd(rw_planner *planner, const rw_contraction *of) {
    const rw_windows *windows = &of->windows;
    const rw_packed *layout = &of->right.layout;
    if (!of->has_windows || of->groups != 1 || layout->panel == 1 || layout->in_pairs ||
        !is_plain_3(&windows->y) || !is_plain_3(&windows->x) || !rw_slide_is_identity(&windows->z))
        return false;
    if (!rw_node_int(planner->node, "winograd") || !of->right.input.constant)
        return false;
    size_t images = of->rows / windows->y.output / windows->x.output;
    rw_winograd job = {.windows = *windows, .weights = *layout};
    size_t patch_bytes = rw_winograd_scratch(&job, 1) - rw_winograd_scratch(&job, 0);
    winograd step = {.of = *of,
                     .tiling = {.rows = images * rw_parts(windows->y.output, RW_PATCH) *
                                        rw_parts(windows->x.output, RW_PATCH),
                                .columns = layout->columns,
                                .column_unit = layout->panel},
                     .chunk = rw_lesser(rw_greater(rw_cache_size() * 3 / 5 / patch_bytes, 32), 64)};
    // Fetching transformed weights beats computing them only if enough patches hide the wait.
    step.keeps_weights =
        step.tiling.rows >= 32 && 4 * layout->size * sizeof(float) <= 4 * rw_cache_size();
    rw_choose_parts(planner, &step.tiling, part_cycles, &step);
    // Small convolutions gain nothing that would make up for rounding more.
    double directly = rw_product_cycles(planner, of->rows, layout->depth, layout->columns);
    if (directly < 1e5 || step.tiling.cycles * (double)rw_tiling_tasks(&step.tiling) > directly)
        return false;
    step.margins = rw_plan_packed(planner, 1, "Winograd's margins", layout->columns * sizeof(float),
                                  measure_weights, planner);
    if (step.keeps_weights)
        step.transformed = rw_plan_packed(
            planner, 1, rw_format(planner->arena, "Winograd for %s", planner->kernels->name),
            4 * layout->size * sizeof(float), transform_weights,
            &(transforming){planner->kernels, rw_right_matrix(NULL, &of->right, 0)});
    rw_refine_parts(planner, &step.tiling, 2 * step.chunk);
    step.foresight = rw_plan_foresight(planner, &step.tiling, &of->right, 1);
    rw_plan_scratch(planner, rw_winograd_scratch(&job, rw_lesser(step.chunk, step.tiling.rows)));
    rw_plan_step(planner, (rw_step){.task = convolve_part,
                                    .tasks = rw_tiling_tasks(&step.tiling),
                                    .state = rw_duplicate(planner->arena, &step, 1, sizeof step),
                                    .flops = rw_contraction_flops(of),
                                    .label = "Winograd"});
    return true;
}

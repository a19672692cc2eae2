// Decides where Winograd's algorithm pays, and deals out its patches.
#include "exec/contract/contraction.h"

typedef struct winograd {
    rw_contraction of;
    rw_tiling tiling; // Its rows are patches.
    size_t chunk;     // Patches that share one transform of the weights.
    const float *transformed, *margins;
    rw_foresight foresight;
} winograd;

// The patches of one row cover a stretch of each of its lines.
static void finish_patches(const rw_run *run, const rw_contraction *of,
                           const rw_placed_epilogue *epilogue, rw_span patches, rw_span columns) {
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
    rw_placed_epilogue epilogue;
    rw_place_epilogue(run, &of->epilogue, &epilogue);
    rw_tile whole = rw_output_tile(run, of->output, (rw_span){0}, (rw_span){0});
    rw_winograd job = {rw_place_windows(run, of->windows, of->input, 0),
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
static double part_cycles(const rw_binder *binder, const void *context, size_t patches,
                          size_t columns) {
    const winograd *step = context;
    size_t lanes = binder->kernels->lanes, channels = step->of.windows.channels;
    double vectors = (double)rw_parts(columns, lanes);
    double weights = (double)rw_parts(patches, step->chunk) * (double)channels * vectors;
    return 1.1 * RW_PATCH_POINTS * rw_product_cycles(binder, patches, channels, columns) +
           (step->transformed ? 4 * (double)lanes : 100 + 7 * (double)lanes) * weights +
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
    const rw_compilation *compilation = context;
    const rw_tensor *filter = rw_compiled_constant(compilation, 1);
    compilation->kernels->winograd_margins(filter->data, (size_t)filter->sizes[2],
                                           (size_t)filter->sizes[3], packed);
}

// Fetching transformed weights beats computing them only if enough patches hide the wait.
enum { LEAST_PATCHES_TO_KEEP = 32 };

// An open batch counts as one image: the many filters of small images are not worth a second copy.
static bool may_have_many_patches(const rw_shape *images) {
    if (images->rank != 4 || !rw_dim_is_known(images->dims[1]) || !rw_dim_is_known(images->dims[2]))
        return true;
    size_t batch = rw_dim_is_known(images->dims[0]) ? (size_t)images->dims[0] : 1;
    return batch * rw_parts((size_t)images->dims[1], RW_PATCH) *
               rw_parts((size_t)images->dims[2], RW_PATCH) >=
           LEAST_PATCHES_TO_KEEP;
}

rw_winograd_filter rw_compile_winograd(rw_compilation *compilation, const rw_window *window,
                                       const rw_right_side *right) {
    const rw_tensor *filter = rw_compiled_constant(compilation, 1);
    const rw_packed *layout = &right->layout;
    if (!rw_node_int(compilation->node, "winograd") || window->rank != 4 || layout->panel == 1 ||
        layout->in_pairs || layout->columns != (size_t)filter->sizes[3])
        return (rw_winograd_filter){0};
    for (int axis = 0; axis < 2; axis++)
        if (filter->sizes[axis] != 3 || window->axes[axis + 1].stride != 1 ||
            window->axes[axis + 1].dilation != 1)
            return (rw_winograd_filter){0};
    rw_winograd_filter forms = {
        .margins = rw_pack_input(compilation, 1,
                                 (rw_packing){"Winograd's margins", layout->columns * sizeof(float),
                                              measure_weights, compilation})};
    const transforming job = {compilation->kernels, rw_right_matrix(NULL, right, 0)};
    size_t bytes = layout->size * sizeof(float);
    if (bytes <= compilation->cache_size &&
        may_have_many_patches(compilation->node->inputs->value->facts.shape))
        forms.transformed = rw_pack_input(
            compilation, 1, (rw_packing){"Winograd", 4 * bytes, transform_weights, &job});
    return forms;
}

bool rw_bind_winograd(rw_binder *binder, const rw_contraction *of,
                      const rw_winograd_filter *filter) {
    const rw_windows *windows = &of->windows;
    const rw_packed *layout = &of->right.layout;
    if (!filter->margins)
        return false;
    size_t images = of->rows / windows->y.output / windows->x.output;
    rw_winograd job = {.windows = *windows, .weights = *layout};
    size_t patch_bytes = rw_winograd_scratch(&job, 1) - rw_winograd_scratch(&job, 0);
    winograd step = {.of = *of,
                     .tiling = {.rows = images * rw_parts(windows->y.output, RW_PATCH) *
                                        rw_parts(windows->x.output, RW_PATCH),
                                .columns = layout->columns,
                                .column_unit = layout->panel},
                     .chunk =
                         rw_lesser(rw_greater(binder->cache_size * 3 / 5 / patch_bytes, 32), 64)};
    step.margins = filter->margins;
    step.transformed = step.tiling.rows >= LEAST_PATCHES_TO_KEEP ? filter->transformed : NULL;
    rw_choose_parts(binder, &step.tiling, part_cycles, &step);
    // Small convolutions gain nothing that would make up for rounding more.
    double directly = rw_product_cycles(binder, of->rows, layout->depth, layout->columns);
    if (directly < 1e5 || step.tiling.cycles * (double)rw_tiling_tasks(&step.tiling) > directly)
        return false;
    rw_refine_parts(binder, &step.tiling, 2 * step.chunk);
    step.foresight = rw_bind_foresight(binder, &step.tiling, &of->right, 1);
    rw_bind_scratch(binder, rw_winograd_scratch(&job, rw_lesser(step.chunk, step.tiling.rows)));
    rw_add_step(binder, (rw_step){.task = convolve_part,
                                  .tasks = rw_tiling_tasks(&step.tiling),
                                  .state = rw_duplicate(binder->arena, &step, 1, sizeof step),
                                  .flops = rw_contraction_flops(of),
                                  .label = "Winograd"});
    return true;
}

// Products and convolutions of bytes. Each chunk of windows is multiplied
// exactly, and the sums are rescaled, and quantized again, while they are in cache.
#include "exec/contract/integer.h"
#include "exec/contract/foresight.h"
#include "exec/steps/kinds.h"

typedef struct layer {
    const rw_compiled_body *after;
    rw_window window; // Of a convolution.
    size_t groups;
    rw_packed_bytes right;       // The first group's; the others follow it.
    rw_integer_filter depthwise; // In its place.
    bool suits_points;
} layer;

// ---- Compiling

typedef struct packing {
    const rw_run *run;
    const layer *of;
    rw_byte_source source;
    size_t cuts; // Of each group's columns.
    char *to;
} packing;

static void pack_share(const rw_run *run, const void *state, size_t task, void *scratch) {
    (void)scratch;
    const packing *job = state;
    rw_packed_bytes right = job->of->right;
    rw_byte_source source = job->source;
    size_t group = task / job->cuts;
    right.data = job->to + group * right.bytes;
    source.data += group * right.columns;
    source.zeros += group * right.columns;
    run->kernels->pack_bytes(
        &right, rw_share(right.columns, right.panel, job->cuts, task % job->cuts), &source);
}

static void pack_groups(void *packed, const void *context) {
    packing job = *(const packing *)context;
    job.to = packed;
    rw_parallel(job.run, job.of->groups * job.cuts, pack_share, &job);
}

static bool pack_weights(rw_compilation *compilation, layer *compiled, int rank) {
    enum { COLUMNS_AT_ONCE = 256 };
    const rw_tensor *weights = rw_compiled_constant(compilation, RW_INTEGER_WEIGHTS);
    const rw_tensor *zeros = rw_compiled_constant(compilation, RW_INTEGER_ZEROS);
    if (!weights || !zeros || !rw_is_bytes(weights->dtype) || weights->rank != rank ||
        !rw_tensor_count(weights) || zeros->rank > 1)
        return false;
    size_t outputs = (size_t)weights->sizes[rank - 1], given = (size_t)rw_tensor_count(zeros);
    if ((given != 1 && given != outputs) || !compiled->groups || outputs % compiled->groups)
        return false;
    int32_t *each = rw_block_alloc(compilation->arena, outputs, sizeof *each);
    bool is_signed = weights->dtype == RW_I8, has_zeros = false;
    for (size_t i = 0; i < outputs; i++) {
        each[i] = (int32_t)rw_tensor_integer(zeros, (int64_t)(i % given));
        has_zeros |= each[i] != (is_signed ? 0 : 128);
    }
    // Equal constants are one tensor, so its address names the zero points.
    const char *form = rw_format(compilation->arena, "%zu groups of bytes less %p",
                                 compiled->groups, (const void *)zeros);
    const rw_byte_source source = {weights->data, outputs, is_signed, .zeros = each};
    bool is_depthwise = rank == 4 && compiled->groups == outputs && weights->sizes[2] == 1;
    if (is_depthwise)
        compiled->depthwise =
            rw_pack_integer_depthwise(compilation, weights, &source, has_zeros, form);
    rw_packed_bytes *right = &compiled->right;
    *right = compilation->kernels->byte_layout((size_t)rw_tensor_count(weights) / outputs,
                                               outputs / compiled->groups, has_zeros);
    const packing job = {compilation->run, compiled, source,
                         .cuts = rw_parts(right->columns, COLUMNS_AT_ONCE)};
    if (!is_depthwise)
        right->data = (char *)rw_pack_input(
            compilation, RW_INTEGER_WEIGHTS,
            (rw_packing){form, compiled->groups * right->bytes, pack_groups, &job});
    compiled->suits_points = rank == 4 && compiled->groups == 1 && !is_depthwise &&
                             weights->sizes[0] == 3 && weights->sizes[1] == 3 &&
                             compilation->kernels->suits_points(right);
    rw_block_free(each);
    return true;
}

static const void *compile_layer(rw_compilation *compilation) {
    const rw_node *node = compilation->node;
    layer *compiled = RW_NEW(compilation->arena, layer, 1);
    bool convolves = node->op->key == RW_OP__IntegerConvolution;
    compiled->groups = convolves ? (size_t)rw_node_int(node, "groups") : 1;
    if (!rw_compile_after_sums(compilation, &compiled->after) ||
        (convolves && (!rw_compile_window(node, &compiled->window) || compiled->window.rank != 4)))
        return NULL;
    return pack_weights(compilation, compiled, convolves ? 4 : 2) ? compiled : NULL;
}

// ---- Sizes

static bool find_geometry(const layer *compiled, const rw_shape *input, const rw_shape *weights,
                          rw_geometry *geometry) {
    if (weights->rank == 4)
        return rw_find_geometry(&compiled->window, input, weights, false, geometry) &&
               geometry->groups == compiled->groups;
    if (input->rank < 2 || input->dims[input->rank - 1] != weights->dims[0])
        return false;
    size_t depth = rw_last_size(input), rows = (size_t)input->count / depth;
    geometry->windows =
        (rw_windows){.channels = depth, RW_NO_SLIDE, RW_NO_SLIDE, {rows, rows, 1, 1, 1, 0}};
    geometry->output = rw_tensor_header(RW_F32, input->rank, input->dims);
    geometry->output.sizes[input->rank - 1] = weights->dims[1];
    return true;
}

static bool infer_layer(rw_inference *call, const void *opaque) {
    const layer *compiled = opaque;
    rw_geometry geometry;
    if (call->inputs[RW_INTEGER_ZERO]->shape->rank != 0 ||
        !find_geometry(compiled, call->inputs[0]->shape, call->inputs[1]->shape, &geometry))
        return false;
    call->outputs->shape = rw_shape_of(call->shapes, geometry.output.rank, geometry.output.sizes);
    return rw_body_keeps_shape(call, compiled->after, call->outputs->shape);
}

// ---- Running

typedef struct multiplying {
    const layer *of;
    rw_integer_input input;
    rw_integer_epilogue epilogue;
    rw_tiling tiling; // With several groups, its columns are the groups.
    rw_foresight foresight;
    size_t chunk_rows, chunk_columns;
    size_t floats_at, left_at; // In the scratch, which starts with the sums.
} multiplying;

static void multiply_chunk(const rw_run *run, const multiplying *step,
                           const rw_placed_epilogue *epilogue, const rw_byte_rows *left,
                           rw_span rows, size_t group, rw_span all_columns, rw_memory last,
                           char *scratch) {
    rw_packed_bytes right = step->of->right;
    right.data += group * right.bytes;
    for (rw_span columns = {0};
         rw_next_chunk(all_columns, step->chunk_columns, right.panel, &columns);) {
        rw_tile tile =
            rw_output_tile(run, step->epilogue.output, rows,
                           (rw_span){group * right.columns + columns.first, columns.count});
        const rw_integer_sink sink = rw_integer_tile_sink(&step->epilogue, epilogue, &tile,
                                                          (float *)(scratch + step->floats_at));
        size_t end = columns.first + columns.count;
        run->kernels->multiply_bytes(
            left, &right, columns, &sink,
            end < all_columns.first + all_columns.count ? rw_byte_panel_memory(&right, end) : last,
            scratch);
        rw_finish_integer_tile(epilogue, &tile);
    }
}

static void multiply_part(const rw_run *run, const void *state, size_t task, void *scratch) {
    const multiplying *step = state;
    const layer *of = step->of;
    rw_placed_epilogue epilogue;
    rw_place_epilogue(run, &step->epilogue.floats, &epilogue);
    rw_span all_rows = rw_task_rows(&step->tiling, task),
            part = rw_task_columns(&step->tiling, task);
    rw_span groups = of->groups > 1 ? part : (rw_span){0, 1};
    rw_span columns = of->groups > 1 ? (rw_span){0, of->right.columns} : part;
    for (rw_span rows = {0}; rw_next_chunk(all_rows, step->chunk_rows, 6, &rows);) {
        bool is_last = rows.first + rows.count == all_rows.first + all_rows.count;
        rw_memory next = is_last ? rw_foreseen(&step->foresight, task)
                                 : rw_byte_panel_memory(&of->right, columns.first);
        rw_byte_rows left = {0};
        for (size_t group = groups.first, end = group + groups.count; group < end; group++) {
            rw_byte_windows windows = rw_place_bytes(run, &step->input, group);
            windows.shape.later_groups = end - group - 1;
            if (left.table)
                left.run_offset += windows.shape.channels / 4;
            else
                left = run->kernels->gather_bytes(&windows, rows, &of->right,
                                                  (char *)scratch + step->left_at);
            multiply_chunk(run, step, &epilogue, &left, rows, group, columns, next, scratch);
        }
    }
}

// ---- Binding

// Every part gathers its own rows, and fetches its own weights.
static double part_cycles(const rw_binder *binder, const void *context, size_t rows,
                          size_t columns) {
    const layer *of = context;
    size_t groups = of->groups > 1 ? columns : 1,
           width = of->groups > 1 ? of->right.columns : columns;
    double products =
        2 * of->right.word_cycles * rw_product_cycles(binder, rows, of->right.words, width);
    double fetching = rw_fetching_cycles(of->right.depth * width);
    double gathering =
        (double)rows * (double)of->right.depth * (width < of->right.columns ? 0.1 : 0.04);
    return (double)groups * (fmax(products, fetching) + 0.2 * fetching + gathering +
                             0.3 * (double)rows * (double)width);
}

// Weights that stay in L2 allow short chunks, whose rows and sums stay in L1.
static void choose_chunks(rw_binder *binder, multiplying *step) {
    enum { FEWEST_ROWS = 48, MOST_ROWS = 144, FLOATS_AT_ONCE = 6144 };
    const rw_packed_bytes *right = &step->of->right;
    bool weights_stay = right->bytes / step->tiling.column_parts <= binder->cache_size / 3;
    size_t fitting = weights_stay ? 0 : binder->cache_size / 4 / rw_gathered_row_bytes(right);
    size_t thinness = rw_parts(right->panel, rw_round_up(right->columns, binder->kernels->lanes));
    step->chunk_rows = rw_lesser(rw_greater(fitting, FEWEST_ROWS * thinness), MOST_ROWS);
    rw_refine_parts(binder, &step->tiling, 2 * step->chunk_rows);
    size_t task_rows = rw_parts(step->tiling.rows, step->tiling.row_parts);
    size_t chunks = rw_greater(1, (task_rows + step->chunk_rows / 3) / step->chunk_rows);
    step->chunk_rows = rw_round_up(rw_parts(task_rows, chunks), 6);
    size_t rows = rw_lesser(step->chunk_rows, task_rows);
    size_t columns =
        step->epilogue.floats.rest.count ? rw_greater(FLOATS_AT_ONCE / rows, 64) : right->columns;
    step->chunk_columns = rw_round_up(rw_lesser(columns, right->columns), right->panel);
    step->floats_at = rw_sums_scratch(right, rows);
    size_t floats =
        rw_needs_floats(&step->epilogue) ? rows * rw_round_up(step->chunk_columns, 16) : 0;
    step->left_at = step->floats_at + floats * sizeof(float);
    rw_bind_scratch(binder, step->left_at + rw_gather_scratch(right, rows, step->of->groups));
}

static bool bind_layer(rw_binder *binder) {
    const layer *of = binder->compiled;
    rw_geometry geometry;
    find_geometry(of, rw_input_shape(binder, 0), rw_input_shape(binder, 1), &geometry);
    rw_integer_input input = {.bytes = rw_bind_input(binder, RW_INTEGER_INPUT, RW_ROWS),
                              .windows = geometry.windows};
    input.zero = rw_bind_input(binder, RW_INTEGER_ZERO, RW_DENSE);
    input.windows.pixel_stride = rw_view_row_stride(input.bytes);
    if (of->depthwise.upright.data) {
        rw_bind_integer_depthwise(binder, &input, &of->depthwise, of->after);
        return true;
    }
    if (of->suits_points && rw_bind_integer_winograd(binder, &input, &of->right, of->after))
        return true;
    multiplying *step = RW_NEW(binder->arena, multiplying, 1);
    *step = (multiplying){of, .input = input};
    step->epilogue = rw_bind_integer_epilogue(binder, of->after);
    step->tiling = (rw_tiling){.rows = rw_view_rows(step->epilogue.output),
                               .columns = of->groups > 1 ? of->groups : of->right.columns,
                               .column_unit = of->groups > 1 ? 1 : of->right.panel};
    rw_choose_parts(binder, &step->tiling, part_cycles, of);
    choose_chunks(binder, step);
    const rw_memory weights = {of->right.data, of->groups * of->right.bytes};
    step->foresight = rw_bind_foresight_by_columns(binder, &step->tiling, weights);
    rw_note_bytes(binder, weights.bytes);
    rw_add_step(binder, (rw_step){.task = multiply_part,
                                  .tasks = rw_tiling_tasks(&step->tiling),
                                  .state = step,
                                  .flops = 2.0 * (double)rw_view_count(step->epilogue.output) *
                                           (double)of->right.depth});
    return true;
}

const rw_step_kind rw_integer_step = {
    .compile = compile_layer, .infer = infer_layer, .bind = bind_layer};

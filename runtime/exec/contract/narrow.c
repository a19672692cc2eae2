// Products of floats with weights of 4, 8 or 16 bits, which keep that size in memory.
#include "exec/contract/epilogue.h"
#include "exec/contract/foresight.h"
#include "exec/contract/geometry.h"
#include "exec/steps/kinds.h"

enum { INPUT, WEIGHTS, SCALES, ZEROS };

typedef struct layer {
    const rw_compiled_body *after;
    rw_packed_blocks right;
    bool rounds_rows;
} layer;

// ---- Compiling

typedef struct packing {
    const rw_run *run;
    rw_packed_blocks right;
    rw_block_source source;
    size_t tasks;
} packing;

static void pack_share(const rw_run *run, const void *state, size_t task, void *scratch) {
    (void)scratch;
    const packing *job = state;
    run->kernels->pack_blocks(&job->right,
                              rw_share(job->right.columns, job->right.panel, job->tasks, task),
                              &job->source);
}

static void pack_all(void *packed, const void *context) {
    packing job = *(const packing *)context;
    job.right.data = packed;
    job.tasks = rw_parts(job.right.columns, 256);
    rw_parallel(job.run, job.tasks, pack_share, &job);
}

static const layer *pack_layer(rw_compilation *compilation, layer compiled, rw_block_source source,
                               const char *form) {
    if (!rw_is_f32(compilation->node) || !rw_compile_body(compilation, "after", &compiled.after))
        return NULL;
    const packing job = {compilation->run, compiled.right, .source = source};
    compiled.right.data = (char *)rw_pack_input(
        compilation, WEIGHTS, (rw_packing){form, compiled.right.bytes, pack_all, &job});
    return rw_duplicate(compilation->arena, &compiled, 1, sizeof compiled);
}

static bool has_one_for_each_block(const rw_tensor *parameter, const rw_tensor *weights) {
    return parameter->rank == 2 && parameter->sizes[0] == weights->sizes[0] &&
           parameter->sizes[1] == weights->sizes[1];
}

static const void *compile_blocks(rw_compilation *compilation) {
    const rw_node *node = compilation->node;
    const rw_tensor *weights = rw_compiled_constant(compilation, WEIGHTS);
    const rw_tensor *scales = rw_compiled_constant(compilation, SCALES);
    const rw_tensor *zeros = rw_compiled_constant(compilation, ZEROS);
    int64_t bits = rw_node_int(node, "width"), depth = rw_node_int(node, "depth");
    if (!weights || !scales || !zeros || weights->rank != 3 || !rw_tensor_count(weights) ||
        !(weights->dtype == RW_U8 ? bits == 4 || bits == 8
                                  : weights->dtype == RW_I8 && bits == 8) ||
        scales->dtype != RW_F32 || !has_one_for_each_block(scales, weights) ||
        zeros->dtype != weights->dtype || (zeros->rank && !has_one_for_each_block(zeros, weights)))
        return NULL;
    size_t blocks = (size_t)weights->sizes[1], bytes = (size_t)weights->sizes[2];
    size_t block = bytes * 8 / (size_t)bits;
    if (depth <= 0 || rw_parts((size_t)depth, block) != blocks || (blocks > 1 && bytes % 4))
        return NULL;
    layer compiled = {
        .right = compilation->kernels->block_layout((size_t)depth, (size_t)weights->sizes[0],
                                                    (size_t)bits, block, zeros->rank)};
    compiled.rounds_rows = rw_node_int(node, "in_bytes") && rw_suits_rounded_rows(&compiled.right);
    // Equal constants are one tensor, so their addresses name them.
    const layer *packed = pack_layer(
        compilation, compiled,
        (rw_block_source){weights->data, scales->data, zeros->data, bytes, weights->dtype == RW_I8},
        rw_format(compilation->arena, "blocks of %zu, less %p, times %p", block,
                  (const void *)zeros, (const void *)scales));
    if (packed) {
        rw_give_up_input(compilation, SCALES);
        rw_give_up_input(compilation, ZEROS);
    }
    return packed;
}

static const void *compile_halves(rw_compilation *compilation) {
    const rw_tensor *weights = rw_compiled_constant(compilation, WEIGHTS);
    if (!weights || weights->dtype != RW_F16 || weights->rank != 2 || !rw_tensor_count(weights))
        return NULL;
    size_t depth = (size_t)weights->sizes[0], columns = (size_t)weights->sizes[1];
    return pack_layer(
        compilation,
        (layer){.right = compilation->kernels->block_layout(depth, columns, 16, depth, false)},
        (rw_block_source){.data = weights->data}, "halves");
}

static bool infer_layer(rw_inference *call, const void *opaque) {
    const layer *compiled = opaque;
    const rw_shape *left = call->inputs[INPUT]->shape;
    if (left->rank < 2 || rw_last_size(left) != compiled->right.depth)
        return false;
    rw_tensor made = rw_tensor_header(RW_F32, left->rank, left->dims);
    made.sizes[made.rank - 1] = (int64_t)compiled->right.columns;
    call->outputs->shape = rw_shape_of(call->shapes, made.rank, made.sizes);
    return rw_body_keeps_shape(call, compiled->after, call->outputs->shape);
}

// ---- Running

typedef struct multiplying {
    const layer *of;
    const rw_view *input, *output;
    const rw_view *rounded; // NULL if each task rounds its own rows, or none does.
    size_t rounding_tasks;
    rw_epilogue epilogue;
    rw_tiling tiling;
    rw_foresight foresight;
    size_t chunk_columns;
} multiplying;

enum { CHUNK_ROWS = 160, FEW_ROWS = 4 };

static rw_block_product product_of(const rw_run *run, const multiplying *step, rw_span rows) {
    rw_tile left = rw_output_tile(run, step->input, rows, (rw_span){0});
    return (rw_block_product){left.output, left.output_stride, rows.count,
                              .right = step->of->right};
}

static float *rounded_rows(const rw_run *run, const multiplying *step, size_t row) {
    return (float *)rw_view_data(run, step->rounded) + row * rw_rounded_row_words(&step->of->right);
}

static void round_share(const rw_run *run, const void *state, size_t task, void *scratch) {
    (void)scratch;
    const multiplying *step = state;
    rw_span rows = rw_share(step->tiling.rows, 1, step->rounding_tasks, task);
    const rw_block_product product = product_of(run, step, rows);
    run->kernels->round_rows(rounded_rows(run, step, rows.first), &product);
}

static void multiply_chunk(const rw_run *run, const multiplying *step, rw_span rows,
                           rw_span all_columns, rw_memory last, void *scratch) {
    const rw_packed_blocks *right = &step->of->right;
    rw_placed_epilogue epilogue;
    rw_place_epilogue(run, &step->epilogue, &epilogue);
    rw_block_product product = product_of(run, step, rows);
    if (step->of->rounds_rows) {
        if (!step->rounded)
            run->kernels->round_rows(scratch, &product);
        product.left = step->rounded ? rounded_rows(run, step, rows.first) : scratch;
        product.left_stride = rw_rounded_row_words(right);
    }
    for (rw_span columns = {0};
         rw_next_chunk(all_columns, step->chunk_columns, right->panel, &columns);) {
        size_t end = columns.first + columns.count;
        rw_tile tile = rw_output_tile(run, step->output, rows, columns);
        product.sink = rw_tile_sink(&epilogue, &tile);
        product.next =
            end < all_columns.first + all_columns.count ? rw_block_panel_memory(right, end) : last;
        if (step->of->rounds_rows)
            run->kernels->multiply_nibbles(&product, columns);
        else
            run->kernels->multiply_blocks(&product, columns, scratch);
        rw_finish_tile(&epilogue, tile);
    }
}

static void multiply_part(const rw_run *run, const void *state, size_t task, void *scratch) {
    const multiplying *step = state;
    rw_span all = rw_task_rows(&step->tiling, task), columns = rw_task_columns(&step->tiling, task);
    for (rw_span rows = {0}; rw_next_chunk(all, CHUNK_ROWS, 1, &rows);)
        multiply_chunk(run, step, rows, columns,
                       rows.first + rows.count == all.first + all.count
                           ? rw_foreseen(&step->foresight, task)
                           : rw_block_panel_memory(&step->of->right, columns.first),
                       scratch);
}

// ---- Binding

// Turning the weights to floats costs as much as a few rows.
static double part_cycles(const rw_binder *binder, const void *context, size_t rows,
                          size_t columns) {
    const layer *of = context;
    double products = of->rounds_rows
                          ? rw_product_cycles(binder, rows, of->right.depth, columns) / 2
                          : rw_product_cycles(binder, rows + 3, of->right.depth, columns);
    double fetching = rw_fetching_cycles(of->right.column_bytes * columns);
    return fmax(products, fetching) + 0.2 * fetching + 0.1 * (double)(rows * of->right.depth);
}

static void bind_rounding(rw_binder *binder, multiplying *step) {
    size_t rows = step->tiling.rows, words = rows * rw_rounded_row_words(&step->of->right);
    if (rows <= FEW_ROWS) {
        rw_bind_scratch(binder, words * sizeof(float));
        return;
    }
    step->rounded = rw_bind_temporary(binder, words);
    step->rounding_tasks = rw_count_tasks(binder, (double)rw_view_count(step->input), rows);
    rw_add_step(binder, (rw_step){.task = round_share,
                                  .tasks = step->rounding_tasks,
                                  .state = step,
                                  .label = "(to bytes)"});
}

static bool bind_layer(rw_binder *binder) {
    const layer *of = binder->compiled;
    const rw_packed_blocks *right = &of->right;
    multiplying *step = RW_NEW(binder->arena, multiplying, 1);
    *step = (multiplying){of, .input = rw_bind_input(binder, INPUT, RW_ROWS)};
    size_t rows = rw_view_rows(step->input);
    step->tiling = (rw_tiling){rows, right->columns, .column_unit = right->panel};
    rw_choose_parts(binder, &step->tiling, part_cycles, of);
    rw_refine_parts(binder, &step->tiling, CHUNK_ROWS);
    if (of->rounds_rows)
        bind_rounding(binder, step);
    else
        rw_bind_scratch(binder, rw_blocks_scratch(right));
    step->epilogue = rw_bind_epilogue(binder, of->after, rw_output_shape(binder, 0), RW_SINK_ADDS);
    step->output = rw_bind_epilogue_output(binder, &step->epilogue);
    size_t fitting = rw_greater(binder->cache_size / 32 / rw_lesser(rows, CHUNK_ROWS), 1);
    step->chunk_columns =
        rw_round_up(step->epilogue.rest.count ? fitting : right->columns, right->panel);
    step->foresight =
        rw_bind_foresight_by_columns(binder, &step->tiling, (rw_memory){right->data, right->bytes});
    rw_note_bytes(binder, right->bytes);
    rw_add_step(binder, (rw_step){.task = multiply_part,
                                  .tasks = rw_tiling_tasks(&step->tiling),
                                  .state = step,
                                  .flops = 2.0 * (double)rw_view_count(step->output) *
                                           (double)right->depth});
    return true;
}

const rw_step_kind rw_block_product_step = {
    .compile = compile_blocks, .infer = infer_layer, .bind = bind_layer};
const rw_step_kind rw_half_product_step = {
    .compile = compile_halves, .infer = infer_layer, .bind = bind_layer};

// A product, or a convolution as the product of its windows, in chunks that stay in cache.
#include "exec/contract/contraction.h"

enum { ROW_UNIT = 6 }; // The height of the commonest register tile.

typedef struct direct {
    rw_contraction of;
    rw_tiling tiling; // With several groups, its columns are the groups.
    size_t chunk_rows, chunk_columns;
    bool weights_stay; // In L2, from one chunk of rows to the next.
    rw_foresight foresight;
} direct;

// An odd number of cache lines, so that the rows of a tile fall in different sets.
static size_t prologue_stride(size_t depth) {
    return (rw_parts(depth, 16) | 1) * 16;
}

// If the next instruction is `opcode` with a vector of channels, steps past it and returns that.
static const float *take_vector(rw_program *program, const rw_operand *operands, rw_opcode opcode) {
    const rw_instruction *next = program->instructions;
    if (!program->count || next->opcode != opcode || next->source != RW_FROM_OPERAND ||
        operands[next->index].splat || operands[next->index].row_stride)
        return NULL;
    *program = (rw_program){next + 1, .count = program->count - 1};
    return operands[next->index].data;
}

static bool is_rescale(rw_program program, const rw_operand *operands, rw_rescale *rescale) {
    rescale->scale = take_vector(&program, operands, RW_DO_MULTIPLY);
    rescale->shift = take_vector(&program, operands, RW_DO_ADD);
    bool clamps = program.count == 1 && program.instructions->opcode == RW_DO_CLAMP;
    rescale->low = clamps ? program.instructions->value : -INFINITY;
    rescale->high = clamps ? program.instructions->limit : INFINITY;
    return clamps || !program.count;
}

// From the output of `whole` into `scratch`, which the result describes.
static rw_tile run_prologue(const rw_run *run, const rw_contraction *of, rw_tile whole,
                            float *scratch) {
    rw_tile tile = {.input_stride = whole.output_stride,
                    .output_stride = prologue_stride(whole.columns),
                    .columns = whole.columns,
                    .first_column = whole.first_column};
    for (size_t done = 0; done < whole.rows; done += tile.rows) {
        rw_operand operands[RW_MAX_OPERANDS];
        size_t row = whole.first_row + done;
        rw_body_operands_in_plane(run, of->prologue, row / of->plane_rows, operands);
        tile.first_row = row % of->plane_rows;
        tile.rows = rw_lesser(whole.rows - done, of->plane_rows - tile.first_row);
        tile.input = whole.output + done * tile.input_stride;
        tile.output = scratch + done * tile.output_stride;
        rw_rescale rescale;
        if (is_rescale(of->prologue->program, operands, &rescale))
            run->kernels->rescale(&rescale, &tile);
        else
            run->kernels->program(&of->prologue->program, operands, &tile);
    }
    tile.output = scratch;
    return tile;
}

static void set_left(const rw_run *run, const rw_contraction *of, rw_gemm *gemm, rw_span rows,
                     size_t group, void *scratch) {
    if (of->has_windows) {
        if (!gemm->table) {
            rw_windows windows = rw_place_windows(run, of->windows, of->input, 0);
            run->kernels->point_at_windows(gemm, &windows, rows, scratch);
        }
        gemm->run_offset = group * of->windows.channels;
        return;
    }
    size_t depth = gemm->right.depth << gemm->right.in_pairs;
    rw_tile tile = rw_output_tile(run, of->input, rows, (rw_span){group * depth, depth});
    if (of->prologue)
        tile = run_prologue(run, of, tile, scratch);
    if (gemm->right.in_pairs) {
        size_t stride = prologue_stride(depth);
        run->kernels->pair_rows(scratch, stride, tile.output, tile.output_stride, rows.count,
                                depth / 2);
        tile.output = scratch;
        tile.output_stride = stride;
    }
    gemm->left = tile.output;
    gemm->left_stride = tile.output_stride;
}

// The wider of what the chunk after `rows` reads and writes, if the kernel can fetch it as one
// piece.
static rw_memory next_rows(const rw_run *run, const direct *step,
                           const rw_placed_epilogue *epilogue, rw_span rows) {
    const rw_contraction *of = &step->of;
    size_t depth = rw_view_columns(of->input), width = rw_view_columns(of->output);
    rows = (rw_span){rows.first + rows.count,
                     rw_lesser(rows.count, of->rows - rows.first - rows.count)};
    bool reads = !of->has_windows && depth >= width;
    rw_tile tile = rw_output_tile(run, reads ? of->input : of->output, rows, (rw_span){0});
    rw_sink sink = reads ? (rw_sink){0} : rw_tile_sink(epilogue, &tile);
    size_t stride = sink.addend ? sink.addend_stride : tile.output_stride;
    if (!rows.count || step->tiling.column_parts > 1 || stride > 2 * (reads ? depth : width))
        return (rw_memory){0};
    return (rw_memory){sink.addend ? sink.addend : tile.output,
                       rows.count * stride * sizeof(float)};
}

static void multiply_chunk(const rw_run *run, const direct *step,
                           const rw_placed_epilogue *epilogue, rw_gemm *gemm, rw_span rows,
                           size_t group, rw_span all_columns) {
    rw_memory last = gemm->next;
    for (rw_span columns = {0};
         rw_next_chunk(all_columns, step->chunk_columns, gemm->right.panel, &columns);) {
        size_t end = columns.first + columns.count;
        if (end == all_columns.first + all_columns.count)
            gemm->next = last;
        else
            gemm->next =
                gemm->right_is_cached ? (rw_memory){0} : rw_panel_memory(&gemm->right, end);
        rw_span in_output = {group * gemm->right.columns + columns.first, columns.count};
        rw_multiply_tile(epilogue, gemm, columns.first,
                         rw_output_tile(run, step->of.output, rows, in_output));
    }
}

static void multiply_part(const rw_run *run, const void *state, size_t task, void *scratch) {
    const direct *step = state;
    const rw_contraction *of = &step->of;
    rw_placed_epilogue epilogue;
    rw_place_epilogue(run, &of->epilogue, &epilogue);
    rw_span all_rows = rw_task_rows(&step->tiling, task),
            part = rw_task_columns(&step->tiling, task);
    rw_span groups = of->groups > 1 ? part : (rw_span){0, 1};
    rw_span columns = of->groups > 1 ? (rw_span){0, of->right.layout.columns} : part;
    rw_memory foreseen = rw_foreseen(&step->foresight, task);
    for (rw_span rows = {0}; rw_next_chunk(all_rows, step->chunk_rows, ROW_UNIT, &rows);) {
        rw_gemm gemm = {.goes_backwards = run->is_odd}; // The groups share its table of windows.
        for (size_t group = groups.first, end = group + groups.count; group < end; group++) {
            gemm.right = rw_right_matrix(run, &of->right, group);
            gemm.right_is_cached = step->weights_stay && rows.first > all_rows.first;
            rw_packed next = rw_right_matrix(run, &of->right, rw_lesser(group + 1, end - 1));
            if (group + 1 < end)
                gemm.next = rw_panel_memory(&next, 0);
            else if (foreseen.bytes && rows.first + rows.count == all_rows.first + all_rows.count)
                gemm.next = foreseen;
            else
                gemm.next = step->weights_stay ? next_rows(run, step, &epilogue, rows)
                                               : rw_panel_memory(&gemm.right, columns.first);
            set_left(run, of, &gemm, rows, group, scratch);
            multiply_chunk(run, step, &epilogue, &gemm, rows, group, columns);
        }
    }
}

// Weights are fetched ahead, and cost little until there are too few rows to hide them. The left
// side is not, and comes from another core unless the parts are whole rows.
static double part_cycles(const rw_binder *binder, const void *context, size_t rows,
                          size_t columns) {
    const rw_contraction *of = context;
    const rw_packed *layout = &of->right.layout;
    size_t groups = of->groups > 1 ? columns : 1,
           width = of->groups > 1 ? layout->columns : columns;
    double multiplying = rw_product_cycles(binder, rows, layout->depth, width);
    bool may_be_cached = layout->size * sizeof(float) <= binder->cache_size / 4;
    double fetching = (may_be_cached ? 0.15 : 0.5) * (double)layout->depth * (double)width;
    double left = (double)rows * (double)(of->has_windows ? of->windows.channels : layout->depth);
    bool is_whole = groups * width == of->groups * layout->columns;
    double left_rate = (is_whole ? 0.1 : 0.45) + (of->prologue ? 0.15 : 0);
    return (double)groups * (fmax(multiplying, fetching) + 0.2 * fetching + left * left_rate +
                             0.1 * (double)rows * (double)width);
}

static void choose_chunks(const rw_binder *binder, direct *step) {
    const rw_contraction *of = &step->of;
    const rw_packed *layout = &of->right.layout;
    size_t cache = binder->cache_size / sizeof(float), parts = step->tiling.column_parts;
    size_t columns = rw_parts(layout->columns, parts);
    size_t left = of->has_windows ? of->windows.channels : layout->depth;
    // Weights that stay in L2 allow chunks that stay in L1. Others are fetched again for each
    // chunk.
    step->weights_stay = layout->size * of->groups / parts <= cache / 3;
    size_t rows = step->weights_stay ? 8192 / (left + columns)
                                     : cache / 3 / rw_lesser(rw_greater(left, 256), 1024);
    if (of->has_windows)
        rows = rw_lesser(rows, cache / rw_windows_scratch(&of->windows, 1));
    step->chunk_rows = rw_greater(48, rows);
    size_t fitting = of->epilogue.rest.count ? cache / 8 / step->chunk_rows : layout->columns;
    step->chunk_columns = rw_round_up(rw_greater(fitting, 1), layout->panel);
}

void rw_bind_direct(rw_binder *binder, const rw_contraction *of) {
    const rw_packed *layout = &of->right.layout;
    direct *step = RW_NEW(binder->arena, direct, 1);
    step->of = *of;
    step->tiling = (rw_tiling){.rows = of->rows,
                               .columns = of->groups > 1 ? of->groups : layout->columns,
                               .column_unit = of->groups > 1 ? 1 : layout->panel};
    rw_choose_parts(binder, &step->tiling, part_cycles, of);
    choose_chunks(binder, step);
    rw_refine_parts(binder, &step->tiling, 2 * step->chunk_rows);
    // Fewer and longer chunks are better than a short last one, which reads the weights for little.
    size_t task_rows = rw_parts(of->rows, step->tiling.row_parts);
    size_t chunks = rw_greater(1, (task_rows + step->chunk_rows / 3) / step->chunk_rows);
    step->chunk_rows = rw_round_up(rw_parts(task_rows, chunks), ROW_UNIT);
    step->foresight = rw_bind_foresight(binder, &step->tiling, &of->right, of->groups);

    size_t rows = rw_lesser(step->chunk_rows, of->rows);
    if (of->has_windows)
        rw_bind_scratch(binder, rw_windows_scratch(&of->windows, rows));
    else if (of->prologue || layout->in_pairs)
        rw_bind_scratch(binder,
                        rows * prologue_stride(layout->depth << layout->in_pairs) * sizeof(float));
    rw_add_step(binder, (rw_step){.task = multiply_part,
                                  .tasks = rw_tiling_tasks(&step->tiling),
                                  .state = step,
                                  .flops = rw_contraction_flops(of)});
}

// Binds the product of rows and a matrix. A few rows with a long depth are best shared out by that
// depth: each thread then reads only its own part of both sides, and what crosses between cores is
// the small result.
#include "exec/contract/contraction.h"

enum { MOST_ROWS = 64, LEAST_DEPTH = 128, MOST_PARTS = 8 };

typedef struct summing {
    const rw_view *parts, *output; // `parts` is [rows][count][columns].
    size_t count, tasks;
    rw_instruction additions[MOST_PARTS];
    rw_epilogue epilogue;
} summing;

static void sum_share(const rw_run *run, const void *state, size_t task, void *scratch) {
    (void)scratch;
    const summing *step = state;
    size_t columns = rw_view_columns(step->output);
    rw_operand parts[MOST_PARTS];
    for (size_t i = 0; i < step->count; i++)
        parts[i] = (rw_operand){(float *)rw_view_data(run, step->parts) + i * columns,
                                .row_stride = step->count * columns};
    rw_span rows = rw_share(rw_view_rows(step->output), 1, step->tasks, task);
    rw_tile tile = rw_output_tile(run, step->output, rows, (rw_span){0, columns});
    run->kernels->program(&(rw_program){step->additions, .count = step->count}, parts, &tile);
    rw_placed_epilogue epilogue;
    rw_place_epilogue(run, &step->epilogue, &epilogue);
    rw_finish_tile(&epilogue, tile);
}

static size_t depth_parts(const rw_binder *binder, size_t rows, size_t depth, size_t columns) {
    double cycles = rw_product_cycles(binder, rows, depth, columns);
    size_t parts = rw_count_tasks(binder, cycles / 2, binder->threads);
    bool gains = rows <= MOST_ROWS && parts <= MOST_PARTS && depth >= columns * parts &&
                 depth >= LEAST_DEPTH * parts;
    return gains && depth % (2 * parts) == 0 ? parts : 1;
}

// As a small recurrent cell's is. Cutting it up would take as long as the arithmetic.
static bool is_small(const rw_binder *binder, const rw_contraction *of) {
    enum { MOST_WEIGHTS = 16 << 10 };
    const rw_packed *layout = &of->right.layout;
    double cycles = rw_product_cycles(binder, of->rows, layout->depth, layout->columns);
    return !of->prologue && !layout->in_pairs && of->rows <= MOST_ROWS &&
           layout->size <= MOST_WEIGHTS && rw_count_tasks(binder, cycles, SIZE_MAX) == 1;
}

static void multiply_whole(const rw_run *run, const void *state, size_t task, void *scratch) {
    (void)task;
    (void)scratch;
    const rw_contraction *of = state;
    rw_placed_epilogue epilogue;
    rw_place_epilogue(run, &of->epilogue, &epilogue);
    rw_gemm gemm = {rw_view_data(run, of->input), rw_view_row_stride(of->input),
                    rw_right_matrix(run, &of->right, 0), .right_is_cached = true};
    rw_multiply_tile(
        &epilogue, &gemm, 0,
        rw_output_tile(run, of->output, (rw_span){0, of->rows}, (rw_span){0, gemm.right.columns}));
}

static void bind_whole(rw_binder *binder, const rw_contraction *of) {
    rw_add_step(binder, (rw_step){.task = multiply_whole,
                                  .tasks = 1,
                                  .state = rw_duplicate(binder->arena, of, 1, sizeof *of),
                                  .flops = rw_contraction_flops(of)});
}

void rw_bind_rows(rw_binder *binder, rw_contraction *of, const rw_compiled_body *after) {
    const rw_shape *shape = rw_output_shape(binder, 0);
    rw_packed *layout = &of->right.layout;
    of->rows = rw_view_rows(of->input);
    of->groups = of->right.depth_parts =
        layout->in_pairs ? 1 : depth_parts(binder, of->rows, layout->depth, layout->columns);
    layout->depth /= of->groups;
    layout->size /= of->groups;
    if (of->groups == 1) {
        of->epilogue = rw_bind_epilogue(binder, after, shape, RW_SINK_ADDS);
        of->output = rw_bind_epilogue_output(binder, &of->epilogue);
        (is_small(binder, of) ? bind_whole : rw_bind_direct)(binder, of);
        return;
    }
    summing *step = RW_NEW(binder->arena, summing, 1);
    step->count = of->groups;
    for (size_t i = 0; i < step->count; i++)
        step->additions[i] =
            (rw_instruction){i ? RW_DO_ADD : RW_DO_LOAD, RW_FROM_OPERAND, .index = (uint8_t)i};
    const int64_t sizes[] = {(int64_t)of->rows, (int64_t)(of->groups * layout->columns)};
    step->parts = of->output = rw_bind_dense(binder, RW_F32, 2, sizes);
    of->epilogue = (rw_epilogue){.bias = -1, .addend = -1};
    rw_bind_direct(binder, of);
    step->epilogue = rw_bind_epilogue(binder, after, shape, RW_SINK_STORES);
    step->output = rw_bind_output(binder, 0, RW_ROWS);
    step->tasks = rw_view_count(step->parts) > 4096 ? rw_lesser(of->groups, of->rows) : 1;
    rw_add_step(binder, (rw_step){.task = sum_share,
                                  .tasks = step->tasks,
                                  .state = step,
                                  .label = "(sum of parts)"});
}

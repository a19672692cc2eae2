// Products with many right sides. Each is packed by the thread that uses it, just before.
#include "exec/contract/batches.h"
#include "exec/steps/kinds.h"

typedef struct batched {
    const rw_view *left, *right, *output; // All have the output's batch sizes.
    bool transposed;                      // Whether `right` is [columns][depth].
    size_t rows, depth;
    rw_tiling tiling; // Its rows are those of all the matrices.
    size_t chunk_columns;
} batched;

static void multiply_item(const rw_run *run, const batched *step, size_t item, rw_span rows,
                          rw_span columns, void *scratch) {
    rw_gemm gemm = {.left_stride = rw_line_stride(step->left),
                    .right = run->kernels->packed_layout(step->depth, columns.count, 1),
                    .sink = {.data = rw_matrix_of(run, step->output, item),
                             .stride = rw_line_stride(step->output)}};
    gemm.left = (const float *)rw_matrix_of(run, step->left, item) + rows.first * gemm.left_stride;
    gemm.right.data = scratch;
    gemm.sink = rw_sink_at(gemm.sink, rows.first, columns.first);
    size_t stride = rw_line_stride(step->right);
    run->kernels->pack(&gemm.right, (rw_span){0, step->depth},
                       (const float *)rw_matrix_of(run, step->right, item) +
                           columns.first * (step->transposed ? stride : 1),
                       stride, step->transposed);
    run->kernels->gemm(&gemm, rows.count, (rw_span){0, columns.count});
}

static void multiply_part(const rw_run *run, const void *state, size_t task, void *scratch) {
    const batched *step = state;
    rw_span all = rw_task_rows(&step->tiling, task), part = rw_task_columns(&step->tiling, task);
    for (size_t row = all.first, end = row + all.count; row < end;) {
        rw_span rows = {row % step->rows, rw_lesser(step->rows - row % step->rows, end - row)};
        for (rw_span columns = {0};
             rw_next_chunk(part, step->chunk_columns, step->tiling.column_unit, &columns);)
            multiply_item(run, step, row / step->rows, rows, columns, scratch);
        row += rows.count;
    }
}

static double part_cycles(const rw_binder *binder, const void *context, size_t rows,
                          size_t columns) {
    const batched *step = context;
    size_t packing = 8 * rw_parts(rows, step->rows); // as long as so many more rows
    return rw_product_cycles(binder, rows + packing, step->depth, columns) +
           0.2 * (double)rows * (double)step->depth;
}

static bool bind_batched_product(rw_binder *binder) {
    if (!rw_is_f32(binder->node) || binder->node->inputs[1].value->facts.dtype != RW_F32)
        return false;
    batched *step = RW_NEW(binder->arena, batched, 1);
    rw_view left = *rw_bind_input(binder, 0, RW_STRIDED);
    rw_view right = *rw_bind_input(binder, 1, RW_STRIDED);
    if (rw_node_int(binder->node, "adj_x"))
        left = rw_view_flip(&left);
    // Packing reads either orientation, so the right side stays as it lies.
    step->transposed = rw_node_int(binder->node, "adj_y");
    if (!rw_view_has_layout(&right, RW_LINES)) {
        right = rw_view_flip(&right);
        step->transposed = !step->transposed;
    }
    step->left = rw_bind_batched_side(binder, left);
    step->right = rw_bind_batched_side(binder, right);
    step->output = rw_bind_output(binder, 0, RW_LINES);
    step->rows = (size_t)left.sizes[left.rank - 2];
    step->depth = rw_view_columns(&left);

    size_t columns = rw_view_columns(step->output);
    size_t unit = rw_greater(binder->kernels->packed_layout(1, columns, 1).panel, 16);
    step->tiling = (rw_tiling){rw_view_rows(step->output), columns, .column_unit = unit};
    rw_choose_parts(binder, &step->tiling, part_cycles, step);
    rw_refine_parts(binder, &step->tiling, rw_greater(step->rows, 256));
    size_t fitting = binder->cache_size / 4 / sizeof(float) / step->depth;
    step->chunk_columns = rw_round_up(rw_lesser(fitting + 1, columns), unit);
    rw_bind_scratch(binder, step->depth * rw_round_up(step->chunk_columns, 16) * sizeof(float));
    double flops = 2.0 * (double)rw_view_count(step->output) * (double)step->depth;
    rw_add_step(binder, (rw_step){.task = multiply_part,
                                  .tasks = rw_tiling_tasks(&step->tiling),
                                  .state = step,
                                  .flops = flops});
    return true;
}

const rw_step_kind rw_batched_product_step = {.bind = bind_batched_product};

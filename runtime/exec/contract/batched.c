// Products with many right sides. Each is packed by the thread that uses it, just before.
#include "exec/contract/planners.h"
#include "exec/contract/tiling.h"

typedef struct batched {
    const rw_view *left, *right, *output; // All have the output's batch sizes.
    bool transposed;                      // Whether `right` is [columns][depth].
    size_t rows, depth;
    rw_tiling tiling; // Its rows are those of all the matrices.
    size_t chunk_columns;
} batched;

static float *matrix_of(const rw_run *run, const rw_view *view, size_t item) {
    return (float *)rw_view_data(run, view) + rw_view_locate(view, view->rank - 2, item);
}

static size_t line_stride(const rw_view *view) {
    return (size_t)view->strides[view->rank - 2];
}

static void multiply_item(const rw_run *run, const batched *step, size_t item, rw_span rows,
                          rw_span columns, void *scratch) {
    rw_gemm gemm = {
        .left_stride = line_stride(step->left),
        .right = run->kernels->packed_layout(step->depth, columns.count, 1),
        .sink = {.data = matrix_of(run, step->output, item), .stride = line_stride(step->output)}};
    gemm.left = matrix_of(run, step->left, item) + rows.first * gemm.left_stride;
    gemm.right.data = scratch;
    gemm.sink = rw_sink_at(gemm.sink, rows.first, columns.first);
    size_t stride = line_stride(step->right);
    run->kernels->pack(&gemm.right, (rw_span){0, step->depth},
                       matrix_of(run, step->right, item) +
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

static double part_cycles(const rw_planner *planner, const void *context, size_t rows,
                          size_t columns) {
    const batched *step = context;
    size_t packing = 8 * rw_parts(rows, step->rows); // as long as so many more rows
    return rw_product_cycles(planner, rows + packing, step->depth, columns) +
           0.2 * (double)rows * (double)step->depth;
}

static const rw_view *plan_side(rw_planner *planner, rw_view view) {
    const rw_view *arranged = rw_plan_arrange(planner, &view, RW_LINES);
    const rw_shape *output = planner->node->outputs->facts.shape;
    int64_t sizes[RW_MAX_RANK];
    for (int axis = 0; axis < output->rank; axis++)
        sizes[axis] = axis < output->rank - 2 ? output->dims[axis]
                                              : view.sizes[axis + view.rank - output->rank];
    view = rw_view_broadcast(arranged, output->rank, sizes);
    return rw_duplicate(planner->arena, &view, 1, sizeof view);
}

bool rw_plan_batched_product(rw_planner *planner) {
    if (!rw_plan_is_f32(planner) || planner->node->inputs[1].value->facts.dtype != RW_F32)
        return false;
    batched *step = RW_NEW(planner->arena, batched, 1);
    rw_view left = *rw_plan_input(planner, 0, RW_STRIDED);
    rw_view right = *rw_plan_input(planner, 1, RW_STRIDED);
    if (rw_node_int(planner->node, "adj_x"))
        left = rw_view_flip(&left);
    // Packing reads either orientation, so the right side stays as it lies.
    step->transposed = rw_node_int(planner->node, "adj_y");
    if (!rw_view_has_layout(&right, RW_LINES)) {
        right = rw_view_flip(&right);
        step->transposed = !step->transposed;
    }
    step->left = plan_side(planner, left);
    step->right = plan_side(planner, right);
    step->output = rw_plan_output(planner, 0, RW_LINES);
    step->rows = (size_t)left.sizes[left.rank - 2];
    step->depth = rw_view_columns(&left);

    size_t columns = rw_view_columns(step->output);
    size_t unit = rw_greater(planner->kernels->packed_layout(1, columns, 1).panel, 16);
    step->tiling = (rw_tiling){rw_view_rows(step->output), columns, .column_unit = unit};
    rw_choose_parts(planner, &step->tiling, part_cycles, step);
    rw_refine_parts(planner, &step->tiling, rw_greater(step->rows, 256));
    size_t fitting = rw_cache_size() / 4 / sizeof(float) / step->depth;
    step->chunk_columns = rw_round_up(rw_lesser(fitting + 1, columns), unit);
    rw_plan_scratch(planner, step->depth * rw_round_up(step->chunk_columns, 16) * sizeof(float));
    double flops = 2.0 * (double)rw_view_count(step->output) * (double)step->depth;
    rw_plan_step(planner, (rw_step){.task = multiply_part,
                                    .tasks = rw_tiling_tasks(&step->tiling),
                                    .state = step,
                                    .flops = flops});
    return true;
}

// Products of bytes with many right sides, as in attention. Each is packed by the thread that uses
// it, just before.
#include "exec/contract/batches.h"
#include "exec/contract/integer.h"
#include "exec/steps/kinds.h"

enum { CHUNK_ROWS = 72, MOST_PACKED_BYTES = 128 << 10 };

typedef struct batched {
    const rw_view *left, *right; // Both have the output's batch sizes.
    const rw_view *left_zero, *right_zero;
    bool is_transposed; // Whether `right` is [columns][depth].
    size_t rows, depth;
    rw_integer_epilogue epilogue;
    rw_tiling tiling; // Its rows are those of all the matrices.
    size_t chunk_columns;
    size_t floats_at, left_at, right_at, zeros_at; // In the scratch, which starts with the sums.
} batched;

static rw_packed_bytes pack_item(const rw_run *run, const batched *step, size_t item,
                                 rw_span columns, char *scratch) {
    int32_t zero = rw_byte_at(run, step->right_zero),
            *zeros = (int32_t *)(scratch + step->zeros_at);
    for (size_t j = 0; j < columns.count; j++)
        zeros[j] = zero;
    size_t stride = rw_line_stride(step->right);
    const rw_byte_source source = {(const uint8_t *)rw_matrix_of(run, step->right, item) +
                                       columns.first * (step->is_transposed ? stride : 1),
                                   stride, step->right->dtype == RW_I8, zeros, step->is_transposed};
    rw_packed_bytes right =
        run->kernels->byte_layout(step->depth, columns.count, zero != (source.is_signed ? 0 : 128));
    right.data = scratch + step->right_at;
    run->kernels->pack_bytes(&right, (rw_span){0, columns.count}, &source);
    return right;
}

static void multiply_item(const rw_run *run, const batched *step, const rw_placed_epilogue *placed,
                          size_t item, rw_span all_rows, rw_span columns, char *scratch) {
    const rw_packed_bytes right = pack_item(run, step, item, columns, scratch);
    rw_byte_windows matrix = {{.pixel_stride = rw_line_stride(step->left),
                               step->depth,
                               RW_NO_SLIDE,
                               RW_NO_SLIDE,
                               {step->rows, step->rows, 1, 1, 1, 0}},
                              rw_matrix_of(run, step->left, item),
                              .zero = rw_byte_at(run, step->left_zero),
                              step->left->dtype == RW_I8};
    if (rw_line_stride(step->left) == step->depth)
        matrix.end = matrix.data + step->rows * step->depth;
    for (rw_span rows = {0}; rw_next_chunk(all_rows, CHUNK_ROWS, 6, &rows);) {
        rw_byte_rows left =
            run->kernels->gather_bytes(&matrix, rows, &right, scratch + step->left_at);
        rw_tile tile =
            rw_output_tile(run, step->epilogue.output,
                           (rw_span){item * step->rows + rows.first, rows.count}, columns);
        const rw_integer_sink sink = rw_integer_tile_sink(&step->epilogue, placed, &tile,
                                                          (float *)(scratch + step->floats_at));
        run->kernels->multiply_bytes(&left, &right, (rw_span){0, columns.count}, &sink,
                                     (rw_memory){0}, scratch);
        rw_finish_integer_tile(placed, &tile);
    }
}

static void multiply_part(const rw_run *run, const void *state, size_t task, void *scratch) {
    const batched *step = state;
    rw_placed_epilogue placed;
    rw_place_epilogue(run, &step->epilogue.floats, &placed);
    rw_span all = rw_task_rows(&step->tiling, task), part = rw_task_columns(&step->tiling, task);
    for (size_t row = all.first, end = row + all.count; row < end;) {
        rw_span rows = {row % step->rows, rw_lesser(step->rows - row % step->rows, end - row)};
        for (rw_span columns = {0};
             rw_next_chunk(part, step->chunk_columns, step->tiling.column_unit, &columns);)
            multiply_item(run, step, &placed, row / step->rows, rows, columns, scratch);
        row += rows.count;
    }
}

static double part_cycles(const rw_binder *binder, const void *context, size_t rows,
                          size_t columns) {
    const batched *step = context;
    size_t packing = 12 * rw_parts(rows, step->rows); // As long as so many more rows.
    return rw_product_cycles(binder, rows + packing, step->depth / 2 + 8, columns) +
           0.1 * (double)rows * (double)step->depth;
}

static const void *compile_batched(rw_compilation *compilation) {
    const rw_compiled_body **after = RW_NEW(compilation->arena, const rw_compiled_body *, 1);
    return rw_is_bytes(rw_node_input(compilation->node, RW_INTEGER_WEIGHTS)->facts.dtype) &&
                   rw_compile_after_sums(compilation, after)
               ? after
               : NULL;
}

static bool infer_batched(rw_inference *call, const void *compiled) {
    const rw_shape *left = call->inputs[0]->shape, *right = call->inputs[1]->shape;
    int rank = left->rank > right->rank ? left->rank : right->rank;
    if (left->rank < 2 || right->rank < 2 || call->inputs[RW_INTEGER_ZERO]->shape->rank ||
        call->inputs[RW_INTEGER_ZEROS]->shape->rank > 1 ||
        call->inputs[RW_INTEGER_ZEROS]->shape->count != 1 ||
        left->dims[left->rank - 1] != right->dims[right->rank - 2])
        return false;
    int64_t sizes[RW_MAX_RANK];
    for (int back = 1; back <= rank; back++) {
        int64_t a = back <= left->rank ? left->dims[left->rank - back] : 1;
        int64_t b = back <= right->rank ? right->dims[right->rank - back] : 1;
        if (back > 2 && a != b && a != 1 && b != 1)
            return false;
        sizes[rank - back] = back == 1 || (back > 2 && a == 1) ? b : a;
    }
    call->outputs->shape = rw_shape_of(call->shapes, rank, sizes);
    return rw_body_keeps_shape(call, *(const rw_compiled_body *const *)compiled,
                               call->outputs->shape);
}

static void lay_out_scratch(rw_binder *binder, batched *step) {
    // No narrower right side has wider panels than one of `column_unit` columns.
    rw_packed_bytes widest = binder->kernels->byte_layout(step->depth, step->chunk_columns, true);
    widest.panel = step->tiling.column_unit;
    size_t rows = rw_lesser(CHUNK_ROWS, step->rows);
    step->floats_at = rw_sums_scratch(&widest, rows);
    step->left_at = step->floats_at + rows * step->chunk_columns * sizeof(float);
    step->right_at = rw_round_up(step->left_at + rw_gather_scratch(&widest, rows, 1), 64);
    step->zeros_at =
        step->right_at + widest.bytes + rw_round_up(widest.words * widest.columns / 16, 64);
    rw_bind_scratch(binder, step->zeros_at + step->chunk_columns * sizeof(int32_t));
}

static bool bind_batched(rw_binder *binder) {
    batched *step = RW_NEW(binder->arena, batched, 1);
    rw_view left = *rw_bind_input(binder, RW_INTEGER_INPUT, RW_STRIDED);
    rw_view right = *rw_bind_input(binder, RW_INTEGER_WEIGHTS, RW_STRIDED);
    step->is_transposed = !rw_view_has_layout(&right, RW_LINES);
    step->left = rw_bind_batched_side(binder, left);
    step->right = rw_bind_batched_side(binder, step->is_transposed ? rw_view_flip(&right) : right);
    step->left_zero = rw_bind_input(binder, RW_INTEGER_ZERO, RW_DENSE);
    step->right_zero = rw_bind_input(binder, RW_INTEGER_ZEROS, RW_DENSE);
    step->rows = (size_t)left.sizes[left.rank - 2];
    step->depth = rw_view_columns(&left);
    step->epilogue =
        rw_bind_integer_epilogue(binder, *(const rw_compiled_body *const *)binder->compiled);
    const rw_view *output = step->epilogue.output;
    size_t columns = rw_view_columns(output), unit = 4 * binder->kernels->lanes;
    step->tiling = (rw_tiling){rw_view_rows(output), columns, .column_unit = unit};
    rw_choose_parts(binder, &step->tiling, part_cycles, step);
    rw_refine_parts(binder, &step->tiling, rw_greater(step->rows, 256));
    size_t fitting = rw_lesser(MOST_PACKED_BYTES / step->depth + 1, 512);
    step->chunk_columns = rw_round_up(rw_lesser(fitting, columns), unit);
    lay_out_scratch(binder, step);
    rw_add_step(binder,
                (rw_step){.task = multiply_part,
                          .tasks = rw_tiling_tasks(&step->tiling),
                          .state = step,
                          .flops = 2.0 * (double)rw_view_count(output) * (double)step->depth,
                          .label = "_IntegerProduct (batched)"});
    return true;
}

const rw_step_kind rw_integer_batch_step = {
    .compile = compile_batched, .infer = infer_batched, .bind = bind_batched};

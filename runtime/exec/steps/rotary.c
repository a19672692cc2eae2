// The step for _Rotary.
#include "exec/steps/kinds.h"

enum { INPUT, COSINES, SINES, OUTPUT, VIEW_COUNT };

typedef struct rotary {
    rw_view views[VIEW_COUNT]; // Of equal sizes: [planes..., rows, columns].
    size_t tasks;
    bool interleaved;
} rotary;

static void rotary_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    (void)scratch;
    const rotary *step = state;
    int row_axis = step->views->rank - 2;
    size_t rows = (size_t)step->views->sizes[row_axis], strides[VIEW_COUNT];
    rw_span share = rw_share(rw_view_rows(step->views), 1, step->tasks, index);
    for (size_t row = share.first, end = row + share.count, count; row < end; row += count) {
        count = rw_lesser(rows - row % rows, end - row);
        float *data[VIEW_COUNT];
        for (int i = 0; i < VIEW_COUNT; i++) {
            const rw_view *view = &step->views[i];
            data[i] = (float *)rw_view_data(run, view) + rw_view_locate(view, row_axis + 1, row);
            strides[i] = (size_t)view->strides[row_axis];
        }
        run->kernels->rotate(&(rw_rows){data[INPUT], data[OUTPUT], strides[INPUT], strides[OUTPUT],
                                        count, rw_view_columns(step->views)},
                             (rw_rotation){data[COSINES], data[SINES], strides[COSINES],
                                           strides[SINES], step->interleaved});
    }
}

static const void *compile_rotary(rw_compilation *compilation) {
    bool interleaved = rw_node_int(compilation->node, "interleaved");
    return rw_is_f32(compilation->node)
               ? rw_duplicate(compilation->arena, &interleaved, 1, sizeof interleaved)
               : NULL;
}

// Declines tables that are broadcast along the last axis.
static bool infer_rotary(rw_inference *call, const void *compiled) {
    (void)compiled;
    const rw_shape *input = call->inputs[INPUT]->shape, *whole = input;
    if (input->rank < 2 || input->dims[input->rank - 1] % 2)
        return false;
    for (int i = COSINES; i <= SINES && whole; i++) {
        const rw_shape *table = call->inputs[i]->shape;
        if (!table->rank || table->dims[table->rank - 1] != input->dims[input->rank - 1])
            return false;
        whole = rw_shape_broadcast(call->shapes, whole, table);
    }
    if (whole)
        call->outputs->shape = whole;
    return whole;
}

static bool bind_rotary(rw_binder *binder) {
    const rw_shape *shape = rw_output_shape(binder, 0);
    rotary *step = RW_NEW(binder->arena, rotary, 1);
    step->interleaved = *(const bool *)binder->compiled;
    for (int i = INPUT; i < OUTPUT; i++)
        step->views[i] =
            rw_view_broadcast(rw_bind_input(binder, i, RW_LINES), shape->rank, shape->dims);
    step->views[OUTPUT] = *rw_bind_output(binder, 0, RW_LINES);
    double flops = 3 * (double)shape->count;
    step->tasks =
        rw_count_tasks(binder, flops / (double)binder->kernels->lanes, rw_view_rows(step->views));
    rw_add_step(
        binder,
        (rw_step){.task = rotary_task, .tasks = step->tasks, .state = step, .flops = flops});
    return true;
}

const rw_step_kind rw_rotary_step = {
    .compile = compile_rotary, .infer = infer_rotary, .bind = bind_rotary};

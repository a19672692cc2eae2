// Steps for softmax and the norms, which work on each row of the last axis alone.
#include "exec/steps/kinds.h"

typedef struct rowwise {
    const rw_view *input, *output, *scale, *shift;
    size_t tasks;
    rw_norm norm;
} rowwise;

static rw_rows rows_of_task(const rw_run *run, const rowwise *step, size_t index) {
    rw_span rows = rw_share(rw_view_rows(step->input), 1, step->tasks, index);
    size_t from = rw_view_row_stride(step->input), to = rw_view_row_stride(step->output);
    return (rw_rows){(const float *)rw_view_data(run, step->input) + rows.first * from,
                     (float *)rw_view_data(run, step->output) + rows.first * to,
                     from,
                     to,
                     rows.count,
                     rw_view_columns(step->input)};
}

static void softmax_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    (void)scratch;
    rw_rows rows = rows_of_task(run, state, index);
    run->kernels->softmax(&rows, 1);
}

static void log_softmax_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    (void)scratch;
    rw_rows rows = rows_of_task(run, state, index);
    run->kernels->log_softmax(&rows);
}

static void norm_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    (void)scratch;
    const rowwise *step = state;
    rw_rows rows = rows_of_task(run, step, index);
    rw_norm norm = step->norm;
    norm.scale = step->scale ? rw_view_data(run, step->scale) : NULL;
    norm.shift = step->shift ? rw_view_data(run, step->shift) : NULL;
    run->kernels->normalize(&rows, norm);
}

static bool add_step(rw_binder *binder, rowwise step, rw_task *task, double flops_per_element) {
    step.input = rw_bind_input(binder, 0, RW_ROWS);
    step.output = rw_bind_output_over(binder, 0, RW_ROWS, step.input);
    size_t rows = rw_view_rows(step.input);
    double flops = flops_per_element * (double)rw_view_count(step.input);
    step.tasks =
        rw_count_tasks(binder, flops / (double)binder->kernels->lanes + 30 * (double)rows, rows);
    rw_add_step(binder, (rw_step){.task = task,
                                  .tasks = step.tasks,
                                  .flops = flops,
                                  .state = rw_duplicate(binder->arena, &step, 1, sizeof step)});
    return true;
}

static bool bind_softmax(rw_binder *binder) {
    rw_task *task = binder->node->op->key == RW_OP_Softmax ? softmax_task : log_softmax_task;
    return rw_is_f32(binder->node) && add_step(binder, (rowwise){0}, task, 12);
}

static const void *compile_norm(rw_compilation *compilation) {
    const rw_node *node = compilation->node;
    const rw_norm norm = {.epsilon = rw_node_float(node, "epsilon"),
                          .centers = node->op->key == RW_OP__LayerNorm};
    return rw_is_f32(node) ? rw_duplicate(compilation->arena, &norm, 1, sizeof norm) : NULL;
}

// The scale and the shift must have one number for each column.
static bool infer_norm(rw_inference *call, const void *compiled) {
    (void)compiled;
    const rw_shape *whole = call->outputs->shape = call->inputs[0]->shape;
    for (int i = 1; whole->rank && i < call->input_count; i++) {
        const rw_shape *shape = call->inputs[i] ? call->inputs[i]->shape : NULL;
        int64_t columns = whole->dims[whole->rank - 1];
        if (shape && !(shape->count == columns && shape->rank && shape->rank <= whole->rank &&
                       shape->dims[shape->rank - 1] == columns))
            return false;
    }
    return whole->rank;
}

static const rw_view *optional_input(rw_binder *binder, int index) {
    return rw_node_input(binder->node, index) ? rw_bind_input(binder, index, RW_DENSE) : NULL;
}

static bool bind_norm(rw_binder *binder) {
    rowwise step = {.norm = *(const rw_norm *)binder->compiled};
    step.scale = optional_input(binder, 1);
    step.shift = optional_input(binder, 2);
    return add_step(binder, step, norm_task, 8);
}

const rw_step_kind rw_softmax_step = {.bind = bind_softmax};
const rw_step_kind rw_norm_step = {.compile = compile_norm, .infer = infer_norm, .bind = bind_norm};

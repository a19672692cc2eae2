// Steps for softmax and the norms, which work on each row of the last axis alone.
#include "exec/planners.h"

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

static bool add_step(rw_planner *planner, rowwise step, rw_task *task, double flops_per_element) {
    step.input = rw_plan_input(planner, 0, RW_ROWS);
    step.output = rw_plan_output_over(planner, 0, RW_ROWS, step.input);
    size_t rows = rw_view_rows(step.input);
    double flops = flops_per_element * (double)rw_view_count(step.input);
    step.tasks =
        rw_plan_tasks(planner, flops / (double)planner->kernels->lanes + 30 * (double)rows, rows);
    rw_plan_step(planner, (rw_step){.task = task,
                                    .tasks = step.tasks,
                                    .flops = flops,
                                    .state = rw_duplicate(planner->arena, &step, 1, sizeof step)});
    return true;
}

bool rw_plan_softmax(rw_planner *planner) {
    rw_task *task = rw_op_is(planner->node->op, "Softmax") ? softmax_task : log_softmax_task;
    return rw_plan_is_f32(planner) && add_step(planner, (rowwise){0}, task, 12);
}

static bool is_per_column(const rw_planner *planner, int index) {
    const rw_shape *whole = rw_plan_input_shape(planner, 0);
    if (!rw_node_input(planner->node, index))
        return true;
    const rw_shape *shape = rw_plan_input_shape(planner, index);
    int64_t columns = whole->dims[whole->rank - 1];
    return shape->count == columns && shape->rank && shape->dims[shape->rank - 1] == columns;
}

static const rw_view *optional_input(rw_planner *planner, int index) {
    return rw_node_input(planner->node, index) ? rw_plan_input(planner, index, RW_DENSE) : NULL;
}

bool rw_plan_norm(rw_planner *planner) {
    const rw_node *node = planner->node;
    if (!rw_plan_is_f32(planner) || rw_plan_input_shape(planner, 0) != node->outputs->facts.shape ||
        !node->outputs->facts.shape->rank || !is_per_column(planner, 1) ||
        !is_per_column(planner, 2))
        return false;
    rowwise step = {.norm = {.epsilon = rw_node_float(node, "epsilon"),
                             .centers = rw_op_is(node->op, "_LayerNorm")}};
    step.scale = optional_input(planner, 1);
    step.shift = optional_input(planner, 2);
    return add_step(planner, step, norm_task, 8);
}

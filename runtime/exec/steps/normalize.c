// Steps for softmax and the norms, which work on each row of the last axis alone.
#include "exec/steps/kinds.h"

typedef struct rowwise {
    uint64_t kind; // The key of its op.
    const rw_view *input, *output, *scale, *shift;
    size_t tasks;
    rw_norm norm;
    rw_instruction quantizing; // For an output of bytes.
} rowwise;

enum { ROWS_TO_QUANTIZE = 16 }; // At once, by way of the scratch.

static void work_on_rows(const rw_run *run, const rowwise *step, rw_span span, float *to,
                         size_t stride) {
    size_t from = rw_view_row_stride(step->input);
    const rw_rows rows = {(const float *)rw_view_data(run, step->input) + span.first * from,
                          to,
                          from,
                          stride,
                          span.count,
                          rw_view_columns(step->input)};
    rw_norm norm = step->norm;
    norm.scale = step->scale ? rw_view_data(run, step->scale) : NULL;
    norm.shift = step->shift ? rw_view_data(run, step->shift) : NULL;
    if (step->kind == RW_OP_Softmax)
        run->kernels->softmax(&rows, 1);
    else if (step->kind == RW_OP_LogSoftmax)
        run->kernels->log_softmax(&rows);
    else
        run->kernels->normalize(&rows, norm);
}

static void rows_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    const rowwise *step = state;
    rw_span all = rw_share(rw_view_rows(step->input), 1, step->tasks, index);
    size_t stride = rw_view_row_stride(step->output), columns = rw_view_columns(step->input);
    void *output = rw_view_data(run, step->output);
    if (step->output->dtype == RW_F32) {
        work_on_rows(run, step, all, (float *)output + all.first * stride, stride);
        return;
    }
    for (size_t row = all.first, end = row + all.count; row < end; row += ROWS_TO_QUANTIZE) {
        rw_span rows = {row, rw_lesser(ROWS_TO_QUANTIZE, end - row)};
        work_on_rows(run, step, rows, scratch, columns);
        rw_tile tile = {scratch,
                        NULL,
                        columns,
                        stride,
                        rows.count,
                        columns,
                        .bytes = (uint8_t *)output + row * stride};
        if (stride == columns) { // One long row has no ragged ends.
            tile.columns = tile.input_stride = tile.output_stride = columns * rows.count;
            tile.rows = 1;
        }
        run->kernels->program(&(rw_program){&step->quantizing, .count = 1}, NULL, &tile);
    }
}

static bool add_step(rw_binder *binder, rowwise step) {
    step.input = rw_bind_input(binder, 0, RW_ROWS);
    step.output = rw_bind_output_over(binder, 0, RW_ROWS, step.input);
    size_t rows = rw_view_rows(step.input);
    if (step.output->dtype != RW_F32)
        rw_bind_scratch(binder, rw_lesser(ROWS_TO_QUANTIZE, rows) * rw_view_columns(step.input) *
                                    sizeof(float));
    double flops_per_element = step.kind == RW_OP_Softmax || step.kind == RW_OP_LogSoftmax ? 12 : 8;
    double flops = flops_per_element * (double)rw_view_count(step.input);
    step.tasks =
        rw_count_tasks(binder, flops / (double)binder->kernels->lanes + 30 * (double)rows, rows);
    rw_add_step(binder, (rw_step){.task = rows_task,
                                  .tasks = step.tasks,
                                  .flops = flops,
                                  .state = rw_duplicate(binder->arena, &step, 1, sizeof step)});
    return true;
}

static bool bind_softmax(rw_binder *binder) {
    return rw_is_f32(binder->node) && add_step(binder, (rowwise){.kind = binder->node->op->key});
}

static const void *compile_norm(rw_compilation *compilation) {
    const rw_node *node = compilation->node;
    rowwise step = {node->op->key, .norm.epsilon = rw_node_float(node, "epsilon")};
    if (step.kind == RW_OP__QuantizeRows) {
        step.kind = rw_node_string_is(node, "kind", "Softmax")    ? RW_OP_Softmax
                    : rw_node_string_is(node, "kind", "_RmsNorm") ? RW_OP__RmsNorm
                                                                  : RW_OP__LayerNorm;
        step.quantizing = (rw_instruction){
            RW_DO_QUANTIZE, .index = node->outputs->facts.dtype == RW_I8,
            .value = rw_node_float(node, "multiplier"), .limit = (float)rw_node_int(node, "zero")};
    }
    step.norm.centers = step.kind == RW_OP__LayerNorm;
    return node->inputs->value->facts.dtype == RW_F32
               ? rw_duplicate(compilation->arena, &step, 1, sizeof step)
               : NULL;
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
    rowwise step = *(const rowwise *)binder->compiled;
    step.scale = optional_input(binder, 1);
    step.shift = optional_input(binder, 2);
    return add_step(binder, step);
}

const rw_step_kind rw_softmax_step = {.bind = bind_softmax};
const rw_step_kind rw_norm_step = {.compile = compile_norm, .infer = infer_norm, .bind = bind_norm};

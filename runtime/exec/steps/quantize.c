// Quantizing over a tensor's own range: one pass finds that, and another makes the bytes.
#include "exec/steps/kinds.h"

typedef struct quantizing {
    const rw_view *input, *bytes, *scale, *zero;
    const rw_view *ranges; // One for each task, if there are several.
    size_t tasks;
} quantizing;

static rw_span share_of(const quantizing *step, size_t task) {
    return rw_share(rw_view_count(step->input), 64, step->tasks, task);
}

static rw_range range_of_share(const rw_run *run, const quantizing *step, size_t task) {
    rw_span share = share_of(step, task);
    return run->kernels->find_range((const float *)rw_view_data(run, step->input) + share.first,
                                    share.count);
}

static void range_task(const rw_run *run, const void *state, size_t task, void *scratch) {
    (void)scratch;
    const quantizing *step = state;
    ((rw_range *)rw_view_data(run, step->ranges))[task] = range_of_share(run, step, task);
}

static void quantize_task(const rw_run *run, const void *state, size_t task, void *scratch) {
    (void)scratch;
    const quantizing *step = state;
    rw_range range =
        step->ranges ? run->kernels->find_range(rw_view_data(run, step->ranges), 2 * step->tasks)
                     : range_of_share(run, step, 0);
    float scale = range.low == range.high ? 1 : (range.high - range.low) / 255, below = -range.low;
    uint8_t zero;
    run->kernels->quantize(&zero, &below, 1, scale, 0);
    if (task == 0) {
        *(float *)rw_view_data(run, step->scale) = scale;
        *(uint8_t *)rw_view_data(run, step->zero) = zero;
    }
    rw_span share = share_of(step, task);
    run->kernels->quantize((uint8_t *)rw_view_data(run, step->bytes) + share.first,
                           (const float *)rw_view_data(run, step->input) + share.first, share.count,
                           scale, zero);
}

static bool infer_dynamic(rw_inference *call, const void *compiled) {
    (void)compiled;
    call->outputs[0].shape = call->inputs[0]->shape;
    call->outputs[1].shape = call->outputs[2].shape = rw_shape_of(call->shapes, 0, NULL);
    return true;
}

static bool bind_dynamic(rw_binder *binder) {
    if (binder->node->inputs->value->facts.dtype != RW_F32)
        return false;
    quantizing *step = RW_NEW(binder->arena, quantizing, 1);
    step->input = rw_bind_input(binder, 0, RW_DENSE);
    step->bytes = rw_bind_output(binder, 0, RW_DENSE);
    step->scale = rw_bind_output(binder, 1, RW_DENSE);
    step->zero = rw_bind_output(binder, 2, RW_DENSE);
    // Rows that another core made are dear to fetch, so even a small tensor is worth sharing.
    step->tasks = rw_count_tasks(binder, (double)rw_view_count(step->input), binder->threads);
    rw_step quantize = {.task = quantize_task, .tasks = step->tasks, .state = step};
    if (step->tasks > 1) {
        step->ranges = rw_bind_temporary(binder, 2 * step->tasks);
        rw_add_step(
            binder,
            (rw_step){.task = range_task, .tasks = step->tasks, .state = step, .label = "(range)"});
    }
    rw_add_step(binder, quantize);
    return true;
}

const rw_step_kind rw_dynamic_quantizing_step = {.infer = infer_dynamic, .bind = bind_dynamic};

// Steps for pools.
#include "exec/steps/kinds.h"
#include "ops/support/window.h"

#include <float.h>
#include <math.h>

enum { DEPTH, HEIGHT, WIDTH };

typedef struct pool {
    const rw_view *input, *output; // Channels last.
    rw_window window;
    size_t lines, tasks;
    bool averages, pads_with_zeros;
} pool;

static rw_span clip(const rw_window_axis *axis, size_t position) {
    return rw_clip_window(position * (size_t)axis->stride, (size_t)axis->taps, (size_t)axis->before,
                          (size_t)axis->input);
}

static void pool_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    (void)scratch;
    const pool *step = state;
    const rw_window_axis *axes = step->window.axes;
    int rank = step->input->rank;
    const int64_t *strides = step->input->strides;
    rw_pool_line job = {.plane_stride = (size_t)strides[rank - 4],
                        .line_stride = (size_t)strides[rank - 3],
                        .pixel_stride = (size_t)strides[rank - 2],
                        .output_stride = (size_t)step->output->strides[rank - 2],
                        .input_width = (size_t)axes[WIDTH].input,
                        .output_width = (size_t)axes[WIDTH].output,
                        .channels = rw_view_columns(step->input),
                        .taps = (size_t)axes[WIDTH].taps,
                        .step = (size_t)axes[WIDTH].stride,
                        .before = (size_t)axes[WIDTH].before,
                        .averages = step->averages};
    float start = step->averages ? -0.0F : rank == 5 ? -INFINITY : -FLT_MAX;
    job.clipped_start = step->pads_with_zeros ? 0 : start;
    size_t height = (size_t)axes[HEIGHT].output, depth = (size_t)axes[DEPTH].output;
    rw_span share = rw_share(step->lines, 1, step->tasks, index);
    for (size_t line = share.first; line < share.first + share.count; line++) {
        rw_span planes = clip(&axes[DEPTH], line / height % depth);
        rw_span lines = clip(&axes[HEIGHT], line % height);
        job.planes = planes.count;
        job.lines = lines.count;
        job.start = lines.count < (size_t)axes[HEIGHT].taps ? job.clipped_start : start;
        size_t from = line / height / depth * (size_t)strides[0] + planes.first * job.plane_stride +
                      lines.first * job.line_stride;
        int64_t to = rw_view_locate(step->output, rank - 2, line);
        if (step->input->dtype != RW_F32) {
            run->kernels->pool_bytes(&(rw_byte_pool_line){
                job, (const uint8_t *)rw_view_data(run, step->input) + from,
                (uint8_t *)rw_view_data(run, step->output) + to, step->input->dtype == RW_I8});
            continue;
        }
        job.input = (const float *)rw_view_data(run, step->input) + from;
        job.output = (float *)rw_view_data(run, step->output) + to;
        run->kernels->pool(&job);
    }
}

static bool bind_pool(rw_binder *binder) {
    const rw_node *node = binder->node;
    rw_dtype dtype = node->outputs->facts.dtype;
    if (!rw_is_f32(node) && !(node->op->key == RW_OP_MaxPool && (dtype == RW_U8 || dtype == RW_I8)))
        return false;
    rw_tensor input = rw_input_type(binder, 0), output = rw_output_type(binder, 0);
    if (input.sizes[input.rank - 1] != output.sizes[output.rank - 1])
        return false; // It pools channels, or they come first.
    pool step = {.window = rw_node_window(node, &input, NULL, &output),
                 .pads_with_zeros = node->op->key == RW_OP__PaddedMaxPool,
                 .averages = node->op->key == RW_OP_AvgPool || node->op->key == RW_OP_AvgPool3D};
    if (step.window.channels_first)
        return false;
    const rw_window_axis *axes = step.window.axes;
    step.input = rw_bind_input(binder, 0, RW_LINES);
    step.output = rw_bind_output(binder, 0, RW_LINES);
    step.lines = (size_t)(step.window.batch * axes[DEPTH].output * axes[HEIGHT].output);
    double flops = (double)rw_view_count(step.output) * (double)axes[DEPTH].taps *
                   (double)axes[HEIGHT].taps * (double)axes[WIDTH].taps;
    step.tasks = rw_count_tasks(binder, 2 * flops / (double)binder->kernels->lanes, step.lines);
    rw_add_step(binder, (rw_step){.task = pool_task,
                                  .tasks = step.tasks,
                                  .flops = flops,
                                  .state = rw_duplicate(binder->arena, &step, 1, sizeof step)});
    return true;
}

const rw_step_kind rw_pool_step = {.bind = bind_pool};

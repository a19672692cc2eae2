// Steps for bilinear and nearest resizing.
#include "exec/steps/kinds.h"
#include "ops/support/positions.h"

#include <string.h>

enum { BATCH, HEIGHT, WIDTH };

typedef struct resize {
    const rw_view *input, *output;
    const rw_mix *lines, *pixels;
    size_t tasks;
    bool mixes;
} resize;

static void pick_pixels(const rw_resize_line *job) {
    for (size_t x = 0; x < job->output_width; x++)
        memcpy(job->output + x * job->output_stride,
               job->image + job->line.low + job->pixels[x].low, job->channels * sizeof(float));
}

static void resize_task(const rw_run *run, const void *state, size_t index, void *scratch) {
    (void)scratch;
    const resize *step = state;
    const rw_view *output = step->output;
    size_t height = (size_t)output->sizes[HEIGHT];
    rw_span share = rw_share((size_t)output->sizes[BATCH] * height, 1, step->tasks, index);
    for (size_t line = share.first; line < share.first + share.count; line++) {
        rw_resize_line job = {.image = (float *)rw_view_data(run, step->input) +
                                       rw_view_locate(step->input, 1, line / height),
                              .output = (float *)rw_view_data(run, output) +
                                        rw_view_locate(output, 2, line),
                              .line = step->lines[line % height],
                              .pixels = step->pixels,
                              .output_width = (size_t)output->sizes[WIDTH],
                              .output_stride = (size_t)output->strides[WIDTH],
                              .channels = rw_view_columns(output)};
        (step->mixes ? run->kernels->resize : pick_pixels)(&job);
    }
}

static const rw_mix *mixes_along(rw_binder *binder, const resize *step, int axis) {
    int64_t count = step->output->sizes[axis], stride = step->input->strides[axis];
    rw_mix *mixes = RW_NEW(binder->arena, rw_mix, (size_t)count);
    for (int64_t i = 0; i < count; i++) {
        rw_blend blend = rw_resize_blend(binder->node, step->input->sizes[axis], count, i);
        mixes[i] =
            (rw_mix){(size_t)(blend.low * stride), (size_t)(blend.high * stride), blend.share};
    }
    return mixes;
}

static bool bind_resize(rw_binder *binder) {
    if (!rw_is_f32(binder->node))
        return false;
    resize *step = RW_NEW(binder->arena, resize, 1);
    step->input = rw_bind_input(binder, 0, RW_LINES);
    step->output = rw_bind_output(binder, 0, RW_LINES);
    step->lines = mixes_along(binder, step, HEIGHT);
    step->pixels = mixes_along(binder, step, WIDTH);
    step->mixes = binder->node->op->key == RW_OP_ResizeBilinear;
    size_t pixels = rw_view_rows(step->output);
    size_t vectors = pixels * rw_parts(rw_view_columns(step->output), binder->kernels->lanes);
    step->tasks =
        rw_count_tasks(binder, 5 * (double)vectors, pixels / (size_t)step->output->sizes[WIDTH]);
    rw_add_step(binder,
                (rw_step){.task = resize_task,
                          .tasks = step->tasks,
                          .state = step,
                          .flops = step->mixes ? 9 * (double)rw_view_count(step->output) : 0});
    return true;
}

const rw_step_kind rw_resize_step = {.bind = bind_resize};

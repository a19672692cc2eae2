// Depthwise convolutions of bytes. Their windows are so small that float32 holds every sum exactly,
// so the float kernel runs on a few lines at a time, which are widened in cache.
#include "exec/contract/integer.h"

enum { MOST_TAPS = (1 << 24) / (255 * 255) };

typedef struct centering {
    const rw_tensor *filter;
    const int32_t *zeros;
} centering;

static void center_filter(void *packed, const void *context) {
    const centering *job = context;
    for (int64_t i = 0, count = rw_tensor_count(job->filter); i < count; i++)
        ((float *)packed)[i] =
            (float)(rw_tensor_integer(job->filter, i) - job->zeros[i % job->filter->sizes[3]]);
}

const float *rw_pack_integer_depthwise(rw_compilation *compilation, const rw_tensor *filter,
                                       const int32_t *zeros, const char *form) {
    if (filter->sizes[2] != 1 || filter->sizes[0] * filter->sizes[1] > MOST_TAPS)
        return NULL;
    const centering job = {filter, zeros};
    return rw_pack_input(
        compilation, RW_INTEGER_WEIGHTS,
        (rw_packing){form, (size_t)rw_tensor_count(filter) * sizeof(float), center_filter, &job});
}

typedef struct filtering {
    rw_integer_input input;
    const rw_view *output;
    const float *weights;
    const rw_body *after;
    size_t channels, lines, ring, tasks;
} filtering;

static void widen_line(const rw_run *run, const filtering *step, const rw_byte_windows *input,
                       size_t line, float *to) {
    size_t width = input->shape.x.input, stride = input->shape.pixel_stride;
    size_t together = stride == step->channels ? width : 1;
    for (size_t x = 0; x < width; x += together)
        run->kernels->center_bytes(to + x * step->channels,
                                   input->data + (line * width + x) * stride,
                                   together * step->channels, input->zero, input->is_signed);
}

static void filter_lines(const rw_run *run, const void *state, size_t task, void *scratch) {
    const filtering *step = state;
    const rw_byte_windows input = rw_place_bytes(run, &step->input, 0);
    const rw_slide *y = &input.shape.y, *x = &input.shape.x;
    size_t channels = step->channels, line_size = x->input * channels;
    float *ring = scratch, *sums = ring + rw_round_up(step->ring * line_size, 16);
    rw_depthwise job = {
        input.shape, step->ring, step->weights, channels, {sums, .stride = channels}};
    job.windows.data = ring;
    job.windows.channels = job.windows.pixel_stride = channels;
    rw_operand operands[RW_MAX_OPERANDS];
    rw_body_operands(run, step->after, operands);
    rw_span share = rw_share(step->lines, 1, step->tasks, task);
    size_t widened = 0; // Lines of the batch before this one are done.
    for (size_t line = share.first; line < share.first + share.count; line++) {
        size_t top = line / y->output * y->input;
        rw_span read = rw_clip_window(line % y->output * y->stride, (y->taps - 1) * y->dilation + 1,
                                      (size_t)y->padding, y->input);
        for (widened = rw_greater(widened, top + read.first);
             widened < top + read.first + read.count; widened++)
            widen_line(run, step, &input, widened, ring + (widened - top) % step->ring * line_size);
        run->kernels->depthwise(&job, (rw_span){line % y->output, 1});
        rw_tile tile = rw_result_tile(run, step->output, (rw_span){line * x->output, x->output},
                                      (rw_span){0, channels});
        tile.input = sums;
        tile.input_stride = channels;
        run->kernels->program(&step->after->program, operands, &tile);
    }
}

void rw_bind_integer_depthwise(rw_binder *binder, const rw_integer_input *input,
                               const float *weights, const rw_compiled_body *after) {
    const rw_slide *y = &input->windows.y, *x = &input->windows.x;
    filtering *step = RW_NEW(binder->arena, filtering, 1);
    *step = (filtering){*input, .weights = weights, .channels = rw_view_columns(input->bytes),
                        .ring = rw_lesser((y->taps - 1) * y->dilation + 1, y->input)};
    step->after = rw_bind_body(binder, after, rw_output_shape(binder, 0), 0);
    step->output = rw_bind_output(binder, 0, RW_ROWS);
    step->lines = rw_view_rows(step->output) / x->output;
    double count = (double)rw_view_count(step->output), taps = (double)(y->taps * x->taps);
    step->tasks =
        rw_count_tasks(binder, count * (taps / (double)binder->kernels->lanes + after->cycles),
                       rw_greater(binder->threads, step->lines / 8));
    rw_bind_scratch(binder,
                    ((step->ring * x->input + x->output) * step->channels + 16) * sizeof(float));
    rw_add_step(binder, (rw_step){.task = filter_lines,
                                  .tasks = step->tasks,
                                  .state = step,
                                  .flops = 2 * count * taps,
                                  .label = "_IntegerConvolution (depthwise)"});
}

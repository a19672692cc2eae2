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
    const float *weights;
    rw_integer_epilogue epilogue;
    size_t channels, block, lines, ring, tasks;
} filtering;

static void filter_block(const rw_run *run, const filtering *step, const rw_placed_epilogue *placed,
                         rw_span lines, rw_span channels, float *ring) {
    rw_byte_windows input = rw_place_bytes(run, &step->input, channels.first);
    input.shape.channels = channels.count;
    const rw_slide *y = &input.shape.y, *x = &input.shape.x;
    size_t line_size = x->input * channels.count, stride = rw_round_up(channels.count, 16);
    float *sums = ring + rw_round_up(step->ring * line_size, 16);
    rw_depthwise job = {input.shape,
                        step->ring,
                        step->weights + channels.first,
                        step->channels,
                        {sums, .stride = stride}};
    job.windows.data = ring;
    job.windows.pixel_stride = channels.count;
    size_t widened = 0; // Lines of the batch before this one are done.
    for (size_t line = lines.first; line < lines.first + lines.count; line++) {
        size_t top = line / y->output * y->input;
        rw_span read = rw_clip_window(line % y->output * y->stride, (y->taps - 1) * y->dilation + 1,
                                      (size_t)y->padding, y->input);
        for (widened = rw_greater(widened, top + read.first);
             widened < top + read.first + read.count; widened++)
            run->kernels->center_bytes(ring + (widened - top) % step->ring * line_size, &input,
                                       (rw_span){widened * x->input, x->input});
        run->kernels->depthwise(&job, (rw_span){line % y->output, 1});
        rw_finish_sums(run, &step->epilogue, placed, (rw_span){line * x->output, x->output},
                       channels, sums, true);
    }
}

static void filter_lines(const rw_run *run, const void *state, size_t task, void *scratch) {
    const filtering *step = state;
    rw_placed_epilogue placed;
    rw_place_epilogue(run, &step->epilogue.floats, &placed);
    rw_span lines = rw_share(step->lines, 1, step->tasks, task);
    for (size_t first = 0; first < step->channels; first += step->block)
        filter_block(run, step, &placed, lines,
                     (rw_span){first, rw_lesser(step->block, step->channels - first)}, scratch);
}

void rw_bind_integer_depthwise(rw_binder *binder, const rw_integer_input *input,
                               const float *weights, const rw_compiled_body *after) {
    enum { FLOATS_IN_L1 = 7 << 10 };
    const rw_slide *y = &input->windows.y, *x = &input->windows.x;
    filtering *step = RW_NEW(binder->arena, filtering, 1);
    *step = (filtering){*input, weights, rw_bind_integer_epilogue(binder, after),
                        .channels = rw_view_columns(input->bytes),
                        .ring = rw_lesser((y->taps - 1) * y->dilation + 1, y->input)};
    const rw_view *output = step->epilogue.output;
    step->lines = rw_view_rows(output) / x->output;
    size_t pixels = step->ring * x->input + x->output, unit = 4 * binder->kernels->lanes;
    step->block = rw_greater(FLOATS_IN_L1 / pixels / unit, 1) * unit;
    double count = (double)rw_view_count(output), taps = (double)(y->taps * x->taps);
    step->tasks =
        rw_count_tasks(binder, count * (taps / (double)binder->kernels->lanes + after->cycles),
                       rw_greater(binder->threads, step->lines / 14));
    rw_bind_scratch(binder, (pixels * step->block + 16) * sizeof(float));
    rw_add_step(binder, (rw_step){.task = filter_lines,
                                  .tasks = step->tasks,
                                  .state = step,
                                  .flops = 2 * count * taps,
                                  .label = "_IntegerConvolution (depthwise)"});
}

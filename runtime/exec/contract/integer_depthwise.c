// Depthwise convolutions of bytes, in pieces whose sums stay in L1.
#include "exec/contract/integer.h"

typedef struct packing {
    const rw_kernels *kernels;
    rw_packed_taps filter;
    const rw_byte_source *source;
} packing;

static void pack_filter(void *packed, const void *context) {
    packing job = *(const packing *)context;
    job.filter.data = packed;
    job.kernels->pack_taps(&job.filter, job.source);
}

static rw_packed_taps pack_form(rw_compilation *compilation, rw_packed_taps layout,
                                const rw_byte_source *source, const char *form) {
    const packing job = {compilation->kernels, layout, source};
    form = rw_format(compilation->arena, "%zu lines of %s", layout.lines, form);
    layout.data = (char *)rw_pack_input(compilation, RW_INTEGER_WEIGHTS,
                                        (rw_packing){form, layout.bytes, pack_filter, &job});
    return layout;
}

rw_integer_filter rw_pack_integer_depthwise(rw_compilation *compilation, const rw_tensor *weights,
                                            const rw_byte_source *source, bool has_zeros,
                                            const char *form) {
    const rw_kernels *kernels = compilation->kernels;
    size_t height = (size_t)weights->sizes[0], width = (size_t)weights->sizes[1];
    size_t channels = (size_t)weights->sizes[3];
    rw_integer_filter forms = {
        .upright = pack_form(compilation, kernels->tap_layout(height, width, channels, has_zeros),
                             source, form)};
    if (width == 1 && height > 1)
        forms.turned = pack_form(compilation, kernels->tap_layout(1, height, channels, has_zeros),
                                 source, form);
    return forms;
}

typedef struct filtering {
    rw_integer_input input;
    const rw_packed_taps *filter;
    rw_integer_epilogue epilogue;
    size_t block;                 // Of channels.
    size_t piece, lines_in_chunk; // A chunk is one piece of a line, or whole lines.
    size_t pieces, tasks;
    size_t words_at; // In the scratch, which starts with the sums.
} filtering;

static void filter_chunk(const rw_run *run, const filtering *step, const rw_placed_epilogue *placed,
                         rw_span pixels, char *scratch) {
    rw_byte_windows input = rw_place_bytes(run, &step->input, 0);
    size_t all = step->filter->channels;
    for (size_t first = 0; first < all; first += step->block, input.data += step->block) {
        rw_span channels = {first, rw_lesser(step->block, all - first)};
        input.shape.channels = channels.count;
        for (size_t done = 0; done < pixels.count; done += step->piece)
            run->kernels->filter_bytes(
                &input, step->filter, first,
                (rw_span){pixels.first + done, rw_lesser(step->piece, pixels.count - done)},
                (int32_t *)scratch + done * rw_round_up(channels.count, 16),
                scratch + step->words_at);
        rw_finish_sums(run, &step->epilogue, placed, pixels, channels, (int32_t *)scratch);
    }
}

static void filter_part(const rw_run *run, const void *state, size_t task, void *scratch) {
    const filtering *step = state;
    rw_placed_epilogue placed;
    rw_place_epilogue(run, &step->epilogue.floats, &placed);
    size_t width = step->input.windows.x.output, in_line = rw_parts(width, step->piece);
    rw_span pieces = rw_share(step->pieces, 1, step->tasks, task);
    for (size_t done = 0, count; done < pieces.count; done += count) {
        size_t piece = pieces.first + done, x = piece % in_line * step->piece;
        count = rw_lesser(step->lines_in_chunk, pieces.count - done);
        rw_span pixels = {piece / in_line * width + x, count * rw_lesser(step->piece, width - x)};
        filter_chunk(run, step, &placed, pixels, scratch);
    }
}

static void choose_chunks(filtering *step) {
    enum { SUMS_AT_ONCE = 4096, MOST_UNCUT = 192, BLOCK = 128 };
    const rw_slide *x = &step->input.windows.x;
    size_t channels = step->filter->channels;
    step->block = channels > MOST_UNCUT ? BLOCK : channels;
    size_t pixels = SUMS_AT_ONCE / rw_round_up(step->block, 16);
    // Neighbouring pieces both read what lies under a window.
    size_t longest = rw_greater(pixels, 2 * rw_slide_reach(x, 1)) / x->stride + RW_FILTERED_STRIP;
    size_t even = rw_round_up(rw_parts(x->output, rw_parts(x->output, longest)), RW_FILTERED_STRIP);
    step->piece = rw_lesser(even, x->output);
    step->lines_in_chunk = step->piece == x->output ? rw_greater(1, pixels / x->output) : 1;
}

void rw_bind_integer_depthwise(rw_binder *binder, const rw_integer_input *input,
                               const rw_integer_filter *forms, const rw_compiled_body *after) {
    enum { FEWEST_IN_TASK = 1 << 15 };
    const rw_packed_taps *filter =
        input->windows.x.taps == forms->upright.taps ? &forms->upright : &forms->turned;
    filtering *step = RW_NEW(binder->arena, filtering, 1);
    *step = (filtering){*input, filter, .epilogue = rw_bind_integer_epilogue(binder, after)};
    // The scratch holds what lies under a whole strip of windows, however few there are.
    if (input->windows.x.output == 1)
        step->input.windows.x.stride = 1;
    choose_chunks(step);
    const rw_view *output = step->epilogue.output;
    size_t width = input->windows.x.output, count = (size_t)rw_view_count(output);
    step->pieces = rw_view_rows(output) / width * rw_parts(width, step->piece);
    double cycles = (double)(filter->bands * filter->taps) / (double)binder->kernels->lanes +
                    (after ? after->cycles : 0);
    step->tasks =
        rw_count_tasks(binder, (double)count * cycles,
                       rw_lesser(step->pieces, binder->threads * rw_parts(count / binder->threads,
                                                                          FEWEST_IN_TASK)));
    rw_windows block = step->input.windows;
    block.channels = step->block;
    step->words_at = (step->lines_in_chunk * step->piece + RW_FILTERED_STRIP) *
                     rw_round_up(step->block, 16) * sizeof(int32_t);
    rw_bind_scratch(binder, step->words_at + rw_filter_scratch(filter, &block, step->piece));
    rw_add_step(binder,
                (rw_step){.task = filter_part,
                          .tasks = step->tasks,
                          .state = step,
                          .flops = 2.0 * (double)count * (double)(filter->lines * filter->taps),
                          .label = "_IntegerConvolution (depthwise)"});
}

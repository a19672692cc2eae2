// Presents a convolution's windows as the left side of a product, by their addresses alone.
#include "kernels/vector.h"

typedef struct pointing {
    const rw_windows *windows;
    size_t merged; // taps in a run
    const float *zeros;
    float *spare; // where the next run that overlaps an edge is put together
} pointing;

// Appends the line's pixels from `x` to `end`, with zeros for those that are padding.
INLINE void append_pixels(pointing *state, const float *line, size_t x, size_t end) {
    size_t width = state->windows->x.input, channels = state->windows->channels;
    float *to = state->spare;
    for (; x != end; x++, to += channels) {
        const float *from = x < width ? line + x * channels : state->zeros;
        size_t c = 0;
        for (; c + LANES <= channels; c += LANES)
            vec_store(to + c, vec_load(from + c));
        for (; c < channels; c++)
            to[c] = from[c];
    }
    state->spare = to;
}

// `line` is NULL where it is padding. Neighbouring runs on an edge overlap, as those inside do.
static void point_along_line(pointing *state, const float *line, size_t tap, rw_span outputs,
                             const float **to) {
    const rw_slide *slide = &state->windows->x;
    const float **end = to + outputs.count;
    size_t x = rw_slide_position(slide, outputs.first, tap), step = slide->stride;
    size_t merged = state->merged, pixel_stride = state->windows->pixel_stride;
    size_t inside = line && slide->input >= merged ? slide->input - merged + 1 : 0;
    for (size_t shared = 0; to < end;) {
        if (x < inside) {
            for (; to < end && x < inside; x += step)
                *to++ = line + x * pixel_stride;
            shared = 0;
        } else if (!line || merged == 1) {
            *to++ = state->zeros;
            x += step;
        } else {
            *to++ = state->spare - shared * pixel_stride;
            append_pixels(state, line, x + shared, x + merged);
            shared = step < merged ? merged - step : 0;
            x += step;
        }
    }
}

void KERNEL(point_at_windows)(rw_gemm *gemm, const rw_windows *windows, rw_span pixels,
                              void *scratch) {
    const rw_slide *z = &windows->z, *y = &windows->y, *x = &windows->x;
    size_t merged = rw_taps_in_run(windows), run_length = merged * windows->channels;
    const float **table = scratch;
    gemm->table = table;
    gemm->left_stride = pixels.count;
    gemm->runs = z->taps * y->taps * x->taps / merged;
    float *zeros = (float *)(table + gemm->runs * pixels.count);
    size_t zero_count = run_length * (1 + windows->later_groups);
    memset(zeros, windows->padding_byte, zero_count * sizeof(float));
    pointing state = {windows, merged, zeros, zeros + zero_count};

    for (size_t done = 0; done < pixels.count;) {
        size_t line = (pixels.first + done) / x->output, plane = line / y->output;
        rw_span outputs = {.first = (pixels.first + done) % x->output};
        outputs.count = rw_lesser(x->output - outputs.first, pixels.count - done);
        const float **to = table + done;
        for (size_t z_tap = 0; z_tap < z->taps; z_tap++)
            for (size_t y_tap = 0; y_tap < y->taps; y_tap++) {
                size_t in_z = rw_slide_position(z, plane % z->output, z_tap);
                size_t in_y = rw_slide_position(y, line % y->output, y_tap);
                size_t in_line = (plane / z->output * z->input + in_z) * y->input + in_y;
                const float *from = in_z < z->input && in_y < y->input
                                        ? windows->data + in_line * x->input * windows->pixel_stride
                                        : NULL;
                for (size_t tap = 0; tap < x->taps; tap += merged, to += pixels.count)
                    point_along_line(&state, from, tap, outputs, to);
            }
        done += outputs.count;
    }
}

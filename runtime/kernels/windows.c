// Presents a convolution's windows as the left side of a product, by their addresses alone.
#include "kernels/vector.h"

typedef struct pointing {
    const rw_windows *windows;
    size_t merged; // taps in a run
    const float *zeros;
    float *spare; // where the next run that overlaps an edge is put together
} pointing;

static const float *edge_run(pointing *state, const float *line, size_t x) {
    size_t width = state->windows->x.input, channels = state->windows->channels;
    if (state->merged == 1)
        return state->zeros;
    float *run = state->spare;
    for (size_t tap = 0; tap < state->merged; tap++)
        for (size_t c = 0; c < channels; c++)
            *state->spare++ = x + tap < width ? line[(x + tap) * channels + c] : 0;
    return run;
}

// `line` is NULL where it is padding.
static void point_along_line(pointing *state, const float *line, size_t tap, rw_span outputs,
                             const float **to) {
    const rw_slide *slide = &state->windows->x;
    size_t x = rw_slide_position(slide, outputs.first, tap), step = slide->stride;
    size_t inside = slide->input >= state->merged ? slide->input - state->merged + 1 : 0;
    size_t pixel_stride = state->windows->pixel_stride;
    for (size_t i = 0; i < outputs.count; i++, x += step)
        to[i] = !line        ? state->zeros
                : x < inside ? line + x * pixel_stride
                             : edge_run(state, line, x);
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
    memset(zeros, 0, zero_count * sizeof(float));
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

#include "ops/support/sweep.h"

#include "ops/support/arrange.h"

typedef struct sweeper {
    const rw_window *window;
    bool with_padding;
    void (*visit)(const void *state, rw_sweep_run run);
    const void *state;
} sweeper;

// The taps worth visiting at output positions from `first` to `last`. A pool's window can be far
// larger than its input.
static rw_window_reach useful_taps(const sweeper *sweep, const rw_window_axis *axis, int64_t first,
                                   int64_t last) {
    if (sweep->with_padding)
        return (rw_window_reach){0, axis->taps};
    int64_t gap = -rw_tap_position(axis, last, 0),
            room = axis->input - rw_tap_position(axis, first, 0);
    int64_t end = (room + axis->dilation - 1) / axis->dilation;
    return (rw_window_reach){gap > 0 ? gap / axis->dilation : 0,
                             end < axis->taps ? end : axis->taps};
}

static void sweep_row(const sweeper *sweep, int64_t tap, int64_t output, int64_t input) {
    const rw_window_axis *axis = &sweep->window->axes[RW_WINDOW_AXES - 1];
    rw_window_reach taps = useful_taps(sweep, axis, 0, axis->output - 1);
    for (int64_t t = taps.first; t < taps.end; t++) {
        rw_window_reach reach = input < 0 ? (rw_window_reach){0, 0} : rw_tap_reach(axis, t);
        int64_t edges[] = {0, reach.first, reach.end, axis->output};
        for (int part = 0; part < 3; part++) {
            rw_sweep_run run = {tap * axis->taps + t, output * axis->output + edges[part],
                                edges[part + 1] - edges[part], -1, 0};
            if (part == 1 && run.count) {
                run.input = input * axis->input + rw_tap_position(axis, reach.first, t);
                run.step = run.count > 1 ? axis->stride : 0;
            }
            if (run.count && (part == 1 || sweep->with_padding))
                sweep->visit(sweep->state, run);
        }
    }
}

// `tap`, `output` and `input` number the positions on the axes so far; `input` is -1 in the
// padding. NOLINTNEXTLINE(misc-no-recursion): a level for each axis.
static void sweep_axis(const sweeper *sweep, int level, int64_t tap, int64_t output,
                       int64_t input) {
    if (level == RW_WINDOW_AXES - 1) {
        sweep_row(sweep, tap, output, input);
        return;
    }
    const rw_window_axis *axis = &sweep->window->axes[level];
    for (int64_t p = 0; p < axis->output; p++) {
        rw_window_reach taps = useful_taps(sweep, axis, p, p);
        for (int64_t t = taps.first; t < taps.end; t++) {
            int64_t position = rw_tap_position(axis, p, t);
            bool is_inside = input >= 0 && position >= 0 && position < axis->input;
            if (is_inside || sweep->with_padding)
                sweep_axis(sweep, level + 1, tap * axis->taps + t, output * axis->output + p,
                           is_inside ? input * axis->input + position : -1);
        }
    }
}

void rw_sweep(const rw_window *window, bool with_padding,
              void (*visit)(const void *state, rw_sweep_run run), const void *state) {
    for (int64_t n = 0; n < window->batch; n++)
        sweep_axis(&(sweeper){window, with_padding, visit, state}, 0, 0, n, n);
}

static const void *swap_channels(rw_arena *scratch, const rw_tensor *images, rw_dtype dtype,
                                 const void *data, bool are_first) {
    int64_t pixels = rw_count_axes(images, 2, images->rank), channels = images->sizes[1];
    int64_t sizes[] = {images->sizes[0], are_first ? channels : pixels,
                       are_first ? pixels : channels};
    void *swapped = rw_alloc(scratch, rw_tensor_count(images), rw_dtype_size(dtype));
    rw_permute(swapped, data, rw_dtype_size(dtype), 3, sizes, (int[]){0, 2, 1});
    return swapped;
}

const void *rw_read_pixels(rw_arena *scratch, const rw_window *window, const rw_tensor *images,
                           rw_dtype dtype) {
    const void *data = rw_read_as(scratch, images, dtype);
    return window->channels_first ? swap_channels(scratch, images, dtype, data, true) : data;
}

void rw_write_pixels(rw_arena *scratch, const rw_window *window, rw_tensor *images, rw_dtype dtype,
                     const void *pixels) {
    rw_commit(images, dtype,
              window->channels_first ? swap_channels(scratch, images, dtype, pixels, false)
                                     : pixels);
}

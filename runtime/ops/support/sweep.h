// Sliding a window over images, for the plain evaluation of convolutions and pools.
#pragma once

#include "ops/semantics.h"
#include "ops/support/window.h"

// One tap, at `count` consecutive output pixels. Pixels are numbered through the whole batch.
typedef struct rw_sweep_run {
    int64_t tap, output, count;
    int64_t input, step; // The first pixel read, or -1 if all lie in the padding.
} rw_sweep_run;

// Visits each tap at each output pixel once, but those in the padding only if `with_padding`.
void rw_sweep(const rw_window *window, bool with_padding,
              void (*visit)(const void *state, rw_sweep_run run), const void *state);

// Images as `dtype`, with their channels last.
const void *rw_read_pixels(rw_arena *scratch, const rw_window *window, const rw_tensor *images,
                           rw_dtype dtype);
void rw_write_pixels(rw_arena *scratch, const rw_window *window, rw_tensor *images, rw_dtype dtype,
                     const void *pixels);

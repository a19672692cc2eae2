// Rotary embedding: x * cosines + turned(x) * sines, where turning takes a pair (a, b) to (-b, a).
#include "kernels/vector.h"

INLINE void rotate_halves(float *to, const float *x, const float *cosines, const float *sines,
                          size_t half, size_t lanes) {
    vec a = vec_load_lanes(x, lanes), b = vec_load_lanes(x + half, lanes);
    vec low = a * vec_load_lanes(cosines, lanes) - b * vec_load_lanes(sines, lanes);
    vec high = b * vec_load_lanes(cosines + half, lanes) + a * vec_load_lanes(sines + half, lanes);
    vec_store_lanes(to, low, lanes);
    vec_store_lanes(to + half, high, lanes);
}

INLINE void rotate_neighbours(float *to, const float *x, const float *cosines, const float *sines,
                              size_t lanes) {
    vec pairs = vec_load_lanes(x, lanes);
    vec turned =
        __builtin_shufflevector(-__builtin_shufflevector(pairs, pairs, EVERY_OTHER(1)),
                                __builtin_shufflevector(pairs, pairs, EVERY_OTHER(0)), ZIP(0));
    vec_store_lanes(
        to, pairs * vec_load_lanes(cosines, lanes) + turned * vec_load_lanes(sines, lanes), lanes);
}

void KERNEL(rotate)(const rw_rows *job, rw_rotation rotation) {
    size_t half = job->columns / 2;
    for (size_t row = 0; row < job->rows; row++) {
        const float *x = job->input + row * job->input_stride;
        const float *cosines = rotation.cosines + row * rotation.cosine_stride;
        const float *sines = rotation.sines + row * rotation.sine_stride;
        float *to = job->output + row * job->output_stride;
        if (rotation.interleaved)
            ALONG_ROW(job->columns,
                      rotate_neighbours(to + j, x + j, cosines + j, sines + j, lanes));
        else
            ALONG_ROW(half, rotate_halves(to + j, x + j, cosines + j, sines + j, half, lanes));
    }
}

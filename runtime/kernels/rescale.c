// What a batch norm and its activation, or a channel gate, do before a product. A program can do
// the same, but takes three times as long.
#include "kernels/vector.h"

INLINE void rescale_vector(const rw_rescale *job, const float *from, float *to, size_t column,
                           size_t lanes, bool scales, bool shifts, vec low, vec high) {
    vec value = vec_load_partial(from + column, lanes);
    if (scales)
        value *= vec_load_partial(job->scale + column, lanes);
    if (shifts)
        value += vec_load_partial(job->shift + column, lanes);
    vec_store_partial(to + column, vec_min(high, vec_max(low, value)), lanes);
}

INLINE void rescale_rows(rw_rescale job, const rw_tile *tile, bool scales, bool shifts) {
    if (scales)
        job.scale += tile->first_column;
    if (shifts)
        job.shift += tile->first_column;
    vec low = vec_splat(job.low), high = vec_splat(job.high);
    size_t whole = tile->columns / LANES * LANES, rest = tile->columns - whole;
    for (size_t row = 0; row < tile->rows; row++) {
        const float *from = tile->input + row * tile->input_stride;
        float *to = tile->output + row * tile->output_stride;
        uintptr_t ahead = (uintptr_t)from + 2 * tile->input_stride * sizeof(float);
        for (size_t column = 0; column < whole; column += LANES) {
            prefetch_far(ahead + column * sizeof(float));
            rescale_vector(&job, from, to, column, LANES, scales, shifts, low, high);
        }
        if (rest)
            rescale_vector(&job, from, to, whole, rest, scales, shifts, low, high);
    }
}

void KERNEL(rescale)(const rw_rescale *job, const rw_tile *tile) {
    if (job->scale && job->shift)
        rescale_rows(*job, tile, true, true);
    else
        rescale_rows(*job, tile, job->scale, job->shift);
}

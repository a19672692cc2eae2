// Reductions and pools. Maxima and minima keep NaN, but a pool passes over it.
#include "kernels/vector.h"

// Sums restart after this many terms, so that their error does not grow with their length.
enum { WIDE = 4, SUMMED_TOGETHER = 256 };

INLINE float neutral(rw_fold fold) {
    return fold == RW_FOLD_SUM ? 0 : fold == RW_FOLD_MAX ? -INFINITY : INFINITY;
}

INLINE vec combine(rw_fold fold, vec a, vec b) {
    return fold == RW_FOLD_SUM          ? a + b
           : fold == RW_FOLD_MAX_NUMBER ? vec_select(b > a, b, a)
           : fold == RW_FOLD_MAX        ? vec_maximum(a, b)
                                        : vec_minimum(a, b);
}

// Vectors that are folded side by side: `count` of them, `apart` floats from one to the next, with
// `lanes` floats in each.
typedef struct abreast {
    size_t count, apart, lanes;
} abreast;
#define WHOLE_STRIP ((abreast){WIDE, LANES, LANES})

INLINE void fold_into(rw_fold fold, vec *results, abreast vectors, const float *from, size_t stride,
                      size_t rows) {
    for (size_t i = 0; i < rows; i++, from += stride)
        UNROLL for (size_t k = 0; k < vectors.count; k++) results[k] =
            combine(fold, results[k], vec_load_lanes(from + k * vectors.apart, vectors.lanes));
}

INLINE void fold_strip(rw_fold fold, vec *results, abreast vectors, const float *from,
                       size_t stride, size_t count) {
    UNROLL for (size_t k = 0; k < vectors.count; k++) results[k] = vec_splat(neutral(fold));
    for (size_t first = 0; first < count; first += SUMMED_TOGETHER) {
        vec parts[WIDE];
        UNROLL for (size_t k = 0; k < vectors.count; k++) parts[k] = vec_splat(neutral(fold));
        fold_into(fold, parts, vectors, from + first * stride, stride,
                  rw_lesser(SUMMED_TOGETHER, count - first));
        UNROLL for (size_t k = 0; k < vectors.count; k++) results[k] =
            combine(fold, results[k], parts[k]);
    }
}

INLINE void fold_down(rw_fold fold, const rw_rows *job, float divisor) {
    vec results[WIDE];
    size_t j = 0;
    for (; j + (size_t)WIDE * LANES <= job->columns; j += (size_t)WIDE * LANES) {
        fold_strip(fold, results, WHOLE_STRIP, job->input + j, job->input_stride, job->rows);
        UNROLL for (size_t k = 0; k < WIDE; k++)
            vec_store(job->output + j + k * LANES, results[k] / divisor);
    }
    for (; j < job->columns; j += LANES) {
        size_t lanes = rw_lesser(LANES, job->columns - j);
        fold_strip(fold, results, (abreast){1, 0, lanes}, job->input + j, job->input_stride,
                   job->rows);
        vec_store_partial(job->output + j, results[0] / divisor, lanes);
    }
}

INLINE float fold_lanes(rw_fold fold, vec value) {
    if (fold == RW_FOLD_SUM)
        return vec_sum(value);
    // Only a NaN makes this sum other than zero.
    float poison = vec_sum(vec_select(vec_is_nan(value), value, (vec){0}));
    return (fold == RW_FOLD_MAX ? vec_greatest(value) : -vec_greatest(-value)) - poison;
}

INLINE void fold_across(rw_fold fold, const rw_rows *job, float divisor) {
    const size_t strip = (size_t)WIDE * LANES, strips = job->columns / strip;
    for (size_t i = 0; i < job->rows; i++) {
        const float *row = job->input + i * job->input_stride;
        vec parts[WIDE];
        fold_strip(fold, parts, WHOLE_STRIP, row, strip, strips);
        vec total =
            combine(fold, combine(fold, parts[0], parts[1]), combine(fold, parts[2], parts[3]));
        for (size_t j = strips * strip; j < job->columns; j += LANES)
            total = combine(
                fold, total,
                vec_load_padded(row + j, rw_lesser(LANES, job->columns - j), neutral(fold)));
        job->output[i * job->output_stride] = fold_lanes(fold, total) / divisor;
    }
}

#define FOR_ITS_FOLD(function)                                                                     \
    (fold == RW_FOLD_SUM   ? function(RW_FOLD_SUM, job, divisor)                                   \
     : fold == RW_FOLD_MAX ? function(RW_FOLD_MAX, job, divisor)                                   \
                           : function(RW_FOLD_MIN, job, divisor))

void KERNEL(fold_columns)(const rw_rows *job, rw_fold fold, float divisor) {
    FOR_ITS_FOLD(fold_down);
}

void KERNEL(fold_rows)(const rw_rows *job, rw_fold fold, float divisor) {
    FOR_ITS_FOLD(fold_across);
}

// The results go `to_apart` floats apart.
INLINE void pool_vectors(rw_fold fold, const rw_pool_line *job, abreast vectors, const float *from,
                         size_t taps, float *to, size_t to_apart) {
    vec results[WIDE];
    vec start = vec_splat(taps < job->taps ? job->clipped_start : job->start);
    UNROLL for (size_t k = 0; k < vectors.count; k++) results[k] = start;
    for (size_t plane = 0; plane < job->planes; plane++, from += job->plane_stride)
        for (size_t line = 0; line < job->lines; line++)
            fold_into(fold, results, vectors, from + line * job->line_stride, job->pixel_stride,
                      taps);
    // A reciprocal would leave the mean of equal whole numbers just short of them.
    float divisor = fold == RW_FOLD_SUM ? (float)(int64_t)(job->planes * job->lines * taps) : 1;
    UNROLL for (size_t k = 0; k < vectors.count; k++)
        vec_store_lanes(to + k * to_apart, results[k] / divisor, vectors.lanes);
}

INLINE void pool_pixel(rw_fold fold, const rw_pool_line *job, const float *from, size_t taps,
                       float *to) {
    size_t j = 0;
    for (; j + (size_t)WIDE * LANES <= job->channels; j += (size_t)WIDE * LANES)
        pool_vectors(fold, job, WHOLE_STRIP, from + j, taps, to + j, LANES);
    for (; j < job->channels; j += LANES)
        pool_vectors(fold, job, (abreast){1, 0, rw_lesser(LANES, job->channels - j)}, from + j,
                     taps, to + j, 0);
}

// Pixels whose windows are whole go several at a time, which suits any number of channels.
INLINE void pool_pixels(rw_fold fold, const rw_pool_line *given) {
    const rw_pool_line own = *given, *job = &own; // No store can change this copy.
    size_t apart = job->step * job->pixel_stride;
    for (size_t x = 0; x < job->output_width;) {
        rw_span inside = rw_clip_window(x * job->step, job->taps, job->before, job->input_width);
        const float *from = job->input + inside.first * job->pixel_stride;
        float *to = job->output + x * job->output_stride;
        if (inside.count < job->taps || x + WIDE > job->output_width ||
            inside.first + (WIDE - 1) * job->step + job->taps > job->input_width) {
            pool_pixel(fold, job, from, inside.count, to);
            x++;
            continue;
        }
        ALONG_ROW(job->channels, pool_vectors(fold, job, (abreast){WIDE, apart, lanes}, from + j,
                                              job->taps, to + j, job->output_stride));
        x += WIDE;
    }
}

void KERNEL(pool)(const rw_pool_line *job) {
    if (job->averages)
        pool_pixels(RW_FOLD_SUM, job);
    else
        pool_pixels(RW_FOLD_MAX_NUMBER, job);
}

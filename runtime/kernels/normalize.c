// Softmax and the norms. Each pass covers several rows before the next begins, so that one row's
// wait for its horizontal sum overlaps the work on the others.
#include "kernels/transcendental.h"

enum { MOST_ROWS_TOGETHER = 8, FLOATS_TOGETHER = 4096, SUMMED_TOGETHER = 256 * LANES };

static size_t rows_together(const rw_rows *job) {
    return rw_greater(rw_lesser(FLOATS_TOGETHER / job->columns, MOST_ROWS_TOGETHER), 1);
}

// May lose a NaN, which reaches every result through the sum all the same.
INLINE float greatest_of(const float *row, size_t count) {
    vec even = vec_splat(-INFINITY), odd = even;
    size_t j = 0;
    for (; j + 2 * (size_t)LANES <= count; j += 2 * (size_t)LANES) {
        even = vec_max(even, vec_load(row + j));
        odd = vec_max(odd, vec_load(row + j + LANES));
    }
    for (; j < count; j += LANES)
        even = vec_max(even, vec_load_padded(row + j, rw_lesser(count - j, LANES), -INFINITY));
    return vec_greatest(vec_max(even, odd));
}

// Also writes the powers to `to`, unless that is NULL.
INLINE float sum_of_powers(float *to, const float *row, size_t count, float greatest, float scale) {
    vec total = {0};
    size_t j = 0;
    while (j + LANES <= count) {
        vec sum = {0};
        for (size_t end = rw_lesser(j + SUMMED_TOGETHER, count); j + LANES <= end; j += LANES) {
            vec power = vec_exp_nonpositive((vec_load(row + j) - greatest) * scale);
            if (to)
                vec_store(to + j, power);
            sum += power;
        }
        total += sum;
    }
    if (j < count) {
        vec rest = vec_load_padded(row + j, count - j, -INFINITY);
        vec power = vec_exp_nonpositive((rest - greatest) * scale);
        if (to)
            vec_store_partial(to + j, power, count - j);
        total += power;
    }
    return vec_sum(total);
}

// Runs `body` with `j` at each vector of a row, and `lanes` saying how much of it is there.
#define EACH_VECTOR(count, body)                                                                   \
    do {                                                                                           \
        size_t j = 0;                                                                              \
        for (const size_t lanes = LANES; j + lanes <= (count); j += lanes)                         \
            body;                                                                                  \
        for (const size_t lanes = (count)-j; j < (count); j += lanes)                              \
            body;                                                                                  \
    } while (0)

INLINE vec load_lanes(const float *from, size_t lanes) {
    return __builtin_constant_p(lanes) ? vec_load(from) : vec_load_partial(from, lanes);
}

INLINE void store_lanes(float *to, vec value, size_t lanes) {
    if (__builtin_constant_p(lanes))
        vec_store(to, value);
    else
        vec_store_partial(to, value, lanes);
}

INLINE void softmax_rows(const rw_rows *job, float scale, bool logarithm) {
    size_t together = rows_together(job), count = job->columns;
    for (size_t first = 0; first < job->rows; first += together) {
        size_t rows = rw_lesser(together, job->rows - first);
        const float *input = job->input + first * job->input_stride;
        float *output = job->output + first * job->output_stride;
        float greatest[MOST_ROWS_TOGETHER], sums[MOST_ROWS_TOGETHER];
        for (size_t i = 0; i < rows; i++)
            greatest[i] = greatest_of(input + i * job->input_stride, count);
        for (size_t i = 0; i < rows; i++)
            sums[i] = sum_of_powers(logarithm ? NULL : output + i * job->output_stride,
                                    input + i * job->input_stride, count, greatest[i], scale);
        for (size_t i = 0; i < rows; i++) {
            const float *from = input + i * job->input_stride;
            float *to = output + i * job->output_stride;
            vec by = logarithm ? vec_log(vec_splat(sums[i])) : vec_splat(1 / sums[i]);
            if (logarithm)
                EACH_VECTOR(
                    count,
                    store_lanes(to + j, load_lanes(from + j, lanes) - greatest[i] - by, lanes));
            else
                EACH_VECTOR(count, store_lanes(to + j, load_lanes(to + j, lanes) * by, lanes));
        }
    }
}

void KERNEL(softmax)(const rw_rows *job, float scale) {
    softmax_rows(job, scale, false);
}

void KERNEL(log_softmax)(const rw_rows *job) {
    softmax_rows(job, 1, true);
}

// The mean of (x - center), or of its square.
INLINE float moment(const float *row, size_t count, float center, bool squares) {
    vec total = {0};
    size_t j = 0;
    while (j + 4 * (size_t)LANES <= count) {
        vec sums[4] = {0};
        size_t end = rw_lesser(j + 4 * (size_t)SUMMED_TOGETHER, count);
        for (; j + 4 * (size_t)LANES <= end; j += 4 * (size_t)LANES)
            UNROLL for (size_t k = 0; k < 4; k++) {
                vec x = vec_load(row + j + k * LANES) - center;
                sums[k] = squares ? vec_fma(x, x, sums[k]) : sums[k] + x;
            }
        total += (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    for (; j < count; j += LANES) {
        size_t lanes = rw_lesser(count - j, LANES);
        vec x = vec_select(vec_lane_numbers() < (int32_t)lanes,
                           vec_load_partial(row + j, lanes) - center, (vec){0});
        total = squares ? vec_fma(x, x, total) : total + x;
    }
    return vec_sum(total) / (float)count;
}

INLINE void finish_norm(float *to, const float *from, rw_norm norm, size_t j, size_t lanes,
                        float mean, float factor) {
    vec y = (load_lanes(from + j, lanes) - mean) * factor;
    if (norm.scale)
        y *= load_lanes(norm.scale + j, lanes);
    if (norm.shift)
        y += load_lanes(norm.shift + j, lanes);
    store_lanes(to + j, y, lanes);
}

// The variance takes a pass of its own, since the mean of squares would cancel badly.
void KERNEL(normalize)(const rw_rows *job, rw_norm norm) {
    size_t together = rows_together(job), count = job->columns;
    for (size_t first = 0; first < job->rows; first += together) {
        size_t rows = rw_lesser(together, job->rows - first);
        const float *input = job->input + first * job->input_stride;
        float means[MOST_ROWS_TOGETHER] = {0}, factors[MOST_ROWS_TOGETHER];
        for (size_t i = 0; norm.centers && i < rows; i++)
            means[i] = moment(input + i * job->input_stride, count, 0, false);
        for (size_t i = 0; i < rows; i++)
            factors[i] = 1 / sqrtf(moment(input + i * job->input_stride, count, means[i], true) +
                                   norm.epsilon);
        for (size_t i = 0; i < rows; i++) {
            float *to = job->output + (first + i) * job->output_stride;
            float mean = means[i], factor = factors[i];
            EACH_VECTOR(count, finish_norm(to, input + i * job->input_stride, norm, j, lanes, mean,
                                           factor));
        }
    }
}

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
                ALONG_ROW(count, vec_store_lanes(to + j,
                                                 vec_load_lanes(from + j, lanes) - greatest[i] - by,
                                                 lanes));
            else
                ALONG_ROW(count,
                          vec_store_lanes(to + j, vec_load_lanes(to + j, lanes) * by, lanes));
        }
    }
}

// Rows that fit one vector are turned into columns, so that each lane has a row to itself.
static void softmax_short_rows(const rw_rows *job, float scale) {
    size_t count = job->columns;
    for (size_t first = 0; first < job->rows; first += LANES) {
        size_t rows = rw_lesser(LANES, job->rows - first);
        vec square[LANES], greatest = vec_splat(-INFINITY), sum = {0};
        UNROLL for (size_t i = 0; i < LANES; i++) square[i] =
            i < rows ? vec_load_partial(job->input + (first + i) * job->input_stride, count)
                     : (vec){0};
        vec_transpose(square);
        for (size_t j = 0; j < count; j++)
            greatest = vec_max(greatest, square[j]);
        for (size_t j = 0; j < count; j++)
            sum += square[j] = vec_exp_nonpositive((square[j] - greatest) * scale);
        for (size_t j = 0; j < count; j++)
            square[j] *= 1 / sum;
        vec_transpose(square);
        for (size_t i = 0; i < rows; i++)
            vec_store_partial(job->output + (first + i) * job->output_stride, square[i], count);
    }
}

void KERNEL(softmax)(const rw_rows *job, float scale) {
    if (job->columns <= LANES && job->rows >= LANES / 2)
        softmax_short_rows(job, scale);
    else
        softmax_rows(job, scale, false);
}

void KERNEL(log_softmax)(const rw_rows *job) {
    softmax_rows(job, 1, true);
}

typedef struct moments {
    float mean, mean_square;
} moments;

// Of (x - center).
INLINE moments moments_of(const float *row, size_t count, float center) {
    vec total = {0}, total_square = {0};
    size_t j = 0;
    while (j + 4 * (size_t)LANES <= count) {
        vec sums[4] = {0}, squares[4] = {0};
        size_t end = rw_lesser(j + 4 * (size_t)SUMMED_TOGETHER, count);
        for (; j + 4 * (size_t)LANES <= end; j += 4 * (size_t)LANES)
            UNROLL for (size_t k = 0; k < 4; k++) {
                vec x = vec_load(row + j + k * LANES) - center;
                sums[k] += x;
                squares[k] = vec_fma(x, x, squares[k]);
            }
        total += (sums[0] + sums[1]) + (sums[2] + sums[3]);
        total_square += (squares[0] + squares[1]) + (squares[2] + squares[3]);
    }
    for (; j < count; j += LANES) {
        vec x = vec_load_partial(row + j, rw_lesser(count - j, LANES)) - center;
        x = vec_select(vec_lane_numbers() < (int32_t)rw_lesser(count - j, LANES), x, (vec){0});
        total += x;
        total_square = vec_fma(x, x, total_square);
    }
    return (moments){vec_sum(total) / (float)count, vec_sum(total_square) / (float)count};
}

// The mean is center + residue, which is more digits than one float has.
typedef struct row_statistics {
    float center, residue, factor;
} row_statistics;

INLINE void finish_norm(float *to, const float *from, rw_norm norm, size_t j, size_t lanes,
                        row_statistics row) {
    vec y = (vec_load_lanes(from + j, lanes) - row.center - row.residue) * row.factor;
    if (norm.scale)
        y *= vec_load_lanes(norm.scale + j, lanes);
    if (norm.shift)
        y += vec_load_lanes(norm.shift + j, lanes);
    vec_store_lanes(to + j, y, lanes);
}

// The variance takes a pass of its own, since the mean of squares would cancel badly. That pass
// also finds the first one's rounding error, which a small variance would magnify.
void KERNEL(normalize)(const rw_rows *job, rw_norm norm) {
    size_t together = rows_together(job), count = job->columns;
    for (size_t first = 0; first < job->rows; first += together) {
        size_t rows = rw_lesser(together, job->rows - first);
        const float *input = job->input + first * job->input_stride;
        row_statistics found[MOST_ROWS_TOGETHER];
        for (size_t i = 0; i < rows; i++)
            found[i].center =
                norm.centers ? moments_of(input + i * job->input_stride, count, 0).mean : 0;
        for (size_t i = 0; i < rows; i++) {
            moments rest = moments_of(input + i * job->input_stride, count, found[i].center);
            found[i].residue = norm.centers ? rest.mean : 0;
            float variance = rest.mean_square - found[i].residue * found[i].residue;
            found[i].factor = 1 / sqrtf((variance < 0 ? 0 : variance) + norm.epsilon);
        }
        for (size_t i = 0; i < rows; i++) {
            float *to = job->output + (first + i) * job->output_stride;
            row_statistics row = found[i];
            ALONG_ROW(count, finish_norm(to, input + i * job->input_stride, norm, j, lanes, row));
        }
    }
}

// Attention's softmax, which takes the keys a block at a time, and its products for a few queries.
#include "kernels/transcendental.h"

// ---- Thin products

// Lines of the right side that are worked on together, and how many lines ahead to fetch.
enum { LINES_TOGETHER = 16, LINES_AHEAD = 32, WIDEST = 8 };

// Each row of the left side fetches its share of some later lines, so that memory is never idle.
INLINE void fetch_lines(const rw_thin_product *job, size_t first, size_t count, size_t row) {
    size_t bytes = (job->transposed ? job->depth : job->columns) * sizeof(float);
    for (size_t line = row; line < count; line += job->rows) {
        uintptr_t start = (uintptr_t)job->right +
                          (first + line + LINES_AHEAD) * job->right_stride * sizeof(float);
        for (size_t offset = 0; offset < bytes; offset += LINE_BYTES)
            prefetch_far(start + offset);
    }
}

// Lane i of the result is the sum of vector i.
INLINE vec sums_across(vec vectors[LANES]) {
    UNROLL for (size_t round = 1; round <= (size_t)__builtin_ctz(LANES); round++) {
        UNROLL for (size_t i = 0; i < LANES / 2; i++) if (i < (size_t)LANES >> round) {
            vec a = vectors[2 * i], b = vectors[2 * i + 1];
            vectors[i] = __builtin_shufflevector(a, b, EVERY_OTHER(0)) +
                         __builtin_shufflevector(a, b, EVERY_OTHER(1));
        }
    }
    return vectors[0];
}

INLINE void add_products(vec sums[LANES], const float *left, const float *const lines[LANES],
                         size_t k, size_t lanes) {
    vec factor = vec_load_lanes(left + k, lanes);
    UNROLL for (size_t i = 0; i < LANES; i++) sums[i] =
        vec_fma(factor, vec_load_lanes(lines[i] + k, lanes), sums[i]);
}

static void multiply_along_lines(const rw_thin_product *job) {
    for (size_t first = 0; first < job->columns; first += LANES) {
        size_t count = rw_lesser(LANES, job->columns - first);
        const float *lines[LANES];
        UNROLL for (size_t i = 0; i < LANES; i++) lines[i] =
            job->right + (first + rw_lesser(i, count - 1)) * job->right_stride;
        for (size_t row = 0; row < job->rows; row++) {
            fetch_lines(job, first, LANES, row);
            const float *left = job->left + row * job->left_stride;
            vec sums[LANES];
            UNROLL for (size_t i = 0; i < LANES; i++) sums[i] = (vec){0};
            ALONG_ROW(job->depth, add_products(sums, left, lines, j, lanes));
            float *to = job->output + row * job->output_stride + first;
            vec result = sums_across(sums);
            vec_store_partial(to, job->adds ? result + vec_load_partial(to, count) : result, count);
        }
    }
}

// For `vectors` vectors of one row from `column` on. Only a lone vector may be partial.
INLINE void add_lines(const rw_thin_product *job, size_t row, rw_span lines, size_t column,
                      size_t vectors, size_t lanes) {
    const float *left = job->left + row * job->left_stride + lines.first;
    const float *right = job->right + lines.first * job->right_stride + column;
    float *to = job->output + row * job->output_stride + column;
    vec sums[WIDEST];
    UNROLL for (size_t v = 0; v < vectors; v++) sums[v] = (vec){0};
    for (size_t k = 0; k < lines.count; k++, right += job->right_stride) {
        UNROLL for (size_t v = 0; v < vectors; v++) sums[v] =
            vec_fma(vec_splat(left[k]), vec_load_lanes(right + v * LANES, lanes), sums[v]);
    }
    if (job->adds || lines.first) {
        UNROLL for (size_t v = 0; v < vectors; v++) sums[v] +=
            vec_load_lanes(to + v * LANES, lanes);
    }
    UNROLL for (size_t v = 0; v < vectors; v++) vec_store_lanes(to + v * LANES, sums[v], lanes);
}

static void multiply_across_lines(const rw_thin_product *job) {
    const size_t wide = (size_t)WIDEST * LANES, columns = job->columns;
    for (size_t first = 0; first < job->depth; first += LINES_TOGETHER) {
        rw_span lines = {first, rw_lesser(LINES_TOGETHER, job->depth - first)};
        for (size_t row = 0; row < job->rows; row++) {
            fetch_lines(job, first, LINES_TOGETHER, row);
            size_t column = 0;
            for (; column + wide <= columns; column += wide)
                add_lines(job, row, lines, column, WIDEST, LANES);
            for (; column + wide / 2 <= columns; column += wide / 2)
                add_lines(job, row, lines, column, WIDEST / 2, LANES);
            for (; column < columns; column += LANES)
                add_lines(job, row, lines, column, 1, rw_lesser(LANES, columns - column));
        }
    }
}

void KERNEL(thin_product)(const rw_thin_product *job) {
    if (job->transposed)
        multiply_along_lines(job);
    else
        multiply_across_lines(job);
}

// ---- The softmax

// Each pass covers this many rows, so that their waits for horizontal results overlap.
enum { ROWS_TOGETHER = LANES };

// e^x for x <= 0, in fewer steps than vec_exp_nonpositive. Its further error is no more than what
// rounding x has caused. The exponent -127 gives the bits of zero.
INLINE vec weight_of(vec x) {
    const float rounder = ROUNDER + 127;
    x = vec_max(vec_splat(-127 * (float)M_LN2), x);
    vec rounded = vec_fma(x, vec_splat((float)M_LOG2E), vec_splat(rounder));
    vec remainder = vec_fma(rounded - rounder, vec_splat(-(float)M_LN2), x);
    return vec_exp_of_remainder(remainder) * (vec)((uvec)rounded << 23);
}

INLINE vec adjusted(const float *row, const float *bias, float scale, size_t j, size_t lanes) {
    vec x = vec_load_lanes(row + j, lanes);
    x = bias ? vec_fma(x, vec_splat(scale), vec_load_lanes(bias + j, lanes)) : x * scale;
    return lanes == LANES
               ? x
               : vec_select(vec_lane_numbers() < (int32_t)lanes, x, vec_splat(-INFINITY));
}

// Also fills the last vector with -inf. It may lose a NaN, which reaches the sum all the same.
INLINE float adjust_row(float *row, size_t count, const float *bias, float scale) {
    vec greatest[4];
    UNROLL for (size_t k = 0; k < 4; k++) greatest[k] = vec_splat(-INFINITY);
    size_t j = 0;
    for (; j + 4 * (size_t)LANES <= count; j += 4 * (size_t)LANES)
        UNROLL for (size_t k = 0; k < 4; k++) {
            vec x = adjusted(row, bias, scale, j + k * LANES, LANES);
            vec_store(row + j + k * LANES, x);
            greatest[k] = vec_max(x, greatest[k]);
        }
    for (; j < count; j += LANES) {
        vec x = adjusted(row, bias, scale, j, rw_lesser(LANES, count - j));
        vec_store(row + j, x);
        greatest[0] = vec_max(x, greatest[0]);
    }
    return vec_greatest(
        vec_max(vec_max(greatest[0], greatest[1]), vec_max(greatest[2], greatest[3])));
}

INLINE vec weigh_row(float *row, size_t count, float base) {
    vec sum = {0};
#pragma GCC unroll 2
    for (size_t j = 0; j < count; j += LANES) {
        vec weight = weight_of(vec_load(row + j) - base);
        vec_store(row + j, weight);
        sum += weight;
    }
    return sum;
}

// A query that has seen only barred keys has weights of zero, and not yet of NaN.
INLINE vec base_of(vec greatest) {
    return vec_select(greatest == -INFINITY, (vec){0}, greatest);
}

// A query whose softmax is NaN gets weights of zero, so that its sums show only whether the values
// are finite.
static void weigh_rows(const rw_score_block *job, size_t first, size_t rows) {
    float *scores = job->scores + first * job->stride;
    rw_running_softmax *softmaxes = job->softmaxes + first;
    size_t stride = job->stride, columns = job->columns;
    vec earlier = vec_splat(-INFINITY), greatest = earlier, sums[ROWS_TOGETHER];
    for (size_t i = 0; i < rows; i++) {
        earlier[i] = job->sums ? softmaxes[i].greatest : -INFINITY;
        greatest[i] = job->bias ? adjust_row(scores + i * stride, columns,
                                             job->bias + (first + i) * job->bias_stride, job->scale)
                                : adjust_row(scores + i * stride, columns, NULL, job->scale);
    }
    greatest = vec_max(greatest, earlier);
    vec base = base_of(greatest), shrink = weight_of(earlier - base);
    for (size_t i = 0; i < ROWS_TOGETHER; i++)
        sums[i] = i < rows ? weigh_row(scores + i * stride, columns, base[i]) : (vec){0};
    vec added = sums_across(sums);
    for (size_t i = 0; i < rows; i++) {
        float sum = added[i] + (job->sums ? softmaxes[i].sum * shrink[i] : 0);
        softmaxes[i] = (rw_running_softmax){greatest[i], sum};
        if (isnan(sum)) {
            memset(scores + i * stride, 0, columns * sizeof(float));
        } else if (job->sums && shrink[i] != 1) {
            float *to = job->sums + (first + i) * job->width, by = shrink[i];
            ALONG_ROW(job->width,
                      vec_store_lanes(to + j, vec_load_lanes(to + j, lanes) * by, lanes));
        }
    }
}

void KERNEL(weigh_scores)(const rw_score_block *job) {
    for (size_t first = 0; first < job->rows; first += ROWS_TOGETHER)
        weigh_rows(job, first, rw_lesser(ROWS_TOGETHER, job->rows - first));
}

INLINE float share_of(const rw_weighted_means *job, size_t item, float greatest) {
    return job->parts == 1 ? 1 : weight_of(vec_splat(job->softmaxes[item].greatest - greatest))[0];
}

void KERNEL(weighted_means)(const rw_weighted_means *job) {
    const rw_rows *rows = &job->rows;
    for (size_t row = 0; row < rows->rows; row++) {
        size_t end = row + job->parts * job->part_rows;
        float greatest = -INFINITY, total = 0, *to = rows->output + row * rows->output_stride;
        for (size_t item = row; item < end; item += job->part_rows)
            if (job->softmaxes[item].greatest > greatest)
                greatest = job->softmaxes[item].greatest;
        for (size_t item = row; item < end; item += job->part_rows)
            total += job->softmaxes[item].sum * share_of(job, item, greatest);
        for (size_t item = row; item < end; item += job->part_rows) {
            const float *from = rows->input + item * rows->input_stride;
            float by = total > 0         ? share_of(job, item, greatest) / total
                       : job->clears_nan ? 0
                                         : NAN;
            ALONG_ROW(rows->columns,
                      vec_store_lanes(to + j,
                                      vec_load_lanes(from + j, lanes) * by +
                                          (item > row ? vec_load_lanes(to + j, lanes) : (vec){0}),
                                      lanes));
        }
    }
}

bool KERNEL(all_within)(const rw_rows *job, float low, float high) {
    for (size_t row = 0; row < job->rows; row++) {
        const float *from = job->input + row * job->input_stride;
        ivec outside = {0};
        for (size_t j = 0; j < job->columns; j += LANES) {
            vec x = j + LANES <= job->columns ? vec_load(from + j)
                                              : vec_load_padded(from + j, job->columns - j, high);
            outside |= ~((x >= low) & (x <= high));
        }
        if (vec_any(outside))
            return false;
    }
    return true;
}

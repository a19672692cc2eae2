#include "kernels/tile.h"

// STEP is how far along the depth one multiply-add goes.
#if defined(RW_FOR_SHORT_SUMS)
#define MULTIPLY_PANEL KERNEL(multiply_narrowed_panel)
#define STEP 1
#elif defined(RW_FOR_SHORTS)
#define MULTIPLY_PANEL INTEGER_KERNEL(multiply_short_panel)
#define MULTIPLY_ADD(left, right, sums) vec_add_dot_shorts(ivec_repeat(left), right, sums)
#define STEP 1
#elif defined(RW_FOR_BYTES)
#define MULTIPLY_PANEL INTEGER_KERNEL(multiply_byte_panel)
#define MULTIPLY_ADD(left, right, sums)                                                            \
    (HAS_DOT ? ivec_in_register(vec_dot_words(ivec_repeat(left), right, sums))                     \
             : vec_add_dot_shorts(ivec_repeat(left), right, sums))
#define STEP 1
#elif defined(RW_FOR_NIBBLES)
#define MULTIPLY_PANEL INTEGER_KERNEL(multiply_nibble_panel)
#define STEP 1
#elif defined(RW_FOR_PAIRS)
#define MULTIPLY_PANEL KERNEL(multiply_pairs)
#define MULTIPLY_ADD vec_dot_pairs
#define STEP 1
#elif defined(RW_FOR_INTERLEAVED)
#define MULTIPLY_PANEL KERNEL(multiply_interleaved)
#define MULTIPLY_ADD(left, right, sums) vec_fma(vec_repeat_two(left), right, sums)
#define STEP 2
#else
#define MULTIPLY_PANEL KERNEL(multiply_panel)
#define MULTIPLY_ADD(left, right, sums) vec_fma(vec_splat(*(left)), right, sums)
#define STEP 1
#endif

// The loops over a tile's rows and vectors unroll fully, which keeps `sums` in registers.
#define EACH_ROW UNROLL for (size_t r = 0; r < rows; r++)
#define EACH_VECTOR UNROLL for (size_t v = 0; v < vectors; v++)
#define LANES_OF(v) ((v) + 1 < vectors ? LANES : last)

// A tile of bytes stores its integer sums as they are, in whole vectors. Without a dot product of
// words, a step takes their two HALVES in turn.
#if defined(RW_FOR_BYTES)
typedef ivec tile_vector;
#if defined(RW_FOR_SHORTS) || defined(RW_FOR_DOT)
#define HALVES 1
#define LOAD_RIGHT(from, half) ivec_load(from)
#else
#define HALVES 2
#define LOAD_RIGHT(from, half) vec_half_of_words(ivec_load(from), half, true)
#endif
#define UNROLL_DEPTH
#define IS_QUANTIZED true
#else
typedef vec tile_vector;
#define HALVES 1
#define LOAD_RIGHT(from, half) vec_load(from)
#define UNROLL_DEPTH _Pragma("GCC unroll 2")
#define IS_QUANTIZED false
#endif

typedef tile_vector tile_sums[TILE_ROWS][TILE_VECTORS];

// Left alone, the compiler works out every row's address ahead of the loops, and spills them all.
#define FORGET(variable) __asm__ volatile("" : "+r"(variable))

INLINE void find_ends(const rw_panel_job *job, size_t run, size_t row, size_t rows,
                      const float **ends) {
    FORGET(job);
    size_t end = job->run_start + job->run_length, stride = job->left_stride;
    if (job->table) {
        const float *const *starts = job->table + run * stride + row;
        EACH_ROW ends[r] = starts[r] + end;
    } else {
        EACH_ROW ends[r] = r ? ends[r - 1] + stride : job->left + row * stride + end;
    }
}

#if defined(RW_FOR_NIBBLES)
// A group's integer sums take the registers, and are then scaled and added to the floats.
INLINE void accumulate(rw_panel_job *job, size_t row, tile_sums sums, size_t rows, size_t vectors) {
    const float *right = job->right, *scales = NULL, *left = run_of_row(job, 0, row);
    const uint8_t *zeros = job->zeros;
    size_t stride = job->left_stride, length = job->run_length;
    uintptr_t ahead = job->ahead;
    for (size_t run = 0, in_block = 0; run < job->runs; run++, left += 2) {
        if (in_block++ == 0) {
            scales = right;
            right += vectors * LANES;
            if (rows == 1)
                prefetch_stream(scales, vectors * sizeof(vec));
        }
        ivec parts[TILE_ROWS][TILE_VECTORS];
        EACH_ROW EACH_VECTOR parts[r][v] = (ivec){0};
        for (const float *end = left + length; left != end; left += 2, right += vectors * LANES) {
            if (rows == 1)
                prefetch_stream(right, vectors * sizeof(vec));
            else
                prefetch_far(ahead += job->ahead_step);
            UNROLL for (size_t half = 0; half < 2; half++) {
                ivec weights[TILE_VECTORS];
                EACH_VECTOR weights[v] =
                    (ivec)((uvec)ivec_load(right + v * LANES) >> 4 * half) & 0x0f0f0f0f;
                EACH_ROW EACH_VECTOR parts[r][v] = ivec_in_register(vec_dot_nibbles(
                    weights[v], ivec_repeat(left + r * stride + half), parts[r][v]));
            }
        }
        if (rows > 2) // The floats must wait in memory.
            __asm__ volatile("" : : "r"(sums) : "memory");
        EACH_VECTOR {
            ivec zero = vec_load_bytes(zeros + v * LANES, LANES);
            vec scale = vec_load(scales + v * LANES);
            EACH_ROW {
                const float *after = left + r * stride;
                ivec whole =
                    vec_sum_parts(parts[r][v]) + vec_dot_shorts(zero, ivec_repeat(after + 1));
                sums[r][v] =
                    vec_fma(__builtin_convertvector(whole, vec), scale * *after, sums[r][v]);
            }
        }
        if (in_block == job->runs_in_block) {
            in_block = 0;
            zeros += job->zero_stride;
        }
    }
    job->ahead = ahead;
}
#elif defined(RW_FOR_SHORT_SUMS)
// A run's short sums take the registers, and are then added to the sink's.
INLINE void accumulate(rw_panel_job *job, size_t row, tile_sums sums, size_t rows, size_t vectors) {
    const float *right = job->right, *left = job->left + row * job->left_stride;
    const int32_t *starts = job->starts;
    size_t stride = job->left_stride, ahead_step = job->ahead_step, width = job->sink.stride;
    width = TILE_VECTORS == 2 ? (size_t)TILE_VECTORS * LANES : width; // As wide_panel has it.
    float *to = job->sink.data + row * width;
    uintptr_t ahead = job->ahead;
    for (const uint8_t *length = job->run_lengths, *last = length + job->runs; length != last;
         length++, starts += vectors * LANES) {
        EACH_ROW EACH_VECTOR sums[r][v] = ivec_in_register(ivec_load(starts + v * LANES));
        const float *end = left + *length;
        do {
            ivec weights[TILE_VECTORS];
            EACH_VECTOR weights[v] = ivec_in_register(ivec_load(right + v * LANES));
            prefetch_far(ahead += ahead_step);
            right += vectors * LANES;
            EACH_ROW EACH_VECTOR sums[r][v] = ivec_accumulate(
                sums[r][v], vec_dot_to_shorts(ivec_repeat(left + r * stride), weights[v]), 16);
        } while (++left != end);
        FORGET(to);
        EACH_ROW EACH_VECTOR {
            float *total = to + r * width + v * LANES;
            ivec_store(total, ivec_add(ivec_load(total), vec_sum_shorts(sums[r][v])));
        }
    }
    job->ahead = ahead;
}
#else
INLINE void accumulate(rw_panel_job *job, size_t row, tile_sums sums, size_t rows, size_t vectors) {
    const float *right = job->right;
    uintptr_t ahead = job->ahead;
    size_t ahead_step = job->ahead_step;
    for (size_t run = 0; run < job->runs; run++) {
        // Counting up to zero from the ends of the runs saves a register and a comparison.
        const float *ends[TILE_ROWS];
        find_ends(job, run, row, rows, ends);
        UNROLL_DEPTH
        for (ptrdiff_t k = -(ptrdiff_t)job->run_length; k != 0; k += (ptrdiff_t)STEP * HALVES) {
            if (IS_QUANTIZED && rows == 1)
                prefetch_stream(right, vectors * sizeof(vec));
            else
                prefetch_far(ahead);
            UNROLL for (ptrdiff_t half = 0; half < HALVES; half++) {
                tile_vector weights[TILE_VECTORS];
                EACH_VECTOR weights[v] = LOAD_RIGHT(right + v * LANES, half);
                EACH_ROW EACH_VECTOR sums[r][v] =
                    MULTIPLY_ADD(&ends[r][k + half], weights[v], sums[r][v]);
            }
            right += vectors * LANES;
            ahead += ahead_step;
        }
    }
    job->ahead = ahead;
}
#endif

#if defined(RW_FOR_SHORT_SUMS)
INLINE void multiply_tiles(rw_panel_job *job, size_t row, size_t end, size_t rows, size_t vectors) {
    for (tile_sums sums; row < end; row += rows)
        accumulate(job, row, sums, rows, vectors);
}
#elif defined(RW_FOR_BYTES)
INLINE void multiply_tiles(rw_panel_job *job, size_t row, size_t end, size_t rows, size_t vectors) {
    for (; row < end; row += rows) {
        tile_sums sums;
        EACH_ROW EACH_VECTOR sums[r][v] = (ivec){0};
        accumulate(job, row, sums, rows, vectors);
        size_t stride = job->sink.stride;
        float *to = job->sink.data + row * stride;
        EACH_ROW EACH_VECTOR ivec_store(to + r * stride + v * LANES, sums[r][v]);
    }
}
#else
INLINE void store_tile(const rw_sink *sink, size_t row, tile_sums sums, size_t rows, size_t vectors,
                       size_t last) {
    size_t stride = sink->stride;
    float *to = sink->data + row * stride;
    EACH_ROW {
        EACH_VECTOR vec_store_lanes(to + v * LANES, sums[r][v], LANES_OF(v));
        to += stride;
    }
}

INLINE void finish(const rw_sink *sink, size_t row, tile_sums sums, size_t rows, size_t vectors,
                   size_t last) {
    FORGET(sink);
    if (sink->addend) {
        const float *addend = sink->addend + row * sink->addend_stride;
        EACH_ROW {
            EACH_VECTOR sums[r][v] += vec_load_lanes(addend + v * LANES, LANES_OF(v));
            addend += sink->addend_stride;
        }
    }
    if (sink->clamps) {
        vec low = vec_splat(sink->low), high = vec_splat(sink->high);
        EACH_ROW EACH_VECTOR sums[r][v] = vec_min(high, vec_max(low, sums[r][v]));
    }
    if (LANES < 16 && last == LANES) // AVX-512's masks cost nothing.
        store_tile(sink, row, sums, rows, vectors, LANES);
    else
        store_tile(sink, row, sums, rows, vectors, last);
}

INLINE void prefetch_tile(const float *from, size_t stride, size_t rows, size_t vectors) {
    EACH_ROW {
        EACH_VECTOR if (v * LANES % LINE_FLOATS == 0) __builtin_prefetch(from + v * LANES);
        from += stride;
    }
}

INLINE vec bias_of(const rw_sink *sink, size_t v, size_t vectors, size_t last) {
    return sink->bias ? vec_load_lanes(sink->bias + v * LANES, LANES_OF(v)) : (vec){0};
}

// An interleaved panel leaves the even steps' sum and the odd steps' side by side.
INLINE void join_halves(const rw_sink *sink, tile_sums sums, size_t rows, size_t halves,
                        size_t vectors, size_t last) {
    EACH_VECTOR {
        vec bias = bias_of(sink, v, vectors, last);
        EACH_ROW {
            vec a = sums[r][2 * v], b = sums[r][rw_lesser(2 * v + 1, halves - 1)];
            sums[r][v] = __builtin_shufflevector(a, b, EVERY_OTHER(0)) +
                         __builtin_shufflevector(a, b, EVERY_OTHER(1));
            if (sink->bias)
                sums[r][v] += bias;
        }
    }
}

INLINE void multiply_tiles(rw_panel_job *job, size_t row, size_t end, size_t rows, size_t vectors) {
    const rw_sink *sink = &job->sink;
    size_t outputs = rw_parts(vectors, STEP), last = job->columns - (outputs - 1) * LANES;
    for (; row < end; row += rows) {
        prefetch_tile(sink->data + row * sink->stride, sink->stride, rows, outputs);
        if (sink->addend && sink->addend != sink->data)
            prefetch_tile(sink->addend + row * sink->addend_stride, sink->addend_stride, rows,
                          outputs);
        tile_sums sums;
        EACH_VECTOR {
            vec start = STEP == 1 ? bias_of(sink, v, vectors, last) : (vec){0};
            EACH_ROW sums[r][v] = start;
        }
        accumulate(job, row, sums, rows, vectors);
        if (STEP == 2)
            join_halves(sink, sums, rows, vectors, outputs, last);
        finish(sink, row, sums, rows, outputs, last);
    }
}
#endif

// One function for each shape of tile that fits in registers.
// clang-format off
#define HEIGHTS(X, v) X(1, v) X(2, v) X(3, v) X(4, v) X(5, v) X(6, v) X(7, v) X(8, v)
#define SHAPES(X) HEIGHTS(X, 1) HEIGHTS(X, 2) HEIGHTS(X, 3) HEIGHTS(X, 4)
// clang-format on
#define DEFINE_SHAPE(rows, vectors)                                                                \
    static void multiply_##rows##_by_##vectors(rw_panel_job *job, size_t row, size_t end) {        \
        if ((vectors) <= TILE_VECTORS && (rows) <= MOST_ROWS && (rows) * (vectors) <= TILE_SUMS)   \
            multiply_tiles(job, row, end, rows, vectors);                                          \
    }
#define NAME_SHAPE(rows, vectors) multiply_##rows##_by_##vectors,
SHAPES(DEFINE_SHAPE)
static void (*const shapes[])(rw_panel_job *, size_t, size_t) = {SHAPES(NAME_SHAPE)};

// Tiles differ in height by one row at most, because a last tile of one or two rows is slow.
void MULTIPLY_PANEL(rw_panel_job *job, size_t rows) {
    unsigned tiles = (unsigned)tile_count(rows, job->columns * STEP);
    size_t height = rows / tiles, tall_rows = rows % tiles * (height + 1);
    size_t shape = (job->columns * STEP - 1) / LANES * TILE_ROWS + height - 1;
    if (tall_rows)
        shapes[shape + 1](job, 0, tall_rows);
    shapes[shape](job, tall_rows, rows);
}

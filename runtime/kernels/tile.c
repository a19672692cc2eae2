#include "kernels/tile.h"

// STEP is how far along the depth one multiply-add goes.
#if defined(RW_FOR_PAIRS)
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

typedef vec tile_sums[TILE_ROWS][TILE_VECTORS];

INLINE void accumulate(rw_panel_job *job, size_t row, tile_sums sums, size_t rows, size_t vectors) {
    const float *right = job->right;
    uintptr_t ahead = job->ahead;
    size_t ahead_step = job->ahead_step;
    for (size_t run = 0; run < job->runs; run++) {
        // Counting up to zero from the ends of the runs saves a register and a comparison.
        const float *ends[TILE_ROWS];
        EACH_ROW ends[r] = run_of_row(job, run, row + r) + job->run_length;
#pragma GCC unroll 2
        for (ptrdiff_t k = -(ptrdiff_t)job->run_length; k != 0; k += STEP) {
            vec weights[TILE_VECTORS];
            EACH_VECTOR weights[v] = vec_load(right + v * LANES);
            right += vectors * LANES;
            prefetch_far(ahead);
            ahead += ahead_step;
            EACH_ROW EACH_VECTOR sums[r][v] = MULTIPLY_ADD(&ends[r][k], weights[v], sums[r][v]);
        }
    }
    job->ahead = ahead;
}

INLINE void finish(const rw_sink *sink, size_t row, tile_sums sums, size_t rows, size_t vectors,
                   size_t last) {
    if (sink->addend) {
        const float *addend = sink->addend + row * sink->addend_stride;
        EACH_ROW {
            EACH_VECTOR sums[r][v] += vec_load_partial(addend + v * LANES, LANES_OF(v));
            addend += sink->addend_stride;
        }
    }
    if (sink->clamps) {
        vec low = vec_splat(sink->low), high = vec_splat(sink->high);
        EACH_ROW EACH_VECTOR sums[r][v] = vec_min(high, vec_max(low, sums[r][v]));
    }
    size_t stride = sink->stride;
    float *to = sink->data + row * stride;
    EACH_ROW {
        EACH_VECTOR vec_store_partial(to + v * LANES, sums[r][v], LANES_OF(v));
        to += stride;
    }
}

INLINE void prefetch_tile(const float *from, size_t stride, size_t rows, size_t vectors) {
    EACH_ROW {
        EACH_VECTOR if (v * LANES % LINE_FLOATS == 0) __builtin_prefetch(from + v * LANES);
        from += stride;
    }
}

INLINE vec bias_of(const rw_sink *sink, size_t v, size_t vectors, size_t last) {
    return sink->bias ? vec_load_partial(sink->bias + v * LANES, LANES_OF(v)) : (vec){0};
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

// One function for each shape of tile that fits in registers.
// clang-format off
#define HEIGHTS(X, v) X(1, v) X(2, v) X(3, v) X(4, v) X(5, v) X(6, v) X(7, v) X(8, v)
#define SHAPES(X) HEIGHTS(X, 1) HEIGHTS(X, 2) HEIGHTS(X, 3) HEIGHTS(X, 4)
// clang-format on
#define DEFINE_SHAPE(rows, vectors)                                                                \
    static void multiply_##rows##_by_##vectors(rw_panel_job *job, size_t row, size_t end) {        \
        if ((vectors) <= TILE_VECTORS && (rows) * (vectors) <= TILE_SUMS)                          \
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

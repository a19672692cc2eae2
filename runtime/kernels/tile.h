// The register tile: the one inner loop behind every contraction.
#pragma once

#include "kernels/integer_vector.h"

// The widest tile, in vectors, and the sums that fit in registers beside the operands.
#define TILE_VECTORS (REGISTERS / 8)
#if defined(RW_FOR_NEON) || defined(RW_FOR_NIBBLES)
#define TILE_SUMS (REGISTERS * 5 / 8)
#else
#define TILE_SUMS (REGISTERS * 3 / 4)
#endif
// More rows would run out of registers for their addresses.
#define TILE_ROWS 8
// Each height is code of its own. Only the dot product of words needs the tallest, for its latency.
#if !defined(RW_FOR_BYTES) && !defined(RW_FOR_NIBBLES)
#define MOST_ROWS TILE_ROWS
#elif LANES == 4 && !defined(RW_FOR_NEON)
#define MOST_ROWS 4
#elif defined(RW_FOR_DOT) && defined(RW_FOR_BYTES) && !defined(RW_FOR_SHORTS)
#define MOST_ROWS TILE_ROWS
#else
#define MOST_ROWS 6
#endif

// A stretch of the depth of one panel, for any number of rows. Rows count from 0 in `left`,
// `table` and `sink` alike.
typedef struct rw_panel_job {
    const float *left;
    const float *const *table; // as in rw_gemm
    size_t left_stride;
    size_t runs, run_start, run_length;
    const float *right;
    size_t columns;
    rw_sink sink;
    // Memory that a later job needs: fetched `ahead_step` bytes at each step along the depth.
    uintptr_t ahead;
    size_t ahead_step;
    // For nibbles, whose runs are the groups of rounded rows.
    size_t runs_in_block, zero_stride;
    const uint8_t *zeros;
    // For short sums, whose runs differ in length, and each start from a row of sums.
    const uint8_t *run_lengths;
    const int32_t *starts;
} rw_panel_job;

// tile.c is compiled once for each form of right side that the level has. The baseline multiplies
// bfloat16 only so that any machine can test that, and tell what it does to a model. Only AVX-512
// runs short of loads, which is what interleaving cures.
#if defined(RW_FOR_AVX2) || defined(RW_FOR_NEON)
#define HAS_PAIR_TILES false
#else
#define HAS_PAIR_TILES true
#endif
#define HAS_INTERLEAVED_TILES (LANES == 16)

typedef void panel_multiplier(rw_panel_job *job, size_t rows);
panel_multiplier KERNEL(multiply_panel), KERNEL(multiply_pairs), KERNEL(multiply_interleaved);
panel_multiplier INTEGER_KERNEL(multiply_byte_panel), INTEGER_KERNEL(multiply_nibble_panel);
panel_multiplier KERNEL(multiply_narrowed_panel), INTEGER_KERNEL(multiply_short_panel);

INLINE panel_multiplier *multiplier_for(const rw_packed *right) {
#if HAS_INTERLEAVED_TILES
    if (right->interleaved)
        return KERNEL(multiply_interleaved);
#endif
#if HAS_PAIR_TILES
    if (right->in_pairs)
        return KERNEL(multiply_pairs);
#endif
    (void)right;
    return KERNEL(multiply_panel);
}

// How many register tiles multiply_panel cuts a job into.
INLINE size_t tile_count(size_t rows, size_t columns) {
    size_t vectors = rw_parts(columns, LANES), tiles = rw_parts(rows, MOST_ROWS);
    UNROLL for (size_t v = 1; v <= TILE_VECTORS; v++) if (vectors == v && TILE_SUMS / v < MOST_ROWS)
        tiles = rw_parts(rows, TILE_SUMS / v);
    return tiles;
}

// Of the two widest panels, the one that leaves no thin last panel, since thin ones run slower.
INLINE size_t wide_panel(size_t columns) {
    size_t vectors = rw_parts(columns, LANES), left_over = vectors % TILE_VECTORS;
    bool narrower = TILE_VECTORS > 2 && vectors > TILE_VECTORS && left_over != 0 &&
                    (vectors % (TILE_VECTORS - 1) == 0 || vectors == TILE_VECTORS + 1);
    return (size_t)(TILE_VECTORS - narrower) * LANES;
}

// For weights that are read once, in order, and too fast for one line a step to keep up.
INLINE void prefetch_stream(const void *from, size_t bytes) {
    enum { DISTANCE = 3072 };
    UNROLL for (size_t at = 0; at < bytes; at += LINE_BYTES)
        prefetch_far((uintptr_t)from + DISTANCE + at);
}

// Spreads the fetching of `memory` over so many steps along the depth.
INLINE void fetch_during(rw_panel_job *job, rw_memory memory, size_t steps) {
    job->ahead = (uintptr_t)(memory.bytes ? memory.start : job);
    job->ahead_step =
        memory.bytes && steps ? rw_lesser(LINE_BYTES, rw_parts(memory.bytes, steps)) : 0;
}

// Spreads the fetching of `memory` over the steps of `rows` by `depth` by `columns` of a product.
INLINE void fetch_meanwhile(rw_panel_job *job, rw_memory memory, const rw_packed *right,
                            size_t rows, size_t depth, size_t columns) {
    size_t width = rw_lesser(columns, right->panel) << right->interleaved;
    size_t steps = tile_count(rows, width) * (depth >> right->interleaved);
    if (columns > right->panel)
        steps *= rw_parts(columns, right->panel);
    fetch_during(job, memory, steps);
}

INLINE size_t panel_width_at(const rw_packed *right, size_t column) {
    return rw_lesser(right->panel, rw_round_up(right->columns - column, LANES));
}

INLINE const float *run_of_row(const rw_panel_job *job, size_t run, size_t row) {
    return job->run_start + (job->table ? job->table[run * job->left_stride + row]
                                        : job->left + row * job->left_stride);
}

// Later stretches of the depth add to what the first has stored, and only the last clamps.
INLINE rw_sink sink_of_stretch(rw_sink sink, bool is_first, bool is_last) {
    sink.clamps &= is_last;
    if (!is_first) {
        sink.bias = NULL;
        sink.addend = sink.data;
        sink.addend_stride = sink.stride;
    }
    return sink;
}

// Stores `count` sums that already hold their bias.
INLINE void sink_vector(const rw_sink *sink, size_t row, size_t column, vec sums, size_t count) {
    if (sink->addend)
        sums += vec_load_partial(sink->addend + row * sink->addend_stride + column, count);
    if (sink->clamps)
        sums = vec_min(vec_splat(sink->high), vec_max(vec_splat(sink->low), sums));
    vec_store_partial(sink->data + row * sink->stride + column, sums, count);
}

// Matrix products. Strides count floats.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct rw_span {
    size_t first, count;
} rw_span;

// A right side laid out for one instruction set: panels of `panel` columns, one after the other,
// each [depth][its width]. The last panel is only as many vectors wide as it needs. A side too
// narrow to fill a vector has panels of one column, and is multiplied along its depth.
typedef struct rw_packed {
    float *data; // fastest if aligned to 64 bytes
    size_t depth, columns;
    size_t panel;
    size_t size; // floats that `data` must hold
    // Whether its one panel is [depth / 2][width][2]. Taking two steps along the depth at once
    // gives a narrow side the multiply-adds for each load that a wide one has.
    bool interleaved;
    // Whether each element of both sides is a pair of bfloat16. Only for over 32 columns.
    bool in_pairs;
    // For gemm alone, it may be a stretch of a deeper matrix. These are the depth before it, and
    // all but its own.
    size_t depth_before, depth_beside;
} rw_packed;

// Where a contraction's sums go: data = clamp(sums + bias + addend, low, high), keeping NaN.
typedef struct rw_sink {
    float *data;
    size_t stride;
    const float *bias;   // one a column, or NULL
    const float *addend; // one an element, or NULL; it may be `data`
    size_t addend_stride;
    bool clamps;
    float low, high;
} rw_sink;

// clamp(x * scale + shift, low, high), keeping NaN. The vectors have a number a column, or are
// NULL.
typedef struct rw_rescale {
    const float *scale, *shift;
    float low, high;
} rw_rescale;

typedef struct rw_memory {
    const void *start;
    size_t bytes;
} rw_memory;

static inline rw_memory rw_memory_part(rw_memory whole, size_t parts, size_t index) {
    size_t bytes = whole.bytes / parts;
    return (rw_memory){bytes ? (const char *)whole.start + index * bytes : NULL, bytes};
}

typedef struct rw_gemm {
    const float *left;
    size_t left_stride;
    rw_packed right;
    rw_sink sink;         // Its column 0 is the first that is asked for.
    rw_memory next;       // What the caller reads next, to be fetched meanwhile. May be empty.
    bool right_is_cached; // So that only `next` is worth fetching.
    // Whether one row takes the columns from last to first. If every other product does, each
    // starts on the weights that are still in cache.
    bool goes_backwards;
    // For a left side that is not a matrix, as in a convolution. If `table` is set, a row is
    // `runs` runs of equal length, and run r of row i starts at table[r * left_stride + i].
    const float *const *table;
    size_t runs, run_offset; // Each run lies so many floats past its address.
} rw_gemm;

// The same sink, with its origin moved to (row, column).
static inline rw_sink rw_sink_at(rw_sink sink, size_t row, size_t column) {
    sink.data += row * sink.stride + column;
    if (sink.bias)
        sink.bias += column;
    if (sink.addend)
        sink.addend += row * sink.addend_stride + column;
    return sink;
}

static inline size_t rw_lesser(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t rw_greater(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t rw_parts(size_t total, size_t part) {
    return (total + part - 1) / part;
}

static inline size_t rw_round_up(size_t total, size_t unit) {
    return rw_parts(total, unit) * unit;
}

// The start of the panel at `column`, as much as is worth fetching ahead.
static inline rw_memory rw_panel_memory(const rw_packed *right, size_t column) {
    size_t start =
        column * (right->depth + right->depth_beside) + right->depth_before * right->panel;
    size_t count = right->panel * rw_lesser(right->depth, 1536);
    start = rw_lesser(start, right->size);
    return (rw_memory){right->data + start, rw_lesser(count, right->size - start) * sizeof(float)};
}

// Share `index` of `total` cut into `shares` nearly equal ones, at multiples of `unit`.
static inline rw_span rw_share(size_t total, size_t unit, size_t shares, size_t index) {
    size_t units = rw_parts(total, unit), first = units * index / shares * unit;
    return (rw_span){first, rw_lesser(units * (index + 1) / shares * unit, total) - first};
}

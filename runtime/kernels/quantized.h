// Products of quantized tensors, and the conversions around them.
#pragma once

#include "kernels/convolution.h"
#include "kernels/rows.h"

#include <stdint.h>

// ---- Quantizing

// bytes = saturate(round(x * multiplier) + zero), with ties to even. NaN becomes the least byte.
typedef struct rw_quantizer {
    float multiplier, zero;
    bool is_signed;
} rw_quantizer;

typedef struct rw_range {
    float low, high;
} rw_range;

// ---- Bytes times bytes

// A matrix of bytes as a model holds it. A zero point is the byte that stands for 0.
typedef struct rw_byte_source {
    const uint8_t *data;
    size_t stride;
    bool is_signed;
    const int32_t *zeros; // One a column. Read only if the packed matrix `has_zeros`.
    bool is_transposed;   // Whether it is [columns][depth].
} rw_byte_source;

// A right side of signed bytes, in panels as in rw_packed. Each lane holds a word: four neighbours
// along the depth. After the panels come the columns' sums, their zero points, and on some levels
// the lengths of each panel's runs (see byte_product.c).
typedef struct rw_packed_bytes {
    char *data;
    size_t depth, columns, panel;
    size_t words, column_bytes;
    size_t bytes;                   // That `data` must hold.
    bool has_zeros;                 // Unless they are all 0, or all 128 for unsigned bytes.
    float word_cycles, pair_cycles; // What a vector takes: of words, and of pairs of 16 bits.
} rw_packed_bytes;

// The panel at `column`, to be fetched ahead.
static inline rw_memory rw_byte_panel_memory(const rw_packed_bytes *right, size_t column) {
    return (rw_memory){right->data + column * right->column_bytes,
                       rw_lesser(right->panel, right->columns - column) * right->column_bytes};
}

// Windows on images of bytes, whose padding is their zero point. A matrix is one line of pixels.
typedef struct rw_byte_windows {
    rw_windows shape; // Its strides count bytes, and its `data` is not used.
    const uint8_t *data;
    const uint8_t *end; // All bytes before this may be read. NULL if only the windows' may.
    int32_t zero;
    bool is_signed;
} rw_byte_windows;

typedef enum rw_row_form {
    RW_WHOLE_WORDS,
    RW_WIDENED_WORDS, // Each takes two: its even bytes as 16-bit numbers, and then its odd ones.
    RW_NARROWED_WORDS // Their bytes are below 128, and outliers say where that is off by 128.
} rw_row_form;

// A word of a narrowed row. `above` and `below` have a 1 in each byte that is 128 more, or less.
typedef struct rw_outlier {
    uint32_t word, above, below;
    uint16_t row;
    int16_t follows; // -1 if the one before it is of the same row, and else 0.
} rw_outlier;

// Rows of words, as the instruction set multiplies them.
typedef struct rw_byte_rows {
    const void *data;
    size_t count, stride; // The second counts 4 bytes.
    int32_t zero;
    const int32_t *sums; // Of each row less its zero point, if the right side `has_zeros`.
    rw_row_form form;
    const rw_outlier *outliers;
    size_t outlier_count;
    // In place of `data`, as in rw_gemm. It serves the windows' later groups too.
    const float *const *table;
    size_t runs, run_offset;
} rw_byte_rows;

static inline size_t rw_gathered_row_bytes(const rw_packed_bytes *right) {
    return rw_round_up(4 * right->words + 64, 64) | 64; // An odd count of lines spreads over L1.
}

// The bytes of scratch that gather_bytes needs, and multiply_bytes.
static inline size_t rw_gather_scratch(const rw_packed_bytes *right, size_t rows, size_t groups) {
    return rows * (3 * rw_gathered_row_bytes(right) + sizeof(int32_t)) + groups * right->depth;
}

static inline size_t rw_sums_scratch(const rw_packed_bytes *right, size_t rows) {
    return rw_round_up((rows + right->words) * right->panel * sizeof(int32_t), 64);
}

// value = (byte - zero) * scale
typedef struct rw_dequantizer {
    float scale, zero;
} rw_dequantizer;

// What becomes of integer sums. They are made floats and scaled, go through the sink, and are then
// quantized if `bytes` is set. Column 0 is the first that was multiplied.
typedef struct rw_integer_sink {
    bool keeps_integers; // If so, the sink's `data` gets the int32 sums and nothing else applies.
    float scale;
    const float *scales; // One a column in place of `scale`, or NULL.
    rw_sink floats;
    uint8_t *bytes; // In place of the sink's `data`, with its stride.
    rw_quantizer quantizer;
    // Between the bias and the addend, a value may be quantized and then scaled back.
    bool rounds;
    rw_quantizer rounding;
    float step;
    // In place of the sink's addend, with its stride.
    const uint8_t *byte_addend;
    rw_dequantizer addend_steps;
    bool addend_is_signed;
} rw_integer_sink;

// Whole numbers for such a sink. Whole vectors may be read of each row.
typedef struct rw_sums {
    const int32_t *data;
    size_t stride, rows, columns;
    size_t first_column;    // In the sink.
    const int32_t *offsets; // One a column, to add to them, or NULL.
} rw_sums;

// ---- Depthwise convolutions of bytes

// A filter less its zero points. A word holds `in_word` of its lines, which make a band. Each
// vector of channels has its sums, and then its words as [band][tap].
typedef struct rw_packed_taps {
    char *data;
    size_t lines, taps, channels;
    size_t in_word, bands;
    size_t bytes; // That `data` must hold.
} rw_packed_taps;

enum { RW_FILTERED_STRIP = 8 }; // Pixels that are summed together, even past the last.

// What one band of the input takes, under the windows of so many pixels.
static inline size_t rw_band_words(const rw_windows *windows, size_t pixels) {
    size_t reach = rw_slide_reach(&windows->x, rw_round_up(pixels, RW_FILTERED_STRIP));
    return rw_round_up(reach * windows->channels + 64, 16);
}

// The bytes of scratch that filter_bytes needs.
static inline size_t rw_filter_scratch(const rw_packed_taps *filter, const rw_windows *windows,
                                       size_t pixels) {
    return filter->bands * rw_band_words(windows, pixels) * sizeof(int32_t);
}

// ---- Winograd's algorithm on bytes. Patches are as in rw_winograd, and their channels are a
// multiple of 4.

// The points of some patches, as [point][patch][channel], in 16 bits.
typedef struct rw_byte_points {
    uint32_t *data;
    size_t patches, channels;
} rw_byte_points;

// From one point to the next, in units of 4 bytes. It is an odd count of cache lines.
static inline size_t rw_point_stride(size_t patches, size_t channels) {
    return rw_round_up(patches * channels / 2 + 16, 16) | 16;
}

// The bytes of scratch that multiply_points needs.
static inline size_t rw_points_scratch(const rw_packed_bytes *right, size_t patches) {
    size_t weights = 6 * (right->depth / 9 / 2 + 1), products = RW_PATCH_POINTS * (patches + 1);
    return rw_round_up((weights + products) * right->panel * sizeof(int32_t), 64);
}

// ---- Floats times narrow weights

// Weights of 4 or 8 bits as a model holds them: a column at a time, in blocks along the depth, low
// bits first. A weight stands for (weight - zero) * scale, where each block has its own.
typedef struct rw_block_source {
    const uint8_t *data;
    const float *scales;  // [columns][blocks]
    const uint8_t *zeros; // Likewise, or just one unless the matrix `has_zeros`.
    size_t block_bytes;
    bool is_signed; // Only for 8 bits.
} rw_block_source;

// Each panel is its blocks, and each of those its scales and then its words of 32 bits, both a
// vector of columns at a time. The zero points, a byte each, follow the last panel. Weights of 16
// bits are float16, and a panel of them is just [depth][its width].
typedef struct rw_packed_blocks {
    char *data;
    size_t depth, columns, panel;
    size_t bits, block, blocks;
    size_t block_words, column_bytes;
    size_t bytes; // That `data` must hold.
    bool has_zeros;
} rw_packed_blocks;

static inline rw_memory rw_block_panel_memory(const rw_packed_blocks *right, size_t column) {
    return (rw_memory){right->data + column * right->column_bytes,
                       rw_lesser(right->panel, right->columns - column) * right->column_bytes};
}

typedef struct rw_block_product {
    const float *left;
    size_t left_stride, rows;
    rw_packed_blocks right;
    rw_sink sink;   // Its column 0 is the first that is asked for.
    rw_memory next; // As in rw_gemm.
} rw_block_product;

// The part of the depth that multiply_blocks turns to floats at once, and the most of a row that
// shares a scale when it is rounded to bytes.
enum { RW_EXPANDED_DEPTH = 256, RW_ROUNDED_GROUP = 32 };

// The bytes of scratch that multiply_blocks needs.
static inline size_t rw_blocks_scratch(const rw_packed_blocks *right) {
    return sizeof(float) *
           rw_greater(RW_EXPANDED_DEPTH * right->panel, right->blocks * right->block + 8);
}

// Whether multiply_nibbles takes this right side.
static inline bool rw_suits_rounded_rows(const rw_packed_blocks *right) {
    return right->bits == 4 && (right->block % RW_ROUNDED_GROUP == 0 || right->block == 16);
}

// The words of a row after round_rows. Each group of bytes is followed by its scale and its sum.
static inline size_t rw_rounded_row_words(const rw_packed_blocks *right) {
    size_t group = rw_lesser(right->block, RW_ROUNDED_GROUP);
    return rw_parts(right->depth, group) * (group / 4 + 2);
}

// ---- Pools

// One output line of a max pool over bytes.
typedef struct rw_byte_pool_line {
    rw_pool_line shape; // Its strides count bytes. Only its sizes and strides are used.
    const uint8_t *input;
    uint8_t *output;
    bool is_signed;
} rw_byte_pool_line;

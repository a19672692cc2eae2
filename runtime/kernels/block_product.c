// Products of floats with weights that stay narrow in memory. Many rows share a stretch of a panel
// that is turned to floats in cache, and one row multiplies the weights as they come.
#include "kernels/blocks.h"
#include "kernels/halves.h"

rw_packed_blocks KERNEL(block_layout)(size_t depth, size_t columns, size_t bits, size_t block,
                                      bool has_zeros) {
    rw_packed_blocks right = {.depth = depth,
                              .columns = columns,
                              .panel = wide_panel(columns),
                              .bits = bits,
                              .block = block,
                              .blocks = rw_parts(depth, block),
                              .block_words = rw_parts(block * bits, 32),
                              .has_zeros = has_zeros};
    size_t padded = rw_round_up(columns, LANES);
    right.column_bytes = bits == 16 ? 2 * depth : 4 * right.blocks * (1 + right.block_words);
    right.bytes = padded * right.column_bytes + (has_zeros ? padded * right.blocks : right.panel);
    return right;
}

// ---- Packing

// The low halves of a word's bytes are its first four weights, and the high halves the rest.
INLINE uint32_t deal_nibbles(uint32_t word) {
    uint32_t swapped = (word ^ word >> 8) & 0x0000ff00;
    word ^= swapped | swapped << 8;
    swapped = (word ^ word >> 4) & 0x00f000f0;
    return word ^ (swapped | swapped << 4);
}

INLINE unsigned shift_of_item(size_t bits, size_t item) {
    return (unsigned)(bits == 4 ? item % 4 * 8 + item / 4 * 4 : item * 8);
}

static void pack_column(const rw_packed_blocks *right, size_t column, const rw_block_source *from) {
    size_t lane = column % right->panel, width = block_panel_width(right, column - lane);
    char *to = block_panel_at(right, column - lane) + 4 * lane;
    uint32_t flip = from->is_signed ? 0x80808080 : 0;
    for (size_t block = 0, index = column * right->blocks; block < right->blocks;
         block++, index++) {
        memcpy(to, from->scales + index, sizeof(float));
        to += 4 * width;
        if (right->has_zeros)
            block_zeros_at(right, column - lane)[block * width + lane] =
                (uint8_t)(from->zeros[index] ^ flip);
        const uint8_t *bytes = from->data + index * from->block_bytes;
        for (size_t at = 0; at < from->block_bytes; at += 4, to += 4 * width) {
            uint32_t word = 0;
            if (at + 4 <= from->block_bytes)
                memcpy(&word, bytes + at, 4);
            else
                memcpy(&word, bytes + at, from->block_bytes - at);
            word = right->bits == 4 ? deal_nibbles(word) : word ^ flip;
            memcpy(to, &word, sizeof word);
        }
    }
}

// `from` is [depth][columns].
static void pack_halves(const rw_packed_blocks *right, rw_span columns, const uint8_t *from) {
    size_t end = columns.first + columns.count;
    for (size_t k = 0; k < right->depth; k++)
        for (size_t column = columns.first; column < end; column += right->panel)
            memcpy(block_panel_at(right, column) + 2 * k * block_panel_width(right, column),
                   from + 2 * (k * right->columns + column),
                   2 * rw_lesser(right->panel, end - column));
}

void KERNEL(pack_blocks)(const rw_packed_blocks *right, rw_span columns,
                         const rw_block_source *from) {
    if (right->bits == 16) {
        pack_halves(right, columns, from->data);
        return;
    }
    if (!right->has_zeros && columns.first == 0)
        memset(block_zeros_at(right, 0), *from->zeros ^ (from->is_signed ? 0x80 : 0), right->panel);
    for (size_t column = columns.first; column < columns.first + columns.count; column++)
        pack_column(right, column, from);
}

// ---- Multiplying

#define EACH_VECTOR UNROLL for (size_t v = 0; v < vectors; v++)

typedef struct panel {
    const rw_packed_blocks *right;
    const char *data;
    const uint8_t *zeros;
    size_t width;
} panel;

INLINE const char *block_of(const panel *of, size_t block) {
    return of->data + block * 4 * (1 + of->right->block_words) * of->width;
}

INLINE ivec zeros_of(const panel *of, size_t block, size_t lane) {
    return vec_load_bytes(of->zeros + (of->right->has_zeros ? block * of->width : 0) + lane, LANES);
}

INLINE vec weights_of(ivec word, ivec zeros, size_t bits, size_t item) {
    ivec stored = (ivec)((uvec)word >> shift_of_item(bits, item)) & ((1 << bits) - 1);
    return __builtin_convertvector(stored - zeros, vec);
}

// `depth` starts at a word, and all of its last word is written.
INLINE void expand_words(float *to, const panel *of, rw_span depth, size_t bits) {
    size_t items = 32 / bits, width = of->width, size = of->right->block;
    for (size_t k = 0; k < depth.count;) {
        size_t block = (depth.first + k) / size, within = (depth.first + k) % size;
        size_t count = rw_lesser(size - within, depth.count - k);
        for (size_t lane = 0; lane < width; lane += LANES) {
            const char *from = block_of(of, block) + 4 * lane;
            vec scales = (vec)ivec_load(from);
            ivec zeros = zeros_of(of, block, lane);
            from += 4 * (1 + within / items) * width;
            for (size_t i = k; i < k + count; i += items, from += 4 * width) {
                ivec word = ivec_load(from);
                UNROLL for (size_t item = 0; item < items; item++) vec_store(
                    to + (i + item) * width + lane, weights_of(word, zeros, bits, item) * scales);
            }
        }
        k += count;
    }
}

static void expand(float *to, const panel *of, rw_span depth) {
    if (of->right->bits == 16)
        KERNEL(widen)
    (to, of->data + 2 * depth.first * of->width, RW_NARROW_F16, depth.count * of->width);
    else if (of->right->bits == 4) expand_words(to, of, depth, 4);
    else expand_words(to, of, depth, 8);
}

static void multiply_rows(const rw_block_product *product, const panel *of, rw_sink sink,
                          size_t columns, rw_memory next, float *scratch) {
    size_t depth = product->right.depth;
    rw_panel_job job = {.left = product->left,
                        .left_stride = product->left_stride,
                        .runs = 1,
                        .right = scratch,
                        .columns = columns};
    fetch_during(&job, next, tile_count(product->rows, columns) * depth);
    for (; job.run_start < depth; job.run_start += job.run_length) {
        job.run_length = rw_lesser(RW_EXPANDED_DEPTH, depth - job.run_start);
        job.sink =
            sink_of_stretch(sink, job.run_start == 0, job.run_start + job.run_length == depth);
        expand(scratch, of, (rw_span){job.run_start, job.run_length});
        KERNEL(multiply_panel)(&job, product->rows);
    }
}

// Two sums for each vector hide the latency of the multiply-adds.
INLINE void stream_words(vec *sums, const float *row, const panel *of, size_t bits,
                         size_t vectors) {
    const char *from = of->data;
    for (size_t block = 0; block < of->right->blocks; block++) {
        const char *scales = from;
        vec parts[2][TILE_VECTORS] = {0};
        ivec zeros[TILE_VECTORS];
        EACH_VECTOR zeros[v] = zeros_of(of, block, v * LANES);
        from += vectors * sizeof(vec);
        for (size_t word = 0; word < of->right->block_words; word++, row += 32 / bits) {
            prefetch_stream(from, vectors * sizeof(vec));
            UNROLL for (size_t item = 0; item < 32 / bits; item++) EACH_VECTOR parts[item % 2][v] =
                vec_fma(vec_splat(row[item]),
                        weights_of(ivec_load(from + v * sizeof(vec)), zeros[v], bits, item),
                        parts[item % 2][v]);
            from += vectors * sizeof(vec);
        }
        EACH_VECTOR sums[v] =
            vec_fma(parts[0][v] + parts[1][v], (vec)ivec_load(scales + v * sizeof(vec)), sums[v]);
    }
}

INLINE void stream_halves(vec *sums, const float *row, const panel *of, size_t vectors) {
    enum { HALF = sizeof(vec) / 2 };
    vec odd[TILE_VECTORS] = {0};
    const char *from = of->data;
    size_t k = 0;
    for (; k + 2 <= of->right->depth; k += 2, from += 2 * vectors * HALF) {
        prefetch_stream(from, 2 * vectors * HALF);
        EACH_VECTOR {
            sums[v] = vec_fma(vec_splat(row[k]), vec_load_halves(from + v * HALF), sums[v]);
            odd[v] = vec_fma(vec_splat(row[k + 1]), vec_load_halves(from + (vectors + v) * HALF),
                             odd[v]);
        }
    }
    if (k < of->right->depth)
        EACH_VECTOR sums[v] = vec_fma(vec_splat(row[k]), vec_load_halves(from + v * HALF), sums[v]);
    EACH_VECTOR sums[v] += odd[v];
}

INLINE void stream_panel(const float *row, const panel *of, const rw_sink *sink, size_t columns,
                         size_t vectors) {
    vec sums[TILE_VECTORS] = {0};
    if (of->right->bits == 16)
        stream_halves(sums, row, of, vectors);
    else if (of->right->bits == 4)
        stream_words(sums, row, of, 4, vectors);
    else
        stream_words(sums, row, of, 8, vectors);
    EACH_VECTOR {
        size_t count = rw_lesser(LANES, columns - v * LANES);
        if (sink->bias)
            sums[v] += vec_load_partial(sink->bias + v * LANES, count);
        sink_vector(sink, 0, v * LANES, sums[v], count);
    }
}

void KERNEL(multiply_blocks)(const rw_block_product *product, rw_span columns, void *scratch) {
    const rw_packed_blocks *right = &product->right;
    size_t end = columns.first + columns.count;
    if (product->rows == 1) { // The last block may reach past the depth.
        memset(scratch, 0, (right->blocks * right->block + 8) * sizeof(float));
        memcpy(scratch, product->left, right->depth * sizeof(float));
    }
    for (size_t column = columns.first; column < end; column += right->panel) {
        const panel of = {right, block_panel_at(right, column), block_zeros_at(right, column),
                          block_panel_width(right, column)};
        rw_sink sink = rw_sink_at(product->sink, 0, column - columns.first);
        size_t count = rw_lesser(right->panel, end - column);
        if (product->rows > 1)
            multiply_rows(product, &of, sink, count, block_panel_after(product, column, end),
                          scratch);
        else
            UNROLL for (size_t vectors = 1; vectors <= TILE_VECTORS;
                        vectors++) if (of.width == vectors * LANES)
                stream_panel(scratch, &of, &sink, count, vectors);
    }
}

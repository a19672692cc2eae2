// Products with 4-bit weights on the integer units, for which the rows are rounded to bytes.
#include "kernels/blocks.h"

// A group of up to `size` floats becomes multiples of its largest over 127.
INLINE void round_group(char *to, const float *from, size_t count, size_t size) {
    vec parts[RW_ROUNDED_GROUP / LANES], largest = vec_splat(0x1p-100F), sums = {0};
    UNROLL for (size_t i = 0; i < size / LANES; i++) {
        size_t first = rw_lesser(i * LANES, count);
        parts[i] = vec_load_lanes(from + first, rw_lesser(LANES, count - first));
        largest = vec_max(vec_abs(parts[i]), largest);
    }
    float greatest = vec_greatest(largest), multiplier = 127 / greatest;
    UNROLL for (size_t i = 0; i < size / LANES; i++) {
        vec rounded = vec_in_register(parts[i] * multiplier) + ROUNDER;
        vec_store_bytes((uint8_t *)to + i * LANES, (ivec)rounded, LANES);
        sums += rounded - ROUNDER;
    }
    // An infinity or a NaN has made the sum NaN, and the scale hands that on.
    float sum = vec_sum(sums), scale = isnan(sum) ? sum : greatest / 127;
    uint32_t negated = isnan(sum) ? 0 : (uint16_t)(-(int32_t)sum);
    memcpy(to + size, &scale, sizeof scale);
    memcpy(to + size + sizeof scale, &negated, sizeof negated);
}

INLINE void round_row(char *to, const float *from, size_t depth, size_t size) {
    for (; depth >= size; depth -= size, from += size, to += size + 8)
        round_group(to, from, size, size);
    if (depth)
        round_group(to, from, depth, size);
}

void INTEGER_KERNEL(round_rows)(float *to, const rw_block_product *product) {
    const rw_packed_blocks *right = &product->right;
    for (size_t row = 0; row < product->rows; row++, to += rw_rounded_row_words(right)) {
        const float *from = product->left + row * product->left_stride;
        if (right->block < RW_ROUNDED_GROUP)
            round_row((char *)to, from, right->depth, RW_ROUNDED_GROUP / 2);
        else
            round_row((char *)to, from, right->depth, RW_ROUNDED_GROUP);
    }
}

void INTEGER_KERNEL(multiply_nibbles)(const rw_block_product *product, rw_span columns) {
    const rw_packed_blocks *right = &product->right;
    size_t group = rw_lesser(right->block, RW_ROUNDED_GROUP), end = columns.first + columns.count;
    rw_panel_job job = {.left = product->left,
                        .left_stride = product->left_stride,
                        .runs = rw_parts(right->depth, group),
                        .run_length = group / 4,
                        .runs_in_block = right->block / group};
    for (size_t column = columns.first; column < end; column += right->panel) {
        size_t width = block_panel_width(right, column);
        job.right = (const float *)block_panel_at(right, column);
        job.zeros = block_zeros_at(right, column);
        job.zero_stride = right->has_zeros ? width : 0;
        job.columns = rw_lesser(right->panel, end - column);
        job.sink = rw_sink_at(product->sink, 0, column - columns.first);
        fetch_during(&job, block_panel_after(product, column, end),
                     tile_count(product->rows, width) * job.runs * job.run_length / 2);
        INTEGER_KERNEL(multiply_nibble_panel)(&job, product->rows);
    }
}

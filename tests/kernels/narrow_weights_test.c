// Holds each instruction set's products with weights of 4, 8 and 16 bits against their
// definitions. All numbers are small multiples of powers of two, so no sum is rounded.
#include "tests/kernels/seeded_bytes.h"

static void round_to_eighths(float *data, size_t count) {
    for (size_t i = 0; data && i < count; i++)
        data[i] = nearbyintf(8 * data[i]) / 8;
}

static float half_of(uint8_t low, uint8_t high) {
    return ldexpf((float)(1024 + (high & 3) * 256 + low), (high >> 2 & 31) - 25) *
           (high & 128 ? -1.0F : 1);
}

static float weight_at(const rw_packed_blocks *right, const rw_block_source *from, size_t k,
                       size_t column) {
    if (right->bits == 16) {
        const uint8_t *half = from->data + 2 * (k * right->columns + column);
        return half_of(half[0], half[1]);
    }
    size_t block = column * right->blocks + k / right->block, bit = k % right->block * right->bits;
    uint8_t stored =
        from->data[block * from->block_bytes + bit / 8] >> bit % 8 & ((1 << right->bits) - 1);
    int32_t zero = number(from->zeros[right->has_zeros ? block : 0], from->is_signed);
    return (float)(number(stored, from->is_signed) - zero) * from->scales[block];
}

static rw_block_source pack_random_blocks(rw_packed_blocks *right) {
    size_t blocks = right->columns * right->blocks, bytes = right->block * right->bits / 8;
    uint8_t *data = random_bytes(blocks * bytes), *zeros = random_bytes(blocks);
    float *scales = random_floats(blocks);
    for (size_t i = 0; i < blocks; i++) {
        scales[i] = (float[]){0.5F, 1, -1}[between(0, 2)];
        zeros[i] &= right->bits == 4 ? 15 : 255;
    }
    for (size_t i = 0; right->bits == 16 && i < blocks * bytes; i += 2) {
        data[i] &= 0xf0;
        data[i + 1] = (data[i + 1] & 0x87) | 0x38;
    }
    const rw_block_source source = {data, scales, zeros, bytes, right->bits == 8 && between(0, 1)};
    right->data = memset(random_bytes(right->bytes), 0, right->bytes);
    for (size_t part = 0; part < 2; part++)
        kernels->pack_blocks(right, rw_share(right->columns, right->panel, 2, part), &source);
    return source;
}

// Each group of 16 holds 127 / 8, so rounding it to bytes must give the nearest eighths.
static float *random_left(const rw_block_product *product, bool rounds) {
    size_t depth = product->right.depth;
    float *left = random_rows(product->rows, product->left_stride, depth);
    for (size_t row = 0; row < product->rows; row++) {
        float *own = left + row * product->left_stride;
        for (size_t k = 0; rounds && k < depth; k++)
            own[k] = k % 16 ? own[k] * 15 : own[k] < 0 ? -127.0F / 8 : 127.0F / 8;
        round_to_eighths(rounds ? NULL : own, depth);
    }
    return left;
}

static void check_narrow_product(bool rounds) {
    size_t bits = rounds ? 4 : (size_t)4 << between(0, 2), depth = between(1, 600);
    size_t block = bits == 16 || (bits == 8 && between(0, 1)) ? depth : (size_t)16 << between(0, 3);
    size_t rows = between(0, 1) ? 1 : between(2, 14), columns = between(1, 90);
    rw_block_product product = {
        .left_stride = depth + between(0, 2),
        rows,
        .right = kernels->block_layout(depth, columns, bits, block, bits < 16 && between(0, 1))};
    const rw_block_source source = pack_random_blocks(&product.right);
    rw_span asked =
        between(0, 1) ? rw_share(columns, product.right.panel, 2, 1) : (rw_span){0, columns};
    rw_sink *sink = &product.sink;
    *sink = random_sink(rows, asked.count);
    round_to_eighths((float *)sink->bias, asked.count);
    round_to_eighths((float *)sink->addend, extent(rows, sink->addend_stride, asked.count));
    float *left = random_left(&product, rounds);
    product.left = left;
    if (rounds) {
        rw_block_product rounded = product;
        rounded.left_stride = rw_rounded_row_words(&product.right);
        float *bytes = random_floats(rows * rounded.left_stride);
        kernels->round_rows(bytes, &product);
        rounded.left = bytes;
        kernels->multiply_nibbles(&rounded, asked);
    } else {
        kernels->multiply_blocks(&product, asked, random_bytes(rw_blocks_scratch(&product.right)));
    }
    round_to_eighths(left, extent(rows, product.left_stride, depth));
    for (size_t i = 0; i < rows * asked.count; i++) {
        size_t row = i / asked.count, j = i % asked.count;
        float sum = 0, got = sink->data[row * sink->stride + j];
        for (size_t k = 0; k < depth; k++)
            sum += left[row * product.left_stride + k] *
                   weight_at(&product.right, &source, k, asked.first + j);
        sum = through_sink(sink, row, j, sum);
        EXPECT(got == sum, "%zu bits, [%zu, %zu] is %g, not %g", bits, row, j, got, sum);
    }
}

static void check_float_rows(void) {
    check_narrow_product(false);
}

static void check_rounded_rows(void) {
    check_narrow_product(true);
}

START_TEST(narrow_weights_keep_their_values) {
    on_every_level(_i, check_float_rows);
}
END_TEST

START_TEST(rounded_rows_multiply_exactly) {
    on_every_level(_i, check_rounded_rows);
}
END_TEST

static void check_odd_rows(void) {
    enum { ROWS = 3, DEPTH = 64 };
    float left[ROWS][DEPTH] = {{[5] = INFINITY}, {[40] = NAN}}, results[ROWS];
    rw_block_product product = {left[0], DEPTH, ROWS, kernels->block_layout(DEPTH, 1, 4, 32, false),
                                .sink = {results, .stride = 1}};
    pack_random_blocks(&product.right);
    float *bytes = random_floats(ROWS * rw_rounded_row_words(&product.right));
    kernels->round_rows(bytes, &product);
    product.left = bytes;
    product.left_stride = rw_rounded_row_words(&product.right);
    kernels->multiply_nibbles(&product, (rw_span){0, 1});
    ck_assert(!isfinite(results[0]) && isnan(results[1]) && results[2] == 0);
}

START_TEST(rounding_keeps_zeros_and_what_is_not_finite) {
    on_every_level(_i, check_odd_rows);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("narrow weights");
    TCase *cases = tcase_create("all");
    tcase_add_loop_test(cases, narrow_weights_keep_their_values, 0, 100);
    tcase_add_loop_test(cases, rounded_rows_multiply_exactly, 0, 100);
    tcase_add_test(cases, rounding_keeps_zeros_and_what_is_not_finite);
    suite_add_tcase(suite, cases);
    return suite;
}

// Holds the quantized kernels of every instruction set, bit for bit, against their definitions.
#include "tests/kernels/seeded.h"

static uint8_t *random_bytes(size_t count) {
    uint8_t *data = allocations[allocation_count++] = malloc(rw_greater(1, count));
    size_t kind = between(0, 3); // The extremes are where a sum would saturate.
    for (size_t i = 0; i < count; i++)
        data[i] = kind ? (uint8_t)between(0, 255) : (uint8_t[]){0, 127, 128, 255}[between(0, 3)];
    return data;
}

static int32_t number(uint8_t byte, bool is_signed) {
    return is_signed && byte >= 128 ? byte - 256 : byte;
}

static uint8_t quantized(float steps, float zero, bool is_signed) {
    float least = is_signed ? -128 : 0, whole = nearbyintf(steps) + zero;
    return (uint8_t)(int32_t)(whole > least ? fminf(whole, least + 255) : least);
}

// A passing assertion costs libcheck a system call.
#define EXPECT(condition, format, ...)                                                             \
    do {                                                                                           \
        if (!(condition))                                                                          \
            ck_assert_msg(false, "%s: " format, kernels->name, __VA_ARGS__);                       \
    } while (0)

static rw_sink random_sink(size_t rows, size_t columns) {
    rw_sink sink = {.stride = columns + between(0, 1) * 3, .low = -300, .high = 500};
    sink.data = random_rows(rows, sink.stride, columns);
    sink.bias = between(0, 1) ? random_floats(columns) : NULL;
    sink.addend_stride = columns + 1;
    sink.addend = between(0, 2) ? NULL : random_rows(rows, sink.addend_stride, columns);
    sink.clamps = between(0, 2) == 0;
    return sink;
}

static float through_sink(const rw_sink *sink, size_t row, size_t column, float sum) {
    sum += sink->bias ? sink->bias[column] : 0;
    sum += sink->addend ? sink->addend[row * sink->addend_stride + column] : 0;
    return sink->clamps ? fminf(fmaxf(sum, sink->low), sink->high) : sum;
}

// ---- Bytes times bytes

static rw_slide random_slide(size_t most_taps) {
    rw_slide slide = {between(1, 7), .taps = between(1, most_taps), between(1, 2), between(1, 2)};
    size_t span = (slide.taps - 1) * slide.dilation + 1;
    slide.padding = (ptrdiff_t)between(0, span - 1);
    slide.input += span - 1;
    slide.output = (slide.input + 2 * (size_t)slide.padding - span) / slide.stride + 1;
    return slide;
}

// Moves all but a few bytes into the 128 around `zero`, often to their ends, where short sums are
// fullest.
static void gather_near(uint8_t *bytes, size_t count, int32_t zero, bool is_signed) {
    int32_t least = is_signed ? -128 : 0, low = zero - 64;
    low = low < least ? least : low > least + 128 ? least + 128 : low;
    size_t kind = between(0, 3);
    for (size_t i = 0; i < count; i++)
        if (between(0, 99))
            bytes[i] = (uint8_t)(low + (kind > 1 ? bytes[i] & 127 : 127 * (int32_t)kind));
}

static rw_byte_windows random_windows(size_t *pixels) {
    size_t rows = between(1, 20), images = between(1, 2);
    rw_windows shape = {.channels = between(0, 1) ? between(1, 300) : 4 * between(1, 80),
                        RW_NO_SLIDE,
                        RW_NO_SLIDE,
                        {rows, rows, 1, 1, 1, 0}};
    if (between(0, 1))
        shape = (rw_windows){.channels = between(0, 1)   ? between(1, 5)
                                         : between(0, 1) ? between(1, 70)
                                                         : 4 * between(1, 18),
                             RW_NO_SLIDE,
                             random_slide(3),
                             random_slide(4)};
    shape.pixel_stride = shape.channels + 4 * between(0, 1);
    *pixels = images * shape.y.output * shape.x.output;
    size_t count =
        extent(images * shape.y.input * shape.x.input, shape.pixel_stride, shape.channels);
    rw_byte_windows windows = {shape, random_bytes(count), .is_signed = between(0, 1)};
    windows.end = between(0, 1) ? windows.data + count : NULL;
    windows.zero = number((uint8_t)between(0, 255), windows.is_signed);
    if (between(0, 2))
        gather_near((uint8_t *)windows.data, count, windows.zero, windows.is_signed);
    return windows;
}

// Small weights make long runs, and those of one sign fill the runs' sums.
static uint8_t *random_weights(size_t count, bool is_signed) {
    uint8_t *bytes = random_bytes(count);
    size_t kind = between(0, 3), most = (size_t)1 << between(0, 7);
    for (size_t i = 0; kind && i < count; i++) {
        size_t weight = kind == 1 ? bytes[i] % (2 * most) - most : kind == 2 ? most - 1 : 0 - most;
        bytes[i] = (uint8_t)(weight + (is_signed ? 0 : 128));
    }
    return bytes;
}

static int32_t window_sum(const rw_byte_windows *left, size_t pixel, const rw_byte_source *right,
                          size_t column) {
    const rw_slide *y = &left->shape.y, *x = &left->shape.x;
    size_t channels = left->shape.channels, line = pixel / x->output;
    int32_t sum = 0;
    for (size_t tap = 0; tap < y->taps * x->taps; tap++) {
        size_t in_y = rw_slide_position(y, line % y->output, tap / x->taps);
        size_t in_x = rw_slide_position(x, pixel % x->output, tap % x->taps);
        size_t at =
            ((line / y->output * y->input + in_y) * x->input + in_x) * left->shape.pixel_stride;
        size_t down = right->is_transposed ? 1 : right->stride;
        size_t first = column * (right->is_transposed ? right->stride : 1);
        for (size_t c = 0; in_y < y->input && in_x < x->input && c < channels; c++)
            sum += (number(left->data[at + c], left->is_signed) - left->zero) *
                   (number(right->data[first + (tap * channels + c) * down], right->is_signed) -
                    right->zeros[column]);
    }
    return sum;
}

static void expect_finished(const rw_integer_sink *sink, size_t row, size_t column, int32_t sum) {
    size_t at = row * sink->floats.stride + column;
    if (sink->keeps_integers) {
        int32_t got;
        memcpy(&got, sink->floats.data + at, sizeof got);
        EXPECT(got == sum, "[%zu, %zu] is %d, not %d", row, column, got, sum);
        return;
    }
    volatile float scaled = (float)sum * (sink->scales ? sink->scales[column] : sink->scale);
    rw_sink later = sink->floats;
    later.bias = NULL;
    volatile float real = scaled + (sink->floats.bias ? sink->floats.bias[column] : 0);
    const rw_quantizer *how = &sink->rounding;
    if (sink->rounds) {
        uint8_t byte = quantized(real * how->multiplier, how->zero, how->is_signed);
        real = ((float)number(byte, how->is_signed) - how->zero) * sink->step;
    }
    if (sink->byte_addend) {
        uint8_t byte = sink->byte_addend[row * later.addend_stride + column];
        scaled = ((float)number(byte, sink->addend_is_signed) - sink->addend_steps.zero) *
                 sink->addend_steps.scale;
        real += scaled;
    }
    real = through_sink(&later, row, column, real);
    how = &sink->quantizer;
    float wanted =
        sink->bytes ? (float)quantized(real * how->multiplier, how->zero, how->is_signed) : real;
    float got = sink->bytes ? (float)sink->bytes[at] : sink->floats.data[at];
    EXPECT(got == wanted, "[%zu, %zu] is %a, not %a", row, column, got, wanted);
}

static rw_quantizer random_quantizer(float multiplier) {
    bool is_signed = between(0, 1);
    return (rw_quantizer){multiplier, (float)number((uint8_t)between(0, 255), is_signed),
                          is_signed};
}

static rw_integer_sink random_integer_sink(size_t rows, size_t columns) {
    rw_integer_sink sink = {between(0, 2) == 0, 0.003F,
                            between(0, 1) ? random_floats(columns) : NULL,
                            .floats = random_sink(rows, columns)};
    float multiplier = sink.scales ? 0.001F : 0.3F;
    if (sink.keeps_integers)
        return sink;
    if (between(0, 1)) {
        sink.bytes = random_bytes(extent(rows, sink.floats.stride, columns));
        sink.quantizer = random_quantizer(multiplier);
    }
    sink.rounds = between(0, 2) == 0;
    sink.rounding = random_quantizer(multiplier);
    sink.step = 0.9F / multiplier;
    if (!sink.floats.addend && between(0, 2) == 0) {
        rw_quantizer form = random_quantizer(0);
        sink.byte_addend = random_bytes(extent(rows, sink.floats.addend_stride, columns));
        sink.addend_steps = (rw_dequantizer){0.7F / multiplier, form.zero};
        sink.addend_is_signed = form.is_signed;
    }
    return sink;
}

static rw_byte_source pack_random_bytes(rw_packed_bytes *right, size_t depth, size_t columns) {
    int32_t *zeros = (int32_t *)random_floats(columns);
    rw_byte_source source = {.is_signed = between(0, 1), zeros, between(0, 2) == 0};
    size_t across = source.is_transposed ? depth : columns;
    source.stride = across + between(0, 2);
    source.data =
        random_weights(extent(depth + columns - across, source.stride, across), source.is_signed);
    *right = kernels->byte_layout(depth, columns, between(0, 1));
    for (size_t j = 0; j < columns; j++)
        zeros[j] = right->has_zeros ? number((uint8_t)between(0, 255), source.is_signed)
                                    : 128 * !source.is_signed;
    right->data = (char *)random_bytes(right->bytes);
    for (size_t part = 0; part < 2; part++)
        kernels->pack_bytes(right, rw_share(columns, right->panel, 2, part), &source);
    return source;
}

static void check_byte_product(void) {
    size_t pixels, columns = between(1, 100);
    rw_byte_windows windows = random_windows(&pixels);
    size_t depth = windows.shape.y.taps * windows.shape.x.taps * windows.shape.channels;
    rw_packed_bytes right;
    const rw_byte_source source = pack_random_bytes(&right, depth, columns);
    rw_span rows = {.first = between(0, pixels - 1)}, asked = rw_share(columns, right.panel, 2, 1);
    rows.first /= between(1, 4);
    rows.count = rw_lesser(pixels - rows.first, between(1, 20));
    asked = between(0, 1) ? asked : (rw_span){0, columns};
    const rw_integer_sink sink = random_integer_sink(rows.count, asked.count);
    rw_byte_rows left = kernels->gather_bytes(
        &windows, rows, &right, random_bytes(rw_gather_scratch(&right, rows.count, 1)));
    kernels->multiply_bytes(&left, &right, asked, &sink, (rw_memory){0},
                            random_bytes(rw_sums_scratch(&right, rows.count)));
    for (size_t row = 0; row < rows.count; row++)
        for (size_t j = 0; j < asked.count; j++)
            expect_finished(&sink, row, j,
                            window_sum(&windows, rows.first + row, &source, asked.first + j));
}

START_TEST(products_of_bytes_are_exact) {
    on_every_level(_i, check_byte_product);
}
END_TEST

static void check_depthwise(void) {
    rw_windows shape = {.channels = between(0, 1) ? between(1, 150) : 16 * between(1, 9),
                        RW_NO_SLIDE,
                        random_slide(6),
                        random_slide(5)};
    shape.pixel_stride = shape.channels + 3 * between(0, 1);
    shape.x.padding += (ptrdiff_t)(between(0, 1) * between(0, 12)); // Some windows are all padding.
    shape.x.output += between(0, 12);
    size_t count = extent(2 * shape.y.input * shape.x.input, shape.pixel_stride, shape.channels);
    rw_byte_windows windows = {shape, random_bytes(count), .is_signed = between(0, 1)};
    windows.zero = number(*random_bytes(1), windows.is_signed);
    size_t first = 16 * between(0, 1), all = first + shape.channels;
    bool has_zeros = between(0, 1);
    int32_t *zeros = (int32_t *)random_floats(all);
    const rw_byte_source source = {random_bytes(shape.y.taps * shape.x.taps * all), all,
                                   between(0, 1), .zeros = zeros};
    for (size_t j = 0; j < all; j++)
        zeros[j] = has_zeros ? number((uint8_t)between(0, 255), source.is_signed)
                             : 128 * !source.is_signed;
    rw_packed_taps filter = kernels->tap_layout(shape.y.taps, shape.x.taps, all, has_zeros);
    filter.data = (char *)random_bytes(filter.bytes);
    kernels->pack_taps(&filter, &source);
    rw_span pixels = {.first = between(0, 2 * shape.y.output * shape.x.output - 1)};
    pixels.count = between(1, shape.x.output - pixels.first % shape.x.output);
    size_t stride = rw_round_up(shape.channels, 16);
    int32_t *sums = (int32_t *)random_floats(rw_round_up(pixels.count, RW_FILTERED_STRIP) * stride);
    kernels->filter_bytes(&windows, &filter, first, pixels, sums,
                          random_bytes(rw_filter_scratch(&filter, &shape, pixels.count)));
    windows.shape.channels = 1;
    for (size_t j = 0; j < shape.channels; j++, windows.data++)
        for (size_t i = 0; i < pixels.count; i++) {
            int32_t sum = window_sum(&windows, pixels.first + i, &source, first + j);
            EXPECT(sums[i * stride + j] == sum, "[%zu, %zu] is %d, not %d", i, j,
                   sums[i * stride + j], sum);
        }
}

START_TEST(depthwise_sums_of_bytes_are_exact) {
    on_every_level(_i, check_depthwise);
}
END_TEST

static void expect_patches(const rw_byte_windows *windows, rw_span patches,
                           const rw_packed_bytes *right, const rw_byte_source *source) {
    const rw_slide *y = &windows->shape.y, *x = &windows->shape.x;
    size_t across = rw_parts(x->output, 4), down = rw_parts(y->output, 4);
    size_t channels = windows->shape.channels, stride = rw_round_up(right->columns, 16);
    const rw_byte_points points = {
        (uint32_t *)random_floats(RW_PATCH_POINTS * rw_point_stride(patches.count, channels)),
        patches.count, channels};
    int32_t *sums = (int32_t *)random_floats(16 * patches.count * stride);
    kernels->transform_patches(windows, patches.first, &points);
    kernels->multiply_points(&points, right, (rw_span){0, right->columns}, sums, stride,
                             (rw_memory){0}, random_bytes(rw_points_scratch(right, patches.count)));
    for (size_t i = 0; i < 16 * patches.count; i++) {
        size_t patch = patches.first + i / 4 % patches.count, band = patch / across;
        size_t line = band % down * 4 + i / 4 / patches.count, at = patch % across * 4 + i % 4;
        size_t pixel = (band / down * y->output + line) * x->output + at;
        for (size_t j = 0; line < y->output && at < x->output && j < right->columns; j++) {
            int32_t sum = window_sum(windows, pixel, source, j), got = sums[i * stride + j];
            EXPECT(got == sum, "[%zu, %zu] is %d, not %d", pixel, j, got, sum);
        }
    }
}

static rw_slide three_taps(size_t outputs) {
    size_t before = between(0, 1);
    return (rw_slide){outputs + 2 - before - between(0, 1), outputs, 3, 1, 1, (ptrdiff_t)before};
}

static void check_patches(void) {
    rw_windows shape = {.channels = 4 * between(1, between(0, 1) ? 4 : 20),
                        RW_NO_SLIDE,
                        three_taps(between(1, 6)),
                        three_taps(between(1, 9))};
    shape.pixel_stride = shape.channels + between(0, 1);
    size_t count = extent(2 * shape.y.input * shape.x.input, shape.pixel_stride, shape.channels);
    rw_byte_windows windows = {shape, random_bytes(count), .is_signed = between(0, 1)};
    windows.zero = number(*random_bytes(1), windows.is_signed);
    rw_packed_bytes right;
    const rw_byte_source source = pack_random_bytes(&right, 9 * shape.channels, between(1, 70));
    size_t all = 2 * rw_parts(shape.y.output, 4) * rw_parts(shape.x.output, 4),
           first = between(0, 1);
    if (kernels->suits_points(&right))
        expect_patches(&windows, (rw_span){first, all - first}, &right, &source);
    else
        EXPECT(shape.channels > 56 || !strcmp(kernels->name, "baseline"),
               "%zu channels are refused", shape.channels);
}

// With bytes of 255, 116 channels of these weights sum to just under 2^25, and then just over.
static void check_largest_sums(void) {
    enum { CHANNELS = 116, DEPTH = 9 * CHANNELS, COUNT = 36 * CHANNELS };
    const rw_slide slide = {6, 4, 3, 1, 1, 0};
    const rw_byte_windows windows = {
        {.pixel_stride = CHANNELS, CHANNELS, RW_NO_SLIDE, slide, slide},
        .data = memset(random_bytes(COUNT), 255, COUNT)};
    int sign = between(0, 1) ? 1 : -1;
    uint8_t *weights = memset(random_bytes(DEPTH), sign * 126, DEPTH);
    const rw_byte_source source = {weights, 1, true, .zeros = &(int32_t){0}};
    rw_packed_bytes right = kernels->byte_layout(DEPTH, 1, false);
    right.data = (char *)random_bytes(right.bytes);
    for (size_t larger = 42; larger <= 43 && strcmp(kernels->name, "baseline") != 0; larger++) {
        memset(weights, sign * 127, larger);
        kernels->pack_bytes(&right, (rw_span){0, 1}, &source);
        ck_assert(kernels->suits_points(&right) == (larger == 42));
        if (larger == 42)
            expect_patches(&windows, (rw_span){0, 1}, &right, &source);
    }
}

START_TEST(patches_of_bytes_are_exact) {
    on_every_level(_i, _i < 4 ? check_largest_sums : check_patches);
}
END_TEST

// ---- Narrow weights. All numbers are small multiples of powers of two, so no sum is rounded.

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

// ---- The rest

static void check_conversions(void) {
    size_t count = between(1, 200);
    float *from = random_floats(count), *back = random_floats(count), low = 0, high = 0;
    for (size_t i = 0; i < count; i++) {
        from[i] = nearbyintf(from[i] * 500) / 4; // With ties.
        low = fminf(low, from[i]);
        high = fmaxf(high, from[i]);
    }
    rw_range range = kernels->find_range(from, count);
    ck_assert(range.low == low && range.high == high);
    from[between(0, count - 1)] = NAN;
    ck_assert(isnan(kernels->find_range(from, count).high));

    uint8_t *bytes = random_bytes(count), zero = (uint8_t)between(0, 255);
    float scale = between(0, 1) ? 0.5F : 0.7F;
    bool is_signed = between(0, 1);
    kernels->quantize(bytes, from, count, scale, zero);
    size_t channels = count % 2 ? count : count / 2;
    const rw_byte_windows pixels = {
        {.pixel_stride = channels, channels}, bytes, .zero = number(zero, is_signed), is_signed};
    for (size_t i = 0; i < count; i++) {
        EXPECT(bytes[i] == quantized(from[i] / scale, zero, false), "%g gave %d", from[i],
               bytes[i]);
        back[i] = (float)(number(bytes[i], is_signed) - pixels.zero);
    }
    kernels->sum_bytes(from, &pixels, (rw_span){0, count / channels}, 3);
    for (size_t i = 0; i < channels; i++)
        EXPECT(from[i] == (back[i] + (channels < count ? back[channels + i] : 0)) / 3,
               "channel %zu sums to %g", i, from[i]);
}

START_TEST(conversions_round_and_saturate) {
    on_every_level(_i, check_conversions);
}
END_TEST

static void check_program(void) {
    size_t rows = between(1, 12), columns = between(1, 150), stride = columns + between(0, 3);
    bool from_signed = between(0, 1), to_signed = between(0, 1);
    const rw_operand operand = {.bytes = random_bytes(extent(rows, stride, columns)),
                                .row_stride = stride,
                                .kind = from_signed ? RW_AS_SIGNED_BYTE : RW_AS_BYTE};
    const rw_instruction instructions[] = {
        {RW_DO_LOAD, .source = RW_FROM_OPERAND},
        {RW_DO_DEQUANTIZE, .value = 0.25F, .limit = 17},
        {RW_DO_SUBTRACT, RW_FROM_QUANTIZED, .value = 0.125F, .limit = 17},
        {RW_DO_QUANTIZE, .index = to_signed, .value = 12, .limit = 31}};
    const uint8_t *table = between(0, 1) ? random_bytes(256) : NULL;
    const rw_program program = {instructions, table && between(0, 1) ? 1 : 4, table};
    rw_tile tile = {.bytes = random_bytes(rows * columns), .output_stride = columns, rows, columns};
    kernels->program(&program, &operand, &tile);
    for (size_t i = 0; i < rows * columns; i++) {
        int32_t given = number(operand.bytes[i / columns * stride + i % columns], from_signed);
        uint8_t made = program.count == 1 ? (uint8_t)given
                                          : quantized((float)(given - 17) * 1.5F, 31, to_signed);
        EXPECT(tile.bytes[i] == (table ? table[made] : made), "%d gave %d", given, tile.bytes[i]);
    }
}

START_TEST(programs_read_and_write_bytes) {
    on_every_level(_i, check_program);
}
END_TEST

static void check_pool(void) {
    rw_pool_line shape = {.planes = 1,
                          .lines = between(1, 3),
                          .input_width = between(3, 9),
                          .channels = between(1, 150),
                          .taps = 3,
                          .step = between(1, 2),
                          .before = 1};
    size_t channels = shape.output_stride = shape.pixel_stride = shape.channels;
    shape.line_stride = shape.input_width * channels;
    shape.output_width = rw_parts(shape.input_width, shape.step);
    const rw_byte_pool_line job = {shape, random_bytes(shape.lines * shape.line_stride),
                                   random_bytes(shape.output_width * channels), between(0, 1)};
    kernels->pool_bytes(&job);
    for (size_t i = 0; i < shape.output_width * channels; i++) {
        int32_t greatest = INT32_MIN;
        for (size_t tap = 0; tap < 3 * shape.lines; tap++) {
            size_t x = i / channels * shape.step + tap % 3 - 1;
            if (x >= shape.input_width)
                continue;
            int32_t own =
                number(job.input[tap / 3 * shape.line_stride + x * channels + i % channels],
                       job.is_signed);
            greatest = own > greatest ? own : greatest;
        }
        EXPECT(number(job.output[i], job.is_signed) == greatest, "%zu is not %d", i, greatest);
    }
}

START_TEST(pools_take_the_greatest_byte) {
    on_every_level(_i, check_pool);
}
END_TEST

static void check_colours(void) {
    size_t pixels = between(1, 200), stride = pixels + between(0, 2);
    const uint8_t *planes = random_bytes(extent(3, stride, pixels));
    uint8_t *made = random_bytes(3 * pixels);
    kernels->interleave_colours(made, planes, stride, pixels);
    for (size_t i = 0; i < 3 * pixels; i++)
        EXPECT(made[i] == planes[i % 3 * stride + i / 3], "byte %zu is %d", i, made[i]);
}

START_TEST(planes_become_pixels) {
    on_every_level(_i, check_colours);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("quantized kernels");
    TCase *cases = tcase_create("all");
    tcase_add_loop_test(cases, products_of_bytes_are_exact, 0, 200);
    tcase_add_loop_test(cases, depthwise_sums_of_bytes_are_exact, 0, 100);
    tcase_add_loop_test(cases, patches_of_bytes_are_exact, 0, 30);
    tcase_add_loop_test(cases, narrow_weights_keep_their_values, 0, 100);
    tcase_add_loop_test(cases, rounded_rows_multiply_exactly, 0, 100);
    tcase_add_test(cases, rounding_keeps_zeros_and_what_is_not_finite);
    tcase_add_loop_test(cases, conversions_round_and_saturate, 0, 30);
    tcase_add_loop_test(cases, programs_read_and_write_bytes, 0, 40);
    tcase_add_loop_test(cases, pools_take_the_greatest_byte, 0, 30);
    tcase_add_loop_test(cases, planes_become_pixels, 0, 20);
    suite_add_tcase(suite, cases);
    return suite;
}

// Holds each instruction set's products and convolutions of bytes, bit for bit, against their
// definitions.
#include "tests/kernels/seeded_bytes.h"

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

Suite *test_suite(void) {
    Suite *suite = suite_create("sums of bytes");
    TCase *cases = tcase_create("all");
    tcase_add_loop_test(cases, products_of_bytes_are_exact, 0, 200);
    tcase_add_loop_test(cases, depthwise_sums_of_bytes_are_exact, 0, 100);
    tcase_add_loop_test(cases, patches_of_bytes_are_exact, 0, 30);
    suite_add_tcase(suite, cases);
    return suite;
}

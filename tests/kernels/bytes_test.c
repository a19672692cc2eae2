// Holds the kernels that carry bytes between layers (conversions, programs and pools), bit for bit,
// against their definitions.
#include "tests/kernels/seeded_bytes.h"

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
    Suite *suite = suite_create("bytes between layers");
    TCase *cases = tcase_create("all");
    tcase_add_loop_test(cases, conversions_round_and_saturate, 0, 30);
    tcase_add_loop_test(cases, programs_read_and_write_bytes, 0, 40);
    tcase_add_loop_test(cases, pools_take_the_greatest_byte, 0, 30);
    tcase_add_loop_test(cases, planes_become_pixels, 0, 20);
    suite_add_tcase(suite, cases);
    return suite;
}

// Holds the elementwise machine of every instruction set against libm.
#include "tests/kernels/seeded.h"

#include <float.h>

#define LOW (-0.75f) // A clamp's lower bound, and a power's exponent.

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double unary_reference(rw_opcode opcode, double x) {
    switch (opcode) {
    case RW_DO_CLAMP: return x < LOW ? LOW : x > 6 ? 6 : x;
    case RW_DO_NEGATE: return -x;
    case RW_DO_ABS: return fabs(x);
    case RW_DO_SQUARE: return x * x;
    case RW_DO_ROUND: return rint(x);
    case RW_DO_FLOOR: return floor(x);
    case RW_DO_QUANTIZE: return fmin(fmax(rint((float)(x * LOW)) + 6, 0), 255);
    case RW_DO_DEQUANTIZE: return (x - 6) * LOW;
    case RW_DO_POWER: return pow(x, LOW);
    case RW_DO_SIN: return sin(x);
    case RW_DO_COS: return cos(x);
    case RW_DO_SQRT: return sqrt(x);
    case RW_DO_RSQRT: return 1 / sqrt(x);
    case RW_DO_EXP: return exp(x);
    case RW_DO_LOG: return log(x);
    case RW_DO_TANH: return tanh(x);
    case RW_DO_SIGMOID: return sigmoid(x);
    case RW_DO_ERF: return erf(x);
    case RW_DO_ERFC: return erfc(x);
    case RW_DO_ELU: return x < 0 ? expm1(x) : x;
    case RW_DO_SOFTPLUS: return x > 40 ? x : log1p(exp(x));
    case RW_DO_SWISH: return x * sigmoid(x);
    case RW_DO_HARD_SWISH: return x * fmin(fmax(x + 3, 0), 6) / 6;
    case RW_DO_GELU: return x * erfc(-x * M_SQRT1_2) / 2;
    default: return x * sigmoid(2 * sqrt(2 / M_PI) * (x + 0.044715 * x * x * x));
    }
}

static rw_opcode tested;

// The gates are x times a factor, whose error is absolute. The others' is relative.
static bool is_close(float got, double exact, float x) {
    float rounded = (float)exact;
    if (!isfinite(rounded))
        return got == rounded || (isnan(got) && isnan(rounded));
    double scale = tested >= RW_DO_SWISH ? fabs(x) : fabs(exact);
    if (tested == RW_DO_SIN || tested == RW_DO_COS)
        scale = fmin(1, tested == RW_DO_SIN ? fabs(x) : 1);
    if (tested == RW_DO_POWER && exact)
        scale *= 1 + fabs(log(exact)) / 4;
    if (tested <= RW_DO_FLOOR)
        return got == rounded;
    return fabs(got - exact) <= 5 * FLT_EPSILON * scale + 2 * FLT_MIN;
}

static void check_function(void) {
    static const float specials[] = {
        0,      -0.0f,  INFINITY, -INFINITY, NAN, FLT_MAX, -FLT_MAX, 1e-40f, FLT_MIN, 88.7f, 88.8f,
        -87.3f, -88.8f, -104,     1,         -1,  3,       -3,       6,      -6,      1e20f};
    enum { SPECIALS = sizeof specials / sizeof *specials, COUNT = 20000 };
    float *input = random_floats(COUNT), *output = random_floats(COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        double fraction = (double)between(0, 1 << 24) / (1 << 23) - 1;
        int exponent = i % 4           ? (int)between(0, 9) - 2
                       : i < COUNT / 2 ? 13
                                       : (int)between(0, 250) - 125;
        input[i] = i < SPECIALS ? specials[i] : (float)ldexp(fraction, exponent);
    }
    rw_instruction only = {.opcode = (uint8_t)tested, .value = LOW, .limit = 6};
    kernels->program(&(rw_program){&only, .count = 1}, NULL,
                     &(rw_tile){input, output, 0, 0, 1, COUNT, .first_row = 0});
    for (size_t i = 0; i < COUNT; i++) {
        double exact = unary_reference(tested, input[i]);
        if (!is_close(output[i], exact, input[i]))
            ck_assert_msg(false, "%s: opcode %d of %.9g is %.9g, not %.9g", kernels->name, tested,
                          input[i], output[i], exact);
    }
}

START_TEST(functions_match_libm) {
    tested = (rw_opcode)_i;
    on_every_level(_i, check_function);
}
END_TEST

static float binary_reference(rw_opcode opcode, float a, float s, float condition) {
    switch (opcode) {
    case RW_DO_LOAD: return s;
    case RW_DO_ADD: return a + s;
    case RW_DO_SUBTRACT: return a - s;
    case RW_DO_SUBTRACT_FROM: return s - a;
    case RW_DO_MULTIPLY: return a * s;
    case RW_DO_DIVIDE: return a / s;
    case RW_DO_DIVIDE_INTO: return s / a;
    case RW_DO_MAXIMUM: return a > s || isnan(a) ? a : s;
    case RW_DO_MINIMUM: return a < s || isnan(a) ? a : s;
    case RW_DO_LESS: return a < s;
    case RW_DO_LESS_EQUAL: return a <= s;
    case RW_DO_GREATER: return a > s;
    case RW_DO_GREATER_EQUAL: return a >= s;
    case RW_DO_EQUAL: return a == s;
    case RW_DO_NOT_EQUAL: return a != s;
    case RW_DO_SELECT: return condition != 0 ? a : s;
    default: return a > 0 ? a : a * s;
    }
}

// Few distinct values, so that ties and NaNs meet.
static float *coarse_rows(size_t rows, size_t stride, size_t columns) {
    static const float values[] = {0, 1, -1, 2, 0.5f, -3, NAN, INFINITY};
    float *data = random_rows(rows, stride, columns);
    for (size_t i = 0; i < extent(rows, stride, columns); i++)
        data[i] = values[between(0, 7)];
    return data;
}

static bool is_same(float a, float b) {
    return a == b || (isnan(a) && isnan(b));
}

static void check_tile(void) {
    rw_tile tile = {.rows = between(1, 40),
                    .columns = between(1, between(0, 1) ? 70 : 300),
                    .first_row = between(0, 2),
                    .first_column = between(0, 5)};
    size_t height = tile.first_row + tile.rows, width = tile.first_column + tile.columns;
    tile.input_stride = tile.columns + between(0, 3);
    tile.output_stride = tile.columns + between(0, 3);
    tile.input = coarse_rows(tile.rows, tile.input_stride, tile.columns);
    size_t size = extent(tile.rows, tile.output_stride, tile.columns);
    tile.output = memset(random_floats(size), 0, size * sizeof(float));
    rw_operand source = {.splat = between(0, 1), .row_stride = between(0, 1) * width};
    source.data = coarse_rows(height, source.row_stride, source.splat ? 1 : width);
    const rw_operand operands[] = {source, {random_floats(height * width), .row_stride = width}};
    rw_opcode opcode = (rw_opcode)between(RW_DO_LOAD, RW_DO_LEAKY_RELU);
    const rw_instruction program[] = {
        {.opcode = RW_DO_KEEP, .index = 3},
        {.opcode = (uint8_t)opcode, .source = RW_FROM_OPERAND, .condition = 3},
        {.opcode = RW_DO_STORE, .index = 1},
        {.opcode = RW_DO_SUBTRACT, .source = RW_FROM_TEMPORARY, .index = 3},
        {.opcode = RW_DO_MULTIPLY, .source = RW_FROM_VALUE, .value = 2},
    };
    kernels->program(&(rw_program){program, .count = 5}, operands, &tile);
    bool right = true;
    for (size_t i = 0; i < size; i++) {
        size_t row = i / tile.output_stride, column = i % tile.output_stride;
        if (column >= tile.columns) {
            right &= tile.output[i] == 0;
            continue;
        }
        float a = tile.input[row * tile.input_stride + column];
        row += tile.first_row;
        column += tile.first_column;
        float s = source.data[row * source.row_stride + (source.splat ? 0 : column)];
        float middle = binary_reference(opcode, a, s, a);
        right &= is_same(operands[1].data[row * width + column], middle) &&
                 is_same(tile.output[i], (middle - a) * 2);
    }
    ck_assert_msg(right, "%s: opcode %d on %zu by %zu", kernels->name, opcode, tile.rows,
                  tile.columns);
}

static void check_many_tiles(void) {
    for (int i = 0; i < 12; i++)
        check_tile();
}

START_TEST(tiles_of_any_shape_read_every_kind_of_operand) {
    on_every_level(_i, check_many_tiles);
}
END_TEST

static void check_peaks(void) {
    enum { COUNT = 4000 };
    float *x = random_floats(COUNT), *y = random_floats(COUNT);
    for (int cosine = 0; cosine < 2; cosine++) {
        for (int i = 0; i < COUNT; i++)
            x[i] = (cosine ? 0 : (float)M_PI_2) + (float)i * 1e-6f;
        const rw_instruction only = {.opcode = cosine ? RW_DO_COS : RW_DO_SIN};
        kernels->program(&(rw_program){&only, .count = 1}, NULL,
                         &(rw_tile){x, y, .rows = 1, COUNT});
        float greatest = 0;
        for (int i = 0; i < COUNT; i++)
            greatest = fmaxf(greatest, y[i]);
        ck_assert(y[0] == 1 && greatest == 1);
    }
}

START_TEST(sines_reach_one_and_never_pass_it) {
    on_every_level(0, check_peaks);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("elementwise programs");
    TCase *cases = tcase_create("all");
    tcase_add_loop_test(cases, functions_match_libm, RW_DO_CLAMP, RW_DO_GELU_TANH + 1);
    tcase_add_loop_test(cases, tiles_of_any_shape_read_every_kind_of_operand, 0, 30);
    tcase_add_test(cases, sines_reach_one_and_never_pass_it);
    suite_add_tcase(suite, cases);
    return suite;
}

// The conversion kernels of every instruction set against the plain conversions.
#include "tests/exec/builder.h"

#include "kernels/kernels.h"
#include "ops/support/wide.h"

#include <string.h>

enum { COUNT = (1 << 16) + 5 };

static const struct {
    rw_narrow kind;
    rw_dtype dtype;
} kinds[] = {{RW_NARROW_F16, RW_F16}, {RW_NARROW_BF16, RW_BF16}, {RW_NARROW_U8, RW_U8},
             {RW_NARROW_I8, RW_I8},   {RW_NARROW_I32, RW_I32},   {RW_NARROW_BOOL, RW_BOOL}};

static uint16_t every_pattern[2 * COUNT];
static float floats[COUNT];

static void widen_plainly(rw_dtype dtype) {
    for (size_t i = 0; i < G_N_ELEMENTS(every_pattern); i++)
        every_pattern[i] = (uint16_t)i;
    rw_convert(RW_F32, floats, dtype, every_pattern, 1, COUNT);
}

static void expect_same(const rw_tensor *got, const rw_tensor *wanted) {
    for (int64_t i = 0; i < COUNT; i++) {
        double a = rw_tensor_real(got, i), b = rw_tensor_real(wanted, i);
        if (isnan(b) ? !isnan(a) : a != b || !signbit(a) != !signbit(b))
            ck_abort_msg("element %d is %a, not %a", (int)i, a, b);
    }
}

START_TEST(every_narrow_number_widens_exactly) {
    widen_plainly(kinds[_i].dtype);
    static float got[COUNT];
    const rw_kernels *kernels;
    for (size_t level = 0; (kernels = rw_kernels_level(level)); level++) {
        kernels->widen(got, every_pattern, kinds[_i].kind, COUNT);
        expect_same(&(rw_tensor){RW_F32, .data = got}, &(rw_tensor){RW_F32, .data = floats});
    }
}
END_TEST

// The ties between all neighbouring 16-bit floats, and the floats on either side of those.
START_TEST(floats_narrow_as_they_do_plainly) {
    rw_dtype dtype = kinds[_i / 3].dtype;
    widen_plainly(dtype == RW_F16 ? RW_F16 : RW_BF16);
    float step = 0;
    for (size_t i = 0; i + 1 < COUNT; i++) {
        step = isfinite(floats[i + 1] - floats[i]) ? floats[i + 1] - floats[i] : step;
        float tie = floats[i] + step / 2;
        floats[i] = _i % 3 ? nextafterf(tie, _i % 3 == 1 ? 0 : 2 * tie) : tie;
    }
    static uint32_t got[COUNT], wanted[COUNT];
    rw_convert(dtype, wanted, RW_F32, floats, 1, COUNT);
    const rw_kernels *kernels;
    for (size_t level = 0; (kernels = rw_kernels_level(level)); level++) {
        kernels->narrow(got, floats, kinds[_i / 3].kind, COUNT);
        expect_same(&(rw_tensor){dtype, .data = got}, &(rw_tensor){dtype, .data = wanted});
    }
}
END_TEST

START_TEST(a_product_of_halves_runs_on_the_kernels) {
    rw_tensor input = random_tensor(SIZES(8, 4));
    rw_attr to_half = rw_type_attr("DstT", kinds[_i].dtype);
    fetch(OP("MatMul", add_op("Cast", OPERANDS(add_input("x", RW_F32, SIZES(8, 4))), 1, &to_half),
             add_op("Cast", OPERANDS(weights(SIZES(4, 8))), 1, &to_half)));
    const char *steps = steps_of(expect_agreement(&input, (rw_model_options){0}));
    ck_assert_msg(strstr(steps, kinds[_i].dtype == RW_F16 ? "_HalfProduct" : "_Product") &&
                      !strstr(steps, "plain"),
                  "%s", steps);
}
END_TEST

void add_conversion_tests(TCase *cases) {
    tcase_add_loop_test(cases, every_narrow_number_widens_exactly, 0, G_N_ELEMENTS(kinds));
    tcase_add_loop_test(cases, floats_narrow_as_they_do_plainly, 0, 5 * 3);
    tcase_add_loop_test(cases, a_product_of_halves_runs_on_the_kernels, 0, 2);
}

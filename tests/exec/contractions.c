// Seeded products and convolutions, bound for several threads on every instruction set, against
// their plain evaluation.
#include "kernels/kernels.h"
#include "tests/exec/builder.h"

#include <math.h>
#include <rwc/rewrite.h>
#include <stdlib.h>

static rw_tensor inputs[12];
static int input_count;

static rw_value *fed(int rank, const int64_t *sizes) {
    inputs[input_count++] = random_tensor(rank, sizes);
    return add_input(NULL, RW_F32, rank, sizes);
}

static rw_value *any_weights(int rank, const int64_t *sizes) {
    return pick(0, 4) ? weights(rank, sizes) : fed(rank, sizes);
}

static rw_tensor type_of(const rw_value *value) {
    ck_assert_msg(rw_graph_infer_types(graph, &error), "%s", error.message);
    return rw_value_type(value);
}

static int64_t channels_of(const rw_value *value) {
    rw_tensor type = type_of(value);
    return type.sizes[type.rank - 1];
}

static rw_value *add_bias(rw_value *y) {
    return OP("BiasAdd", y, weights(SIZES(channels_of(y))));
}

static rw_value *random_epilogue(rw_value *y) {
    rw_tensor type = type_of(y);
    if (pick(0, 2))
        y = add_bias(y);
    if (pick(0, 2) == 0)
        y = OP("AddV2", OP("Softmax", fed(type.rank, type.sizes)), y); // a residual to overwrite
    switch (pick(0, 4)) {
    case 0: return OP("Relu6", y);
    case 1: return OP("Mul", y, OP("Sigmoid", y));
    case 2: return OP("Mul", OP("Relu", y), fed(type.rank, type.sizes));
    default: return y;
    }
}

static int64_t some_channels(void) {
    return pick(0, 3) ? pick(1, 40) : pick(60, 150);
}

// Strides, dilations and padding for images of this rank, up to these limits.
static rw_value *slide(const char *op, int operand_count, rw_value *const *operands, int rank,
                       int stride, int dilation) {
    int64_t strides[] = {1, 1, 1, 1, 1}, dilations[] = {1, 1, 1, 1, 1}, paddings[8] = {0};
    for (int axis = 1; axis < rank - 1; axis++) {
        strides[axis] = pick(1, stride);
        dilations[axis] = pick(1, dilation);
    }
    bool is_explicit = rank == 4 && operand_count == 2 && pick(0, 2) == 0;
    for (int i = 2; i < 6; i++)
        paddings[i] = pick(0, 2);
    // Only SAME is sure to fit the smallest images.
    is_explicit &= type_of(operands[0]).sizes[1] > 8 && type_of(operands[0]).sizes[2] > 8;
    rw_attr attrs[] = {rw_ints_attr("strides", strides, rank),
                       rw_ints_attr("dilations", dilations, rank),
                       rw_string_attr("padding", is_explicit ? "EXPLICIT" : "SAME"),
                       rw_ints_attr("explicit_paddings", paddings, 8)};
    return add_op(op, operand_count, operands, 3 + is_explicit, attrs);
}

static rw_value *same_size(const char *op, rw_value *x, rw_value *filter) {
    return add_op(op, OPERANDS(x, filter),
                  ATTRS(rw_ints_attr("strides", (int64_t[]){1, 1, 1, 1}, 4),
                        rw_string_attr("padding", "SAME")));
}

static rw_value *pointwise(rw_value *x, int64_t columns) {
    return same_size("Conv2D", x, weights(SIZES(1, 1, channels_of(x), columns)));
}

static rw_value *random_product(void) {
    int64_t rows = pick(1, 3) * pick(1, 60), columns = some_channels();
    int64_t depth = pick(0, 2) ? some_channels() : 1104;
    bool flips_a = pick(0, 3) == 0, flips_b = pick(0, 1);
    rw_value *x = flips_a ? fed(SIZES(depth, rows)) : fed(SIZES(rows, depth));
    rw_value *w = flips_b ? any_weights(SIZES(columns, depth)) : any_weights(SIZES(depth, columns));
    if (pick(0, 2) == 0)
        x = OP("Relu", add_bias(x));
    return random_epilogue(
        add_op("MatMul", OPERANDS(x, w),
               ATTRS(rw_bool_attr("transpose_a", flips_a), rw_bool_attr("transpose_b", flips_b))));
}

static rw_value *random_batched_product(void) {
    int64_t rows = pick(1, 30), depth = some_channels(), columns = some_channels();
    bool flips_a = pick(0, 1), flips_b = pick(0, 1);
    rw_value *x = fed(SIZES(pick(0, 1) ? 2 : 1, 3, flips_a ? depth : rows, flips_a ? rows : depth));
    rw_value *w = any_weights(
        SIZES(pick(0, 1) ? 3 : 1, flips_b ? columns : depth, flips_b ? depth : columns));
    return add_op("BatchMatMulV2", OPERANDS(x, w),
                  ATTRS(rw_bool_attr("adj_x", flips_a), rw_bool_attr("adj_y", flips_b)));
}

static rw_value *random_convolution(void) {
    int64_t groups = pick(0, 2) ? 1 : pick(2, 3), channels = pick(1, 20), columns = some_channels();
    rw_value *x = fed(SIZES(pick(1, 2), pick(1, 14), pick(1, 14), groups * channels));
    rw_value *filter = any_weights(SIZES(pick(1, 4), pick(1, 4), channels, groups * columns));
    return random_epilogue(slide("Conv2D", OPERANDS(x, filter), 4, 2, 2));
}

static rw_value *random_narrow_groups(void) {
    int64_t group = pick(0, 1) ? 4 : 8, channels = group * pick(2, 13);
    rw_value *x = fed(SIZES(pick(1, 2), pick(1, 20), pick(1, 20), channels));
    rw_value *filter = any_weights(SIZES(pick(1, 3), 3, group, channels));
    return random_epilogue(slide("Conv2D", OPERANDS(x, filter), 4, 2, pick(1, 2)));
}

static rw_value *random_volume(void) {
    int64_t channels = pick(1, 20);
    rw_value *x = fed(SIZES(2, pick(1, 5), pick(1, 5), pick(1, 5), channels));
    rw_value *filter = weights(SIZES(pick(1, 3), pick(1, 3), pick(1, 3), channels, pick(1, 20)));
    return random_epilogue(slide("Conv3D", OPERANDS(x, filter), 5, 2, 2));
}

static rw_value *random_winograd(void) {
    int64_t channels = pick(24, 40);
    rw_value *x = fed(SIZES(pick(1, 2), pick(17, 26), pick(17, 26), channels));
    rw_value *filter = any_weights(SIZES(3, 3, channels, pick(33, 70)));
    return random_epilogue(slide("Conv2D", OPERANDS(x, filter), 4, 1, 1));
}

static rw_value *random_transposed(void) {
    int64_t batch = pick(1, 2), height = pick(1, 12), width = pick(1, 20),
            columns = some_channels();
    int64_t channels = pick(1, 20), strides[] = {1, pick(1, 3), pick(1, 3), 1};
    int64_t dilations[] = {1, pick(1, 2), pick(1, 2), 1};
    rw_value *x = fed(SIZES(batch, (height + strides[1] - 1) / strides[1],
                            (width + strides[2] - 1) / strides[2], channels));
    rw_value *filter = any_weights(SIZES(pick(1, 5), pick(1, 5), columns, channels));
    return random_epilogue(add_op(
        "Conv2DBackpropInput", OPERANDS(integers(SIZES(batch, height, width, columns)), filter, x),
        ATTRS(rw_ints_attr("strides", strides, 4), rw_ints_attr("dilations", dilations, 4),
              rw_string_attr("padding", "SAME"))));
}

static rw_value *random_block(void) {
    rw_value *x = fed(SIZES(pick(1, 3), pick(1, 30), pick(1, 40), pick(1, 24)));
    int64_t multiplier = 1;
    if (pick(0, 2))
        x = random_epilogue(pointwise(x, channels_of(x) * pick(3, 7)));
    else
        multiplier = pick(1, 3);
    rw_value *filter = any_weights(SIZES(pick(1, 5), pick(2, 5), channels_of(x), multiplier));
    x = random_epilogue(slide("DepthwiseConv2dNative", OPERANDS(x, filter), 4, 2, pick(1, 2)));
    if (pick(0, 3) == 0)
        x = OP("Mul", x, fed(SIZES(type_of(x).sizes[0], 1, 1, channels_of(x))));
    return pick(0, 2) ? random_epilogue(pointwise(x, pick(1, 40))) : x;
}

static rw_value *(*const makers[])(void) = {
    random_product, random_batched_product, random_convolution,
    random_volume,  random_winograd,        random_transposed,
    random_block,   random_block,           random_narrow_groups};

START_TEST(contractions_agree_with_plain_evaluation) {
    g_rand_set_seed(dice, (guint32)_i);
    int levels = 0;
    while (rw_kernels_level((size_t)levels))
        levels++;
    setenv("RWC_ISA", rw_kernels_level((size_t)pick(0, levels - 1))->name, 1);
    rw_threads *threads = rw_threads_create(pick(1, 4), &error);
    fetch(makers[(size_t)_i % RW_COUNT(makers)]());
    expect_agreement(inputs, (rw_model_options){.threads = threads});
    rw_threads_free(threads);
}
END_TEST

static void expect_steps(rw_value *result, const char *steps) {
    fetch(result);
    rw_threads *threads = rw_threads_create(1, &error);
    ck_assert_str_eq(steps_of(expect_agreement(inputs, (rw_model_options){.threads = threads})),
                     steps);
    rw_threads_free(threads);
}

START_TEST(an_inverted_residual_block_is_one_step) {
    // Wide enough for several bands of several slices.
    rw_value *x = fed(SIZES(1, 40, 64, 8)), *wide = OP("Relu6", add_bias(pointwise(x, 144)));
    wide = same_size("DepthwiseConv2dNative", wide, weights(SIZES(3, 3, 144, 1)));
    rw_value *filter = weights(SIZES(144, 8));
    expect_steps(OP("AddV2", x, add_bias(OP("BatchMatMulV2", OP("Tanh", wide), filter))),
                 "_Depthwise");
}
END_TEST

START_TEST(work_before_and_after_a_product_is_one_step) {
    rw_value *x = OP("Relu", add_bias(OP("Mul", fed(SIZES(6, 20)), weights(SIZES(20)))));
    rw_value *y = OP("Reshape", OP("MatMul", x, weights(SIZES(20, 9))), integers(SIZES(2, 3, 9)));
    expect_steps(OP("Tanh", OP("Mul", y, fed(SIZES(2, 3, 9)))), "_Product");
}
END_TEST

START_TEST(a_large_3x3_convolution_is_winograds_unless_exact) {
    rw_value *x = fed(SIZES(1, 32, 32, 32)), *filter = weights(SIZES(3, 3, 32, 64));
    expect_steps(OP("Elu", slide("Conv2D", OPERANDS(x, filter), 4, 1, 1)), "Winograd");
    rw_model_options exact = {.rewrite = &(rw_rewrite_options){.numerics = RW_EXACT}};
    ck_assert_str_eq(steps_of(expect_agreement(inputs, exact)), "_Convolution");
}
END_TEST

// The epsilon keeps the root from zero, also once it is a map's operand.
START_TEST(a_norm_after_a_convolution_leaves_it_winograds) {
    rw_value *y = same_size("Conv2D", fed(SIZES(1, 32, 32, 32)), weights(SIZES(3, 3, 32, 64)));
    rw_value *centered = OP("Sub", y, OP("Mean", y, integers(SIZES(0, 1, 2))));
    rw_value *variance = OP("Mean", OP("Square", centered), integers(SIZES(0, 1, 2)));
    fetch(OP("Mul", centered, OP("Rsqrt", _i ? OP("AddV2", variance, number(1e-3f)) : variance)));
    const char *steps = steps_of(expect_agreement(inputs, (rw_model_options){0}));
    ck_assert_int_eq(g_str_has_prefix(steps, "Winograd"), _i);
}
END_TEST

static rw_value *pairable_convolution(int taps) {
    rw_value *x = OP("Abs", fed(SIZES(1, 6, 6, 64)));
    return slide("Conv2D", OPERANDS(x, weights(SIZES(taps, taps, 64, 40))), 4, 1, 1);
}

// Only one of its two products suits bfloat16, so that each must show.
static rw_value *pairable_block(bool expands) {
    rw_value *wide = pointwise(fed(SIZES(1, 9, 12, expands ? 34 : 20)), 136);
    wide = same_size("DepthwiseConv2dNative", wide, weights(SIZES(3, 3, 136, 1)));
    return pointwise(wide, expands ? 20 : 40);
}

// Likewise, with an odd number of keys in two blocks.
static rw_value *pairable_attention(bool for_keys, bool turns_values) {
    int64_t depth = for_keys ? 34 : 9, width = for_keys ? 9 : 40;
    rw_value *queries = fed(SIZES(2, 20, depth));
    rw_value *weights = OP("Softmax", OP("BatchMatMulV2", queries, fed(SIZES(2, depth, 291))));
    rw_value *values = turns_values ? fed(SIZES(2, width, 291)) : fed(SIZES(2, 291, width));
    return add_op("BatchMatMulV2", OPERANDS(weights, values),
                  ATTRS(rw_bool_attr("adj_y", turns_values)));
}

// These inputs have 11 bits, so the rounding to 8 shows, and the sums cancel most of it.
START_TEST(bfloat16_is_close_but_not_equal) {
    setenv("RWC_ISA", "baseline", 1);
    fetch(_i < 2   ? pairable_convolution(_i + 1)
          : _i < 4 ? pairable_block(_i == 2)
                   : pairable_attention(_i == 4, _i == 6));
    rw_session *exact = make_session(make_model((rw_model_options){0}));
    rw_session *rounded =
        make_session(make_model((rw_model_options){.precision = RW_PRECISION_BF16}));
    run(exact, inputs);
    run(rounded, inputs);
    const rw_tensor *wanted = rw_session_output(exact, 0), *got = rw_session_output(rounded, 0);
    double signal = 0, noise = 0;
    for (int64_t i = 0; i < rw_tensor_count(wanted); i++) {
        signal = hypot(signal, rw_tensor_real(wanted, i));
        noise = hypot(noise, rw_tensor_real(got, i) - rw_tensor_real(wanted, i));
    }
    ck_assert_double_gt(noise / signal, 5e-4);
    ck_assert_double_lt(noise / signal, 4e-3);
}
END_TEST

void add_contraction_tests(TCase *cases) {
    tcase_add_loop_test(cases, contractions_agree_with_plain_evaluation, 0, 180);
    tcase_add_test(cases, an_inverted_residual_block_is_one_step);
    tcase_add_test(cases, work_before_and_after_a_product_is_one_step);
    tcase_add_test(cases, a_large_3x3_convolution_is_winograds_unless_exact);
    tcase_add_loop_test(cases, a_norm_after_a_convolution_leaves_it_winograds, 0, 2);
    tcase_add_loop_test(cases, bfloat16_is_close_but_not_equal, 0, 7);
}

// Seeded quantized layers, bound for several threads on every instruction set, against their plain
// evaluation. Scales are powers of two, so nothing is rounded before it is quantized, and the two
// must agree exactly.
#include "kernels/kernels.h"
#include "tests/exec/builder.h"

#include <stdlib.h>
#include <string.h>

static rw_tensor inputs[4];
static int input_count;

static rw_dtype some_bytes(void) {
    return pick(0, 1) ? RW_U8 : RW_I8;
}

static rw_tensor random_bytes(rw_dtype dtype, int rank, const int64_t *sizes) {
    rw_tensor tensor = random_tensor(rank, sizes);
    tensor.dtype = dtype;
    for (int64_t i = 0; i < rw_tensor_count(&tensor); i++)
        rw_tensor_set_integer(&tensor, i, pick(0, 255));
    return tensor;
}

static rw_value *fed(rw_tensor tensor) {
    inputs[input_count++] = tensor;
    return add_input(NULL, tensor.dtype, tensor.rank, tensor.sizes);
}

static rw_value *zero_point(rw_dtype dtype) {
    return add_constant(random_bytes(dtype, 0, NULL));
}

static rw_value *powers_of_two(int rank, const int64_t *sizes) {
    rw_tensor tensor = random_tensor(rank, sizes);
    for (int64_t i = 0; i < rw_tensor_count(&tensor); i++)
        rw_tensor_set_real(&tensor, i, 1.0 / (16 << pick(0, 2)));
    return add_constant(tensor);
}

static rw_value *activations(int rank, const int64_t *sizes) {
    rw_dtype dtype = some_bytes();
    return OP("_Dequantize", fed(random_bytes(dtype, rank, sizes)), number(0.125F),
              zero_point(dtype));
}

// With parameters for the whole tensor, or for each of its last axis.
static rw_value *quantized_weights(int rank, const int64_t *sizes) {
    rw_dtype dtype = some_bytes();
    const int64_t *last = sizes + rank - 1;
    rw_value *zeros =
        pick(0, 1) ? add_constant(random_bytes(dtype, pick(0, 1), last))
                   : add_constant(integer_tensor(dtype, -1, &(int64_t){dtype == RW_U8 ? 128 : 0}));
    return OP("_Dequantize", add_constant(random_bytes(dtype, rank, sizes)),
              powers_of_two(pick(0, 1), last), zeros);
}

static rw_value *through_bytes(rw_value *x, float scale) {
    rw_value *zero = zero_point(some_bytes());
    return OP("_Dequantize", OP("_Quantize", x, number(scale), zero), number(scale), zero);
}

static rw_value *random_ending(rw_value *y) {
    ck_assert_msg(rw_graph_infer_types(graph, &error), "%s", error.message);
    rw_tensor type = rw_value_type(y);
    if (pick(0, 1))
        y = OP("BiasAdd", y, powers_of_two(1, type.sizes + type.rank - 1));
    if (pick(0, 2) == 0)
        y = OP("AddV2", through_bytes(y, 16), activations(type.rank, type.sizes));
    if (pick(0, 2) == 0)
        y = OP("Relu", y);
    if (pick(0, 3) == 0) { // Work on one byte alone, which becomes a table.
        y = through_bytes(y, 32);
        y = OP("Sub", OP("Abs", y), through_bytes(OP("Mul", y, number(0.25F)), 16));
    }
    return pick(0, 2) ? OP("_Quantize", y, number(8), zero_point(some_bytes())) : y;
}

static rw_value *product(void) {
    int64_t depth = pick(1, 200);
    return OP("BatchMatMulV2", activations(SIZES(pick(1, 2), pick(0, 1) ? 1 : pick(2, 90), depth)),
              quantized_weights(SIZES(depth, pick(1, 300))));
}

static rw_value *two_activations(void) {
    int64_t depth = pick(1, 100), columns = pick(1, 150), heads = pick(1, 3), turned = pick(0, 1);
    rw_value *left = activations(SIZES(pick(1, 2), heads, pick(0, 3) ? pick(2, 90) : 1, depth));
    rw_value *right = activations(
        SIZES(pick(0, 1) ? heads : 1, turned ? columns : depth, turned ? depth : columns));
    return add_op("BatchMatMulV2", OPERANDS(left, right), ATTRS(rw_bool_attr("adj_y", turned)));
}

static rw_value *mean_of_pixels(void) {
    rw_value *x = activations(SIZES(pick(1, 2), 1 << pick(1, 6), 1 << pick(1, 5), pick(2, 100)));
    return OP("Mean", x, integers(SIZES(1, 2)));
}

static rw_value *slide(const char *op, rw_value *x, rw_value *filter) {
    const int64_t steps[] = {1, pick(1, 2), pick(1, 2), 1}, ones[] = {1, 1, 1, 1};
    bool dilates = pick(0, 3) == 0;
    return add_op(op, OPERANDS(x, filter),
                  ATTRS(rw_ints_attr("strides", dilates ? ones : steps, 4),
                        rw_ints_attr("dilations", dilates ? steps : ones, 4),
                        rw_string_attr("padding", pick(0, 1) ? "SAME" : "VALID")));
}

static rw_value *convolution(void) {
    int64_t groups = pick(0, 2) ? 1 : 3, channels = pick(1, 24);
    return slide("Conv2D",
                 activations(SIZES(pick(1, 2), pick(5, 14), pick(5, 14), groups * channels)),
                 quantized_weights(SIZES(pick(1, 3), pick(1, 3), channels, groups * pick(1, 40))));
}

static rw_value *same_size(rw_value *x, int64_t channels, int64_t outputs) {
    const int64_t ones[] = {1, 1, 1, 1};
    return add_op("Conv2D", OPERANDS(x, quantized_weights(SIZES(3, 3, channels, outputs))),
                  ATTRS(rw_ints_attr("strides", ones, 4), rw_string_attr("padding", "SAME")));
}

// Large enough for Winograd's algorithm, on the levels that gain from it.
static rw_value *three_by_three(void) {
    int64_t channels = 4 * pick(6, 8);
    return same_size(activations(SIZES(pick(1, 2), pick(10, 16), pick(14, 31), channels)), channels,
                     pick(20, 50));
}

static rw_value *depthwise(void) {
    int64_t channels = pick(1, 70);
    return slide("DepthwiseConv2dNative",
                 activations(SIZES(pick(1, 2), pick(5, 30), pick(5, 20), channels)),
                 quantized_weights(SIZES(pick(1, 3), pick(1, 3), channels, pick(0, 3) ? 1 : 2)));
}

// One that lies down the image is turned when sizes are bound, after its filter was packed.
static rw_value *signal_along_one_axis(void) {
    int64_t channels = pick(1, 70), length = pick(17, 60), taps = pick(1, 9);
    bool is_down = pick(0, 3), is_depthwise = pick(0, 3);
    rw_value *x =
        activations(SIZES(pick(1, 2), is_down ? length : 1, is_down ? 1 : length, channels));
    return slide(is_depthwise ? "DepthwiseConv2dNative" : "Conv2D", x,
                 quantized_weights(SIZES(is_down ? taps : 1, is_down ? 1 : taps, channels,
                                         is_depthwise ? 1 : pick(1, 20))));
}

static rw_value *whole_numbers(int64_t rows, int64_t columns) {
    rw_tensor tensor = random_tensor(SIZES(rows, columns));
    for (int64_t i = 0; i < rows * columns; i++) // Groups that hold 127 round to themselves.
        rw_tensor_set_real(&tensor, i, i % columns % 16 ? pick(-9, 9) : 127);
    return fed(tensor);
}

static rw_value *byte_weights(void) {
    int64_t depth = pick(1, 300);
    return OP("MatMul", whole_numbers(pick(0, 1) ? 1 : pick(2, 40), depth),
              quantized_weights(SIZES(depth, pick(1, 200))));
}

static rw_value *nibble_weights(void) {
    int64_t depth = pick(1, 300), columns = pick(1, 200), block = 16 << pick(0, 3);
    int64_t blocks = (depth + block - 1) / block;
    new_onnx_graph();
    rw_value *operands[] = {whole_numbers(pick(0, 1) ? 1 : pick(2, 170), depth),
                            add_constant(random_bytes(RW_U8, SIZES(columns, blocks, block / 2))),
                            powers_of_two(SIZES(columns * blocks)),
                            add_constant(random_bytes(RW_U8, SIZES(columns * ((blocks + 1) / 2))))};
    int count = pick(3, 4);
    return add_op("com.microsoft.MatMulNBits", count, operands,
                  ATTRS(rw_int_attr("K", depth), rw_int_attr("N", columns),
                        rw_int_attr("block_size", block),
                        rw_int_attr("accuracy_level", pick(0, 1) ? 4 : 0)));
}

static const struct {
    rw_value *(*make)(void);
    const char *step;
} layers[] = {{product, "_IntegerProduct"},
              {two_activations, "_IntegerProduct"},
              {mean_of_pixels, "_ByteMean"},
              {convolution, "_IntegerConvolution"},
              {three_by_three, "_IntegerConvolution"},
              {depthwise, "_IntegerConvolution"},
              {signal_along_one_axis, "_IntegerConvolution"},
              {byte_weights, "_BlockProduct"},
              {nibble_weights, "_BlockProduct"}};

static const char *steps_if_exact(int thread_count) {
    rw_threads *threads = rw_threads_create(thread_count, &error);
    rw_session *fast = expect_agreement(inputs, (rw_model_options){.threads = threads});
    rw_session *plain = make_session(make_model((rw_model_options){.plain = true}));
    run(plain, inputs);
    for (int port = 0; port < rw_graph_output_count(graph); port++) {
        const rw_tensor *got = rw_session_output(fast, port),
                        *wanted = rw_session_output(plain, port);
        for (int64_t i = 0; i < rw_tensor_count(wanted); i++)
            if (rw_tensor_real(got, i) != rw_tensor_real(wanted, i))
                ck_abort_msg("element %d is %a, not %a, after %s", (int)i, rw_tensor_real(got, i),
                             rw_tensor_real(wanted, i), steps_of(fast));
    }
    rw_threads_free(threads);
    return steps_of(fast);
}

START_TEST(quantized_layers_agree_exactly_with_plain_evaluation) {
    g_rand_set_seed(dice, (guint32)_i);
    int levels = 0;
    while (rw_kernels_level((size_t)levels))
        levels++;
    setenv("RWC_ISA", rw_kernels_level((size_t)pick(0, levels - 1))->name, 1);
    size_t kind = (size_t)_i % RW_COUNT(layers);
    rw_value *layer = layers[kind].make();
    fetch(layers[kind].make == nibble_weights ? layer : random_ending(layer));
    const char *steps = steps_if_exact(pick(1, 4));
    ck_assert_msg(strstr(steps, layers[kind].step) && !strstr(steps, "plain"), "%s", steps);
}
END_TEST

START_TEST(a_stride_that_is_never_taken_needs_no_memory) {
    const int64_t strides[] = {1, 1, INT32_MAX, 1};
    fetch(add_op("DepthwiseConv2dNative",
                 OPERANDS(activations(SIZES(1, 5, 5, 64)), quantized_weights(SIZES(3, 3, 64, 1))),
                 ATTRS(rw_ints_attr("strides", strides, 4), rw_string_attr("padding", "VALID"))));
    ck_assert_ptr_nonnull(strstr(steps_if_exact(1), "_IntegerConvolution"));
}
END_TEST

START_TEST(a_residual_block_and_its_pool_stay_in_bytes) {
    const int64_t window[] = {1, 2, 2, 1};
    rw_value *x = activations(SIZES(1, 6, 6, 8)), *zero = zero_point(RW_U8), *scale = number(8);
    rw_value *sum =
        OP("AddV2", through_bytes(same_size(x, 8, 8), 16), through_bytes(same_size(x, 8, 8), 4));
    rw_value *pooled = add_op(
        "MaxPool", OPERANDS(OP("_Dequantize", OP("_Quantize", sum, scale, zero), scale, zero)),
        ATTRS(rw_ints_attr("ksize", window, 4), rw_ints_attr("strides", window, 4),
              rw_string_attr("padding", "VALID")));
    fetch(OP("_Quantize", pooled, scale, zero));
    ck_assert_str_eq(steps_if_exact(1), "_IntegerConvolution _IntegerConvolution MaxPool");
}
END_TEST

START_TEST(dynamic_quantizing_agrees_exactly_with_plain_evaluation) {
    rw_node *node =
        rw_value_node(OP("_DynamicQuantize", fed(random_tensor(SIZES(1 + 300 * _i, 101)))));
    for (int port = 0; port < 3; port++)
        fetch(rw_node_output(node, port));
    ck_assert_str_eq(steps_if_exact(3), _i ? "(range) _DynamicQuantize" : "_DynamicQuantize");
}
END_TEST

START_TEST(norms_are_fused_before_quantizing) {
    rw_value *x = fed(random_tensor(SIZES(37, 11)));
    rw_value *mean = add_op("Mean", OPERANDS(OP("Square", x), integers(SIZES(1))),
                            ATTRS(rw_bool_attr("keep_dims", true)));
    rw_value *normalized = OP("Mul", x, OP("Rsqrt", OP("AddV2", mean, number(0.01F))));
    fetch(OP("_Quantize", normalized, number(0.5F), zero_point(RW_U8)));
    fetch(OP("_Quantize", OP("Softmax", x), number(1.0F / 64), zero_point(RW_I8)));
    ck_assert_str_eq(steps_if_exact(1), "_QuantizeRows _QuantizeRows");
}
END_TEST

void add_quantized_tests(TCase *cases) {
    tcase_add_loop_test(cases, quantized_layers_agree_exactly_with_plain_evaluation, 0, 180);
    tcase_add_test(cases, a_stride_that_is_never_taken_needs_no_memory);
    tcase_add_test(cases, a_residual_block_and_its_pool_stay_in_bytes);
    tcase_add_loop_test(cases, dynamic_quantizing_agrees_exactly_with_plain_evaluation, 0, 2);
    tcase_add_test(cases, norms_are_fused_before_quantizing);
}

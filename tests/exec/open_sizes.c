// ONNX's windows, resizes and recurrent layers on tensors whose sizes are not known when the model
// is made. Their plain evaluation sees numbers, and so takes the other way through each meaning.
#include "tests/exec/builder.h"

#include <string.h>

#define ONE_OF(...)                                                                                \
    (const char *[]){                                                                              \
        __VA_ARGS__}[pick(0, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *) - 1)]

enum { CHANNELS = 4 };

static rw_value *open_image(int axes) {
    new_onnx_graph();
    return add_input("x", RW_F32, 2 + axes, (int64_t[]){-1, CHANNELS, -1, -1, -1});
}

static rw_attr some_ints(const char *name, int count, int low, int high) {
    rw_tensor list = integer_tensor(RW_I64, count, (int64_t[6]){0});
    for (int i = 0; i < count; i++)
        rw_tensor_set_integer(&list, i, pick(low, high));
    return rw_ints_attr(name, list.data, count);
}

// `slow` must not be among the steps.
static void expect_agreement_on_any_image(int axes, const char *slow) {
    rw_session *fast = make_session(make_model((rw_model_options){0}));
    rw_session *plain = make_session(make_model((rw_model_options){.plain = true}));
    rw_session_set_profiling(fast, true);
    for (int round = 0; round < 3; round++) {
        rw_tensor image = random_tensor(
            2 + axes, (int64_t[]){pick(1, 2), CHANNELS, pick(5, 12), pick(5, 12), pick(5, 6)});
        run(plain, &image);
        run(fast, &image);
        for (int i = 0; i < rw_graph_output_count(graph); i++)
            expect_close(rw_session_output(fast, i), rw_session_output(plain, i));
        ck_assert_msg(!strstr(steps_of(fast), slow), "the steps are `%s`", steps_of(fast));
    }
}

START_TEST(pools_need_no_sizes) {
    for (int trial = 0; trial < 24; trial++) {
        int axes = pick(1, 3);
        const char *padding = ONE_OF("NOTSET", "SAME_UPPER", "SAME_LOWER");
        rw_value *x = open_image(axes);
        const rw_attr attrs[] = {
            some_ints("kernel_shape", axes, 2, 3),
            some_ints("strides", axes, 1, 3),
            some_ints("dilations", axes, 1, trial % 4 ? 1 : 2),
            rw_int_attr("ceil_mode", pick(0, 3) > 0),
            *padding == 'S' ? rw_string_attr("auto_pad", padding)
                            : some_ints("pads", 2 * axes, 0, 1),
            rw_int_attr(_i ? "count_include_pad" : "storage_order", pick(0, 1))};
        rw_node *pool = rw_graph_add_node_with(
            graph, NULL, _i ? "AveragePool" : "MaxPool", &x, 1, attrs, RW_COUNT(attrs),
            &(rw_node_options){.output_count = !_i && trial % 3 == 0 ? 2 : 1}, &error);
        ck_assert_msg(pool, "%s", error.message);
        for (int port = 0; port < pool->output_count; port++)
            fetch(&pool->outputs[port]);
        expect_agreement_on_any_image(axes, "Pool (plain)");
    }
}
END_TEST

START_TEST(convolutions_need_no_sizes) {
    for (int trial = 0; trial < 16; trial++) {
        int axes = pick(1, 2), groups = pick(1, 2);
        rw_value *x = open_image(axes);
        rw_value *filter =
            weights(2 + axes, (int64_t[]){CHANNELS, CHANNELS / groups, pick(1, 4), pick(1, 4)});
        const rw_attr attrs[] = {
            some_ints("strides", axes, 2, 3), rw_int_attr("group", groups),
            rw_string_attr("auto_pad", _i ? ONE_OF("NOTSET", "SAME_UPPER") : "SAME_LOWER"),
            some_ints("output_shape", axes, 12, 24), some_ints("output_padding", axes, 0, 1)};
        fetch(add_op(_i ? "ConvTranspose" : "Conv", OPERANDS(x, filter, weights(SIZES(CHANNELS))),
                     _i ? 5 : 3, attrs));
        expect_agreement_on_any_image(axes, _i ? "ConvTranspose (plain)" : "Conv (plain)");
    }
}
END_TEST

START_TEST(a_layer_needs_no_rank) {
    const char *op =
        (const char *[]){"Conv", "ConvTranspose", "MatMul", "MaxPool", "AveragePool"}[_i];
    rw_value *x = OP("Squeeze", open_image(2));
    rw_value *filter = _i == 2 ? weights(SIZES(6, 3)) : weights(SIZES(CHANNELS, CHANNELS, 2));
    rw_attr taps = rw_ints_attr("kernel_shape", (int64_t[]){2}, 1);
    fetch(add_op(op, 1 + (_i < 3), (rw_value *[]){x, filter}, _i != 2, &taps));
    rw_tensor image = random_tensor(SIZES(2, CHANNELS, 1, 6));
    const char *steps = steps_of(expect_agreement(&image, (rw_model_options){0}));
    g_autofree char *slow = g_strdup_printf("%s (plain)", op);
    ck_assert_msg(!strstr(steps, slow), "the steps are `%s`", steps);
}
END_TEST

static rw_value *some_floats(int count, float low, float high) {
    rw_tensor list = random_tensor(SIZES(count));
    for (int i = 0; i < count; i++)
        ((float *)list.data)[i] = low + (high - low) * (float)pick(0, 20) / 20;
    return add_constant(list);
}

// In odd trials the image lies with its channels last.
START_TEST(resizes_need_no_sizes) {
    for (int trial = 0; trial < 30; trial++) {
        int axes = pick(1, 2);
        bool by_sizes = pick(0, 1);
        rw_value *x = open_image(axes);
        if (trial % 2)
            x = OP("Conv", x, weights(2 + axes, (int64_t[]){9, CHANNELS, 1, 1}));
        rw_value *sizes =
            add_constant(integer_tensor(RW_I64, axes, (int64_t[]){pick(1, 20), pick(3, 20)}));
        fetch(add_op(
            "Resize",
            OPERANDS(x, some_floats(2 * axes, -0.2f, 1.2f),
                     by_sizes ? NULL : some_floats(axes, 0.3f, 2.3f), by_sizes ? sizes : NULL),
            ATTRS(rw_string_attr("mode", (const char *[]){"nearest", "linear", "cubic"}[_i]),
                  rw_ints_attr("axes", (int64_t[]){-1, 2}, axes),
                  rw_string_attr("coordinate_transformation_mode",
                                 ONE_OF("asymmetric", "align_corners", "half_pixel",
                                        "pytorch_half_pixel", "half_pixel_symmetric",
                                        "tf_crop_and_resize")),
                  rw_string_attr("nearest_mode", ONE_OF("floor", "ceil", "round_prefer_ceil",
                                                        "round_prefer_floor")),
                  rw_string_attr("keep_aspect_ratio_policy", ONE_OF("stretch", "not_smaller")),
                  rw_int_attr("antialias", _i && pick(0, 1)),
                  rw_int_attr("exclude_outside", pick(0, 1)),
                  rw_float_attr("extrapolation_value", 7))));
        expect_agreement_on_any_image(axes, "Resize (plain)");
    }
}
END_TEST

START_TEST(a_resize_takes_scales_that_are_fed) {
    rw_value *x = open_image(2);
    fetch(add_op("Resize", OPERANDS(x, NULL, add_input("scales", RW_F32, SIZES(4))),
                 ATTRS(rw_string_attr("mode", "linear"))));
    float scales[] = {1, 1, 1.5f, 0.75f};
    const rw_tensor inputs[] = {random_tensor(SIZES(1, CHANNELS, 8, 8)), {RW_F32, 1, {4}, scales}};
    rw_session *session = expect_agreement(inputs, (rw_model_options){0});
    ck_assert_str_eq(steps_of(session), "Resize Resize");
    scales[3] = 2;
    run(session, inputs);
    ck_assert_int_eq(rw_session_output(session, 0)->sizes[3], 16);
    scales[3] = -1;
    ck_assert(!rw_session_run(session, inputs, NULL, &error));
}
END_TEST

// After its first turn, the body runs with only its addresses changed.
START_TEST(recurrent_layers_take_any_number_of_steps) {
    enum { UNITS = 9 };
    const int gates = (int[]){4, 3, 1}[_i / 2] * UNITS;
    new_onnx_graph();
    rw_value *x = add_input("x", RW_F32, SIZES(-1, 2, 3));
    rw_value *lengths = _i % 2 ? add_input("lengths", RW_I32, SIZES(2)) : NULL;
    rw_value *operands[] = {x, weights(SIZES(2, gates, 3)), weights(SIZES(2, gates, UNITS)), NULL,
                            lengths};
    rw_node *layer = rw_graph_add_node_with(
        graph, NULL, (const char *[]){"LSTM", "GRU", "RNN"}[_i / 2], operands, RW_COUNT(operands),
        (rw_attr[]){rw_string_attr("direction", "bidirectional"),
                    rw_int_attr("hidden_size", UNITS)},
        2, &(rw_node_options){.output_count = 2}, &error);
    ck_assert_msg(layer, "%s", error.message);
    fetch(&layer->outputs[0]);
    fetch(&layer->outputs[1]);
    for (int steps = 1; steps < 8; steps *= 2)
        expect_agreement((rw_tensor[]){random_tensor(SIZES(steps + steps / 4, 2, 3)),
                                       integer_tensor(RW_I32, SIZES(steps, (steps + 1) / 2))},
                         (rw_model_options){0});
}
END_TEST

void add_open_size_tests(TCase *cases) {
    tcase_add_loop_test(cases, pools_need_no_sizes, 0, 2);
    tcase_add_loop_test(cases, convolutions_need_no_sizes, 0, 2);
    tcase_add_loop_test(cases, resizes_need_no_sizes, 0, 3);
    tcase_add_loop_test(cases, recurrent_layers_take_any_number_of_steps, 0, 6);
    tcase_add_loop_test(cases, a_layer_needs_no_rank, 0, 5);
    tcase_add_test(cases, a_resize_takes_scales_that_are_fed);
}

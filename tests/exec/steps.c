// Which steps a graph comes to, and graphs whose data decides their shapes or their branches.
#include "tests/exec/builder.h"

#include "exec/bind/binding.h"
#include "exec/session.h"

#include <string.h>

static rw_tensor inputs[3];

static rw_value *fed(int index, int rank, const int64_t *sizes) {
    inputs[index] = random_tensor(rank, sizes);
    return add_input(NULL, RW_F32, rank, sizes);
}

static void expect_steps(rw_value *result, const char *steps) {
    fetch(result);
    ck_assert_str_eq(steps_of(expect_agreement(inputs, (rw_model_options){0})), steps);
}

static rw_value *last_mean(rw_value *x) {
    return add_op("Mean", OPERANDS(x, integers(SIZES(-1))), ATTRS(rw_bool_attr("keep_dims", true)));
}

START_TEST(nested_concatenations_copy_nothing) {
    rw_value *x = fed(0, SIZES(2, 5, 8));
    rw_value *inner = OP("ConcatV2", OP("Tanh", x), OP("Softmax", x), integer(-1));
    expect_steps(OP("ConcatV2", inner, OP("LogSoftmax", inner), integer(-1)),
                 "_Map Softmax LogSoftmax");
}
END_TEST

START_TEST(slices_and_reshapes_copy_nothing) {
    rw_value *halves = add_op("Split", OPERANDS(integer(1), fed(0, SIZES(6, 16))),
                              ATTRS(rw_int_attr("num_split", 2)));
    rw_value *half = OP("Reshape", &halves->node->outputs[1], integers(SIZES(2, 3, 8)));
    expect_steps(
        OP("Softmax", OP("Slice", half, integers(SIZES(0, 0, 2)), integers(SIZES(2, 3, 5)))),
        "Softmax");
}
END_TEST

START_TEST(a_graph_of_elementwise_ops_is_one_pass) {
    rw_value *x = fed(0, SIZES(7, 33)), *sum = OP("AddV2", x, weights(SIZES(33)));
    rw_value *gated =
        OP("Mul", OP("Tanh", sum), OP("Sigmoid", OP("Sub", fed(1, SIZES(7, 1)), sum)));
    expect_steps(OP("SelectV2", OP("Greater", x, number(0)), OP("Pow", gated, number(3)), sum),
                 "_Map");
}
END_TEST

START_TEST(layer_norm_is_one_step_in_each_spelling) {
    rw_value *x = fed(0, SIZES(3, 40)), *mean = last_mean(x), *centered = OP("Sub", x, mean);
    rw_value *scale = weights(SIZES(40)), *shift = weights(SIZES(40));
    rw_value *squares = _i ? OP("SquaredDifference", x, mean) : OP("Pow", centered, number(2));
    rw_value *spread = OP("AddV2", last_mean(squares), number(1e-3f));
    rw_value *factor = OP("Mul", OP("Rsqrt", spread), scale);
    rw_value *const spellings[] = {
        OP("AddV2", OP("Mul", OP("RealDiv", centered, OP("Sqrt", spread)), scale), shift),
        OP("AddV2", OP("Mul", centered, factor), shift),
        OP("AddV2", OP("Mul", x, factor), OP("Sub", shift, OP("Mul", mean, factor)))};
    expect_steps(spellings[_i], "_LayerNorm");
}
END_TEST

START_TEST(rms_norm_is_one_step) {
    rw_value *x = fed(0, SIZES(3, 40)),
             *power = OP("AddV2", last_mean(OP("Square", x)), number(1e-6f));
    expect_steps(OP("Mul", weights(SIZES(40)), OP("RealDiv", x, OP("Sqrt", power))), "_RmsNorm");
}
END_TEST

static rw_value *einsum(const char *equation, rw_value *a, rw_value *b) {
    return add_op("Einsum", OPERANDS(a, b), ATTRS(rw_string_attr("equation", equation)));
}

START_TEST(masked_attention_over_heads_is_one_step) {
    rw_value *queries = fed(0, SIZES(2, 70, 3, 16)), *keys = fed(1, SIZES(2, 150, 3, 16));
    rw_value *scores =
        _i ? einsum("aecd,abcd->acbe", keys, queries) : einsum("btnh,bsnh->bnts", queries, keys);
    scores = OP("AddV2", OP("Mul", scores, number(0.25f)), fed(2, SIZES(2, 1, 1, 150)));
    expect_steps(einsum("bnts,bsnh->btnh", OP("Softmax", scores), keys), "_Attention");
}
END_TEST

START_TEST(a_scoped_allocation_copies_nothing) {
    rw_value *a = OP("Softmax", fed(0, SIZES(2, 8))), *b = OP("Softmax", fed(1, SIZES(4, 8)));
    const rw_sizes whole = {1, (int64_t[]){48}, NULL},
                   fields[] = {{2, inputs[0].sizes, NULL}, {2, inputs[1].sizes, NULL}};
    const rw_attr shapes = {
        .name = "shapes", .kind = RW_ATTR_SHAPE, .is_list = true, .count = 2, .shapes = fields};
    const rw_attr name = rw_string_attr("sa_name", "scope"), id = rw_int_attr("id", 1),
                  shape = rw_shape_attr("shape", &whole);
    rw_value *scope = add_op("_ScopedAllocator", 0, NULL,
                             ATTRS(name, id, shape, shapes, rw_type_attr("T", RW_F32),
                                   rw_int_attr("expected_call_count", 2)));
    rw_node_set_attr(a->node, rw_ints_attr("_scoped_allocator", (int64_t[]){0, 2}, 2));
    rw_node_set_attr(b->node, rw_ints_attr("_scoped_allocator", (int64_t[]){0, 3}, 2));
    rw_value *joined =
        add_op("_ScopedAllocatorConcat", OPERANDS(scope, a, b), ATTRS(name, id, shape));
    rw_value *parts = add_op("_ScopedAllocatorSplit", OPERANDS(OP("Tanh", joined), a, b),
                             ATTRS(name, id, shapes));
    fetch(OP("Softmax", parts));
    expect_steps(OP("Softmax", &parts->node->outputs[1]),
                 "Softmax Softmax _Map _Map Softmax Softmax");
}
END_TEST

START_TEST(few_long_sums_are_shared_between_threads) {
    rw_threads *threads = rw_threads_create(3, &error);
    rw_value *x = fed(0, SIZES(1, 5000, 40));
    fetch(OP("Sum", x, integers(SIZES(1))));
    fetch(OP("Mean", x, integers(SIZES(0, 1, 2))));
    ck_assert_str_eq(steps_of(expect_agreement(inputs, (rw_model_options){.threads = threads})),
                     "Sum Sum Sum Mean Mean");
    rw_threads_free(threads);
}
END_TEST

START_TEST(short_rows_are_taken_several_at_once) {
    rw_value *x = fed(0, SIZES(2, 30, 32, 4, 2));
    rw_value *mean = add_op("Mean", OPERANDS(x, integers(SIZES(1, 2, 4))),
                            ATTRS(rw_bool_attr("keep_dims", true)));
    expect_steps(OP("Mul", OP("Sub", x, mean), weights(SIZES(2))),
                 "Mean Mean Mean (copy) (copy) (copy) (copy) _Map");
}
END_TEST

START_TEST(a_mask_is_converted_once) {
    rw_value *x = fed(0, SIZES(3, 64)), *mask = OP("IsFinite", OP("Log", fed(1, SIZES(64))));
    for (int layer = 0; layer < 2; layer++)
        x = OP("Softmax", OP("SelectV2", mask, x, number(-9)));
    expect_steps(x, "_Map IsFinite (plain) (convert) _Map Softmax _Map Softmax");
}
END_TEST

START_TEST(extremes_are_found_among_ties_and_nans) {
    static const float values[] = {0, 1, -1, NAN, INFINITY, -INFINITY};
    rw_value *x = fed(0, SIZES(40, 3, 4));
    for (int i = 0; i < 40 * 3 * 4; i++)
        ((float *)inputs->data)[i] = values[pick(0, 5)];
    fetch(OP("ArgMax", x, integer(-1)));
    expect_steps(
        add_op("ArgMin", OPERANDS(x, integer(1)), ATTRS(rw_type_attr("output_type", RW_I32))),
        "ArgMax ArgMin");
}
END_TEST

START_TEST(a_response_norm_is_two_passes) {
    expect_steps(add_op("LRN", OPERANDS(fed(0, SIZES(1, 3, 3, 50))),
                        ATTRS(rw_int_attr("depth_radius", 2), rw_float_attr("beta", 0.75f))),
                 "_Map (copy) (copy) _Map");
}
END_TEST

static void expect_fast_product(const rw_session *session) {
    const char *steps = steps_of(session);
    ck_assert_msg(strstr(steps, "Softmax") && !strstr(steps, "plain"), "the steps are `%s`", steps);
}

static rw_value *classifier(rw_value *x) {
    return OP("Softmax", OP("MatMul", x, weights(SIZES(6, 5))));
}

START_TEST(a_fed_shape_is_bound_once_it_is_known) {
    rw_value *x = fed(0, SIZES(48)), *sizes = add_input("sizes", RW_I32, SIZES(1));
    fetch(classifier(
        OP("Reshape", OP("Slice", x, integers(SIZES(0)), sizes), integers(SIZES(-1, 6)))));
    rw_session *session = make_session(make_model((rw_model_options){0}));
    rw_session_set_profiling(session, true);
    for (int rows = 0; rows < 9; rows++) {
        inputs[1] = integer_tensor(RW_I32, SIZES(6 * (rows % 4 + 1)));
        run(session, inputs);
        expect_close(rw_session_output(session, 0),
                     rw_session_output(expect_agreement(inputs, (rw_model_options){0}), 0));
        expect_fast_product(session);
    }
}
END_TEST

// It takes its rows from the other end if `_i` is 1.
START_TEST(a_slice_that_moves_is_a_view_and_binds_nothing_again) {
    rw_value *x = fed(0, SIZES(9, 6)), *begin = add_input("begin", RW_I32, SIZES(1));
    rw_value *length = integers(SIZES(_i ? -2 : 2));
    fetch(classifier(
        OP("StridedSlice", x, begin, OP("AddV2", begin, length), integers(SIZES(_i ? -1 : 1)))));
    rw_session *session = make_session(make_model((rw_model_options){0}));
    uint64_t bindings = 0;
    for (int row = 2; row < 7; row++) {
        inputs[1] = integer_tensor(RW_I32, SIZES(row));
        run(session, inputs);
        expect_close(rw_session_output(session, 0),
                     rw_session_output(expect_agreement(inputs, (rw_model_options){0}), 0));
        ck_assert(row == 2 || session->binding->serial == bindings);
        bindings = session->binding->serial;
    }
}
END_TEST

START_TEST(a_fed_branch_is_bound_once_it_is_known) {
    rw_value *x = fed(0, SIZES(4, 6)),
             *sides = OP("Switch", OP("Tanh", x), add_input("flag", RW_BOOL, 0, NULL));
    fetch(OP("Merge", classifier(sides), classifier(OP("Neg", &sides->node->outputs[1]))));
    for (int64_t flag = 0; flag < 2; flag++) {
        inputs[1] = integer_tensor(RW_BOOL, -1, &flag);
        expect_fast_product(expect_agreement(inputs, (rw_model_options){0}));
    }
}
END_TEST

START_TEST(a_shape_that_only_the_data_gives_is_evaluated) {
    rw_value *x = OP("Softmax", fed(0, SIZES(40)));
    fetch(OP("GatherNd", x, OP("Where", OP("Greater", x, number(0.03f)))));
    fetch(x);
    const rw_tensor *picked = rw_session_output(expect_agreement(inputs, (rw_model_options){0}), 0);
    ck_assert(picked->sizes[0] > 0 && picked->sizes[0] < 40);
}
END_TEST

static rw_value *enter(rw_value *x, bool is_constant) {
    return add_op(
        "Enter", OPERANDS(x),
        ATTRS(rw_string_attr("frame_name", "loop"), rw_bool_attr("is_constant", is_constant)));
}

// Each turn doubles the rows, from 1 to 16.
START_TEST(a_product_in_a_loop_is_bound_for_each_shape_on_the_same_weights) {
    rw_value *start = enter(fed(0, SIZES(1, 64)), false),
             *matrix = enter(weights(SIZES(64, 64)), true);
    rw_value *state = OP("Merge", start, start), *next = OP("NextIteration", start);
    rw_use_set(&state->node->inputs[1], next);
    ck_assert(rw_graph_infer_types(graph, &error));
    rw_value *goes_on = OP("LoopCond", OP("Less", OP("Size", state), enter(integer(1000), true)));
    rw_value *sides = OP("Switch", state, goes_on), *rows = &sides->node->outputs[1];
    rw_value *more = OP("Tanh", OP("MatMul", rows, matrix));
    rw_use_set(next->node->inputs, OP("ConcatV2", rows, more, enter(integer(0), true)));
    fetch(OP("Exit", sides));
    rw_session *session = expect_agreement(inputs, (rw_model_options){0});
    ck_assert_int_eq(rw_session_output(session, 0)->sizes[0], 16);
    const char *steps = steps_of(session);
    ck_assert_msg(strstr(steps, "MatMul") && !strstr(steps, "MatMul (") && !strstr(steps, "pack"),
                  "the steps are `%s`", steps);
}
END_TEST

static void expect_one_product_of_inputs(void) {
    rw_session *session = expect_agreement(inputs, (rw_model_options){0});
    const char *steps = steps_of(session), *product = strstr(steps, "_Product");
    ck_assert_msg(product && product < strstr(steps, "TensorListFromTensor") &&
                      !strstr(steps, "pack"),
                  "the steps are `%s`", steps);
}

START_TEST(a_while_multiplies_all_of_its_inputs_at_once) {
    g_autofree char *path =
        g_build_filename(g_getenv("RWC_SOURCE"), "tests/exec/recurrent.pbtxt", NULL);
    graph = rw_graph_load(context, path, NULL, &error);
    ck_assert_msg(graph && rw_graph_fetch(graph, "y", &error), "%s", error.message);
    inputs[0] = random_tensor(SIZES(3, 1, 3));
    expect_one_product_of_inputs();
    rw_graph_free(graph);
}
END_TEST

// Gives its Merge, whose second operand is yet to be set.
static rw_value *loop_variable(rw_value *start) {
    rw_value *entered = enter(start, false);
    return OP("Merge", entered, entered);
}

// With a second reader, the list must keep its items.
START_TEST(so_does_a_loop_of_enter_nodes) {
    rw_attr floats = rw_type_attr("element_dtype", RW_F32);
    rw_value *shape = integers(SIZES(2, 5));
    rw_value *list = enter(
        add_op("TensorListFromTensor", OPERANDS(fed(0, SIZES(4, 2, 5)), shape), ATTRS(floats)),
        true);
    rw_value *count = loop_variable(integer(0)), *sum = loop_variable(weights(SIZES(2, 5)));
    ck_assert(rw_graph_infer_types(graph, &error));
    rw_value *goes_on = OP("LoopCond", OP("Less", count, enter(integer(4), true)));
    rw_value *turn = &OP("Switch", count, goes_on)->node->outputs[1],
             *sides = OP("Switch", sum, goes_on);
    rw_value *items[2] = {NULL};
    for (int i = 0; i <= _i; i++)
        items[i] = add_op("TensorListGetItem",
                          OPERANDS(list, i ? OP("Minimum", turn, enter(integer(1), true)) : turn,
                                   enter(shape, true)),
                          ATTRS(floats));
    rw_value *next = OP("AddV2", OP("MatMul", items[0], enter(weights(SIZES(5, 5)), true)),
                        &sides->node->outputs[1]);
    rw_use_set(&sum->node->inputs[1], OP("NextIteration", _i ? OP("Mul", next, items[1]) : next));
    rw_use_set(&count->node->inputs[1],
               OP("NextIteration", OP("AddV2", turn, enter(integer(1), true))));
    fetch(OP("Exit", sides));
    if (_i)
        expect_agreement(inputs, (rw_model_options){0});
    else
        expect_one_product_of_inputs();
}
END_TEST

START_TEST(open_channels_may_turn_out_to_be_groups) {
    fetch(add_op("Conv2D",
                 OPERANDS(add_input("x", RW_F32, SIZES(1, 5, 5, -1)), weights(SIZES(3, 3, 2, 6))),
                 ATTRS(rw_ints_attr("strides", (int64_t[]){1, 1, 1, 1}, 4),
                       rw_string_attr("padding", "SAME"))));
    inputs[0] = random_tensor(SIZES(1, 5, 5, 2 * (int64_t)_i));
    ck_assert_str_eq(steps_of(expect_agreement(inputs, (rw_model_options){0})),
                     _i == 1 ? "_Convolution" : "pack _Convolution");
}
END_TEST

START_TEST(empty_tensors_run) {
    rw_value *nothing = fed(0, SIZES(0, 6));
    fetch(classifier(nothing));
    fetch(OP("ConcatV2", OP("Relu", nothing), OP("Tanh", fed(1, SIZES(2, 6))), integer(0)));
    fetch(OP("Sum", nothing, integers(SIZES(0))));
    expect_agreement(inputs, (rw_model_options){0});
}
END_TEST

void add_step_tests(TCase *cases) {
    tcase_add_test(cases, nested_concatenations_copy_nothing);
    tcase_add_test(cases, slices_and_reshapes_copy_nothing);
    tcase_add_test(cases, a_graph_of_elementwise_ops_is_one_pass);
    tcase_add_loop_test(cases, layer_norm_is_one_step_in_each_spelling, 0, 3);
    tcase_add_test(cases, rms_norm_is_one_step);
    tcase_add_loop_test(cases, masked_attention_over_heads_is_one_step, 0, 2);
    tcase_add_test(cases, a_scoped_allocation_copies_nothing);
    tcase_add_test(cases, few_long_sums_are_shared_between_threads);
    tcase_add_test(cases, a_fed_shape_is_bound_once_it_is_known);
    tcase_add_loop_test(cases, a_slice_that_moves_is_a_view_and_binds_nothing_again, 0, 2);
    tcase_add_test(cases, a_fed_branch_is_bound_once_it_is_known);
    tcase_add_test(cases, a_shape_that_only_the_data_gives_is_evaluated);
    tcase_add_test(cases, short_rows_are_taken_several_at_once);
    tcase_add_test(cases, a_mask_is_converted_once);
    tcase_add_test(cases, extremes_are_found_among_ties_and_nans);
    tcase_add_test(cases, a_response_norm_is_two_passes);
    tcase_add_test(cases, a_product_in_a_loop_is_bound_for_each_shape_on_the_same_weights);
    tcase_add_test(cases, a_while_multiplies_all_of_its_inputs_at_once);
    tcase_add_loop_test(cases, so_does_a_loop_of_enter_nodes, 0, 2);
    tcase_add_loop_test(cases, open_channels_may_turn_out_to_be_groups, 1, 4);
    tcase_add_test(cases, empty_tensors_run);
}

// Graphs that are built with the public calls.
#include "public.h"

#include <stdlib.h>

static const int opsets[] = {7, 11, 13, 18, 23};

START_TEST(an_onnx_graph_rewrites_runs_and_saves) {
    rw_graph *graph = create("onnx", opsets[_i]);
    rw_value *bias = apply(graph, NULL, "Neg", constant(graph, "c", 3, -4), NULL);
    rw_value *sum = apply(graph, "onnx::Add_1", "Add", input(graph, "x:0"), bias);
    apply(graph, "y", "onnx.Relu", apply(graph, NULL, "Identity", sum, NULL), NULL);
    assert_gives(reloaded(graph), "y", 0, 2);
    ASSERT_DONE(rw_graph_rewrite(graph, NULL, &error));
    ck_assert_uint_eq(rw_graph_node_count(graph), 4);
    assert_gives(graph, "y", 0, 2);

    rw_graph *again = reloaded(graph);
    ck_assert_str_eq(rw_node_dialect(rw_value_node(named(again, "y"))), "onnx");
    ck_assert_ptr_eq(rw_graph_input(again, 0), named(again, "x:0"));
    ck_assert_int_eq(rw_graph_declared_output(again, 0)->sizes[0], 2);
    ASSERT_DONE(rw_graph_rewrite(again, NULL, &error));
    rw_bytes first = saved(graph), second = saved(again);
    ck_assert_uint_eq(first.size, second.size);
    ck_assert_mem_eq(first.data, second.data, first.size);
}
END_TEST

START_TEST(operands_and_outputs_may_be_optional_or_many) {
    rw_graph *graph = create("onnx", 18);
    rw_value *x = input(graph, "x");
    rw_value *most =
        rw_graph_add_constant(graph, NULL, &(rw_tensor){RW_F32, 0, {0}, &(float){0.5F}}, &error);
    rw_node *clip =
        rw_graph_add_node(graph, NULL, "Clip", (rw_value *[]){x, NULL, most}, 3, NULL, 0, &error);
    ASSERT_DONE(clip);
    rw_value *kept = apply(graph, NULL, "Dropout", rw_node_output(clip, 0), NULL);
    ck_assert_int_eq(rw_node_output_count(rw_value_node(kept)), 1);

    rw_attr parts = {.name = "num_outputs", .kind = RW_ATTR_INT, .i = 2};
    ASSERT_REFUSED(rw_graph_add_node(graph, "s", "Split", &kept, 1, &parts, 1, &error),
                   "the attributes of Split do not give its count of outputs; state it with "
                   "rw_graph_add_node_with");
    ASSERT_DONE(rw_graph_add_node_with(graph, "s", "Split", &kept, 1, &parts, 1,
                                       &(rw_node_options){.output_count = 2}, &error));
    rw_attr attrs[] = {{.name = "axis", .kind = RW_ATTR_INT},
                       {.name = "T", .kind = RW_ATTR_TYPE, .i = RW_F32}};
    rw_node *joined = rw_graph_add_node(graph, "y", "Concat",
                                        (rw_value *[]){named(graph, "s:1"), named(graph, "s")}, 2,
                                        attrs, 2, &error);
    ASSERT_DONE(joined);
    ck_assert_int_eq(rw_node_attr_count(joined), 1);
    ck_assert_str_eq(rw_node_attr_at(joined, 0)->name, "axis");
    ck_assert_ptr_null(rw_node_attr_at(joined, 1));
    assert_gives(reloaded(graph), "y", -2, 0.5F);
}
END_TEST

static rw_graph *branch(const char *op) {
    rw_graph *body = rw_graph_create_in(context, "onnx", 17, &error);
    rw_value *result = apply(body, "y", op, input(body, "x"), constant(body, "c", 10, 20));
    ASSERT_DONE(rw_graph_add_output(body, result, &error));
    return body;
}

START_TEST(a_body_is_copied_and_captures) {
    rw_graph *graph = create("onnx", 17);
    rw_value *truth =
        rw_graph_add_constant(graph, "c", &(rw_tensor){RW_BOOL, 0, {0}, &(bool){_i}}, &error);
    rw_attr branches[] = {{.name = "then_branch", .kind = RW_ATTR_GRAPH, .graph = branch("Add")},
                          {.name = "else_branch", .kind = RW_ATTR_GRAPH, .graph = branch("Mul")}};
    ASSERT_DONE(rw_graph_add_node_with(graph, "y", "If", (rw_value *[]){truth, input(graph, "x")},
                                       2, branches, 2, &(rw_node_options){1, 1}, &error));
    rw_graph *older = create("onnx", 16);
    ASSERT_REFUSED(rw_graph_add_node(older, NULL, "If", NULL, 0, branches, 2, &error),
                   "attribute `then_branch`: it is a graph of another context, dialect or opset");
    rw_graph_free(branches[0].graph);
    rw_graph_free(branches[1].graph);
    assert_gives(reloaded(graph), "y", _i ? 11 : 10, _i ? 18 : -40);
}
END_TEST

// The body says that its state has one element, as it has only at the start.
START_TEST(a_bodys_shapes_are_hints) {
    rw_graph *graph = create("onnx", 17), *body = create("onnx", 17);
    rw_graph_add_input(body, "i", RW_I64, 0, NULL, &error);
    rw_value *going = rw_graph_add_input(body, "going", RW_BOOL, 0, NULL, &error);
    rw_value *state = rw_graph_add_input(body, "state", RW_F32, 1, (int64_t[]){1}, &error);
    rw_value *one =
        rw_graph_add_constant(body, NULL, &(rw_tensor){RW_F32, 1, {1}, &(float){1}}, &error);
    rw_value *count = apply(body, NULL, "CastLike", apply(body, NULL, "Shape", state, NULL), one);
    rw_value *next = apply(body, NULL, "Mul", count, constant(body, NULL, 1, 10));
    ASSERT_DONE(rw_graph_add_output(body, going, &error) &&
                rw_graph_add_output(body, next, &error));

    rw_value *operands[] = {
        rw_graph_add_constant(graph, NULL, &(rw_tensor){RW_I64, 0, {0}, &(int64_t){2}}, &error),
        rw_graph_add_constant(graph, NULL, &(rw_tensor){RW_BOOL, 0, {0}, &(bool){true}}, &error),
        rw_graph_add_constant(graph, NULL, &(rw_tensor){RW_F32, 1, {1}, &(float){0}}, &error)};
    rw_attr attr = {.name = "body", .kind = RW_ATTR_GRAPH, .graph = body};
    ASSERT_DONE(rw_graph_add_node_with(graph, "y", "Loop", operands, 3, &attr, 1,
                                       &(rw_node_options){.output_count = 1}, &error));
    ASSERT_DONE(rw_graph_rewrite(graph, NULL, &error));
    assert_gives(graph, "y", 2, 20);
    assert_gives(reloaded(graph), "y", 2, 20);
}
END_TEST

START_TEST(a_refused_node_leaves_no_trace) {
    rw_graph *built = create("onnx", 13);
    apply(built, "y", "Neg", input(built, "x"), NULL);
    rw_graph_add_input(built, "i", RW_I32, 0, NULL, &error);
    rw_graph *graph = reloaded(built);
    rw_bytes before = saved(graph);
    rw_value *x = named(graph, "x"), *i = named(graph, "i"), *foreign = named(built, "x");
#define ADD(name, op, attrs, count, ...)                                                           \
    rw_graph_add_node(graph, name, op, (rw_value *[]){__VA_ARGS__},                                \
                      sizeof((rw_value *[]){__VA_ARGS__}) / sizeof(rw_value *), attrs, count,      \
                      &error)
    ASSERT_REFUSED(ADD("z", "Gelu", NULL, 0, x), "opset 13 has no onnx.Gelu");
    ASSERT_REFUSED(ADD("z", "BiasAdd", NULL, 0, x, x), "no op named `onnx.BiasAdd` is declared");
    ASSERT_REFUSED(ADD("y", "Neg", NULL, 0, x), "the graph already has a node named `y`");
    ASSERT_REFUSED(ADD("z", "Neg", NULL, 0, foreign),
                   "operand 0: the value, `x`, belongs to another graph");
    ASSERT_REFUSED(ADD("z", "Add", NULL, 0, x, NULL), "`z` (Add): operand `b` is missing");
    ASSERT_REFUSED(ADD("z", "Add", NULL, 0, x, i),
                   "`z` (Add): operand `b` is i32, but should be f32");
    ASSERT_REFUSED(ADD("z", "Relu", NULL, 0, i), "`z` (Relu): in opset 13, `x` cannot be i32");
    ck_assert(!ADD("z", "Gemm", NULL, 0, x, x));
    ck_assert(g_str_has_prefix(error.message, "`z` (Gemm): its operands do not fit: "));
    ASSERT_REFUSED(ADD("z", "Cast", NULL, 0, x), "Cast needs the attribute `to`");
    rw_attr codes[] = {{.name = "to", .kind = RW_ATTR_TYPE, .i = RW_I64},
                       {.name = "to", .kind = RW_ATTR_INT, .i = 7}};
    ASSERT_REFUSED(ADD("z", "Cast", codes, 2, x), "attribute `to` is given twice");
    ASSERT_REFUSED(ADD("z", "Cast", codes + 1, 1, x), "attribute `to` must be an RW_ATTR_TYPE");
    ASSERT_REFUSED(ADD("z", "Neg", codes, 1, x), "`z` (Neg): the attribute `to` is not known");
    ASSERT_REFUSED(rw_graph_add_constant(graph, "z", &(rw_tensor){RW_F32, 1, {2}, NULL}, &error),
                   "the tensor has no data");
    ASSERT_REFUSED(rw_graph_add_input(graph, "z", RW_F32, 13, (int64_t[13]){0}, &error),
                   "rank 13 is more than 12");
    rw_bytes after = saved(graph);
    ck_assert_uint_eq(before.size, after.size);
    ck_assert_mem_eq(before.data, after.data, before.size);
    ck_assert_ptr_null(rw_use_next(rw_value_first_use(x)));
}
END_TEST

START_TEST(a_dialect_must_be_known) {
    ASSERT_REFUSED(rw_graph_create_in(context, "onnx", 0, &error),
                   "ONNX's opsets go from 1 to 28, and not to 0");
    ASSERT_REFUSED(rw_graph_create_in(context, "tf", 2, &error), "TensorFlow has no opset 2");
    ASSERT_REFUSED(rw_graph_create_in(context, "toys", 0, &error),
                   "`toys` is not \"onnx\", \"tf\" or the dialect of an op in the context's rules");
    rw_graph *graph = create("tf", 0);
    rw_value *x = input(graph, "x");
    ASSERT_REFUSED(
        rw_graph_add_node(graph, NULL, "onnx.Relu", &x, 1, NULL, 0, &error),
        "a TensorFlow graph cannot hold onnx.Relu; make the graph with rw_graph_create_in");
}
END_TEST

START_TEST(users_ops_go_in_any_graph) {
    rw_graph *graph = _i ? create("onnx", 17) : create("tf", 0);
    rw_value *twice = apply(graph, NULL, "Twice", input(graph, "x"), NULL);
    apply(graph, "y", _i ? "toy.Neg" : "Neg", twice, NULL);
    assert_gives(reloaded(graph), "y", -2, 4);
}
END_TEST

START_TEST(a_users_dialect_has_only_its_own_rules) {
    rw_graph *graph = create("toy", 0);
    rw_value *x = input(graph, "x");
    rw_value *folded = apply(graph, NULL, "Neg", constant(graph, NULL, 1, 2), NULL);
    rw_value *same = apply(graph, NULL, "Neg", apply(graph, NULL, "Neg", x, NULL), NULL);
    rw_value *outputs[] = {
        same, apply(graph, "y", "Add", apply(graph, NULL, "Neg", x, NULL), folded), same,
        // A stock rule would take this for x.
        apply(graph, NULL, "tf.Neg", apply(graph, NULL, "tf.Neg", x, NULL), NULL)};
    for (size_t i = 0; i < G_N_ELEMENTS(outputs); i++)
        ASSERT_DONE(rw_graph_add_output(graph, outputs[i], &error));
    assert_gives(graph, "y", -2, 0);
    const rw_report *report = rw_graph_rewrite(graph, NULL, &error);
    ASSERT_DONE(report);
    ck_assert_str_eq(report->target, "toy");
    assert_ops(graph, "Placeholder Const Sub Neg Neg");
    ck_assert_ptr_eq(rw_graph_output(graph, 0), x);
    ck_assert_ptr_eq(rw_graph_output(graph, 2), x);
    size_t size;
    ASSERT_REFUSED(rw_graph_save_bytes(graph, RW_ANY_FORMAT, &size, &error),
                   "no format holds a graph of the dialect `toy`");
    ASSERT_REFUSED(rw_graph_rewrite(graph, &(rw_rewrite_options){.target = "onnx"}, &error),
                   "the target `onnx` is not for toy graphs");
}
END_TEST

START_TEST(an_op_needs_no_meaning_to_be_rewritten) {
    rw_graph *graph = create("toy", 0);
    rw_value *negated = apply(graph, NULL, "Neg", input(graph, "x"), NULL);
    rw_attr level = {.name = "level", .kind = RW_ATTR_INT, .i = 1};
    ASSERT_DONE(rw_graph_add_node(graph, NULL, "Opaque", &negated, 1, &level, 1, &error));
    ASSERT_DONE(rw_graph_rewrite(graph, NULL, &error));
    assert_ops(graph, "Placeholder Opaque");
    ck_assert_int_eq(rw_node_attr(rw_value_node(rw_graph_output(graph, 0)), "level")->i, 2);
}
END_TEST

START_TEST(a_tensor_goes_through_memory) {
    rw_tensor tensor = {RW_I16, 2, {1, 3}, (int16_t[]){1, -2, 3}};
    size_t size;
    char *bytes = rw_tensor_save_bytes(&tensor, &size, &error);
    rw_tensor *again = rw_tensor_load_bytes(bytes, size, &error);
    ASSERT_DONE(again);
    ck_assert_str_eq(rw_tensor_type_text(again).text, "i16[1,3]");
    ck_assert_mem_eq(again->data, tensor.data, rw_tensor_bytes(&tensor));
    ASSERT_REFUSED(rw_tensor_load_bytes(bytes, size - 1, &error),
                   "the file is truncated: i16[1,3] takes 6 bytes, but it has 5");
    rw_tensor_free(again);
    free(bytes);
}
END_TEST

void add_building_tests(TCase *tests) {
    tcase_add_loop_test(tests, an_onnx_graph_rewrites_runs_and_saves, 0, G_N_ELEMENTS(opsets));
    tcase_add_test(tests, operands_and_outputs_may_be_optional_or_many);
    tcase_add_loop_test(tests, a_body_is_copied_and_captures, 0, 2);
    tcase_add_test(tests, a_bodys_shapes_are_hints);
    tcase_add_test(tests, a_refused_node_leaves_no_trace);
    tcase_add_test(tests, a_dialect_must_be_known);
    tcase_add_loop_test(tests, users_ops_go_in_any_graph, 0, 2);
    tcase_add_test(tests, a_users_dialect_has_only_its_own_rules);
    tcase_add_test(tests, an_op_needs_no_meaning_to_be_rewritten);
    tcase_add_test(tests, a_tensor_goes_through_memory);
}

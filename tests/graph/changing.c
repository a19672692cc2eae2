// Graphs that are changed with the public calls. Loop tests take a GraphDef, then an ONNX model.
#include "public.h"

// y = Relu(x + c), as it is loaded.
static rw_graph *sample(bool is_onnx) {
    rw_graph *graph = is_onnx ? create("onnx", 17) : create("tf", 0);
    rw_value *x = input(graph, "x"), *c = constant(graph, "c", 3, 4);
    apply(graph, "y", "Relu", apply(graph, "sum", "Add", x, c), NULL);
    graph = reloaded(graph);
    ASSERT_DONE(rw_graph_assume_fetches(graph, &error));
    return graph;
}

static rw_node *node_named(const rw_graph *graph, const char *name) {
    return rw_value_node(named(graph, name));
}

START_TEST(a_node_is_replaced_and_removed) {
    rw_graph *graph = sample(_i);
    rw_value *product = apply(graph, "product", "Mul", named(graph, "x"), named(graph, "c"));
    ASSERT_DONE(rw_graph_replace_uses(graph, named(graph, "sum"), product, &error));
    ASSERT_DONE(rw_graph_remove_node(graph, node_named(graph, "sum"), &error));
    ck_assert_ptr_null(rw_graph_find_node(graph, "sum"));
    ck_assert_str_eq(rw_node_op_name(rw_node_next(node_named(graph, "y"))), "Mul");
    assert_gives(graph, "y", 3, 0);
    assert_gives(reloaded(graph), "y", 3, 0);
}
END_TEST

START_TEST(an_output_keeps_its_name) {
    rw_graph *graph = sample(_i);
    rw_value *old = named(graph, "y");
    ASSERT_DONE(rw_graph_replace_uses(graph, old, named(graph, "sum"), &error));
    ck_assert(!rw_value_is_output(old) && rw_value_is_output(named(graph, "y")));
    ASSERT_DONE(rw_graph_remove_node(graph, rw_value_node(old), &error));
    ASSERT_DONE(
        rw_graph_set_operand(graph, node_named(graph, "sum"), 1, named(graph, "x"), &error));
    assert_gives(reloaded(graph), "y", 2, -4);
}
END_TEST

START_TEST(a_later_port_keeps_its_name) {
    rw_graph *graph = create("tf", 0);
    rw_value *pair[] = {input(graph, "x"), constant(graph, "c", 3, 4)};
    ASSERT_DONE(rw_graph_add_node(graph, "both", "IdentityN", pair, 2, NULL, 0, &error));
    ASSERT_DONE(rw_graph_fetch(graph, "both", &error) && rw_graph_fetch(graph, "both:1", &error));
    ASSERT_DONE(
        rw_graph_replace_uses(graph, named(graph, "both:1"), constant(graph, NULL, 5, 6), &error));
    assert_gives(reloaded(graph), "both", 1, -2);
    assert_gives(reloaded(graph), "both:1", 5, 6);
}
END_TEST

START_TEST(a_constant_may_change_its_shape) {
    rw_graph *graph = sample(_i);
    rw_value *c = named(graph, "c");
    ASSERT_DONE(rw_graph_set_constant(graph, c, &(rw_tensor){RW_F32, 0, {0}, &(float){7}}, &error));
    assert_gives(reloaded(graph), "y", 8, 5);

    ASSERT_DONE(
        rw_graph_set_constant(graph, c, &(rw_tensor){RW_F32, 1, {3}, (float[3]){0}}, &error));
    ck_assert(!rw_graph_check(graph, &error));
    ck_assert(g_str_has_prefix(error.message, "`sum` (Add): "));
    ASSERT_DONE(
        rw_graph_set_constant(graph, c, &(rw_tensor){RW_F32, 2, {3, 1}, (float[3]){0}}, &error));
    ASSERT_DONE(rw_graph_check(graph, &error));
    if (_i)
        ck_assert_int_eq(rw_graph_declared_output(reloaded(graph), 0)->rank, 2);
}
END_TEST

START_TEST(a_new_node_meets_the_changed_shapes) {
    rw_graph *graph = sample(_i);
    rw_tensor matrix = {RW_F32, 2, {2, 2}, (float[4]){0}};
    ASSERT_DONE(rw_graph_set_constant(graph, named(graph, "c"), &matrix, &error));
    rw_tensor type = rw_value_type(
        apply(graph, NULL, _i ? "Gemm" : "MatMul", named(graph, "y"), named(graph, "c")));
    ck_assert_str_eq(rw_tensor_type_text(&type).text, "f32[2,2]");
}
END_TEST

START_TEST(hints_of_old_shapes_go) {
    rw_graph *graph = parse(
        "node { name: 'c' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_FLOAT } } } }"
        "node { name: 'y' op: 'Neg' input: 'c' attr { key: 'T' value { type: DT_FLOAT } }"
        "       attr { key: '_output_shapes' value { list { shape {} } } } }");
    rw_tensor tensor = {RW_F32, 0, {2}, (float[2]){0}};
    for (; tensor.rank < 2; tensor.rank++) {
        ASSERT_DONE(rw_graph_set_constant(graph, named(graph, "c"), &tensor, &error));
        ck_assert_int_eq(!rw_node_attr(node_named(graph, "y"), "_output_shapes"), tensor.rank);
    }
}
END_TEST

START_TEST(misuse_leaves_the_graph_whole) {
    rw_graph *graph = sample(_i), *other = sample(_i);
    rw_value *x = named(graph, "x"), *sum = named(graph, "sum"), *y = named(graph, "y");
    rw_tensor integer = {RW_I32, 0, {0}, &(int32_t){1}};
    rw_value *one = rw_graph_add_constant(graph, "one", &integer, &error);
    rw_value *gone = constant(graph, NULL, 0, 0);
    ASSERT_DONE(rw_graph_remove_node(graph, rw_value_node(gone), &error));
    rw_bytes before = saved(graph);
    ASSERT_REFUSED(rw_graph_replace_uses(graph, x, named(other, "c"), &error),
                   "the replacement, `c`, belongs to another graph");
    ASSERT_REFUSED(rw_graph_replace_uses(graph, NULL, x, &error), "the old value is NULL");
    ASSERT_REFUSED(rw_graph_replace_uses(graph, x, gone, &error),
                   "the replacement has been removed");
    ASSERT_REFUSED(rw_graph_replace_uses(graph, x, one, &error),
                   "`x` is f32, and cannot be replaced by i32");
    ASSERT_REFUSED(rw_graph_replace_uses(graph, x, y, &error),
                   "that would make a cycle: `sum` would read `y`, which depends on it");
    ASSERT_REFUSED(rw_graph_set_operand(graph, rw_value_node(sum), 1, sum, &error),
                   "that would make a cycle: `sum` would read itself");
    ASSERT_REFUSED(rw_graph_set_operand(graph, rw_value_node(sum), 2, x, &error),
                   "`sum` has no operand 2");
    ASSERT_REFUSED(rw_graph_set_constant(graph, named(graph, "c"), &integer, &error),
                   "`c` is f32, and cannot be replaced by i32");
    ASSERT_REFUSED(rw_graph_set_constant(graph, y, &integer, &error),
                   "`y` comes from a Relu, and is no constant; add one, and replace its uses");
    ASSERT_REFUSED(rw_graph_remove_node(graph, rw_value_node(sum), &error),
                   "`sum` cannot be removed: `y` reads it");
    ASSERT_REFUSED(rw_graph_remove_node(graph, rw_value_node(y), &error),
                   "`y` cannot be removed: it is part of the graph's outputs");
    ASSERT_REFUSED(rw_graph_remove_node(graph, rw_value_node(gone), &error),
                   "the node has been removed");
    ASSERT_REFUSED(rw_graph_add_output(other, x, &error),
                   "the output, `x`, belongs to another graph");
    rw_bytes after = saved(graph);
    ck_assert_uint_eq(before.size, after.size);
    ck_assert_mem_eq(before.data, after.data, before.size);
}
END_TEST

START_TEST(a_control_edge_counts) {
    rw_graph *graph = parse("node { name: 'x' op: 'Placeholder' }"
                            "node { name: 'a' op: 'Neg' input: 'x' }"
                            "node { name: 'b' op: 'Neg' input: ['x', '^a'] }");
    ASSERT_REFUSED(rw_graph_remove_node(graph, node_named(graph, "a"), &error),
                   "`a` cannot be removed: `b` waits for it");
    ASSERT_REFUSED(
        rw_graph_set_operand(graph, node_named(graph, "a"), 0, named(graph, "b"), &error),
        "that would make a cycle: `a` would read `b`, which depends on it");
}
END_TEST

START_TEST(an_input_can_become_a_constant) {
    rw_graph *graph = sample(_i);
    input(graph, "later");
    rw_value *x = named(graph, "x");
    ASSERT_DONE(rw_graph_replace_uses(graph, x, constant(graph, NULL, 1, 1), &error));
    ASSERT_DONE(rw_graph_remove_node(graph, rw_value_node(x), &error));
    rw_graph *again = reloaded(graph);
    ck_assert_int_eq(rw_graph_input_count(again), 1);
    ck_assert_ptr_eq(rw_graph_input(again, 0), named(again, "later"));
    assert_gives(again, "y", 4, 5);
}
END_TEST

// ---- Random changes, against a plain model of the graph

enum { SIZE = 60, SOURCES = 3 };
typedef struct model {
    rw_value *values[SIZE];
    int operands[SIZE][2], count;
} model;

static bool depends(const model *plain, int node, int on, bool *seen) {
    if (node == on)
        return true;
    if (node < SOURCES || seen[node])
        return false;
    seen[node] = true;
    return depends(plain, plain->operands[node][0], on, seen) ||
           depends(plain, plain->operands[node][1], on, seen);
}

// Changes one operand of `reader`, or with -1 every use of `old`.
static void change(rw_graph *graph, model *plain, int reader, int old, int fresh) {
    model after = *plain;
    bool closes_cycle = false;
    for (int node = SOURCES; node < plain->count; node++)
        for (int i = 0; i < 2; i++)
            if (reader < 0 ? plain->operands[node][i] == old : node == reader && i == old % 2) {
                after.operands[node][i] = fresh;
                closes_cycle |= depends(plain, fresh, node, (bool[SIZE]){0});
            }
    rw_value *const *values = plain->values;
    bool done = reader < 0 ? rw_graph_replace_uses(graph, values[old], values[fresh], &error)
                           : rw_graph_set_operand(graph, rw_value_node(values[reader]), old % 2,
                                                  values[fresh], &error);
    ck_assert_int_eq(done, !closes_cycle);
    if (done)
        *plain = after;
}

static void assert_same_edges(const model *plain) {
    int uses = 0;
    for (int node = 0; node < plain->count; node++) {
        for (int i = 0; node >= SOURCES && i < 2; i++)
            ck_assert_ptr_eq(rw_node_input(rw_value_node(plain->values[node]), i),
                             plain->values[plain->operands[node][i]]);
        for (const rw_use *use = rw_value_first_use(plain->values[node]); use;
             use = rw_use_next(use), uses++)
            ck_assert_ptr_eq(rw_node_input(rw_use_node(use), rw_use_index(use)),
                             plain->values[node]);
    }
    ck_assert_int_eq(uses, 2 * (plain->count - SOURCES));
}

START_TEST(just_the_cycles_are_refused) {
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    rw_graph *graph = create("toy", 0);
    model plain = {0};
    while (plain.count < SOURCES)
        plain.values[plain.count++] = input(graph, NULL);
    ASSERT_DONE(rw_graph_add_output(graph, plain.values[0], &error));
    for (int step = 0; step < 600; step++) {
        int a = g_rand_int_range(random, 0, plain.count),
            b = g_rand_int_range(random, 0, plain.count);
        if (plain.count < SIZE && (step < SIZE / 2 || step % 10 == 0)) {
            plain.operands[plain.count][0] = a;
            plain.operands[plain.count][1] = b;
            plain.values[plain.count++] =
                apply(graph, NULL, "Add", plain.values[a], plain.values[b]);
        } else {
            change(graph, &plain, step % 7 ? g_rand_int_range(random, SOURCES, plain.count) : -1, a,
                   b);
        }
    }
    assert_same_edges(&plain);
    ASSERT_DONE(rw_graph_check(graph, &error));
}
END_TEST

void add_changing_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_node_is_replaced_and_removed, 0, 2);
    tcase_add_loop_test(tests, an_output_keeps_its_name, 0, 2);
    tcase_add_test(tests, a_later_port_keeps_its_name);
    tcase_add_loop_test(tests, a_constant_may_change_its_shape, 0, 2);
    tcase_add_loop_test(tests, a_new_node_meets_the_changed_shapes, 0, 2);
    tcase_add_test(tests, hints_of_old_shapes_go);
    tcase_add_loop_test(tests, misuse_leaves_the_graph_whole, 0, 2);
    tcase_add_test(tests, a_control_edge_counts);
    tcase_add_loop_test(tests, an_input_can_become_a_constant, 0, 2);
    tcase_add_loop_test(tests, just_the_cycles_are_refused, 0, 20);
}

// Nodes, edges, order, copies and storage, on a context with only the ops that a graph needs.
#include "graph/graph.h"
#include "graph/op_ids.h"
#include "tests/graph/suite.h"

#include <glib.h>

static rw_context *context;
static rw_graph *graph;

static void set_up(void) {
    static const rw_op_declaration ops[] = {
        {.dialect = RW_TF_DIALECT, .name = "Const", .key = RW_OP_Const},
        {.dialect = RW_TF_DIALECT, .name = "Placeholder", .key = RW_OP_Placeholder},
        {.dialect = RW_TF_DIALECT, .name = "NextIteration", .traits = RW_LOOP_BACK},
    };
    context = rw_context_new(rw_arena_create(NULL));
    for (size_t i = 0; i < RW_COUNT(ops); i++)
        rw_context_declare(context, &ops[i]);
    graph = rw_graph_create(context, NULL);
}

static void tear_down(void) {
    rw_graph_free(graph);
    rw_context_free(context);
}

static rw_node *add(const char *op, const char *name) {
    rw_node *node = rw_node_new(graph, rw_module_op(graph->module, RW_TF_DIALECT, op), 1, 2);
    rw_node_set_name(node, rw_graph_fresh_name(graph, name, strlen(name)));
    return node;
}

static void assert_order(const rw_graph *sorted, const char *expected) {
    g_autoptr(GString) names = g_string_new("");
    RW_EACH_NODE (node, sorted)
        g_string_append_printf(names, "%s ", rw_node_name(node));
    ck_assert_str_eq(names->str, expected);
}

START_TEST(sorting_moves_only_what_is_late) {
    rw_node *a = add("Op", "a"), *b = add("Op", "b"), *c = add("Op", "c"), *d = add("Op", "a");
    rw_use_set(b->inputs, d->outputs);
    rw_node_add_control(d, c);
    rw_use_set(c->inputs, a->outputs);
    ck_assert(rw_graph_sort(graph, NULL));
    assert_order(graph, "a c a_1 b ");
}
END_TEST

START_TEST(only_a_loop_may_close_a_cycle) {
    rw_node *merge = add("Merge", "merge"), *next = add("NextIteration", "next");
    rw_use_set(merge->inputs, next->outputs);
    rw_use_set(next->inputs, merge->outputs);
    ck_assert(rw_graph_sort(graph, NULL));
    assert_order(graph, "merge next ");
    next->op = merge->op;
    rw_error error;
    ck_assert(!rw_graph_sort(graph, &error));
    ck_assert_str_eq(error.message,
                     "a cycle outside a loop: `next` reads `merge`, which depends on it");
}
END_TEST

START_TEST(a_long_chain_sorts_without_recursion) {
    rw_node *last = add("Op", "n"), *first = last;
    for (int i = 0; i < 200000; i++) {
        rw_node *earlier = add("Op", "n");
        rw_use_set(first->inputs, earlier->outputs);
        first = earlier;
    }
    ck_assert(rw_graph_sort(graph, NULL));
    ck_assert_ptr_eq(graph->first, first);
    ck_assert_uint_eq(last->order, 200000);
}
END_TEST

START_TEST(results_and_controls_survive_growth_and_copying) {
    rw_node *a = add("Op", "a"), *b = add("Op", "b");
    for (int i = 0; i < 9; i++) {
        ck_assert(rw_graph_fetch(graph, "a:1", NULL));
        rw_node_add_control(b, a);
    }
    rw_node_remove_control(b, 0);
    rw_value_replace_uses(&a->outputs[1], b->outputs);
    ck_assert(!rw_node_is_fetched(a));
    rw_graph *copy = rw_graph_copy(graph, NULL);
    ck_assert_uint_eq(rw_graph_find_node(copy, "b")->outputs->result_count, 9);
    ck_assert_uint_eq(rw_graph_find_node(copy, "a")->control->use_count, 8);
    rw_graph_free(copy);
    rw_error error;
    add("NextIteration", "declared");
    ck_assert(!rw_graph_fetch(graph, "declared:2", &error));
    ck_assert_str_eq(error.message, "there is no tensor `declared:2`: the node has 2 outputs");
    ck_assert(rw_graph_fetch(graph, "b:2", &error));
    ck_assert_ptr_eq(rw_graph_output(graph, 0), b->outputs);
    ck_assert_ptr_eq(rw_graph_output(graph, 9), &b->outputs[2]);
}
END_TEST

START_TEST(pinning_only_narrows) {
    rw_value *input = rw_graph_add_input(graph, "x", RW_F32, 2, (int64_t[]){-1, 3}, NULL);
    rw_error error;
    ck_assert(!rw_graph_pin_shape(graph, "x", 2, (int64_t[]){1, 4}, &error));
    ck_assert_str_eq(error.message, "`x` is declared with shape [?,3], which [1,4] does not fit");
    ck_assert(rw_graph_pin_shape(graph, "x", 2, (int64_t[]){5, -1}, &error));
    ck_assert_mem_eq(rw_node_sizes(input->node, "shape")->sizes, ((int64_t[]){5, 3}), 16);
}
END_TEST

START_TEST(collection_keeps_data_that_a_view_points_into) {
    rw_tensor *whole = rw_graph_tensor(graph, RW_U8, 1, (int64_t[]){100000});
    rw_tensor part = {RW_U8, 1, {10}, (char *)whole->data + 99990};
    rw_graph_tensor(graph, RW_U8, 1, (int64_t[]){50000});
    rw_value *view = rw_constant_new(graph, &part);
    rw_module_collect(graph->module);
    ck_assert_uint_eq(graph->module->stored_bytes, 100000);
    rw_node_remove(view->node);
    rw_module_collect(graph->module);
    ck_assert_uint_eq(graph->module->stored_bytes, 0);
}
END_TEST

START_TEST(inputs_are_found_in_any_order_as_the_graph_changes) {
    rw_value *inputs[4];
    for (int i = 0; i < 4; i++) {
        add("Op", "between");
        inputs[i] = add("Placeholder", "input")->outputs;
    }
    for (const int *i = (const int[]){2, 3, 0, 3, 1, 1, -1}; *i >= 0; i++)
        ck_assert_ptr_eq(rw_graph_input(graph, *i), inputs[*i]);
    ck_assert_ptr_null(rw_graph_input(graph, 4));
    rw_graph_add_parameter(graph, inputs[1]);
    ck_assert_ptr_eq(rw_graph_input(graph, 2), inputs[2]);
    ck_assert_ptr_eq(rw_graph_input(graph, 1), inputs[0]);
    rw_graph_add_parameter(graph, inputs[3]);
    ck_assert_int_eq(rw_graph_input_count(graph), 4);
    rw_node_remove(inputs[0]->node);
    ck_assert_int_eq(rw_graph_input_count(graph), 3);
    ck_assert_ptr_eq(rw_graph_input(graph, 2), inputs[2]);
}
END_TEST

TCase *edge_tests(void) {
    TCase *tests = tcase_create("edges");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, sorting_moves_only_what_is_late);
    tcase_add_test(tests, only_a_loop_may_close_a_cycle);
    tcase_add_test(tests, a_long_chain_sorts_without_recursion);
    tcase_add_test(tests, results_and_controls_survive_growth_and_copying);
    tcase_add_test(tests, pinning_only_narrows);
    tcase_add_test(tests, inputs_are_found_in_any_order_as_the_graph_changes);
    tcase_add_test(tests, collection_keeps_data_that_a_view_points_into);
    return tests;
}

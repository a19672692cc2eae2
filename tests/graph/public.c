#include "public.h"

#include "tests/graph/toy.h"
#include "tests/support/main.h"

#include <stdlib.h>

rw_context *context;
rw_error error;
static GPtrArray *graphs, *buffers;

static rw_graph *kept(rw_graph *graph) {
    ASSERT_DONE(graph);
    g_ptr_array_add(graphs, graph);
    return graph;
}

rw_graph *create(const char *dialect, int opset) {
    return kept(rw_graph_create_in(context, dialect, opset, &error));
}

rw_graph *parse(const char *text_graphdef) {
    return kept(rw_graph_load_bytes(context, text_graphdef, strlen(text_graphdef), RW_ANY_FORMAT,
                                    NULL, &error));
}

rw_bytes saved(rw_graph *graph) {
    size_t size;
    char *data = rw_graph_save_bytes(graph, RW_ANY_FORMAT, &size, &error);
    ASSERT_DONE(data);
    g_ptr_array_add(buffers, data);
    return (rw_bytes){data, size};
}

rw_graph *reloaded(rw_graph *graph) {
    rw_bytes bytes = saved(graph);
    return kept(rw_graph_load_bytes(context, bytes.data, bytes.size, RW_ANY_FORMAT, NULL, &error));
}

rw_value *input(rw_graph *graph, const char *name) {
    rw_value *value = rw_graph_add_input(graph, name, RW_F32, 1, (int64_t[]){2}, &error);
    ASSERT_DONE(value);
    return value;
}

rw_value *constant(rw_graph *graph, const char *name, float first, float second) {
    rw_tensor tensor = {RW_F32, 1, {2}, (float[]){first, second}};
    rw_value *value = rw_graph_add_constant(graph, name, &tensor, &error);
    ASSERT_DONE(value);
    return value;
}

rw_value *apply(rw_graph *graph, const char *name, const char *op, rw_value *a, rw_value *b) {
    rw_node *node =
        rw_graph_add_node(graph, name, op, (rw_value *[]){a, b}, b ? 2 : 1, NULL, 0, &error);
    ASSERT_DONE(node);
    return rw_node_output(node, 0);
}

rw_value *named(const rw_graph *graph, const char *name) {
    rw_value *value = rw_graph_find_tensor(graph, name, &error);
    ASSERT_DONE(value);
    return value;
}

void assert_gives(const rw_graph *graph, const char *output, float first, float second) {
    rw_graph *copy = rw_graph_copy(graph, &error);
    ASSERT_DONE(copy);
    if (rw_graph_output_count(copy) == 0)
        ASSERT_DONE(rw_graph_fetch(copy, output, &error));
    rw_model *model = rw_model_create(copy, NULL, &error);
    ASSERT_DONE(model);
    rw_session *session = rw_session_create(model, &error);
    rw_tensor feed = {RW_F32, 1, {2}, (float[]){1, -2}};
    ck_assert_int_le(rw_model_input_count(model), 2);
    ASSERT_DONE(rw_session_run(session, (rw_tensor[]){feed, feed}, NULL, &error));
    const rw_tensor *result = rw_session_output(session, rw_model_find_output(model, output));
    ck_assert_ptr_nonnull(result);
    ck_assert_int_eq(rw_tensor_count(result), 2);
    ck_assert_float_eq(rw_tensor_real(result, 0), first);
    ck_assert_float_eq(rw_tensor_real(result, 1), second);
    rw_session_free(session);
    rw_model_free(model);
}

void assert_ops(const rw_graph *graph, const char *ops) {
    g_autoptr(GString) listed = g_string_new(NULL);
    for (const rw_node *node = rw_graph_first_node(graph); node; node = rw_node_next(node))
        g_string_append_printf(listed, "%s%s", listed->len ? " " : "", rw_node_op_name(node));
    ck_assert_str_eq(listed->str, ops);
}

static void free_graph(void *graph) {
    rw_graph_free(graph);
}

static void set_up(void) {
    context = rw_context_create(&error);
    ASSERT_DONE(context && rw_context_add_rules(context, &toy, &error));
    graphs = g_ptr_array_new_with_free_func(free_graph);
    buffers = g_ptr_array_new_with_free_func(free);
}

static void tear_down(void) {
    g_ptr_array_unref(buffers);
    g_ptr_array_unref(graphs);
    rw_context_free(context);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("public");
    TCase *tests = tcase_create("graphs");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    add_building_tests(tests);
    add_changing_tests(tests);
    add_tag_tests(tests);
    suite_add_tcase(suite, tests);
    return suite;
}

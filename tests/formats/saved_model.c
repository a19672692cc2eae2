#include "suite.h"

#include "formats/source.h"
#include "tests/support/files.h"

#include <rwc/rewrite.h>
#include <rwc/session.h>

static const char *model_path(const char *model, const char *file) {
    g_autofree char *name = g_strdup_printf("saved_models/%s/%s", model, file);
    return data_path(name);
}

static int count_ops(const rw_graph *graph, const char *part) {
    int count = 0;
    RW_EACH_NODE (node, graph)
        count += strstr(node->op->name, part) != NULL;
    return count;
}

static void assert_computes(const char *path, const char *model_name) {
    rw_error error;
    rw_graph *graph = rw_graph_load(context, path, NULL, &error);
    rw_model *model = graph ? rw_model_create(graph, NULL, &error) : NULL;
    ck_assert_msg(model, "%s", error.message);
    rw_session *session = rw_session_create(model, NULL);
    rw_tensor *input = rw_tensor_load(model_path(model_name, "input.npy"), NULL);
    rw_tensor *expected = rw_tensor_load(model_path(model_name, "output.npy"), NULL);
    ck_assert_msg(rw_session_run(session, input, NULL, &error), "%s", error.message);
    const rw_tensor *output = rw_session_output(session, 0);
    ck_assert(rw_tensor_same_type(output, expected));
    for (int64_t i = 0; i < rw_tensor_count(expected); i++)
        ck_assert_double_eq_tol(rw_tensor_real(output, i), rw_tensor_real(expected, i), 1e-4);
    rw_tensor_free(expected);
    rw_tensor_free(input);
    rw_session_free(session);
    rw_model_free(model);
}

static const char *const models[] = {"keras", "handles", "table", "references", "resources"};
enum { RUNNABLE_MODELS = 2 };

START_TEST(models_are_frozen_and_saved) {
    const char *original = model_path(models[_i], "");
    const char *once = rewrite(original, "once");
    rewrite(once, "twice/");
    assert_same_bytes(read_file(scratch_path("once/saved_model.pb")),
                      read_file(scratch_path("twice/saved_model.pb")));
    ck_assert_int_eq(load(once)->module->aliases.count, 2);
    if (_i < RUNNABLE_MODELS) {
        assert_computes(original, models[_i]);
        assert_computes(once, models[_i]);
    }
}
END_TEST

START_TEST(partitioned_variables_of_both_kinds_are_read) {
    const char *kinds[] = {"references", "resources"};
    for (size_t i = 0; i < RW_COUNT(kinds); i++) {
        const rw_graph *graph = load(model_path(kinds[i], ""));
        ck_assert_int_eq(count_ops(graph, "Var") + count_ops(graph, "Ref"), 0);
        ck_assert_str_eq(rw_tensor_type_text(constant_named(graph, "w/part_1")).text, "f32[4,3]");
        ck_assert(
            !rw_tensor_equal(constant_named(graph, "w/part_0"), constant_named(graph, "w/part_1")));
    }
}
END_TEST

START_TEST(a_table_keeps_its_initializer_and_its_asset) {
    rw_graph *graph = load(model_path("table", ""));
    rw_graph_clear_fetches(graph);
    ck_assert(rw_graph_fetch(graph, "y", NULL) && rw_graph_rewrite(graph, NULL, NULL));
    ck_assert_ptr_nonnull(load(save(graph, "out"))->module->initializer);
    ck_assert_str_eq(read_file(scratch_path("out/assets/vocab.txt")).data, "5\n7\n9\n");
}
END_TEST

START_TEST(a_variable_that_changes_stays_one) {
    rw_error error;
    const char *path = model_path("handles", "");
    rw_graph *graph = rw_graph_load(context, path, &(rw_load_options){.signature = "count"}, NULL);
    const rw_graph *again = load(save(graph, "out"));
    ck_assert_int_eq(count_ops(again, "VarHandleOp"), 1);
    ck_assert_int_eq(count_ops(again, "AssignVariableOp"), 1);
    rw_graph_free(graph);
    ck_assert(!rw_graph_load(context, path, &(rw_load_options){.signature = "other"}, &error));
    ck_assert(strstr(error.message, "it has no signature `other`; it has ") &&
              strstr(error.message, "count"));
}
END_TEST

static const char *copy_model(const char *model) {
    const char *files[] = {"saved_model.pb", "variables/variables.index",
                           "variables/variables.data-00000-of-00001"};
    ck_assert(!g_mkdir_with_parents(scratch_path("variables"), 0700));
    for (size_t i = 0; i < RW_COUNT(files); i++)
        write_file(files[i], read_file(model_path(model, files[i])));
    return scratch_path(".");
}

START_TEST(damaged_variables_are_refused) {
    const char *folder = copy_model("references"),
               *name = "variables/variables.data-00000-of-00001";
    rw_bytes data = read_file(scratch_path(name));
    write_file(name, (rw_bytes){data.data, data.size - 1});
    ck_assert(strstr(load_error(folder), "the variables' data is truncated"));
    ((char *)data.data)[0] ^= 1;
    write_file(name, data);
    ck_assert_str_eq(load_error(folder),
                     "node `b`: the variables' data is corrupt: `b` has the wrong checksum");
    name = "variables/variables.index";
    assert_survives_damage(name, read_file(scratch_path(name)), copy_model("references"));
}
END_TEST

START_TEST(a_compressed_index_is_read) {
    const char *folder = copy_model("references");
    write_file("variables/variables.index", read_file(model_path("references", "snappy.index")));
    ck_assert(rw_tensor_equal(constant_named(load(folder), "w/part_1"),
                              constant_named(load(model_path("references", "")), "w/part_1")));
}
END_TEST

START_TEST(a_model_can_replace_itself) {
    const char *folder = copy_model("keras");
    write_file("notes", rw_bytes_of("mine"));
    assert_computes(rewrite(folder, "."), "keras");
    ck_assert_str_eq(read_file(scratch_path("notes")).data, "mine");
    g_auto(GStrv) variables = list_folder(scratch_path("variables"));
    ck_assert_ptr_null(variables[0]);
}
END_TEST

START_TEST(a_graph_gets_a_signature) {
    const rw_graph *graph = load(save(load(data_path("graphs/functions.pbtxt")), "out"));
    ck_assert_str_eq(graph->module->aliases.items[0]->key, "x");
    ck_assert_str_eq(graph->module->aliases.items[1]->tensor, "call:0");
}
END_TEST

void add_saved_model_tests(TCase *tests) {
    tcase_add_loop_test(tests, models_are_frozen_and_saved, 0, RW_COUNT(models));
    tcase_add_test(tests, partitioned_variables_of_both_kinds_are_read);
    tcase_add_test(tests, a_table_keeps_its_initializer_and_its_asset);
    tcase_add_test(tests, a_variable_that_changes_stays_one);
    tcase_add_test(tests, damaged_variables_are_refused);
    tcase_add_test(tests, a_compressed_index_is_read);
    tcase_add_test(tests, a_model_can_replace_itself);
    tcase_add_test(tests, a_graph_gets_a_signature);
}

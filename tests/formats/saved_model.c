#include "suite.h"

#include "formats/saved_model/saved_model.h"
#include "tests/support/files.h"

#include <rwc/rewrite.h>
#include <rwc/session.h>
#include <unistd.h>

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

static const char *save_error(rw_graph *graph, const char *path) {
    static rw_error error;
    ck_assert(!rw_graph_save(graph, path, &error));
    return error.message;
}

static const rw_saved_model *model_of(const rw_graph *graph) {
    return ((const rw_tf_origin *)graph->module->origin)->saved_model;
}

// Of a signature whose inputs are scalars, all of which get `x`.
static double result_of(const char *path, const char *signature, float x) {
    rw_error error;
    rw_graph *graph =
        rw_graph_copy(load_with(path, (rw_load_options){.signature = signature}), NULL);
    if (signature)
        ck_assert(rw_graph_feed(graph, "a", NULL));
    rw_model *model = rw_model_create(graph, NULL, &error);
    ck_assert_msg(model, "%s", error.message);
    rw_session *session = rw_session_create(model, NULL);
    rw_tensor inputs[] = {{RW_F32, .data = &x}, {RW_F32, .data = &x}};
    ck_assert_msg(rw_session_run(session, inputs, NULL, &error), "%s", error.message);
    double result = rw_tensor_real(rw_session_output(session, 0), 0);
    rw_session_free(session);
    rw_model_free(model);
    return result;
}

static const char *const whole_models[] = {"keras",       "handles",   "table",
                                           "initialized", "trainable", "methods"};

START_TEST(every_signature_and_endpoint_survives) {
    const char *original = model_path(whole_models[_i], "");
    const char *once = rewrite_whole(original, "once");
    rewrite_whole(once, "twice");
    assert_same_bytes(read_file(scratch_path("once/saved_model.pb")),
                      read_file(scratch_path("twice/saved_model.pb")));
    const rw_saved_model *before = model_of(load_with(original, (rw_load_options){.whole = true}));
    const rw_saved_model *after = model_of(load_with(once, (rw_load_options){.whole = true}));
    ck_assert_uint_eq(after->signatures.count, before->signatures.count);
    for (size_t i = 0; i < before->signatures.count; i++) {
        const RwTf__SignatureEntry *old = before->signatures.items[i],
                                   *kept = after->signatures.items[i];
        ck_assert_str_eq(kept->key, old->key);
        ck_assert_uint_eq(kept->value->n_inputs, old->value->n_inputs);
        ck_assert_uint_eq(kept->value->n_outputs, old->value->n_outputs);
    }
    bool has_state = !strcmp(whole_models[_i], "handles") || !strcmp(whole_models[_i], "table");
    ck_assert_uint_eq(after->endpoints.count, has_state ? 0 : before->endpoints.count);
}
END_TEST

static const rw_endpoint *find_endpoint(const rw_saved_model *model, const char *name,
                                        bool is_signature) {
    for (size_t i = 0; i < model->endpoints.count; i++)
        if (!strcmp(model->endpoints.items[i].name, name) &&
            model->endpoints.items[i].is_signature == is_signature)
            return &model->endpoints.items[i];
    return NULL;
}

START_TEST(methods_that_signatures_wrap_stay_callable) {
    const char *path = rewrite_whole(model_path("methods", ""), "out");
    const rw_saved_model *model = model_of(load_with(path, (rw_load_options){.whole = true}));
    ck_assert_uint_eq(model->computations.count, 2);
    ck_assert(find_endpoint(model, "strict", false) && !find_endpoint(model, "loose", false));
    const rw_endpoint *call = find_endpoint(model, "__call__", false);
    const rw_endpoint *swapped = find_endpoint(model, "swapped", false);
    ck_assert(call && swapped && call->computation == swapped->computation);
    ck_assert(call->arguments[0] != swapped->arguments[0] &&
              call->results[0] != swapped->results[0]);

    // With a narrower shape, they would promise too much.
    rw_graph *graph = load(path);
    ck_assert(rw_graph_pin_shape(graph, "z", 2, (int64_t[]){3, 4}, NULL));
    ck_assert_uint_eq(model_of(load(save(graph, "out2")))->endpoints.count, 0);
}
END_TEST

START_TEST(a_variable_is_put_together_from_its_slices) {
    const rw_graph *graph = load(model_path("sliced", ""));
    const rw_tensor *weights = constant_named(graph, "Variable");
    ck_assert_str_eq(rw_tensor_type_text(weights).text, "f32[4,5,6]");
    for (int i = 0; i < 120; i++)
        ck_assert_double_eq(rw_tensor_real(weights, i), i);
}
END_TEST

START_TEST(the_initializer_runs_after_the_variables_are_restored) {
    const char *paths[] = {model_path("trainable", ""),
                           rewrite_whole(model_path("trainable", ""), "set")};
    for (size_t i = 0; i < RW_COUNT(paths); i++) {
        ck_assert_double_eq(result_of(paths[i], NULL, 0), 25);
        ck_assert_double_eq(result_of(paths[i], "inner", 2), 85);
    }
    rw_graph *graph = load(model_path("initialized", ""));
    bool *serves = RW_NEW(graph->arena, bool, graph->id_limit);
    rw_mark_ancestors(graph->arena, rw_graph_output(graph, 0)->node, serves);
    int sums = 0;
    RW_EACH_NODE (node, graph) {
        if (!rw_is_assignment(node))
            continue;
        ck_assert(!serves[node->id]);
        rw_node *value = rw_node_input(node, 1)->node;
        if (value->op == context->constant)
            continue;
        bool *precedes = RW_NEW(graph->arena, bool, graph->id_limit);
        rw_mark_ancestors(graph->arena, value, precedes);
        sums += precedes[rw_graph_find_node(graph, "restore")->id];
    }
    ck_assert_int_eq(sums, 1);
}
END_TEST

START_TEST(other_graphs_and_files_are_carried_along) {
    const char *out = rewrite_whole(rewrite_whole(model_path("trainable", ""), "out"), "out");
    rw_load_options whole = {.whole = true};
    assert_same_bytes(
        model_of(load_with(out, whole))->other_meta_graphs.items[0],
        model_of(load_with(model_path("trainable", ""), whole))->other_meta_graphs.items[0]);
    assert_same_bytes(read_file(scratch_path("out/" RW_CHECKPOINT_SOLE_SHARD)),
                      read_file(model_path("trainable", RW_CHECKPOINT_SOLE_SHARD)));
    ck_assert_str_eq(read_file(scratch_path("out/assets.extra/deep/notes.txt")).data, "mine");
    ck_assert(!unlink(scratch_path("out/" RW_CHECKPOINT_INDEX)));
    ck_assert(strstr(save_error(load(out), out), "destroy the other meta graphs"));
}
END_TEST

START_TEST(a_model_replaces_another_only_if_nothing_is_lost) {
    const char *folder = copy_model("keras");
    ck_assert(strstr(save_error(load_with(folder, (rw_load_options){.whole = true}), folder),
                     "destroy the variables"));
    assert_same_bytes(read_file(scratch_path("saved_model.pb")),
                      read_file(model_path("keras", "saved_model.pb")));
    const char *out = rewrite_whole(folder, "out");
    write_file("out/notes", rw_bytes_of("mine"));
    ck_assert(strstr(save_error(load(out), out), "destroy the other signatures"));
    assert_computes(rewrite_whole(out, "out"), "keras");
    rewrite(model_path("references", ""), "out");
    ck_assert_str_eq(read_file(scratch_path("out/notes")).data, "mine");
    g_auto(GStrv) variables = list_folder(scratch_path("out/variables"));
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
    tcase_add_loop_test(tests, every_signature_and_endpoint_survives, 0, RW_COUNT(whole_models));
    tcase_add_test(tests, methods_that_signatures_wrap_stay_callable);
    tcase_add_test(tests, a_variable_is_put_together_from_its_slices);
    tcase_add_test(tests, the_initializer_runs_after_the_variables_are_restored);
    tcase_add_test(tests, other_graphs_and_files_are_carried_along);
    tcase_add_test(tests, a_model_replaces_another_only_if_nothing_is_lost);
    tcase_add_test(tests, a_graph_gets_a_signature);
}

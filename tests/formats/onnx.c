#include "suite.h"

#include "formats/formats.h"
#include "formats/onnx/onnx.h"
#include "tests/support/files.h"

#include <rwc/rewrite.h>
#include <rwc/session.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static rw_graph *load_model(const char *name) {
    return load(write_file("in.onnx", encode(read_file(data_path(name)).data, true)));
}

// For a model to take over.
static rw_graph *load_unowned(const char *name) {
    return rw_graph_copy(load_model(name), NULL);
}

static rw_value *value_named(const rw_graph *graph, const char *name) {
    rw_value *value = rw_onnx_value(graph, name);
    ck_assert_msg(value, "there is no `%s`", name);
    return value;
}

// Gives the name and the readers of a value to a new constant.
static void make_constant(rw_graph *graph, const char *name) {
    rw_value *old = value_named(graph, name);
    rw_value *constant = rw_constant_new(graph, rw_graph_tensor(graph, RW_F32, 0, NULL));
    rw_value_replace_uses(old, constant);
    rw_value_set_name(constant, old->name);
    rw_node_remove(old->node);
}

START_TEST(models_come_back_byte_for_byte) {
    g_auto(GStrv) paths = data_files("models");
    for (char **path = paths; *path; path++) {
        rw_bytes binary = encode(read_file(*path).data, true);
        assert_same_bytes(read_file(save(load(write_file("in.onnx", binary)), "out.onnx")), binary);
        assert_survives_damage("damaged.onnx", binary, NULL);
    }
}
END_TEST

START_TEST(a_second_rewrite_changes_no_byte) {
    g_auto(GStrv) paths = data_files("models");
    for (char **path = paths; *path; path++) {
        const char *input = write_file("in.onnx", encode(read_file(*path).data, true));
        const char *once = rewrite(input, "once.onnx");
        assert_same_bytes(read_file(rewrite(once, "twice.onnx")), read_file(once));
    }
}
END_TEST

START_TEST(only_an_overridable_initializer_is_no_constant) {
    const rw_graph *graph = load_model("models/everything.txtpb");
    ck_assert(rw_tensor_real(constant_named(graph, "two"), 0) == 2);
    ck_assert_str_eq(value_named(graph, "bias")->node->op->name, "PlaceholderWithDefault");
    ck_assert_int_eq(rw_graph_input_count(graph), 1);
    ck_assert_str_eq(rw_node_sizes(rw_graph_input(graph, 0)->node, "shape")->labels[0], "n");
    ck_assert(rw_tensor_real(constant_named(load_model("models/old.txtpb"), "w"), 0) == 3);
}
END_TEST

START_TEST(rewriting_makes_initializers_and_drops_stale_types) {
    rw_graph *graph = load_model("models/everything.txtpb");
    make_constant(graph, "clipped");
    graph = load(save(graph, "out.onnx"));
    const rw_onnx_graph_origin *origin = graph->origin;
    ck_assert_uint_eq(origin->values.count, 1);
    ck_assert_str_eq(origin->values.items[0].name, "two");
    ck_assert_uint_eq(origin->inputs.count, 2);
    ck_assert_ptr_null(((const rw_onnx_node_origin *)value_named(graph, "two")->node->origin)->op);
    ck_assert_ptr_nonnull(constant_named(graph, "clipped")->data);
    assert_same_bytes(read_file(save(graph, "again.onnx")), read_file(scratch_path("out.onnx")));
}
END_TEST

START_TEST(an_old_model_lists_new_initializers_as_inputs) {
    rw_graph *graph = load_model("models/old.txtpb");
    make_constant(graph, "y");
    const rw_onnx_graph_origin *origin = load(save(graph, "out.onnx"))->origin;
    ck_assert_uint_eq(origin->inputs.count, 3);
    ck_assert_str_eq(origin->inputs.items[2].name, "y");
}
END_TEST

START_TEST(captures_follow_outer_names) {
    rw_graph *graph = load_model("models/branches.txtpb");
    rw_node *branch = rw_graph_find_node(graph, "if");
    ck_assert_int_eq(branch->capture_count, 3);
    ck_assert_uint_eq(rw_node_body(branch, "then_branch")->parameters.count, 3);
    // The outer value takes a name that a branch has, and that branch returns a capture as it is.
    rw_value_set_name(value_named(graph, "negated"), rw_graph_intern(graph, "nested", 6));
    rw_graph *then = rw_node_body(branch, "then_branch");
    rw_value *inner = value_named(then, "inner");
    rw_value_replace_uses(inner, rw_node_input(inner->node, 0));
    rw_node_remove(inner->node);
    branch = rw_graph_find_node(load(save(graph, "out.onnx")), "if");
    const rw_node *copy = rw_graph_output(rw_node_body(branch, "then_branch"), 0)->node;
    ck_assert_str_eq(copy->op->name, "Identity");
    ck_assert_str_eq(rw_value_text(rw_node_input(copy, 0)).text, "nested");
    ck_assert_str_eq(rw_value_text(rw_graph_output(rw_node_body(branch, "else_branch"), 0)).text,
                     "nested_1");
}
END_TEST

START_TEST(functions_run_as_calls_and_inlined) {
    rw_graph *graph = load_model("models/calls.txtpb");
    ck_assert(rw_graph_rewrite(graph, NULL, NULL));
    const char *paths[] = {scratch_path("in.onnx"), save(graph, "out.onnx")};
    ck_assert_uint_eq(load(paths[1])->module->functions.count, 0);
    for (int i = 0; i < 4; i++) {
        rw_error error;
        rw_model *model = rw_model_create(rw_graph_load(context, paths[i / 2], NULL, NULL),
                                          &(rw_model_options){.plain = i % 2}, &error);
        ck_assert_msg(model, "%s", error.message);
        rw_session *session = rw_session_create(model, NULL);
        ck_assert(rw_session_run(session, &(rw_tensor){RW_F32, .data = &(float){-8}}, NULL, NULL));
        ck_assert(rw_tensor_real(rw_session_output(session, 0), 0) == -1);
        ck_assert(rw_tensor_real(rw_session_output(session, 1), 0) == -3);
        rw_session_free(session);
        rw_model_free(model);
    }
}
END_TEST

START_TEST(scans_and_sequences_run) {
    rw_model_options options = {.plain = _i};
    rw_model *model = rw_model_create(load_unowned("models/scan.txtpb"), &options, NULL);
    rw_session *session = rw_session_create(model, NULL);
    for (int64_t count = 0; count <= 4; count += 4) {
        rw_error error;
        rw_tensor inputs[] = {{RW_F32, 2, {2, 3}, (float[]){1, 2, 3, 4, 5, 6}},
                              {RW_I64, .data = &count}};
        rw_tensor wanted[] = {{RW_F32, 2, {2, 3}, (float[]){6, 5, 3, 15, 11, 6}},
                              {RW_I64, 1, {count + 1}, (int64_t[]){count, 0, 1, 2, 3}},
                              {RW_I64, 1, {count}, (int64_t[]){0, -1, -2, -3}}};
        ck_assert_msg(rw_session_run(session, inputs, NULL, &error), "%s", error.message);
        for (int i = 0; i < 3; i++)
            ck_assert(rw_tensor_equal(rw_session_output(session, i), &wanted[i]));
    }
    rw_session_free(session);
    rw_model_free(model);
}
END_TEST

START_TEST(random_numbers_have_their_distribution_and_are_drawn_anew) {
    rw_model *model = rw_model_create(load_unowned("models/noise.txtpb"), NULL, NULL);
    rw_session *session = rw_session_create(model, NULL);
    ck_assert(rw_session_run(session, NULL, NULL, NULL));
    for (int output = 0; output < 2; output++) {
        double sum = 0, squares = 0, far = 0;
        for (int i = 0; i < 10000; i++) {
            double deviation = rw_tensor_real(rw_session_output(session, output), i) - 5;
            sum += deviation;
            squares += deviation * deviation;
            far += deviation * deviation > 9;
        }
        ck_assert_double_eq_tol(sum / 10000, 0, 0.06);
        ck_assert_double_eq_tol(squares / 10000, 3, 0.15);
        ck_assert_double_eq_tol(far / 10000, output ? 0.083 : 0, 0.01);
    }
    uint8_t earlier[32], turns[2][16];
    memcpy(earlier, rw_session_output(session, 2)->data, sizeof earlier);
    memcpy(turns, rw_session_output(session, 3)->data, sizeof turns);
    ck_assert_mem_ne(turns[0], turns[1], sizeof *turns);
    ck_assert(rw_session_run(session, NULL, NULL, NULL));
    ck_assert_mem_ne(earlier, rw_session_output(session, 2)->data, sizeof earlier);
    ck_assert_mem_eq(turns, rw_session_output(session, 3)->data, sizeof turns);
    rw_session_free(session);
    rw_model_free(model);
}
END_TEST

START_TEST(a_native_graph_keeps_its_overridable_inputs) {
    rw_graph *graph = load_model("models/defaults.txtpb");
    ck_assert(rw_graph_rewrite(graph, &(rw_rewrite_options){.target = "native"}, NULL));
    const rw_onnx_graph_origin *origin = load(save(graph, "out.onnx"))->origin;
    ck_assert_uint_eq(origin->inputs.count, 3);
}
END_TEST

START_TEST(subgraphs_run_on_their_captures) {
    rw_model_options options = {.plain = _i};
    rw_model *model = rw_model_create(load_unowned("models/loop.txtpb"), &options, NULL);
    rw_session *session = rw_session_create(model, NULL);
    ck_assert(rw_session_run(session, &(rw_tensor){RW_F32, .data = &(float){3}}, NULL, NULL));
    ck_assert(rw_tensor_real(rw_session_output(session, 0), 0) == 12);
    ck_assert(rw_tensor_equal(rw_session_output(session, 1),
                              &(rw_tensor){RW_I64, 1, {3}, (int64_t[]){0, -1, -2}}));
    rw_session_free(session);
    rw_model_free(model);

    model = rw_model_create(load_unowned("models/branches.txtpb"), &options, NULL);
    session = rw_session_create(model, NULL);
    for (uint8_t flag = 0; flag < 2; flag++) {
        rw_tensor inputs[] = {{RW_F32, 1, {2}, (float[]){0, 0}}, {RW_BOOL, .data = &flag}};
        ck_assert(rw_session_run(session, inputs, NULL, NULL));
        ck_assert(rw_tensor_real(rw_session_output(session, 0), 1) == !flag);
    }
    rw_session_free(session);
    rw_model_free(model);
}
END_TEST

static const char *write_external_model(const char *location, const char *length) {
    g_autofree char *text = g_strdup_printf(
        "ir_version: 8 opset_import { version: 17 } graph { initializer { name: 'w' dims: 2000 "
        "data_type: 2 data_location: 1 external_data { key: 'location' value: '%s' } external_data "
        "{ key: 'offset' value: '1' } external_data { key: 'length' value: '%s' } } }",
        location, length);
    return write_file("model/a.onnx", encode(text, true));
}

static void write_external_data(void) {
    char data[2001];
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (char)(i % 100);
    ck_assert(!mkdir(scratch_path("model"), ACCESSPERMS));
    write_file("model/data", (rw_bytes){data, sizeof data});
    write_file("model-secret", (rw_bytes){data, sizeof data});
}

START_TEST(external_data_is_read_only_inside_the_folder) {
    write_external_data();
    ck_assert(!symlink("data", scratch_path("model/near")));
    ck_assert(!symlink("../model-secret", scratch_path("model/far")));
    ck_assert(!symlink("..", scratch_path("model/up")));
    const rw_tensor *weights = constant_named(load(write_external_model("near", "2000")), "w");
    ck_assert_int_eq(rw_tensor_integer(weights, 1998), 99);
    const char *outside[] = {"far", "up/model-secret", "../model-secret",
                             scratch_path("model-secret")};
    for (size_t i = 0; i < RW_COUNT(outside); i++)
        ck_assert(g_str_has_suffix(load_error(write_external_model(outside[i], "2000")),
                                   ": it is outside the model's folder"));
    ck_assert_str_eq(
        load_error(write_external_model("data", "2001")),
        "node `w`: data is truncated: it has 2001 bytes, and the data is 2001 from 1 on");
}
END_TEST

START_TEST(weights_go_outside_only_if_they_must) {
    write_external_data();
    rw_graph *graph = load(write_external_model("data", "2000"));
    const rw_tensor *weights = constant_named(graph, "w");
    ck_assert(rw_tensor_equal(constant_named(load(save(graph, "whole.onnx")), "w"), weights));
    rw_encoder encoder = {.arena = rw_arena_child(graph->arena)};
    rw_write_onnx_within(&encoder, graph, scratch_path("split.onnx"), 1000);
    rw_arena_free(encoder.arena);
    ck_assert_uint_eq(read_file(scratch_path("split.onnx.data")).size, 2000);
    ck_assert_uint_lt(read_file(scratch_path("split.onnx")).size, 200);
    ck_assert(rw_tensor_equal(constant_named(load(scratch_path("split.onnx")), "w"), weights));
}
END_TEST

START_TEST(a_model_in_memory_needs_the_folder_of_its_data) {
    write_external_data();
    rw_bytes model = read_file(write_external_model("data", "2000"));
    rw_error error;
    ck_assert(!rw_graph_load_bytes(context, model.data, model.size, RW_ANY_FORMAT, NULL, &error));
    ck_assert(strstr(error.message, "its data is in the file data, and a model in memory has no"));
    rw_load_options options = {.data_folder = scratch_path("model")};
    rw_graph *graph =
        rw_graph_load_bytes(context, model.data, model.size, RW_ANY_FORMAT, &options, &error);
    ck_assert_int_eq(rw_tensor_integer(constant_named(graph, "w"), 1998), 99);
    rw_encoder encoder = {.arena = graph->arena};
    ck_assert(
        !RW_TRY(graph->arena, &error, (rw_write_onnx_within(&encoder, graph, NULL, 1000), true)));
    ck_assert(strstr(error.message, "save it to a file"));
    rw_graph_free(graph);

    ck_assert(!symlink("../model-secret", scratch_path("model/far")));
    model = read_file(write_external_model("far", "2000"));
    ck_assert(
        !rw_graph_load_bytes(context, model.data, model.size, RW_ANY_FORMAT, &options, &error));
    ck_assert(g_str_has_suffix(error.message, ": it is outside the model's folder"));
}
END_TEST

START_TEST(a_model_is_not_saved_over_its_weights) {
    write_external_data();
    ck_assert(!rename(scratch_path("model/data"), scratch_path("model/weights.onnx")));
    rw_graph *graph = load(write_external_model("weights.onnx", "2000"));
    rw_error error;
    ck_assert(!rw_graph_save(graph, scratch_path("model/./weights.onnx"), &error));
    ck_assert(g_str_has_suffix(error.message, "it holds the weights of the model that was loaded"));
    ck_assert_uint_eq(read_file(scratch_path("model/weights.onnx")).size, 2001);
}
END_TEST

START_TEST(functions_go_once_nothing_calls_them) {
    rw_graph *graph = load_model("models/calls.txtpb");
    ck_assert(
        rw_graph_rewrite(graph, &(rw_rewrite_options){.disable = _i ? "inline" : NULL}, NULL));
    make_constant(graph, "b");
    rw_bytes saved = read_file(save(graph, "out.onnx"));
    ck_assert_int_eq(memmem(saved.data, saved.size, "slope", strlen("slope")) != NULL, _i);
}
END_TEST

START_TEST(a_model_and_its_weights_are_replaced_together) {
    write_external_data();
    rw_graph *graph = load(write_external_model("data", "2000"));
    const char *data = write_file("split.onnx.data", rw_bytes_of("earlier"));
    ck_assert(!symlink("/dev/full", scratch_path("split.onnx")));
    rw_encoder encoder = {.arena = rw_arena_child(graph->arena)};
    rw_error error;
    ck_assert(
        !RW_TRY(graph->arena, &error,
                (rw_write_onnx_within(&encoder, graph, scratch_path("split.onnx"), 1000), true)));
    rw_arena_free(encoder.arena);
    ck_assert_str_eq(error.message, "cannot write it: No space left on device");
    ck_assert_str_eq(read_file(data).data, "earlier");
    g_auto(GStrv) files = list_folder(scratch_path(""));
    ck_assert_uint_eq(g_strv_length(files), 4);
}
END_TEST

void add_onnx_tests(TCase *tests) {
    tcase_add_test(tests, a_model_in_memory_needs_the_folder_of_its_data);
    tcase_add_test(tests, a_model_is_not_saved_over_its_weights);
    tcase_add_loop_test(tests, functions_go_once_nothing_calls_them, 0, 2);
    tcase_add_test(tests, models_come_back_byte_for_byte);
    tcase_add_test(tests, a_second_rewrite_changes_no_byte);
    tcase_add_test(tests, only_an_overridable_initializer_is_no_constant);
    tcase_add_test(tests, rewriting_makes_initializers_and_drops_stale_types);
    tcase_add_test(tests, an_old_model_lists_new_initializers_as_inputs);
    tcase_add_test(tests, captures_follow_outer_names);
    tcase_add_test(tests, functions_run_as_calls_and_inlined);
    tcase_add_loop_test(tests, subgraphs_run_on_their_captures, 0, 2);
    tcase_add_loop_test(tests, scans_and_sequences_run, 0, 2);
    tcase_add_test(tests, random_numbers_have_their_distribution_and_are_drawn_anew);
    tcase_add_test(tests, a_native_graph_keeps_its_overridable_inputs);
    tcase_add_test(tests, external_data_is_read_only_inside_the_folder);
    tcase_add_test(tests, weights_go_outside_only_if_they_must);
    tcase_add_test(tests, a_model_and_its_weights_are_replaced_together);
}

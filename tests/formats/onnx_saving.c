// What an ONNX model means beside its nodes, and what of that a rewritten one keeps.
#include "suite.h"

#include "formats/formats.h"
#include "formats/onnx/onnx.h"

#include <rwc/rewrite.h>
#include <unistd.h>

#define FLOATS(name)                                                                               \
    "name: '" name "' type { tensor_type { elem_type: 1 shape { dim { dim_value: 2 } } } }"
#define WEIGHTS(name, values)                                                                      \
    "initializer { name: '" name "' dims: 2 data_type: 1 float_data: [" values "] }"
#define OPSET "opset_import { version: 18 }"

static const char *write_model(const char *text) {
    return write_file("in.onnx", encode(text, true));
}

static bool mentions(const char *path, const char *text) {
    rw_bytes bytes = read_file(path);
    return memmem(bytes.data, bytes.size, text, strlen(text));
}

static bool has_training(const char *path) {
    return rw_find_field(&(rw_decoder){0}, read_file(path), ONNX_MODEL_TRAINING_INFO).number;
}

static rw_bytes fields_of(const rw_graph *graph, const char *name) {
    return ((const rw_onnx_node_origin *)rw_graph_find_node(graph, name)->origin)->fields;
}

static void assert_fields_mention(rw_bytes fields, const char *text, bool wanted) {
    ck_assert_msg(!memmem(fields.data, fields.size, text, strlen(text)) != wanted, "%s", text);
}

START_TEST(the_last_import_of_an_opset_counts) {
    const rw_graph *graph = load(write_model("ir_version: 8 graph {} opset_import { version: 13 } "
                                             "opset_import { domain: 'ai.onnx' version: 11 }"));
    ck_assert_int_eq(rw_module_opset(graph->module, RW_ONNX_DIALECT), 11);
}
END_TEST

START_TEST(a_domain_never_passes_for_a_dialect) {
    const char *domain = _i ? "onnx" : "tf";
    g_autofree char *text = g_strdup_printf(
        "ir_version: 8 graph { node { input: 'w' output: 'y' op_type: 'Relu' domain: '%s' } " //
        WEIGHTS("w", "1, -1") " output { " FLOATS("y") " } } " OPSET
                                                       " opset_import { domain: '%s' version: 1 }",
        domain, domain);
    const char *twice = rewrite(rewrite(write_model(text), "once.onnx"), "twice.onnx");
    const rw_node *node = rw_graph_find_node(load(twice), "y");
    ck_assert_str_eq(node->op->name, "Relu");
    ck_assert_ptr_null(node->op->declaration);
}
END_TEST

START_TEST(own_ops_have_their_own_domain_and_had_another) {
    rw_graph *graph = load(write_model(
        "ir_version: 8 graph { node { input: 'x' output: 'y' op_type: 'Relu' } input { " //
        FLOATS("x") " } output { " FLOATS("y") " } } " OPSET));
    ck_assert(rw_graph_rewrite(graph, &(rw_rewrite_options){.target = "native"}, NULL));
    const char *path = save(graph, "native.onnx");
    ck_assert(mentions(path, "\x3a\x03rwc") && !mentions(path, "\x02tf"));
    ck_assert_str_eq(rw_graph_find_node(load(path), "y")->op->dialect, RW_TF_DIALECT);

    path = write_model("ir_version: 8 " OPSET " opset_import { domain: 'tf' version: 1 } graph { "
                       "node { input: 'x' output: 'y' op_type: 'Relu' domain: 'tf' } input { " //
                       FLOATS("x") " } output { " FLOATS("y") " } }");
    ck_assert_str_eq(rw_graph_find_node(load(save(load(path), "old.onnx")), "y")->op->dialect,
                     RW_TF_DIALECT);
}
END_TEST

START_TEST(a_new_domain_is_imported_at_its_ops_version) {
    static const rw_op_declaration act = {.dialect = "acme", .name = "Act", .first_version = 3};
    rw_graph *graph = load(write_model("ir_version: 8 graph {} " OPSET));
    rw_node_new(graph, rw_context_declare(context, &act), 0, 1);
    ck_assert_int_eq(rw_module_opset(load(save(graph, "out.onnx"))->module, "acme"), 3);
}
END_TEST

START_TEST(new_nodes_inherit_metadata) {
    const char *path = write_model(
        "ir_version: 10 graph { node { input: 'x' output: 'a' op_type: 'Transpose' "
        "  attribute { name: 'perm' ints: [1, 0, 2] type: 7 } "
        "  metadata_props { key: 'scope' value: 'inner' } metadata_props { key: 'line' value: 'L7' "
        "} }"
        "node { input: 'a' output: 'y' op_type: 'Transpose' "
        "  attribute { name: 'perm' ints: [0, 2, 1] type: 7 } "
        "  metadata_props { key: 'scope' value: 'outer' } } "
        "input { name: 'x' type { tensor_type { elem_type: 1 shape { dim {} dim {} dim {} } } } } "
        "output { name: 'y' } } " OPSET);
    const rw_graph *graph = load(rewrite(path, "out.onnx"));
    ck_assert_ptr_null(rw_graph_find_node(graph, "a"));
    assert_fields_mention(fields_of(graph, "y"), "outer", true);
    assert_fields_mention(fields_of(graph, "y"), "L7", true);
    assert_fields_mention(fields_of(graph, "y"), "inner", false);
}
END_TEST

START_TEST(an_inlined_function_inherits_its_calls_metadata) {
    const char *path = write_model(
        "ir_version: 10 graph { node { input: 'x' output: 'y' op_type: 'F' domain: 'local' "
        "metadata_props { key: 'scope' value: 'caller' } } input { " FLOATS("x") " } output { " //
        FLOATS("y") " } } " OPSET " opset_import { domain: 'local' version: 1 } functions { name: "
                    "'F' input: 'a' output: 'b' node { input: 'a' output: 'b' op_type: 'Sin' } "
                    "domain: 'local' }");
    const rw_graph *graph = load(rewrite(path, "out.onnx"));
    ck_assert_str_eq(rw_graph_find_node(graph, "y")->op->name, "Sin");
    assert_fields_mention(fields_of(graph, "y"), "caller", true);
}
END_TEST

START_TEST(a_pinned_input_keeps_its_description) {
    rw_graph *graph = load(write_model(
        "ir_version: 8 graph { input { name: 'x' type { tensor_type { elem_type: 1 shape { dim { "
        "dim_param: 'n' 3: 'DATA_BATCH' } } } 6: 'IMAGE' } 3: 'A picture.' } } " OPSET));
    ck_assert(rw_graph_pin_shape(graph, "x", 1, (int64_t[]){5}, NULL));
    const rw_onnx_info *input = rw_onnx_origin_of(load(save(graph, "out.onnx")))->inputs.items;
    ck_assert_int_eq(input->shape.sizes[0], 5);
    assert_fields_mention(input->fields, "A picture.", true);
    assert_fields_mention(input->fields, "IMAGE", true);
    assert_fields_mention(input->fields, "DATA_BATCH", true);
}
END_TEST

START_TEST(a_model_is_cut_where_it_is_fed) {
    rw_graph *graph = load(write_model(
        "ir_version: 8 graph { node { input: 'x' input: 'w' output: 'a' op_type: 'Pow' } "
        "node { input: 'a' input: 'z' output: 'y' op_type: 'Div' } " WEIGHTS("w", "3, 4") //
        " input { " FLOATS("x") " } input { " FLOATS("z") " } output { " FLOATS(
            "y") " } } " OPSET));
    ck_assert(rw_graph_feed(graph, "a", NULL) && (!_i || rw_graph_rewrite(graph, NULL, NULL)));
    graph = load(save(graph, "out.onnx"));
    ck_assert_uint_eq(graph->node_count, 3);
    const rw_onnx_info *input = &rw_onnx_origin_of(graph)->inputs.items[1];
    ck_assert_str_eq(input->name, "a");
    ck_assert(input->dtype == RW_F32 && input->shape.rank == 1 && input->shape.sizes[0] == 2);
}
END_TEST

static const char trained_model[] =
    "ir_version: 8 graph { node { input: 'w' output: 'minus' op_type: 'Neg' } "
    "node { input: 'c' output: 'd' op_type: 'Neg' } "
    "node { input: 'x' output: 'h' op_type: 'Neg' } node { input: 'h' output: 'g' op_type: 'Neg' } "
    "node { input: 'g' input: 'minus' input: 'd' output: 'y' op_type: 'Max' } "      //
    WEIGHTS("w", "1, 2") WEIGHTS("c", "1, 2") " input { " FLOATS("x") " } output { " //
    FLOATS("y") " } } " OPSET " training_info { algorithm { node { input: 'w' input: 'h' output: "
                "'next' op_type: 'Sub' } output { name: 'next' } } "
                "update_binding { key: 'w' value: 'next' } }";

START_TEST(training_keeps_what_it_refers_to) {
    const char *path = write_model(trained_model);
    rw_graph *graph = rw_graph_load(context, path, &(rw_load_options){.whole = true}, NULL);
    assert_same_bytes(read_file(save(graph, "same.onnx")), read_file(save(load(path), "too.onnx")));
    rw_graph_free(graph);
    const char *once = rewrite_whole(path, "once.onnx");
    graph = load(once);
    ck_assert(has_training(once) && !rw_graph_find_node(graph, "c"));
    ck_assert(constant_named(graph, "w") && rw_graph_find_node(graph, "h"));
    ck_assert_str_eq(rw_graph_find_node(graph, "minus")->op->name, "Neg");
    ck_assert(rw_graph_input_count(graph) == 1 && rw_graph_output_count(graph) == 1);
    assert_same_bytes(read_file(rewrite_whole(once, "twice.onnx")), read_file(once));
}
END_TEST

START_TEST(a_model_that_is_rewritten_only_to_run_has_no_training) {
    ck_assert(!has_training(rewrite(write_model(trained_model), "out.onnx")));
}
END_TEST

START_TEST(external_data_takes_its_length_from_its_type) {
    write_file("data", rw_bytes_of("abcdefgh"));
    const rw_graph *graph = load(write_model(
        "ir_version: 10 graph { initializer { name: 'w' dims: 3 data_type: 2 data_location: 1 "
        "external_data { key: 'location' value: 'data' } } initializer { name: 'nibbles' dims: 3 "
        "data_type: 21 data_location: 1 external_data { key: 'location' value: 'data' } "
        "external_data { key: 'offset' value: '3' } } } " OPSET));
    assert_same_bytes(rw_tensor_data(constant_named(graph, "w")), rw_bytes_of("abc"));
    const rw_encoding *nibbles =
        rw_node_attr(rw_graph_find_node(graph, "nibbles"), "value")->origin;
    assert_same_bytes(nibbles->foreign_data, rw_bytes_of("de"));
}
END_TEST

static void save_split(rw_graph *graph, int64_t first_element) {
    rw_tensor_set_integer((rw_tensor *)constant_named(graph, "w"), 0, first_element);
    rw_encoder encoder = {.arena = rw_arena_child(graph->arena)};
    rw_write_onnx_within(&encoder, graph, scratch_path("split.onnx"), 1000);
    rw_arena_free(encoder.arena);
}

START_TEST(a_data_file_is_never_changed) {
    rw_graph *graph = load(write_model("ir_version: 8 graph {} " OPSET));
    rw_tensor *weights = rw_tensor_new(graph->arena, RW_U8, 1, (int64_t[]){_i ? 40000 : 2000});
    rw_value_set_name(rw_constant_new(graph, weights), rw_graph_intern(graph, "w", 1));
    save_split(graph, 1);
    const char *copy = write_file("copy.onnx", read_file(scratch_path("split.onnx")));
    save_split(graph, 2);
    save_split(graph, 2);
    ck_assert_int_eq(rw_tensor_integer(constant_named(load(copy), "w"), 0), 1);
    ck_assert_int_eq(rw_tensor_integer(constant_named(load(scratch_path("split.onnx")), "w"), 0),
                     2);
    ck_assert(access(scratch_path("split.onnx.2.data"), F_OK));
}
END_TEST

void add_onnx_saving_tests(TCase *tests) {
    tcase_add_test(tests, the_last_import_of_an_opset_counts);
    tcase_add_loop_test(tests, a_domain_never_passes_for_a_dialect, 0, 2);
    tcase_add_test(tests, own_ops_have_their_own_domain_and_had_another);
    tcase_add_test(tests, a_new_domain_is_imported_at_its_ops_version);
    tcase_add_test(tests, new_nodes_inherit_metadata);
    tcase_add_test(tests, an_inlined_function_inherits_its_calls_metadata);
    tcase_add_test(tests, a_pinned_input_keeps_its_description);
    tcase_add_loop_test(tests, a_model_is_cut_where_it_is_fed, 0, 2);
    tcase_add_test(tests, training_keeps_what_it_refers_to);
    tcase_add_test(tests, a_model_that_is_rewritten_only_to_run_has_no_training);
    tcase_add_test(tests, external_data_takes_its_length_from_its_type);
    tcase_add_loop_test(tests, a_data_file_is_never_changed, 0, 2);
}

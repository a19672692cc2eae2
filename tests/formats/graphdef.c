#include "suite.h"

#include "formats/protobuf/encoder.h"

#include <rwc/rwc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

START_TEST(graphs_come_back_byte_for_byte) {
    g_auto(GStrv) paths = data_files("graphs");
    for (char **path = paths; *path; path++) {
        rw_bytes binary = encode(read_file(*path).data, false);
        assert_same_bytes(read_file(save(load(*path), "from_text.pb")), binary);
        rw_graph *graph = load(write_file("in.pb", binary));
        rw_graph *copy = rw_graph_copy(graph, NULL);
        assert_same_bytes(read_file(save(copy, "in.pb")), binary);
        rw_graph_free(copy);
        assert_same_bytes(read_file(save(load(save(graph, "out.pbtxt")), "out.pb")), binary);
    }
}
END_TEST

START_TEST(damaged_graphs_are_refused_cleanly) {
    g_auto(GStrv) paths = data_files("graphs");
    for (char **path = paths; *path; path++)
        if (!strstr(*path, "constants")) // A changed size may ask for much memory.
            assert_survives_damage("damaged.pb", encode(read_file(*path).data, false), NULL);
}
END_TEST

START_TEST(edges_reach_their_ports) {
    rw_graph *graph = load(data_path("graphs/nodes.pbtxt"));
    const rw_node *sum = rw_graph_find_node(graph, "sum");
    ck_assert_str_eq(rw_value_text(rw_node_input(sum, 0)).text, "x");
    ck_assert_str_eq(rw_value_text(rw_node_input(sum, 1)).text, "parts:2");
    ck_assert_str_eq(rw_node_name(rw_node_control(sum, 0)), "late");
    ck_assert_int_eq(rw_graph_find_node(graph, "parts")->output_count, 3);
    ck_assert(rw_graph_fetch(graph, "parts:4", NULL) && !rw_graph_fetch(graph, "sum:1", NULL));
    ck_assert_ptr_eq(rw_node_input(sum, 1), rw_graph_output(graph, 0) - 2);
}
END_TEST

START_TEST(functions_become_graphs) {
    const rw_module *module = load(data_path("graphs/functions.pbtxt"))->module;
    const rw_graph *largest = rw_module_function(module, "largest");
    ck_assert_str_eq(rw_value_text(rw_graph_output(largest, 0)).text, "top:1");
    ck_assert_int_eq(rw_module_function(module, "custom")->first->output_count, 2);
    ck_assert(!rw_module_function(module, "generic") && module->has_opaque_functions);
}
END_TEST

START_TEST(an_old_scalar_placeholder_has_any_shape) {
    g_autofree char *text = g_strdup_printf(
        "node { name: 'x' op: 'Placeholder' attr { key: 'shape' value { shape { } } } } "
        "versions { producer: %d }",
        _i);
    rw_graph *graph = load(write_file("in.pb", encode(text, false)));
    ck_assert_int_eq(rw_node_sizes(graph->first, "shape")->rank, _i == 21 ? -1 : 0);
    assert_same_bytes(read_file(save(graph, "out.pb")), encode(text, false));
}
END_TEST

START_TEST(constants_are_decoded) {
    const rw_graph *graph = load(data_path("graphs/constants.pbtxt"));
    ck_assert_mem_eq(constant_named(graph, "repeated")->data, ((float[]){1, 2, 2, 2, 2}), 20);
    ck_assert_mem_eq(constant_named(graph, "zeros")->data, ((int64_t[]){0, 0}), 16);
    ck_assert_mem_eq(constant_named(graph, "bytes")->data, ((int8_t[]){-3, 4}), 2);
    ck_assert_mem_eq(constant_named(graph, "content")->data, ((int16_t[]){1, -1}), 4);
    ck_assert_mem_eq(constant_named(graph, "complex")->data, ((float[]){1, 2, 1, 2}), 16);
    ck_assert(rw_tensor_real(constant_named(graph, "half"), 0) == 1);
    ck_assert_ptr_null(constant_named(graph, "huge")->data);
}
END_TEST

START_TEST(text_has_many_spellings) {
    const char *text = "\xef\xbb\xbf# caf\xc3\xa9\r\n# A lone return ends a line.\r"
                       "node: [<name: 'a' \"\\x62\\u00e9\\ud83d\\ude00\\n\"; op:\t\"X\",\r\n"
                       "attr: {key: \"f\" value {list {f: 1.5f f: -.1E1 f: 3}}}\n"
                       "attr {key: \"i\" value {list {i: [0x10, 010]}}}\n"
                       "attr {key: \"b\" value {b: True}}>]";
    const char *printed =
        read_file(save(load(write_file("a.pbtxt", rw_bytes_of(text))), "b.pbtxt")).data;
    ck_assert_str_eq(printed,
                     "node {\n  name: \"ab\\303\\251\\360\\237\\230\\200\\n\"\n  op: \"X\"\n"
                     "  attr {\n    key: \"f\"\n    value {\n      list {\n        f: 1.5\n"
                     "        f: -1\n        f: 3\n      }\n    }\n  }\n"
                     "  attr {\n    key: \"i\"\n    value {\n      list {\n        i: 16\n"
                     "        i: 8\n      }\n    }\n  }\n"
                     "  attr {\n    key: \"b\"\n    value {\n      b: true\n    }\n  }\n}\n");
}
END_TEST

START_TEST(misnamed_and_cut_files_say_so) {
    rw_bytes text = read_file(data_path("graphs/loop.pbtxt")), binary = encode(text.data, false);
    ck_assert_str_eq(load_error(write_file("a.pb", text)),
                     "it is text, not a binary protobuf; a text GraphDef must be named .pbtxt");
    ck_assert_str_eq(load_error(write_file("a.pbtxt", binary)),
                     "it is not text; a binary GraphDef must be named .pb");
    ck_assert_str_eq(
        load_error(write_file("a.pb", (rw_bytes){binary.data, 10})),
        "the file is truncated or corrupt: a field runs past the end, at byte 2 of 10");
    ck_assert_str_eq(load_error(scratch_path("none.pb")),
                     "cannot open it: No such file or directory");
}
END_TEST

START_TEST(deep_nesting_is_refused) {
    enum { DEPTH = 100000 };
    g_autoptr(GString) text = g_string_new("node { experimental_type {");
    for (int i = 0; i < DEPTH; i++)
        g_string_append(text, "args: [{");
    ck_assert(
        strstr(load_error(write_file("a.pbtxt", rw_bytes_of(text->str))), "nest more than 100"));
    rw_encoder encoder = {.arena = rw_arena_create(NULL)};
    rw_opening openings[1000];
    for (size_t i = 0; i < RW_COUNT(openings); i++)
        openings[i] = rw_open_field(&encoder, i == 0 ? 1 : i == 1 ? 7 : 2);
    for (size_t i = RW_COUNT(openings); i--;)
        rw_close_field(&encoder, openings[i]);
    ck_assert_str_eq(load_error(write_file("a.pb", rw_encoder_take(&encoder))),
                     "messages nest more than 100 deep");
    rw_arena_free(encoder.arena);
}
END_TEST

static rw_graph *graph_with_weights(void) {
    rw_tensor *weights = rw_tensor_create(RW_F32, 1, (int64_t[]){100000}, NULL);
    for (int i = 0; i < 100000; i++)
        rw_tensor_set_real(weights, i, i);
    rw_graph *graph = rw_graph_create(context, NULL);
    ck_assert(rw_graph_add_constant(graph, "w", weights, NULL));
    rw_tensor_free(weights);
    return graph;
}

START_TEST(large_new_tensors_are_saved) {
    rw_graph *graph = graph_with_weights();
    const rw_tensor *weights = constant_named(graph, "w");
    ck_assert(rw_tensor_equal(constant_named(load(save(graph, "a.pb")), "w"), weights));
    ck_assert(rw_tensor_equal(constant_named(load(save(graph, "a.pbtxt")), "w"), weights));
    rw_graph_free(graph);
}
END_TEST

static rw_graph *load_mapped(const char *path) {
    rw_graph *graph = rw_graph_load(context, path, &(rw_load_options){.maps_weights = true}, NULL);
    ck_assert(graph && graph->module->mapping_count == 1);
    return graph;
}

// The length of a name before them moves the weights through each alignment.
START_TEST(mapped_weights_are_saved_folded_copied_and_run) {
    rw_graph *graph = graph_with_weights();
    rw_node *weights = graph->first;
    rw_node_move_before(rw_graph_add_input(graph, &"abcd"[_i], RW_F32, 0, NULL, NULL)->node,
                        weights);
    ck_assert(rw_graph_add_node(graph, "y", "Neg", &weights->outputs, 1, NULL, 0, NULL));
    const char *path = save(graph, "a.pb");
    rw_graph_free(graph);
    rw_graph *graphs[] = {load_mapped(path), load_mapped(path), load_mapped(path)};
    rw_bytes before = read_file(path);
    assert_same_bytes(read_file(save(graphs[0], "a.pb")), before);
    ck_assert(rw_tensor_real(constant_named(graphs[0], "w"), 99999) == 99999);
    ck_assert(rw_graph_rewrite(graphs[0], NULL, NULL));
    ck_assert(rw_tensor_real(constant_named(graphs[0], "y"), 99999) == -99999);
    rw_graph *runs[] = {rw_graph_copy(graphs[1], NULL), graphs[2]};
    for (size_t i = 0; i < RW_COUNT(runs); i++) {
        rw_model *model = rw_model_create(runs[i], &(rw_model_options){.plain = true}, NULL);
        ck_assert_uint_eq((uintptr_t)constant_named(runs[i], "w")->data % sizeof(float), 0);
        rw_session *session = rw_session_create(model, NULL);
        ck_assert(rw_session_run(session, NULL, NULL, NULL));
        ck_assert(rw_tensor_real(rw_session_output(session, 0), 99999) == -99999);
        rw_session_free(session);
        rw_model_free(model);
    }
    ck_assert(rw_tensor_real(constant_named(graphs[1], "w"), 99999) == 99999);
    rw_graph_free(graphs[0]);
    rw_graph_free(graphs[1]);
}
END_TEST

START_TEST(a_new_tensor_of_one_value_is_saved_as_that) {
    rw_tensor *tensor = rw_tensor_create((rw_dtype)_i, 1, (int64_t[]){5000}, NULL);
    size_t size = rw_dtype_size(tensor->dtype);
    for (size_t i = 0; i < 5000 * size; i++)
        ((uint8_t *)tensor->data)[i] = _i == RW_BOOL ? 1 : (uint8_t)(0x90 + i % size);
    rw_graph *graph = rw_graph_create(context, NULL);
    ck_assert(rw_graph_add_constant(graph, "w", tensor, NULL));
    ck_assert_uint_lt(read_file(save(graph, "a.pb")).size, 100);
    ck_assert(rw_tensor_equal(constant_named(load(scratch_path("a.pb")), "w"), tensor));
    rw_tensor_free(tensor);
    rw_graph_free(graph);
}
END_TEST

START_TEST(a_failed_save_leaves_what_was_there) {
    rw_graph *graph = graph_with_weights();
    const char *path = write_file("a.pb", rw_bytes_of("earlier"));
    signal(SIGXFSZ, SIG_IGN);
    ck_assert(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, 100000}));
    rw_error error;
    ck_assert(!rw_graph_save(graph, scratch_path("folder"), &error));
    ck_assert(!rw_graph_save(graph, path, &error));
    ck_assert(g_str_has_suffix(error.message, "cannot write it: File too large"));
    ck_assert_str_eq(read_file(path).data, "earlier");
    ck_assert(!unlink(path) && !rmdir(scratch_path("")));
    rw_graph_free(graph);
}
END_TEST

START_TEST(saving_keeps_links_and_modes) {
    const char *target = write_file("target.pb", rw_bytes_of("earlier"));
    ck_assert(!chmod(target, 0600) && !symlink("target.pb", scratch_path("link.pb")));
    save(load(data_path("graphs/loop.pbtxt")), "link.pb");
    ck_assert_uint_eq(load(target)->node_count, 4);
    struct stat status;
    ck_assert(!stat(target, &status) && (status.st_mode & ACCESSPERMS) == 0600);
}
END_TEST

void add_graphdef_tests(TCase *tests) {
    tcase_add_test(tests, graphs_come_back_byte_for_byte);
    tcase_add_test(tests, damaged_graphs_are_refused_cleanly);
    tcase_add_test(tests, edges_reach_their_ports);
    tcase_add_test(tests, functions_become_graphs);
    tcase_add_loop_test(tests, an_old_scalar_placeholder_has_any_shape, 21, 23);
    tcase_add_test(tests, constants_are_decoded);
    tcase_add_test(tests, text_has_many_spellings);
    tcase_add_test(tests, misnamed_and_cut_files_say_so);
    tcase_add_test(tests, deep_nesting_is_refused);
    tcase_add_test(tests, large_new_tensors_are_saved);
    tcase_add_loop_test(tests, mapped_weights_are_saved_folded_copied_and_run, 0, 4);
    tcase_add_loop_test(tests, a_new_tensor_of_one_value_is_saved_as_that, RW_F32, RW_STRING);
    tcase_add_test(tests, a_failed_save_leaves_what_was_there);
    tcase_add_test(tests, saving_keeps_links_and_modes);
}

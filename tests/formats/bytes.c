// Graphs that are loaded from memory and saved to it.
#include "suite.h"

#include "formats/protobuf/decoder.h"

#include <stdlib.h>

// Loads a copy that is gone, and was never aligned, by the time that the graph is saved.
static void assert_as_in_a_file(const char *path, rw_graph_format format, const char *name) {
    rw_bytes file = read_file(path);
    ck_assert_int_eq(rw_bytes_format(file.data, file.size), format);
    char *copy = malloc(file.size + 1);
    memcpy(copy + 1, file.data, file.size);
    rw_error error;
    rw_graph *graph = rw_graph_load_bytes(context, copy + 1, file.size, RW_ANY_FORMAT,
                                          &(rw_load_options){.maps_weights = true}, &error);
    memset(copy, 0, file.size + 1);
    free(copy);
    ck_assert_msg(graph, "%s", error.message);
    size_t size;
    char *saved = rw_graph_save_bytes(graph, format, &size, &error);
    ck_assert_msg(saved, "%s", error.message);
    ck_assert_int_eq(saved[size], 0);
    assert_same_bytes((rw_bytes){saved, size}, read_file(save(load(path), name)));
    free(saved);
    rw_graph_free(graph);
}

START_TEST(memory_holds_what_a_file_would) {
    g_auto(GStrv) graphs = data_files("graphs");
    for (char **path = graphs; *path; path++) {
        assert_as_in_a_file(*path, RW_TEXT_GRAPHDEF_FORMAT, "saved.pbtxt");
        assert_as_in_a_file(save(load(*path), "binary.pb"), RW_GRAPHDEF_FORMAT, "saved.pb");
    }
    g_auto(GStrv) models = data_files("models");
    for (char **path = models; *path; path++)
        assert_as_in_a_file(write_file("model.onnx", encode(read_file(*path).data, true)),
                            RW_ONNX_FORMAT, "saved.onnx");
}
END_TEST

static const char *refusal(rw_bytes bytes, rw_graph_format format) {
    static rw_error error;
    ck_assert(!rw_graph_load_bytes(context, bytes.data, bytes.size, format, NULL, &error));
    return error.message;
}

START_TEST(bytes_of_another_format_are_refused) {
    rw_bytes text = rw_bytes_of("node { name: 'x' op: 'Placeholder' }");
    rw_bytes graph = encode(text.data, false), model = encode("ir_version: 8", true);
    ck_assert_str_eq(refusal((rw_bytes){0}, RW_ANY_FORMAT), "there are no bytes to load");
    ck_assert_str_eq(refusal(text, RW_GRAPHDEF_FORMAT), "it is text, not a binary protobuf");
    ck_assert_str_eq(refusal(graph, RW_TEXT_GRAPHDEF_FORMAT), "it is not text");
    ck_assert_str_eq(refusal(graph, RW_ONNX_FORMAT), "it is no ONNX model");
    ck_assert(g_str_has_prefix(refusal(model, RW_GRAPHDEF_FORMAT), "it is no GraphDef"));
    ck_assert_str_eq(refusal(graph, (rw_graph_format)9), "9 is not an rw_graph_format");
}
END_TEST

void add_bytes_tests(TCase *tests) {
    tcase_add_test(tests, memory_holds_what_a_file_would);
    tcase_add_test(tests, bytes_of_another_format_are_refused);
}

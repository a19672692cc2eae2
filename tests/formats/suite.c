#include "suite.h"

#include "formats/onnx/onnx.pb-c.h"
#include "formats/protobuf/text.h"
#include "formats/tensorflow/tensorflow.pb-c.h"
#include "tests/support/files.h"
#include "tests/support/main.h"

#include <rwc/rewrite.h>

rw_context *context;
static rw_arena *arena;
static char *folder;

static void set_up(void) {
    context = rw_context_create(NULL);
    arena = rw_arena_create(NULL);
    folder = g_dir_make_tmp(NULL, NULL);
    ck_assert(context && arena && folder);
}

static void tear_down(void) {
    remove_tree(folder);
    g_free(folder);
    rw_arena_free(arena);
    rw_context_free(context);
}

const char *scratch_path(const char *name) {
    return rw_format(arena, "%s/%s", folder, name);
}

const char *data_path(const char *name) {
    return rw_format(arena, "%s/tests/formats/%s", g_getenv("RWC_SOURCE"), name);
}

char **data_files(const char *name) {
    char **paths = list_folder(data_path(name));
    ck_assert(paths[0]);
    return paths;
}

rw_bytes read_file(const char *path) {
    char *data;
    size_t size;
    ck_assert_msg(g_file_get_contents(path, &data, &size, NULL), "cannot read %s", path);
    rw_arena_defer(arena, g_free, data);
    return (rw_bytes){data, size};
}

const char *write_file(const char *name, rw_bytes bytes) {
    const char *path = scratch_path(name);
    overwrite_file(path, bytes.data, bytes.size);
    return path;
}

rw_bytes encode(const char *text, bool is_onnx) {
    rw_decoder decoder = {.arena = arena, .file.descriptor = -1};
    rw_bytes binary;
    rw_error error;
    ck_assert_msg(
        RW_TRY(arena, &error,
               (binary = rw_text_to_binary(
                    &decoder, is_onnx ? &rw_onnx__model__descriptor : &rw_tf__graph__descriptor,
                    rw_bytes_of(text)),
                true)),
        "%s", error.message);
    return binary;
}

static void free_graph(void *graph) {
    rw_graph_free(graph);
}

rw_graph *load_with(const char *path, rw_load_options options) {
    rw_error error;
    rw_graph *graph = rw_graph_load(context, path, &options, &error);
    ck_assert_msg(graph, "%s", error.message);
    rw_arena_defer(arena, free_graph, graph);
    return graph;
}

rw_graph *load(const char *path) {
    return load_with(path, (rw_load_options){0});
}

const char *load_error(const char *path) {
    rw_error error;
    ck_assert_msg(!rw_graph_load(context, path, NULL, &error), "%s loads", path);
    ck_assert(g_str_has_prefix(error.message, path));
    return rw_format(arena, "%s", error.message + strlen(path) + strlen(": "));
}

const char *save(rw_graph *graph, const char *name) {
    rw_error error;
    const char *path = scratch_path(name);
    ck_assert_msg(rw_graph_save(graph, path, &error), "%s", error.message);
    return path;
}

static const char *rewrite_graph(rw_graph *graph, const char *name) {
    rw_error error;
    ck_assert_msg(rw_graph_rewrite(graph, NULL, &error), "%s", error.message);
    return save(graph, name);
}

const char *rewrite(const char *path, const char *name) {
    return rewrite_graph(load(path), name);
}

const char *rewrite_whole(const char *path, const char *name) {
    return rewrite_graph(load_with(path, (rw_load_options){.whole = true}), name);
}

const rw_tensor *constant_named(const rw_graph *graph, const char *name) {
    const rw_node *node = rw_graph_find_node(graph, name);
    ck_assert_msg(node && node->op == node->graph->module->context->constant, "`%s` is no constant",
                  name);
    return rw_node_tensor(node, "value");
}

void assert_same_bytes(rw_bytes a, rw_bytes b) {
    size_t same = 0;
    while (same < a.size && same < b.size && a.data[same] == b.data[same])
        same++;
    ck_assert_msg(same == a.size && same == b.size, "%zu and %zu bytes differ from byte %zu on",
                  a.size, b.size, same);
}

void assert_survives_damage(const char *name, rw_bytes bytes, const char *load_path) {
    char *copy = rw_duplicate(arena, bytes.data, bytes.size, 1);
    size_t refusals = 0;
    for (size_t i = 0; i < 2 * bytes.size; i++) {
        size_t at = i / 2;
        copy[at] = (char)(bytes.data[at] ^ (i % 2 ? 1 << at % 8 : 0));
        const char *path = write_file(name, (rw_bytes){copy, i % 2 ? bytes.size : at});
        copy[at] = bytes.data[at];
        rw_error error;
        rw_graph *graph = rw_graph_load(context, load_path ? load_path : path, NULL, &error);
        refusals += !graph;
        if (!graph && error.status != RW_INVALID && error.status != RW_UNSUPPORTED)
            ck_abort_msg("%s", error.message);
        rw_graph_free(graph);
    }
    ck_assert_uint_gt(refusals, bytes.size / 2);
}

START_TEST(bad_files_are_refused) {
    g_auto(GStrv) cases = g_strsplit(read_file(data_path("refused.txt")).data, "\n== ", -1);
    ck_assert(cases[1]);
    for (char **next = cases + 1; *next; next++) {
        char *name = *next, *text = strchr(name, '\n') + 1, *message = strstr(name, "\n-> ") + 1;
        text[-1] = *message = '\0';
        bool is_onnx = g_str_has_suffix(name, ".onnx");
        rw_bytes bytes =
            is_onnx || g_str_has_suffix(name, ".pb") ? encode(text, is_onnx) : rw_bytes_of(text);
        ck_assert_str_eq(load_error(write_file(name, bytes)), g_strstrip(message + 2));
    }
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("formats");
    TCase *tests = tcase_create("formats");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, bad_files_are_refused);
    add_bytes_tests(tests);
    add_graphdef_tests(tests);
    add_no_memory_tests(tests);
    add_npy_tests(tests);
    add_onnx_tests(tests);
    add_onnx_saving_tests(tests);
    add_saved_model_tests(tests);
    suite_add_tcase(suite, tests);
    return suite;
}

#include "targets.h"

#include "cli/npz.h"
#include "formats/onnx/onnx.pb-c.h"
#include "formats/protobuf/text.h"
#include "tests/support/files.h"

#include <glib.h>
#include <rwc/rewrite.h>
#include <rwc/session.h>
#include <stdlib.h>

fuzz_bench open_bench(void) {
    return (fuzz_bench){rw_context_create(NULL), g_dir_make_tmp("rwc-fuzz-XXXXXX", NULL)};
}

void close_bench(fuzz_bench *bench) {
    remove_tree(bench->folder);
    g_free(bench->folder);
    rw_context_free(bench->context);
}

static char *put_file(const fuzz_bench *bench, const char *name, rw_bytes bytes) {
    char *path = g_build_filename(bench->folder, name, NULL);
    overwrite_file(path, bytes.data, bytes.size);
    return path;
}

static rw_graph *load(const fuzz_bench *bench, const char *name, rw_bytes bytes) {
    g_autofree char *path = put_file(bench, name, bytes);
    return rw_graph_load(bench->context, path, NULL, NULL);
}

bool encode_onnx(rw_arena *arena, rw_bytes text, rw_bytes *binary) {
    rw_decoder decoder = {.arena = arena, .file.descriptor = -1};
    return RW_TRY(arena, NULL,
                  (*binary = rw_text_to_binary(&decoder, &rw_onnx__model__descriptor, text), true));
}

// ---- Formats

// What was saved must load, and be saved as the same bytes.
static void check_round_trip(const fuzz_bench *bench, rw_graph *graph, const char *name) {
    g_autofree char *path = g_build_filename(bench->folder, name, NULL);
    g_autofree char *first = NULL, *second = NULL;
    size_t first_size, second_size;
    rw_error error;
    if (!graph || !rw_graph_save(graph, path, &error) ||
        !g_file_get_contents(path, &first, &first_size, NULL) || !first_size)
        return;
    rw_graph *again = rw_graph_load(bench->context, path, NULL, &error);
    bool saved = again && rw_graph_save(again, path, &error);
    rw_graph_free(again);
    if (!saved && error.status == RW_NO_MEMORY)
        return;
    g_assert_cmpstr(saved ? "" : error.message, ==, ""); // libFuzzer would miss g_error's signal.
    g_file_get_contents(path, &second, &second_size, NULL);
    g_assert_cmpmem(first, first_size, second, second_size);
}

static void fuzz_format(const fuzz_bench *bench, const char *name, rw_bytes input) {
    rw_graph *graph = load(bench, name, input);
    check_round_trip(bench, graph, name);
    rw_graph_free(graph);
}

static void fuzz_pb(const fuzz_bench *bench, rw_bytes input) {
    fuzz_format(bench, "graph.pb", input);
}

static void fuzz_pbtxt(const fuzz_bench *bench, rw_bytes input) {
    fuzz_format(bench, "graph.pbtxt", input);
}

static void fuzz_onnx(const fuzz_bench *bench, rw_bytes input) {
    fuzz_format(bench, "model.onnx", input);
}

// In memory a read past the end is caught, where a file's mapping would hide it.
static void fuzz_bytes(const fuzz_bench *bench, rw_bytes input) {
    rw_graph *graph =
        rw_graph_load_bytes(bench->context, input.data, input.size, RW_ANY_FORMAT, NULL, NULL);
    size_t size;
    if (graph)
        free(rw_graph_save_bytes(graph, RW_ANY_FORMAT, &size, NULL));
    rw_graph_free(graph);
    rw_tensor_free(rw_tensor_load_bytes(input.data, input.size, NULL));
}

static void fuzz_npz(const fuzz_bench *bench, rw_bytes input) {
    g_autofree char *path = put_file(bench, "tensors.npz", input);
    rw_error error;
    g_autoptr(GArray) first = load_npz(path, NULL, &error);
    if (!first || !save_npz(path, (named_tensor *)first->data, first->len, &error))
        return;
    g_autoptr(GArray) again = load_npz(path, NULL, &error);
    g_assert(again && again->len == first->len);
    for (guint i = 0; i < first->len; i++)
        g_assert(rw_tensor_equal(g_array_index(first, named_tensor, i).tensor,
                                 g_array_index(again, named_tensor, i).tensor));
}

static void fuzz_npy(const fuzz_bench *bench, rw_bytes input) {
    g_autofree char *path = put_file(bench, "tensor.npy", input);
    rw_tensor *tensor = rw_tensor_load(path, NULL);
    rw_tensor *again =
        tensor && rw_tensor_save(tensor, path, NULL) ? rw_tensor_load(path, NULL) : NULL;
    g_assert(!tensor || (again && rw_tensor_equal(tensor, again)));
    rw_tensor_free(again);
    rw_tensor_free(tensor);
}

// The input is a SavedModel's files, one after another.
static void fuzz_saved_model(const fuzz_bench *bench, rw_bytes input) {
    static const char separator[] = "\n--next file--\n";
    static const char *const files[] = {
        "variables/variables.index", "variables/variables.data-00000-of-00001", "saved_model.pb"};
    g_autofree char *variables = g_build_filename(bench->folder, "variables", NULL);
    g_autofree char *output = g_build_filename(bench->folder, "output", NULL);
    g_mkdir_with_parents(variables, 0700);
    for (size_t i = 0; i < RW_COUNT(files); i++) {
        const char *end = memmem(input.data, input.size, separator, strlen(separator));
        size_t size = end ? (size_t)(end - input.data) : input.size;
        g_free(put_file(bench, files[i], (rw_bytes){input.data, size}));
        size += end ? strlen(separator) : 0;
        input = (rw_bytes){input.data + size, input.size - size};
    }
    rw_graph *graph = rw_graph_load(bench->context, bench->folder, NULL, NULL);
    if (graph)
        rw_graph_save(graph, output, NULL);
    rw_graph_free(graph);
}

// ---- From a loaded graph through rewriting to running

enum { MOST_ELEMENTS = 1 << 14 };

// A valid graph may take any time, so large ones and loops are left out.
static bool is_quick(const rw_graph *graph) {
    RW_EACH_NODE (node, graph) {
        if ((node->op->traits & RW_LOOP_BACK) || strstr(node->op->name, "While") ||
            !strcmp(node->op->name, "Loop"))
            return false;
        for (int port = 0; port < node->output_count; port++) {
            rw_tensor type = rw_value_type(&node->outputs[port]);
            double count = 1;
            for (int axis = 0; axis < type.rank; axis++)
                count *= (double)MAX(type.sizes[axis], 1);
            if (count > MOST_ELEMENTS)
                return false;
        }
    }
    return true;
}

static rw_tensor make_input(rw_arena *arena, rw_tensor type) {
    type.rank = type.rank < 0 ? 2 : type.rank;
    for (int axis = 0; axis < type.rank; axis++)
        type.sizes[axis] = type.sizes[axis] < 0 ? 2 : type.sizes[axis];
    int64_t count = rw_count_sizes(type.rank, type.sizes);
    if (count < 0 || count > MOST_ELEMENTS || !rw_dtype_size(type.dtype))
        return (rw_tensor){0};
    rw_tensor *tensor = rw_tensor_new(arena, type.dtype, type.rank, type.sizes);
    for (int64_t i = 0; type.dtype < RW_C64 && i < count; i++)
        rw_tensor_set_integer(tensor, i, (i + 1) % 3);
    return *tensor;
}

static void run(rw_graph *graph, bool plain) {
    rw_threads *threads = rw_threads_create(1, NULL);
    rw_model *model =
        graph
            ? rw_model_create(graph, &(rw_model_options){.threads = threads, .plain = plain}, NULL)
            : NULL;
    rw_session *session = model ? rw_session_create(model, NULL) : NULL;
    if (session) {
        rw_arena *arena = rw_arena_create(NULL);
        rw_tensor *inputs = RW_NEW(arena, rw_tensor, (size_t)rw_model_input_count(model));
        for (int i = 0; i < rw_model_input_count(model); i++)
            inputs[i] = make_input(arena, rw_model_input(model, i)->type);
        rw_session_run(session, inputs, NULL, NULL);
        rw_arena_free(arena);
    }
    rw_session_free(session);
    rw_model_free(model);
    rw_threads_free(threads);
}

static void fuzz_path(const fuzz_bench *bench, const char *name, rw_bytes input) {
    rw_graph *graph = load(bench, name, input);
    if (graph && rw_graph_assume_fetches(graph, NULL) && rw_graph_infer_types(graph, NULL)) {
        if (is_quick(graph)) {
            run(rw_graph_copy(graph, NULL), true);
            run(rw_graph_copy(graph, NULL), false);
        }
        if (rw_graph_rewrite(graph, NULL, NULL))
            check_round_trip(bench, graph, name);
    }
    rw_graph_free(graph);
}

// These two take text, in which a change does not upset the lengths around it.
static void fuzz_run_pbtxt(const fuzz_bench *bench, rw_bytes input) {
    fuzz_path(bench, "graph.pbtxt", input);
}

static void fuzz_run_onnx(const fuzz_bench *bench, rw_bytes input) {
    rw_arena *arena = rw_arena_create(NULL);
    rw_bytes binary;
    if (encode_onnx(arena, input, &binary))
        fuzz_path(bench, "model.onnx", binary);
    rw_arena_free(arena);
}

const fuzz_target *find_target(const char *name) {
    static const fuzz_target targets[] = {
        {"pb", fuzz_pb, false},
        {"pbtxt", fuzz_pbtxt, true},
        {"onnx", fuzz_onnx, false},
        {"rw", fuzz_rules, false},
        {"lsp_messages", fuzz_lsp_messages, false},
        {"lsp_document", fuzz_lsp_document, false},
        {"pattern", fuzz_pattern, false},
        {"bytes", fuzz_bytes, false},
        {"npz", fuzz_npz, false},
        {"npy", fuzz_npy, false},
        {"saved_model", fuzz_saved_model, false},
        {"run_pbtxt", fuzz_run_pbtxt, true},
        {"run_onnx", fuzz_run_onnx, true},
    };
    for (size_t i = 0; i < RW_COUNT(targets); i++)
        if (!g_strcmp0(targets[i].name, name))
            return &targets[i];
    g_error("there is no fuzz target `%s`", name);
}

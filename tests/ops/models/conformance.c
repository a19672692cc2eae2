// ONNX's own test data, where Debian's libonnx-testdata has put it. A model may be refused as
// unsupported, but must never give another result.
#include "graph/graph.h"
#include "tests/ops/models/ways.h"
#include "tests/support/files.h"

#include <glib.h>
#include <stdio.h>

#define DATA "/usr/share/libonnx-testdata/data"

// The percentage of each folder's models that must run. Those of PyTorch are mostly of opset 6.
static const struct {
    const char *name;
    int least_share;
} folders[] = {{"node", 90}, {"pytorch-converted", 70}, {"pytorch-operator", 65}, {"simple", 60}};

static const char *const left_out[] = {
    // They draw random numbers.
    "*_bernoulli*",
    "*_training_dropout*",
    // Their bfloat16 tensors are stored as uint16.
    "*_cast*BFLOAT16*",
    // ONNX Runtime has other results, which we give.
    "*_resize_downsample_scales_*_align_corners",
};

static void wrap(GByteArray *message, uint8_t field) {
    uint8_t header[6] = {(uint8_t)(field << 3 | 2)};
    guint length = 1, size = message->len;
    do
        header[length++] = (uint8_t)((size & 0x7f) | (size > 0x7f) << 7);
    while (size >>= 7);
    g_byte_array_prepend(message, header, length);
}

// The file's tensor as the one initializer of a graph; NULL if it holds anything else.
static rw_graph *load_tensor(const rw_context *context, const char *path, const char *folder) {
    enum { GRAPH_OF_MODEL = 7, INITIALIZER_OF_GRAPH = 5 };
    static const uint8_t name[] = {8 << 3 | 2, 1, 't'};
    static const uint8_t version[] = {1 << 3, 8, 8 << 3 | 2, 2, 2 << 3, 13}; // IR 8, opset 13.
    char *bytes = NULL;
    size_t size = 0;
    ck_assert(g_file_get_contents(path, &bytes, &size, NULL));
    g_autoptr(GByteArray) message = g_byte_array_new_take((uint8_t *)bytes, size);
    g_byte_array_append(message, name, sizeof name);
    wrap(message, INITIALIZER_OF_GRAPH);
    wrap(message, GRAPH_OF_MODEL);
    g_byte_array_prepend(message, version, sizeof version);
    g_autofree char *wrapped = g_build_filename(folder, "tensor.onnx", NULL);
    overwrite_file(wrapped, message->data, message->len);
    return rw_graph_load(context, wrapped, NULL, NULL);
}

typedef struct trial {
    const rw_context *context;
    const char *source, *folder;
    GPtrArray *graphs; // Which hold the tensors.
    bool has_other_data;
} trial;

static GArray *load_tensors(trial *run, const char *kind) {
    GArray *tensors = g_array_new(false, false, sizeof(rw_tensor));
    for (int i = 0;; i++) {
        g_autofree char *path =
            g_strdup_printf("%s/test_data_set_0/%s_%d.pb", run->source, kind, i);
        if (!g_file_test(path, G_FILE_TEST_EXISTS))
            return tensors;
        rw_graph *graph = load_tensor(run->context, path, run->folder);
        g_ptr_array_add(run->graphs, graph);
        const rw_tensor *tensor = graph ? rw_node_tensor(graph->first, "value") : NULL;
        if (tensor && rw_dtype_size(tensor->dtype))
            g_array_append_vals(tensors, tensor, 1);
        else
            run->has_other_data = true;
    }
}

static bool is_left_out(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(left_out); i++)
        if (g_pattern_match_simple(left_out[i], name))
            return true;
    return false;
}

// Sequences and strings can be neither fed nor fetched, so they count as a refusal.
static rw_status try_model(trial run) {
    G_GNUC_UNUSED g_autoptr(GPtrArray) graphs = run.graphs =
        g_ptr_array_new_with_free_func((GDestroyNotify)rw_graph_free);
    g_autoptr(GArray) feeds = load_tensors(&run, "input");
    g_autoptr(GArray) wanted = load_tensors(&run, "output");
    g_autofree char *path = g_build_filename(run.source, "model.onnx", NULL);
    model_case given = {strrchr(run.source, '/') + 1,
                        path,
                        (void *)feeds->data,
                        (void *)wanted->data,
                        (int)feeds->len,
                        (int)wanted->len};
    if (run.has_other_data || is_left_out(given.title))
        return RW_UNSUPPORTED;
    rw_error error;
    if (run_every_way(run.context, &given, run.folder, &error))
        return RW_OK;
    if (error.status != RW_UNSUPPORTED)
        puts(error.message);
    return error.status;
}

START_TEST(models_are_right_or_refused) {
    g_autofree char *parent = g_build_filename(DATA, folders[_i].name, NULL);
    g_auto(GStrv) sources = list_folder(parent);
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    rw_context *context = rw_context_create(NULL);
    int right = 0, wrong = 0, count = (int)g_strv_length(sources);
    for (int i = 0; i < count; i++) {
        rw_status status = try_model((trial){context, sources[i], folder, NULL, false});
        right += status == RW_OK;
        wrong += status != RW_OK && status != RW_UNSUPPORTED;
    }
    rw_context_free(context);
    remove_tree(folder);
    printf("%s: %d right, %d wrong, %d not run\n", folders[_i].name, right, wrong,
           count - right - wrong);
    fflush(stdout);
    ck_assert_int_eq(wrong, 0);
    ck_assert_int_ge(100 * right, folders[_i].least_share * count);
}
END_TEST

TCase *conformance_tests(void) {
    TCase *tests = tcase_create("conformance");
    if (g_file_test(DATA, G_FILE_TEST_IS_DIR))
        tcase_add_loop_test(tests, models_are_right_or_refused, 0, G_N_ELEMENTS(folders));
    else
        puts("libonnx-testdata is not installed, so ONNX's conformance tests are left out");
    return tests;
}

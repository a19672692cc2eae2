#include "cli/runner.h"

#include <inttypes.h>
#include <stdio.h>

enum { SHOWN_ELEMENTS = 8 };

static void print_tensor(const char *name, const rw_tensor *tensor) {
    printf("%s: %s", name, rw_tensor_type_text(tensor).text);
    int64_t count = tensor->dtype <= RW_BOOL ? rw_tensor_count(tensor) : 0;
    for (int64_t i = 0; i < MIN(count, SHOWN_ELEMENTS); i++)
        if (tensor->dtype <= RW_BF16 || tensor->dtype == RW_U64)
            printf(" %.7g", rw_tensor_real(tensor, i));
        else
            printf(" %" PRId64, rw_tensor_integer(tensor, i));
    puts(count > SHOWN_ELEMENTS ? " ..." : "");
}

static const rw_tensor *result_of(const runner *ready, const fetch *wanted) {
    const rw_tensor *result =
        rw_session_output(ready->session, rw_model_find_output(ready->model, wanted->name));
    if (wanted->file && !result)
        fail_input("`%s` has no output to write", wanted->name);
    return result;
}

// With all that is fetched into that file, each name once.
static bool save_archive(const runner *ready, const char *path, rw_error *error) {
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(named_tensor));
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < ready->fetches->len; i++) {
        const fetch *wanted = &g_array_index(ready->fetches, fetch, i);
        if (!g_strcmp0(wanted->file, path) && g_hash_table_add(names, wanted->name))
            g_array_append_vals(
                entries, &(named_tensor){wanted->name, (rw_tensor *)result_of(ready, wanted)}, 1);
    }
    return save_npz(path, (named_tensor *)entries->data, entries->len, error);
}

static void report_fetches(const runner *ready) {
    g_autoptr(GHashTable) archives = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < ready->fetches->len; i++) {
        const fetch *wanted = &g_array_index(ready->fetches, fetch, i);
        const rw_tensor *result = result_of(ready, wanted);
        rw_error error;
        bool saved = true;
        if (!wanted->file && result)
            print_tensor(wanted->name, result);
        else if (wanted->file && !is_npz_path(wanted->file))
            saved = rw_tensor_save(result, wanted->file, &error);
        else if (wanted->file && g_hash_table_add(archives, (char *)wanted->file))
            saved = save_archive(ready, wanted->file, &error);
        if (!saved)
            fail(&error);
    }
}

static int run(char **arguments) {
    run_options options = {0};
    const GOptionEntry own[] = {
        LIST_OPTION("fetch", &options.source.fetches, "NAME[=OUT.npy]|OUT.npz",
                    "Write a tensor or all to a file, or print its start"),
        {0},
    };
    const char *path = parse_run_options(&run_command, arguments, &options, own);
    runner ready = open_runner(path, &options);
    run_once(&ready);
    report_fetches(&ready);
    for (int i = 0; !ready.fetches->len && i < rw_model_output_count(ready.model); i++)
        print_tensor(rw_model_output(ready.model, i)->name, rw_session_output(ready.session, i));
    return EXIT_SUCCESS;
}

const command run_command = {"run", "GRAPH", "Run a graph on tensors from .npy or .npz files", run};

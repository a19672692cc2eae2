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

static void report_fetch(const runner *ready, const char *name, const char *file) {
    const rw_tensor *result =
        rw_session_output(ready->session, rw_model_find_output(ready->model, name));
    rw_error error;
    if (file && !result)
        fail_input("`%s` has no output to write", name);
    if (file && !rw_tensor_save(result, file, &error))
        fail(&error);
    if (!file && result)
        print_tensor(name, result);
}

static int run(char **arguments) {
    run_options options = {0};
    const GOptionEntry own[] = {
        LIST_OPTION("fetch", &options.source.fetches, "NAME[=OUT.npy]",
                    "Write a tensor to a file, or print its start"),
        {0},
    };
    const char *path = parse_run_options(&run_command, arguments, &options, own);
    char **names = options.source.fetches;
    runner ready = open_runner(path, &options);
    run_once(&ready);
    for (size_t i = 0; names && names[i]; i++)
        report_fetch(&ready, names[i], ready.files[i]);
    for (int i = 0; !names && i < rw_model_output_count(ready.model); i++)
        print_tensor(rw_model_output(ready.model, i)->name, rw_session_output(ready.session, i));
    return EXIT_SUCCESS;
}

const command run_command = {"run", "GRAPH", "Run a graph on tensors from .npy files", run};

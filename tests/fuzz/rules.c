// The fuzz target for rule files: formatting, and all of the compiler.
#include "compiler/compile.h"
#include "dsl/format.h"
#include "dsl/render.h"
#include "targets.h"

static GString *format_text(const char *text, size_t size) {
    g_autoptr(diagnostics) report = diagnostics_new();
    g_autoptr(source) file = source_from_text("input.rw", text, size, NULL);
    GString *formatted = format_source(file, report);
    g_assert(!formatted == (report->error_count > 0));
    return formatted;
}

// An import would have the fuzzer read files that it names.
static bool has_import(rw_bytes input, bool is_search) {
    g_autoptr(diagnostics) report = diagnostics_new();
    source *text = source_from_text("input.rw", input.data, input.size, NULL);
    g_autoptr(ast_file) file =
        is_search ? parse_search(text, &(GPtrArray){0}, report) : parse(text, report);
    for (guint i = 0; i < file->items->len; i++)
        if (((ast_item *)file->items->pdata[i])->kind == ITEM_IMPORT)
            return true;
    return false;
}

static void compile_text(rw_bytes input, bool is_search) {
    static workspace *space;
    if (!space)
        space = workspace_new("");
    workspace_set_text(space, "input.rw", input.size ? input.data : "", input.size);
    workspace_set_search(space, is_search ? "input.rw" : NULL);
    g_autoptr(compilation) checked =
        compilation_new(space, (const char *[]){"input.rw", NULL},
                        (check_options){.dialect = is_search && input.size % 2 ? "onnx" : NULL});
    g_autoptr(GString) code = g_string_new(NULL), header = g_string_new(NULL);
    if (checked->report->error_count == 0)
        compilation_emit(checked, (emit_options){.name = "fuzzed", .output_path = "fuzzed.c"}, code,
                         header);
    g_autofree char *said = render_diagnostics(checked->report);
    g_assert(g_utf8_validate(said, -1, NULL));
}

void fuzz_rules(const fuzz_bench *bench, rw_bytes input) {
    (void)bench;
    g_autoptr(GString) once = format_text(input.data, input.size);
    g_autoptr(GString) twice = once ? format_text(once->str, once->len) : NULL;
    g_assert(!once || (twice && g_string_equal(once, twice)));
    if (!has_import(input, false))
        compile_text(input, false);
}

void fuzz_pattern(const fuzz_bench *bench, rw_bytes input) {
    (void)bench;
    if (!has_import(input, true))
        compile_text(input, true);
}

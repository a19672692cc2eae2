// The fuzz target for rule files: formatting, and all of the compiler.
#include "compiler/compile.h"
#include "dsl/format.h"
#include "dsl/load.h"
#include "targets.h"

static GString *format_text(const char *text, size_t size) {
    g_autoptr(diagnostics) report = diagnostics_new();
    source *file = source_from_text("input.rw", text, size);
    GString *formatted = format_source(file, report);
    source_free(file);
    g_assert(!formatted == (report->error_count > 0));
    return formatted;
}

// An import would have the fuzzer read files that it names.
static bool has_import(const ast_file *file) {
    for (guint i = 0; i < file->items->len; i++)
        if (((ast_item *)file->items->pdata[i])->kind == ITEM_IMPORT)
            return true;
    return false;
}

static void compile_text(rw_bytes input) {
    static GPtrArray *prelude;
    g_autoptr(diagnostics) report = diagnostics_new();
    if (!prelude)
        prelude = load_files((char *[]){NULL}, "", report);
    g_autoptr(ast_file) file = parse(source_from_text("input.rw", input.data, input.size), report);
    if (has_import(file))
        return;
    file->origin = ORIGIN_COMMAND_LINE;
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    g_ptr_array_extend(files, prelude, NULL, NULL);
    g_ptr_array_add(files, file);
    g_autoptr(GString) code = g_string_new(NULL), header = g_string_new(NULL);
    compile_options options = {.name = "fuzzed", .output_path = "fuzzed.c"};
    bool compiled = compile_rules(files, &options, report, code, header);
    g_assert(compiled == (report->error_count == 0));
    g_assert(g_utf8_validate_len(report->text->str, report->text->len, NULL));
}

void fuzz_rules(const fuzz_bench *bench, rw_bytes input) {
    (void)bench;
    g_autoptr(GString) once = format_text(input.data, input.size);
    if (!once)
        return;
    g_autoptr(GString) twice = format_text(once->str, once->len);
    g_assert(twice && g_string_equal(once, twice));
    compile_text(input);
}

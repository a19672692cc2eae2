// rwc's command line.
#include "compiler/cli/folders.h"
#include "compiler/cli/output.h"
#include "compiler/compile.h"
#include "compiler/program/c_names.h"
#include "dsl/format.h"
#include "dsl/render.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_BAD_INPUT = 1, EXIT_BAD_USAGE = 2 };

typedef struct request {
    char *output, *name, *dependency_file, **inputs, **texts, *search, *dialect;
    gboolean dependencies, format, check, lean, prelude, examples, statements, termination, version;
    gboolean lsp, stdio;
} request;

static void clear_request(request *options) {
    g_free(options->output);
    g_free(options->name);
    g_free(options->dependency_file);
    g_strfreev(options->inputs);
    g_strfreev(options->texts);
    g_free(options->search);
    g_free(options->dialect);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(request, clear_request)

static int refuse_usage(const char *message) {
    fprintf(stderr, "rwc: %s\nTry 'rwc --help'.\n", message);
    return EXIT_BAD_USAGE;
}

static bool parse_options(request *options, int count, char **arguments, GError **error) {
    const GOptionEntry option_entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &options->output,
         "Write OUT.c and OUT.h (default: rw_rules.c)", "OUT.c"},
        {"name", 0, 0, G_OPTION_ARG_FILENAME, &options->name,
         "Name the rule set in C (default: the stem of OUT.c)", "NAME"},
        {"MD", 0, 0, G_OPTION_ARG_NONE, &options->dependencies,
         "Also write OUT.d, which tells make the files that were read", NULL},
        {"MF", 0, 0, G_OPTION_ARG_FILENAME, &options->dependency_file, "As -MD, but write FILE",
         "FILE"},
        {"format", 0, 0, G_OPTION_ARG_NONE, &options->format, "Lay the files out, in place", NULL},
        {"check", 0, 0, G_OPTION_ARG_NONE, &options->check,
         "Write nothing; with --format, fail if a file would change", NULL},
        {"lean", 0, 0, G_OPTION_ARG_NONE, &options->lean,
         "Leave out the examples and pattern data, which only testing reads", NULL},
        {"termination", 0, 0, G_OPTION_ARG_NONE, &options->termination,
         "Warn of each rule that is not proven to end", NULL},
        {"lsp", 0, 0, G_OPTION_ARG_NONE, &options->lsp,
         "Serve an editor, on standard input and output", NULL},
        // Some clients of language servers add this by themselves.
        {"stdio", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &options->stdio, NULL, NULL},
        {"prelude", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &options->prelude, NULL, NULL},
        {"examples", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &options->examples, NULL, NULL},
        {"statements", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &options->statements, NULL,
         NULL},
        {"text", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME_ARRAY, &options->texts, NULL, NULL},
        {"search", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &options->search, NULL, NULL},
        {"dialect", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &options->dialect, NULL, NULL},
        {"version", 0, 0, G_OPTION_ARG_NONE, &options->version, "Print the version", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->inputs, NULL,
         "FILE.rw..."},
        {0},
    };

    // C compilers spell these two with one dash.
    for (int i = 1; i < count && strcmp(arguments[i], "--") != 0; i++) {
        if (strcmp(arguments[i], "-MD") == 0)
            arguments[i] = "--MD";
        else if (strcmp(arguments[i], "-MF") == 0)
            arguments[i] = "--MF";
    }
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, "Compile graph-rewrite rules to C.");
    g_option_context_set_description(context, "See rwc(1), and rw(5) for the language.");
    g_option_context_add_main_entries(context, option_entries, NULL);
    return g_option_context_parse(context, &count, &arguments, error);
}

static const char *usage_fault(const request *options) {
    if (!options->inputs && !options->texts && !options->search && !options->prelude)
        return "no rule files given";
    if (options->format &&
        (options->output || options->name || options->dependencies || options->dependency_file))
        return "--format works in place, and takes no -o, --name, -MD or -MF";
    if (options->output && !g_str_has_suffix(options->output, ".c"))
        return "the name after -o must end in .c";
    g_autofree char *identifier = options->name ? global_c_name(options->name) : NULL;
    return g_strcmp0(identifier, options->name)
               ? "--name must be a C identifier that C and its library leave free"
               : NULL;
}

static int print_report(const diagnostics *report) {
    g_autofree char *text = render_diagnostics(report);
    fputs(text, stderr);
    return report->error_count ? EXIT_BAD_INPUT : 0;
}

static void write_code(const request *options, compilation *checked) {
    const char *code_path = options->output ? options->output : "rw_rules.c";
    g_autofree char *stem = g_strndup(code_path, strlen(code_path) - strlen(".c"));
    const char *slash = strrchr(stem, '/');
    g_autofree char *name = global_c_name(options->name ? options->name : slash ? slash + 1 : stem);
    g_autoptr(GString) code = g_string_new(NULL), header = g_string_new(NULL);
    compilation_emit(checked, (emit_options){name, code_path, options->lean, options->examples},
                     code, header);

    g_autofree char *header_path = g_strconcat(stem, ".h", NULL);
    g_autofree char *rules_path = g_strconcat(stem, ".d", NULL);
    g_autoptr(GString) rules =
        dependency_rules((const char *[]){code_path, header_path, 0}, checked->files);
    output_file outputs[] = {
        {header_path, header},
        {code_path, code},
        {options->dependency_file ? options->dependency_file : rules_path, rules},
    };
    write_outputs(outputs, options->dependencies || options->dependency_file ? 3 : 2,
                  checked->report);
}

static int print_statements(compilation *checked) {
    g_autoptr(GString) text = g_string_new(NULL);
    compilation_state(checked, text);
    return fputs(text->str, stdout) < 0 || fflush(stdout) ? EXIT_BAD_INPUT : 0;
}

static void add_text(workspace *space, GStrvBuilder *paths, const char *name, const char *text) {
    workspace_set_text(space, name, text, strlen(text));
    g_strv_builder_add(paths, name);
}

// What stood on rwgraph's command line counts as further files, which messages call `argument`
// and `pattern`. The rules share one, so that --only=argument selects them all.
static char **list_sources(const request *options, workspace *space) {
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    if (options->inputs)
        g_strv_builder_addv(paths, (const char **)options->inputs);
    if (options->texts) {
        for (char **text = options->texts; *text; text++)
            g_strchug(*text); // An indented line would continue the rule before it.
        g_autofree char *rules = g_strjoinv("\n", options->texts);
        add_text(space, paths, "argument", rules);
    }
    if (options->search) {
        add_text(space, paths, "pattern", options->search);
        workspace_set_search(space, "pattern");
    }
    return g_strv_builder_end(paths);
}

static int compile_files(const request *options) {
    g_autofree char *stock_folder = find_stock_folder();
    g_autoptr(workspace) space = workspace_new(stock_folder);
    g_auto(GStrv) paths = list_sources(options, space);
    g_autoptr(compilation) checked =
        compilation_new(space, (const char *const *)paths,
                        (check_options){.is_prelude = options->prelude,
                                        .wants_proofs = options->termination,
                                        .dialect = options->dialect});
    if (checked->report->error_count == 0 && options->statements)
        return print_statements(checked);
    if (checked->report->error_count == 0 && !options->check)
        write_code(options, checked);
    return print_report(checked->report);
}

static void format_file(const request *options, const char *path, diagnostics *report) {
    g_autoptr(GError) error = NULL;
    g_autoptr(source) file = source_read(path, &error);
    if (!file) {
        report_error(report, (location){0}, "%s", error->message);
        return;
    }
    g_autoptr(GString) text = format_source(file, report);
    location change = text ? first_difference(file, text) : (location){0};
    if (change.source && options->check)
        report_error(report, change, "`rwc --format` would change this line");
    else if (change.source)
        write_outputs(&(output_file){path, text}, 1, report);
}

static int format_files(const request *options) {
    g_autoptr(diagnostics) report = diagnostics_new();
    for (char **path = options->inputs; path && *path; path++)
        format_file(options, *path, report);
    return print_report(report);
}

static int become_server(void) {
    g_autofree char *folder = find_program_folder();
    g_autofree char *path = g_build_filename(folder, "rwc-lsp", NULL);
    execl(path, path, NULL);
    fprintf(stderr, "rwc: cannot run %s: %s\n", path, strerror(errno));
    return EXIT_BAD_INPUT;
}

int main(int count, char **arguments) {
    setlocale(LC_CTYPE, "");
    signal(SIGXFSZ, SIG_IGN); // A file past its size limit then fails as on a full disk.
    g_auto(request) options = {0};
    g_autoptr(GError) error = NULL;
    if (!parse_options(&options, count, arguments, &error))
        return refuse_usage(error->message);
    if (options.version)
        return puts(PACKAGE_STRING) < 0;
    if (options.lsp)
        return count > 2 + options.stdio ? refuse_usage("--lsp takes no files and no other options")
                                         : become_server();
    const char *fault = usage_fault(&options);
    if (fault)
        return refuse_usage(fault);
    return options.format ? format_files(&options) : compile_files(&options);
}

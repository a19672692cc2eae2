// The passes in order, and the two files that come of them.
#include "compiler/compile.h"

#include "compiler/analysis/analysis.h"
#include "compiler/emit/emit.h"
#include "compiler/lower/lower.h"

#include <string.h>

static const char banner[] = "// Written by rwc. Edit the rule files instead.\n";

// As RW_RULES_VERSION. The prelude does not compile if they differ.
#define RULES_VERSION "2"

static const char preamble[] =
    "#include <rwc/form.h>\n\n"
    "#if RW_RULES_VERSION != " RULES_VERSION "\n"
    "#error \"These headers are of another release than the rwc that wrote this file. Run rwc "
    "again.\"\n"
    "#endif\n\n"
    "// In each function, `s` is the scope and `m` the frame that holds the variables.\n"
    "#define UNUSED __attribute__((unused))\n"
    "#define NOINLINE __attribute__((noinline))\n"
    "#define INT(number) ((rw_term){RW_TERM_INT, .integer = (number)})\n"
    "#define FLOAT(number) ((rw_term){RW_TERM_FLOAT, .real = (number)})\n"
    "#define OP(name) ((rw_term){RW_TERM_OP, .op = &(name)})\n"
    "#define FAILS(test, check, subject) \\\n"
    "    (!(test) && rw_fails(s, check, subject, (const rw_term *)m))\n\n";

static void emit_header(const emitter *out, const char *name, GString *header) {
    append(header, "#ifndef RW_RULE_SET_%s_H\n#define RW_RULE_SET_%s_H\n\n", name, name);
    append(header, "#include <rwc/%s.h>\n\n",
           out->externs->len ? "terms.h>\n#include <rwc/rewrite" : "rewrite");
    append(header, "RW_BEGIN_DECLARATIONS\n\nextern const rw_rule_set %s;\n\n", name);
    if (out->externs->len)
        append(header, "// The rules call these, which the application defines.\n%s\n",
               out->externs->str);
    g_string_append(header, "RW_END_DECLARATIONS\n\n#endif\n");
}

void compilation_emit(compilation *checked, emit_options options, GString *code, GString *header) {
    g_return_if_fail(checked->report->error_count == 0);
    program *whole = checked->program;
    pool *memory = whole->memory;
    emitter out = {.whole = whole,
                   .is_lean = options.is_lean,
                   .memory = memory,
                   .support = pool_string(memory),
                   .code = pool_string(memory),
                   .externs = pool_string(memory),
                   .globals = pool_table(memory, g_str_hash, g_str_equal),
                   .op_keys = pool_table(memory, NULL, NULL),
                   .op_records = pool_table(memory, NULL, NULL),
                   .set_tests = pool_table(memory, NULL, NULL),
                   .set_lists = pool_table(memory, NULL, NULL),
                   .function_names = pool_table(memory, NULL, NULL),
                   .arrays = pool_table(memory, g_str_hash, g_str_equal),
                   .paths = pool_table(memory, g_direct_hash, g_direct_equal)};
    reserve_name(out.globals, options.name);
    EACH (const function, each, &whole->functions)
        if (!each->syntax->body && !each->home->is_prelude)
            reserve_name(out.globals, each->syntax->name->text);
    GString *fields = pool_string(memory);
    if (!options.only_examples) {
        emit_ops(&out, fields);
        emit_targets(&out, fields);
    }
    emit_op_examples(&out, fields);
    emit_rules(&out, fields);
    emit_decision_tree(&out, fields);
    if (whole->search)
        emit_search(&out, options.name);
    emit_called_functions(&out);
    append(out.code,
           "const rw_rule_set %s = {\n    .version = " RULES_VERSION
           ",\n    .name = \"%s\",\n%s};\n",
           options.name, options.name, fields->str);
    append(code, "%s%s%s%s\n", banner, preamble, out.externs->str, out.support->str);
    append_resolving_lines(code, out.code, c_string(memory, options.output_path));
    g_string_append(header, banner);
    if (whole->is_prelude)
        emit_op_ids(whole, header);
    else
        emit_header(&out, options.name, header);
}

static void analyze(program *whole, check_options options) {
    vector rules = {0};
    EACH (const rule, each, &whole->rules) {
        sketched_rule *made = NEW(whole->memory, sketched_rule, .rule = each);
        made->variants = sketch_rule(whole, each, each_index, &made->is_complete);
        vector_push(whole->memory, &rules, made);
    }
    check_loops(whole, &rules);
    check_overlaps(whole, &rules);
    if (options.wants_proofs)
        warn_of_unproven(whole, &rules);
}

// The passes keep to no such order. What has no place comes first.
static int compare_records(const void *left, const void *right, void *ranks) {
    location a = (*(const diagnostic *const *)left)->place;
    location b = (*(const diagnostic *const *)right)->place;
    int files = GPOINTER_TO_INT(g_hash_table_lookup(ranks, a.source)) -
                GPOINTER_TO_INT(g_hash_table_lookup(ranks, b.source));
    return files ? files : (int)a.offset - (int)b.offset;
}

static void sort_records(compilation *checked) {
    g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
    EACH (const ast_file, file, checked->files)
        g_hash_table_insert(ranks, file->source, GUINT_TO_POINTER(file_index + 1));
    g_ptr_array_sort_with_data(checked->report->records, compare_records, ranks);
}

compilation *compilation_new(const workspace *space, const char *const *paths,
                             check_options options) {
    compilation *made = g_new(compilation, 1);
    made->report = diagnostics_new();
    made->files = workspace_load(space, paths, made->report);
    made->program = program_new(pool_new(), made->report, options.is_prelude);
    if (options.keeps_mentions)
        made->program->mentions = pool_table(made->program->memory, NULL, NULL);
    EACH (ast_file, file, made->files)
        if (options.only_first_rules && file->origin == ORIGIN_COMMAND_LINE &&
            strcmp(file->source->path, paths[0]) != 0)
            file->origin = ORIGIN_IMPORT;
    declare_files(made->program, made->files);
    if (options.dialect)
        open_dialect(made->program, made->files->pdata[made->files->len - 1], options.dialect);
    lower_files(made->program, made->files);
    if (made->report->error_count == 0)
        analyze(made->program, options);
    sort_records(made);
    return made;
}

void compilation_free(compilation *checked) {
    pool_free(checked->program->memory);
    g_ptr_array_unref(checked->files);
    diagnostics_free(checked->report);
    g_free(checked);
}

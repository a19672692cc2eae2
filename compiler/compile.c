// The passes in order, and the two files that come of them.
#include "compiler/compile.h"

#include "compiler/analysis/analysis.h"
#include "compiler/emit/emit.h"
#include "compiler/lower/lower.h"

static const char banner[] = "// Written by rwc. Edit the rule files instead.\n";

static const char preamble[] =
    "#include <rwc/form.h>\n\n"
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

static void emit(program *whole, const compile_options *options, GString *code, GString *header) {
    pool *memory = whole->memory;
    emitter out = {.whole = whole,
                   .is_lean = options->is_lean,
                   .memory = memory,
                   .support = pool_string(memory),
                   .code = pool_string(memory),
                   .externs = pool_string(memory),
                   .declared = pool_table(memory, g_str_hash, g_str_equal),
                   .paths = pool_table(memory, g_direct_hash, g_direct_equal)};
    GString *fields = pool_string(memory);
    emit_ops(&out, fields);
    emit_targets(&out, fields);
    emit_rules(&out, fields);
    emit_decision_tree(&out, fields);
    emit_called_functions(&out);
    append(out.code, "const rw_rule_set %s = {\n    .name = \"%s\",\n%s};\n", options->name,
           options->name, fields->str);
    append(code, "%s%s%s%s\n", banner, preamble, out.externs->str, out.support->str);
    append_resolving_lines(code, out.code, c_string(memory, options->output_path));
    g_string_append(header, banner);
    if (options->is_prelude)
        emit_op_ids(whole, header);
    else
        emit_header(&out, options->name, header);
}

static void analyze(program *whole, const compile_options *options) {
    vector rules = {0};
    EACH (const rule, each, &whole->rules) {
        sketched_rule *made = NEW(whole->memory, sketched_rule, .rule = each);
        made->variants = sketch_rule(whole, each, each_index, &made->is_complete);
        vector_push(whole->memory, &rules, made);
    }
    check_loops(whole, &rules);
    check_overlaps(whole, &rules);
    if (options->wants_proofs)
        warn_of_unproven(whole, &rules);
}

bool compile_rules(GPtrArray *files, const compile_options *options, diagnostics *report,
                   GString *code, GString *header) {
    g_autoptr(pool) memory = pool_new();
    program *whole = program_new(memory, report, options->is_prelude);
    declare_files(whole, files);
    lower_files(whole, files);
    if (report->error_count == 0)
        analyze(whole, options);
    sort_messages(whole, files);
    if (report->error_count > 0)
        return false;
    emit(whole, options, code, header);
    return true;
}

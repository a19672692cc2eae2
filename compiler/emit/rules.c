// Each rule's matcher and examples, the table of rules, and that of the ops' examples.
#include "compiler/emit/emit.h"

#include <inttypes.h>

static void append_input(GString *text, const ast_input *input, const ast_name *name,
                         const char *data) {
    append(text, "        {\"%s\", %s, %u, {", name->text, dtype_constant(input->dtype->text),
           input->sizes->len);
    unsigned hidden = 0;
    EACH (const ast_size, size, input->sizes) {
        append(text, "%s%" PRId64, size_index ? ", " : "", size->size);
        hidden |= (unsigned)size->hidden << size_index;
    }
    append(text, "%s}, %u, %d, %d, %s},\n", input->sizes->len ? "" : "0", hidden, input->hides_rank,
           input->constant, data);
}

static const char *emit_optional(emitter *out, routine *of, const char *stem, const char *suffix,
                                 const ast_expr *syntax, bool takes_array) {
    if (!of)
        return "NULL";
    const char *name = new_global(out, stem, suffix);
    emit_routine(out, of, name, syntax->place, takes_array);
    return name;
}

static void append_example(emitter *out, GString *text, const example *of, const char *stem) {
    const ast_example *syntax = of->syntax;
    append(text, "    {%d, %s, %s", location_line(syntax->place),
           c_string(out->memory, syntax->target ? syntax->target->text : NULL),
           syntax->inputs->len ? "(const rw_example_input[]){\n" : "NULL");
    EACH (const ast_input, input, syntax->inputs) {
        const char *data =
            emit_optional(out, of->data.pdata[input_index], stem,
                          ((ast_name *)input->names->pdata[0])->text, input->data, false);
        EACH (const ast_name, name, input->names)
            append_input(text, input, name, data);
    }
    const char *before = emit_optional(out, of->before, stem, "before", syntax->before, true);
    append(text, "%s, %u, %s, %s, %d, %d},\n", syntax->inputs->len ? "    }" : "",
           of->before->parameters.len, before,
           emit_optional(out, of->after, stem, "after", syntax->after, true), syntax->stays,
           syntax->opset);
}

static const char *emit_examples(emitter *out, const vector *examples, const char *name) {
    g_autoptr(GString) text = g_string_new(NULL);
    EACH (const example, each, examples)
        append_example(out, text, each,
                       pool_format(out->memory, "%s_example%u", name, each_index + 1));
    const char *table = new_global(out, name, "examples");
    append(out->code, "static const rw_example %s[] = {\n%s};\n\n", table, text->str);
    return table;
}

static void append_entry(emitter *out, GString *table, const rule *of, const unit *matcher) {
    pool *memory = out->memory;
    append(table, "    {.name = %s, .stem = %s, .file = %s, .line = %d,\n",
           c_string(memory, of->name), c_string(memory, of->stem),
           quoted_path(out, of->place.source), location_line(of->place));
    if (of->targets.len > 0) {
        g_string_append(table, "     .targets = (const char *const[]){");
        EACH (const target, each, &of->targets)
            append(table, "\"%s\", ", each->item->name->text);
        g_string_append(table, "NULL},\n");
    }
    if (!out->is_lean) {
        append(table, "     .form = %s,\n", matcher->form_name);
        emit_literals(out, of, table);
    }
    if (of->examples.len > 0 && !out->is_lean)
        append(table, "     .examples = %s, .example_count = %u,\n",
               emit_examples(out, &of->examples, matcher->name), of->examples.len);
    append(table, "     .phase = %s, .numerics = %s, .opt_in = %d, .depth = %d,\n",
           c_constant(memory, phase_names[of->phase]),
           c_constant(memory, numerics_names[of->numerics]), of->opt_in,
           constraint_depth(of->pattern));
    append(table, "     .match = %s, .checks = %s, .check_count = %d},\n", matcher->name,
           matcher->checks_name, matcher->check_count);
}

void emit_rules(emitter *out, GString *fields) {
    const vector *rules = &out->whole->rules;
    if (rules->len == 0)
        return;
    g_autoptr(GString) table = g_string_new(NULL);
    EACH (rule, each, rules) {
        const ast_rule *syntax = each->item->rule;
        const ast_expr *last = syntax->results->pdata[syntax->results->len - 1];
        append_comment(out->code, location_join(each->item->place, last->place));
        unit in = begin_unit(out, &each->routine, new_global(out, "rule", each->name));
        in.checks_name = new_global(out, in.name, "checks");
        in.form_name = new_global(out, in.name, "form");
        emit_matcher(&in, each);
        if (!out->is_lean)
            emit_form(&in, each);
        end_unit(&in);
        append_entry(out, table, each, &in);
    }
    const char *name = new_global(out, "rule", "table");
    append(out->code, "static const rw_rule %s[] = {\n%s};\n\n", name, table->str);
    append(fields, "    .rules = %s,\n    .rule_count = %u,\n", name, rules->len);
}

// The calls that only a search makes are in runtime/finding/find.h, which is not installed.
void emit_search(emitter *out, const char *set_name) {
    rule *search = out->whole->search;
    g_string_append(out->support,
                    "bool rw_found(rw_scope *, rw_term, bool, const rw_variable *, const void *);\n"
                    "rw_term rw_shared_chain(rw_scope *, rw_term, rw_op_set *);\n");
    unit in = begin_unit(out, &search->routine, new_global(out, "rule", "search"));
    in.checks_name = new_global(out, in.name, "checks");
    emit_matcher(&in, search);
    end_unit(&in);
    append(out->code, "bool %s_search(rw_scope *s, rw_term root) {\n    return %s(s, root);\n}\n\n",
           set_name, in.name);
}

void emit_op_examples(emitter *out, GString *fields) {
    g_autoptr(GString) table = g_string_new(NULL);
    guint count = 0;
    EACH (const op, each, &out->whole->ops)
        EACH (const op_version, version, &each->versions) {
            const ast_op *syntax = version->syntax;
            if (version->examples.len == 0 || out->is_lean)
                continue;
            append(table, "    {\"%s\", \"%s\", {%d, %d}, %s, %s, %u},\n", each->dialect,
                   each->name, syntax->since, syntax->until,
                   quoted_path(out, syntax->name->place.source),
                   emit_examples(out, &version->examples, new_global(out, "tested", each->name)),
                   version->examples.len);
            count++;
        }
    if (count == 0)
        return;
    const char *name = new_global(out, "op", "examples");
    append(out->code, "static const rw_op_examples %s[] = {\n%s};\n\n", name, table->str);
    append(fields, "    .op_examples = %s,\n    .op_examples_count = %u,\n", name, count);
}

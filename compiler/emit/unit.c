// The frames, functions and lines that compiled routines are made of.
#include "compiler/emit/emit.h"

#include <string.h>

static void name_slot(const unit *in, variable *of, const char *words) {
    pool *memory = in->out->memory;
    of->c_text = pool_format(memory, "m->%s", claim_local_name(memory, in->fields, words));
}

static const char *field_of(const variable *of) {
    return of->c_text + strlen("m->");
}

unit begin_unit(emitter *out, routine *of, const char *name) {
    unit made = {.out = out,
                 .routine = of,
                 .name = name,
                 .prototypes = g_string_new(NULL),
                 .checks = g_string_new(NULL),
                 .functions = g_string_new(NULL),
                 .check_numbers = g_hash_table_new(NULL, NULL),
                 .fields = g_hash_table_new(g_str_hash, g_str_equal)};
    // The author's names have the first choice.
    EACH (variable, each, &of->variables)
        if (each->name && !each->merged)
            name_slot(&made, each, each->name);
    EACH (variable, each, &of->variables)
        if (!each->name || each->merged)
            name_slot(&made, each, each->merged ? "unused" : each->purpose);
    return made;
}

static void append_frame(GString *code, const unit *of) {
    if (of->routine->variables.len == 0)
        return;
    append(code, "struct %s_frame {\n    rw_term", of->name);
    EACH (const variable, each, &of->routine->variables) {
        g_string_append(code, each_index == 0 ? " " : each_index % 6 ? ", " : ",\n        ");
        g_string_append(code, field_of(each));
    }
    g_string_append(code, ";\n};\n");
}

void end_unit(unit *done) {
    GString *code = done->out->code;
    append_frame(code, done);
    if (done->check_count > 0)
        append(code, "static const rw_check %s[] = {\n%s};\n", done->checks_name,
               done->checks->str);
    g_string_append(code, done->prototypes->str);
    g_string_append(code, done->functions->str);
    g_string_append_c(code, '\n');
    g_string_free(done->prototypes, true);
    g_string_free(done->checks, true);
    g_string_free(done->functions, true);
    g_hash_table_unref(done->check_numbers);
    g_hash_table_unref(done->fields);
}

writer begin_function(unit *in) {
    static const char *const usual_locals[] = {"s", "m", "frame", "root", "inputs", "number"};
    writer made = {.unit = in,
                   .memory = in->out->memory,
                   .text = g_string_sized_new(1024),
                   .locals = g_hash_table_new(g_str_hash, g_str_equal),
                   .indent = 1,
                   .fail = "return false"};
    for (size_t i = 0; i < G_N_ELEMENTS(usual_locals); i++)
        reserve_name(made.locals, usual_locals[i]);
    return made;
}

void declare_function(writer *to, const char *signature) {
    append(to->text, "\nstatic %s {\n", signature);
}

void end_function(writer *done) {
    GString *functions = done->unit->functions;
    g_string_append(functions, done->text->str);
    g_string_append(functions, strstr(done->text->str, "\n#line") ? "}\n" OWN_LINES : "}\n");
    g_string_free(done->text, true);
    g_hash_table_unref(done->locals);
}

static const char *helper_signature(const unit *in, const char *name) {
    return pool_format(in->out->memory, "bool %s(UNUSED rw_scope *s, UNUSED struct %s_frame *m)",
                       name, in->name);
}

const char *new_helper(unit *in, const char *purpose) {
    const char *name = new_global(in->out, in->name, purpose);
    append(in->prototypes, "static %s;\n", helper_signature(in, name));
    return name;
}

writer begin_helper(const writer *outer, const char *name) {
    writer made = begin_function(outer->unit);
    declare_function(&made, helper_signature(outer->unit, name));
    made.explains = outer->explains;
    made.repeats = outer->repeats;
    made.progress = outer->progress;
    return made;
}

void declare_frame(writer *to) {
    line(to, "UNUSED struct %s_frame frame = {0}, *m = &frame;", to->unit->name);
}

void line(writer *to, const char *format, ...) {
    for (int i = 0; i < to->indent; i++)
        g_string_append_len(to->text, "    ", 4);
    va_list arguments;
    va_start(arguments, format);
    append_arguments(to->text, format, arguments);
    va_end(arguments);
    g_string_append_c(to->text, '\n');
}

void open_block(writer *to, const char *head) {
    line(to, "%s {", head);
    to->indent++;
}

void close_block(writer *to) {
    to->indent--;
    line(to, "}");
}

void point_at(writer *to, location place) {
    append(to->text, "#line %d %s\n", location_line(place),
           quoted_path(to->unit->out, place.source));
}

const char *slot(const variable *of) {
    return representative(of)->c_text;
}

const char *slot_field(const variable *of) {
    return field_of(representative(of));
}

variable *new_slot(unit *in, const char *purpose) {
    vector *slots = &in->routine->variables;
    variable *made = NEW(in->out->memory, variable, .purpose = purpose, .slot = (int)slots->len);
    vector_push(in->out->memory, slots, made);
    name_slot(in, made, purpose);
    return made;
}

const char *new_local(writer *to, const char *words) {
    return claim_local_name(to->memory, to->locals, words);
}

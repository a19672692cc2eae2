// The frames, functions and lines that compiled routines are made of.
#include "compiler/emit/emit.h"

#include <string.h>

unit begin_unit(emitter *out, routine *of, const char *name) {
    return (unit){.out = out,
                  .routine = of,
                  .name = name,
                  .prototypes = g_string_new(NULL),
                  .checks = g_string_new(NULL),
                  .functions = g_string_new(NULL),
                  .check_numbers = g_hash_table_new(NULL, NULL)};
}

static void append_frame(GString *code, const unit *of) {
    if (of->routine->variables.len == 0)
        return;
    append(code, "struct %s_frame {\n    rw_term", of->name);
    EACH (const variable, each, &of->routine->variables) {
        g_string_append(code, each_index == 0 ? " " : each_index % 8 ? ", " : ",\n        ");
        g_string_append(code, slot_field(of->out->memory, each));
    }
    g_string_append(code, ";\n};\n");
}

void end_unit(unit *done) {
    GString *code = done->out->code;
    append_frame(code, done);
    if (done->check_count > 0)
        append(code, "static const rw_check %s_checks[] = {\n%s};\n", done->name,
               done->checks->str);
    g_string_append(code, done->prototypes->str);
    g_string_append(code, done->functions->str);
    g_string_append_c(code, '\n');
    g_string_free(done->prototypes, true);
    g_string_free(done->checks, true);
    g_string_free(done->functions, true);
    g_hash_table_unref(done->check_numbers);
}

writer begin_function(unit *in, const char *signature) {
    writer made = {.unit = in,
                   .memory = in->out->memory,
                   .text = g_string_sized_new(1024),
                   .indent = 1,
                   .fail = "return false"};
    append(made.text, "\nstatic %s {\n", signature);
    return made;
}

void end_function(writer *done) {
    GString *functions = done->unit->functions;
    g_string_append(functions, done->text->str);
    g_string_append(functions, strstr(done->text->str, "\n#line") ? "}\n" OWN_LINES : "}\n");
    g_string_free(done->text, true);
}

static const char *helper_signature(const unit *in, const char *name) {
    return pool_format(in->out->memory, "bool %s(UNUSED rw_scope *s, UNUSED struct %s_frame *m)",
                       name, in->name);
}

const char *new_helper(unit *in) {
    const char *name = pool_format(in->out->memory, "%s_part%d", in->name, ++in->helper_count);
    append(in->prototypes, "static %s;\n", helper_signature(in, name));
    return name;
}

writer begin_helper(const writer *outer, const char *name) {
    writer made = begin_function(outer->unit, helper_signature(outer->unit, name));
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

// The number keeps names apart, and away from C's keywords and macros.
const char *slot_field(pool *memory, const variable *of) {
    const char *name = of->name ? of->name + strspn(of->name, "_0123456789") : "";
    return pool_format(memory, "%s_%d", *name ? name : "t", of->slot);
}

const char *slot(writer *to, const variable *of) {
    variable *shared = representative(of);
    if (!shared->c_text)
        shared->c_text = pool_format(to->memory, "m->%s", slot_field(to->memory, shared));
    return shared->c_text;
}

variable *new_slot(unit *in) {
    vector *slots = &in->routine->variables;
    variable *made = NEW(in->out->memory, variable, .slot = (int)slots->len);
    vector_push(in->out->memory, slots, made);
    return made;
}

const char *new_local(writer *to, const char *stem) {
    return pool_format(to->memory, "%s%d", stem, ++to->unit->local_count);
}

// A rule's constraints as data: an array of rw_form, in which the parts of each lie side by side.
#include "compiler/emit/emit.h"

#include <inttypes.h>
#include <string.h>

typedef struct layout {
    unit *in;
    pool *memory;
    vector entries;      // Of constraint.
    GHashTable *demands; // Variables, to the index of their demand, which is laid out once.
} layout;

static const char *const kind_names[] = {
    [C_ALL] = "ALL",       [C_EITHER] = "EITHER",     [C_BIND] = "VARIABLE",
    [C_EQUAL] = "LITERAL", [C_CONSTANT] = "CONSTANT", [C_GUARD] = "GUARD",
    [C_ON] = "ON",         [C_NODE] = "NODE",         [C_OPS] = "OPS",
    [C_ATTR] = "ATTR",     [C_LIST] = "LIST",         [C_TREE] = "TREE",
    [C_CHAIN] = "CHAIN",   [C_EACH] = "EACH",         [C_SHARED] = "SHARED",
    [C_OUTPUTS] = "ALL",   [C_READER] = "ROOT",       [C_SIBLINGS] = "SIBLINGS",
    [C_PORT] = "PORT",
};

const char *term_initializer(pool *memory, const expr *of) {
    switch (of->kind) {
    case X_NONE: return "{.kind = RW_TERM_NONE}";
    case X_BOOL: return pool_format(memory, "{RW_TERM_BOOL, .integer = %" PRId64 "}", of->integer);
    case X_INT: return pool_format(memory, "{RW_TERM_INT, .integer = %" PRId64 "}", of->integer);
    case X_FLOAT:
        return pool_format(memory, "{RW_TERM_FLOAT, .real = %s}", c_real(memory, of->real));
    case X_DTYPE: return pool_format(memory, "{RW_TERM_DTYPE, .integer = %s}", of->text);
    case X_STRING:
        return pool_format(memory, "{RW_TERM_STRING, %zu, .text = %s}", strlen(of->text),
                           c_string(memory, of->text));
    default: return NULL;
    }
}

static const char *literal_field(layout *all, const expr *value) {
    const char *initializer = term_initializer(all->memory, value);
    if (initializer)
        return pool_format(all->memory, ".literal = %s", initializer);
    const char *name = new_global(all->in->out, all->in->name, "literal");
    writer to = begin_function(all->in);
    declare_function(&to, pool_format(all->memory, "rw_term %s(UNUSED rw_scope *s)", name));
    declare_frame(&to);
    line(&to, "return %s;", emit_expr(&to, value));
    end_function(&to);
    return pool_format(all->memory, ".compute = %s", name);
}

static void append_parts(layout *all, GString *text, guint first, guint count) {
    if (count > 0)
        append(text, ", .part_count = %u, .parts = %s + %u", count, all->in->form_name, first);
}

static void append_variable(layout *all, GString *text, const variable *of, bool with_demand) {
    append(text, "VARIABLE, .slot = %d, .name = %s", of->slot, c_string(all->memory, of->name));
    if (!with_demand || !of->demand)
        return;
    if (!g_hash_table_contains(all->demands, of)) {
        g_hash_table_insert(all->demands, (void *)of, GUINT_TO_POINTER(all->entries.len));
        vector_push(all->memory, &all->entries, of->demand);
    }
    append_parts(all, text, GPOINTER_TO_UINT(g_hash_table_lookup(all->demands, of)), 1);
}

static void append_fields(layout *all, GString *text, const constraint *of) {
    if (of->ops)
        append(text, ", .ops = %s, .minimum = %d", op_set_list(all->in->out, of->ops), of->minimum);
    if (of->kind == C_ATTR)
        append(text, ", .name = %s", c_string(all->memory, of->name));
    if (of->kind == C_ALL && of->name)
        append(text, ", .name = %s", c_string(all->memory, of->name));
    if (of->kind == C_ON)
        append(text, ", .slot = %d",
               expr_variable(of->value) ? expr_variable(of->value)->slot : -1);
    if (of->kind == C_EQUAL)
        append(text, ", %s", literal_field(all, of->value));
    if (of->kind == C_GUARD)
        append(text, ", .check = %s + %d", all->in->checks_name,
               check_number(all->in, of, "GUARD"));
    guint first = all->entries.len;
    if (of->inner)
        vector_push(all->memory, &all->entries, of->inner);
    EACH (const constraint, part, &of->parts)
        if (kind_names[part->kind] || of->kind != C_ALL)
            vector_push(all->memory, &all->entries, part);
    append_parts(all, text, first, all->entries.len - first);
}

static void append_entry(layout *all, GString *text, const constraint *of) {
    g_string_append(text, "    {.kind = RW_FORM_");
    if (of->kind == C_BIND) {
        append_variable(all, text, representative(of->variable), true);
    } else if (of->kind == C_EQUAL && expr_variable(of->value)) {
        append_variable(all, text, expr_variable(of->value), false);
    } else if (!kind_names[of->kind] || (of->kind == C_EQUAL && of->reads.len > 0)) {
        g_string_append(text, "ALL");
    } else {
        g_string_append(text, kind_names[of->kind]);
        append_fields(all, text, of);
    }
    g_string_append(text, of->is_spread ? ", .is_spread = true},\n" : "},\n");
}

void emit_form(unit *in, const rule *of) {
    g_autoptr(GHashTable) demands = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    layout all = {in, in->out->memory, .demands = demands};
    vector_push(all.memory, &all.entries, of->pattern);
    EACH (const constraint, entry, &all.entries)
        append_entry(&all, text, entry);
    append(in->functions, "static const rw_form %s[%u] = {\n%s};\n", in->form_name, all.entries.len,
           text->str);
}

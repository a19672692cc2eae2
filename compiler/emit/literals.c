// The numbers, strings, dtypes and ops that a rule names, by which its tests are steered. Those of
// the functions that it calls count too, and so do the meanings of users' ops.
#include "compiler/emit/emit.h"

#include <string.h>

enum { MAX_LITERALS = 96 };

typedef struct harvest {
    emitter *out;
    GHashTable *seen;
    GPtrArray *initializers;
} harvest;

static void gather_expr(harvest *all, const expr *of);

static void add(harvest *all, const char *initializer) {
    if (initializer && all->initializers->len < MAX_LITERALS &&
        !g_ptr_array_find_with_equal_func(all->initializers, initializer, g_str_equal, NULL))
        g_ptr_array_add(all->initializers, (char *)initializer);
}

static void gather_meanings(harvest *all, const op *of) {
    EACH (const op_version, version, &of->versions)
        if (version->meaning && !version->home->is_prelude)
            gather_expr(all, version->meaning->body);
}

static void gather_constraint(harvest *all, const constraint *of) {
    if (!of || !g_hash_table_add(all->seen, (void *)of))
        return;
    if (of->kind == C_EQUAL || of->kind == C_GUARD || of->kind == C_ON)
        gather_expr(all, of->value);
    if (of->kind == C_LET)
        gather_expr(all, of->clause->value);
    if (of->kind == C_BIND)
        gather_constraint(all, representative(of->variable)->demand);
    if (of->ops)
        EACH (const op, member, &of->ops->members)
            gather_meanings(all, member);
    gather_constraint(all, of->inner);
    EACH (const constraint, part, &of->parts)
        gather_constraint(all, part);
}

static void gather_expr(harvest *all, const expr *of) {
    if (!of || !g_hash_table_add(all->seen, (void *)of))
        return;
    if (of->kind != X_NONE && of->kind != X_BOOL)
        add(all, term_initializer(all->out->memory, of));
    if (of->kind == X_OP) {
        add(all, pool_format(all->out->memory, "{RW_TERM_OP, .op = &%s}",
                             op_name_record(all->out, of->op)));
        gather_meanings(all, of->op);
    }
    if (of->kind == X_CALL)
        gather_expr(all, of->function->routine.body);
    if (of->kind == X_IS)
        gather_constraint(all, of->constraint);
    if (of->kind == X_BUILD)
        EACH (const setting, each, &of->settings)
            gather_expr(all, each->value);
    if (of->kind == X_LET || of->kind == X_COMPREHENSION)
        EACH (const clause, each, &of->clauses)
            gather_expr(all, each->value);
    gather_expr(all, of->first);
    gather_expr(all, of->second);
    gather_expr(all, of->third);
    EACH (const expr, item, &of->items)
        gather_expr(all, item);
}

void emit_literals(emitter *out, const rule *of, GString *fields) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) initializers = g_ptr_array_new();
    harvest all = {out, seen, initializers};
    gather_constraint(&all, of->pattern);
    gather_expr(&all, of->results);
    if (initializers->len == 0)
        return;
    append(fields, "     .literal_count = %u, .literals = (const rw_term[]){\n", initializers->len);
    EACH (const char, initializer, initializers)
        append(fields, "         %s,\n", initializer);
    g_string_append(fields, "     },\n");
}

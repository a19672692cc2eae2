// Variables and the names that they go by.
#include "compiler/lower/lower.h"

#include <string.h>

lowering lowering_of(program *whole, routine *into, const module *home) {
    return (lowering){whole, whole->memory, into, .home = home,
                      .earlier_complaints = whole->complaints};
}

bool has_complained(const lowering *context) {
    return context->whole->complaints > context->earlier_complaints;
}

variable *new_variable(lowering *context, const char *purpose, type of) {
    vector *slots = &context->routine->variables;
    variable *made = NEW(context->memory, variable, .purpose = purpose, .type = of,
                         .slot = (int)slots->len, .is_shared = context->is_sharing);
    vector_push(context->memory, slots, made);
    return made;
}

variable *bind_name(lowering *context, const ast_name *name, type of) {
    if (strchr(name->text, '.'))
        complain(context->whole, name->place, "the name of a variable cannot have a dot");
    variable *made = new_variable(context, NULL, of);
    made->name = name->text;
    made->place = name->place;
    note_mention(context->whole, name, (mention){.kind = MENTION_BINDING, .variable = made});
    context->bound = NEW(context->memory, binding, name->text, made, context->bound);
    return made;
}

variable *find_variable(const lowering *context, const char *name) {
    for (const binding *at = context->bound; at; at = at->outer)
        if (strcmp(at->name, name) == 0)
            return at->variable;
    return NULL;
}

expr *read_variable(lowering *context, variable *read) {
    read->is_used = true;
    constraint *reader = context->reader;
    if (reader && read->slot < context->first_unread && !vector_has(&reader->reads, read))
        vector_push(context->memory, &reader->reads, read);
    expr *made = new_expr(context, X_VARIABLE, read->type);
    made->variable = read;
    return made;
}

vector bindings_since(const lowering *context, const binding *since) {
    vector found = {0};
    for (const binding *at = context->bound; at != since; at = at->outer)
        vector_push(context->memory, &found, at);
    for (guint i = 0; i < found.len / 2; i++) {
        void *later = found.pdata[i];
        found.pdata[i] = found.pdata[found.len - 1 - i];
        found.pdata[found.len - 1 - i] = later;
    }
    return found;
}

bool looks_like_op(const char *name) {
    const char *dot = strrchr(name, '.'), *last = dot ? dot + 1 : name;
    return g_ascii_isupper(last[strspn(last, "_")]) && strlen(last) > 1;
}

// A variable matches anything, so one that was meant as a test would make its rule wrong.
static void report_unused(lowering *context, const variable *bound) {
    program *whole = context->whole;
    const char *name = bound->name;
    const symbol *hidden = bound->is_bare ? find_symbol(context->home, name) : NULL;
    if (hidden && (hidden->kind == SYMBOL_TRAIT || hidden->kind == SYMBOL_CONSTANT)) {
        complain(whole, bound->place,
                 "`%s` is a variable here, and is never used; write `_:%s` to test for %s, or "
                 "else `_%s`",
                 name, name, symbol_kind_text(hidden->kind), name);
    } else if (bound->is_bare && type_is(bound->type, TYPE_STRING) && looks_like_op(name)) {
        complain(whole, bound->place,
                 "`%s` is a variable, and is never used; a string goes in quotes", name);
    } else if (bound->stands_for_test || (bound->is_bare && looks_like_op(name))) {
        suggestion search = {.written = name};
        suggest_symbols(whole, context->home, &search,
                        1 << SYMBOL_OP | 1 << SYMBOL_TRAIT | 1 << SYMBOL_CONSTANT);
        complain_unknown(whole, bound->place, looks_like_op(name) ? "op" : "trait", &search);
    } else if (!context->routine->is_search && is_first_report(whole, bound->place)) {
        report_warning(whole->report, bound->place,
                       "`%s` is never used; write `_%s` if that is meant", name, name);
        report_replacement(whole->report, pool_format(context->memory, "_%s", name));
    }
}

void check_unused(lowering *context, const binding *since) {
    program *whole = context->whole;
    if (has_complained(context) || !program_owns(whole, context->home))
        return;
    vector bindings = bindings_since(context, since);
    EACH (const binding, at, &bindings) {
        const variable *bound = at->variable;
        if (!bound->is_used && bound->name && bound->name[0] != '_')
            report_unused(context, bound);
    }
}

// Rules as S-expressions, for `rwgraph prove`, which reasons about guards and replacements that it
// could only run if they were C. A kind of constraint or expression with no name here is `unknown`.
#include "compiler/compile.h"
#include "compiler/emit/emit.h"

#include <inttypes.h>

typedef struct printer {
    GString *text;
    pool *memory;
    vector functions; // Those that are called.
} printer;

static const char *const expr_names[] = {
    [X_NONE] = "none",
    [X_BOOL] = "bool",
    [X_INT] = "int",
    [X_FLOAT] = "float",
    [X_STRING] = "string",
    [X_DTYPE] = "dtype",
    [X_OP] = "op",
    [X_VARIABLE] = "variable",
    [X_LIST] = "list",
    [X_SPREAD] = "spread",
    [X_PRIMITIVE] = "primitive",
    [X_CONVERT] = "convert",
    [X_ATTRIBUTE] = "attribute",
    [X_PROVEN] = "proven",
    [X_AND] = "and",
    [X_OR] = "or",
    [X_IF] = "if",
    [X_REQUIRE] = "require",
    [X_LET] = "let",
    [X_COMPREHENSION] = "comprehension",
    [X_CALL] = "call",
    [X_BUILD] = "build",
    [X_IS] = "is",
};

static const char *const constraint_names[] = {
    [C_ALL] = "all",     [C_EITHER] = "either", [C_NOT] = "not",           [C_BIND] = "bind",
    [C_CLEAR] = "clear", [C_EQUAL] = "equal",   [C_CONSTANT] = "constant", [C_GUARD] = "guard",
    [C_LET] = "define",  [C_ON] = "on",         [C_DEMAND] = "demand",     [C_NODE] = "node",
    [C_OPS] = "ops",     [C_ATTR] = "attr",     [C_LIST] = "items",        [C_TREE] = "tree",
    [C_CHAIN] = "chain",
};

static void print_expr(printer *to, const expr *of);
static void print_constraint(printer *to, const constraint *of);

static void print_string(printer *to, const char *text) {
    g_autofree char *escaped = g_strescape(text, NULL);
    append(to->text, " \"%s\"", escaped);
}

static void print_slot(printer *to, const variable *of) {
    append(to->text, " %d", representative(of)->slot);
}

static void print_slots(printer *to, const vector *variables) {
    append(to->text, " (slots");
    EACH (const variable, each, variables)
        print_slot(to, each);
    append(to->text, ")");
}

// Its dialect, its name, its key, and the key of the op that it is `like`, or 0.
static void print_op(printer *to, const op *of) {
    print_string(to, of->dialect);
    print_string(to, of->name);
    append(to->text, " %" PRIu64 " %" PRIu64, of->key, of->original ? of->original->key : 0);
}

static void print_op_set(printer *to, const op_set *ops) {
    append(to->text, ops->open_traits ? " (open" : " (closed");
    EACH (const op, member, &ops->members) {
        append(to->text, " (op");
        print_op(to, member);
        append(to->text, ")");
    }
    append(to->text, ")");
}

static void print_clause(printer *to, const clause *of) {
    append(to->text, of->kind == CLAUSE_IF ? " (filter" : of->unpacks ? " (unpack" : " (name");
    print_slots(to, &of->variables);
    print_expr(to, of->value);
    append(to->text, ")");
}

static void print_callee(printer *to, const function *callee) {
    if (!vector_has(&to->functions, callee))
        vector_push(to->memory, &to->functions, callee);
    append(to->text, " %d", callee->id);
}

static void print_detail(printer *to, const expr *of) {
    switch (of->kind) {
    case X_BOOL:
    case X_INT: append(to->text, " %" PRId64, of->integer); break;
    case X_FLOAT: append(to->text, " %a", of->real); break;
    case X_STRING:
    case X_DTYPE:
    case X_PRIMITIVE:
    case X_ATTRIBUTE: print_string(to, of->text); break;
    case X_OP: print_op(to, of->op); break;
    case X_VARIABLE: print_slot(to, of->variable); break;
    case X_CALL: print_callee(to, of->function); break;
    case X_IS: print_constraint(to, of->constraint); break;
    case X_CONVERT:
        append(to->text, " %s %d", base_types[of->type.base].name, of->type.list_depth);
        break;
    default: break;
    }
}

static void print_expr(printer *to, const expr *of) {
    const char *name = of->kind < G_N_ELEMENTS(expr_names) ? expr_names[of->kind] : NULL;
    bool is_record =
        type_is(of->type, TYPE_RECORD) && (of->kind == X_LIST || of->kind == X_CONVERT);
    append(to->text, " (%s", name && !is_record ? name : "unknown");
    print_detail(to, of);
    const expr *children[] = {of->first, of->second, of->third};
    for (size_t i = 0; i < G_N_ELEMENTS(children) && children[i]; i++)
        print_expr(to, children[i]);
    EACH (const expr, item, &of->items)
        print_expr(to, item);
    if (of->kind == X_LET || of->kind == X_COMPREHENSION)
        EACH (const clause, each, &of->clauses)
            print_clause(to, each);
    if (of->kind == X_BUILD)
        EACH (const setting, each, &of->settings) {
            append(to->text, each->name ? " (set" : " (carry");
            print_string(to, each->name ? each->name : "");
            print_expr(to, each->value);
            append(to->text, ")");
        }
    append(to->text, ")");
}

static void print_constraint(printer *to, const constraint *of) {
    constraint_kind kind = of->kind;
    const char *name = kind < G_N_ELEMENTS(constraint_names) ? constraint_names[kind] : NULL;
    append(to->text, of->is_spread ? " (run (%s" : " (%s", name ? name : "unknown");
    if (of->ops)
        print_op_set(to, of->ops);
    if (kind == C_BIND || kind == C_CLEAR || kind == C_DEMAND || kind == C_CHAIN)
        print_slot(to, of->variable);
    if (kind == C_EQUAL || kind == C_GUARD || kind == C_ON)
        print_expr(to, of->value);
    if (kind == C_LET)
        print_clause(to, of->clause);
    if (kind == C_ATTR)
        print_string(to, of->name ? of->name : "");
    if (kind == C_DEMAND)
        print_constraint(to, representative(of->variable)->demand);
    if (of->inner)
        print_constraint(to, of->inner);
    EACH (const constraint, part, &of->parts)
        print_constraint(to, part);
    append(to->text, of->is_spread ? "))" : ")");
}

static void print_function(printer *to, const function *of) {
    bool is_builtin = !of->syntax->body && of->home->is_prelude;
    append(to->text, "(%s %d",
           of->syntax->body ? "function"
           : is_builtin     ? "builtin"
                            : "extern",
           of->id);
    print_string(to, of->syntax->name->text);
    append(to->text, " %u", of->routine.variables.len);
    print_slots(to, &of->routine.parameters);
    if (of->syntax->body)
        print_expr(to, of->routine.body);
    append(to->text, ")\n");
}

void compilation_state(compilation *checked, GString *text) {
    printer to = {text, checked->program->memory, {0}};
    EACH (const rule, each, &checked->program->rules) {
        append(text, "(rule");
        print_string(&to, each->name);
        append(text, " %u", each->routine.variables.len);
        print_constraint(&to, each->pattern);
        print_expr(&to, each->results);
        append(text, ")\n");
    }
    // The list grows as its functions call others.
    EACH (const function, each, &to.functions)
        print_function(&to, each);
}

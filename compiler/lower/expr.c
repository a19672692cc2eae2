// Checking expressions, but for calls.
#include "compiler/lower/lower.h"

#include <math.h>
#include <string.h>

expr *new_expr(lowering *context, expr_kind kind, type of) {
    return NEW(context->memory, expr, .kind = kind, .type = of);
}

expr *failed_expr(lowering *context) {
    return new_expr(context, X_NONE, SCALAR(TYPE_ANY));
}

static expr *around(lowering *context, expr_kind kind, type of, expr *first, expr *second) {
    return NEW(context->memory, expr, .kind = kind, .type = of, .first = first, .second = second);
}

static expr *primitive(lowering *context, const char *name, type of, expr *first, expr *second) {
    expr *made = new_expr(context, X_PRIMITIVE, of);
    made->text = name;
    vector_push(context->memory, &made->items, first);
    if (second)
        vector_push(context->memory, &made->items, second);
    return made;
}

bool check_type(lowering *context, const expr *given, type wanted, location place,
                const char *what) {
    if (type_fits(given->type, wanted))
        return true;
    complain(context->whole, place, "%s must be `%s`, not `%s`", what,
             type_text(context->memory, wanted), type_text(context->memory, given->type));
    return false;
}

expr *converted(lowering *context, expr *given, type wanted) {
    if (!type_needs_conversion(given->type, wanted))
        return given;
    return around(context, X_CONVERT, wanted, given, NULL);
}

static expr *lower_as(lowering *context, const ast_expr *syntax, type wanted, const char *what) {
    expr *given = lower_expr(context, syntax);
    check_type(context, given, wanted, syntax->place, what);
    return converted(context, given, wanted);
}

expr *lower_condition(lowering *context, const ast_expr *syntax) {
    expr *given = lower_expr(context, syntax);
    // A value would fit, as data, but is far more often a slip for `x != none`.
    if (type_is(given->type, TYPE_VALUE))
        complain(context->whole, syntax->place, "a condition must be `bool`, not `value`");
    check_type(context, given, SCALAR(TYPE_BOOL), syntax->place, "a condition");
    return converted(context, given, SCALAR(TYPE_BOOL));
}

static expr *lower_list_operand(lowering *context, const ast_expr *syntax) {
    expr *given = lower_expr(context, syntax);
    if (!type_has_items(given->type))
        complain(context->whole, syntax->place, "a list is needed here, not `%s`",
                 type_text(context->memory, given->type));
    return given;
}

// ---- Names

// A Placeholder has the attributes `shape` and `dtype`, so tests would not show this slip.
static void check_not_function(lowering *context, const ast_name *name) {
    const symbol *found = find_symbol(context->whole->prelude, name->text);
    if (!found || found->kind != SYMBOL_FUNCTION || found->function->syntax->parameters->len != 1)
        return;
    if (!g_hash_table_contains(context->whole->attr_names, name->text))
        complain(context->whole, name->place, "`%s` is a function; write `%s(v)`", name->text,
                 name->text);
    else if (is_first_report(context->whole, name->place))
        report_warning(context->whole->report, name->place,
                       "few ops have the attribute `%s`; write `%s(v)` for any value, or `attr(v, "
                       "\"%s\")` if that is meant",
                       name->text, name->text, name->text);
}

static expr *attribute_of(lowering *context, expr *owner, const ast_name *name, location place) {
    if (type_is(owner->type, TYPE_RECORD))
        return lower_field(context, owner, name);
    check_type(context, owner, SCALAR(TYPE_VALUE), place, "what has attributes");
    context->routine->uses_attrs = true;
    const op_set *ops = owner->kind == X_VARIABLE ? owner->variable->ops : NULL;
    if (!ops && owner->kind == X_VARIABLE && owner->variable->is_bare)
        check_not_function(context, name);
    expr *made = around(context, X_ATTRIBUTE, resolve_attr(context->whole, ops, name), owner, NULL);
    made->text = name->text;
    return made;
}

static expr *lower_builtin_name(lowering *context, const char *name) {
    static const struct {
        const char *name;
        double real;
    } numbers[] = {{"inf", INFINITY}, {"nan", NAN}, {"pi", G_PI}};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (strcmp(numbers[i].name, name) == 0)
            return NEW(context->memory, expr, X_FLOAT, SCALAR(TYPE_FLOAT), .real = numbers[i].real);
    const char *dtype = dtype_constant(name);
    return dtype ? NEW(context->memory, expr, X_DTYPE, SCALAR(TYPE_DTYPE), .text = dtype) : NULL;
}

bool is_builtin_name(lowering *context, const char *name) {
    return lower_builtin_name(context, name);
}

// `mm.transpose_a` is one token, as `onnx.Conv` is.
static expr *lower_dotted_name(lowering *context, const ast_name *name, const char *dot) {
    guint length = (guint)(dot - name->text);
    ast_name owner = *name, field = *name;
    owner.text = pool_format(context->memory, "%.*s", (int)length, name->text);
    owner.place.length = length;
    field.text = dot + 1;
    field.place.offset += length + 1;
    field.place.length -= length + 1;
    return attribute_of(context, lower_name(context, &owner), &field, owner.place);
}

static void complain_of_name(lowering *context, const ast_name *name) {
    suggestion search = {.written = name->text};
    bool is_op = looks_like_op(name->text);
    for (const binding *at = context->bound; at; at = at->outer)
        if (at->variable->name)
            suggestion_consider(&search, at->name);
    for (int i = 0; dtype_names[i]; i++)
        suggestion_consider(&search, dtype_names[i]);
    suggest_symbols(context->whole, context->home, &search,
                    is_op ? 1 << SYMBOL_OP : 1 << SYMBOL_CONSTANT);
    if (context->is_example && !is_op && !search.best)
        complain(context->whole, name->place, "`%s` needs a type, as in `with %s: f32[2, 3]`",
                 name->text, name->text);
    complain_unknown(context->whole, name->place, is_op ? "op" : "variable", &search);
}

expr *op_expr(lowering *context, const op *named) {
    ((op *)context->whole->ops.pdata[named->id])->is_built = true;
    return NEW(context->memory, expr, X_OP, SCALAR(TYPE_OP), .op = named);
}

expr *lower_name(lowering *context, const ast_name *name) {
    variable *bound = find_variable(context, name->text);
    note_mention(context->whole, name,
                 (mention){.kind = MENTION_EXPRESSION, .variable = bound, .scope = context->bound});
    if (bound)
        return read_variable(context, bound);
    const symbol *found = find_symbol(context->home, name->text);
    if (found && found->kind == SYMBOL_OP)
        return op_expr(context, found->op);
    if (found && found->kind == SYMBOL_CONSTANT)
        return call_function(context, found->function, name, &(GPtrArray){0});
    expr *builtin = lower_builtin_name(context, name->text);
    if (builtin)
        return builtin;
    const char *dot = strrchr(name->text, '.');
    if (dot && !g_str_has_prefix(name->text, "onnx."))
        return lower_dotted_name(context, name, dot);
    if (found && found->kind == SYMBOL_RECORD)
        complain(context->whole, name->place, "the record `%s` needs its fields", name->text);
    else if (found && found->kind != SYMBOL_FUNCTION)
        complain(context->whole, name->place, "`%s` is %s, which only a pattern can use",
                 name->text, symbol_kind_text(found->kind));
    else
        complain_of_name(context, name);
    return failed_expr(context);
}

// ---- Operators

void check_comparable(lowering *context, type a, type b, location place) {
    if (!type_fits(a, b) && !type_fits(b, a))
        complain(context->whole, place, "cannot compare `%s` with `%s`",
                 type_text(context->memory, a), type_text(context->memory, b));
}

static type arithmetic_type(lowering *context, const ast_expr *syntax, type a, type b) {
    if (syntax->operation == OPERATOR_ADD && syntax->kind == EXPR_BINARY) {
        type text = SCALAR(TYPE_STRING);
        if ((types_equal(a, text) && type_fits(b, text)) ||
            (types_equal(b, text) && type_fits(a, text)))
            return text;
        if ((!type_is_numeric(a) || !type_is_numeric(b)) && type_has_items(a) && type_has_items(b))
            return a.list_depth && b.list_depth ? type_join(a, b)
                                                : list_of(type_join(item_type(a), item_type(b)));
    }
    if (!type_is_numeric(a) || !type_is_numeric(b)) {
        complain(context->whole, syntax->place, "a number is needed here, not `%s`",
                 type_text(context->memory, type_is_numeric(a) ? b : a));
        return SCALAR(TYPE_ANY);
    }
    if (a.base == TYPE_FLOAT || b.base == TYPE_FLOAT || syntax->operation == OPERATOR_DIVIDE)
        return SCALAR(TYPE_FLOAT);
    return SCALAR(a.base == TYPE_INT && b.base == TYPE_INT ? TYPE_INT : TYPE_ANY);
}

// An operand of arithmetic. In `Mul(x, 2) -> x + x`, nothing suggests that x is a constant.
static expr *lower_number(lowering *context, const ast_expr *syntax) {
    const variable *read =
        syntax->kind == EXPR_NAME ? find_variable(context, syntax->name->text) : NULL;
    if (context->builds && read && read->is_operand && type_is(read->type, TYPE_VALUE) &&
        !read->is_constant && !read->is_used && is_first_report(context->whole, syntax->place))
        report_warning(context->whole->report, syntax->place,
                       "an operator reads a constant and builds no node; write an op, such as "
                       "`Mul(a, b)`, or `data(%s)` if it is a constant",
                       read->name);
    return lower_expr(context, syntax);
}

static expr *lower_binary(lowering *context, const ast_expr *syntax) {
    static const struct {
        const char *name;
        bool swaps, negates;
    } operators[] = {
        [OPERATOR_EQUAL] = {.name = "rw_term_equal"},
        [OPERATOR_NOT_EQUAL] = {.name = "rw_term_equal", .negates = true},
        [OPERATOR_LESS] = {.name = "rw_term_less"},
        [OPERATOR_LESS_EQUAL] = {.name = "rw_term_less_equal"},
        [OPERATOR_GREATER] = {.name = "rw_term_less", .swaps = true},
        [OPERATOR_GREATER_EQUAL] = {.name = "rw_term_less_equal", .swaps = true},
        [OPERATOR_IN] = {.name = "rw_term_in"},
        [OPERATOR_NOT_IN] = {.name = "rw_term_in", .negates = true},
        [OPERATOR_ADD] = {.name = "rw_term_add"},
        [OPERATOR_SUBTRACT] = {.name = "rw_term_subtract"},
        [OPERATOR_MULTIPLY] = {.name = "rw_term_multiply"},
        [OPERATOR_DIVIDE] = {.name = "rw_term_divide"},
        [OPERATOR_FLOOR_DIVIDE] = {.name = "rw_term_floor_divide"},
        [OPERATOR_MODULO] = {.name = "rw_term_modulo"},
    };
    ast_operator operation = syntax->operation;
    type result = SCALAR(TYPE_BOOL);
    if (operation == OPERATOR_AND || operation == OPERATOR_OR) {
        expr *first = lower_condition(context, syntax->first);
        return around(context, operation == OPERATOR_AND ? X_AND : X_OR, result, first,
                      lower_condition(context, syntax->second));
    }
    bool is_membership = operation == OPERATOR_IN || operation == OPERATOR_NOT_IN;
    expr *(*lower_side)(lowering *, const ast_expr *) =
        operation >= OPERATOR_ADD ? lower_number : lower_expr;
    expr *a = lower_side(context, syntax->first);
    expr *b = (is_membership ? lower_list_operand : lower_side)(context, syntax->second);
    if (is_membership || operation == OPERATOR_EQUAL || operation == OPERATOR_NOT_EQUAL) {
        check_comparable(context, a->type, is_membership ? item_type(b->type) : b->type,
                         syntax->place);
        check_compared_name(context, a, syntax->second);
        check_compared_name(context, b, syntax->first);
    } else {
        type number = arithmetic_type(context, syntax, a->type, b->type);
        result = operation >= OPERATOR_ADD ? number : result;
    }
    bool swaps = operators[operation].swaps;
    expr *made =
        primitive(context, operators[operation].name, result, swaps ? b : a, swaps ? a : b);
    return operators[operation].negates ? primitive(context, "rw_term_not", result, made, NULL)
                                        : made;
}

static expr *lower_negation(lowering *context, const ast_expr *syntax) {
    expr *operand = lower_number(context, syntax->first);
    if (operand->kind == X_INT)
        operand->integer = -operand->integer;
    else if (operand->kind == X_FLOAT)
        operand->real = -operand->real;
    else
        return primitive(context, "rw_term_negate",
                         arithmetic_type(context, syntax, operand->type, operand->type), operand,
                         NULL);
    return operand;
}

static expr *lower_index(lowering *context, const ast_expr *syntax) {
    return syntax ? lower_as(context, syntax, SCALAR(TYPE_INT), "an index")
                  : new_expr(context, X_NONE, SCALAR(TYPE_NONE));
}

static expr *lower_subscript(lowering *context, const ast_expr *syntax) {
    expr *list = lower_list_operand(context, syntax->first);
    expr *index = lower_index(context, syntax->second);
    if (syntax->kind == EXPR_INDEX)
        return primitive(context, "rw_term_index", item_type(list->type), list, index);
    expr *made = primitive(context, "rw_term_slice", list_of(item_type(list->type)), list, index);
    vector_push(context->memory, &made->items, lower_index(context, syntax->third));
    return made;
}

// ---- Lists and local names

expr *lower_item(lowering *context, const ast_expr *syntax) {
    if (syntax->kind != EXPR_SPREAD)
        return lower_expr(context, syntax);
    expr *list = lower_list_operand(context, syntax->first);
    return around(context, X_SPREAD, item_type(list->type), list, NULL);
}

expr *list_expr(lowering *context, vector items) {
    type item = SCALAR(TYPE_NONE);
    EACH (const expr, each, &items)
        item = type_join(item, each->type);
    return NEW(context->memory, expr, X_LIST, list_of(item), .items = items);
}

static expr *lower_list(lowering *context, const ast_expr *syntax) {
    vector items = {0};
    EACH (const ast_expr, item, syntax->items)
        vector_push(context->memory, &items, lower_item(context, item));
    return list_expr(context, items);
}

clause *lower_clause(lowering *context, const ast_clause *syntax) {
    clause *made = NEW(context->memory, clause, .kind = syntax->kind);
    if (syntax->kind == CLAUSE_IF) {
        made->value = lower_condition(context, syntax->value);
        return made;
    }
    made->unpacks = syntax->binder->unpacks;
    bool needs_list = syntax->kind == CLAUSE_FOR || made->unpacks;
    made->value = (needs_list ? lower_list_operand : lower_expr)(context, syntax->value);
    type bound = syntax->kind == CLAUSE_FOR ? item_type(made->value->type) : made->value->type;
    if (made->unpacks && !type_has_items(bound))
        complain(context->whole, syntax->value->place, "`%s` cannot be taken apart",
                 type_text(context->memory, bound));
    const variable *origin = expr_variable(made->value);
    EACH (const ast_name, name, syntax->binder->names) {
        variable *fresh = bind_name(context, name, made->unpacks ? item_type(bound) : bound);
        fresh->ops = origin ? origin->ops : NULL;
        vector_push(context->memory, &made->variables, fresh);
    }
    return made;
}

// `let` and comprehensions, whose names end with them.
static expr *lower_under_clauses(lowering *context, expr_kind kind, const GPtrArray *clauses,
                                 const ast_expr *body) {
    binding *outer = context->bound;
    expr *made = new_expr(context, kind, SCALAR(TYPE_ANY));
    EACH (const ast_clause, each, clauses)
        vector_push(context->memory, &made->clauses, lower_clause(context, each));
    made->first = lower_expr(context, body);
    made->type = kind == X_LET ? made->first->type : list_of(made->first->type);
    check_unused(context, outer);
    context->bound = outer;
    return made;
}

static expr *lower_let(lowering *context, const ast_expr *syntax) {
    void *only = &(ast_clause){CLAUSE_LET, syntax->place, syntax->binder, syntax->first};
    return lower_under_clauses(context, X_LET, &(GPtrArray){&only, 1}, syntax->second);
}

// ---- The rest

static expr *lower_choice(lowering *context, const ast_expr *syntax) {
    expr *condition = lower_condition(context, syntax->first);
    expr *then = lower_expr(context, syntax->second);
    expr *made = around(context, X_REQUIRE, then->type, condition, then);
    if (syntax->kind == EXPR_IF) {
        made->kind = X_IF;
        made->third = lower_expr(context, syntax->third);
        made->type = type_join(then->type, made->third->type);
    } else if (syntax->text) {
        made->text = syntax->text;
    } else {
        g_autofree char *text = location_text(syntax->first->place);
        made->text = pool_format(context->memory, "it requires `%s`", text);
    }
    return made;
}

static expr *lower_is(lowering *context, const ast_expr *syntax) {
    expr *made = around(context, X_IS, SCALAR(TYPE_BOOL), lower_expr(context, syntax->first), NULL);
    binding *outer = context->bound;
    made->constraint = lower_looking(context, syntax->pattern, made->first->type);
    check_matched_name(context, made->first, syntax->pattern);
    check_unused(context, outer);
    context->bound = outer;
    return made;
}

static expr *lower_port(lowering *context, const ast_expr *syntax) {
    expr *owner = lower_expr(context, syntax->first);
    if (owner->type.list_depth == 1 && owner->kind == X_BUILD)
        owner = primitive(context, "rw_term_index", item_type(owner->type), owner,
                          new_expr(context, X_INT, SCALAR(TYPE_INT)));
    check_type(context, owner, SCALAR(TYPE_VALUE), syntax->first->place, "what has outputs");
    expr *made = around(context, X_OUTPUT, SCALAR(TYPE_VALUE), owner, NULL);
    made->integer = MIN(syntax->integer, G_MAXINT);
    return made;
}

static expr *lower_braces(lowering *context, const ast_expr *syntax) {
    const symbol *found = find_symbol(context->home, syntax->name->text);
    if (found && found->kind == SYMBOL_RECORD)
        return lower_record(context, found->record, syntax);
    complain(context->whole, syntax->place,
             "`%s` needs its operands, unless it is an op and the whole replacement",
             syntax->name->text);
    return failed_expr(context);
}

static expr *lower_kind(lowering *context, const ast_expr *syntax) {
    pool *memory = context->memory;
    switch (syntax->kind) {
    case EXPR_NONE: return new_expr(context, X_NONE, SCALAR(TYPE_NONE));
    case EXPR_BOOL: return NEW(memory, expr, X_BOOL, SCALAR(TYPE_BOOL), .integer = syntax->integer);
    case EXPR_INT: return NEW(memory, expr, X_INT, SCALAR(TYPE_INT), .integer = syntax->integer);
    case EXPR_FLOAT: return NEW(memory, expr, X_FLOAT, SCALAR(TYPE_FLOAT), .real = syntax->real);
    case EXPR_STRING: return NEW(memory, expr, X_STRING, SCALAR(TYPE_STRING), .text = syntax->text);
    case EXPR_NAME: return lower_name(context, syntax->name);
    case EXPR_LIST: return lower_list(context, syntax);
    case EXPR_COMPREHENSION:
        return lower_under_clauses(context, X_COMPREHENSION, syntax->clauses, syntax->first);
    case EXPR_CALL: return lower_call(context, syntax);
    case EXPR_FIELD:
        return attribute_of(context, lower_expr(context, syntax->first), syntax->name,
                            syntax->first->place);
    case EXPR_PORT: return lower_port(context, syntax);
    case EXPR_INDEX:
    case EXPR_SLICE: return lower_subscript(context, syntax);
    case EXPR_NEGATE: return lower_negation(context, syntax);
    case EXPR_NOT:
        return primitive(context, "rw_term_not", SCALAR(TYPE_BOOL),
                         lower_condition(context, syntax->first), NULL);
    case EXPR_BINARY: return lower_binary(context, syntax);
    case EXPR_IS: return lower_is(context, syntax);
    case EXPR_IF:
    case EXPR_REQUIRE: return lower_choice(context, syntax);
    case EXPR_LET: return lower_let(context, syntax);
    case EXPR_SPREAD:
        complain(context->whole, syntax->place, "`...` only fits among operands or in a list");
        break;
    case EXPR_BARE_OP: return lower_braces(context, syntax);
    }
    return failed_expr(context);
}

expr *lower_expr(lowering *context, const ast_expr *syntax) {
    context->whole->nesting++;
    expr *made = lower_kind(context, syntax);
    context->whole->nesting--;
    return made;
}

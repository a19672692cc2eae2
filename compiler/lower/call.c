// Checking functions, calls of them, and the building of nodes.
#include "compiler/lower/lower.h"
#include "compiler/program/c_names.h"

#include <stdlib.h>
#include <string.h>

// The wrapper of an extern function calls its scope `s`.
static bool is_taken_in_c(const char *name) {
    return is_reserved_in_c(name) || strcmp(name, "s") == 0 || g_str_has_prefix(name, "rw_");
}

void lower_function(program *whole, function *lowered) {
    if (lowered->progress != NOT_BEGUN) {
        lowered->is_recursive |= lowered->progress == UNDER_WAY;
        return;
    }
    const ast_function *syntax = lowered->syntax;
    lowering context = lowering_of(whole, &lowered->routine, lowered->home);
    lowered->progress = UNDER_WAY;
    lowered->result = resolve_type_in(whole, lowered->home, syntax->result);
    if (syntax->parameters)
        EACH (const ast_parameter, parameter, syntax->parameters) {
            const variable *earlier = find_variable(&context, parameter->name->text);
            if (earlier)
                complain_duplicate(whole, parameter->name, earlier->place);
            vector_push(whole->memory, &lowered->routine.parameters,
                        bind_name(&context, parameter->name,
                                  resolve_type_in(whole, lowered->home, parameter->type)));
        }
    if (syntax->body) {
        expr *body = lower_expr(&context, syntax->body);
        if (!syntax->result)
            lowered->result = body->type;
        check_type(&context, body, lowered->result, syntax->body->place, "the result");
        lowered->routine.body = converted(&context, body, lowered->result);
        check_unused(&context, NULL);
    }
    if (!syntax->body && !lowered->home->is_prelude && is_taken_in_c(syntax->name->text))
        complain(whole, syntax->name->place, "a C function cannot be called `%s`",
                 syntax->name->text);
    if (lowered->is_constant && lowered->is_recursive)
        complain(whole, syntax->name->place, "`%s` is defined in terms of itself",
                 syntax->name->text);
    lowered->progress = FINISHED;
}

bool check_argument_count(lowering *context, const ast_name *name, guint wanted, guint given) {
    if (given != wanted)
        complain(context->whole, name->place, "`%s` takes %u argument%s, not %u", name->text,
                 wanted, wanted == 1 ? "" : "s", given);
    return given == wanted;
}

expr *call_function(lowering *context, function *callee, const ast_name *name,
                    const GPtrArray *arguments) {
    if (context->whole->nesting > MAX_CALL_NESTING) {
        complain(context->whole, name->place, "calls are nested more than %d levels deep",
                 MAX_CALL_NESTING);
        return failed_expr(context);
    }
    lower_function(context->whole, callee);
    // Of the extern functions, `attr` reads attributes and `body` copies them.
    context->routine->uses_attrs |= callee->routine.uses_attrs ||
                                    callee->result.base == TYPE_GRAPH ||
                                    strcmp(name->text, "attr") == 0;
    const vector *parameters = &callee->routine.parameters;
    if (!check_argument_count(context, name, parameters->len, arguments->len)) {
        EACH (const ast_expr, argument, arguments)
            lower_item(context, argument);
        return failed_expr(context);
    }
    expr *made = NEW(context->memory, expr, X_CALL, callee->result, .function = callee);
    EACH (const ast_expr, argument, arguments) {
        const variable *parameter = parameters->pdata[argument_index];
        expr *given = lower_expr(context, argument);
        if (!type_fits(given->type, parameter->type))
            check_type(context, given, parameter->type, argument->place,
                       pool_format(context->memory, "`%s` of `%s`", parameter->name, name->text));
        // The wrapper of an extern function converts its own arguments.
        vector_push(context->memory, &made->items,
                    callee->syntax->body ? converted(context, given, parameter->type) : given);
    }
    return made;
}

// These two see what is undecided, which no function can.
static expr *lower_intrinsic(lowering *context, const ast_expr *syntax) {
    bool is_known = strcmp(syntax->name->text, "known") == 0;
    if (!is_known && strcmp(syntax->name->text, "proven") != 0)
        return NULL;
    if (!check_argument_count(context, syntax->name, 1, syntax->items->len))
        return failed_expr(context);
    expr *made = new_expr(context, is_known ? X_KNOWN : X_PROVEN, SCALAR(TYPE_BOOL));
    made->first = (is_known ? lower_expr : lower_condition)(context, syntax->items->pdata[0]);
    return made;
}

// ---- Building

static type built_type(const op_set *ops) {
    if (!ops)
        return SCALAR(TYPE_ANY);
    guint variadic = 0;
    EACH (const op, member, &ops->members)
        variadic += op_has_variadic_output(member);
    if (variadic == 0)
        return SCALAR(TYPE_VALUE);
    return variadic == ops->members.len ? list_of(SCALAR(TYPE_VALUE)) : SCALAR(TYPE_ANY);
}

expr *build_expr(lowering *context, const op *built) {
    expr *made = new_expr(context, X_BUILD, built_type(op_set_of_one(context->whole, built)));
    made->first = op_expr(context, built);
    return made;
}

static void check_operand(lowering *context, const expr *operand, location place) {
    type of = operand->type;
    if (of.base == TYPE_VALUE && of.list_depth > 0)
        complain(context->whole, place,
                 "this is a list of values; add `...` to pass each as an operand%s",
                 operand->kind == X_VARIABLE && operand->variable->is_collected
                     ? ", or mark it `same` in the pattern if it is one value"
                     : "");
    else if (!type_makes_values(of))
        complain(context->whole, place, "an operand must be a value or numbers, not `%s`",
                 type_text(context->memory, of));
}

static void check_operand_count(lowering *context, const expr *build, location place) {
    int given = 0;
    bool has_spread = false;
    EACH (const expr, operand, &build->items) {
        given += operand->kind != X_SPREAD;
        has_spread |= operand->kind == X_SPREAD;
    }
    const op *built = build->first->op;
    arity takes = op_arity(built);
    if (given > takes.most || (given < takes.least && !has_spread))
        complain(context->whole, place, "`%s` takes %s, not %d", built->full_name,
                 arity_text(context->memory, takes), given);
}

static const setting *find_setting(const expr *build, const char *name) {
    EACH (const setting, each, &build->settings)
        if (g_strcmp0(each->name, name) == 0)
            return each;
    return NULL;
}

static void add_setting(lowering *context, expr *build, const char *name, expr *value) {
    context->routine->uses_attrs |= !name;
    vector_push(context->memory, &build->settings, NEW(context->memory, setting, name, value));
}

static void lower_settings(lowering *context, expr *build, const op_set *ops,
                           const GPtrArray *attrs) {
    EACH (const ast_attr, attr, attrs) {
        const char *name = attr->name->text;
        if (!attr->value) {
            expr *origin = lower_name(context, attr->name);
            if (!type_fits(origin->type, list_of(SCALAR(TYPE_VALUE))))
                check_type(context, origin, SCALAR(TYPE_VALUE), attr->name->place,
                           "the source of attributes");
            add_setting(context, build, NULL, origin);
            continue;
        }
        if (find_setting(build, name))
            complain(context->whole, attr->name->place, "`%s` is set twice", name);
        type wanted = resolve_attr(context->whole, ops, attr->name);
        expr *value = lower_expr(context, attr->value);
        check_type(context, value, wanted, attr->value->place,
                   pool_format(context->memory, "`%s`", name));
        add_setting(context, build, name, value);
    }
}

static bool op_needs_attr(const op *built, const char *name) {
    EACH (const op_version, version, &built->versions) {
        const ast_attr_declaration *attr = version_attr(version, name);
        if (!attr || attr->fallback || attr_is_derived(version, name))
            return false;
    }
    // A body may be left out, and so may many of ONNX's attributes that have no default.
    return strcmp(built->dialect, "tf") == 0 &&
           strcmp(op_attr(built, name)->type->name->text, "graph") != 0;
}

static void check_required_attrs(lowering *context, const expr *build, location place) {
    const op *built = build->first->op;
    const op_version *version = built->versions.pdata[0];
    if (find_setting(build, NULL))
        return;
    EACH (const ast_attr_declaration, attr, version->syntax->attrs)
        if (op_needs_attr(built, attr->name->text) && !find_setting(build, attr->name->text))
            complain(context->whole, place,
                     "`%s` needs the attribute `%s`; set it in braces, or carry over those of a "
                     "labelled node with `{ ..label }`",
                     built->full_name, attr->name->text);
}

static expr *lower_build(lowering *context, const ast_expr *syntax, expr *build,
                         const op_set *ops) {
    EACH (const ast_expr, item, syntax->items) {
        expr *operand = lower_item(context, item);
        check_operand(context, operand, item->place);
        vector_push(context->memory, &build->items, operand);
    }
    lower_settings(context, build, ops, syntax->attrs);
    if (build->first->kind == X_OP) {
        check_operand_count(context, build, syntax->name->place);
        check_required_attrs(context, build, syntax->name->place);
    }
    return build;
}

static expr *lower_rebuild(lowering *context, const ast_expr *syntax, variable *model) {
    note_mention(context->whole, syntax->name,
                 (mention){.kind = MENTION_EXPRESSION, .variable = model});
    base_type base = model->type.base;
    if (base != TYPE_VALUE && base != TYPE_OP && base != TYPE_ANY)
        complain(context->whole, syntax->name->place, "`%s` is `%s`, which cannot be called",
                 model->name, type_text(context->memory, model->type));
    expr *build = new_expr(context, X_BUILD, built_type(model->ops));
    build->first = read_variable(context, model);
    context->routine->uses_attrs = true;
    EACH (op, member, model->ops ? &model->ops->members : &context->whole->ops)
        member->is_built = true;
    return lower_build(context, syntax, build, model->ops);
}

static void complain_of_callee(lowering *context, const ast_name *name, const symbol *found) {
    if (found) {
        complain(context->whole, name->place, "`%s` is %s, which cannot be called", name->text,
                 symbol_kind_text(found->kind));
        return;
    }
    suggestion search = {.written = name->text};
    bool looks_like_function = g_ascii_islower(name->text[0]) && !strchr(name->text, '.');
    suggest_symbols(context->whole, context->home, &search, looks_like_function << SYMBOL_FUNCTION);
    if (!search.best)
        suggest_symbols(context->whole, context->home, &search,
                        1 << SYMBOL_OP | 1 << SYMBOL_RECORD);
    complain_unknown(context->whole, name->place, looks_like_function ? "function" : "op", &search);
}

expr *lower_call(lowering *context, const ast_expr *syntax) {
    note_mention(context->whole, syntax->name,
                 (mention){.kind = MENTION_EXPRESSION, .scope = context->bound});
    const ast_name *name = syntax->name;
    const symbol *found = find_symbol(context->home, name->text);
    bool is_callable = found && (found->kind == SYMBOL_OP || found->kind == SYMBOL_FUNCTION);
    // A variable called `shape` does not hide the function, but a label does, or its alias.
    variable *model = find_variable(context, name->text);
    if (model && (!is_callable || model->is_label || model->ops || type_is(model->type, TYPE_OP)))
        return lower_rebuild(context, syntax, model);
    if (found && found->kind == SYMBOL_RECORD)
        return lower_record(context, found->record, syntax);
    if (is_callable && found->kind == SYMBOL_OP)
        return lower_build(context, syntax, build_expr(context, found->op),
                           op_set_of_one(context->whole, found->op));
    if (is_callable && syntax->attrs->len > 0)
        complain(context->whole, name->place, "`%s` is a function, which has no attributes",
                 name->text);
    if (is_callable)
        return call_function(context, found->function, name, syntax->items);
    expr *intrinsic = lower_intrinsic(context, syntax);
    if (intrinsic)
        return intrinsic;
    complain_of_callee(context, name, found);
    EACH (const ast_expr, item, syntax->items)
        lower_item(context, item);
    return failed_expr(context);
}

// ---- Bare ops

static int compare_places(const void *left, const void *right) {
    const binding *a = *(const binding *const *)left, *b = *(const binding *const *)right;
    return (int)a->variable->place.offset - (int)b->variable->place.offset;
}

static void take_variables(lowering *context, expr *build) {
    vector bindings = bindings_since(context, NULL);
    if (bindings.len > 1)
        qsort(bindings.pdata, bindings.len, sizeof(void *), compare_places);
    EACH (const binding, at, &bindings) {
        if (!at->variable->is_operand || at->variable->type.base != TYPE_VALUE)
            continue;
        expr *operand = read_variable(context, at->variable);
        if (operand->type.list_depth > 0)
            operand = NEW(context->memory, expr, X_SPREAD, SCALAR(TYPE_VALUE), .first = operand);
        vector_push(context->memory, &build->items, operand);
    }
}

expr *lower_derivation(lowering *context, const op_version *built,
                       const ast_attr_declaration *attr) {
    lowering inner = lowering_of(context->whole, context->routine, built->home);
    expr *value = lower_expr(&inner, attr->derivation);
    check_type(&inner, value, resolve_type(context->whole, attr->type), attr->derivation->place,
               pool_format(context->memory, "`%s`", attr->name->text));
    return value;
}

expr *lower_bare_op(lowering *context, const op *built, const ast_expr *syntax) {
    expr *build = build_expr(context, built);
    take_variables(context, build);
    check_operand_count(context, build, syntax->name->place);
    if (syntax->kind == EXPR_BARE_OP)
        lower_settings(context, build, op_set_of_one(context->whole, built), syntax->attrs);
    const op_version *version = built->versions.pdata[built->versions.len - 1];
    EACH (const ast_attr_declaration, attr, version->syntax->attrs)
        if (attr->derivation && !find_setting(build, attr->name->text))
            add_setting(context, build, attr->name->text, lower_derivation(context, version, attr));
    const symbol *matched = find_symbol(context->whole->prelude, "matched");
    add_setting(context, build, NULL,
                call_function(context, matched->function, syntax->name, &(GPtrArray){0}));
    return build;
}

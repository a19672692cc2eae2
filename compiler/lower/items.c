// The second pass: checks each item that the rule set owns. The prelude's functions and patterns
// are checked only where they are used, unless the prelude itself is being compiled.
#include "compiler/lower/lower.h"

#include <string.h>

// Code about one node, in which its operands and attributes are variables.
typedef struct node_scope {
    lowering context;
    variable *self, *operands;
    vector clauses; // Of clause: one to set each of those variables.
} node_scope;

static void define(node_scope *scope, const ast_name *name, expr *value) {
    clause *made = NEW(scope->context.memory, clause, CLAUSE_LET, .value = value);
    variable *bound = bind_name(&scope->context, name, value->type);
    bound->is_operand = value->kind == X_PORT;
    vector_push(scope->context.memory, &made->variables, bound);
    vector_push(scope->context.memory, &scope->clauses, made);
}

static node_scope open_node_scope(program *whole, const op_version *version, const module *home) {
    pool *memory = whole->memory;
    node_scope scope = {.context = lowering_of(whole, pool_alloc(memory, sizeof(routine)), home)};
    lowering *context = &scope.context;
    scope.self = bind_name(context, &(ast_name){.text = "self"}, SCALAR(TYPE_VALUE));
    scope.self->ops = op_set_of_one(whole, version->op);
    scope.self->is_label = true;
    scope.operands = new_variable(context, "operands", list_of(SCALAR(TYPE_VALUE)));
    vector_push(memory, &context->routine->parameters, scope.self);
    vector_push(memory, &context->routine->parameters, scope.operands);
    expr *self = read_variable(context, scope.self);
    EACH (const ast_port, port, version->syntax->operands)
        define(&scope, port->name,
               NEW(memory, expr, X_PORT, (type){TYPE_VALUE, port->variadic, NULL},
                   .integer = port_index, .first = self,
                   .second = read_variable(context, scope.operands)));
    EACH (const ast_attr_declaration, attr, version->syntax->attrs)
        define(&scope, attr->name,
               NEW(memory, expr, X_ATTRIBUTE, resolve_type(whole, attr->type),
                   .text = attr->name->text, .first = self));
    return scope;
}

static routine *close_node_scope(node_scope *scope, expr *body) {
    expr *whole_body = new_expr(&scope->context, X_LET, body->type);
    whole_body->first = body;
    EACH (clause, each, &scope->clauses)
        if (((variable *)each->variables.pdata[0])->is_used)
            vector_push(scope->context.memory, &whole_body->clauses, each);
    scope->context.routine->body = whole_body;
    return scope->context.routine;
}

static expr *twin_meaning(node_scope *scope, const op *original) {
    lowering *context = &scope->context;
    expr *build = build_expr(context, original);
    vector_push(context->memory, &build->items,
                NEW(context->memory, expr, X_SPREAD, SCALAR(TYPE_VALUE),
                    .first = read_variable(context, scope->operands)));
    vector_push(context->memory, &build->settings,
                NEW(context->memory, setting, NULL, read_variable(context, scope->self)));
    return build;
}

static void lower_meaning(program *whole, op_version *version) {
    const ast_op *syntax = version->syntax;
    if (!syntax->meaning && !(syntax->twin && version->op->original))
        return;
    node_scope scope = open_node_scope(whole, version, version->home);
    scope.context.builds = !version->home->is_prelude;
    version->meaning = close_node_scope(
        &scope, syntax->meaning ? lower_values(&scope.context, syntax->meaning, "a meaning")
                                : twin_meaning(&scope, version->op->original));
}

static routine *lower_node_test(program *whole, const ast_expr *test, const op_version *version,
                                const module *home) {
    node_scope scope = open_node_scope(whole, version, home);
    return close_node_scope(&scope, lower_condition(&scope.context, test));
}

static void lower_permission(program *whole, const ast_permission *syntax,
                             const op_version *version, const module *home) {
    routine *condition =
        syntax->condition ? lower_node_test(whole, syntax->condition, version, home) : NULL;
    EACH (const ast_name, name, syntax->targets) {
        permission made = {resolve_target(whole, name), version, condition, syntax->place};
        if (!version->op->is_description) {
            vector_push(whole->memory, &whole->permissions,
                        pool_copy(whole->memory, &made, sizeof made));
            continue;
        }
        EACH (const op_version, described, &version->op->namesake->versions) {
            made.version = described;
            if (versions_overlap(version->syntax, described->syntax))
                vector_push(whole->memory, &whole->permissions,
                            pool_copy(whole->memory, &made, sizeof made));
        }
    }
}

static expr *lower_fallback(lowering *context, const ast_attr_declaration *attr) {
    if (!attr->fallback)
        return NULL;
    expr *made = lower_expr(context, attr->fallback);
    if (!expr_is_literal(made))
        complain(context->whole, attr->fallback->place, "a default must be a literal");
    check_type(context, made, resolve_type(context->whole, attr->type), attr->fallback->place,
               "this default");
    EACH (const expr, item, &made->items)
        check_type(context, item, item_type(resolve_type(context->whole, attr->type)),
                   attr->fallback->place, "each item of this default");
    return made;
}

static void lower_op_examples(program *whole, op_version *version) {
    EACH (const ast_example, each, version->syntax->examples) {
        if (!each->after || each->target)
            complain(whole, each->place,
                     "an op's example gives its result after `=>`, and names no target");
        vector_push(whole->memory, &version->examples, lower_example(whole, version->home, each));
    }
}

static void lower_op(program *whole, op_version *version) {
    check_op(whole, version);
    lowering context = lowering_of(whole, &(routine){0}, version->home);
    EACH (const ast_attr_declaration, attr, version->syntax->attrs) {
        vector_push(whole->memory, &version->defaults, lower_fallback(&context, attr));
        if (attr->derivation)
            lower_derivation(&context, version, attr);
    }
    lower_meaning(whole, version);
    EACH (const ast_condition, each, version->syntax->conditions) {
        check_versions(whole, each->test->place, each->versions);
        vector_push(whole->memory, &version->conditions,
                    lower_node_test(whole, each->test, version, version->home));
    }
    EACH (const ast_permission, each, version->syntax->permissions)
        lower_permission(whole, each, version, version->home);
    lower_op_examples(whole, version);
}

static void lower_declaration(program *whole, const ast_item *item, const module *home) {
    const ast_name *name = defined_name(item);
    const symbol *found = name ? find_symbol(home, name->text) : NULL;
    if (item->kind == ITEM_PERMISSION) {
        const op_set *ops = resolve_ops(whole, item->permission->ops, home);
        EACH (const op, member, &ops->members)
            EACH (const op_version, version, &member->versions)
                lower_permission(whole, item->permission, version, home);
    } else if (item->kind == ITEM_PATTERN && found && found->kind == SYMBOL_PATTERN) {
        check_named_pattern(whole, found->pattern);
    } else if (item->kind == ITEM_RECORD && found && found->kind == SYMBOL_RECORD) {
        check_record(whole, found->record);
    } else if (item->kind == ITEM_TRAIT && found && found->kind == SYMBOL_TRAIT) {
        trait_members(whole, found->trait);
    } else if (item->kind == ITEM_OP && found && found->kind == SYMBOL_OP) {
        EACH (op_version, version, &found->declared->versions)
            if (version->syntax == item->op)
                lower_op(whole, version);
    }
}

static void lower_rules(program *whole, const ast_file *file, GHashTable *names) {
    phase current = PHASE_SIMPLIFY;
    EACH (const ast_item, item, file->items) {
        if (item->kind == ITEM_PHASE)
            current = resolve_phase(whole, item->name);
        if (item->kind != ITEM_RULE)
            continue;
        rule *lowered = lower_rule(whole, g_hash_table_lookup(whole->modules, file), item, current);
        if (item->rule->is_search) {
            whole->search = lowered;
            continue;
        }
        const rule *earlier = g_hash_table_lookup(names, lowered->name);
        if (earlier && item->rule->name)
            complain_duplicate(whole, item->rule->name, earlier->place);
        g_hash_table_insert(names, (char *)lowered->name, lowered);
        vector_push(whole->memory, &whole->rules, lowered);
    }
}

static int compare_priorities(const void *left, const void *right, void *unused) {
    (void)unused;
    int64_t a = (*(const rule *const *)left)->item->rule->priority;
    int64_t b = (*(const rule *const *)right)->item->rule->priority;
    return (a < b) - (a > b);
}

void lower_files(program *whole, GPtrArray *files) {
    EACH (function, each, &whole->functions)
        if (program_owns(whole, each->home))
            lower_function(whole, each);
    GHashTable *rule_names = pool_table(whole->memory, g_str_hash, g_str_equal);
    EACH (const ast_file, file, files) {
        const module *home = g_hash_table_lookup(whole->modules, file);
        if (program_owns(whole, home))
            EACH (const ast_item, item, file->items)
                lower_declaration(whole, item, home);
        if (file->origin == ORIGIN_COMMAND_LINE)
            lower_rules(whole, file, rule_names);
    }
    // This sort is stable, so file order breaks ties.
    g_qsort_with_data(whole->rules.pdata, (int)whole->rules.len, sizeof(void *), compare_priorities,
                      NULL);
}

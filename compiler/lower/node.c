// Checking the patterns that are written as calls: nodes, chains, trees and named patterns.
#include "compiler/lower/lower.h"

#include <string.h>

static const type value_type = {TYPE_VALUE, 0, NULL};

static const op_set *lower_heads(lowering *context, const GPtrArray *names) {
    const op_set *named = resolve_ops(context->whole, names, context->home);
    const ast_name *first = names->pdata[0];
    if (named->members.len == 0 && !has_complained(context))
        complain(context->whole, first->place, "no op has the trait `%s`", first->text);
    return op_set_with_twins(context->whole, named);
}

constraint *lower_bare_ops(lowering *context, const GPtrArray *names, location place,
                           type subject) {
    check_value_subject(context, subject, place);
    constraint *made = new_constraint(context, C_OPS, place);
    made->ops = lower_heads(context, names);
    return made;
}

// Drops the ops that cannot take this many operands. That is an error for one named outright.
static const op_set *ops_taking(lowering *context, const ast_pattern *syntax, arity given) {
    const op_set *all = lower_heads(context, syntax->heads);
    vector fitting = {0};
    EACH (const op, member, &all->members) {
        arity takes = op_arity(member);
        if (given.least <= takes.most && given.most >= takes.least) {
            vector_push(context->memory, &fitting, member);
            continue;
        }
        EACH (const ast_name, head, syntax->heads)
            if (strcmp(head->text, member->full_name) == 0)
                complain(context->whole, head->place, "`%s` takes %s, not %d", head->text,
                         arity_text(context->memory, takes), given.least);
    }
    if (fitting.len == 0 && all->members.len > 0)
        complain(context->whole, syntax->place, "none of these ops takes %s",
                 arity_text(context->memory, given));
    return op_set_of(context->whole, fitting, all->open_traits);
}

// How many of `count` operands must be there. Only optional ports at the end may be left out.
static int present_operands(const op_set *ops, int count) {
    int least = 0;
    EACH (const op, member, &ops->members) {
        arity takes = op_arity(member);
        least = MAX(least, takes.most == G_MAXINT ? count : takes.least);
    }
    return least;
}

static constraint *with_attrs(lowering *context, const ast_pattern *syntax, const op_set *ops,
                              constraint *node) {
    constraint *all = new_constraint(context, C_ALL, syntax->place);
    add_part(context, all, node);
    context->routine->uses_attrs |= syntax->attrs->len > 0 || syntax->any_attrs;
    if (node->any_port) {
        constraint *port = new_constraint(context, C_PORT, syntax->port->place);
        port->inner = lower_pattern(context, syntax->port, SCALAR(TYPE_INT));
        add_part(context, all, port);
    }
    EACH (const ast_attr_pattern, attr, syntax->attrs) {
        constraint *made = new_constraint(context, C_ATTR, attr->name->place);
        made->name = attr->name->text;
        made->inner =
            lower_pattern(context, attr->value, resolve_attr(context->whole, ops, attr->name));
        // `"SAME"` alone would explain little.
        if (made->inner->kind == C_EQUAL)
            made->inner->place = location_join(attr->name->place, attr->value->place);
        add_part(context, all, made);
    }
    if (syntax->any_attrs)
        add_part(context, all, new_constraint(context, C_ATTR, syntax->place));
    return all->parts.len == 1 ? node : all;
}

// If `first` is given, it stands for the first operand.
static constraint *lower_operands(lowering *context, const ast_pattern *syntax, variable *first) {
    arity given = {0, (int)syntax->items->len};
    EACH (const ast_pattern, item, syntax->items) {
        given.least += item->kind != PATTERN_SPREAD;
        given.most = item->kind == PATTERN_SPREAD ? G_MAXINT : given.most;
    }
    bool is_tree = syntax->repetition == REPEAT_TREE;
    constraint *made = new_constraint(context, is_tree ? C_TREE : C_NODE, syntax->place);
    made->ops = is_tree ? lower_heads(context, syntax->heads) : ops_taking(context, syntax, given);
    made->minimum = is_tree ? given.least : present_operands(made->ops, given.least);
    EACH (const ast_pattern, item, syntax->items)
        add_part(context, made,
                 first && item_index == 0 ? bind_to(context, first)
                                          : lower_element(context, item, value_type));
    made->any_port = syntax->port;
    return with_attrs(context, syntax, made->ops, made);
}

// ---- Named patterns

static constraint *lower_demand(lowering *context, variable *bound, const ast_pattern *argument) {
    constraint *made = new_constraint(context, C_DEMAND, argument->place);
    made->variable = bound;
    bound->demand = lower_pattern(context, argument, bound->type);
    if (bound->demand->kind == C_BIND) {
        bound->demand->variable->ops = bound->ops;
        bound->demand->variable->is_label = bound->is_label;
        bound->demand->variable->is_constant = bound->is_constant;
    }
    return made;
}

// The body sees none of its user's variables. Gives what it bound to each parameter.
static constraint *expand_body(lowering *context, named_pattern *used, type subject,
                               vector *parameters) {
    const ast_named_pattern *syntax = used->syntax;
    lowering inner = lowering_of(context->whole, context->routine, used->home);
    inner.only_looks = context->only_looks;
    inner.size = context->size;
    used->is_being_expanded = true;
    constraint *body = lower_pattern(&inner, syntax->body, subject);
    used->is_being_expanded = false;
    EACH (const ast_name, name, syntax->parameters) {
        variable *bound = find_variable(&inner, name->text);
        note_mention(context->whole, name, (mention){.kind = MENTION_BINDING, .variable = bound});
        if (!bound && inner.size <= MAX_ROUTINE_SIZE)
            complain(context->whole, name->place, "the pattern `%s` never binds `%s`",
                     syntax->name->text, name->text);
        if (bound && vector_has(parameters, bound))
            complain_duplicate(context->whole, name, syntax->name->place);
        if (!bound || vector_has(parameters, bound))
            bound = new_variable(&inner, name->text, SCALAR(TYPE_ANY));
        bound->is_used = true;
        vector_push(context->memory, parameters, bound);
    }
    check_unused(&inner, NULL);
    context->size = inner.size;
    return body;
}

void check_named_pattern(program *whole, named_pattern *checked) {
    lowering context = lowering_of(whole, &(routine){0}, checked->home);
    expand_body(&context, checked, SCALAR(TYPE_ANY), &(vector){0});
}

static constraint *lower_use(lowering *context, const ast_pattern *syntax, named_pattern *used,
                             variable *first, type subject) {
    const ast_name *name = syntax->heads->pdata[0];
    constraint *all = new_constraint(context, C_ALL, syntax->place);
    if (used->is_being_expanded)
        complain(context->whole, name->place, "the pattern `%s` uses itself", name->text);
    if (used->is_being_expanded ||
        !check_argument_count(context, name, used->syntax->parameters->len, syntax->items->len)) {
        EACH (const ast_pattern, item, syntax->items)
            lower_element(context, item, SCALAR(TYPE_ANY));
        return all;
    }
    if (syntax->port)
        complain(context->whole, syntax->port->place, "a named pattern cannot take a port");
    vector parameters = {0};
    add_part(context, all, expand_body(context, used, subject, &parameters));
    EACH (variable, parameter, &parameters)
        if (first && parameter_index == 0)
            parameter->merged = first;
        else
            add_part(context, all,
                     lower_demand(context, parameter, syntax->items->pdata[parameter_index]));
    if (syntax->attrs->len == 0 && !syntax->any_attrs)
        return all;
    return with_attrs(context, syntax, constraint_ops(context->whole, all), all);
}

// ---- Calls in patterns

// In `sqrt(2 / 3)` the parser has seen patterns, which must now be read as expressions.
static ast_expr *as_expression(lowering *context, const ast_pattern *syntax) {
    if (syntax->kind == PATTERN_LITERAL)
        return syntax->literal;
    ast_expr *made = NEW(context->memory, ast_expr, EXPR_NAME, .place = syntax->place,
                         .name = syntax->name, .attrs = NEW(context->memory, GPtrArray, 0));
    if (syntax->kind == PATTERN_NAME)
        return made;
    bool is_call = syntax->kind == PATTERN_NODE && syntax->repetition == REPEAT_ONCE &&
                   syntax->heads->len == 1 && syntax->attrs->len == 0 && !syntax->port;
    if (!is_call && syntax->kind != PATTERN_LIST) {
        complain(context->whole, syntax->place, "a function takes expressions, not patterns");
        made->kind = EXPR_NONE;
        return made;
    }
    vector items = {0};
    EACH (const ast_pattern, item, syntax->items)
        vector_push(context->memory, &items, as_expression(context, item));
    made->kind = is_call ? EXPR_CALL : EXPR_LIST;
    made->name = is_call ? syntax->heads->pdata[0] : NULL;
    made->items = NEW(context->memory, GPtrArray, items.pdata, items.len);
    return made;
}

static const symbol *sole_head(lowering *context, const ast_pattern *syntax) {
    const ast_name *head = syntax->heads->pdata[0];
    return syntax->heads->len == 1 ? find_symbol(context->home, head->text) : NULL;
}

static constraint *lower_once(lowering *context, const ast_pattern *syntax, const ast_name *label,
                              variable *first, type subject) {
    const symbol *head = sole_head(context, syntax);
    constraint *binding = label ? lower_label(context, label, subject) : NULL;
    constraint *made;
    if (head && head->kind == SYMBOL_PATTERN && syntax->repetition != REPEAT_TREE) {
        made = lower_use(context, syntax, head->pattern, first, subject);
    } else {
        check_value_subject(context, subject, syntax->place);
        made = lower_operands(context, syntax, first);
    }
    if (binding && binding->kind == C_BIND)
        binding->variable->ops = constraint_ops(context->whole, made);
    return binding ? both(context, binding, made) : made;
}

// ---- Repeated nodes

static bool mentions(const ast_pattern *syntax, const char *name) {
    if (syntax->items)
        EACH (const ast_pattern, item, syntax->items)
            if (mentions(item, name))
                return true;
    if (syntax->attrs)
        EACH (const ast_attr_pattern, attr, syntax->attrs)
            if (mentions(attr->value, name))
                return true;
    return (syntax->name && strcmp(syntax->name->text, name) == 0) ||
           (syntax->inner && mentions(syntax->inner, name));
}

// Whether a part of `node` other than its first operand may need the variables of that operand.
static bool needs_first(const ast_pattern *node, const ast_pattern *part) {
    const ast_pattern *first = node->items->pdata[0];
    if (part == first)
        return false;
    if (part->items)
        EACH (const ast_pattern, item, part->items)
            if (needs_first(node, item))
                return true;
    if (part->attrs)
        EACH (const ast_attr_pattern, attr, part->attrs)
            if (needs_first(node, attr->value))
                return true;
    if (part->name && strcmp(part->name->text, "_") != 0 && mentions(first, part->name->text))
        return true;
    return part->clauses || (part->inner && needs_first(node, part->inner));
}

// If it can be, the first operand is matched once, after the choice, so that nested options do not
// multiply.
static constraint *lower_optional(lowering *context, const ast_pattern *syntax,
                                  const ast_name *label, type subject) {
    const ast_pattern *operand = syntax->items->pdata[0];
    variable *first =
        needs_first(syntax, syntax) ? NULL : new_variable(context, "first_operand", value_type);
    alternatives all = begin_alternatives(context, syntax->place);
    add_alternative(context, &all, lower_once(context, syntax, label, first, subject),
                    syntax->place, false);
    add_alternative(context, &all,
                    first ? bind_to(context, first) : lower_pattern(context, operand, subject),
                    syntax->place, true);
    constraint *either = end_alternatives(context, &all);
    return first ? both(context, either, lower_demand(context, first, operand)) : either;
}

static constraint *lower_chain(lowering *context, const ast_pattern *syntax,
                               const ast_name *label) {
    if (syntax->items->len > 1 || syntax->attrs->len > 0 || syntax->port)
        complain(context->whole, syntax->place,
                 "a chain takes one pattern, for what lies below it; test its links in a guard");
    constraint *made = new_constraint(context, C_CHAIN, syntax->place);
    made->ops = ops_taking(context, syntax, (arity){1, G_MAXINT});
    made->minimum = syntax->repetition == REPEAT_SOME;
    const variable *earlier = label ? find_variable(context, label->text) : NULL;
    if (earlier)
        complain_duplicate(context->whole, label, earlier->place);
    made->variable = label ? bind_name(context, label, list_of(value_type))
                           : new_variable(context, "links", list_of(value_type));
    made->variable->ops = made->ops;
    made->variable->is_label = true;
    made->inner = lower_pattern(context, syntax->items->pdata[0], value_type);
    return made;
}

constraint *lower_node(lowering *context, const ast_pattern *syntax, const ast_name *label,
                       type subject) {
    const symbol *head = sole_head(context, syntax);
    if (head && head->kind == SYMBOL_FUNCTION)
        return lower_equal(context, as_expression(context, syntax), subject);
    if (syntax->repetition == REPEAT_ONCE || syntax->repetition == REPEAT_TREE)
        return lower_once(context, syntax, label, NULL, subject);
    const ast_pattern *first = syntax->items->len ? syntax->items->pdata[0] : NULL;
    if (!first || first->kind == PATTERN_SPREAD) {
        complain(context->whole, syntax->place,
                 "an optional or repeated op needs a pattern for its first operand");
        return new_constraint(context, C_ALL, syntax->place);
    }
    check_value_subject(context, subject, syntax->place);
    return syntax->repetition == REPEAT_OPTIONAL ? lower_optional(context, syntax, label, subject)
                                                 : lower_chain(context, syntax, label);
}

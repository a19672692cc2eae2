// Checking patterns, but for nodes: variables, alternatives, guards and repetition.
#include "compiler/lower/lower.h"

#include <string.h>

constraint *new_constraint(lowering *context, constraint_kind kind, location place) {
    context->size++;
    return NEW(context->memory, constraint, .kind = kind, .place = place,
               .only_looks = context->only_looks);
}

void add_part(lowering *context, constraint *to, constraint *part) {
    if (to->kind != C_ALL || part->kind != C_ALL) {
        vector_push(context->memory, &to->parts, part);
        return;
    }
    EACH (constraint, each, &part->parts)
        vector_push(context->memory, &to->parts, each);
}

constraint *both(lowering *context, constraint *first, constraint *second) {
    constraint *all = new_constraint(context, C_ALL, second->place);
    add_part(context, all, first);
    add_part(context, all, second);
    return all;
}

constraint *bind_to(lowering *context, variable *bound) {
    constraint *made = new_constraint(context, C_BIND, bound->place);
    made->variable = bound;
    return made;
}

// A test that notes which of the variables bound so far it reads.
static constraint *lower_test(lowering *context, constraint_kind kind, const ast_expr *syntax) {
    constraint *made = new_constraint(context, kind, syntax->place);
    lowering inner = *context;
    inner.reader = made;
    inner.first_unread = (int)context->routine->variables.len;
    made->value = (kind == C_GUARD ? lower_condition : lower_expr)(&inner, syntax);
    context->size = inner.size;
    return made;
}

constraint *lower_equal(lowering *context, const ast_expr *syntax, type subject) {
    constraint *made = lower_test(context, C_EQUAL, syntax);
    check_comparable(context, subject, made->value->type, syntax->place);
    return made;
}

static constraint *lower_equal_to_name(lowering *context, const ast_name *name, type subject) {
    ast_expr syntax = {EXPR_NAME, .place = name->place, .name = (ast_name *)name};
    return lower_equal(context, &syntax, subject);
}

constraint *lower_label(lowering *context, const ast_name *name, type subject) {
    if (strcmp(name->text, "_") == 0)
        return new_constraint(context, C_ALL, name->place);
    if (find_variable(context, name->text))
        return lower_equal_to_name(context, name, subject);
    variable *label = bind_name(context, name, subject);
    label->is_label = true;
    return bind_to(context, label);
}

// Where a name could be a new variable, it is one whatever rwc's own files have of that name, or
// will have, unless that is an op.
static const symbol *find_unless_hidden(const lowering *context, const char *name) {
    const symbol *found = find_symbol(context->home, name);
    bool is_hidden = found && found->kind != SYMBOL_OP && found->home->is_supplied &&
                     !context->home->is_supplied;
    return is_hidden ? NULL : found;
}

static constraint *lower_name_pattern(lowering *context, const ast_name *name, type subject,
                                      bool is_test) {
    note_mention(context->whole, name,
                 (mention){.kind = MENTION_PATTERN, .scope = context->bound, .subject = subject});
    if (strcmp(name->text, "_") == 0)
        return new_constraint(context, C_ALL, name->place);
    const symbol *found =
        is_test ? find_symbol(context->home, name->text) : find_unless_hidden(context, name->text);
    if (find_variable(context, name->text) || is_builtin_name(context, name->text) ||
        (found ? found->kind == SYMBOL_CONSTANT : strchr(name->text, '.') != NULL))
        return lower_equal_to_name(context, name, subject);
    if (found && found->kind == SYMBOL_OP && type_is(subject, TYPE_STRING))
        return lower_equal_to_name(context, name, subject);
    if (found && (found->kind == SYMBOL_OP || found->kind == SYMBOL_TRAIT)) {
        void *only = (void *)name;
        return lower_bare_ops(context, &(GPtrArray){&only, 1}, name->place, subject);
    }
    if (found && found->kind == SYMBOL_PATTERN)
        complain(context->whole, name->place, "the pattern `%s` needs its arguments", name->text);
    variable *bound = bind_name(context, name, subject);
    bound->is_operand = !context->only_looks;
    bound->is_bare = true;
    bound->stands_for_test = is_test;
    return bind_to(context, bound);
}

constraint *lower_tested(lowering *context, const ast_pattern *syntax, type subject) {
    return syntax->kind == PATTERN_NAME ? lower_name_pattern(context, syntax->name, subject, true)
                                        : lower_pattern(context, syntax, subject);
}

static constraint *lower_labelled(lowering *context, const ast_pattern *syntax, type subject) {
    if (syntax->inner->kind == PATTERN_NODE && syntax->inner->repetition != REPEAT_ONCE)
        return lower_node(context, syntax->inner, syntax->name, subject);
    constraint *label = lower_label(context, syntax->name, subject);
    constraint *inner = lower_tested(context, syntax->inner, subject);
    if (label->kind == C_BIND)
        label->variable->ops = constraint_ops(context->whole, inner);
    return both(context, label, inner);
}

constraint *lower_looking(lowering *context, const ast_pattern *syntax, type subject) {
    lowering inner = *context;
    inner.only_looks = true;
    inner.repetition = NULL;
    constraint *made = lower_tested(&inner, syntax, subject);
    context->bound = inner.bound;
    context->size = inner.size;
    return made;
}

static constraint *lower_not(lowering *context, const ast_pattern *syntax, type subject) {
    binding *outer = context->bound;
    constraint *made = new_constraint(context, C_NOT, syntax->place);
    made->inner = lower_looking(context, syntax->inner, subject);
    check_unused(context, outer);
    context->bound = outer;
    return made;
}

// ---- Guards

static bool calls_builtin(const lowering *context, const ast_expr *syntax, const char *name) {
    if (syntax->kind != EXPR_CALL || !syntax->name || strcmp(syntax->name->text, name) != 0 ||
        syntax->items->len != 1 || find_variable(context, name))
        return false;
    const symbol *found = find_symbol(context->home, name);
    return found && found->kind == SYMBOL_FUNCTION && found->function->home->is_prelude;
}

// Each side of an `and` is a test of its own, which an explanation can then point at.
static void lower_guard(lowering *context, const ast_expr *syntax, constraint *into) {
    if (syntax->kind == EXPR_BINARY && syntax->operation == OPERATOR_AND) {
        lower_guard(context, syntax->first, into);
        lower_guard(context, syntax->second, into);
    } else if (syntax->kind == EXPR_IS && syntax->pattern->kind != PATTERN_NOT) {
        constraint *made = lower_test(context, C_ON, syntax->first);
        made->place = syntax->place;
        made->inner = lower_looking(context, syntax->pattern, made->value->type);
        check_matched_name(context, made->value, syntax->pattern);
        add_part(context, into, made);
    } else {
        constraint *made = lower_test(context, C_GUARD, syntax);
        made->saves_work =
            calls_builtin(context, syntax, "pays") || calls_builtin(context, syntax, "sole");
        add_part(context, into, made);
    }
}

void lower_clauses(lowering *context, const GPtrArray *clauses, constraint *into, bool may_hide) {
    EACH (const ast_clause, syntax, clauses) {
        if (syntax->kind == CLAUSE_IF) {
            lower_guard(context, syntax->value, into);
            continue;
        }
        EACH (const ast_name, name, syntax->binder->names) {
            const variable *earlier = find_variable(context, name->text);
            if (earlier && !may_hide && name->text[0] != '_')
                complain_duplicate(context->whole, name, earlier->place);
        }
        constraint *made = new_constraint(context, C_LET, syntax->place);
        made->clause = lower_clause(context, syntax);
        add_part(context, into, made);
    }
}

// ---- Alternatives

alternatives begin_alternatives(lowering *context, location place) {
    return (alternatives){new_constraint(context, C_EITHER, place), context->bound, {0}};
}

void add_alternative(lowering *context, alternatives *all, constraint *alternative, location place,
                     bool is_skipped) {
    constraint *arm = new_constraint(context, C_ALL, alternative->place);
    g_autofree char *text = location_text(place);
    arm->name = pool_format(context->memory, "%s`%s`", is_skipped ? "the absence of " : "", text);
    add_part(context, arm, alternative);
    add_part(context, all->either, arm);
    vector bindings = bindings_since(context, all->before);
    vector_push(context->memory, &all->bindings,
                pool_copy(context->memory, &bindings, sizeof bindings));
    context->bound = all->before;
}

static void merge_variable(lowering *context, variable *kept, variable *other) {
    if (kept->is_shared != other->is_shared)
        complain(context->whole, other->place,
                 "`%s` must be `same` in every alternative or in none", other->name);
    other->merged = kept;
    kept->type = type_join(kept->type, other->type);
    kept->ops =
        kept->ops && other->ops ? op_set_union(context->whole, kept->ops, other->ops) : NULL;
    kept->is_used |= other->is_used;
    kept->is_label |= other->is_label;
    kept->is_constant |= other->is_constant;
    kept->is_bare |= other->is_bare;
    kept->stands_for_test |= other->stands_for_test;
    kept->is_operand |= other->is_operand;
}

static bool binds(const vector *bindings, const variable *wanted) {
    EACH (const binding, at, bindings)
        if (representative(at->variable) == wanted)
            return true;
    return false;
}

constraint *end_alternatives(lowering *context, alternatives *all) {
    EACH (const vector, bindings, &all->bindings)
        EACH (const binding, at, bindings) {
            variable *kept =
                at->name[0] == '_' && !at->name[1] ? NULL : find_variable(context, at->name);
            if (kept)
                merge_variable(context, kept, at->variable);
            else
                context->bound =
                    NEW(context->memory, binding, at->name, at->variable, context->bound);
        }
    vector joined = bindings_since(context, all->before);
    EACH (const vector, bindings, &all->bindings)
        EACH (const binding, at, &joined)
            if (!binds(bindings, at->variable) && context->size <= MAX_ROUTINE_SIZE) {
                constraint *clear = new_constraint(context, C_CLEAR, all->either->place);
                clear->variable = at->variable;
                clear->owner = at->variable->is_shared ? context->repetition : NULL;
                add_part(context, all->either->parts.pdata[bindings_index], clear);
            }
    return all->either;
}

static constraint *lower_alternatives(lowering *context, const ast_pattern *syntax, type subject) {
    alternatives all = begin_alternatives(context, syntax->place);
    EACH (const ast_pattern, item, syntax->items)
        add_alternative(context, &all, lower_pattern(context, item, subject), item->place, false);
    return end_alternatives(context, &all);
}

// ---- Repetition

// The variable that a constraint binds or compares its very subject with, or NULL.
static variable *own_variable(const constraint *of) {
    if (of->kind == C_ALL)
        EACH (const constraint, part, &of->parts)
            if (own_variable(part))
                return own_variable(part);
    return of->kind == C_BIND ? of->variable : NULL;
}

static constraint *lower_same(lowering *context, const ast_pattern *syntax, type subject) {
    constraint *repetition = context->repetition;
    if (!repetition || context->is_sharing) {
        complain(context->whole, syntax->place, "`same` only fits directly inside a `...`");
        return lower_pattern(context, syntax->inner, subject);
    }
    constraint *made = new_constraint(context, C_SHARED, syntax->place);
    made->owner = repetition;
    repetition->has_shared = context->is_sharing = true;
    made->inner = lower_pattern(context, syntax->inner, subject);
    made->variable = own_variable(made->inner);
    if (!made->variable) {
        // It gets a binding, under a name that no text has, so that alternatives clear it.
        made->variable = new_variable(context, "shared", subject);
        context->bound = NEW(context->memory, binding, pool_format(context->memory, "%s", "same"),
                             made->variable, context->bound);
        made->inner = both(context, bind_to(context, made->variable), made->inner);
    }
    made->variable->is_used = true;
    context->is_sharing = false;
    return made;
}

void lower_repetition(lowering *context, constraint *repetition, const ast_pattern *inner,
                      type item) {
    lowering each = *context;
    each.repetition = repetition;
    each.is_sharing = false;
    repetition->inner = lower_pattern(&each, inner, item);
    context->size = each.size;
    vector bindings = bindings_since(&each, context->bound);
    EACH (const binding, at, &bindings) {
        variable *bound = at->variable;
        if (bound->is_shared) {
            bound->is_shared = context->is_sharing;
        } else {
            variable *list = new_variable(context, NULL, list_of(bound->type));
            *list = (variable){bound->name,
                               bound->place,
                               list->type,
                               list->slot,
                               bound->ops,
                               .is_collected = true,
                               .is_bare = bound->is_bare,
                               .stands_for_test = bound->stands_for_test,
                               .is_operand = bound->is_operand,
                               .is_shared = list->is_shared,
                               .is_used = bound->is_used};
            vector_push(context->memory, &repetition->collections,
                        NEW(context->memory, collection, bound, list));
            bound = list;
        }
        context->bound = NEW(context->memory, binding, at->name, bound, context->bound);
    }
}

// Whether `name...` is about the whole list, not about each of its items.
static bool names_whole_list(lowering *context, const ast_pattern *inner) {
    if (inner->kind != PATTERN_NAME)
        return false;
    const variable *bound = find_variable(context, inner->name->text);
    if (bound)
        return bound->type.list_depth > 0;
    const symbol *found = find_unless_hidden(context, inner->name->text);
    return found ? found->kind == SYMBOL_FUNCTION : !is_builtin_name(context, inner->name->text);
}

static constraint *lower_spread(lowering *context, const ast_pattern *syntax, type item) {
    constraint *made;
    if (!syntax->inner) {
        made = new_constraint(context, C_ALL, syntax->place);
    } else if (names_whole_list(context, syntax->inner)) {
        made = lower_pattern(context, syntax->inner, list_of(item));
    } else {
        made = new_constraint(context, C_EACH, syntax->place);
        lower_repetition(context, made, syntax->inner, item);
    }
    made->is_spread = true;
    return made;
}

constraint *lower_element(lowering *context, const ast_pattern *syntax, type item) {
    return (syntax->kind == PATTERN_SPREAD ? lower_spread : lower_pattern)(context, syntax, item);
}

static constraint *lower_list_pattern(lowering *context, const ast_pattern *syntax, type subject) {
    if (!type_has_items(subject))
        complain(context->whole, syntax->place, "a list cannot match `%s`",
                 type_text(context->memory, subject));
    constraint *made = new_constraint(context, C_LIST, syntax->place);
    EACH (const ast_pattern, item, syntax->items)
        add_part(context, made, lower_element(context, item, item_type(subject)));
    return made;
}

void check_value_subject(lowering *context, type subject, location place) {
    if (!type_fits(subject, SCALAR(TYPE_VALUE)))
        complain(context->whole, place, "this pattern matches a `value`, not `%s`",
                 type_text(context->memory, subject));
}

static constraint *lower_kind(lowering *context, const ast_pattern *syntax, type subject) {
    switch (syntax->kind) {
    case PATTERN_NAME: return lower_name_pattern(context, syntax->name, subject, false);
    case PATTERN_LITERAL: return lower_equal(context, syntax->literal, subject);
    case PATTERN_LIST: return lower_list_pattern(context, syntax, subject);
    case PATTERN_NODE: return lower_node(context, syntax, NULL, subject);
    case PATTERN_OPS: return lower_bare_ops(context, syntax->heads, syntax->place, subject);
    case PATTERN_LABEL: return lower_labelled(context, syntax, subject);
    case PATTERN_SAME: return lower_same(context, syntax, subject);
    case PATTERN_NOT: return lower_not(context, syntax, subject);
    case PATTERN_ALTERNATIVES: return lower_alternatives(context, syntax, subject);
    case PATTERN_CONST: {
        check_value_subject(context, subject, syntax->place);
        constraint *test = new_constraint(context, C_CONSTANT, syntax->place);
        constraint *inner = lower_pattern(context, syntax->inner, subject);
        if (own_variable(inner))
            own_variable(inner)->is_constant = true;
        return both(context, test, inner);
    }
    case PATTERN_GUARDED: {
        constraint *all = new_constraint(context, C_ALL, syntax->place);
        add_part(context, all, lower_pattern(context, syntax->inner, subject));
        lower_clauses(context, syntax->clauses, all, false);
        return all;
    }
    case PATTERN_SPREAD: complain(context->whole, syntax->place, "`...` does not fit here"); break;
    }
    return new_constraint(context, C_ALL, syntax->place);
}

constraint *lower_pattern(lowering *context, const ast_pattern *syntax, type subject) {
    if (context->size > MAX_ROUTINE_SIZE || context->whole->nesting > MAX_CALL_NESTING) {
        context->whole->complaints++;
        if (context->whole->report->error_count == 0)
            complain(
                context->whole, syntax->place,
                "with its named patterns written out, this has more than %d parts or %d levels",
                MAX_ROUTINE_SIZE, MAX_CALL_NESTING);
        return new_constraint(context, C_ALL, syntax->place);
    }
    context->whole->nesting++;
    constraint *made = lower_kind(context, syntax, subject);
    context->whole->nesting--;
    return made;
}

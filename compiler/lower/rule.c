// Checking rules: their modifiers, roots, replacements and examples.
#include "compiler/lower/lower.h"

#include <string.h>

static const type value_type = {TYPE_VALUE, 0, NULL};

// The name's index among `words`, or -1 after offering them to `search`.
static int find_word(const char *const *words, suggestion *search) {
    for (int i = 0; words[i]; i++)
        if (strcmp(words[i], search->written) == 0)
            return i;
    for (int i = 0; words[i]; i++)
        suggestion_consider(search, words[i]);
    return -1;
}

phase resolve_phase(program *whole, const ast_name *name) {
    note_mention(whole, name, (mention){.kind = MENTION_PHASE});
    suggestion search = {.written = name->text};
    int found = find_word(phase_names, &search);
    if (found < 0)
        complain_unknown(whole, name->place, "phase", &search);
    return found < 0 ? PHASE_SIMPLIFY : (phase)found;
}

static void lower_modifiers(program *whole, rule *lowered, const ast_rule *syntax) {
    bool has_level = false;
    EACH (const ast_name, word, syntax->words) {
        note_mention(whole, word, (mention){.kind = MENTION_MODIFIER});
        suggestion search = {.written = word->text};
        int level = find_word(numerics_names, &search);
        if (level >= 0 && has_level)
            complain(whole, word->place, "a rule has one numerics level");
        if (level >= 0) {
            lowered->numerics = (numerics)level;
            has_level = true;
        } else if (find_word((const char *const[]){"opt_in", NULL}, &search) == 0) {
            lowered->opt_in = true;
        } else {
            complain_unknown(whole, word->place, "modifier", &search);
        }
    }
    if (syntax->phase)
        lowered->phase = resolve_phase(whole, syntax->phase);
    EACH (const ast_name, name, syntax->targets)
        vector_push(whole->memory, &lowered->targets, resolve_target(whole, name));
}

// ---- Roots

// Marks the nodes at the very top, and tells whether one of them asks for a port.
static bool mark_root(constraint *top) {
    top->is_root = true;
    bool has_port = top->any_port;
    if (top->kind == C_ALL || top->kind == C_EITHER)
        EACH (constraint, part, &top->parts)
            has_port |= mark_root(part);
    if (top->kind == C_BIND && representative(top->variable)->demand)
        has_port |= mark_root(representative(top->variable)->demand);
    return has_port;
}

// Makes `pattern` bind `root` too, at whichever output it asks for.
static constraint *as_root(lowering *context, constraint *pattern, variable *root, location place) {
    if (!context->routine->is_search && !constraint_ops(context->whole, pattern) &&
        !has_complained(context))
        complain(context->whole, place, "a rule's pattern must have an op at its top");
    bool has_port = mark_root(pattern);
    constraint *bound = both(context, bind_to(context, root), pattern);
    if (!has_port)
        return bound;
    constraint *outputs = new_constraint(context, C_OUTPUTS, place);
    outputs->inner = bound;
    return outputs;
}

// Further roots are looked for among the readers of one of the nearest values that they share.
static void anchor(lowering *context, constraint *search, const binding *candidates,
                   const char *complaint) {
    for (const binding *at = candidates; at; at = at->outer) {
        int distance = constraint_distance(search->inner, representative(at->variable));
        if (!type_is(at->variable->type, TYPE_VALUE) || distance <= 0)
            continue;
        if (search->anchors.len == 0 || distance < search->reach) {
            search->anchors = (vector){0};
            search->reach = distance;
        }
        if (distance == search->reach)
            vector_push(context->memory, &search->anchors, at->variable);
    }
    if (search->anchors.len == 0 && !has_complained(context))
        complain(context->whole, search->place, "%s", complaint);
}

static constraint *lower_siblings(lowering *context, const ast_pattern *syntax, vector *roots) {
    constraint *made = new_constraint(context, C_SIBLINGS, syntax->place);
    variable *root = new_variable(context, "root", value_type);
    variable *list = new_variable(context, "siblings", list_of(value_type));
    lower_repetition(context, made, syntax->inner, value_type);
    made->inner = as_root(context, made->inner, root, syntax->place);
    vector_push(context->memory, &made->collections, NEW(context->memory, collection, root, list));
    anchor(context, made, context->bound, "siblings must share an operand, marked `same`");
    vector_push(
        context->memory, roots,
        NEW(context->memory, expr, X_SPREAD, value_type, .first = read_variable(context, list)));
    return made;
}

static constraint *lower_root(lowering *context, const ast_pattern *syntax, vector *roots) {
    const binding *earlier = context->bound;
    variable *root = new_variable(context, "root", value_type);
    constraint *pattern =
        (context->routine->is_search ? lower_tested : lower_pattern)(context, syntax, value_type);
    constraint *made = as_root(context, pattern, root, syntax->place);
    vector_push(context->memory, roots, read_variable(context, root));
    if (roots->len == 1)
        return made;
    constraint *search = new_constraint(context, C_READER, syntax->place);
    search->inner = made;
    anchor(context, search, earlier, "this root must share an operand with an earlier one");
    return search;
}

// A later root may be just the label of a node inside an earlier one.
static bool lower_inner_root(lowering *context, const ast_pattern *syntax, vector *roots) {
    variable *label =
        syntax->kind == PATTERN_NAME ? find_variable(context, syntax->name->text) : NULL;
    if (!label || !label->ops || !type_is(label->type, TYPE_VALUE))
        return false;
    vector_push(context->memory, roots, read_variable(context, label));
    return true;
}

// ---- Replacements

static const op *bare_op(lowering *context, const ast_expr *syntax) {
    if ((syntax->kind != EXPR_NAME && syntax->kind != EXPR_BARE_OP) ||
        find_variable(context, syntax->name->text))
        return NULL;
    const symbol *found = find_symbol(context->home, syntax->name->text);
    return found && found->kind == SYMBOL_OP ? found->op : NULL;
}

expr *lower_values(lowering *context, const ast_expr *syntax, const char *what) {
    expr *made = lower_expr(context, syntax);
    if (!type_makes_values(made->type))
        check_type(context, made, value_type, syntax->place, what);
    return made;
}

static expr *lower_results(lowering *context, rule *lowered, const ast_rule *syntax) {
    vector results = {0};
    if (syntax->results->len != syntax->roots->len)
        complain(context->whole, ((ast_expr *)syntax->results->pdata[0])->place,
                 "the rule has %u root%s but %u replacement%s", syntax->roots->len,
                 syntax->roots->len == 1 ? "" : "s", syntax->results->len,
                 syntax->results->len == 1 ? "" : "s");
    EACH (const ast_expr, result, syntax->results) {
        const op *bare = syntax->results->len == 1 ? bare_op(context, result) : NULL;
        lowered->is_bare = bare;
        expr *made = bare ? lower_bare_op(context, bare, result)
                          : lower_values(context, result, "a replacement");
        if (((expr *)lowered->roots->items.pdata[0])->kind == X_SPREAD) {
            check_type(context, made, list_of(value_type), result->place,
                       "the replacement of siblings");
            made = NEW(context->memory, expr, X_SPREAD, value_type, .first = made);
        }
        vector_push(context->memory, &results, made);
    }
    return list_expr(context, results);
}

// ---- Examples

static routine *lower_side(program *whole, const module *home, const ast_example *syntax,
                           const ast_expr *side) {
    routine *made = pool_alloc(whole->memory, sizeof *made);
    lowering context = lowering_of(whole, made, home);
    EACH (const ast_input, input, syntax->inputs)
        EACH (const ast_name, name, input->names) {
            const variable *earlier = find_variable(&context, name->text);
            if (earlier)
                complain_duplicate(whole, name, earlier->place);
            vector_push(whole->memory, &made->parameters, bind_name(&context, name, value_type));
        }
    context.is_example = true;
    made->body = lower_values(&context, side, "an example");
    if (side == syntax->before)
        check_unused(&context, NULL);
    return made;
}

static routine *lower_input(program *whole, const module *home, const ast_input *input) {
    note_mention(whole, input->dtype, (mention){.kind = MENTION_DTYPE});
    enum { MAX_RANK = 12 }; // As RW_MAX_RANK.
    if (!dtype_constant(input->dtype->text)) {
        suggestion search = {.written = input->dtype->text};
        find_word(dtype_names, &search);
        complain_unknown(whole, input->dtype->place, "dtype", &search);
    }
    if (input->sizes->len > MAX_RANK)
        complain(whole, input->dtype->place, "a tensor has at most %d axes", MAX_RANK);
    if (!input->data)
        return NULL;
    routine *made = pool_alloc(whole->memory, sizeof *made);
    lowering context = lowering_of(whole, made, home);
    made->body = lower_values(&context, input->data, "an input's data");
    return made;
}

example *lower_example(program *whole, const module *home, const ast_example *syntax) {
    example *made = NEW(whole->memory, example, .syntax = syntax);
    made->before = lower_side(whole, home, syntax, syntax->before);
    made->after = syntax->after ? lower_side(whole, home, syntax, syntax->after) : NULL;
    if (syntax->target)
        resolve_target(whole, syntax->target);
    EACH (const ast_input, input, syntax->inputs)
        vector_push(whole->memory, &made->data, lower_input(whole, home, input));
    return made;
}

static void name_rule(program *whole, rule *lowered, const ast_rule *syntax) {
    lowered->place =
        syntax->name ? syntax->name->place : ((ast_pattern *)syntax->roots->pdata[0])->place;
    const char *path = lowered->place.source->path, *slash = strrchr(path, '/');
    const char *base = slash ? slash + 1 : path;
    int length = (int)strlen(base) - (g_str_has_suffix(base, ".rw") ? 3 : 0);
    lowered->stem = pool_format(whole->memory, "%.*s", length, base);
    lowered->name = syntax->name ? syntax->name->text
                                 : pool_format(whole->memory, "%s:%d", lowered->stem,
                                               location_line(lowered->place));
}

// A search shows each variable that is still in sight, unless its name starts with `_`.
static void finish_search(lowering *context, rule *lowered) {
    vector bindings = bindings_since(context, NULL);
    EACH (const binding, at, &bindings)
        if (at->variable->name && at->name[0] != '_' &&
            find_variable(context, at->name) == at->variable)
            vector_push(context->memory, &lowered->shown, at->variable);
    EACH (const constraint, part, &lowered->pattern->parts)
        lowered->may_recur |= part->kind == C_OUTPUTS || part->kind == C_READER;
}

rule *lower_rule(program *whole, const module *home, const ast_item *item, phase default_phase) {
    const ast_rule *syntax = item->rule;
    rule *lowered = NEW(whole->memory, rule, .item = item, .phase = default_phase,
                        .numerics = NUMERICS_ROUNDING);
    lowered->routine.is_search = syntax->is_search;
    name_rule(whole, lowered, syntax);
    lower_modifiers(whole, lowered, syntax);
    lowering context = lowering_of(whole, &lowered->routine, home);
    lowered->pattern = new_constraint(&context, C_ALL, item->place);
    vector roots = {0};
    EACH (const ast_pattern, root, syntax->roots) {
        if (lower_inner_root(&context, root, &roots))
            continue;
        bool are_siblings = root->kind == PATTERN_SPREAD && root->inner && syntax->roots->len == 1;
        add_part(&context, lowered->pattern,
                 (are_siblings ? lower_siblings : lower_root)(&context, root, &roots));
    }
    lowered->roots = list_expr(&context, roots);
    lower_clauses(&context, syntax->clauses, lowered->pattern, true);
    context.builds = true;
    if (syntax->is_search)
        finish_search(&context, lowered);
    else
        lowered->results = lower_results(&context, lowered, syntax);
    check_unused(&context, NULL);
    EACH (const ast_example, each, syntax->examples)
        vector_push(whole->memory, &lowered->examples, lower_example(whole, home, each));
    return lowered;
}

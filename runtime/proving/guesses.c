// Expressions of the rule language in one case. What is known is worked out by the functions that
// compiled rules call.
#include "proving/cases.h"

#include "graph/op_ids.h"
#include "proving/scalars.h"

#include <stdlib.h>
#include <string.h>

enum { DEEPEST_CALL = 8, MOST_STEPS = 100000 };

typedef struct frame {
    rw_case *current;
    rw_guess **locals; // By slot; NULL where unset.
    bool is_rules;     // So the pattern has bound the slots that are not local.
    bool builds;
} frame;

static rw_guess evaluate(const frame *in, const rw_sexpr *of);

static bool is_true(rw_guess of) {
    return of.kind == RW_KNOWN && rw_is_true(of.term);
}

static bool is_false(rw_guess of) {
    return of.kind == RW_KNOWN && rw_is_false(of.term);
}

static frame new_frame(rw_case *current, const rw_sexpr *size, bool is_rules, bool builds) {
    return (frame){current, RW_NEW(current->arena, rw_guess *, rw_sexpr_integer(size) + 1),
                   is_rules, builds};
}

// ---- Variables

static rw_guess guess_subject(rw_case *current, rw_subject *of, bool builds) {
    of = rw_resolved(of);
    if (of->is_made)
        return of->guess;
    switch (of->kind) {
    case RW_SUBJECT_VALUE: return rw_unknown;
    case RW_SUBJECT_ABSENT: return rw_known(RW_NONE);
    case RW_SUBJECT_ATTR:
        return rw_guess_attribute(current, guess_subject(current, of->owner, false), of->name);
    case RW_SUBJECT_DEFINED: break;
    default: {
        rw_guess view = guess_subject(current, of->owner, false);
        view.is_rest = of->kind == RW_SUBJECT_REST;
        view.kind = view.kind == RW_KNOWN && of->owner->is_view ? RW_VIEW_PART : RW_UNKNOWN;
        return view;
    }
    }
    if (!of->expression || of->is_being_made)
        return rw_unknown;
    of->is_being_made = true;
    of->guess = rw_guess_of(current, of->expression, builds);
    of->is_being_made = false;
    of->is_made = of->guess.kind != RW_UNKNOWN;
    return of->guess;
}

static rw_subject *subject_of(const frame *in, const rw_sexpr *expression) {
    if (!in->is_rules || !rw_sexpr_is(expression, "variable"))
        return NULL;
    int64_t slot = rw_sexpr_integer(expression->items);
    rw_subject *bound = in->locals[slot] ? NULL : in->current->slots[slot];
    return bound ? rw_resolved(bound) : NULL;
}

static rw_guess read_variable(const frame *in, const rw_sexpr *of) {
    rw_subject *bound = subject_of(in, of);
    const rw_guess *local = in->locals[rw_sexpr_integer(of->items)];
    return bound ? guess_subject(in->current, bound, in->builds) : local ? *local : rw_unknown;
}

static void set_local(const frame *in, const rw_sexpr *slot, rw_guess value) {
    in->locals[rw_sexpr_integer(slot)] = rw_duplicate(in->current->arena, &value, 1, sizeof value);
}

static void bind_clause(const frame *in, const rw_sexpr *clause, rw_guess value) {
    const rw_sexpr *slots = clause->items;
    bool is_list = value.kind == RW_KNOWN && value.term.kind == RW_TERM_LIST &&
                   value.term.count == slots->count;
    for (int i = 0; i < slots->count; i++)
        set_local(in, &slots->items[i],
                  rw_sexpr_is(clause, "name") ? value
                  : is_list                   ? rw_known(value.term.items[i])
                                              : rw_unknown);
}

// ---- Logic and lists

static rw_guess evaluate_logic(const frame *in, const rw_sexpr *of) {
    bool is_and = rw_sexpr_is(of, "and");
    rw_guess a = evaluate(in, &of->items[0]);
    if (is_and ? is_false(a) : is_true(a))
        return a;
    rw_guess b = evaluate(in, &of->items[1]);
    if (is_and ? is_false(b) : is_true(b))
        return b;
    return rw_guess_operator(in->current, is_and ? "rw_term_and" : "rw_term_or", (rw_guess[]){a, b},
                             false);
}

static rw_guess evaluate_choice(const frame *in, const rw_sexpr *of) {
    rw_guess test = evaluate(in, of->items);
    if (test.kind != RW_KNOWN && !in->builds)
        return rw_unknown;
    int arm = test.kind != RW_KNOWN ? 1 + rw_decide(in->current, 3)
              : is_true(test)       ? 1
              : is_false(test)      ? 2
                                    : 3;
    return arm < of->count ? evaluate(in, &of->items[arm]) : rw_known(rw_undecided(NULL));
}

// False if the list is not known.
static bool comprehend(const frame *in, const rw_sexpr *of, int clause, rw_term *list) {
    rw_guess value = evaluate(in, clause == of->count ? of->items : &of->items[clause].items[1]);
    if (value.kind != RW_KNOWN)
        return false;
    if (clause == of->count) {
        rw_list_push(&in->current->scope, list, value.term);
        return true;
    }
    if (rw_sexpr_is(&of->items[clause], "filter"))
        return is_false(value) || (is_true(value) && comprehend(in, of, clause + 1, list));
    bool is_known = value.term.kind == RW_TERM_LIST;
    for (int i = 0; is_known && i < value.term.count; i++) {
        bind_clause(in, &of->items[clause], rw_known(value.term.items[i]));
        is_known = comprehend(in, of, clause + 1, list);
    }
    return is_known;
}

static rw_guess *evaluate_all(const frame *in, const rw_sexpr *items, int count) {
    rw_guess *values = RW_NEW(in->current->arena, rw_guess, count + 3);
    for (int i = 0; i < count; i++)
        values[i] = evaluate(in, &items[i]);
    return values;
}

static rw_guess evaluate_list(const frame *in, const rw_sexpr *of) {
    const rw_guess *items = evaluate_all(in, of->items, of->count);
    rw_term *terms = RW_NEW(in->current->arena, rw_term, of->count + 1);
    for (int i = 0; i < of->count; i++) {
        if (items[i].kind != RW_KNOWN)
            return rw_unknown;
        terms[i] = items[i].term;
    }
    return rw_known(rw_list(&in->current->scope, of->count, terms));
}

static rw_guess evaluate_spread(const frame *in, const rw_sexpr *of) {
    rw_guess list = evaluate(in, of->items);
    if (list.kind == RW_KNOWN && (list.term.kind == RW_TERM_LIST || list.term.kind == RW_TERM_NONE))
        return rw_known(rw_spread(&in->current->scope, list.term));
    return list.kind == RW_VIEW_PART && list.is_rest ? list : rw_unknown;
}

// Only a test of the op alone is understood.
static rw_guess evaluate_is(const frame *in, const rw_sexpr *pattern, rw_guess value) {
    if (rw_sexpr_is(pattern, "not")) {
        rw_guess inner = evaluate_is(in, pattern->items, value);
        return inner.kind == RW_KNOWN ? rw_known(rw_bool_term(!is_true(inner))) : inner;
    }
    const rw_node *node = rw_sexpr_is(pattern, "ops") ? rw_matched_node(in->current, value) : NULL;
    if (!node)
        return rw_unknown;
    const rw_sexpr *ops = pattern->items;
    for (int i = 0; i < ops->count; i++)
        if ((uint64_t)rw_sexpr_integer(&ops->items[i].items[2]) == node->op->key)
            return rw_known(rw_bool_term(true));
    return rw_sexpr_is(ops, "open") ? rw_unknown : rw_known(rw_bool_term(false));
}

static rw_guess evaluate_call(const frame *in, const rw_sexpr *of, bool must_hold) {
    rw_case *current = in->current;
    const rw_sexpr *function = rw_stated_function(current->list, of);
    const rw_guess *arguments = evaluate_all(in, of->items + 1, of->count - 1);
    if (rw_sexpr_is(function, "builtin"))
        return rw_guess_builtin(current, function->items[1].head, arguments, of->count - 1,
                                must_hold);
    if (!rw_sexpr_is(function, "function") || current->call_depth == DEEPEST_CALL)
        return rw_unknown;
    frame inner = new_frame(current, &function->items[2], false, in->builds);
    for (int i = 0; i < function->items[3].count; i++)
        set_local(&inner, &function->items[3].items[i], arguments[i]);
    current->call_depth++;
    rw_guess result = evaluate(&inner, &function->items[4]);
    current->call_depth--;
    return result;
}

// ---- Building

static bool is_value(rw_guess of) {
    return of.kind == RW_KNOWN && of.term.kind == RW_TERM_VALUE;
}

// It must get the very operands that it had, but for the first.
static rw_guess build_view(const frame *in, const rw_sexpr *of, rw_guess head,
                           const rw_guess *operands, int count) {
    const rw_subject *view = rw_map_get(&in->current->views, head.term.value->node);
    bool is_chain = head.kind == RW_VIEW_PART;
    bool same =
        count == of->count - 1 && count && is_value(operands[0]) && !head.is_rest &&
        (is_chain ? count == 1 : view->ops && count == view->operand_count + view->has_rest);
    for (int i = 1; same && i < count; i++)
        same = i < view->operand_count
                   ? subject_of(in, &of->items[1 + i]) == view->operands[i]
                   : operands[i].kind == RW_VIEW_PART && operands[i].is_rest &&
                         rw_map_get(&in->current->views, operands[i].term.value->node) == view;
    return same ? rw_known(rw_value_term(rw_make_view(in->current, view, operands[0].term.value)))
                : rw_unknown;
}

static void inherit_loose_attrs(rw_case *current, rw_guess source, const rw_sexpr *build,
                                const rw_node *heir) {
    for (size_t i = 0; is_value(source) && i < current->loose_attrs.count; i++) {
        rw_loose_attr attr = current->loose_attrs.items[i];
        bool inherits = attr.node == source.term.value->node && rw_op_attr(heir->op, attr.name);
        for (int j = 1; j < build->count; j++)
            inherits &= !rw_sexpr_is(&build->items[j], "set") ||
                        strcmp(build->items[j].items->head, attr.name) != 0;
        if (inherits)
            RW_PUSH(current->arena, current->loose_attrs,
                    (rw_loose_attr){heir, attr.name, attr.leaf});
    }
}

static bool is_setting(const rw_sexpr *of) {
    return rw_sexpr_is(of, "set") || rw_sexpr_is(of, "carry");
}

// Whether the case's graph shows all that a node takes from this one.
static bool can_be_carried(rw_case *current, rw_guess source) {
    return source.kind == RW_KNOWN &&
           (source.term.kind == RW_TERM_NONE ||
            (is_value(source) && !rw_map_get(&current->leaves, source.term.value) &&
             !rw_map_get(&current->views, source.term.value->node)));
}

static bool is_float_element(rw_guess of) {
    return of.kind == RW_ELEMENT && !of.is_negated && rw_dtype_is_float(of.leaf->dtype);
}

static rw_guess build_node(const frame *in, const rw_sexpr *of, rw_guess head,
                           const rw_guess *operands, int count) {
    rw_case *current = in->current;
    int setting_count = of->count - 1 - count, carried = is_value(head);
    const rw_sexpr *clauses = of->items + 1 + count;
    rw_term *terms = RW_NEW(current->arena, rw_term, count + 1);
    rw_setting *settings = RW_NEW(current->arena, rw_setting, setting_count + 1);
    rw_guess *values = RW_NEW(current->arena, rw_guess, setting_count + 1);
    for (int i = 0; i < count; i++) {
        if (operands[i].kind != RW_KNOWN)
            return rw_unknown;
        terms[i] = operands[i].term;
    }
    for (int i = 0; i < setting_count; i++) {
        bool carries = rw_sexpr_is(&clauses[i], "carry");
        values[i] = evaluate(in, &clauses[i].items[1]);
        bool is_plain = values[i].kind == RW_KNOWN && values[i].term.kind <= RW_TERM_DTYPE;
        if (carries ? carried++ || !can_be_carried(current, values[i])
                    : !is_plain && !is_float_element(values[i]))
            return rw_unknown;
        settings[i] = (rw_setting){carries ? NULL : clauses[i].items->head,
                                   values[i].kind == RW_KNOWN ? values[i].term : rw_float_term(1)};
    }
    rw_term built = rw_build(&current->scope, head.term, count, terms, setting_count, settings);
    if (built.kind != RW_TERM_VALUE || head.term.kind == RW_TERM_NONE)
        return rw_known(built);
    rw_node *node = built.value->node;
    inherit_loose_attrs(current, head, of, node);
    for (int i = 0; i < setting_count; i++)
        if (values[i].kind == RW_ELEMENT)
            RW_PUSH(current->arena, current->loose_attrs,
                    (rw_loose_attr){node, settings[i].name, values[i].leaf});
        else if (!settings[i].name)
            inherit_loose_attrs(current, values[i], of, node);
    return rw_known(built);
}

// That a node cannot be built is believed only where shapes and data have no part in it.
static bool refuses_by_dtype(rw_case *current, rw_term head) {
    if (head.kind != RW_TERM_OP)
        return head.kind == RW_TERM_VALUE && rw_has_scalar_meaning(head.value->node->op);
    int version = rw_module_opset(current->scope.graph->module, head.op->dialect);
    const rw_op *op = rw_context_op_with_key(current->list->context, head.op->key,
                                             (rw_versions){version, version});
    return !op || rw_has_scalar_meaning(op);
}

static rw_guess evaluate_build(const frame *in, const rw_sexpr *of) {
    rw_case *current = in->current;
    int count = 0;
    while (1 + count < of->count && !is_setting(&of->items[1 + count]))
        count++;
    rw_guess head = evaluate(in, of->items);
    const rw_guess *operands = evaluate_all(in, of->items + 1, count);
    if (head.kind == RW_VIEW_PART ||
        (is_value(head) && rw_map_get(&current->views, head.term.value->node)))
        return build_view(in, of, head, operands, count);
    bool is_op = head.kind == RW_KNOWN && head.term.kind == RW_TERM_OP;
    if (is_op && head.term.op->key == RW_OP_BroadcastTo && is_value(operands[0]))
        return (rw_guess){RW_STRETCHED, .term = operands[0].term};
    if (!is_op && !can_be_carried(current, head))
        return rw_unknown;
    rw_guess built = build_node(in, of, head, operands, count);
    return is_value(built) || refuses_by_dtype(current, head.term) ? built : rw_unknown;
}

// ---- Expressions

static rw_term op_term(rw_case *current, const rw_sexpr *of) {
    rw_op_in_case(current, of);
    rw_op_name name = {of->items[0].head, of->items[1].head, NULL,
                       (uint64_t)rw_sexpr_integer(&of->items[2])};
    return rw_op_term(rw_duplicate(current->arena, &name, 1, sizeof name));
}

static rw_guess dtype_named(const char *constant) {
    for (rw_dtype dtype = RW_F32; dtype <= RW_STRING; dtype++)
        if (!strcasecmp(rw_dtype_name(dtype), constant + strlen("RW_")))
            return rw_known(rw_dtype_term(dtype));
    return rw_unknown;
}

static rw_guess evaluate_literal(rw_case *current, const rw_sexpr *of) {
    const char *kind = of->head;
    if (!strcmp(kind, "dtype"))
        return dtype_named(of->items->head);
    if (!strcmp(kind, "op"))
        return rw_known(op_term(current, of));
    if (!strcmp(kind, "string"))
        return rw_known(rw_string_term(of->items->head));
    if (!strcmp(kind, "float"))
        return rw_known(rw_float_term(strtod(of->items->head, NULL)));
    if (!strcmp(kind, "int"))
        return rw_known(rw_int_term(rw_sexpr_integer(of->items)));
    if (!strcmp(kind, "bool"))
        return rw_known(rw_bool_term(rw_sexpr_integer(of->items)));
    return !strcmp(kind, "none") ? rw_known(RW_NONE) : rw_unknown;
}

static rw_guess evaluate_let(const frame *in, const rw_sexpr *of) {
    for (int i = 1; i < of->count; i++)
        bind_clause(in, &of->items[i], evaluate(in, &of->items[i].items[1]));
    return evaluate(in, of->items);
}

static rw_guess evaluate_assuming(const frame *in, const rw_sexpr *of, bool must_hold) {
    rw_case *current = in->current;
    const rw_sexpr *first = of->items;
    const char *kind = of->head;
    if (++current->steps > MOST_STEPS)
        RW_GIVE_UP(current->arena, "its expressions take too long to follow");
    if (!strcmp(kind, "variable"))
        return read_variable(in, of);
    if (!strcmp(kind, "primitive"))
        return rw_guess_operator(current, first->head, evaluate_all(in, first + 1, of->count - 1),
                                 must_hold);
    if (!strcmp(kind, "call"))
        return evaluate_call(in, of, must_hold);
    if (!strcmp(kind, "convert"))
        return rw_guess_conversion(current, evaluate(in, &first[2]), first->head,
                                   (int)rw_sexpr_integer(&first[1]));
    if (!strcmp(kind, "attribute"))
        return rw_guess_attribute(current, evaluate(in, &first[1]), first->head);
    if (!strcmp(kind, "and") || !strcmp(kind, "or"))
        return evaluate_logic(in, of);
    if (!strcmp(kind, "if") || !strcmp(kind, "require"))
        return evaluate_choice(in, of);
    if (!strcmp(kind, "proven")) {
        rw_guess test = evaluate(in, first);
        return test.kind == RW_KNOWN ? rw_known(rw_bool_term(is_true(test))) : rw_unknown;
    }
    if (!strcmp(kind, "comprehension")) {
        rw_term list = RW_EMPTY_LIST;
        return comprehend(in, of, 1, &list) ? rw_known(list) : rw_unknown;
    }
    if (!strcmp(kind, "is"))
        return evaluate_is(in, first, evaluate(in, &first[1]));
    return !strcmp(kind, "let")      ? evaluate_let(in, of)
           : !strcmp(kind, "list")   ? evaluate_list(in, of)
           : !strcmp(kind, "spread") ? evaluate_spread(in, of)
           : !strcmp(kind, "build")  ? evaluate_build(in, of)
                                     : evaluate_literal(current, of);
}

static rw_guess evaluate(const frame *in, const rw_sexpr *of) {
    return evaluate_assuming(in, of, false);
}

rw_guess rw_guess_of(rw_case *current, const rw_sexpr *expression, bool builds) {
    frame in = new_frame(current, &current->list->rule->items[1], true, builds);
    return evaluate(&in, expression);
}

void rw_apply_test(rw_case *current, rw_case_test test) {
    frame in = new_frame(current, &current->list->rule->items[1], true, false);
    rw_guess outcome = evaluate_assuming(&in, test.expression, !test.subject);
    if (test.subject)
        outcome = rw_guess_operator(
            current, "rw_term_equal",
            (rw_guess[]){guess_subject(current, test.subject, false), outcome}, true);
    if (outcome.kind == RW_KNOWN && outcome.term.kind <= RW_TERM_BOOL && !is_true(outcome))
        rw_dismiss_case(current);
}

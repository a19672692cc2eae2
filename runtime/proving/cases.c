// The order of the cases, and the structure of each.
#include "proving/cases.h"

#include "graph/op_ids.h"
#include "proving/scalars.h"

#include <string.h>

enum { MOST_UNORDERED_OPERANDS = 5 };

// ---- What the statement mentions

static const rw_op *op_at(const rw_case_list *list, const rw_sexpr *op, int version) {
    return rw_context_op_with_key(list->context, (uint64_t)rw_sexpr_integer(&op->items[2]),
                                  (rw_versions){version, version});
}

static bool is_onnx(const rw_sexpr *op) {
    return !strcmp(op->items[0].head, RW_ONNX_DIALECT);
}

typedef struct survey {
    rw_case_list *list;
    rw_map seen; // Functions.
    bool ends_run[RW_LAST_ONNX_OPSET + 1];
} survey;

const rw_sexpr *rw_stated_function(const rw_case_list *list, const rw_sexpr *call) {
    const rw_sexpr *each = list->statements->items;
    for (; each < list->statements->items + list->statements->count; each++)
        if (!rw_sexpr_is(each, "rule") && !strcmp(each->items->head, call->items->head))
            return each;
    rw_unwind(list->arena, RW_UNSUPPORTED, "rwc did not state a function");
}

static bool may_read_any_attr(const rw_sexpr *part) {
    if (rw_sexpr_is(part, "builtin"))
        return strstr(" attr body apply ", part->items[1].head) != NULL;
    return rw_sexpr_is(part, "carry") || rw_sexpr_is(part, "unknown") ||
           rw_sexpr_is(part, "extern") ||
           (rw_sexpr_is(part, "build") && !rw_sexpr_is(part->items, "op"));
}

static void survey_part(survey *work, const rw_sexpr *part) {
    rw_case_list *list = work->list;
    list->frees_attrs |= may_read_any_attr(part);
    if (rw_sexpr_is(part, "attribute") || rw_sexpr_is(part, "attr"))
        RW_PUSH(list->arena, list->read_attrs, part->items->head);
    for (int version = 1; rw_sexpr_is(part, "op") && is_onnx(part) && version < RW_LAST_ONNX_OPSET;
         version++)
        work->ends_run[version] |= op_at(list, part, version) != op_at(list, part, version + 1);
    if (rw_sexpr_is(part, "call") && rw_map_put(&work->seen, rw_stated_function(list, part), work))
        survey_part(work, rw_stated_function(list, part));
    for (int i = 0; i < part->count; i++)
        survey_part(work, &part->items[i]);
}

void rw_survey_statement(rw_case_list *list) {
    survey work = {list, {.arena = list->arena}, .ends_run[RW_LAST_ONNX_OPSET] = true};
    survey_part(&work, list->rule);
    for (int version = 1; version <= RW_LAST_ONNX_OPSET; version++)
        if (work.ends_run[version])
            RW_PUSH(list->arena, list->last_opsets, version);
}

// ---- Choices

int rw_decide(rw_case *current, int count) {
    rw_case_list *list = current->list;
    if (!count)
        rw_dismiss_case(current);
    if (current->next_decision == list->decisions.count)
        RW_PUSH(list->arena, list->decisions, (rw_decision){0, count});
    return list->decisions.items[current->next_decision++].taken;
}

bool rw_next_case(rw_case_list *list) {
    for (; list->decisions.count; list->decisions.count--) {
        rw_decision *last = &list->decisions.items[list->decisions.count - 1];
        if (++last->taken < last->count)
            return true;
    }
    return false;
}

void rw_dismiss_case(rw_case *current) {
    current->is_dismissed = true;
    rw_unwind(current->arena, RW_INVALID, "the rule does not fire");
}

void rw_widen_cases(rw_case *current, bool *flag) {
    if (*flag)
        return;
    *flag = true;
    rw_dismiss_case(current);
}

const rw_op *rw_op_in_case(rw_case *current, const rw_sexpr *op) {
    rw_case_list *list = current->list;
    rw_module *module = current->scope.graph->module;
    if (is_onnx(op) && !current->first_opset) {
        int run = rw_decide(current, (int)list->last_opsets.count);
        current->first_opset = run ? list->last_opsets.items[run - 1] + 1 : 1;
        RW_PUSH(current->arena, module->opsets,
                (rw_opset){RW_ONNX_DIALECT, list->last_opsets.items[run]});
    }
    const rw_op *found = op_at(list, op, rw_module_opset(module, op->items[0].head));
    if (!is_onnx(op) &&
        (!found || found->declaration->first_version || found->declaration->last_version))
        RW_GIVE_UP(current->arena, "%s has versions", op->items[1].head);
    return found;
}

// ---- Structure

static void describe(rw_case *current, const rw_sexpr *constraint, rw_subject *subject);

static rw_subject *new_subject(rw_case *current, rw_subject outline) {
    return rw_duplicate(current->arena, &outline, 1, sizeof outline);
}

static rw_subject *new_value(rw_case *current) {
    return RW_NEW(current->arena, rw_subject, 1);
}

static rw_subject **slot_of(rw_case *current, const rw_sexpr *number) {
    return &current->slots[rw_sexpr_integer(number)];
}

static bool stands_for_itself(const rw_case *current, const rw_sexpr *ops, const rw_sexpr *op) {
    for (int i = 0; !current->list->has_twins && i < ops->count; i++)
        if (!strcmp(ops->items[i].items[2].head, op->items[3].head))
            return false;
    return true;
}

static const rw_op *choose_op(rw_case *current, const rw_sexpr *ops) {
    if (rw_sexpr_is(ops, "open"))
        RW_GIVE_UP(current->arena, "any op may join a trait of its pattern");
    const rw_sexpr **choices = RW_NEW(current->arena, const rw_sexpr *, ops->count);
    int count = 0;
    for (int i = 0; i < ops->count; i++)
        if (stands_for_itself(current, ops, &ops->items[i]))
            choices[count++] = &ops->items[i];
    const rw_op *op = rw_op_in_case(current, choices[rw_decide(current, count)]);
    if (!op)
        rw_dismiss_case(current);
    return op;
}

// Each of these copies elements of its first operand, to places that its shape, the attributes and
// the other operands decide.
static bool are_views(const rw_sexpr *ops) {
    for (int i = 0; i < ops->count; i++)
        switch ((uint64_t)rw_sexpr_integer(&ops->items[i].items[2])) {
        case RW_OP_Reshape:
        case RW_OP_Squeeze:
        case RW_OP_ExpandDims:
        case RW_OP_Transpose:
        case RW_OP_ReverseV2:
        case RW_OP_Roll:
        case RW_OP_DepthToSpace:
        case RW_OP_SpaceToDepth:
        case RW_OP_Tile:
        case RW_OP_Slice:
        case RW_OP_StridedSlice:
        case RW_OP_onnx_Reshape:
        case RW_OP_onnx_Flatten:
        case RW_OP_onnx_Squeeze:
        case RW_OP_onnx_Unsqueeze:
        case RW_OP_onnx_Transpose: break;
        default: return false;
        }
    return rw_sexpr_is(ops, "closed");
}

// A subject that is a node already cannot be told apart again, so the second node stands alone.
static rw_subject *free_subject(rw_case *current, rw_subject *subject) {
    if (subject->kind == RW_SUBJECT_ABSENT)
        rw_dismiss_case(current);
    return subject->kind != RW_SUBJECT_VALUE || subject->operands ? new_value(current) : subject;
}

static void give_operands(rw_case *current, rw_subject *node, int count) {
    node->operand_count = count;
    node->operands = RW_NEW(current->arena, rw_subject *, count + 1);
    for (int i = 0; i < count; i++)
        node->operands[i] = new_value(current);
}

// The parts are those of a node, but for a last run that is only named or ignored.
static int fixed_parts(rw_case *current, const rw_sexpr *node, rw_subject *subject) {
    int count = node->count - 1;
    for (int i = 1; i < node->count; i++) {
        const rw_sexpr *part = &node->items[i];
        if (!rw_sexpr_is(part, "run"))
            continue;
        bool is_plain = rw_sexpr_is(part->items, "bind") ||
                        (rw_sexpr_is(part->items, "all") && !part->items->count);
        if (i < count || !is_plain)
            RW_GIVE_UP(current->arena, "its pattern takes any number of operands");
        subject->has_rest = true;
        describe(current, part->items,
                 new_subject(current, (rw_subject){RW_SUBJECT_REST, .owner = subject}));
    }
    return count - subject->has_rest;
}

static void shuffle(rw_case *current, rw_subject **items, int count) {
    if (count > MOST_UNORDERED_OPERANDS)
        RW_GIVE_UP(current->arena, "a node has too many operands that come in any order");
    for (int i = 0; i + 1 < count; i++) {
        rw_subject **other = &items[i + rw_decide(current, count - i)], *first = items[i];
        items[i] = *other;
        *other = first;
    }
}

static void order_operands(rw_case *current, rw_subject *node) {
    if (node->op->traits & RW_COMMUTATIVE && (current->list->order_matters || node->op->is_user_op))
        shuffle(current, node->operands, node->operand_count);
}

// `given` of the operands are described, and with `has_rest` there may be more.
static void choose_operands(rw_case *current, rw_subject *node, int given) {
    const rw_op_declaration *declared = node->op->declaration;
    bool is_variadic = false;
    for (int i = 0; i < declared->operand_count; i++)
        is_variadic |= declared->operands[i].variadic;
    if (declared->output_count != 1 || declared->outputs->variadic ||
        (is_variadic && (node->has_rest || declared->operand_count > 1)))
        RW_GIVE_UP(current->arena, "%s is not elementwise, or takes any number of operands",
                   node->op->name);
    give_operands(current, node,
                  node->has_rest && given < declared->operand_count ? declared->operand_count
                                                                    : given);
    for (int i = 0; !is_variadic && i < node->operand_count; i++)
        if (i >= declared->operand_count ||
            (declared->operands[i].optional && rw_decide(current, 2)))
            node->operands[i]->kind = RW_SUBJECT_ABSENT;
}

static void describe_node(rw_case *current, const rw_sexpr *node, rw_subject *subject) {
    subject->has_rest = rw_sexpr_is(node, "ops");
    int given = fixed_parts(current, node, subject);
    subject->ops = node->items;
    subject->is_view = given && are_views(subject->ops);
    if (subject->is_view) {
        give_operands(current, subject, given);
    } else {
        subject->op = choose_op(current, subject->ops);
        choose_operands(current, subject, given);
    }
    for (int i = 0; i < given; i++) {
        // A view's other operands may be absent, and are never made.
        if (subject->is_view && i)
            subject->operands[i]->kind = RW_SUBJECT_DEFINED;
        describe(current, &node->items[1 + i], subject->operands[i]);
    }
    if (subject->op)
        order_operands(current, subject);
}

// Joining any two until one is left makes every tree.
static void describe_tree(rw_case *current, const rw_sexpr *tree, rw_subject *subject) {
    int count = fixed_parts(current, tree, subject);
    if (subject->has_rest || count < 2 || count > MOST_UNORDERED_OPERANDS)
        RW_GIVE_UP(current->arena, "its pattern is a tree of any size");
    rw_subject **parts = RW_NEW(current->arena, rw_subject *, count);
    for (int i = 0; i < count; i++)
        describe(current, &tree->items[1 + i], parts[i] = new_value(current));
    for (; count > 1; count--) {
        int second = 1 + rw_decide(current, count - 1), first = rw_decide(current, second);
        rw_subject *node = count == 2 ? subject : new_value(current);
        node->op = choose_op(current, node->ops = tree->items);
        if (node->op->declaration->operand_count != 2 || !(node->op->traits & RW_COMMUTATIVE))
            RW_GIVE_UP(current->arena, "its pattern is a tree of %s", node->op->name);
        give_operands(current, node, 2);
        node->operands[0] = parts[first];
        node->operands[1] = parts[second];
        order_operands(current, node);
        parts[first] = node;
        parts[second] = parts[count - 1];
    }
}

// Any number of views, none too, are one view.
static void describe_chain(rw_case *current, const rw_sexpr *chain, rw_subject *subject) {
    if (!are_views(chain->items) || subject->kind != RW_SUBJECT_VALUE || subject->operands)
        RW_GIVE_UP(current->arena, "its pattern is a chain of any length");
    subject->is_view = subject->has_rest = true;
    give_operands(current, subject, 1);
    *slot_of(current, &chain->items[1]) =
        new_subject(current, (rw_subject){RW_SUBJECT_LINKS, .owner = subject});
    describe(current, &chain->items[2], subject->operands[0]);
}

static void describe_attr(rw_case *current, const rw_sexpr *attr, rw_subject *node) {
    node->takes_any_attr |= attr->count == 1;
    if (attr->count == 1)
        return;
    rw_subject *own =
        new_subject(current, (rw_subject){RW_SUBJECT_ATTR, node, .name = attr->items->head});
    RW_PUSH(current->arena, node->attrs, own);
    describe(current, &attr->items[1], own);
}

static rw_subject *subject_in(rw_case *current, const rw_sexpr *expression) {
    rw_subject *bound =
        rw_sexpr_is(expression, "variable") ? *slot_of(current, expression->items) : NULL;
    return bound ? rw_resolved(bound)
                 : new_subject(current, (rw_subject){RW_SUBJECT_DEFINED, .expression = expression});
}

static void describe_equal(rw_case *current, const rw_sexpr *expression, rw_subject *subject) {
    rw_subject *other = subject_in(current, expression);
    bool are_values = subject->kind == RW_SUBJECT_VALUE && other->kind == RW_SUBJECT_VALUE;
    if (are_values && subject != other && !(subject->operands && other->operands)) {
        rw_subject *kept = subject->operands ? subject : other;
        rw_subject *dropped = subject->operands ? other : subject;
        kept->is_constant |= dropped->is_constant;
        dropped->same_as = kept;
        return;
    }
    if (subject->kind == RW_SUBJECT_ATTR)
        subject->expression = expression;
    RW_PUSH(current->arena, current->tests, (rw_case_test){subject, expression});
}

// What a guard only looks at is no part of the match, and may have any attributes.
static void describe_elsewhere(rw_case *current, const rw_sexpr *on) {
    rw_sexpr *test = RW_NEW(current->arena, rw_sexpr, 3);
    test[0] = (rw_sexpr){"is", true, 2, test + 1};
    test[1] = on->items[1];
    test[2] = on->items[0];
    RW_PUSH(current->arena, current->tests, (rw_case_test){NULL, test});
}

static void describe(rw_case *current, const rw_sexpr *constraint, rw_subject *subject) {
    const rw_sexpr *first = constraint->items;
    const char *kind = constraint->head;
    subject = rw_resolved(subject);
    if (!strcmp(kind, "all")) {
        for (int i = 0; i < constraint->count; i++)
            describe(current, &first[i], subject);
    } else if (!strcmp(kind, "either")) {
        describe(current, &first[rw_decide(current, constraint->count)], subject);
    } else if (!strcmp(kind, "bind")) {
        *slot_of(current, first) = subject;
    } else if (!strcmp(kind, "clear")) {
        *slot_of(current, first) = new_subject(current, (rw_subject){.kind = RW_SUBJECT_ABSENT});
    } else if (!strcmp(kind, "demand")) {
        rw_subject *bound = *slot_of(current, first);
        if (bound)
            describe(current, &first[1], bound);
    } else if (!strcmp(kind, "define")) {
        if (rw_sexpr_is(first, "name"))
            *slot_of(current, first->items->items) = subject_in(current, &first->items[1]);
    } else if (!strcmp(kind, "equal")) {
        describe_equal(current, first, subject);
    } else if (!strcmp(kind, "constant")) {
        if (subject->kind == RW_SUBJECT_ABSENT)
            rw_dismiss_case(current);
        subject->is_constant = true;
    } else if (!strcmp(kind, "guard")) {
        RW_PUSH(current->arena, current->tests, (rw_case_test){NULL, first});
    } else if (!strcmp(kind, "on")) {
        describe_elsewhere(current, constraint);
    } else if (!strcmp(kind, "node") || !strcmp(kind, "ops")) {
        describe_node(current, constraint, free_subject(current, subject));
    } else if (!strcmp(kind, "tree")) {
        describe_tree(current, constraint, free_subject(current, subject));
    } else if (!strcmp(kind, "chain")) {
        describe_chain(current, constraint, subject);
    } else if (!strcmp(kind, "attr")) {
        describe_attr(current, constraint, subject);
    } else if (strcmp(kind, "not") != 0 && strcmp(kind, "items") != 0) {
        RW_GIVE_UP(current->arena, "its pattern has repetitions, ports or several roots");
    }
}

rw_subject *rw_choose_structure(rw_case *current) {
    const rw_sexpr *rule = current->list->rule;
    rw_subject *root = new_value(current);
    current->slots = RW_NEW(current->arena, rw_subject *, rw_sexpr_integer(&rule->items[1]) + 1);
    describe(current, &rule->items[2], root);
    return root;
}

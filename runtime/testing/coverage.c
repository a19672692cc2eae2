// Which of a rule's alternatives, ops, attributes and opsets some checked rewrite has had.
#include "ops/dialects.h"
#include "testing/tester.h"

#include <string.h>

enum { APPEAL_OF_UNREACHED = 3, MOST_LISTED = 6 };

static bool same_op(const rw_op *a, const rw_op *b) {
    return a == b || (a && b && a->declaration->key == b->declaration->key);
}

static rw_goal *find_goal(const rw_tester *tester, rw_goal wanted) {
    for (size_t i = 0; i < tester->goals.count; i++) {
        rw_goal *goal = &tester->goals.items[i];
        if (goal->alternative == wanted.alternative && goal->opset == wanted.opset &&
            !goal->attr == !wanted.attr && same_op(goal->op, wanted.op) &&
            (!goal->attr || !strcmp(goal->attr, wanted.attr)))
            return goal;
    }
    return NULL;
}

void rw_add_goal(rw_tester *tester, rw_goal goal) {
    if (!find_goal(tester, goal))
        RW_PUSH(tester->lasting, tester->goals, goal);
}

bool rw_prefers(rw_tester *tester, rw_goal candidate, int *total) {
    const rw_goal *goal = find_goal(tester, candidate);
    int appeal = goal && !goal->is_reached ? APPEAL_OF_UNREACHED : 1;
    *total += appeal;
    return rw_random(tester, *total) < appeal;
}

static bool has_node(const rw_specimen *specimen, uint64_t key, const char *attr) {
    RW_EACH_PART (part, specimen) {
        if (!part->op || part->op->declaration->key != key)
            continue;
        const rw_attr *own = attr ? rw_find_attr(part->attrs, part->attr_count, attr) : NULL;
        const rw_attr_declaration *declared = own ? rw_op_attr(part->op, attr) : NULL;
        if (!attr || (declared && !(declared->has_default && rw_attr_equal(own, &declared->value))))
            return true;
    }
    return false;
}

// Nothing tells which alternatives an example takes, so it gets credit for all whose ops it has.
static bool has_ops_of(const rw_specimen *specimen, const rw_form *form) {
    bool has_op = !form->ops || (form->kind == RW_FORM_CHAIN && !form->minimum);
    for (const rw_op_name *const *name = form->ops; !has_op && *name; name++)
        has_op = has_node(specimen, (*name)->key, NULL);
    bool needs_all = form->kind != RW_FORM_EITHER;
    RW_EACH_FORM (part, form)
        if (has_op && has_ops_of(specimen, part) != needs_all)
            return !needs_all;
    return has_op && needs_all;
}

static bool reaches(const rw_specimen *specimen, const rw_goal *goal) {
    if (goal->op)
        return has_node(specimen, goal->op->declaration->key, goal->attr);
    if (goal->opset)
        return specimen->dialect == &rw_onnx && specimen->opset == goal->opset;
    for (int i = 0; i < specimen->choice_count; i++)
        if (specimen->choices[i] == goal->alternative)
            return true;
    return !specimen->choices && has_ops_of(specimen, goal->alternative);
}

void rw_note_possible(rw_tester *tester, const rw_specimen *specimen) {
    for (size_t i = 0; i < tester->goals.count; i++) {
        rw_goal *goal = &tester->goals.items[i];
        goal->is_possible = goal->is_possible || goal->attr || reaches(specimen, goal);
    }
}

void rw_note_reached(rw_tester *tester, const rw_specimen *specimen) {
    for (size_t i = 0; i < tester->goals.count; i++) {
        rw_goal *goal = &tester->goals.items[i];
        goal->is_reached = goal->is_reached || reaches(specimen, goal);
    }
}

static const char *op_text(rw_arena *arena, const rw_op *op) {
    return rw_op_is_base(op) ? op->name : rw_format(arena, "%s.%s", op->dialect, op->name);
}

// NULL if the goal is not of that kind, or another says the same.
static const char *goal_text(rw_tester *tester, const rw_goal *goal, int kind) {
    rw_arena *arena = tester->lasting;
    if (kind == 0 && goal->alternative) {
        for (size_t i = 0; i < tester->goals.count; i++) {
            const rw_goal *other = &tester->goals.items[i];
            if (other->alternative && (other->is_reached || other < goal) &&
                !strcmp(other->alternative->name, goal->alternative->name))
                return NULL;
        }
        return goal->alternative->name;
    }
    if (kind == 1 && goal->op && !goal->attr)
        return op_text(arena, goal->op);
    const rw_goal *of_op = goal->attr ? find_goal(tester, (rw_goal){.op = goal->op}) : NULL;
    if (kind == 2 && of_op && of_op->is_reached)
        return rw_format(arena, "`%s` of %s", goal->attr, op_text(arena, goal->op));
    return kind == 3 && goal->opset ? rw_format(arena, "%d", goal->opset) : NULL;
}

const char *rw_unreached_text(rw_tester *tester) {
    static const char *const titles[] = {"alternatives", "ops", "attributes", "opsets"};
    const char *text = NULL;
    for (int kind = 0; kind < (int)RW_COUNT(titles); kind++) {
        int count = 0;
        for (size_t i = 0; i < tester->goals.count; i++) {
            const rw_goal *goal = &tester->goals.items[i];
            const char *item =
                goal->is_reached || !goal->is_possible ? NULL : goal_text(tester, goal, kind);
            if (item && !count++)
                text = rw_format(tester->lasting, "%s%s%s: %s", text ? text : "", text ? "\n" : "",
                                 titles[kind], item);
            else if (item && (count <= MOST_LISTED || goal->opset))
                text = rw_format(tester->lasting, "%s, %s", text, item);
        }
        if (count > MOST_LISTED && kind < 3)
            text = rw_format(tester->lasting, "%s and %d more", text, count - MOST_LISTED);
    }
    return text;
}

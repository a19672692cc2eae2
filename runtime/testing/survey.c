// Reading from a rule what is worth trying: its ops, their opsets, and its numbers.
#include "ops/dialects.h"
#include "testing/tester.h"

#include <math.h>
#include <string.h>

typedef struct survey {
    rw_tester *tester;
    rw_map seen;
    uint64_t changes; // Bit i: some op is not in opset i what it was in the one before.
    bool has_onnx;
} survey;

const rw_op *rw_op_in_opset(const rw_tester *tester, const rw_op *op, int opset) {
    if (strcmp(op->dialect, RW_ONNX_DIALECT) != 0)
        return op;
    return rw_context_op_with_key(tester->context, op->declaration->key,
                                  (rw_versions){opset, opset});
}

int rw_random_opset(rw_tester *tester) {
    int picked = RW_USUAL_OPSET, total = 0;
    for (size_t i = 0; i < tester->opsets.count; i++)
        if (rw_prefers(tester, (rw_goal){.opset = tester->opsets.items[i]}, &total))
            picked = tester->opsets.items[i];
    return picked;
}

static void note_versions(survey *all, rw_versions versions) {
    if (versions.first <= RW_LAST_ONNX_OPSET)
        all->changes |= UINT64_C(1) << versions.first;
    if (versions.last && versions.last < RW_LAST_ONNX_OPSET)
        all->changes |= UINT64_C(2) << versions.last;
}

static void note_ports(survey *all, const rw_port_declaration *ports, int count) {
    for (int i = 0; i < count; i++)
        for (int j = 0; j < ports[i].allowance_count; j++)
            note_versions(all, ports[i].allowances[j].versions);
}

static void note_changes(survey *all, const rw_op_name *name) {
    const rw_op *previous = NULL;
    for (int opset = RW_FIRST_TESTED_OPSET;
         !strcmp(name->dialect, RW_ONNX_DIALECT) && opset <= RW_LAST_ONNX_OPSET; opset++) {
        const rw_op *op =
            rw_context_op_with_key(all->tester->context, name->key, (rw_versions){opset, opset});
        if (!op || op == previous)
            continue;
        const rw_op_declaration *declared = (previous = op)->declaration;
        note_versions(all, (rw_versions){declared->first_version, declared->last_version});
        note_ports(all, declared->operands, declared->operand_count);
        note_ports(all, declared->outputs, declared->output_count);
        for (int i = 0; i < declared->attr_count; i++)
            note_versions(all, declared->attrs[i].versions);
        for (int i = 0; i < declared->condition_count; i++)
            note_versions(all, declared->conditions[i].versions);
    }
}

static void note_op(survey *all, const rw_op_name *name) {
    rw_tester *tester = all->tester;
    const rw_op *op = rw_context_op_with_key(tester->context, name->key, (rw_versions){0});
    if (!op || !rw_map_put(&all->seen, op, NULL) ||
        !rw_random_target(tester, rw_op_is_base(op) ? &rw_tensorflow : &rw_onnx))
        return;
    RW_PUSH(tester->lasting, tester->ops, op);
    rw_add_goal(tester, (rw_goal){.op = op});
    all->has_onnx |= !rw_op_is_base(op);
    note_changes(all, name);
}

// Forms can share parts, so each is visited once.
static void survey_form(survey *all, const rw_form *form) {
    if (!rw_map_put(&all->seen, form, NULL))
        return;
    if (form->slot >= all->tester->variable_count)
        all->tester->variable_count = form->slot + 1;
    for (const rw_op_name *const *name = form->ops; name && *name; name++)
        note_op(all, *name);
    RW_EACH_FORM (part, form) {
        if (form->kind == RW_FORM_EITHER)
            rw_add_goal(all->tester, (rw_goal){.alternative = part});
        survey_form(all, part);
    }
}

// The limits of a float dtype are its largest number, and where it stops counting.
static void note_dtype(rw_tester *tester, rw_dtype dtype) {
    if (dtype > RW_BOOL)
        return;
    RW_PUSH(tester->lasting, tester->dtypes, dtype);
    if (dtype != RW_BOOL)
        RW_PUSH(tester->lasting, tester->numbers, rw_dtype_largest(dtype));
    if (rw_dtype_is_float(dtype))
        RW_PUSH(tester->lasting, tester->numbers, 2 / rw_dtype_epsilon(dtype));
}

static void note_literal(survey *all, rw_term literal) {
    rw_tester *tester = all->tester;
    if (literal.kind == RW_TERM_INT) {
        RW_PUSH(tester->lasting, tester->numbers, (double)literal.integer);
        // It may be what opset() is compared with.
        if (literal.integer >= RW_FIRST_TESTED_OPSET && literal.integer <= RW_LAST_ONNX_OPSET)
            note_versions(all, (rw_versions){(int)literal.integer, (int)literal.integer});
    }
    if (literal.kind == RW_TERM_FLOAT && isfinite(literal.real))
        RW_PUSH(tester->lasting, tester->numbers, literal.real);
    if (literal.kind == RW_TERM_STRING)
        RW_PUSH(tester->lasting, tester->words, literal.text);
    if (literal.kind == RW_TERM_DTYPE)
        note_dtype(tester, (rw_dtype)literal.integer);
    for (const rw_op_name *name = literal.kind == RW_TERM_OP ? literal.op : NULL; name;
         name = name->twin)
        note_changes(all, name);
}

static bool has_ops(const rw_tester *tester, int opset) {
    for (size_t i = 0; i < tester->ops.count; i++)
        if (!rw_op_is_base(tester->ops.items[i]) &&
            rw_op_in_opset(tester, tester->ops.items[i], opset))
            return true;
    return false;
}

// The usual opset stands for the run that it is in, and the first for each other.
static void list_opsets(survey *all) {
    rw_tester *tester = all->tester;
    for (int first = RW_FIRST_TESTED_OPSET, end; first <= RW_LAST_ONNX_OPSET; first = end) {
        for (end = first + 1; end <= RW_LAST_ONNX_OPSET && !(all->changes >> end & 1);)
            end++;
        if (all->has_onnx && !has_ops(tester, first))
            continue;
        int opset = first <= RW_USUAL_OPSET && RW_USUAL_OPSET < end ? RW_USUAL_OPSET : first;
        RW_PUSH(tester->lasting, tester->opsets, opset);
        if (all->has_onnx)
            rw_add_goal(tester, (rw_goal){.opset = opset});
    }
}

void rw_survey_rule(rw_tester *tester) {
    survey all = {tester, .seen = {.arena = tester->arena}};
    survey_form(&all, tester->rule->form);
    for (int i = 0; i < tester->rule->literal_count; i++)
        note_literal(&all, tester->rule->literals[i]);
    list_opsets(&all);
}

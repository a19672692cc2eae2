// Refusing a rewrite whose small change would not stay small.
#include "graph/compact.h"
#include "graph/op_ids.h"
#include "rewrite/match.h"

#include <math.h>

static bool refuse(rw_matcher *matcher, const rw_value *value, unsigned matters) {
    return RW_REFUSE(matcher,
                     matters & RW_DIGIT_MATTERS
                         ? "the rule is not `exact`, and the last digit of `%s` reaches a floor, a "
                           "cast to an integer, a comparison or an unknown op"
                         : "the sign of a zero in `%s` could change, and a division, a root or the "
                           "like tells the difference",
                     rw_value_text(value).text);
}

static bool is_dropped(const rw_matcher *matcher, const rw_value *value) {
    const rw_member *member = value ? rw_member_of(matcher, value->node) : NULL;
    return member && !member->reused;
}

static bool builds_op(const rw_matcher *matcher, const rw_op *op) {
    for (size_t i = 0; i < matcher->built.count; i++)
        if (matcher->built.items[i]->op == op)
            return true;
    return false;
}

// The step may be part of the match, as in Floor(x / c) -> Floor(x * (1 / c)). A rule that puts
// something else in its place is about that step, and its tests judge it.
static bool check_steps_within(rw_matcher *matcher, const rw_node *node) {
    rw_sensitivities *facts = &matcher->rewriter->sensitivities;
    if ((node->op->traits & RW_COSTLY) && (rw_what_matters_inside(facts, node) & RW_DIGIT_MATTERS))
        return refuse(matcher, node->outputs, RW_DIGIT_MATTERS);
    for (int i = 0; i < node->input_count; i++) {
        const rw_value *operand = node->inputs[i].value;
        if (is_dropped(matcher, operand) &&
            (operand->node->op->traits & (RW_ADDS | RW_MULTIPLIES | RW_COSTLY)) &&
            (rw_what_matters(facts, operand) & RW_DIGIT_MATTERS) &&
            (rw_what_matters_to(facts, node, i) & RW_DIGIT_MATTERS) && builds_op(matcher, node->op))
            return refuse(matcher, operand, RW_DIGIT_MATTERS);
    }
    return true;
}

static bool may_round(const rw_node *node) {
    return node->input_count && !(node->op->traits & RW_NEVER_ROUNDS) &&
           !rw_dtype_is_integer(node->outputs->facts.dtype) &&
           node->outputs->facts.dtype != RW_BOOL;
}

static bool either_side_rounds(const rw_matcher *matcher) {
    for (size_t i = 0; i < matcher->members.count; i++)
        if (!matcher->members.items[i].reused && may_round(matcher->members.items[i].node))
            return true;
    for (size_t i = 0; i < matcher->built.count; i++)
        if (may_round(matcher->built.items[i]))
            return true;
    return false;
}

static bool check_last_digits(rw_matcher *matcher) {
    for (size_t i = 0; i < matcher->swaps.count; i++) {
        const rw_value *old = matcher->swaps.items[i].old;
        unsigned matters = rw_what_matters(&matcher->rewriter->sensitivities, old);
        if (old->node->op->traits & RW_HIDES_SIGN)
            matters &= ~RW_SIGN_MATTERS;
        if (matcher->digit_matters && rw_dtype_is_float(old->facts.dtype))
            matters |= RW_DIGIT_MATTERS;
        if (matters)
            return refuse(matcher, old, matters);
    }
    for (size_t i = 0; i < matcher->members.count; i++)
        if (!matcher->members.items[i].reused &&
            !check_steps_within(matcher, matcher->members.items[i].node))
            return false;
    return true;
}

// NULL unless the value is all one float zero.
static const rw_tensor *zero_of(const rw_value *value) {
    const rw_tensor *tensor = !value                  ? NULL
                              : value->facts.constant ? value->facts.constant
                                                      : rw_value_start(value);
    return tensor && rw_dtype_is_float(tensor->dtype) && rw_tensor_is_uniform(tensor) &&
                   rw_tensor_real(tensor, 0) == 0
               ? tensor
               : NULL;
}

// x - 0 and x + -0 are x to the bit, and so is any sum of a zero with what is never -0.
static bool keeps_signs(const rw_node *sum, int index, const rw_tensor *zero) {
    bool subtracts = sum->op->key == RW_OP_Sub || sum->op->key == RW_OP_onnx_Sub;
    if (sum->input_count != 2 || (subtracts && index == 0))
        return false;
    const rw_value *other = sum->inputs[1 - index].value;
    return !signbit(rw_tensor_real(zero, 0)) == subtracts ||
           (other && !other->fed && (other->node->op->traits & RW_HIDES_SIGN));
}

// x + 0 has the value of x, as `exact` asks, but turns -0 into 0.
static bool check_dropped_zeros(rw_matcher *matcher, const rw_node *sum) {
    for (int i = 0; i < sum->input_count; i++) {
        const rw_tensor *zero = zero_of(sum->inputs[i].value);
        if (zero && !rw_replacement_reads(matcher, sum->inputs[i].value) &&
            !keeps_signs(sum, i, zero) &&
            (rw_what_matters(&matcher->rewriter->sensitivities, sum->outputs) & RW_SIGN_MATTERS))
            return refuse(matcher, sum->outputs, RW_SIGN_MATTERS);
    }
    return true;
}

bool rw_check_rounding(rw_matcher *matcher) {
    rw_numerics level = matcher->choice->rule->numerics;
    for (size_t i = 0; level != RW_FAST && i < matcher->members.count; i++) {
        const rw_member *member = &matcher->members.items[i];
        if (!member->reused && (member->node->op->traits & RW_ADDS) &&
            !check_dropped_zeros(matcher, member->node))
            return false;
    }
    return level != RW_ROUNDING || !either_side_rounds(matcher) || check_last_digits(matcher);
}

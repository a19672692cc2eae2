// Refusing a `rounding` rewrite whose arithmetic on constants leaves the range of their dtype, or
// loses one term of a sum to another.
#include "ops/support/walk.h"
#include "rewrite/match.h"
#include "terms/term.h"

#include <math.h>
#include <string.h>

static double least_normal(rw_dtype dtype) {
    return ldexp(2, -ilogb(rw_dtype_largest(dtype)));
}

static const rw_tensor *floats_of(const rw_value *value) {
    return value && rw_dtype_is_float(value->facts.dtype) ? value->facts.constant : NULL;
}

// The greatest magnitude. A NaN counts as infinite.
static double peak_of(const rw_tensor *tensor) {
    int64_t count = rw_tensor_count(tensor);
    double peak = 0;
    for (int64_t i = 0; i < count; i++) {
        double element = rw_tensor_real(tensor, i);
        peak = isnan(element) ? INFINITY : fmax(peak, fabs(element));
    }
    return peak;
}

// Whether some magnitude is over the bound, or is a NaN. Weights are many, so float32 goes by its
// bits, which are ordered as the magnitudes are, in blocks that the compiler makes vectors of.
static bool exceeds(const rw_tensor *tensor, double bound) {
    enum { BLOCK = 256 };
    int64_t count = rw_tensor_count(tensor), done = 0;
    float single = (float)bound;
    uint32_t limit, signs = 0;
    memcpy(&limit, &single, sizeof limit);
    for (; tensor->dtype == RW_F32 && done + BLOCK <= count && !(signs >> 31); done += BLOCK)
        for (int i = 0; i < BLOCK; i++) {
            uint32_t bits;
            memcpy(&bits, (const char *)tensor->data + (done + i) * sizeof bits, sizeof bits);
            signs |= limit - (bits & INT32_MAX);
        }
    bool found = signs >> 31;
    for (; done < count && !found; done++)
        found = !(fabs(rw_tensor_real(tensor, done)) <= bound);
    return found;
}

// The last quarter of the exponents is left for the inputs, and for sums of their products.
static bool has_huge(const rw_value *value) {
    return floats_of(value) &&
           exceeds(floats_of(value), pow(rw_dtype_largest(value->facts.dtype), 0.75));
}

static bool vanishes(double term, double sum, rw_dtype dtype) {
    return term != 0 && fabs(term) < fabs(sum) * rw_dtype_epsilon(dtype);
}

// Such a term takes half the digits of an ordinary number, as (x + 12582912) - 12582912 is meant
// to.
static bool cancels(double term, double sum, rw_dtype dtype) {
    return term * term * rw_dtype_epsilon(dtype) > 1 && fabs(sum) < fabs(term) / 2;
}

static bool refuse(rw_matcher *matcher, const rw_node *node, const char *fault) {
    return RW_REFUSE(matcher, "in %s, %s", rw_describe_node(&matcher->scope, node), fault);
}

// ---- Sums

// The place of the match's last node to read a constant that `value` is made of. The root has 0.
static size_t last_reader(rw_matcher *matcher, rw_value *value) {
    rw_rewriter *rewriter = matcher->rewriter;
    uint32_t source = ++rewriter->last_mark;
    rewriter->stack.count = 0;
    RW_PUSH(rewriter->arena, rewriter->stack, value->node);
    while (rewriter->stack.count) {
        const rw_node *node = rewriter->stack.items[--rewriter->stack.count];
        bool seen = rw_visit(rewriter, node, source);
        for (int i = 0; !seen && rw_is_new(matcher, node) && i < node->input_count; i++)
            if (node->inputs[i].value)
                RW_PUSH(rewriter->arena, rewriter->stack, node->inputs[i].value->node);
    }
    for (size_t place = 0; place < matcher->members.count; place++) {
        const rw_node *member = matcher->members.items[place].node;
        for (int i = 0; i < member->input_count; i++)
            if (member->inputs[i].value &&
                rw_state_of(rewriter, member->inputs[i].value->node)->mark == source)
                return place;
    }
    return 0;
}

// (x + 1e-9) + 1 loses its small term as it stands, but (x + 1) + 1e-9 keeps it where x is -1.
// Within one node, as in a batch norm, the term that has been scaled came first.
static bool was_added_first(rw_matcher *matcher, const rw_node *sum, int term) {
    if (sum->input_count != 2)
        return false;
    rw_value *own = sum->inputs[term].value, *other = sum->inputs[!term].value;
    size_t own_place = last_reader(matcher, own), other_place = last_reader(matcher, other);
    return own_place > other_place ||
           (own_place == other_place && rw_is_new(matcher, own->node) &&
            (own->node->op->traits & RW_MULTIPLIES) && !rw_is_new(matcher, other->node));
}

static bool check_term(rw_matcher *matcher, const rw_node *node, int index) {
    const rw_tensor *sum = floats_of(node->outputs);
    rw_tensor term = *floats_of(node->inputs[index].value);
    // A bias that lies along the second axis.
    if (term.rank == 1 && !(node->op->traits & RW_ELEMENTWISE) &&
        rw_node_string_is(node, "data_format", "NCHW"))
        for (; term.rank < sum->rank - 1; term.rank++)
            term.sizes[term.rank] = 1;
    bool lost = false;
    rw_walk walk;
    rw_walk_over(&walk, sum->rank, sum->sizes);
    rw_walk_add_tensor(&walk, sum);
    rw_walk_add_tensor(&walk, &term);
    while (rw_walk_next(&walk))
        for (int64_t i = 0; i < walk.length; i++) {
            double whole = rw_tensor_real(sum, walk.offsets[0] + i * walk.steps[0]);
            double part = rw_tensor_real(&term, walk.offsets[1] + i * walk.steps[1]);
            if (cancels(part, whole, sum->dtype))
                return refuse(matcher, node, "large constants would cancel");
            lost |= vanishes(part, whole, sum->dtype);
        }
    return !lost || was_added_first(matcher, node, index) ||
           refuse(matcher, node, "one constant would vanish into another");
}

// ---- Products

static bool has_tiny_element(const rw_tensor *tensor, bool counts_zero) {
    double least = least_normal(tensor->dtype);
    for (int64_t i = 0, count = rw_tensor_count(tensor); i < count; i++) {
        double element = fabs(rw_tensor_real(tensor, i));
        if (element < least && (counts_zero || element != 0))
            return true;
    }
    return false;
}

// A weight may be lost beside the others of its sum. A factor of its own may not.
static bool underflows(const rw_node *node, bool is_factor) {
    const rw_tensor *product = floats_of(node->outputs);
    double least = least_normal(product->dtype);
    if (is_factor ? !has_tiny_element(product, true) : exceeds(product, least))
        return false;
    for (int i = 0; i < node->input_count; i++) {
        const rw_tensor *operand = floats_of(node->inputs[i].value);
        if (operand && (is_factor ? has_tiny_element(operand, true) : !exceeds(operand, least)))
            return is_factor && has_tiny_element(product, false);
    }
    return true;
}

// ---- The replacement

// How the part of the replacement that runs uses a new constant.
enum { AS_TERM = 1, AS_FACTOR = 2, AS_WEIGHT = 4 };

static bool check_node(rw_matcher *matcher, const rw_node *node, unsigned use) {
    uint64_t traits = node->op->traits;
    bool computed = floats_of(node->outputs);
    for (int i = 0; i < node->input_count; i++)
        if (traits & (computed ? RW_ADDS | RW_MULTIPLIES : RW_MULTIPLIES) &&
            has_huge(node->inputs[i].value))
            return refuse(matcher, node, "a constant is too large to be moved");
    if (!computed || !(traits & (RW_ADDS | RW_ELEMENTWISE | RW_COSTLY)))
        return true;
    if (has_huge(node->outputs))
        return refuse(matcher, node, "a constant would overflow, or come near to it");
    if ((traits & RW_MULTIPLIES) && (use & ~AS_TERM) && underflows(node, use & AS_FACTOR))
        return refuse(matcher, node, "a constant would underflow");
    for (int i = 0; (traits & RW_ADDS) && use && i < node->input_count; i++)
        if (!check_term(matcher, node, i))
            return false;
    return true;
}

// A sum under a root, such as a variance and its epsilon, is no part of any sum that runs.
static unsigned use_of_operands(const rw_node *node, int operand, unsigned use) {
    uint64_t traits = node->op->traits;
    if (node->outputs->facts.constant)
        return (traits & RW_SINGULAR) && !(traits & RW_MULTIPLIES) ? 0 : use;
    return traits & RW_MULTIPLIES                              ? AS_FACTOR
           : (traits & RW_COSTLY) && operand < RW_FACTOR_COUNT ? AS_WEIGHT
                                                               : AS_TERM;
}

static bool check_built(rw_matcher *matcher) {
    size_t ids = matcher->rewriter->graph->id_limit - matcher->first_new;
    uint8_t *uses = RW_NEW(matcher->scope.scratch, uint8_t, ids);
    for (size_t i = matcher->built.count; i--;) {
        const rw_node *node = matcher->built.items[i];
        unsigned use = uses[node->id - matcher->first_new];
        if (node->input_count && !check_node(matcher, node, use))
            return false;
        for (int j = 0; j < node->input_count; j++) {
            const rw_value *operand = node->inputs[j].value;
            if (operand && rw_is_new(matcher, operand->node))
                uses[operand->node->id - matcher->first_new] |= use_of_operands(node, j, use);
        }
    }
    return true;
}

// ---- Arithmetic in the rule's own expressions

static const rw_value *dropped_constant(const rw_matcher *matcher, const rw_node *node) {
    for (int i = 0; i < node->input_count && node->input_count == 2; i++)
        if (floats_of(node->inputs[i].value) &&
            !rw_replacement_reads(matcher, node->inputs[i].value))
            return node->inputs[i].value;
    return NULL;
}

// Two constants in a row that no new node reads have been merged by the rule itself.
static bool check_pair(rw_matcher *matcher, const rw_node *outer, const rw_node *inner) {
    uint64_t traits = outer->op->traits & inner->op->traits & (RW_ADDS | RW_MULTIPLIES);
    const rw_value *second = traits ? dropped_constant(matcher, outer) : NULL;
    const rw_value *first = second ? dropped_constant(matcher, inner) : NULL;
    if (!first)
        return true;
    rw_dtype dtype = first->facts.dtype;
    double a = peak_of(floats_of(first)), b = peak_of(floats_of(second));
    if (has_huge(first) || has_huge(second))
        return refuse(matcher, outer, "a constant is too large to be moved");
    return !(traits & RW_ADDS) || !(vanishes(b, a, dtype) || cancels(a, a - b, dtype)) ||
           refuse(matcher, outer, "one constant would vanish into another");
}

static bool check_matched(rw_matcher *matcher) {
    for (size_t i = 0; i < matcher->scope.trail.count; i++)
        if (matcher->scope.trail.items[i].kind == RW_OUT_OF_RANGE)
            return RW_REFUSE(matcher, "a number that the rule works out does not fit its dtype");
    for (size_t i = 0; i < matcher->members.count; i++) {
        const rw_node *outer = matcher->members.items[i].node;
        for (int j = 0; j < outer->input_count && outer->input_count == 2; j++) {
            const rw_value *operand = outer->inputs[j].value;
            const rw_member *inner = operand ? rw_member_of(matcher, operand->node) : NULL;
            if (inner && !inner->reused && !check_pair(matcher, outer, inner->node))
                return false;
        }
    }
    return true;
}

// What the passes would fold a moment later is worked out now. False if some of it cannot be.
static bool work_out_constants(rw_matcher *matcher) {
    size_t end = matcher->built.count;
    while (end && !(matcher->built.items[end - 1]->op->traits & (RW_ADDS | RW_MULTIPLIES)))
        end--;
    for (size_t i = 0; i < end; i++) {
        rw_node *node = matcher->built.items[i];
        if (node->input_count && rw_reads_only_constants(node) && !rw_learn_constants(node, NULL) &&
            (node->op->traits & (RW_ADDS | RW_MULTIPLIES)) &&
            rw_dtype_is_float(node->outputs->facts.dtype))
            return refuse(matcher, node, "the constant is too large to be worked out");
    }
    return true;
}

bool rw_check_magnitudes(rw_matcher *matcher) {
    return matcher->choice->rule->numerics != RW_ROUNDING ||
           (check_matched(matcher) && work_out_constants(matcher) && check_built(matcher));
}

// Keeping a saved model from growing. A new constant may take the room of those that it replaces,
// and little more. Each decision rests on one node and its operands' readers, so that rewriting the
// result decides the same.
#include "graph/compact.h"
#include "rewrite/match.h"

// About what a few nodes take in a file.
enum { SLACK = 256 };

// Of a vector that is made of other vectors, such as a bias. It is small beside its layer's
// weights.
enum { LARGEST_FREE_VECTOR = 8 << 10 };

// Of all such vectors that the readers of one constant could make of it.
enum { MOST_FREE_BYTES = 64 << 10 };

// A constant with more readers is taken to stay.
enum { MOST_SHARERS = 256 };

static size_t bytes_of(const rw_value *value) {
    int64_t count = value->facts.shape->count;
    return count < 0 ? SIZE_MAX : (size_t)count * rw_dtype_size(value->facts.dtype);
}

static bool is_small_vector(const rw_value *value) {
    const rw_shape *shape = value->facts.shape;
    for (int axis = 0; axis < shape->rank && bytes_of(value) <= LARGEST_FREE_VECTOR; axis++)
        if (shape->dims[axis] == shape->count)
            return true;
    return false;
}

static bool is_small(const rw_value *value) {
    return bytes_of(value) <= SLACK || is_small_vector(value);
}

static bool shortens_repeats(const rw_node *node) {
    return node->graph->module->dialect->shortens_repeats;
}

static size_t stored_bytes(const rw_value *value) {
    const rw_tensor *tensor = value->facts.constant;
    return tensor && shortens_repeats(value->node) && rw_tensor_is_uniform(tensor)
               ? 0
               : bytes_of(value);
}

// A constant that only nodes which fold read goes with the last of them, and each gets a share.
static size_t share_of(const rw_value *constant) {
    if (constant->use_count > MOST_SHARERS || constant->result_count || constant->fed)
        return 0;
    for (const rw_use *use = constant->uses; use; use = use->next)
        if (rw_is_wide(use->user) ? constant->use_count > 1 : !rw_reads_only_constants(use->user))
            return 0;
    return stored_bytes(constant) / constant->use_count;
}

bool rw_folding_grows(const rw_node *node) {
    size_t needed = 0, room = SLACK;
    bool is_free = false;
    for (int port = 0; port < node->output_count; port++)
        needed += stored_bytes(&node->outputs[port]);
    for (int i = 0; i < node->input_count && needed > room; i++) {
        const rw_value *operand = node->inputs[i].value;
        room += operand ? share_of(operand) : 0;
        is_free |= operand && needed <= bytes_of(operand) &&
                   needed <= MOST_FREE_BYTES / operand->use_count;
    }
    return needed > room && !(is_free && is_small_vector(node->outputs));
}

bool rw_may_be_stored_short(const rw_node *node) {
    for (int i = 0; i < node->input_count && shortens_repeats(node); i++) {
        const rw_value *operand = node->inputs[i].value;
        if (operand && !rw_dtype_is_integer(operand->facts.dtype) && stored_bytes(operand))
            return false;
    }
    return shortens_repeats(node);
}

// NULL if the constant goes with the match.
static const rw_node *lasting_reader(const rw_matcher *matcher, const rw_value *constant) {
    for (const rw_use *use = constant->uses; use; use = use->next) {
        const rw_member *member = rw_member_of(matcher, use->user);
        if (member
                ? !member->goes
                : use->user == matcher->rewriter->graph->results || !rw_is_new(matcher, use->user))
            return use->user;
    }
    return NULL;
}

bool rw_check_growth(rw_matcher *matcher) {
    rw_rewriter *rewriter = matcher->rewriter;
    // A closed target needs its lowering, whatever that costs.
    if (rewriter->job->selection->is_closed && !rw_is_legal(matcher, matcher->first_root))
        return true;
    if (!rewriter->job->passes[RW_PASS_FOLD] || rewriter->job->options.expands_constants)
        return true;
    for (size_t i = 0; i < matcher->built.count; i++) {
        const rw_node *node = matcher->built.items[i];
        if (!matcher->folds[i] || is_small(node->outputs))
            continue;
        for (int j = 0; j < node->input_count; j++) {
            const rw_value *weights = node->inputs[j].value;
            if (weights && !rw_is_new(matcher, weights->node) && !is_small(weights) &&
                lasting_reader(matcher, weights) && stored_bytes(weights))
                return RW_REFUSE(matcher,
                                 "the constant `%s` has other readers, and would be stored twice",
                                 rw_value_text(weights).text);
        }
    }
    return true;
}

// Branches, loop frames, and the ops that run functions.
#include "ops/evaluate.h"
#include "ops/families.h"
#include "ops/support/operands.h"

// The outputs are no constants even if the data is one, since each may be dead.
static bool infer_switch(rw_inference *call) {
    const rw_shape *predicate = call->inputs[1]->shape;
    if (predicate->rank > 0)
        return RW_REJECT(call, "its predicate has shape %s, but should be a scalar",
                         rw_shape_text(predicate).text);
    return rw_infer_same_shape(call);
}

// Keeps what two alternatives agree on.
static const rw_shape *either_shape(rw_inference *call, const rw_shape *a, const rw_shape *b) {
    if (a == b)
        return a;
    if (a->rank < 0 || a->rank != b->rank)
        return rw_facts_own_shape(call->shapes, call->outputs);
    rw_dim dims[RW_MAX_RANK];
    for (int axis = 0; axis < a->rank; axis++)
        dims[axis] = a->dims[axis] == b->dims[axis]
                         ? a->dims[axis]
                         : rw_facts_own_size(call->shapes, call->outputs, axis);
    return rw_shape_of(call->shapes, a->rank, dims);
}

static bool infer_merge(rw_inference *call) {
    if (!call->input_count)
        return RW_REJECT(call, "it has no operands");
    const rw_shape *shape = call->inputs[0]->shape;
    for (int i = 1; i < call->input_count; i++)
        shape = either_shape(call, shape, call->inputs[i]->shape);
    call->outputs[0].shape = shape;
    return rw_set_shape(call, 1, 0, NULL);
}

// Nothing is known of it, so that a loop's facts never depend on the order of inference.
static bool infer_next_iteration(rw_inference *call) {
    return !call->running || rw_infer_same_shape(call);
}

// Which values are dead is for whoever runs the whole graph to follow.
static bool evaluate_branch(rw_evaluation *call) {
    return rw_fail(call->error, RW_UNSUPPORTED, "it cannot run apart from its graph");
}

static bool call_function(const rw_evaluation *call, const rw_attr *attr,
                          const rw_tensor *const *arguments, int argument_count, rw_tensor *results,
                          int result_count) {
    if (!attr || attr->kind != RW_ATTR_FUNC || attr->is_list)
        return RW_REJECT(call, "it names no function");
    const rw_graph *function = rw_module_function(call->node->graph->module, attr->func->name);
    if (!function)
        return RW_REJECT(call, "the graph has no function `%s`", attr->func->name);
    return rw_evaluate_nested(call, function, arguments, argument_count, results, result_count);
}

// The function gets the operands from `first` on, and gives the outputs.
static bool delegate(rw_evaluation *call, const rw_attr *function, int first) {
    return call_function(call, function, call->inputs + first, call->input_count - first,
                         call->outputs, call->output_count);
}

static bool evaluate_call(rw_evaluation *call) {
    return delegate(call, rw_node_attr(call->node, "f"), 0);
}

static bool evaluate_if(rw_evaluation *call) {
    bool truth = false;
    return rw_read_truth(call->inputs[0], &truth, call->error) &&
           delegate(call, rw_node_attr(call->node, truth ? "then_branch" : "else_branch"), 1);
}

static bool evaluate_case(rw_evaluation *call) {
    const rw_attr *branches = rw_node_list(call->node, "branches", RW_ATTR_FUNC);
    if (!branches->count || call->inputs[0]->rank)
        return RW_REJECT(call, "it needs a scalar index and at least one branch");
    int64_t index = rw_tensor_integer(call->inputs[0], 0);
    rw_attr branch = rw_attr_item(
        branches, index >= 0 && index < branches->count ? (int)index : branches->count - 1);
    return delegate(call, &branch, 1);
}

// Leaves the next state in the outputs, with its data in the turn's own scratch arena, unless it is
// still that of the `first` state, as weights are.
static bool take_turn(rw_evaluation *turn, const rw_tensor *const *first, bool *goes_on) {
    int count = turn->input_count;
    rw_tensor condition;
    if (!call_function(turn, rw_node_attr(turn->node, "cond"), turn->inputs, count, &condition,
                       1) ||
        !rw_read_truth(&condition, goes_on, turn->error))
        return false;
    if (!*goes_on)
        return true;
    rw_tensor *next = RW_NEW(turn->scratch, rw_tensor, count);
    if (!call_function(turn, rw_node_attr(turn->node, "body"), turn->inputs, count, next, count))
        return false;
    for (int i = 0; i < count; i++) {
        if (next[i].dtype != turn->outputs[i].dtype)
            return RW_REJECT(turn, "its body changes the dtype of value %d", i);
        if (next[i].data != first[i]->data)
            next[i].data = rw_keep_data(turn->scratch, &next[i]);
    }
    for (int i = 0; i < count; i++)
        turn->outputs[i] = next[i];
    return true;
}

static bool evaluate_while(rw_evaluation *call) {
    if (call->input_count != call->output_count)
        return RW_REJECT(call, "it needs as many outputs as operands");
    const rw_tensor **state = RW_NEW(call->scratch, const rw_tensor *, call->input_count);
    for (int i = 0; i < call->input_count; i++) {
        call->outputs[i] = *call->inputs[i];
        state[i] = &call->outputs[i];
    }
    rw_evaluation turn = *call;
    turn.inputs = state;
    for (rw_arena *previous = NULL;; previous = turn.scratch) {
        turn.scratch = rw_arena_child(call->scratch);
        bool goes_on = false;
        if (!take_turn(&turn, call->inputs, &goes_on))
            return false;
        if (!goes_on)
            return true;
        rw_arena_free(previous);
    }
}

#define STEERS(name, inference)                                                                    \
    { name, inference, evaluate_branch, .takes_any_dtype = true }
#define RUNS(name, evaluation)                                                                     \
    { name, .evaluate = (evaluation), .makes_outputs = true }

const rw_semantics rw_control_ops[] = {
    STEERS("Switch", infer_switch),
    STEERS("Merge", infer_merge),
    STEERS("Enter", rw_infer_same_shape),
    STEERS("Exit", rw_infer_same_shape),
    STEERS("LoopCond", rw_infer_same_shape),
    STEERS("NextIteration", infer_next_iteration),
    RUNS("PartitionedCall", evaluate_call),
    RUNS("StatefulPartitionedCall", evaluate_call),
    RUNS("If", evaluate_if),
    RUNS("StatelessIf", evaluate_if),
    RUNS("Case", evaluate_case),
    RUNS("StatelessCase", evaluate_case),
    RUNS("While", evaluate_while),
    RUNS("StatelessWhile", evaluate_while),
    {0},
};

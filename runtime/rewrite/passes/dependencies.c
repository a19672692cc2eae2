// Removing control edges that order nothing, and nodes that compute nothing: an Identity, and any
// pure node that is only waited for, such as a NoOp.
#include "rewrite/rewriter.h"

enum {
    SEARCHED_EDGES = 64, // Beyond a node's own, in looking for paths that imply a control edge.
    MOST_FORWARDED = 32, // Edges that one bypass may move, so that a chain of them stays linear.
};

// A fed value does not wait for its node, and neither does a Merge for every operand.
static rw_node *awaited(rw_rewriter *rewriter, const rw_node *node, int edge) {
    const rw_value *value = rw_edge(node, edge);
    if (!value || value->fed ||
        (edge < node->input_count && rw_role_of(rewriter, node) == RW_ROLE_MERGE))
        return NULL;
    return value->node;
}

// Marks nodes that `node` waits for even without any one of its controls.
static void mark_implied(rw_rewriter *rewriter, const rw_node *node, uint32_t mark) {
    rw_nodes *queue = &rewriter->stack;
    queue->count = 0;
    for (int i = 0; i < rw_edge_count(node); i++) {
        rw_node *earlier = awaited(rewriter, node, i);
        if (earlier && i < node->input_count)
            rw_visit(rewriter, earlier, mark);
        if (earlier)
            RW_PUSH(rewriter->arena, *queue, earlier);
    }
    int64_t budget = SEARCHED_EDGES + 4 * (int64_t)queue->count;
    for (size_t next = 0; next < queue->count && budget > 0; next++) {
        const rw_node *later = queue->items[next];
        const rw_state *state = rw_state_of(rewriter, later);
        if (!state->bound || rw_role_is_control_flow(state->role) || rw_node_is_fed(later))
            continue;
        for (int i = 0; i < rw_edge_count(later) && budget-- > 0; i++) {
            rw_node *earlier = awaited(rewriter, later, i);
            if (earlier && !rw_visit(rewriter, earlier, mark))
                RW_PUSH(rewriter->arena, *queue, earlier);
        }
    }
}

void rw_drop_needless_controls(rw_rewriter *rewriter, rw_node *node) {
    uint32_t implied = ++rewriter->last_mark;
    mark_implied(rewriter, node, implied);
    for (int i = node->control_count - 1; i >= 0; i--) {
        const rw_value *control = node->controls[i].value;
        if (rw_binds(rewriter, control) && !rw_visit(rewriter, control->node, implied))
            continue;
        rw_count_pass(rewriter->job, RW_PASS_CONTROL, node);
        rw_node_remove_control(node, i);
        if (control->use_count <= MOST_FORWARDED)
            rw_touch(rewriter, control->node);
    }
}

static bool is_few(size_t edges_in, size_t edges_out) {
    return !edges_in || !edges_out ||
           (edges_in + edges_out <= MOST_FORWARDED && edges_in * edges_out <= edges_in + edges_out);
}

static size_t binding_count(rw_rewriter *rewriter, const rw_node *node, int first_edge) {
    size_t count = 0;
    for (int i = first_edge; i < rw_edge_count(node); i++)
        count += rw_binds(rewriter, rw_edge(node, i));
    return count;
}

// Whether those that wait for the node can wait for its inputs instead.
static bool can_forward_waiters(rw_rewriter *rewriter, const rw_node *node) {
    if (!rw_is_awaited(node))
        return true;
    for (int i = 0; i < node->input_count; i++) {
        const rw_value *value = node->inputs[i].value;
        if (value && (rw_role_of(rewriter, value->node) == RW_ROLE_SWITCH ||
                      rw_may_be_reference(rewriter, value)))
            return false;
    }
    return rewriter->job->passes[RW_PASS_CONTROL] && !node->control->result_count &&
           is_few(binding_count(rewriter, node, 0), node->control->use_count);
}

static bool can_forward_lane(rw_rewriter *rewriter, const rw_node *node, int port, bool waits) {
    const rw_value *source = node->inputs[port].value, *output = &node->outputs[port];
    if (!source || rw_may_be_reference(rewriter, source))
        return false;
    if (node->device && source->node->device && node->device != source->node->device)
        return false;
    // An ONNX value can take the name of the output that it becomes, unless callers know its own.
    if (output->result_count && rewriter->names_results &&
        (!output->name || source->fed || source->result_count || rw_is_awaited(source->node) ||
         node->output_count > 1))
        return false;
    for (const rw_use *use = output->uses; use && waits; use = use->next)
        if (output->result_count || rw_role_is_control_flow(rw_op_role(use->user->op)))
            return false;
    return true;
}

// How many edges each reader of an identity would have to take over.
static size_t burden(rw_rewriter *rewriter, const rw_node *node) {
    return binding_count(rewriter, node, node->input_count > 1 ? 0 : node->input_count);
}

static bool can_forward_readers(rw_rewriter *rewriter, const rw_node *node) {
    if (rw_role_of(rewriter, node) != RW_ROLE_IDENTITY || node->input_count != node->output_count)
        return false;
    size_t waits = burden(rewriter, node);
    if (!is_few(waits, rw_reader_count(node)))
        return false;
    for (int port = 0; port < node->output_count; port++)
        if (!can_forward_lane(rewriter, node, port, waits))
            return false;
    return true;
}

static void forward_readers(rw_rewriter *rewriter, rw_node *node) {
    bool waits = burden(rewriter, node);
    for (int port = 0; port < node->output_count; port++) {
        rw_value *source = node->inputs[port].value, *output = &node->outputs[port];
        for (const rw_use *use = output->uses; use && waits; use = use->next)
            rw_wait_like(rewriter, use->user, node);
        if (output->name && (output->result_count || !source->name) && !source->fed)
            rw_value_set_name(source, output->name);
        rw_state_of(rewriter, source->node)->gathers |= rw_state_of(rewriter, node)->gathers;
        rw_node_take_tags(source->node, node->provenance);
        rw_move_readers(rewriter, output, source);
    }
}

static void forward_waiters(rw_rewriter *rewriter, rw_node *node) {
    while (rw_is_awaited(node)) {
        rw_node *waiter = node->control->uses->user;
        rw_node_remove_control(waiter, (int)(node->control->uses - waiter->controls));
        rw_wait_like(rewriter, waiter, node);
        rw_touch(rewriter, waiter);
    }
}

bool rw_bypass(rw_rewriter *rewriter, rw_node *node) {
    bool read = rw_reader_count(node);
    rw_pass pass = read ? RW_PASS_IDENTITY : RW_PASS_CONTROL;
    if (!rewriter->job->passes[pass] || (read && !can_forward_readers(rewriter, node)) ||
        !can_forward_waiters(rewriter, node))
        return false;
    rw_count_pass(rewriter->job, pass, node);
    if (read)
        forward_readers(rewriter, node);
    forward_waiters(rewriter, node);
    rw_discard(rewriter, node);
    return true;
}

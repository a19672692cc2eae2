// Branches on constants. What can never run goes, and what must run stops being conditional. This
// needs a sorted graph with facts, and leaves one that needs a new round.
#include "graph/op_ids.h"
#include "rewrite/inline.h"
#include "rewrite/rewriter.h"

#include <string.h>

// 0 or 1, or -1 if it is not known.
static int truth_of(const rw_value *condition) {
    const rw_tensor *tensor = condition ? condition->facts.constant : NULL;
    if (!tensor || tensor->dtype != RW_BOOL || rw_tensor_count(tensor) != 1)
        return -1;
    return rw_tensor_integer(tensor, 0) != 0;
}

// ---- Switch and Merge

static int taken_port(rw_rewriter *rewriter, const rw_node *node) {
    if (rw_role_of(rewriter, node) != RW_ROLE_SWITCH || node->op->key != RW_OP_Switch ||
        node->invalid || rw_is_interface(rewriter, node) || rw_is_awaited(node) ||
        rw_role_of(rewriter, node->inputs[1].value->node) == RW_ROLE_LOOP)
        return -1;
    return truth_of(node->inputs[1].value);
}

static bool is_dead(rw_rewriter *rewriter, const rw_value *value, uint32_t dead) {
    if (!value)
        return false;
    int taken = taken_port(rewriter, value->node);
    return rw_state_of(rewriter, value->node)->mark == dead || (taken >= 0 && value->port != taken);
}

static int live_operands(rw_rewriter *rewriter, const rw_node *merge, uint32_t dead) {
    int count = 0;
    for (int i = 0; i < merge->input_count; i++)
        count += merge->inputs[i].value && !is_dead(rewriter, merge->inputs[i].value, dead) &&
                 !(merge->inputs[i].value->node->op->traits & RW_LOOP_BACK);
    return count;
}

static bool reads_dead(rw_rewriter *rewriter, const rw_node *node, uint32_t dead) {
    for (int i = 0; i < rw_edge_count(node); i++)
        if (is_dead(rewriter, rw_edge(node, i), dead))
            return true;
    return false;
}

// Whether a Merge that runs can do without its dead inputs.
static bool can_narrow(rw_rewriter *rewriter, const rw_node *merge, uint32_t dead) {
    if (merge->op->key != RW_OP_Merge || merge->invalid || rw_node_is_fed(merge) ||
        merge->control_count || merge->outputs[1].result_count)
        return false;
    for (int i = 0; i < merge->input_count; i++)
        if (merge->inputs[i].value->node->op->traits & RW_LOOP_BACK)
            return false;
    return !merge->outputs[1].use_count || live_operands(rewriter, merge, dead) == 1;
}

// False if something that cannot go would.
static bool mark_dead(rw_rewriter *rewriter, uint32_t dead) {
    RW_EACH_NODE (node, rewriter->graph) {
        bool merges = rw_role_of(rewriter, node) == RW_ROLE_MERGE;
        if (!reads_dead(rewriter, node, dead) || (merges && live_operands(rewriter, node, dead)))
            continue;
        if (rw_node_is_fed(node) || (merges && !node->input_count))
            return false;
        rw_visit(rewriter, node, dead);
    }
    RW_EACH_NODE (node, rewriter->graph)
        if (rw_state_of(rewriter, node)->mark != dead && reads_dead(rewriter, node, dead) &&
            !can_narrow(rewriter, node, dead))
            return false;
    return !reads_dead(rewriter, rewriter->graph->results, dead);
}

static rw_node *pass_through(rw_rewriter *rewriter, rw_value *old, rw_value *source) {
    rw_node *identity = rw_identity_new(source, rw_node_dtype(old->node, "T"));
    rw_inherit(rewriter, identity, old->node);
    rw_place(rewriter, identity, old->node);
    rw_move_readers(rewriter, old, identity->outputs);
    return identity;
}

static void narrow_merge(rw_rewriter *rewriter, rw_node *merge, uint32_t dead) {
    rw_value **live = RW_NEW(rewriter->arena, rw_value *, (size_t)merge->input_count);
    int count = 0, index = 0;
    for (int i = 0; i < merge->input_count; i++)
        if (!is_dead(rewriter, merge->inputs[i].value, dead)) {
            live[count++] = merge->inputs[i].value;
            index = i;
        }
    if (count > 1) {
        rw_node_set_inputs(merge, live, count);
        rw_node_set_attr(merge, rw_int_attr("N", count));
        return;
    }
    rw_node *identity = pass_through(rewriter, merge->outputs, live[0]);
    if (merge->outputs[1].use_count) {
        rw_tensor *tensor = rw_graph_tensor(merge->graph, RW_I32, 0, NULL);
        rw_tensor_set_integer(tensor, 0, index);
        rw_value *constant = rw_constant_new(merge->graph, tensor);
        rw_node_add_control(constant->node, identity);
        rw_place(rewriter, constant->node, merge);
        rw_move_readers(rewriter, &merge->outputs[1], constant);
    }
    rw_node_remove(merge);
}

static void resolve_switches(rw_rewriter *rewriter) {
    uint32_t dead = ++rewriter->last_mark;
    if (!mark_dead(rewriter, dead))
        return;
    RW_EACH_NODE (node, rewriter->graph)
        if (rw_state_of(rewriter, node)->mark != dead && reads_dead(rewriter, node, dead))
            narrow_merge(rewriter, node, dead);
    RW_EACH_NODE (node, rewriter->graph) {
        bool goes = rw_state_of(rewriter, node)->mark == dead;
        int taken = goes ? -1 : taken_port(rewriter, node);
        if (!goes && taken < 0)
            continue;
        rw_count_pass(rewriter->job, RW_PASS_BRANCHES, node);
        if (!goes)
            rw_wait_like(rewriter,
                         pass_through(rewriter, &node->outputs[taken], node->inputs[0].value),
                         node);
        rw_node_remove(node);
    }
}

// ---- If

static void drop_condition(rw_rewriter *rewriter, rw_node *node) {
    rw_value **operands = RW_NEW(rewriter->arena, rw_value *, (size_t)node->input_count);
    for (int i = 1; i < node->input_count; i++)
        operands[i - 1] = node->inputs[i].value;
    if (rw_binds(rewriter, node->inputs[0].value))
        rw_wait_for(rewriter, node, node->inputs[0].value);
    rw_count_pass(rewriter->job, RW_PASS_BRANCHES, node);
    rw_node_set_inputs(node, operands, node->input_count - 1);
}

// In TensorFlow the If becomes a call, which inlining takes from there.
static void resolve_if(rw_rewriter *rewriter, rw_node *node, bool truth) {
    const rw_attr *branch = rw_node_attr(node, truth ? "then_branch" : "else_branch");
    if (!branch || branch->is_list)
        return;
    if (branch->kind == RW_ATTR_GRAPH &&
        branch->graph->results->input_count == node->output_count &&
        branch->graph->parameters.count == (size_t)node->input_count - 1) {
        drop_condition(rewriter, node);
        rw_splice_body(node, branch->graph, rewriter->job->scratch);
        rw_node_recycle_bodies(node);
    } else if (branch->kind == RW_ATTR_FUNC) {
        drop_condition(rewriter, node);
        rw_attr attrs[] = {*branch, *rw_node_list(node, "Tin", RW_ATTR_TYPE),
                           *rw_node_list(node, "Tout", RW_ATTR_TYPE)};
        attrs[0].name = "f";
        attrs[1].name = "Tin";
        attrs[2].name = "Tout";
        node->op = rw_base_op(node->graph, node->op->key == RW_OP_If ? RW_OP_StatefulPartitionedCall
                                                                     : RW_OP_PartitionedCall);
        node->attrs = rw_duplicate(node->graph->arena, attrs, RW_COUNT(attrs), sizeof *attrs);
        node->attr_count = RW_COUNT(attrs);
    }
}

static bool is_if(const rw_op *op) {
    return op->key == RW_OP_If || op->key == RW_OP_StatelessIf || op->key == RW_OP_onnx_If;
}

void rw_resolve_branches(rw_rewriter *rewriter) {
    size_t changes = rewriter->job->changes;
    bool switches = false;
    RW_EACH_NODE (node, rewriter->graph) {
        int truth = node->input_count ? truth_of(node->inputs[0].value) : -1;
        switches |= taken_port(rewriter, node) >= 0;
        if (truth >= 0 && is_if(node->op) && !rw_node_is_fed(node))
            resolve_if(rewriter, node, truth);
    }
    if (switches && changes == rewriter->job->changes)
        resolve_switches(rewriter);
}

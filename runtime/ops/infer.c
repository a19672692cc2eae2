#include "ops/infer.h"

#include "graph/op_ids.h"
#include "ops/elements.h"
#include "ops/signature.h"
#include "ops/support/operands.h"

#include <string.h>

// Nodes with no more ports than this need no allocation.
enum { FEW_PORTS = 8 };

// Interning each output's own shape up front would cost more than most inferences.
static const rw_shape undecided_shape = {.rank = -1, .count = -1};

bool rw_fail_at(const rw_node *node, rw_error *error) {
    if (!node->name && !(node->output_count && node->outputs->name))
        return rw_fail_within(error, "%s", node->op->name);
    return rw_fail_within(error, "`%s` (%s)", rw_node_text(node).text, node->op->name);
}

static bool is_broadcasting(const rw_inference *call) {
    for (int i = 0; i < call->input_count; i++)
        if (!call->inputs[i])
            return false;
    return (call->node->op->traits & RW_ELEMENTWISE) && call->input_count &&
           call->output_count == 1;
}

static bool infer_declared(rw_inference *call) {
    if (!rw_apply_signature(call))
        return false;
    const rw_semantics *semantics = rw_semantics_of(call->node->op);
    if (!semantics)
        return !is_broadcasting(call) || rw_infer_broadcast(call);
    if (!semantics->infer)
        return true;
    if (!semantics->infer(call))
        return false;
    if (semantics->moved_inputs && semantics->evaluate && !call->running)
        rw_move_elements(call, semantics);
    return true;
}

bool rw_infer_call(rw_inference *call) {
    for (int i = 0; i < call->output_count; i++)
        call->outputs[i].shape = &undecided_shape;
    bool valid = !call->node->op->declaration || infer_declared(call);
    for (int i = 0; i < call->output_count; i++) {
        rw_facts *output = &call->outputs[i];
        if (!valid || output->shape == &undecided_shape)
            *output = (rw_facts){.dtype = output->dtype,
                                 .identity = output->identity,
                                 .shape = rw_facts_own_shape(call->shapes, output)};
        else if (output->elements)
            rw_settle_elements(call->arena, output);
    }
    return valid;
}

// What is fed owes nothing to its node's inputs. It keeps the sizes that the graph fixes, but for
// the first: an inner tensor may be fed any batch.
static void forget_contents(rw_shapes *shapes, const rw_node *node, rw_facts *facts) {
    facts->constant = NULL;
    facts->elements = NULL;
    const rw_shape *shape = facts->shape;
    if (!node->input_count)
        return;
    rw_dim dims[RW_MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++) {
        bool is_batch = axis == 0 && node->op->key != RW_OP_PlaceholderWithDefault;
        dims[axis] = shape->dims[axis] >= 0 && !is_batch ? shape->dims[axis]
                                                         : rw_facts_own_size(shapes, facts, axis);
    }
    facts->shape = shape->rank < 0 ? rw_facts_own_shape(shapes, facts)
                                   : rw_shape_of(shapes, shape->rank, dims);
}

// Facts that say the same keep their pointers, so that comparing those shows a change.
static void update_facts(rw_value *value, rw_facts facts) {
    const rw_facts *old = &value->facts;
    if (value->fed)
        forget_contents(value->node->graph->shapes, value->node, &facts);
    if (!facts.dtype)
        facts.dtype = old->dtype;
    if (facts.shape == old->shape && facts.shape->count <= RW_MAX_SYMBOLIC_ELEMENTS) {
        if (facts.constant && old->constant && facts.constant != old->constant &&
            value->node->input_count && rw_tensor_equal(facts.constant, old->constant))
            facts.constant = old->constant;
        if (facts.elements && old->elements &&
            !memcmp(facts.elements, old->elements, facts.shape->count * sizeof(rw_dim)))
            facts.elements = old->elements;
    }
    value->facts = facts;
}

static void gather_inputs(const rw_node *node, const rw_facts **inputs) {
    bool untyped = false;
    for (int i = 0; i < node->input_count; i++) {
        rw_value *value = node->inputs[i].value;
        inputs[i] = value ? &value->facts : NULL;
        if (!value)
            continue;
        // Only a loop's back edge comes from a node that is yet to be inferred.
        if (!value->facts.shape)
            value->facts.shape = rw_facts_own_shape(node->graph->shapes, &value->facts);
        untyped |= !value->facts.dtype;
    }
    if (untyped && node->op->declaration)
        rw_lend_dtypes(node);
}

bool rw_infer_node(rw_node *node, rw_error *error) {
    rw_arena *arena = node->graph->arena;
    const rw_facts *few_inputs[FEW_PORTS], **inputs = few_inputs;
    rw_facts few_outputs[FEW_PORTS], *outputs = few_outputs;
    if (node->input_count > FEW_PORTS)
        inputs = (const rw_facts **)rw_block_alloc(arena, node->input_count, sizeof *inputs);
    if (node->output_count > FEW_PORTS)
        outputs = rw_block_alloc(arena, node->output_count, sizeof *outputs);
    gather_inputs(node, inputs);
    for (int i = 0; i < node->output_count; i++)
        outputs[i] = (rw_facts){.identity = node->outputs[i].facts.identity};
    node->invalid = !rw_infer_call(&(rw_inference){.node = node,
                                                   .shapes = node->graph->shapes,
                                                   .arena = arena,
                                                   .inputs = inputs,
                                                   .outputs = outputs,
                                                   .input_count = node->input_count,
                                                   .output_count = node->output_count,
                                                   .error = error});
    for (int i = 0; i < node->output_count; i++)
        update_facts(&node->outputs[i], outputs[i]);
    if (inputs != few_inputs)
        rw_block_free((void *)inputs);
    if (outputs != few_outputs)
        rw_block_free(outputs);
    return !node->invalid || rw_fail_at(node, error);
}

bool rw_infer_graph(rw_graph *graph, bool strict, rw_error *error) {
    if (!rw_graph_sort(graph, error))
        return false;
    RW_EACH_NODE (node, graph) {
        if (!rw_infer_node(node, strict ? error : NULL) && strict)
            return false;
    }
    graph->editing.has_stale_facts = false;
    return true;
}

bool rw_graph_infer_types(rw_graph *graph, rw_error *error) {
    return RW_TRY(graph->arena, error, rw_infer_graph(graph, false, error));
}

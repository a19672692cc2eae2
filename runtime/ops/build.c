// The public way to add a node, which is checked and inferred at once.
#include "ops/infer.h"

static bool check_operands(const rw_graph *graph, rw_value *const *operands, int count,
                           rw_error *error) {
    for (int i = 0; i < count; i++)
        if (!operands[i] || operands[i]->node->graph != graph || operands[i]->node->removed)
            return rw_fail(error, RW_INVALID, "operand %d is not a value of this graph", i);
    return true;
}

// The count of outputs may rest on attributes that follow from the operands, as for ShapeN.
static rw_node *complete_node(rw_graph *graph, rw_node draft, rw_value *const *operands,
                              rw_error *error) {
    draft.inputs = rw_block_alloc(graph->arena, draft.input_count, sizeof *draft.inputs);
    for (int i = 0; i < draft.input_count; i++)
        draft.inputs[i].value = operands[i];
    rw_derive_attrs(&draft);
    rw_block_free(draft.inputs);
    int output_count = rw_op_output_count(draft.op, draft.attrs, draft.attr_count);
    if (output_count < 0) {
        rw_fail(error, RW_INVALID, "the attributes of %s do not give its count of outputs",
                draft.op->name);
        return NULL;
    }
    rw_node *node = rw_node_new(graph, draft.op, draft.input_count, output_count);
    node->attrs = draft.attrs;
    node->attr_count = draft.attr_count;
    for (int i = 0; i < draft.input_count; i++)
        rw_use_set(&node->inputs[i], operands[i]);
    return node;
}

static bool check_required_attrs(const rw_node *node, rw_error *error) {
    const rw_op_declaration *declared = node->op->declaration;
    for (int i = 0; i < declared->attr_count; i++)
        if (!declared->attrs[i].derived && !rw_node_attr(node, declared->attrs[i].value.name))
            return rw_fail(error, RW_INVALID, "%s needs the attribute `%s`", node->op->name,
                           declared->attrs[i].value.name);
    return true;
}

static rw_node *add_node(rw_graph *graph, const char *name, const char *op_name,
                         rw_value *const *operands, int operand_count, const rw_attr *attrs,
                         int attr_count, rw_error *error) {
    const rw_op *op = rw_context_find_op(graph->module->context, RW_TF_DIALECT, op_name, 0);
    if (!op) {
        rw_fail(error, RW_INVALID, "no op named `%s` is declared", op_name);
        return NULL;
    }
    rw_name *claimed = rw_graph_claim_name(graph, name, op_name, error);
    if (!claimed || !check_operands(graph, operands, operand_count, error))
        return NULL;
    for (int i = 0; i < operand_count; i++)
        if (!operands[i]->facts.shape && !rw_infer_node(operands[i]->node, error))
            return NULL;
    rw_attr *copies = RW_NEW(graph->arena, rw_attr, attr_count);
    for (int i = 0; i < attr_count; i++) {
        copies[i] = rw_attr_copy(graph->arena, &attrs[i]);
        if (attrs[i].kind == RW_ATTR_GRAPH && !attrs[i].is_list)
            copies[i].graph = rw_graph_clone_into(graph->module, attrs[i].graph);
    }
    rw_node draft = {.op = op,
                     .graph = graph,
                     .attrs = copies,
                     .attr_count = attr_count,
                     .input_count = operand_count};
    rw_node *node = complete_node(graph, draft, operands, error);
    if (!node)
        return NULL;
    rw_node_set_name(node, claimed);
    if (check_required_attrs(node, error) && rw_infer_node(node, error))
        return node;
    rw_node_remove(node);
    return NULL;
}

rw_node *rw_graph_add_node(rw_graph *graph, const char *name, const char *op,
                           rw_value *const *operands, int operand_count, const rw_attr *attrs,
                           int attr_count, rw_error *error) {
    rw_node *node = NULL;
    bool added =
        RW_TRY(graph->arena, error,
               node = add_node(graph, name, op, operands, operand_count, attrs, attr_count, error));
    return added ? node : NULL;
}

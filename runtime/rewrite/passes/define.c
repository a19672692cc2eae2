// Giving each node of a user's op a function in standard ops, so that any runtime can run it. The
// function is the node alone, lowered for a target that lists all of the dialect's own ops.
#include "rewrite/match.h"

#include <string.h>

// Operands such as axes must be constants inside the function too.
static bool is_setting(const rw_value *value) {
    return value->facts.constant && !rw_dtype_is_float(value->facts.dtype) &&
           value->facts.shape->count <= RW_MAX_SYMBOLIC_ELEMENTS;
}

static rw_value *add_operand(rw_graph *body, const rw_value *operand) {
    rw_value *parameter = rw_parameter_new(body, RW_UNKNOWN_DTYPE, NULL);
    if (!operand)
        return NULL;
    rw_declare_parameter(parameter->node, &operand->facts);
    if (!is_setting(operand))
        return parameter;
    const rw_tensor *setting = operand->facts.constant;
    rw_tensor *copy = rw_tensor_new(body->arena, setting->dtype, setting->rank, setting->sizes);
    if (rw_tensor_bytes(copy))
        memcpy(copy->data, setting->data, rw_tensor_bytes(copy));
    return rw_constant_new(body, copy);
}

static rw_graph *graph_of_node(const rw_node *node) {
    rw_module *module = node->graph->module;
    rw_graph *body = rw_graph_new(module, module->arena);
    rw_value **operands = RW_NEW(module->arena, rw_value *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        operands[i] = add_operand(body, node->inputs[i].value);
    rw_node *copy = rw_node_clone_into(body, node);
    copy->provenance = NULL;
    rw_node_set_inputs(copy, operands, node->input_count);
    for (int port = 0; port < copy->output_count; port++)
        rw_graph_add_result(body, &copy->outputs[port]);
    return body;
}

static bool needs_definition(const rw_node *node) {
    const rw_op *op = node->op;
    return op->is_user_op && op->declaration->rules && op->declaration->rules->meaning;
}

static bool define_in(rw_job *inner, const rw_graph *graph) {
    rw_module *module = inner->module;
    RW_EACH_NODE (node, graph) {
        if (!needs_definition(node))
            continue;
        rw_graph *body = graph_of_node(node);
        RW_PUSH(module->arena, module->definitions, (rw_definition){node, body});
        if (!rw_rewrite_alone(inner, body))
            return false;
        if (inner->leftovers.count)
            return rw_fail(inner->error, RW_UNSUPPORTED,
                           "the meaning of `%s` (%s) cannot be written in standard ops: %s",
                           rw_node_text(node).text, node->op->name,
                           inner->leftovers.items[0].reason);
    }
    return true;
}

bool rw_define_ops(const rw_job *job) {
    rw_module *module = job->module;
    rw_job inner = {.module = module,
                    .arena = job->arena,
                    .scratch = job->scratch,
                    .error = job->error,
                    .stored_bytes = SIZE_MAX / 2, // A collection would not see the bodies.
                    .options = {.target = module->dialect->closed_target}};
    if (!rw_select(&inner))
        return false;
    inner.selection->lists_own_dialect = true;
    rw_graphs graphs = {0};
    rw_list_graphs(module->main, job->arena, &graphs);
    for (size_t i = 0; i < module->functions.count; i++)
        if (!module->functions.items[i]->origin)
            RW_PUSH(job->arena, graphs, module->functions.items[i]);
    for (size_t i = graphs.count; i--;)
        if (!define_in(&inner, graphs.items[i]))
            return false;
    return true;
}

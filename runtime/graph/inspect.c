// The public, read-only view of nodes and values.
#include "graph/graph.h"

size_t rw_graph_node_count(const rw_graph *graph) {
    return graph->node_count;
}

rw_node *rw_graph_first_node(const rw_graph *graph) {
    return graph->first;
}

rw_graph *rw_graph_find_function(const rw_graph *graph, const char *name) {
    return rw_module_function(graph->module, name);
}

rw_node *rw_node_next(const rw_node *node) {
    return node->next;
}

const char *rw_node_op_name(const rw_node *node) {
    return node->op->name;
}

const char *rw_node_dialect(const rw_node *node) {
    return node->op->dialect;
}

int rw_node_attr_count(const rw_node *node) {
    return node->attr_count;
}

const rw_attr *rw_node_attr_at(const rw_node *node, int index) {
    return index >= 0 && index < node->attr_count ? &node->attrs[index] : NULL;
}

int rw_node_input_count(const rw_node *node) {
    return node->input_count;
}

rw_value *rw_node_input(const rw_node *node, int index) {
    return index >= 0 && index < node->input_count ? node->inputs[index].value : NULL;
}

int rw_node_control_count(const rw_node *node) {
    return node->control_count;
}

rw_node *rw_node_control(const rw_node *node, int index) {
    return index >= 0 && index < node->control_count ? node->controls[index].value->node : NULL;
}

int rw_node_output_count(const rw_node *node) {
    return node->output_count;
}

rw_value *rw_node_output(const rw_node *node, int port) {
    return port >= 0 && port < node->output_count ? &node->outputs[port] : NULL;
}

rw_node *rw_value_node(const rw_value *value) {
    return value->node;
}

int rw_value_port(const rw_value *value) {
    return value->port;
}

bool rw_value_is_output(const rw_value *value) {
    return value->result_count;
}

static const rw_use *skip_results(const rw_use *use) {
    while (use && use->user == use->user->graph->results)
        use = use->next;
    return use;
}

const rw_use *rw_value_first_use(const rw_value *value) {
    return skip_results(value->uses);
}

const rw_use *rw_use_next(const rw_use *use) {
    return skip_results(use->next);
}

rw_node *rw_use_node(const rw_use *use) {
    return use->user;
}

int rw_use_index(const rw_use *use) {
    return (int)(use - use->user->inputs);
}

rw_tensor rw_value_type(const rw_value *value) {
    const rw_facts *facts = &value->facts;
    if (facts->constant)
        return *facts->constant;
    rw_tensor type = {.dtype = facts->dtype, .rank = facts->shape ? facts->shape->rank : -1};
    for (int axis = 0; axis < type.rank; axis++)
        type.sizes[axis] = facts->shape->dims[axis] < 0 ? -1 : facts->shape->dims[axis];
    return type;
}

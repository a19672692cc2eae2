#include "graph/graph.h"

static rw_name *copy_name(rw_graph *graph, const rw_name *name) {
    return name ? rw_graph_intern(graph, name->text, name->length) : NULL;
}

static void copy_nested_graphs(rw_node *node) {
    rw_graph *graph = node->graph;
    const rw_attr *original = node->attrs;
    rw_attr *attrs = NULL;
    for (int i = 0; i < node->attr_count; i++) {
        rw_graph *const *nested;
        int count = rw_attr_graphs(&original[i], &nested);
        if (!count)
            continue;
        if (!attrs)
            attrs = rw_duplicate(graph->arena, original, (size_t)node->attr_count, sizeof *attrs);
        rw_graph **copies = RW_NEW(graph->arena, rw_graph *, (size_t)count);
        for (int j = 0; j < count; j++)
            copies[j] = rw_graph_clone_into(graph->module, nested[j]);
        if (attrs[i].is_list)
            attrs[i].graphs = copies;
        else
            attrs[i].graph = copies[0];
        node->attrs = attrs;
    }
}

rw_node *rw_node_clone_into(rw_graph *graph, const rw_node *node) {
    rw_node *copy = rw_node_new(graph, node->op, node->input_count, node->output_count);
    copy->attrs = node->attrs;
    copy->attr_count = node->attr_count;
    copy->capture_count = node->capture_count;
    copy->device = copy_name(graph, node->device);
    copy->origin = node->origin;
    copy->provenance = node->provenance;
    copy_nested_graphs(copy);
    return copy;
}

static rw_value *counterpart(rw_node *const *copies, const rw_value *value) {
    return value ? &copies[value->node->id]->outputs[value->port] : NULL;
}

static void copy_controls(rw_node *const *copies, const rw_node *node, rw_node *copy) {
    for (int i = 0; i < node->control_count; i++)
        rw_node_add_control(copy, copies[node->controls[i].value->node->id]);
}

static void copy_contents(rw_graph *copy, const rw_graph *graph) {
    rw_node **copies = rw_block_alloc(copy->arena, graph->id_limit, sizeof(rw_node *));
    copy->name = graph->name;
    copy->origin = graph->origin;
    RW_EACH_NODE (node, graph) {
        rw_node *made = copies[node->id] = rw_node_clone_into(copy, node);
        rw_node_set_name(made, copy_name(copy, node->name));
        for (int port = 0; port < node->output_count; port++)
            rw_value_set_name(&made->outputs[port], copy_name(copy, node->outputs[port].name));
    }
    RW_EACH_NODE (node, graph) {
        for (int i = 0; i < node->input_count; i++)
            rw_use_set(&copies[node->id]->inputs[i], counterpart(copies, node->inputs[i].value));
        copy_controls(copies, node, copies[node->id]);
    }
    for (size_t i = 0; i < graph->parameters.count; i++)
        rw_graph_add_parameter(copy, counterpart(copies, graph->parameters.items[i]));
    for (int i = 0; i < graph->results->input_count; i++)
        rw_graph_add_result(copy, counterpart(copies, graph->results->inputs[i].value));
    copy_controls(copies, graph->results, copy->results);
    rw_block_free(copies);
}

rw_graph *rw_graph_clone_into(rw_module *module, const rw_graph *graph) {
    rw_graph *copy = rw_graph_new(module, module->arena);
    copy_contents(copy, graph);
    return copy;
}

static rw_graph *copy_module(rw_arena *arena, const rw_graph *graph) {
    const rw_module *from = graph->module;
    rw_graph *copy = rw_module_create(arena, from->context, from->dialect);
    rw_module *module = copy->module;
    module->origin = from->origin;
    module->unpack_constants = from->unpack_constants;
    // The copy's ids have no gaps to show that nodes were replaced.
    module->is_edited = from->is_edited || graph->id_limit != graph->node_count + 1;
    copy->editing.is_reshaped = graph->editing.is_reshaped;
    module->initializer = from->initializer;
    module->has_opaque_functions = from->has_opaque_functions;
    for (size_t i = 0; i < from->opsets.count; i++)
        RW_PUSH(arena, module->opsets, from->opsets.items[i]);
    for (size_t i = 0; i < from->aliases.count; i++)
        rw_module_add_alias(module, from->aliases.items[i]);
    for (size_t i = 0; i < from->functions.count; i++)
        rw_module_add_function(module, rw_graph_clone_into(module, from->functions.items[i]));
    copy_contents(copy, graph);
    return copy;
}

rw_graph *rw_graph_copy(const rw_graph *graph, rw_error *error) {
    // Or the copy would do it, in memory of its own.
    if (!rw_module_align_tensors(graph->module, error))
        return NULL;
    rw_arena *arena = rw_arena_create(error);
    rw_graph *copy = NULL;
    if (arena && RW_TRY(arena, error, copy = copy_module(arena, graph)))
        return copy;
    rw_arena_free(arena);
    return NULL;
}

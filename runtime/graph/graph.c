// Modules, graphs, and the life of nodes.
#include "graph/graph.h"

#include <string.h>

enum { WORD = 8, MOST_RECYCLED_WORDS = 256 };

// Lists of recycled nodes, by their size.
struct rw_spares {
    rw_node *nodes[MOST_RECYCLED_WORDS + 1];
};

static rw_node *take_memory(rw_graph *graph, size_t size) {
    struct rw_spares *spares = graph->module->spares;
    // A scratch graph's nodes go with its arena.
    bool recycles = size / WORD <= MOST_RECYCLED_WORDS && graph->arena == graph->module->arena;
    size_t words = recycles ? size / WORD : 0;
    rw_node *node = words && spares ? spares->nodes[words] : NULL;
    if (node)
        spares->nodes[words] = node->next;
    node = node ? memset(node, 0, size) : rw_alloc(graph->arena, 1, size);
    node->words = (uint16_t)words;
    return node;
}

static rw_node *allocate_node(rw_graph *graph, const rw_op *op, int input_count, int output_count) {
    // One piece, so that a matcher finds a node's edges in the lines that it has just loaded.
    rw_node *node = take_memory(graph, sizeof *node + (size_t)output_count * sizeof(rw_value) +
                                           (size_t)input_count * sizeof(rw_use));
    node->op = op;
    node->graph = graph;
    node->id = graph->id_limit++;
    node->outputs = (rw_value *)(node + 1);
    node->output_count = output_count;
    node->inputs = (rw_use *)(node->outputs + output_count);
    node->input_count = input_count;
    for (int port = 0; port < output_count; port++) {
        node->outputs[port].node = node;
        node->outputs[port].port = port;
        node->outputs[port].facts.identity = rw_shapes_new_identity(graph->shapes);
    }
    for (int i = 0; i < input_count; i++)
        node->inputs[i].user = node;
    return node;
}

rw_graph *rw_graph_new(rw_module *module, rw_arena *arena) {
    rw_graph *graph = RW_NEW(arena, rw_graph, 1);
    graph->module = module;
    graph->arena = arena;
    graph->shapes = module->shapes;
    graph->results = allocate_node(graph, module->context->ops.items[0], 0, 0);
    graph->results->order = UINT32_MAX;
    return graph;
}

rw_graph *rw_module_create(rw_arena *arena, const rw_context *context, const rw_dialect *dialect) {
    rw_module *module = RW_NEW(arena, rw_module, 1);
    module->context = context;
    module->arena = arena;
    module->shapes = rw_shapes_create(arena);
    module->dialect = dialect;
    return module->main = rw_graph_new(module, arena);
}

void rw_graph_free(rw_graph *graph) {
    if (graph)
        rw_arena_free(graph->module->arena);
}

static bool function_is_named(const void *item, const void *name) {
    return !strcmp(((const rw_graph *)item)->name, name);
}

rw_graph *rw_module_function(const rw_module *module, const char *name) {
    return rw_table_find(&module->functions_by_name, rw_hash_text(name), function_is_named, name);
}

void rw_module_add_function(rw_module *module, rw_graph *function) {
    RW_PUSH(module->arena, module->functions, function);
    if (!rw_module_function(module, function->name))
        rw_table_add(&module->functions_by_name, module->arena, rw_hash_text(function->name),
                     function);
}

void rw_module_clear_functions(rw_module *module) {
    module->functions.count = 0;
    rw_table_clear(&module->functions_by_name);
}

static void visit_graph(const rw_graph *graph, void (*visit)(void *, const rw_node *),
                        void *context) {
    RW_EACH_NODE (node, graph) {
        visit(context, node);
        for (int i = 0; i < node->attr_count; i++) {
            rw_graph *const *nested;
            for (int j = 0, count = rw_attr_graphs(&node->attrs[i], &nested); j < count; j++)
                visit_graph(nested[j], visit, context);
        }
    }
}

void rw_module_visit(const rw_module *module, void (*visit)(void *context, const rw_node *node),
                     void *context) {
    visit_graph(module->main, visit, context);
    for (size_t i = 0; i < module->functions.count; i++)
        visit_graph(module->functions.items[i], visit, context);
}

int rw_module_opset(const rw_module *module, const char *dialect) {
    for (size_t i = 0; i < module->opsets.count; i++)
        if (!strcmp(module->opsets.items[i].dialect, dialect))
            return module->opsets.items[i].version;
    return 0;
}

static void link_before(rw_node *node, rw_node *later) {
    rw_graph *graph = node->graph;
    graph->input_cursor.node = NULL;
    node->next = later;
    node->previous = later ? later->previous : graph->last;
    *(node->previous ? &node->previous->next : &graph->first) = node;
    *(later ? &later->previous : &graph->last) = node;
}

static void unlink_node(rw_node *node) {
    node->graph->input_cursor.node = NULL;
    *(node->previous ? &node->previous->next : &node->graph->first) = node->next;
    *(node->next ? &node->next->previous : &node->graph->last) = node->previous;
}

rw_node *rw_node_new(rw_graph *graph, const rw_op *op, int input_count, int output_count) {
    int room = rw_op_output_room(op);
    rw_node *node =
        allocate_node(graph, op, input_count, room > output_count ? room : output_count);
    node->output_count = output_count;
    link_before(node, NULL);
    graph->node_count++;
    return node;
}

static rw_value *source_new(rw_graph *graph, const rw_op *op, rw_dtype dtype, rw_attr second) {
    rw_node *node = rw_node_new(graph, op, 0, 1);
    rw_attr attrs[] = {rw_type_attr("dtype", dtype), second};
    node->attrs = rw_duplicate(graph->arena, attrs, RW_COUNT(attrs), sizeof *attrs);
    node->attr_count = RW_COUNT(attrs);
    return node->outputs;
}

rw_value *rw_constant_new(rw_graph *graph, const rw_tensor *tensor) {
    rw_value *value = source_new(graph, graph->module->context->constant, tensor->dtype,
                                 rw_tensor_attr("value", tensor));
    uint32_t identity = value->facts.identity;
    value->facts = rw_facts_of_tensor(graph->shapes, tensor);
    value->facts.identity = identity;
    return value;
}

rw_value *rw_parameter_new(rw_graph *graph, rw_dtype dtype, const rw_sizes *sizes) {
    static const rw_sizes unknown = {.rank = -1};
    rw_value *value = source_new(graph, graph->module->context->placeholder, dtype,
                                 rw_shape_attr("shape", sizes ? sizes : &unknown));
    rw_graph_add_parameter(graph, value);
    return value;
}

void rw_node_widen(rw_node *node, int output_count) {
    rw_graph *graph = node->graph;
    rw_value *old = node->outputs,
             *outputs = allocate_node(graph, node->op, 0, output_count)->outputs;
    graph->id_limit--;
    for (int port = 0; port < output_count; port++)
        outputs[port].node = node;
    for (int port = 0; port < node->output_count; port++) {
        rw_value_replace_uses(&old[port], &outputs[port]);
        rw_value_set_name(&outputs[port], old[port].name);
        outputs[port].fed = old[port].fed;
        for (size_t i = 0; old[port].fed && i < graph->parameters.count; i++)
            if (graph->parameters.items[i] == &old[port])
                graph->parameters.items[i] = &outputs[port];
    }
    node->outputs = outputs;
    node->output_count = output_count;
}

void rw_node_remove(rw_node *node) {
    if (node->removed)
        return;
    for (int i = 0; i < node->input_count; i++)
        rw_use_set(&node->inputs[i], NULL);
    while (node->control_count)
        rw_node_remove_control(node, node->control_count - 1);
    rw_node_set_name(node, NULL);
    for (int port = 0; port < node->output_count; port++)
        rw_value_set_name(&node->outputs[port], NULL);
    unlink_node(node);
    node->graph->node_count--;
    node->removed = true;
}

void rw_node_recycle_bodies(rw_node *node) {
    for (int i = 0; i < node->attr_count; i++) {
        // Nodes may share a list of graphs, but each has its own copy of a single one.
        if (node->attrs[i].kind != RW_ATTR_GRAPH || node->attrs[i].is_list)
            continue;
        rw_graph *body = node->attrs[i].graph;
        RW_EACH_NODE (inner, body)
            rw_node_recycle(inner);
        rw_node_recycle(body->results);
        rw_block_free((void *)body->parameters.items);
        rw_block_free(body->names.slots);
    }
    node->attr_count = 0;
}

void rw_node_recycle(rw_node *node) {
    rw_module *module = node->graph->module;
    rw_node_recycle_bodies(node);
    if (!node->words)
        return;
    if (!module->spares)
        module->spares = RW_NEW(module->arena, struct rw_spares, 1);
    node->next = module->spares->nodes[node->words];
    module->spares->nodes[node->words] = node;
}

void rw_node_move_before(rw_node *node, rw_node *later) {
    if (node == later)
        return;
    unlink_node(node);
    link_before(node, later);
}

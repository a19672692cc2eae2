// Makes graphs fit to write. In the file a subgraph reads an outer value by its name, and may not
// define that name again; in the graph each has names of its own.
#include "formats/onnx/onnx.h"
#include "graph/op_ids.h"

typedef struct scope {
    rw_graph *graph;
    const rw_node *holder;
    const struct scope *outer;
} scope;

const rw_onnx_graph_origin *rw_onnx_origin_of(const rw_graph *graph) {
    static const rw_onnx_graph_origin none;
    return graph->origin ? graph->origin : &none;
}

rw_value *rw_onnx_value(const rw_graph *graph, const char *text) {
    const rw_name *name = text ? rw_graph_lookup(graph, text, strlen(text)) : NULL;
    return name ? name->value : NULL;
}

bool rw_onnx_is_overridable(const rw_node *node) {
    return node->op->key == RW_OP_PlaceholderWithDefault;
}

bool rw_onnx_is_sparse(const rw_node *node) {
    return !node->op->declaration && !strcmp(node->op->name, RW_ONNX_SPARSE_INITIALIZER) &&
           rw_op_is_base(node->op);
}

bool rw_onnx_is_operation(const rw_node *node) {
    return node->op->key != RW_OP_Const && node->op->key != RW_OP_Placeholder &&
           !rw_onnx_is_overridable(node) && !rw_onnx_is_sparse(node);
}

static bool is_rewritten(const rw_graph *graph) {
    const rw_onnx_graph_origin *origin = rw_onnx_origin_of(graph);
    if (origin->node_count != graph->node_count || origin->id_limit != graph->id_limit)
        return true;
    RW_EACH_NODE (node, graph)
        for (int i = 0; i < node->attr_count; i++) {
            rw_graph *const *bodies;
            for (int j = rw_attr_graphs(&node->attrs[i], &bodies); j--;)
                if (is_rewritten(bodies[j]))
                    return true;
        }
    return false;
}

static bool is_visible(const scope *scope, const char *name) {
    for (; scope; scope = scope->outer)
        if (rw_onnx_value(scope->graph, name))
            return true;
    return false;
}

static void name_afresh(const scope *scope, rw_value *value, const char *stem) {
    rw_graph *graph = scope->graph;
    rw_name *base = rw_graph_intern(graph, stem, strlen(stem)), *name = base;
    while (is_visible(scope, name->text)) {
        const char *text = rw_format(graph->arena, "%s_%u", stem, ++base->last_suffix);
        name = rw_graph_intern(graph, text, strlen(text));
    }
    rw_value_set_name(value, name);
}

static size_t first_capture(const scope *scope) {
    return scope->graph->parameters.count -
           (size_t)(scope->holder ? scope->holder->capture_count : 0);
}

// An output that the file left out stays so, and so does the Const inside an overridable input.
static bool needs_name(const rw_value *value) {
    const rw_node *node = value->node;
    if (node->op->key == RW_OP_Const) {
        RW_EACH_USE (use, value)
            if (!rw_onnx_is_overridable(use->user))
                return true;
        return !value->uses;
    }
    const rw_op_declaration *declared = node->op->declaration;
    bool is_optional = node->origin || (declared && value->port < declared->output_count &&
                                        declared->outputs[value->port].optional);
    return value->use_count || !rw_onnx_is_operation(node) || !is_optional;
}

static void name_values(const scope *scope, const bool *is_capture, bool rewritten) {
    RW_EACH_NODE (node, scope->graph)
        for (int port = 0; !is_capture[node->id] && port < node->output_count; port++) {
            rw_value *value = &node->outputs[port];
            if (!value->name && (rewritten || value->use_count) && needs_name(value))
                name_afresh(scope, value, node->name ? node->name->text : node->op->name);
            else if (rewritten && node->op == node->graph->module->context->constant &&
                     !needs_name(value))
                rw_value_set_name(value, NULL);
            else if (value->name && rewritten && is_visible(scope->outer, value->name->text))
                name_afresh(scope, value, value->name->text);
        }
}

static void name_captures(const scope *scope) {
    rw_graph *graph = scope->graph;
    for (size_t i = first_capture(scope); i < graph->parameters.count; i++) {
        rw_value *capture = graph->parameters.items[i];
        size_t from_end = graph->parameters.count - i;
        const rw_name *outer =
            (scope->holder->inputs + scope->holder->input_count - from_end)->value->name;
        if (!capture->use_count)
            continue;
        rw_name *name = rw_graph_intern(graph, outer->text, outer->length);
        if (name->value)
            rw_value_replace_uses(capture, name->value);
        else
            rw_value_set_name(capture, name);
    }
}

// A subgraph must compute each of its results itself, and apart from the others.
static void separate_results(const scope *scope, const bool *is_capture) {
    rw_graph *graph = scope->graph;
    const rw_onnx_graph_origin *origin = rw_onnx_origin_of(graph);
    rw_table seen = {0};
    for (int i = 0; i < graph->results->input_count; i++) {
        rw_use *result = &graph->results->inputs[i];
        if (rw_pointer_set_add(&seen, graph->arena, result->value) &&
            !is_capture[result->value->node->id])
            continue;
        rw_node *copy = rw_node_new(graph, graph->module->context->identity, 1, 1);
        rw_use_set(copy->inputs, result->value);
        rw_use_set(result, copy->outputs);
        name_afresh(scope, copy->outputs,
                    (size_t)i < origin->outputs.count ? origin->outputs.items[i].name : "result");
    }
}

static void prepare(rw_arena *arena, const scope *scope, bool rewritten) {
    rw_graph *graph = scope->graph;
    rw_error error;
    if (rewritten && !rw_graph_sort(graph, &error))
        rw_unwind(arena, error.status, "%s", error.message);
    bool *is_capture = RW_NEW(arena, bool, graph->id_limit);
    for (size_t i = first_capture(scope); i < graph->parameters.count; i++) {
        is_capture[graph->parameters.items[i]->node->id] = true;
        rw_value_set_name(graph->parameters.items[i], NULL);
    }
    name_values(scope, is_capture, rewritten);
    name_captures(scope);
    // The body of one of our own fused nodes has no such rule.
    if (scope->holder && rewritten && !rw_op_is_base(scope->holder->op))
        separate_results(scope, is_capture);
    RW_EACH_NODE (node, graph) {
        for (int i = 0; i < node->attr_count; i++) {
            rw_graph *const *bodies;
            for (int j = 0, count = rw_attr_graphs(&node->attrs[i], &bodies); j < count; j++)
                prepare(arena, &(struct scope){bodies[j], node, scope}, rewritten);
        }
    }
}

bool rw_onnx_prepare(rw_arena *arena, rw_graph *graph) {
    bool rewritten = !graph->origin || graph->module->is_edited || is_rewritten(graph);
    prepare(arena, &(scope){.graph = graph}, rewritten);
    if (rewritten)
        rw_onnx_import_used(arena, graph->module);
    return rewritten;
}

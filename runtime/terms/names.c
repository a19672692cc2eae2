// Nodes' own names, for rules that are aimed at part of a model.
#include "terms/term.h"

#include <fnmatch.h>
#include <string.h>

// ONNX's writer names what a rewrite left nameless, and a second rewrite would see that name. So a
// node gets the name that it will be saved under as soon as a guard asks.
static void settle_name(rw_node *node, bool is_constant) {
    rw_graph *graph = node->graph;
    if (node->origin || node->outputs->name || (node->name && !is_constant))
        return;
    const char *stem =
        node->name ? node->name->text : rw_format(graph->arena, "rw_%s", node->op->name);
    rw_name *name = node->name ? node->name : rw_graph_fresh_name(graph, stem, strlen(stem));
    if (name->value)
        name = rw_graph_fresh_name(graph, stem, strlen(stem));
    if (is_constant)
        rw_value_set_name(node->outputs, name);
    else
        rw_node_set_name(node, name);
}

RW_FUNCTION(node_name, rw_term value) {
    rw_node *node = value.value->node;
    if (!scope->driver || scope->expanded)
        return rw_undecided("only a rule can read the name of a node");
    if (scope->first_built && node->id >= scope->first_built->id)
        return rw_undecided("a new node has no name yet");
    if (scope->witness)
        scope->witness->saw_name = true;
    if (!node->graph->module->dialect->names_values)
        return rw_string_term(rw_node_name(node));
    // An initializer has only its value's name in the file.
    bool is_constant = node->op == node->graph->module->context->constant;
    settle_name(node, is_constant);
    return rw_string_term(is_constant && node->outputs->name ? node->outputs->name->text
                                                             : rw_node_name(node));
}

RW_FUNCTION(matches, rw_term text, rw_term wildcards) {
    return rw_bool_term(!fnmatch(wildcards.text, text.text, 0));
}

RW_FUNCTION(with_name, rw_term value, rw_term text) {
    rw_node *node = value.value->node;
    if (scope->driver || scope->expanded || node->graph != scope->graph)
        return rw_undecided("only an example can name a node");
    rw_node_set_name(node, NULL);
    rw_name *name = rw_graph_fresh_name(node->graph, text.text, strlen(text.text));
    rw_node_set_name(node, name);
    if (node->graph->module->dialect->names_values)
        rw_value_set_name(node->outputs, name);
    return value;
}

// Writes the nodes of a GraphDef, of a function or of a fused node's body, in the graph's order.
#include "formats/tensorflow/tensorflow.h"

#include <stdio.h>

// The version of a new graph. Before 22, TensorFlow took a scalar placeholder for one of any shape.
enum { PRODUCER = 1200 };

static rw_bytes name_of(const rw_name *name) {
    return (rw_bytes){name->text, name->length};
}

void rw_tf_put_port(rw_encoder *encoder, int port) {
    char text[16];
    rw_put_raw(encoder, (rw_bytes){text, (size_t)snprintf(text, sizeof text, ":%d", port)});
}

static bool is_argument(const rw_node *node) {
    return node->graph->name && node->op == node->graph->module->context->placeholder &&
           node->outputs->fed;
}

rw_name *rw_tf_name(rw_node *node) {
    if (!node->name) {
        // The name of a function's argument must be in lower case.
        const char *stem = is_argument(node) ? "argument" : node->op->name;
        rw_node_set_name(node, rw_graph_fresh_name(node->graph, stem, strlen(stem)));
    }
    return node->name;
}

void rw_tf_put_reference(rw_encoder *encoder, uint32_t number, const rw_value *value,
                         bool spell_zero) {
    rw_node *node = value->node;
    bool in_function = node->graph->name && !is_argument(node);
    if (!value->port && !spell_zero && !in_function) {
        rw_put_bytes(encoder, number, name_of(rw_tf_name(node)));
        return;
    }
    RW_IN_FIELD (encoder, number) {
        if (value->port == RW_CONTROL_PORT)
            rw_put_raw(encoder, rw_bytes_of("^"));
        rw_put_raw(encoder, name_of(rw_tf_name(node)));
        if (value->port != RW_CONTROL_PORT && in_function)
            rw_tf_put_suffix(encoder, value);
        else if (value->port != RW_CONTROL_PORT)
            rw_tf_put_port(encoder, value->port);
    }
}

static void put_node(rw_encoder *encoder, rw_node *node) {
    const rw_tf_node_origin *origin = node->origin;
    encoder->place.node = name_of(rw_tf_name(node));
    rw_put_bytes(encoder, TF_NODE_NAME, encoder->place.node);
    rw_put_text(encoder, TF_NODE_OP, node->op->name);
    int count = node->input_count;
    while (count && !node->inputs[count - 1].value)
        count--;
    for (int i = 0; i < count; i++) {
        if (!node->inputs[i].value)
            rw_unwind(encoder->arena, RW_UNSUPPORTED, "a GraphDef cannot leave out operand %d", i);
        rw_tf_put_reference(encoder, TF_NODE_INPUT, node->inputs[i].value,
                            origin && i < origin->input_count && origin->spells_zero[i]);
    }
    for (int i = 0; i < node->control_count; i++)
        rw_tf_put_reference(encoder, TF_NODE_INPUT, node->controls[i].value, false);
    if (node->device)
        rw_put_bytes(encoder, TF_NODE_DEVICE, name_of(node->device));
    rw_tf_put_attrs(encoder, TF_NODE_ATTR, node->attrs, node->attr_count);
    if (node->capture_count) {
        rw_attr captures = rw_int_attr(TF_CAPTURE_COUNT, node->capture_count);
        rw_tf_put_attrs(encoder, TF_NODE_ATTR, &captures, 1);
    }
    if (origin)
        rw_put_raw(encoder, origin->fields);
}

void rw_tf_put_nodes(rw_encoder *encoder, const rw_graph *graph, uint32_t number) {
    rw_whereabouts place = encoder->place;
    RW_EACH_NODE (node, graph) {
        if (node->next) {
            __builtin_prefetch(node->next->name);
            rw_fetch_operands(node->next);
            rw_fetch_ahead(node->next->next);
        }
        if (!is_argument(node))
            RW_IN_FIELD (encoder, number)
                put_node(encoder, node);
    }
    encoder->place = place;
}

void rw_tf_put_body(rw_encoder *encoder, rw_graph *body) {
    rw_tf_put_nodes(encoder, body, TF_BODY_NODE);
    for (size_t i = 0; i < body->parameters.count; i++)
        rw_tf_put_reference(encoder, TF_BODY_PARAMETER, body->parameters.items[i], false);
    for (int i = 0; i < body->results->input_count; i++)
        rw_tf_put_reference(encoder, TF_BODY_RESULT, body->results->inputs[i].value, false);
    for (int i = 0; i < body->results->control_count; i++)
        rw_tf_put_reference(encoder, TF_BODY_RESULT, body->results->controls[i].value, false);
}

void rw_tf_put_graph(rw_encoder *encoder, rw_graph *graph) {
    const rw_tf_origin *origin = graph->module->origin;
    rw_tf_put_nodes(encoder, graph, TF_GRAPH_NODE);
    if (graph->module->functions.count || (origin && origin->has_library))
        RW_IN_FIELD (encoder, TF_GRAPH_LIBRARY)
            rw_tf_put_library(encoder, graph->module);
    if (origin)
        rw_put_lent(encoder, origin->graph_fields);
    else
        RW_IN_FIELD (encoder, TF_GRAPH_VERSIONS)
            rw_put_integer(encoder, TF_VERSIONS_PRODUCER, PRODUCER);
}

#include "graph/graph.h"

#include <stdio.h>
#include <string.h>

static bool name_equal(const void *item, const void *key) {
    const rw_name *name = item;
    const rw_bytes *text = key;
    return name->length == text->size && !memcmp(name->text, text->data, text->size);
}

rw_name *rw_graph_lookup(const rw_graph *graph, const char *text, size_t length) {
    return rw_table_find(&graph->names, rw_hash(text, length, 0), name_equal,
                         &(rw_bytes){text, length});
}

rw_name *rw_graph_intern(rw_graph *graph, const char *text, size_t length) {
    uint64_t hash = rw_hash(text, length, 0);
    rw_name *name = rw_table_find(&graph->names, hash, name_equal, &(rw_bytes){text, length});
    if (name)
        return name;
    name = rw_alloc(graph->arena, 1, sizeof *name + length + 1);
    name->length = (uint32_t)length;
    memcpy(name->text, text, length);
    rw_table_add(&graph->names, graph->arena, hash, name);
    return name;
}

rw_name *rw_graph_fresh_name(rw_graph *graph, const char *stem, size_t length) {
    rw_name *base = rw_graph_intern(graph, stem, length), *name = base;
    enum { SUFFIX = sizeof "_4294967295" };
    char small[256];
    char *text =
        length + SUFFIX <= sizeof small ? small : rw_alloc(graph->arena, length + SUFFIX, 1);
    memcpy(text, stem, length);
    while (name->node || name->value) {
        int added = snprintf(text + length, SUFFIX, "_%u", ++base->last_suffix);
        name = rw_graph_intern(graph, text, length + (size_t)added);
    }
    return name;
}

void rw_node_set_name(rw_node *node, rw_name *name) {
    if (node->name)
        node->name->node = NULL;
    if (name && name->node)
        name->node->name = NULL;
    node->name = name;
    if (name)
        name->node = node;
}

void rw_value_set_name(rw_value *value, rw_name *name) {
    if (value->name)
        value->name->value = NULL;
    if (name && name->value)
        name->value->name = NULL;
    value->name = name;
    if (name)
        name->value = value;
}

const char *rw_node_name(const rw_node *node) {
    if (node->name)
        return node->name->text;
    return node->output_count && node->outputs->name ? node->outputs->name->text : "";
}

size_t rw_value_name(const rw_value *value, char *buffer, size_t size) {
    const char *stem = value->name ? value->name->text : rw_node_name(value->node);
    return (size_t)(value->name || value->port <= 0
                        ? snprintf(buffer, size, "%s", stem)
                        : snprintf(buffer, size, "%s:%d", stem, value->port));
}

rw_text rw_value_text(const rw_value *value) {
    rw_text result;
    return rw_value_name(value, result.text, sizeof result.text) ? result
                                                                 : rw_node_text(value->node);
}

rw_text rw_node_text(const rw_node *node) {
    rw_text result;
    const char *name = rw_node_name(node);
    snprintf(result.text, sizeof result.text, "%s", *name ? name : node->op->name);
    return result;
}

// Reading and changing a node's attributes.
#include "graph/graph.h"

#include <string.h>

const rw_attr *rw_node_attr(const rw_node *node, const char *name) {
    const rw_attr *own = rw_find_attr(node->attrs, node->attr_count, name);
    if (own)
        return own;
    const rw_attr_declaration *declared = rw_op_attr(node->op, name);
    return declared && declared->has_default ? &declared->value : NULL;
}

static const rw_attr *single(const rw_node *node, const char *name, rw_attr_kind kind) {
    static const rw_attr missing = {.s = {NULL, 0}};
    const rw_attr *attr = rw_node_attr(node, name);
    if (!attr || attr->is_list)
        return &missing;
    return attr->kind == kind || (kind == RW_ATTR_INT && attr->kind == RW_ATTR_BOOL) ? attr
                                                                                     : &missing;
}

int64_t rw_node_int(const rw_node *node, const char *name) {
    return single(node, name, RW_ATTR_INT)->i;
}

rw_dtype rw_node_dtype(const rw_node *node, const char *name) {
    return (rw_dtype)single(node, name, RW_ATTR_TYPE)->i;
}

float rw_node_float(const rw_node *node, const char *name) {
    return single(node, name, RW_ATTR_FLOAT)->f;
}

const char *rw_node_string(const rw_node *node, const char *name) {
    const char *text = single(node, name, RW_ATTR_STRING)->s.data;
    return text ? text : "";
}

bool rw_node_string_is(const rw_node *node, const char *name, const char *text) {
    return !strcmp(rw_node_string(node, name), text);
}

const rw_sizes *rw_node_sizes(const rw_node *node, const char *name) {
    return single(node, name, RW_ATTR_SHAPE)->shape;
}

const rw_tensor *rw_node_tensor(const rw_node *node, const char *name) {
    return single(node, name, RW_ATTR_TENSOR)->tensor;
}

rw_graph *rw_node_body(const rw_node *node, const char *name) {
    return single(node, name, RW_ATTR_GRAPH)->graph;
}

const rw_attr *rw_node_list(const rw_node *node, const char *name, rw_attr_kind kind) {
    static const rw_attr empty = {.name = "", .kind = RW_ATTR_INT, .is_list = true};
    const rw_attr *attr = rw_node_attr(node, name);
    return attr && attr->is_list && attr->kind == kind ? attr : &empty;
}

// Gives the node a fresh array without the named attribute and with room for one more.
static rw_attr *copy_without(rw_node *node, const char *name) {
    const rw_attr *dropped = rw_find_attr(node->attrs, node->attr_count, name);
    rw_attr *attrs = RW_NEW(node->graph->arena, rw_attr, (size_t)node->attr_count + !dropped);
    int count = 0;
    for (int i = 0; i < node->attr_count; i++)
        if (&node->attrs[i] != dropped)
            attrs[count++] = node->attrs[i];
    node->attrs = attrs;
    node->attr_count = count;
    return attrs;
}

void rw_node_set_attr(rw_node *node, rw_attr attr) {
    rw_attr *attrs = copy_without(node, attr.name);
    attrs[node->attr_count++] = attr;
}

void rw_node_remove_attr(rw_node *node, const char *name) {
    if (rw_find_attr(node->attrs, node->attr_count, name))
        copy_without(node, name);
}

int rw_attr_graphs(const rw_attr *attr, rw_graph *const **graphs) {
    if (attr->kind != RW_ATTR_GRAPH)
        return 0;
    *graphs = attr->is_list ? attr->graphs : &attr->graph;
    return attr->is_list ? attr->count : 1;
}

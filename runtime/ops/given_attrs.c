#include "ops/given_attrs.h"

#include "ops/formals.h"
#include "ops/infer.h"

#include <string.h>

static bool check_attr(const rw_graph *graph, const rw_attr *attr, rw_error *error);

static bool check_body(const rw_graph *graph, const rw_graph *body, rw_error *error) {
    const rw_module *ours = graph->module, *theirs = body->module;
    const char *dialect = ours->dialect->name;
    if (ours->context != theirs->context || strcmp(dialect, theirs->dialect->name) != 0 ||
        rw_module_opset(ours, dialect) != rw_module_opset(theirs, dialect))
        return rw_fail(error, RW_INVALID, "it is a graph of another context, dialect or opset");
    RW_EACH_NODE (node, body)
        for (int i = 0; i < node->attr_count; i++)
            if (!check_attr(graph, &node->attrs[i], error))
                return false;
    return true;
}

static bool check_item(const rw_graph *graph, const rw_attr *item, rw_error *error) {
    switch (item->kind) {
    case RW_ATTR_GRAPH: return check_body(graph, item->graph, error);
    case RW_ATTR_SHAPE:
        return item->shape->rank <= RW_MAX_RANK ||
               rw_fail(error, RW_INVALID, "its rank is more than %d", RW_MAX_RANK);
    case RW_ATTR_TENSOR: {
        const rw_tensor *tensor = item->tensor;
        return item->is_compact ||
               (rw_tensor_check_type(tensor->dtype, tensor->rank, tensor->sizes, error) &&
                (tensor->data || !rw_tensor_bytes(tensor) ||
                 rw_fail(error, RW_INVALID, "the tensor has no data")));
    }
    default: return true;
    }
}

static bool check_attr(const rw_graph *graph, const rw_attr *attr, rw_error *error) {
    if (attr->kind > RW_ATTR_FUNC)
        return rw_fail(error, RW_INVALID, "%d is not an rw_attr_kind", attr->kind);
    bool is_pointer = attr->is_list ? attr->count : attr->kind >= RW_ATTR_SHAPE;
    if ((attr->is_list && attr->count < 0) || (is_pointer && !attr->ints))
        return rw_fail(error, RW_INVALID, "it has no value");
    for (int i = 0; i < (attr->is_list ? attr->count : 1); i++) {
        rw_attr item = attr->is_list ? rw_attr_item(attr, i) : *attr;
        if (!check_item(graph, &item, error))
            return false;
    }
    return true;
}

static bool check_given(const rw_node *node, const rw_attr *attrs, int index, rw_error *error) {
    const rw_attr *attr = &attrs[index];
    if (!attr->name)
        return rw_fail(error, RW_INVALID, "attribute %d has no name", index);
    if (rw_find_attr(attrs, index, attr->name))
        return rw_fail(error, RW_INVALID, "attribute `%s` is given twice", attr->name);
    // The integer could be an rw_dtype, or the format's code for one.
    const rw_attr_declaration *declared = rw_op_attr(node->op, attr->name);
    if (declared && declared->value.kind == RW_ATTR_TYPE && attr->kind == RW_ATTR_INT &&
        !rw_op_is_base(node->op))
        return rw_fail(error, RW_INVALID, "attribute `%s` must be an RW_ATTR_TYPE", attr->name);
    return check_attr(node->graph, attr, error) ||
           rw_fail_within(error, "attribute `%s`", attr->name);
}

static const rw_attr *own_attrs(rw_graph *graph, const rw_attr *attrs, int count, bool clones);

// As in a file, since a loop's state may change its shape.
static void take_shapes_as_hints(rw_graph *body) {
    static const rw_sizes unknown = {.rank = -1};
    for (size_t i = 0; i < body->parameters.count; i++) {
        rw_node *formal = body->parameters.items[i]->node;
        const rw_sizes *shape = rw_node_sizes(formal, "shape");
        if (!shape || shape->rank < 0 || rw_node_attr(formal, RW_DECLARED_SHAPE))
            continue;
        rw_node_set_attr(formal, rw_shape_attr(RW_DECLARED_SHAPE, shape));
        rw_node_set_attr(formal, rw_shape_attr("shape", &unknown));
    }
}

// A clone borrows from its original, which the application may free.
static void own_body(rw_graph *body) {
    body->origin = NULL;
    body->name = NULL;
    RW_EACH_NODE (node, body) {
        node->op = node->op->declaration
                       ? node->op
                       : rw_module_op(body->module, node->op->dialect, node->op->name);
        node->attrs = own_attrs(body, node->attrs, node->attr_count, false);
        node->origin = NULL;
        const void *const *tags = rw_provenance_tags(body->arena, node->provenance);
        node->provenance = NULL;
        for (const void *const *tag = tags; *tag; tag++)
            rw_node_take_tags(node, rw_provenance_with_tag(body->arena, NULL, *tag));
        rw_block_free((void *)tags);
    }
    if (body->module->dialect->nests_graphs)
        take_shapes_as_hints(body);
    rw_infer_graph(body, false, NULL);
}

// A changed copy of a loaded attribute would be saved as its origin has it, so none is kept.
static const rw_attr *own_attrs(rw_graph *graph, const rw_attr *attrs, int count, bool clones) {
    rw_attr *copies = RW_NEW(graph->arena, rw_attr, (size_t)count);
    for (int i = 0; i < count; i++) {
        copies[i] = rw_attr_copy(graph->arena, &attrs[i]);
        copies[i].origin = NULL;
        rw_graph *const *bodies;
        for (int j = rw_attr_graphs(&copies[i], &bodies); j--;) {
            if (clones)
                ((rw_graph **)bodies)[j] = rw_graph_clone_into(graph->module, bodies[j]);
            own_body(bodies[j]);
        }
    }
    return copies;
}

bool rw_copy_given_attrs(rw_node *node, const rw_attr *attrs, int count, rw_error *error) {
    for (int i = 0; i < count; i++)
        if (!check_given(node, attrs, i, error))
            return false;
    node->attrs = own_attrs(node->graph, attrs, count, true);
    node->attr_count = count;
    return true;
}

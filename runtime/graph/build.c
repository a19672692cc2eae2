// The public way to add inputs and constants. Other nodes need inference: see ops/.
#include "graph/graph.h"

#include <string.h>

rw_name *rw_graph_claim_name(rw_graph *graph, const char *name, const char *stem, rw_error *error) {
    if (!name)
        return rw_graph_fresh_name(graph, stem + (*stem == '_'), strlen(stem) - (*stem == '_'));
    rw_name *claimed = rw_graph_intern(graph, name, strlen(name));
    if (claimed->node || claimed->value)
        rw_fail(error, RW_INVALID, "the graph already has a node named `%s`", name);
    else if (!*name || *name == '^' || strchr(name, ':'))
        rw_fail(error, RW_INVALID, "`%s` cannot name a node", name);
    else
        return claimed;
    return NULL;
}

static rw_value *named(rw_value *value, rw_name *name) {
    rw_node_set_name(value->node, name);
    return value;
}

static rw_value *add_input(rw_graph *graph, const char *name, rw_dtype dtype, const rw_sizes *shape,
                           rw_error *error) {
    rw_name *claimed = rw_graph_claim_name(graph, name, "input", error);
    if (!claimed)
        return NULL;
    rw_attr borrowed = rw_shape_attr("shape", shape);
    return named(rw_parameter_new(graph, dtype, rw_attr_copy(graph->arena, &borrowed).shape),
                 claimed);
}

rw_value *rw_graph_add_input(rw_graph *graph, const char *name, rw_dtype dtype, int rank,
                             const int64_t *sizes, rw_error *error) {
    rw_sizes shape = {rank < 0 ? -1 : rank, sizes, NULL};
    rw_value *value = NULL;
    return RW_TRY(graph->arena, error, value = add_input(graph, name, dtype, &shape, error)) ? value
                                                                                             : NULL;
}

static rw_value *add_constant(rw_graph *graph, const char *name, const rw_tensor *tensor,
                              rw_error *error) {
    rw_name *claimed = rw_graph_claim_name(graph, name, "Const", error);
    if (!claimed || !rw_tensor_check_type(tensor->dtype, tensor->rank, tensor->sizes, error))
        return NULL;
    rw_tensor *copy = rw_graph_tensor(graph, tensor->dtype, tensor->rank, tensor->sizes);
    if (rw_tensor_bytes(tensor))
        memcpy(copy->data, tensor->data, rw_tensor_bytes(tensor));
    return named(rw_constant_new(graph, copy), claimed);
}

rw_value *rw_graph_add_constant(rw_graph *graph, const char *name, const rw_tensor *tensor,
                                rw_error *error) {
    rw_value *value = NULL;
    return RW_TRY(graph->arena, error, value = add_constant(graph, name, tensor, error)) ? value
                                                                                         : NULL;
}

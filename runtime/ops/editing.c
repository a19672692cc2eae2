#include "ops/editing.h"

#include "ops/composite.h"
#include "ops/infer.h"

#include <string.h>

static bool renumber(rw_graph *graph, bool infers, rw_error *error) {
    rw_node **listed = rw_block_alloc(graph->arena, graph->node_count, sizeof(rw_node *));
    size_t count = 0;
    RW_EACH_NODE (node, graph)
        listed[count++] = node;
    graph->editing.ordered_ids = 0;
    bool done = infers ? rw_infer_graph(graph, false, error) : rw_graph_sort(graph, error);
    for (size_t i = 0; i < count; i++)
        rw_node_move_before(listed[i], NULL);
    rw_block_free((void *)listed);
    graph->editing.ordered_ids = done ? graph->id_limit : 0;
    graph->editing.search_work = 0;
    return done;
}

bool rw_refresh_facts(rw_graph *graph, rw_error *error) {
    return renumber(graph, true, error);
}

bool rw_prepare_edit(rw_graph *graph, rw_error *error) {
    enum { SEARCH_WORK_FOR_EACH_NODE = 16 };
    if (graph->editing.ordered_ids != graph->id_limit)
        return rw_refresh_facts(graph, error);
    // Searches leave nodes of equal order, which make later ones longer.
    return graph->editing.search_work <= SEARCH_WORK_FOR_EACH_NODE * graph->node_count ||
           renumber(graph, false, error);
}

void rw_note_added(rw_node *node) {
    for (int i = 0; i < node->input_count; i++) {
        const rw_value *operand = node->inputs[i].value;
        if (operand && operand->node->order >= node->order)
            node->order = operand->node->order + 1;
    }
    node->graph->editing.ordered_ids = node->graph->id_limit;
    node->graph->module->is_edited = true;
}

void rw_take_back(rw_node *node) {
    rw_node_remove(node);
    node->graph->editing.ordered_ids = --node->graph->id_limit;
}

bool rw_check_node_of(const rw_graph *graph, const rw_node *node, const char *role,
                      rw_error *error) {
    if (!node)
        return rw_fail(error, RW_INVALID, "%s is NULL", role);
    if (node->removed)
        return rw_fail(error, RW_INVALID, "%s has been removed", role);
    return node->graph == graph || rw_fail(error, RW_INVALID, "%s, `%s`, belongs to another graph",
                                           role, rw_node_text(node).text);
}

bool rw_check_value_of(const rw_graph *graph, const rw_value *value, const char *role,
                       rw_error *error) {
    return rw_check_node_of(graph, value ? value->node : NULL, role, error);
}

const rw_tensor *rw_copy_given_tensor(rw_graph *graph, const rw_tensor *tensor, rw_error *error) {
    if (!rw_tensor_check_type(tensor->dtype, tensor->rank, tensor->sizes, error))
        return NULL;
    size_t bytes = rw_tensor_bytes(tensor);
    if (bytes && !tensor->data) {
        rw_fail(error, RW_INVALID, "the tensor has no data");
        return NULL;
    }
    rw_tensor *copy = rw_graph_tensor(graph, tensor->dtype, tensor->rank, tensor->sizes);
    if (bytes)
        memcpy(copy->data, tensor->data, bytes);
    return copy;
}

static bool check(rw_graph *graph, rw_error *error) {
    if (!rw_infer_graph(graph, true, error))
        return false;
    RW_EACH_NODE (node, graph)
        if (!rw_check_meaning(node, error))
            return false;
    return true;
}

bool rw_graph_check(rw_graph *graph, rw_error *error) {
    return RW_TRY(graph->arena, error, check(graph, error));
}

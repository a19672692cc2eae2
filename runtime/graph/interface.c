// What a graph's caller feeds and fetches, by the names that users give.
#include "graph/graph.h"
#include "graph/op_ids.h"

#include <stdlib.h>
#include <string.h>

static bool same_alias(const void *item, const void *key) {
    const rw_alias *a = item, *b = key;
    return a->is_input == b->is_input && !strcmp(a->key, b->key);
}

static const rw_alias *find_alias(const rw_module *module, const char *key, bool is_input) {
    return rw_table_find(&module->aliases_by_key, rw_hash_text(key), same_alias,
                         &(rw_alias){.key = key, .is_input = is_input});
}

void rw_module_add_alias(rw_module *module, const rw_alias *alias) {
    RW_PUSH(module->arena, module->aliases, alias);
    if (!find_alias(module, alias->key, alias->is_input))
        rw_table_add(&module->aliases_by_key, module->arena, rw_hash_text(alias->key),
                     (void *)alias);
}

static const char *resolve_alias(const rw_graph *graph, const char *name, bool is_input) {
    const rw_alias *alias = find_alias(graph->module, name, is_input);
    alias = alias ? alias : find_alias(graph->module, name, !is_input);
    return alias ? alias->tensor : name;
}

rw_node *rw_graph_find_node(const rw_graph *graph, const char *name) {
    const rw_name *found = rw_graph_lookup(graph, name, strlen(name));
    if (!found)
        return NULL;
    return found->node || !found->value ? found->node : found->value->node;
}

static rw_value *find_port(const rw_graph *graph, const char *name, rw_error *error) {
    const char *colon = strrchr(name, ':');
    bool has_port = colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")];
    const rw_name *found =
        rw_graph_lookup(graph, name, has_port ? (size_t)(colon - name) : strlen(name));
    long port = has_port ? strtol(colon + 1, NULL, 10) : 0;
    // A GraphDef does not say how many outputs an undeclared op has, so the user's word stands.
    bool may_widen = found && found->node && !found->node->op->declaration &&
                     !graph->module->dialect->names_values && port < RW_MAX_OUTPUTS;
    if (may_widen && port >= found->node->output_count &&
        !RW_TRY(graph->arena, error, (rw_node_widen(found->node, (int)port + 1), true)))
        return NULL;
    if (!found || !found->node)
        rw_fail(error, RW_INVALID, "the graph has no tensor named `%s`", name);
    else if (port >= found->node->output_count)
        rw_fail(error, RW_INVALID, "there is no tensor `%s`: the node has %d output%s", name,
                found->node->output_count, found->node->output_count == 1 ? "" : "s");
    else
        return &found->node->outputs[port];
    return NULL;
}

rw_value *rw_graph_find_value(const rw_graph *graph, const char *name, bool is_input,
                              rw_error *error) {
    name = resolve_alias(graph, name, is_input);
    const rw_name *found = rw_graph_lookup(graph, name, strlen(name));
    return found && found->value ? found->value : find_port(graph, name, error);
}

rw_value *rw_graph_find_tensor(const rw_graph *graph, const char *name, rw_error *error) {
    return rw_graph_find_value(graph, name, true, error);
}

const rw_alias *rw_graph_alias(const rw_graph *graph, int index) {
    const rw_module *module = graph->module;
    return index >= 0 && (size_t)index < module->aliases.count ? module->aliases.items[index]
                                                               : NULL;
}

bool rw_graph_feed(rw_graph *graph, const char *name, rw_error *error) {
    rw_value *value = rw_graph_find_value(graph, name, true, error);
    return value && RW_TRY(graph->arena, error, (rw_graph_add_parameter(graph, value), true));
}

static bool fetch_node(rw_node *node) {
    if (node->output_count)
        rw_graph_add_result(node->graph, node->outputs);
    else
        rw_node_add_control(node->graph->results, node);
    return true;
}

bool rw_graph_fetch(rw_graph *graph, const char *name, rw_error *error) {
    // A node with no outputs, such as a NoOp, can be asked for too.
    rw_node *node = rw_graph_find_node(graph, name);
    if (node && !node->output_count)
        return RW_TRY(graph->arena, error, fetch_node(node));
    rw_value *value = rw_graph_find_value(graph, name, false, error);
    return value && RW_TRY(graph->arena, error, (rw_graph_add_result(graph, value), true));
}

void rw_graph_clear_fetches(rw_graph *graph) {
    rw_node_set_inputs(graph->results, NULL, 0);
    const char *initializer = graph->module->initializer;
    for (int i = graph->results->control_count; i--;)
        if (!initializer ||
            strcmp(rw_node_name(rw_node_control(graph->results, i)), initializer) != 0)
            rw_node_remove_control(graph->results, i);
}

static bool is_read(const rw_node *node) {
    for (int port = 0; port < node->output_count; port++)
        if (node->outputs[port].use_count)
            return true;
    return node->control && node->control->use_count;
}

static bool fetch_unread(rw_graph *graph) {
    RW_EACH_NODE (node, graph)
        if (!is_read(node) && !rw_node_is_fed(node))
            fetch_node(node);
    return true;
}

bool rw_graph_assume_fetches(rw_graph *graph, rw_error *error) {
    return graph->results->input_count || graph->results->control_count ||
           RW_TRY(graph->arena, error, fetch_unread(graph));
}

static bool pin_shape(rw_value *value, int rank, const int64_t *sizes, rw_error *error) {
    rw_node *node = value->node;
    rw_arena *arena = node->graph->arena;
    const rw_sizes *declared = rw_node_sizes(node, "shape");
    bool ranked = declared && declared->rank >= 0;
    bool fits = !ranked || declared->rank == rank;
    int64_t *pinned = RW_NEW(arena, int64_t, (size_t)rank);
    const char **labels = RW_NEW(arena, const char *, (size_t)rank);
    for (int axis = 0; fits && axis < rank; axis++) {
        int64_t before = ranked ? declared->sizes[axis] : -1;
        fits = before < 0 || sizes[axis] < 0 || before == sizes[axis];
        pinned[axis] = sizes[axis] < 0 ? before : sizes[axis];
        if (pinned[axis] < 0 && ranked && declared->labels)
            labels[axis] = declared->labels[axis];
    }
    if (!fits)
        return rw_fail(
            error, RW_INVALID, "`%s` is declared with shape %s, which %s does not fit",
            rw_value_text(value).text,
            rw_shape_text(&(rw_shape){.rank = declared->rank, .dims = declared->sizes}).text,
            rw_shape_text(&(rw_shape){.rank = rank, .dims = sizes}).text);
    rw_sizes shape = {rank, pinned, labels};
    rw_node_set_attr(node, rw_shape_attr("shape", rw_duplicate(arena, &shape, 1, sizeof shape)));
    rw_node_remove_attr(node, "_output_shapes");
    return true;
}

bool rw_graph_pin_shape(rw_graph *graph, const char *name, int rank, const int64_t *sizes,
                        rw_error *error) {
    rw_value *value = rw_graph_find_value(graph, name, true, error);
    if (!value)
        return false;
    const rw_op *op = value->node->op;
    if (op != graph->module->context->placeholder && op->key != RW_OP_PlaceholderWithDefault)
        return rw_fail(error, RW_INVALID, "`%s` is a %s, not an input, so it declares no shape",
                       name, op->name);
    if (rank < 0 || rank > RW_MAX_RANK)
        return rw_fail(error, RW_INVALID, "rank %d is not from 0 to %d", rank, RW_MAX_RANK);
    return RW_TRY(graph->arena, error, pin_shape(value, rank, sizes, error));
}

// Inputs are the parameters, then the placeholders that are not among them.
static bool is_unfed_placeholder(const rw_node *node) {
    return node->op == node->graph->module->context->placeholder && node->output_count &&
           !node->outputs->fed;
}

void rw_graph_add_parameter(rw_graph *graph, rw_value *value) {
    if (value->fed)
        return;
    RW_PUSH(graph->arena, graph->parameters, value);
    if (graph->input_cursor.node == value->node && value == value->node->outputs)
        graph->input_cursor.total -= is_unfed_placeholder(value->node);
    else
        graph->input_cursor.node = NULL;
    value->fed = true;
}

void rw_graph_keep_parameters(rw_graph *graph, size_t count) {
    while (graph->parameters.count > count)
        graph->parameters.items[--graph->parameters.count]->fed = false;
    graph->input_cursor.node = NULL;
}

void rw_graph_drop_parameter(rw_graph *graph, rw_value *value) {
    if (!value->fed)
        return;
    // From the end, which is the cheap one to remove from.
    rw_value **end = graph->parameters.items + graph->parameters.count--, **place = end - 1;
    while (*place != value)
        place--;
    memmove((void *)place, (void *)(place + 1), (size_t)(end - place - 1) * sizeof *place);
    value->fed = false;
    graph->input_cursor.node = NULL;
}

// The cursor is no part of what the graph holds, so even a const graph's may move.
static rw_input_cursor *input_cursor(const rw_graph *graph) {
    rw_input_cursor *cursor = (rw_input_cursor *)&graph->input_cursor;
    if (cursor->node)
        return cursor;
    *cursor = (rw_input_cursor){.node = graph->first};
    RW_EACH_NODE (node, graph)
        cursor->total += is_unfed_placeholder(node);
    return cursor;
}

int rw_graph_input_count(const rw_graph *graph) {
    return (int)graph->parameters.count + input_cursor(graph)->total;
}

rw_value *rw_graph_input(const rw_graph *graph, int index) {
    if (index < (int)graph->parameters.count)
        return index < 0 ? NULL : graph->parameters.items[index];
    int place = index - (int)graph->parameters.count;
    rw_input_cursor *cursor = input_cursor(graph);
    if (place >= cursor->total)
        return NULL;
    while (cursor->before > place) {
        cursor->node = cursor->node->previous;
        cursor->before -= is_unfed_placeholder(cursor->node);
    }
    while (cursor->before < place || !is_unfed_placeholder(cursor->node)) {
        cursor->before += is_unfed_placeholder(cursor->node);
        cursor->node = cursor->node->next;
    }
    return cursor->node->outputs;
}

int rw_graph_output_count(const rw_graph *graph) {
    return graph->results->input_count;
}

rw_value *rw_graph_output(const rw_graph *graph, int index) {
    return rw_node_input(graph->results, index);
}

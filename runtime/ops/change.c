// The public ways to change a graph. Each makes all its checks before it changes anything.
#include "graph/op_ids.h"
#include "ops/editing.h"
#include "ops/infer.h"

#include <string.h>

// Unless the two are alike in all that inference reads, later values may have other shapes now.
static void note_change(rw_graph *graph, const rw_facts *before, const rw_facts *after) {
    graph->module->is_edited = graph->editing.has_stale_facts = true;
    if (graph->editing.is_reshaped ||
        (before->shape == after->shape && rw_dtype_is_float(before->dtype)))
        return;
    graph->editing.is_reshaped = true;
    // TensorFlow refuses a node whose hint is wrong.
    RW_EACH_NODE (node, graph)
        rw_node_remove_attr(node, "_output_shapes");
}

static bool check_dtype(const rw_value *old, rw_dtype dtype, rw_error *error) {
    return !old->facts.dtype || !dtype || old->facts.dtype == dtype ||
           rw_fail(error, RW_INVALID, "`%s` is %s, and cannot be replaced by %s",
                   rw_value_text(old).text, rw_dtype_name(old->facts.dtype), rw_dtype_name(dtype));
}

static bool check_edge(const rw_value *value, rw_node *reader, rw_error *error) {
    if (rw_admit_edge(value->node, reader))
        return true;
    if (value->node == reader)
        return rw_fail(error, RW_INVALID, "that would make a cycle: `%s` would read itself",
                       rw_node_text(reader).text);
    return rw_fail(error, RW_INVALID,
                   "that would make a cycle: `%s` would read `%s`, which depends on it",
                   rw_node_text(reader).text, rw_value_text(value).text);
}

// ---- Edges

static bool is_fetched_by_name(const rw_value *value) {
    const rw_module *module = value->node->graph->module;
    return value->result_count && value->node->graph == module->main &&
           module->dialect->names_results;
}

static rw_name *name_beside(rw_graph *graph, const rw_name *name) {
    return rw_graph_fresh_name(graph, name->text, name->length);
}

// Returns a value that the results read in place of `old`, and that has taken its name.
static rw_value *stand_in_for_result(rw_value *old) {
    rw_node *node = old->node;
    rw_graph *graph = node->graph;
    const rw_dialect *dialect = graph->module->dialect;
    // Where a value goes by its node and its port, the node's other results must come along.
    int count = dialect->names_values ? 1 : node->output_count;
    rw_value *first = dialect->names_values ? old : node->outputs;
    rw_node *exit = rw_node_new(
        graph, rw_base_op(graph, count == 1 ? RW_OP_Identity : RW_OP_IdentityN), count, count);
    for (int i = 0; i < count; i++)
        rw_use_set(&exit->inputs[i], &first[i]);
    if (dialect->states_dtypes)
        rw_derive_attrs(exit);
    rw_infer_node(exit, NULL);
    rw_name *name = dialect->names_values ? old->name : node->name;
    rw_name *other = name ? name_beside(graph, name) : NULL;
    rw_note_added(exit);
    for (int i = 0; i < count; i++)
        RW_EACH_USE (use, &first[i])
            if (use->user == graph->results)
                rw_use_set(use, &exit->outputs[i]);
    if (dialect->names_values) {
        rw_value_set_name(exit->outputs, name);
        rw_value_set_name(old, other);
    } else {
        rw_node_set_name(exit, name);
        rw_node_set_name(node, other);
    }
    return &exit->outputs[old - first];
}

static bool replace_uses(rw_graph *graph, rw_value *old, rw_value *replacement, rw_error *error) {
    if (!rw_check_value_of(graph, old, "the old value", error) ||
        !rw_check_value_of(graph, replacement, "the replacement", error) ||
        !rw_prepare_edit(graph, error) || !check_dtype(old, replacement->facts.dtype, error))
        return false;
    if (old == replacement)
        return true;
    bool keeps_name = is_fetched_by_name(old);
    if (keeps_name && (graph->module->dialect->names_values ? old->fed : rw_node_is_fed(old->node)))
        return rw_fail(error, RW_INVALID, "`%s` is both fed and fetched by that name",
                       rw_value_text(old).text);
    RW_EACH_USE (use, old)
        if (!check_edge(replacement, use->user, error))
            return false;
    note_change(graph, &old->facts, &replacement->facts);
    if (keeps_name)
        check_edge(replacement, stand_in_for_result(old)->node, NULL); // Only the results read it.
    rw_value_replace_uses(old, replacement);
    return true;
}

bool rw_graph_replace_uses(rw_graph *graph, rw_value *old, rw_value *replacement, rw_error *error) {
    return RW_TRY(graph->arena, error, replace_uses(graph, old, replacement, error));
}

static bool set_operand(rw_graph *graph, rw_node *node, int index, rw_value *value,
                        rw_error *error) {
    if (!rw_check_node_of(graph, node, "the node", error) ||
        !rw_check_value_of(graph, value, "the new operand", error))
        return false;
    const rw_value *old = rw_node_input(node, index);
    if (!old)
        return rw_fail(error, RW_INVALID, "`%s` has no operand %d", rw_node_text(node).text, index);
    if (!rw_prepare_edit(graph, error) || !check_dtype(old, value->facts.dtype, error) ||
        !check_edge(value, node, error))
        return false;
    note_change(graph, &old->facts, &value->facts);
    rw_use_set(&node->inputs[index], value);
    return true;
}

bool rw_graph_set_operand(rw_graph *graph, rw_node *node, int index, rw_value *value,
                          rw_error *error) {
    return RW_TRY(graph->arena, error, set_operand(graph, node, index, value, error));
}

// ---- Constants

// Collecting takes time in proportion to the nodes, so it waits for as much new data.
static void collect_if_grown(rw_module *module) {
    enum { BYTES_FOR_EACH_NODE = 256 };
    if (module->stored_bytes <=
        2 * module->collected_bytes + BYTES_FOR_EACH_NODE * module->main->node_count)
        return;
    rw_module_collect(module);
    module->collected_bytes = module->stored_bytes;
}

static bool set_constant(rw_graph *graph, rw_value *constant, const rw_tensor *tensor,
                         rw_error *error) {
    if (!rw_check_value_of(graph, constant, "the constant", error))
        return false;
    rw_node *node = constant->node;
    if (node->op != graph->module->context->constant)
        return rw_fail(error, RW_INVALID,
                       "`%s` comes from a %s, and is no constant; add one, and replace its uses",
                       rw_value_text(constant).text, node->op->name);
    if (!rw_prepare_edit(graph, error) || !check_dtype(constant, tensor->dtype, error))
        return false;
    const rw_tensor *copy = rw_copy_given_tensor(graph, tensor, error);
    if (!copy)
        return false;
    rw_facts facts = rw_facts_of_tensor(graph->shapes, copy);
    note_change(graph, &constant->facts, &facts);
    rw_node_set_attr(node, rw_tensor_attr("value", copy));
    // There it may hold the old value, as the file spelled it.
    if (graph->module->dialect->names_values)
        node->origin = NULL;
    rw_infer_node(node, NULL);
    collect_if_grown(graph->module);
    return true;
}

bool rw_graph_set_constant(rw_graph *graph, rw_value *constant, const rw_tensor *tensor,
                           rw_error *error) {
    return RW_TRY(graph->arena, error, set_constant(graph, constant, tensor, error));
}

// ---- Removing

static bool check_unread(const rw_node *node, rw_error *error) {
    for (int port = RW_CONTROL_PORT; port < node->output_count; port++) {
        const rw_value *value = port == RW_CONTROL_PORT ? node->control : &node->outputs[port];
        if (!value || !value->uses)
            continue;
        if (value->result_count)
            return rw_fail(
                error, RW_INVALID, "`%s` cannot be removed: it is part of the graph's %s",
                rw_node_text(node).text, port == RW_CONTROL_PORT ? "interface" : "outputs");
        return rw_fail(error, RW_INVALID, "`%s` cannot be removed: `%s` %s it",
                       rw_node_text(node).text, rw_node_text(value->uses->user).text,
                       port == RW_CONTROL_PORT ? "waits for" : "reads");
    }
    return true;
}

bool rw_graph_remove_node(rw_graph *graph, rw_node *node, rw_error *error) {
    if (!rw_check_node_of(graph, node, "the node", error) || !check_unread(node, error))
        return false;
    if (rw_node_is_fed(node) && graph != graph->module->main)
        return rw_fail(error, RW_INVALID, "`%s` cannot be removed: it is a parameter of a body",
                       rw_node_text(node).text);
    for (int port = 0; port < node->output_count; port++)
        rw_graph_drop_parameter(graph, &node->outputs[port]);
    rw_node_remove(node);
    graph->module->is_edited = true;
    return true;
}

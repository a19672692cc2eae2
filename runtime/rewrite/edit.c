// Putting new nodes in the place of old ones.
#include "ops/infer.h"
#include "rewrite/rewriter.h"

#include <string.h>

rw_name *rw_name_beside(const rw_node *node, const rw_name *other) {
    // The prefix keeps a removed node's name from coming back with another meaning.
    static const char prefix[] = "rw_";
    const char *beside = other ? other->text : "", *slash = strrchr(beside, '/');
    const char *kind = node->op->name + strspn(node->op->name, "_");
    size_t scope = slash ? (size_t)(slash + 1 - beside) : 0;
    size_t length = scope + strlen(prefix) + strlen(kind);
    char small[256];
    char *stem = length < sizeof small ? small : rw_alloc(node->graph->arena, length + 1, 1);
    stpcpy(stpcpy(mempcpy(stem, beside, scope), prefix), kind);
    return rw_graph_fresh_name(node->graph, stem, length);
}

void rw_place(rw_rewriter *rewriter, rw_node *node, rw_node *neighbour) {
    rw_node_move_before(node, neighbour);
    node->order = neighbour->order;
    rw_note_placed(rewriter, node);
    if (!node->device)
        node->device = neighbour->device;
    if (!node->provenance)
        node->provenance = neighbour->provenance;
    // A writer names the values that lack a name.
    if (!node->name && !rewriter->job->module->dialect->names_values)
        rw_node_set_name(node, rw_name_beside(node, neighbour->name));
    rw_survey(rewriter, node);
    rw_set_lineage(rewriter, node, *rw_state_of(rewriter, neighbour));
    rw_touch(rewriter, node);
}

rw_node *rw_identity_new(rw_value *value, rw_dtype dtype) {
    rw_graph *graph = value->node->graph;
    rw_node *node = rw_node_new(graph, graph->module->context->identity, 1, 1);
    rw_use_set(node->inputs, value);
    if (dtype)
        rw_node_set_attr(node, rw_type_attr("T", dtype));
    if (value->facts.shape)
        rw_infer_node(node, NULL);
    return node;
}

void rw_wait_for(rw_rewriter *rewriter, rw_node *node, rw_value *value) {
    rw_node *earlier = value->node;
    // A control edge from a Switch fires on both branches, so an Identity must pick the branch.
    if (value->port != RW_CONTROL_PORT && rw_role_of(rewriter, earlier) == RW_ROLE_SWITCH) {
        rw_node *anchor = rw_identity_new(value, rw_node_dtype(earlier, "T"));
        rw_place(rewriter, anchor, earlier);
        earlier = anchor;
    }
    rw_node_add_control(node, earlier);
}

void rw_wait_like(rw_rewriter *rewriter, rw_node *node, const rw_node *other) {
    for (int i = 0; i < rw_edge_count(other); i++)
        if (rw_binds(rewriter, rw_edge(other, i)))
            rw_wait_for(rewriter, node, rw_edge(other, i));
}

void rw_move_readers(rw_rewriter *rewriter, rw_value *old, rw_value *replacement) {
    const rw_facts *before = &old->facts, *after = &replacement->facts;
    rw_touch_readers(rewriter, old,
                     before->shape != after->shape || (after->constant && !before->constant));
    rw_pass_sensitivity(&rewriter->sensitivities, old, replacement);
    rw_value_replace_uses(old, replacement);
}

void rw_inherit(rw_rewriter *rewriter, rw_node *heir, rw_node *node) {
    const rw_attr *colocation = rw_find_attr(node->attrs, node->attr_count, "_class");
    if (colocation)
        rw_node_set_attr(heir, *colocation);
    if (rw_is_awaited(node))
        rw_move_readers(rewriter, node->control, rw_node_control_value(heir));
    rw_node_set_name(heir, node->name);
}

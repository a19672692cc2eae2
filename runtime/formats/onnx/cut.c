// Only an input of an ONNX model can be fed, so a model whose inner values are fed is cut there.
#include "formats/onnx/onnx.h"
#include "ops/dialects.h"
#include "ops/infer.h"

static bool is_inner(const rw_value *value) {
    return value->node->op != value->node->graph->module->context->placeholder &&
           !rw_onnx_is_overridable(value->node);
}

static const rw_onnx_info *stated_type(const rw_value *value) {
    static const rw_onnx_info nothing = {.shape.rank = -1};
    const rw_onnx_graph_origin *origin = rw_onnx_origin_of(value->node->graph);
    for (size_t i = 0; value->name && i < origin->values.count; i++)
        if (!strcmp(origin->values.items[i].name, value->name->text))
            return &origin->values.items[i];
    return &nothing;
}

// It has the type that the value would have had.
static rw_value *input_for(const rw_value *value) {
    rw_graph *graph = value->node->graph;
    const rw_onnx_info *stated = stated_type(value);
    rw_tensor type = rw_value_type(value);
    rw_sizes shape = {type.rank, rw_duplicate(graph->arena, type.sizes, 1, sizeof type.sizes),
                      stated->shape.rank == type.rank ? stated->shape.labels : NULL};
    if (!type.dtype && !stated->dtype)
        rw_unwind(graph->arena, RW_UNSUPPORTED, "`%s` cannot become an input: its dtype is unknown",
                  rw_value_text(value).text);
    return rw_parameter_new(
        graph, type.dtype ? type.dtype : stated->dtype,
        rw_duplicate(graph->arena, type.rank < 0 ? &stated->shape : &shape, 1, sizeof shape));
}

void rw_onnx_cut_at_feeds(rw_graph *graph) {
    size_t count = graph->parameters.count, inner_count = 0;
    for (size_t i = 0; i < count; i++)
        inner_count += is_inner(graph->parameters.items[i]);
    if (!inner_count)
        return;
    rw_value **fed = rw_duplicate(graph->arena, graph->parameters.items, count, sizeof *fed);
    rw_graph_keep_parameters(graph, 0);
    rw_error error;
    if (!rw_infer_graph(graph, false, &error))
        rw_unwind(graph->arena, error.status, "%s", error.message);
    uint32_t first_new = graph->id_limit;
    for (size_t i = 0; i < count; i++) {
        if (!is_inner(fed[i]))
            continue;
        rw_value *input = input_for(fed[i]);
        rw_node_move_before(input->node, fed[i]->node);
        rw_value_replace_uses(fed[i], input);
        rw_value_set_name(input, fed[i]->name);
        fed[i] = input;
    }
    rw_graph_keep_parameters(graph, 0);
    for (rw_node *node = graph->last, *earlier; node; node = earlier) {
        earlier = node->previous;
        if (node->id < first_new && !rw_node_is_used(node))
            rw_node_remove(node);
    }
    for (size_t i = 0; i < count; i++)
        if (!fed[i]->node->removed)
            rw_graph_add_parameter(graph, fed[i]);
}

bool rw_graph_cut_at_feeds(rw_graph *graph, rw_error *error) {
    return graph->module->dialect != &rw_onnx ||
           RW_TRY(graph->arena, error, (rw_onnx_cut_at_feeds(graph), true));
}

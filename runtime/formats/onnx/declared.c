// The shapes that a graph's file states for its interface. Only ONNX states those of outputs.
#include "formats/onnx/onnx.h"
#include "ops/dialects.h"

const rw_sizes *rw_graph_declared_input(const rw_graph *graph, int index) {
    const rw_value *value = rw_graph_input(graph, index);
    return value && !rw_onnx_is_operation(value->node) ? rw_node_sizes(value->node, "shape") : NULL;
}

const rw_sizes *rw_graph_declared_output(const rw_graph *graph, int index) {
    const rw_value *value = rw_graph_output(graph, index);
    if (!value || !value->name || graph->module->dialect != &rw_onnx)
        return NULL;
    // It is at its own index, unless other outputs were asked for.
    const rw_onnx_graph_origin *origin = rw_onnx_origin_of(graph);
    for (size_t i = 0; i < origin->outputs.count; i++) {
        const rw_onnx_info *stated =
            &origin->outputs.items[(i + (size_t)index) % origin->outputs.count];
        if (!strcmp(stated->name, value->name->text))
            return &stated->shape;
    }
    return NULL;
}

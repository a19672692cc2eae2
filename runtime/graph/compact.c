#include "graph/compact.h"

#include <string.h>

rw_compact *rw_compact_new(rw_graph *graph, const rw_tensor *header, int64_t count) {
    rw_compact *compact = RW_NEW(graph->arena, rw_compact, 1);
    compact->whole = rw_tensor_header(header->dtype, header->rank, header->sizes);
    compact->start = *rw_tensor_new(graph->arena, header->dtype, 1, &count);
    return compact;
}

const rw_tensor *rw_attr_start(const rw_attr *attr) {
    return attr && attr->is_compact ? &((const rw_compact *)attr->tensor)->start : NULL;
}

const rw_tensor *rw_value_start(const rw_value *value) {
    const rw_node *node = value->node;
    if (node->op != node->graph->module->context->constant || value->fed || node->invalid)
        return NULL;
    return rw_attr_start(rw_node_attr(node, "value"));
}

void rw_tensor_repeat_last(rw_tensor *tensor, size_t filled) {
    char *data = tensor->data;
    const char *last = data + filled - rw_dtype_size(tensor->dtype);
    for (size_t size = rw_tensor_bytes(tensor), run; filled < size; filled += run) {
        run = (size_t)(data + filled - last);
        run = run < size - filled ? run : size - filled;
        memcpy(data + filled, last, run);
    }
}

bool rw_tensor_is_uniform(const rw_tensor *tensor) {
    size_t size = rw_tensor_bytes(tensor), element = rw_dtype_size(tensor->dtype);
    const char *data = tensor->data;
    return data && size && !memcmp(data, data + element, size - element);
}

// The data of large constants. Marking and sweeping spares every rewrite from counting references,
// and lets a reshaped or sliced constant point into another's data.
#include "graph/graph.h"

#include "graph/pages.h"

#include <stdlib.h>

enum { SMALLEST_COLLECTED = 16 << 10 };

typedef struct rw_storage {
    char *data;
    size_t size;
    bool in_use;
} storage;

rw_pages *rw_module_pages(rw_module *module) {
    if (!module->pages)
        module->pages = rw_pages_create(module->arena);
    return module->pages;
}

rw_tensor *rw_graph_tensor(rw_graph *graph, rw_dtype dtype, int rank, const int64_t *sizes) {
    rw_module *module = graph->module;
    size_t count = (size_t)rw_count_sizes(rank, sizes), size = rw_dtype_size(dtype);
    // A scratch graph's tensors go with its arena.
    if (graph->arena != module->arena || !size || count < SMALLEST_COLLECTED / size)
        return rw_tensor_new(graph->arena, dtype, rank, sizes);
    rw_tensor *tensor = RW_NEW(graph->arena, rw_tensor, 1);
    *tensor = rw_tensor_header(dtype, rank, sizes);
    if (count > RW_MAX_ELEMENTS)
        rw_out_of_memory(module->arena, (double)count * (double)size);
    tensor->data = rw_pages_take(rw_module_pages(module), count * size, module->arena);
    RW_PUSH(module->arena, module->storage, (storage){tensor->data, count * size, false});
    module->stored_bytes += count * size;
    return tensor;
}

static int compare_addresses(const void *a, const void *b) {
    uintptr_t left = (uintptr_t)((const storage *)a)->data;
    uintptr_t right = (uintptr_t)((const storage *)b)->data;
    return (left > right) - (left < right);
}

static int locate(const void *address, const void *item) {
    const storage *entry = item;
    if ((uintptr_t)address < (uintptr_t)entry->data)
        return -1;
    return (uintptr_t)address - (uintptr_t)entry->data >= entry->size;
}

static void mark_tensor(rw_module *module, const rw_tensor *tensor) {
    if (!tensor || !tensor->data)
        return;
    storage *entry =
        bsearch(tensor->data, module->storage.items, module->storage.count, sizeof *entry, locate);
    if (entry)
        entry->in_use = true;
}

static void mark_graph(rw_module *module, const rw_graph *graph);

static void mark_attr(rw_module *module, const rw_attr *attr) {
    if (attr->kind < RW_ATTR_TENSOR)
        return;
    for (int i = 0; i < (attr->is_list ? attr->count : 1); i++) {
        rw_attr item = attr->is_list ? rw_attr_item(attr, i) : *attr;
        if (item.kind == RW_ATTR_TENSOR)
            mark_tensor(module, item.tensor);
        else if (item.kind == RW_ATTR_GRAPH)
            mark_graph(module, item.graph);
        else
            for (int j = 0; j < item.func->attr_count; j++)
                mark_attr(module, &item.func->attrs[j]);
    }
}

static void mark_graph(rw_module *module, const rw_graph *graph) {
    RW_EACH_NODE (node, graph) {
        for (int i = 0; i < node->attr_count; i++)
            mark_attr(module, &node->attrs[i]);
        for (int port = 0; port < node->output_count; port++)
            mark_tensor(module, node->outputs[port].facts.constant);
    }
}

void rw_module_recycle(rw_module *module) {
    if (!module->storage.count)
        return;
    qsort(module->storage.items, module->storage.count, sizeof(storage), compare_addresses);
    mark_graph(module, module->main);
    for (size_t i = 0; i < module->functions.count; i++)
        mark_graph(module, module->functions.items[i]);
    size_t kept = 0;
    for (size_t i = 0; i < module->storage.count; i++) {
        storage entry = module->storage.items[i];
        if (entry.in_use) {
            entry.in_use = false;
            module->storage.items[kept++] = entry;
        } else {
            module->stored_bytes -= entry.size;
            rw_pages_give(module->pages, entry.data, entry.size);
        }
    }
    module->storage.count = kept;
}

void rw_module_collect(rw_module *module) {
    rw_module_recycle(module);
    if (module->pages)
        rw_pages_trim(module->pages);
}

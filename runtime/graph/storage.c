// The data of large constants. Marking and sweeping spares every rewrite from counting references,
// and lets a reshaped or sliced constant point into another's data.
#include "graph/graph.h"

#include "graph/pages.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SMALLEST_COLLECTED = 16 << 10, SMALLEST_MAPPED = 64 << 10 };

// A process may have only some 65,000.
enum { MOST_MAPPINGS = 4096 };

typedef struct rw_storage {
    char *data;
    size_t size;
    bool in_use, is_mapped;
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
    RW_PUSH(module->arena, module->storage, (storage){.data = tensor->data, .size = count * size});
    module->stored_bytes += count * size;
    return tensor;
}

static void unmap_files(void *resource) {
    const rw_module *module = resource;
    for (size_t i = 0; i < module->storage.count; i++)
        if (module->storage.items[i].is_mapped)
            munmap(module->storage.items[i].data, module->storage.items[i].size);
}

rw_tensor *rw_module_map_tensor(rw_module *module, const rw_tensor *header, int descriptor,
                                size_t offset) {
    size_t lead = offset % (size_t)getpagesize(), size = rw_tensor_bytes(header);
    if (!rw_dtype_is_float(header->dtype) || size < SMALLEST_MAPPED ||
        module->mapping_count == MOST_MAPPINGS)
        return NULL;
    if (!module->mapping_count++)
        rw_arena_defer(module->arena, unmap_files, module);
    rw_tensor *tensor = rw_duplicate(module->arena, header, 1, sizeof *header);
    // Pushed first, since nothing may fail once there is a mapping to lose.
    RW_PUSH(module->arena, module->storage, (storage){0});
    // A write from pages that must first be faulted in is much slower.
    char *data = mmap(NULL, lead + size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, descriptor,
                      (off_t)(offset - lead));
    if (data == MAP_FAILED) {
        module->storage.count--;
        return NULL;
    }
    module->storage.items[module->storage.count - 1] =
        (storage){data, lead + size, .is_mapped = true};
    module->stored_bytes += lead + size;
    module->has_unaligned = true;
    tensor->data = data + lead;
    return tensor;
}

// The tensor keeps its address and its contents, so those that hold it see no change.
void rw_module_align_tensor(rw_module *module, const rw_tensor *tensor) {
    if (!module->has_unaligned || !tensor || !rw_dtype_is_float(tensor->dtype) ||
        (uintptr_t)tensor->data % rw_dtype_size(tensor->dtype) == 0)
        return;
    void *data = rw_graph_tensor(module->main, tensor->dtype, tensor->rank, tensor->sizes)->data;
    ((rw_tensor *)tensor)->data = memcpy(data, tensor->data, rw_tensor_bytes(tensor));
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

typedef struct tensor_walk {
    rw_module *module;
    void (*visit)(rw_module *module, const rw_tensor *tensor);
} tensor_walk;

static void walk_attrs(const tensor_walk *walk, const rw_attr *attrs, int count) {
    for (const rw_attr *attr = attrs; attr && attr < attrs + count; attr++)
        for (int i = 0; attr->kind >= RW_ATTR_TENSOR && i < (attr->is_list ? attr->count : 1); i++)
            if (attr->kind == RW_ATTR_TENSOR)
                walk->visit(walk->module, &attr->tensors[i]);
            else if (attr->kind == RW_ATTR_FUNC)
                walk_attrs(walk, attr->funcs[i].attrs, attr->funcs[i].attr_count);
}

static void walk_node(void *context, const rw_node *node) {
    const tensor_walk *walk = context;
    walk_attrs(walk, node->attrs, node->attr_count);
    for (int port = 0; port < node->output_count; port++)
        walk->visit(walk->module, node->outputs[port].facts.constant);
}

static bool align_tensors(rw_module *module) {
    rw_module_visit(module, walk_node, &(tensor_walk){module, rw_module_align_tensor});
    module->has_unaligned = false;
    return true;
}

bool rw_module_align_tensors(rw_module *module, rw_error *error) {
    return !module->has_unaligned || RW_TRY(module->arena, error, align_tensors(module));
}

static void mark_storage(rw_module *module) {
    qsort(module->storage.items, module->storage.count, sizeof(storage), compare_addresses);
    rw_module_visit(module, walk_node, &(tensor_walk){module, mark_tensor});
}

bool rw_module_is_garbage(rw_module *module, const void *data) {
    if (!module->storage.count)
        return false;
    mark_storage(module);
    const storage *entry =
        bsearch(data, module->storage.items, module->storage.count, sizeof *entry, locate);
    bool is_garbage = entry && !entry->in_use;
    for (size_t i = 0; i < module->storage.count; i++)
        module->storage.items[i].in_use = false;
    return is_garbage;
}

void rw_module_recycle(rw_module *module) {
    if (!module->storage.count)
        return;
    mark_storage(module);
    size_t kept = 0;
    for (size_t i = 0; i < module->storage.count; i++) {
        storage entry = module->storage.items[i];
        if (entry.in_use) {
            entry.in_use = false;
            module->storage.items[kept++] = entry;
        } else {
            module->stored_bytes -= entry.size;
            if (entry.is_mapped)
                munmap(entry.data, entry.size);
            else
                rw_pages_give(module->pages, entry.data, entry.size);
        }
    }
    module->storage.count = kept;
}

void rw_module_collect(rw_module *module) {
    rw_module_recycle(module);
    rw_pages_trim(module->pages, false);
}

#include "exec/weights.h"

#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, LEAST_SLAB = 16 << 20, LEAST_IN_SLAB = 32 << 10, ALIGNMENT = 64 };

typedef struct mapping {
    void *start;
    size_t size;
} mapping;

static void unmap(void *resource) {
    const mapping *slab = resource;
    munmap(slab->start, slab->size);
}

static char *align_up(char *address, size_t alignment) {
    return address + -(uintptr_t)address % alignment;
}

static void add_slab(rw_slabs *slabs, size_t bytes) {
    mapping *slab = RW_NEW(slabs->arena, mapping, 1);
    slab->size = bytes + HUGE_PAGE;
    slab->start =
        mmap(NULL, slab->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slab->start == MAP_FAILED)
        rw_out_of_memory(slabs->arena, (double)bytes);
    rw_arena_defer(slabs->arena, unmap, slab);
    slabs->next = align_up(slab->start, HUGE_PAGE);
    slabs->left = bytes;
    madvise(slabs->next, bytes, MADV_HUGEPAGE);
}

static void *take_zeros(rw_slabs *slabs, size_t bytes) {
    bytes = rw_parts(bytes, ALIGNMENT) * ALIGNMENT;
    if (!slabs->next || bytes > slabs->left) {
        if (bytes < LEAST_IN_SLAB)
            return align_up(rw_alloc(slabs->arena, bytes + ALIGNMENT, 1), ALIGNMENT);
        add_slab(slabs, rw_greater(bytes, LEAST_SLAB));
    }
    slabs->next += bytes;
    slabs->left -= bytes;
    return slabs->next - bytes;
}

typedef struct packed_form {
    rw_tensor source; // Several constants may share data under different shapes.
    const char *name;
    const void *data;
    struct packed_form *next;
} packed_form;

typedef struct constant {
    const void *data;
    packed_form *forms;
} constant;

static bool has_data(const void *item, const void *data) {
    return ((const constant *)item)->data == data;
}

static uint64_t hash_address(const void *data) {
    return rw_hash((const void *)&data, sizeof data, 0);
}

void rw_weights_init(rw_weights *weights, rw_arena *arena, const rw_graph *graph) {
    weights->slabs.arena = arena;
    RW_EACH_NODE (node, graph) {
        if (node->op != graph->module->context->constant || !node->outputs->facts.constant)
            continue;
        const void *data = node->outputs->facts.constant->data;
        if (!rw_table_find(&weights->constants, hash_address(data), has_data, data))
            rw_table_add(&weights->constants, arena, hash_address(data),
                         rw_duplicate(arena, &(constant){data, NULL}, 1, sizeof(constant)));
    }
}

static const void *pack_into(rw_slabs *slabs, const rw_packing *packing) {
    void *data = take_zeros(slabs, packing->bytes);
    packing->pack(data, packing->context);
    return data;
}

const void *rw_weights_pack(rw_weights *weights, rw_slabs *unshared, const rw_packing *packing) {
    const rw_tensor *source = packing->source;
    constant *shared =
        rw_table_find(&weights->constants, hash_address(source->data), has_data, source->data);
    if (!shared)
        return pack_into(unshared, packing);
    for (const packed_form *form = shared->forms; form; form = form->next)
        if (rw_tensor_same_type(&form->source, source) && strcmp(form->name, packing->form) == 0)
            return form->data;
    rw_arena *arena = weights->slabs.arena;
    packed_form form = {*source, rw_copy_text(arena, packing->form, strlen(packing->form)),
                        pack_into(&weights->slabs, packing), shared->forms};
    shared->forms = rw_duplicate(arena, &form, 1, sizeof form);
    return form.data;
}

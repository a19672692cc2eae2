#include "exec/weights.h"

#include "graph/pages.h"

#include <string.h>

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
    weights->arena = arena;
    weights->module = graph->module;
    RW_EACH_NODE (node, graph) {
        if (node->op != graph->module->context->constant || !node->outputs->facts.constant)
            continue;
        const void *data = node->outputs->facts.constant->data;
        if (!rw_table_find(&weights->constants, hash_address(data), has_data, data))
            rw_table_add(&weights->constants, arena, hash_address(data),
                         rw_duplicate(arena, &(constant){data, NULL}, 1, sizeof(constant)));
    }
}

typedef struct clearing {
    char *data;
    size_t bytes, tasks;
} clearing;

static void clear_share(const rw_run *run, const void *state, size_t index, void *scratch) {
    (void)run;
    (void)scratch;
    const clearing *job = state;
    rw_span share = rw_share(job->bytes, 4096, job->tasks, index);
    memset(job->data + share.first, 0, share.count);
}

static const void *pack_into(rw_module *module, const rw_planner *planner,
                             const rw_packing *packing) {
    rw_pages *pages = NULL;
    if (!RW_TRY(module->arena, NULL, pages = rw_module_pages(module)))
        rw_out_of_memory(planner->arena, (double)packing->bytes);
    clearing job = {rw_pages_take(pages, packing->bytes, planner->arena), packing->bytes,
                    planner->threads};
    rw_parallel(planner->run, job.tasks, clear_share, &job);
    packing->pack(job.data, packing->context);
    return job.data;
}

const void *rw_weights_pack(rw_weights *weights, const rw_planner *planner,
                            const rw_packing *packing) {
    const rw_tensor *source = packing->source;
    constant *shared =
        rw_table_find(&weights->constants, hash_address(source->data), has_data, source->data);
    if (!shared)
        return pack_into(planner->node->graph->module, planner, packing);
    for (const packed_form *form = shared->forms; form; form = form->next)
        if (rw_tensor_same_type(&form->source, source) && strcmp(form->name, packing->form) == 0)
            return form->data;
    rw_arena *arena = weights->arena;
    packed_form form = {*source, rw_copy_text(arena, packing->form, strlen(packing->form)),
                        pack_into(weights->module, planner, packing), shared->forms};
    shared->forms = rw_duplicate(arena, &form, 1, sizeof form);
    return form.data;
}

void rw_weights_discard(rw_weights *weights, rw_value *value) {
    if (value->node->op != weights->module->context->constant)
        return;
    weights->lacks_originals = true;
    weights->discarded_bytes += rw_tensor_bytes(value->facts.constant);
    value->facts.constant = NULL;
    value->node->attr_count = 0;
    // A collection visits every node, so it waits until there is that much to gain.
    if (weights->discarded_bytes < 512 * value->node->graph->node_count)
        return;
    rw_module_recycle(weights->module);
    weights->discarded_bytes = 0;
}

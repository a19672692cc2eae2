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

static constant *find_constant(const rw_weights *weights, const void *data) {
    return rw_table_find(&weights->constants, hash_address(data), has_data, data);
}

bool rw_weights_hold(const rw_weights *weights, const void *data) {
    return weights && (find_constant(weights, data) || rw_weights_hold(weights->parent, data));
}

static void note_constant(void *context, const rw_node *node) {
    rw_weights *weights = context;
    const rw_tensor *tensor =
        node->op == weights->module->context->constant ? rw_node_tensor(node, "value") : NULL;
    if (tensor && tensor->data && !rw_weights_hold(weights, tensor->data))
        rw_table_add(
            &weights->constants, weights->arena, hash_address(tensor->data),
            rw_duplicate(weights->arena, &(constant){tensor->data, NULL}, 1, sizeof(constant)));
}

rw_weights *rw_weights_create(rw_arena *arena, rw_module *module, rw_weights *parent) {
    rw_weights *weights = RW_NEW(arena, rw_weights, 1);
    *weights = (rw_weights){.arena = arena, .module = module, .parent = parent};
    rw_module_visit(module, note_constant, weights);
    return weights;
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
    constant *shared = find_constant(weights, source->data);
    if (!shared && weights->parent)
        return rw_weights_pack(weights->parent, planner, packing);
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

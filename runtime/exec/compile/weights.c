#include "exec/compile/weights.h"

#include "graph/pages.h"
#include "terms/map.h"

#include <string.h>

enum { LARGE_BYTES = 1 << 20 };

typedef struct packed_form {
    const char *name;
    const void *data;
    struct packed_form *next;
} packed_form;

typedef struct constant {
    rw_tensor *tensor; // All of the nodes that hold it point here.
    size_t unknown_reads;
    bool is_kept;
    packed_form *forms;
} constant;

struct rw_weights {
    rw_module *module;
    rw_arena *scratch;
    rw_table by_content;
    rw_map by_tensor;
    RW_ARRAY(const rw_node *) products;
    size_t node_count, freed_bytes; // The second is since the last collection.
};

static bool has_content(const void *item, const void *tensor) {
    return rw_tensor_equal(((const constant *)item)->tensor, tensor);
}

static constant *entry_for(rw_weights *weights, const rw_tensor *tensor) {
    uint64_t hash = rw_tensor_hash(tensor);
    constant *entry = rw_table_find(&weights->by_content, hash, has_content, tensor);
    if (entry)
        return entry;
    entry = RW_NEW(weights->scratch, constant, 1);
    entry->tensor = rw_duplicate(weights->module->arena, tensor, 1, sizeof *tensor);
    rw_table_add(&weights->by_content, weights->scratch, hash, entry);
    rw_map_put(&weights->by_tensor, entry->tensor, entry);
    return entry;
}

static bool is_large(const rw_value *value) {
    return value && value->facts.constant && rw_tensor_bytes(value->facts.constant) >= LARGE_BYTES;
}

static void note_node(void *context, const rw_node *node) {
    rw_weights *weights = context;
    weights->node_count++;
    if (node->op->key == RW_OP__Product && is_large(rw_node_input(node, 1)))
        RW_PUSH(weights->scratch, weights->products, node);
    bool is_constant = node->op->key == RW_OP_Const && node->output_count == 1;
    rw_value *value = node->outputs;
    if (!is_constant || !value->facts.constant || !value->facts.constant->data)
        return;
    constant *entry = entry_for(weights, value->facts.constant);
    entry->unknown_reads += value->use_count;
    entry->is_kept |= node->control_count > 0;
    value->facts.constant = entry->tensor;
    rw_node_set_attr(value->node, rw_tensor_attr("value", entry->tensor));
}

// A collection visits every node, so it waits until there is that much to gain.
static void recycle(rw_weights *weights) {
    if (weights->freed_bytes < 512 * weights->node_count)
        return;
    rw_module_recycle(weights->module);
    weights->freed_bytes = 0;
}

rw_weights *rw_weights_create(rw_module *module, rw_arena *scratch) {
    rw_weights *weights = RW_NEW(scratch, rw_weights, 1);
    *weights = (rw_weights){module, scratch, .by_tensor = {.arena = scratch}};
    rw_module_visit(module, note_node, weights);
    rw_module_recycle(module);
    return weights;
}

const rw_node *rw_weights_large_product(const rw_weights *weights, size_t index) {
    return index < weights->products.count ? weights->products.items[index] : NULL;
}

// Branches and loops pass weights on through these.
static bool passes_on(const rw_node *node) {
    uint64_t op = node->op->key;
    return !node->invalid && (op == RW_OP_Switch || op == RW_OP_Identity ||
                              (op == RW_OP_Enter && rw_node_int(node, "is_constant")));
}

static constant *entry_of(const rw_weights *weights, const rw_value *value) {
    bool is_constant = value && !value->fed && value->node->op->key == RW_OP_Const;
    return is_constant && value->facts.constant
               ? rw_map_get(&weights->by_tensor, value->facts.constant)
               : NULL;
}

static constant *entry_behind(const rw_compilation *compilation, int index) {
    const rw_value *value = rw_node_input(compilation->node, index);
    for (int depth = 0; depth < 16 && value && !value->fed && passes_on(value->node); depth++)
        value = value->node->inputs->value;
    return entry_of(compilation->weights, value);
}

const rw_tensor *rw_compiled_constant(const rw_compilation *compilation, int index) {
    const constant *entry = entry_behind(compilation, index);
    return entry ? entry->tensor : NULL;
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

static const void *pack(const rw_compilation *compilation, const rw_packing *packing) {
    rw_module *module = compilation->weights->module;
    clearing job = {rw_pages_take(rw_module_pages(module), packing->bytes, module->arena),
                    packing->bytes, compilation->threads};
    rw_parallel(compilation->run, job.tasks, clear_share, &job);
    packing->pack(job.data, packing->context);
    return job.data;
}

const void *rw_pack_input(rw_compilation *compilation, int index, rw_packing packing) {
    constant *entry = entry_behind(compilation, index);
    compilation->packed_inputs |= 1U << index;
    for (const packed_form *form = entry->forms; form; form = form->next)
        if (!strcmp(form->name, packing.form))
            return form->data;
    packed_form form = {packing.form, pack(compilation, &packing), entry->forms};
    entry->forms = rw_duplicate(compilation->weights->scratch, &form, 1, sizeof form);
    return form.data;
}

void rw_weights_note_reader(rw_weights *weights, const rw_node *node, uint32_t packed_inputs) {
    for (int i = 0; i < node->input_count; i++) {
        constant *entry = entry_of(weights, node->inputs[i].value);
        if (!entry)
            continue;
        entry->is_kept |= i >= 32 || !(packed_inputs >> i & 1);
        if (--entry->unknown_reads || entry->is_kept)
            continue;
        weights->freed_bytes += rw_tensor_bytes(entry->tensor);
        entry->tensor->data = NULL;
    }
    recycle(weights);
}

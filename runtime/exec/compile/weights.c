#include "exec/compile/weights.h"

#include "graph/pages.h"
#include "terms/map.h"

#include <string.h>

enum { LARGE_BYTES = 1 << 20, BULKY_BYTES = 4 << 20, BULKY_SHARE = 16 };

// A gradual packing goes by rounds of tasks, and gives up memory after each.
enum { TASK_BYTES = 256 << 10, ROUND_TASKS = 16 };

typedef struct packed_form {
    const char *name;
    void *data;
    struct packed_form *next;
} packed_form;

typedef struct constant {
    rw_tensor *tensor; // All of the nodes that hold it point here.
    size_t unknown_reads;
    bool is_kept;
    packed_form *forms;
    const rw_gradual_packing *awaited; // Or NULL. It will fill `target`.
    void *target;
} constant;

struct rw_weights {
    rw_module *module;
    const rw_run *run;
    rw_arena *scratch;
    rw_table by_content;
    rw_map by_tensor;
    RW_ARRAY(const rw_node *) products;
    RW_ARRAY(constant *) bulky;
    size_t node_count, all_bytes;
    size_t freed_bytes; // Since the last collection.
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

bool rw_is_large_constant(const rw_value *value) {
    const rw_tensor *tensor =
        value && !value->fed && value->node->op->key == RW_OP_Const ? value->facts.constant : NULL;
    return tensor && tensor->data && rw_tensor_bytes(tensor) >= LARGE_BYTES;
}

static void note_node(void *context, const rw_node *node) {
    rw_weights *weights = context;
    weights->node_count++;
    if (node->op->key == RW_OP__Product && rw_is_large_constant(rw_node_input(node, 1)))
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

rw_weights *rw_weights_create(rw_module *module, const rw_run *run, rw_arena *scratch) {
    rw_weights *weights = RW_NEW(scratch, rw_weights, 1);
    *weights = (rw_weights){module, run, scratch, .by_tensor = {.arena = scratch}};
    rw_module_visit(module, note_node, weights);
    rw_module_recycle(module);
    weights->all_bytes = module->stored_bytes;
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

static void *pack(const rw_compilation *compilation, const rw_packing *packing) {
    rw_module *module = compilation->weights->module;
    clearing job = {rw_pages_take(rw_module_pages(module), packing->bytes, module->arena),
                    packing->bytes, compilation->threads};
    rw_parallel(compilation->run, job.tasks, clear_share, &job);
    packing->pack(job.data, packing->context);
    return job.data;
}

static const void *find_form(const constant *entry, const char *name) {
    for (const packed_form *form = entry->forms; form; form = form->next)
        if (!strcmp(form->name, name))
            return form->data;
    return NULL;
}

static const void *add_form(rw_weights *weights, constant *entry, const char *name, void *data) {
    entry->forms = rw_duplicate(weights->scratch, &(packed_form){name, data, entry->forms}, 1,
                                sizeof *entry->forms);
    return data;
}

const void *rw_pack_input(rw_compilation *compilation, int index, rw_packing packing) {
    constant *entry = entry_behind(compilation, index);
    rw_give_up_input(compilation, index);
    const void *known = find_form(entry, packing.form);
    return known ? known
                 : add_form(compilation->weights, entry, packing.form, pack(compilation, &packing));
}

// ---- Gradual packing

typedef struct packing_round {
    const constant *entry;
    size_t first, task_items;
} packing_round;

static void pack_items(const rw_run *run, const void *state, size_t index, void *scratch) {
    (void)run;
    (void)scratch;
    const packing_round *job = state;
    const rw_gradual_packing *packing = job->entry->awaited;
    size_t first = job->first + index * job->task_items;
    if (first < packing->items)
        packing->pack(job->entry->target, packing->context,
                      (rw_span){first, rw_lesser(job->task_items, packing->items - first)});
}

// `spent` is the constant's data, if nothing else will read that.
static void pack_awaited(const rw_weights *weights, constant *entry, const void *spent) {
    const rw_gradual_packing *packing = entry->awaited;
    if (!packing)
        return;
    size_t item_bytes = rw_tensor_bytes(entry->tensor) / packing->items;
    packing_round job = {entry, 0, rw_round_up(rw_parts(TASK_BYTES, item_bytes), packing->unit)};
    for (; job.first < packing->items; job.first += ROUND_TASKS * job.task_items) {
        if (spent)
            rw_pages_drop(spent, job.first * item_bytes);
        rw_parallel(weights->run, ROUND_TASKS, pack_items, &job);
    }
    entry->awaited = NULL;
}

bool rw_is_bulky_input(const rw_compilation *compilation, int index) {
    return rw_tensor_bytes(rw_compiled_constant(compilation, index)) >=
           rw_greater(BULKY_BYTES, compilation->weights->all_bytes / BULKY_SHARE);
}

const void *rw_pack_input_gradually(rw_compilation *compilation, int index,
                                    rw_gradual_packing packing) {
    rw_weights *weights = compilation->weights;
    constant *entry = entry_behind(compilation, index);
    rw_give_up_input(compilation, index);
    const void *known = find_form(entry, packing.form);
    if (known)
        return known;
    pack_awaited(weights, entry, NULL);
    RW_PUSH(weights->scratch, weights->bulky, entry);
    entry->target =
        rw_pages_take(rw_module_pages(weights->module), packing.bytes, weights->module->arena);
    entry->awaited = rw_duplicate(weights->scratch, &packing, 1, sizeof packing);
    return add_form(weights, entry, packing.form, entry->target);
}

// ---- Freeing

// A reshaped or sliced constant may share the data.
static void give_up(rw_weights *weights, constant *entry) {
    const void *data = entry->tensor->data;
    weights->freed_bytes += rw_tensor_bytes(entry->tensor);
    entry->tensor->data = NULL;
    if (entry->awaited)
        pack_awaited(weights, entry, rw_module_is_garbage(weights->module, data) ? data : NULL);
}

void rw_weights_note_reader(rw_weights *weights, const rw_node *node, uint32_t packed_inputs) {
    for (int i = 0; i < node->input_count; i++) {
        constant *entry = entry_of(weights, node->inputs[i].value);
        if (!entry)
            continue;
        entry->is_kept |= i >= 32 || !(packed_inputs >> i & 1);
        if (!--entry->unknown_reads && !entry->is_kept)
            give_up(weights, entry);
    }
    recycle(weights);
}

void rw_weights_finish(rw_weights *weights) {
    for (size_t i = 0; i < weights->bulky.count; i++)
        pack_awaited(weights, weights->bulky.items[i], NULL);
    rw_module_recycle(weights->module);
    rw_pages_trim(weights->module->pages, true);
}

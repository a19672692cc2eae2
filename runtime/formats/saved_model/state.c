// A model's state as a loader leaves it: first the variables are restored, and then the initializer
// runs. That stays only if something other than frozen variables needs it, such as a lookup table.
#include "formats/saved_model/saved_model.h"
#include "graph/op_ids.h"
#include "ops/infer.h"
#include "rewrite/rewriter.h"

typedef struct state_loader {
    rw_decoder *decoder;
    rw_graph *graph;
    rw_node *initializer;
    const rw_restored *restored;
    bool *is_served,
        *initializes; // By node id: whether the interface, or the initializer, needs it.
} state_loader;

// ---- What the interface needs

static bool is_variable(const rw_node *node) {
    return node->op->key == RW_OP_VarHandleOp || node->op->key == RW_OP_VariableV2 ||
           node->op->key == RW_OP_Variable;
}

static bool holds_state(const rw_node *node) {
    return !node->input_count && node->output_count &&
           (is_variable(node) || strstr(node->op->name, "Table") ||
            strstr(node->op->name, "Resource") || strstr(node->op->name, "Handle"));
}

static const rw_restored *restoring(const state_loader *loader, const rw_node *node) {
    static const rw_restored nothing;
    return holds_state(node) ? &loader->restored[node->id] : &nothing;
}

// Also forgets an initializer that has no bearing on the interface.
static void mark_needed(state_loader *loader) {
    rw_graph *graph = loader->graph;
    rw_arena *arena = loader->decoder->arena;
    loader->is_served = RW_NEW(arena, bool, graph->id_limit);
    loader->initializes = RW_NEW(arena, bool, graph->id_limit);
    rw_mark_ancestors(arena, graph->results, loader->is_served);
    for (size_t i = 0; i < graph->parameters.count; i++)
        rw_mark_ancestors(arena, graph->parameters.items[i]->node, loader->is_served);
    if (!loader->initializer)
        return;
    rw_mark_ancestors(arena, loader->initializer, loader->initializes);
    RW_EACH_NODE (node, graph)
        if (loader->is_served[node->id] && holds_state(node) &&
            (loader->initializes[node->id] || !restoring(loader, node)->key.size))
            return;
    loader->initializer = NULL;
    memset(loader->initializes, 0, graph->id_limit * sizeof(bool));
}

// TensorFlow refuses a node that is to be placed with one that is not there.
static void drop_lost_colocation(rw_node *node) {
    const rw_attr *groups = rw_node_list(node, "_class", RW_ATTR_STRING);
    for (int i = 0; i < groups->count; i++) {
        const char *at = strchr(groups->strings[i].data, '@');
        if (at && !rw_graph_find_node(node->graph, at + 1))
            rw_node_remove_attr(node, "_class");
    }
}

static void keep_function(rw_decoder *decoder, rw_table *kept, const char *name);

static void keep_named_functions(rw_decoder *decoder, rw_table *kept, const rw_attr *attrs,
                                 int count) {
    for (const rw_attr *attr = attrs; attr && attr < attrs + count; attr++)
        for (int i = 0; attr->kind == RW_ATTR_FUNC && i < (attr->is_list ? attr->count : 1); i++) {
            keep_function(decoder, kept, attr->funcs[i].name);
            keep_named_functions(decoder, kept, attr->funcs[i].attrs, attr->funcs[i].attr_count);
        }
}

static void keep_callees(rw_decoder *decoder, rw_table *kept, const rw_graph *graph) {
    rw_decoder_descend(decoder);
    RW_EACH_NODE (node, graph) {
        keep_named_functions(decoder, kept, node->attrs, node->attr_count);
        if (!node->op->declaration)
            keep_function(decoder, kept, node->op->name);
    }
    rw_decoder_ascend(decoder);
}

static void keep_function(rw_decoder *decoder, rw_table *kept, const char *name) {
    const rw_graph *function = rw_module_function(decoder->module, name);
    if (function && rw_pointer_set_add(kept, decoder->arena, function))
        keep_callees(decoder, kept, function);
}

static void prune(state_loader *loader) {
    mark_needed(loader);
    rw_module *module = loader->decoder->module;
    RW_EACH_NODE (node, loader->graph)
        if (!loader->is_served[node->id] && !loader->initializes[node->id])
            rw_node_remove(node);
    RW_EACH_NODE (node, loader->graph)
        drop_lost_colocation(node);
    rw_tf_origin *origin = (rw_tf_origin *)module->origin;
    if (origin->generic_functions.count)
        return;
    rw_table kept = {0};
    keep_callees(loader->decoder, &kept, loader->graph);
    size_t count = module->functions.count;
    rw_module_clear_functions(module);
    for (size_t i = 0; i < count; i++)
        if (rw_pointer_set_has(&kept, module->functions.items[i]))
            rw_module_add_function(module, module->functions.items[i]);
    // A served model needs no gradients.
    origin->library_fields = (rw_bytes){0};
    origin->has_library = module->has_opaque_functions = false;
}

// ---- Variables that become constants

// By node id.
static const rw_tensor **read_variables(const state_loader *loader, const char *folder) {
    rw_decoder *decoder = loader->decoder;
    const rw_tensor **values = RW_NEW(decoder->arena, const rw_tensor *, loader->graph->id_limit);
    rw_checkpoint *checkpoint = rw_checkpoint_new(decoder, folder);
    RW_EACH_NODE (node, loader->graph) {
        const rw_restored *restored = restoring(loader, node);
        if (!restored->is_touched)
            continue;
        decoder->place.node = rw_bytes_of(node->name->text);
        if (!restored->key.size || !is_variable(node) || node->output_count != 1)
            rw_unwind(decoder->arena, RW_UNSUPPORTED, "the state of a %s cannot be restored",
                      node->op->name);
        values[node->id] = rw_checkpoint_read(checkpoint, restored->key, restored->slice);
        if (values[node->id]->dtype != rw_node_dtype(node, "dtype"))
            RW_REJECT_FILE(decoder, "the checkpoint has another dtype for it");
    }
    decoder->place.node = (rw_bytes){0};
    return values;
}

// Works out which of the initializer's values are constant.
static void evaluate_initializer(const state_loader *loader) {
    if (!loader->initializer || !rw_graph_sort(loader->graph, NULL))
        return;
    RW_EACH_NODE (node, loader->graph)
        if (loader->initializes[node->id] && rw_infer_node(node, NULL) && node->output_count &&
            !(node->op->traits & RW_STATEFUL) && !rw_node_is_fed(node))
            rw_learn_constants(node, NULL);
}

// The node that assigns the variable a constant, if that is all that the initializer does with it.
static rw_node *sole_assignment(const state_loader *loader, const rw_node *variable) {
    rw_node *assign = NULL;
    RW_EACH_USE (use, variable->outputs) {
        if (!loader->initializes[use->user->id])
            continue;
        if (assign || use != use->user->inputs)
            return NULL;
        assign = use->user;
    }
    if (!assign || loader->is_served[assign->id] || rw_reader_count(assign) ||
        assign->control_count || !rw_is_assignment(assign))
        return NULL;
    const rw_value *value = rw_node_input(assign, 1);
    const rw_tensor *constant = value ? value->facts.constant : NULL;
    return constant && constant->dtype == rw_node_dtype(variable, "dtype") ? assign : NULL;
}

static void remove_assignment(state_loader *loader, rw_node *assign) {
    while (rw_is_awaited(assign)) {
        rw_use *use = assign->control->uses;
        rw_node_remove_control(use->user, (int)(use - use->user->controls));
    }
    if (loader->initializer == assign)
        loader->initializer = NULL;
    rw_node_remove(assign);
}

// A constant that the initializer assigns takes the place of the saved value. Leaves in `values`
// those that the remaining variables are to be restored to.
static void freeze(state_loader *loader, const rw_tensor **values) {
    uint32_t id_limit = loader->graph->id_limit;
    rw_node **assignments = RW_NEW(loader->decoder->arena, rw_node *, id_limit);
    evaluate_initializer(loader);
    RW_EACH_NODE (node, loader->graph) {
        bool is_candidate = holds_state(node) && is_variable(node) && node->output_count == 1;
        rw_node *assign = assignments[node->id] =
            is_candidate ? sole_assignment(loader, node) : NULL;
        if (!assign)
            continue;
        values[node->id] = assign->inputs[1].value->facts.constant;
        rw_use_set(assign->inputs, NULL);
    }
    rw_freeze_variables(loader->decoder, values);
    for (rw_node *node = loader->graph->first; node; node = node->next) {
        rw_node *assign = node->id < id_limit ? assignments[node->id] : NULL;
        if (assign && values[node->id])
            rw_use_set(assign->inputs, node->outputs);
        else if (assign)
            remove_assignment(loader, assign);
        if (assign)
            values[node->id] = NULL;
    }
}

// ---- Variables that stay

static rw_node *add_named_node(rw_graph *graph, const char *op, int input_count, int output_count) {
    rw_node *node = rw_node_new(graph, rw_module_op(graph->module, RW_TF_DIALECT, op), input_count,
                                output_count);
    rw_node_set_name(node, rw_graph_fresh_name(graph, "restore", strlen("restore")));
    return node;
}

// A variable that something changes stays one, and a new initializer gives it its saved value.
static void assign_on_loading(rw_node *variable, const rw_tensor *tensor, rw_node *restore) {
    rw_graph *graph = variable->graph;
    bool is_handle = variable->op->key == RW_OP_VarHandleOp;
    rw_value *value = rw_constant_new(graph, tensor);
    rw_node *assign =
        add_named_node(graph, is_handle ? "AssignVariableOp" : "Assign", 2, !is_handle);
    rw_node_set_inputs(assign, (rw_value *[]){variable->outputs, value}, 2);
    rw_node_set_attr(assign, rw_type_attr(is_handle ? "dtype" : "T", tensor->dtype));
    rw_node_add_control(restore, assign);
}

// Marks the initializer's nodes that depend on the variable.
static void mark_descendants(const state_loader *loader, rw_node *variable, bool *marks) {
    rw_nodes pending = {0};
    RW_PUSH(loader->decoder->arena, pending, variable);
    while (pending.count) {
        const rw_node *node = pending.items[--pending.count];
        for (int port = node->control ? RW_CONTROL_PORT : 0; port < node->output_count; port++)
            RW_EACH_USE (use, port == RW_CONTROL_PORT ? node->control : &node->outputs[port])
                if (loader->initializes[use->user->id] && !marks[use->user->id]) {
                    marks[use->user->id] = true;
                    RW_PUSH(loader->decoder->arena, pending, use->user);
                }
    }
    rw_block_free((void *)pending.items);
}

// The node that does this one's work for the initializer.
static rw_node *initializers_own(const state_loader *loader, rw_node *node) {
    if (!loader->is_served[node->id])
        return node;
    if (strstr(node->op->name, "Enter"))
        rw_unwind(loader->decoder->arena, RW_UNSUPPORTED,
                  "the initializer shares the loop of `%s` with a signature", node->name->text);
    rw_node *copy = rw_node_clone_into(loader->graph, node);
    rw_node_set_name(copy,
                     rw_graph_fresh_name(loader->graph, node->name->text, node->name->length));
    for (int i = 0; i < node->input_count; i++)
        rw_use_set(&copy->inputs[i], node->inputs[i].value);
    for (int i = 0; i < node->control_count; i++)
        rw_node_add_control(copy, node->controls[i].value->node);
    return copy;
}

// The initializer's readers of restored variables wait for `restore`. It gets copies of those that
// a signature has too, or each call of that would restore the variables again.
static void initialize_after(state_loader *loader, rw_node *restore, rw_nodes variables,
                             uint32_t id_limit) {
    rw_arena *arena = loader->decoder->arena;
    bool *follows = RW_NEW(arena, bool, id_limit);
    rw_node **own = RW_NEW(arena, rw_node *, id_limit);
    for (size_t i = 0; i < variables.count; i++)
        mark_descendants(loader, variables.items[i], follows);
    RW_EACH_NODE (node, loader->graph)
        if (node->id < id_limit && follows[node->id])
            own[node->id] = initializers_own(loader, node);
    for (uint32_t id = 0; id < id_limit; id++) {
        rw_node *node = own[id];
        bool reads_variable = false;
        for (int i = 0; node && i < rw_edge_count(node); i++) {
            rw_use *use =
                i < node->input_count ? &node->inputs[i] : &node->controls[i - node->input_count];
            rw_node *earlier = use->value ? own[use->value->node->id] : NULL;
            reads_variable |= use->value && is_variable(use->value->node);
            if (earlier)
                rw_use_set(use, i < node->input_count ? &earlier->outputs[use->value->port]
                                                      : rw_node_control_value(earlier));
        }
        if (reads_variable)
            rw_node_add_control(node, restore);
    }
    rw_node *last = add_named_node(loader->graph, "NoOp", 0, 0), *first = loader->initializer;
    rw_node_add_control(last, own[first->id] ? own[first->id] : first);
    rw_node_add_control(last, restore);
    loader->initializer = last;
}

// `values` has `value_count` items.
static void restore_on_loading(state_loader *loader, const rw_tensor *const *values,
                               uint32_t value_count) {
    rw_graph *graph = loader->graph;
    rw_nodes variables = {0};
    RW_EACH_NODE (node, graph)
        if (node->id < value_count && values[node->id])
            RW_PUSH(loader->decoder->arena, variables, node);
    if (!variables.count)
        return;
    uint32_t id_limit = graph->id_limit;
    rw_node *restore = add_named_node(graph, "NoOp", 0, 0);
    if (loader->initializer)
        initialize_after(loader, restore, variables, id_limit);
    else
        loader->initializer = restore;
    for (size_t i = 0; i < variables.count; i++)
        assign_on_loading(variables.items[i], values[variables.items[i]->id], restore);
    rw_node_move_before(restore, NULL);
}

void rw_load_state(rw_decoder *decoder, const char *folder, rw_node *restore,
                   rw_node *initializer) {
    rw_graph *graph = decoder->module->main;
    state_loader loader = {decoder, graph, initializer, rw_trace_restore(decoder, restore),
                           NULL,    NULL};
    prune(&loader);
    uint32_t value_count = graph->id_limit;
    const rw_tensor **values = read_variables(&loader, folder);
    freeze(&loader, values);
    if (initializer)
        prune(&loader);
    restore_on_loading(&loader, values, value_count);
    if (!loader.initializer)
        return;
    rw_node_add_control(graph->results, loader.initializer);
    decoder->module->initializer = loader.initializer->name->text;
}

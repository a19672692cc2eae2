// Finds the checkpoint's key for each variable by following what the model's own restore op would
// do, which works alike for TensorFlow 1, where that op is in the graph, and 2, where it is a call.
#include "formats/saved_model/saved_model.h"
#include "graph/op_ids.h"

typedef struct tracer {
    rw_decoder *decoder;
    rw_restored *restored;
    rw_table entered, texts;
} tracer;

// The strings of a Const.
typedef struct text_list {
    const rw_encoding *encoding;
    RW_ARRAY(rw_bytes) texts;
} text_list;

void rw_mark_ancestors(rw_arena *arena, rw_node *node, bool *marks) {
    RW_ARRAY(rw_node *) pending = {0};
    RW_PUSH(arena, pending, node);
    while (pending.count) {
        node = pending.items[--pending.count];
        if (marks[node->id])
            continue;
        marks[node->id] = true;
        for (int i = 0; i < node->input_count; i++)
            RW_PUSH(arena, pending, node->inputs[i].value->node);
        for (int i = 0; i < node->control_count; i++)
            RW_PUSH(arena, pending, node->controls[i].value->node);
    }
    rw_block_free(pending.items);
}

static const rw_value *skip_identities(const rw_value *value) {
    enum { MOST = 16 };
    for (int i = 0; i < MOST && value && value->node->op->key == RW_OP_Identity; i++)
        value = rw_node_input(value->node, 0);
    return value;
}

static bool list_is_of(const void *item, const void *encoding) {
    return ((const text_list *)item)->encoding == encoding;
}

static rw_bytes constant_text(tracer *tracer, const rw_value *value, size_t index) {
    rw_decoder *decoder = tracer->decoder;
    const rw_attr *attr = value ? rw_node_attr(value->node, "value") : NULL;
    const rw_encoding *encoding = attr ? attr->origin : NULL;
    if (!encoding)
        return (rw_bytes){0};
    uint64_t hash = rw_hash(encoding, sizeof *encoding, 0);
    text_list *list = rw_table_find(&tracer->texts, hash, list_is_of, encoding);
    if (!list) {
        list = RW_NEW(decoder->arena, text_list, 1);
        list->encoding = encoding;
        RW_EACH_FIELD (field, decoder, encoding->fields)
            if (field.number == TF_TENSOR_STRING_VAL)
                RW_PUSH(decoder->arena, list->texts, field.payload);
        rw_table_add(&tracer->texts, decoder->arena, hash, list);
    }
    size_t count = list->texts.count;
    return count ? list->texts.items[index < count ? index : count - 1] : (rw_bytes){0};
}

// The node of the main graph that a value stands for, or NULL. `bound` is by node id.
static const rw_node *main_node(const rw_value *value, const rw_node *const *bound) {
    value = skip_identities(value);
    return !value ? NULL : bound ? bound[value->node->id] : value->node;
}

bool rw_is_assignment(const rw_node *node) {
    return node->op->key == RW_OP_Assign || node->op->key == RW_OP_AssignVariableOp;
}

static void trace_assignment(tracer *tracer, const rw_node *node, const rw_node *const *bound) {
    const rw_node *variable = main_node(rw_node_input(node, 0), bound);
    const rw_value *value = skip_identities(rw_node_input(node, 1));
    if (!variable || !value || value->node->op->key != RW_OP_RestoreV2)
        return;
    rw_restored *restored = &tracer->restored[variable->id];
    size_t index = (size_t)value->port;
    restored->key = constant_text(tracer, rw_node_input(value->node, 1), index);
    restored->slice = constant_text(tracer, rw_node_input(value->node, 2), index);
}

static void trace_node(tracer *tracer, const rw_node *node, const rw_node *const *bound) {
    rw_decoder *decoder = tracer->decoder;
    if (rw_is_assignment(node))
        trace_assignment(tracer, node, bound);
    const rw_attr *callee = rw_node_attr(node, "f");
    if (!callee || callee->kind != RW_ATTR_FUNC || callee->is_list)
        return;
    const rw_graph *function = rw_module_function(decoder->module, callee->func->name);
    if (!function || function->parameters.count != (size_t)node->input_count ||
        !rw_pointer_set_add(&tracer->entered, decoder->arena, function))
        return;
    const rw_node **arguments = RW_NEW(decoder->arena, const rw_node *, function->id_limit);
    for (int i = 0; i < node->input_count; i++)
        arguments[function->parameters.items[i]->node->id] =
            main_node(node->inputs[i].value, bound);
    rw_decoder_descend(decoder);
    RW_EACH_NODE (inner, function)
        trace_node(tracer, inner, arguments);
    rw_decoder_ascend(decoder);
}

rw_restored *rw_trace_restore(rw_decoder *decoder, rw_node *restore) {
    const rw_graph *graph = decoder->module->main;
    tracer tracer = {decoder, RW_NEW(decoder->arena, rw_restored, graph->id_limit), {0}, {0}};
    bool *runs = RW_NEW(decoder->arena, bool, graph->id_limit);
    if (restore)
        rw_mark_ancestors(decoder->arena, restore, runs);
    RW_EACH_NODE (node, graph) {
        tracer.restored[node->id].is_touched = runs[node->id];
        if (runs[node->id])
            trace_node(&tracer, node, NULL);
    }
    return tracer.restored;
}

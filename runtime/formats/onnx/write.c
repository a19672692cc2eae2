// Writes an ONNX graph that rw_onnx_prepare has been over.
#include "formats/onnx/onnx.h"
#include "ops/formals.h"

#include <stdlib.h>

static const rw_onnx_node_origin *origin_of(const rw_node *node) {
    static const rw_onnx_node_origin none;
    return node->origin ? node->origin : &none;
}

static const char *name_of(const rw_value *value) {
    if (value && value->name)
        return value->name->text;
    return value && origin_of(value->node)->lost_name ? origin_of(value->node)->lost_name : "";
}

static bool is_constant(const rw_node *node) {
    return node->op == node->graph->module->context->constant;
}

// ---- Nodes

const char *rw_onnx_written_dialect(const rw_node *node) {
    bool is_shared = is_constant(node) || node->op == node->graph->module->context->identity;
    return is_shared ? RW_ONNX_DIALECT : node->op->dialect;
}

// Rewriting turns Constant nodes into initializers, where the graph can have those.
static bool is_constant_node(const rw_onnx_writer *writer, const rw_node *node) {
    if (!is_constant(node) || !*name_of(node->outputs))
        return false;
    if (writer->is_in_function)
        return true;
    bool must_be_input = writer->ir_version < RW_ONNX_IR_WITH_CONSTANTS;
    if (origin_of(node)->value && (!writer->is_rewritten || must_be_input))
        return true;
    return must_be_input && !node->origin && node->graph != node->graph->module->main;
}

static void put_attrs(rw_onnx_writer *writer, const rw_node *node) {
    const rw_attr *attrs = node->attrs;
    int count = node->op == node->graph->module->context->identity ? 0 : node->attr_count;
    if (is_constant(node)) {
        attrs = origin_of(node)->value ? origin_of(node)->value : rw_node_attr(node, "value");
        count = 1;
    }
    for (int i = 0; i < count; i++)
        RW_IN_FIELD (writer->encoder, ONNX_NODE_ATTRIBUTE)
            rw_onnx_put_attr(writer, node, &attrs[i]);
}

// Of the nodes that one stands for, the nearest have a say.
enum { MOST_CONTRIBUTORS = 32, MOST_INHERITED_KEYS = 256 };

typedef struct metadata {
    rw_bytes keys[MOST_INHERITED_KEYS];
    int key_count, contributors;
} metadata;

// Writes the entries of a node whose keys are new, unless they are written already.
static void put_new_keys(rw_encoder *encoder, const rw_onnx_node_origin *origin, metadata *seen,
                         bool is_written) {
    rw_decoder decoder = {.arena = encoder->arena};
    RW_EACH_FIELD (field, &decoder, origin->fields) {
        if (field.number != ONNX_NODE_METADATA_PROPS)
            continue;
        rw_bytes key = rw_find_field(&decoder, field.payload, ONNX_ENTRY_KEY).payload;
        bool is_new = seen->key_count < MOST_INHERITED_KEYS;
        for (int i = 0; is_new && i < seen->key_count; i++)
            is_new = !rw_bytes_equal(seen->keys[i], key);
        if (is_new)
            seen->keys[seen->key_count++] = key;
        if (is_new && !is_written)
            rw_put_raw(encoder, field.whole);
    }
}

static void put_inherited(rw_encoder *encoder, const rw_provenance *from, metadata *seen) {
    if (!from || !from->note || seen->contributors++ >= MOST_CONTRIBUTORS)
        return;
    put_new_keys(encoder, from->note, seen, false);
    put_inherited(encoder, from->nearer, seen);
    put_inherited(encoder, from->further, seen);
}

static void put_metadata(rw_encoder *encoder, const rw_node *node, bool has_own_fields) {
    metadata seen = {0};
    if (has_own_fields)
        put_new_keys(encoder, origin_of(node), &seen, true);
    put_inherited(encoder, node->provenance, &seen);
}

static void put_node(rw_onnx_writer *writer, const rw_node *node) {
    rw_encoder *encoder = writer->encoder;
    const rw_onnx_node_origin *origin = origin_of(node);
    bool is_original = origin->loaded_op == node->op;
    const char *op = is_original         ? origin->op->name
                     : is_constant(node) ? "Constant"
                                         : node->op->name;
    const char *dialect = rw_onnx_written_dialect(node);
    int input_count = node->input_count - node->capture_count, output_count = node->output_count;
    while (!is_original && input_count && !node->inputs[input_count - 1].value)
        input_count--;
    while (!is_original && output_count && !node->outputs[output_count - 1].name)
        output_count--;
    encoder->place.node = rw_bytes_of(rw_node_name(node));
    for (int i = 0; i < input_count; i++)
        rw_put_text(encoder, ONNX_NODE_INPUT, name_of(node->inputs[i].value));
    for (int port = 0; port < output_count; port++)
        rw_put_text(encoder, ONNX_NODE_OUTPUT, name_of(&node->outputs[port]));
    if (node->name)
        rw_put_text(encoder, ONNX_NODE_NAME, node->name->text);
    rw_put_text(encoder, ONNX_NODE_OP_TYPE, op);
    put_attrs(writer, node);
    if (is_original)
        rw_put_raw(encoder, origin->fields);
    else if (strcmp(dialect, RW_ONNX_DIALECT) != 0)
        rw_put_text(encoder, ONNX_NODE_DOMAIN, rw_onnx_domain(node->graph->module, dialect));
    if (rw_onnx_new_overload(writer, node))
        rw_put_text(encoder, ONNX_NODE_OVERLOAD, rw_onnx_new_overload(writer, node));
    if (node->provenance)
        put_metadata(encoder, node, is_original);
    encoder->place.node = (rw_bytes){0};
}

// The `value` attribute that the node's output is initialized with, or NULL.
static const rw_attr *initial_value(const rw_onnx_writer *writer, const rw_node *node) {
    if (!rw_onnx_is_overridable(node))
        return is_constant(node) && *name_of(node->outputs) && !is_constant_node(writer, node)
                   ? rw_node_attr(node, "value")
                   : NULL;
    const rw_value *value = rw_node_input(node, 0);
    if (!value || !is_constant(value->node))
        rw_unwind(writer->encoder->arena, RW_UNSUPPORTED, "the default of `%s` is not a constant",
                  name_of(node->outputs));
    return rw_node_attr(value->node, "value");
}

static void put_initializer(rw_onnx_writer *writer, const rw_node *node) {
    const rw_attr *value = initial_value(writer, node);
    if (value)
        RW_IN_FIELD (writer->encoder, ONNX_GRAPH_INITIALIZER)
            rw_onnx_put_tensor(writer, value, name_of(node->outputs));
}

// ---- Inputs, outputs and other values

static rw_onnx_info describe(rw_arena *arena, const rw_value *value) {
    const rw_node *node = value->node;
    const rw_sizes *declared = rw_onnx_is_operation(node) ? NULL : rw_node_sizes(node, "shape");
    if (declared && !node->origin && rw_node_sizes(node, RW_DECLARED_SHAPE))
        declared = rw_node_sizes(node, RW_DECLARED_SHAPE);
    if (declared)
        return (rw_onnx_info){name_of(value), {0}, rw_node_dtype(node, "dtype"), *declared};
    const rw_tensor *constant = is_constant(node) ? rw_node_tensor(node, "value") : NULL;
    rw_tensor type = constant ? *constant : rw_value_type(value);
    return (rw_onnx_info){name_of(value),
                          {0},
                          type.dtype,
                          {type.rank, rw_duplicate(arena, type.sizes, 1, sizeof type.sizes), NULL}};
}

// Whether what is known of the value now contradicts the file.
static bool contradicts(const rw_onnx_info *now, const rw_onnx_info *stated) {
    if (now->dtype && stated->dtype && now->dtype != stated->dtype)
        return true;
    if (now->shape.rank < 0 || stated->shape.rank < 0)
        return false;
    bool differs = now->shape.rank != stated->shape.rank;
    for (int axis = 0; !differs && axis < now->shape.rank; axis++) {
        int64_t size = now->shape.sizes[axis], stated_size = stated->shape.sizes[axis];
        differs = size >= 0 && stated_size >= 0 && size != stated_size;
    }
    return differs;
}

typedef struct input {
    uint64_t rank; // The file's inputs come first, in its order.
    const rw_node *node;
} input;
typedef RW_ARRAY(input) input_list;

static int compare_inputs(const void *a, const void *b) {
    uint64_t left = ((const input *)a)->rank, right = ((const input *)b)->rank;
    return (left > right) - (left < right);
}

static void put_input(rw_onnx_writer *writer, const rw_node *node) {
    const rw_onnx_graph_origin *origin = rw_onnx_origin_of(node->graph);
    size_t position = (size_t)origin_of(node)->input_position;
    rw_onnx_info info = describe(writer->encoder->arena, node->outputs);
    const rw_onnx_info *stated =
        position && position <= origin->inputs.count ? &origin->inputs.items[position - 1] : NULL;
    // Pinning a shape replaces the attribute. A subgraph's inputs stay as they were declared.
    if (stated && (node->graph != node->graph->module->main || !rw_node_sizes(node, "shape") ||
                   info.shape.sizes == stated->shape.sizes))
        info.fields = stated->fields;
    else if (stated && stated->dtype && stated->dtype == info.dtype && info.shape.rank >= 0)
        info.fields = rw_onnx_reshaped_info(writer->encoder->arena, stated->fields, &info.shape);
    rw_onnx_put_info(writer->encoder, ONNX_GRAPH_INPUT, &info);
}

static input_list list_inputs(rw_onnx_writer *writer, const rw_graph *graph,
                              const rw_node *holder) {
    input_list inputs = {0};
    size_t formal_count = holder ? graph->parameters.count - (size_t)holder->capture_count : 0;
    for (size_t i = 0; i < formal_count; i++)
        RW_PUSH(writer->encoder->arena, inputs, (input){i + 1, graph->parameters.items[i]->node});
    RW_EACH_NODE (node, graph) {
        uint64_t position = (uint64_t)origin_of(node)->input_position;
        bool is_input = position;
        if (node->op == graph->module->context->placeholder)
            is_input = !holder;
        else if (writer->ir_version < RW_ONNX_IR_WITH_CONSTANTS && writer->is_rewritten && !holder)
            is_input |= initial_value(writer, node) != NULL;
        if (is_input)
            RW_PUSH(writer->encoder->arena, inputs,
                    (input){position ? position : UINT32_MAX + inputs.count, node});
    }
    if (inputs.count)
        qsort(inputs.items, inputs.count, sizeof(input), compare_inputs);
    return inputs;
}

// An overridable input's default keeps its place in the file until rewriting, which may merge it
// with other constants. Then it goes in the order of the inputs.
static void put_initializers(rw_onnx_writer *writer, const rw_graph *graph, input_list inputs) {
    RW_EACH_NODE (node, graph) {
        if (rw_onnx_is_sparse(node))
            rw_put_lent(writer->encoder, origin_of(node)->fields);
        if (!is_constant(node))
            continue;
        put_initializer(writer, node);
        RW_EACH_USE (use, node->outputs)
            if (!writer->is_rewritten && rw_onnx_is_overridable(use->user))
                put_initializer(writer, use->user);
    }
    for (size_t i = 0; writer->is_rewritten && i < inputs.count; i++)
        if (rw_onnx_is_overridable(inputs.items[i].node))
            put_initializer(writer, inputs.items[i].node);
    const rw_onnx_origin *model = graph->module->origin;
    bool has_trained = writer->is_rewritten && graph == graph->module->main;
    for (size_t i = 0; has_trained && i < model->trained.count; i++) {
        const rw_value *value = rw_onnx_value(graph, model->trained.items[i]);
        if (value && rw_onnx_is_overridable(value->node))
            put_initializer(writer, value->node);
    }
}

static bool info_is_named(const void *item, const void *key) {
    return !strcmp(((const rw_onnx_info *)item)->name, key);
}

static void index_infos(rw_arena *arena, rw_table *table, rw_onnx_info *infos, size_t count) {
    for (size_t i = 0; i < count; i++)
        rw_table_add(table, arena, rw_hash_text(infos[i].name), &infos[i]);
}

// A subgraph's outputs go by their places, and the main graph's by their names.
static void put_outputs(rw_onnx_writer *writer, const rw_graph *graph, const rw_node *holder) {
    rw_arena *arena = writer->encoder->arena;
    const rw_onnx_graph_origin *origin = rw_onnx_origin_of(graph);
    rw_table stated_outputs = {0}, stated_values = {0};
    index_infos(arena, &stated_outputs, origin->outputs.items, origin->outputs.count);
    index_infos(arena, &stated_values, origin->values.items, origin->values.count);
    const rw_onnx_origin *model = graph->module->origin;
    size_t held_count = !holder && writer->can_train ? model->read_by_training.count : 0;
    for (int i = 0; i < graph->results->input_count; i++) {
        if ((size_t)i >= origin->outputs.count && (size_t)i - origin->outputs.count < held_count)
            continue;
        rw_onnx_info info = describe(arena, graph->results->inputs[i].value);
        const rw_onnx_info *stated =
            (size_t)i < origin->outputs.count ? &origin->outputs.items[i] : NULL;
        uint64_t hash = rw_hash_text(info.name);
        if (!holder && (!stated || !info_is_named(stated, info.name)))
            stated = rw_table_find(&stated_outputs, hash, info_is_named, info.name);
        if (!holder && !stated)
            stated = rw_table_find(&stated_values, hash, info_is_named, info.name);
        if (stated && !(graph->editing.is_reshaped && contradicts(&info, stated)))
            info = (rw_onnx_info){.name = info.name, .fields = stated->fields};
        rw_onnx_put_info(writer->encoder, ONNX_GRAPH_OUTPUT, &info);
    }
}

// After a rewrite, a name may be gone, or belong to another value.
static bool still_holds(rw_onnx_writer *writer, const rw_graph *graph, const rw_onnx_info *stated) {
    const rw_value *value = rw_onnx_value(graph, stated->name);
    if (!value || !value->node->origin || value->node->id >= rw_onnx_origin_of(graph)->id_limit)
        return false;
    rw_onnx_info now = describe(writer->encoder->arena, value);
    return !graph->editing.is_reshaped && !contradicts(&now, stated);
}

void rw_onnx_put_function_body(rw_onnx_writer *writer, const rw_graph *graph) {
    rw_encoder *encoder = writer->encoder;
    writer->is_in_function = true;
    for (size_t i = 0; i < graph->parameters.count; i++)
        rw_put_text(encoder, ONNX_FUNCTION_INPUT, name_of(graph->parameters.items[i]));
    for (int i = 0; i < graph->results->input_count; i++)
        rw_put_text(encoder, ONNX_FUNCTION_OUTPUT, name_of(graph->results->inputs[i].value));
    RW_EACH_NODE (node, graph)
        if (rw_onnx_is_operation(node) || is_constant_node(writer, node))
            RW_IN_FIELD (encoder, ONNX_FUNCTION_NODE)
                put_node(writer, node);
}

void rw_onnx_put_graph(rw_onnx_writer *writer, const rw_graph *graph, const rw_node *holder) {
    rw_encoder *encoder = writer->encoder;
    const rw_onnx_graph_origin *origin = rw_onnx_origin_of(graph);
    RW_EACH_NODE (node, graph)
        if (rw_onnx_is_operation(node) || is_constant_node(writer, node))
            RW_IN_FIELD (encoder, ONNX_GRAPH_NODE)
                put_node(writer, node);
    if (graph->origin)
        rw_put_raw(encoder, origin->fields);
    else
        rw_put_text(encoder, ONNX_GRAPH_NAME, holder ? "body" : "main");
    input_list inputs = list_inputs(writer, graph, holder);
    put_initializers(writer, graph, inputs);
    for (size_t i = 0; i < inputs.count; i++)
        put_input(writer, inputs.items[i].node);
    put_outputs(writer, graph, holder);
    for (size_t i = 0; i < origin->values.count; i++)
        if (!writer->is_rewritten || still_holds(writer, graph, &origin->values.items[i]))
            rw_onnx_put_info(encoder, ONNX_GRAPH_VALUE_INFO, &origin->values.items[i]);
    for (size_t i = 0; i < origin->annotations.count; i++)
        if (!writer->is_rewritten ||
            rw_onnx_value(graph, origin->annotations.items[i]->tensor_name))
            RW_IN_FIELD (encoder, ONNX_GRAPH_QUANTIZATION_ANNOTATION)
                rw_put_packed(encoder, &origin->annotations.items[i]->base);
}

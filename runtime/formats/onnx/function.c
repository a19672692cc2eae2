// A model's own functions are written back as they came, while any is called. So that a call can be
// inlined or run, it gets an instance: a graph of the module, with the call's attributes and absent
// operands filled in.
#include "formats/onnx/onnx.h"

typedef struct function {
    rw_bytes key, message;
} function;

typedef struct instance {
    rw_bytes key; // Its encoding as a graph.
    const rw_op *op;
} instance;

typedef struct call {
    rw_decoder *decoder;
    rw_encoder encoder;
    rw_bytes node, function;
    rw_table absent; // The formal inputs that it gives no value.
} call;

// Both kinds of item start with their key.
static bool has_key(const void *item, const void *key) {
    return rw_bytes_equal(*(const rw_bytes *)item, *(const rw_bytes *)key);
}

static void *find(const rw_table *table, rw_bytes key) {
    return rw_table_find(table, rw_hash(key.data, key.size, 0), has_key, &key);
}

static void add(rw_decoder *decoder, rw_table *table, const void *item, size_t size) {
    const rw_bytes *key = item;
    rw_table_add(table, decoder->arena, rw_hash(key->data, key->size, 0),
                 rw_duplicate(decoder->arena, item, 1, size));
}

// A function goes by its domain, its name and its overload, which are these fields.
static rw_bytes key_of(rw_decoder *decoder, rw_bytes message, const uint32_t numbers[3]) {
    const char *parts[3];
    for (int i = 0; i < 3; i++)
        parts[i] = rw_keep_text(decoder, rw_find_field(decoder, message, numbers[i]).payload);
    return (rw_bytes){rw_duplicate(decoder->arena, parts, 1, sizeof parts), sizeof parts};
}

void rw_onnx_note_function(rw_onnx_reader *reader, rw_bytes message) {
    static const uint32_t numbers[] = {ONNX_FUNCTION_DOMAIN, ONNX_FUNCTION_NAME,
                                       ONNX_FUNCTION_OVERLOAD};
    function noted = {key_of(reader->decoder, message, numbers), message};
    if (!find(&reader->functions, noted.key))
        add(reader->decoder, &reader->functions, &noted, sizeof noted);
}

static void charge(rw_decoder *decoder, size_t bytes) {
    if (!rw_decoder_afford(decoder, bytes))
        RW_REJECT_FILE(decoder, "its functions expand too far for a file of this size");
}

static rw_bytes find_attr(rw_decoder *decoder, rw_bytes message, uint32_t number, rw_bytes name) {
    charge(decoder, (size_t)rw_count_fields(decoder, message, number));
    RW_EACH_FIELD (field, decoder, message)
        if (field.number == number &&
            rw_bytes_equal(rw_find_field(decoder, field.payload, ONNX_ATTR_NAME).payload, name))
            return field.payload;
    return (rw_bytes){0};
}

// An attribute that neither the call nor the function's defaults give is left out.
static void put_referenced_attr(call *call, rw_bytes attr, rw_bytes reference) {
    rw_decoder *decoder = call->decoder;
    rw_bytes given = find_attr(decoder, call->node, ONNX_NODE_ATTRIBUTE, reference);
    if (!given.size)
        given = find_attr(decoder, call->function, ONNX_FUNCTION_ATTRIBUTE_PROTO, reference);
    if (!given.size)
        return;
    charge(decoder, given.size);
    RW_IN_FIELD (&call->encoder, ONNX_NODE_ATTRIBUTE) {
        rw_put_raw(&call->encoder, rw_find_field(decoder, attr, ONNX_ATTR_NAME).whole);
        RW_EACH_FIELD (field, decoder, given)
            if (field.number != ONNX_ATTR_NAME)
                rw_put_raw(&call->encoder, field.whole);
    }
}

static void put_filled_in(call *call, const ProtobufCMessageDescriptor *descriptor,
                          rw_bytes message) {
    rw_decoder *decoder = call->decoder;
    bool is_node = descriptor == &rw_onnx__node__descriptor;
    rw_decoder_descend(decoder);
    RW_EACH_FIELD (field, decoder, message) {
        const ProtobufCFieldDescriptor *known =
            protobuf_c_message_descriptor_get_field(descriptor, field.number);
        rw_bytes reference = {0};
        if (is_node && field.number == ONNX_NODE_ATTRIBUTE)
            reference = rw_find_field(decoder, field.payload, ONNX_ATTR_REF_ATTR_NAME).payload;
        if (reference.size)
            put_referenced_attr(call, field.payload, reference);
        else if (is_node && field.number == ONNX_NODE_INPUT && find(&call->absent, field.payload))
            rw_put_text(&call->encoder, field.number, "");
        else if (known && known->type == PROTOBUF_C_TYPE_MESSAGE)
            RW_IN_FIELD (&call->encoder, field.number)
                put_filled_in(call, known->descriptor, field.payload);
        else
            rw_put_raw(&call->encoder, field.whole);
    }
    rw_decoder_ascend(decoder);
}

// The instance has an input for each of the call's, absent or not.
static void put_instance(call *call) {
    rw_decoder *decoder = call->decoder;
    rw_bytes operands = call->node;
    RW_EACH_FIELD (formal, decoder, call->function) {
        if (formal.number == ONNX_FUNCTION_OUTPUT)
            RW_IN_FIELD (&call->encoder, ONNX_GRAPH_OUTPUT)
                rw_put_bytes(&call->encoder, ONNX_INFO_NAME, formal.payload);
        if (formal.number != ONNX_FUNCTION_INPUT)
            continue;
        rw_field operand;
        bool is_given;
        do
            is_given = rw_next_field(decoder, &operands, &operand);
        while (is_given && operand.number != ONNX_NODE_INPUT);
        if (!is_given || !operand.payload.size)
            add(decoder, &call->absent, &formal.payload, sizeof formal.payload);
        if (is_given)
            RW_IN_FIELD (&call->encoder, ONNX_GRAPH_INPUT)
                rw_put_bytes(&call->encoder, ONNX_INFO_NAME, formal.payload);
    }
    RW_EACH_FIELD (field, decoder, call->function)
        if (field.number == ONNX_FUNCTION_NODE)
            RW_IN_FIELD (&call->encoder, ONNX_GRAPH_NODE)
                put_filled_in(call, &rw_onnx__node__descriptor, field.payload);
}

static const rw_op *read_instance(rw_onnx_reader *reader, const rw_op *op, rw_bytes function,
                                  rw_bytes encoding) {
    enum { GRAPH_BYTES_PER_BYTE = 8 };
    rw_decoder *decoder = reader->decoder;
    rw_module *module = decoder->module;
    charge(decoder, GRAPH_BYTES_PER_BYTE * encoding.size);
    RW_EACH_FIELD (field, decoder, function)
        if (field.number == ONNX_FUNCTION_OPSET_IMPORT)
            rw_onnx_import(decoder, field.payload, false);
    rw_whereabouts place = decoder->place;
    decoder->place.function = rw_bytes_of(op->name);
    rw_graph *graph = rw_graph_new(module, module->arena);
    rw_onnx_read_graph(reader, encoding, graph, NULL);
    decoder->place = place;
    graph->name = rw_format(module->arena, "%s#%zu", op->name, module->functions.count);
    rw_module_add_function(module, graph);
    instance made = {encoding, rw_module_op(module, op->dialect, graph->name)};
    add(decoder, &reader->instances, &made, sizeof made);
    return made.op;
}

// A subgraph that was passed on would read its values in the wrong scope.
static bool passes_graphs(rw_decoder *decoder, rw_bytes node) {
    RW_EACH_FIELD (field, decoder, node)
        if (field.number == ONNX_NODE_ATTRIBUTE &&
            (rw_find_field(decoder, field.payload, ONNX_ATTR_G).number ||
             rw_find_field(decoder, field.payload, ONNX_ATTR_GRAPHS).number))
            return true;
    return false;
}

const rw_op *rw_onnx_instantiate(rw_onnx_reader *reader, const rw_op *op, rw_bytes node) {
    static const uint32_t numbers[] = {ONNX_NODE_DOMAIN, ONNX_NODE_OP_TYPE, ONNX_NODE_OVERLOAD};
    rw_decoder *decoder = reader->decoder;
    if (op->declaration || !reader->functions.count)
        return op;
    const function *called = find(&reader->functions, key_of(decoder, node, numbers));
    if (!called || passes_graphs(decoder, node) ||
        !rw_decoder_afford(decoder, called->message.size))
        return op;
    call call = {decoder, {.arena = decoder->arena}, node, called->message, {0}};
    put_instance(&call);
    rw_bytes encoding = rw_encoder_take(&call.encoder);
    const instance *known = find(&reader->instances, encoding);
    if (!known)
        return read_instance(reader, op, called->message, encoding);
    rw_encoder_free(&call.encoder);
    return known->op;
}

// ---- Writing

typedef struct call_search {
    rw_decoder decoder;
    rw_table names[2]; // Of the functions in other domains, and of those in the standard one.
    bool found;
} call_search;

static void look_for_call(void *context, const rw_node *node) {
    call_search *search = context;
    bool is_standard = !strcmp(node->op->dialect, RW_ONNX_DIALECT);
    search->found |= find(&search->names[is_standard], rw_bytes_of(node->op->name)) != NULL;
}

static void note_names(call_search *search, rw_bytes fields) {
    rw_decoder *decoder = &search->decoder;
    RW_EACH_FIELD (field, decoder, fields) {
        search->found |= field.number == ONNX_MODEL_TRAINING_INFO; // Its graphs are not read.
        if (field.number != ONNX_MODEL_FUNCTIONS)
            continue;
        rw_bytes name = rw_find_field(decoder, field.payload, ONNX_FUNCTION_NAME).payload;
        rw_bytes domain = rw_find_field(decoder, field.payload, ONNX_FUNCTION_DOMAIN).payload;
        rw_table *names = &search->names[!domain.size || rw_bytes_are(domain, "ai.onnx")];
        if (!find(names, name))
            add(decoder, names, &name, sizeof name);
    }
}

// A call has no instance if it passes graphs, or if its op is declared.
bool rw_onnx_functions_are_spent(rw_arena *arena, const rw_module *module) {
    const rw_onnx_origin *origin = module->origin;
    call_search search = {.decoder.arena = arena, .found = module->functions.count};
    note_names(&search, origin->before_graph);
    note_names(&search, origin->after_graph);
    if (!search.names[0].count && !search.names[1].count)
        return false;
    rw_module_visit(module, look_for_call, &search);
    return !search.found;
}

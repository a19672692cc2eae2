// The functions that a rewrite adds to a model: a partition's regions, and the meanings of ops. A
// meaning may differ from node to node, and ONNX tells such functions apart by their overloads.
#include "formats/onnx/onnx.h"

#include <inttypes.h>

// The versions of the IR that brought functions and overloads.
enum { IR_WITH_FUNCTIONS = 8, IR_WITH_OVERLOADS = 10 };

// A function of the file, or a new one.
typedef struct function {
    const char *domain, *name, *overload;
    rw_bytes fields; // Of a new one: all but those three.
} function;

typedef struct call {
    const rw_node *node;
    const function *callee;
} call;

static bool is_namesake(const void *item, const void *key) {
    const function *a = item, *b = key;
    return !strcmp(a->name, b->name) && !strcmp(a->domain, b->domain);
}

static bool is_same(const void *item, const void *key) {
    const function *a = item, *b = key;
    return is_namesake(a, b) && !strcmp(a->overload, b->overload);
}

static uint64_t hash_of(const function *function) {
    return rw_hash_text(function->name) + rw_hash_text(function->overload);
}

static const char *text_of(rw_arena *arena, rw_bytes message, uint32_t number) {
    rw_bytes text = rw_find_field(&(rw_decoder){.arena = arena}, message, number).payload;
    return rw_copy_text(arena, text.data, text.size);
}

static void index_carried(rw_arena *arena, rw_bytes fields, rw_table *known) {
    rw_decoder decoder = {.arena = arena};
    RW_EACH_FIELD (field, &decoder, fields) {
        if (field.number != ONNX_MODEL_FUNCTIONS)
            continue;
        function *carried = RW_NEW(arena, function, 1);
        carried->domain = text_of(arena, field.payload, ONNX_FUNCTION_DOMAIN);
        carried->name = text_of(arena, field.payload, ONNX_FUNCTION_NAME);
        carried->overload = text_of(arena, field.payload, ONNX_FUNCTION_OVERLOAD);
        rw_table_add(known, arena, hash_of(carried), carried);
    }
}

static rw_bytes encode(const rw_onnx_writer *outer, rw_definition definition) {
    rw_encoder encoder = {.arena = outer->encoder->arena};
    rw_onnx_writer writer = *outer;
    writer.encoder = &encoder;
    rw_onnx_prepare(encoder.arena, definition.body);
    rw_onnx_put_function_body(&writer, definition.body);
    const rw_op_declaration *declared = definition.node->op->declaration;
    for (int i = 0; declared && i < declared->attr_count; i++)
        rw_put_text(&encoder, ONNX_FUNCTION_ATTRIBUTE, declared->attrs[i].value.name);
    const rw_module *module = definition.body->module;
    for (size_t i = 0; i < module->opsets.count; i++)
        RW_IN_FIELD (&encoder, ONNX_FUNCTION_OPSET_IMPORT)
            rw_onnx_put_opset(&encoder, module, &module->opsets.items[i]);
    return rw_encoder_take(&encoder);
}

// The first body of an op needs no overload. Any other gets one from its own text.
static const function *define(rw_onnx_writer *writer, rw_definition definition, rw_table *known,
                              rw_encoder *functions) {
    rw_arena *arena = writer->encoder->arena;
    const rw_node *node = definition.node;
    const rw_onnx_node_origin *origin = node->origin;
    bool is_loaded = origin && origin->loaded_op == node->op;
    function wanted = {rw_onnx_domain(node->graph->module, node->op->dialect), node->op->name,
                       .overload =
                           is_loaded ? text_of(arena, origin->fields, ONNX_NODE_OVERLOAD) : ""};
    const function *found = rw_table_find(known, hash_of(&wanted), is_same, &wanted);
    if (found && is_loaded && (!found->fields.size || *wanted.overload))
        return NULL;
    wanted.fields = encode(writer, definition);
    if (found && !rw_bytes_equal(found->fields, wanted.fields)) {
        uint64_t hash = rw_hash(wanted.fields.data, wanted.fields.size, 0);
        wanted.overload = rw_format(arena, "%016" PRIx64, hash);
        found = rw_table_find(known, hash_of(&wanted), is_same, &wanted);
    }
    if (found)
        return found;
    function *added = rw_duplicate(arena, &wanted, 1, sizeof wanted);
    rw_table_add(known, arena, hash_of(added), added);
    RW_IN_FIELD (functions, ONNX_MODEL_FUNCTIONS) {
        rw_put_text(functions, ONNX_FUNCTION_NAME, added->name);
        rw_put_raw(functions, added->fields);
        rw_put_text(functions, ONNX_FUNCTION_DOMAIN, added->domain);
        if (*added->overload)
            rw_put_text(functions, ONNX_FUNCTION_OVERLOAD, added->overload);
    }
    return added;
}

static uint64_t hash_node(const rw_node *node) {
    return rw_hash((const void *)&node, sizeof node, 0);
}

static bool is_call_of(const void *item, const void *node) {
    return ((const call *)item)->node == node;
}

const char *rw_onnx_new_overload(const rw_onnx_writer *writer, const rw_node *node) {
    const call *found = writer->calls.count
                            ? rw_table_find(&writer->calls, hash_node(node), is_call_of, node)
                            : NULL;
    return found ? found->callee->overload : NULL;
}

static void add_definition(rw_onnx_writer *writer, rw_definition definition, rw_table *known,
                           rw_encoder *functions) {
    rw_arena *arena = writer->encoder->arena;
    const function *callee = define(writer, definition, known, functions);
    int needed = !callee ? 0 : *callee->overload ? IR_WITH_OVERLOADS : IR_WITH_FUNCTIONS;
    writer->ir_version = needed > writer->ir_version ? needed : writer->ir_version;
    if (callee && *callee->overload)
        rw_table_add(&writer->calls, arena, hash_node(definition.node),
                     rw_duplicate(arena, &(call){definition.node, callee}, 1, sizeof(call)));
}

// Regions, which no file gave, come last since they may hold nodes that need an overload.
rw_bytes rw_onnx_define_functions(rw_onnx_writer *writer, const rw_module *module) {
    rw_arena *arena = writer->encoder->arena;
    const rw_onnx_origin *origin = module->origin;
    rw_encoder functions = {.arena = arena};
    rw_table known = {0};
    if (!module->definitions.count && !module->functions.count)
        return (rw_bytes){0};
    index_carried(arena, origin->before_graph, &known);
    index_carried(arena, origin->after_graph, &known);
    for (size_t i = 0; i < module->definitions.count; i++)
        if (!module->definitions.items[i].node->removed)
            add_definition(writer, module->definitions.items[i], &known, &functions);
    RW_EACH_NODE (node, module->main) {
        rw_graph *region =
            node->op->declaration ? NULL : rw_module_function(module, node->op->name);
        if (region && !region->origin)
            add_definition(writer, (rw_definition){node, region}, &known, &functions);
    }
    return rw_encoder_take(&functions);
}

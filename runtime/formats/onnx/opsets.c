// ONNX's domains, as dialects. The ops of the dialect `tf`, which fused nodes and users' ops with
// no dot are in, have a domain of their own, and a file's domain never passes for a built-in
// dialect.
#include "formats/onnx/onnx.h"

// Sets apart a domain that is named like a built-in dialect. No rule file can spell it.
enum { FOREIGN_MARK = ':' };

// Release 0.1.0 called its own domain `tf`. It imported that ahead of the graph, where protobuf's
// libraries, which write fields in the order of their numbers, put no import.
const char *rw_onnx_find_own_domain(rw_decoder *decoder, rw_bytes model) {
    bool is_past_graph = false, is_old = false;
    RW_EACH_FIELD (field, decoder, model) {
        is_past_graph |= field.number == ONNX_MODEL_GRAPH;
        if (field.number == ONNX_MODEL_OPSET_IMPORT && !is_past_graph)
            is_old |= rw_find_field(decoder, field.payload, ONNX_OPSET_VERSION).value == 1 &&
                      rw_bytes_are(rw_find_field(decoder, field.payload, ONNX_OPSET_DOMAIN).payload,
                                   RW_TF_DIALECT);
        if (field.number == ONNX_MODEL_FUNCTIONS &&
            rw_bytes_are(rw_find_field(decoder, field.payload, ONNX_FUNCTION_DOMAIN).payload,
                         RW_TF_DIALECT))
            return RW_ONNX_OWN_DOMAIN;
    }
    return is_old ? RW_TF_DIALECT : RW_ONNX_OWN_DOMAIN;
}

static const char *own_domain(const rw_module *module) {
    return ((const rw_onnx_origin *)module->origin)->own_domain;
}

const char *rw_onnx_dialect(rw_decoder *decoder, const char *domain) {
    if (!domain || !*domain || !strcmp(domain, "ai.onnx"))
        return RW_ONNX_DIALECT;
    if (!strcmp(domain, own_domain(decoder->module)))
        return RW_TF_DIALECT;
    bool clashes = !strcmp(domain, RW_TF_DIALECT) || !strcmp(domain, RW_ONNX_DIALECT);
    return clashes || *domain == FOREIGN_MARK
               ? rw_format(decoder->arena, "%c%s", FOREIGN_MARK, domain)
               : domain;
}

const char *rw_onnx_domain(const rw_module *module, const char *dialect) {
    if (!strcmp(dialect, RW_ONNX_DIALECT))
        return "";
    return strcmp(dialect, RW_TF_DIALECT) ? dialect + (*dialect == FOREIGN_MARK)
                                          : own_domain(module);
}

static rw_opset *find_opset(const rw_module *module, const char *dialect) {
    for (size_t i = 0; i < module->opsets.count; i++)
        if (!strcmp(module->opsets.items[i].dialect, dialect))
            return &module->opsets.items[i];
    return NULL;
}

void rw_onnx_import(rw_decoder *decoder, rw_bytes message, bool overrides) {
    enum { MOST_OPSETS = 1024 };
    rw_module *module = decoder->module;
    const RwOnnx__Opset *opset =
        rw_unpack(decoder, decoder->arena, &rw_onnx__opset__descriptor, message);
    const char *dialect = rw_onnx_dialect(decoder, opset->domain);
    if (opset->version < 0 || opset->version > INT32_MAX)
        RW_REJECT_FILE(decoder, "the version of the opset `%s` is not valid", dialect);
    int version = opset->version ? (int)opset->version : 1;
    rw_opset *earlier = find_opset(module, dialect);
    if (earlier) {
        earlier->version = overrides ? version : earlier->version;
        return;
    }
    if (module->opsets.count == MOST_OPSETS)
        RW_REJECT_FILE(decoder, "it imports more than %d opsets", MOST_OPSETS);
    RW_PUSH(module->arena, module->opsets,
            (rw_opset){rw_keep_text(decoder, rw_bytes_of(dialect)), version});
}

void rw_onnx_put_opset(rw_encoder *encoder, const rw_module *module, const rw_opset *opset) {
    rw_put_text(encoder, ONNX_OPSET_DOMAIN, rw_onnx_domain(module, opset->dialect));
    rw_put_integer(encoder, ONNX_OPSET_VERSION, opset->version);
}

typedef struct importer {
    rw_arena *arena;
    rw_module *module;
    size_t old_count;
} importer;

// A new opset gets the first version that has all its ops.
static void import_for(void *context, const rw_node *node) {
    const importer *state = context;
    rw_module *module = state->module;
    if (!rw_onnx_is_operation(node))
        return;
    const char *dialect = rw_onnx_written_dialect(node);
    if (!find_opset(module, dialect))
        RW_PUSH(module->arena, module->opsets, (rw_opset){dialect, 1});
    rw_opset *opset = find_opset(module, dialect);
    const rw_op_declaration *declared = node->op->declaration;
    if (opset >= module->opsets.items + state->old_count && declared &&
        declared->first_version > opset->version)
        opset->version = declared->first_version;
}

static void check_version(void *context, const rw_node *node) {
    const importer *state = context;
    const rw_op_declaration *declared = node->op->declaration;
    int version =
        declared && declared->last_version ? rw_module_opset(state->module, node->op->dialect) : 0;
    if (version && version > declared->last_version)
        rw_unwind(state->arena, RW_UNSUPPORTED,
                  "%s.%s ends with version %d of its domain, and another op needs version %d",
                  node->op->dialect, node->op->name, declared->last_version, version);
}

void rw_onnx_import_used(rw_arena *arena, rw_module *module) {
    importer state = {arena, module, module->opsets.count};
    rw_module_visit(module, import_for, &state);
    if (module->opsets.count > state.old_count)
        rw_module_visit(module, check_version, &state);
}

// ONNX files. A model's metadata and training data are carried along as they are.
#include "formats/formats.h"
#include "formats/onnx.h"

const char *rw_onnx_dialect(const char *domain) {
    return !domain || !*domain || !strcmp(domain, "ai.onnx") ? RW_ONNX_DIALECT : domain;
}

void rw_onnx_import(rw_source *source, rw_bytes message) {
    enum { MOST_OPSETS = 1024 };
    rw_module *module = source->module;
    const RwOnnx__Opset *opset =
        rw_unpack(source, source->arena, &rw_onnx__opset__descriptor, message);
    const char *dialect = rw_onnx_dialect(opset->domain);
    if (rw_module_opset(module, dialect))
        return;
    if (module->opsets.count == MOST_OPSETS)
        RW_REJECT_FILE(source, "it imports more than %d opsets", MOST_OPSETS);
    if (opset->version < 0 || opset->version > INT32_MAX)
        RW_REJECT_FILE(source, "the version of the opset `%s` is not valid", dialect);
    RW_PUSH(module->arena, module->opsets,
            (rw_opset){rw_keep_text(source, rw_bytes_of(dialect)),
                       opset->version ? (int)opset->version : 1});
}

void rw_read_onnx(rw_source *source, const char *path, const rw_load_options *options) {
    (void)options;
    rw_source_open(source, path);
    rw_module *module = source->module;
    rw_onnx_origin *origin = RW_NEW(module->arena, rw_onnx_origin, 1);
    rw_onnx_reader reader = {.source = source, .path = path};
    rw_sink kept = {.arena = module->arena};
    rw_field graph = {0};
    if (source->file.bytes.data[0] == '\n' && !rw_looks_like_text(source->file.bytes))
        RW_REJECT_FILE(source, "it is no ONNX model; a GraphDef must be named .pb");
    RW_EACH_FIELD (field, source, source->file.bytes) {
        if (field.number == ONNX_MODEL_GRAPH && field.type == RW_DELIMITED) {
            graph = field;
            continue;
        }
        rw_onnx_carry(&reader, &kept, &rw_onnx__model__descriptor, &field);
        if (field.number == ONNX_MODEL_IR_VERSION)
            reader.ir_version = (int64_t)field.value;
        else if (field.number == ONNX_MODEL_OPSET_IMPORT)
            rw_onnx_import(source, field.payload);
        else if (field.number == ONNX_MODEL_FUNCTIONS)
            rw_onnx_note_function(&reader, field.payload);
    }
    // The opsets follow the graph, so a file that is cut between them parses.
    if (!graph.number || (!module->opsets.count && reader.ir_version >= 3))
        RW_REJECT_FILE(source, "the file is truncated, or no ONNX model: it has no %s",
                       graph.number ? "opset" : "graph");
    *origin = (rw_onnx_origin){rw_sink_take(&kept), reader.ir_version, module->opsets.count};
    module->origin = origin;
    rw_onnx_read_graph(&reader, graph.payload, module->main, NULL);
}

static void put_model(rw_onnx_writer *writer, const rw_graph *graph) {
    rw_sink *sink = writer->sink;
    const rw_module *module = graph->module;
    const rw_onnx_origin *origin = module->origin;
    rw_put_lent(sink, origin->fields);
    for (size_t i = origin->opset_count; writer->is_rewritten && i < module->opsets.count; i++)
        RW_IN_FIELD (sink, ONNX_MODEL_OPSET_IMPORT) {
            const rw_opset *opset = &module->opsets.items[i];
            if (strcmp(opset->dialect, RW_ONNX_DIALECT) != 0)
                rw_put_text(sink, ONNX_OPSET_DOMAIN, opset->dialect);
            rw_put_integer(sink, ONNX_OPSET_VERSION, opset->version);
        }
    RW_IN_FIELD (sink, ONNX_MODEL_GRAPH)
        rw_onnx_put_graph(writer, graph, NULL);
}

void rw_write_onnx_within(rw_sink *sink, rw_graph *graph, const char *path, size_t largest) {
    const rw_onnx_origin *origin = graph->module->origin;
    if (!origin)
        rw_unwind(sink->arena, RW_UNSUPPORTED, "only a model that was loaded can be saved as ONNX");
    rw_onnx_writer writer = {.sink = sink,
                             .ir_version = origin->ir_version,
                             .is_rewritten = rw_onnx_prepare(sink->arena, graph)};
    put_model(&writer, graph);
    rw_outputs *outputs = rw_outputs_new(sink->arena);
    rw_sink data = {.arena = sink->arena};
    if (rw_sink_size(sink) > largest) {
        const char *data_path = rw_format(sink->arena, "%s.data", path);
        data.output = rw_output_open(outputs, data_path);
        writer.data = &data;
        writer.data_location = rw_path_name(data_path);
        *sink = (rw_sink){.arena = sink->arena};
        put_model(&writer, graph);
        rw_sink_flush(&data);
    }
    sink->output = rw_output_open(outputs, path);
    rw_sink_finish(sink);
    rw_outputs_commit(outputs);
}

void rw_write_onnx(rw_sink *sink, rw_graph *graph, const char *path) {
    rw_write_onnx_within(sink, graph, path, RW_MAX_MESSAGE);
}

// ONNX files. A model's metadata is carried along as it is.
#include "formats/formats.h"
#include "formats/onnx/onnx.h"
#include "ops/infer.h"

void rw_read_onnx(rw_decoder *decoder, const char *path, const rw_load_options *options) {
    rw_decoder_open(decoder, path);
    rw_module *module = decoder->module;
    rw_onnx_origin *origin = RW_NEW(module->arena, rw_onnx_origin, 1);
    rw_onnx_reader reader = {.decoder = decoder, .path = path};
    if (!path && options->data_folder)
        reader.path = rw_format(decoder->arena, "%s/", options->data_folder);
    rw_encoder kept = {.arena = module->arena};
    rw_field graph = {0};
    if (decoder->file.bytes.data[0] == '\n' && !rw_looks_like_text(decoder->file.bytes))
        RW_REJECT_FILE(decoder, "it is no ONNX model%s",
                       path ? "; a GraphDef must be named .pb" : "");
    module->origin = origin;
    origin->own_domain = rw_onnx_find_own_domain(decoder, decoder->file.bytes);
    size_t graph_offset = 0;
    RW_EACH_FIELD (field, decoder, decoder->file.bytes) {
        if (field.number == ONNX_MODEL_GRAPH && field.type == RW_DELIMITED) {
            graph = field;
            graph_offset = rw_encoder_size(&kept);
            continue;
        }
        rw_onnx_carry(&reader, &kept, &rw_onnx__model__descriptor, &field);
        if (field.number == ONNX_MODEL_IR_VERSION)
            reader.ir_version = (int64_t)field.value;
        else if (field.number == ONNX_MODEL_OPSET_IMPORT)
            rw_onnx_import(decoder, field.payload, true); // As in ONNX Runtime.
        else if (field.number == ONNX_MODEL_FUNCTIONS)
            rw_onnx_note_function(&reader, field.payload);
    }
    // The opsets follow the graph, so a file that is cut between them parses.
    if (!graph.number || (!module->opsets.count && reader.ir_version >= 3))
        RW_REJECT_FILE(decoder, "the file is truncated, or no ONNX model: it has no %s",
                       graph.number ? "opset" : "graph");
    rw_bytes fields = rw_encoder_take(&kept);
    origin->before_graph = (rw_bytes){fields.data, graph_offset};
    origin->after_graph = (rw_bytes){fields.data + graph_offset, fields.size - graph_offset};
    origin->ir_version = reader.ir_version;
    origin->opset_count = module->opsets.count;
    rw_onnx_read_graph(&reader, graph.payload, module->main, NULL);
    if (options->whole && rw_find_field(decoder, fields, ONNX_MODEL_TRAINING_INFO).number)
        rw_onnx_hold_for_training(decoder, fields, origin);
}

static bool is_kept(const rw_onnx_writer *writer, uint32_t field) {
    if (field == ONNX_MODEL_TRAINING_INFO)
        return !writer->is_rewritten || writer->can_train;
    return field != ONNX_MODEL_FUNCTIONS || !writer->drops_functions;
}

static void put_fields(rw_onnx_writer *writer, rw_bytes fields) {
    rw_decoder decoder = {.arena = writer->encoder->arena};
    RW_EACH_FIELD (field, &decoder, fields)
        if (field.number == ONNX_MODEL_IR_VERSION && (int64_t)field.value < writer->ir_version)
            rw_put_integer(writer->encoder, field.number, writer->ir_version);
        else if (is_kept(writer, field.number))
            rw_put_lent(writer->encoder, field.whole);
}

static void put_model(rw_onnx_writer *writer, const rw_graph *graph) {
    rw_encoder *encoder = writer->encoder;
    const rw_module *module = graph->module;
    const rw_onnx_origin *origin = module->origin;
    put_fields(writer, origin->before_graph);
    RW_IN_FIELD (encoder, ONNX_MODEL_GRAPH)
        rw_onnx_put_graph(writer, graph, NULL);
    put_fields(writer, origin->after_graph);
    for (size_t i = origin->opset_count; writer->is_rewritten && i < module->opsets.count; i++)
        RW_IN_FIELD (encoder, ONNX_MODEL_OPSET_IMPORT)
            rw_onnx_put_opset(encoder, module, &module->opsets.items[i]);
    rw_put_lent(encoder, writer->functions);
}

// Starts over, with the large tensors in `data`.
static void put_split_model(rw_onnx_writer *writer, const rw_graph *graph, rw_encoder *data,
                            const char *location) {
    *data = *writer->encoder = (rw_encoder){.arena = writer->encoder->arena};
    writer->data = data;
    writer->data_location = location;
    put_model(writer, graph);
}

// The oldest that has the opset, since runtimes refuse one that is newer than they are. Nothing
// that can be built needs a version past 10.
static int ir_version_for(int opset) {
    static const int first_opsets[] = {[5] = 10, [6] = 11, [7] = 12, [8] = 15, [9] = 19, [10] = 21};
    int version = RW_COUNT(first_opsets) - 1;
    while (version > RW_ONNX_IR_WITH_CONSTANTS && opset < first_opsets[version])
        version--;
    return version;
}

// For a model that was built, and not loaded.
static const rw_onnx_origin *make_origin(rw_module *module) {
    rw_onnx_origin *origin = RW_NEW(module->arena, rw_onnx_origin, 1);
    origin->ir_version = ir_version_for(rw_module_opset(module, RW_ONNX_DIALECT));
    origin->own_domain = RW_ONNX_OWN_DOMAIN;
    rw_encoder fields = {.arena = module->arena};
    rw_put_integer(&fields, ONNX_MODEL_IR_VERSION, origin->ir_version);
    origin->before_graph = rw_encoder_take(&fields);
    return origin;
}

// The file states the types of the outputs. A model that was built must have some, and be valid.
static void settle_edits(rw_arena *arena, rw_graph *graph) {
    rw_error error;
    bool is_settled = graph->origin
                          ? !graph->module->is_edited || rw_infer_graph(graph, false, &error)
                          : rw_graph_assume_fetches(graph, &error) && rw_graph_check(graph, &error);
    if (!is_settled)
        rw_unwind(arena, error.status, "%s", error.message);
}

void rw_write_onnx_within(rw_encoder *encoder, rw_graph *graph, const char *path, size_t largest) {
    if (!graph->module->origin)
        graph->module->origin = make_origin(graph->module);
    const rw_onnx_origin *origin = graph->module->origin;
    settle_edits(encoder->arena, graph);
    rw_onnx_cut_at_feeds(graph);
    rw_onnx_writer writer = {.encoder = encoder,
                             .ir_version = origin->ir_version,
                             .is_rewritten = rw_onnx_prepare(encoder->arena, graph)};
    writer.can_train = rw_onnx_can_train(graph);
    writer.drops_functions =
        writer.is_rewritten && rw_onnx_functions_are_spent(encoder->arena, graph->module);
    writer.functions = rw_onnx_define_functions(&writer, graph->module);
    put_model(&writer, graph);
    if (!path) {
        if (rw_encoder_size(encoder) > largest)
            rw_unwind(encoder->arena, RW_INVALID,
                      "the model is past the 2 GB that a protobuf can hold; save it to a file, "
                      "which puts its weights beside it");
        return;
    }
    rw_onnx_spare_data(encoder->arena, origin, path);
    rw_outputs *outputs = rw_outputs_new(encoder->arena);
    if (rw_encoder_size(encoder) > largest) {
        rw_encoder data;
        bool is_there;
        put_split_model(&writer, graph, &data, "");
        const char *data_path = rw_onnx_data_path(&data, path, &is_there);
        put_split_model(&writer, graph, &data, rw_path_name(data_path));
        if (!is_there) {
            data.output = rw_output_open(outputs, data_path);
            rw_encoder_flush(&data);
        }
    }
    encoder->output = rw_output_open(outputs, path);
    rw_encoder_finish(encoder);
    rw_outputs_commit(outputs);
}

void rw_write_onnx(rw_encoder *encoder, rw_graph *graph, const char *path) {
    rw_write_onnx_within(encoder, graph, path, RW_MAX_MESSAGE);
}

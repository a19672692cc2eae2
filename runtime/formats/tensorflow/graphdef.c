// GraphDef files.
#include "formats/formats.h"
#include "formats/protobuf/text.h"
#include "formats/tensorflow/tensorflow.h"

void rw_read_graphdef(rw_decoder *decoder, const char *path, const rw_load_options *options) {
    (void)options;
    rw_decoder_open(decoder, path);
    // Both begin with a version, where a GraphDef has its nodes.
    if (decoder->file.bytes.data[0] == (TF_GRAPH_NODE << 3 | RW_VARINT))
        RW_REJECT_FILE(decoder, "it is no GraphDef; %s",
                       path ? "name a SavedModel by its folder, and an ONNX model with .onnx"
                            : "it may be an ONNX model, or a SavedModel's saved_model.pb");
    rw_tf_read_graph(decoder, decoder->file.bytes, NULL, 0);
}

void rw_write_graphdef(rw_encoder *encoder, rw_graph *graph, const char *path) {
    rw_outputs *outputs = rw_outputs_new(encoder->arena);
    encoder->output = path ? rw_output_open(outputs, path) : NULL;
    rw_tf_put_graph(encoder, graph);
    rw_encoder_finish(encoder);
    rw_outputs_commit(outputs);
}

// The encoding starts with a node: a newline, then lengths and more newlines among the names.
static bool looks_binary(rw_bytes bytes) {
    return bytes.data[0] == '\n' && !rw_looks_like_text(bytes);
}

void rw_read_text_graphdef(rw_decoder *decoder, const char *path, const rw_load_options *options) {
    (void)options;
    rw_decoder_open(decoder, path);
    if (looks_binary(decoder->file.bytes))
        RW_REJECT_FILE(decoder, "it is not text%s",
                       path ? "; a binary GraphDef must be named .pb" : "");
    rw_bytes binary = rw_text_to_binary(decoder, &rw_tf__graph__descriptor, decoder->file.bytes);
    decoder->file = (rw_file){.bytes = {"", 0}, .descriptor = -1};
    rw_tf_read_graph(decoder, binary, NULL, 0);
}

void rw_write_text_graphdef(rw_encoder *encoder, rw_graph *graph, const char *path) {
    rw_tf_put_graph(encoder, graph);
    rw_outputs *outputs = rw_outputs_new(encoder->arena);
    rw_bytes binary = rw_encoder_take(encoder);
    *encoder = (rw_encoder){.arena = encoder->arena};
    encoder->output = path ? rw_output_open(outputs, path) : NULL;
    rw_put_as_text(encoder, &rw_tf__graph__descriptor, binary);
    if (path)
        rw_encoder_flush(encoder);
    rw_outputs_commit(outputs);
}

// GraphDef files.
#include "formats/formats.h"
#include "formats/tensorflow.h"
#include "formats/text.h"

void rw_read_graphdef(rw_source *source, const char *path, const rw_load_options *options) {
    (void)options;
    rw_source_open(source, path);
    // Both begin with a version, where a GraphDef has its nodes.
    if (source->file.bytes.data[0] == (TF_GRAPH_NODE << 3 | RW_VARINT))
        RW_REJECT_FILE(source, "it is no GraphDef; name a SavedModel by its folder, and an ONNX "
                               "model with .onnx");
    rw_tf_read_graph(source, source->file.bytes, NULL, 0);
}

void rw_write_graphdef(rw_sink *sink, rw_graph *graph, const char *path) {
    rw_outputs *outputs = rw_outputs_new(sink->arena);
    sink->output = rw_output_open(outputs, path);
    rw_tf_put_graph(sink, graph);
    rw_sink_finish(sink);
    rw_outputs_commit(outputs);
}

// The encoding starts with a node: a newline, then lengths and more newlines among the names.
static bool looks_binary(rw_bytes bytes) {
    return bytes.data[0] == '\n' && !rw_looks_like_text(bytes);
}

void rw_read_text_graphdef(rw_source *source, const char *path, const rw_load_options *options) {
    (void)options;
    rw_source_open(source, path);
    if (looks_binary(source->file.bytes))
        RW_REJECT_FILE(source, "it is not text; a binary GraphDef must be named .pb");
    rw_bytes binary = rw_text_to_binary(source, &rw_tf__graph__descriptor, source->file.bytes);
    source->file = (rw_file){.bytes = {"", 0}, .descriptor = -1};
    rw_tf_read_graph(source, binary, NULL, 0);
}

void rw_write_text_graphdef(rw_sink *sink, rw_graph *graph, const char *path) {
    rw_tf_put_graph(sink, graph);
    rw_outputs *outputs = rw_outputs_new(sink->arena);
    rw_sink text = {.arena = sink->arena, .output = rw_output_open(outputs, path)};
    rw_put_as_text(&text, &rw_tf__graph__descriptor, rw_sink_take(sink));
    rw_sink_flush(&text);
    rw_outputs_commit(outputs);
}

// GraphDef files.
#include "formats/formats.h"
#include "formats/tensorflow.h"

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
    sink->output = rw_output_open(sink->arena, path);
    rw_tf_put_graph(sink, graph);
    rw_sink_finish(sink);
}

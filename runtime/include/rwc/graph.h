// Loading, building, inspecting and saving graphs. One thread at a time may use a graph.
#ifndef RWC_GRAPH_H
#define RWC_GRAPH_H

#include <rwc/attr.h>

RW_BEGIN_DECLARATIONS

typedef struct rw_node rw_node;
typedef struct rw_value rw_value;

typedef struct rw_load_options {
    const char *signature; // Of a SavedModel; NULL means "serving_default".
    // Large weights stay in the file until they are needed, which suits a graph that will only be
    // rewritten or saved. The file may be replaced or removed, but not changed, while the graph
    // lasts, and the data of its tensors may be unaligned.
    bool maps_weights;
    // For a graph that will be saved in its own format. It also gets what running it would not
    // need: a SavedModel's other signatures, meta graphs and files, or what an ONNX model's
    // training reads and changes. Their tensors count among its inputs and outputs.
    bool whole;
    // For an ONNX model in memory: the folder of its external data. NULL refuses such data.
    const char *data_folder;
} rw_load_options;

// The extension gives the format: .pb, .pbtxt or .onnx; a folder is a SavedModel. `options` may be
// NULL.
RW_API rw_graph *rw_graph_load(const rw_context *context, const char *path,
                               const rw_load_options *options, rw_error *error);

// Writes all of the file or none of it. A path with no extension becomes a SavedModel folder. It
// refuses to replace a SavedModel that has variables or graphs which the new one would lack.
RW_API bool rw_graph_save(rw_graph *graph, const char *path, rw_error *error);

// The formats that a graph can have in memory.
typedef enum rw_graph_format {
    RW_ANY_FORMAT, // To load, what rw_bytes_format says; to save, the graph's own binary format.
    RW_ONNX_FORMAT,
    RW_GRAPHDEF_FORMAT,
    RW_TEXT_GRAPHDEF_FORMAT,
} rw_graph_format;

// The format that the bytes start like. It does not check the rest.
RW_API rw_graph_format rw_bytes_format(const void *data, size_t size);

// The graph keeps no pointer into `data`.
RW_API rw_graph *rw_graph_load_bytes(const rw_context *context, const void *data, size_t size,
                                     rw_graph_format format, const rw_load_options *options,
                                     rw_error *error);

// Returns `*size` bytes and then a NUL, for free() to release. They hold all weights, those that
// were external too, so a graph past a protobuf's 2 GB is refused: save that to an .onnx file.
RW_API void *rw_graph_save_bytes(rw_graph *graph, rw_graph_format format, size_t *size,
                                 rw_error *error);

// Writes any other file as rw_graph_save does, such as a drawing or a report.
RW_API bool rw_bytes_save(const void *data, size_t size, const char *path, rw_error *error);

// An empty TensorFlow graph.
RW_API rw_graph *rw_graph_create(const rw_context *context, rw_error *error);

// The copy borrows the original's tensors: free it first, and do not rewrite the original
// meanwhile.
RW_API rw_graph *rw_graph_copy(const rw_graph *graph, rw_error *error);
RW_API void rw_graph_free(rw_graph *graph);

// Building. Each copies what it is given. A NULL name asks for a fresh one. Attributes that follow
// from the operands, such as T and N, may be left out.
RW_API rw_value *rw_graph_add_input(rw_graph *graph, const char *name, rw_dtype dtype, int rank,
                                    const int64_t *sizes, rw_error *error);
RW_API rw_value *rw_graph_add_constant(rw_graph *graph, const char *name, const rw_tensor *tensor,
                                       rw_error *error);
RW_API rw_node *rw_graph_add_node(rw_graph *graph, const char *name, const char *op,
                                  rw_value *const *operands, int operand_count,
                                  const rw_attr *attrs, int attr_count, rw_error *error);

// A graph's interface is the tensors that its caller feeds and fetches. A tensor's name is `node`,
// `node:1`, an ONNX value's name or a key of a SavedModel's signature. Any tensor can be fed.
RW_API bool rw_graph_feed(rw_graph *graph, const char *name, rw_error *error);
RW_API bool rw_graph_fetch(rw_graph *graph, const char *name, rw_error *error);

// ONNX has no way to feed an inner value. This makes each that is fed an input, and then removes
// the nodes and inputs that the outputs do not need. Saving does it too, but a rewrite gains from
// having it done first. Other formats are left alone.
RW_API bool rw_graph_cut_at_feeds(rw_graph *graph, rw_error *error);

// Forgets the outputs that the file or earlier calls named.
RW_API void rw_graph_clear_fetches(rw_graph *graph);

// If the graph has no outputs, takes every node that nothing reads as one.
RW_API bool rw_graph_assume_fetches(rw_graph *graph, rw_error *error);

// Narrows the shape that an input declares. A size of -1 stays as it was.
RW_API bool rw_graph_pin_shape(rw_graph *graph, const char *name, int rank, const int64_t *sizes,
                               rw_error *error);

// The inputs are the graph's placeholders and whatever else is fed.
RW_API int rw_graph_input_count(const rw_graph *graph);
RW_API rw_value *rw_graph_input(const rw_graph *graph, int index);
RW_API int rw_graph_output_count(const rw_graph *graph);
RW_API rw_value *rw_graph_output(const rw_graph *graph, int index);

// Works out what rw_value_type reports.
RW_API bool rw_graph_infer_types(rw_graph *graph, rw_error *error);

RW_API size_t rw_graph_node_count(const rw_graph *graph);
RW_API rw_node *rw_graph_first_node(const rw_graph *graph);
RW_API rw_node *rw_graph_find_node(const rw_graph *graph, const char *name);

RW_API rw_node *rw_node_next(const rw_node *node);
RW_API const char *rw_node_name(const rw_node *node); // Or its output's, or "".
RW_API const char *rw_node_op_name(const rw_node *node);
RW_API int rw_node_input_count(const rw_node *node);
RW_API rw_value *rw_node_input(const rw_node *node, int index); // NULL if the operand is absent.
RW_API int rw_node_control_count(const rw_node *node);
RW_API rw_node *rw_node_control(const rw_node *node, int index);
RW_API int rw_node_output_count(const rw_node *node);
RW_API rw_value *rw_node_output(const rw_node *node, int port);

// The node's own attribute, or else its op's default, or else NULL.
RW_API const rw_attr *rw_node_attr(const rw_node *node, const char *name);

// Floating-point operations in one run, by the inferred types and with 1 for each unknown size. A
// multiply-add counts 2, any other function 1. Negative if the op or a rank is unknown.
RW_API double rw_node_flops(const rw_node *node);

// The weights that a constant node holds. Wide integers do not count, being mostly axes and shapes.
RW_API int64_t rw_node_parameters(const rw_node *node);

RW_API rw_node *rw_value_node(const rw_value *value);
RW_API int rw_value_port(const rw_value *value);

// Writes the name that feeds or fetches the value, and returns its length, as snprintf does.
RW_API size_t rw_value_name(const rw_value *value, char *buffer, size_t size);

// An unknown rank or size is -1. The data is NULL unless the value is a constant.
RW_API rw_tensor rw_value_type(const rw_value *value);

RW_END_DECLARATIONS

#endif

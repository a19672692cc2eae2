// Loading, building, changing, inspecting and saving graphs. One thread at a time may use a graph.
#ifndef RWC_GRAPH_H
#define RWC_GRAPH_H

#include <rwc/attr.h>

RW_BEGIN_DECLARATIONS

typedef struct rw_node rw_node;
typedef struct rw_value rw_value;
typedef struct rw_use rw_use; // One operand of one node.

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

// An empty graph of "onnx" at an opset, of "tf" at 0, or of a dialect that the context's rule sets
// declare ops in, at 0 or a version. One of the last kind has no file format, the stock rules leave
// it alone, and a rewrite keeps the order of its outputs but not their names.
RW_API rw_graph *rw_graph_create_in(const rw_context *context, const char *dialect, int opset,
                                    rw_error *error);

// The copy borrows the original's tensors: free it first, and do not change the original
// meanwhile.
RW_API rw_graph *rw_graph_copy(const rw_graph *graph, rw_error *error);
RW_API void rw_graph_free(rw_graph *graph);

// Building. Each copies what it is given, and leaves the graph as it was if it refuses. A NULL name
// asks for a fresh one. A node's outputs are `name`, `name:1` and so on.
RW_API rw_value *rw_graph_add_input(rw_graph *graph, const char *name, rw_dtype dtype, int rank,
                                    const int64_t *sizes, rw_error *error);
RW_API rw_value *rw_graph_add_constant(rw_graph *graph, const char *name, const rw_tensor *tensor,
                                       rw_error *error);
RW_API bool rw_graph_add_output(rw_graph *graph, rw_value *value, rw_error *error);

// `op` is "Relu" in the graph's own dialect, or has another's name first, as in "com.acme.Swish".
// An optional operand may be NULL. Attributes that follow from the operands, such as T and N, may
// be left out. The node is checked against its op's declaration, at the graph's opset.
RW_API rw_node *rw_graph_add_node(rw_graph *graph, const char *name, const char *op,
                                  rw_value *const *operands, int operand_count,
                                  const rw_attr *attrs, int attr_count, rw_error *error);

typedef struct rw_node_options {
    // For a Split, say, or to have optional outputs. 0 means those that the op must have.
    int output_count;
    // The last operands are outer values for the graphs among the attributes, such as the branches
    // of an If, which take them as their last inputs.
    int capture_count;
} rw_node_options;

RW_API rw_node *rw_graph_add_node_with(rw_graph *graph, const char *name, const char *op,
                                       rw_value *const *operands, int operand_count,
                                       const rw_attr *attrs, int attr_count,
                                       const rw_node_options *options, rw_error *error);

// Changing. Each refuses another dtype, a cycle or a part of another graph, and then leaves the
// graph as it was. Shapes may change, since it can take several steps to make them fit again:
// rw_graph_check says whether they do. The nodes keep their places in the list, and new ones go
// last.

// An output that is fetched by name keeps that name, through an Identity, and `old` gets a new one.
RW_API bool rw_graph_replace_uses(rw_graph *graph, rw_value *old, rw_value *replacement,
                                  rw_error *error);
RW_API bool rw_graph_set_operand(rw_graph *graph, rw_node *node, int index, rw_value *value,
                                 rw_error *error);

// This may free the data that the graph no longer holds, such as the constant's old data.
RW_API bool rw_graph_set_constant(rw_graph *graph, rw_value *constant, const rw_tensor *tensor,
                                  rw_error *error);

// Nothing may read the node or wait for it. rw_node_next still works on it, until the next change.
RW_API bool rw_graph_remove_node(rw_graph *graph, rw_node *node, rw_error *error);

// A graph's interface is the tensors that its caller feeds and fetches. A tensor's name is `node`,
// `node:1`, an ONNX value's name or a key of a SavedModel's signature. Any tensor can be fed.
RW_API rw_value *rw_graph_find_tensor(const rw_graph *graph, const char *name, rw_error *error);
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

// The shape that the file states for an input or an output, with the names of its sizes, or NULL.
RW_API const rw_sizes *rw_graph_declared_input(const rw_graph *graph, int index);
RW_API const rw_sizes *rw_graph_declared_output(const rw_graph *graph, int index);

// A key of a SavedModel's signature, and the name of its tensor.
typedef struct rw_alias {
    const char *key, *tensor;
    bool is_input;
} rw_alias;

RW_API const rw_alias *rw_graph_alias(const rw_graph *graph, int index); // NULL past the last.

// Works out what rw_value_type reports. Like a rewrite, it leaves each node after those it reads.
RW_API bool rw_graph_infer_types(rw_graph *graph, rw_error *error);

// Does the same, but fails at the first node whose operands do not fit its op.
RW_API bool rw_graph_check(rw_graph *graph, rw_error *error);

RW_API size_t rw_graph_node_count(const rw_graph *graph);
RW_API rw_node *rw_graph_first_node(const rw_graph *graph);
RW_API rw_node *rw_graph_find_node(const rw_graph *graph, const char *name);

// The function that an attribute or a node's op names, or NULL. It is part of the graph.
RW_API rw_graph *rw_graph_find_function(const rw_graph *graph, const char *name);

RW_API rw_node *rw_node_next(const rw_node *node);
RW_API const char *rw_node_name(const rw_node *node); // Or its output's, or "".
RW_API const char *rw_node_op_name(const rw_node *node);
// Of its op. In any graph, an input is a Placeholder of "tf", and a constant a Const.
RW_API const char *rw_node_dialect(const rw_node *node);
RW_API int rw_node_input_count(const rw_node *node);
RW_API rw_value *rw_node_input(const rw_node *node, int index); // NULL if the operand is absent.
RW_API int rw_node_control_count(const rw_node *node);
RW_API rw_node *rw_node_control(const rw_node *node, int index);
RW_API int rw_node_output_count(const rw_node *node);
RW_API rw_value *rw_node_output(const rw_node *node, int port);

// The node's own attribute, or else its op's default, or else NULL.
RW_API const rw_attr *rw_node_attr(const rw_node *node, const char *name);

// Its own attributes, without the defaults.
RW_API int rw_node_attr_count(const rw_node *node);
RW_API const rw_attr *rw_node_attr_at(const rw_node *node, int index);

// A tag is the application's, such as a source location. The library never reads or saves it, and
// it changes no rewrite. What replaces a node, even one that was there before, gets its tags.
// Setting one drops the node's others, and NULL drops all.
RW_API bool rw_node_set_tag(rw_node *node, const void *tag, rw_error *error);

// The nearest tag, or NULL: the node's own, or that of one with its op that it replaced, or else
// that of the replaced match's root.
RW_API const void *rw_node_tag(const rw_node *node);

// Each of its tags once, the nearest first, and then NULL. The list lasts until the next call on a
// node of this graph.
RW_API const void *const *rw_node_tags(const rw_node *node, rw_error *error);

// Floating-point operations in one run, by the inferred types and with 1 for each unknown size. A
// multiply-add counts 2, any other function 1. Negative if the op or a rank is unknown.
RW_API double rw_node_flops(const rw_node *node);

// The weights that a constant node holds. Wide integers do not count, being mostly axes and shapes.
RW_API int64_t rw_node_parameters(const rw_node *node);

RW_API rw_node *rw_value_node(const rw_value *value);
RW_API int rw_value_port(const rw_value *value);
RW_API bool rw_value_is_output(const rw_value *value);

// The operands that read the value, in no set order. Take the next one before changing one.
RW_API const rw_use *rw_value_first_use(const rw_value *value);
RW_API const rw_use *rw_use_next(const rw_use *use);
RW_API rw_node *rw_use_node(const rw_use *use);
RW_API int rw_use_index(const rw_use *use); // For rw_node_input.

// Writes the name that feeds or fetches the value, and returns its length, as snprintf does.
RW_API size_t rw_value_name(const rw_value *value, char *buffer, size_t size);

// An unknown rank or size is -1. The data is NULL unless the value is a constant.
RW_API rw_tensor rw_value_type(const rw_value *value);

RW_END_DECLARATIONS

#endif

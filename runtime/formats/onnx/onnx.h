// ONNX's messages, to and from the graph. A `put` writes a message's fields.
//
// An input is a Placeholder node and a parameter. An initializer is a Const node, and so is a
// Constant node of numbers. An initializer that a caller may override is a PlaceholderWithDefault
// that reads a Const. A subgraph is a graph attribute, and what it reads from outside are captures.
#pragma once

#include "formats/onnx/onnx.fields.h"
#include "formats/onnx/onnx.pb-c.h"
#include "formats/protobuf/elements.h"

// From this version of the IR on, initializers need not be inputs, and those that are can be fed.
enum { RW_ONNX_IR_WITH_CONSTANTS = 4 };

// What a file says of a value.
typedef struct rw_onnx_info {
    const char *name;
    rw_bytes fields; // All but the name.
    rw_dtype dtype;
    rw_sizes shape;
} rw_onnx_info;

// A node's `origin`, and if it has metadata, the note of its provenance.
typedef struct rw_onnx_node_origin {
    const rw_op *op, *loaded_op; // In the file and in the graph; NULL for inputs and initializers.
    rw_bytes fields;       // Those that the graph has no place for; a sparse initializer's all.
    const rw_attr *value;  // The attribute of a Constant node, which a Const stands for.
    const char *lost_name; // Of a constant whose name a later one has too.
    int input_position;    // Among the graph's inputs, from 1; else 0.
} rw_onnx_node_origin;

// A graph's `origin`.
typedef struct rw_onnx_graph_origin {
    rw_bytes fields; // Those that name no values.
    RW_ARRAY(rw_onnx_info) inputs, outputs, values;
    RW_ARRAY(RwOnnx__Annotation *) annotations;
    size_t node_count; // With `id_limit`, tells whether the graph has been rewritten.
    uint32_t id_limit;
} rw_onnx_graph_origin;

// The module's `origin`.
typedef struct rw_onnx_origin {
    rw_bytes before_graph, after_graph; // The other fields.
    int64_t ir_version;
    size_t opset_count;
    const char *own_domain; // Of the ops that are in no dialect of ONNX's, such as fused ones.
    // For training: the initializers that it changes, and the results that it reads, which follow
    // the model's outputs.
    RW_ARRAY(const char *) trained, read_by_training;
    bool holds_training;
    RW_ARRAY(const char *) data_paths; // The real paths of the files that hold its external data.
} rw_onnx_origin;

// The `own_domain` of every model but those that release 0.1.0 saved.
#define RW_ONNX_OWN_DOMAIN "rwc"

// The op that stands for a sparse initializer.
#define RW_ONNX_SPARSE_INITIALIZER "SparseInitializer"

typedef struct rw_onnx_reader {
    rw_decoder *decoder;
    const char *path; // The model's, or its folder's with a slash, or NULL.
    int64_t ir_version;
    rw_table functions, instances;
    // The file of external data that was opened last, and the paths of all that were.
    rw_arena *data_arena;
    const char *data_location;
    rw_file data_file;
    rw_table data_paths;
} rw_onnx_reader;

typedef struct rw_onnx_writer {
    rw_encoder *encoder;
    int64_t ir_version;
    bool is_rewritten, can_train, drops_functions;
    rw_encoder *data; // If set, large tensors go there, to the file `data_location`.
    const char *data_location;
    bool is_in_function;
    rw_bytes functions; // The model's fields for those that are new.
    rw_table calls;     // See rw_onnx_new_overload.
} rw_onnx_writer;

// ---- opsets.c

const char *rw_onnx_find_own_domain(rw_decoder *decoder, rw_bytes model);
const char *rw_onnx_dialect(rw_decoder *decoder, const char *domain);
const char *rw_onnx_domain(const rw_module *module, const char *dialect);

// Adds an opset to the module. If that has a version of it already, it `overrides` that or yields.
void rw_onnx_import(rw_decoder *decoder, rw_bytes message, bool overrides);

void rw_onnx_put_opset(rw_encoder *encoder, const rw_module *module, const rw_opset *opset);

// Adds the opsets that new nodes need.
void rw_onnx_import_used(rw_arena *arena, rw_module *module);

// ---- training.c

// Keeps rewriting from folding, renaming or removing what the model's training refers to.
void rw_onnx_hold_for_training(rw_decoder *decoder, rw_bytes model, rw_onnx_origin *origin);

// Whether the main graph still has all that was held.
bool rw_onnx_can_train(const rw_graph *graph);

// ---- cut.c

void rw_onnx_cut_at_feeds(rw_graph *graph);

// ---- function.c

void rw_onnx_note_function(rw_onnx_reader *reader, rw_bytes message);

// If the node calls one of the model's functions, an op that is named as the instance; else `op`.
const rw_op *rw_onnx_instantiate(rw_onnx_reader *reader, const rw_op *op, rw_bytes node);

// Whether the model has functions, and nothing is left that could call one.
bool rw_onnx_functions_are_spent(rw_arena *arena, const rw_module *module);

// ---- definitions.c

// Encodes the functions that rewriting has added, and raises the version of the IR if they need it.
rw_bytes rw_onnx_define_functions(rw_onnx_writer *writer, const rw_module *module);

// The overload that the node must name to reach such a function, or NULL.
const char *rw_onnx_new_overload(const rw_onnx_writer *writer, const rw_node *node);

// ---- tensor.c

rw_dtype rw_onnx_dtype(uint64_t code);
int rw_onnx_dtype_code(rw_dtype dtype);

// A `value` attribute.
rw_attr rw_onnx_read_tensor(rw_onnx_reader *reader, rw_bytes message);
void rw_onnx_unpack_nibbles(rw_module *module); // Its `unpack_constants`.

// With a NULL name, the tensor keeps the one it had.
void rw_onnx_put_tensor(rw_onnx_writer *writer, const rw_attr *attr, const char *name);

// Copies a field that we only carry along, taking in the external data of the tensors below it.
void rw_onnx_carry(rw_onnx_reader *reader, rw_encoder *encoder,
                   const ProtobufCMessageDescriptor *descriptor, const rw_field *field);

rw_onnx_info rw_onnx_read_info(rw_decoder *decoder, rw_bytes message);

// Writes the dtype and the shape anew if `fields` is empty.
void rw_onnx_put_info(rw_encoder *encoder, uint32_t number, const rw_onnx_info *info);

// `fields` of a description, with the shape changed and all else as it was.
rw_bytes rw_onnx_reshaped_info(rw_arena *arena, rw_bytes fields, const rw_sizes *shape);

// ---- external.c

// The bytes of a tensor whose data is in another file. They are part of `reader->data_file`.
// `size` is how many its type calls for, or SIZE_MAX if that is unknown.
rw_bytes rw_onnx_external_data(rw_onnx_reader *reader, rw_bytes tensor, size_t size);
void rw_onnx_put_external_data(rw_onnx_writer *writer, rw_bytes data);

// Unwinds if `path` is a file of the model's external data, which its own file still needs.
void rw_onnx_spare_data(rw_arena *arena, const rw_onnx_origin *origin, const char *path);

// A path beside the model's for `data`. `*is_there` says whether a file there holds it already.
const char *rw_onnx_data_path(const rw_encoder *data, const char *model_path, bool *is_there);

// ---- attr.c

// The names that a node's subgraphs read from outside.
typedef struct rw_onnx_captures {
    RW_ARRAY(const char *) names;
    rw_table known;
} rw_onnx_captures;

rw_attr rw_onnx_read_attr(rw_onnx_reader *reader, rw_bytes message, const rw_op *op,
                          rw_onnx_captures *captures);
void rw_onnx_put_attr(rw_onnx_writer *writer, const rw_node *node, const rw_attr *attr);

// ---- read.c and write.c

// Puts a PlaceholderWithDefault between an initializer and its readers.
rw_node *rw_onnx_make_overridable(rw_value *constant, const rw_sizes *shape);

// `captures` is NULL for the main graph.
void rw_onnx_read_graph(rw_onnx_reader *model, rw_bytes message, rw_graph *graph,
                        rw_onnx_captures *captures);

// `holder` is the node that has the graph as an attribute, or NULL.
void rw_onnx_put_graph(rw_onnx_writer *writer, const rw_graph *graph, const rw_node *holder);

// The inputs, outputs and nodes of a function.
void rw_onnx_put_function_body(rw_onnx_writer *writer, const rw_graph *graph);

// Const and Identity, which serve both dialects, are written as ONNX's own ops.
const char *rw_onnx_written_dialect(const rw_node *node);

// ---- names.c

// Makes the module's graphs fit to write: sorted, with a name for every value that needs one, which
// no enclosing graph has, and with the opsets that they use. Returns whether any was rewritten.
bool rw_onnx_prepare(rw_arena *arena, rw_graph *graph);

// The graph that the file had, or one with nothing in it.
const rw_onnx_graph_origin *rw_onnx_origin_of(const rw_graph *graph);

// NULL if no value bears the name.
rw_value *rw_onnx_value(const rw_graph *graph, const char *text);

// Whether the node is an op in the file, not an input or an initializer.
bool rw_onnx_is_operation(const rw_node *node);
bool rw_onnx_is_overridable(const rw_node *node);
bool rw_onnx_is_sparse(const rw_node *node); // A sparse initializer.

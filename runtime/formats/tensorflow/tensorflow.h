// TensorFlow's messages, to and from the graph. A `put` writes a message's fields.
#pragma once

#include "formats/protobuf/elements.h"
#include "formats/tensorflow/tensorflow.fields.h"
#include "formats/tensorflow/tensorflow.pb-c.h"

// The attribute in which a file says how many of a node's inputs its bodies capture.
#define TF_CAPTURE_COUNT "_capture_count"

#define RW_TF_RESOURCE ((rw_dtype)(RW_FOREIGN + RW_TF__DATA_TYPE__DT_RESOURCE))

// A node's `origin`.
typedef struct rw_tf_node_origin {
    rw_bytes fields;   // Those that the graph has no place for.
    bool *spells_zero; // For each input: whether it said `:0`.
    int input_count;
    const char *op;                 // That `outputs` belong to.
    RW_ARRAY(const char *) outputs; // In a function, the suffix of each output of an undeclared op.
} rw_tf_node_origin;

// A function's `origin`.
typedef struct rw_tf_function_origin {
    const RwTf__Op *signature;
    rw_bytes fields; // All but the signature, the nodes and the returns.
} rw_tf_function_origin;

// A function that is generic over attributes is no graph of ours, and is only carried along.
typedef struct rw_tf_generic_function {
    size_t position; // Among the module's functions.
    rw_bytes encoding;
} rw_tf_generic_function;

// The module's `origin`.
typedef struct rw_tf_origin {
    rw_bytes graph_fields, library_fields;
    bool has_library;
    RW_ARRAY(rw_tf_generic_function) generic_functions;
    const struct rw_saved_model *saved_model;
} rw_tf_origin;

// ---- tensor.c

rw_dtype rw_tf_dtype(uint64_t code);
int rw_tf_dtype_code(rw_dtype dtype);

// Both fail on a rank past RW_MAX_RANK. The second fills in only the header's rank and sizes.
bool rw_tf_read_shape(rw_decoder *decoder, rw_bytes message, rw_sizes *shape);
bool rw_tf_read_sizes(rw_decoder *decoder, rw_bytes message, rw_tensor *header);
rw_sizes rw_tf_unpacked_shape(rw_arena *arena, const RwTf__Shape *shape); // Which may be NULL.
void rw_tf_put_shape(rw_encoder *encoder, const rw_sizes *shape);

// Fills in the tensor's part of `encoding`; false past RW_MAX_RANK.
bool rw_tf_read_tensor(rw_decoder *decoder, rw_bytes message, rw_encoding *encoding);
void rw_tf_put_tensor(rw_encoder *encoder, const rw_attr *attr);

// ---- attr.c

// The entries are the fields of that number.
const rw_attr *rw_tf_read_attrs(rw_decoder *decoder, rw_bytes message, uint32_t number, int *count);
void rw_tf_put_attrs(rw_encoder *encoder, uint32_t number, const rw_attr *attrs, int count);

// ---- read.c and write.c

// Reads a GraphDef into the module's main graph. `tensors` are the names of outputs that must exist
// although no node reads them.
rw_tf_origin *rw_tf_read_graph(rw_decoder *decoder, rw_bytes message, const rw_bytes *tensors,
                               size_t tensor_count);
void rw_tf_put_graph(rw_encoder *encoder, rw_graph *graph);

rw_graph *rw_tf_read_body(rw_decoder *decoder, rw_bytes message);
void rw_tf_put_body(rw_encoder *encoder, rw_graph *body);

// Reads the nodes that are the fields of that number, and joins them. `results` are named as inputs
// are; they become the graph's results unless `results_only_exist`.
typedef struct rw_tf_nodes {
    rw_bytes message;
    uint32_t number;
    const rw_bytes *results;
    size_t result_count;
    bool results_only_exist;
} rw_tf_nodes;
void rw_tf_read_nodes(rw_decoder *decoder, rw_graph *graph, const rw_tf_nodes *nodes);

// Rejects a duplicate.
void rw_tf_name_node(rw_decoder *decoder, rw_node *node, rw_bytes text);

// Names the node, if need be.
rw_name *rw_tf_name(rw_node *node);

// A function's parameters are left out.
void rw_tf_put_nodes(rw_encoder *encoder, const rw_graph *graph, uint32_t number);

// A field that names `value` as an input would.
void rw_tf_put_reference(rw_encoder *encoder, uint32_t number, const rw_value *value,
                         bool spell_zero);
void rw_tf_put_port(rw_encoder *encoder, int port);

// ---- function.c

void rw_tf_read_library(rw_decoder *decoder, rw_bytes message, rw_tf_origin *origin);
void rw_tf_put_function(rw_encoder *encoder, rw_graph *graph);
void rw_tf_put_library(rw_encoder *encoder, const rw_module *module);

// Those of a function's fields that still hold once the types of its arguments have changed.
rw_bytes rw_tf_untyped_fields(rw_decoder *decoder, rw_bytes fields);

// In a function, an input names an output argument of its op and an index in that: `:y:0`. The
// first gives the port, or -1 if the declared op has no such output.
int rw_tf_suffix_port(const rw_node *node, rw_bytes suffix);
void rw_tf_put_suffix(rw_encoder *encoder, const rw_value *value);

// Digits alone, as a number below RW_MAX_OUTPUTS, or else -1.
int rw_tf_parse_port(rw_bytes text);

// SavedModel folders. Loading keeps what the signatures need, and makes their variables constants.
#pragma once

#include "formats/tensorflow/tensorflow.h"

#define RW_SAVED_MODEL_FILE "saved_model.pb"
#define RW_DEFAULT_SIGNATURE "serving_default"
#define RW_INITIALIZER_COLLECTION "saved_model_main_op"
#define RW_SERVING_TAG "serve"
#define RW_CHECKPOINT_INDEX "variables/variables.index"
#define RW_CHECKPOINT_SOLE_SHARD "variables/variables.data-00000-of-00001"
#define RW_CHECKPOINT_MAGIC "\x57\xfb\x80\x8b\x24\x75\x47\xdb"
enum { RW_CHECKPOINT_FOOTER_SIZE = 48 };

// The names of the functions that hold a copy of a signature's nodes start with this.
#define RW_SIGNATURE_COPY "rwc_signature_"

typedef struct rw_asset {
    const char *tensor, *file_name; // A loader feeds the file's path to the tensor.
} rw_asset;

// A file that goes beside saved_model.pb.
typedef struct rw_companion {
    const char *path; // Within the folder.
    rw_bytes contents;
} rw_companion;
typedef RW_ARRAY(rw_companion) rw_companions;

// What one or more signatures compute: the tensors that they feed and fetch.
typedef struct rw_computation {
    RW_ARRAY(RwTf__TensorInfo *) inputs, outputs;
} rw_computation;

// A function that Python finds on the loaded model: a signature, or a method that a signature
// wraps.
typedef struct rw_endpoint {
    const char *name;
    bool is_signature;
    rw_bytes object, trace; // Their fields, but for the function's name and what it captures.
    size_t computation;
    int *arguments; // For each of the computation's inputs, which of its arguments that is.
    int *results;   // For each of its results, which of the computation's outputs that is.
    int result_count;
} rw_endpoint;

// What is written back beside the graph.
typedef struct rw_saved_model {
    const RwTf__MetaInfo *info;
    RW_ARRAY(const RwTf__SignatureEntry *) signatures; // The default one first.
    RW_ARRAY(rw_asset) assets;
    rw_companions companions;
    RW_ARRAY(rw_bytes) other_meta_graphs;
    RW_ARRAY(rw_computation) computations;
    RW_ARRAY(rw_endpoint) endpoints;
    const char *fuller_folder; // The real path that it came from, if that has more signatures.
} rw_saved_model;

// ---- read.c

// The tensor that a signature names, or NULL. A key of a signature does not count.
rw_value *rw_signature_tensor(const rw_graph *graph, const char *name);

// ---- state.c

// Removes what the graph's interface does not need, and gives the variables the values that they
// have once `restore` and then `initializer` have run. Either may be NULL.
void rw_load_state(rw_decoder *decoder, const char *folder, rw_node *restore, rw_node *initializer);

// ---- endpoints.c

// Finds the model's endpoints in TensorFlow 2's graph of objects. Signatures that turn out to
// compute the same get the tensors of the first.
void rw_read_endpoints(rw_decoder *decoder, rw_saved_model *model, rw_bytes object_graph);

// ---- objects.c

// The endpoints as they are written.
typedef struct rw_objects rw_objects;

// NULL if the model has no endpoints, or if they no longer describe the graph.
rw_objects *rw_objects_new(rw_arena *arena, const rw_saved_model *model, rw_graph *graph);
void rw_put_object_functions(rw_encoder *encoder, const rw_objects *objects); // A library's fields.
void rw_put_object_graph(rw_encoder *encoder, const rw_objects *objects);

// ---- folder.c

// Adds a file, or all below a folder if that is there, of the model whose graph is at `model_path`.
void rw_keep_file(rw_decoder *decoder, rw_saved_model *model, const char *model_path,
                  const char *relative);
void rw_keep_folder(rw_decoder *decoder, rw_saved_model *model, const char *model_path,
                    const char *relative);

// Writes what `encoder` holds as saved_model.pb, with the companions. Unwinds if that would destroy
// part of an earlier model.
void rw_write_model_folder(rw_encoder *encoder, const rw_saved_model *model,
                           rw_companions companions, const char *path);

// ---- checkpoint_write.c

// The two files of a checkpoint with no variables, without which Python loads no graph of objects.
typedef struct rw_empty_checkpoint {
    rw_companion index, shard;
} rw_empty_checkpoint;
rw_empty_checkpoint rw_make_empty_checkpoint(rw_arena *arena);

// ---- checkpoint_read.c

typedef struct rw_checkpoint rw_checkpoint;

// Opens no file until a tensor is asked for.
rw_checkpoint *rw_checkpoint_new(rw_decoder *decoder, const char *folder);

// `slice` is empty, or says which part of a partitioned variable is meant.
const rw_tensor *rw_checkpoint_read(rw_checkpoint *checkpoint, rw_bytes key, rw_bytes slice);

// ---- restore.c

// What a model's restore op does to a node of the main graph.
typedef struct rw_restored {
    bool is_touched;
    rw_bytes key, slice; // If it assigns the node a tensor of the checkpoint.
} rw_restored;

// By node id.
rw_restored *rw_trace_restore(rw_decoder *decoder, rw_node *restore);

bool rw_is_assignment(const rw_node *node); // To a variable of either kind.

// Sets `marks`, by node id, for the node and all that it depends on.
void rw_mark_ancestors(rw_arena *arena, rw_node *node, bool *marks);

// ---- freeze.c

// `values` has, by node id, the value of each variable of the main graph. A variable that is only
// ever read becomes a constant, and its entry NULL.
void rw_freeze_variables(rw_decoder *decoder, const rw_tensor **values);

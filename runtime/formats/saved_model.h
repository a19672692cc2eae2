// SavedModel folders. Loading keeps what one signature needs, and makes its variables constants.
#pragma once

#include "formats/tensorflow.h"

#define RW_SAVED_MODEL_FILE "saved_model.pb"
#define RW_DEFAULT_SIGNATURE "serving_default"
#define RW_INITIALIZER_COLLECTION "saved_model_main_op"
#define RW_SERVING_TAG "serve"

typedef struct rw_asset {
    const char *tensor, *file_name; // A loader feeds the file's path to the tensor.
    rw_bytes contents;
} rw_asset;

// What is written back beside the graph.
typedef struct rw_saved_model {
    const RwTf__MetaInfo *info;
    const RwTf__SignatureEntry *signature;
    RW_ARRAY(rw_asset) assets;
} rw_saved_model;

// ---- checkpoint.c

typedef struct rw_checkpoint rw_checkpoint;

// Opens no file until a tensor is asked for.
rw_checkpoint *rw_checkpoint_new(rw_source *source, const char *folder);

// `slice` is empty, or says which part of a partitioned variable is meant.
const rw_tensor *rw_checkpoint_read(rw_checkpoint *checkpoint, rw_bytes key, rw_bytes slice);

// ---- restore.c

// What a model's restore op does to a node of the main graph.
typedef struct rw_restored {
    bool is_touched;
    rw_bytes key, slice; // If it assigns the node a tensor of the checkpoint.
} rw_restored;

// By node id.
rw_restored *rw_trace_restore(rw_source *source, rw_node *restore);

// Sets `marks`, by node id, for the node and all that it depends on.
void rw_mark_ancestors(rw_arena *arena, rw_node *node, bool *marks);

// ---- freeze.c

// `values` has, by node id, the value of each variable of the main graph. A variable that is only
// ever read becomes a constant, and its entry NULL.
void rw_freeze_variables(rw_source *source, const rw_tensor **values);

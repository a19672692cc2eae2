#include "ops/dialects.h"

#include "graph/op.h"

const rw_dialect rw_tensorflow = {
    .name = RW_TF_DIALECT,
    .title = "TensorFlow",
    .target = "tensorflow",
    .index_dtype = RW_I32,
    .has_control_edges = true,
    .states_dtypes = true,
    .shortens_repeats = true,
};

const rw_dialect rw_onnx = {
    .name = RW_ONNX_DIALECT,
    .title = "ONNX",
    .target = "onnx",
    .index_dtype = RW_I64,
    .names_values = true,
    .nests_graphs = true,
    .has_twins = true,
};

const rw_dialect *const rw_dialects[] = {&rw_tensorflow, &rw_onnx, NULL};

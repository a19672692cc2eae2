// A model: a graph, rewritten and compiled once. It is read-only, so sessions share it with no
// lock.
#pragma once

#include "exec/compile/routine.h"

struct rw_model {
    rw_arena *arena;
    rw_graph *graph;
    rw_routines routines; // None if it is plain.
    bool is_plain;

    rw_threads *threads;
    const rw_kernels *kernels;
    size_t cache_size;
    rw_precision precision;

    rw_port *inputs, *outputs;
    int input_count, output_count;
    rw_map inputs_by_value, outputs_by_value; // To their ports.
};

// Whether the inputs fit what the graph declares. `with_data` also wants their memory.
bool rw_model_check_inputs(const rw_model *model, const rw_array *inputs, bool with_data,
                           rw_error *error);

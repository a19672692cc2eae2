// Constants in the forms that kernels want, shared between the plans of a model.
#pragma once

#include "exec/step.h"

typedef struct rw_weights {
    rw_arena *arena;
    rw_module *module;      // The model's, whose heap holds them.
    rw_table constants;     // Those of the model's own graph, by the address of their data.
    size_t discarded_bytes; // Since the last collection.
    bool lacks_originals;   // So no other plan can be made.
} rw_weights;

typedef struct rw_packing {
    const rw_tensor *source;
    const char *form;
    size_t bytes;
    void (*pack)(void *packed, const void *context);
    const void *context;
} rw_packing;

void rw_weights_init(rw_weights *weights, rw_arena *arena, const rw_graph *graph);

// A constant that only the planner's graph has is packed into that graph's memory.
const void *rw_weights_pack(rw_weights *weights, const rw_planner *planner,
                            const rw_packing *packing);

// For a model that will have no other plan: gives the memory of a constant that is packed, and that
// nothing else reads, to those still to be packed.
void rw_weights_discard(rw_weights *weights, rw_value *value);

// Constants in the forms that kernels want, shared between the plans of a model.
#pragma once

#include "exec/step.h"

typedef struct rw_weights {
    rw_arena *arena;
    rw_module *module;         // Its heap holds them.
    rw_table constants;        // Those of the module, by the address of their data.
    struct rw_weights *parent; // The stage before, which holds the constants that both have.
    size_t discarded_bytes;    // Since the last collection.
    bool lacks_originals;      // So no other plan can be made.
} rw_weights;

typedef struct rw_packing {
    const rw_tensor *source;
    const char *form;
    size_t bytes;
    void (*pack)(void *packed, const void *context);
    const void *context;
} rw_packing;

rw_weights *rw_weights_create(rw_arena *arena, rw_module *module, rw_weights *parent);

// Whether a constant has this data. Threads can ask at once.
bool rw_weights_hold(const rw_weights *weights, const void *data);

// A constant that only the planner's graph has is packed into that graph's memory.
const void *rw_weights_pack(rw_weights *weights, const rw_planner *planner,
                            const rw_packing *packing);

// For a model that will have no other plan: gives the memory of a constant that is packed, and that
// nothing else reads, to those still to be packed.
void rw_weights_discard(rw_weights *weights, rw_value *value);

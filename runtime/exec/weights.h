// Constants in the forms that kernels want, shared between the plans of a model.
#pragma once

#include "exec/step.h"

// Zeroed memory on huge pages, which lasts as long as the arena.
typedef struct rw_slabs {
    rw_arena *arena;
    char *next;
    size_t left;
} rw_slabs;

typedef struct rw_weights {
    rw_slabs slabs;
    rw_table constants; // Those of the model's own graph, by the address of their data.
} rw_weights;

typedef struct rw_packing {
    const rw_tensor *source;
    const char *form;
    size_t bytes;
    void (*pack)(void *packed, const void *context);
    const void *context;
} rw_packing;

void rw_weights_init(rw_weights *weights, rw_arena *arena, const rw_graph *graph);

// A constant that only one plan has is packed into `unshared`.
const void *rw_weights_pack(rw_weights *weights, rw_slabs *unshared, const rw_packing *packing);

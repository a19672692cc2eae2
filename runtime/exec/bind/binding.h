// The state of a segment in the making.
#pragma once

#include "exec/bind/segment.h"

typedef struct rw_placement {
    uint64_t serial; // Of the binding that the value's facts and these fields are from.
    const rw_view *view;
    const rw_view *wish;   // Where a reader would like to find it.
    const rw_view *dense;  // A copy, if some reader needed one.
    const rw_view *floats; // Likewise.
    uint32_t last_reader;  // 0 if none, and RW_NEVER if it is exported.
    uint32_t import;       // Its place among the imports or the exports, from 1; or 0.
    uint32_t export;
} rw_placement;

typedef enum rw_treatment {
    RW_SKIPPED, // It is dead, evaluated already, or not needed.
    RW_STEPPED,
    RW_EVALUATED, // Its kind, if it has one, declines these sizes.
} rw_treatment;

enum { RW_MEMO_SIZE = 1024 };

struct rw_binding {
    rw_binder binder;
    rw_arena *arena;
    rw_shapes *shapes;
    uint64_t serial;

    const rw_routine *routine;
    rw_segment *segment;
    rw_slot_finder *find_slot;
    void *context;
    rw_error *error;
    bool lacks_data; // Of a value that decides a size.

    // By value. One that is dead, or not known, has no shape.
    rw_facts *facts;
    rw_placement *placements;
    uint8_t *treatments; // By operation.
    const rw_facts **operands;
    uint32_t memo[RW_MEMO_SIZE]; // Operations, by a hash of their likeness and their inputs.

    const rw_operation *operation;
    uint32_t now;
    double bytes; // Read and written by the step to come.
};

static inline rw_binding *rw_binding_of(rw_binder *binder) {
    return (rw_binding *)binder;
}

// ---- sizes.c

// Finds the facts of each value, and so the segment's end.
bool rw_infer_segment(rw_binding *binding);

// Goes on past what it cannot know, to the routine's end.
bool rw_infer_routine(rw_binding *binding);

// Gives facts to a constant or a value from before the segment, once.
bool rw_import_value(rw_binding *binding, uint32_t value);

// ---- views.c

uint32_t rw_add_region(rw_binding *binding, rw_region region);

// Leaves steps for what the exports need, and gives those their views.
void rw_bind_steps(rw_binding *binding);

// ---- memory.c

// Gives offsets to the workspace's regions, so that those which live at once do not overlap.
void rw_place_regions(rw_segment *segment);

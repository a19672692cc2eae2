// Segments: stretches of a routine, bound to sizes. A segment goes on for as long as sizes follow
// from what it starts with, so most routines are one. Each belongs to one session.
#pragma once

#include "exec/compile/routine.h"

// A value between segments.
typedef struct rw_slot {
    rw_array array;
    bool is_alive;  // False once it is spent, and in a branch that was not taken.
    bool is_steady; // It is a constant or follows from sizes, so a binding may rely on it.
} rw_slot;

// Bindings evaluate, and depend on, tensors of up to so many elements.
enum { RW_MOST_BOUND_ELEMENTS = RW_MAX_SYMBOLIC_ELEMENTS };

typedef enum rw_region_kind {
    RW_IN_WORKSPACE, // Which all of the session's segments share.
    RW_IN_CONSTANT,
    RW_IN_IMPORT,
    RW_IN_EXPORT, // A buffer that each run takes anew.
} rw_region_kind;

typedef struct rw_region {
    size_t size;
    union {
        size_t offset;
        void *constant;
        uint32_t value; // Whose slot holds it.
    };
    rw_region_kind kind;
    uint32_t first, last; // When steps touch it, counted in operations from 1.
    uint32_t last_reader; // Of any value in it.
    bool reusable;        // It holds one node's output, so its last reader may overwrite it.
} rw_region;

// A value from before the segment. The binding holds as long as all of them are like this.
typedef struct rw_import {
    uint32_t value;
    const rw_view *view;     // NULL if it is dead.
    const rw_tensor *pinned; // Its elements, if the binding relies on them.
    size_t pinned_bytes;
} rw_import;

// How an export grows: see rw_wish_to_append.
typedef struct rw_growth {
    uint32_t past; // The value that it continues.
    int axis;
    int64_t capacity;
} rw_growth;

// A value that outlives the segment.
typedef struct rw_export {
    uint32_t value;
    const rw_view *view; // NULL if it is dead.
    bool is_steady;
    bool owns_region; // Or else it lies in that of another value.
    const rw_growth *growth;
} rw_export;

typedef struct rw_bound_step {
    rw_step step;
    const rw_operation *operation;
    double bytes;
} rw_bound_step;

typedef struct rw_segment {
    rw_arena *arena;
    uint32_t start, end; // If they are equal, the operation at the start must run on its own.
    bool is_bound, allows_growth, is_odd;
    RW_ARRAY(rw_import) imports;
    RW_ARRAY(rw_export) exports;
    RW_ARRAY(rw_region) regions;
    RW_ARRAY(rw_bound_step) steps;
    char **addresses;      // Of the regions.
    const char *workspace; // That they were worked out for.
    size_t workspace_size, scratch_size;
    double cycles; // A guess at one core's work in a run.
} rw_segment;

// Gives the slot of a value that is no constant.
typedef const rw_slot *rw_slot_finder(void *context, uint32_t value);

typedef struct rw_binding rw_binding;

// A session's memory for binding. `start` has the machine's description.
rw_binding *rw_binding_create(rw_arena *arena, const rw_routines *routines, rw_binder start);

// Binds the segment anew from its start, to the slots as they are.
bool rw_bind_segment(rw_binding *binding, rw_segment *segment, const rw_routine *routine,
                     rw_slot_finder *find_slot, void *context, rw_error *error);

// Sets the type of each result that follows from the parameters' types. The segment is spoiled.
bool rw_bind_result_types(rw_binding *binding, rw_segment *segment, const rw_routine *routine,
                          rw_slot_finder *find_slot, void *context, rw_tensor *types,
                          rw_error *error);

// A table for the shapes of one inference or binding.
rw_shapes *rw_binding_shapes(rw_binding *binding);

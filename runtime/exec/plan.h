// Plans: the steps and the memory that run one stage on inputs of given types. A finished plan is
// read-only, and sessions share it.
#pragma once

#include "exec/model.h"

typedef struct rw_buffer {
    size_t size;
    void *constant;       // Its data, if it has the same for every session.
    size_t offset;        // Otherwise, its place in a session's memory.
    uint32_t first, last; // The nodes whose steps touch it, by their place in the plan, from 1.
    uint32_t last_reader; // The last node that reads any value in it.
    bool reusable;        // It holds one node's output, so its last reader may overwrite it.
} rw_buffer;

typedef struct rw_planned_step {
    rw_step step;
    const rw_node *node;
    double bytes;
} rw_planned_step;

typedef struct rw_plan {
    rw_arena *arena;
    const rw_stage *stage;
    rw_tensor *inputs;  // Types, and the data of decisive ones.
    rw_tensor *outputs; // Types: of the model's outputs, or of the inputs of `rest`.
    int output_count;
    rw_stage *rest;         // NULL if nothing is left.
    rw_tensor *final_types; // Of the model's outputs, as far as they are known.
    // The stage's inputs, then the outputs, then the others. A caller's memory can stand in for
    // those of the first two kinds.
    RW_ARRAY(rw_buffer) buffers;
    RW_ARRAY(rw_planned_step) steps;
    size_t memory_size, scratch_size;
    double cycles; // A guess at one core's work in a run.
    size_t users;
    struct rw_plan *next;
} rw_plan;

// A graph with facts, cut where its shapes stop being known.
typedef struct rw_cut {
    const rw_graph *graph;
    const bool *deferred; // By node id: left to the next stage.
    rw_value **outputs;
} rw_cut;

// ---- cut.c

// Fills in the plan's outputs and its next stage.
bool rw_cut_graph(rw_plan *plan, const rw_graph *graph, rw_cut *cut, rw_error *error);

// Adds a parameter of this type, and returns it, or a constant beside it if the type has data.
rw_value *rw_add_planned_input(rw_graph *graph, const rw_tensor *type);

// Makes all readers of `value` read such an input.
void rw_replace_with_input(rw_value *value, const rw_tensor *type);

// ---- plan.c

// Adds the steps and buffers.
void rw_plan_nodes(rw_plan *plan, rw_model *model, const rw_cut *cut, const rw_run *run);

// ---- memory.c

// Gives each buffer an offset, so that those that live at the same time do not overlap.
void rw_place_buffers(rw_plan *plan, uint32_t node_count);

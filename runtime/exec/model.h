// Models and their stages.
//
// Planning needs every shape, and some graphs compute theirs. So a graph runs in stages: a plan
// covers what the inputs' types determine, and leaves the rest as a further stage, which is planned
// in turn once the values that decide its shapes and branches are known. Most graphs are one stage.
// A stage that cannot be planned, such as a loop, is evaluated node by node, and each of its heavy
// nodes is a lone stage, planned for the types that turn up.
#pragma once

#include "exec/weights.h"
#include "terms/map.h"

#include <pthread.h>
#include <rwc/rewrite.h>

enum { RW_MAX_STAGES = 8 };

// A stage keeps between so many plans, as far as all of the model's fit in so many bytes.
enum { RW_LEAST_PLANS = 8, RW_MAX_PLANS = 256, RW_PLAN_BYTES = 64 << 20 };

typedef enum rw_input_role {
    RW_INPUT_UNUSED,
    RW_INPUT_DATA,     // A plan holds for one type of it.
    RW_INPUT_DECISIVE, // A plan holds for one value of it.
} rw_input_role;

typedef struct rw_stage {
    rw_arena *arena; // Its plans have children of this.
    rw_graph *graph; // Its results are the model's outputs.
    rw_input_role *roles;
    int input_count, depth;
    bool plain;            // It is evaluated without a plan.
    struct rw_plan *plans; // The most recently used first.
    size_t plan_count;
    rw_weights *weights;
    rw_table lone_stages; // Of a plain stage, by node.
    bool is_costly;       // Some of those are.
    const rw_node *node;  // What a lone stage has in place of a graph.
} rw_stage;

struct rw_model {
    rw_threads *threads;
    const rw_kernels *kernels;
    rw_precision precision;
    rw_rewrite_options rewrite;
    rw_port *inputs, *outputs;
    int input_count, output_count;
    rw_map inputs_by_value, outputs_by_value; // To their ports.

    pthread_mutex_t lock; // Guards the rest, and the `users` and `next` of every plan.
    rw_arena *arena;
    rw_stage first;
    size_t plan_bytes;
};

// Whether the inputs fit what the graph declares. `with_data` also wants their memory.
bool rw_model_check_inputs(const rw_model *model, const rw_tensor *inputs, bool with_data,
                           rw_error *error);

// Finds or makes the plan for these inputs, which lasts until it is released.
struct rw_plan *rw_acquire_plan(rw_model *model, rw_stage *stage, const rw_tensor *inputs,
                                rw_error *error);

// Plans of later stages must be released first.
void rw_release_plan(rw_model *model, struct rw_plan *plan);

bool rw_plan_fits(const struct rw_plan *plan, const rw_tensor *inputs);

// Hands a graph to an arena, which frees it.
void rw_arena_own_graph(rw_arena *arena, rw_graph *graph);

// A session: the memory on which one thread runs a model's plans.
#pragma once

#include "exec/extent.h"
#include "exec/plan.h"
#include "exec/threads/pool.h"

// Memory that grows to the most that any plan has needed.
typedef struct rw_store {
    void *data;
    size_t size;
} rw_store;

// One stage's plan, bound to memory.
typedef struct rw_run_frame {
    rw_plan *plan;
    rw_store memory, buffers, outputs, seconds;
} rw_run_frame;

struct rw_session {
    rw_model *model;
    rw_arena *arena;
    rw_arena *scratch;    // For single nodes.
    rw_arena *evaluation; // For a plain stage, whose results stay here until the next run.
    rw_extent evaluated;  // Where those results lie.
    rw_workers workers;
    rw_store workers_scratch;
    rw_run_frame frames[RW_MAX_STAGES + 1];
    int depth; // How many frames have a plan.
    rw_tensor *outputs;
    bool profiling;
    double evaluation_seconds;
};

// ---- frame.c

// Binds the stage's plan for these inputs to the frame of its depth, and drops later frames.
rw_run_frame *rw_enter_stage(rw_session *session, rw_stage *stage, const rw_tensor *inputs,
                             rw_error *error);
void rw_release_frames(rw_session *session, int depth);

// Leaves the results in the frame's outputs, with their data where it is `wanted` if possible.
bool rw_run_plan(rw_session *session, rw_run_frame *at, const rw_tensor *inputs,
                 const rw_tensor *wanted, rw_error *error);

double rw_seconds_now(void);

// ---- plain.c

// Evaluates a stage that has no plan into the session's outputs.
bool rw_evaluate_stage(rw_session *session, const rw_stage *stage, const rw_tensor *inputs,
                       rw_error *error);

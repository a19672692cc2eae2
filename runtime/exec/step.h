// How a node becomes steps. A step planner sees one node whose shapes are all known and not empty,
// works out whatever it can ahead of time, and leaves steps that only compute.
//
// To add one, write an rw_step_planner and list it in steps.c.
#pragma once

#include "exec/view.h"
#include "graph/graph.h"
#include "kernels/kernels.h"

#include <rwc/session.h>

// ---- At run time

typedef struct rw_run {
    const rw_kernels *kernels;
    char **buffers;
    rw_arena *arena; // For plain evaluation.
    rw_error *error;
    struct rw_workers *workers; // See threads/pool.h.
} rw_run;

static inline void *rw_view_data(const rw_run *run, const rw_view *view) {
    int64_t size = view->dtype == RW_F32 ? 4 : (int64_t)rw_dtype_size(view->dtype);
    return run->buffers[view->buffer] + view->offset * size;
}

// `scratch` is the thread's own: what rw_plan_scratch asked for, aligned to 64 bytes.
typedef void rw_task(const rw_run *run, const void *state, size_t index, void *scratch);

// Runs tasks 0 to count - 1, with subnormal numbers read as zero. Each thread starts on its own
// contiguous share, so steps that cut their rows alike find them in the same core's cache; then it
// helps the others. A single task runs on the caller's thread and wakes nobody.
void rw_parallel(const rw_run *run, size_t count, rw_task *task, const void *state);

// Sessions share a step, so its state is read-only. It has either `run`, or `task` and `tasks`.
typedef struct rw_step {
    bool (*run)(const rw_run *run, const void *state); // On failure, fills in run->error.
    rw_task *task;
    size_t tasks;
    const void *state;
    double flops;
    const char *label; // For profiles, in place of the op's name; may be NULL.
} rw_step;

// ---- At planning time

typedef struct rw_planner {
    const rw_node *node;
    rw_arena *arena; // Lasts as long as the plan.
    const rw_kernels *kernels;
    size_t threads;
    rw_precision precision;
    const rw_run *run; // Only for rw_parallel, to pack weights; its tasks get no scratch.
} rw_planner;

// False leaves the node to its plain evaluation. Decide that before asking for any view.
typedef bool rw_step_planner(rw_planner *planner);

// NULL if the op has none.
rw_step_planner *rw_find_step_planner(const rw_op *op);
bool rw_only_reshapes(const rw_op *op);

// Facts of the node's operands. The constant is NULL unless it is one.
const rw_shape *rw_plan_input_shape(const rw_planner *planner, int index);
const rw_tensor *rw_plan_constant(const rw_planner *planner, int index);
bool rw_plan_is_f32(const rw_planner *planner); // Of input 0 and output 0.

// Views last as long as the plan. An input that lies in another layout is copied first.
const rw_view *rw_plan_input(rw_planner *planner, int index, rw_layout layout);

// The same for a view that the planner derived from an input, say by transposing it.
const rw_view *rw_plan_arrange(rw_planner *planner, const rw_view *view, rw_layout layout);

// The looser the layout, the likelier that the output goes straight to where its reader wants it.
const rw_view *rw_plan_output(rw_planner *planner, int port, rw_layout layout);

// Likewise, but it may be `input` itself, if that has the same type and no later reader. Ask for
// all inputs first.
const rw_view *rw_plan_output_over(rw_planner *planner, int port, rw_layout layout,
                                   const rw_view *input);

// Dense memory that all of this node's steps and threads share.
const rw_view *rw_plan_temporary(rw_planner *planner, size_t floats);

// Memory for each thread. It keeps nothing from one task to the next.
void rw_plan_scratch(rw_planner *planner, size_t bytes);

// Constant input `index` in another form, made once for all plans of the model: `pack` fills
// `bytes` bytes, which start as zeros and are aligned to 64. `form` must name everything but the
// constant that the result depends on, as rw_format(arena, "panels %zu", width) does.
const void *rw_plan_packed(rw_planner *planner, int index, const char *form, size_t bytes,
                           void (*pack)(void *packed, const void *context), const void *context);

// How many tasks to cut work into that takes one core about `cycles`: 1 if it is small, and a
// multiple of the threads if there is enough for all; never more than `most`.
size_t rw_plan_tasks(const rw_planner *planner, double cycles, size_t most);

void rw_plan_step(rw_planner *planner, rw_step step);

// A step that copies between views of equal sizes.
void rw_plan_copy(rw_planner *planner, const rw_view *from, const rw_view *to);

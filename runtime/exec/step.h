// How a node becomes steps. It is compiled once, on symbolic shapes, and then bound in a session to
// each new set of sizes, which leaves steps that only compute.
//
// To add a kind of step, define an rw_step_kind and list it in steps/kinds.c.
#pragma once

#include "exec/view.h"
#include "graph/op_ids.h"
#include "kernels/kernels.h"
#include "ops/semantics.h"

#include <rwc/session.h>

// ---- Running

typedef struct rw_run {
    const rw_kernels *kernels;
    char **regions;
    rw_arena *arena; // For plain evaluation.
    rw_error *error;
    struct rw_workers *workers; // See threads/pool.h.
    bool is_odd;                // It alternates from one run of the same steps to the next.
} rw_run;

static inline void *rw_view_data(const rw_run *run, const rw_view *view) {
    int64_t size = view->dtype == RW_F32 ? 4 : (int64_t)rw_dtype_size(view->dtype);
    return run->regions[view->region] + view->offset * size;
}

// `scratch` is the thread's own: what rw_bind_scratch asked for, aligned to 64 bytes.
typedef void rw_task(const rw_run *run, const void *state, size_t index, void *scratch);

// Runs tasks 0 to count - 1, with subnormal numbers read as zero. Each thread starts on its own
// contiguous share, so steps that cut their rows alike find them in the same core's cache; then it
// helps the others. A single task runs on the caller's thread and wakes nobody.
void rw_parallel(const rw_run *run, size_t count, rw_task *task, const void *state);

// It is `tasks` calls of `task`, or if that is NULL, one of `run`.
typedef struct rw_step {
    bool (*run)(const rw_run *run, const void *state); // On failure, fills in run->error.
    rw_task *task;
    size_t tasks;
    const void *state;
    double flops;
    const char *label; // For profiles, in place of the op's name; may be NULL.
} rw_step;

// ---- Compiling, once for each model. The node's facts give every dtype, and some of the sizes.

typedef struct rw_compilation {
    const rw_node *node;
    rw_arena *arena; // Lasts as long as the model.
    const rw_kernels *kernels;
    size_t threads, cache_size; // The second is of a core's level 2 cache, in bytes.
    rw_precision precision;
    const rw_run *run; // Only for rw_parallel, to pack weights; its tasks get no scratch.
    struct rw_weights *weights;
    uint32_t packed_inputs; // A bit for each.
} rw_compilation;

// Of input 0 and output 0.
static inline bool rw_is_f32(const rw_node *node) {
    return node->inputs->value->facts.dtype == RW_F32 && node->outputs->facts.dtype == RW_F32;
}

// NULL unless the input is the same in every run. Once it is packed, it may have no data.
const rw_tensor *rw_compiled_constant(const rw_compilation *compilation, int index);

// A constant in another form: `pack` fills `bytes` bytes, which start as zeros and are aligned to
// 64. Equal constants share it, so `form` must name all else that the result depends on.
typedef struct rw_packing {
    const char *form;
    size_t bytes;
    void (*pack)(void *packed, const void *context);
    const void *context;
} rw_packing;

// The step gives up input `index` for its packed forms, and must not decline any sizes that fit.
// A constant that all of its readers have given up is freed.
const void *rw_pack_input(rw_compilation *compilation, int index, rw_packing packing);

// For a constant that went into the packed form of another.
static inline void rw_give_up_input(rw_compilation *compilation, int index) {
    compilation->packed_inputs |= 1U << index;
}

// ---- Binding, for each new set of sizes. It takes no lock, and should take under a microsecond.

typedef struct rw_binder {
    const rw_node *node;  // For attributes and dtypes, but not for shapes.
    const void *compiled; // From the kind's `compile`.
    rw_arena *arena;      // Rewound at the next binding: use rw_alloc, not blocks.
    const rw_kernels *kernels;
    size_t threads, cache_size;
    rw_precision precision;
    // Of the last contraction: see contract/foresight.h.
    rw_memory *foresight;
    // The facts of input i are facts[inputs[i]].
    const rw_facts *facts, *outputs;
    const uint32_t *inputs;
} rw_binder;

// Every size is a number.
static inline const rw_shape *rw_input_shape(const rw_binder *binder, int index) {
    return binder->facts[binder->inputs[index]].shape;
}

static inline const rw_shape *rw_output_shape(const rw_binder *binder, int port) {
    return binder->outputs[port].shape;
}

// NULL unless the input is a constant, or follows from the sizes.
static inline const rw_tensor *rw_input_constant(const rw_binder *binder, int index) {
    return binder->facts[binder->inputs[index]].constant;
}

// With no data.
rw_tensor rw_input_type(const rw_binder *binder, int index);
rw_tensor rw_output_type(const rw_binder *binder, int port);

// Views last as long as the binding. An input that lies in another layout is copied first.
const rw_view *rw_bind_input(rw_binder *binder, int index, rw_layout layout);

// The same for a view that was derived from an input, say by transposing it.
const rw_view *rw_bind_arrange(rw_binder *binder, const rw_view *view, rw_layout layout);

// The looser the layout, the likelier that the output goes straight to where its reader wants it.
const rw_view *rw_bind_output(rw_binder *binder, int port, rw_layout layout);

// Likewise, but it may be `input` itself, if that has the same type and no later reader. Ask for
// all inputs first.
const rw_view *rw_bind_output_over(rw_binder *binder, int port, rw_layout layout,
                                   const rw_view *input);
bool rw_can_overwrite(rw_binder *binder, int port, const rw_view *view);

// Says that the output is this view of data that is there already.
void rw_bind_alias(rw_binder *binder, int port, const rw_view *view);

// Dense memory that all of this node's steps and threads share. The output may take the first's.
const rw_view *rw_bind_dense(rw_binder *binder, rw_dtype dtype, int rank, const int64_t *sizes);
const rw_view *rw_bind_temporary(rw_binder *binder, size_t floats);

// Memory for each thread. It keeps nothing from one task to the next.
void rw_bind_scratch(rw_binder *binder, size_t bytes);

const rw_view *rw_keep_view(rw_binder *binder, const rw_view *view);
const rw_view *rw_bind_constant_view(rw_binder *binder, const rw_tensor *tensor);

// As float32, with size 1 on any axis that was broadcast. An input is converted once for all
// readers.
const rw_view *rw_bind_as_floats(rw_binder *binder, const rw_view *view);
const rw_view *rw_bind_float_input(rw_binder *binder, int index);

// Counts packed weights among the bytes that the next step reads.
void rw_note_bytes(rw_binder *binder, size_t bytes);

// How many tasks to cut work into that takes one core about `cycles`: 1 if it is small, and a
// multiple of the threads if there is enough for all; never more than `most`.
size_t rw_count_tasks(const rw_binder *binder, double cycles, size_t most);

void rw_add_step(rw_binder *binder, rw_step step);

// A step that copies between views of equal sizes, unless a run finds them in the same place.
void rw_bind_copy(rw_binder *binder, const rw_view *from, const rw_view *to);

// ---- Wishes. Before any step is bound, nodes from last to first say where they want their inputs.

// Where output 0 is wanted, or NULL. With `insist`, new memory in place of NULL.
const rw_view *rw_output_wish(rw_binder *binder, bool insist);

// An input's first wish stands.
void rw_wish_input(rw_binder *binder, int index, const rw_view *view);

// For an output that is input `index` and then more along `axis`, as a decoder's cache is. If the
// caller keeps it, it gets room to grow along that axis, and when it comes back as that input, it
// is appended to where it lies. Bind the output as RW_STRIDED, and rw_bind_copy the input to its
// start.
void rw_wish_to_append(rw_binder *binder, int port, int index, int axis);

// ---- Kinds of step

typedef struct rw_step_kind {
    // Optional. Returns what binding needs, or NULL to leave the node to its plain evaluation.
    const void *(*compile)(rw_compilation *compilation);
    // Optional, for an op whose own inference is slow, as it is through a meaning. Sets the
    // outputs' shapes from known ones. False declines these sizes.
    bool (*infer)(rw_inference *call, const void *compiled);
    void (*wish)(rw_binder *binder); // Optional.
    // False declines these sizes. Decide that before asking for any view.
    bool (*bind)(rw_binder *binder);
    bool takes_empty;   // Other kinds are spared empty inputs, and all are spared empty results.
    bool takes_handles; // It only passes values on, so lists and strings can go through it.
} rw_step_kind;

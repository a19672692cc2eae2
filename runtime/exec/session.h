// A session: the memory and the bindings with which one thread runs a model's routines.
#pragma once

#include "exec/bind/segment.h"
#include "exec/model.h"
#include "exec/run/buffers.h"
#include "exec/run/profile.h"
#include "exec/threads/pool.h"

// Memory that grows to the most that any segment has needed.
typedef struct rw_store {
    char *data;
    size_t size;
} rw_store;

typedef struct rw_operation_state {
    rw_segment *segment; // That starts here, or NULL.
    uint64_t run, calls; // How often it has been evaluated in that run of the session.
} rw_operation_state;

// One call of a routine. It keeps its bindings for the next.
typedef struct rw_activation {
    rw_session *session;
    const rw_routine *routine;
    rw_slot **slots; // By value; made when first needed.
    RW_ARRAY(rw_slot *) made_slots;
    rw_operation_state *states;
    bool is_busy;
    struct rw_activation *next; // Of the same routine, which recursion needs.
} rw_activation;

struct rw_session {
    rw_model *model;
    rw_arena *arena;
    rw_arena *scratch;            // For single nodes.
    rw_arena *lasting;            // For lists, until the next run.
    RW_ARRAY(rw_buffer *) listed; // Those that lists point into.
    rw_binding *binding;
    rw_activation **activations; // By routine.
    rw_spare_buffers spares;
    rw_store workspace, thread_scratch;
    rw_workers workers;
    rw_profile profile;

    // Of the run under way.
    uint64_t run;
    int depth;
    double cycles;
    bool allows_growth;
    const rw_tensor **targets; // For each output, where steps may write it, or NULL.

    rw_array *inputs;
    rw_slot *results, *last_results;
    rw_tensor *outputs;
};

// ---- run/slots.c

rw_slot *rw_make_slot(rw_activation *activation, uint32_t value);

static inline rw_slot *rw_slot_of(rw_activation *activation, uint32_t value) {
    return activation->slots[value] ? activation->slots[value] : rw_make_slot(activation, value);
}

static inline rw_slot *rw_input_slot(rw_activation *activation, const rw_operation *operation,
                                     int index) {
    return rw_slot_of(activation, operation->inputs[index]);
}

static inline rw_slot *rw_output_slot(rw_activation *activation, const rw_operation *operation,
                                      int port) {
    return rw_slot_of(activation, operation->first_output + (uint32_t)port);
}

static inline void rw_slot_clear(rw_session *session, rw_slot *slot) {
    if (slot->array.buffer)
        rw_give_buffer(&session->spares, slot->array.buffer);
    slot->array.buffer = NULL;
    slot->is_alive = false;
}

// The slot becomes another holder of the array's buffer, if that has one.
void rw_slot_set(rw_session *session, rw_slot *slot, const rw_array *array, bool is_steady);

// Gives the slot a new buffer of at least `size` bytes, with a dense tensor of this type in it.
void *rw_slot_allocate(rw_session *session, rw_slot *slot, const rw_tensor *type, size_t size);

// Moves the slot's elements to a new buffer, in which they are dense.
void rw_slot_copy_out(rw_session *session, rw_slot *slot);
const rw_tensor *rw_slot_dense(rw_session *session, rw_slot *slot);

// NULL if the routine cannot run, or calls nest too deep.
rw_activation *rw_activate(rw_session *session, const rw_routine *routine, rw_error *error);
void rw_deactivate(rw_activation *activation);

// Clears the slots of every call, as a failure leaves them.
void rw_deactivate_all(rw_session *session);

// ---- run/segment.c

// The segment that starts at this operation, bound to the slots as they are; or NULL.
rw_segment *rw_bound_segment(rw_activation *activation, uint32_t start, rw_error *error);
bool rw_run_segment(rw_activation *activation, rw_segment *segment, rw_error *error);

// For a caller that places the exports itself: gives the rest their addresses, and takes the steps.
void rw_place_segment(rw_activation *activation, rw_segment *segment);
bool rw_take_steps(rw_session *session, rw_segment *segment, rw_error *error);

// Whether the array has the view's type and strides.
bool rw_lies_as(const rw_array *array, const rw_view *view);

// Binds what it can to parameters that have no data, and sets the results' types that follow.
bool rw_prepare_routine(rw_activation *activation, rw_tensor *types, rw_error *error);

// ---- run/routine.c

// From the parameters' slots to the results', which are then alive.
bool rw_run_routine(rw_activation *activation, rw_error *error);

// By the op's plain evaluation, on whole values.
bool rw_evaluate_operation(rw_activation *activation, const rw_operation *operation,
                           rw_error *error);

// ---- run/slices.c

bool rw_run_slice(rw_activation *activation, const rw_operation *operation, rw_error *error);

// ---- run/lists.c

bool rw_access_list(rw_activation *activation, const rw_operation *operation, rw_error *error);

// Lets go of what the last run's lists held.
void rw_forget_lists(rw_session *session);

// ---- run/turns.c

// What is left of a scan. The body's first parameters are the state and the slices of this turn.
typedef struct rw_turns {
    rw_activation *body;
    rw_slot **outputs; // The state, and then the rows so far, with room for all.
    int state_count, slice_count;
    const int64_t *slice_steps; // From one turn to the next, in bytes.
    int64_t count;
} rw_turns;

// Whether the body is one segment that leaves the state lying as it found it.
bool rw_turns_are_alike(const rw_turns *turns);

// Runs all such turns, with nothing between them but a change of addresses.
bool rw_run_like_turns(const rw_turns *turns, rw_error *error);

// ---- run/control.c

// For the methods that have bodies.
bool rw_run_bodies(rw_activation *activation, const rw_operation *operation, rw_error *error);

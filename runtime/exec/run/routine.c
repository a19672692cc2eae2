// Running a routine: segment after segment, with the operations that no segment takes in between.
#include "exec/session.h"

#include "ops/evaluate.h"
#include "ops/infer.h"
#include "ops/support/operands.h"

#include <string.h>

static const rw_array token = {.tensor = {.dtype = RW_BOOL, .data = (bool[]){true}}};

// ---- Plain evaluation

static bool is_read(const rw_activation *activation, const rw_operation *operation, int port) {
    return activation->routine->values[operation->first_output + (uint32_t)port].last_use;
}

static bool produce(rw_activation *activation, const rw_operation *operation, rw_evaluation *call) {
    rw_session *session = activation->session;
    const rw_semantics *semantics = rw_semantics_of(call->node->op);
    bool passes_on = semantics->evaluate == rw_evaluate_copy;
    for (int port = 0; port < call->output_count; port++) {
        rw_slot *slot = rw_output_slot(activation, operation, port);
        rw_tensor *output = &call->outputs[port];
        size_t bytes = rw_tensor_bytes(output);
        if (semantics->makes_outputs && !is_read(activation, operation, port))
            continue;
        if (passes_on || !rw_dtype_size(output->dtype)) {
            rw_array array = rw_array_of(output);
            if (passes_on) {
                array.tensor.data = call->inputs[port]->data;
                array.buffer = rw_input_slot(activation, operation, port)->array.buffer;
            }
            rw_slot_set(session, slot, &array, false);
            continue;
        }
        const void *made = output->data;
        output->data = rw_slot_allocate(session, slot, output, bytes);
        if (semantics->makes_outputs && bytes)
            memcpy(output->data, made, bytes);
    }
    return passes_on || semantics->makes_outputs || rw_evaluate_call(call);
}

static bool evaluate_in(rw_arena *scratch, rw_activation *activation, const rw_operation *operation,
                        rw_error *error) {
    rw_session *session = activation->session;
    rw_operation_state *state = &activation->states[operation - activation->routine->operations];
    state->calls = state->run == session->run ? state->calls : 0;
    state->run = session->run;
    const rw_tensor **inputs = RW_NEW(scratch, const rw_tensor *, (size_t)operation->input_count);
    for (int i = 0; i < operation->input_count; i++)
        if (operation->inputs[i] != RW_ABSENT)
            inputs[i] = rw_slot_dense(session, rw_input_slot(activation, operation, i));
    rw_evaluation call = {.node = operation->node,
                          .scratch = scratch,
                          .lasting = session->lasting,
                          .inputs = inputs,
                          .outputs = RW_NEW(scratch, rw_tensor, (size_t)operation->output_count),
                          .input_count = operation->input_count,
                          .output_count = operation->output_count,
                          .depth = session->depth - 1,
                          .earlier_calls = state->calls++,
                          .error = error};
    if (operation->has_packed_inputs)
        return rw_fail(error, RW_INVALID, "its output is too large");
    return rw_type_call(&call, rw_binding_shapes(session->binding)) &&
           produce(activation, operation, &call);
}

bool rw_evaluate_operation(rw_activation *activation, const rw_operation *operation,
                           rw_error *error) {
    rw_session *session = activation->session;
    double start = session->profile.is_on ? rw_seconds_now() : 0;
    // One that runs a graph leaves more than a rewind takes back.
    const rw_semantics *semantics = rw_semantics_of(operation->node->op);
    bool nests = semantics && semantics->makes_outputs;
    rw_arena *scratch = nests ? rw_arena_child(session->scratch) : session->scratch;
    rw_arena_mark mark = rw_arena_tell(scratch);
    bool done = evaluate_in(scratch, activation, operation, error);
    rw_arena_rewind(scratch, mark);
    if (nests)
        rw_arena_free(scratch);
    if (session->profile.is_on)
        rw_profile_step(
            &session->profile,
            &(rw_bound_step){.step = {.label = operation->plain_label}, .operation = operation}, 0,
            start);
    return done;
}

// ---- Loops of Enter, Exit and NextIteration

static void kill_outputs(rw_activation *activation, const rw_operation *operation) {
    for (int port = 0; port < operation->output_count + operation->has_token; port++)
        rw_slot_clear(activation->session, rw_output_slot(activation, operation, port));
}

// What a loop changes from turn to turn must not have its body bound again for each.
static void forward(rw_activation *activation, const rw_operation *operation) {
    const rw_slot *input = rw_input_slot(activation, operation, 0);
    bool is_steady = input->is_steady && operation->node->op->key == RW_OP_Enter &&
                     rw_node_int(operation->node, "is_constant");
    rw_slot_set(activation->session, rw_output_slot(activation, operation, 0), &input->array,
                is_steady);
}

static bool any_ran(rw_activation *activation, const rw_operation *const *operations,
                    size_t count) {
    for (size_t i = 0; i < count; i++)
        if (rw_output_slot(activation, operations[i], operations[i]->output_count)->is_alive)
            return true;
    return false;
}

// Returns the operation to go on with.
static uint32_t steer_loop(rw_activation *activation, uint32_t index) {
    const rw_operation *operation = &activation->routine->operations[index];
    const rw_frame_loop *loop = operation->loop;
    if (operation->method == RW_BY_ENTERING) {
        for (size_t i = 0; i < loop->advances.count; i++)
            kill_outputs(activation, loop->advances.items[i]);
        return index + 1;
    }
    for (size_t i = 0; i < loop->variables.count; i++)
        kill_outputs(activation, loop->variables.items[i]);
    bool goes_on = any_ran(activation, loop->advances.items, loop->advances.count) &&
                   !any_ran(activation, loop->exits.items, loop->exits.count);
    return goes_on ? loop->start : index + 1;
}

// ---- Routines

static bool has_dead_input(rw_activation *activation, const rw_operation *operation) {
    for (int i = 0; i < operation->input_count + operation->awaited_count; i++)
        if (operation->inputs[i] != RW_ABSENT && !rw_input_slot(activation, operation, i)->is_alive)
            return true;
    return false;
}

static bool run_by_method(rw_activation *activation, const rw_operation *operation,
                          rw_error *error) {
    if (operation->has_token)
        rw_slot_set(activation->session,
                    rw_output_slot(activation, operation, operation->output_count), &token, false);
    if (operation->method == RW_BY_FORWARDING) {
        forward(activation, operation);
        return true;
    }
    if (operation->method == RW_BY_SLICING)
        return rw_run_slice(activation, operation, error);
    if (operation->method == RW_BY_LISTING)
        return rw_access_list(activation, operation, error);
    return operation->body_count ? rw_run_bodies(activation, operation, error)
                                 : rw_evaluate_operation(activation, operation, error);
}

static bool run_alone(rw_activation *activation, uint32_t index, rw_error *error) {
    const rw_operation *operation = &activation->routine->operations[index];
    if (has_dead_input(activation, operation))
        kill_outputs(activation, operation);
    else if (!run_by_method(activation, operation, error))
        return rw_fail_at(operation->node, error);
    for (int i = 0; i < operation->input_count + operation->awaited_count; i++) {
        const rw_routine_value *value = &activation->routine->values[operation->inputs[i]];
        if (value->last_use == index && !value->constant)
            rw_slot_clear(activation->session, rw_input_slot(activation, operation, i));
    }
    return true;
}

bool rw_run_routine(rw_activation *activation, rw_error *error) {
    const rw_routine *routine = activation->routine;
    for (uint32_t index = 0; index < routine->operation_count;) {
        const rw_operation *operation = &routine->operations[index];
        rw_segment *segment = operation->binds ? rw_bound_segment(activation, index, error) : NULL;
        if (operation->binds && !segment)
            return false;
        if (segment && segment->end > index) {
            if (!rw_run_segment(activation, segment, error))
                return false;
            index = segment->end;
        } else if (operation->loop) {
            index = steer_loop(activation, index);
        } else if (!run_alone(activation, index++, error)) {
            return false;
        }
    }
    for (int i = 0; i < routine->result_count; i++)
        if (!rw_slot_of(activation, routine->results[i])->is_alive)
            return rw_fail(error, RW_INVALID, "`%s` is in a branch that was not taken",
                           rw_value_text(routine->values[routine->results[i]].origin).text);
    return true;
}

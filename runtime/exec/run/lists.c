// The ops on lists that TensorFlow's recurrent layers run in each turn. They are evaluated plainly,
// but need no inference, and items go in and out by reference.
#include "exec/session.h"

#include "ops/semantics.h"

#include <string.h>

enum { MOST_OPERANDS = 4, LEAST_HELD_BYTES = 4096 };

// A small tensor is cheaper to copy, and a part of a buffer would keep the rest from being reused.
static bool hold(rw_session *session, const rw_array *array) {
    size_t bytes = rw_tensor_bytes(&array->tensor);
    if (!array->buffer || bytes < LEAST_HELD_BYTES || bytes < array->buffer->size / 2)
        return false;
    RW_PUSH(session->arena, session->listed, array->buffer);
    rw_buffer_retain(array->buffer);
    return true;
}

void rw_forget_lists(rw_session *session) {
    while (session->listed.count)
        rw_give_buffer(&session->spares, session->listed.items[--session->listed.count]);
}

static bool evaluate(rw_activation *activation, const rw_operation *operation, rw_error *error) {
    rw_session *session = activation->session;
    const rw_tensor *inputs[MOST_OPERANDS];
    for (int i = 0; i < operation->input_count; i++)
        inputs[i] = rw_slot_dense(session, rw_input_slot(activation, operation, i));
    uint64_t op = operation->node->op->key;
    bool reads = op == RW_OP_TensorListGetItem || op == RW_OP_TensorArrayReadV3;
    int stored = op == RW_OP_TensorListFromTensor ? 0 : 2;
    rw_tensor made;
    rw_evaluation call = {.node = operation->node,
                          .scratch = session->scratch,
                          .lasting = session->lasting,
                          .inputs = inputs,
                          .outputs = &made,
                          .input_count = operation->input_count,
                          .output_count = 1,
                          .inputs_last =
                              !reads &&
                              hold(session, &rw_input_slot(activation, operation, stored)->array),
                          .error = error};
    if (!operation->node->op->semantics->evaluate(&call))
        return false;
    rw_slot *slot = rw_output_slot(activation, operation, 0);
    size_t bytes = rw_tensor_bytes(&made);
    if (reads || !bytes) {
        rw_array array = rw_array_of(&made);
        rw_slot_set(session, slot, &array, false);
    } else {
        memcpy(rw_slot_allocate(session, slot, &made, bytes), made.data, bytes);
    }
    return true;
}

bool rw_access_list(rw_activation *activation, const rw_operation *operation, rw_error *error) {
    rw_session *session = activation->session;
    double start = session->profile.is_on ? rw_seconds_now() : 0;
    rw_arena_mark mark = rw_arena_tell(session->scratch);
    bool done = evaluate(activation, operation, error);
    rw_arena_rewind(session->scratch, mark);
    if (session->profile.is_on)
        rw_profile_step(&session->profile, &(rw_bound_step){.operation = operation}, 0, start);
    return done;
}
